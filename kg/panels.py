"""Patients' records and notes, and trials' clauses, as the arrays that verdicts are made from."""

import datetime as dt
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from medkin.kg.catalog import catalog
from medkin.kg.cohorts import Cohort, age_on, as_of
from medkin.kg.generation import Generation, per_generation
from medkin.kg.lexicon import scanner
from medkin.kg.meanings import Meaning, Step, terms
from medkin.kg.records import PATIENTS
from medkin.kg.trials import trials
from medkin.ontology.tables import Schema, conform
from medkin.reasoning.facts import (
    AGE,
    ASSERTIONS,
    FACT_KINDS,
    FACT_STATUSES,
    LLN,
    SEXES,
    STALE_DAYS,
    ULN,
    Charts,
    Program,
)
from medkin.reasoning.kernels import Ints
from medkin.reasoning.text.clauses import ASPECTS
from medkin.reasoning.text.entries import names_of
from medkin.reasoning.text.limits import YEAR
from medkin.reasoning.text.notes import read_note
from medkin.reasoning.text.statements import PASSING
from medkin.reasoning.text.units import comparable
from medkin.reasoning.verdicts import Rules, rules_of

_FACTS: Schema = {
    "number": pl.Int32,  # the patient's row in the panel
    "meaning": pl.Int32,
    "kind": pl.String,
    "assertion": pl.String,
    "status": pl.String,
    "began": pl.Float64,
    "ended": pl.Float64,
    "value": pl.Float64,
    "unit": pl.String,
    "low": pl.Float64,
    "high": pl.Float64,
    "start": pl.Date,
    "quote": pl.String,  # the words around it in a note
}


@dataclass(frozen=True, eq=False)
class Panel:
    """Some patients of one cohort, or the patient of one note."""

    cohort: str | None
    people: pl.DataFrame  # id, sex, youngest, oldest, dead
    facts: pl.DataFrame
    notes: pl.DataFrame
    meanings: list[Meaning]
    starts: list[dict[str, tuple[Step, ...]]]  # of each meaning
    charts: Charts

    def __len__(self) -> int:
        return self.people.height


def cohort_panel(
    generation: Generation, cohort: Cohort, numbers: Ints, day: dt.date | None
) -> Panel:
    """The patients with these ascending numbers."""
    if len(numbers) == len(cohort) and day is None:
        return _whole(generation, cohort, dt.date.today())
    return _chosen(generation, cohort, numbers, day)


@per_generation
def _whole(generation: Generation, cohort: Cohort, _today: dt.date) -> Panel:
    return _chosen(generation, cohort, np.arange(len(cohort)), None)


def _chosen(generation: Generation, cohort: Cohort, numbers: Ints, day: dt.date | None) -> Panel:
    def theirs(rows: pl.LazyFrame) -> pl.DataFrame:
        mine = rows.filter(pl.col("number").is_between(int(numbers[0]), int(numbers[-1]))).collect()
        mine = mine.filter(np.isin(mine["number"].to_numpy(), numbers))
        return mine.with_columns(
            number=np.searchsorted(numbers, mine["number"].to_numpy()).astype(np.int32)
        )

    people = cohort.patients[numbers]
    meanings: dict[Meaning, int] = {}
    facts = _recorded(
        generation,
        theirs(cohort.facts()),
        people.select(as_of(day).alias("day"), "id")["day"],
        meanings,
    )
    return _panel(generation, cohort.name, people, facts, theirs(cohort.notes()), meanings, day)


def note_panel(generation: Generation, texts: list[str]) -> Panel:
    """One patient for each note. Nothing is stored."""
    people = conform(PATIENTS, [{"id": "note"}] * len(texts))
    notes = pl.DataFrame(
        {
            "number": range(len(texts)),
            "date": pl.Series([None] * len(texts), dtype=pl.Date),
            "text": texts,
        }
    )
    return _panel(generation, None, people, conform(_FACTS), notes, {}, None)


