"""Sparse vectors over concepts, written with the ids of their rows and columns."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from medkin.ontology.errors import FileError
from medkin.ontology.files import replacing

_ROW_ARRAYS = {"id": "row_ids", "cohort": "row_cohorts", "unbridged": "row_unbridged"}


def vector_target(path: str | os.PathLike[str]) -> Path:
    target = Path(path).expanduser()
    if target.suffix.lower() not in (".npz", ".parquet"):
        raise FileError(target, "needs one of these suffixes: .npz, .parquet.")
    return target


def write_vectors(target: Path, vectors: Any, rows: pl.DataFrame, concepts: pl.Series) -> None:
    """A .npz opens with `scipy.sparse.load_npz`. A .parquet has a row for each value but 0."""
    vectors = vectors.sorted_indices()
    with replacing(target) as staged, staged.open("wb") as file:
        if target.suffix.lower() == ".parquet":
            rows[vectors.tocoo().row].with_columns(
                concept=concepts.gather(vectors.indices), value=pl.Series(vectors.data)
            ).write_parquet(file)
        else:
            arrays = {
                name: getattr(vectors, name) for name in ("data", "indices", "indptr", "shape")
            }
            columns = {"column_ids": concepts} | {_ROW_ARRAYS[each.name]: each for each in rows}
            for name, column in columns.items():
                arrays[name] = np.array(
                    column.to_list(), str if column.dtype == pl.String else None
                )
            np.savez_compressed(file, format="csr", **arrays)
