"""Trials and patients as vectors over the bag of medical terms (Dhayne et al. 2021)."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from medkin.kg.bridge import bridge
from medkin.kg.generation import Generation, per_generation
from medkin.kg.meanings import terms
from medkin.kg.panels import Panel
from medkin.kg.trial_graph import own_sign
from medkin.kg.trials import trials
from medkin.kg.vocabularies import Vocabulary, number_in
from medkin.reasoning.facts import ASSERTIONS
from medkin.reasoning.kernels import Floats, Ints, Lists, group, kernel

_CELLS = 1 << 22


class Bag(NamedTuple):
    concepts: pl.Series  # of each column
    column: Ints  # of each term, or -1
    trials: csr_array


@per_generation
def bag(generation: Generation) -> Bag:
    """A trial has +1 for a term that it requires, -1 for one that it excludes, and 0 for both."""
    loaded, used = trials(generation), terms(generation)
    preferred = used.senses.unique("key", keep="first").select("key", "term", "concept")
    signed = loaded.clauses.filter(operator="term").select("trial", "key", sign=own_sign())
    signed = signed.filter(pl.col("sign") != 0).join(preferred, on="key")
    concepts = signed["concept"].unique().sort()
    column = np.full(len(used), -1, np.int32)
    column[preferred["term"].to_numpy()] = number_in(concepts, preferred["concept"])
    cells = (
        signed.group_by("trial", "concept")
        .agg(pl.col("sign").unique().sum())
        .filter(pl.col("sign") != 0)
    )
    places = cells["trial"].to_numpy(), number_in(concepts, cells["concept"])
    shape = len(loaded), len(concepts)
    return Bag(concepts, column, csr_array((cells["sign"].to_numpy(), places), shape, np.float32))


def term_weights(
    generation: Generation, panel: Panel, xi: float, attributes: Sequence[str] = ()
) -> csr_array:
    """Each meaning's weight for each term: 1 under it or by an attribute, else Lin from `xi` up."""
    used, entails = terms(generation), panel.charts.entails
    cells: list[tuple[Ints, Ints, Floats]] = [
        (entails.owners(), entails.items, np.ones(len(entails.items)))
    ]
    for vocabulary, owners, nodes in used.nodes(panel.starts):
        rows, values = _attribute_values(vocabulary, nodes, attributes)
        above = vocabulary.hierarchy.ancestors.take(values)
        found = used.placed[vocabulary][0].take(above.items)
        cells.append(
            (owners[rows][above.owners()][found.owners()], found.items, np.ones(len(found.items)))
        )
    for vocabulary, (at_node, _) in used.placed.items():
        cells += _similar(generation, panel, vocabulary, at_node, xi)
    rows, columns, weights = map(np.concatenate, zip(*cells, strict=True))
    return _greatest(rows, columns, weights, (len(panel.meanings), len(used)))


def _similar(
    generation: Generation, panel: Panel, vocabulary: Vocabulary, at_node: Lists, xi: float
) -> Iterator[tuple[Ints, Ints, Floats]]:
    locate, columns = terms(generation).locate, np.flatnonzero(at_node.sizes())
    mapped = "links" in generation.manifest.parts
    pairs: list[tuple[int, int]] = []
    for at, ((_, code, _), starts) in enumerate(zip(panel.meanings, panel.starts, strict=True)):
        # A code is compared where it or its mappings stand. A name stands wherever it is known.
        own = [code] if code and locate(code) else starts
        found = [place[1] for place in map(locate, own) if place and place[0] is vocabulary]
        stand_ins = bridge(generation).place(code, vocabulary).nodes if code and mapped else ()
        pairs += [(at, node) for node in stand_ins or found]
    owners, nodes = np.array(pairs, np.int32).reshape(-1, 2).T
    block = _CELLS // (1 + len(columns)) + 1
    for first in range(0, len(nodes) if len(columns) else 0, block):
        scores = vocabulary.scorer("lin").matrix(nodes[first : first + block], columns)
        row, column = np.nonzero((scores >= xi) & (scores > 0))
        near = at_node.take(columns[column])
        yield owners[first + row][near.owners()], near.items, scores[row, column][near.owners()]


def _attribute_values(
    vocabulary: Vocabulary, nodes: Ints, attributes: Sequence[str]
) -> tuple[Ints, Ints]:
    """The values that nodes have or inherit, each with its place in `nodes`."""
    hierarchy, key = vocabulary.hierarchy, ("attribute values", *attributes)
    if key not in vocabulary.cache:
        stated = (
            vocabulary.table("relations")
            .filter("active", pl.col("predicate").is_in(list(attributes)))
            .collect()
        )
        subject, value = (
            np.append(hierarchy.node, -1)[vocabulary.number_all(stated[end])]
            for end in ("subject", "object")
        )
        known = (subject >= 0) & (value >= 0)
        vocabulary.cache[key] = group(subject[known], value[known], len(hierarchy))
    above = hierarchy.ancestors.take(nodes)
    values = vocabulary.cache[key].take(above.items)
    return above.owners()[values.owners()], values.items


def in_bag(generation: Generation, weights: csr_array) -> csr_array:
    """Weights of terms as weights of the bag's concepts."""
    concepts, column, _ = bag(generation)
    cells = weights.tocoo()
    kept = column[cells.col] >= 0
    return _greatest(
        cells.row[kept],
        column[cells.col[kept]],
        cells.data[kept],
        (weights.shape[0], len(concepts)),
    )


def patient_vectors(panel: Panel, weights: csr_array, assertion: str = "present") -> csr_array:
    """For each patient and column, the best weight of any of their own facts, past ones too."""
    charts = panel.charts
    counted = (
        (charts.assertion == ASSERTIONS.index(assertion))
        & (charts.aspect == 0)
        & np.isnan(charts.value)
    )
    by_meaning = Lists(weights.indptr.astype(np.int64), weights.indices.astype(np.int32))
    starts, columns, best = _best_of(
        charts.facts,
        np.where(counted, charts.meaning, -1),
        by_meaning,
        weights.data,
        weights.shape[1],
    )
    return csr_array((best, columns, starts), shape=(len(panel), weights.shape[1]))


def _greatest(rows: Ints, columns: Ints, values: Floats, shape: tuple[int, int]) -> csr_array:
    cells = (
        pl.DataFrame({"row": rows, "column": columns, "value": values})
        .group_by("row", "column")
        .max()
    )
    row, column, value = (each.to_numpy() for each in cells)
    return csr_array((value, (row, column)), shape, np.float32)


@kernel
def _best_of(
    facts: Ints, meanings: Ints, columns: Lists, weights: Floats, width: int
) -> tuple[Ints, Ints, Floats]:
    starts, row = np.zeros(len(facts), np.int64), np.zeros(width, np.float32)
    found, best = np.empty(width, np.int32), np.empty(width, np.float32)
    for patient in range(len(facts) - 1):
        end = starts[patient]
        if end + width > len(found):
            found, best = np.concatenate((found, found)), np.concatenate((best, best))
        for meaning in meanings[facts[patient] : facts[patient + 1]]:
            for at in range(
                columns.starts[meaning], columns.starts[meaning + 1] if meaning >= 0 else 0
            ):
                if row[columns.items[at]] == 0:
                    found[end] = columns.items[at]
                    end += 1
                row[columns.items[at]] = max(row[columns.items[at]], weights[at])
        for at in range(starts[patient], end):
            best[at], row[found[at]] = row[found[at]], 0
        starts[patient + 1] = end
    return starts, found[: starts[-1]].copy(), best[: starts[-1]].copy()
