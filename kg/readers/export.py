"""A database's export: a set of tables that are told apart by their columns or names."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

import polars as pl

from medkin.kg.readers.cohort import unread
from medkin.kg.records import Records
from medkin.ontology.cells import Cells
from medkin.ontology.errors import FileError
from medkin.ontology.files import File
from medkin.ontology.sheets import Sheet, peek

_WHOLE = re.compile(r"(id|version|ndc|iserror|^code)$", re.IGNORECASE)


class Export:
    """The tables of one schema among some files. A table may come in several parts."""

    def __init__(
        self, files: list[File], columns: dict[str, str], belongs: Callable[[Sheet], bool]
    ) -> None:
        """`columns` gives, separated by spaces, the columns by which each table is known.

        `belongs` says whether any other table is part of the export, although it is not read.
        """
        self.tables: dict[str, list[Sheet]] = defaultdict(list)
        self.others: list[Sheet] = []
        self.files: list[File] = []
        for file in files:
            found: dict[str | None, tuple[str, Sheet]] = {}
            for name, needed in columns.items():
                for sheet in peek(file, *needed.split()):
                    found.setdefault(sheet.worksheet, (name, sheet))
            for name, sheet in found.values():
                self.tables[name].append(sheet)
            others = [s for s in peek(file) if s.worksheet not in found and belongs(s)]
            self.others += others
            self.files += [file] if found or others else []

    def has(self, *tables: str) -> bool:
        return any(self.tables[name] for name in tables)

    def require(self, files: list[File], what: str) -> None:
        """Refuse files that were named as this format but are not."""
        if not any(self.tables.values()):
            raise FileError(files[0], f"has none of the columns of {what} table.")

    def read(self, table: str, /, **columns: str) -> list[Cells]:
        """Each part of a table. Databases write a missing value as NULL or \\N."""
        parts = []
        for sheet in self.tables[table]:
            # Athena's own tables are tab-separated and have no quoting.
            quotes = (
                not (table == "concept" and sheet.separator == "\t") or sheet.file.head[:1] == b'"'
            )
            cells = sheet.read(quotes=quotes, **columns)
            cell = pl.col(list(cells.headers))
            frame = cells.frame.with_columns(pl.when(~cell.is_in(["NULL", "\\N"])).then(cell))
            # pandas saves a column of whole numbers as 9.0 once one of them is missing.
            whole = [key for key, header in cells.headers.items() if _WHOLE.search(header)]
            frame = frame.with_columns(pl.col(whole).str.strip_suffix(".0"))
            if "patient" in columns:
                frame = frame.with_columns(replace(cells, frame=frame).ids("patient"))
            parts.append(replace(cells, frame=frame))
        return parts

    def frame(
        self, table: str, /, *, dates: str = "", numbers: str = "", **columns: str
    ) -> pl.DataFrame:
        """A whole table, empty if it is absent, with the named columns typed."""
        empty = Cells("", pl.DataFrame(schema=dict.fromkeys(["line", *columns], pl.String)), {})
        return pl.concat(
            cells.frame.with_columns(
                *(cells.dates(name).alias(name) for name in dates.split()),
                *(cells.numbers(name).alias(name) for name in numbers.split()),
            ).drop("line")
            for cells in self.read(table, **columns) or [empty]
        )

    def unread(self) -> Records:
        return Records.concat(map(unread, self.others))


def is_named(sheet: Sheet, tables: str) -> bool:
    """Whether a sheet is called one of the space-separated names, perhaps with a part number."""
    return re.sub(r"[\W_\d]+$", "", sheet.name) in tables.split()
