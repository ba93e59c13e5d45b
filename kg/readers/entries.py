"""The codes in a plain table's cells as facts, with what the row says about them."""

import re
from datetime import date

import polars as pl

from medkin.kg.readers.cohort import vocabulary
from medkin.kg.readers.columns import Codes, assertion_named, kind_named
from medkin.ontology.cells import MISSING, YES_NO, Cells
from medkin.ontology.identifiers import prefix_of

_STATES = {
    "active": "active|current|ongoing|chronic|recurrence|relapse|in progress",
    "resolved": "resolved|inactive|remission|in remission|past|history|historical|history of|"
    "stopped|discontinued|completed|ended",
    "absent": "absent|refuted|excluded|ruled out|negated|negative|denied|not|no|false|not present|"
    "not done|not taken|cancelled|canceled",
    "family": "family|family history|fh|fhx",
    "uncertain": "uncertain|suspected|possible|probable|provisional|unconfirmed|differential|"
    "rule out|planned|intended|on hold|pending|hypothetical",
    "error": "error|entered in error|erroneous|deleted|void",
    "present": "present|confirmed|affirmed|positive|observed|yes|true|final|amended|corrected|"
    "preliminary|done|normal|abnormal|high|low",
}
STATES = {word: state for state, words in _STATES.items() for word in words.split("|")}
NOT_PRESENT = ["error", "family", "absent", "uncertain"]  # the earlier outweighs the later

_NO = [*(word for word, yes in YES_NO.items() if not yes), *_STATES["absent"].split("|")]
_KIND_OF_SYSTEM = {
    "LOINC": "lab",
    **dict.fromkeys(("HP", "MONDO", "OMIM", "ORPHA", "ICD10", "ICD10CM", "ICD9CM"), "condition"),
    **dict.fromkeys(("RXNORM", "NDC", "ATC"), "drug"),
    **dict.fromkeys(("CPT", "ICD10PCS", "ICD9PROC"), "procedure"),
}
_PREFIX = r"^([A-Za-z][\w-]*):"
_CODE = r"[^\s,]*\d[^\s,]*"


def details(cells: Cells) -> pl.DataFrame:
    """Each row's patient, dates, result and state. Columns that the table lacks cost nothing."""
    has = cells.headers
    typed = {
        "start": cells.dates,
        "end": cells.dates,
        "low": cells.numbers,
        "high": cells.numbers,
        "negated": cells.flags,
        "observed": cells.flags,
        "family": cells.flags,
        "system": cells.stated,
    }
    frame = cells.frame.select("patient", *(c for c in ("display", "unit", "kind") if c in has))
    frame = frame.with_columns(read(c).alias(c) for c, read in typed.items() if c in has)
    if "value" in has:
        value = cells.numbers("value", strict=False)
        frame = frame.with_columns(value=value, text=cells["value"].set(value.is_not_null(), None))
    if "range" in has and not {"low", "high"} & {*has}:
        frame = frame.hstack(_range(cells))
    expected = "a known status. Write active, resolved, refuted, suspected or entered-in-error"
    states = [cells.choices(c, STATES, expected) for c in ("status", "assertion") if c in has]
    said = [pl.lit(state).cast(pl.String) for state in states]
    if "negated" in has:
        said.append(pl.when("negated").then(pl.lit("absent")))
    if "family" in has:
        said.append(pl.when("family").then(pl.lit("family")))
    if "observed" in has:
        said.append(pl.when(~pl.col("observed")).then(pl.lit("absent")))
        said.append(pl.when(pl.col("observed").is_null()).then(pl.lit("uncertain")))
    status = _first_said(said, ["resolved", "active"])
    if "end" in has:
        status = status.fill_null(pl.when(pl.col("end") <= date.today()).then(pl.lit("resolved")))
    return frame.with_columns(assertion=_first_said(said, NOT_PRESENT), status=status)


def _first_said(said: list[pl.Expr], states: list[str]) -> pl.Expr:
    found = [pl.when(each == state).then(pl.lit(state)) for state in states for each in said]
    return pl.coalesce(*found, pl.lit(None, pl.String))


def _range(cells: Cells) -> pl.DataFrame:
    """`3.5-5.1`, `<200` or `>60`. Other text, such as `negative`, gives no range."""
    amount = r"(\d[\d.,]*)"
    shapes = {"low": rf"^(?:{amount}\s*(?:-|–|to)\s*\d|[>≥]=?\s*{amount})"}
    shapes["high"] = rf"^(?:\d[\d.,]*\s*(?:-|–|to)\s*{amount}|[<≤]=?\s*{amount})"
    ends = {}
    for end, shape in shapes.items():
        found = pl.coalesce(pl.col("range").str.extract(shape, group) for group in (1, 2))
        frame = cells.frame.with_columns(range=found)
        ends[end] = Cells(cells.source, frame, cells.headers, cells.decimal_point).numbers("range")
    return pl.DataFrame(ends)


