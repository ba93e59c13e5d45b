"""Dates, numbers and yes/no as people spell them. What could mean two things is refused."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import NoReturn

import polars as pl

from medkin.ontology.delimited import LINE
from medkin.ontology.errors import FileError

# Only in typed columns. In text, "None" and "NA" may be real values.
MISSING = ["na", "n/a", "#n/a", "nan", "nat", "null", "none", "unknown", "-", "--", "–", "—", "?"]
MISSING += [".", "\\n", "<na>", "unk", "missing"]
YES_NO = dict.fromkeys(("yes", "y", "true", "t", "1", "1.0", "x", "✓"), True)
YES_NO |= dict.fromkeys(("no", "n", "false", "f", "0", "0.0"), False)

_MONTHS = "january february march april may june july august september october november december"
_FILLER = r"(?<=\d)(st|nd|rd|th)\b|\bof\b|^(mon|tue|wed|thu|fri|sat|sun)\w*"
_TIME = r"(?i)(T|,? +)\d\d?:\d\d.*$"
_POINT = r"^[-+]?(\d+|[1-9]\d{0,2}(,\d{3})+)?(\.\d*)?([eE][-+]?\d+)?$"
_COMMA = r"^[-+]?(\d+|[1-9]\d{0,2}(\.\d{3})+)?(,\d+)?([eE][-+]?\d+)?$"


@dataclass(frozen=True)
class Cells:
    """A table's text, and the means to type its columns with errors that give the place."""

    source: str
    frame: pl.DataFrame  # `line`, then the columns asked for
    headers: Mapping[str, str]  # as written, for the columns that the file has
    decimal_point: bool = True  # whether the format itself says that 1.234 is below two

    def __getitem__(self, column: str) -> pl.Series:
        return self.frame[column]

    def __len__(self) -> int:
        return self.frame.height

    def refuse(self, column: str, where: pl.Series, cause: str) -> None:
        """Raise for the first row in `where`, if any, showing that one cell."""
        if where.any():
            self._fail(column, where.arg_true()[0], cause)

    def _fail(self, column: str, row: int, cause: str) -> NoReturn:
        value = self[column][row]
        cell = "the cell" if value is None else repr(value[:40])
        place = f"{cell} in column {self.headers.get(column, column)!r}"
        raise FileError(self.source, f"{place} {cause}", self[LINE][row])

    def required(self, column: str) -> pl.Series:
        self.refuse(column, self[column].is_null(), "is empty. Fill it in, or remove the row.")
        return self[column]

    def ids(self, column: str) -> pl.Series:
        """A column that identifies each row's patient or trial."""
        written = self.required(column).unique()
        faults = {
            r"^\d[.,]\d+E\+\d+$": "was rounded by a spreadsheet. Export the ids again, as text.",
            r"(?i)^(grand |sub)?totals?\b": "starts a row of totals. Remove the row.",
        }
        for shape, cause in faults.items():
            if written.str.contains(shape).any():
                self.refuse(column, self[column].str.contains(shape), cause)
        if written.str.contains(r"^-?\d+\.0$").all():  # as pandas saves whole numbers
            return self[column].str.strip_suffix(".0")
        return self[column]

    def stated(self, column: str) -> pl.Series:
        """The column, with marks such as NA made null."""
        cell = pl.col(column)
        marked = cell.str.to_lowercase().is_in(MISSING)
        return self.frame.select(pl.when(~marked).then(cell)).to_series()

    def choices(self, column: str, meanings: Mapping[str, object], expected: str) -> pl.Series:
        """Each cell's meaning, looked up in lower case."""
        words = self[column].str.normalize("NFKC").str.to_lowercase()
        words = words.str.replace_all(r"[\s_-]+", " ").str.strip_suffix(".")
        known = words.is_in(list(meanings))
        self.refuse(column, ~known & self.stated(column).is_not_null(), f"is not {expected}.")
        return words.replace_strict(meanings, default=None)

    def flags(self, column: str) -> pl.Series:
        return self.choices(column, YES_NO, "yes or no").cast(pl.Boolean)

    def numbers(self, column: str, *, strict: bool = True) -> pl.Series:
        """Floats. Unless `strict`, text that is no number at all (`<5`, `positive`) is null."""
        text = self[column]
        numbers = text.cast(pl.Float64, strict=False)
        if numbers.null_count() > text.null_count() or not self.decimal_point:
            numbers = self._spelt_numbers(column)
        numbers = numbers.set(~numbers.is_finite().fill_null(True), None)
        if strict and numbers.null_count() > text.null_count():
            wrong = numbers.is_null() & self.stated(column).is_not_null()
            self.refuse(column, wrong, "is not a number. Write it as in 12.5, or leave it empty.")
        return numbers

    def _spelt_numbers(self, column: str) -> pl.Series:
        written = self[column].drop_nulls().unique()
        text = written.str.replace_many(list("０１２３４５６７８９．，−"), list("0123456789.,-"))
        text = text.str.replace_all(r"(\d)[\s'’](\d{3})\b", "$1$2")
        text = text.str.replace_all(r"(\d)[\s'’](\d{3})\b", "$1$2")  # matches cannot overlap
        point, comma = (
            text.set(~text.str.contains(shape), None)
            .str.replace_all(grouping, "", literal=True)
            .str.replace(",", ".")
            .cast(pl.Float64, strict=False)
            for shape, grouping in ((_POINT, ","), (_COMMA, "."))
        )
        uses_point = (point.is_not_null() & comma.is_null()).any()
        uses_comma = (comma.is_not_null() & point.is_null()).any()
        if uses_point == uses_comma:
            unsure = (point != comma).fill_null(False)
            if self.decimal_point and not uses_comma:
                unsure &= text.str.contains(",")
            self.refuse(
                column,
                self[column].is_in(written.filter(unsure).implode()),
                "could hold a decimal mark or a thousands separator. "
                "Write it without grouping, or with one more decimal, as in 1234 or 1.2340.",
            )
        first, second = (comma, point) if uses_comma else (point, comma)
        return _looked_up(self[column], written, first.fill_null(second))

    def dates(self, column: str) -> pl.Series:
        """Dates, less any time of day. A year or a month alone stands for its first day."""
        text = self[column]
        if not (~text.str.contains(r"^[12]\d{3}-\d\d-\d\d($|[T ]\d)")).any():
            days = text.str.head(10).str.to_date("%Y-%m-%d", strict=False)
            if days.null_count() == text.null_count():
                return days
        text = self.stated(column).str.replace(_TIME, "")
        written = text.drop_nulls().unique(maintain_order=True)
        both = [readings(each) for each in written]
        day_first = any(day and not month for day, month in both)
        month_first = any(month and not day for day, month in both)
        days_read = []
        for each, (day, month) in zip(written, both, strict=True):
            if not day and not month:
                self.refuse(column, text == each, f"{_why_no_date(each)} Write it as YYYY-MM-DD.")
            # Only day-first countries write 01.02.2024.
            unsettled = day_first == month_first and (day_first or "." not in each)
            if day and month and day != month and unsettled:
                cause = f"could be {day} or {month}. Write dates as YYYY-MM-DD."
                self.refuse(column, text == each, cause)
            days_read.append((month or day) if month_first else (day or month))
        return _looked_up(text, written, pl.Series(days_read, dtype=pl.Date))


