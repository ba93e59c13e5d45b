"""The SPARQL function on two patients."""

from collections import Counter
from functools import cache, lru_cache
from urllib.parse import unquote

import numpy as np

from medkin.kg.catalog import catalog
from medkin.kg.cohorts import Cohort, PatientRef, cohorts, find_patient
from medkin.kg.generation import Generation
from medkin.kg.vocabularies import Vocabulary
from medkin.ontology.identifiers import MK
from medkin.patient_sets import Patients, SetMethod, cohort_profiles
from medkin.patient_similarity import Subject, compare_subjects
from medkin.reasoning.kernels import Floats
from medkin.saved_measures import is_learned, open_measure

_PATIENT = f"{MK}patient:"


class PatientScores:
    """For one query. A patient who keeps coming up is scored against a whole cohort at once."""

    def __init__(self, generation: Generation) -> None:
        self.generation = generation
        self.incomplete = 0  # scores that leave out findings with no place in the vocabulary
        self._asked = Counter[PatientRef]()
        self._subject = cache(self._look_up)
        self._numbers = cache(_numbers)
        self._is_learned = cache(lambda measure: is_learned(generation, measure))
        self._row = lru_cache(64)(self._score_cohort)

    def score(self, a: str, b: str, method: SetMethod) -> float:
        (left, ours, home), (right, theirs, other) = self._subject(a), self._subject(b)
        self._asked.update((left, right))
        learned = self._is_learned(method.measure)
        # Patients coded wholly in one vocabulary are compared in it, whoever else is at hand.
        if (learned or home is other is not None) and left != right:
            one, another = sorted((left, right), key=lambda each: -self._asked[each])
            if self._asked[one] > 4 + len(another.cohort) // (100 if learned else 2000):
                score = self._row(one, another.cohort, method, None if learned else home)[
                    another.number
                ]
                if not np.isnan(score):
                    return float(score)
        hit = compare_subjects(self.generation, (ours, theirs), method, explain=False)
        self.incomplete += bool(hit.unbridged or hit.query_unbridged)
        return hit.score

    def _look_up(self, text: str) -> tuple[PatientRef, Subject, Vocabulary | None]:
        name, _, id = map(unquote, text.removeprefix(_PATIENT).partition("/"))
        cohort = cohorts(self.generation).get(name) if len(self._asked) > 20 else None
        if cohort and text.startswith(_PATIENT) and id in self._numbers(cohort):
            patient = PatientRef(cohort, self._numbers(cohort)[id])
        else:
            patient = find_patient(self.generation, text)
        subject, names = Subject.stored(self.generation, patient), catalog(self.generation)
        homes = {names.home(code) if code else None for code in subject.concepts}
        return patient, subject, homes.pop() if len(homes) == 1 else None

    def _score_cohort(
        self, patient: PatientRef, cohort: Cohort, method: SetMethod, home: Vocabulary | None
    ) -> Floats:
        """NaN marks whoever must be scored alone, because there is more to say about them."""
        from medkin.learned_similarity import describe
        from medkin.numeric.neighbours import nearest

        generation, row = self.generation, np.full(len(cohort), np.nan)
        if home is None:
            saved = open_measure(generation, method.measure)
            one = describe(generation, saved, Patients.of(patient))
            every = describe(generation, saved, Patients([cohort], np.arange(len(cohort))))
            plain = (every.known & one.known).any(axis=1) & (every.unbridged + one.unbridged == 0)
            row[plain] = saved.model.similarity(one.cases, every.cases[plain])[0].round(12)
            return row
        on = method.scale(generation, home)
        (ours, lost), (theirs, missing) = (
            cohort_profiles(generation, each, on) for each in (patient.cohort, cohort)
        )
        if not lost[patient.number]:
            query = ours.take(np.array([patient.number]))
            numbers, scores = nearest(theirs, query, method.measure, len(cohort), missing == 0)
            row[numbers] = scores
        return row


def _numbers(cohort: Cohort) -> dict[str, int]:
    return {id: number for number, id in enumerate(cohort.patients["id"].to_list())}
