"""A Mahalanobis metric that draws each class together and pushes the classes apart."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from medkin.reasoning import InputError
from medkin.reasoning.kernels import Floats, Ints


class TraceRatio(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Find the orthonormal W that minimises tr(Wᵀ S_within W) / tr(Wᵀ S_between W).

    `components_` is Wᵀ, so Euclidean distance after `transform` is the distance under C = WWᵀ.
    """

    def __init__(self, n_components: int = 1) -> None:
        self.n_components = n_components

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=2)
        classes = np.unique(y, return_inverse=True)[1]
        if not classes.any():
            raise InputError("A metric cannot be learned from one class.")
        within, between = scatter(X, classes)
        # A constant feature, or a copy of another, would be a free direction that says nothing.
        basis = varying_directions(X)
        if not 1 <= self.n_components <= basis.shape[1]:
            raise InputError(
                f"n_components must be from 1 to {basis.shape[1]}, the number of directions in "
                f"which the data vary, not {self.n_components}."
            )
        within, between = (basis.T @ each @ basis for each in (within, between))
        directions, self.ratio_, self.n_iter_ = minimise(within, between, self.n_components)
        self.components_ = (basis @ directions).T
        return self

    def transform(self, X: Any) -> Floats:
        check_is_fitted(self)
        projected: Floats = validate_data(self, X, reset=False) @ self.components_.T
        return projected

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def scatter(vectors: Floats, classes: Ints) -> tuple[Floats, Floats]:
    """Σ (x − y)(x − y)ᵀ over the pairs of one class, and over the pairs of two."""

    def over_pairs(members: Floats) -> Floats:
        centred = members - members.mean(axis=0)
        total: Floats = len(members) * centred.T @ centred
        return total

    within = np.sum([over_pairs(vectors[classes == each]) for each in np.unique(classes)], axis=0)
    return within, over_pairs(vectors) - within


def varying_directions(vectors: Floats) -> Floats:
    """An orthonormal basis, in columns, of the space in which the vectors differ."""
    centred = vectors - vectors.mean(axis=0)
    squares, directions = np.linalg.eigh(centred.T @ centred)
    basis: Floats = directions[:, squares > max(1e-11 * squares[-1], 1e-20)]
    return basis


def minimise(within: Floats, between: Floats, count: int) -> tuple[Floats, float, int]:
    """W, the ratio and the number of steps, by the decomposed Newton method.

    The least ratio is the λ at which the `count` smallest eigenvalues of within − λ·between sum
    to 0. Each step follows every eigenvalue along its tangent, and solves that problem exactly.
    """
    ratio, steps = float(np.trace(within) / np.trace(between)), 0
    while True:
        steps += 1
        vectors = np.linalg.eigh(within - ratio * between)[1]
        above, below = (np.einsum("ik,ij,jk->k", vectors, s, vectors) for s in (within, between))
        root = ratio
        while True:
            chosen = np.argsort(above - root * below, kind="stable")[:count]
            lower = float(above[chosen].sum() / below[chosen].sum())
            if not lower < root:
                break
            root = lower
        if ratio - root <= 1e-13 * abs(ratio) or steps == 100:
            return vectors[:, chosen], root, steps
        ratio = root
