"""Each vocabulary's part of a generation: its current tables and its hierarchy.

A vocabulary is its release under up to two layers: the edits, then what was inferred. A layer
holds only the concepts that it changes, so an edit costs little however large the release is.
"""

import json
import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import polars as pl

from medkin.kg.arrays import open_array, save_arrays
from medkin.kg.caching import cached_property
from medkin.kg.generation import Draft, Generation, Source, per_generation
from medkin.ontology.tables import IS_A, TRIPLES, Terminology
from medkin.reasoning import information
from medkin.reasoning.hierarchy import Hierarchy, build_hierarchy
from medkin.reasoning.kernels import Ints, Lists, group
from medkin.reasoning.measures import Scorer

TABLES = ("vocabularies", "terms", "dialects", "relations", "axioms", "members")
LAYERS = ("release", "edited", "inferred")
# The tables that a layer replaces rows of, each with the column that names a row's concept.
LAYERED = {"terms": "concept", "relations": "subject", "axioms": "subject"}

log = logging.getLogger("medkin")


class Vocabulary:
    """A concept's number is its row in `concepts`, which is in the order of the ids."""

    def __init__(
        self, generation: Generation, name: str, layer: str, base: "Vocabulary | None"
    ) -> None:
        def part(kind: str, otherwise: Path) -> Path:
            named = f"{layer}-{kind}/{name}"
            return generation.part(named) if named in generation.manifest.parts else otherwise

        self.name = name
        self.layer = layer
        self.base = base
        self.folder: Path = generation.part(f"{layer}/{name}")
        # Homes for caches that outlast other edits. They change with the is-a edges, with labels
        # and terms, and with edges and axioms; and all when a concept comes or goes.
        self.structure: Path = part("structure", self.folder if base is None else base.structure)
        self.wording: Path = part("wording", self.folder if base is None else base.wording)
        self.logic: Path = part("logic", self.folder if base is None else base.logic)
        self.cache: dict[Any, Any] = {}  # lasts as long as this vocabulary is unchanged
        self._triples = generation.scan("triples", sources_of(generation, name))
        self._lookups = 0

    def __len__(self) -> int:
        return self.concepts.height

    @property
    def release(self) -> "Vocabulary":
        """As its sources have it."""
        return self if self.base is None else self.base.release

    @property
    def stated(self) -> "Vocabulary":
        """With the edits, and without what medkin inferred."""
        return self.base if self.base is not None and self.layer == "inferred" else self

    @cached_property
    def own(self) -> pl.DataFrame:
        """The concepts whose rows this layer holds."""
        return pl.read_ipc(self.folder / "concepts.arrow")

    @cached_property
    def concepts(self) -> pl.DataFrame:
        if self.base is None:
            return self.own
        under, own = self.base, self.own["id"]
        places, mine = under.number_all(own), len(under) + np.arange(len(own))
        rows = np.arange(len(under))
        rows[places[places >= 0]] = mine[places >= 0]
        before = under.ids.search_sorted(own.filter(places < 0), "left").to_numpy()
        every = pl.concat([under.concepts, self.own], rechunk=True)
        return every[np.insert(rows, before.astype(np.int64), mine[places < 0])]

    @cached_property
    def renumbered(self) -> Ints:
        """The number here of each of the base's concepts."""
        assert self.base is not None
        new = self.own["id"].filter(self.base.number_all(self.own["id"]) < 0)
        return np.delete(np.arange(len(self), dtype=np.int32), self.number_all(new))

    @cached_property
    def ids(self) -> pl.Series:
        return self.concepts["id"]

    @cached_property
    def iris(self) -> pl.Series:
        return self.concepts["iri"]

    @cached_property
    def labels(self) -> pl.Series:
        return self.concepts["label"]

    @cached_property
    def numbers(self) -> dict[str, int]:
        """Every id's number, for work that looks up many."""
        return dict(zip(self.ids.to_list(), range(len(self)), strict=True))

    @cached_property
    def hierarchy(self) -> Hierarchy:
        return Hierarchy(*(open_array(self.structure, field.name) for field in fields(Hierarchy)))

    @cached_property
    def is_a(self) -> Lists:
        """Each concept's parents, by number. Unlike the hierarchy, this keeps cycles apart."""
        parents: Lists = open_array(self.structure, "is_a")
        return parents

    def table(self, name: str) -> pl.LazyFrame:
        """One of `TABLES`, or the `triples` of RDF input and of annotations."""
        if name == "triples":
            return self._own_triples()
        if self.base is None:
            return self.scan(name)
        if name not in LAYERED:
            return self.base.table(name)
        replaced = pl.col(LAYERED[name]).is_in(self.own["id"].implode())
        return pl.concat([self.base.table(name).filter(~replaced), self.scan(name)])

    def scan(self, name: str) -> pl.LazyFrame:
        """A table of this layer alone."""
        return pl.scan_parquet(self.folder / f"{name}.parquet", glob=False)

    def _own_triples(self) -> pl.LazyFrame:
        if self.base is None:
            return pl.concat([pl.LazyFrame(schema=TRIPLES), *self._triples])
        kept = self.base.table("triples").join(
            self.scan("retracted-triples"), on=list(TRIPLES), how="anti", maintain_order="left"
        )
        return pl.concat([kept, self.scan("triples")])

    def number(self, id: str) -> int | None:
        self._lookups += 1
        if self._lookups > 100 + len(self) // 100:  # by now the dictionary pays for itself
            return self.numbers.get(id)
        at = self.ids.search_sorted(id, "left")
        return at if at < len(self) and self.ids[at] == id else None

    def number_all(self, ids: pl.Series) -> Ints:
        """Each id's number, or -1."""
        if len(ids) * 100 > len(self) or ids.has_nulls():
            return number_in(self.ids, ids)
        at = self.ids.search_sorted(ids, "left").clip(0, max(len(self) - 1, 0)).cast(pl.Int32)
        return np.where((self.ids.gather(at) == ids).to_numpy(), at.to_numpy(), -1)

    def node(self, id: str) -> int:
        """A concept's node, or -1 if it is retired or not here."""
        number = self.number(id)
        return -1 if number is None else int(self.hierarchy.node[number])

    def id_of(self, node: int) -> str | None:
        """The id of a node's concept. The virtual root has none."""
        number = int(self.hierarchy.concept[node])
        return None if number < 0 else str(self.ids[number])

    def scorer(self, measure: str, model: str = "intrinsic") -> Scorer:
        """A concept measure under an IC model that needs only the hierarchy."""
        if (key := ("scorer", measure, model)) not in self.cache:
            ic = information.STRUCTURAL[model](self.hierarchy)
            self.cache[key] = Scorer(self.hierarchy, ic, measure)
        scorer: Scorer = self.cache[key]
        return scorer


