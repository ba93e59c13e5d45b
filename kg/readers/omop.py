"""The clinical tables of the OMOP Common Data Model, versions 5.3 and 5.4."""

from datetime import date

import polars as pl

from medkin.kg.readers.cohort import attributes, complete
from medkin.kg.readers.entries import NOT_PRESENT, STATES
from medkin.kg.readers.export import Export, is_named
from medkin.kg.readers.omop_codes import coded
from medkin.kg.readers.people import SEXES
from medkin.kg.records import Records
from medkin.ontology.files import File

KIND = "omop"

# The first word of a table's columns, and the kind of its facts.
_EVENTS = {
    "condition": "condition",
    "procedure": "procedure",
    "drug": "drug",
    "measurement": "lab",
    "observation": "observation",
}
_TABLES = {
    "person": "person_id gender_concept_id",
    "era": "person_id condition_era_id|drug_era_id|dose_era_id",
    **{event: f"person_id {event}_concept_id" for event in _EVENTS},
    "death": "person_id death_date death_type_concept_id|cause_concept_id",
    "visit": "person_id visit_occurrence_id visit_end_date",
    "note": "person_id note_id note_text",
    "concept": "concept_id concept_code vocabulary_id",
    "cdm_source": "cdm_source_name",
}
_UNREAD = (
    "care_site cohort cohort_definition cohort_attribute attribute_definition concept_ancestor "
    "concept_class concept_relationship concept_synonym cost device_exposure domain drug_strength "
    "episode episode_event fact_relationship location metadata note_nlp observation_period "
    "payer_plan_period provider relationship source_to_concept_map specimen visit_detail vocabulary"
)
_SEXES = {"8507": "male", "8532": "female", "8521": "other"}
_RACES = {"8527": "White", "8516": "Black or African American", "8515": "Asian"}
_STATUSES = {"32906": "resolved", "32899": "uncertain", "32892": "uncertain"}
_OPERATORS = {"4171756": "<", "4171754": "<=", "4172704": ">", "4171755": ">="}
# Observations whose value is the disease.
_FAMILY_HISTORY, _NO_FAMILY_HISTORY = ["4167217", "4210989"], "4051104"
_HISTORY = ["1340204", "4214956"]
_NO = ["4188540", "4132135", "9189", "45878245", "45878583", "45884086"]  # no, absent, negative


def _export(files: list[File]) -> Export:
    export = Export(files, _TABLES, lambda sheet: is_named(sheet, _UNREAD))
    export.others += export.tables.pop("era", [])  # derived from the tables that are read
    return export


def claim(files: list[File]) -> list[File]:
    export = _export(files)
    return export.files if export.has("person", *_EVENTS) else []


def read(files: list[File]) -> Records:
    export = _export(files)
    export.require(files, "an OMOP")
    concepts = export.frame(
        "concept",
        id="concept_id",
        vocabulary="vocabulary_id",
        code="concept_code",
        name="concept_name",
    ).filter(pl.col("id") != "0", pl.col("id").is_first_distinct())
    visits = export.frame(
        "visit",
        dates="date",
        patient="person_id",
        visit="visit_occurrence_id",
        date="visit_end_date",
    )
    notes = export.frame(
        "note", dates="date", patient="person_id", date="note_date", text="note_text"
    )
    records = Records.concat(
        [
            _people(export, concepts),
            *(Records(facts=_facts(export, event, concepts, visits)) for event in _EVENTS),
            Records(notes=notes.drop_nulls("text")),
            export.unread(),
        ]
    )
    records.skipped["note without text"] += notes["text"].null_count()
    records.skipped["no code"] += records.facts["code"].null_count()
    records.facts = records.facts.drop_nulls("code")
    if bare := records.facts.filter(system="OMOP").height:
        records.remarks.append(
            f"{bare:,} entries have only an OMOP concept id. Load Athena's tables to resolve them."
        )
    records = complete(records, visits=visits)
    source = export.frame("cdm_source", about="source_description")["about"]
    if source.str.contains("Synthea").any():
        records.patients = records.patients.with_columns(synthetic=True)
    return records


def _name(column: str, concepts: pl.DataFrame) -> pl.Expr:
    names = concepts["id"], concepts["name"]
    return pl.col(column).replace_strict(*names, default=None, return_dtype=pl.String)


def _people(export: Export, concepts: pl.DataFrame) -> Records:
    people = export.frame(
        "person",
        dates="born",
        numbers="year month day",
        patient="person_id",
        sex="gender_concept_id",
        sex_written="gender_source_value",
        born="birth_datetime",
        year="year_of_birth",
        month="month_of_birth",
        day="day_of_birth",
        race="race_concept_id",
        race_written="race_source_value",
    )
    year, month, day = (pl.col(c).cast(pl.Int32, strict=False) for c in ("year", "month", "day"))
    birthday = pl.format("{}-{}-{}", year, month.fill_null(1), day.fill_null(1))
    people = people.with_columns(
        id="patient",
        sex=pl.coalesce(
            pl.col("sex").replace_strict(_SEXES, default=None),
            pl.col("sex_written").str.to_lowercase().replace_strict(SEXES, default=None),
        ),
        born=pl.coalesce(
            "born", birthday.str.to_date("%Y-%m-%d", strict=False), pl.date(year, 1, 1)
        ),
        race=pl.coalesce(
            _name("race", concepts),
            pl.col("race").replace_strict(_RACES, default=None),
            "race_written",
        ),
    )
    deaths = export.frame("death", dates="died", patient="person_id", died="death_date")
    return Records(
        patients=pl.concat(
            [people, deaths.select("died", id="patient", dead=True)], how="diagonal"
        ),
        attributes=attributes(people, ["race"]),
    )


