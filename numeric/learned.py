"""A patient similarity learned from a few scored pairs."""

from collections.abc import Sequence
from itertools import product
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from medkin.numeric.arrivals import build_tree, nearest_before
from medkin.numeric.cases import Cases, Objects
from medkin.numeric.features import Feature, fit_features, infer_features, pair_vectors
from medkin.numeric.folds import pairs_among, sample_pairs
from medkin.numeric.snowball import Snowball
from medkin.numeric.trace_ratio import TraceRatio, varying_directions
from medkin.reasoning import InputError
from medkin.reasoning.kernels import Floats, Ints

MIN_PAIRS = 15  # all the pairs of six patients
NEIGHBOURS = (1, 3, 10)
FOLDS = 5


class LearnedSimilarity(BaseEstimator):  # type: ignore[misc]
    """Feature similarities, then a trace-ratio metric on them, then snowballing.

    `n_components` and `n_neighbors` are chosen by cross-validation unless given. Snowballing
    takes all pairs, or past `max_pairs` those of a seeded sample of patients. Any other pair is
    scored as a new one.
    """

    def __init__(
        self,
        features: Sequence[Feature] | None = None,
        n_components: int | None = None,
        n_neighbors: int | None = None,
        max_pairs: int = 1_000_000,
        random_state: int = 0,
    ) -> None:
        self.features = features
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.max_pairs = max_pairs
        self.random_state = random_state

    def fit(self, X: Cases, y: Any, pairs: Ints | None = None) -> Self:
        """`y` scores each of `pairs` of rows of `X`. Without `pairs`, it is each row's outcome."""
        random = np.random.default_rng(self.random_state)
        smoothing = 0
        if pairs is None:
            pairs, y = outcome_pairs(np.asarray(y), random)
            smoothing = 1 + len(pairs) // 30
        pairs, scores = np.sort(np.reshape(pairs, (-1, 2))), np.asarray(y, np.float64)
        classes = link_classes(scores)
        features = fit_features(self.features or infer_features(X), X)
        scored = pair_vectors(features, X, X, *pairs.T)

        varies = np.fmax.reduce(scored) - np.fmin.reduce(scored) > 1e-9
        self.features_ = [each for each, kept in zip(features, varies, strict=True) if kept]
        self.constant_ = [each.name for each in features if each not in self.features_]
        self.means_ = np.nanmean(scored[:, varies], axis=0)
        scored = self._filled(scored[:, varies])
        self.n_components_, self.n_neighbors_, self.error_ = self._choose(
            scored, scores, smoothing, random
        )
        metric = TraceRatio(self.n_components_).fit(scored, classes)
        self.components_, self.ratio_ = metric.components_, metric.ratio_
        self.pairs_, self.scores_ = pairs, scores

        seeds = scored @ self.components_.T
        if smoothing:
            # That two outcomes agree is one noisy draw. How often they do nearby is a similarity.
            everyone = np.full(len(seeds), len(seeds))
            scores = scores[nearest_before(build_tree(seeds), seeds, everyone, smoothing)[0]].mean(
                1
            )
            self.n_neighbors_ = self.n_neighbors or 1
        i, j = pairs_among(len(X), self.max_pairs, random, besides=pairs)
        points = np.concatenate((seeds, self.project(X, X, i, j)))
        self.snowball_ = Snowball(self.n_neighbors_, random_state=self.random_state)
        self.snowball_.fit(points, np.concatenate((scores, np.full(len(i), np.nan))))
        return self

    def project(self, a: Cases, b: Cases, i: Ints, j: Ints) -> Floats:
        """Where the pairs of `a[i]` and `b[j]` lie in the learned space."""
        points: Floats = self._filled(pair_vectors(self.features_, a, b, i, j)) @ self.components_.T
        return points

    def similarity(self, a: Cases, b: Cases) -> Floats:
        """The score of each of `a` with each of `b`. Neither need have been seen in `fit`."""
        scores = np.empty((len(a), len(b)))
        step = 1 + (1 << 21) // max(1, len(b))
        for top in range(0, len(a) if len(b) else 0, step):
            rows = scores[top : top + step]
            i, j = np.divmod(np.arange(rows.size), len(b))
            rows[:] = self.snowball_.predict(self.project(a, b, i + top, j)).reshape(rows.shape)
        return scores

    def tile(self, X: Cases, rows: slice, columns: slice) -> Floats:
        """A piece of the matrix, as `set_measures.tile` gives it."""
        own = X[rows]
        if rows != columns:
            return self.similarity(own, X[columns]).astype(np.float32)
        square, step = np.empty((len(own), len(own)), np.float32), 256
        for at in range(0, len(own), step):
            square[at : at + step, at:] = self.similarity(own[at : at + step], own[at:])
        square = np.triu(square, 1)
        whole: Floats = square + square.T + np.eye(len(own), dtype=np.float32)
        return whole

    def contributions(self, vectors: Floats) -> Floats:
        """How far each feature moves each pair's score from that of an average pair.

        The score has no formula, so this reads a linear fit to it in the learned space.
        """
        step = len(self.snowball_.scores_) // 5000 + 1
        points, scores = self.snowball_.points_[::step], self.snowball_.scores_[::step]
        slopes = np.linalg.lstsq(points - points.mean(axis=0), scores - scores.mean())[0]
        shifts: Floats = (self._filled(vectors) - self.means_) * (slopes @ self.components_)
        return shifts

    def informative(self, X: Cases, count: int, scored: Ints) -> Ints:
        """Pairs worth scoring next, other than `scored`.

        Candidates are cut into `count` bands by their present score, so that every range of
        scores gains a pair. From each band comes the pair, of a few, whose mix of features the
        scored pairs say least about: the one with the highest leverage. Taking the most remote
        pairs of all was measured to teach less than taking random ones.
        """
        random = np.random.default_rng(self.random_state)
        i, j = sample_pairs(len(X), max(5000, 10 * count), random, besides=scored)
        if not len(i):
            return np.empty((0, 2), np.int64)
        vectors = self._filled(pair_vectors(self.features_, X, X, i, j))
        order = np.argsort(self.contributions(vectors).sum(axis=1))
        centre = vectors.mean(axis=0)
        seen = self._filled(pair_vectors(self.features_, X, X, *scored.T)) - centre
        doubt = np.linalg.inv(seen.T @ seen + 1e-3 * np.eye(len(centre)))
        chosen = []
        for band in np.array_split(order, min(count, len(order))):
            few = random.permutation(band)[:5]
            offsets = vectors[few] - centre
            pulls = offsets @ doubt
            leverage = np.sum(pulls * offsets, axis=1)
            best = leverage.argmax()
            doubt -= np.outer(pulls[best], pulls[best]) / (1 + leverage[best])
            chosen.append(few[best])
        proposed: Ints = np.column_stack((i, j))[random.permutation(chosen)]
        return proposed

    def _filled(self, vectors: Floats) -> Floats:
        """An unknown feature stands at its mean, so it counts neither for nor against a pair."""
        return np.where(np.isnan(vectors), self.means_, vectors)

    def _choose(
        self, vectors: Floats, scores: Floats, smoothing: int, random: np.random.Generator
    ) -> tuple[int, int, float]:
        """The simplest setting within a standard error of the best, and its held-out RMSE."""
        rank = varying_directions(vectors).shape[1] if vectors.size else 0
        if rank < 2:
            raise InputError(
                "Learning needs two features that vary independently over the scored pairs. "
                f"Constant or unknown there: {', '.join(self.constant_) or 'none'}. "
                "Add features, or score more varied pairs."
            )
        if self.n_components is not None and not 1 <= self.n_components < rank:
            raise InputError(
                f"The metric needs from 1 to {rank - 1} dimensions, for {rank} features."
            )
        if self.n_neighbors is not None and not 1 <= self.n_neighbors <= len(scores) // 2:
            raise InputError(f"Snowballing needs from 1 to {len(scores) // 2} neighbours.")
        widths = [self.n_components] if self.n_components else list(range(1, min(rank, 13)))
        counts = [self.n_neighbors] if self.n_neighbors else list(NEIGHBOURS)
        if smoothing:  # an outcome only says more or less alike, which takes one direction
            widths, counts = widths[:1], [smoothing]
        classes = link_classes(scores)
        fold = np.empty(len(scores), int)  # dealt out in score order, so that each has every class
        fold[np.lexsort((random.random(len(scores)), scores))] = np.arange(len(scores)) % FOLDS
        errors = np.empty((len(widths), len(counts), len(scores)))
        for (row, width), held in product(enumerate(widths), range(FOLDS)):
            train, test = np.flatnonzero(fold != held), np.flatnonzero(fold == held)
            width = min(width, varying_directions(vectors[train]).shape[1])
            points = TraceRatio(width).fit(vectors[train], classes[train]).transform(vectors)
            limits = np.full(len(test), len(train))
            found, _ = nearest_before(build_tree(points[train]), points[test], limits, counts[-1])
            for column, count in enumerate(counts):
                guess = scores[train][found[:, :count]].mean(axis=1)
                errors[row, column, test] = (guess - scores[test]) ** 2
        means = errors.mean(axis=2)
        best = errors.reshape(-1, len(scores))[means.argmin()]
        row, column = np.argwhere(means <= means.min() + best.std() / np.sqrt(len(best)))[0]
        return widths[row], counts[column], float(np.sqrt(means[row, column]))


