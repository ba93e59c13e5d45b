"""The similarity of patients as sets of findings, for every pair of two groups."""

from collections.abc import Callable
from functools import partial

import numpy as np

from medkin.numeric import lanes
from medkin.numeric.profiles import Compact, Profiles
from medkin.reasoning import InputError, one_of
from medkin.reasoning.kernels import Floats, Ints, Lists, in_blocks, kernel

BEST_MATCH = ("bma-lin", "bma-wu-palmer", "bma-resnik")
MEASURES = (*BEST_MATCH, "mean-resnik", "simgic", "jaccard", "cosine", "augmented-cosine")
LANES = 64


def block(rows: Profiles, columns: Profiles, measure: str) -> Floats:
    """The similarity of each of `rows` to each of `columns`, as float32."""
    scores = _directed(rows, columns, measure)
    if measure in BEST_MATCH:
        scores += _directed(columns, rows, measure).T
        scores /= 2
    return scores


def matrix(profiles: Profiles, measure: str) -> Floats:
    """The similarity of every pair, as float32. It is exactly symmetric."""
    both_ways = measure in BEST_MATCH
    scores = _directed(profiles, profiles, measure, lower_only=not both_ways)
    in_blocks(partial(_fold, scores, both_ways), len(scores), LANES)
    return scores


def tile(profiles: Profiles, measure: str, rows: slice, columns: slice) -> Floats:
    """A piece of `matrix` that lies on its diagonal or clear of it."""
    own, other = (profiles.take(np.arange(*at.indices(len(profiles)))) for at in (rows, columns))
    return matrix(own, measure) if rows == columns else block(own, other, measure)


def highest(profiles: Profiles, measure: str) -> float:
    """What a score is divided by to lie between 0 and 1."""
    return (float(profiles.ic.max()) or 1.0) if measure.endswith("resnik") else 1.0


def to_distances(scores: Floats, scale: float = 1.0, square: bool = False) -> Floats:
    """Turn scores into distances, in place. `square` says that rows and columns are the same."""
    scores /= -scale
    scores += 1
    np.maximum(scores, 0, out=scores)
    if square:
        np.fill_diagonal(scores, 0)
    return scores


def distances(profiles: Profiles, measure: str) -> Floats:
    """A matrix for scikit-learn's `metric="precomputed"`."""
    return to_distances(matrix(profiles, measure), highest(profiles, measure), square=True)


def concept_scores(profiles: Profiles, measure: str, nodes: Ints, findings: Ints) -> Floats:
    """The measure's own concept score of each of `nodes` with each of `findings`."""
    singles = Lists(np.arange(len(findings) + 1), findings)
    return _best_matches(profiles, measure, nodes, singles)


def shared_with(rows: Profiles, others: Profiles, measure: str) -> Callable[[int, int], Floats]:
    """A function that gives what rows `first` to `last` share with each of a few `others`.

    For a best-match measure that is one direction only: the best matches of the row's findings.
    """
    compact, weights = _summed(rows, measure)
    if measure in BEST_MATCH:
        table = _best_matches(rows, measure, compact.nodes, others.findings)
    elif measure == "mean-resnik":
        ancestors, ranked = rows.hierarchy.ancestors, rows.ranked_ancestors
        table = lanes.resnik_sums(ancestors, rows.ic, compact.nodes, ranked, others.findings)
    elif measure in ("jaccard", "cosine"):
        table = lanes.spread(compact.nodes, others.findings, np.ones(others.sizes.sum()))
    else:
        closure, augmented = others.closure
        values = rows.ic[closure.items] if measure == "simgic" else augmented
        table = lanes.spread(compact.nodes, closure, values)
    return partial(lanes.sum_rows, compact, weights, table)


def totals(profiles: Profiles, measure: str) -> Floats | Ints:
    """What each patient shares with itself, or for a mean, how many findings it is over."""
    if measure in ("simgic", "augmented-cosine"):
        return profiles.lengths[measure != "simgic"]
    return profiles.sizes


def normalise(measure: str, shared: Floats, own: Floats | Ints, other: Floats | Ints) -> Floats:
    """Scores, from what patients share and their `totals`."""
    if measure in ("jaccard", "simgic"):
        union = own + other - shared
        # Two patients with no information at all do not differ.
        ratio: Floats = np.divide(shared, union, out=np.ones_like(union), where=union > 0)
        return ratio
    if measure.endswith("cosine"):
        shared /= np.sqrt(own * other)
    else:
        shared /= own * other if measure == "mean-resnik" else own
    return shared


def _summed(rows: Profiles, measure: str) -> tuple[Compact, Floats]:
    """The nodes that a measure sums over, with their weights if they have any."""
    if one_of("patient measure", measure, MEASURES) == "augmented-cosine":
        return rows.compact_closure, rows.closure[1]
    return rows.compact_closure if measure == "simgic" else rows.compact, np.empty(0)


def _best_matches(profiles: Profiles, measure: str, nodes: Ints, others: Lists) -> Floats:
    tree = profiles.hierarchy
    weight = tree.depth.astype(np.float64) if measure == "bma-wu-palmer" else profiles.ic
    return lanes.best_matches(tree.ancestors, weight, "resnik" not in measure, nodes, others)


def _directed(rows: Profiles, columns: Profiles, measure: str, lower_only: bool = False) -> Floats:
    if not (rows.sizes.all() and columns.sizes.all()):
        raise InputError("A patient with no usable findings has no score. Leave them out.")
    own, other = totals(rows, measure)[:, None], totals(columns, measure)
    _summed(rows, measure)  # once, rather than by each thread
    scores = np.empty((len(rows), len(columns)), np.float32)

    def fill(left: int, right: int) -> None:
        shared = shared_with(rows, columns.take(np.arange(left, right)), measure)
        step = 1024  # rows whose sums stay in the cache
        for top in range(left if lower_only else 0, len(rows), step):
            sums = shared(top, end := min(top + step, len(rows)))
            scores[top:end, left:right] = normalise(measure, sums, own[top:end], other[left:right])

    if scores.size:
        in_blocks(fill, len(columns), LANES)
    return scores


@kernel
def _fold(scores: Floats, average: bool, left: int, right: int) -> None:
    """Mirror columns `left` to `right` of the lower triangle, or average them with the mirror."""
    for top in range(left, len(scores), LANES):
        for column in range(left, right):
            for row in range(max(top, column + 1), min(top + LANES, len(scores))):
                if average:
                    scores[row, column] = (scores[row, column] + scores[column, row]) / 2
                scores[column, row] = scores[row, column]
