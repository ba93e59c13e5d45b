import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.spatial.distance import cdist, pdist
from sklearn.utils.estimator_checks import check_estimator

from medkin.numeric.arrivals import build_tree, nearest_before
from medkin.numeric.folds import sample_pairs
from medkin.numeric.learned import LearnedSimilarity, link_classes
from medkin.numeric.snowball import Snowball
from medkin.numeric.trace_ratio import TraceRatio
from medkin.ontology.errors import InputError


@pytest.mark.parametrize("seed", range(4))
def test_trace_ratio_matches_a_general_optimiser(seed):
    random, width = np.random.default_rng(seed), 1 + seed
    classes = np.arange(60) % 3
    X = (random.normal(size=(60, 5)) + random.normal(size=(3, 5))[classes]) * random.random(5)
    same = pdist(classes[:, None]) == 0

    def ratio(flat):
        squares = pdist(X @ np.linalg.qr(flat.reshape(5, width))[0], "sqeuclidean")
        return squares[same].sum() / squares[~same].sum()

    best = min(minimize(ratio, random.normal(size=5 * width)).fun for _ in range(4))
    model = TraceRatio(width).fit(X, classes)
    np.testing.assert_allclose(model.components_ @ model.components_.T, np.eye(width), atol=1e-12)
    assert model.ratio_ == pytest.approx(ratio(model.components_.T))
    assert best - 1e-4 < model.ratio_ <= best + 1e-12


def test_a_planted_direction_is_found_among_constant_and_copied_features():
    X = np.random.default_rng(0).random((2000, 6))
    planted = np.array([3, 0, 2, 0, 1, 0]) / np.sqrt(14)
    padded = np.column_stack((X, np.ones(2000), X[:, 1]))
    found = TraceRatio().fit(padded, link_classes(X @ planted / 2)).components_[0]
    assert abs(found[:6] @ planted) > 0.995 and abs(found[6]) < 1e-9


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_trace_ratio_follows_scikit_learn():
    check_estimator(TraceRatio())


@pytest.mark.parametrize("width", [1, 3, 8])
def test_nearest_before_is_exact_and_ties_go_to_the_earlier(width):
    random = np.random.default_rng(width)
    points = random.integers(0, 4, (700, width)).astype(float)
    queries, limits = random.integers(0, 4, (200, width)), random.integers(4, 701, 200)
    squares = np.where(np.arange(700) < limits[:, None], cdist(queries, points, "sqeuclidean"), 1e9)
    found, _ = nearest_before(build_tree(points), queries, limits, 4)
    assert (found == squares.argsort(kind="stable")[:, :4]).all()


@pytest.mark.parametrize("k", [1, 3])
def test_snowball_matches_a_batch_by_batch_twin(k):
    random = np.random.default_rng(0)
    X, y = random.random((620, 3)), np.full(620, np.nan)
    y[300:320] = random.random(20)
    model = Snowball(k, batch=0.05).fit(X, y)
    for batch in model.order_[20:].reshape(-1, 30):
        known = np.flatnonzero(~np.isnan(y))
        y[batch] = y[known[cdist(X[batch], X[known]).argsort()[:, :k]]].mean(axis=1)
    np.testing.assert_allclose(model.transduction_, y)
    np.testing.assert_allclose(model.predict(X), y)
    new = random.random((50, 3))
    np.testing.assert_allclose(model.predict(new), y[cdist(new, X).argsort()[:, :k]].mean(axis=1))


def test_link_classes_are_tertiles_that_keep_equal_scores_together():
    assert np.bincount(link_classes(np.linspace(0, 1, 435))).tolist() == [145, 145, 145]
    assert len(set(link_classes(np.repeat([0.0, 1.0], [18, 2])))) == 2


@pytest.mark.parametrize(
    ("scores", "message"),
    [
        (np.linspace(0, 1, 5), "15 scored pairs or more, not 5"),
        (np.linspace(0, 7, 20), "from 0 to 1"),
        (np.append(np.linspace(0, 1, 20), np.nan), "from 0 to 1"),
        (np.full(20, 0.5), "same score"),
    ],
)
def test_unusable_scores_are_refused(scores, message):
    with pytest.raises(InputError, match=message):
        link_classes(scores)


def test_sampled_pairs_are_distinct_and_leave_out_the_scored():
    i, j = sample_pairs(40, 10_000, np.random.default_rng(0), np.array([[7, 3]]))
    assert set(zip(i, j, strict=True)) == set(zip(*np.triu_indices(40, 1), strict=True)) - {(3, 7)}
    i, j = sample_pairs(10**6, 500, np.random.default_rng(0))
    assert len(set(zip(i, j, strict=True))) == 500 and (i >= 0).all() and (i < j).all()


@pytest.fixture(scope="module")
def planted(make_cases):
    """An expert who goes by age and ward, among features that mean nothing."""
    random = np.random.default_rng(0)
    age, ward = random.uniform(5, 90, 160), random.choice(["a", "b"], 160).astype(object)
    cases = make_cases(
        [random.choice(40, 4) for _ in age],
        numbers={"age": age, "noise": random.random(160)},
        categories={"ward": ward, "site": np.full(160, "x", object)},
    )
    truth = 0.7 * np.minimum.outer(age, age) / np.maximum.outer(age, age)
    truth += 0.3 * (ward[:, None] == ward)
    pairs = np.column_stack(np.triu_indices(30, 1))
    return cases, truth, LearnedSimilarity().fit(cases[:120], truth[tuple(pairs.T)], pairs)


def test_a_planted_measure_is_recovered_for_unseen_patients(planted):
    cases, truth, model = planted
    scores = model.similarity(cases[120:], cases[120:])
    assert np.abs(scores - truth[120:, 120:]).mean() < 0.04
    np.testing.assert_allclose(scores, scores.T)
    assert model.constant_ == ["site"]
    assert model.n_components_ < len(model.features_)
    assert len(model.snowball_.scores_) == 120 * 119 // 2


def test_scored_pairs_keep_their_scores(planted):
    cases, truth, model = planted
    upper = np.triu_indices(30, 1)
    np.testing.assert_allclose(model.similarity(cases[:30], cases[:30])[upper], truth[upper])


def test_proposed_pairs_are_new_and_cover_every_range_of_scores(planted):
    cases, truth, model = planted
    chosen = model.informative(cases, 20, model.pairs_)
    assert len(np.unique(chosen, axis=0)) == 20 and (chosen.max(axis=1) >= 30).all()
    bands = np.quantile(truth[np.triu_indices(160, 1)], (np.arange(20) + 0.5) / 20)
    np.testing.assert_allclose(np.sort(truth[tuple(chosen.T)]), bands, atol=0.08)
    assert not len(model.informative(cases[:30], 5, model.pairs_))


def test_learning_from_an_outcome(planted):
    cases = planted[0]
    ward = cases.categories["ward"]
    scores = LearnedSimilarity().fit(cases[:120], ward[:120]).similarity(cases[120:], cases)
    assert ((scores > 0.5) == (ward[120:, None] == ward)).all()


def test_one_varying_feature_is_too_few(make_cases):
    cases = make_cases([[1]] * 8, numbers={"age": np.arange(8.0)})
    with pytest.raises(InputError, match="Constant or unknown there: diagnoses, findings"):
        LearnedSimilarity().fit(
            cases, np.linspace(0, 1, 28), np.column_stack(np.triu_indices(8, 1))
        )
