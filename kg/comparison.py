"""Concepts compared by name: each is found, given a place in one vocabulary, and scored."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from medkin.kg.bridge import Placement
from medkin.kg.catalog import catalog
from medkin.kg.generation import Generation, per_generation
from medkin.kg.scales import Scale, scale
from medkin.kg.vocabularies import Vocabulary, number_in, vocabularies
from medkin.ontology.errors import InputError, one_of
from medkin.reasoning.id_index import IdIndex
from medkin.reasoning.information import MODELS
from medkin.reasoning.kernels import Floats, Ints
from medkin.reasoning.measures import MEASURES


class Unmapped(InputError):
    """Two concepts that have no score, because no vocabulary has a place for both."""


@dataclass(frozen=True)
class Method:
    measure: str = "lin"
    ic: str = "intrinsic"
    corpus: str | None = None
    vocabulary: str | None = None

    def __post_init__(self) -> None:
        one_of("measure", self.measure, MEASURES)
        one_of("IC model", self.ic, MODELS)

    def scale(self, generation: Generation, vocabulary: Vocabulary) -> Scale:
        return scale(generation, vocabulary, self.measure, self.ic, self.corpus)


class Compared(NamedTuple):
    score: float
    lcs: int  # a node of the scale's scorer
    scale: Scale
    ids: tuple[str, str]
    placements: tuple[Placement, Placement]


@dataclass(frozen=True, eq=False)
class Resolved:
    """Concepts looked up once, for any number of batches. Index it as an array."""

    numbers: Ints  # in a `Numbering`, or for an outside code -1 less its place in `outside`
    outside: tuple[str, ...]
    numbering: "Numbering"

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, index: slice | Ints) -> "Resolved":
        return Resolved(self.numbers[index], self.outside, self.numbering)

    def distinct(self) -> tuple[list[str], Ints]:
        """The distinct ids, and which of them each concept is."""
        numbers, which = np.unique(self.numbers, return_inverse=True)
        ids = [self.outside[-1 - n] if n < 0 else self.numbering.id_of(n) for n in numbers.tolist()]
        return ids, which


class Numbering:
    """The nodes of all vocabularies, numbered one vocabulary after another."""

    def __init__(self, loaded: list[Vocabulary]) -> None:
        self.vocabularies = loaded
        self.starts = np.cumsum([0, *(len(each.hierarchy) for each in loaded)])
        for each in loaded:
            _ = each.ids, each.hierarchy  # mapped now, so that a `Resolved` outlives their files

    def start(self, vocabulary: Vocabulary) -> int:
        return int(self.starts[self.vocabularies.index(vocabulary)])

    @cached_property
    def index(self) -> IdIndex:
        """The number of each active concept whose prefix names its vocabulary."""
        ids, numbers = [pl.Series(dtype=pl.String)], [np.empty(0, np.int32)]
        for each in self.vocabularies:
            own = each.ids.str.starts_with(f"{each.name}:").to_numpy() & (each.hierarchy.node >= 0)
            ids.append(each.ids.filter(own))
            numbers.append(each.hierarchy.node[own] + self.start(each))
        return IdIndex(pl.concat(ids), np.concatenate(numbers))

    def id_of(self, number: int) -> str:
        at = int(np.searchsorted(self.starts, number, "right")) - 1
        return self.vocabularies[at].id_of(number - int(self.starts[at])) or ""


@per_generation
def numbering(generation: Generation) -> Numbering:
    return Numbering(list(vocabularies(generation).values()))


def identify(generation: Generation, text: str, within: str | None = None) -> str:
    """A concept's id. `within` settles an ambiguous name, and does not rule out other concepts."""
    if not isinstance(text, str):
        raise InputError(f"A concept is named by text, such as 'HP:0001250', not by {text!r}.")
    names = catalog(generation)
    narrowed = within if within and names.read(text).outcome == "ambiguous" else None
    id = names.identify(text, narrowed)
    if names.home(id) is None:
        named = names.referring(id, within)
        if len({names.home(each) for each in named}) < len(named):
            return names.locate(text, within)  # a repeated cross-reference, which this refuses
    return id


def resolve(
    generation: Generation, concepts: Sequence[str] | Resolved, within: str | None = None
) -> Resolved:
    table = numbering(generation)
    if isinstance(concepts, Resolved):
        if concepts.numbering.vocabularies == table.vocabularies:
            return concepts
        ids, which = concepts.distinct()
        return resolve(generation, ids, within)[which]
    try:
        texts = pl.Series(concepts, dtype=pl.String)
    except (TypeError, pl.exceptions.PolarsError):
        raise InputError("Concepts are named by text, such as 'HP:0001250'.") from None
    numbers = table.index.find(texts)
    outside: list[str] = []

    def number_of(text: str) -> int:
        id = identify(generation, text, within)
        if home := catalog(generation).home(id):
            return table.start(home) + home.node(id)
        outside.append(id)
        return -len(outside)

    if len(missed := np.flatnonzero(numbers < 0)):
        others = texts.gather(missed)
        distinct = others.unique(maintain_order=True)
        numbers[missed] = np.array([number_of(text) for text in distinct])[
            number_in(distinct, others)
        ]
    return Resolved(numbers, tuple(outside), table)


