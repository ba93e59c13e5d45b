"""Trials for a patient or a note, patients for a trial, and every patient's best trials."""

import datetime as dt
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import numpy as np
import polars as pl

from medkin.kg.cohorts import find_patient
from medkin.kg.generation import Generation
from medkin.kg.scheduler import Run, here, runner
from medkin.kg.storage import Storage
from medkin.kg.trials import trials as loaded_trials
from medkin.ontology.errors import ConflictError, FileError, InputError
from medkin.reasoning.kernels import Floats, Ints
from medkin.results import Rows, check_count
from medkin.selection import Limits, select
from medkin.trial_evidence import Verdict
from medkin.trial_records import Statuses, choose_trials

if TYPE_CHECKING:
    from medkin.kg.panels import Panel
    from medkin.trial_scores import Method

MAX_NOTE = 1_000_000

Day = dt.date | str | None


class Verdicts(Sequence[Verdict]):
    """A match's criteria, explained when they are first looked at."""

    def __init__(self, explain: Callable[[], list[Verdict]]) -> None:
        self._explain = explain
        self._explained: list[Verdict] = []

    def tolist(self) -> list[Verdict]:
        self._explained = self._explained or self._explain()
        return self._explained

    def __len__(self) -> int:
        return len(self.tolist())

    def __iter__(self) -> Iterator[Verdict]:
        return iter(self.tolist())

    @overload
    def __getitem__(self, at: int) -> Verdict: ...
    @overload
    def __getitem__(self, at: slice) -> list[Verdict]: ...
    def __getitem__(self, at: int | slice) -> Any:
        return self.tolist()[at]


@dataclass(frozen=True)
class Match:
    id: str  # the patient's when patients are ranked for a trial, else the trial's
    score: float | None  # None where the method has nothing to score
    status: str  # eligible, possibly eligible or ineligible
    trial: str
    title: str | None
    patient: str | None  # None for a note
    cohort: str | None
    criteria: Sequence[Verdict]


def match(
    ws: Storage,
    *,
    patient: str | None = None,
    trial: str | None = None,
    note: str | Path | None = None,
    k: int = 10,
    method: str = "hybrid",
    cohort: Limits = None,
    trials: Limits = None,
    status: Statuses = None,
    as_of: Day = None,
    xi: float = 0.6,
    attributes: Sequence[str] | None = None,
    model: str | os.PathLike[str] | None = None,
) -> Rows[Match]:
    """The k best trials for a `patient` or a `note`, or the k best patients for a `trial`.

    A note is text or a Path, and is not stored. A patient or note with a trial gives that pair.
    `cohort` limits the patients, and `trials` and `status` the trials.
    """
    from medkin.kg.panels import cohort_panel, note_panel
    from medkin.reasoning.verdicts import STATUSES
    from medkin.trial_scores import Method

    if (patient is not None and note is not None) or patient is trial is note is None:
        raise InputError("Give a patient, a trial or a note to match.")
    generation, how, day = ws.current(), Method(method, xi, attributes, model), as_day(as_of)
    check_count(k)
    chosen = choose_trials(generation, trials, status)
    if trial is not None:
        chosen = np.intersect1d(chosen, [loaded_trials(generation).find(trial)])
    if note is not None:
        panels = [note_panel(generation, [note_text(note)])]
    elif patient is not None:
        found = find_patient(generation, patient)
        panels = [cohort_panel(generation, found.cohort, np.array([found.number]), day)]
    else:
        panels = panels_of(generation, cohort, day)
    if not len(chosen) or not panels:
        return Rows([], ["The limits leave no trial or no patient."], ["id", "score", "status"])

    by_patient = patient is None and note is None
    ranked = [_ranked(generation, panel, chosen, how, len(chosen)) for panel in panels]
    keys = np.concatenate([pairs["key"].to_numpy() for pairs in ranked])
    cut = np.sort(keys)[-min(k, len(keys))]
    contenders = pl.concat(
        _with_status(generation, panel, pairs.filter(pl.col("key") >= cut)).with_columns(panel=at)
        for at, (panel, pairs) in enumerate(zip(panels, ranked, strict=True))
    )
    # Equal scores are common in projection, and go by status.
    order = "key", pl.col("status").cast(pl.Enum(STATUSES))
    best = contenders.sort(order, descending=True, maintain_order=True).head(k)
    hits = [
        hit
        for pair in best.iter_slices(1)
        for hit in _matches(generation, panels[pair["panel"][0]], pair, by_patient, eager=True)
    ]
    return Rows(hits, _warnings(generation, panels, chosen, how))


def match_all(
    ws: Storage,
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
    store: bool = True,
    scheduler: str | None = None,
) -> Rows[Match]:
    """Each patient's k best trials, stored as mk:Match nodes in place of the method's last ones.

    `scheduler` is the address of a Dask scheduler, whose workers then score the pairs.
    """
    from medkin.kg.matches import basis, keep_matches
    from medkin.trial_scores import Method

    generation, how, day = ws.current(), Method(method, xi, attributes, model), as_day(as_of)
    chosen, panels = choose_trials(generation, trials, status), panels_of(generation, cohort, day)
    if not len(chosen) or not panels:
        raise InputError("The limits leave no trial or no patient.")
    with runner(scheduler) as run_blocks:
        ranked = [best_trials(generation, panel, chosen, how, k, run_blocks) for panel in panels]
    if store:
        settings = {"k": k, "xi": xi, "attributes": attributes, "as_of": day, "trials": len(chosen)}
        run = {
            "method": method,
            "at": dt.datetime.now(dt.UTC).isoformat(timespec="seconds"),
            "settings": settings,
        }
        with ws.write() as draft:
            for panel, pairs in zip(panels, ranked, strict=True):
                name = panel.cohort or ""
                if basis(draft, name) != basis(generation, name):
                    raise ConflictError("The workspace changed during matching. Match again.")
                rows = pairs.select("score", "status", patient="patient_id", trial="trial_id")
                keep_matches(draft, name, rows, run | {"basis": basis(draft, name)})
    hits = (
        hit
        for panel, pairs in zip(panels, ranked, strict=True)
        for hit in _matches(generation, panel, pairs, False, eager=False)
    )
    return Rows(hits, _warnings(generation, panels, chosen, how))


