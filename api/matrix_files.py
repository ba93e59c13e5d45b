"""The patient matrix in each format on disk."""

import os
import shutil
from pathlib import Path

import numpy as np
import polars as pl

from medkin.kg.scheduler import Run, here
from medkin.ontology.errors import InputError
from medkin.ontology.files import replacing
from medkin.partitions import partitions
from medkin.patient_matrices import SHARED_BLOCK, Scoring
from medkin.reasoning.kernels import Floats
from medkin.results import to_csv

SUFFIXES = (".npy", ".npz", ".csv", ".parquet")
BLOCK = 8192  # patients a side: 256 MB
AS_TEXT = 10_000


def write_matrix(scored: Scoring, distances: bool, target: Path, limit: int, run: Run) -> None:
    suffix, table = target.suffix.lower(), scored.patients.table
    if suffix == ".parquet":
        with partitions(target) as files:
            _check_room(2 * table.height**2, target)
            for _, _, piece in scored.parquet_pieces(distances, run):
                files.add(piece)
            _write_ids(scored, target)
        return
    with replacing(target) as staged:
        if suffix == ".npy":
            _write_in_blocks(scored, distances, staged, run)
            _write_ids(scored, target)
        elif suffix == ".npz":
            with staged.open("wb") as file:
                values = scored.whole(distances, limit, run)
                ids, cohorts = _texts(table["id"]), _texts(table["cohort"])
                np.savez(file, values=values, ids=ids, cohorts=cohorts)
        else:
            _write_csv(scored, scored.whole(distances, min(limit, AS_TEXT), run), staged)


def _write_ids(scored: Scoring, beside: Path) -> None:
    table = scored.patients.table
    with replacing(beside.with_suffix(".ids.csv")) as ids:
        lines = zip(table["id"], table["cohort"], scored.unbridged, strict=True)
        ids.write_text(to_csv([("id", "cohort", "unbridged"), *lines]), "utf-8")


def _check_room(needed: int, path: Path) -> None:
    if needed > (free := shutil.disk_usage(path.parent).free):
        raise InputError(
            f"The matrix needs {needed / 1e9:,.1f} GB, and {free / 1e9:,.1f} are free."
        )


def _write_in_blocks(scored: Scoring, distances: bool, path: Path, run: Run) -> None:
    count = len(scored.patients)
    _check_room(4 * count**2, path)
    with path.open("wb", buffering=0) as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": (count, count)}
        np.lib.format.write_array_header_1_0(file, header)
        start = file.tell()

        # Written rather than mapped: a full disk is then an error, and no page stays in memory.
        def write(top: int, left: int, block: Floats) -> None:
            for at in range(0, len(block), 64):
                for row, values in enumerate(np.ascontiguousarray(block[at : at + 64]), top + at):
                    if (
                        os.pwrite(file.fileno(), values.data, start + 4 * (row * count + left))
                        < values.nbytes
                    ):
                        raise OSError("the disk is full")

        side = BLOCK if run is here else SHARED_BLOCK
        for top, left, block in scored.pieces(side, distances, run):
            write(top, left, block)
            if top != left:
                write(left, top, block.T)


def _write_csv(scored: Scoring, values: Floats, path: Path) -> None:
    names = scored.patients.table["name" if len(scored.patients.cohorts) > 1 else "id"]
    with path.open("w", encoding="utf-8") as file:
        file.write(to_csv([["id", *names]]))
        for name, row in zip(names, values, strict=True):
            numbers = pl.Series(row).cast(pl.String).str.join(",").item()
            file.write(f"{to_csv([[name]])[:-1]},{numbers}\n")


def _texts(values: pl.Series) -> "np.typing.NDArray[np.str_]":
    return np.array(values.to_list(), str)