def link_classes(scores: Floats) -> Ints:
    """Cannot-link, general-link and must-link (0, 1, 2), cut at the tertiles of the scores."""
    if len(scores) < MIN_PAIRS:
        raise InputError(f"Learning needs {MIN_PAIRS} scored pairs or more, not {len(scores)}.")
    if (outside := ~((scores >= 0) & (scores <= 1))).any():
        raise InputError(f"A score must be from 0 to 1, not {scores[outside][0]:g}.")
    # Equal scores stay together, in the third where their middle falls.
    _, level, counts = np.unique(scores, return_inverse=True, return_counts=True)
    classes: Ints = (3 * (np.cumsum(counts) - counts / 2) / len(scores)).astype(int)[level]
    if len(scores) - np.bincount(classes).max() < 2:
        raise InputError(
            "All the pairs, or all but one, have the same score, so there is nothing to learn. "
            "Score some pairs that are alike and some that are not."
        )
    return classes


def outcome_pairs(
    outcomes: Objects, random: np.random.Generator, most: int = 6000
) -> tuple[Ints, Floats]:
    """Pairs scored by an outcome: by closeness for floats, else 1 if it is equal and 0 if not."""
    i, j = sample_pairs(len(outcomes), most, random)
    if outcomes.dtype.kind == "f":
        span = float(np.ptp(outcomes)) or 1.0
        return np.column_stack((i, j)), 1 - np.abs(outcomes[i] - outcomes[j]) / span
    # With many outcomes few random pairs agree, so half of the pairs are drawn to agree.
    codes = np.unique(outcomes, return_inverse=True)[1]
    differ = np.column_stack((i, j))[codes[i] != codes[j]][: most // 2]
    agree = []
    for _ in range(1 + most // len(codes)):
        order = np.lexsort((random.random(len(codes)), codes))
        agree.append(np.column_stack((order[:-1], order[1:]))[np.diff(codes[order]) == 0])
    same = random.permutation(np.unique(np.sort(np.concatenate(agree)), axis=0))[: most // 2]
    return np.concatenate((same, differ)), np.repeat([1.0, 0.0], (len(same), len(differ)))
