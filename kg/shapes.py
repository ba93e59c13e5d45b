"""SHACL validation of the ontology's triples, by pyshacl. Patients are never in the data."""

import logging
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.resources import files
from typing import Any

import polars as pl
import pyshacl
import rdflib
from rdflib.namespace import SH
from rdflib.store import Store
from rdflib.term import Node

from medkin.kg.checks import Finding, Level
from medkin.kg.generation import Generation
from medkin.kg.own_triples import Triple, literal_parts
from medkin.kg.store import quads_of
from medkin.kg.vocabularies import vocabularies
from medkin.ontology.errors import FileError
from medkin.ontology.identifiers import to_iri
from medkin.ontology.tables import TRIPLES, conform

_ONTOLOGY = ("release", "triples", "changed", "depths", "moved", "mappings", "links")
_LEVELS: dict[Node | None, Level] = {SH.Warning: "warning", SH.Info: "info"}

# rdflib logs a traceback for each literal that does not fit its datatype.
logging.getLogger("rdflib.term").setLevel(logging.ERROR)


class _Triples(Store):
    """A read-only view for rdflib. It indexes a predicate when that is first asked for."""

    context_aware = graph_aware = True  # as pyshacl demands; there is one graph

    def __init__(self, triples: pl.DataFrame) -> None:
        super().__init__()
        self._tables = {key: rows for (key,), rows in triples.group_by("predicate")}
        self._indexes: dict[tuple[str, str], dict[str, list[str]]] = {}
        self._node = cache(_node)

    def triples(self, pattern: Any, context: Any = None) -> Iterator[Any]:
        subject, predicate, object = pattern
        for key in self._tables if predicate is None else {f"<{predicate}>"} & self._tables.keys():
            if subject is not None:
                values = self._index(key, "subject", "object").get(subject.n3(), ())
                pairs: Any = ((subject, self._node(value)) for value in values)
            elif object is not None and not isinstance(object, rdflib.Literal):
                values = self._index(key, "object", "subject").get(object.n3(), ())
                pairs = ((self._node(value), object) for value in values)
            else:
                rows = self._tables[key].select("subject", "object").iter_rows()
                pairs = (map(self._node, row) for row in rows)
            for start, end in pairs:
                if object is None or object == end:
                    yield (start, self._node(key), end), iter(())

    def add_graph(self, graph: rdflib.Graph) -> None:
        pass

    def __len__(self, context: Any = None) -> int:
        return sum(map(len, self._tables.values()))

    def _index(self, predicate: str, key: str, value: str) -> dict[str, list[str]]:
        if (predicate, key) not in self._indexes:
            index = self._indexes[predicate, key] = defaultdict(list)
            for one, other in self._tables[predicate].select(key, value).unique().iter_rows():
                index[one].append(other)
        return self._indexes[predicate, key]


def _node(term: str) -> Node:
    if not term.startswith('"'):
        return rdflib.BNode(term[2:]) if term.startswith("_:") else rdflib.URIRef(term[1:-1])
    text, language, datatype = literal_parts(term)
    return rdflib.Literal(text, language, datatype, normalize=False)


def ontology_triples(generation: Generation) -> pl.LazyFrame:
    """As the sources write them, which the store does not: it drops a number's leading zeros."""
    parts = generation.manifest.parts.items()
    quads = quads_of(generation, (part for name, part in parts if name.startswith(_ONTOLOGY)))
    terms = pl.col("quad").str.strip_suffix(" .").str.splitn(" ", 3)
    return quads.select(terms.struct.rename_fields(list(Triple._fields))).unnest("quad")


def read_shapes(name: str, turtle: str) -> rdflib.Graph:
    from rdflib.plugins.sparql.parser import parseQuery

    try:
        shapes = rdflib.Graph().parse(data=turtle, format="turtle", publicID="file:///")
        queries = [
            text for p in (SH.select, SH.ask, SH.construct) for text in shapes.objects(None, p)
        ]
        parsed = " ".join(repr(parseQuery(str(text))) for text in queries)
    except Exception as error:  # its parsers have no common class of error
        raise FileError(name, f"is not valid SHACL in Turtle ({str(error)[:300]}).") from None
    if "ServiceGraphPattern" in parsed or "DatasetClause" in parsed:
        raise FileError(name, "has a query with SERVICE or FROM, which could reach the network.")
    if not any(str(predicate).startswith(str(SH)) for predicate in shapes.predicates()):
        raise FileError(name, "holds no SHACL shapes.")
    return shapes


