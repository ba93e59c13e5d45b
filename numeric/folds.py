"""Seeded draws: cross-validation folds, and pairs of patients."""

import numpy as np

from medkin.numeric.cases import Objects
from medkin.reasoning.kernels import Ints

Split = tuple[Ints, Ints]


def splits(labels: Objects, groups: Objects | None, count: int, seed: int = 0) -> list[Split]:
    """The training and test rows of up to `count` folds.

    Each label is spread evenly, however rare it is. With `groups`, no group is ever on both sides.
    """
    random = np.random.default_rng(seed)
    if groups is None:
        fold = np.empty(len(labels), int)
        codes = np.unique(labels, return_inverse=True)[1]
        fold[np.lexsort((random.random(len(labels)), codes))] = np.arange(len(labels)) % count
    else:
        _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        filled, place = np.zeros(count, int), np.empty(len(sizes), int)
        for each in np.lexsort((random.random(len(sizes)), -sizes)):
            place[each] = filled.argmin()
            filled[place[each]] += sizes[each]
        fold = place[group]
    folds = [(np.flatnonzero(fold != each), np.flatnonzero(fold == each)) for each in range(count)]
    return [(train, test) for train, test in folds if len(train) and len(test)]


def sample_pairs(
    patients: int, most: int, random: np.random.Generator, besides: Ints | None = None
) -> tuple[Ints, Ints]:
    """All pairs i < j other than `besides`, or those among a random `most`."""
    total = patients * (patients - 1) // 2
    ranks = np.arange(total) if total <= most else random.choice(total, most, replace=False)
    if besides is not None:
        low, high = np.sort(besides.astype(np.int64)).T
        ranks = ranks[~np.isin(ranks, high * (high - 1) // 2 + low)]
    j = ((1 + np.sqrt(1 + 8 * ranks)) // 2).astype(np.int64)
    return ranks - j * (j - 1) // 2, j


def pairs_among(
    patients: int, most: int, random: np.random.Generator, besides: Ints
) -> tuple[Ints, Ints]:
    """All pairs other than `besides`, of as many random patients as make at most `most`."""
    members = np.sort(random.permutation(patients)[: int((1 + np.sqrt(1 + 8 * most)) / 2)])
    inside = besides[np.isin(besides, members).all(axis=1)]
    i, j = sample_pairs(len(members), most, random, np.searchsorted(members, inside))
    return members[i], members[j]
