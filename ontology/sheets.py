"""Users' tables (delimited text, Excel workbooks, Parquet), read as text with line numbers.

A column is asked for by its usual names, such as "patient_id|subject_id"; the earliest name found
wins, and case, spaces and punctuation do not count. The header is the row that holds the needed
columns, so titles and comments above it need no guessing.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from weakref import WeakKeyDictionary

import fastexcel
import polars as pl

from medkin.ontology.cells import Cells
from medkin.ontology.delimited import LINE, Layout, read_rows
from medkin.ontology.errors import FileError
from medkin.ontology.files import File

SEPARATORS = ",\t;|"
MAX_TITLE_ROWS = 30
_WORKBOOKS = (".xlsx", ".xls")
_JSON = (".json", ".jsonl", ".ndjson")
_MARKUP = rb"(\xef\xbb\xbf)?\s*(<|\{|\[\s*\{)"


def fold(header: str) -> str:
    return re.sub(r"[\W_]", "", header.casefold())


@dataclass(frozen=True)
class Sheet:
    """A table's header and where it is. No row has been read yet."""

    file: File
    headers: tuple[str, ...]  # as written
    line: int = 0  # the header's last line
    separator: str | None = None
    worksheet: str | None = None

    def __str__(self) -> str:
        return f"{self.file}, sheet {self.worksheet}" if self.worksheet else str(self.file)

    @property
    def name(self) -> str:
        """What the user called the table, in lower case."""
        return (self.worksheet or self.file.stem).lower()

    def column(self, names: str) -> str | None:
        """The header, as written, of the column with one of these names."""
        if names in self.headers:
            return names
        found = {fold(header): header for header in self.headers if header}
        return next((found[name] for name in map(fold, names.split("|")) if name in found), None)

    def has(self, *needed: str) -> bool:
        return all(self.column(names) for names in needed)

    def read(self, *, quotes: bool = True, **columns: str) -> Cells:
        """The columns under the keywords' names, stripped. Empty cells and absent columns are null.

        `quotes=False` is for formats in which a quotation mark is an ordinary character.
        """
        headers = {key: found for key, names in columns.items() if (found := self.column(names))}
        lowered = [header.lower() for header in self.headers]
        for header in headers.values():
            if lowered.count(header.lower()) > 1:
                raise FileError(self, f"two columns are named {header!r}. Rename one.", self.line)
        places = {key: self.headers.index(header) for key, header in headers.items()}
        rows = self._rows(sorted({*places.values()}) or [0], quotes)
        cells = {key: _stripped(pl.col(str(place))) for key, place in places.items()}
        rows = rows.select(LINE, **{k: cells.get(k, pl.lit(None, pl.String)) for k in columns})
        if len(headers) > 1:  # files that were joined end to end repeat their header
            rows = rows.remove(*(pl.col(key) == header for key, header in headers.items()))
        return Cells(str(self), rows, headers, decimal_point=self.separator in (None, ","))

    def _rows(self, places: list[int], quotes: bool) -> pl.DataFrame:
        if self.separator:
            layout = Layout(self.separator, self.line, len(self.headers), quotes)
            return read_rows(self.file, layout, places)
        with _unreadable(self.file):
            if self.worksheet:
                grid = _grid(fastexcel.read_excel(self.file.read()), self.worksheet)
            else:
                grid = pl.read_parquet(self.file.read())
            cells = [_as_text(grid.to_series(place)).alias(str(place)) for place in places]
        filled = grid.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
        return pl.DataFrame(cells).with_row_index(LINE, 1).filter(filled, pl.col(LINE) > self.line)


def peek(file: File, *needed: str) -> list[Sheet]:
    """The file's tables that have all the needed columns: at most one, except in a workbook."""
    if file not in _candidates:
        _candidates[file] = [
            [({*map(fold, row[0])}, row) for row in table] for table in _possible_headers(file)
        ]
    wanted = [set(map(fold, names.split("|"))) for names in needed]
    found = []
    for table in _candidates[file]:
        if fitting := [row for folded, row in table if all(names & folded for names in wanted)]:
            found.append(Sheet(file, *max(fitting, key=lambda row: sum(map(bool, row[0])))))
    return found


