"""Each cohort's part of a generation: its patients, and their facts with the codes resolved."""

import datetime as dt
import logging
from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import polars as pl

from medkin.kg.arrays import open_array, save_arrays
from medkin.kg.catalog import OUTCOMES, USABLE, Catalog, Reading, catalog
from medkin.kg.generation import Draft, Generation, Source, per_generation
from medkin.kg.records import ATTRIBUTES, FACTS, NOTES, PATIENTS
from medkin.kg.vocabularies import number_in
from medkin.ontology.errors import InputError, NotFoundError
from medkin.ontology.tables import Schema
from medkin.reasoning.kernels import Lists, group

_CODING = ("kind", "system", "code", "also")
_READINGS: Schema = {"outcome": pl.String, "concept": pl.String, "options": pl.List(pl.String)}

log = logging.getLogger("medkin")


class Cohort:
    """A patient's number is their row in `patients`."""

    def __init__(self, name: str, folder: Path) -> None:
        self.name = name
        self.folder = folder

    def __len__(self) -> int:
        return self.patients.height

    @cached_property
    def patients(self) -> pl.DataFrame:
        return pl.read_ipc(self.folder / "patients.arrow")

    @cached_property
    def codes(self) -> pl.DataFrame:
        """Each distinct coding, with its `uses`, `outcome`, `concept` and `options`."""
        return pl.read_ipc(self.folder / "codes.arrow")

    def facts(self) -> pl.LazyFrame:
        """The facts in patient order, each with its patient's `number`, `outcome` and `concept`."""
        return pl.scan_parquet(self.folder / "facts.parquet", glob=False)

    def attributes(self) -> pl.LazyFrame:
        return pl.scan_parquet(self.folder / "attributes.parquet", glob=False)

    def notes(self) -> pl.LazyFrame:
        return pl.scan_parquet(self.folder / "notes.parquet", glob=False)

    def findings(self, assertion: str = "present") -> Lists:
        """Each patient's `present` or `absent` conditions, as rows of `codes`."""
        findings: Lists = open_array(self.folder, assertion)
        return findings

    def coverage(self) -> dict[str, int]:
        """How many facts had each outcome."""
        uses = dict(self.codes.group_by("outcome").agg(pl.sum("uses")).iter_rows())
        return {outcome: uses.get(outcome, 0) for outcome in OUTCOMES}


class PatientRef(NamedTuple):
    cohort: Cohort
    number: int

    @property
    def id(self) -> str:
        return str(self.cohort.patients["id"][self.number])

    def __str__(self) -> str:
        return f"{self.cohort.name}/{self.id}"


def age_on(day: dt.date | None = None) -> pl.Expr:
    """A patient's age in years: on `day`, else at their last shifted record, death or today."""
    until = pl.min_horizontal(as_of(day), "died")
    born = pl.col("born")
    year_part = [(d.dt.month().cast(pl.Int32) * 31 + d.dt.day()) / 372 for d in (until, born)]
    counted = until.dt.year() - born.dt.year() + (year_part[0] - year_part[1])
    return pl.coalesce(counted, "age") if day else pl.coalesce("age", counted)


def as_of(day: dt.date | None = None) -> pl.Expr:
    """The day from which a patient's ages and time windows count."""
    return pl.lit(day) if day else pl.col("as_of").fill_null(dt.date.today())


@per_generation
def cohorts(generation: Generation) -> dict[str, Cohort]:
    return {name: Cohort(name, folder) for name, folder in generation.parts("cohort").items()}


def find_cohort(generation: Generation, name: str) -> Cohort:
    if name not in cohorts(generation):
        raise NotFoundError(f"No cohort {name!r} is loaded.", list(cohorts(generation)))
    return cohorts(generation)[name]


def find_patient(generation: Generation, text: str) -> PatientRef:
    """A patient by `cohort/id`, by IRI, or by the bare id where only one cohort has it."""
    if text.startswith("urn:medkin:patient:"):
        text = unquote(text.removeprefix("urn:medkin:patient:"))
    loaded = cohorts(generation)
    name, _, id = text.partition("/")
    if name in loaded and (number := loaded[name].patients["id"].index_of(id)) is not None:
        return PatientRef(loaded[name], number)
    numbers = {cohort: cohort.patients["id"].index_of(text) for cohort in loaded.values()}
    found = [PatientRef(cohort, number) for cohort, number in numbers.items() if number is not None]
    if len(found) > 1:
        raise InputError(
            f"Several cohorts have that id. Write one of: {', '.join(map(str, found))}."
        )
    if not found:
        where = f"Cohorts: {', '.join(loaded)}." if loaded else "No patients are loaded."
        raise NotFoundError(f"Unknown patient {text[:200]!r}. {where}")
    return found[0]


