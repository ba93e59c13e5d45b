"""Clusters of patients, with a place for each on a map."""

import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from medkin.kg.storage import Storage
from medkin.ontology.errors import InputError, one_of
from medkin.ontology.files import replacing
from medkin.patient_matrices import scoring
from medkin.patient_records import stored_charts
from medkin.patient_sets import Patients, SetMethod
from medkin.results import Result, warn
from medkin.selection import Limits

MAX_PATIENTS = 20_000


@dataclass(frozen=True)
class Member:
    id: str
    cohort: str
    cluster: int  # from 0, by falling size
    x: float
    y: float
    label: str | None
    unbridged: int  # findings that have no place in the vocabulary, and are not scored


@dataclass(frozen=True)
class ClusterInfo:
    cluster: int
    size: int
    medoid: str  # its most central patient, as cohort/id
    labels: dict[str, int]  # the commonest


@dataclass(frozen=True)
class Clustering(Result):
    method: str
    measure: str
    vocabulary: str | None
    scores: dict[str, float | None]  # the silhouette, and with a label the agreement with it
    clusters: list[ClusterInfo]
    patients: list[Member]
    left_out: list[str]  # patients with no score, as cohort/id
    warnings: list[str]


def cluster(
    ws: Storage,
    k: int | None = None,
    method: str = "ward",
    measure: str = "bma-lin",
    *,
    cohort: Limits = None,
    label: str | None = None,
    layout: str = "mds",
    sample: int | None = None,
    report: str | os.PathLike[str] | None = None,
    ic: str = "intrinsic",
    corpus: str | None = None,
    vocabulary: str | None = None,
) -> Clustering:
    """Cut a cohort into k clusters by `ward` or `k-means`, and map it by `mds` or `t-sne`.

    By default k is the number of labels, or with no `label`, the best from 2 to 10 by silhouette.
    `report` is an HTML file for a heat map, a map and a dendrogram of the clusters.
    """
    from medkin import patient_columns as columns
    from medkin.numeric import clustering
    from medkin.numeric.report import DRAWN, cohort_figures, page
    from medkin.patient_datasets import with_column

    method = one_of("clustering method", method.replace("kmeans", "k-means"), clustering.METHODS)
    one_of("layout", layout, clustering.LAYOUTS)
    generation = ws.current()
    patients = Patients.chosen(generation, cohort)
    patients, warnings = (with_column(patients, label) if label else patients).sample(sample)
    if len(patients) > MAX_PATIENTS:
        raise InputError(
            f"{len(patients):,} patients are over the limit of {MAX_PATIENTS:,} for clustering. "
            "Choose a smaller cohort, or a sample."
        )
    scored = scoring(generation, patients, SetMethod(measure, ic, corpus, vocabulary))
    distances, table = scored.whole(distances=True), scored.patients.table
    labels = np.full(len(table), "", object)
    if label:
        every = stored_charts(scored.patients).columns
        labels = columns.labels(every[columns.find_column(label, every)])
    known = labels != ""
    if k is None and len(set(labels[known])) > 1:
        k = len(set(labels[known]))
    found = clustering.cluster(distances, method, k)
    if k and found.max() + 1 < k:
        warnings.append(f"Too many patients are equally far apart to make {k} clusters.")
    scores = {"silhouette": clustering.silhouette(distances, found)}
    if known.any():
        scores |= clustering.agreement(labels[known], found[known])

    clusters = []
    for number in range(found.max() + 1):
        rows = np.flatnonzero(found == number)
        medoid = int(rows[np.argmin([distances[row, rows].sum() for row in rows])])
        commonest = dict(Counter(filter(None, labels[rows])).most_common(3))
        clusters.append(ClusterInfo(number, len(rows), table["name"][medoid], commonest))
    x, y = clustering.embed(distances, layout).T.tolist()
    fields = (found.tolist(), x, y, [each or None for each in labels], scored.unbridged.tolist())
    members = [Member(*each) for each in zip(table["id"], table["cohort"], *fields, strict=True)]
    if report:
        rows = np.random.default_rng(0).permutation(len(found))[:DRAWN]
        names = [f"cluster {each.cluster}" for each in clusters]
        figures = cohort_figures(measure, distances[np.ix_(rows, rows)], found[rows], names)
        with replacing(Path(report).expanduser()) as staged:
            staged.write_text(page(f"{len(clusters)} clusters by {method}", figures), "utf-8")
    for message in (warnings := warnings + scored.warnings):
        warn(message)
    left_out = scored.left_out.table["name"].to_list()
    return Clustering(
        method, measure, scored.vocabulary, scores, clusters, members, left_out, warnings
    )
