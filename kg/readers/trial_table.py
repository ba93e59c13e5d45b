"""A table of trials, with an id and the criteria's text."""

import polars as pl

from medkin.kg.readers import trials
from medkin.kg.readers.people import ages
from medkin.kg.records import Records
from medkin.ontology.files import File
from medkin.ontology.sheets import Sheet, peek, require

KIND = "trials-table"

_COLUMNS = {
    "id": "nct_id|nct_number|nct|trial_id|study_id|protocol_id|trial|study|id",
    "criteria": "criteria|eligibility_criteria|criteria_text|eligibility",
    "inclusion": "inclusion_criteria|inclusion",
    "exclusion": "exclusion_criteria|exclusion",
    "title": "title|brief_title|study_title|name",
    "official_title": "official_title",
    "summary": "summary|brief_summary|description",
    "conditions": "conditions|condition",
    "interventions": "interventions|intervention",
    "keywords": "keywords",
    "status": "status|overall_status|study_status|recruitment_status",
    "phase": "phase|phases",
    "sex": "sex|gender",
    "min_age": "min_age|minimum_age",
    "max_age": "max_age|maximum_age",
    "updated": "updated|last_update_posted|last_updated",
    "synthetic": "synthetic",
}
_NEEDED = (_COLUMNS["id"], "|".join(_COLUMNS[c] for c in ("criteria", "inclusion", "exclusion")))


def claim(files: list[File]) -> list[File]:
    # A screening log has a patient and an `eligibility` too.
    return [f for f in files if any(not s.has("patient_id|age") for s in peek(f, *_NEEDED))]


def read(files: list[File]) -> Records:
    sheets = [sheet for file in files for sheet in require(file, *_NEEDED)]
    return trials.latest(Records.concat(map(_table, sheets)))


def _table(sheet: Sheet) -> Records:
    cells = sheet.read(quotes=True, **_COLUMNS)
    if "updated" not in cells.headers:
        again = cells.frame.select(
            ~pl.col("id").is_first_distinct() & pl.struct(*_COLUMNS).is_first_distinct()
        )
        cause = "has an earlier row that differs. Put all of a trial's criteria in one row."
        cells.refuse("id", again.to_series(), cause)
    sections = [
        pl.col("criteria"),
        "Inclusion Criteria:\n\n" + pl.col("inclusion"),
        "Exclusion Criteria:\n\n" + pl.col("exclusion"),
    ]
    entry = pl.element().str.strip_chars()
    frame = cells.frame.with_columns(
        cells.ids("id"),
        pl.col("conditions", "interventions", "keywords")
        .fill_null("")
        .str.extract_all(r"[^|;\n]*[^|;\s]")
        .list.eval(entry),
        criteria=pl.concat_str(sections, separator="\n\n", ignore_nulls=True).replace("", None),
        status=pl.Series(map(trials.status, cells["status"]), dtype=pl.String),
        phase=pl.Series(map(trials.phase, cells["phase"]), dtype=pl.String),
        sex=cells.choices(
            "sex", trials.SEXES | dict.fromkeys(trials.ANY_SEX), "all, female or male"
        ),
        min_age=ages(cells, "min_age"),
        max_age=ages(cells, "max_age", upper_limit=True),
        updated=cells.dates("updated"),
        synthetic=cells.flags("synthetic"),
    )
    others = [header for header in sheet.headers if header not in cells.headers.values()]
    remarks = [f"{sheet}: columns not read: {', '.join(others)}."] if others else []
    return Records(trials=frame, remarks=remarks)
