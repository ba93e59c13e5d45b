"""The rows of a delimited text file, each with its line number.

polars is fast, but pads short rows silently and reports no lines. So numpy first finds where the
rows of each block end, and any file that is not perfectly regular goes to the csv module instead.
"""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
import polars as pl
from numpy.typing import NDArray

from medkin.ontology.errors import FileError
from medkin.ontology.files import File

LINE = "line"
_QUOTE, _LF, _CR = b'"\n\r'

csv.field_size_limit(1 << 26)  # a cell may hold a whole clinical note


@dataclass(frozen=True)
class Layout:
    separator: str
    header_lines: int  # up to and including the header
    width: int
    quotes: bool  # False where a quotation mark is an ordinary character


class _IrregularError(Exception):
    pass


def read_rows(file: File, layout: Layout, columns: list[int]) -> pl.DataFrame:
    """The non-empty rows below the header. Columns are named by position, in ascending order."""
    empty = pl.DataFrame(schema=_schema(columns))
    try:
        return pl.concat([empty, *_regular_blocks(file, layout, columns)])
    except (_IrregularError, pl.exceptions.ComputeError):
        rows = _checked_rows(file, layout, columns)
        batches = iter(lambda: list(islice(rows, 100_000)), [])
        return pl.concat([empty, *(pl.DataFrame(b, empty.schema, orient="row") for b in batches)])


def _schema(columns: list[int]) -> dict[str, type[pl.DataType]]:
    return {LINE: pl.UInt32} | {str(column): pl.String for column in columns}


def _regular_blocks(file: File, layout: Layout, columns: list[int]) -> Iterator[pl.DataFrame]:
    chunks = file.chunks()
    *above, rest = next(chunks).split(b"\n", layout.header_lines)
    if len(above) < layout.header_lines or any(b"\r" in line[:-1] for line in above):
        raise _IrregularError
    line = layout.header_lines + 1
    for chunk in chain(chunks, [b"\n"]):
        block = rest + chunk
        ends, lines, filled = _find_rows(block, layout)
        rest = block[ends[-1] + 1 :]
        if filled.any():
            # With a header of its own, polars takes the width from that and not from a blank row.
            header = layout.separator.join(map(str, range(layout.width))).encode()
            cells = pl.read_csv(
                b"\n".join((header, memoryview(block)[: ends[-1] + 1])),
                columns=columns,
                separator=layout.separator,
                quote_char='"' if layout.quotes else None,
                infer_schema=False,
            )
            if cells.height != len(ends):
                raise _IrregularError
            starts = pl.Series(LINE, np.r_[0, lines[:-1]] + line, pl.UInt32)
            yield cells.insert_column(0, starts).filter(filled)
        line += int(lines[-1])
    if rest:
        raise _IrregularError


def _find_rows(
    block: bytes, layout: Layout
) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.bool_]]:
    """For each complete row: its last byte, the lines up to there, and whether it is not blank."""
    data = np.frombuffer(block, np.uint8, block.rfind(b"\n") + 1)
    separator = ord(layout.separator)
    ends, gaps = np.flatnonzero(data == _LF), np.flatnonzero(data == separator)
    lines = np.arange(1, len(ends) + 1)
    if layout.quotes and b'"' in block:
        is_quote = data == _QUOTE
        quotes = np.flatnonzero(is_quote)
        borders = [separator, _QUOTE, _LF, _CR]
        if not np.isin(np.r_[data[quotes[::2] - 1], data[quotes[1::2] + 1]], borders).all():
            raise _IrregularError
        quoted = np.logical_xor.accumulate(is_quote)
        lines, ends, gaps = lines[~quoted[ends]], ends[~quoted[ends]], gaps[~quoted[gaps]]
    fields = np.diff(np.searchsorted(gaps, ends), prepend=0) + 1
    length = np.diff(ends, prepend=-1) - 1 - (data[ends - 1] == _CR)
    filled = length >= fields
    if not len(ends) or (fields[filled] != layout.width).any():
        raise _IrregularError
    return ends, lines, filled


def _checked_rows(file: File, layout: Layout, columns: list[int]) -> Iterator[list[int | str]]:
    rows = csv.reader(
        islice(io.StringIO(file.text(), newline=""), layout.header_lines, None),
        delimiter=layout.separator,
        quoting=csv.QUOTE_MINIMAL if layout.quotes else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    line = layout.header_lines + 1
    try:
        for row in rows:
            if any(map(str.strip, row)):
                if len(row) < layout.width or any(map(str.strip, row[layout.width :])):
                    raise FileError(file, _ragged(len(row), layout), line)
                yield [line, *(row[column] for column in columns)]
            line = layout.header_lines + rows.line_num + 1
    except csv.Error:
        cause = "a quoted cell is not closed properly. The file is cut short, or a quotation mark"
        raise FileError(file, f'{cause} inside a cell is not doubled ("").', line) from None


def _ragged(cells: int, layout: Layout) -> str:
    remedy = (
        "The file may be cut short. Complete the row, or remove it if it is a note or a total."
        if cells < layout.width
        else f"Put quotation marks around any cell that holds {layout.separator!r}."
    )
    return f"the header has {layout.width} cells, but this row has {cells}. {remedy}"
