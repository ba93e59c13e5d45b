"""How alike concepts are: one pair, batches, matrices and the nearest ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import overload

import numpy as np
import polars as pl

from medkin.concepts import Mapped, mapped
from medkin.constraints import Selected, is_constraint, selected
from medkin.kg import comparison
from medkin.kg.catalog import catalog
from medkin.kg.comparison import Method, Resolved, Scored, Unmapped
from medkin.kg.generation import Generation
from medkin.kg.storage import Storage
from medkin.ontology.errors import InputError
from medkin.reasoning.kernels import Floats
from medkin.results import Result, Rows, check_count, warn

Concepts = Sequence[str] | Resolved | Selected
MAX_CELLS = 500_000_000


@dataclass(frozen=True)
class Comparison(Result):
    a: str
    a_label: str | None
    b: str
    b_label: str | None
    score: float
    lcs: str | None  # None where only the virtual root is above both
    lcs_label: str | None
    measure: str
    ic: str
    corpus: str | None
    vocabulary: str
    approximate: bool  # a mapping that is no equivalence stands in for a or b
    mappings: list[Mapped]


@dataclass(frozen=True)
class Comparisons(Result):
    scores: Floats  # NaN where a pair has no score
    lcs: list[str | None]
    unscored: int

    def to_frame(self) -> pl.DataFrame:
        """A row for each pair."""
        score = pl.Series(self.scores, nan_to_null=True)
        return pl.DataFrame({"score": score, "lcs": pl.Series(self.lcs, dtype=pl.String)})


@dataclass(frozen=True)
class Neighbour:
    id: str
    label: str | None
    score: float
    lcs: str | None
    lcs_label: str | None


@overload
def similarity(  # type: ignore[overload-overlap]
    ws: Storage,
    a: str,
    b: str,
    measure: str = ...,
    ic: str = ...,
    *,
    corpus: str | None = ...,
    vocabulary: str | None = ...,
) -> float: ...
@overload
def similarity(
    ws: Storage,
    a: Concepts,
    b: Concepts,
    measure: str = ...,
    ic: str = ...,
    *,
    corpus: str | None = ...,
    vocabulary: str | None = ...,
) -> Floats: ...
def similarity(
    ws: Storage,
    a: Concepts,
    b: Concepts,
    measure: str = "lin",
    ic: str = "intrinsic",
    *,
    corpus: str | None = None,
    vocabulary: str | None = None,
) -> float | Floats:
    """The score of two concepts, or an array of the scores of two sequences, pair by pair.

    `compare` and `compare_all` also give the LCS. In a batch, a pair with no score is NaN.
    """
    method = Method(measure, ic, corpus, vocabulary)
    if isinstance(a, str) and isinstance(b, str) and not (is_constraint(a) or is_constraint(b)):
        return comparison.compare(ws.current(), a, b, method).score
    return _batch(ws.current(), a, b, method)[0]


def compare(
    ws: Storage,
    a: str,
    b: str,
    measure: str = "lin",
    ic: str = "intrinsic",
    *,
    corpus: str | None = None,
    vocabulary: str | None = None,
) -> Comparison:
    """The score of two concepts, with their LCS and any mappings that it rests on."""
    generation = ws.current()
    names = catalog(generation)
    score, node, on, (a, b), placements = comparison.compare(
        generation, a, b, Method(measure, ic, corpus, vocabulary)
    )
    lcs = on.id_of(node)
    return Comparison(
        a=a,
        a_label=names.label(a),
        b=b,
        b_label=names.label(b),
        score=score,
        lcs=lcs,
        lcs_label=names.label(lcs),
        measure=measure,
        ic=ic,
        corpus=on.corpus,
        vocabulary=on.vocabulary.name,
        approximate=any(each.relation not in ("same", "exact") for each in placements),
        mappings=mapped(names, (route for each in placements for route in each.routes)),
    )


def compare_all(
    ws: Storage,
    a: Concepts,
    b: Concepts,
    measure: str = "lin",
    ic: str = "intrinsic",
    *,
    corpus: str | None = None,
    vocabulary: str | None = None,
) -> Comparisons:
    """The scores of two sequences, pair by pair, each with its LCS."""
    scores, batches = _batch(ws.current(), a, b, Method(measure, ic, corpus, vocabulary))
    lcs = np.full(len(scores), None, object)
    for batch in batches:
        nodes, which = np.unique(batch.lcs, return_inverse=True)
        ids = [batch.scale.id_of(node) if node >= 0 else None for node in nodes.tolist()]
        lcs[batch.which] = np.array(ids, object)[which]
    return Comparisons(scores, lcs.tolist(), int(np.isnan(scores).sum()))


def resolve(ws: Storage, concepts: Concepts, vocabulary: str | None = None) -> Resolved:
    """Look concepts up once. The result stands for them in any batch, and can be indexed."""
    generation = ws.current()
    return comparison.resolve(generation, _listed(generation, concepts, vocabulary), vocabulary)


def concept_matrix(
    ws: Storage,
    rows: Concepts,
    columns: Concepts | None = None,
    measure: str = "lin",
    ic: str = "intrinsic",
    *,
    corpus: str | None = None,
    vocabulary: str | None = None,
) -> Floats:
    """The score of every row with every column, all in one vocabulary. Either may be ECL."""
    generation, method = ws.current(), Method(measure, ic, corpus, vocabulary)
    rows = _listed(generation, rows, vocabulary)
    columns = rows if columns is None else _listed(generation, columns, vocabulary)
    if len(rows) * len(columns) > MAX_CELLS:
        raise InputError(f"A matrix may have {MAX_CELLS:,} cells. Ask for its rows in blocks.")
    (left, i), (right, j) = (
        comparison.resolve(generation, each, vocabulary).distinct() for each in (rows, columns)
    )
    on = comparison.common_scale(generation, [*left, *right], method)
    if on is None:
        return np.empty((len(rows), len(columns)))
    place = catalog(generation).bridge.place
    parts = [[place(id, on.vocabulary).nodes for id in ids] for ids in (left, right)]
    a, b = (np.array([nodes[0] if nodes else -1 for nodes in side], np.int32) for side in parts)
    scores = on.scorer.matrix(on.nodes(a)[i], on.nodes(b)[j])
    a_many, b_many = (np.array([len(nodes) > 1 for nodes in side], bool) for side in parts)
    if a_many.any() or b_many.any():
        r, c = np.nonzero(a_many[i, None] | b_many[j])
        scores[r, c] = comparison.score_on(generation, on, left, i[r], right, j[c])[0]
    return _counting_gaps(scores)


def nearest(
    ws: Storage,
    concept: str,
    k: int = 10,
    measure: str = "lin",
    ic: str = "intrinsic",
    *,
    corpus: str | None = None,
    vocabulary: str | None = None,
) -> Rows[Neighbour]:
    """The k concepts most like one, in its own vocabulary or in the one named."""
    generation, method = ws.current(), Method(measure, ic, corpus, vocabulary)
    names = catalog(generation)
    id = comparison.identify(generation, concept, vocabulary)
    on = comparison.common_scale(generation, [id], method)
    placed = names.bridge.place(id, on.vocabulary) if on else None
    if on is None or placed is None or not placed.nodes:
        raise Unmapped(f"No mapping leads from {id} into {vocabulary}. Load one.")
    concepts = on.vocabulary.hierarchy.concept
    others = np.flatnonzero(concepts >= 0)
    others = others[others != placed.nodes[0]] if placed.relation == "same" else others
    grid = on.scorer.matrix(on.nodes(np.array(placed.nodes)), on.nodes(others))
    scores = np.nan_to_num((grid.max(0) + grid.mean(0)) / 2, nan=-1)
    cut = np.partition(scores, -k)[-k] if check_count(k) < len(scores) else 0
    best = np.flatnonzero(scores >= max(cut, 0))
    neighbours = []
    for node in others[best[np.lexsort((concepts[others[best]], -scores[best]))[:k]]].tolist():
        score, above = comparison.score_parts(on, placed.nodes, [node])
        other, lcs = on.vocabulary.id_of(node) or "", on.id_of(above)
        neighbours.append(Neighbour(other, names.label(other), score, lcs, names.label(lcs)))
    loose = [
        f"Through the {r.relation} mapping {r}" for r in placed.routes if r.relation != "exact"
    ]
    return Rows(neighbours, loose, Neighbour.__annotations__)


def _listed(
    generation: Generation, concepts: Concepts, vocabulary: str | None
) -> Sequence[str] | Resolved:
    """ECL, or what `ecl` returned, as ids. Anything else is left as it is."""
    if isinstance(concepts, str) and is_constraint(concepts):
        return selected(generation, concepts, vocabulary, "id")["id"].to_list()
    return concepts.ids if isinstance(concepts, Selected) else concepts


def _batch(
    generation: Generation, a: Concepts, b: Concepts, method: Method
) -> tuple[Floats, list[Scored]]:
    a, b = (_listed(generation, each, method.vocabulary) for each in (a, b))
    a, b = ([a] * len(b) if isinstance(a, str) else a), ([b] * len(a) if isinstance(b, str) else b)
    if len(a) != len(b):
        raise InputError(f"Pairs need two lists of one length, not {len(a):,} and {len(b):,}.")
    left, right = (comparison.resolve(generation, each, method.vocabulary) for each in (a, b))
    batches = comparison.score_pairs(generation, left, right, method)
    if batches and isinstance(batches[0].which, slice):
        return _counting_gaps(batches[0].scores), batches
    scores = np.full(len(a), np.nan)
    for batch in batches:
        scores[batch.which] = batch.scores
    return _counting_gaps(scores), batches


def _counting_gaps(scores: Floats) -> Floats:
    if gaps := np.count_nonzero(np.isnan(scores)):
        warn(f"{gaps:,} of {scores.size:,} pairs have no score (NaN): no mapping joins them.")
    return scores
