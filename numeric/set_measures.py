"""The similarity of patients as sets of findings, for every pair of two groups."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from medkin.numeric import lanes
from medkin.numeric.profiles import Profiles
from medkin.ontology.errors import InputError, one_of
from medkin.reasoning.kernels import Floats, Ints, Lists, in_blocks, kernel

BEST_MATCH = ("bma-lin", "bma-wu-palmer", "bma-resnik")
MEASURES = (*BEST_MATCH, "mean-resnik", "simgic", "jaccard", "cosine", "augmented-cosine")
LANES = 64
UNWEIGHTED: Floats = np.empty(0)

# Scores patients `first` to `last` of the rows against the lanes that it was made for.
Scorer = Callable[[int, int], Floats]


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


def blocks(profiles: Profiles, measure: str, side: int) -> Iterator[tuple[int, int, Floats]]:
    """The upper triangle in pieces of at most `side` squared, each with its row and column."""
    count = len(profiles)
    for top in range(0, count, side):
        rows = profiles.take(np.arange(top, min(top + side, count)))
        yield top, top, matrix(rows, measure)
        for left in range(top + side, count, side):
            columns = profiles.take(np.arange(left, min(left + side, count)))
            yield top, left, block(rows, columns, measure)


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


def scorer(rows: Profiles, measure: str) -> Callable[[Profiles], Scorer]:
    """Prepare to score `rows` against a few patients at a time.

    A best-match measure gives one direction only: the mean best match of each row's findings.
    """
    one_of("patient measure", measure, MEASURES)
    dense = measure in ("simgic", "augmented-cosine")
    compact = rows.compact_closure if dense else rows.compact
    weights = rows.closure[1] if measure == "augmented-cosine" else UNWEIGHTED
    ranked = _by_falling_ic(rows) if measure == "mean-resnik" else rows.findings
    totals = _totals(rows, measure)

    def against(others: Profiles) -> Scorer:
        if measure in BEST_MATCH:
            table = _best_matches(rows, measure, compact.nodes, others.findings)
        elif measure == "mean-resnik":
            ancestors = rows.hierarchy.ancestors
            table = lanes.resnik_sums(ancestors, rows.ic, compact.nodes, ranked, others.findings)
        elif dense:
            closure, augmented = others.closure
            values = rows.ic[closure.items] if measure == "simgic" else augmented
            table = lanes.spread(compact.nodes, closure, values)
        else:
            table = lanes.spread(compact.nodes, others.findings, np.ones(others.sizes.sum()))
        other_totals = _totals(others, measure)

        def score(first: int, last: int) -> Floats:
            shared = lanes.sum_rows(compact, weights, table, first, last)
            own = totals[first:last, None]
            if measure in ("jaccard", "simgic"):
                union = own + other_totals - shared
                # Two patients with no information at all do not differ.
                ratio: Floats = np.divide(shared, union, out=np.ones_like(union), where=union > 0)
                return ratio
            if measure.endswith("cosine"):
                shared /= np.sqrt(own * other_totals)
            else:
                shared /= own * other_totals if measure == "mean-resnik" else own
            return shared

        return score

    return against


def _totals(profiles: Profiles, measure: str) -> Floats:
    """What each patient shares with itself, or for a mean, how many findings it is over."""
    if measure == "simgic":
        return profiles.information
    if measure == "augmented-cosine":
        return profiles.augmented_square
    return profiles.sizes.astype(np.float64)


def _best_matches(profiles: Profiles, measure: str, nodes: Ints, others: Lists) -> Floats:
    tree = profiles.hierarchy
    weight = tree.depth.astype(np.float64) if measure == "bma-wu-palmer" else profiles.ic
    return lanes.best_matches(tree.ancestors, weight, "resnik" not in measure, nodes, others)


def _by_falling_ic(profiles: Profiles) -> Lists:
    above = profiles.hierarchy.ancestors.take(profiles.compact.nodes)
    return Lists(above.starts, above.items[np.lexsort((-profiles.ic[above.items], above.owners()))])


def _directed(rows: Profiles, columns: Profiles, measure: str, lower_only: bool = False) -> Floats:
    if not (rows.sizes.all() and columns.sizes.all()):
        raise InputError("A patient with no usable findings has no score. Leave them out.")
    against = scorer(rows, measure)
    scores = np.empty((len(rows), len(columns)), np.float32)

    def fill(left: int, right: int) -> None:
        score = against(columns.take(np.arange(left, right)))
        step = 1024  # rows whose sums stay in the cache
        for top in range(left if lower_only else 0, len(rows), step):
            scores[top : top + step, left:right] = score(top, min(top + step, len(rows)))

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
