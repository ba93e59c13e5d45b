"""Which lab tests are abnormal, with missing values imputed by regression trees."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from medkin.numeric.cases import Cases
from medkin.reasoning.kernels import Floats, Mask

REGULAR = 0.3  # a test that fewer patients had is ordered for a reason, so it is never imputed

# Plain lists and numbers, so that a panel is saved as JSON.
Panel = dict[str, Any]


def fit_panel(cases: Cases, ranges: Mapping[str, Sequence[float]]) -> Panel:
    """Fit on the tests named in `ranges`, else on every test that comes with a normal range."""
    from sklearn.tree import DecisionTreeRegressor

    usual = {name: usual_range(results) for name, results in cases.labs.items()}
    normal = dict(ranges) or {name: pair for name, pair in usual.items() if np.isfinite(pair).any()}
    values = _values(cases, list(normal))
    measured = ~np.isnan(values)
    tested = measured.any(axis=1).sum()
    regular = np.flatnonzero(measured.sum(axis=0) >= max(1, REGULAR * tested))
    medians = np.nanmedian(values[:, regular], axis=0)
    inputs = np.where(measured[:, regular], values[:, regular], medians)
    trees = []
    for at, test in enumerate(regular):
        others = inputs[measured[:, test]].copy()
        others[:, at] = 0
        # The stopping rules of rpart, which the paper used: its defaults.
        target = values[measured[:, test], test]
        tree = DecisionTreeRegressor(
            min_samples_split=20,
            min_samples_leaf=7,
            min_impurity_decrease=0.01 * target.var(),
            random_state=0,
        ).fit(others, target)
        parts = ("feature", "threshold", "children_left", "children_right", "value")
        trees.append([getattr(tree.tree_, part).ravel().tolist() for part in parts])
    return {
        "tests": list(normal),
        "ranges": [list(map(float, pair)) for pair in normal.values()],
        "own_ranges": not ranges,
        "regular": regular.tolist(),
        "medians": medians.tolist(),
        "trees": trees,
    }


def impute(panel: Panel, cases: Cases) -> Floats:
    """The panel's values. A patient with no result at all stays unknown."""
    values = _values(cases, panel["tests"])
    tested = ~np.isnan(values).all(axis=1)
    inputs = values[:, panel["regular"]]
    inputs = np.where(np.isnan(inputs), panel["medians"], inputs).astype(np.float32)
    for test, tree in zip(panel["regular"], panel["trees"], strict=True):
        missing = tested & np.isnan(values[:, test])
        values[missing, test] = _descend(tree, inputs[missing])
    return values


def abnormal(panel: Panel, cases: Cases) -> tuple[Mask, Mask]:
    """Which tests are out of range for each patient, and which patients have any result."""
    values = impute(panel, cases)
    outside = np.zeros(values.shape, bool)
    for at, (test, usual) in enumerate(zip(panel["tests"], panel["ranges"], strict=True)):
        own = cases.lab(test)[:, 1:]
        stated = ~np.isnan(own).all(axis=1, keepdims=True) & panel["own_ranges"]
        low, high = np.where(stated, own, usual).T
        outside[:, at] = (values[:, at] < low) | (values[:, at] > high)
    return outside, np.isfinite(values).sum(axis=1) > 0


def _values(cases: Cases, tests: Sequence[str]) -> Floats:
    return np.array([cases.number(test) for test in tests]).reshape(len(tests), len(cases)).T


def usual_range(results: Floats) -> list[float]:
    limits = (column[~np.isnan(column)] for column in results.T[1:])
    return [
        float(np.median(known)) if len(known) else open_end
        for known, open_end in zip(limits, (-np.inf, np.inf), strict=True)
    ]


def _descend(tree: list[list[float]], inputs: Floats) -> Floats:
    feature, threshold, left, right, value = map(np.array, tree)
    node = np.zeros(len(inputs), int)
    while (moving := np.flatnonzero(left[node] >= 0)).size:
        at = node[moving]
        node[moving] = np.where(inputs[moving, feature[at]] <= threshold[at], left[at], right[at])
    leaves: Floats = value[node]
    return leaves