def _recorded(
    generation: Generation, facts: pl.DataFrame, days: pl.Series, meanings: dict[Meaning, int]
) -> pl.DataFrame:
    names = catalog(generation)
    facts = facts.with_columns(
        (pl.lit(days).gather(pl.col("number")) - pl.col(date)).dt.total_days().alias(ago)
        for date, ago in (("start", "began"), ("end", "ended"))
    ).filter(pl.col("assertion") != "error", pl.col("began").fill_null(0) >= 0)
    entry = ["kind", "concept", "code", "display", "valued"]
    facts = facts.with_columns(valued=pl.col("value").is_not_null())
    entries = facts.select(entry).unique(maintain_order=True)
    numbers, allergies = [], []
    for kind, concept, code, display, valued in entries.iter_rows():
        label = names.label(concept) or display or code or ""
        keys, allergy = names_of(
            scanner(generation), label, "measurement" if valued else kind, concept
        )
        numbers.append(
            meanings.setdefault(Meaning(label, None if valued else concept, keys), len(meanings))
        )
        allergies.append(allergy)
    entries = entries.with_columns(
        meaning=pl.Series(numbers, dtype=pl.Int32), allergy=pl.Series(allergies, dtype=pl.Boolean)
    )
    # What ended after the as-of date was still going on then.
    status = (
        pl.when(pl.col("ended") < 0)
        .then(pl.lit("active"))
        .when(pl.col("ended") >= 0)
        .then(pl.lit("resolved"))
    )
    observed = (
        pl.col("kind").is_in(["lab", "observation"])
        & pl.col("text").is_not_null()
        & ~pl.col("valued")
    )
    return conform(
        _FACTS,
        facts.join(entries, on=entry, nulls_equal=True, maintain_order="left").with_columns(
            status=status.otherwise("status"),
            kind=pl.when("allergy").then(pl.lit("allergy")).otherwise("kind"),
            # "HIV test: negative" does not show HIV.
            assertion=pl.when(observed).then(pl.lit("uncertain")).otherwise("assertion"),
        ),
    )


def _noted(
    generation: Generation,
    notes: pl.DataFrame,
    days: pl.Series,
    meanings: dict[Meaning, int],
    said: dict[int, dict[str, Any]],
) -> Iterator[dict[str, Any]]:
    for number, date, text in notes.sort("date").select("number", "date", "text").iter_rows():
        old = (days[number] - date).days if date else None
        if not text or (old or 0) < 0:
            continue
        note = read_note(scanner(generation), text)
        about = said.setdefault(number, {"number": number})
        about |= {"said_sex": note.sex} if note.sex else {}
        if note.age:
            about["at_least"], about["under"] = (years + (old or 0) / YEAR for years in note.age)
        for finding in note.findings:
            row = finding._asdict()
            label = finding.name or text[finding.start : finding.end]
            row["meaning"] = meanings.setdefault(
                Meaning(label, None, (finding.key,)), len(meanings)
            )
            # A note's date is that of its results and denials, not of the diseases that it names.
            dated = finding.value is not None or finding.assertion == "absent"
            began = (
                (old or 0) + finding.days_ago
                if finding.days_ago is not None
                else old
                if dated
                else None
            )
            if (old or 0) > STALE_DAYS and finding.status != "resolved" and not finding.lasting:
                row["status"] = "past"
            yield row | {
                "number": number,
                "began": began,
                "start": date,
                "quote": _quote(text, finding.start, finding.end),
            }


def _quote(text: str, start: int, end: int, reach: int = 60) -> str:
    """Some words of a note, with those beside them in their sentence."""
    before, after = text[max(0, start - reach) : start], text[end : end + reach]
    opening = re.split(r"[.!?]\s|\n" + r"|^\S*" * (start > reach), before)[-1]
    closing = re.split(r"(?<=[.!?])\s|\n" + r"|\s\S*$" * (end + reach < len(text)), after)[0]
    return " ".join((opening + text[start:end] + closing).split())


def _panel(
    generation: Generation,
    cohort: str | None,
    people: pl.DataFrame,
    facts: pl.DataFrame,
    notes: pl.DataFrame,
    numbered: dict[Meaning, int],
    day: dt.date | None,
) -> Panel:
    people = people.with_columns(day=as_of(day), number=pl.int_range(pl.len()))
    said: dict[int, dict[str, Any]] = {}
    noted = conform(_FACTS, _noted(generation, notes, people["day"], numbered, said))
    facts = pl.concat([facts, noted]).sort("number", maintain_order=True)
    told = conform(
        {"number": pl.Int64, "said_sex": pl.String, "at_least": pl.Float64, "under": pl.Float64},
        said.values(),
    )
    age = age_on(day)
    whole = (age == pl.col("age")).fill_null(False) & (age == age.floor())  # "58" is up to 59
    people = people.join(told, on="number", how="left", maintain_order="left").select(
        "id",
        sex=pl.coalesce("sex", "said_sex"),
        youngest=pl.coalesce(age, "at_least"),
        oldest=pl.coalesce(age + whole, "under"),
        dead=pl.coalesce(pl.col("died") <= pl.col("day"), "dead", False),
    )
    meanings = list(numbered)
    starts = terms(generation).starts(meanings)
    bearing = terms(generation).bearing(meanings, starts)
    return Panel(
        cohort, people, facts, notes, meanings, starts, _charts(people, facts, meanings, *bearing)
    )


