"""Records as the vectors that ordinary classifiers take."""

from collections import Counter
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array, hstack
from sklearn.base import BaseEstimator, TransformerMixin

from medkin.numeric import labs, phrases, set_measures
from medkin.numeric.cases import Cases
from medkin.numeric.profiles import Profiles
from medkin.reasoning.kernels import Floats

Sparse = Any
COMMON = 0.05  # the paper's Euclidean vectors keep the diagnoses that over 5% of patients have
KNOTS = 6
PHRASES = 300


class SetDistances(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Each patient's distances to the training patients, for `metric="precomputed"`."""

    def __init__(self, measure: str = "bma-lin") -> None:
        self.measure = measure

    def fit(self, X: Cases, y: Any = None) -> Self:
        self.training_: Profiles = X.present
        return self

    def fit_transform(self, X: Cases, y: Any = None) -> Floats:
        return set_measures.distances(self.fit(X).training_, self.measure)

    def transform(self, X: Cases) -> Floats:
        scores = set_measures.block(X.present, self.training_, self.measure)
        return set_measures.to_distances(scores, set_measures.highest(X.present, self.measure))


class RecordEncoder(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """`transform` gives the paper's plain vectors. The other methods give finer encodings."""

    def fit(self, X: Cases, y: Any = None) -> Self:
        numbers = {name: X.number(name) for name in (*X.numbers, *X.labs)}
        known = {name: values[~np.isnan(values)] for name, values in numbers.items()}
        known = {name: values for name, values in known.items() if len(np.unique(values)) > 1}
        levels = np.linspace(0, 1, KNOTS)
        self.knots_ = {name: np.unique(np.quantile(each, levels)) for name, each in known.items()}
        self.scales_ = {n: (v.mean(), v.std()) for n, v in known.items() if n in X.numbers}
        self.levels_ = {name: sorted(set(values) - {""}) for name, values in X.categories.items()}
        self.codes_ = {}
        for name, values in X.sets.items():
            counts = Counter(code for codes in values for code in codes)
            self.codes_[name] = sorted(code for code, count in counts.items() if count > 1)
        self.phrases_ = phrases.top_phrases(X.reports.tolist(), PHRASES)
        self.common_ = np.flatnonzero(np.bincount(X.present.findings.items) > COMMON * len(X))
        self.ranges_ = {name: labs.usual_range(results) for name, results in X.labs.items()}
        return self

    def transform(self, X: Cases) -> Floats:
        """Standardised numbers, and 0 or 1 for categories, abnormal labs, phrases and diagnoses."""
        columns = [(X.number(name) - mean) / sd for name, (mean, sd) in self.scales_.items()]
        for name, (low, high) in self.ranges_.items():
            columns.append(1.0 * ((X.number(name) < low) | (X.number(name) > high)))
        parts = [csr_array(np.nan_to_num(column)[:, None]) for column in columns]
        parts += [self._one_hot(X, name) for name in self.levels_]
        parts += [X.present.vectors()[:, self.common_], self._mentions(X, self.phrases_[:44])]
        vectors: Floats = hstack(parts).toarray()
        return vectors

    def columns(self, X: Cases) -> dict[str, Sparse]:
        """Each column as memberships that sum to 1, or to 0 where it is unknown.

        A number is shared between the two quantiles around it.
        """
        blocks = {name: self._one_hot(X, name) for name in self.levels_ if self.levels_[name]}
        for name, knots in self.knots_.items():
            place = np.interp(X.number(name), knots, np.arange(len(knots)))
            shares = np.nan_to_num(1 - np.abs(place[:, None] - np.arange(len(knots)))).clip(0)
            blocks[name] = csr_array(shares)
        return blocks

    def bag(self, X: Cases) -> Sparse:
        """Drugs, procedures, other codes and report phrases, as 0 or 1."""
        sets = [_indicators(X.codes(name), codes) for name, codes in self.codes_.items()]
        return hstack([*sets, self._mentions(X, self.phrases_)], format="csr")

    def _one_hot(self, X: Cases, name: str) -> Sparse:
        return _indicators(X.category(name)[:, None], self.levels_[name])

    def _mentions(self, X: Cases, wanted: list[str]) -> Sparse:
        return csr_array(phrases.mentions(X.reports.tolist(), wanted), dtype=np.float64)


def _indicators(sets: Any, members: list[str]) -> Sparse:
    column = {member: at for at, member in enumerate(members)}
    cells = [(row, column[m]) for row, held in enumerate(sets) for m in held if m in column]
    rows, columns = np.array(cells, np.int32).reshape(-1, 2).T
    return csr_array((np.ones(len(cells)), (rows, columns)), shape=(len(sets), len(members)))
