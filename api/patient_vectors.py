"""Patients as sparse vectors over concepts, for other tools."""

import os

import numpy as np

from medkin.exporting import Exported
from medkin.kg.storage import Storage
from medkin.ontology.errors import InputError
from medkin.patient_sets import Patients, SetMethod, place
from medkin.results import warn
from medkin.selection import Limits
from medkin.vector_files import vector_target, write_vectors


def export_patient_vectors(
    ws: Storage,
    path: str | os.PathLike[str],
    *,
    cohort: Limits = None,
    encoding: str = "binary",
    vocabulary: str | None = None,
) -> Exported:
    """Write a row for each patient who has findings, and a column for each concept in use.

    A .npz opens with `scipy.sparse.load_npz`, and also holds `row_ids`, `row_cohorts`,
    `row_unbridged` and `column_ids`. A .parquet has a row for each value that is not 0.
    """
    target = vector_target(path)
    generation = ws.current()
    placed = place(
        generation, Patients.chosen(generation, cohort), SetMethod(vocabulary=vocabulary)
    )
    if not len(placed.patients):
        raise InputError(placed.warnings[0])
    vectors = placed.profiles.vectors(encoding)
    vectors.eliminate_zeros()
    concept = placed.profiles.hierarchy.concept
    nodes = np.flatnonzero(np.bincount(vectors.indices))
    nodes = nodes[np.argsort(concept[nodes])]
    rows = placed.patients.table.select("id", "cohort", unbridged=placed.unbridged)
    write_vectors(
        target, vectors[:, nodes], rows, placed.scale.vocabulary.ids.gather(concept[nodes])
    )
    for message in placed.warnings:
        warn(message)
    content = (
        f"{encoding} patient vectors over {len(nodes):,} {placed.scale.vocabulary.name} concepts"
    )
    return Exported(str(target), content, len(rows))