def common_scale(generation: Generation, ids: Sequence[str], method: Method) -> Scale | None:
    """The scale of the vocabulary that the user names, or else the one that covers most ids."""
    names = catalog(generation)
    if method.vocabulary:
        return method.scale(generation, names.vocabulary(method.vocabulary))
    chosen = names.bridge.choose(Counter(ids))
    return None if chosen is None else method.scale(generation, chosen)


def compare(generation: Generation, a: str, b: str, method: Method) -> Compared:
    ids = identify(generation, a, method.vocabulary), identify(generation, b, method.vocabulary)
    if on := common_scale(generation, ids, method):
        left, right = (catalog(generation).bridge.place(id, on.vocabulary) for id in ids)
        if left.nodes and right.nodes:
            score, lcs = score_parts(on, left.nodes, right.nodes)
            if lcs < 0:
                raise Unmapped("Fragment IC scores ICD codes, not chapters or blocks.")
            return Compared(score, lcs, on, ids, (left, right))
    where = f"into {method.vocabulary}" if method.vocabulary else "into one vocabulary"
    raise Unmapped(
        f"{ids[0]} and {ids[1]} have no score: no mapping brings both {where}. "
        "Load a mapping between their vocabularies."
    )


def score_parts(on: Scale, left: Sequence[int], right: Sequence[int]) -> tuple[float, int]:
    """The best-match average over the parts of two codes, and the LCS of the best pair."""
    a, b = on.nodes(np.array(left)), on.nodes(np.array(right))
    scores, lcs = on.scorer.pairs(np.repeat(a, len(b)), np.tile(b, len(a)))
    grid = scores.reshape(len(a), len(b))
    return float(grid.max(0).mean() + grid.max(1).mean()) / 2, int(lcs[np.argmax(scores)])


class Scored(NamedTuple):
    """The pairs of a batch that were compared on one scale."""

    which: Ints | slice
    scores: Floats
    lcs: Ints
    scale: Scale


def score_pairs(generation: Generation, a: Resolved, b: Resolved, method: Method) -> list[Scored]:
    """Each pair gets the score that `compare` gives it, or NaN."""
    names, table = catalog(generation), numbering(generation)
    named = names.vocabulary(method.vocabulary) if method.vocabulary else None
    if not len(a):
        return []
    lowest, highest = min(a.numbers.min(), b.numbers.min()), max(a.numbers.max(), b.numbers.max())
    first, last = np.searchsorted(table.starts, [lowest, highest], "right") - 1
    if first == last >= 0 and named in (None, table.vocabularies[first]):
        on, start = method.scale(generation, table.vocabularies[first]), int(table.starts[first])
        nodes = (on.nodes(each.numbers - start if start else each.numbers) for each in (a, b))
        return [Scored(slice(None), *on.scorer.pairs(*nodes), on)]

    (left, i), (right, j) = a.distinct(), b.distinct()
    candidates = [named] if named else table.vocabularies
    choice, best = np.zeros(len(a), np.int32), np.full(len(a), -1)
    homes = [np.searchsorted(table.starts, each.numbers, "right") - 1 for each in (a, b)]
    for at, vocabulary in enumerate(candidates):
        of_left, of_right = (
            names.bridge.merits(ids, vocabulary) @ [100, 10, 1] for ids in (left, right)
        )
        at_home = (homes[0] == homes[1]) & (homes[0] == table.vocabularies.index(vocabulary))
        merit = of_left[i] + of_right[j] + 1000 * at_home
        choice[merit > best] = at
        best = np.maximum(best, merit)
    batches = []
    for at in np.unique(choice[best >= 200]):
        which = np.flatnonzero(choice == at)
        on = method.scale(generation, candidates[at])
        batches.append(
            Scored(which, *score_on(generation, on, left, i[which], right, j[which]), on)
        )
    return batches


def score_on(
    generation: Generation, on: Scale, left: list[str], i: Ints, right: list[str], j: Ints
) -> tuple[Floats, Ints]:
    """The score and LCS of each `left[i]` with `right[j]`, through their places on one scale."""
    place = catalog(generation).bridge.place
    parts = [[place(id, on.vocabulary).nodes for id in ids] for ids in (left, right)]
    a, b = (np.array([nodes[0] if nodes else -1 for nodes in side], np.int32) for side in parts)
    scores, lcs = on.scorer.pairs(on.nodes(a)[i], on.nodes(b)[j])
    a_many, b_many = (np.array([len(nodes) > 1 for nodes in side]) for side in parts)
    for at in np.flatnonzero((a_many[i] | b_many[j]) & (lcs >= 0)):
        scores[at], lcs[at] = score_parts(on, parts[0][i[at]], parts[1][j[at]])
    return scores, lcs
