"""The General Equivalence Mappings between ICD-9-CM and ICD-10-CM or ICD-10-PCS.

They come as CMS's text files (source, target, five flags), or as tables with a header.
"""

import re

import polars as pl

from medkin.ontology.columns import coded
from medkin.ontology.errors import FileError
from medkin.ontology.files import File
from medkin.ontology.readers.common import lines, refuse
from medkin.ontology.sheets import Sheet, fold, peek
from medkin.ontology.tables import Terminology

KIND = "gems"

_LINE = r"^(?P<source>\w{3,7})\s+(?P<target>\w{3,7})\s+(?P<flags>\d{5})$"
_ICD9, _ICD10 = "icd9cm|icd9|icd9pcs", "icd10cm|icd10|icd10pcs|pcs"
_SHAPES = {
    "ICD9CM": r"^(?:[\dV]\d{2,4}|E\d{3,4})$",
    "ICD10CM": r"^[A-Z][\dA][\dA-Z]{1,5}$",
    "ICD9PROC": r"^\d{3,4}$",
    "ICD10PCS": r"^[\dBCDFGHX][\dA-Z]{6}$",
}
# With the name that CMS gives each file.
_DIRECTIONS = {
    ("ICD9CM", "ICD10CM"): "i9gem",
    ("ICD10CM", "ICD9CM"): "i10gem",
    ("ICD9PROC", "ICD10PCS"): "i9pcs",
    ("ICD10PCS", "ICD9PROC"): "pcsi9",
}


def claim(files: list[File]) -> list[File]:
    first = re.compile(rb"(?:\xef\xbb\xbf)?\s*\w{3,7} +\w{3,7} +[01]{3}\d\d\s*?(?:\n|$)")
    return [file for file in files if first.match(file.head) or _sheets(file)]


def read(files: list[File]) -> Terminology:
    return Terminology.concat(_read(file, next(iter(_sheets(file)), None)) for file in files)


def _sheets(file: File) -> list[Sheet]:
    return peek(file, _ICD9, _ICD10, "flags")


def _read(file: File, sheet: Sheet | None) -> Terminology:
    if sheet:
        source, target = sorted(
            (sheet.column(names) or "" for names in (_ICD9, _ICD10)), key=sheet.headers.index
        )
        rows = sheet.read(source=source, target=target, flags="flags").frame
        if rows.is_empty():
            raise FileError(sheet, "has a header, but no rows.")
        # The source comes first, unless the mark for "no translation" shows otherwise.
        if rows["source"].str.contains(r"(?i)^No(?:Dx|PCS|I9)$").any():
            rows = rows.rename({"source": "target", "target": "source"})
    else:
        fields = pl.col("text").str.extract_groups(_LINE).struct.unnest()
        rows = lines(file, file.text()).with_columns(fields)
        cause = "is truncated or malformed: '{text}' is not two codes and five flags."
        refuse(file, rows, pl.col("flags").is_null(), cause)
    rows = rows.with_columns(
        pl.col("source", "target").fill_null("").str.to_uppercase().str.replace(r"\.", ""),
        pl.col("flags").str.zfill(5).fill_null(""),  # a spreadsheet shows 00000 as 0
    )
    flags = pl.col("flags")
    refuse(file, rows, ~flags.str.contains(r"^[01]{3}\d\d$"), "'{flags}' is not five GEM flags.")
    mapped = rows.filter(flags.str.slice(1, 1) == "0")
    origin, goal = _direction(file, sheet, mapped)

    combined = flags.str.slice(2, 1) == "1"
    exact = (flags == "00000") & (pl.col("target").n_unique().over("source") == 1)
    part = Terminology(
        mappings=mapped.select(
            subject=coded(origin, mapped["source"]),
            predicate=pl.when(exact).then(pl.lit("exact")).otherwise(pl.lit("approximate")),
            object=coded(goal, mapped["target"]),
            scenario=pl.when(combined).then(flags.str.slice(3, 1)),
            part=pl.when(combined).then(flags.str.slice(4, 1)),
            source=pl.lit(f"GEM {origin} to {goal}"),
        )
    )
    part.skipped["codes that the GEMs give no translation"] = len(rows) - len(mapped)
    return part


def _direction(file: File, sheet: Sheet | None, rows: pl.DataFrame) -> tuple[str, str]:
    """The systems that the codes fit. V and E codes fit two, and then the names must tell."""

    def misfits(pair: tuple[str, str]) -> pl.Expr:
        source, target = (_SHAPES[system] for system in pair)
        return ~(pl.col("source").str.contains(source) & pl.col("target").str.contains(target))

    counts = {pair: len(rows.filter(misfits(pair))) for pair in _DIRECTIONS}
    best = [pair for pair, count in counts.items() if count == min(counts.values())]
    if len(best) > 1 and sheet:
        forward = sheet.headers.index(sheet.column(_ICD9) or "") < sheet.headers.index(
            sheet.column(_ICD10) or ""
        )
        best = [pair for pair in best if pair[0].startswith("ICD9") == forward] or best
    if len(best) > 1:
        best = [pair for pair in best if _DIRECTIONS[pair] in fold(file.stem)] or best
    if len(best) > 1:
        names = ", ".join(f"{name}.txt" for name in _DIRECTIONS.values())
        raise FileError(file, f"its codes do not show its direction. Name it as CMS does: {names}.")
    cause = (
        f"'{{source}}' and '{{target}}' are not codes of {' and '.join(best[0])}. If a spreadsheet "
        "has changed them, use the published file."
    )
    refuse(file, rows, misfits(best[0]), cause)
    return best[0]
