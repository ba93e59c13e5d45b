"""The semi-supervised paper's study: learned against Euclidean neighbours, and other models."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.metrics import euclidean_distances
from sklearn.naive_bayes import BernoulliNB
from sklearn.tree import DecisionTreeClassifier

from medkin.numeric.cases import Cases, Objects
from medkin.numeric.encoding import RecordEncoder
from medkin.numeric.folds import Split, tested
from medkin.numeric.learned import LearnedSimilarity
from medkin.numeric.measure_study import cross_validate
from medkin.numeric.predictor import LabelPredictor
from medkin.numeric.scores import classification_scores, votes
from medkin.numeric.significance import Row, compare
from medkin.reasoning.kernels import Floats, Ints

log = logging.getLogger("medkin")

POOLS = (2, 4, 7, 10, 20, 30, 40, 50, 60, 70, 80, 90, 100)  # percent
COMBINATIONS = ("R+L", "R+E", "L+E", "E+L")  # how the pool is chosen, then the neighbours
K = 10
QUERY_PAIRS = 1_500_000  # the paper's cohort is under it
REFERENCES: dict[str, Callable[[], Any]] = {
    "decision tree": lambda: DecisionTreeClassifier(min_samples_leaf=7, random_state=0),
    "naive Bayes": BernoulliNB,
    "random forest": lambda: RandomForestClassifier(random_state=0),
    "AdaBoost": lambda: AdaBoostClassifier(random_state=0),
}


def compare_models(
    cases: Cases, labels: Ints, groups: Objects | None, folds: Sequence[Split]
) -> list[Row]:
    """The default predictor beside Euclidean kNN and the paper's reference classifiers."""
    count = int(labels.max()) + 1
    # Keyed by a fold's first test patient. No fold's encoding has seen its test patients.
    vectors = {test[0]: RecordEncoder().fit(cases[train]).transform(cases) for train, test in folds}

    def default(train: Ints, test: Ints) -> Floats:
        model = LabelPredictor().fit(
            cases[train], labels[train], None if groups is None else groups[train]
        )
        return model.predict_proba(cases[test])

    def euclidean(train: Ints, test: Ints) -> Floats:
        seen, truth = np.unique(labels[train], return_inverse=True)
        plain = vectors[test[0]]
        return votes(euclidean_distances(plain[test], plain[train]), truth, len(seen), K)

    def reference(make: Callable[[], Any]) -> Callable[[Ints, Ints], Floats]:
        def classify(train: Ints, test: Ints) -> Floats:
            plain = vectors[test[0]]
            chances: Floats = make().fit(plain[train], labels[train]).predict_proba(plain[test])
            return chances

        return classify

    models: dict[str, Callable[[Ints, Ints], Floats]] = {"predict (default)": default}
    if all(plain.shape[1] for plain in vectors.values()):
        models["Euclidean kNN"] = euclidean
        models |= {name: reference(make) for name, make in REFERENCES.items()}
    rows: list[Row] = []
    for name, classify in models.items():
        log.info("Evaluating %s", name)
        try:
            chances = cross_validate(classify, labels, count, folds)
        except ValueError:
            if name != "AdaBoost":
                raise
            # It refuses to start from a tree that is no better than chance.
            rows.append({"model": name} | dict.fromkeys(list(rows[0])[1:]))
        else:
            scores = classification_scores(labels[tested(folds)], chances[tested(folds)])
            rows.append({"model": name, **scores})
    return rows


def learning_curves(
    cases: Cases,
    labels: Ints,
    groups: Objects | None,
    folds: Sequence[Split],
    learner: LearnedSimilarity,
    scored: tuple[Floats, Ints] | None,
) -> tuple[list[Row], list[Row], int]:
    """Leave-one-out kNN for each combination and pool size, its tests, and the queries' number.

    The measure is learned once from an expert's `scored` (scores, pairs). Without them it is
    learned from the labels, anew in each fold, so no patient's own label helps to place them.
    A patient's pool never holds their own group.
    """
    random, patients = np.random.default_rng(0), len(labels)
    queries = np.sort(random.permutation(tested(folds))[: max(500, QUERY_PAIRS // patients)])
    if scored:
        learned = clone(learner).fit(cases, *scored).similarity(cases[queries], cases)
    else:
        learned = np.empty((len(queries), patients))
        for number, (train, test) in enumerate(folds, 1):
            log.info("Learning a measure from the labels: fold %d of %d", number, len(folds))
            model = clone(learner).set_params(max_pairs=100_000).fit(cases[train], labels[train])
            held = np.isin(queries, test)
            learned[held] = model.similarity(cases[queries[held]], cases)

    plain = RecordEncoder().fit_transform(cases)
    apart = {
        "L": 1 - learned,
        "E": euclidean_distances(plain[queries], plain) if plain.shape[1] else 0 * learned,
        "R": random.random(learned.shape),
    }
    own = np.arange(patients) if groups is None else np.unique(groups, return_inverse=True)[1]
    barred = own[queries, None] == own
    # Ranks, with ties broken at random: records often come sorted by label.
    shuffled = random.permutation(patients)
    ranks = {
        name: np.where(barred, np.inf, values)[:, shuffled].argsort(kind="stable").argsort()
        for name, values in apart.items()
    }
    available = (~barred).sum(axis=1, keepdims=True)
    rows: list[Row] = []
    for combination in COMBINATIONS:
        for percent in POOLS:
            size = np.minimum(available, np.maximum(K, available * percent // 100))
            pool = np.where(ranks[combination[0]] < size, ranks[combination[-1]], np.inf)
            chances = votes(pool, labels[shuffled], int(labels.max()) + 1, K)
            scores = classification_scores(labels[queries], chances)
            rows.append({"combination": combination, "pool": percent, **scores})
    tests = []
    for score, title in (("auc", "AUC"), ("accuracy", "Micro F1"), ("cross_entropy", "Loss")):
        samples = {c: [r[score] for r in rows if r["combination"] == c] for c in COMBINATIONS}
        tests += compare(f"{title} by combination", "Kruskal-Wallis", samples)
    return rows, tests, len(queries)