def _looked_up(cells: pl.Series, written: pl.Series, values: pl.Series) -> pl.Series:
    return cells.replace_strict(written, values, default=None).cast(values.dtype)


def readings(text: str) -> tuple[date | None, date | None]:
    """A date read day first and month first. Both are the same where the order is plain."""
    if re.fullmatch(r"[12]\d{7}", text):
        text = f"{text[:4]}-{text[4:6]}-{text[6:]}"
    parts = re.findall(r"[0-9]+|[^\W\d]+", re.sub(_FILLER, "", text.lower()))
    numbers = [part for part in parts if part.isdecimal()]
    words = [part for part in parts if not part.isdecimal()]
    years = [part for part in numbers if len(part) == 4]
    rest = [int(part) for part in numbers if len(part) <= 2]
    if len(years) != 1 or len(rest) != len(numbers) - 1 or len(parts) > 3 or len(words) > 1:
        return None, None
    year = int(years[0])
    if words:
        months = [n for n, name in enumerate(_MONTHS.split(), 1) if name.startswith(words[0])]
        day = _date(year, months[0], *rest) if len(months) == 1 else None
    elif len(rest) == 2 and numbers[0] != years[0]:
        return _date(year, rest[1], rest[0]), _date(year, *rest)
    else:
        day = _date(year, *rest)
    return day, day


def _date(year: int, month: int = 1, day: int = 1) -> date | None:
    try:
        return date(year, month, day)
    except ValueError:
        return None


def _why_no_date(text: str) -> str:
    if re.fullmatch(r"\d{5}([.,]\d+)?", text):
        return "looks like a spreadsheet's count of days, which may start in 1900 or 1904."
    if re.fullmatch(r"\d\d?\W+\w+\W+\d\d", text):
        return "has a two-digit year, which leaves the century open."
    return "is not a date."
