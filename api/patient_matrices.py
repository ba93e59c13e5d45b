"""Every pair of patients, in memory or on disk."""

import logging
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from medkin.kg.generation import Generation
from medkin.kg.storage import Storage
from medkin.ontology.errors import FileError, InputError
from medkin.ontology.files import replacing
from medkin.patient_sets import Patients, SetMethod, place
from medkin.reasoning.kernels import Floats, Ints
from medkin.results import Result, to_csv, warn
from medkin.saved_measures import is_learned, open_measure
from medkin.selection import Limits

BLOCK = 8192  # patients a side: 256 MB
IN_MEMORY = 30_000  # patients: 3.6 GB
AS_TEXT = 10_000
PRINTED = 3_000

log = logging.getLogger("medkin")


@dataclass(frozen=True)
class PatientMatrix(Result):
    ids: list[str]  # of the rows and columns
    cohorts: list[str]
    measure: str
    vocabulary: str | None
    distances: bool
    unbridged: list[int]  # each patient's findings that are not scored
    left_out: list[str]  # patients with no score, as cohort/id
    warnings: list[str]
    values: Floats | None  # None if they were written to `path`
    path: str | None = None

    def names(self) -> list[str]:
        """The ids, with their cohorts if there are several."""
        pairs = zip(self.cohorts, self.ids, strict=True)
        return ["/".join(pair) for pair in pairs] if len(set(self.cohorts)) > 1 else self.ids


@dataclass(frozen=True, eq=False)
class Scoring:
    """Patients who can all be scored against each other by one measure."""

    patients: Patients
    vocabulary: str | None
    unbridged: Ints
    left_out: Patients
    warnings: list[str]
    highest: float
    blocks: Callable[[int], Iterator[tuple[int, int, Floats]]]  # of the upper triangle

    def pieces(self, side: int, distances: bool) -> Iterator[tuple[int, int, Floats]]:
        from medkin.numeric.set_measures import to_distances

        for top, left, block in self.blocks(side):
            yield top, left, to_distances(block, self.highest, top == left) if distances else block

    def whole(self, distances: bool, limit: int = IN_MEMORY) -> Floats:
        if len(self.patients) > limit:
            raise InputError(
                f"{len(self.patients):,} patients are over the limit of {limit:,} here. Choose a "
                "smaller cohort, or write the matrix to a file: `medkin matrix --output FILE.npy`."
            )
        return next(self.pieces(len(self.patients), distances))[2]


def patient_matrix(
    ws: Storage,
    patients: Sequence[str] | None = None,
    measure: str = "bma-lin",
    *,
    cohort: Limits = None,
    distances: bool = False,
    ic: str = "intrinsic",
    corpus: str | None = None,
    vocabulary: str | None = None,
) -> Floats:
    """The float32 similarities of `patients` in that order, or of a cohort in its own.

    With `distances`, it suits scikit-learn's `metric="precomputed"`. A patient with no score is
    an error here, because a bare array cannot say who was left out. `matrix` can.
    """
    generation, method = ws.current(), SetMethod(measure, ic, corpus, vocabulary)
    scored = scoring(generation, _choose(generation, patients, cohort), method)
    if len(scored.left_out):
        raise InputError(f"{scored.warnings[0]} Leave them out, or use `matrix`, which does.")
    for message in scored.warnings:
        warn(message)
    return scored.whole(distances)


