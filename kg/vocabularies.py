"""Each vocabulary's part of a generation: its current tables and its hierarchy."""

import json
import logging
from collections.abc import Iterator
from dataclasses import fields
from functools import cached_property, partial
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import polars as pl

from medkin.kg.arrays import open_array, save_arrays
from medkin.kg.generation import Draft, Generation, Source, per_generation
from medkin.ontology.tables import IS_A, Terminology
from medkin.reasoning import information
from medkin.reasoning.hierarchy import Hierarchy, build_hierarchy
from medkin.reasoning.kernels import Ints
from medkin.reasoning.measures import Scorer

TABLES = ("vocabularies", "terms", "dialects", "relations", "axioms", "members")

log = logging.getLogger("medkin")


class Vocabulary:
    """A concept's number is its row in `concepts`, which is in the order of the ids."""

    def __init__(self, name: str, folder: Path) -> None:
        self.name = name
        self.folder = folder
        self.cache: dict[Any, Any] = {}  # lasts as long as this vocabulary is unchanged
        self._lookups = 0

    def __len__(self) -> int:
        return self.concepts.height

    @cached_property
    def concepts(self) -> pl.DataFrame:
        return pl.read_ipc(self.folder / "concepts.arrow")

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
        return Hierarchy(*(open_array(self.folder, field.name) for field in fields(Hierarchy)))

    def table(self, name: str) -> pl.LazyFrame:
        """One of `TABLES`."""
        return pl.scan_parquet(self.folder / f"{name}.parquet", glob=False)

    def number(self, id: str) -> int | None:
        self._lookups += 1
        if self._lookups > 100:  # by now the dictionary pays for itself
            return self.numbers.get(id)
        at = self.ids.search_sorted(id, "left")
        return at if at < len(self) and self.ids[at] == id else None

    def number_all(self, ids: pl.Series) -> Ints:
        """Each id's number, or -1."""
        return number_in(self.ids, ids)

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


@per_generation
def vocabularies(generation: Generation) -> dict[str, Vocabulary]:
    """The loaded vocabularies, in name order."""
    parts = generation.parts("vocabulary").items()
    return {name: _open.setdefault(folder, Vocabulary(name, folder)) for name, folder in parts}


def home_of(loaded: dict[str, Vocabulary], id: str) -> Vocabulary | None:
    """Where a concept is scored: in its prefix's vocabulary, or else the first that holds it."""
    own = loaded.get(id.partition(":")[0])
    if own is not None and own.number(id) is not None:
        return own
    return next((each for each in loaded.values() if each.number(id) is not None), None)


def derive_vocabularies(draft: Draft) -> None:
    for name in sorted({name for source in draft.manifest.sources for name in source.vocabularies}):
        sources = [source for source in draft.manifest.sources if name in source.vocabularies]
        sources.sort(key=lambda source: source.key)
        inputs = [source.key for source in sources]
        draft.derive(f"vocabulary/{name}", inputs, partial(_build, draft, name, sources))


def _build(draft: Draft, name: str, sources: list[Source], folder: Path) -> Iterator[pl.LazyFrame]:
    from medkin.kg.concept_graph import vocabulary_quads
    from medkin.ontology.merge import merge

    log.info("Indexing %s", name)
    current = merge([_rows(draft, source, name) for source in sources])
    concepts = current.concepts.sort("id").rechunk()
    concepts.write_ipc(folder / "concepts.arrow")
    for table in TABLES:
        getattr(current, table).write_parquet(folder / f"{table}.parquet", compression="lz4")

    edges = current.relations.filter(pl.col("predicate") == IS_A)
    child, parent = (number_in(concepts["id"], edges[end]) for end in ("subject", "object"))
    known = (child >= 0) & (parent >= 0)
    active = np.array(concepts["active"], bool)
    hierarchy = build_hierarchy(active, child[known], parent[known])
    save_arrays(folder, **vars(hierarchy))
    cycles = [
        f"{name} has an is-a cycle, whose concepts count as one: {', '.join(concepts['id'][cycle])}"
        for cycle in hierarchy.cycles()
    ]
    report = {"remarks": current.remarks + cycles, "skipped": current.skipped}
    (folder / "report.json").write_text(json.dumps(report))
    return vocabulary_quads(Vocabulary(name, folder), current, draft.scan("triples", sources))


def _rows(generation: Generation, source: Source, vocabulary: str) -> Terminology:
    tables: dict[str, Any] = {
        name: rows.filter(pl.col("vocabulary") == vocabulary).collect()
        for name in ("concepts", *TABLES)
        for rows in generation.scan(name, [source])
    }
    return Terminology(**tables)
