"""Where a code stands in another vocabulary: for similarity, and for what it entails."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import polars as pl

from medkin.kg.generation import Draft, Generation, per_generation
from medkin.kg.vocabularies import Vocabulary, home_of, releases, vocabularies
from medkin.ontology.tables import MAPPINGS, Terminology, conform
from medkin.reasoning.kernels import Mask
from medkin.reasoning.routes import (
    MAX_HOPS,
    STAND_INS,
    Link,
    Links,
    Route,
    part_of,
    prefix,
    route_of,
    tabulate_links,
)

_CLASSIFICATIONS = ("ICD10CM", "ICD10", "ICD9CM", "ICD9PROC")
# ICD-10-CM is a modification of ICD-10, and exports often name the one for the other.
_TWINS = {"ICD10": "ICD10CM", "ICD10CM": "ICD10"}


@dataclass(frozen=True)
class Placement:
    """The nodes that stand for a code: one, the parts of a combination, or none."""

    nodes: tuple[int, ...] = ()
    relation: str | None = None  # `same` for the vocabulary's own concept, else as its routes
    routes: tuple[Route, ...] = ()


class Bridge:
    def __init__(self, loaded: dict[str, Vocabulary], folder: Path | None) -> None:
        self.vocabularies = loaded
        self._folder = folder
        self._routes: dict[str, list[Route]] = {}
        self._placements: dict[tuple[str, str], Placement] = {}
        self._entailed: dict[str, dict[str, Route]] = {}

    @cached_property
    def links(self) -> Links:
        if self._folder is None:
            return Links(tabulate_links(conform(MAPPINGS)))
        return Links(pl.read_ipc(self._folder / "links.arrow"))

    def choose(self, uses: Mapping[str, int]) -> Vocabulary | None:
        """The vocabulary that covers most of these codes, each weighted by its number of uses."""
        loaded = self.vocabularies.values()
        homes = {code: home_of(self.vocabularies, code) for code in uses}
        if len(only := set(homes.values())) == 1 and None not in only:
            return only.pop()

        counts = np.array(list(uses.values()))

        def total(vocabulary: Vocabulary) -> list[int]:
            return [int(each) for each in counts @ self.merits(uses, vocabulary)]

        best = max(loaded, key=total, default=None) if uses else None
        return best if best is not None and total(best)[0] else None

    def merits(self, codes: Iterable[str], vocabulary: Vocabulary) -> Mask:
        """For each code, in order of weight: it has a place there, an exact one, its very own."""
        relations = [self.place(code, vocabulary).relation for code in codes]
        return np.array([(r is not None, r in ("same", "exact"), r == "same") for r in relations])

    def place(self, code: str, vocabulary: Vocabulary) -> Placement:
        """What stands for a code when it is compared in `vocabulary`."""
        if (node := vocabulary.node(code)) >= 0:
            return Placement((node,), "same")
        if (key := (code, vocabulary.name)) not in self._placements:
            self._placements[key] = _stand_in(self.routes_into(code, vocabulary), vocabulary)
        return self._placements[key]

    def routes_into(self, code: str, vocabulary: Vocabulary) -> list[Route]:
        """The equally best routes from a code to concepts of `vocabulary`."""
        direct = self._best(code, vocabulary)
        if direct or prefix(code) not in _CLASSIFICATIONS or prefix(code) == vocabulary.name:
            return direct
        # Maps list billable codes or whole categories; a record may have either.
        below = [
            route_of(Link(code, "approximate", child, "its subdivisions"), *route.links)
            for child in self._subdivisions(code)
            for route in self._best(child, vocabulary)
        ]
        if below or "." not in code:
            return below
        parent = code[:-1].rstrip(".")
        while not (above := self._best(parent, vocabulary)) and "." in parent:
            parent = parent[:-1].rstrip(".")
        return [route_of(Link(code, "is-a", parent), *route.links) for route in above]

    def entailed(self, code: str) -> dict[str, Route]:
        """Concepts of other vocabularies that certainly hold when `code` does, with the proof.

        Their ancestors hold too. Only exact maps are followed from a code's own ancestors,
        because a classification files a general concept under its "unspecified" code.
        """
        if code not in self._entailed:
            found: dict[str, Route] = {}
            paths: list[tuple[Link, ...]] = [()]
            for _ in range(MAX_HOPS):
                paths = [x for path in paths for x in self._entail(code, path, found)]
            self._entailed[code] = found
        return self._entailed[code]

    def _entail(
        self, code: str, path: tuple[Link, ...], found: dict[str, Route]
    ) -> Iterator[tuple[Link, ...]]:
        here = path[-1].object if path else code
        visited = {prefix(code), *(prefix(link.object) for link in path)}
        steps = [(x,) for x in self.links.leaving(here) if x.relation in ("exact", "broad")]
        above = [
            (Link(here, "is-a", ancestor), link)
            for ancestor in self.ancestors(here)
            for link in self.links.leaving(ancestor)
            if link.relation == "exact"
        ]
        for step in [*steps, *above]:
            if (target := step[-1].object) not in found and prefix(target) not in visited:
                found[target] = route_of(*path, *step)
                yield found[target].links

    def ancestors(self, code: str) -> list[str]:
        """A loaded concept's proper ancestors, the nearest first."""
        home = home_of(self.vocabularies, code)
        if home is None or (node := home.node(code)) < 0:
            return []
        concepts = home.hierarchy.concept[home.hierarchy.ancestors.of(node)[-2::-1]]
        return [home.ids[at] for at in concepts[concepts >= 0].tolist()]

    def _best(self, code: str, vocabulary: Vocabulary) -> list[Route]:
        if code not in self._routes:
            self._routes[code] = self.links.routes(code)
        arriving = [route for route in self._routes[code] if vocabulary.node(route.target) >= 0]
        if not arriving and _TWINS.get(prefix(code)) == vocabulary.name:
            twin = f"{vocabulary.name}:{code.partition(':')[2]}"
            if vocabulary.node(twin) >= 0:
                return [route_of(Link(code, "approximate", twin, "the same code"))]
        return [route for route in arriving if route.rank == arriving[0].rank]

    def _subdivisions(self, code: str) -> list[str]:
        subjects = self.links.table["subject"]
        stem = code if "." in code else f"{code}."
        first, last = subjects.search_sorted(pl.Series([stem, f"{stem}~"]), "right")
        return subjects[first:last].unique(maintain_order=True).to_list()


