"""The triples that RDF input has on one concept, and what an edit takes from them."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from hashlib import sha256
from typing import NamedTuple

import polars as pl

from medkin.ontology.readers.owl import term

SUBCLASS, NARROWER = term("rdfs:subClassOf"), term("skos:narrower")
PARENT = (SUBCLASS, term("skos:broader"))
LOGICAL = (*PARENT, NARROWER, *map(term, ("owl:equivalentClass", "owl:disjointWith")))
_SOURCE, _PROPERTY, _TARGET = (term(f"owl:annotated{x}") for x in ("Source", "Property", "Target"))
_MAX_DEPTH = 1_000
_MAX_SPELLING = 1_000


class Triple(NamedTuple):
    subject: str
    predicate: str
    object: str

    @property
    def text(self) -> str | None:
        """The text of a literal object."""
        return literal_parts(self.object)[0].strip() if self.object.startswith('"') else None

    @property
    def language(self) -> str | None:
        return literal_parts(self.object)[1] if self.object.startswith('"') else None


Triples = tuple[Triple, ...]


def literal_parts(literal: str) -> tuple[str, str | None, str | None]:
    """The text, language and datatype of a literal in N-Triples, which escapes as JSON does."""
    end = literal.rindex('"') + 1
    text, tail = json.loads(literal[:end], strict=False), literal[end:]
    return text, tail[1:] if tail[:1] == "@" else None, tail[3:-1] if tail[:1] == "^" else None


def is_blank(node: str) -> bool:
    return node.startswith("_:")


def about(table: pl.DataFrame, nodes: list[str]) -> dict[str, Triples]:
    """For each node: what is said of it, the blank nodes under that, and annotations on it."""
    subject, predicate, object = map(pl.col, Triple._fields)
    owner = pl.when(predicate.is_in([NARROWER, _SOURCE])).then(object).otherwise(subject)
    rows = table.with_columns(owner=owner).filter(pl.col("owner").is_in(nodes))
    blanks = _index(map(Triple._make, table.filter(subject.str.starts_with("_:")).iter_rows()))
    found: dict[str, list[Triple]] = defaultdict(list)
    for *parts, node in rows.iter_rows():
        triple = Triple(*parts)
        found[node] += [triple, *_under([triple.subject, triple.object], blanks)]
    return {node: tuple(dict.fromkeys(triples)) for node, triples in found.items()}


def mentions(table: pl.DataFrame, nodes: list[str]) -> pl.DataFrame:
    """Each named `subject` whose class expressions or logical statements have a node: `object`."""
    ignored = [_SOURCE, _TARGET]
    links = table.filter(~pl.col("predicate").is_in(ignored)).select(
        "subject", "predicate", "object"
    )
    reached = links.filter(pl.col("object").is_in(nodes))
    found = []
    for _ in range(_MAX_DEPTH):
        blank = pl.col("subject").str.starts_with("_:")
        found.append(reached.filter(~blank, pl.col("predicate").is_in(LOGICAL)))
        inner = reached.filter(blank).select(node="subject", object="object").unique()
        if inner.is_empty():
            break
        reached = links.rename({"object": "node"}).join(inner, on="node").drop("node")
    return pl.concat(found).select("subject", "object").unique()


def without(triples: Triples, unwanted: Callable[[Triple], bool]) -> Triples:
    """Less the unwanted statements of the concept, and whatever only they needed."""
    blanks = _index(each for each in triples if is_blank(each.subject))
    named = [each for each in triples if not is_blank(each.subject)]
    spelling = spelt_out(triples)
    gone = {(x.predicate, spelling.get(x.object, x.object)) for x in named if unwanted(x)}
    if not gone:
        return triples
    kept = [each for each in named if not unwanted(each)]
    roots = [each.object for each in kept]
    for node, said in blanks.items():
        values = {each.predicate: each.object for each in said}
        target = values.get(_TARGET, "")
        annotated = (values.get(_PROPERTY), spelling.get(target, target))
        if _SOURCE in values and annotated not in gone:
            roots.append(node)
    return (*kept, *_under(roots, blanks))


def without_edge(triples: Triples, predicate: str | None, target: str) -> Triples:
    """Less a parent, or an existential restriction on `predicate`, even within an intersection."""
    values = {(each.subject, each.predicate): each.object for each in triples}

    def is_edge(node: str) -> bool:
        if predicate is None:
            return node == target
        said = (values.get((node, term(name))) for name in ("owl:onProperty", "owl:someValuesFrom"))
        return tuple(said) == (predicate, target)

    def conjuncts(node: str) -> list[str]:
        cell, items = values.get((node, term("owl:intersectionOf"))), list[str]()
        while cell and (cell, term("rdf:first")) in values and len(items) < len(values):
            items.append(values[cell, term("rdf:first")])
            cell = values.get((cell, term("rdf:rest")))
        return items

    parents = [each for each in triples if each.predicate in PARENT]
    split = [each for each in parents if any(map(is_edge, conjuncts(each.object)))]
    apart = [each._replace(object=item) for each in split for item in conjuncts(each.object)]
    return without(
        (*triples, *apart),
        lambda each: (
            each in split
            or (each.predicate in PARENT and is_edge(each.object))
            or (each.predicate == NARROWER and is_edge(each.subject))
        ),
    )


def spelt_out(triples: Iterable[Triple]) -> dict[str, str]:
    """Each blank node as what is said of it, and so without its name."""
    blanks, spelling = _index(each for each in triples if is_blank(each.subject)), dict[str, str]()
    waiting = {node: sum(x.object in blanks for x in said) for node, said in blanks.items()}
    outer = _index(Triple(x.object, "", node) for node, said in blanks.items() for x in said)

    def spell(node: str) -> str:
        said = (f"{p} {spelling.get(o, '[]') if is_blank(o) else o}" for _, p, o in blanks[node])
        text = f"[{'; '.join(sorted(said))}]"
        digest = len(text) > _MAX_SPELLING and sha256(text.encode()).hexdigest()[:16]
        return f"{text[:_MAX_SPELLING]}…{digest}]" if digest else text

    ready = [node for node, count in waiting.items() if not count]
    for node in ready:
        spelling[node] = spell(node)
        for each in outer[node]:
            waiting[each.object] -= 1
            if not waiting[each.object]:
                ready.append(each.object)
    return spelling | {node: spell(node) for node in blanks if node not in spelling}  # on cycles


def _index(triples: Iterable[Triple]) -> dict[str, list[Triple]]:
    index: dict[str, list[Triple]] = defaultdict(list)
    for each in triples:
        index[each.subject].append(each)
    return index


def _under(nodes: list[str], blanks: dict[str, list[Triple]]) -> Iterator[Triple]:
    seen = set()
    while nodes:
        if (node := nodes.pop()) not in seen:
            seen.add(node)
            for each in blanks.get(node, ()):
                nodes.append(each.object)
                yield each
