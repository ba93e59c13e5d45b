"""Feature similarities: one number from 0 to 1 per feature, for each pair of patients."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from medkin.numeric import labs, phrases, set_measures
from medkin.numeric.cases import Cases
from medkin.numeric.profiles import Profiles
from medkin.reasoning import InputError, one_of
from medkin.reasoning.kernels import Floats, Ints, Mask, kernel

# The features that compare sets of concepts, and the measure that each takes by default.
CONCEPT_KINDS = {"diagnoses": "mean-resnik", "findings": "bma-lin", "excluded": "jaccard"}
KINDS = ("ratio", "range", "category", "labs", "phrases", "phrase", "codes", *CONCEPT_KINDS)


@dataclass(frozen=True)
class Feature:
    name: str
    kind: str
    column: str = ""  # for ratio, range, category and codes; the name if empty
    weight: float = 1.0  # in the hint only
    measure: str = ""  # for diagnoses, findings and excluded
    phrase: str = ""  # for phrase; the name if empty
    top: int = 44  # for phrases: how many, as in the paper
    ranges: Mapping[str, Sequence[float]] = field(default_factory=dict)  # for labs
    fitted: Any = None  # a span, a lab panel or a list of phrases

    @property
    def source(self) -> str:
        return self.column or self.name


def infer_features(cases: Cases) -> list[Feature]:
    """A feature for each thing that the records hold."""
    features = [
        Feature(name, "range" if (values < 0).any() else "ratio")
        for name, values in cases.numbers.items()
    ]
    features += [Feature(name, "category") for name in cases.categories]
    features += [Feature(name, "codes") for name in cases.sets]
    candidates = [
        *((Feature(kind, kind), cases.profiles(kind).sizes.any()) for kind in CONCEPT_KINDS),
        (Feature("labs", "labs"), bool(cases.labs)),
        (Feature("phrases", "phrases"), any(cases.reports)),
    ]
    return features + [feature for feature, held in candidates if held]


def fit_features(features: Sequence[Feature], cases: Cases) -> list[Feature]:
    """Check the features against the records, and fit what each needs to score new patients."""
    # A phrase with a feature of its own is not counted again among the rest.
    own = {(each.phrase or each.name).casefold() for each in features if each.kind == "phrase"}
    return [replace(feature, fitted=_fit(feature, cases, own)) for feature in features]


def pair_vectors(features: Sequence[Feature], a: Cases, b: Cases, i: Ints, j: Ints) -> Floats:
    """A row for each pair of `a[i]` and `b[j]`. A feature that either patient lacks is NaN."""
    vectors = np.empty((len(i), len(features)), order="F")
    for at, feature in enumerate(features):
        vectors[:, at] = _similarity(feature, a, b, i, j)
    return vectors


def known_features(features: Sequence[Feature], cases: Cases) -> Mask:
    """Patient by feature: whether the record says."""
    known, each = np.empty((len(cases), len(features)), bool), np.arange(len(cases))
    for at, feature in enumerate(features):
        if feature.kind in CONCEPT_KINDS:
            known[:, at] = cases.profiles(feature.kind).scorable
        else:
            known[:, at] = ~np.isnan(_similarity(feature, cases, cases, each, each))
    return known


def hint(features: Sequence[Feature], vectors: Floats) -> Floats:
    """The weighted mean of each pair's known feature similarities."""
    weights = np.array([feature.weight for feature in features]) * ~np.isnan(vectors)
    with np.errstate(invalid="ignore"):
        means: Floats = np.nansum(vectors * weights, axis=1) / weights.sum(axis=1)
    return means


def _fit(feature: Feature, cases: Cases, own_phrases: set[str]) -> Any:
    kind = one_of("kind of feature", feature.kind, KINDS)
    numeric = [*cases.numbers, *cases.labs]
    if kind in ("ratio", "range"):
        values = cases.number(one_of("numeric column", feature.source, numeric))
        if kind == "ratio" and (values < 0).any():
            raise InputError(f'{feature.source} has negative values. Give it kind = "range".')
        known = values[~np.isnan(values)]
        return float(np.ptp(known)) if len(known) else 0.0
    if kind == "category":
        one_of("column", feature.source, [*cases.categories, *cases.numbers])
    elif kind == "codes":
        one_of("set of codes", feature.source, cases.sets)
    elif kind in CONCEPT_KINDS and feature.measure:
        one_of("patient measure", feature.measure, set_measures.MEASURES)
    elif kind == "labs":
        for test in feature.ranges:
            one_of("lab test", test, numeric)
        return labs.fit_panel(cases, feature.ranges)
    elif kind == "phrases":
        top = phrases.top_phrases(cases.reports.tolist(), feature.top + len(own_phrases))
        return [each for each in top if " ".join(each.split()) not in own_phrases][: feature.top]
    return None