def _stand_in(routes: list[Route], vocabulary: Vocabulary) -> Placement:
    """Alternatives stand for their LCS, and a combination for all its parts."""
    parts: dict[object, set[int]] = defaultdict(set)
    subdivided = any(route.links[0].source == "its subdivisions" for route in routes)
    for route in routes:
        # Several broader concepts all hold, so they are parts rather than alternatives.
        part = route.target if route.relation == "broad" else part_of(route)
        parts[(part_of(route) or 1) > 1 if subdivided else part].add(vocabulary.node(route.target))
    if subdivided:  # only some subdivisions have a second part
        parts.pop(True, None)
    scorer = vocabulary.scorer("lin")
    subsumers = {scorer.common_subsumer(np.array(list(nodes))) for nodes in parts.values()}
    nodes = tuple(sorted(node for node in subsumers if vocabulary.hierarchy.concept[node] >= 0))
    if not nodes:
        return Placement()
    relation = max((route.relation for route in routes), key=STAND_INS.index)
    if relation == "exact" and len({route.target for route in routes}) > 1:
        relation = "approximate"
    return Placement(nodes, relation, tuple(routes))


@per_generation
def bridge(generation: Generation) -> Bridge:
    return Bridge(vocabularies(generation), links_folder(generation, "links-edited", "links"))


def links_folder(generation: Generation, *names: str) -> Path | None:
    """The first of these parts that there is."""
    return next((generation.part(x) for x in names if x in generation.manifest.parts), None)


def derive_links(draft: Draft) -> None:
    """The sources' mappings, before any edit."""
    from medkin.kg.concept_graph import iris_in, mapping_quads
    from medkin.ontology.merge import merge

    sources = sorted(
        (s for s in draft.manifest.sources if "mappings" in s.rows), key=lambda s: s.key
    )
    loaded = list(releases(draft).values())

    def tabulate(folder: Path) -> list[pl.LazyFrame]:
        parts = [Terminology(mappings=rows.collect()) for rows in draft.scan("mappings", sources)]
        tabulate_links(merge(parts).mappings).rechunk().write_ipc(folder / "links.arrow")
        return []

    def state(_: Path) -> list[pl.LazyFrame]:
        return [mapping_quads(pl.read_ipc(links / "links.arrow"), partial(iris_in, loaded))]

    if sources:
        links = draft.derive("links", [source.key for source in sources], tabulate)
        # Apart from the table, because a concept's IRI may come from its vocabulary.
        draft.derive("mappings", [links.name, [each.folder.name for each in loaded]], state)
