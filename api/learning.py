"""Learning a patient measure from an expert's scores, or from an outcome."""

import json
import logging
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from medkin.kg.generation import Generation
from medkin.kg.storage import Storage
from medkin.ontology.errors import ConflictError, InputError
from medkin.pair_sheets import PAIR, Pair, Scores, read_scores, write_sheet
from medkin.patient_sets import Patients
from medkin.results import Rows, warn
from medkin.saved_measures import MeasureInfo, check_name, open_measure, write_measure
from medkin.selection import Limits

if TYPE_CHECKING:
    from medkin.feature_files import FeatureSettings

MAX_SHEET = 20_000  # pairs

log = logging.getLogger("medkin")


@dataclass(frozen=True)
class Settings:
    """What is kept beside an expert's scores, so that the next round needs only new scores."""

    features: dict[str, dict[str, Any]] | None = None
    label: str | None = None
    exclude: Sequence[str] = ()


def pairs_to_score(
    ws: Storage,
    name: str | None = None,
    *,
    cohort: Limits = None,
    patients: int = 30,
    count: int = 50,
    features: "FeatureSettings | None" = None,
    label: str | None = None,
    exclude: Sequence[str] = (),
    sheet: str | os.PathLike[str] | None = None,
    seed: int = 0,
) -> Rows[Pair]:
    """Pairs for an expert to score from 0 to 1, each with a hint. `sheet` is a new CSV for them.

    At first these are all pairs of some random `patients`. Once the measure `name` is learned,
    they are the `count` pairs that it knows least about. `label` is a column to keep hidden.
    """
    from medkin.training import Training

    if not (2 <= patients <= 200 and 1 <= count <= MAX_SHEET and seed >= 0):
        raise InputError(
            f"Ask for 2 to 200 patients, or 1 to {MAX_SHEET:,} pairs, with a seed ≥ 0."
        )
    generation = ws.current()
    scored, settings = _earlier(generation, name, _settings(features, label, exclude))
    members = _members(generation, name, cohort, scored)
    if name and f"measure/{name}" in generation.manifest.kept:
        saved = open_measure(generation, name)
        training = Training.of_saved(generation, members, saved)
        chosen = saved.model.informative(training.cases, count, _rows(members, scored))
    else:
        training = Training.of(generation, members, **asdict(settings))
        chosen = training.first_pairs(patients, seed, _rows(members, scored))
    pairs = training.describe(generation, chosen)
    if sheet:
        write_sheet(pairs, Path(sheet).expanduser())
    return Rows(pairs, training.remarks)


def learn(
    ws: Storage,
    name: str,
    scores: Scores | None = None,
    *,
    outcome: str | None = None,
    cohort: Limits = None,
    features: "FeatureSettings | None" = None,
    label: str | None = None,
    exclude: Sequence[str] = (),
    dimensions: int | None = None,
    neighbours: int | None = None,
    replace: bool = False,
) -> MeasureInfo:
    """Learn a measure and save it as `name`, for `similar`, `matrix`, `cluster` and SPARQL.

    `scores` is a sheet, or (patient, patient, score) for each pair. They join the scores that
    `name` has, unless `replace`. With `outcome` instead, patients are alike if that column is.
    """
    from medkin.patient_datasets import labelled
    from medkin.training import Training

    check_name(name)
    if outcome and scores is not None:
        raise InputError("Learn from scores or from an outcome, not both.")
    given = _settings(features, outcome or label, exclude)
    with ws.write() as draft:
        generation, kept = draft.base, draft.manifest.kept
        scored, settings = _earlier(generation, None if replace else name, given)
        if outcome and len(scored):
            raise ConflictError(f"{name} has an expert's scores. Use another name, or --replace.")
        if outcome:
            members, remarks = labelled(generation, cohort, outcome)
            kept.pop(f"scores/{name}", None)
        else:
            if scores is not None:
                scored = pl.concat([scored, read_scores(generation, scores)])
                scored = scored.unique(PAIR, keep="last").sort(PAIR)
            if scored.is_empty():
                raise InputError(f"{name} has no scores yet. Give scored pairs, or an outcome.")
            members, remarks = _members(generation, None if replace else name, cohort, scored), []
            kept[f"scores/{name}"] = draft.keep(partial(_write_scores, scored, settings))
        log.info("Learning on %s patients", f"{len(members):,}")
        training = Training.of(generation, members, **asdict(settings))
        training.remarks[:0] = remarks
        expert = None if outcome else (scored["score"].to_numpy(), _rows(members, scored))
        saved = training.learn(name, expert, dimensions, neighbours)
        kept[f"measure/{name}"] = draft.keep(partial(write_measure, saved))
        del generation  # so that it can be swept
    for message in saved.info.warnings or ():
        warn(message)
    return saved.info


def _settings(
    features: "FeatureSettings | None", label: str | None, exclude: Sequence[str]
) -> Settings:
    from medkin.feature_files import read_features

    excluded = [exclude] if isinstance(exclude, str) else list(exclude)
    return Settings(None if features is None else read_features(features), label, excluded)


def _earlier(
    generation: Generation, name: str | None, given: Settings
) -> tuple[pl.DataFrame, Settings]:
    """The scores that `name` has, and its settings where none are given now."""
    if f"scores/{name}" not in generation.manifest.kept or name is None:
        return pl.DataFrame(schema=dict.fromkeys(PAIR, pl.String) | {"score": pl.Float64}), given
    folder = generation.kept(f"scores/{name}")
    before = Settings(**json.loads((folder / "settings.json").read_text()))
    settings = replace(before, **{key: value for key, value in asdict(given).items() if value})
    return pl.read_parquet(folder / "scores.parquet", glob=False), settings


def _write_scores(scored: pl.DataFrame, settings: Settings, folder: Path) -> None:
    scored.write_parquet(folder / "scores.parquet")
    (folder / "settings.json").write_text(json.dumps(asdict(settings)))


def _members(
    generation: Generation, name: str | None, limits: Limits, scored: pl.DataFrame
) -> Patients:
    """The cohort, by default the measure's own, and with it everyone in a scored pair."""
    names = [_names(scored, f"_{side}") for side in "ab"]
    if not limits and name and f"measure/{name}" in generation.manifest.kept:
        names.append(_names(open_measure(generation, name).patients))
    else:
        chosen = Patients.chosen(generation, limits or sorted({*scored[PAIR[0]], *scored[PAIR[2]]}))
        if scored.is_empty():
            return chosen
        names.append(chosen.table["name"])
    members = Patients.named(generation, pl.concat(names).unique().sort().to_list())
    return members[np.argsort(members.rows)]


def _rows(members: Patients, scored: pl.DataFrame) -> Any:
    return np.column_stack([members.rows_of(_names(scored, f"_{side}")) for side in "ab"])


def _names(rows: pl.DataFrame, side: str = "") -> pl.Series:
    return (rows[f"cohort{side}"] + "/" + rows[f"id{side}"]).alias("name")
