"""Synthea's CSV export."""

from datetime import date

import polars as pl

from medkin.kg.readers.cohort import attributes, complete, vocabulary
from medkin.kg.readers.export import Export, is_named
from medkin.kg.readers.people import sexes
from medkin.kg.records import Records
from medkin.ontology.cells import Cells
from medkin.ontology.files import File
from medkin.ontology.sheets import Sheet, fold

KIND = "synthea"

_ENTRY = "patient encounter code description"
_TABLES = {
    "patients": "id birthdate deathdate drivers|healthcare_expenses",
    "observations": f"{_ENTRY} value units",
    "medications": f"{_ENTRY} dispenses",
    # The other tables have much the same columns, so their names tell them apart.
    "entries": f"{_ENTRY} start|date",
}
_KINDS = {
    "conditions": ("condition", "SCTID"),
    "procedures": ("procedure", "SCTID"),
    "allergies": ("allergy", "SCTID"),
    "immunizations": ("drug", "CVX"),
    "medications": ("drug", "RXNORM"),
    "observations": ("observation", "LOINC"),
}
_UNREAD = (
    "encounters careplans claims claims_transactions devices imaging_studies organizations "
    "payer_transitions payers providers supplies"
)


def _export(files: list[File]) -> Export:
    export = Export(files, _TABLES, lambda sheet: is_named(sheet, _UNREAD))
    for sheet in export.tables.pop("entries", []):
        name = _table_name(sheet)
        (export.tables[name] if name else export.others).append(sheet)
    return export


def _table_name(sheet: Sheet) -> str | None:
    return next((name for name in _KINDS if name in sheet.name), None)


def claim(files: list[File]) -> list[File]:
    export = _export(files)
    # A hospital's own table may have such columns, so without patients it must match exactly.
    headers = {fold(each) for sheet in export.tables["conditions"] for each in sheet.headers}
    alone = headers - {"system"} == {"start", "stop", *_ENTRY.split()}
    return export.files if alone or export.has("patients", "medications") else []


def read(files: list[File]) -> Records:
    export = _export(files)
    export.require(files, "a Synthea")
    labels = {"race": "race", "ethnicity": "ethnicity", "marital": "marital"}
    parts = [export.unread()]
    for cells in export.read(
        "patients", patient="id", born="birthdate", died="deathdate", sex="gender", **labels
    ):
        patients = cells.frame.select(
            id="patient",
            sex=sexes(cells, "sex"),
            born=cells.dates("born"),
            died=cells.dates("died"),
            dead=False,
        )
        remark = "Of Synthea's patients, only birth, death, sex, race and marital status are read."
        labelled = attributes(cells.frame, labels)
        parts.append(Records(patients=patients, attributes=labelled, remarks=[remark]))
    columns = {name: name for name in ("patient", "code", "system", "value", "category")}
    columns |= {"display": "description", "start": "start|date", "end": "stop", "unit": "units"}
    for table in _KINDS:
        parts += [Records(facts=_facts(cells, table)) for cells in export.read(table, **columns)]
    records = complete(Records.concat(parts))
    records.patients = records.patients.with_columns(synthetic=True)
    return records


def _facts(cells: Cells, table: str) -> pl.DataFrame:
    kind, usual = _KINDS[table]
    cells.required("code")
    systems = {each: vocabulary(each, kind) for each in cells["system"].drop_nulls().unique()}
    value, end = cells.numbers("value", strict=False), cells.dates("end")
    status = pl.lit("resolved" if table == "immunizations" else None, pl.String)
    if table in ("conditions", "allergies", "medications"):
        over = pl.lit(end) <= date.today()
        status = pl.when(over).then(pl.lit("resolved")).otherwise(pl.lit("active"))
    return cells.frame.with_columns(
        kind=pl.when(category="laboratory").then(pl.lit("lab")).otherwise(pl.lit(kind)),
        system=pl.col("system").replace(systems | {"Unknown": None}) if systems else pl.lit(usual),
        assertion=pl.lit("present"),
        status=status,
        start=cells.dates("start"),
        end=end,
        value=value,
        text=cells["value"].set(value.is_not_null(), None),
    )
