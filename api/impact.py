"""What a change would do: to edges, to scores, and to patients' neighbours, cohorts and trials."""

import logging
import warnings
from dataclasses import asdict, dataclass, field

import numpy as np
import polars as pl

from medkin.concepts import Named
from medkin.kg import consequences, inferences
from medkin.kg.catalog import catalog
from medkin.kg.cohorts import PatientRef, cohorts
from medkin.kg.generation import Generation
from medkin.kg.sandbox import draft_of
from medkin.kg.storage import Storage
from medkin.kg.vocabularies import Vocabulary, vocabularies
from medkin.ontology.errors import MedkinWarning
from medkin.reasoning.kernels import Ints
from medkin.results import Result

NEIGHBOURS = 10
MAX_LISTED = 1_000  # patients in one row
MAX_SEARCHES = 1_000
_MAX_PATIENT_PAIRS = 50_000_000
_MAX_CLAUSES = 30_000_000  # judged in each state

log = logging.getLogger("medkin")


@dataclass(frozen=True)
class EdgeChange:
    change: str  # gained or lost
    how: str  # stated; inferred, by the classifier; or inherited, through a chain of parents
    child: Named
    parent: Named


@dataclass(frozen=True)
class ScoreChange:
    a: Named
    b: Named
    before: float  # Lin, with intrinsic IC
    after: float


@dataclass(frozen=True)
class NeighbourChange:
    patient: str  # as cohort/id
    gained: list[str]  # among the ten most similar, by bma-lin
    lost: list[str]


@dataclass(frozen=True)
class CohortChange:
    concept: Named  # the cohort is everybody who has it, or something under it
    joining: int
    leaving: int
    joined: list[str]
    left: list[str]


@dataclass(frozen=True)
class VerdictChange:
    patient: str
    trial: str
    before: str
    after: str
    criteria: list[str]  # each whose verdict changes, and how


@dataclass
class Impact(Result):
    """Each list has the first k of its kind. `totals` counts them all."""

    totals: dict[str, int] = field(default_factory=dict)
    edges: list[EdgeChange] = field(default_factory=list)
    scores: list[ScoreChange] = field(default_factory=list)
    neighbours: list[NeighbourChange] = field(default_factory=list)
    cohorts: list[CohortChange] = field(default_factory=list)
    verdicts: list[VerdictChange] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # on what was not tried in full


def impact_between(ws: Storage, before: Generation, after: Generation, k: int) -> Impact:
    """Both states are in one sandbox."""
    return _Study(ws, before, after, k).run()


