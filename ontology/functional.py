"""OWL 2 functional syntax, parsed into arrays."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from medkin.ontology import functional_scan as scanner
from medkin.ontology.errors import FileError
from medkin.ontology.functional_grammar import (
    BLANK,
    IRI,
    KEYWORD,
    KEYWORDS,
    KIND,
    LEAF_SORTS,
    LITERAL,
    NUMBER,
    SORT_NAMES,
    START,
    allows,
)
from medkin.ontology.functional_scan import Array, Grammar, Nodes, Prefixes
from medkin.ontology.identifiers import NAMESPACES, SYSTEMS

MAX_BYTES = 2_000_000_000  # places in the text are 32-bit
MAX_NAMESPACE_BYTES = 2_000

THING, NOTHING = f"{NAMESPACES['owl']}Thing", f"{NAMESPACES['owl']}Nothing"

_PREFIX = re.compile(rb"Prefix\s*\(\s*([^\s:()]*):\s*=\s*<([^<>]*)>\s*\)" + BLANK)
_ONTOLOGY = re.compile(
    rb"Ontology\s*\(%b((?:(?:<[^<>]*>|[\w.-]*:[^\s()]*)%b){0,2})" % (BLANK, BLANK)
)
_LITERAL = re.compile(r'"(.*)"\s*(?:@(\S*)|\^\^\s*(\S*))?', re.DOTALL)
_JUNCTIONS = (KIND["ObjectIntersectionOf"], KIND["ObjectUnionOf"])
_STANDARD = {name: NAMESPACES[name] for name in ("owl", "rdf", "rdfs", "xsd")} | {"_": "_:"}


class Literal(NamedTuple):
    text: str
    language: str | None
    datatype: str | None


@dataclass(frozen=True, eq=False)
class Document:
    """An ontology's statements. Equal expressions are one node, and annotations on axioms are not
    kept."""

    content: bytes
    prefixes: dict[str, str]  # in the order that `nodes.prefix` counts
    header: list[str]  # the ontology's IRI and version IRI, where given
    nodes: Nodes
    statements: Array  # the axioms' nodes, in the order of the text
    annotations: Array  # those of the ontology itself

    def arguments(self, node: int) -> list[int]:
        starts = self.nodes.starts
        arguments: list[int] = self.nodes.items[starts[node] : starts[node + 1]].tolist()
        return arguments

    def argument(self, nodes: Array, place: int) -> Array:
        found: Array = self.nodes.items[self.nodes.starts[nodes] + place]
        return found

    def of_kind(self, *kinds: int) -> Array:
        wanted = np.zeros(256, bool)
        wanted[list(kinds)] = True
        return np.flatnonzero(wanted[self.nodes.kind]).astype(np.int32)

    def names(self, leaves: Array | list[int]) -> list[str]:
        """The leaves' full IRIs. A literal or a number is given as written."""
        content, namespaces, nodes = self.content, self._namespaces, self.nodes
        parts = (column[leaves].tolist() for column in (nodes.prefix, nodes.first, nodes.last))
        return [namespaces[at] + content[a:b].decode() for at, a, b in zip(*parts, strict=True)]

    def name(self, leaf: int) -> str:
        local = self.content[self.nodes.first[leaf] : self.nodes.last[leaf]]
        return self._namespaces[int(self.nodes.prefix[leaf])] + local.decode()

    def find(self, kind: int, iri: str) -> int | None:
        leaves = self.of_kind(kind)
        heads = np.array([len(namespace.encode()) for namespace in self._namespaces])
        sizes = (
            heads[self.nodes.prefix[leaves]] + self.nodes.last[leaves] - self.nodes.first[leaves]
        )
        ends = np.frombuffer(self.content, np.uint8)[self.nodes.last[leaves] - 1]
        wanted = iri.encode()
        whole = self.nodes.first[leaves] == self.nodes.last[leaves]
        leaves = leaves[(sizes == len(wanted)) & (whole | (ends == wanted[-1]))]
        names = self.names(leaves)
        return int(leaves[names.index(iri)]) if iri in names else None

    def literal(self, node: int) -> Literal:
        parts = _LITERAL.fullmatch(self.name(node))
        if not parts:  # a comment stands between the text and its datatype
            return Literal(self.name(node), None, None)
        text = re.sub(r'\\(["\\])', r"\1", parts[1])
        return Literal(text, parts[2], _expand(parts[3], self.prefixes) if parts[3] else None)

    def written(self, nodes: Iterable[int]) -> list[str]:
        """The nodes in functional syntax, with full IRIs."""
        # Views give plain integers several times faster than arrays do.
        kinds, starts, items = (column.data for column in self.nodes[:3])
        leaf = cache(self._leaf)

        def write(node: int) -> str:
            if kinds[node] not in KEYWORD:
                return leaf(node)
            if kinds[node] in _JUNCTIONS and starts[node + 1] - starts[node] == 1:
                return write(items[starts[node]])  # other parsers want two operands
            arguments = map(write, items[starts[node] : starts[node + 1]])
            return f"{KEYWORD[kinds[node]]}({' '.join(arguments)})"

        return [write(node) for node in nodes]

    def _leaf(self, node: int) -> str:
        if self.nodes.kind[node] == LITERAL:
            text, language, datatype = self.literal(node)
            return quoted(text) + (
                f"@{language}" if language else f"^^<{datatype}>" if datatype else ""
            )
        name = self.name(node)
        return name if self.nodes.kind[node] == NUMBER or name.startswith("_:") else f"<{name}>"

    @cached_property
    def _namespaces(self) -> list[str]:
        return [*self.prefixes.values(), ""]


def quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def parse_axioms(axioms: Iterable[str], source: object = "axioms") -> Document:
    """Axioms as the tables hold them: with full IRIs, and `:123` for a SNOMED CT id."""
    head = f"Prefix(:=<{SYSTEMS['SCTID'].namespace}>) Ontology("
    return parse((head + "\n".join(axioms) + "\n)").encode(), source)


def parse(content: bytes, source: object) -> Document:
    """Parse an ontology document. `source` names it in errors."""

    def refuse(at: int, cause: str) -> FileError:
        return FileError(source, cause, content.count(b"\n", 0, at) + 1)

    if len(content) > MAX_BYTES:
        raise FileError(source, f"is larger than {MAX_BYTES:,} bytes, the limit.")
    try:
        if not content.isascii():
            content.decode()
    except UnicodeDecodeError as error:
        raise refuse(error.start, "is not UTF-8 text. Save it as UTF-8.") from None
    at = start.end() if (start := START.match(content)) else 0
    declared = dict(_STANDARD)
    while prefix := _PREFIX.match(content, at):
        if len(prefix[2]) > MAX_NAMESPACE_BYTES:
            raise refuse(at, f"a prefix's IRI is over {MAX_NAMESPACE_BYTES:,} bytes, the limit.")
        declared[prefix[1].decode()], at = prefix[2].decode(), prefix.end()
    if not (ontology := _ONTOLOGY.match(content, at)):
        raise refuse(at, "expected Prefix(name:=<IRI>) or Ontology(...) in OWL functional syntax.")
    declared = dict(sorted(declared.items(), key=lambda item: _hash(item[0])))

    room = len(content) * 2 // 3 + 8  # two tokens take three bytes; untouched pages cost nothing
    nodes = Nodes(np.zeros(room, np.uint8), *(np.zeros(room, np.int32) for _ in range(5)))
    statements = np.zeros(room // 6 + 1, np.int32)
    work = (
        np.full(1 << (len(content) // 32).bit_length(), -1, np.int32),
        np.zeros(room, np.int32),
        np.zeros(room, np.int32),
        np.zeros((scanner.MAX_DEPTH + 1, 3), np.int64),
    )
    text = np.frombuffer(content, np.uint8)
    outcome, at, count, stated, owner, place = scanner.scan(
        text, ontology.end(), _grammar(), _prefixes(declared), nodes, statements, work
    )
    if outcome != scanner.DONE:
        token = re.match(rb"[^\s()]{0,60}", content[at : at + 60])
        found = token[0].decode(errors="replace") if token else ""
        raise refuse(at, _cause(outcome, found, owner, place))
    if not re.compile(BLANK).fullmatch(content, at):
        raise refuse(at, "text follows the bracket that closes the ontology. Check the brackets.")
    kind, starts, items, *leaves = nodes
    nodes = Nodes(
        kind[:count].copy(),
        starts[: count + 1].copy(),
        items[: starts[count]].copy(),
        *(column[:count].copy() for column in leaves),
    )
    names = re.sub(rb"(?<!\S)#.*", b"", ontology[1]).decode().replace("><", "> <").split()
    header = [_expand(name, declared) for name in names]
    statements = statements[:stated]
    about = nodes.kind[statements] == KIND["Annotation"]
    return Document(content, declared, header, nodes, statements[~about], statements[about])


def _expand(name: str, prefixes: dict[str, str]) -> str:
    prefix, _, local = name.partition(":")
    return prefixes[prefix] + local if prefix in prefixes else name.strip("<>")


def _cause(outcome: int, found: str, owner: int, place: int) -> str:
    if outcome == scanner.UNCLOSED:
        return "a bracket is never closed. The file may be truncated."
    if outcome == scanner.TOO_DEEP:
        return f"expressions nest more than {scanner.MAX_DEPTH} deep, the limit."
    if outcome == scanner.BAD_KEYWORD:
        return f"expected an OWL 2 keyword and '(', or a name with a prefix, but found {found!r}."
    if outcome == scanner.BAD_PREFIX:
        return f"the prefix of {found!r} is not declared. Add a Prefix(...) line for it."
    if outcome == scanner.BAD_TOKEN:
        return f"the IRI or quoted text that starts {found!r} is never closed."
    if owner not in KEYWORD:
        return f"expected an axiom, but found {found!r}. Check the brackets before it."
    sorts = KEYWORDS[owner - len(LEAF_SORTS)][2].rstrip("+?").upper()
    if outcome == scanner.BAD_COUNT:
        return f"{KEYWORD[owner]} cannot take {place} argument(s). Check its brackets."
    wanted = SORT_NAMES.get(sorts[min(place, len(sorts) - 1)], "a name or a value")
    return f"{KEYWORD[owner]} takes {wanted} here, not {found!r}. Check its brackets."


def _hash(word: str) -> int:
    """The scanner's hash, as a signed 64-bit number."""
    code = scanner.SEED
    for byte in word.encode():
        code = (code ^ byte) * scanner.PRIME % 2**64
    return code - 2**64 * (code >= 2**63)


def _prefixes(declared: dict[str, str]) -> Prefixes:
    namespaces = [*declared.values(), ""]
    return Prefixes(
        np.array([_hash(name) for name in declared]),
        np.array([_hash(namespace) for namespace in namespaces]),
        np.cumsum([0, *(len(namespace.encode()) for namespace in namespaces)]),
        np.frombuffer("".join(namespaces).encode(), np.uint8),
    )


@cache
def _grammar() -> Grammar:
    count = len(LEAF_SORTS) + len(KEYWORDS)
    fewest, most = np.zeros(count, np.int64), np.zeros(count, np.int64)
    name_kind, allowed = np.full((count, 3), IRI), np.zeros((count, 3, count), bool)
    allowed_in = cache(lambda sort: np.array([allows(sort, kind) for kind in range(count)]))
    allowed[0] = allowed_in("A") | allowed_in("T")
    for keyword, _, signature in KEYWORDS:
        kind, sorts = KIND[keyword], signature.rstrip("+?")
        fewest[kind] = len(sorts) - ("?" in signature)
        most[kind] = MAX_BYTES if "+" in signature else len(sorts)
        for place, sort in enumerate(sorts.ljust(3, sorts[-1])):
            allowed[kind, place] = allowed_in(sort)
            leaf = LEAF_SORTS.find(sort.upper().replace("H", "P"), 0, IRI)
            name_kind[kind, place] = IRI if leaf < 0 else leaf
    order = sorted(KIND, key=_hash)
    hashes, kinds = np.array([_hash(word) for word in order]), np.array([KIND[w] for w in order])
    return Grammar(hashes, kinds, fewest, most, name_kind, allowed)
