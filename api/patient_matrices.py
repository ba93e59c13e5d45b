"""Every pair of patients, in memory or on disk."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations_with_replacement, tee
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import polars as pl

from medkin.kg.generation import Generation
from medkin.kg.scheduler import Run, here, runner
from medkin.kg.storage import Storage
from medkin.ontology.errors import FileError, InputError
from medkin.partitions import as_parquet
from medkin.patient_sets import Patients, SetMethod, place
from medkin.reasoning.kernels import Floats, Ints
from medkin.results import Result, warn
from medkin.saved_measures import is_learned, open_measure
from medkin.selection import Limits

if TYPE_CHECKING:
    from medkin.numeric.cases import Cases
    from medkin.numeric.learned import LearnedSimilarity

SHARED_BLOCK = 4096  # patients a side of a piece that travels or becomes a Parquet file: 64 MB
IN_MEMORY = 30_000  # patients: 3.6 GB
PRINTED = 3_000

Tile = Callable[[slice, slice], Floats]
Corner = tuple[int, int]  # a piece's first row and column
_Piece = TypeVar("_Piece")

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
    tile: Tile

    def pieces(self, side: int, distances: bool, run: Run) -> Iterator[tuple[int, int, Floats]]:
        """The upper triangle in pieces of at most `side` squared, each with its row and column."""
        return self._each(partial(_piece, self.tile, self._scale(distances), side), side, run)

    def parquet_pieces(self, distances: bool, run: Run) -> Iterator[tuple[int, int, bytes]]:
        work = partial(parquet_piece, self.tile, self._scale(distances), SHARED_BLOCK)
        return self._each(work, SHARED_BLOCK, run)

    def whole(self, distances: bool, limit: int = IN_MEMORY, run: Run = here) -> Floats:
        if (count := len(self.patients)) > limit:
            raise InputError(
                f"{count:,} patients are over the limit of {limit:,} here. Choose a "
                "smaller cohort, or write the matrix to a file: `medkin matrix --output FILE.npy`."
            )
        if run is here:
            return next(self.pieces(count, distances, run))[2]
        values = np.empty((count, count), np.float32)
        for top, left, block in self.pieces(SHARED_BLOCK, distances, run):
            place = np.s_[top : top + SHARED_BLOCK, left : left + SHARED_BLOCK]
            values[place] = values.T[place] = block
        return values

    def _scale(self, distances: bool) -> float | None:
        return self.highest if distances else None

    def _each(
        self, work: Callable[[Corner], _Piece], side: int, run: Run
    ) -> Iterator[tuple[int, int, _Piece]]:
        count = len(self.patients)
        asked, answered = tee(combinations_with_replacement(range(0, count, side), 2))
        for (top, left), piece in zip(answered, run(work, asked), strict=True):
            if top == left and count > side:
                log.info("Scoring: %d%% done", 100 - 100 * (count - top) ** 2 // count**2)
            yield top, left, piece


def _piece(tile: Tile, scale: float | None, side: int, corner: Corner) -> Floats:
    """Similarities, or with a `scale`, distances."""
    from medkin.numeric.set_measures import to_distances

    top, left = corner
    block = tile(slice(top, top + side), slice(left, left + side))
    return block if scale is None else to_distances(block, scale, top == left)


def parquet_piece(tile: Tile, scale: float | None, side: int, corner: Corner) -> bytes:
    block, (top, left) = _piece(tile, scale, side, corner), corner
    rows, columns = np.indices(block.shape, np.int32).reshape(2, -1)
    pairs = pl.DataFrame({"row": rows + top, "column": columns + left, "value": block.ravel()})
    return as_parquet(pairs.filter(rows <= columns) if top == left else pairs)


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
    scheduler: str | None = None,
) -> Floats:
    """The float32 similarities of `patients` in that order, or of a cohort in its own.

    With `distances`, it suits scikit-learn's `metric="precomputed"`. A patient with no score is
    an error here, because a bare array cannot say who was left out. `matrix` can. `scheduler` is
    the address of a Dask scheduler, whose workers then score the pairs.
    """
    generation, method = ws.current(), SetMethod(measure, ic, corpus, vocabulary)
    scored = scoring(generation, _choose(generation, patients, cohort), method)
    if len(scored.left_out):
        raise InputError(f"{scored.warnings[0]} Leave them out, or use `matrix`, which does.")
    for message in scored.warnings:
        warn(message)
    with runner(scheduler) as run:
        return scored.whole(distances, run=run)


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
    scheduler: str | None = None,
) -> PatientMatrix:
    """As `patient_matrix`, with the ids, and without the patients who have no score.

    `output` is a .csv, .npz or .npy file, or a .parquet folder. The last two are written in blocks,
    so they may be larger than memory, and their ids go beside them in NAME.ids.csv. Otherwise
    `limit` patients are the most.
    """
    from medkin.matrix_files import SUFFIXES, write_matrix

    target = Path(output).expanduser() if output else None
    if target and target.suffix.lower() not in SUFFIXES:
        raise FileError(target, f"needs one of these suffixes: {', '.join(SUFFIXES)}.")
    generation, method = ws.current(), SetMethod(measure, ic, corpus, vocabulary)
    scored = scoring(generation, _choose(generation, patients, cohort), method)
    for message in scored.warnings:
        warn(message)
    table = scored.patients.table
    with runner(scheduler) as run:
        values = None if target else scored.whole(distances, limit, run)
        if target:
            write_matrix(scored, distances, target, limit, run)
    return PatientMatrix(
        table["id"].to_list(),
        table["cohort"].to_list(),
        measure,
        scored.vocabulary,
        distances,
        scored.unbridged.tolist(),
        scored.left_out.table["name"].to_list(),
        scored.warnings,
        values,
        str(target) if target else None,
    )


def scoring(generation: Generation, patients: Patients, method: SetMethod) -> Scoring:
    from medkin.numeric import set_measures

    if is_learned(generation, method.measure):
        scored = learned_scoring(generation, patients, method.measure)[0]
    else:
        placed = place(generation, patients, method)
        scored = Scoring(
            placed.patients,
            placed.scale.vocabulary.name,
            placed.unbridged,
            placed.left_out,
            placed.warnings,
            set_measures.highest(placed.profiles, method.measure),
            partial(set_measures.tile, placed.profiles, method.measure),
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


def learned_scoring(
    generation: Generation, patients: Patients, name: str
) -> tuple[Scoring, "LearnedSimilarity", "Cases"]:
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
    if lacking := np.count_nonzero(~described.known.all(axis=1)):
        warnings.append(f"{lacking:,} patient(s) lack some features, which count as average.")
    scored = Scoring(
        patients[np.flatnonzero(known)],
        saved.layout.vocabulary,
        described.unbridged,
        left_out,
        warnings,
        1.0,
        partial(saved.model.tile, described.cases),
    )
    return scored, saved.model, described.cases
