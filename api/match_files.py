"""Every patient's best trials as a Parquet folder, for more patients than memory holds."""

import logging
import os
from collections.abc import Sequence

import numpy as np
import polars as pl

from medkin.kg.scheduler import runner
from medkin.kg.storage import Storage
from medkin.matching import Day, as_day, best_trials, unscored
from medkin.ontology.errors import InputError
from medkin.partitions import Partitioned, as_parquet, partitions
from medkin.results import warn
from medkin.selection import Limits, select
from medkin.trial_records import Statuses, choose_trials

FILE = 100_000  # patients, who are in memory together

log = logging.getLogger("medkin")


def export_matches(
    ws: Storage,
    output: str | os.PathLike[str],
    *,
    k: int = 10,
    method: str = "hybrid",
    cohort: Limits = None,
    trials: Limits = None,
    status: Statuses = None,
    as_of: Day = None,
    xi: float = 0.6,
    attributes: Sequence[str] | None = None,
    model: str | os.PathLike[str] | None = None,
    scheduler: str | None = None,
) -> Partitioned:
    """As `match_all`, but the matches go to a Parquet folder and not into the workspace."""
    from medkin.kg.panels import cohort_panel
    from medkin.trial_scores import Method, without_findings

    generation, how, day = ws.current(), Method(method, xi, attributes, model), as_day(as_of)
    chosen, selection = choose_trials(generation, trials, status), select(generation, cohort)
    if not len(chosen) or not selection:
        raise InputError("The limits leave no trial or no patient.")
    rows = blank = 0
    with partitions(output) as files, runner(scheduler) as run:
        for members, mask in selection.items():
            numbers = np.flatnonzero(mask)
            for done in range(0, len(numbers), FILE):
                log.info("%s: %s of %s written", members.name, f"{done:,}", f"{len(numbers):,}")
                panel = cohort_panel(generation, members, numbers[done : done + FILE], day)
                pairs = best_trials(generation, panel, chosen, how, k, run).select(
                    cohort=pl.lit(members.name),
                    patient="patient_id",
                    rank=pl.int_range(1, pl.len() + 1, dtype=pl.Int32).over("patient"),
                    trial="trial_id",
                    score="score",
                    status="status",
                )
                files.add(as_parquet(pairs))
                rows, blank = rows + pairs.height, blank + int(without_findings(panel).sum())
    warnings = list(unscored(generation, blank, chosen, how))
    for message in warnings:
        warn(message)
    return Partitioned(os.fspath(output), files.files, rows, warnings)
