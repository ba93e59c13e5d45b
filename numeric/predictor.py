"""A label for new patients, with calibrated probabilities."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from medkin.numeric.cases import Cases, Objects
from medkin.numeric.encoding import RecordEncoder
from medkin.numeric.evidence import VIEWS, Encoded, Evidence, encode
from medkin.numeric.folds import splits
from medkin.reasoning import InputError
from medkin.reasoning.kernels import Floats, Ints, Mask

FOLDS = 5
HELD_OUT = 4000  # patients; enough to fit a dozen weights
HELD_OUT_CELLS = 2_000_000  # patients times labels
CHUNK = 256


class LabelPredictor(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A weighted sum of the views in `evidence`, through a softmax.

    The weights maximise the likelihood of held-out patients' labels. That chooses the views that
    work on this cohort and calibrates the probabilities in one step. With `groups`, patients are
    held out by group, so that the probabilities hold for a patient from a new one.
    """

    def __init__(self, random_state: int = 0) -> None:
        self.random_state = random_state

    def fit(self, X: Cases, y: Any, groups: Objects | None = None) -> Self:
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("Prediction needs patients with at least two different labels.")
        self.encoder_ = RecordEncoder().fit(X)
        self.nodes_ = np.union1d(X.present.compact_closure.nodes, X.absent.compact_closure.nodes)
        records = encode(self.encoder_, X, self.nodes_)
        held = list(self._held_out(records, labels, groups))
        if not held and groups is not None:  # no label is in two groups
            held = list(self._held_out(records, labels, None))
        self.calibrated_on_ = sum(len(truth) for _, _, truth in held)
        self.weights_ = np.array(list(VIEWS.values()))
        if held:
            views, unseen, truth = map(np.concatenate, zip(*held, strict=True))
            self.weights_ = _pool(views, unseen, truth, self.weights_)
        self.evidence_ = Evidence(records, labels, len(self.classes_))
        return self

    def predict_proba(self, X: Cases) -> Floats:
        parts = [self.evidence_.of(records) @ self.weights_ for records in self._encoded(X)]
        chances: Floats = softmax(np.concatenate(parts), axis=1)
        return chances

    def predict(self, X: Cases) -> Objects:
        labels: Objects = self.classes_[self.predict_proba(X).argmax(axis=1)]
        return labels

    def informed(self, X: Cases) -> Mask:
        """Whose record holds anything that the training patients' do."""
        check_is_fitted(self)
        held: Mask = np.diff(encode(self.encoder_, X, self.nodes_).whole().indptr) > 0
        return held

    def reasons(self, X: Cases, k: int) -> Iterator[tuple[Floats, Floats, Ints, Floats]]:
        """For each patient: the probabilities, what each view adds to the log-odds of the first
        label over the second, and the `k` nearest training patients of the first, with cosines."""
        evidence = self.evidence_
        for records in self._encoded(X):
            for views, likeness in zip(
                evidence.of(records), evidence.likeness(records), strict=True
            ):
                chances = softmax(views @ self.weights_)
                first, second = np.argsort(-chances, kind="stable")[:2]
                alike = np.flatnonzero(evidence.labels[evidence.by_label] == first)
                alike = alike[np.argsort(-likeness[alike], kind="stable")[:k]]
                shifts = (views[first] - views[second]) * self.weights_
                yield chances, shifts, evidence.by_label[alike], likeness[alike].clip(0, 1)

    def _encoded(self, X: Cases) -> Iterator[Encoded]:
        check_is_fitted(self)
        return _chunks(encode(self.encoder_, X, self.nodes_), np.arange(len(X)))

    def _held_out(
        self, records: Encoded, labels: Ints, groups: Objects | None
    ) -> Iterator[tuple[Floats, Floats, Ints]]:
        """For each fold: the views, −∞ for each label that it did not train on, and the truth."""
        count, random = len(self.classes_), np.random.default_rng(self.random_state)
        room = min(HELD_OUT, HELD_OUT_CELLS // count)
        for train, test in splits(labels, groups, FOLDS, self.random_state):
            test = random.permutation(test)[:room]
            if len(test):
                evidence = Evidence(records.take(train), labels[train], count)
                views = np.concatenate([evidence.of(part) for part in _chunks(records, test)])
                unseen = np.where(evidence.sizes, 0, -np.inf).astype(np.float32)
                yield views, np.tile(unseen, (len(test), 1)), labels[test]
                room -= len(test)


def _chunks(records: Encoded, rows: Ints) -> Iterator[Encoded]:
    return (records.take(rows[at : at + CHUNK]) for at in range(0, len(rows), CHUNK))


def _pool(views: Floats, unseen: Floats, truth: Ints, start: Floats) -> Floats:
    """The likeliest weights, drawn a little towards `start` so that a tiny cohort stays sane."""
    rows = np.arange(len(truth))
    views = views - views[rows, truth][:, None]
    flat = views.reshape(-1, len(start))

    def loss(weights: Floats) -> tuple[float, Floats]:
        logs = log_softmax((flat @ weights.astype(np.float32)).reshape(unseen.shape) + unseen, 1)
        drift = weights - start
        value = 2 * drift @ drift - logs[rows, truth].sum(dtype=np.float64)
        return value / len(rows), (np.exp(logs).ravel() @ flat + 4 * drift) / len(rows)

    # No view may count against what it points to. Only the labels' frequency may: the other
    # views already favour a label that has many patients.
    bounds = [(None if view == "frequency" else 0, None) for view in VIEWS]
    fit = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-6})
    weights: Floats = fit.x
    return weights
