"""Trials and how their criteria were read: listing, choosing, showing and correcting."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import unquote

import numpy as np
import polars as pl

from medkin.kg.catalog import catalog
from medkin.kg.generation import Generation
from medkin.kg.storage import Storage
from medkin.kg.trials import trials as loaded_trials
from medkin.ontology.errors import InputError, NotFoundError, one_of
from medkin.reasoning.kernels import Ints
from medkin.reasoning.text.clauses import describe
from medkin.results import Result, Rows, check_count
from medkin.selection import Limits, as_list, codes_under, is_query, selected_ids

KINDS = ("inclusion", "exclusion")
MAX_WORDING = 2000
_STATUSES = (
    *("RECRUITING", "NOT_YET_RECRUITING", "ENROLLING_BY_INVITATION", "ACTIVE_NOT_RECRUITING"),
    *("COMPLETED", "SUSPENDED", "TERMINATED", "WITHDRAWN", "UNKNOWN"),
)
_ROLES = {1: "required", -1: "excluded", 0: "mentioned"}

Statuses = str | Sequence[str] | None


@dataclass(frozen=True)
class TrialSummary:
    id: str
    title: str | None
    status: str | None
    phase: str | None
    conditions: list[str]
    synthetic: bool


@dataclass(frozen=True)
class Named:
    id: str
    label: str | None


@dataclass(frozen=True)
class Mention:
    text: str
    start: int  # in the criterion's text, or in `corrected` where there is one
    end: int
    kind: str  # condition, drug, procedure, measurement, age, sex or other
    role: str  # required, excluded or mentioned
    concepts: list[Named]


@dataclass(frozen=True)
class Criterion(Result):
    number: int
    kind: str  # inclusion or exclusion
    text: str
    category: str  # problem, treatment, lab, demographic or other
    reading: str  # what a patient must meet to pass
    terms: list[Mention]
    start: int | None  # in the trial's `eligibility`; None for the registry's age and sex fields
    end: int | None
    heading: str | None
    arm: str | None  # the trial's cohort, if it does not apply to all
    corrected: str | None


@dataclass(frozen=True)
class Trial(TrialSummary, Result):
    summary: str | None
    eligibility: str | None
    criteria: list[Criterion]


def trials(
    ws: Storage,
    text: str = "",
    *,
    trials: Limits = None,
    status: Statuses = None,
    k: int = 100,
    offset: int = 0,
) -> Rows[TrialSummary]:
    """Trials in the order of their ids, whose id, title or conditions hold each word of `text`."""
    generation = ws.current()
    records = loaded_trials(generation).records[choose_trials(generation, trials, status)]
    about = pl.concat_str(
        "id", "title", pl.col("conditions").list.join(" "), separator=" ", ignore_nulls=True
    )
    for word in text.lower().split()[:20]:
        records = records.filter(about.str.to_lowercase().str.contains(word, literal=True))
    page = records.slice(max(offset, 0), check_count(k))
    return Rows((TrialSummary(*_summary(row)) for row in page.to_dicts()), columns=["id", "title"])


def trial(ws: Storage, id: str) -> Trial:
    """A trial, with the reading of each criterion and the concepts that its terms name."""
    generation = ws.current()
    number = loaded_trials(generation).find(id)
    row = loaded_trials(generation).records.row(number, named=True)
    return Trial(
        *_summary(row), row["summary"], row["criteria"], list(_criteria(generation, number))
    )


def correct(
    ws: Storage, id: str, number: int, wording: str | None, *, kind: str | None = None
) -> Criterion:
    """Have a criterion read as `wording`, in plain words or concept ids. None undoes that.

    `kind` moves it to the inclusion or exclusion criteria. A correction lasts through reloads, for
    as long as the criterion keeps its text.
    """
    from medkin.kg.corrections import record_correction

    if wording is not None and not (0 < len(wording := " ".join(wording.split())) <= MAX_WORDING):
        raise InputError(f"A criterion's wording takes from 1 to {MAX_WORDING:,} characters.")
    exclusion = None if kind is None else one_of("kind", kind, KINDS) == "exclusion"
    with ws.write() as draft:
        loaded = loaded_trials(draft.base)
        place = loaded.find(id)
        criteria, _ = loaded.of(place)
        if not 1 <= number <= criteria.height:
            raise NotFoundError(f"{id} has criteria 1 to {criteria.height}, and no {number}.")
        if wording:
            wording = re.sub(r"\b\w+:\w+(?:[.-]\w+)?", partial(_checked_id, draft.base), wording)
        record_correction(draft, loaded.records["id"][place], criteria, number, wording, exclusion)
    return trial(ws, id).criteria[number - 1]


def _checked_id(generation: Generation, written: re.Match[str]) -> str:
    """A loaded vocabulary's id as the reader needs it. One that names no concept is refused."""
    from medkin.reasoning.text.words import CURIE

    names = catalog(generation)
    if names.prefix(written[0].partition(":")[0]) not in names.vocabularies:
        return written[0]
    id = names.identify(written[0])
    return id if CURIE.fullmatch(id) else names.label(id) or id


