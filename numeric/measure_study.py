"""The neurology paper's study: how well each set measure separates, classifies and clusters."""

import logging
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from threadpoolctl import threadpool_limits

from medkin.numeric import clustering, set_measures
from medkin.numeric.cases import Objects
from medkin.numeric.folds import Split, tested
from medkin.numeric.profiles import Profiles
from medkin.numeric.scores import classification_scores, votes
from medkin.numeric.significance import Row, compare, separation_p
from medkin.reasoning.kernels import THREADS, Floats, Ints

log = logging.getLogger("medkin")

PAPER_MEASURES = ("jaccard", "cosine", "augmented-cosine", "bma-wu-palmer")
VECTOR_CLASSIFIERS: dict[str, Callable[[], Any]] = {
    "naive Bayes": lambda: GaussianNB(var_smoothing=1e-3),
    "logistic regression": lambda: LogisticRegression(tol=1e-3),
    "random forest": lambda: RandomForestClassifier(10, random_state=0),
}


def study_measures(
    profiles: Profiles,
    labels: Ints,
    names: Objects,
    folds: Sequence[Split],
    measures: Sequence[str],
) -> dict[str, list[Row]]:
    """The study's tables. `labels` index `names`, and every patient has findings."""
    tables: dict[str, list[Row]] = {
        name: [] for name in ("distances", "diagnoses", "classification", "clustering")
    }
    by_fold: dict[tuple[str, str], list[float]] = {}
    for measure in measures:
        log.info("Evaluating %s", measure)
        distances = set_measures.distances(profiles, measure)
        overall, by_label = separation(distances, labels, names)
        tables["distances"].append({"measure": measure, **overall})
        tables["diagnoses"] += [{"measure": measure, **row} for row in by_label]
        for classifier, chances in _classify(distances, labels, len(names), folds).items():
            scores = classification_scores(labels[tested(folds)], chances[tested(folds)])
            tables["classification"].append(
                {"measure": measure, "classifier": classifier, **scores}
            )
            right = chances.argmax(axis=1) == labels
            by_fold[measure, classifier] = [float(right[test].mean()) for _, test in folds]
        for method in clustering.METHODS:
            found = clustering.cluster(distances, method, len(np.unique(labels)))
            scores = clustering.agreement(labels, found)
            width = clustering.silhouette(distances, found)
            tables["clustering"].append(
                {"measure": measure, "method": method, "silhouette": width, **scores}
            )
    return tables | {"tests": _tests(tables, by_fold)}


def separation(distances: Floats, labels: Ints, names: Objects) -> tuple[Row, list[Row]]:
    """Mean distances within and between labels, overall and for each label. None if no pairs."""
    count, sizes = len(labels), np.bincount(labels, minlength=len(names))
    members = csr_array((np.ones(count), (labels, np.arange(count))), shape=(len(names), count))
    sums = members @ (members.astype(np.float32) @ distances).T
    within, inside = sums.diagonal(), sizes * (sizes - 1)
    between, outside = sums.sum(axis=1) - within, sizes * (count - sizes)

    def means(which: Any) -> Row:
        parts = {"within": (within, inside), "between": (between, outside)}
        return {
            name: float(total[which].sum() / pairs[which].sum()) if pairs[which].any() else None
            for name, (total, pairs) in parts.items()
        }

    by_label = [
        {"label": str(names[at]), "patients": int(sizes[at]), **means([at])}
        for at in np.flatnonzero(sizes)
    ]
    return means(slice(None)) | {"p": separation_p(distances, labels)}, by_label


def cross_validate(
    classify: Callable[[Ints, Ints], Floats], labels: Ints, count: int, folds: Sequence[Split]
) -> Floats:
    """Each patient's probabilities from the fold that held them out.

    `classify(train, test)` gives a column for each label in `train`.
    """
    chances = np.zeros((len(labels), count))

    def run(fold: Split) -> None:
        train, test = fold
        seen = np.unique(labels[train])
        chances[np.ix_(test, seen)] = classify(train, test) if len(seen) > 1 else 1

    # Not on the kernels' pool, where a server's searches would wait behind whole folds.
    with warnings.catch_warnings(), threadpool_limits(1), ThreadPoolExecutor(THREADS) as pool:
        # Unconverged fits, and labels with one patient, show in the scores.
        warnings.simplefilter("ignore")
        list(pool.map(run, folds))
    return chances


def _classify(
    distances: Floats, labels: Ints, count: int, folds: Sequence[Split]
) -> dict[str, Floats]:
    def by_vectors(make: Callable[[], Any]) -> Floats:
        def classify(train: Ints, test: Ints) -> Floats:
            vectors = distances[:, clustering.landmarks(train)]
            vectors -= vectors[train].mean(axis=0)
            if not vectors[train].any():
                shares = np.unique(labels[train], return_counts=True)[1] / len(train)
                return np.tile(shares, (len(test), 1))
            chances: Floats = make().fit(vectors[train], labels[train]).predict_proba(vectors[test])
            return chances

        return cross_validate(classify, labels, count, folds)

    neighbours = np.zeros((len(labels), count))
    for train, test in folds:
        neighbours[test] = votes(distances[np.ix_(test, train)], labels[train], count, 5)
    return {"kNN": neighbours} | {name: by_vectors(m) for name, m in VECTOR_CLASSIFIERS.items()}


def _tests(tables: dict[str, list[Row]], by_fold: dict[tuple[str, str], list[float]]) -> list[Row]:
    tests = []
    for side, factor in enumerate(("measure", "classifier")):
        # A fold's scores are averaged over the other factor, so that no fold counts twice.
        levels = dict.fromkeys(key[side] for key in by_fold)
        samples = {
            level: np.mean([v for key, v in by_fold.items() if key[side] == level], axis=0).tolist()
            for level in levels
        }
        tests += compare(f"Accuracy by {factor}", "ANOVA", samples)
    for column in ("within", "between"):
        samples = _collect(tables["diagnoses"], "measure", [column])
        tests += compare(f"Distance {column} labels by measure", "ANOVA", samples)
    indexes = [name for name in tables["clustering"][0] if name not in ("measure", "method")]
    for factor in ("measure", "method"):
        samples = _collect(tables["clustering"], factor, indexes)
        tests += compare(f"Cluster quality by {factor}", "ANOVA", samples)
    return tests


def _collect(rows: list[Row], factor: str, columns: list[str]) -> dict[str, list[float]]:
    samples: dict[str, list[float]] = {}
    for row in rows:
        samples.setdefault(row[factor], []).extend(row[c] for c in columns if row[c] is not None)
    return samples
