"""What a patient's fact means for the terms that trials use, and the proof of it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from medkin.kg.bridge import bridge
from medkin.kg.generation import Generation, per_generation
from medkin.kg.lexicon import senses
from medkin.kg.trials import Trials, trials
from medkin.kg.vocabularies import Vocabulary, home_of, vocabularies
from medkin.reasoning.kernels import Ints, Lists, group
from medkin.reasoning.text.clauses import COMPARISONS
from medkin.reasoning.text.words import name_key, word_key


class Meaning(NamedTuple):
    """What facts with one code, or one name, have in common."""

    label: str
    code: str | None
    keys: tuple[int, ...]  # its names


class Step(NamedTuple):
    relation: str  # how it follows from the step before: recorded, same name, is-a or a mapping's
    concept: str


class Terms:
    """The names and tests that trials use. A term's number is its place in `keys`."""

    def __init__(self, generation: Generation, loaded: Trials) -> None:
        self.generation, self.trials = generation, loaded
        self.vocabularies = vocabularies(generation)
        used = loaded.clauses.filter(pl.col("operator").is_in(["term", *COMPARISONS]))["key"]
        self.keys = np.unique(pl.concat([used.unique(), loaded.topics["key"]]).to_numpy())
        self._named: dict[int, list[str]] = {}
        self._located: dict[str, tuple[Vocabulary, int] | None] = {}

    def __len__(self) -> int:
        return len(self.keys)

    def number(self, keys: pl.Series) -> Ints:
        """Each key's term, or -1."""
        sought = keys.to_numpy()
        at = np.searchsorted(self.keys, sought)
        return np.where(
            np.append(self.keys, 0)[at] == sought, np.where(at < len(self), at, -1), -1
        ).astype(np.int32)

    @cached_property
    def senses(self) -> pl.DataFrame:
        return self.trials.senses.with_columns(term=self.number(self.trials.senses["key"]))

    @cached_property
    def placed(self) -> dict[Vocabulary, tuple[Lists, Lists]]:
        """For each node: the terms that it is a sense of, and the terms that lie under it."""
        found = {}
        for name, vocabulary in self.vocabularies.items():
            mine = self.senses.filter(vocabulary=name)
            hierarchy, terms = vocabulary.hierarchy, mine["term"].to_numpy()
            nodes = hierarchy.node[vocabulary.number_all(mine["concept"])]
            same = ~mine["narrower"].to_numpy() & (nodes >= 0)
            above = hierarchy.ancestors.take(nodes[same])
            found[vocabulary] = (
                group(nodes[nodes >= 0], terms[nodes >= 0], len(hierarchy)),
                group(above.items, terms[same][above.owners()], len(hierarchy)),
            )
        return found

    def starts(self, meanings: Sequence[Meaning]) -> list[dict[str, tuple[Step, ...]]]:
        """The concepts that each meaning is, by its code or by its name."""
        named = senses(self.generation, {key for meaning in meanings for key in meaning.keys})
        found = []
        for _, code, keys in meanings:
            home = home_of(self.vocabularies, code) if code else None
            own: dict[str, tuple[Step, ...]] = {code: (Step("recorded", code),)} if code else {}
            before = own.get(code or "", ())
            for sense in (sense for key in keys for sense in named[key]):
                other = self.vocabularies[sense.vocabulary]
                if sense.narrower or other is home:
                    continue
                # A code's label must be the other's label too: synonyms are often loose.
                loose = (
                    home and name_key(other.labels[other.number(sense.concept) or 0]) not in keys
                )
                if not loose:
                    own.setdefault(sense.concept, (*before, Step("same name", sense.concept)))
            found.append(own)
        return found

    def mapped(
        self, starts: dict[str, tuple[Step, ...]], exact: bool
    ) -> dict[str, tuple[Step, ...]]:
        """`starts`, and what their mappings entail. With `exact`, only their equivalents."""
        reached = dict(starts)
        for concept, steps in starts.items() if "links" in self.generation.manifest.parts else ():
            for target, route in bridge(self.generation).entailed(concept).items():
                if route.relation == "exact" or not exact:
                    links = (Step(link.relation, link.object) for link in route.links)
                    reached.setdefault(target, (*steps, *links))
        return reached

    def bearing(
        self, meanings: Sequence[Meaning], starts: Sequence[dict[str, tuple[Step, ...]]]
    ) -> tuple[Lists, Lists]:
        """For each meaning: the terms that it entails, and those that its absence refutes."""
        named = [
            (at, key)
            for at, m in enumerate(meanings)
            for key in (*m.keys, *([word_key(m.code)] if m.code else []))
        ]
        equal = self.number(pl.Series([key for _, key in named], dtype=pl.UInt64))
        by_name = np.array([at for at, _ in named], np.int32)[equal >= 0], equal[equal >= 0]
        entails, covers = [by_name], [by_name]
        for vocabulary, owners, nodes in self.nodes(self.mapped(each, False) for each in starts):
            above = vocabulary.hierarchy.ancestors.take(nodes)
            terms = self.placed[vocabulary][0].take(above.items)
            entails.append((owners[above.owners()][terms.owners()], terms.items))
        for vocabulary, owners, nodes in self.nodes(self.mapped(each, True) for each in starts):
            terms = self.placed[vocabulary][1].take(nodes)
            covers.append((owners[terms.owners()], terms.items))
        return _grouped(entails, len(meanings)), _grouped(covers, len(meanings))

    def nodes(self, concepts: Iterable[Iterable[str]]) -> Iterator[tuple[Vocabulary, Ints, Ints]]:
        """Lists of concepts by vocabulary, as the list that each is in and its node."""
        found = defaultdict(list)
        for owner, listed in enumerate(concepts):
            for concept in listed:
                if place := self.locate(concept):
                    found[place[0]].append((owner, place[1]))
        for vocabulary, pairs in found.items():
            owners, nodes = np.array(pairs, np.int32).T
            yield vocabulary, owners, nodes

    def locate(self, concept: str) -> tuple[Vocabulary, int] | None:
        """An active concept's vocabulary and node."""
        if concept not in self._located:
            home = home_of(self.vocabularies, concept)
            node = home.node(concept) if home else -1
            self._located[concept] = (home, node) if home and node >= 0 else None
        return self._located[concept]

    def concepts_of(self, key: int) -> list[str]:
        if not self._named:
            self._named = dict(self.trials.senses.group_by("key").agg("concept").iter_rows())
        return self._named.get(key, [])

    def proof(
        self, starts: dict[str, tuple[Step, ...]], key: int, absent: bool
    ) -> tuple[Step, ...]:
        """The shortest way from a fact to a term: upward if it is present, downward if absent.

        It is empty where the two have the same words and no concept.
        """
        ways = []
        for concept, steps in self.mapped(starts, absent).items():
            home = home_of(self.vocabularies, concept)
            for sense in self.concepts_of(key):
                if sense == concept:
                    ways.append(steps)
                elif home and (
                    chain := _chain(home, *((sense, concept) if absent else (concept, sense)))
                ):
                    between = (
                        [Step("includes", id) for id in chain[-2::-1]]
                        if absent
                        else [Step("is-a", id) for id in chain[1:]]
                    )
                    ways.append((*steps, *between))
        return min(ways, key=len, default=())


def _chain(vocabulary: Vocabulary, specific: str, general: str) -> list[str]:
    """A shortest run of is-a edges, with both ends; empty if there is none."""
    hierarchy, node, top = vocabulary.hierarchy, vocabulary.node(specific), vocabulary.node(general)

    def steps(start: int) -> int:
        at = np.flatnonzero(hierarchy.ancestors.of(start) == top)
        return (
            int(hierarchy.steps[hierarchy.ancestors.starts[start] + at[0]])
            if len(at)
            else len(hierarchy)
        )

    if min(node, top) < 0 or steps(node) == len(hierarchy):
        return []
    between = []
    while node != top:
        node = min(hierarchy.parents.of(node).tolist(), key=steps)
        between.append(vocabulary.id_of(node) or "")
    return [specific, *between[:-1], general]


def _grouped(pairs: list[tuple[Ints, Ints]], count: int) -> Lists:
    owners, items = map(np.concatenate, zip(*pairs, strict=True))
    return group(owners, items, count)


@per_generation
def terms(generation: Generation) -> Terms:
    return Terms(generation, trials(generation))
