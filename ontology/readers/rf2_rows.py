"""The rows of one RF2 file, checked against the Release File Specification."""

import re
from collections import Counter

import polars as pl

from medkin.ontology.errors import FileError
from medkin.ontology.files import File
from medkin.ontology.identifiers import is_rounded_sctid
from medkin.ontology.readers.common import refuse

# Releases made for tests have comments, so the header need not be the first line.
HEADER = re.compile(
    rb"(?:\xef\xbb\xbf)?(?:#.*\n|\r?\n)*+"
    rb"((?:id|alternateIdentifier|identifierSchemeId)\t(?:\w+\t)?effectiveTime\tactive\t.*)",
    re.IGNORECASE,
)
_NUMBERS = [
    "conceptid",
    "sourceid",
    "destinationid",
    "typeid",
    "refsetid",
    "referencedcomponentid",
    "targetcomponentid",
    "definitionstatusid",
    "acceptabilityid",
    "relationshipgroup",
    "mapgroup",
]
# Other fields may be left off the end of a row.
_NEEDED = [
    *("conceptid", "term", "sourceid", "destinationid", "typeid"),
    *("refsetid", "referencedcomponentid", "owlexpression"),
]
_EXTRA = "beyond the header"


def read_rows(file: File, skipped: Counter[str]) -> tuple[list[str], pl.DataFrame]:
    """The header as written, and the rows as text under lower-case names, with their `line`."""
    content = file.read()
    if not (found := HEADER.match(content)):
        cause = "lacks RF2's header (id, effectiveTime, active, ...)" if content else "is empty"
        raise FileError(file, f"{cause}. Get a new copy of the release.", 1)
    header = found[1].decode(errors="replace").split()
    names = [name.lower() for name in header]
    header_line = content.count(b"\n", 0, found.end()) + 1
    if len(set(names) - {"line"}) < len(names):
        raise FileError(file, "the header repeats a column.", header_line)
    try:
        rows = pl.read_csv(
            content,
            has_header=False,
            skip_lines=header_line - 1,
            separator="\t",
            quote_char=None,  # quotes in terms are literal
            schema=dict.fromkeys([*names, _EXTRA], pl.String),
            missing_columns="insert",
            truncate_ragged_lines=True,
        )
    except pl.exceptions.PolarsError as error:
        file.text()  # names the line, if the cause is the encoding
        raise FileError(file, f"cannot be read as RF2 ({str(error).splitlines()[0]}).") from None
    rows = rows.with_row_index("line", header_line).slice(1)
    first = pl.col(names[0]).fill_null("")
    blank = (first.str.strip_chars() == "") & pl.col("active").is_null()
    ignored = rows.select(blank | first.str.starts_with("#")).to_series()
    if ignored.any():
        rows = rows.filter(~ignored)
    if not content.endswith(b"\n"):
        _check_end(file, content, names)
    _check_fields(file, rows, names)
    for name in set(_NEEDED).intersection(names):
        if lacking := rows[name].null_count():
            skipped[f"rows of {file.basename} with no {header[names.index(name)]}"] += lacking
            rows = rows.drop_nulls(name)
    return header, rows.drop(_EXTRA)


def _check_end(file: File, content: bytes, names: list[str]) -> None:
    """Every line of a release is terminated. Let the last off only if it is plainly whole."""
    last = content[content.rfind(b"\n") + 1 :].decode(errors="replace").rstrip("\r")
    fields = last.split("\t")
    if last.startswith("#") or not last.strip() or fields[0].lower() == names[0]:
        return
    size = len(fields[-1])
    cut_id = names[-1].endswith("id") and (size < 6 or (size < 18 and is_rounded_sctid(fields[-1])))
    cut_axiom = names[-1] == "owlexpression" and not 0 < last.count("(") <= last.count(")")
    if len(fields) < len(names) or cut_id or cut_axiom:
        cause = "is truncated: it ends in the middle of a row. Get a new copy of the release."
        raise FileError(file, cause, content.count(b"\n") + 1)


def _check_fields(file: File, rows: pl.DataFrame, names: list[str]) -> None:
    def not_a(dtype: type[pl.DataType], name: str) -> pl.Expr:
        return pl.col(name).is_not_null() & pl.col(name).cast(dtype, strict=False).is_null()

    faults = {
        "the row has more fields than the header.": pl.col(_EXTRA).is_not_null(),
        "`active` is '{active}', not 0 or 1.": ~pl.col("active").fill_null("").is_in(["0", "1"]),
        "effectiveTime is '{effectivetime}', not YYYYMMDD.": not_a(pl.Int32, "effectivetime"),
    }
    is_concept = "definitionstatusid" in names
    for name in names:
        if name in _NUMBERS or (name == "id" and is_concept):
            cause = (
                f"{name} is '{{{name}}}', not a whole number. If a spreadsheet has rounded the "
                "ids, use the release's own file."
            )
            faults[cause] = not_a(pl.Int32 if name.endswith("group") else pl.UInt64, name)
    if is_concept:
        faults["the concept has no id."] = pl.col(names[0]).is_null()
    for cause, wrong in faults.items():
        refuse(file, rows, wrong, cause)
