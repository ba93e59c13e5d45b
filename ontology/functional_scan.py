"""The kernel that turns functional syntax into nodes, storing equal expressions once."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from medkin.ontology.functional_grammar import KIND, LITERAL, NUMBER

Array = NDArray[Any]
_Function = TypeVar("_Function", bound=Callable[..., Any])

MAX_DEPTH = 200
DONE, UNCLOSED, TOO_DEEP, BAD_KEYWORD, BAD_PREFIX, BAD_TOKEN, BAD_ARGUMENT, BAD_COUNT = range(8)
SEED, PRIME = 1469598103934665603, 1099511628211  # after FNV-1a

_ANNOTATION = KIND["Annotation"]
_OPEN, _CLOSE, _QUOTE, _ESCAPE, _COMMENT, _COLON, _LESS, _MORE, _NEWLINE, _SPACE = b'()"\\#:<>\n '
_ENDS_WORD = np.array([byte <= _SPACE or byte in b'()"<>' for byte in range(256)])


class Grammar(NamedTuple):
    """Indexed by kind and then by argument place. Kind 0 stands for the ontology itself."""

    hashes: Array  # of the keywords, ascending
    kinds: Array  # in the order of `hashes`
    fewest: Array
    most: Array
    name_kind: Array
    allowed: Array  # kind, place, the argument's kind


class Prefixes(NamedTuple):
    """In the order of `hashes`. The last namespace is empty, for full IRIs."""

    hashes: Array
    seeds: Array  # each namespace's hash
    starts: Array
    namespaces: Array


class Nodes(NamedTuple):
    """A node's arguments precede it. A leaf is its prefix's namespace and `text[first:last]`."""

    kind: Array
    starts: Array  # of its arguments in `items`
    items: Array
    prefix: Array
    first: Array
    last: Array


def _compiled(function: _Function) -> _Function:
    # Nothing here allocates, and counting references would double the time.
    return cast(_Function, numba.njit(cache=True, nogil=True, _nrt=False)(function))


@_compiled
def scan(
    text: Array,
    at: int,
    grammar: Grammar,
    prefixes: Prefixes,
    nodes: Nodes,
    statements: Array,
    work: tuple[Array, Array, Array, Array],
) -> tuple[int, int, int, int, int, int]:
    """Read axioms up to the bracket that closes the ontology.

    Returns the outcome, the place reached, the numbers of nodes and statements,
    and the open keyword's kind with its count of arguments.
    """
    buckets, chain, stack, frames = work  # a frame is a kind, its start and its base in `stack`
    count = stated = depth = top = 0
    while True:
        at = _skip_blanks(text, at)
        owner, place = frames[depth, 0], top - frames[depth, 2]
        if at >= len(text):
            return UNCLOSED, frames[min(depth, 1), 1] if depth else at, count, stated, owner, place
        start, prefix, first, last, base = at, len(prefixes.hashes), at, at, top
        if text[at] == _CLOSE:
            if depth == 0:
                return DONE, at + 1, count, stated, owner, place
            kind, start, base = frames[depth, 0], frames[depth, 1], frames[depth, 2]
            if not grammar.fewest[kind] <= place <= grammar.most[kind]:
                return BAD_COUNT, start, count, stated, owner, place
            at, depth = at + 1, depth - 1
            owner, place = frames[depth, 0], base - frames[depth, 2]
            if kind == _ANNOTATION and place == 0 and depth > 0:
                top = base
                continue
        elif text[at] == _QUOTE:
            kind = LITERAL
            at = last = _literal_end(text, at)
        elif text[at] == _LESS:
            kind = grammar.name_kind[owner, min(place, 2)]
            at = _iri_end(text, at)
            first, last = start + 1, at - 1
        else:
            at = last = _word_end(text, at)
            colon = start
            while colon < at and text[colon] != _COLON:
                colon += 1
            word = _hash(SEED, text, start, colon)
            if colon < at:
                kind, first = grammar.name_kind[owner, min(place, 2)], colon + 1
                prefix = _find(prefixes.hashes, word)
                if prefix < 0:
                    return BAD_PREFIX, start, count, stated, owner, place
            elif _is_number(text, start, at):
                kind = NUMBER
            else:
                keyword, at = _find(grammar.hashes, word), _skip_blanks(text, at)
                if at == len(text):
                    continue
                if keyword < 0 or text[at] != _OPEN:
                    return BAD_KEYWORD, start, count, stated, owner, place
                if depth == MAX_DEPTH:
                    return TOO_DEEP, start, count, stated, owner, place
                at, depth = at + 1, depth + 1
                frames[depth, 0], frames[depth, 1] = grammar.kinds[keyword], start
                frames[depth, 2] = top
                continue
        if at < 0:
            return BAD_TOKEN, start, count, stated, owner, place
        if not grammar.allowed[owner, min(place, 2), kind]:
            return BAD_ARGUMENT, start, count, stated, owner, place

        # Write the node in the next free place, and keep it there only if it is new.
        nodes.kind[count], nodes.prefix[count] = kind, prefix
        nodes.first[count], nodes.last[count] = first, last
        code = _hash(prefixes.seeds[prefix], text, first, last)
        for argument in range(base, top):
            nodes.items[nodes.starts[count] + argument - base] = stack[argument]
            code = (code ^ stack[argument]) * PRIME
        nodes.starts[count + 1] = nodes.starts[count] + top - base
        code = (code ^ (code >> 29) ^ kind) * PRIME
        bucket = (code ^ (code >> 32)) & (len(buckets) - 1)
        node = buckets[bucket]
        while node >= 0 and not _same(text, prefixes, nodes, node, count):
            node = chain[node]
        if node < 0:
            node, chain[count], buckets[bucket] = count, buckets[bucket], count
            count += 1
        top = base
        if depth == 0:
            statements[stated] = node
            stated += 1
        else:
            stack[top] = node
            top += 1


@_compiled
def _same(text: Array, prefixes: Prefixes, nodes: Nodes, one: int, other: int) -> bool:
    size = nodes.starts[one + 1] - nodes.starts[one]
    if (
        nodes.kind[one] != nodes.kind[other]
        or size != nodes.starts[other + 1] - nodes.starts[other]
    ):
        return False
    for at in range(size):
        if nodes.items[nodes.starts[one] + at] != nodes.items[nodes.starts[other] + at]:
            return False
    if size:
        return True
    # Either may be abbreviated, so compare namespace and local part as one string.
    a, b = prefixes.starts[nodes.prefix[one]], prefixes.starts[nodes.prefix[other]]
    a_head = prefixes.starts[nodes.prefix[one] + 1] - a
    b_head = prefixes.starts[nodes.prefix[other] + 1] - b
    length = a_head + nodes.last[one] - nodes.first[one]
    if length != b_head + nodes.last[other] - nodes.first[other]:
        return False
    for at in range(a_head if nodes.prefix[one] == nodes.prefix[other] else 0, length):
        x = prefixes.namespaces[a + at] if at < a_head else text[nodes.first[one] + at - a_head]
        y = prefixes.namespaces[b + at] if at < b_head else text[nodes.first[other] + at - b_head]
        if x != y:
            return False
    return True


@_compiled
def _hash(code: int, text: Array, start: int, stop: int) -> int:
    for at in range(start, stop):
        code = (code ^ text[at]) * PRIME
    return code


@_compiled
def _find(ascending: Array, wanted: int) -> int:
    low, high = 0, len(ascending) - 1
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if ascending[middle] < wanted else (low, middle)
    return low if ascending[low] == wanted else -1


@_compiled
def _skip_blanks(text: Array, at: int) -> int:
    in_comment = False
    while at < len(text) and (in_comment or text[at] <= _SPACE or text[at] == _COMMENT):
        in_comment = text[at] == _COMMENT or (in_comment and text[at] not in (_NEWLINE, 13))
        at += 1
    return at


@_compiled
def _word_end(text: Array, at: int) -> int:
    while at < len(text) and not _ENDS_WORD[text[at]]:
        at += 1
    return at


@_compiled
def _is_number(text: Array, start: int, stop: int) -> bool:
    at = start
    while at < stop and 48 <= text[at] <= 57:
        at += 1
    return start < at == stop


@_compiled
def _iri_end(text: Array, at: int) -> int:
    at += 1
    while at < len(text) and text[at] >= _SPACE and text[at] != _MORE and text[at] != _LESS:
        at += 1
    return at + 1 if at < len(text) and text[at] == _MORE else -1


@_compiled
def _literal_end(text: Array, at: int) -> int:
    """Past the closing quote and any language or datatype; -1 if there is none."""
    at += 1
    while at < len(text) and text[at] != _QUOTE:
        at += 2 if text[at] == _ESCAPE else 1
    if at >= len(text):
        return -1
    suffix = _skip_blanks(text, at + 1)
    if suffix < len(text) and text[suffix] == 64:  # @
        return _word_end(text, suffix)
    if suffix + 2 < len(text) and text[suffix] == text[suffix + 1] == 94:  # ^^
        at = _skip_blanks(text, suffix + 2)
        return _iri_end(text, at) if at < len(text) and text[at] == _LESS else _word_end(text, at)
    return at + 1