def _similarity(feature: Feature, a: Cases, b: Cases, i: Ints, j: Ints) -> Floats:
    kind, source = feature.kind, feature.source
    if kind in CONCEPT_KINDS:
        measure = feature.measure or CONCEPT_KINDS[kind]
        return _set_scores(a.profiles(kind), b.profiles(kind), measure, i, j)
    if kind in ("ratio", "range") or (kind == "category" and source in {*a.numbers, *b.numbers}):
        x, y = a.number(source)[i], b.number(source)[j]
        gap = np.abs(x - y)
        if kind == "category":
            return np.where(np.isnan(gap), np.nan, gap == 0)
        span = np.maximum(np.abs(x), np.abs(y)) if kind == "ratio" else feature.fitted
        scores: Floats = np.maximum(0, 1 - gap / np.maximum(span, 1e-300))  # min/max, for a ratio
        return scores
    if kind == "category":
        both = np.concatenate(([""], a.category(source), b.category(source)))
        codes = np.unique(both.astype(str), return_inverse=True)[1][1:]
        first, second = codes[i], codes[len(a) :][j]
        return np.where((first > 0) & (second > 0), first == second, np.nan)
    # Lab trees and phrase searches run only for the patients who are in some pair.
    rows, i = _in_use(i, len(a))
    columns, j = _in_use(j, len(b))
    a, b = a[rows], b[columns]
    tokens = sorted(set().union(*a.codes(source), *b.codes(source))) if kind == "codes" else []
    (ours, known), (theirs, also_known) = (_marks(feature, each, tokens) for each in (a, b))
    scores = _jaccard(np.packbits(ours, axis=1), np.packbits(theirs, axis=1), i, j, _BITS)
    return np.where(known[i] & also_known[j], scores, np.nan)


def _marks(feature: Feature, cases: Cases, tokens: list[str]) -> tuple[Mask, Mask]:
    """Which members of a set feature each patient has, and for whom that is known."""
    if feature.kind == "labs":
        return labs.abnormal(feature.fitted, cases)
    if feature.kind == "codes":
        column = {token: at for at, token in enumerate(tokens)}
        marks = np.zeros((len(cases), len(tokens)), bool)
        for row, codes in enumerate(cases.codes(feature.source)):
            marks[row, [column[code] for code in codes]] = True
        return marks, np.asarray(marks.any(axis=1))
    wanted = feature.fitted if feature.kind == "phrases" else [feature.phrase or feature.name]
    return phrases.mentions(cases.reports.tolist(), wanted), cases.reports != ""


def _in_use(patients: Ints, count: int) -> tuple[Ints, Ints]:
    used = np.bincount(patients, minlength=count) > 0
    return np.flatnonzero(used), (np.cumsum(used) - 1)[patients]


def _set_scores(a: Profiles, b: Profiles, measure: str, i: Ints, j: Ints) -> Floats:
    scores = np.full(len(i), np.nan)
    scored = np.flatnonzero((a.sizes[i] > 0) & (b.sizes[j] > 0))
    rows, i = _in_use(i[scored], len(a))
    step = 2048  # rows at a time, each against only the patients that it is paired with
    for top in range(0, len(rows), step):
        here = np.flatnonzero((i >= top) & (i < top + step))
        columns, at = _in_use(j[scored[here]], len(b))
        block = set_measures.block(a.take(rows[top : top + step]), b.take(columns), measure)
        scores[scored[here]] = block[i[here] - top, at]
    scores /= set_measures.highest(a, measure)
    return scores


_BITS = np.bitwise_count(np.arange(256, dtype=np.uint8))


@kernel
def _jaccard(a: Any, b: Any, i: Ints, j: Ints, bits: Any) -> Floats:
    """Of rows of packed bits. Two empty sets agree, so one phrase's Jaccard is equality."""
    scores = np.empty(len(i))
    for pair in range(len(i)):
        shared = either = 0
        for byte in range(a.shape[1]):
            shared += bits[a[i[pair], byte] & b[j[pair], byte]]
            either += bits[a[i[pair], byte] | b[j[pair], byte]]
        scores[pair] = shared / either if either else 1.0
    return scores
