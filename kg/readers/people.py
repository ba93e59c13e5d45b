"""Age and sex as records spell them."""

import re

import polars as pl

from medkin.ontology.cells import Cells

SEXES = {
    **dict.fromkeys(("female", "f", "woman", "w", "girl"), "female"),
    **dict.fromkeys(("male", "m", "man", "boy"), "male"),
    **dict.fromkeys(("other", "o", "x", "intersex", "non binary", "nonbinary"), "other"),
    **dict.fromkeys(("u", "unknown/invalid", "not stated", "not specified", "prefer not to say")),
}
DAYS_A_YEAR = 365.25
OLDEST = 130

_PER_YEAR = {
    r"y|yo|y/o|yrs?|years?": 1.0,
    r"mos?|months?": 12.0,
    r"w|wks?|weeks?": DAYS_A_YEAR / 7,
    r"d|days?": DAYS_A_YEAR,
    r"hours?": DAYS_A_YEAR * 24,
    r"minutes?": DAYS_A_YEAR * 24 * 60,
}
_AMOUNT = r"(\d{1,6}(?:\.\d+)?)"
_ISO_DURATION = re.compile(
    rf"p(?=[\dt])(?:{_AMOUNT}y)?(?:{_AMOUNT}m)?(?:{_AMOUNT}w)?(?:{_AMOUNT}d)?(?:t[\d.hms]+)?"
)


def years(age: str, *, upper_limit: bool = False) -> float | None:
    """The years in `18`, `6 Months` or `P6Y2M`; None if it is no age.

    People stay "65 Years" old until they are 66, so an `upper_limit` is one unit later.
    """
    age = age.strip().lower()
    if iso := _ISO_DURATION.fullmatch(age):
        parts = zip(iso.groups(), _PER_YEAR.values(), strict=False)
        return sum(float(amount or 0) / per_year for amount, per_year in parts)
    if spelt := re.fullmatch(rf"{_AMOUNT}[ -]*([a-z/]*?)([ -]old)?", age):
        for unit, per_year in _PER_YEAR.items():
            if re.fullmatch(unit, spelt[2] or "y"):
                return (float(spelt[1]) + upper_limit) / per_year
    return None


def ages(cells: Cells, column: str, *, upper_limit: bool = False) -> pl.Series:
    """A column of ages in years. De-identified `>89` and `90+` are 90."""
    plain = cells.numbers(column, strict=False)
    written = cells.stated(column).str.replace(r"^(> ?89|(>=|≥) ?90|90 ?\+)$", "90")
    spelt = {
        each: years(each, upper_limit=upper_limit)
        for each in written.filter(plain.is_null()).drop_nulls().unique()
    }
    found = plain + upper_limit
    if spelt:
        found = found.fill_null(
            written.replace_strict(spelt, default=None, return_dtype=pl.Float64)
        )
    cause = "is not an age. Write years as a number, or give the unit, as in '6 months'."
    cells.refuse(column, (written.is_not_null() & found.is_null()) | (found < 0), cause)
    return found


def sexes(cells: Cells, column: str) -> pl.Series:
    return cells.choices(column, SEXES, "a sex. Write female, male or other").cast(pl.String)
