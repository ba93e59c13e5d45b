"""How results travel: as lists that also display as tables, JSON, CSV and data frames."""

import csv
import html
import io
import re
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, is_dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

import orjson

from medkin.ontology.errors import InputError, MedkinWarning

if TYPE_CHECKING:
    import polars as pl

_Row = TypeVar("_Row")
_SHOWN_ROWS = 100


class Rows(list[_Row]):
    """A list of results. `warnings` says what it leaves out."""

    def __init__(
        self, rows: Iterable[_Row] = (), warnings: Iterable[str] = (), columns: Iterable[str] = ()
    ) -> None:
        super().__init__(rows)
        self.warnings = list(warnings)
        self.columns = list(columns)  # for a result that has no rows to tell them
        for message in self.warnings:
            warn(message)

    def to_frame(self) -> "pl.DataFrame":
        """As a polars data frame, whose `to_pandas()` gives a pandas one."""
        import polars as pl

        if not self:
            return pl.DataFrame(schema=self.columns)
        return pl.DataFrame(plain(self), infer_schema_length=None, strict=False)

    def _repr_html_(self) -> str:
        notes = "".join(f"<p>{html.escape(message)}</p>" for message in self.warnings)
        return _html_table(self, len(self)) + notes


class Result:
    """A dataclass that is a whole answer. In a notebook it shows as its fields and their tables."""

    def to_frame(self) -> "pl.DataFrame":
        """As a polars data frame of one row. `Rows(result.field).to_frame()` tabulates a list."""
        return Rows([self]).to_frame()

    def _repr_html_(self) -> str:
        lines = []
        for name in (each.name for each in fields(cast(Any, self)) if each.repr):
            value = getattr(self, name)
            if isinstance(value, Result):
                shown = value._repr_html_()
            elif isinstance(value, list) and value and _is_record(value[0]):
                shown = _html_table(value, len(value))
            elif hasattr(value, "shape"):
                shown = f"<pre>{html.escape(str(value))}</pre>"
            elif isinstance(value, list) and len(value) > _SHOWN_ROWS:
                first = cell_text(plain(value[:_SHOWN_ROWS]))
                shown = f"{html.escape(first)}; … ({len(value):,} in all)"
            else:
                shown = html.escape(cell_text(plain(value)))
            if shown:
                lines.append(f'<tr><th>{name}</th><td style="text-align:left">{shown}</td></tr>')
        return f"<table>{''.join(lines)}</table>"


@dataclass(frozen=True)
class Page(Result, Generic[_Row]):
    """A stretch of a long list."""

    total: int
    rows: list[_Row]

    def to_frame(self) -> "pl.DataFrame":
        return Rows(self.rows).to_frame()

    def _repr_html_(self) -> str:
        return _html_table(self.rows, self.total)


def _is_record(value: object) -> bool:
    return is_dataclass(value) or isinstance(value, dict)


def _html_table(rows: list[Any], total: int) -> str:
    header, *body = grid(rows[:_SHOWN_ROWS] or rows)
    lines = [
        "".join(f"<{tag}>{html.escape(cell_text(cell))}</{tag}>" for cell in row)
        for tag, row in [("th", header), *(("td", row) for row in body)]
    ]
    count = "" if 0 < len(body) == total else f"<p>{len(body)} of {total:,} rows</p>"
    return f"<table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>{count}"


def warn(message: str) -> None:
    warnings.warn(message, MedkinWarning, stacklevel=3)


def check_count(k: int, name: str = "k") -> int:
    """Refuse a number of results that is not positive."""
    if k < 1:
        raise InputError(f"{name} must be 1 or more, not {k}.")
    return k


def window(k: int, offset: int) -> slice:
    """The k results from `offset` on."""
    if offset < 0:
        raise InputError(f"offset must be 0 or more, not {offset}.")
    return slice(offset, offset + check_count(k))


def to_json(result: object, *, indent: bool = False) -> bytes:
    """Dataclasses, arrays and dates as JSON. NaN, which is no score, becomes null."""
    options = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS
    return orjson.dumps(result, _fallback, options | (orjson.OPT_INDENT_2 if indent else 0))


def plain(result: object) -> Any:
    """A result as dictionaries, lists, text and numbers."""
    return orjson.loads(to_json(result))


def grid(rows: object) -> list[list[Any]]:
    """A header and a line for each of some results, or for one."""
    data = plain(rows)
    records = [
        row if isinstance(row, dict) else {"value": row}
        for row in (data if isinstance(data, list) else [data])
    ]
    header = list(dict.fromkeys(name for record in records for name in record))
    header = header or getattr(rows, "columns", [])
    return [header, *([record.get(name) for name in header] for record in records)]


def cell_text(value: object) -> str:
    """A value as people read it in a table."""
    if isinstance(value, Mapping):
        if "id" in value and "label" in value and len(value) == 2:
            return f"{value['id']} {value['label'] or ''}".strip()
        return ", ".join(f"{k}: {cell_text(v)}" for k, v in value.items() if v not in (None, []))
    if isinstance(value, list):
        return "; ".join(map(cell_text, value))
    if isinstance(value, float):
        return f"{value:.5f}".rstrip("0").rstrip(".")
    return "" if value is None else str(value)


def to_csv(lines: Iterable[Iterable[Any]]) -> str:
    """CSV in which a spreadsheet finds no formula."""
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows(map(_spreadsheet_cell, line) for line in lines)
    return out.getvalue()


def _spreadsheet_cell(value: object) -> object:
    if isinstance(value, dict | list):
        return to_json(value).decode()
    if isinstance(value, str) and re.match(r"\s*(?!-\d+$)[=+\-@]|[\t\r]", value):
        return f"'{value}"
    return value


def _fallback(value: Any) -> Any:
    if hasattr(value, "tolist"):  # an array that is not contiguous
        return value.tolist()
    return list(value) if isinstance(value, tuple | set | frozenset) else str(value)
