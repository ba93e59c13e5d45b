"""The National Library of Medicine's maps from ICD-9-CM to SNOMED CT."""

import polars as pl

from medkin.ontology.columns import coded, each_distinct
from medkin.ontology.files import File
from medkin.ontology.identifiers import is_rounded_sctid
from medkin.ontology.sheets import Sheet, peek, require
from medkin.ontology.tables import Terminology

KIND = "nlm-map"
_NEEDED = ("ICD_CODE", "SNOMED_CID")


def claim(files: list[File]) -> list[File]:
    return [file for file in files if peek(file, *_NEEDED)]


def read(files: list[File]) -> Terminology:
    return Terminology.concat(_read(sheet) for file in files for sheet in require(file, *_NEEDED))


def _read(sheet: Sheet) -> Terminology:
    quoted = sheet.separator != "\t" or b'"ICD_CODE"' in sheet.file.head
    cells = sheet.read(
        quotes=quoted, code="ICD_CODE", concept="SNOMED_CID", single="IS_1-1MAP", residual="IS_NEC"
    )
    codes, concepts = cells.required("code").str.to_uppercase(), cells.stated("concept")
    # The procedure map has the same columns, but its codes have two digits before the point.
    procedures = codes.str.contains(r"^\d\d\.\d\d?$").all()
    shape = r"^\d\d\.\d\d?$" if procedures else r"^(?:[\dV]\d\d|E\d{3})(?:[.,]?\d\d?)?$"
    remedy = "If a spreadsheet has changed it, use the published file."
    cells.refuse("code", ~codes.str.contains(shape), f"is not an ICD-9-CM code. {remedy}")
    valid = each_distinct(concepts, lambda code: None if is_rounded_sctid(code) else code)
    wrong = concepts.is_not_null() & ~valid.str.contains(r"^\d{6,18}$").fill_null(False)
    cells.refuse("concept", wrong, f"is not a SNOMED CT id, or was rounded. {remedy}")

    rows = pl.DataFrame(
        {
            "subject": coded("ICD9PROC" if procedures else "ICD9CM", codes),
            "object": "SCTID:" + concepts,
            "single": cells.flags("single").fill_null(False),
            "residual": cells.flags("residual"),
        }
    ).drop_nulls("object")
    # "Other specified ..." is mapped to a concept that also covers what is classified elsewhere.
    predicate = (
        pl.when(~pl.col("single") | (pl.col("object").n_unique().over("subject") > 1))
        .then(pl.lit("approximate"))
        .when("residual")
        .then(pl.lit("broad"))
        .otherwise(pl.lit("exact"))
    )
    source = pl.lit("NLM ICD-9-CM to SNOMED CT map")
    part = Terminology(mappings=rows.with_columns(predicate=predicate, source=source))
    part.skipped["codes that the NLM's map gives no concept"] = len(cells) - len(rows)
    return part
