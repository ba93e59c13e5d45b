"""A similar patient, and why they are."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from medkin.kg.catalog import catalog
from medkin.kg.generation import Generation
from medkin.kg.scales import Scale
from medkin.results import Result

if TYPE_CHECKING:
    from medkin.numeric.profiles import Profiles


@dataclass(frozen=True)
class Finding:
    id: str
    label: str | None


@dataclass(frozen=True)
class FindingMatch:
    side: str  # whose finding it is: the query's or the hit's
    finding: Finding
    match: Finding | None  # the other patient's closest; None if none has anything in common
    lcs: Finding | None
    score: float  # of the two concepts
    contribution: float | None  # to the patients' score, which these add up to; None if learned


@dataclass(frozen=True)
class FeatureShare:
    feature: str
    similarity: float | None  # None if either record does not say
    contribution: float  # how far it moves the score from that of an average pair


@dataclass(frozen=True)
class StandIn:
    """A recorded code of another vocabulary, and the findings that it is compared as."""

    side: str
    code: str
    relation: str
    findings: list[str]


@dataclass(frozen=True)
class Hit(Result):
    id: str
    cohort: str
    score: float
    measure: str
    vocabulary: str | None
    unbridged: int  # the hit's findings that have no place in the vocabulary, and are not scored
    query_unbridged: int
    matches: list[FindingMatch] = field(default_factory=list)
    mappings: list[StandIn] = field(default_factory=list)
    features: list[FeatureShare] = field(default_factory=list)  # of a learned measure


def finding_matches(
    on: Scale, query: "Profiles", hit: "Profiles", measure: str, *, shares: bool = True
) -> list[FindingMatch]:
    from medkin.numeric.alignment import align

    sides = dict(zip(("query", "hit"), align(query, hit, measure, on.scorer), strict=True))
    nodes = np.unique([node for side in sides.values() for each in side for node in each[:3]])
    numbers = on.scorer.hierarchy.concept[nodes]
    real = (nodes >= 0) & (numbers >= 0)
    if on.fragment_names is None:
        ids, labels = on.vocabulary.ids, on.vocabulary.labels
        rows = list(
            zip(
                ids.gather(numbers[real]).to_list(),
                labels.gather(numbers[real]).to_list(),
                strict=True,
            )
        )
    else:
        rows = [(on.fragment_names[number], None) for number in numbers[real]]
    named = {node: Finding(*row) for node, row in zip(nodes[real].tolist(), rows, strict=True)}
    return [
        FindingMatch(
            side, named[node], named.get(match), named.get(lcs), score, share if shares else None
        )
        for side, pairings in sides.items()
        for node, match, lcs, score, share in pairings
    ]


def stand_ins(generation: Generation, on: Scale, side: str, codes: Sequence[str]) -> list[StandIn]:
    crossing, vocabulary = catalog(generation).bridge, on.vocabulary
    foreign = [code for code in codes if not code.startswith(f"{vocabulary.name}:")]
    placed = {code: crossing.place(code, vocabulary) for code in foreign}
    return [
        StandIn(side, code, each.relation, [vocabulary.id_of(node) or "" for node in each.nodes])
        for code, each in placed.items()
        if each.relation and each.relation != "same"
    ]
