"""JSON and JSON Lines, and paths into them that pass through lists as FHIRPath's do."""

import re
from collections.abc import Callable, Iterator
from datetime import date
from functools import lru_cache
from itertools import chain
from typing import Any

import orjson

from medkin.ontology.errors import FileError
from medkin.ontology.files import File

Node = dict[str, Any]

_BOM = b"\xef\xbb\xbf"


class ShapeError(Exception):
    """A field that does not hold what its format says. `visit` adds the place."""


def mentions(file: File, *keys: str) -> bool:
    """Whether the file is JSON with one of these keys near its start."""
    is_json = file.head.removeprefix(_BOM).lstrip().startswith((b"{", b"["))
    return is_json and bool(re.search(rf'"({"|".join(keys)})"\s*:'.encode(), file.head))


def visit(file: File, action: Callable[[Node], None]) -> None:
    """Call `action` on each object: the file's only one, those of its list, or one a line."""
    for line, document in _documents(file):
        listed = isinstance(document, list)
        for number, node in enumerate(document if listed else [document], 1):
            try:
                if not isinstance(node, dict):
                    raise ShapeError("a JSON object was expected.")
                action(node)
            except ShapeError as error:
                cause = f"in item {number}, {error}" if listed else str(error)
                raise FileError(file, f"{cause} Correct it, or export it again.", line) from None
            except RecursionError:
                raise FileError(file, "nests too deeply to be a record.", line) from None


def _documents(file: File) -> Iterator[tuple[int | None, Any]]:
    lines = ((number, line) for number, line in enumerate(_lines(file), 1) if line.strip())
    number, line = next(lines, (1, b""))
    try:
        first = orjson.loads(line)
    except orjson.JSONDecodeError:
        yield None, _parsed(file, file.text(), 1)
    else:
        yield number, first
        yield from ((number, _parsed(file, line, number)) for number, line in lines)


def _lines(file: File) -> Iterator[bytes]:
    chunks, rest = file.chunks(), b""
    for chunk in chain([next(chunks, b"").removeprefix(_BOM)], chunks):
        *lines, rest = (rest + chunk).split(b"\n")
        yield from lines
    yield rest


def _parsed(file: File, content: str | bytes, line: int) -> Any:
    try:
        return orjson.loads(content)
    except orjson.JSONDecodeError as error:
        cause = f"is not valid JSON ({error.msg}). It may be cut short: export it again."
        raise FileError(file, cause, line + error.lineno - 1) from None


@lru_cache(maxsize=1024)
def _steps(paths: str) -> list[list[str]]:
    return [path.split(".") for path in paths.split("|")]


def _values(node: Node, paths: str) -> list[Any]:
    """Everything at the first of the `|`-separated paths that leads anywhere."""
    for steps in _steps(paths):
        if steps[0] not in node:
            continue
        found = [node]
        for step in steps:
            parents, found = found, []
            for parent in parents:
                if not isinstance(parent, dict):
                    raise ShapeError(f"{'.'.join(steps)} passes through a value that is no object.")
                if isinstance(value := parent.get(step), list):
                    found += [each for each in value if each is not None]
                elif value is not None and value != "":
                    found.append(value)
        if found:
            return found
    return []


def nodes(node: Node, paths: str) -> list[Node]:
    found = _values(node, paths)
    if not all(isinstance(each, dict) for each in found):
        raise ShapeError(f"{paths.split('|')[0]} should hold objects.")
    return found


def first(node: Node, paths: str) -> Node:
    return next(iter(nodes(node, paths)), {})


def texts(node: Node, paths: str) -> list[str]:
    found = _values(node, paths)
    if any(isinstance(each, dict | list) for each in found):
        raise ShapeError(f"{paths.split('|')[0]} should hold text.")
    return [str(each).strip() for each in found]


def text(node: Node, paths: str) -> str | None:
    return next(iter(texts(node, paths)), None)


def required(node: Node, paths: str) -> str:
    if not (found := text(node, paths)):
        raise ShapeError(f"{paths.split('|')[0]} is missing.")
    return found


def number(node: Node, paths: str) -> float | None:
    if (found := text(node, paths)) is None:
        return None
    if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d\d?)?", found):
        raise ShapeError(f"{found[:40]!r} in {paths.split('|')[0]} is not a number.")
    return float(found)


def flag(node: Node, paths: str) -> bool | None:
    if (found := text(node, paths)) is None:
        return None
    if found.lower() not in ("true", "false"):
        raise ShapeError(f"{found[:40]!r} in {paths.split('|')[0]} is not true or false.")
    return found.lower() == "true"


def day(node: Node, paths: str) -> date | None:
    """An ISO date, less its time. A year or a month alone stands for its first day."""
    if (found := text(node, paths)) is None:
        return None
    try:
        return date.fromisoformat(f"{found}-01-01"[:10])
    except ValueError:
        cause = f"{found[:40]!r} in {paths.split('|')[0]} is not a date as YYYY-MM-DD."
        raise ShapeError(cause) from None
