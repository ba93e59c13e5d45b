"""Listing patients, and reading one's record."""

import datetime as dt
from dataclasses import dataclass

import numpy as np
import polars as pl

from medkin.kg.catalog import catalog
from medkin.kg.cohorts import Cohort, age_on, cohorts, find_patient
from medkin.kg.storage import Storage
from medkin.reasoning.kernels import Ints
from medkin.results import Page, Result, window
from medkin.selection import Limits, select


@dataclass(frozen=True)
class Patient:
    id: str
    cohort: str
    age: float | None
    sex: str | None
    findings: int
    attributes: dict[str, str]


@dataclass(frozen=True)
class Fact:
    kind: str
    concept: str | None
    label: str | None  # the loaded concept's, else the record's own words
    loaded: bool  # whether `concept` is in a loaded vocabulary
    outcome: str  # what became of the code
    system: str | None
    code: str | None
    assertion: str
    status: str | None
    start: dt.date | None
    end: dt.date | None
    value: float | None
    text: str | None
    unit: str | None
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Note:
    date: dt.date | None
    text: str


@dataclass(frozen=True)
class Record(Patient, Result):
    dead: bool | None
    synthetic: bool
    facts: list[Fact]
    notes: list[Note]


def patients(
    ws: Storage, cohort: Limits = None, text: str = "", k: int = 50, offset: int = 0
) -> Page[Patient]:
    """The patients of a cohort, a concept or a query whose id or attributes contain `text`."""
    generation, wanted = ws.current(), window(k, offset)
    total, rows = 0, []
    for each, chosen in select(generation, cohort).items() if cohorts(generation) else ():
        numbers = np.flatnonzero(chosen)
        numbers = np.intersect1d(numbers, _mentioning(each, text)) if text.strip() else numbers
        first, last = (max(0, end - total) for end in (wanted.start, wanted.stop))
        rows += _summaries(each, numbers[first:last])
        total += len(numbers)
    return Page(total, rows)


def record(ws: Storage, patient: str) -> Record:
    """All that is stored about a patient, the latest facts first."""
    generation = ws.current()
    names = catalog(generation)
    cohort, number = find_patient(generation, patient)
    person = cohort.patients.row(number, named=True)
    facts = cohort.facts().filter(number=number).collect()
    known = {id: names.label(id) for id in facts["concept"].drop_nulls().unique()}
    label = pl.Series([known.get(id) for id in facts["concept"]], dtype=pl.String)
    facts = facts.with_columns(label=label.fill_null(facts["display"]), loaded=label.is_not_null())
    facts = facts.sort("start", descending=True, nulls_last=True, maintain_order=True)
    notes = cohort.notes().filter(number=number).select("date", "text").collect()
    return Record(
        **vars(_summaries(cohort, np.array([number]))[0]),
        dead=person["dead"],
        synthetic=bool(person["synthetic"]),
        facts=[Fact(*row) for row in facts.select(list(Fact.__annotations__)).iter_rows()],
        notes=[Note(*row) for row in notes.iter_rows()],
    )


def _mentioning(cohort: Cohort, text: str) -> Ints:
    def contains(column: str) -> pl.Expr:
        return pl.col(column).str.to_lowercase().str.contains(text.strip().lower(), literal=True)

    by_id = cohort.patients.select(contains("id").arg_true()).to_series()
    by_value = cohort.attributes().filter(contains("value")).select("number").collect().to_series()
    return np.union1d(by_id, by_value).astype(np.int32)


def _summaries(cohort: Cohort, numbers: Ints) -> list[Patient]:
    attributes: dict[int, dict[str, str]] = {number: {} for number in numbers.tolist()}
    stated = cohort.attributes().filter(pl.col("number").is_in(list(attributes)))
    stated = stated.group_by("number", "name", maintain_order=True).agg(
        pl.col("value").unique(maintain_order=True).str.join("; ")
    )
    for number, name, value in stated.collect().iter_rows():
        attributes[number][name] = value
    findings = cohort.findings()
    people = cohort.patients[numbers].select("id", age_on().alias("age"), "sex").iter_rows()
    return [
        Patient(id, cohort.name, age, sex, len(findings.of(number)), attributes[number])
        for number, (id, age, sex) in zip(attributes, people, strict=True)
    ]