def _charts(
    people: pl.DataFrame, facts: pl.DataFrame, meanings: list[Meaning], *bearing: Any
) -> Charts:
    result = ["meaning", "value", "unit"]
    results = facts.select(result).filter(pl.col("value").is_not_null()).unique()
    compared = [
        comparable(next(iter(meanings[at].keys), 0), value, unit or "")
        for at, value, unit in results.iter_rows()
    ]
    results = results.hstack(
        pl.DataFrame(compared, schema={"compared": pl.Float64, "scale": pl.String}, orient="row")
    )
    facts = facts.join(results, on=result, how="left", nulls_equal=True, maintain_order="left")
    family = pl.col("assertion") == "family"
    aspect = pl.when(family).then(pl.lit("family")).when(kind="allergy").then(pl.lit("allergy"))
    return Charts(
        np.searchsorted(facts["number"].to_numpy(), np.arange(people.height + 1)),
        *_arrays(people, _place(pl.col("sex"), SEXES), "youngest", "oldest", "dead"),
        *bearing,
        *_arrays(
            facts,
            "meaning",
            _place(pl.col("assertion"), ASSERTIONS),
            _place(aspect, ASPECTS),
            _place(pl.col("status"), FACT_STATUSES),
            _place(pl.col("kind"), FACT_KINDS),
            "began",
            "ended",
            "compared",
            _scale(),
            *(
                (pl.col("value") / pl.col(limit).replace(0, None)).round(9)
                for limit in ("high", "low")
            ),
        ),
    )


@per_generation
def rules(generation: Generation) -> Rules:
    loaded, used = trials(generation), terms(generation)
    clauses = loaded.clauses.with_columns(term=used.number(loaded.clauses["key"]))
    term = (
        pl.when(operator="sex").then(_place(pl.col("name"), SEXES))
        .when(kind="age").then(AGE)
        .otherwise("term")
    )  # fmt: skip
    # Where every criterion is of the one named cohort, the name changes nothing.
    named = pl.col("cohort")
    several = named.filter(pl.col("start").is_not_null()).n_unique().over("trial") > 1
    cohort = pl.when(several).then(named.rank("dense").over("trial")).fill_null(0).cast(pl.Int32)
    arrays = [
        loaded.criterion_starts,
        loaded.clause_starts,
        *_arrays(loaded.criteria, cohort, "exclusion"),
        np.isin(used.keys, np.array(list(PASSING), np.uint64)),
        *_arrays(
            clauses,
            pl.col("operator").to_physical().cast(pl.Int8),
            "parts",
            term.cast(pl.Int32),
            *(pl.col(name).to_physical().cast(pl.Int8) for name in ("aspect", "timing")),
            "days",
            "value",
            _scale(),
        ),
    ]
    return rules_of(Program._make(arrays))


def _place(column: pl.Expr, choices: tuple[str, ...]) -> pl.Expr:
    """The place of each value among `choices`; anything else is the first."""
    return column.cast(pl.Enum(choices), strict=False).to_physical().fill_null(0).cast(pl.Int8)


def _scale() -> pl.Expr:
    scale = pl.col("scale")
    numbered = (scale.hash() % 2**30 + 2).cast(pl.Int32)
    return pl.when(scale == "ULN").then(ULN).when(scale == "LLN").then(LLN).otherwise(numbered)


def _arrays(rows: pl.DataFrame, *columns: str | pl.Expr) -> list[Any]:
    named = {f"_{at}": pl.col(c) if isinstance(c, str) else c for at, c in enumerate(columns)}
    return [column.to_numpy(writable=True) for column in rows.select(**named)]