def try_shapes(name: str, turtle: str) -> None:
    """Refuse shapes that pyshacl cannot load."""
    _validate(name, read_shapes(name, turtle), conform(TRIPLES))


def by_own_shapes(generation: Generation) -> list[Finding]:
    """One concept stands for all whose values look alike, and only suspects are validated."""
    shapes = read_shapes(
        "medkin", files("medkin.ontology").joinpath("shapes.ttl").read_text("utf-8")
    )
    used = {f"<{each}>" for p in (SH.path, SH.targetSubjectsOf) for each in shapes.objects(None, p)}
    triples = ontology_triples(generation).filter(pl.col("predicate").is_in(used)).collect()
    in_scheme = triples.filter(predicate=f"<{to_iri('skos:inScheme')}>")
    triples = triples.join(in_scheme, on="subject", how="semi").unique()
    value = pl.col("object")
    look = pl.struct(
        "predicate",
        kind=value.str.head(1),
        tag=value.str.extract(r'"([^"]*)$'),
        truth=value.str.contains(r'^"(true|false|0|1)"'),
        spacing=value.str.contains(r'^"(\s|")|\s"[^"]*$|\s\s|[^\S ]|\\[^"\\]'),
    )
    counts = triples.group_by("subject", look=look.hash()).len()
    signature = pl.struct("look", several=pl.col("len") > 1).hash()
    groups = counts.select("subject", signature=signature).group_by("subject").sum()
    samples = groups.unique("signature")

    def validate(subjects: pl.DataFrame) -> list[tuple[Node, Level, str, str]]:
        return _validate("medkin", shapes, triples.join(subjects, on="subject", how="semi"))

    failed = samples.filter(pl.col("subject").is_in([node.n3() for node, *_ in validate(samples)]))
    return _findings(generation, validate(groups.join(failed, on="signature", how="semi")))


def by_shapes(
    generation: Generation, shapes: Mapping[str, str], focus: list[str] | None = None
) -> list[Finding]:
    """`shapes` are Turtle texts by name, and `focus` limits the targets to some IRIs."""
    graphs = {name: read_shapes(name, turtle) for name, turtle in shapes.items()}
    triples = ontology_triples(generation).collect()
    results = (_validate(name, graph, triples, focus) for name, graph in graphs.items())
    return _findings(generation, [each for found in results for each in found])


def _validate(
    name: str, shapes: rdflib.Graph, triples: pl.DataFrame, focus: list[str] | None = None
) -> list[tuple[Node, Level, str, str]]:
    data = rdflib.Graph(_Triples(triples))
    nodes: Any = focus and [rdflib.URIRef(iri) for iri in focus]
    try:
        with warnings.catch_warnings(action="ignore"):
            _, report, _ = pyshacl.validate(
                data, shacl_graph=shapes, inplace=True, focus_nodes=nodes
            )
        if isinstance(report, Exception):
            raise report
    except Exception as error:  # likewise
        raise FileError(name, f"has shapes that cannot be run ({str(error)[:300]}).") from None
    results = []
    for result in report.objects(None, SH.result):
        said = dict(report.predicate_objects(result))
        path, value = said.get(SH.resultPath), said.get(SH.value)
        message = str(said.get(SH.resultMessage, "It does not conform."))
        shown = f" ({str(value)[:100]!r})" if value not in (None, said[SH.focusNode]) else ""
        named = path if isinstance(path, rdflib.URIRef) else ""
        key = f"{name} {said[SH.sourceConstraintComponent]} {named}"
        level = _LEVELS.get(said.get(SH.resultSeverity), "error")
        results.append((said[SH.focusNode], level, key + shown, message + shown))
    return results


def _findings(generation: Generation, results: list[tuple[Node, Level, str, str]]) -> list[Finding]:
    wanted = pl.col("iri").is_in([str(node) for node, *_ in results])
    known = {
        iri: (name, id)
        for name, vocabulary in reversed(vocabularies(generation).items())
        for iri, id in vocabulary.concepts.filter(wanted).select("iri", "id").iter_rows()
    }
    found = []
    for node, level, key, message in results:
        name, id = known.get(str(node), (None, str(node)))
        found.append(Finding(level, "shape", name, [id], f"{id} {key}", f"{id}: {message}"))
    return sorted(found, key=lambda each: (each.value, each.message))
