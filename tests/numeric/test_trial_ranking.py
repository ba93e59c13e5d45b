import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array, random_array
from sklearn.metrics import average_precision_score, ndcg_score, roc_auc_score

from medkin.numeric import autoencoder, retrieval
from medkin.numeric.projection import projection


@given(st.integers(0, 1000), st.floats(0.05, 1))
def test_the_three_matching_rules(seed, weight):
    random = np.random.default_rng(seed)
    trial = np.append([1, -1, 0], random.integers(-1, 2, 9)).astype(float)
    patients = np.tile(np.append([0, 0, 0], random.random(9)), (4, 1))
    patients[[1, 2, 3], [0, 1, 2]] = weight
    before, included, excluded, other = projection(csr_array(patients), csr_array(trial[None]))[
        :, 0
    ]
    assert excluded < before < included
    assert other == before == pytest.approx(patients[0] @ trial / (trial @ trial))


def test_a_trial_with_no_terms_has_no_score():
    assert np.isnan(projection(np.ones((1, 3)), csr_array((1, 3)))).all()


def test_gradients_agree_with_finite_differences():
    random = np.random.default_rng(0)
    batch, layers = (
        csr_array(random.integers(-1, 2, (5, 7)).astype(float)),
        random.normal(size=(2, 7, 3)),
    )
    loss, *slopes = autoencoder.gradients(batch, *layers)
    for place in np.ndindex(layers.shape):
        moved = layers.copy()
        moved[place] += 1e-7
        change = (autoencoder.gradients(batch, *moved)[0] - loss) / 1e-7
        assert change == pytest.approx(slopes[place[0]][place[1:]], abs=1e-4)


def test_training_learns_to_reconstruct():
    vectors = random_array((200, 300), density=0.02, format="csr", dtype=np.float32, rng=0).sign()
    losses = []
    autoencoder.train(vectors, units=128, progress=lambda _, loss: losses.append(loss))
    assert losses[-1] < 0.2 * (vectors.nnz / 200 / 2)  # the error of always answering 0


def test_the_paper_s_size():
    vectors = random_array((40, 20_000), density=1e-3, format="csr", dtype=np.float32, rng=0).sign()
    losses = []
    encoder, _ = autoencoder.train(vectors, steps=3, progress=lambda _, loss: losses.append(loss))
    assert autoencoder.encode(vectors, encoder).shape == (40, 512)
    assert losses[-1] < losses[0]


@given(st.integers(0, 1000))
def test_measures_of_a_ranking_agree_with_scikit_learn(seed):
    random = np.random.default_rng(seed)
    grades, scores = np.append([1, 2], random.integers(0, 3, 18)), random.random(20)
    ranked = grades[retrieval.best_first(scores[None], 20)[0]]
    assert retrieval.ndcg(ranked, 10) == pytest.approx(ndcg_score([grades], [scores], k=10))
    assert retrieval.average_precision(ranked == 2) == pytest.approx(
        average_precision_score(grades == 2, scores)
    )
    tied = scores.round(1)
    right, pairs = retrieval.ordered_pairs(tied, *(np.flatnonzero(grades == g) for g in (2, 1)))
    assert right / pairs == pytest.approx(roc_auc_score(grades[grades > 0] == 2, tied[grades > 0]))


def test_no_score_comes_last():
    assert retrieval.best_first(np.array([[np.nan, -5, 2, 2]]), 9).tolist() == [[2, 3, 1, 0]]
