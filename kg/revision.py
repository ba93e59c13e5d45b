"""The releases as edits have left them so far. Only the concepts that edits name are read."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

import polars as pl

from medkin.kg import own_triples
from medkin.kg.bridge import Bridge, links_folder
from medkin.kg.generation import Generation
from medkin.kg.layers import rows_of
from medkin.kg.own_triples import Triples
from medkin.kg.vocabularies import LAYERED, Vocabulary, home_of, releases
from medkin.ontology.identifiers import OBO, SYSTEMS, to_iri
from medkin.ontology.tables import IS_A
from medkin.reasoning.routes import Link

Row = dict[str, Any]
Rows = tuple[Row, ...]

# A name in an axiom. The stored ones have full IRIs, or `:123` for a SNOMED CT id.
AXIOM_NAME = r"<[^>]*>|[( ]:\d+"


class Entry(NamedTuple):
    """All that a vocabulary has on one concept."""

    concept: Row
    terms: Rows = ()
    relations: Rows = ()
    axioms: Rows = ()
    triples: Triples = ()

    @property
    def id(self) -> str:
        return str(self.concept["id"])

    @property
    def node(self) -> str:
        return f"<{self.concept['iri']}>"

    def targets(self, predicate: str | None = IS_A) -> list[str]:
        found = (row["object"] for row in self.relations if row["predicate"] == predicate)
        return list(dict.fromkeys(filter(None, found)))


class Revision:
    def __init__(self, generation: Generation) -> None:
        self.releases = releases(generation)
        self.released_links = Bridge({}, links_folder(generation, "links")).links
        self.entries: dict[str, Entry] = {}
        self.links: dict[str, tuple[Link, ...]] = {}  # as stated, by subject
        self._trail: list[tuple[dict[str, Any], str, Any]] = []
        self._referrers: dict[str, set[str]] = defaultdict(set)  # may list some that no longer are
        self._released_parents: dict[str, list[str]] = {}

    def read_ahead(self, subjects: Iterable[str], retiring: Iterable[str]) -> None:
        """Scan the tables once for all the concepts that statements will change."""
        subjects = set(subjects)
        for release, ids in self._by_release(retiring).items():
            for id, referrers in _referrers(release, ids).items():
                self._referrers[id] |= referrers
                subjects |= referrers
        for release, ids in self._by_release(subjects).items():
            _entries(release, ids)

    def released(self, id: str) -> Entry | None:
        home = home_of(self.releases, id)
        return None if home is None else _entries(home, [id])[id]

    def entry(self, id: str) -> Entry | None:
        return self.entries.get(id) or self.released(id)

    def concept(self, id: str, within: str | None = None) -> Row | None:
        """A concept's row, which needs no scan. `within` is a vocabulary that has to hold it."""
        entry = self.entries.get(id)
        if entry and within in (None, entry.concept["vocabulary"]):
            return entry.concept
        home = self.releases[within] if within else home_of(self.releases, id)
        number = None if home is None else home.number(id)
        return None if home is None or number is None else home.concepts.row(number, named=True)

    def iri(self, id: str, vocabulary: str) -> str:
        """As `vocabulary` writes a concept or property."""
        row = self.concept(id, vocabulary)
        return row["iri"] if row else to_iri(id, obo=self._is_obo(vocabulary))

    def new_iri(self, id: str, vocabulary: str) -> str:
        """In the namespace that the vocabulary's other concepts of that prefix have."""
        release, (prefix, _, code) = self.releases[vocabulary], id.partition(":")
        at = release.ids.search_sorted(f"{prefix}:", "left")
        if prefix not in SYSTEMS and at < len(release):
            other, iri = release.ids[at], release.iris[at]
            if iri.endswith(ending := other.removeprefix(f"{prefix}:")) and ending != other:
                return to_iri(iri.removesuffix(ending) + code)
        return to_iri(id, obo=self._is_obo(vocabulary))

    def put(self, entry: Entry) -> None:
        self._set(self.entries, entry.id, entry)

    def refer(self, subject: str, target: str) -> None:
        self._referrers[target].add(subject)

    def referrers(self, id: str) -> list[str]:
        """Concepts whose edges or axioms may name one that `read_ahead` knew to be retiring."""
        return sorted(self._referrers[id] - {id})

    def mappings(self, code: str) -> tuple[Link, ...]:
        return self.links[code] if code in self.links else self.released_mappings(code)

    def released_mappings(self, code: str) -> tuple[Link, ...]:
        return tuple(link for link in self.released_links.leaving(code) if not link.reversed)

    def put_mappings(self, code: str, links: Iterable[Link]) -> None:
        self._set(self.links, code, tuple(links))

    def path_up(self, start: str, goal: str, vocabulary: str) -> list[str] | None:
        """The concepts on a shortest is-a path from `start` to `goal`, if there is one."""
        came_from, queue = {start: start}, [start]
        for id in queue:
            if id == goal:
                path = [id]
                while path[-1] != start:
                    path.append(came_from[path[-1]])
                return path[::-1]
            for parent in self._parents(id, vocabulary):
                if parent not in came_from:
                    came_from[parent] = id
                    queue.append(parent)
        return None

    def mark(self) -> int:
        return len(self._trail)

    def roll_back(self, mark: int) -> None:
        while len(self._trail) > mark:
            held, key, old = self._trail.pop()
            if old is None:
                del held[key]
            else:
                held[key] = old

    def changed_since(self, mark: int) -> list[str]:
        return list(dict.fromkeys(key for _, key, _ in self._trail[mark:]))

    def _set(self, held: dict[str, Any], key: str, value: object) -> None:
        self._trail.append((held, key, held.get(key)))
        held[key] = value

    def _parents(self, id: str, vocabulary: str) -> list[str]:
        entry = self.entries.get(id)
        if entry and entry.concept["vocabulary"] == vocabulary:
            return entry.targets()
        if (key := f"{vocabulary} {id}") not in self._released_parents:
            release = self.releases[vocabulary]
            number = release.ids.search_sorted(id, "left")
            parents = release.is_a.of(number).tolist()
            self._released_parents[key] = [release.ids[at] for at in parents]
        return self._released_parents[key]

    def _is_obo(self, vocabulary: str) -> bool:
        release = self.releases[vocabulary]
        if "obo" not in release.cache:
            release.cache["obo"] = release.iris.str.starts_with(OBO).any()
        return bool(release.cache["obo"])

    def _by_release(self, ids: Iterable[str]) -> dict[Vocabulary, list[str]]:
        homes: dict[Vocabulary, list[str]] = defaultdict(list)
        for id in ids:
            if (home := home_of(self.releases, id)) is not None:
                homes[home].append(id)
        return homes


