"""Clusters and maps of patients, from their distances."""

import warnings

import numpy as np

from medkin.reasoning import InputError, one_of
from medkin.reasoning.kernels import Floats, Ints

METHODS = ("ward", "k-means")
LAYOUTS = ("mds", "t-sne")
LANDMARKS = 400  # the paper's 382 patients are under it


def landmarks(patients: Ints) -> Ints:
    """Those of `patients` whose distances make up a feature vector: all, or a seeded sample."""
    return np.sort(np.random.default_rng(0).permutation(patients)[:LANDMARKS])


def ward_tree(distances: Floats) -> Floats:
    """SciPy's linkage matrix."""
    from scipy.cluster.hierarchy import linkage
    from scipy.spatial.distance import squareform

    tree: Floats = linkage(squareform(distances, checks=False), "ward")
    return tree


def cluster(distances: Floats, method: str, count: int | None = None) -> Ints:
    """Each patient's cluster, numbered from 0 by falling size.

    With no `count`, it is the one from 2 to 10 that has the best silhouette.
    """
    from scipy.cluster.hierarchy import fcluster
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning
    from threadpoolctl import threadpool_limits

    patients = len(distances)
    if patients < 2:
        raise InputError(f"Clustering needs two patients with findings or more, not {patients}.")
    if count is not None and not 1 <= count <= patients:
        raise InputError(f"{patients} patients make from 1 to {patients} clusters, not {count}.")
    counts = [count] if count else range(2, max(3, min(11, patients)))
    if one_of("clustering method", method, METHODS) == "ward":
        tree = ward_tree(distances)
        options = [fcluster(tree, each, "maxclust") for each in counts]
    else:
        vectors = distances[:, landmarks(np.arange(patients))]
        with warnings.catch_warnings(), threadpool_limits(1):
            warnings.simplefilter("ignore", ConvergenceWarning)  # fewer distinct patients than that
            options = [
                KMeans(each, n_init=10 if each <= 20 else 1, random_state=0).fit_predict(vectors)
                for each in counts
            ]
    best = options[0] if count else max(options, key=lambda o: silhouette(distances, o) or -1)
    _, first, found, sizes = np.unique(best, True, True, True)
    return np.argsort(np.lexsort((first, -sizes)))[found]


def silhouette(distances: Floats, clusters: Ints) -> float | None:
    """None where it is undefined: for one cluster, or one per patient."""
    from scipy.sparse import csr_array

    _, own, sizes = np.unique(clusters, return_inverse=True, return_counts=True)
    if not 1 < len(sizes) < len(own):
        return None
    rows = np.arange(len(own))
    sums = (csr_array((np.ones(len(own), distances.dtype), (own, rows))) @ distances).T
    inside = sums[rows, own] / np.maximum(sizes[own] - 1, 1)
    sums[rows, own] = np.inf
    outside = (sums / sizes).min(axis=1)
    widths = (outside - inside) / np.maximum(np.maximum(outside, inside), 1e-12)
    return float(np.mean(widths * (sizes[own] > 1)))


def agreement(labels: Ints, clusters: Ints) -> dict[str, float]:
    from sklearn import metrics

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")
        trio = metrics.homogeneity_completeness_v_measure(labels, clusters)
        scores = dict(zip(("homogeneity", "completeness", "v_measure"), trio, strict=True))
        scores["adjusted_rand"] = metrics.adjusted_rand_score(labels, clusters)
        scores["mutual_information"] = metrics.adjusted_mutual_info_score(labels, clusters)
    return {name: float(score) for name, score in scores.items()}


def embed(distances: Floats, layout: str = "mds") -> Floats:
    """Two coordinates per patient. Classical MDS keeps far distances, and t-SNE near ones."""
    from sklearn.manifold import TSNE
    from sklearn.utils.extmath import randomized_svd
    from threadpoolctl import threadpool_limits

    one_of("layout", layout, LAYOUTS)
    products = distances**2
    products -= products.mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    products *= -0.5
    # These distances need not be Euclidean, so the largest values may be negative eigenvalues.
    left, values, right = randomized_svd(products, min(8, len(products)), random_state=0)
    values = values * np.sum(left * right.T, axis=0)
    axes = np.argsort(-values)[:2]
    points: Floats = left[:, axes] * np.sqrt(values[axes].clip(0))
    if layout == "t-sne" and len(points) > 10 and points.any():
        start = 1e-4 * points / points[:, 0].std()
        perplexity = min(30, (len(points) - 1) / 3)
        tsne = TSNE(
            perplexity=perplexity, metric="precomputed", init=start, max_iter=500, random_state=0
        )
        with threadpool_limits(1):
            points = tsne.fit_transform(distances)
    return points
