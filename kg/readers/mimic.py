"""MIMIC-III, and MIMIC-IV with its emergency department and note modules."""

import polars as pl

from medkin.kg.readers.cohort import attributes, complete
from medkin.kg.readers.export import Export, is_named
from medkin.kg.readers.people import DAYS_A_YEAR, OLDEST, sexes
from medkin.kg.records import Records
from medkin.ontology.files import File
from medkin.ontology.sheets import Sheet

KIND = "mimic"

_ICD = "icd_code|icd9_code"
_TABLES = {
    "patients": "subject_id gender anchor_age|dod_hosp",
    "admissions": "subject_id hadm_id admittime",
    "edstays": "subject_id stay_id intime arrival_transport",
    "coded": f"subject_id hadm_id|stay_id seq_num {_ICD}",
    "titles": f"{_ICD} long_title",
    "prescriptions": "subject_id drug drug_type ndc",
    "labevents": "subject_id itemid valuenum flag",
    "d_labitems": "itemid label fluid",
    "omr": "subject_id result_name result_value",
    "notes": "subject_id hadm_id text",
}
_UNREAD = "d_items d_hcpcs d_cpt caregiver caregivers provider"
# The outpatient measures that have a LOINC code, with their units.
_MEASURES = {
    "Height (Inches)": ("8302-2", "[in_i]"),
    "Weight (Lbs)": ("29463-7", "[lb_av]"),
    "BMI (kg/m2)": ("39156-5", "kg/m2"),
    "Systolic blood pressure": ("8480-6", "mm[Hg]"),
    "Diastolic blood pressure": ("8462-4", "mm[Hg]"),
}
_PATIENT = {"patient": "subject_id"}


def _export(files: list[File]) -> Export:
    export = Export(files, _TABLES, _belongs)
    # In MIMIC-III, only their names tell diagnoses from procedures.
    for table in ("coded", "titles"):
        for sheet in export.tables.pop(table, []):
            is_procedure = "proc" in sheet.name or sheet.has("chartdate")
            export.tables[f"{table} {'procedure' if is_procedure else 'condition'}"].append(sheet)
    return export


def _belongs(sheet: Sheet) -> bool:
    keys = "hadm_id|stay_id|icustay_id|poe_id|emar_id|note_id"
    return sheet.has("subject_id", keys) or is_named(sheet, _UNREAD)


def claim(files: list[File]) -> list[File]:
    export = _export(files)
    own = ("patients", "coded condition", "coded procedure", "prescriptions", "labevents")
    return export.files if export.has(*own) else []


def read(files: list[File]) -> Records:
    export = _export(files)
    export.require(files, "a MIMIC")
    columns = {"stay": "hadm_id", "start": "admittime", "date": "dischtime"}
    admissions = export.frame(
        "admissions", dates="start date", race="race|ethnicity", **_PATIENT, **columns
    )
    columns = {"stay": "stay_id", "start": "intime", "date": "outtime"}
    emergencies = export.frame("edstays", dates="start date", **_PATIENT, **columns)
    stays = pl.concat([admissions.drop("race"), emergencies], how="diagonal")
    facts = [
        *(_coded(export, kind, stays) for kind in ("condition", "procedure")),
        _drugs(export),
        _labs(export),
        _measures(export),
    ]
    notes = export.frame(
        "notes", dates="date", date="chartdate|charttime", text="text", wrong="iserror", **_PATIENT
    )
    kept = notes.remove(pl.col("wrong").eq_missing("1") | pl.col("text").is_null())
    races = admissions.sort("start").unique("patient", keep="last", maintain_order=True)
    patients = _patients(export)
    records = Records.concat(
        [
            Records(patients=patients, attributes=attributes(races, ["race"]), notes=kept),
            *(Records(facts=each.with_columns(assertion=pl.lit("present"))) for each in facts),
            export.unread(),
        ]
    )
    records.skipped["note that is empty or marked as an error"] += notes.height - kept.height
    records.skipped["no code"] += records.facts["code"].null_count()
    records.facts = records.facts.drop_nulls("code")
    return _aged(complete(records, visits=stays, shifted=True), patients)


def _patients(export: Export) -> pl.DataFrame:
    columns = {"age": "anchor_age", "year": "anchor_year", "born": "dob", "died": "dod"}
    parts = [
        cells.frame.select(
            id="patient",
            sex=sexes(cells, "sex"),
            age=cells.numbers("age"),
            year=cells.numbers("year"),
            born=cells.dates("born"),
            died=cells.dates("died"),
        )
        for cells in export.read("patients", sex="gender", **_PATIENT, **columns)
    ]
    return pl.concat(parts) if parts else pl.DataFrame(schema={"id": str, "year": float})