def _facts(
    export: Export, event: str, concepts: pl.DataFrame, visits: pl.DataFrame
) -> pl.DataFrame:
    stem = "drug_exposure" if event == "drug" else event
    ids = {
        "standard": f"{event}_concept_id",
        "source": f"{event}_source_concept_id",
        "answer": "value_as_concept_id",
        "unit_id": "unit_concept_id",
        "state": "condition_status_concept_id",
    }
    rows = export.frame(
        event,
        dates="start end",
        numbers="value low high",
        patient="person_id",
        written=f"{event}_source_value",
        start=f"{stem}_start_date|{stem}_date|{stem}_start_datetime|{stem}_datetime",
        end=f"{stem}_end_date",
        visit="visit_occurrence_id",
        state_written="condition_status_source_value",
        stated_end="verbatim_end_date",
        value="value_as_number",
        text="value_as_string|value_source_value",
        operator="operator_concept_id",
        unit="unit_source_value",
        low="range_low",
        high="range_high",
        **ids,
    ).with_columns(
        pl.col(*ids).replace("0", None),
        kind=pl.lit(_EVENTS[event]),
        assertion=pl.lit("present"),
    )
    if event == "condition":
        rows = _conditions(rows, visits)
    elif event == "drug":
        # The end date is required, so where it is unknown the start is repeated.
        end = pl.when((pl.col("end") > pl.col("start")) | pl.col("stated_end").is_not_null())
        rows = rows.with_columns(end=end.then("end"))
        rows = rows.with_columns(status=pl.when(_is_over()).then(pl.lit("resolved")))
    elif event != "procedure":
        rows = _results(rows, concepts)
    return coded(rows, concepts, _EVENTS[event])


def _is_over() -> pl.Expr:
    """Whether `end` has passed. Where dates are shifted into the future, every end has."""
    today = date.today()
    return (pl.col("end") <= today) | (pl.col("end").is_not_null() & (pl.col("start") > today))


def _conditions(rows: pl.DataFrame, visits: pl.DataFrame) -> pl.DataFrame:
    ends = visits.select("visit", discharge="date").unique("visit")
    rows = rows.join(ends, "visit", how="left", maintain_order="left")
    # Many exports copy the visit's end into each of its conditions.
    own_end = (pl.col("end") > pl.col("start")) & (
        pl.col("visit").is_null() | (pl.col("end") != pl.col("discharge"))
    )
    written = pl.col("state_written").str.to_lowercase().str.replace_all(r"[\s_-]+", " ")
    rows = rows.with_columns(
        end=pl.when(own_end).then("end"),
        state=pl.col("state").replace_strict(_STATUSES, default=None),
        said=written.replace_strict(STATES, default=None),
    )
    state, said = pl.col("state"), pl.col("said")
    return rows.with_columns(
        assertion=pl.coalesce(
            *(pl.when(c.is_in(NOT_PRESENT)).then(c) for c in (said, state)), "assertion"
        ),
        status=pl.coalesce(
            *(pl.when(c.is_in(["active", "resolved"])).then(c) for c in (state, said)),
            pl.when(_is_over()).then(pl.lit("resolved")),
        ),
    )


def _results(rows: pl.DataFrame, concepts: pl.DataFrame) -> pl.DataFrame:
    standard, answer = pl.col("standard"), pl.col("answer")
    family = standard.is_in([*_FAMILY_HISTORY, _NO_FAMILY_HISTORY])
    about = (standard.is_in([*_FAMILY_HISTORY, *_HISTORY]) & answer.is_not_null()).fill_null(False)
    denied = answer.is_in(_NO) | pl.col("text").str.to_lowercase().is_in(["no", "absent", "false"])
    bound = pl.col("operator").replace_strict(_OPERATORS, default=None) + pl.col("value").cast(
        pl.String
    ).str.strip_suffix(".0")
    units = concepts["id"], concepts["code"]
    return rows.with_columns(
        pl.when(~about).then(pl.col("source", "written")),
        standard=pl.when(about).then(answer).otherwise(standard),
        kind=pl.when(about).then(pl.lit("condition")).otherwise("kind"),
        assertion=pl.when(family)
        .then(pl.lit("family"))
        .when(denied, kind="observation")
        .then(pl.lit("absent"))
        .otherwise("assertion"),
        status=pl.when(about & ~family).then(pl.lit("resolved")),
        value=pl.when(bound.is_null()).then("value"),
        text=pl.coalesce(
            bound,
            pl.when(pl.col("value").is_null() & ~about).then(
                pl.coalesce(_name("answer", concepts), "text", "OMOP:" + answer)
            ),
        ),
        unit=pl.coalesce(
            pl.col("unit_id").replace_strict(*units, default=None, return_dtype=pl.String), "unit"
        ),
    )
