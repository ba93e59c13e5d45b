import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import pdist, squareform
from sklearn import metrics
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from medkin.numeric import clustering
from medkin.numeric.encoding import SetDistances
from medkin.numeric.folds import splits
from medkin.numeric.learned import LearnedSimilarity
from medkin.numeric.learning_study import learning_curves
from medkin.numeric.measure_study import separation
from medkin.numeric.predictor import LabelPredictor
from medkin.numeric.scores import classification_scores, votes
from medkin.numeric.significance import compare


@pytest.fixture
def blobs():
    labels = np.repeat([0, 1, 2], [30, 20, 10])
    points = (
        np.random.default_rng(0).normal(size=(60, 2)) + np.array([[0, 0], [12, 0], [0, 12]])[labels]
    )
    return squareform(pdist(points)), labels


@pytest.mark.parametrize("method", clustering.METHODS)
def test_clusters_and_their_number_are_found(blobs, method):
    distances, labels = blobs
    assert (clustering.cluster(distances, method) == labels).all()


def test_silhouette_agrees_with_scikit_learn(blobs):
    distances, labels = blobs
    labels[0] = 7
    expected = metrics.silhouette_score(distances, labels, metric="precomputed")
    assert clustering.silhouette(distances, labels) == pytest.approx(expected)
    assert clustering.silhouette(distances, 0 * labels) is None


def test_mds_recovers_a_plane(blobs):
    np.testing.assert_allclose(squareform(pdist(clustering.embed(blobs[0]))), blobs[0], atol=1e-6)


def test_separation_and_its_permutation_test(blobs):
    distances, labels = blobs
    same = pdist(labels[:, None]) == 0
    overall, by_label = separation(distances, labels, np.array(list("abc")))
    assert overall["within"] == pytest.approx(squareform(distances)[same].mean())
    assert overall["between"] == pytest.approx(squareform(distances)[~same].mean())
    assert by_label[2]["between"] == pytest.approx(distances[50:, :50].mean())
    assert overall["p"] == 0.001
    assert separation(distances, np.arange(60) % 3, np.array(list("abc")))[0]["p"] > 0.05


def test_scores_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    truth, chances = random.integers(0, 4, 200), (random.multinomial(6, [0.25] * 4, 200) + 1) / 10
    scores = classification_scores(truth, chances)
    expected = metrics.roc_auc_score(np.eye(4)[truth], chances, average="micro")
    assert scores["auc"] == pytest.approx(expected)
    assert scores["cross_entropy"] == pytest.approx(metrics.log_loss(truth, chances))


def test_votes_agree_with_scikit_learn(blobs):
    distances, labels = blobs[0], np.arange(40) % 3
    peer = KNeighborsClassifier(5, metric="precomputed").fit(distances[:40, :40], labels)
    found = votes(distances[40:, :40], labels, 3, 5)
    np.testing.assert_allclose(found, peer.predict_proba(distances[40:, :40]))


def test_a_test_names_the_pairs_that_differ():
    samples = {"a": [1, 2, 3, 2], "b": [9, 8, 9, 10], "c": [2, 1, 3, 3]}
    (row,) = compare("q", "ANOVA", samples)
    assert row["p"] == pytest.approx(stats.f_oneway(*samples.values()).pvalue)
    assert row["differences"] == "b > c; b > a"
    assert compare("q", "ANOVA", {"a": [1, 1], "b": [1, 1]}) == []


def test_folds_never_split_a_group():
    groups = np.random.default_rng(0).integers(0, 25, 200)
    folds = splits(np.zeros(200), groups, 10)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(200))
    assert not any(np.isin(groups[test], groups[train]).any() for train, test in folds)


def test_a_label_that_no_other_group_has_is_not_tested():
    folds = splits(np.array(list("aaab")), np.array([0, 1, 2, 2]), 3)
    assert sorted(np.concatenate([test for _, test in folds])) == [0, 1, 2]


def noisy(make_cases, count, reliability):
    """Findings from the branch of the true label, or of a random one."""
    random = np.random.default_rng(0)
    labels = random.integers(0, 4, count)
    shown = np.where(random.random(count) < reliability, labels, random.integers(0, 4, count))
    findings = [10 * branch + random.choice(10, 3) for branch in shown]
    return make_cases(findings, numbers={"age": random.uniform(1, 90, count)}), labels


def test_estimators_work_in_scikit_learn(make_cases):
    cases, labels = noisy(make_cases, 60, 1)
    neighbours = make_pipeline(SetDistances(), KNeighborsClassifier(metric="precomputed"))
    for model in (neighbours, LabelPredictor()):
        assert cross_val_score(model, cases, labels, cv=3, error_score="raise").min() == 1


@pytest.mark.parametrize("reliability", [0, 0.6])
def test_probabilities_are_calibrated(make_cases, reliability):
    cases, labels = noisy(make_cases, 1200, reliability)
    chances = LabelPredictor().fit(cases[:700], labels[:700]).predict_proba(cases[700:])
    best_possible = reliability + (1 - reliability) / 4
    assert chances.max(axis=1).mean() == pytest.approx(best_possible, abs=0.05)
    assert np.mean(chances.argmax(axis=1) == labels[700:]) == pytest.approx(best_possible, abs=0.05)


@pytest.mark.parametrize("part", ["absent", "age", "sex", "reports", "drugs"])
def test_each_part_of_a_record_can_decide(make_cases, part):
    labels = np.arange(40) % 2
    columns = {
        "absent": {"absent": [[20 + label] for label in labels]},
        "age": {"numbers": {"age": 10 + 50.0 * labels + np.arange(40) / 10}},
        "sex": {"categories": {"sex": np.array(["female", "male"], object)[labels]}},
        "reports": {"reports": [("mass", "no mass")[label] for label in labels]},
        "drugs": {"sets": {"drugs": np.array([frozenset("a"), frozenset("b")])[labels]}},
    }
    cases = make_cases([[1]] * 40, **columns[part])
    assert (LabelPredictor().fit(cases[:30], labels[:30]).predict(cases[30:]) == labels[30:]).all()


def test_one_patient_a_label_is_enough(make_cases):
    model = LabelPredictor().fit(make_cases([[1, 2], [11], [21, 22]]), ["a", "b", "c"])
    assert model.predict(make_cases([[12], [2, 3]])).tolist() == ["b", "a"]
    assert model.calibrated_on_ == 0


def test_learning_curves_do_not_see_the_label_they_predict(make_cases):
    cases, labels = noisy(make_cases, 150, 0)
    rows, _, _ = learning_curves(
        cases, labels, None, splits(labels, None, 3), LearnedSimilarity(), None
    )
    whole = {row["combination"]: row["auc"] for row in rows if row["pool"] == 100}
    assert whole["R+L"] == whole["E+L"] < 0.6
    assert whole["R+E"] == whole["L+E"]