class _Study:
    def __init__(self, ws: Storage, before: Generation, after: Generation, k: int) -> None:
        self.states = before, after
        self.views = [ws.viewing(each) for each in self.states]
        self.k = k
        self.impact = Impact()
        self.moved: dict[str, list[int]] = {}  # patients who join or leave a cohort

    def run(self) -> Impact:
        old, new = map(vocabularies, self.states)
        changes = [self._edges(old[name], new[name]) for name in old if name in new]
        self._report_edges([each for found in changes for each in found])
        self.impact.scores.sort(key=lambda each: -abs(each.after - each.before))
        del self.impact.scores[self.k :]
        if cohorts(self.states[0]):
            self.impact.totals |= {
                "patients whose cohorts change": 0,
                "patients whose neighbours change": 0,
            }
            with warnings.catch_warnings(action="ignore", category=MedkinWarning):
                if self._differ(
                    "cohort", "links", "edited-structure", "inferred-structure", "release"
                ):
                    self._cohorts()
                    self._neighbours()
                if "trials" in self.states[1].manifest.parts and self._differ("trials", "links"):
                    self._verdicts()
        return self.impact

    def _differ(self, *kinds: str) -> bool:
        old, new = (
            {part.key for name, part in each.manifest.parts.items() if name.startswith(kinds)}
            for each in self.states
        )
        return old != new

    def _named(self, id: str) -> Named:
        old, new = map(catalog, self.states)
        return Named(id, new.label(id) or old.label(id))

    def _edges(self, old: Vocabulary, new: Vocabulary) -> list[pl.DataFrame]:
        def direct(*sides: Vocabulary) -> pl.DataFrame:
            return consequences.difference(*map(consequences.direct_edges, sides))

        if old.folder == new.folder:
            return []
        stated = direct(old.stated, new.stated)
        landing = stated if old is old.stated else direct(old, new)
        inferred, inherited = landing, landing.clear()
        if len(landing):
            inherited = consequences.entailed_edges(old, new, landing)
        if old.structure != new.structure:
            shifts, whole = consequences.score_shifts(old, new, inherited["child"], self.k)
            self.impact.scores += [
                ScoreChange(self._named(a), self._named(b), *rest) for a, b, *rest in shifts
            ]
            if not whole:
                self.impact.notes.append(
                    f"{new.name} has too many pairs to score, so only the concepts likeliest to "
                    "move were scored against the rest."
                )
        if old is old.stated and new.concepts["defined"].any() and old.logic != new.logic:
            inferred = direct(*(_classified(state, new.name) for state in self.states))
            self.impact.notes.append(
                f"{new.name} is not classified, so inferred edges land only with `medkin classify`."
            )
        found, seen = [], stated.clear()
        for how, rows in {"stated": stated, "inferred": inferred, "inherited": inherited}.items():
            rows = rows.join(seen, on=seen.columns, how="anti")
            seen = pl.concat([seen, rows])
            found.append(rows.with_columns(how=pl.lit(how)))
        return found

    def _report_edges(self, found: list[pl.DataFrame]) -> None:
        for how in ("stated", "inferred", "inherited"):
            for change in ("gained", "lost"):
                parts = [rows.filter(how=how, change=change) for rows in found]
                self.impact.totals[f"{how} edges {change}"] = sum(map(len, parts))
                first = (
                    pl.concat(parts).sort("child", "parent").head(self.k).rows() if parts else []
                )
                self.impact.edges += [
                    EdgeChange(change, how, self._named(child), self._named(parent))
                    for child, parent, *_ in first
                ]

    def _cohorts(self) -> None:
        log.info("Comparing cohorts")
        changes = []
        for name, cohort in cohorts(self.states[0]).items():
            rows = consequences.memberships([(each, cohorts(each)[name]) for each in self.states])
            self.moved[name] = rows["number"].unique().sort().to_list()
            changes.append(
                rows.with_columns(patient=f"{name}/" + cohort.patients["id"][rows["number"]])
            )
        rows = pl.concat(changes).sort("patient")
        gained, patient = pl.col("change") == "gained", pl.col("patient")
        by_concept = rows.group_by("concept").agg(
            joining=gained.sum(),
            leaving=(~gained).sum(),
            joined=patient.filter(gained).head(MAX_LISTED),
            left=patient.filter(~gained).head(MAX_LISTED),
        )
        largest = by_concept.sort(
            pl.col("joining") + pl.col("leaving"), "concept", descending=[True, False]
        )
        self.impact.cohorts = [
            CohortChange(self._named(id), *rest) for id, *rest in largest.head(self.k).iter_rows()
        ]
        self.impact.totals["patients whose cohorts change"] = sum(map(len, self.moved.values()))

    def _some_patients(self, most: int, what: str) -> dict[str, Ints]:
        """Everybody's numbers, by cohort; or else a spread, after those whose cohorts change."""
        loaded = cohorts(self.states[0])
        total, chosen = sum(map(len, loaded.values())), {}
        for name, cohort in loaded.items():
            share = min(len(cohort), -(-most * len(cohort) // total))
            spread = np.linspace(0, len(cohort) - 1, share).round().astype(int).tolist()
            first = dict.fromkeys([*self.moved.get(name, [])[:share], *spread])
            chosen[name] = np.sort(list(first)[:share])
        if (count := sum(map(len, chosen.values()))) < total:
            self.impact.notes.append(
                f"{what} were compared for {count:,} of {total:,} patients, first those whose "
                "cohorts change."
            )
        return chosen

    def _neighbours(self) -> None:
        from medkin.patient_similarity import Unscored, similar

        def nearest(view: Storage, patient: str) -> list[str]:
            try:
                hits = similar(view, patient, NEIGHBOURS, explain=False)
            except Unscored:
                return []
            return [f"{hit.cohort}/{hit.id}" for hit in hits]

        log.info("Comparing neighbours")
        loaded = cohorts(self.states[0])
        most = min(MAX_SEARCHES, _MAX_PATIENT_PAIRS // sum(map(len, loaded.values())) + 1)
        chosen, changes = self._some_patients(most, "Neighbours").items(), []
        for patient in (
            str(PatientRef(loaded[c], at)) for c, some in chosen for at in some.tolist()
        ):
            old, new = (nearest(view, patient) for view in self.views)
            if set(old) != set(new):
                gained, lost = ([x for x in a if x not in b] for a, b in ((new, old), (old, new)))
                changes.append(NeighbourChange(patient, gained, lost))
        changes.sort(key=lambda each: -len(each.gained) - len(each.lost))
        self.impact.neighbours = changes[: self.k]
        self.impact.totals["patients whose neighbours change"] = len(changes)

    def _verdicts(self) -> None:
        from medkin.kg.panels import cohort_panel, rules
        from medkin.kg.trials import trials
        from medkin.reasoning.verdicts import STATUSES, VERDICTS, judge

        log.info("Comparing trial verdicts")
        loaded = trials(self.states[1])
        ids, starts = loaded.records["id"], loaded.criterion_starts
        most = _MAX_CLAUSES // max(loaded.clauses.height, 1) + 1
        pairs, statuses, changes = 0, 0, []
        for name, numbers in self._some_patients(most, "Verdicts").items():
            patients, of = np.divmod(np.arange(len(numbers) * len(ids)), len(ids))
            old, new = (
                judge(
                    rules(state),
                    cohort_panel(state, cohorts(state)[name], numbers, None).charts,
                    patients,
                    of,
                )
                for state in self.states
            )
            was, now = (each.verdicts.reshape(len(numbers), -1) for each in (old, new))
            whose, criteria = np.nonzero(was != now)
            moved = np.unique(whose * len(ids) + np.searchsorted(starts, criteria, "right") - 1)
            decisive = old.status[moved] != new.status[moved]
            pairs, statuses = pairs + len(moved), statuses + int(decisive.sum())
            for pair in moved[np.argsort(~decisive, kind="stable")][: self.k].tolist():
                row, trial = divmod(pair, len(ids))
                texts = [
                    f"{loaded.criteria['text'][at]}: "
                    f"{VERDICTS[was[row, at]]} to {VERDICTS[now[row, at]]}"
                    for at in range(starts[trial], starts[trial + 1])
                    if was[row, at] != now[row, at]
                ]
                patient = str(PatientRef(cohorts(self.states[0])[name], int(numbers[row])))
                status = STATUSES[old.status[pair]], STATUSES[new.status[pair]]
                changes.append(VerdictChange(patient, ids[trial], *status, texts))
        self.impact.verdicts = sorted(changes, key=lambda each: each.before == each.after)[: self.k]
        self.impact.totals["patient-trial pairs with a changed verdict"] = pairs
        self.impact.totals["patient-trial pairs with a changed status"] = statuses


def _classified(state: Generation, name: str) -> Vocabulary:
    from medkin.kg.reasoners import Reasoner

    draft = draft_of(state)
    draft.manifest.settings[inferences.SETTING] = {name: asdict(Reasoner())}
    inferences.derive_inferences(draft)
    return vocabularies(draft)[name]
