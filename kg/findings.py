"""Patients as sets of findings in one vocabulary, and the IC models that count them."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from medkin.kg.bridge import Bridge, bridge
from medkin.kg.catalog import USABLE, catalog
from medkin.kg.cohorts import Cohort
from medkin.kg.generation import Generation, per_generation
from medkin.kg.vocabularies import Vocabulary
from medkin.ontology.errors import InputError
from medkin.reasoning.kernels import Ints, Lists, group


class Findings(NamedTuple):
    nodes: Lists  # each patient's, ascending
    approximate: Ints  # how many of their codes a looser mapping stands in for
    unbridged: Ints  # how many have no place in the vocabulary, and so are not in `nodes`


def usable_concepts(codes: pl.DataFrame) -> list[str | None]:
    """The concept of each row of a cohort's `codes`, where it reaches a loaded vocabulary."""
    return (
        codes.select(pl.when(pl.col("outcome").is_in(USABLE)).then("concept")).to_series().to_list()
    )


def place_findings(
    crossing: Bridge, vocabulary: Vocabulary, concepts: Sequence[str | None], records: Lists
) -> Findings:
    """Records of indexes into `concepts`, as nodes of `vocabulary`."""
    placed = [crossing.place(id, vocabulary) if id else None for id in concepts]
    nodes = [each.nodes if each else () for each in placed]
    loose = np.array([bool(x and x.relation not in ("same", "exact", None)) for x in placed], bool)
    lost = np.array([not some for some in nodes], bool)
    owners, count = records.owners(), len(records.starts) - 1
    return Findings(
        _spread(nodes, records),
        np.bincount(owners[loose[records.items]], minlength=count),
        np.bincount(owners[lost[records.items]], minlength=count),
    )


def exactly_placed(
    crossing: Bridge, vocabulary: Vocabulary, concepts: Sequence[str | None]
) -> list[str | None]:
    """The concepts, with None for each that has no exact counterpart in `vocabulary`."""
    return [
        id if id and crossing.place(id, vocabulary).relation in ("same", "exact") else None
        for id in concepts
    ]


@per_generation
def findings(
    generation: Generation, cohort: Cohort, vocabulary: Vocabulary, assertion: str = "present"
) -> Findings:
    """A cohort's `present` or `absent` findings. An absence holds only through an exact map."""
    crossing, concepts = bridge(generation), usable_concepts(cohort.codes)
    if assertion == "absent":
        concepts = exactly_placed(crossing, vocabulary, concepts)
    return place_findings(crossing, vocabulary, concepts, cohort.findings(assertion))


@per_generation
def certain_findings(generation: Generation, cohort: Cohort, vocabulary: Vocabulary) -> Lists:
    """The nodes that each patient's findings are or entail. No mere stand-in is among them."""
    crossing, concepts = bridge(generation), usable_concepts(cohort.codes)

    def nodes_of(id: str) -> list[int]:
        held = [id] if vocabulary.node(id) >= 0 else crossing.entailed(id)
        return [node for node in map(vocabulary.node, held) if node >= 0]

    return _spread([nodes_of(id) if id else [] for id in concepts], cohort.findings())


def _spread(nodes: Sequence[Sequence[int]], records: Lists) -> Lists:
    """Records of indexes into `nodes`, as the distinct nodes that those stand for."""
    starts = np.cumsum([0, *map(len, nodes)])
    each = Lists(starts, np.array([n for some in nodes for n in some], np.int32)).take(
        records.items
    )
    return group(records.owners()[each.owners()], each.items, len(records.starts) - 1)


@per_generation
def concept_uses(_: Generation, cohort: Cohort) -> Counter[str]:
    """How many patients of a cohort have each concept as a finding."""
    counts = np.bincount(cohort.findings().items, minlength=cohort.codes.height).tolist()
    uses = Counter[str]()
    for id, count in zip(usable_concepts(cohort.codes), counts, strict=True):
        if id and count:
            uses[id] += count
    return uses


def choose_vocabulary(generation: Generation, uses: Counter[str], name: str | None) -> Vocabulary:
    """The vocabulary that the user names, or else the one that covers most of `uses`."""
    chosen = catalog(generation).vocabulary(name) if name else bridge(generation).choose(uses)
    if chosen is None:
        raise InputError(
            "None of the findings is a concept of a loaded vocabulary. "
            "Load their vocabulary, or a mapping to a loaded one; `medkin info` lists the codes."
        )
    return chosen
