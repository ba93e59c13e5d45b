"""Results on standard output, and everything else on standard error."""

import re
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from medkin.results import cell_text, grid, plain, to_csv, to_json
from medkin.services.cli.options import Format

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


@dataclass(frozen=True)
class Brief:
    """A result whose table shows less than its JSON: `table` may be other rows, or plain text."""

    result: object
    table: object


def say(message: str) -> None:
    print(_CONTROL.sub(" ", message), file=sys.stderr)


def show(result: object, format: Format = Format.table) -> None:
    if isinstance(result, Brief):
        result = result.table if format is Format.table else result.result
    if result is None:
        return
    if format is Format.json:
        print(to_json(result, indent=True).decode())
    elif format is Format.csv:
        sys.stdout.write(to_csv(grid(result)))
    else:
        print(_CONTROL.sub(" ", text_of(result)))


def text_of(result: object) -> str:
    """Rows as a table, and one result as its fields."""
    if isinstance(result, str):
        return result
    data = plain(result)
    if isinstance(data, dict):
        return "\n".join(_fields(data))
    return "\n".join(_table(grid(data)) if data != [] else ["No results."])


def _fields(record: dict[str, Any]) -> Iterator[str]:
    filled = {name: value for name, value in record.items() if value not in (None, [], {})}
    tables = {n: v for n, v in filled.items() if isinstance(v, list) and isinstance(v[0], dict)}
    width = max(map(len, filled), default=0)
    for name, value in filled.items():
        if name not in tables:
            yield f"{name:{width}}  {cell_text(value)}"
    for name, rows in tables.items():
        yield f"\n{name}"
        yield from (f"  {line}" for line in _table(grid(rows)))


def _table(lines: list[list[Any]]) -> Iterator[str]:
    cells = [[" ".join(cell_text(cell).split()) for cell in line] for line in lines]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    if sys.stdout.isatty():  # a pipe gets every character
        room = shutil.get_terminal_size().columns - 2 * len(widths)
        while sum(widths) > room and max(widths) > 24:
            widths[widths.index(max(widths))] = max(24, max(widths) * 9 // 10)
    for line in [cells[0], ["-" * width for width in widths], *cells[1:]]:
        fitted = zip(line, widths, strict=True)
        yield "  ".join(c.ljust(w) if len(c) <= w else f"{c[: w - 1]}…" for c, w in fitted).rstrip()