def panels_of(generation: Generation, cohort: Limits, day: dt.date | None) -> list["Panel"]:
    from medkin.kg.panels import cohort_panel

    chosen = select(generation, cohort).items()
    return [cohort_panel(generation, each, np.flatnonzero(mask), day) for each, mask in chosen]


def as_day(day: Day) -> dt.date | None:
    if not isinstance(day, str):
        return day.date() if isinstance(day, dt.datetime) else day
    try:
        return dt.date.fromisoformat(day.strip())
    except ValueError:
        raise InputError(f"The as-of date {day[:40]!r} is not like 2024-03-31.") from None


def note_text(note: str | Path) -> str:
    from medkin.ontology.files import unpack

    if isinstance(note, Path):
        with unpack(note.expanduser()) as files:
            if (
                len(files) != 1
                or b"\0" in files[0].head[:2000]
                or files[0].head.startswith(b"%PDF")
            ):
                raise FileError(note, "is not one file of plain text. Save the note as UTF-8 text.")
            note = files[0].text()
    if not any(map(str.isalnum, note)) or len(note) > MAX_NOTE:
        raise InputError(f"A note takes some words, and at most {MAX_NOTE:,} characters.")
    return note.encode(errors="replace").decode()


def _ranked(
    generation: Generation, panel: "Panel", chosen: Ints, method: "Method", k: int, run: Run = here
) -> pl.DataFrame:
    """Each patient's k best pairs. `key` orders pairs that have no `score` too."""
    from medkin.trial_scores import block_rows, scorer, without_findings

    block, score_block = scorer(generation, panel, chosen, method)
    blocks = map(block, block_rows(generation, panel, chosen, method))
    places, kept = zip(*run(partial(_best, score_block, k), blocks), strict=True)
    best, score = np.vstack(places), np.vstack(kept).astype(np.float64).round(6) + 0.0
    blank = without_findings(panel)[:, None]
    return pl.DataFrame(
        {
            "patient": np.repeat(np.arange(len(panel)), best.shape[1]),
            "trial": chosen[best.ravel()],
            "score": np.where(blank, np.nan, score).ravel(),
            "key": np.nan_to_num(score, nan=-1e6).ravel() - 1e7 * blank.repeat(best.shape[1]),
        }
    )


def _best(score: Callable[[Any], Floats], k: int, patients: Any) -> tuple[Ints, Floats]:
    from medkin.numeric.retrieval import best_first

    scores = score(patients)
    places = best_first(scores, k)
    return places, np.take_along_axis(scores, places, axis=1)


def best_trials(
    generation: Generation, panel: "Panel", chosen: Ints, method: "Method", k: int, run: Run
) -> pl.DataFrame:
    """Each patient's k best pairs, with their ids and status."""
    ranked = _ranked(generation, panel, chosen, method, check_count(k), run)
    return _with_status(generation, panel, ranked).drop("key")


def _with_status(generation: Generation, panel: "Panel", pairs: pl.DataFrame) -> pl.DataFrame:
    from medkin.kg.panels import rules
    from medkin.reasoning.verdicts import STATUSES, standing

    patients, trials = pairs["patient"].to_numpy(), pairs["trial"].to_numpy()
    status, _ = standing(rules(generation), panel.charts, patients, trials)
    records = loaded_trials(generation).records
    return pairs.with_columns(
        pl.col("score").fill_nan(None),
        status=pl.Series(STATUSES).gather(status),
        patient_id=panel.people["id"].gather(patients),
        trial_id=records["id"].gather(trials),
        title=records["title"].gather(trials),
    )


def _matches(
    generation: Generation, panel: "Panel", pairs: pl.DataFrame, by_patient: bool, *, eager: bool
) -> Iterator[Match]:
    from medkin.trial_verdicts import explain

    rows = pairs.select("patient", "trial", "score", "status", "patient_id", "trial_id", "title")
    for patient, trial, score, status, patient_id, trial_id, title in rows.iter_rows():
        why = partial(explain, generation, panel, patient, trial)
        whose = patient_id if panel.cohort else None
        id = patient_id if by_patient else trial_id
        yield Match(
            id,
            score,
            status,
            trial_id,
            title,
            whose,
            panel.cohort,
            why() if eager else Verdicts(why),
        )


def _warnings(
    generation: Generation, panels: list["Panel"], chosen: Ints, method: "Method"
) -> Iterator[str]:
    from medkin.trial_scores import without_findings

    blank = sum(int(without_findings(panel).sum()) for panel in panels)
    return unscored(generation, blank, chosen, method)


def unscored(generation: Generation, blank: int, chosen: Ints, method: "Method") -> Iterator[str]:
    """Warnings about `blank` patients with no findings, and about trials with no score."""
    from medkin.kg.term_vectors import bag

    if blank:
        yield f"{blank:,} of the patients have no findings, so they have no score."
    if method.name != "hybrid" and (
        empty := int((np.diff(bag(generation).trials.indptr)[chosen] == 0).sum())
    ):
        yield (
            f"{empty:,} of the trials name no concept of a loaded vocabulary in their criteria, "
            f"so they have no {method.name} score and come last."
        )
