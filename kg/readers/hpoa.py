"""HPO's phenotype.hpoa, with each disease's profile standing as one patient."""

from collections import Counter

import polars as pl

from medkin.kg.readers.cohort import attributes, complete
from medkin.kg.records import Records
from medkin.ontology.files import File
from medkin.ontology.sheets import Sheet, peek, require

KIND = "hpoa"

_NEEDED = ("database_id", "hpo_id", "qualifier", "aspect")
_NEVER = r"^(HP:0040285|0/\d+|0(\.0*)? ?%)$"  # HP:0040285 is "Excluded"


def claim(files: list[File]) -> list[File]:
    return [file for file in files if peek(file, *_NEEDED)]


def read(files: list[File]) -> Records:
    return complete(Records.concat(_profiles(s) for f in files for s in require(f, *_NEEDED)))


def _profiles(sheet: Sheet) -> Records:
    cells = sheet.read(
        patient="database_id",
        disease="disease_name",
        code="hpo_id",
        qualifier="qualifier",
        frequency="frequency",
        aspect="aspect",
    )
    for column in ("patient", "code", "aspect"):
        cells.required(column)
    denied = pl.col("qualifier").str.to_uppercase().eq("NOT") | pl.col("frequency").str.contains(
        _NEVER
    )
    findings = cells.frame.filter(pl.col("aspect").str.to_uppercase() == "P")
    # One study's 0/5 does not undo another's 3/4.
    facts = findings.group_by("patient", "code", maintain_order=True).agg(
        denied=denied.fill_null(False).all()
    )
    diseases = cells.frame.unique("patient", keep="first", maintain_order=True).with_columns(
        database=pl.col("patient").str.extract(r"^([^:]+):")
    )
    return Records(
        patients=diseases.select(id="patient"),
        attributes=attributes(diseases, ["disease", "database"]),
        facts=facts.with_columns(
            kind=pl.lit("condition"),
            system=pl.lit("HP"),
            assertion=pl.when("denied").then(pl.lit("absent")).otherwise(pl.lit("present")),
        ),
        skipped=Counter(
            {
                "inheritance, course, modifier or history": len(cells) - findings.height,
                "further annotation of the same finding": findings.height - facts.height,
            }
        ),
    )
