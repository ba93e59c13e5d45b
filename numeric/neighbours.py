"""The exact nearest patients to one patient."""

from functools import partial

import numpy as np

from medkin.numeric.profiles import Compact, Profiles
from medkin.numeric.set_measures import BEST_MATCH, concept_scores, normalise, shared_with, totals
from medkin.reasoning import InputError
from medkin.reasoning.kernels import THREADS, Floats, Ints, Mask, in_blocks, kernel

DECIMALS = 12  # scores that differ only by the order of a sum are ties
SLACK = 1e-9  # more than the rounding of a bound


def nearest(
    cohort: Profiles,
    query: Profiles,
    measure: str,
    k: int,
    among: Mask | None = None,
    ranks: Ints | None = None,
) -> tuple[Ints, Floats]:
    """The `k` patients most like the one in `query`, and their scores.

    Only those marked in `among` are ranked, and never one with no findings. Ties go to the lower
    of `ranks`, or else to the earlier.
    """
    if not query.sizes.all():
        raise InputError("A patient with no usable findings has no score.")
    wanted = cohort.scorable if among is None else among & cohort.scorable
    k = min(k, int(np.count_nonzero(wanted)))
    if k <= 0:
        return np.empty(0, np.int64), np.empty(0)
    search = _by_best_match if measure in BEST_MATCH else _by_sums
    patients, scores = search(cohort, query, measure, k, wanted)
    scores = scores.round(DECIMALS)
    close = np.flatnonzero(scores >= np.partition(scores, -k)[-k])
    order = close if ranks is None else ranks[patients[close]]
    best = close[np.lexsort((order, -scores[close]))[:k]]
    return patients[best], scores[best]


def _by_sums(
    cohort: Profiles, query: Profiles, measure: str, k: int, wanted: Mask
) -> tuple[Ints, Floats]:
    """Exact scores of all who could be among the best `k`, in the cohort's order.

    What a patient shares with the query is the sum of what their findings do. For simGIC, whose
    findings may share ancestors, that sum is only a bound.
    """
    compact, own, other = cohort.compact, totals(cohort, measure), totals(query, measure)
    values = shared_with(cohort.singles, query, measure)(0, len(compact.nodes))[:, 0].copy()

    def scan(first: int, last: int) -> tuple[Ints, Floats]:
        shared = _sum_values(compact, values, first, last)
        if measure == "simgic":
            shared = np.minimum(shared, np.minimum(own[first:last], other))
        with np.errstate(invalid="ignore"):  # 0/0 for those with no findings
            scores = normalise(measure, shared, own[first:last], other)
        scores[~wanted[first:last]] = -1
        kept = np.flatnonzero(scores >= (0 if measure == "simgic" else _bar(scores, k)))
        return kept + first, scores[kept]

    patients, scores = map(np.concatenate, zip(*in_blocks(scan, len(cohort), 1 << 15), strict=True))
    if measure != "simgic":
        return patients, scores

    def exact(chosen: Ints) -> Floats:
        def score(first: int, last: int) -> Floats:
            part = cohort.take(chosen[first:last])
            shared = shared_with(part, query, measure)(0, len(part))[:, 0]
            return normalise(measure, shared, own[chosen[first:last]], other)

        return np.concatenate(in_blocks(score, len(chosen), 1 << 12))

    promising = patients[np.argpartition(-scores, min(50 * k, len(scores) - 1))[: 50 * k]]
    patients = patients[scores >= _bar(exact(promising), k)]
    return patients, exact(patients)


def _bar(scores: Floats, k: int) -> float:
    """What a score must reach to be among the best `k`."""
    return max(0, float(np.partition(scores, -k)[-k]) - SLACK) if k <= len(scores) else 0


@kernel
def _sum_values(cohort: Compact, values: Floats, first: int, last: int) -> Floats:
    sums = np.empty(last - first)
    for patient in range(first, last):
        total = 0.0
        for at in range(np.uint64(cohort.starts[patient]), np.uint64(cohort.starts[patient + 1])):
            total += values[cohort.rows[at]]
        sums[patient - first] = total
    return sums


def _by_best_match(
    cohort: Profiles, query: Profiles, measure: str, k: int, wanted: Mask
) -> tuple[Ints, Floats]:
    """Exact best-match scores of all who could be among the best `k`, in the cohort's order.

    From a patient to the query is one look-up per finding. The way back takes a maximum for each
    of the query's findings, but for any floor t, max(s) ≤ t + Σ max(0, s − t), which is one
    look-up too. So only a patient whose bound reaches the running k-th score is scored in full.
    """
    compact = cohort.compact
    table = concept_scores(cohort, measure, compact.nodes, query.findings.items)
    # The bound is tightest at the score that one finding of a typical patient exceeds.
    sample = table[compact.rows[:: len(compact.rows) // 256 + 1]]
    floor = np.quantile(sample, max(0, 1 - len(cohort) / len(compact.rows)), axis=0)
    terms = _bound_terms(table, floor)
    scan = partial(_scan, compact, table, terms, float(floor.mean()), wanted, k)
    parts = in_blocks(scan, len(cohort), max(len(cohort) // (2 * THREADS) + 1, 1 << 14))
    patients, scores = zip(*parts, strict=True)
    return np.concatenate(patients), np.concatenate(scores)


@kernel
def _bound_terms(table: Floats, floor: Floats) -> Floats:
    """Each node's best match, and its mean excess over the floors."""
    terms = np.zeros((len(table), 2))
    for node in range(len(table)):
        best = excess = 0.0
        for lane in range(len(floor)):
            best = max(best, table[node, lane])
            excess += max(0.0, table[node, lane] - floor[lane])
        terms[node, 0], terms[node, 1] = best, excess / len(floor)
    return terms


@kernel
def _scan(
    cohort: Compact,
    table: Floats,
    terms: Floats,
    floor: float,
    wanted: Mask,
    k: int,
    first: int,
    last: int,
) -> tuple[Ints, Floats]:
    patients, scores = np.empty(last - first, np.int64), np.empty(last - first)
    best = np.empty(table.shape[1])
    found, bar, next_raise = 0, -1.0, k
    for patient in range(first, last):
        if not wanted[patient]:
            continue
        start, stop = np.uint64(cohort.starts[patient]), np.uint64(cohort.starts[patient + 1])
        forward = excess = 0.0
        for at in range(start, stop):
            forward += terms[cohort.rows[at], 0]
            excess += terms[cohort.rows[at], 1]
        forward /= stop - start
        if (forward + floor + excess) / 2 < bar:
            continue
        best[:] = 0
        for at in range(start, stop):
            row = table[cohort.rows[at]]
            for lane in range(len(best)):
                best[lane] = max(best[lane], row[lane])
        score = (forward + best.mean()) / 2
        if score < bar:
            continue
        patients[found], scores[found] = patient, score
        found += 1
        if found == next_raise:  # ever less often, so that many ties or a large k stay cheap
            bar = np.sort(scores[:found])[found - k] - SLACK
            next_raise += found // 4 + 1
    return patients[:found], scores[:found]
