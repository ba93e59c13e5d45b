"""SSSOM/TSV mapping sets, with their metadata embedded or in a file alongside."""

import re

import polars as pl

from medkin.ontology.columns import each_distinct
from medkin.ontology.files import File
from medkin.ontology.identifiers import is_iri, to_curie
from medkin.ontology.readers.common import MATCHES
from medkin.ontology.sheets import Sheet, peek, require
from medkin.ontology.tables import Terminology

KIND = "sssom"
MIN_CONFIDENCE = 0.5  # below this, an exact match is read as approximate

_NEEDED = ("subject_id", "predicate_id", "object_id")
_PREDICATES = {name.lower(): predicate for name, predicate in MATCHES.items()} | {
    "subclassof": "broad",
    "0100001": "replaced-by",  # IAO's "term replaced by"
    "consider": "consider",
}


def claim(files: list[File]) -> list[File]:
    tables = [file for file in files if peek(file, *_NEEDED)]
    return tables + [found for file in tables if (found := _metadata_file(file, files))]


def read(files: list[File]) -> Terminology:
    tables = [file for file in files if file.suffix not in (".yml", ".yaml")]
    return Terminology.concat(
        _read(sheet, _metadata(file, files))
        for file in tables or files
        for sheet in require(file, *_NEEDED)
    )


def _metadata_file(table: File, files: list[File]) -> File | None:
    stem = table.name.removesuffix(".gz").rpartition(".")[0]
    return next((each for each in files if each.name in (f"{stem}.yml", f"{stem}.yaml")), None)


def _metadata(table: File, files: list[File]) -> dict[str, str]:
    """Each `key: IRI` of the YAML, which covers the curie_map and the set's id."""
    external = _metadata_file(table, files)
    text = external.text() if external else table.head.decode("utf-8-sig", "replace")
    start = "" if external else '"?#'
    entry = rf"""^{start}[ \t]*["']?([\w.-]+)["']?:[ \t]+["']?((?:https?|urn):[^\s"',;]+)"""
    return dict(re.findall(entry, text.replace("\r", "\n"), re.MULTILINE))


def _read(sheet: Sheet, metadata: dict[str, str]) -> Terminology:
    cells = sheet.read(
        subject="subject_id",
        predicate="predicate_id",
        object="object_id",
        modifier="predicate_modifier",
        confidence="confidence",
        subject_type="subject_type",
        object_type="object_type",
    )

    def identifier(text: str) -> str | None:
        """A well-known namespace says more than the prefix that the file gives it."""
        prefix, _, code = text.partition(":")
        expanded = to_curie(metadata[prefix] + code) if prefix in metadata else None
        return expanded or to_curie(text) or (text if is_iri(text) else None)

    ends = {}
    for end in ("subject", "object"):
        ends[end] = each_distinct(cells[end], identifier)
        is_literal = cells[f"{end}_type"].str.contains("(?i)literal").fill_null(False)
        cause = "is not a CURIE such as MONDO:0004995. The file may be truncated."
        cells.refuse(end, ends[end].is_null() & ~is_literal, cause)
    names = cells.required("predicate").str.extract(r"(\w+)$").str.to_lowercase()
    rows = pl.DataFrame(ends).with_columns(
        predicate=names.replace_strict(_PREDICATES, default="related", return_dtype=pl.String),
        negated=cells.choices("modifier", {"not": True}, "`Not`").is_not_null(),
        doubtful=cells.numbers("confidence") < MIN_CONFIDENCE,
        source=pl.lit(metadata.get("mapping_set_id", sheet.file.basename)),
    )
    subject, target = pl.col("subject"), pl.col("object")
    reasons = {
        "mappings of literals": subject.is_null() | target.is_null(),
        "rows that say no term was found": pl.any_horizontal(
            end.str.contains("(?i)[:/]NoTermFound$") for end in (subject, target)
        ),
        "mappings that are negated": pl.col("negated").any().over(subject, "predicate", target),
    }
    skipped = {}
    for reason, left_out in reasons.items():
        before, rows = len(rows), rows.filter(~left_out)
        skipped[reason] = before - len(rows)
    weak = pl.col("doubtful") & (pl.col("predicate") == "exact")
    predicate = pl.when(weak).then(pl.lit("approximate")).otherwise("predicate")
    part = Terminology(mappings=rows.with_columns(predicate=predicate))
    part.skipped.update(skipped)
    if others := sorted(cells["predicate"].filter(~names.is_in([*_PREDICATES])).unique()):
        part.remarks.append(f"{sheet}: read {', '.join(others[:5])} as merely related.")
    return part