def _aged(records: Records, anchors: pl.DataFrame) -> Records:
    """Ages at the last record. MIMIC-III makes anyone over 89 300 years old; they become 90."""
    lived = (pl.col("as_of") - pl.col("born")).dt.total_days() / DAYS_A_YEAR
    since_anchor = (pl.col("as_of").dt.year() - pl.col("year")).fill_null(0)
    hidden = lived > OLDEST
    years = anchors.select("id", "year").unique("id")
    records.patients = (
        records.patients.join(years, "id", how="left", maintain_order="left")
        .with_columns(
            age=pl.when(hidden)
            .then(90 + (lived - 300).clip(0))
            .otherwise(pl.coalesce(pl.col("age") + since_anchor, lived)),
            born=pl.when(~hidden).then("born"),
        )
        .drop("year")
    )
    return records


def _coded(export: Export, kind: str, stays: pl.DataFrame) -> pl.DataFrame:
    """Billing codes. They date from the admission, and discharge does not resolve them."""
    icd = {"code": _ICD, "version": "icd_version"}
    rows = export.frame(
        f"coded {kind}",
        dates="day",
        stay="hadm_id|stay_id",
        day="chartdate",
        own_title="icd_title",
        **_PATIENT,
        **icd,
    )
    titles = export.frame(f"titles {kind}", title="long_title", **icd).unique(list(icd))
    ninth, tenth = ("ICD9CM", "ICD10CM") if kind == "condition" else ("ICD9PROC", "ICD10PCS")
    starts = stays.select("stay", "start").unique("stay")
    return (
        rows.join(titles, list(icd), how="left", nulls_equal=True, maintain_order="left")
        .join(starts, "stay", how="left", maintain_order="left")
        .with_columns(
            kind=pl.lit(kind),
            system=pl.when(version="10").then(pl.lit(tenth)).otherwise(pl.lit(ninth)),
            display=pl.coalesce("title", "own_title"),
            start=pl.coalesce("day", "start"),
        )
    )


def _drugs(export: Export) -> pl.DataFrame:
    columns = {"start": "starttime|startdate", "end": "stoptime|enddate"}
    rows = export.frame(
        "prescriptions", dates="start end", display="drug", ndc="ndc", **_PATIENT, **columns
    )
    has_ndc = pl.col("ndc").str.contains("[1-9]")  # 0 stands for none
    return rows.with_columns(
        kind=pl.lit("drug"),
        system=pl.when(has_ndc).then(pl.lit("NDC")),
        code=pl.when(has_ndc).then(pl.col("ndc").str.zfill(11)).otherwise("display"),
        status=pl.when(pl.col("end").is_not_null()).then(pl.lit("resolved")),
    )


def _labs(export: Export) -> pl.DataFrame:
    rows = export.frame(
        "labevents",
        dates="start",
        numbers="value low high",
        item="itemid",
        start="charttime",
        text="value",
        value="valuenum",
        unit="valueuom",
        low="ref_range_lower",
        high="ref_range_upper",
        **_PATIENT,
    )
    items = export.frame(
        "d_labitems", item="itemid", label="label", fluid="fluid", loinc="loinc_code"
    )
    # "Creatinine" is measured in urine and other fluids too, which must not pass for blood's.
    in_blood = pl.col("fluid").fill_null("blood").str.to_lowercase() == "blood"
    items = items.unique("item").with_columns(
        display=pl.when(in_blood).then("label").otherwise(pl.format("{} ({})", "label", "fluid"))
    )
    return rows.join(items, "item", how="left", maintain_order="left").with_columns(
        kind=pl.lit("lab"),
        system=pl.when(pl.col("loinc").is_null()).then(pl.lit("MIMIC")).otherwise(pl.lit("LOINC")),
        code=pl.coalesce("loinc", "item"),
        text=pl.when(pl.col("value").is_null()).then("text"),
    )


def _measures(export: Export) -> pl.DataFrame:
    columns = {"start": "chartdate", "display": "result_name", "text": "result_value"}
    rows = export.frame("omr", dates="start", **_PATIENT, **columns)
    is_pressure = pl.col("display").eq_missing("Blood Pressure")
    pressures = [
        rows.filter(is_pressure).with_columns(
            display=pl.lit(f"{name} blood pressure"),
            text=pl.col("text").str.split("/").list.get(part, null_on_oob=True),
        )
        for part, name in enumerate(("Systolic", "Diastolic"))
    ]
    known = [(name, "LOINC", *coded) for name, coded in _MEASURES.items()]
    codes = pl.DataFrame(known, ["display", "system", "code", "unit"], orient="row")
    value = pl.col("text").cast(pl.Float64, strict=False)
    return (
        pl.concat([rows.remove(is_pressure), *pressures])
        .join(codes, "display", how="left", maintain_order="left")
        .with_columns(
            kind=pl.lit("observation"),
            code=pl.coalesce("code", "display"),
            value=value,
            text=pl.when(value.is_null()).then("text"),
        )
    )
