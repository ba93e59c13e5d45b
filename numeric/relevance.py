"""The default method's score: a weighted sum of what text, ontology and verdicts say of a pair."""

from typing import Any, NamedTuple

import numpy as np

from medkin.reasoning.kernels import Floats, Lists

# Fitted by benchmarks/trial_ranking.py, which also cross-validates them by note.
WEIGHTS = {
    "record ~ trial": 1.9,
    "record ~ conditions": 1.8,
    "findings ~ title": 2.7,
    "best passage ~ title": 1.9,
    "has its topic": 1.1,
    "share passed": 2.1,
}
# Chosen, not fitted: an ineligible trial falls below eligible ones that are about as relevant,
# and stays above those for another disease.
INELIGIBLE = -1.5


class PatientTexts(NamedTuple):
    """Unit vectors of patients' texts; zero for a patient who has none."""

    record: Floats
    findings: Floats
    passages: Floats  # the sentences of notes, and the labels of coded facts
    passages_of: Lists


class TrialTexts(NamedTuple):
    whole: Floats
    conditions: Floats
    title: Floats


def text_signals(patients: PatientTexts, trials: TrialTexts) -> list[Floats]:
    """The first four of `WEIGHTS`, for some patients and every trial."""
    passages = patients.passages_of
    used, places = np.unique(passages.items, return_inverse=True)
    record = patients.record
    # One product, because reading the trials' vectors is most of the work.
    with_title = np.vstack([patients.findings, patients.passages[used]]) @ trials.title.T
    best = np.zeros((len(record), len(trials.title)), np.float32)
    for row in np.flatnonzero(passages.sizes()):
        own = places[passages.starts[row] : passages.starts[row + 1]]
        best[row] = with_title[len(record) + own].max(axis=0)
    return [record @ trials.whole.T, record @ trials.conditions.T, with_title[: len(record)], best]


def topic_signal(patients: Any, topics: Any) -> Floats:
    """The greatest weight among each trial's topics that each patient has. Both are sparse."""
    best = np.zeros((patients.shape[0], topics.shape[0]), np.float32)
    by_term = topics.tocsc()
    for row in range(len(best)):
        shared = by_term[:, patients.indices[patients.indptr[row] : patients.indptr[row + 1]]]
        np.maximum.at(best[row], shared.indices, shared.data)
    return best


def relevance(signals: list[Floats], ineligible: Any) -> Floats:
    total: Floats = np.float32(INELIGIBLE) * ineligible
    for weight, signal in zip(WEIGHTS.values(), signals, strict=True):
        total += weight * signal
    return total
