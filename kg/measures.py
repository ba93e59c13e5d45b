"""Saved measures and experts' scores, and their erasure along with the patients that they hold.

`measure/NAME` is a folder with `patients.parquet` (cohort, id), which lists everybody whose data
went into it. `scores/NAME` has `scores.parquet` (cohort_a, id_a, cohort_b, id_b, score).
"""

import logging
import shutil
from functools import partial
from pathlib import Path

import polars as pl

from medkin.kg.cohorts import cohorts
from medkin.kg.generation import Draft, Generation

log = logging.getLogger("medkin")


def kept_names(generation: Generation, kind: str) -> list[str]:
    prefix = f"{kind}/"
    return sorted(n.removeprefix(prefix) for n in generation.manifest.kept if n.startswith(prefix))


def erase_departed(draft: Draft) -> None:
    """Delete each measure that holds a patient who is gone, and each score of such a patient."""

    def stays(cohort: str, id: str) -> pl.Expr:
        members = (
            (pl.col(cohort) == name) & pl.col(id).is_in(each.patients["id"].implode())
            for name, each in cohorts(draft).items()
        )
        return pl.any_horizontal(pl.col(id).is_null(), *members)

    for name in kept_names(draft, "measure"):
        held = pl.read_parquet(draft.kept(f"measure/{name}") / "patients.parquet", glob=False)
        if held.filter(stays("cohort", "id")).height < held.height:
            del draft.manifest.kept[f"measure/{name}"]
            log.warning(
                "The measure %s held data of patients who are gone, so it is erased. "
                "`medkin learn` makes it again from the other patients' scores.",
                name,
            )
    for key in (f"scores/{name}" for name in kept_names(draft, "scores")):
        scores = pl.read_parquet(draft.kept(key) / "scores.parquet", glob=False)
        remaining = scores.filter(stays("cohort_a", "id_a"), stays("cohort_b", "id_b"))
        if remaining.height == scores.height:
            continue
        if remaining.is_empty():
            del draft.manifest.kept[key]
        else:
            draft.manifest.kept[key] = draft.keep(partial(_rewrite, draft.kept(key), remaining))


def _rewrite(old: Path, scores: pl.DataFrame, folder: Path) -> None:
    shutil.copytree(old, folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
    scores.write_parquet(folder / "scores.parquet")