def facts(rows: pl.DataFrame, written: pl.Series, column: Codes, table: str) -> pl.DataFrame:
    """One fact for each code in `written`, a column of the table whose `details` are `rows`."""
    absent = [name for name in ("system", "kind", "text") if name not in rows.columns]
    rows = rows.with_columns(*(pl.lit(None, pl.String).alias(c) for c in absent), code=written)
    distinct = written.drop_nulls().unique()
    labels = column.several and not distinct.str.contains(r"[;|\n]").any()
    pieces = {cell: _split(cell, labels=labels) for cell in distinct}
    if any(found != [cell] for cell, found in pieces.items()):
        split = pl.col("code").replace_strict(pieces, default=None, return_dtype=pl.List(pl.String))
        rows = rows.with_columns(split).explode("code")
    rows = rows.drop_nulls("code")

    # Kind and system are settled once for each distinct spelling.
    codes = rows["code"].unique()
    prefix = pl.col("code").replace_strict(codes, codes.str.extract(_PREFIX).fill_null(""))
    rows = rows.with_columns(pl.col("system", "kind").fill_null(""), prefix=prefix.cast(pl.String))
    keys = ["system", "kind", "prefix"]
    meanings = [
        (*key, *_meaning(key[0] or column.system, kind_named(key[1]) or column.kind, key[2], table))
        for key in rows.select(keys).unique().rows()
    ]
    schema = dict.fromkeys([*keys, "known_system", "known_kind"], pl.String)
    rows = rows.join(pl.DataFrame(meanings, schema, orient="row"), keys, maintain_order="left")

    kind, denied = pl.lit("condition"), pl.col("text").str.to_lowercase().is_in(_NO)
    if "value" in rows.columns:
        denied |= pl.col("value") == 0
        # With nothing but 0 and 1, the values say no and yes.
        if "unit" in rows.columns or not rows["value"].is_in([0.0, 1.0]).all():
            kind = pl.when(pl.col("value").is_not_null()).then(pl.lit("lab")).otherwise(kind)
    rows = rows.with_columns(system="known_system", kind=pl.col("known_kind").fill_null(kind))
    return rows.with_columns(
        assertion=pl.coalesce(
            "assertion",
            pl.when(denied, ~pl.col("kind").is_in(["lab", "observation"])).then(pl.lit("absent")),
            pl.lit(column.assertion or assertion_named(table) or "present"),
        )
    )


def _meaning(
    system: str | None, kind: str | None, prefix: str, table: str
) -> tuple[str | None, str | None]:
    """A row's system and kind. A drug's code in a table of allergies is still an allergy."""
    named, usual = kind_named(table), _KIND_OF_SYSTEM.get(prefix_of(system or prefix) or "")
    kind = kind or (named if named in ("allergy", "procedure") else usual or named)
    versions = {"9": "ICD9CM", "10": "ICD10PCS" if kind == "procedure" else "ICD10CM"}
    return system and vocabulary(versions.get(system, system), kind or ""), kind


def _split(cell: str, *, labels: bool) -> list[str]:
    """The codes in a cell. A comma may also belong to a label, or be a decimal mark."""
    if not re.search(r"[\s,;|\[]", cell):
        pieces = [cell]
    elif re.fullmatch(r"\[.*\]", cell):  # a list as Python or JSON writes it
        quoted = re.findall(r"""'([^']*)'|"([^"]*)\"""", cell)
        pieces = [a or b for a, b in quoted] or cell[1:-1].split(",")
    elif re.fullmatch(r"(https?|urn):\S+|[A-Za-z]?\d{1,3},\d{1,2}|\d,\d+[eE]\+?\d+", cell):
        pieces = [cell]
    elif re.fullmatch(r"\d+ *\|[^|]+\|", cell):  # SNOMED CT's `id |term|`
        pieces = [cell.partition("|")[0]]
    else:
        pieces = []
        for piece in map(str.strip, re.split(r"[;|\n]", cell)):
            if re.fullmatch(rf"{_CODE}([\s,]+(?=[^\s,]{{3}}){_CODE})+,?", piece):
                pieces += re.split(r"[\s,]+", piece)
            else:
                pieces += piece.split(",") if labels else [piece]
    # No vocabulary has 22298006.0, which is how pandas saves a long number.
    pieces = [re.sub(r"^(\d{5,})\.0$", r"\1", piece.strip()) for piece in pieces]
    return [p for p in pieces if p == "Na" or (p and p.lower() not in MISSING)]  # Na is sodium