def require(file: File, *needed: str) -> list[Sheet]:
    """As `peek`, but a file with no such table is an error that names the columns."""
    if found := peek(file, *needed):
        return found
    if not _is_binary_table(file):
        file.text()
    names = " and ".join(repr(names.split("|")[0]) for names in needed)
    raise FileError(file, f"has no header row with {names}. Add one, or rename the columns.")


def worksheets(file: File) -> list[str]:
    """The names of a workbook's sheets that hold anything."""
    return [sheet.worksheet for sheet in peek(file) if sheet.worksheet]


_Header = tuple[tuple[str, ...], int, str | None, str | None]
# Every reader peeks at every file, and opening a workbook is slow.
_candidates: WeakKeyDictionary[File, list[list[tuple[set[str], _Header]]]] = WeakKeyDictionary()


def _is_binary_table(file: File) -> bool:
    return file.suffix in _WORKBOOKS or file.head.startswith(b"PAR1")


def _possible_headers(file: File) -> Iterator[list[_Header]]:
    """For each table in the file, the rows that could be its header."""
    if file.suffix in _WORKBOOKS:
        with _unreadable(file):
            book = fastexcel.read_excel(file.read())
            for name in book.sheet_names:
                rows = enumerate(_grid(book, name, MAX_TITLE_ROWS).rows(), 1)
                yield [(_trimmed(row), line, None, name) for line, row in rows if any(row)]
    elif file.head.startswith(b"PAR1"):
        with _unreadable(file), file.opener() as stream:
            yield [(_trimmed(pl.read_parquet_schema(stream)), 0, None, None)]
    elif file.suffix not in _JSON and not re.match(_MARKUP, file.head):
        text = file.head.decode("utf-8-sig", "replace")
        yield [row for each in SEPARATORS for row in islice(_top_rows(text, each), MAX_TITLE_ROWS)]


def _top_rows(text: str, separator: str) -> Iterator[_Header]:
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    for row in rows:
        headers = _trimmed(row)
        comment = headers and headers[0].startswith("#") and (len(headers) == 1 or ":" in row[0])
        # Split by the wrong separator, "patient;id" would fold to one column, patient_id.
        unsplit = len(headers) == 1 and any(other in headers[0] for other in SEPARATORS)
        if headers and not comment and not unsplit:
            yield headers, rows.line_num, separator, None


def _trimmed(row: Iterable[str | None]) -> tuple[str, ...]:
    headers = [(cell or "").strip() for cell in row]
    while headers and not headers[-1]:
        headers.pop()
    return tuple(headers)


def _grid(book: fastexcel.ExcelReader, name: str, rows: int | None = None) -> pl.DataFrame:
    sheet = book.load_sheet(name, header_row=None, skip_rows=0, n_rows=rows, dtypes="string")
    return sheet.to_polars()


def _as_text(column: pl.Series) -> pl.Series:
    if isinstance(column.dtype, pl.List):
        return column.cast(pl.List(pl.String)).list.join(";")
    if column.dtype.is_float():  # pandas stores ids and codes as floats once one is missing
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.String)


def _stripped(cell: pl.Expr) -> pl.Expr:
    text = cell.str.strip_chars()
    return pl.when(text != "").then(text)


@contextmanager
def _unreadable(file: File) -> Iterator[None]:
    try:
        yield
    except (fastexcel.FastExcelError, pl.exceptions.PolarsError, OSError):
        kind = "an Excel workbook" if file.suffix in _WORKBOOKS else "a Parquet table"
        cause = f"cannot be read as {kind} of plain cells. It may be cut short or locked"
        raise FileError(file, f"{cause}: save it again, or as CSV.") from None