def choose_trials(generation: Generation, limits: Limits = None, status: Statuses = None) -> Ints:
    """The trials that have any of the given ids and statuses, and meet every other limit.

    A concept chooses the trials that study or require it or a kind of it.
    """
    loaded = loaded_trials(generation)
    ids, chosen = loaded.records["id"], np.ones(len(loaded), bool)
    named = []
    for limit in as_list(limits):
        if is_query(limit):
            chosen &= ids.is_in(
                list(map(unquote, selected_ids(generation, limit, "trial")))
            ).to_numpy()
        elif re.fullmatch(r"(?i)NCT\d+", str(limit)) or limit in ids:
            named.append(loaded.find(str(limit)))
        else:
            chosen &= np.isin(np.arange(len(loaded)), _about(generation, str(limit)))
    if named:
        chosen &= np.isin(np.arange(len(loaded)), named)
    if wanted := _statuses(status, loaded.records["status"]):
        chosen &= loaded.records["status"].is_in(wanted).fill_null(False).to_numpy()
    return np.flatnonzero(chosen)


def _statuses(given: Statuses, held: pl.Series) -> list[str]:
    from medkin.kg.readers.trials import status

    words = [given] if isinstance(given, str) else given or ()
    known = sorted({*_STATUSES, *held.drop_nulls().unique()}) if words else []
    return [one_of("recruitment status", status(word) or "", known) for word in words]


def _about(generation: Generation, text: str) -> Ints:
    loaded, names = loaded_trials(generation), catalog(generation)
    concept = names.identify(text)
    under = codes_under(
        generation, loaded.senses["concept"].to_list(), {concept, *names.referring(concept)}
    )
    keys = loaded.senses.filter(under & ~loaded.senses["narrower"].to_numpy())["key"].implode()
    required = loaded.clauses.filter(operator="term", sign=1, aspect="own").select("trial", "key")
    rows = pl.concat([required, loaded.topics.select("trial", "key")])
    return rows.filter(pl.col("key").is_in(keys))["trial"].to_numpy()


def _summary(row: dict[str, Any]) -> tuple[str, str, str, str, list[str], bool]:
    return (
        row["id"],
        row["title"],
        row["status"],
        row["phase"],
        row["conditions"] or [],
        bool(row["synthetic"]),
    )


def _criteria(generation: Generation, number: int) -> Iterator[Criterion]:
    from medkin.kg.criteria import trees
    from medkin.kg.meanings import terms
    from medkin.kg.trial_graph import categories, own_sign

    criteria, clauses = loaded_trials(generation).of(number)
    mentions: dict[int, dict[int, Mention]] = {}
    texts = criteria.select(pl.coalesce("corrected", "text")).to_series()
    for row in (
        clauses.with_columns(sign=own_sign()).filter(pl.col("end") > 0).iter_rows(named=True)
    ):
        span, is_term = (row["start"], row["end"]), row["operator"] == "term"
        concepts = terms(generation).concepts_of(row["key"]) if is_term else []
        named = [Named(id, catalog(generation).label(id)) for id in concepts]
        words = texts[row["number"] - 1][slice(*span)]
        mention = Mention(words, *span, row["kind"] or "sex", _ROLES[row["sign"]], named)
        # A qualified name and its head end together; the one with concepts says more.
        known = mentions.setdefault(row["number"], {})
        if (rival := known.get(span[1])) is None or not rival.concepts:
            known[span[1]] = mention
    rows = criteria.iter_rows(named=True)
    for row, clause, category in zip(
        rows, trees(clauses), categories(clauses)["category"], strict=True
    ):
        yield Criterion(
            row["number"],
            KINDS[row["exclusion"]],
            row["text"],
            category,
            describe(clause),
            sorted(mentions.get(row["number"], {}).values(), key=lambda each: each.start),
            *(row[name] for name in ("start", "end", "heading", "cohort", "corrected")),
        )