def axiom_names(concept: Row) -> list[str]:
    """The ways in which a stored axiom may name a concept, the usual one first."""
    short = [concept["id"].removeprefix("SCTID")] if concept["id"].startswith("SCTID:") else []
    return [*short, f"<{concept['iri']}>"]


def renamed_in(axiom: str, old: Row, new: Row) -> str:
    names = "|".join(map(re.escape, axiom_names(old)))
    return re.sub(rf"(?<=[( ])(?:{names})(?=[ )])", lambda _: axiom_names(new)[0], axiom)


def uses_of(vocabulary: Vocabulary, concepts: pl.DataFrame) -> pl.DataFrame:
    """Each `subject` whose edges, axioms or class expressions name one of `concepts`: `object`."""
    ids = concepts["id"].implode()
    relations = vocabulary.table("relations")
    uses = [
        relations.filter(pl.col(end).is_in(ids)).select("subject", object=end)
        for end in ("object", "predicate")
    ]
    short = concepts.filter(pl.col("id").str.starts_with("SCTID:"))
    names = pl.concat(
        [
            concepts.select(object="id", name="<" + pl.col("iri") + ">"),
            short.select(object="id", name=pl.col("id").str.strip_prefix("SCTID")),
        ]
    ).lazy()
    text = pl.col("text")
    axioms = vocabulary.table("axioms").filter(
        text.str.contains_any(names.collect()["name"].to_list())
    )
    named = axioms.select("subject", name=text.str.extract_all(AXIOM_NAME)).explode("name")
    named = named.with_columns(pl.col("name").str.strip_chars("( "))
    uses.append(named.join(names, on="name").select("subject", "object"))
    if len(triples := vocabulary.table("triples").collect()):
        nodes = "<" + vocabulary.iris + ">"
        found = own_triples.mentions(triples, ("<" + concepts["iri"] + ">").to_list())
        uses.append(found.lazy().select(pl.all().replace(nodes, vocabulary.ids)))
    return pl.concat(uses).unique().collect()


def _referrers(release: Vocabulary, ids: Collection[str]) -> dict[str, set[str]]:
    known: dict[str, set[str]] = release.cache.setdefault("referrers", {})
    if missing := [id for id in ids if id not in known]:
        found: dict[str, set[str]] = {id: set() for id in missing}
        wanted = release.concepts.filter(pl.col("id").is_in(missing))
        for subject, target in uses_of(release, wanted).drop_nulls().iter_rows():
            found[target].add(subject)
        known |= found
    return {id: known[id] for id in ids}


def _entries(release: Vocabulary, ids: Collection[str]) -> dict[str, Entry]:
    known: dict[str, Entry] = release.cache.setdefault("entries", {})
    if missing := [id for id in ids if id not in known]:
        tables = rows_of(release, pl.Series(missing))
        rows: dict[tuple[str, str], list[Row]] = defaultdict(list)
        for name, key in LAYERED.items():
            for row in getattr(tables, name).iter_rows(named=True):
                rows[name, row[key]].append(row)
        nodes = ("<" + tables.concepts["iri"] + ">").to_list()
        triples = own_triples.about(release.table("triples").collect(), nodes)
        for concept, node in zip(tables.concepts.iter_rows(named=True), nodes, strict=True):
            terms, relations, axioms = (tuple(rows[name, concept["id"]]) for name in LAYERED)
            known[concept["id"]] = Entry(concept, terms, relations, axioms, triples.get(node, ()))
    return known
