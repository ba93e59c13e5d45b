"""Spread a few scores over many points, batch by batch."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from medkin.numeric.arrivals import Tree, build_tree, nearest_before
from medkin.reasoning.kernels import Floats

SAME_POINT = 1e-12  # a squared distance that is only rounding


class Snowball(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Semi-supervised regression. In `fit`, a NaN in `y` marks a point with no score.

    In seeded random order, each batch of such points takes the mean score of its `n_neighbors`
    nearest scored points, and joins them. `batch` is a share of the unscored points.
    `transduction_` then holds every point's score.
    """

    def __init__(self, n_neighbors: int = 1, batch: float = 0.0015, random_state: int = 0) -> None:
        self.n_neighbors = n_neighbors
        self.batch = batch
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, dtype=np.float32), np.asarray(y, np.float64)
        unscored = np.random.default_rng(self.random_state).permutation(np.flatnonzero(np.isnan(y)))
        seeds = len(y) - len(unscored)
        if seeds < self.n_neighbors:
            raise ValueError(f"{self.n_neighbors} neighbours need as many scores, not {seeds}.")
        self.order_ = np.concatenate((np.flatnonzero(~np.isnan(y)), unscored))
        self.points_, self.scores_ = X[self.order_], y[self.order_]
        self.__dict__.pop("_tree", None)

        size = max(1, round(self.batch * len(unscored)))
        waiting = self._tree.arrival[self._tree.arrival >= seeds]
        limits = seeds + (waiting.astype(np.int64) - seeds) // size * size
        sources = np.empty((len(y), self.n_neighbors), np.int32)
        sources[waiting], _ = nearest_before(
            self._tree, self.points_[waiting], limits, self.n_neighbors
        )
        for start in range(seeds, len(y), size):
            joining = slice(start, start + size)
            self.scores_[joining] = self.scores_[sources[joining]].mean(axis=1)
        self.transduction_ = np.empty_like(self.scores_)
        self.transduction_[self.order_] = self.scores_
        return self

    def predict(self, X: Any) -> Floats:
        """A known point keeps its score. Any other is scored as if it were in one more batch."""
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, dtype=np.float32)
        order = np.argsort(X[:, 0])
        everything = np.full(len(X), len(self.scores_))
        found, squares = nearest_before(self._tree, X[order], everything, 1)
        scores: Floats = np.empty(len(X))
        scores[order] = self.scores_[found[:, 0]]
        if self.n_neighbors > 1:
            new = order[squares[:, 0] > SAME_POINT]
            found, _ = nearest_before(self._tree, X[new], everything[new], self.n_neighbors)
            scores[new] = self.scores_[found].mean(axis=1)
        return scores

    @cached_property
    def _tree(self) -> Tree:
        return build_tree(self.points_)
