"""How good a ranking is, given the grade of each judged item in rank order."""

import numpy as np

from medkin.reasoning.kernels import Floats, Ints


def best_first(scores: Floats, k: int) -> Ints:
    """The places of each row's k highest scores. NaN comes last, and ties keep their order."""
    filled = np.nan_to_num(scores, nan=-np.inf, neginf=-np.inf)
    k = min(k, filled.shape[1])
    cut = np.partition(filled, -k, axis=1)[:, -k] if k else ()
    best = np.empty((len(filled), k), np.int64)
    for row, least in enumerate(cut):
        above = np.flatnonzero(filled[row] >= least)
        best[row] = above[np.argsort(-filled[row, above], kind="stable")[:k]]
    return best


def precision(relevant: Ints, k: int) -> float:
    return float(relevant[:k].sum() / k)


def average_precision(relevant: Ints) -> float:
    ranks = np.flatnonzero(relevant) + 1
    return float(np.mean(np.arange(1, len(ranks) + 1) / ranks))


def ndcg(grades: Ints, k: int) -> float:
    """Järvelin and Kekäläinen (2002) with the grade as gain, as trec_eval has it."""
    discount = 1 / np.log2(np.arange(2, min(k, len(grades)) + 2))
    return float(grades[:k] @ discount / (np.sort(grades)[::-1][:k] @ discount))


def ordered_pairs(scores: Floats, higher: Ints, lower: Ints) -> tuple[float, int]:
    """Of the pairs of a `higher` and a `lower` item: how many are in order, and how many there are.

    A tie counts as half.
    """
    filled = np.nan_to_num(scores, nan=-1e30)
    others = np.sort(filled[lower])
    under = sum(np.searchsorted(others, filled[higher], side).sum() for side in ("left", "right"))
    return float(under / 2), len(higher) * len(lower)
