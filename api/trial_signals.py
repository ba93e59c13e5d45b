"""The hybrid method's signals, from a trials' side and a patients' side that are plain arrays."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from medkin.kg.encoder import Encoder
from medkin.kg.generation import Generation
from medkin.kg.panels import Panel, rules
from medkin.kg.term_vectors import patient_vectors
from medkin.numeric.relevance import PatientTexts, TrialTexts, relevance, text_signals, topic_signal
from medkin.reasoning.facts import FAIL, Charts
from medkin.reasoning.kernels import Floats, Ints, Lists, Mask
from medkin.reasoning.verdicts import Rules, standing
from medkin.trial_texts import patient_texts, trial_texts, trial_topics


class TrialSide(NamedTuple):
    rules: Rules
    chosen: Ints
    texts: TrialTexts
    topics: csr_array


class PatientSide(NamedTuple):
    charts: Charts
    texts: PatientTexts
    entailed: csr_array  # the terms that each one has


def sides(
    generation: Generation, panel: Panel, chosen: Ints, model: Encoder
) -> tuple[TrialSide, Callable[[slice], PatientSide]]:
    """The trials' side, and a function that gives that of some rows of the panel."""
    theirs, topics = trial_texts(generation, model), trial_topics(generation)
    if len(chosen) < len(theirs.title):
        theirs, topics = TrialTexts(*(view[chosen] for view in theirs)), topics[chosen]
    texts, (starts, items) = patient_texts(panel, model), panel.charts.entails
    shape = (len(panel.meanings), topics.shape[1])
    entailed = patient_vectors(
        panel, csr_array((np.ones(len(items), np.float32), items, starts), shape)
    )

    def block(rows: slice) -> PatientSide:
        first, last, _ = rows.indices(len(panel))
        if last - first == len(panel):
            return PatientSide(panel.charts, texts, entailed)
        charts = _some_charts(panel.charts, first, last)
        return PatientSide(charts, _some_texts(texts, first, last), entailed[rows])

    return TrialSide(rules(generation), chosen, theirs, topics), block


def signals(trials: TrialSide, patients: PatientSide) -> tuple[list[Floats], Mask]:
    """A table for each of `relevance.WEIGHTS`, and which pairs are ineligible."""
    count = len(patients.texts.record)
    pairs = np.repeat(np.arange(count), len(trials.chosen)), np.tile(trials.chosen, count)
    statuses, shares = standing(trials.rules, patients.charts, *pairs)
    status, passed = statuses.reshape(count, -1), shares.reshape(count, -1)
    by_text = text_signals(patients.texts, trials.texts)
    return [*by_text, topic_signal(patients.entailed, trials.topics), passed], status == FAIL


def score(trials: TrialSide, patients: PatientSide) -> Floats:
    return relevance(*signals(trials, patients))


def _some_charts(charts: Charts, first: int, last: int) -> Charts:
    begin, end = charts.facts[first], charts.facts[last]
    used, meaning = np.unique(charts.meaning[begin:end], return_inverse=True)
    lists, facts = Charts._fields.index("entails"), Charts._fields.index("meaning")
    return Charts._make(
        [
            charts.facts[first : last + 1] - begin,
            *(of_patients[first:last] for of_patients in charts[1:lists]),
            *(of_meanings.take(used) for of_meanings in charts[lists:facts]),
            meaning.astype(charts.meaning.dtype),
            *(of_facts[begin:end] for of_facts in charts[facts + 1 :]),
        ]
    )


def _some_texts(texts: PatientTexts, first: int, last: int) -> PatientTexts:
    starts, items = texts.passages_of.take(np.arange(first, last))
    used, places = np.unique(items, return_inverse=True)
    own = texts.record[first:last], texts.findings[first:last]
    return PatientTexts(*own, texts.passages[used], Lists(starts, places))
