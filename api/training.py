"""A cohort made ready for learning: its features, its pairs in words, and the fit."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from medkin import patient_columns as columns
from medkin.kg.catalog import catalog
from medkin.kg.generation import Generation
from medkin.label_codes import numbers_are_codes
from medkin.numeric import features as similarities
from medkin.numeric import labs
from medkin.numeric.cases import Cases, Objects
from medkin.numeric.features import Feature
from medkin.numeric.folds import pairs_among
from medkin.numeric.learned import LearnedSimilarity
from medkin.ontology.errors import InputError
from medkin.pair_sheets import Pair
from medkin.patient_cases import Layout, cases_of, plan
from medkin.patient_datasets import DEFAULT_GROUP
from medkin.patient_records import stored_charts
from medkin.patient_sets import Patients
from medkin.reasoning.kernels import Floats, Ints
from medkin.saved_measures import FeatureInfo, MeasureInfo, Saved


@dataclass(frozen=True, eq=False)
class Training:
    patients: Patients
    cases: Cases
    layout: Layout
    features: list[Feature]  # fitted
    label: str | None
    outcomes: Objects | None
    remarks: list[str]
    displays: dict[str, str]

    @classmethod
    def of(
        cls,
        generation: Generation,
        patients: Patients,
        features: Mapping[str, Mapping[str, Any]] | None,
        label: str | None,
        exclude: Sequence[str],
    ) -> Self:
        charts = stored_charts(patients)
        every, outcomes = charts.columns, None
        if label:
            label = columns.find_column(label, every)
            outcomes = columns.labels(every[label])
            many = columns.kind_of(label, every[label]) == "number" and len(set(outcomes)) > 10
            if many and not numbers_are_codes(generation, outcomes):
                outcomes = columns.numbers(label, every[label], strict=False)
        named = [each.get("column", name) for name, each in (features or {}).items()]
        named += [test for each in (features or {}).values() for test in each.get("ranges", ())]
        keep = [found for name in named if (found := columns.column_named(name, every))]
        if label in keep:
            raise InputError(f"{label} is the label, so it cannot be a feature too.")
        source = columns.column_named(DEFAULT_GROUP, set(every) - set(keep))
        layout, remarks = plan(generation, charts, label, [*exclude, *filter(None, [source])], keep)
        cases, unbridged = cases_of(generation, charts, layout)
        if unbridged.any():
            remarks.append(
                f"{np.count_nonzero(unbridged):,} patient(s) have findings with no place in "
                f"{layout.vocabulary or 'a loaded vocabulary'}. They are the feature `other codes`."
            )
        chosen = similarities.infer_features(cases)
        if features:
            chosen = [_feature(name, each, chosen, layout) for name, each in features.items()]
        if not chosen:
            raise InputError("These patients have no findings or columns to compare.")
        fitted = similarities.fit_features(chosen, cases)
        return cls(patients, cases, layout, fitted, label, outcomes, remarks, charts.displays())

    @classmethod
    def of_saved(cls, generation: Generation, patients: Patients, saved: Saved) -> Self:
        charts, features = stored_charts(patients), list(saved.model.features or ())
        cases, _ = cases_of(generation, charts, saved.layout)
        return cls(patients, cases, saved.layout, features, None, None, [], charts.displays())

    def first_pairs(self, count: int, seed: int, scored: Ints) -> Ints:
        """All pairs of `count` random patients, who keep the labels' shares, as in the paper."""
        random = np.random.default_rng(seed)
        described = similarities.known_features(self.features, self.cases).any(axis=1)
        order = random.permutation(np.flatnonzero(described))
        if len(order) < 2:
            raise InputError("A sheet needs two patients with something recorded.")
        if self.outcomes is not None:
            order = order[np.argsort(self.outcomes[order], kind="stable")]
        count = min(count, len(order))
        chosen = np.sort(order[((np.arange(count) + 0.5) * len(order) / count).astype(int)])
        done = set(map(frozenset, scored.tolist()))
        pairs = chosen[np.column_stack(np.triu_indices(count, 1))]
        return pairs[[frozenset(pair) not in done for pair in pairs.tolist()]]

    def describe(self, generation: Generation, pairs: Ints) -> list[Pair]:
        vectors = similarities.pair_vectors(self.features, self.cases, self.cases, *pairs.T)
        hints, names = similarities.hint(self.features, vectors), self.patients.table["name"]
        about = {row: self._about(generation, self.cases[row]) for row in np.unique(pairs).tolist()}
        return [
            Pair(
                names[a],
                names[b],
                _known(hint),
                {f.name: _known(value) for f, value in zip(self.features, vector, strict=True)},
                about[a],
                about[b],
            )
            for (a, b), hint, vector in zip(pairs.tolist(), hints, vectors, strict=True)
        ]

    def learn(
        self,
        name: str,
        expert: tuple[Floats, Ints] | None,
        dimensions: int | None,
        neighbours: int | None,
    ) -> Saved:
        model = LearnedSimilarity(self.features, dimensions, neighbours)
        model.fit(self.cases, *(expert or (self.outcomes, None)))
        i, j = pairs_among(len(self.cases), 5000, np.random.default_rng(0), np.empty((0, 2), int))
        vectors = similarities.pair_vectors(model.features_, self.cases, self.cases, i, j)
        moves = model.contributions(vectors).std(axis=0)
        shares = zip(model.features_, moves / (moves.sum() or 1), strict=True)
        features = [FeatureInfo(each.name, each.kind, float(share)) for each, share in shares]
        remarks, spread = list(self.remarks), float(model.scores_.std())
        if model.constant_:
            constant = ", ".join(model.constant_)
            remarks.append(f"Left out, as constant or unknown over the scored pairs: {constant}.")
        if model.error_ > spread:
            remarks.append("The features do not predict these scores better than their mean does.")
        info = MeasureInfo(
            name=name,
            learned=True,
            cohorts=sorted(set(self.patients.table["cohort"])),
            patients=len(self.patients),
            outcome=None if expert else self.label,
            scored_pairs=len(model.scores_),
            snowballed_pairs=len(model.snowball_.scores_) - len(model.scores_),
            dimensions=model.n_components_,
            neighbours=model.n_neighbors_,
            error=model.error_,
            spread=spread,
            features=sorted(features, key=lambda feature: -feature.importance),
            warnings=remarks,
        )
        return Saved(info, self.layout, model, self.patients.table.select("cohort", "id"))

    def _about(self, generation: Generation, one: Cases) -> str:
        """What the features see of one patient, in words."""
        names = catalog(generation)
        parts: dict[str, str] = {}

        def named(codes: Iterable[str]) -> str:
            return ", ".join(sorted({names.label(c) or self.displays.get(c, c) for c in codes}))

        for feature in self.features:
            kind, source = feature.kind, feature.source
            if kind in similarities.CONCEPT_KINDS and self.layout.vocabulary:
                title, held = (
                    ("excluded", one.absent) if kind == "excluded" else ("findings", one.present)
                )
                ids = map(names.vocabulary(self.layout.vocabulary).id_of, held.findings.items)
                parts[title] = named(filter(None, ids))
            elif kind == "labs":
                outside = np.flatnonzero(labs.abnormal(feature.fitted, one)[0])
                tests = [feature.fitted["tests"][at] for at in outside]
                parts["abnormal"] = named(t for t in tests if not np.isnan(one.number(t)[0]))
            elif kind == "codes":
                parts[source] = named(one.codes(source)[0])
            elif kind in ("phrases", "phrase"):
                parts["report"] = " ".join(one.reports[0].split())[:1000]
            else:
                value = one.number(source)[0]
                parts[source] = one.category(source)[0] if np.isnan(value) else f"{value:.4g}"
        return "; ".join(f"{title}: {text}" for title, text in parts.items() if text)


def _feature(
    name: str, settings: Mapping[str, Any], inferred: list[Feature], layout: Layout
) -> Feature:
    """A feature as the user set it, with its column's own spelling and its kind if unstated."""

    def spelt(column: str) -> str:
        return columns.column_named(column, layout.columns) or column

    feature = Feature(name, **{"kind": "", **settings})
    ranges = {spelt(test): limits for test, limits in feature.ranges.items()}
    feature = replace(feature, column=spelt(feature.source), ranges=ranges)
    kinds = {each.name: each.kind for each in inferred}
    kind = feature.kind or kinds.get(feature.source) or (feature.phrase and "phrase")
    if not kind:
        raise InputError(f"The feature {name} needs a kind, as it is none of: {', '.join(kinds)}.")
    return replace(feature, kind=kind)


def _known(value: float) -> float | None:
    return None if np.isnan(value) else float(value)
