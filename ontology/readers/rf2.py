"""SNOMED CT in Release Format 2: Snapshot, Full and Delta files, editions and extensions.

A file is known by its header. Every row keeps its date and state, for `merge` to choose from.
"""

import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import polars as pl

from medkin.ontology.errors import FileError
from medkin.ontology.files import File
from medkin.ontology.readers.common import of_vocabulary
from medkin.ontology.readers.rf2_maps import associations, classification_maps, sctid
from medkin.ontology.readers.rf2_rows import HEADER, read_rows
from medkin.ontology.tables import IS_A, Terminology

KIND = "rf2"

IS_A_TYPE = "116680003"
DEFINED = "900000000000073002"
FULL_NAME = "900000000000003001"
SYNONYM = "900000000000013009"
DEFINITION = "900000000000550004"
PREFERRED = "900000000000548007"
STATED = "900000000000010007"
INFERRED = "900000000000011006"
ONTOLOGY_HEADER = "762103008"

_NAME = re.compile(r"[xz]?(?:sct|der)2_\w+?_\w*(?:Snapshot|Full|Delta).*\.txt", re.IGNORECASE)


def claim(files: list[File]) -> list[File]:
    return [file for file in files if _NAME.fullmatch(file.basename) or HEADER.match(file.head)]


def read(files: list[File]) -> Terminology:
    names = {file.name for file in files}
    # A release comes in up to three forms, and its Snapshot has the outcome of the other two.
    needed = [file for file in files if _snapshot_twin(file) not in names - {file.name}]
    with ThreadPoolExecutor(2) as pool:  # one file is parsed while the next is unpacked
        release = Terminology.concat(pool.map(_read, needed))
    dates = [date for file in files for date in re.findall(r"_(\d{8})\b", file.basename)]
    about = of_vocabulary("SCTID", "SNOMED CT", max(dates, default=None), "layer")
    release.vocabularies = about.vocabularies
    if spared := len(files) - len(needed):
        release.remarks.append(f"Read the Snapshot in place of {spared} Full and Delta file(s).")
    if all(rows.is_empty() for name, rows in release.tables().items() if name != "vocabularies"):
        release.remarks.append("The release has headers only, and no rows.")
    return release


def _snapshot_twin(file: File) -> str:
    folder, slash, name = file.name.rpartition("/")
    folder = re.sub(r"(?<![^/])(?:Full|Delta)(?![^/])", "Snapshot", folder)
    return folder + slash + re.sub(r"Full|Delta", "Snapshot", name)


def _read(file: File) -> Terminology:
    skipped: Counter[str] = Counter()
    header, rows = read_rows(file, skipped)
    try:
        tables = _tables(file, header, rows, skipped)
    except pl.exceptions.ColumnNotFoundError as error:
        column = "".join(re.findall(r'"(\w+)"', str(error))[:1])
        raise FileError(file, f"the header lacks a column that RF2 requires: {column}.") from None
    part = of_vocabulary("SCTID", "SNOMED CT", None, "layer", **tables)
    part.skipped = +skipped
    return part


def _tables(
    file: File, header: list[str], rows: pl.DataFrame, skipped: Counter[str]
) -> dict[str, pl.DataFrame]:
    columns = set(rows.columns)
    if "identifierschemeid" in columns:
        skipped["alternate identifiers"] += len(rows)
        return {}
    rows = rows.with_columns(
        component="id",
        effective=pl.col("effectivetime").cast(pl.Int32),
        module=sctid("moduleid"),
        active=pl.col("active") == "1",
    )
    if "refsetid" in columns:
        return _reference_set(header, rows, skipped)
    if "sourceid" in columns:
        return {"relations": _relations(file, rows, skipped)}
    if "conceptid" in columns:
        kinds = {FULL_NAME: "full-name", DEFINITION: "definition"}
        kind = pl.col("typeid").replace_strict(kinds, default="synonym", return_dtype=pl.String)
        concept = sctid("conceptid")
        terms = rows.with_columns(concept=concept, text="term", kind=kind, language="languagecode")
        return {"terms": terms}
    defined = pl.col("definitionstatusid") == DEFINED
    return {"concepts": rows.with_columns(id=sctid("id"), defined=defined)}


def _relations(file: File, rows: pl.DataFrame, skipped: Counter[str]) -> pl.DataFrame:
    usual = STATED if "stated" in file.basename.lower() else INFERRED
    characteristic = pl.col("characteristictypeid").fill_null(usual)
    # Qualifying and additional relationships do not define a concept. They are made inactive,
    # not dropped, since each must still supersede its own earlier rows.
    defining = characteristic.is_in([STATED, INFERRED])
    skipped["relationships that are not defining"] += len(rows.filter("active", ~defining))
    is_a = pl.col("typeid") == IS_A_TYPE
    return rows.with_columns(
        subject=sctid("sourceid"),
        predicate=pl.when(is_a).then(pl.lit(IS_A)).otherwise(sctid("typeid")),
        object=pl.lit(None) if "value" in rows.columns else sctid("destinationid"),
        group=pl.col("relationshipgroup").cast(pl.Int32),
        inferred=characteristic == INFERRED,
        active=pl.col("active") & defining,
    )


def _reference_set(
    header: list[str], rows: pl.DataFrame, skipped: Counter[str]
) -> dict[str, pl.DataFrame]:
    member = sctid("referencedcomponentid")
    if "acceptabilityid" in rows.columns:
        preferred = pl.col("acceptabilityid") == PREFERRED
        dialect = sctid("refsetid")
        rows = rows.with_columns(term="referencedcomponentid", dialect=dialect, preferred=preferred)
        return {"dialects": rows}
    if "owlexpression" in rows.columns:
        axioms = rows.filter(pl.col("refsetid") != ONTOLOGY_HEADER)
        return {"axioms": axioms.with_columns(subject=member, text="owlexpression")}
    further = [pl.col(name.lower()).alias(name) for name in header[6:]]
    fields = pl.struct(further).struct.json_encode() if further else pl.lit("{}")
    tables = {"members": rows.with_columns(refset=sctid("refsetid"), member=member, fields=fields)}
    if "targetcomponentid" in rows.columns:
        tables["mappings"] = associations(rows)
    elif {"maprule", "maptarget"} <= set(rows.columns):
        tables["mappings"] = classification_maps(rows, skipped)
    return tables
