"""SPARQL Update as CONSTRUCT queries, so that the store is only ever asked and never told."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from medkin.kg.query_text import MAX_LENGTH, TOKEN, is_allowed
from medkin.ontology.errors import InputError

MAX_OPERATIONS = 1_000
_TRIPLES_AT_ONCE = 200  # well within a query's limit on patterns
_FORMS = "INSERT DATA, DELETE DATA, DELETE WHERE and DELETE/INSERT ... WHERE"
_OF_GRAPHS = ("CLEAR", "DROP", "CREATE", "ADD", "MOVE", "COPY", "WITH", "USING")


class Operation(NamedTuple):
    deletes: list[str]  # queries that construct the triples
    inserts: list[str]
    reads: bool  # it has a WHERE clause
    load: str | None = None  # a LOAD of a listed host, in full


class _Item(NamedTuple):
    """A word, a term, or a whole block in braces."""

    text: str
    line: int


def is_update(text: str) -> bool:
    """Whether a text is SPARQL, and not the edit language."""
    words = (
        token[0].upper() for token in TOKEN.finditer(text[:10_000]) if token.lastgroup != "comment"
    )
    first, second = next((x for x in words if x != "\ufeff"), ""), next(words, "")
    starts = ("PREFIX", "BASE", "INSERT", "WITH", "LOAD", "CLEAR", "DROP")
    return first in starts or (first == "DELETE" and second in ("{", "DATA", "WHERE"))


def operations(update: str) -> list[Operation]:
    if len(update) > MAX_LENGTH:
        raise InputError(f"An update may have at most {MAX_LENGTH:,} characters.")
    found: list[Operation] = []
    prologue: list[_Item] = []
    items: list[_Item] = []
    for item in [*_items(update), _Item(";", 0)]:
        if item.text != ";":
            items.append(item)
            continue
        at = 0
        while at < len(items) and (size := {"PREFIX": 3, "BASE": 2}.get(items[at].text.upper())):
            at += size
        prologue += items[:at]
        if at != len(items):
            found.append(_operation(prologue, items[at:]))
        if len(found) > MAX_OPERATIONS:
            raise InputError(f"An update may have at most {MAX_OPERATIONS:,} operations.")
        items = []
    return found


def _items(update: str) -> Iterator[_Item]:
    depth = start = counted = line = 0
    for token in TOKEN.finditer(update):
        if token.lastgroup == "comment":
            continue
        if not depth:
            start = token.start()
        depth += (token[0] == "{") - (token[0] == "}")
        if depth < 0:
            break
        if not depth:
            line, counted = line + update.count("\n", counted, start), start
            yield _Item(update[start : token.end()], line)
    if depth:
        raise InputError("The update is not valid SPARQL: its braces do not match.")


def _operation(prologue: list[_Item], items: list[_Item]) -> Operation:
    words = ["{}" if item.text[0] == "{" else item.text.upper() for item in items]
    blocks = [item for item in items if item.text[0] == "{"]
    if words[:1] == ["LOAD"]:
        url = items[-1].text
        if words[1:-1] not in ([], ["SILENT"]) or url[0] != "<" or not is_allowed(url[1:-1]):
            raise InputError(
                "LOAD is refused, unless it has no INTO and names a full IRI on a host that "
                "--allow-service lists. Add a source with `medkin load`."
            )
        return Operation([], [], False, " ".join([*words[:-1], url]))
    if refused := [word for word in words if word in _OF_GRAPHS]:
        raise InputError(f"{refused[0]} is refused: only {_FORMS} can edit, on the default graph.")
    outline = " ".join(words)
    if not re.fullmatch(
        r"(INSERT|DELETE) DATA {}|DELETE WHERE {}|(DELETE {} (INSERT {} )?|INSERT {} )WHERE {}",
        outline,
    ):
        line = items[0].line + 1 if items else prologue[-1].line + 1
        raise InputError(
            f"The update has a syntax error in the operation at line {line}. Use {_FORMS}."
        )
    is_data = words[1] == "DATA"
    templates = blocks[:-1] or blocks
    for token in (token for block in templates for token in TOKEN.finditer(block.text)):
        if token.lastgroup == "word" and token[0].upper() == "GRAPH":
            raise InputError("Named graphs hold history and inferences, and cannot be edited.")
        if token.lastgroup == "variable" and is_data:
            raise InputError(f"{words[0]} DATA takes no variables, such as {token[0][:50]}.")

    def queries(template: _Item) -> list[str]:
        where = _Item("{}", 0) if is_data else blocks[-1]
        return [
            _aligned([*prologue, _Item("CONSTRUCT", 0), part, _Item("WHERE", 0), where])
            for part in (_portions(template) if is_data else [template])
        ]

    deletes = queries(templates[0]) if words[0] == "DELETE" else []
    return Operation(deletes, queries(templates[-1]) if "INSERT" in words else [], not is_data)


def _portions(block: _Item) -> Iterator[_Item]:
    text, start, line, count = block.text, 1, block.line, 0
    for token in TOKEN.finditer(text):
        count += token[0] in ".;,"
        if token[0] == "." and text[token.end()].isspace() and count >= _TRIPLES_AT_ONCE:
            yield _Item(f"{{{text[start : token.end()]}}}", line)
            start, line, count = token.end(), line + text.count("\n", start, token.end()), 0
    yield _Item("{" + text[start:], line)


def _aligned(items: list[_Item]) -> str:
    """Each item on the line that it had, so that a syntax error names the right one."""
    parts, line = [], 0
    for item in items:
        parts += ["\n" * (item.line - line) or " ", item.text]
        line = max(line, item.line) + item.text.count("\n")
    return "".join(parts)
