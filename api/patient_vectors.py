"""Patients as sparse vectors over concepts, for other tools."""

import os
from pathlib import Path

import numpy as np
import polars as pl

from medkin.exporting import Exported
from medkin.kg.storage import Storage
from medkin.ontology.errors import FileError, InputError
from medkin.ontology.files import replacing
from medkin.patient_sets import Patients, SetMethod, place
from medkin.results import warn
from medkin.selection import Limits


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
    target = Path(path).expanduser()
    if target.suffix.lower() not in (".npz", ".parquet"):
        raise FileError(target, "needs one of these suffixes: .npz, .parquet.")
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
    vectors = vectors[:, nodes].sorted_indices()
    concepts, rows = placed.scale.vocabulary.ids.gather(concept[nodes]), placed.patients.table
    with replacing(target) as staged, staged.open("wb") as file:
        if target.suffix.lower() == ".parquet":
            cells = rows.select("id", "cohort", unbridged=placed.unbridged)[vectors.tocoo().row]
            cells.with_columns(
                concept=concepts.gather(vectors.indices), value=pl.Series(vectors.data)
            ).write_parquet(file)
        else:
            names = {"row_ids": rows["id"], "row_cohorts": rows["cohort"], "column_ids": concepts}
            arrays = {
                part: getattr(vectors, part) for part in ("data", "indices", "indptr", "shape")
            }
            arrays |= {name: np.array(ids.to_list(), str) for name, ids in names.items()}
            np.savez_compressed(file, format="csr", row_unbridged=placed.unbridged, **arrays)
    for message in placed.warnings:
        warn(message)
    content = (
        f"{encoding} patient vectors over {len(nodes):,} {placed.scale.vocabulary.name} concepts"
    )
    return Exported(str(target), content, len(rows))
