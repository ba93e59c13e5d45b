"""Stored patients as the profiles that the set measures score."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from medkin.kg.cohorts import Cohort, PatientRef, cohorts, find_patient
from medkin.kg.findings import choose_vocabulary, findings, usable_concepts
from medkin.kg.generation import Generation, per_generation
from medkin.kg.scales import Scale, scale
from medkin.kg.vocabularies import Vocabulary, number_in
from medkin.ontology.errors import InputError, one_of
from medkin.reasoning.information import MODELS
from medkin.reasoning.kernels import Ints, Lists, concatenate, group
from medkin.selection import Limits, select

if TYPE_CHECKING:
    from medkin.numeric.profiles import Profiles

_NAMED = 5  # patients named in a message


@dataclass(frozen=True, eq=False)
class Patients:
    """Some stored patients, in order."""

    cohorts: list[Cohort]
    rows: Ints  # into the cohorts' patients, numbered one cohort after another

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: Ints) -> "Patients":
        return Patients(self.cohorts, self.rows[which])

    @classmethod
    def of(cls, *patients: PatientRef) -> "Patients":
        involved = list(dict.fromkeys(patient.cohort for patient in patients))
        starts = dict(zip(involved, np.cumsum([0, *map(len, involved)]), strict=False))
        return cls(involved, np.array([starts[cohort] + at for cohort, at in patients], np.int64))

    @classmethod
    def chosen(cls, generation: Generation, limits: Limits) -> "Patients":
        selection = select(generation, limits)
        if not selection:
            raise InputError("No patient is in that cohort.")
        return cls(list(selection), np.flatnonzero(np.concatenate(list(selection.values()))))

    @classmethod
    def named(cls, generation: Generation, names: Sequence[str]) -> "Patients":
        texts = pl.Series([str(name) for name in names], dtype=pl.String)
        fits: list[list[PatientRef]] = [[] for _ in names]
        for name, cohort in cohorts(generation).items():
            numbers = number_in(cohort.patients["id"], texts.str.strip_prefix(f"{name}/"))
            for at in np.flatnonzero(numbers >= 0):
                fits[at].append(PatientRef(cohort, int(numbers[at])))
        pairs = zip(texts, fits, strict=True)
        return cls.of(*(f[0] if len(f) == 1 else find_patient(generation, t) for t, f in pairs))

    @cached_property
    def table(self) -> pl.DataFrame:
        """Each one's `cohort`, `id` and `name`, which is `cohort/id`."""
        every = pl.concat(
            c.patients.select(pl.lit(c.name).alias("cohort"), "id") for c in self.cohorts
        )
        return every[self.rows].with_columns(name=pl.col("cohort") + "/" + pl.col("id"))

    def rows_of(self, names: pl.Series) -> Ints:
        """Where each `cohort/id` is among them, or -1."""
        return number_in(self.table["name"], names)

    def sample(self, count: int | None) -> tuple["Patients", list[str]]:
        """At most `count` of them, and a remark if that is not all."""
        if count is None or len(self) <= count:
            return self, []
        chosen = np.sort(np.random.default_rng(0).permutation(len(self))[:count])
        return self[chosen], [f"This is a seeded sample of {count:,} of {len(self):,} patients."]

    def listed(self) -> str:
        names = ", ".join(self[np.arange(min(_NAMED, len(self)))].table["name"])
        return names + (f" and {len(self) - _NAMED:,} more" if len(self) > _NAMED else "")

    def each(self, per_cohort: Iterable[Ints]) -> Ints:
        """Their values, from an array for each cohort."""
        return np.concatenate(list(per_cohort))[self.rows]

    def concept_uses(self) -> Counter[str]:
        uses = Counter[str]()
        for cohort, start in zip(
            self.cohorts, np.cumsum([0, *map(len, self.cohorts)]), strict=False
        ):
            mine = self.rows[(self.rows >= start) & (self.rows < start + len(cohort))] - start
            counts = np.bincount(cohort.findings().take(mine).items)
            used = np.flatnonzero(counts)
            for id, count in zip(usable_concepts(cohort.codes[used]), counts[used], strict=True):
                if id:
                    uses[id] += int(count)
        return uses


@dataclass(frozen=True)
class SetMethod:
    measure: str = "bma-lin"
    ic: str = "intrinsic"
    corpus: str | None = None
    vocabulary: str | None = None

    def scale(self, generation: Generation, vocabulary: Vocabulary) -> Scale:
        from medkin.numeric.alignment import concept_measure

        one_of("IC model", self.ic, MODELS)
        if self.measure in ("jaccard", "cosine", "augmented-cosine"):  # they use no IC
            return scale(generation, vocabulary)
        return scale(generation, vocabulary, concept_measure(self.measure), self.ic, self.corpus)


@dataclass(frozen=True, eq=False)
class Placed:
    """Patients in one vocabulary. Each has at least one finding there."""

    patients: Patients
    scale: Scale
    profiles: "Profiles"
    unbridged: Ints  # how many of each one's findings have no place in it
    left_out: Patients
    warnings: list[str]


def place(generation: Generation, patients: Patients, method: SetMethod) -> Placed:
    from medkin.numeric.profiles import Profiles

    vocabulary = choose_vocabulary(generation, patients.concept_uses(), method.vocabulary)
    on = method.scale(generation, vocabulary)
    parts = [cohort_profiles(generation, cohort, on) for cohort in patients.cohorts]
    lists = concatenate([profiles.findings for profiles, _ in parts])
    usable = lists.sizes()[patients.rows] > 0
    kept, left_out = patients[np.flatnonzero(usable)], patients[np.flatnonzero(~usable)]
    unbridged = kept.each(counts for _, counts in parts)
    warnings = []
    if len(left_out):
        warnings.append(
            f"{len(left_out):,} patient(s) have no usable findings in {vocabulary.name}, and so "
            f"no score: {left_out.listed()}."
        )
    if unbridged.any():
        warnings.append(
            f"{np.count_nonzero(unbridged):,} patient(s) also have findings with no place in "
            f"{vocabulary.name}, which their scores leave out: "
            f"{kept[np.flatnonzero(unbridged)].listed()}."
        )
    profiles = Profiles(on.scorer.hierarchy, on.scorer.ic, lists.take(kept.rows))
    return Placed(kept, on, profiles, unbridged, left_out, warnings)


@per_generation
def cohort_profiles(generation: Generation, cohort: Cohort, on: Scale) -> tuple["Profiles", Ints]:
    """A whole cohort's profiles, and how many of each patient's findings are not in them."""
    found = findings(generation, cohort, on.vocabulary)
    profiles, lost = profiles_on(on, found.nodes)
    return profiles, found.unbridged + lost


def profiles_on(on: Scale, nodes: Lists) -> tuple["Profiles", Ints]:
    """Lists of a vocabulary's nodes on the scale's own tree, and how many of each it lacks."""
    from medkin.numeric.profiles import Profiles

    count = len(nodes.starts) - 1
    lost = np.zeros(count, np.int64)
    if on.fragment_nodes is not None:
        owners, moved = nodes.owners(), on.nodes(nodes.items)
        lost = np.bincount(owners[moved < 0], minlength=count)
        nodes = group(owners[moved >= 0], moved[moved >= 0], count)
    return Profiles(on.scorer.hierarchy, on.scorer.ic, nodes), lost
