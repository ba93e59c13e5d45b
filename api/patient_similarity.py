"""The patients most like one patient, or like a list of findings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from medkin.kg.catalog import catalog
from medkin.kg.cohorts import Cohort, PatientRef, find_patient
from medkin.kg.comparison import Unmapped
from medkin.kg.findings import choose_vocabulary, coverage, place_findings, usable_concepts
from medkin.kg.generation import Generation, per_generation
from medkin.kg.scales import Scale
from medkin.kg.storage import Storage
from medkin.kg.vocabularies import Vocabulary
from medkin.ontology.errors import InputError, NotFoundError
from medkin.patient_hits import Hit, finding_matches, stand_ins
from medkin.patient_sets import SetMethod, cohort_profiles, profiles_on
from medkin.reasoning.kernels import Ints, Lists
from medkin.results import Rows, check_count
from medkin.saved_measures import is_learned
from medkin.selection import Limits, as_list, select

if TYPE_CHECKING:
    from medkin.numeric.profiles import Profiles

MAX_FINDINGS = 2000  # in a list given by hand


class Unscored(Unmapped):
    """A patient who has no score, which is not a score of 0."""


@dataclass(frozen=True)
class Subject:
    """One side of a comparison: a stored patient, or a list of findings."""

    patient: PatientRef | None
    concepts: list[str | None]  # None for a code that no loaded vocabulary or mapping knows

    def __str__(self) -> str:
        return f"Patient {self.patient}" if self.patient else "The list of findings"

    @property
    def known(self) -> list[str]:
        return [id for id in self.concepts if id]

    @classmethod
    def stored(cls, generation: Generation, patient: PatientRef) -> "Subject":
        concepts, findings = _recorded(generation, patient.cohort)
        return cls(patient, [concepts[at] for at in findings.of(patient.number).tolist()])

    @classmethod
    def of(cls, generation: Generation, given: str | Sequence[str]) -> "Subject":
        """Text names a patient, and a list names findings."""
        if not isinstance(given, str):
            if not 0 < len(given) <= MAX_FINDINGS:
                raise InputError(f"Give from 1 to {MAX_FINDINGS:,} findings, not {len(given):,}.")
            return cls(None, list(dict.fromkeys(map(catalog(generation).identify, given))))
        try:
            return cls.stored(generation, find_patient(generation, given))
        except NotFoundError as error:
            if ":" in given and catalog(generation).read(given).outcome == "resolved":
                raise NotFoundError(
                    f"{error} To search by a concept, give it as a finding."
                ) from None
            raise

    def profile(self, generation: Generation, on: Scale) -> tuple["Profiles", int]:
        """Its findings on a scale, and how many have no place there."""
        one = Lists(np.array([0, len(self.concepts)]), np.arange(len(self.concepts)))
        found = place_findings(catalog(generation).bridge, on.vocabulary, self.concepts, one)
        profile, lost = profiles_on(on, found.nodes)
        if not profile.sizes[0]:
            raise self.unscored(on.vocabulary.name)
        return profile, int(found.unbridged[0] + lost[0])

    def unscored(self, where: str = "a loaded vocabulary") -> Unscored:
        if not self.concepts:
            return Unscored(f"{self} has no findings recorded as present, and so no score.")
        return Unscored(
            f"{self} has no usable findings, and so no score: none of its {len(self.concepts)} "
            f"code(s) has a place in {where}. Load their vocabulary, or a mapping."
        )


def similar(
    ws: Storage,
    patient: str | Sequence[str] | None = None,
    k: int = 10,
    measure: str = "bma-lin",
    *,
    findings: Sequence[str] | None = None,
    cohort: Limits = None,
    ic: str = "intrinsic",
    corpus: str | None = None,
    vocabulary: str | None = None,
    explain: bool = True,
) -> Rows[Hit]:
    """The k other patients most like a stored `patient`, or like a list of `findings`.

    `cohort` limits the search by a cohort's name, a concept or a SPARQL query, or a list of those.
    Equal scores are ordered by cohort and id.
    """
    from medkin.numeric.neighbours import nearest

    check_count(k)
    if (patient is None) == (findings is None):
        raise InputError("Give either a patient or a list of findings.")
    generation = ws.current()
    listed = [findings] if isinstance(findings, str) else list(findings or ())
    query = Subject.of(generation, listed if patient is None else patient)
    if is_learned(generation, measure):
        from medkin.learned_similarity import similar_by_learned

        return similar_by_learned(generation, query, measure, k, as_list(cohort), explain)

    selection = select(generation, cohort)
    chosen = _search_vocabulary(generation, query, list(selection), vocabulary)
    on = SetMethod(measure, ic, corpus).scale(generation, chosen)
    profile, unbridged = query.profile(generation, on)
    ranked: list[tuple[float, str, str, PatientRef, int]] = []
    warnings = [] if selection else ["No patient is in that cohort."]
    if unbridged:
        warnings.append(f"{query} has {unbridged} finding(s) with no place in {chosen.name}.")
    for members, among in selection.items():
        profiles, lost = cohort_profiles(generation, members, on)
        if query.patient and query.patient.cohort is members:
            among[query.patient.number] = False
        if unranked := np.count_nonzero(among & ~profiles.scorable):
            warnings.append(
                f"{unranked:,} patient(s) of {members.name} have no usable findings in "
                f"{chosen.name}, and are not ranked."
            )
        numbers, scores = nearest(
            profiles, profile, measure, k, among, _id_ranks(generation, members)
        )
        for number, score in zip(numbers.tolist(), scores.tolist(), strict=True):
            found = PatientRef(members, number)
            ranked.append((-score, members.name, found.id, found, int(lost[number])))
    hits = []
    for score, name, id, found, missing in sorted(ranked, key=lambda each: each[:3])[:k]:
        hit = Hit(id, name, abs(score), measure, chosen.name, missing, unbridged)
        if explain:
            other = cohort_profiles(generation, found.cohort, on)[0].take(np.array([found.number]))
            sides = query, Subject.stored(generation, found)
            hit = _explained(generation, hit, on, sides, (profile, other))
        hits.append(hit)
    if partial := sum(bool(hit.unbridged) for hit in hits):
        warnings.append(f"{partial} hit(s) have findings with no place in {chosen.name}.")
    return Rows(hits, warnings, ("id", "cohort", "score"))


def compare_patients(
    ws: Storage,
    a: str | Sequence[str],
    b: str | Sequence[str],
    measure: str = "bma-lin",
    *,
    ic: str = "intrinsic",
    corpus: str | None = None,
    vocabulary: str | None = None,
) -> Hit:
    """The explained score of two patients, or lists of findings, with `b` as the hit."""
    generation = ws.current()
    sides = Subject.of(generation, a), Subject.of(generation, b)
    return compare_subjects(generation, sides, SetMethod(measure, ic, corpus, vocabulary), True)


def compare_subjects(
    generation: Generation, sides: tuple[Subject, Subject], method: SetMethod, explain: bool
) -> Hit:
    from medkin.numeric.neighbours import nearest

    if is_learned(generation, method.measure):
        from medkin.learned_similarity import compare_by_learned

        return compare_by_learned(generation, sides, method.measure, explain)
    for side in sides:
        if not side.known:
            raise side.unscored()
    uses = Counter(sides[0].known + sides[1].known)
    on = method.scale(generation, choose_vocabulary(generation, uses, method.vocabulary))
    (left, unbridged), (right, missing) = (side.profile(generation, on) for side in sides)
    score = float(nearest(right, left, method.measure, 1)[1][0])
    id, name = (found.id, found.cohort.name) if (found := sides[1].patient) else ("", "")
    hit = Hit(id, name, score, method.measure, on.vocabulary.name, missing, unbridged)
    return _explained(generation, hit, on, sides, (left, right)) if explain else hit


def _explained(
    generation: Generation,
    hit: Hit,
    on: Scale,
    sides: tuple[Subject, Subject],
    profiles: tuple["Profiles", "Profiles"],
) -> Hit:
    mappings = stand_ins(generation, on, "query", sides[0].known)
    mappings += stand_ins(generation, on, "hit", sides[1].known)
    return replace(hit, matches=finding_matches(on, *profiles, hit.measure), mappings=mappings)


def _search_vocabulary(
    generation: Generation, query: Subject, searched: list[Cohort], name: str | None
) -> Vocabulary:
    """The one that covers most codes, with the query's weighing as much as all the others."""
    names = catalog(generation)
    if name:
        return names.vocabulary(name)
    codes = query.known
    relations = {
        each: [r for code in codes if (r := names.bridge.place(code, each).relation)]
        for each in names.vocabularies.values()
    }
    candidates = [each for each, placed in relations.items() if placed]
    if not candidates:
        raise query.unscored()

    def merit(vocabulary: Vocabulary) -> tuple[float, ...]:
        counts = [coverage(generation, cohort, vocabulary) for cohort in searched]
        placed, own, total = np.sum([(0, 0, 0), *counts], axis=0) / 1.0
        mine, total = relations[vocabulary], max(total, 1)
        return (
            placed > 0,
            len(mine) / len(codes) + placed / total,
            mine.count("same") / len(codes) + own / total,
        )

    return max(candidates, key=merit) if candidates[1:] else candidates[0]


@per_generation
def _recorded(_: Generation, cohort: Cohort) -> tuple[list[str | None], Lists]:
    return usable_concepts(cohort.codes), cohort.findings()


@per_generation
def _id_ranks(_: Generation, cohort: Cohort) -> Ints:
    return cohort.patients["id"].rank("ordinal").to_numpy()
