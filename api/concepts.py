"""Looking concepts up: search, show and map."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from medkin.kg.catalog import Catalog, catalog
from medkin.kg.cohorts import cohorts
from medkin.kg.findings import certain_findings
from medkin.kg.generation import Generation
from medkin.kg.storage import Storage
from medkin.kg.vocabularies import Vocabulary
from medkin.ontology.errors import NotFoundError
from medkin.ontology.tables import IS_A
from medkin.reasoning.kernels import Ints
from medkin.reasoning.routes import RELATIONS, Link, Route, part_of, prefix
from medkin.results import Result, Rows, check_count


@dataclass(frozen=True)
class Named:
    id: str
    label: str | None


@dataclass(frozen=True)
class SearchHit:
    id: str
    label: str | None
    matched: str  # the term or code that was found


@dataclass(frozen=True)
class Relative:
    id: str
    label: str | None
    descendants: int  # not counting itself


@dataclass(frozen=True)
class Term:
    text: str
    kind: str
    language: str | None


@dataclass(frozen=True)
class Attribute:
    type: Named
    value: Named | str
    group: int


@dataclass(frozen=True)
class Mapped:
    id: str
    label: str | None
    relation: str  # only `exact` is an equivalence
    part: int | None  # of a combination; rows of one part are alternatives
    route: str
    steps: list[Link]


@dataclass(frozen=True)
class Concept(Result):
    """A retired concept has no place in the hierarchy, so its figures are None."""

    id: str
    label: str | None
    vocabulary: str
    iri: str
    active: bool
    definition: str | None
    ic: float | None
    depth: int | None
    descendants: int | None
    patients: int | None  # who have it, or something under it, as a finding
    cycle: list[Named]  # the concepts that count as one with it
    parents: list[Relative]
    children: list[Relative]
    terms: list[Term]
    attributes: list[Attribute]
    mappings: list[Link]


def search(ws: Storage, text: str, k: int = 10, vocabulary: str | None = None) -> Rows[SearchHit]:
    """The concepts that best fit some words, their beginnings, or a code."""
    names = catalog(ws.current())
    found = names.search(text, check_count(k), vocabulary)
    hits = (SearchHit(each.id, names.label(each.id), each.term) for each in found)
    return Rows(hits, columns=SearchHit.__annotations__)


def roots(ws: Storage, vocabulary: str) -> Rows[Relative]:
    """The top concepts of a vocabulary."""
    found = catalog(ws.current()).vocabulary(vocabulary)
    return Rows(_relatives(found, np.flatnonzero(found.hierarchy.depth == 1)))


def show(ws: Storage, concept: str, vocabulary: str | None = None) -> Concept:
    """A concept's terms, place in the hierarchy, attributes and mappings."""
    generation = ws.current()
    names = catalog(generation)
    id = names.locate(concept, vocabulary)
    home = names.home(id)
    assert home is not None
    hierarchy, node = home.hierarchy, home.node(id)
    row = home.concepts.row(home.number(id) or 0, named=True)
    terms = home.table("terms").filter("active", concept=id).select("text", "kind", "language")
    terms_of = [Term(*each) for each in terms.unique(maintain_order=True).collect().iter_rows()]
    relations = home.table("relations").filter(pl.col("predicate") != IS_A, subject=id)
    relations = relations.select("predicate", "object", "value", "group").sort("group", "predicate")
    active = node >= 0
    alike = home.ids.filter(hierarchy.node == node).to_list() if active else []
    return Concept(
        id=id,
        label=row["label"],
        vocabulary=home.name,
        iri=row["iri"],
        active=active,
        definition=next((term.text for term in terms_of if term.kind == "definition"), None),
        ic=float(home.scorer("lin").ic[node]) if active else None,
        depth=int(hierarchy.depth[node]) if active else None,
        descendants=int(hierarchy.descendants[node]) - 1 if active else None,
        patients=_patients_with(generation, home, node) if active else None,
        cycle=[named(names, each) for each in alike if each != id],
        parents=_relatives(home, hierarchy.parents.of(node)) if active else [],
        children=_relatives(home, hierarchy.children.of(node)) if active else [],
        terms=[term for term in terms_of if term.kind != "definition"],
        attributes=[
            Attribute(named(names, type), named(names, target) if target else value, group or 0)
            for type, target, value, group in relations.collect().iter_rows()
        ],
        mappings=names.bridge.links.leaving(id),
    )


def map_code(ws: Storage, concept: str, to: str) -> Rows[Mapped]:
    """A code's counterparts in another vocabulary, each with its route. Neither need be loaded."""
    names = catalog(ws.current())
    reading, target = names.read(concept), names.prefix(to)
    linked = reading.concept and names.bridge.links.leaving(reading.concept)
    id = reading.concept if reading.concept and linked else names.identify(concept)
    routes = routes_to(names, id, target)
    warnings = [] if routes else [f"No loaded mapping leads from {id} to {target}."]
    return Rows(mapped(names, routes), warnings, Mapped.__annotations__)


def routes_to(names: Catalog, id: str, target: str) -> list[Route]:
    routes = [r for r in names.bridge.links.routes(id, RELATIONS) if prefix(r.target) == target]
    # A sibling by way of a third vocabulary is no mapping.
    routes = [route for route in routes if route.relation != "related" or len(route.links) == 1]
    if target in names.vocabularies:
        routes = routes or names.bridge.routes_into(id, names.vocabularies[target])
    elif not routes and not names.bridge.links.table["object"].str.starts_with(f"{target}:").any():
        raise NotFoundError(
            f"No loaded vocabulary or mapping is of {target!r}.", list(names.vocabularies)
        )
    return routes


def named(names: Catalog, id: str) -> Named:
    return Named(id, names.label(id))


def mapped(names: Catalog, routes: Iterable[Route]) -> list[Mapped]:
    return [
        Mapped(r.target, names.label(r.target), r.relation, part_of(r), str(r), list(r.links))
        for r in routes
    ]


def _patients_with(generation: Generation, vocabulary: Vocabulary, node: int) -> int | None:
    """Unknown where no cohort has findings that say anything in this vocabulary."""
    below = vocabulary.hierarchy.below(np.array([node]))
    sets = [certain_findings(generation, each, vocabulary) for each in cohorts(generation).values()]
    counts = [len(np.unique(s.owners()[below[s.items]])) for s in sets if len(s.items)]
    return sum(counts) if counts else None


def _relatives(vocabulary: Vocabulary, nodes: Ints) -> list[Relative]:
    numbers = np.sort(vocabulary.hierarchy.concept[nodes])
    return relatives(vocabulary, numbers[numbers >= 0])


def relatives(vocabulary: Vocabulary, numbers: Ints) -> list[Relative]:
    hierarchy = vocabulary.hierarchy
    below = (hierarchy.descendants[hierarchy.node[numbers]] - 1).tolist()
    return list(map(Relative, vocabulary.ids[numbers], vocabulary.labels[numbers], below))
