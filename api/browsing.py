"""Moving about a hierarchy: children by the page, the way down, and how two concepts meet."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from medkin.concept_similarity import Comparison, compare
from medkin.concepts import Relative, relatives
from medkin.kg import comparison
from medkin.kg.catalog import catalog
from medkin.kg.comparison import Method
from medkin.kg.storage import Storage
from medkin.kg.vocabularies import Vocabulary, vocabularies
from medkin.ontology.errors import InputError
from medkin.reasoning.hierarchy import Hierarchy
from medkin.reasoning.measures import MEASURES
from medkin.results import Page, Result, Rows, window


@dataclass(frozen=True)
class Labelled:
    iri: str
    id: str
    label: str | None


@dataclass(frozen=True)
class Waypoint:
    id: str | None  # None for the virtual root, which joins a vocabulary's roots
    label: str | None
    ic: float
    depth: int


@dataclass(frozen=True)
class Paths(Result):
    """Each path is a shortest one, from the LCS down to a concept or to one of its stand-ins."""

    a: list[list[Waypoint]]
    b: list[list[Waypoint]]
    comparison: Comparison
    measures: list[Comparison]


def children(
    ws: Storage,
    concept: str | None = None,
    vocabulary: str | None = None,
    k: int = 100,
    offset: int = 0,
) -> Page[Relative]:
    """A concept's children, or with no concept a vocabulary's roots, by label or by ICD code."""
    if concept is not None:
        home, node = _place(ws, concept, vocabulary)
        nodes = home.hierarchy.children.of(node) if node >= 0 else np.empty(0, np.int32)
    elif vocabulary is not None:
        home = catalog(ws.current()).vocabulary(vocabulary)
        nodes = np.flatnonzero(home.hierarchy.depth == 1)
    else:
        raise InputError("Name a concept, or a vocabulary for its roots.")
    numbers = np.sort(home.hierarchy.concept[nodes])
    if not home.name.startswith("ICD"):
        numbers = numbers[home.labels[numbers].str.to_lowercase().arg_sort().to_numpy()]
    return Page(len(numbers), relatives(home, numbers[window(k, offset)]))


def lineage(ws: Storage, concept: str, vocabulary: str | None = None) -> Rows[Relative]:
    """A shortest path from a root down to a concept. A retired concept has none."""
    home, node = _place(ws, concept, vocabulary)
    numbers = home.hierarchy.concept[_path(home.hierarchy, 0, node) if node >= 0 else []]
    return Rows(relatives(home, numbers[numbers >= 0]), columns=Relative.__annotations__)


def labels(ws: Storage, concepts: Sequence[str]) -> Rows[Labelled]:
    """The IRI, id and label of each loaded concept among some IRIs or ids."""
    wanted = pl.Series(concepts, dtype=pl.String).unique().implode()
    found: dict[str, Labelled] = {}
    for vocabulary in vocabularies(ws.current()).values():
        rows = vocabulary.concepts.filter(pl.any_horizontal(pl.col("iri", "id").is_in(wanted)))
        for iri, id, label in rows.select("iri", "id", "label").iter_rows():
            # An ontology may mention another's concept without its label.
            if iri not in found or id.startswith(f"{vocabulary.name}:"):
                found[iri] = found[id] = Labelled(iri, id, label)
    known = dict.fromkeys(found[each] for each in concepts if each in found)
    return Rows(known, columns=Labelled.__annotations__)


def paths(
    ws: Storage,
    a: str,
    b: str,
    measure: str = "lin",
    ic: str = "intrinsic",
    *,
    corpus: str | None = None,
    vocabulary: str | None = None,
) -> Paths:
    """How two concepts lead up to their LCS under `measure`, and their score by every measure."""
    generation = ws.current()
    found = comparison.compare(generation, a, b, Method(measure, ic, corpus, vocabulary))
    on, hierarchy = found.scale, found.scale.scorer.hierarchy

    def waypoint(node: int) -> Waypoint:
        id = on.id_of(node)
        label = catalog(generation).label(id)
        return Waypoint(id, label, float(on.scorer.ic[node]), int(hierarchy.depth[node]))

    left, right = (
        [
            list(map(waypoint, _path(hierarchy, found.lcs, node)))
            for node in on.nodes(np.array(placement.nodes)).tolist()
            if node >= 0 and hierarchy.subsumes(found.lcs, node)
        ]
        for placement in found.placements
    )
    scores = {m: compare(ws, a, b, m, ic, corpus=corpus, vocabulary=vocabulary) for m in MEASURES}
    return Paths(left, right, scores[measure], list(scores.values()))


def _place(ws: Storage, concept: str, vocabulary: str | None) -> tuple[Vocabulary, int]:
    names = catalog(ws.current())
    id = names.locate(concept, vocabulary)
    named = names.vocabulary(vocabulary) if vocabulary else None
    home = named if named and named.node(id) >= 0 else names.home(id)
    assert home is not None
    return home, home.node(id)


def _path(hierarchy: Hierarchy, top: int, node: int) -> list[int]:
    def steps(start: int) -> float:
        above = hierarchy.ancestors.of(start)
        at = int(np.searchsorted(above, top))
        reached = at < len(above) and above[at] == top
        return hierarchy.steps[hierarchy.ancestors.starts[start] + at] if reached else np.inf

    path = [node]
    while path[-1] != top:
        path.append(min(hierarchy.parents.of(path[-1]).tolist(), key=steps))
    return path[::-1]
