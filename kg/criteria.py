"""Trials' text read into tables of criteria and clauses, once for each source and lexicon."""

import logging
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from medkin.kg.generation import Draft, Source
from medkin.kg.lexicon import scanner
from medkin.ontology.tables import Schema
from medkin.reasoning.text.clauses import ASPECTS, OPERATORS, TIMINGS, UNREAD, Clause
from medkin.reasoning.text.criteria import Criterion, field_criteria, read_criteria
from medkin.reasoning.text.pieces import Scanner

CRITERIA: Schema = {
    "trial": pl.String,
    "number": pl.Int32,  # from 1
    "text": pl.String,
    "exclusion": pl.Boolean,
    "start": pl.Int32,
    "end": pl.Int32,
    "cohort": pl.String,
    "heading": pl.String,
    "corrected": pl.String,
}
CLAUSES: Schema = {
    "trial": pl.String,
    "number": pl.Int32,
    "sign": pl.Int8,
    "parts": pl.Int32,
    "operator": pl.Enum(OPERATORS),
    "name": pl.String,
    "key": pl.UInt64,
    "kind": pl.String,
    "start": pl.Int32,
    "end": pl.Int32,
    "aspect": pl.Enum(ASPECTS),
    "timing": pl.Enum(TIMINGS),
    "days": pl.Float64,
    "value": pl.Float64,
    "scale": pl.String,
    "written": pl.String,
}
# What a trial is about: the names in its listed conditions and in its title.
TOPICS: Schema = {"trial": pl.String, "key": pl.UInt64, "name": pl.String, "listed": pl.Boolean}

BATCH = 1000
_READ = ("id", "title", "conditions", "criteria", "sex", "min_age", "max_age")
_NO_TEXT = Criterion(
    "The record gives no eligibility criteria.", False, UNREAD._replace(name="no text")
)

log = logging.getLogger("medkin")


def write_criteria(draft: Draft, source: Source, folder: Path) -> list[pl.LazyFrame]:
    """Each table is a folder, with a Parquet file for each batch of trials."""
    trials = draft.scan("trials", [source])[0].select(_READ).collect()
    starts = range(0, trials.height, BATCH)
    batches = (trials[first : first + BATCH].to_dicts() for first in starts)
    log.info("Reading the criteria of %s trials", f"{trials.height:,}")
    read = draft.run(partial(read_trials, scanner(draft)), batches)
    for first, tables in zip(starts, read, strict=True):
        for name, table in zip(("criteria", "clauses", "topics"), tables, strict=True):
            (parts := folder / f"{name}.parquet").mkdir(exist_ok=True)
            table.write_parquet(parts / f"part-{first:09}.parquet", compression="lz4")
        if (done := first + BATCH) < trials.height:
            log.info("Reading criteria: %s of %s trials done", f"{done:,}", f"{trials.height:,}")
    return []


def read_trials(reader: Scanner, trials: list[dict[str, Any]]) -> tuple[pl.DataFrame, ...]:
    """Rows of `CRITERIA`, `CLAUSES` and `TOPICS`."""
    topics = [topic for trial in trials for topic in _topics(reader, trial)]
    tables = tabulate(each for trial in trials for each in _criteria(reader, trial))
    return *tables, pl.DataFrame(topics, schema=TOPICS, orient="row")


def tabulate(numbered: Iterable[tuple[str, int, Criterion]]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Rows of `CRITERIA` and of `CLAUSES`, for criteria with their trials and numbers."""
    criteria, clauses = [], []
    for trial, number, criterion in numbered:
        criteria.append((trial, number, *criterion[:2], *criterion[3:]))
        clauses += [
            (trial, number, sign, len(clause.parts), clause.operator, *clause[2:])
            for clause, sign in criterion.clause.postfix()
        ]
    return _frame(criteria, CRITERIA), _frame(clauses, CLAUSES)


def _frame(rows: list[Any], schema: Schema) -> pl.DataFrame:
    columns = zip(*rows, strict=True) if rows else [()] * len(schema)
    return pl.DataFrame(
        [
            pl.Series(name, column, schema[name], strict=False)
            for name, column in zip(schema, columns, strict=True)
        ]
    )


def trees(clauses: pl.DataFrame) -> list[Clause]:
    """The clause of each criterion, back from its rows."""
    stack: list[Clause] = []
    for count, operator, *fields in clauses.drop("trial", "number", "sign").iter_rows():
        first = len(stack) - count
        stack[first:] = [Clause(operator, tuple(stack[first:]), *fields)]
    return stack


def _criteria(reader: Scanner, trial: dict[str, Any]) -> Iterator[tuple[str, int, Criterion]]:
    fields = field_criteria(trial["sex"], trial["min_age"], trial["max_age"])
    written = read_criteria(reader, trial["criteria"] or "") or [_NO_TEXT]
    for number, criterion in enumerate([*fields, *written], 1):
        yield trial["id"], number, criterion


def _topics(reader: Scanner, trial: dict[str, Any]) -> Iterator[tuple[str, int, str, bool]]:
    texts = [trial["title"] or "", *(trial["conditions"] or ())]
    for at, (text, pieces) in enumerate(zip(texts, reader.scan(texts), strict=True)):
        # Registries invert names: "Carcinoma, Non-Small-Cell Lung".
        if at and (whole := reader.whole_name(text)):
            yield trial["id"], whole, text, True
        else:
            yield from (
                (trial["id"], p.value.key, text[p.start : p.end], at > 0)
                for p in pieces
                if p.role == "E"
            )
