"""The nearest-neighbour graph: every patient's most similar patients."""

import logging
import os
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from medkin.kg.scheduler import runner
from medkin.kg.storage import Storage
from medkin.ontology.errors import InputError
from medkin.partitions import Partitioned, as_parquet, partitions
from medkin.patient_matrices import learned_scoring
from medkin.patient_sets import Patients, SetMethod, place
from medkin.reasoning.kernels import Floats, Ints
from medkin.results import check_count, warn
from medkin.saved_measures import is_learned
from medkin.selection import Limits

if TYPE_CHECKING:
    from medkin.numeric.cases import Cases
    from medkin.numeric.learned import LearnedSimilarity
    from medkin.numeric.profiles import Profiles

BLOCK = 500  # patients whose neighbours one block finds
FILE = 1_000_000  # rows, about

Nearest = Callable[[int], tuple[Ints, Floats]]

log = logging.getLogger("medkin")


def neighbours(
    ws: Storage,
    output: str | os.PathLike[str],
    k: int = 10,
    measure: str = "bma-lin",
    *,
    cohort: Limits = None,
    ic: str = "intrinsic",
    corpus: str | None = None,
    vocabulary: str | None = None,
    scheduler: str | None = None,
) -> Partitioned:
    """Write each patient's k nearest others, as `similar` ranks them, to a Parquet folder.

    `scheduler` is the address of a Dask scheduler, whose workers then do the search.
    """
    generation, method = ws.current(), SetMethod(measure, ic, corpus, vocabulary)
    check_count(k)
    with partitions(output) as files, runner(scheduler) as run:
        chosen = Patients.chosen(generation, cohort)
        # In this order, because ties go to the earlier.
        order = chosen.table.select(pl.arg_sort_by("cohort", "id")).to_series().to_numpy()
        if is_learned(generation, measure):
            scored, model, cases = learned_scoring(generation, chosen[order], measure)
            patients, warnings = scored.patients, scored.warnings
            nearest: Nearest = partial(_by_model, model, cases, k)
        else:
            placed = place(generation, chosen[order], method)
            patients, warnings = placed.patients, placed.warnings
            nearest = partial(by_findings, placed.profiles, measure, k)
        if (count := len(patients)) < 2:
            raise InputError(" ".join(["Neighbours need two patients with a score.", *warnings]))
        for message in warnings:
            warn(message)
        blocks = [range(first, min(first + BLOCK, count)) for first in range(0, count, BLOCK)]
        held: list[pl.DataFrame] = []
        for block, found in zip(blocks, run(partial(edges, nearest), blocks), strict=True):
            held.append(found)
            if len(held) * found.height >= FILE or block.stop == count:
                files.add(as_parquet(_named(pl.concat(held), patients.table)))
                held.clear()
            if count > BLOCK:
                log.info("Neighbours: %s of %s patients done", f"{block.stop:,}", f"{count:,}")
    return Partitioned(os.fspath(output), files.files, count * min(k, count - 1), warnings)


def edges(nearest: Nearest, patients: range) -> pl.DataFrame:
    found, scores = map(np.array, zip(*map(nearest, patients), strict=True))
    return pl.DataFrame(
        {
            "patient": np.repeat(patients, found.shape[1]),
            "rank": np.tile(np.arange(found.shape[1], dtype=np.int32) + 1, len(patients)),
            "neighbour": found.ravel(),
            "score": scores.ravel(),
        }
    )


def by_findings(profiles: "Profiles", measure: str, k: int, patient: int) -> tuple[Ints, Floats]:
    from medkin.numeric.neighbours import nearest

    others = np.ones(len(profiles), bool)
    others[patient] = False
    return nearest(profiles, profiles.take(np.array([patient])), measure, k, others)


def _by_model(
    model: "LearnedSimilarity", cases: "Cases", k: int, patient: int
) -> tuple[Ints, Floats]:
    from medkin.numeric.retrieval import best_first

    scores = model.similarity(cases[patient], cases).round(12)
    scores[0, patient] = np.nan
    best = best_first(scores, min(k, len(cases) - 1))[0]
    return best, scores[0, best]


def _named(found: pl.DataFrame, patients: pl.DataFrame) -> pl.DataFrame:
    own, other = (patients[found[end]] for end in ("patient", "neighbour"))
    return found.select(
        own["cohort"],
        own["id"].alias("patient"),
        "rank",
        other["cohort"].alias("neighbour_cohort"),
        other["id"].alias("neighbour"),
        "score",
    )
