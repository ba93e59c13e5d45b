"""Scoring patients by a saved measure, whether or not it was learned on them."""

from dataclasses import dataclass

import numpy as np

from medkin.kg.catalog import catalog
from medkin.kg.cohorts import Cohort, cohorts
from medkin.kg.generation import Generation, per_generation
from medkin.kg.scales import scale
from medkin.numeric.cases import Cases
from medkin.numeric.features import known_features, pair_vectors
from medkin.patient_cases import cases_of
from medkin.patient_hits import FeatureShare, Hit, finding_matches
from medkin.patient_records import charts_of_findings, stored_charts
from medkin.patient_sets import Patients
from medkin.patient_similarity import Subject, Unscored
from medkin.reasoning.kernels import Ints, Mask
from medkin.results import Rows
from medkin.saved_measures import Saved, open_measure
from medkin.selection import Limit, select


@dataclass(frozen=True, eq=False)
class Described:
    """Patients as a saved measure sees them."""

    cases: Cases
    unbridged: Ints
    known: Mask  # patient by feature: whether their record says

    def __getitem__(self, rows: Ints) -> "Described":
        return Described(self.cases[rows], self.unbridged[rows], self.known[rows])


def describe(generation: Generation, saved: Saved, patients: Patients) -> Described:
    return _whole(generation, saved, *patients.cohorts)[patients.rows]


def similar_by_learned(
    generation: Generation, query: Subject, name: str, k: int, limits: list[Limit], explain: bool
) -> Rows[Hit]:
    """Unless a cohort is named, this searches the measure's own cohorts and the query's."""
    saved = open_measure(generation, name)
    if not set(limits) & set(cohorts(generation)):
        own = [query.patient.cohort.name] if query.patient else []
        limits = [*limits, *own, *(saved.info.cohorts or ())]
    selection = select(generation, limits)
    if not selection:
        return Rows([], ["No patient is in that cohort."])
    if query.patient and query.patient.cohort in selection:
        selection[query.patient.cohort][query.patient.number] = False
    patients = Patients(list(selection), np.flatnonzero(np.concatenate(list(selection.values()))))
    asked, others = _subject(generation, saved, query), describe(generation, saved, patients)
    ranked = np.flatnonzero((others.known & asked.known).any(axis=1))
    warnings = []
    if unranked := len(patients) - len(ranked):
        warnings.append(f"{unranked:,} patient(s) share no known feature, and are not ranked.")
    if lacking := [
        f.name for f, has in zip(saved.model.features_, asked.known[0], strict=True) if not has
    ]:
        warnings.append(f"{query} does not give: {', '.join(lacking)}. Each counts as average.")
    scores = saved.model.similarity(asked.cases, others.cases[ranked])[0]
    table = patients[ranked].table.with_columns(score=scores.round(12), row=ranked)
    best = table.sort("score", "cohort", "id", descending=[True, False, False]).head(k)
    hits = [
        _hit(generation, saved, (id, cohort, score), asked, others[np.array([row])], explain)
        for id, cohort, score, row in best.select("id", "cohort", "score", "row").iter_rows()
    ]
    return Rows(hits, warnings, ("id", "cohort", "score"))


def compare_by_learned(
    generation: Generation, sides: tuple[Subject, Subject], name: str, explain: bool
) -> Hit:
    saved = open_measure(generation, name)
    left, right = (_subject(generation, saved, side) for side in sides)
    if not (left.known & right.known).any():
        raise Unscored(f"The two records share none of the features of {name}, so have no score.")
    id, cohort = (found.id, found.cohort.name) if (found := sides[1].patient) else ("", "")
    same = found is not None and found == sides[0].patient
    score = 1.0 if same else round(float(saved.model.similarity(left.cases, right.cases)[0, 0]), 12)
    return _hit(generation, saved, (id, cohort, score), left, right, explain)


def _subject(generation: Generation, saved: Saved, subject: Subject) -> Described:
    if subject.patient:
        described = describe(generation, saved, Patients.of(subject.patient))
    else:
        charts = charts_of_findings(generation, subject.known)
        described = _described(saved, *cases_of(generation, charts, saved.layout))
    if not described.known.any():
        raise Unscored(f"{subject} has none of the features of {saved.info.name}, and so no score.")
    return described


@per_generation
def _whole(generation: Generation, saved: Saved, *members: Cohort) -> Described:
    everybody = Patients(list(members), np.arange(sum(map(len, members))))
    return _described(saved, *cases_of(generation, stored_charts(everybody), saved.layout))


def _described(saved: Saved, cases: Cases, unbridged: Ints) -> Described:
    return Described(cases, unbridged, known_features(saved.model.features_, cases))


def _hit(
    generation: Generation,
    saved: Saved,
    ranked: tuple[str, str, float],
    query: Described,
    other: Described,
    explain: bool,
) -> Hit:
    model, name, first = saved.model, saved.layout.vocabulary, np.zeros(1, np.int64)
    hit = Hit(*ranked, saved.info.name, name, int(other.unbridged[0]), int(query.unbridged[0]))
    if not explain:
        return hit
    vector = pair_vectors(model.features_, query.cases, other.cases, first, first)
    parts = zip(model.features_, vector[0].tolist(), model.contributions(vector)[0], strict=True)
    shares = [FeatureShare(f.name, None if np.isnan(v) else v, float(c)) for f, v, c in parts]
    hit.features.extend(sorted(shares, key=lambda share: -abs(share.contribution)))
    ours, theirs = query.cases.present, other.cases.present
    if name and ours.sizes[0] and theirs.sizes[0]:
        on = scale(generation, catalog(generation).vocabulary(name))
        hit.matches.extend(finding_matches(on, ours, theirs, "bma-lin", shares=False))
    return hit
