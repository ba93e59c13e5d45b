"""Seeded draws: cross-validation folds, and pairs of patients."""

from collections.abc import Sequence

import numpy as np

from medkin.numeric.cases import Objects
from medkin.reasoning.kernels import Ints

Split = tuple[Ints, Ints]


def splits(labels: Objects, groups: Objects | None, count: int, seed: int = 0) -> list[Split]:
    """The training and test rows of up to `count` folds.

    Each label is spread evenly, however rare it is. With `groups`, no group is ever on both sides.
    A row whose label its fold does not train on is not tested, since no model could be right.
    """
    random, codes = np.random.default_rng(seed), np.unique(labels, return_inverse=True)[1]
    if groups is None:
        fold = np.empty(len(labels), int)
        fold[np.lexsort((random.random(len(labels)), codes))] = np.arange(len(labels)) % count
    else:
        _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        filled, place = np.zeros(count, int), np.empty(len(sizes), int)
        for each in np.lexsort((random.random(len(sizes)), -sizes)):
            place[each] = filled.argmin()
            filled[place[each]] += sizes[each]
        fold = place[group]
    folds = []
    for each in range(count):
        train = np.flatnonzero(fold != each)
        test = np.flatnonzero((fold == each) & np.isin(codes, codes[train]))
        folds += [(train, test)] if len(test) else []
    return folds


def tested(folds: Sequence[Split]) -> Ints:
    """The rows that some fold tests, ascending."""
    return np.sort(np.concatenate([test for _, test in folds]))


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
