"""How alike two concepts are. Every interface reaches the formulas in `_compare`."""

from functools import cached_property
from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros

from medkin.ontology.errors import one_of
from medkin.reasoning.hierarchy import Hierarchy
from medkin.reasoning.kernels import Floats, Ints, Lists, in_blocks, inlined, kernel

MEASURES = ("lin", "wu-palmer", "resnik", "jiang-conrath", "path", "jaccard")
IC_MEASURES = ("lin", "resnik", "jiang-conrath")
_LIN, _WU_PALMER, _RESNIK, _JIANG_CONRATH, _PATH, _JACCARD = range(len(MEASURES))

_BLOCK = 1 << 16


class Scorer:
    """One measure on one hierarchy. It takes nodes, and -1 stands for a concept with no place."""

    def __init__(self, hierarchy: Hierarchy, ic: Floats, measure: str = "lin") -> None:
        self.hierarchy = hierarchy
        self.ic = ic
        self.measure = one_of("measure", measure, MEASURES)

    @cached_property
    def _index(self) -> tuple[Any, ...]:
        # Bare arrays, because numba takes microseconds to recognise a named tuple.
        hierarchy = self.hierarchy
        weight = (hierarchy.depth if self.measure == "wu-palmer" else self.ic).astype(np.float64)
        # Stable, so that among equal weights the deeper node and then the smaller id ranks last.
        ranked = np.argsort(weight, kind="stable").astype(np.int32)
        rank = np.empty_like(ranked)
        rank[ranked] = np.arange(len(ranked))
        return (
            MEASURES.index(self.measure),
            int(hierarchy.has_virtual_root),
            weight,
            rank,
            ranked,
            _signatures(hierarchy.parents, rank),
            *hierarchy.ancestors,
            hierarchy.steps,
        )

    def pair(self, a: int, b: int) -> tuple[float, int]:
        """The score and the LCS of two nodes."""
        return _pair(a, b, *self._index)

    def pairs(self, a: Ints, b: Ints) -> tuple[Floats, Ints]:
        """The score and the LCS of each `a[i]` with `b[i]`."""
        a, b = np.ascontiguousarray(a, np.int32), np.ascontiguousarray(b, np.int32)
        scores, lcs, index = np.empty(len(a)), np.empty(len(a), np.int32), self._index
        in_blocks(
            lambda i, j: _pairs(a[i:j], b[i:j], scores[i:j], lcs[i:j], *index), len(a), _BLOCK
        )
        return scores, lcs

    def matrix(self, rows: Ints, columns: Ints) -> Floats:
        rows, columns = np.asarray(rows, np.int32), np.asarray(columns, np.int32)
        scores, index = np.empty((len(rows), len(columns))), self._index

        def fill(start: int, stop: int) -> None:
            a, b = np.repeat(rows[start:stop], len(columns)), np.tile(columns, stop - start)
            _pairs(a, b, scores[start:stop].reshape(-1), np.empty_like(a), *index)

        in_blocks(fill, len(rows), 1 + _BLOCK // (1 + len(columns)))
        return scores

    def common_subsumer(self, nodes: Ints) -> int:
        """The LCS of any number of nodes."""
        ancestors = self.hierarchy.ancestors.take(np.unique(nodes))
        candidates, counts = np.unique(ancestors.items, return_counts=True)
        common = candidates[counts == counts[0]]
        return int(common[np.argmax(self._index[3][common])])


@kernel
def _signatures(parents: Lists, rank: Ints) -> Any:
    """Two words per node, which settle the LCS of most pairs without reading their ancestors.

    The first has a bit for each ancestor among the 64 lowest ranks. The second hashes the
    ancestors just below those: two nodes that share any other ancestor share one of these.
    """
    signatures = np.zeros((len(rank), 2), np.uint64)
    for node in range(len(rank)):
        for parent in parents.items[parents.starts[node] : parents.starts[node + 1]]:
            signatures[node, 0] |= signatures[parent, 0]
            signatures[node, 1] |= signatures[parent, 1]
        if signatures[node, 1] == 0:
            signatures[node, int(rank[node] >= 64)] |= np.uint64(1) << np.uint64(rank[node] % 64)
    return signatures


@inlined
def _overlap(a: int, b: int, rank: Ints, starts: Ints, items: Ints, steps: Ints) -> Any:
    """Of the common ancestors: the best rank, their number, and the shortest way through one."""
    i, j = starts[a], starts[b]
    best, shared, edges = 0, 0, 1 << 30
    while i < starts[a + 1] and j < starts[b + 1]:
        left, right = items[i], items[j]
        if left == right:
            best = max(best, rank[left])
            shared += 1
            edges = min(edges, steps[i] + steps[j])
        i += left <= right
        j += right <= left
    return best, shared, edges


@inlined
def _compare(measure: int, same: bool, real: bool, a: float, b: float, lcs: float) -> float:
    """The measures that need only the IC, or the depth, of two nodes and their LCS."""
    if measure == _RESNIK:  # Resnik (1995)
        return lcs
    if measure == _JIANG_CONRATH:  # their (1997) distance, turned into a similarity
        return 1 / (1 + (a + b - 2 * lcs)) if real else 0.0
    if same:  # even a root, whose IC is 0
        return 1.0
    # Lin (1998) on IC, and Wu and Palmer (1994) on depth. NLTK and others take depth along
    # shortest paths, which lets the score pass 1.
    return 2 * lcs / (a + b) if a + b > 0 else 0.0


@kernel
def _pairs(
    left: Ints,
    right: Ints,
    scores: Floats,
    subsumers: Ints,
    measure: int,
    virtual: int,
    weight: Floats,
    rank: Ints,
    ranked: Ints,
    signatures: Any,
    starts: Ints,
    items: Ints,
    steps: Ints,
) -> None:
    for at in range(len(left)):
        a, b = left[at], right[at]
        if a < 0 or b < 0:
            scores[at], subsumers[at] = np.nan, -1
            continue
        shared = edges = 0
        if measure >= _PATH or signatures[a, 1] & signatures[b, 1]:
            best, shared, edges = _overlap(a, b, rank, starts, items, steps)
        else:
            best = 63 - np.int64(leading_zeros(signatures[a, 0] & signatures[b, 0]))
        lcs = subsumers[at] = ranked[best]
        if measure == _PATH:  # Rada et al. (1989)
            scores[at] = 1 / (1 + edges)
        elif measure == _JACCARD:  # a virtual root is no concept, so it is in neither set
            either = starts[a + 1] - starts[a] + starts[b + 1] - starts[b] - shared
            scores[at] = (shared - virtual) / (either - virtual)
        else:
            scores[at] = _compare(
                measure, a == b, lcs >= virtual, weight[a], weight[b], weight[lcs]
            )


@kernel
def _pair(a: int, b: int, *index: Any) -> tuple[float, int]:
    score, lcs = np.empty(1), np.empty(1, np.int32)
    _pairs(np.full(1, a, np.int32), np.full(1, b, np.int32), score, lcs, *index)
    return score[0], lcs[0]