def matrix(
    ws: Storage,
    patients: Sequence[str] | None = None,
    measure: str = "bma-lin",
    *,
    cohort: Limits = None,
    distances: bool = False,
    output: str | os.PathLike[str] | None = None,
    ic: str = "intrinsic",
    corpus: str | None = None,
    vocabulary: str | None = None,
    limit: int = IN_MEMORY,
) -> PatientMatrix:
    """As `patient_matrix`, with the ids, and without the patients who have no score.

    `output` is a .csv, .npz or .npy file. A .npy is written in blocks, so it may be larger than
    memory, and its ids go beside it in NAME.ids.csv. Otherwise `limit` patients are the most.
    """
    target = Path(output).expanduser() if output else None
    suffix = target.suffix.lower() if target else None
    if target and suffix not in (".npy", ".npz", ".csv"):
        raise FileError(target, "needs one of these suffixes: .npy, .npz, .csv.")
    generation, method = ws.current(), SetMethod(measure, ic, corpus, vocabulary)
    scored = scoring(generation, _choose(generation, patients, cohort), method)
    for message in scored.warnings:
        warn(message)
    table = scored.patients.table
    values = None if target else scored.whole(distances, limit)
    if target:
        with replacing(target) as staged:
            if suffix == ".npy":
                _write_in_blocks(scored, distances, staged)
                with replacing(target.with_suffix(".ids.csv")) as ids:
                    lines = zip(table["id"], table["cohort"], scored.unbridged, strict=True)
                    ids.write_text(to_csv([("id", "cohort", "unbridged"), *lines]), "utf-8")
            elif suffix == ".npz":
                with staged.open("wb") as file:
                    values = scored.whole(distances, limit)
                    np.savez(
                        file,
                        values=values,
                        ids=_texts(table["id"]),
                        cohorts=_texts(table["cohort"]),
                    )
            else:
                _write_csv(scored, scored.whole(distances, min(limit, AS_TEXT)), staged)
    return PatientMatrix(
        table["id"].to_list(),
        table["cohort"].to_list(),
        measure,
        scored.vocabulary,
        distances,
        scored.unbridged.tolist(),
        scored.left_out.table["name"].to_list(),
        scored.warnings,
        None if target else values,
        str(target) if target else None,
    )


def scoring(generation: Generation, patients: Patients, method: SetMethod) -> Scoring:
    from medkin.numeric import set_measures

    if is_learned(generation, method.measure):
        scored = _learned_scoring(generation, patients, method.measure)
    else:
        placed = place(generation, patients, method)
        scored = Scoring(
            placed.patients,
            placed.scale.vocabulary.name,
            placed.unbridged,
            placed.left_out,
            placed.warnings,
            set_measures.highest(placed.profiles, method.measure),
            lambda side: set_measures.blocks(placed.profiles, method.measure, side),
        )
    if not len(scored.patients):
        raise InputError(scored.warnings[0])
    return scored


def _choose(generation: Generation, names: Sequence[str] | None, limits: Limits) -> Patients:
    if names is None:
        return Patients.chosen(generation, limits)
    if isinstance(names, str) or limits or not len(names):
        raise InputError("Give either a list of one or more patients, or a cohort.")
    return Patients.named(generation, names)


def _learned_scoring(generation: Generation, patients: Patients, name: str) -> Scoring:
    from medkin.learned_similarity import describe

    saved = open_measure(generation, name)
    described = describe(generation, saved, patients)
    known = described.known.any(axis=1)
    left_out, described = patients[np.flatnonzero(~known)], described[np.flatnonzero(known)]
    warnings = []
    if len(left_out):
        warnings.append(
            f"{len(left_out):,} patient(s) have none of the features of {name}, and so no score: "
            f"{left_out.listed()}."
        )
    if partial := np.count_nonzero(~described.known.all(axis=1)):
        warnings.append(f"{partial:,} patient(s) lack some features, which count as average.")
    return Scoring(
        patients[np.flatnonzero(known)],
        saved.layout.vocabulary,
        described.unbridged,
        left_out,
        warnings,
        1.0,
        lambda side: saved.model.blocks(described.cases, side),
    )


def _write_in_blocks(scored: Scoring, distances: bool, path: Path) -> None:
    count = len(scored.patients)
    if (needed := 4 * count**2) > (free := shutil.disk_usage(path.parent).free):
        raise InputError(
            f"The matrix needs {needed / 1e9:,.1f} GB, and {free / 1e9:,.1f} are free."
        )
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

        for top, left, block in scored.pieces(BLOCK, distances):
            if top == left and count > BLOCK:
                log.info("Scoring: %d%% done", 100 - 100 * (count - top) ** 2 // count**2)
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
