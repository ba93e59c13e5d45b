"""Patients as sets of findings in one vocabulary, and the IC models that count them."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from medkin.kg.arrays import open_array, save_arrays
from medkin.kg.bridge import Bridge, Placement, bridge
from medkin.kg.catalog import USABLE, catalog
from medkin.kg.cohorts import Cohort
from medkin.kg.folders import ensure, fingerprint
from medkin.kg.generation import Generation, per_generation
from medkin.kg.vocabularies import Vocabulary
from medkin.ontology.errors import InputError
from medkin.reasoning.kernels import Ints, Lists, group

NOWHERE, LOOSE, EXACT, SAME = range(4)


class Findings(NamedTuple):
    nodes: Lists  # each patient's, ascending
    approximate: Ints  # how many of their codes a looser mapping stands in for
    unbridged: Ints  # how many have no place in the vocabulary, and so are not in `nodes`


def usable_concepts(codes: pl.DataFrame) -> list[str | None]:
    """The concept of each row of a cohort's `codes`, where it reaches a loaded vocabulary."""
    return (
        codes.select(pl.when(pl.col("outcome").is_in(USABLE)).then("concept")).to_series().to_list()
    )


class Places(NamedTuple):
    """Where each of some codes stands in a vocabulary."""

    nodes: Lists
    fit: Ints  # NOWHERE, LOOSE, EXACT or SAME


def place_codes(crossing: Bridge, vocabulary: Vocabulary, concepts: Sequence[str | None]) -> Places:
    placed = [crossing.place(id, vocabulary) if id else Placement() for id in concepts]
    fits = {None: NOWHERE, "exact": EXACT, "same": SAME}
    fit = np.array([fits.get(each.relation, LOOSE) for each in placed], np.int8)
    return Places(_lists([each.nodes for each in placed]), fit)


@per_generation
def cohort_places(generation: Generation, cohort: Cohort, vocabulary: Vocabulary) -> Places:
    """The places of a cohort's `codes` that are findings. Routes are slow, so they are stored."""
    concepts = _finding_concepts(cohort)

    def place() -> Places:
        return place_codes(bridge(generation), vocabulary, concepts)

    if not generation.number or all(vocabulary.node(id) >= 0 for id in concepts if id):
        return place()
    folder = generation.folder / f"places-{fingerprint(cohort.name, vocabulary.name)}"
    ensure(folder, lambda staged: save_arrays(staged, **place()._asdict()))
    return Places(*(open_array(folder, name) for name in Places._fields))


def place_findings(
    crossing: Bridge, vocabulary: Vocabulary, concepts: Sequence[str | None], records: Lists
) -> Findings:
    """Records of indexes into `concepts`, as nodes of `vocabulary`."""
    return _findings(place_codes(crossing, vocabulary, concepts), records, LOOSE)


def _findings(places: Places, records: Lists, least: int) -> Findings:
    owners, count = records.owners(), len(records.starts) - 1
    fit = places.fit[records.items]
    kept = fit >= least
    return Findings(
        _spread(places.nodes, owners[kept], records.items[kept], count),
        np.bincount(owners[kept & (fit == LOOSE)], minlength=count),
        np.bincount(owners[~kept], minlength=count),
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
    places = cohort_places(generation, cohort, vocabulary)
    return _findings(places, cohort.findings(assertion), EXACT if assertion == "absent" else LOOSE)


@per_generation
def certain_findings(generation: Generation, cohort: Cohort, vocabulary: Vocabulary) -> Lists:
    """The nodes that each patient's findings are or entail. No mere stand-in is among them."""
    crossing, concepts = bridge(generation), _finding_concepts(cohort)

    def nodes_of(id: str) -> list[int]:
        held = [id] if vocabulary.node(id) >= 0 else crossing.entailed(id)
        return [node for node in map(vocabulary.node, held) if node >= 0]

    nodes, records = _lists([nodes_of(id) if id else [] for id in concepts]), cohort.findings()
    return _spread(nodes, records.owners(), records.items, len(cohort))


@per_generation
def coverage(
    generation: Generation, cohort: Cohort, vocabulary: Vocabulary
) -> tuple[int, int, int]:
    """Of a cohort's usable findings: those with a place in a vocabulary, its own, and all."""
    uses = np.bincount(cohort.findings().items, minlength=cohort.codes.height)
    fit = cohort_places(generation, cohort, vocabulary).fit
    usable = cohort.codes["outcome"].is_in(USABLE).to_numpy()
    return int(uses[fit > NOWHERE].sum()), int(uses[fit == SAME].sum()), int(uses[usable].sum())


def _finding_concepts(cohort: Cohort) -> list[str | None]:
    pairs = zip(cohort.codes["kind"], usable_concepts(cohort.codes), strict=True)
    return [id if kind == "condition" else None for kind, id in pairs]


def _lists(nodes: Sequence[Sequence[int]]) -> Lists:
    items = np.array([node for some in nodes for node in some], np.int32)
    return Lists(np.cumsum([0, *map(len, nodes)]), items)


def _spread(nodes: Lists, owners: Ints, codes: Ints, count: int) -> Lists:
    """For each of `count` owners, the distinct nodes of their codes."""
    each = nodes.take(codes)
    return group(owners[each.owners()], each.items, count)


def choose_vocabulary(generation: Generation, uses: Counter[str], name: str | None) -> Vocabulary:
    """The vocabulary that the user names, or else the one that covers most of `uses`."""
    chosen = catalog(generation).vocabulary(name) if name else bridge(generation).choose(uses)
    if chosen is None:
        raise InputError(
            "None of the findings is a concept of a loaded vocabulary. "
            "Load their vocabulary, or a mapping to a loaded one; `medkin info` lists the codes."
        )
    return chosen