def read_codes(catalog: Catalog, codings: pl.DataFrame) -> pl.DataFrame:
    """Distinct codings (kind, system, code, also), each with its outcome, concept and options."""
    rows = codings.select(_CODING).rows()
    readings = [_read(catalog, *row) for row in rows]
    for prefix in ("ICD9CM", "ICD9PROC"):
        column = {
            at: code
            for at, (_, system, code, _) in enumerate(rows)
            if system and code and catalog.prefix(system) == prefix
        }
        _settle_zeros(catalog, prefix, column, readings)
    columns = [(reading.outcome, reading.concept, list(reading.options)) for reading in readings]
    return codings.hstack(pl.DataFrame(columns, schema=_READINGS, orient="row"))


def _settle_zeros(
    catalog: Catalog, prefix: str, column: dict[int, str], readings: list[Reading]
) -> None:
    """Read ICD-9 codes that may have lost leading zeros in the light of the rest of the column."""
    category = 3 if prefix == "ICD9CM" else 2
    plain = {at: code for at, code in column.items() if code.isdecimal()}
    undotted = [at for at, code in plain.items() if len(code) > category]
    if any(readings[at].outcome == "restored" for at in undotted):
        # 7054 can only be 070.54, so zeros were lost, and 389 may as well have been 038.9.
        for at, code in plain.items():
            others = catalog.with_zeros(f"{prefix}:{code}")
            if others and readings[at].outcome == "resolved" and not code.startswith("0"):
                readings[at] = Reading("ambiguous", None, (readings[at].concept or code, *others))
    elif not undotted and len(column) > 1:
        # No code hides a dot, so 38 is the category 038 and not 003.8.
        for at, code in plain.items():
            if (padded := f"{prefix}:{code.zfill(category)}") in readings[at].options:
                readings[at] = Reading("restored", padded)


def _read(
    catalog: Catalog, kind: str, system: str | None, code: str | None, also: list[str] | None
) -> Reading:
    readings = [catalog.read(code, system, kind=kind)] if code else []
    readings += [catalog.read(other) for other in also or ()]
    usable = [reading for reading in readings if reading.outcome in USABLE]
    own = [reading for reading in usable if reading.outcome != "mapped"]
    return next(iter([*own, *usable, *readings]), Reading("uncoded"))


def derive_cohorts(draft: Draft) -> None:
    from medkin.kg.concept_graph import concept_iris

    for name in sorted({s.name for s in draft.manifest.sources if "patients" in s.rows}):
        sources = [s for s in draft.manifest.sources if s.name == name]
        sources.sort(key=lambda source: source.paths)
        keys = [source.key for source in sources]
        counted = draft.derive(
            f"codings/{name}", keys, partial(_count, draft, sources), private=True
        )
        codes = read_codes(catalog(draft), pl.read_ipc(counted / "codings.arrow"))
        codes = codes.with_columns(iri=concept_iris(draft, codes["concept"]))
        inputs = [keys, codes.select("outcome", "concept", "options", "iri").rows()]
        build = partial(_build, draft, name, sources, codes)
        draft.derive(f"cohort/{name}", inputs, build, private=True)


def _gather(draft: Draft, table: str, schema: Schema, sources: list[Source]) -> pl.LazyFrame:
    return pl.concat([pl.LazyFrame(schema=schema), *draft.scan(table, sources)])


def _count(draft: Draft, sources: list[Source], folder: Path) -> list[pl.LazyFrame]:
    codings = _gather(draft, "facts", FACTS, sources).group_by(_CODING).agg(uses=pl.len())
    codings.collect().sort(_CODING).write_ipc(folder / "codings.arrow")
    return []


def _build(
    draft: Draft, name: str, sources: list[Source], codes: pl.DataFrame, folder: Path
) -> Iterator[pl.LazyFrame]:
    from medkin.kg.patient_graph import patient_quads

    log.info("Indexing the cohort %s", name)
    rows = _gather(draft, "patients", PATIENTS, sources)
    patients = (
        rows.group_by("id", maintain_order=True).agg(pl.all().first(ignore_nulls=True)).collect()
    )
    patients.rechunk().write_ipc(folder / "patients.arrow")
    codes.write_ipc(folder / "codes.arrow")

    def numbered(table: str, schema: Schema) -> pl.DataFrame:
        rows = _gather(draft, table, schema, sources).collect()
        rows = rows.with_columns(number=number_in(patients["id"], rows["patient"]))
        return rows.sort("number", maintain_order=True)

    numbered("attributes", ATTRIBUTES).write_parquet(folder / "attributes.parquet")
    numbered("notes", NOTES).write_parquet(folder / "notes.parquet")
    readings = codes.select(
        *_CODING, "outcome", "concept", coding=pl.int_range(pl.len(), dtype=pl.Int32)
    )
    facts = numbered("facts", FACTS).join(
        readings, on=_CODING, nulls_equal=True, maintain_order="left"
    )
    facts.write_parquet(folder / "facts.parquet", compression="lz4")
    for assertion in ("present", "absent"):
        found = facts.lazy().filter(kind="condition", assertion=assertion)
        owner, coding = found.select("number", "coding").collect()
        save_arrays(
            folder, **{assertion: group(owner.to_numpy(), coding.to_numpy(), patients.height)}
        )
    return patient_quads(Cohort(name, folder))