def number_in(known: pl.Series, ids: pl.Series) -> Ints:
    """The place of each of `ids` among the distinct `known`, or -1."""
    places = known.to_frame("id").with_row_index()
    found = ids.to_frame("id").join(places, on="id", how="left", maintain_order="left")
    return found["index"].cast(pl.Int32).fill_null(-1).to_numpy(writable=True)


_open: WeakValueDictionary[Path, Vocabulary] = WeakValueDictionary()


def layered(generation: Generation, name: str) -> Vocabulary:
    """A vocabulary with the layers that have been derived so far."""
    top = None
    for layer in LAYERS:
        if f"{layer}/{name}" in generation.manifest.parts:
            fresh = Vocabulary(generation, name, layer, top)
            top = _open.setdefault(fresh.folder, fresh)
    assert top is not None
    return top


@per_generation
def vocabularies(generation: Generation) -> dict[str, Vocabulary]:
    """The loaded vocabularies, in name order."""
    return {name: layered(generation, name) for name in generation.parts("release")}


def releases(generation: Generation) -> dict[str, Vocabulary]:
    return {name: layered(generation, name).release for name in generation.parts("release")}


def home_of(loaded: dict[str, Vocabulary], id: str) -> Vocabulary | None:
    """Where a concept is scored: in its prefix's vocabulary, or else the first that holds it."""
    own = loaded.get(id.partition(":")[0])
    if own is not None and own.number(id) is not None:
        return own
    return next((each for each in loaded.values() if each.number(id) is not None), None)


def sources_of(generation: Generation, name: str) -> list[Source]:
    holding = [source for source in generation.manifest.sources if name in source.vocabularies]
    return sorted(holding, key=lambda source: source.key)


def derive_releases(draft: Draft) -> None:
    for name in sorted({name for source in draft.manifest.sources for name in source.vocabularies}):
        inputs = [source.key for source in sources_of(draft, name)]
        draft.derive(f"release/{name}", inputs, partial(_build, draft, name))


def write_structure(folder: Path, concepts: pl.DataFrame, child: Ints, parent: Ints) -> Hierarchy:
    """Index is-a edges between concept numbers. Those with an end of -1 are left out."""
    known = (child >= 0) & (parent >= 0)
    child, parent = child[known], parent[known]
    hierarchy = build_hierarchy(np.array(concepts["active"], bool), child, parent)
    save_arrays(folder, **vars(hierarchy), is_a=group(child, parent, concepts.height))
    return hierarchy


def _build(draft: Draft, name: str, folder: Path) -> Iterator[pl.LazyFrame]:
    from medkin.kg.concept_graph import concept_quads, hierarchy_quads, release_quads
    from medkin.ontology.merge import merge

    log.info("Indexing %s", name)
    sources = sources_of(draft, name)
    current = merge([_rows(draft, source, name) for source in sources])
    concepts = current.concepts = current.concepts.sort("id").rechunk()
    concepts.write_ipc(folder / "concepts.arrow")
    sinks = [
        getattr(current, table)
        .lazy()
        .sink_parquet(folder / f"{table}.parquet", compression="lz4", lazy=True)
        for table in TABLES
    ]
    with ThreadPoolExecutor(1) as pool:  # the hierarchy keeps only one core busy
        written = pool.submit(lambda: pl.collect_all(sinks))
        edges = current.relations.filter(pl.col("predicate") == IS_A)
        ends = (number_in(concepts["id"], edges[end]) for end in ("subject", "object"))
        hierarchy = write_structure(folder, concepts, *ends)
        written.result()
    report = {"remarks": current.remarks, "skipped": current.skipped}
    (folder / "report.json").write_text(json.dumps(report))
    triples = pl.concat([pl.LazyFrame(schema=TRIPLES), *draft.scan("triples", sources)])
    yield from release_quads(name, current)
    yield from concept_quads(name, current, concepts, triples)
    yield from hierarchy_quads(name, concepts, hierarchy)


def _rows(generation: Generation, source: Source, vocabulary: str) -> Terminology:
    tables: dict[str, Any] = {
        name: rows.filter(pl.col("vocabulary") == vocabulary).collect()
        for name in ("concepts", *TABLES)
        for rows in generation.scan(name, [source])
    }
    return Terminology(**tables)
