"""How good predicted probabilities are."""

import numpy as np

from medkin.reasoning.kernels import Floats, Ints

FLOOR = 1e-3  # a vote of 0 for the true label would make cross-entropy infinite


def classification_scores(truth: Ints, chances: Floats) -> dict[str, float]:
    """Accuracy is also micro F1. `f1` weighs each label's F1 by its patients."""
    from sklearn.metrics import f1_score

    guess, rows = chances.argmax(axis=1), np.arange(len(truth))
    return {
        "accuracy": float(np.mean(guess == truth)),
        "f1": float(f1_score(truth, guess, average="weighted", zero_division=0)),
        "auc": micro_auc(truth, chances),
        "cross_entropy": float(-np.log(np.maximum(chances[rows, truth], FLOOR)).mean()),
        "calibration_error": calibration_error(chances[rows, guess], guess == truth),
    }


def micro_auc(truth: Ints, chances: Floats) -> float:
    """The chance that a patient's true label outscores any patient's false one. Ties count half."""
    every, true = np.sort(chances, axis=None), np.sort(chances[np.arange(len(truth)), truth])
    below = (np.searchsorted(every, true) + np.searchsorted(every, true, "right")).sum() / 2
    return float((below - len(true) ** 2 / 2) / (len(true) * (len(every) - len(true))))


def calibration_error(confidence: Floats, right: Ints) -> float:
    """The mean gap between confidence and accuracy, over ten bins of confidence."""
    bins = np.minimum((confidence * 10).astype(int), 9)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


def votes(distances: Floats, labels: Ints, count: int, k: int) -> Floats:
    """Each row's share of votes for each label, from its `k` nearest columns.

    An infinite distance never votes, and of equal distances the earlier column does.
    """
    k = min(k, distances.shape[1])
    cut = np.partition(distances, k - 1, axis=1)[:, k - 1 : k]
    rows, columns = np.nonzero((distances <= cut) & np.isfinite(distances))
    order = np.lexsort((distances[rows, columns], rows))
    rank = np.arange(len(rows)) - np.searchsorted(rows, rows)
    rows, columns = rows[rank < k], columns[order][rank < k]
    tally = np.zeros((len(distances), count))
    np.add.at(tally, (rows, labels[columns]), 1)
    tally[~tally.any(axis=1)] = 1
    shares: Floats = tally / tally.sum(axis=1, keepdims=True)
    return shares
