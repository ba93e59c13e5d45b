"""The set measures against slow twins written straight from the formulas."""

import math
from collections import Counter
from functools import cache

import numpy as np
import pytest

from medkin.numeric import set_measures
from medkin.numeric.alignment import align, concept_measure
from medkin.numeric.neighbours import nearest
from medkin.numeric.set_measures import MEASURES
from medkin.ontology.errors import InputError
from medkin.reasoning.measures import Scorer


def twin(profiles, measure):
    tree, ic = profiles.hierarchy, profiles.ic

    @cache
    def steps(node):
        found = {node: 0}
        for parent in tree.parents.of(node).tolist():
            for ancestor, count in steps(parent).items():
                found[ancestor] = min(found.get(ancestor, math.inf), count + 1)
        return found

    @cache
    def concept(a, b):
        weight = tree.depth if measure == "bma-wu-palmer" else ic
        shared = max(weight[x] for x in steps(a).keys() & steps(b).keys())
        if measure.endswith("resnik"):
            return shared
        return 1 if a == b else shared and 2 * shared / (weight[a] + weight[b])

    def augmented(findings):
        vector = Counter()
        for finding in findings:
            vector.update(
                {x: 1 / (1 + n) for x, n in steps(finding).items() if tree.concept[x] >= 0}
            )
        return vector

    def score(i, j):
        a, b = (set(profiles.findings.of(each).tolist()) for each in (i, j))
        if measure == "jaccard":
            return len(a & b) / len(a | b)
        if measure == "cosine":
            return len(a & b) / math.sqrt(len(a) * len(b))
        u, v = augmented(a), augmented(b)
        if measure == "augmented-cosine":
            return sum(u[x] * v[x] for x in u) / math.hypot(*u.values()) / math.hypot(*v.values())
        if measure == "simgic":
            either = sum(ic[x] for x in u | v)
            return sum(ic[x] for x in u & v) / either if either else 1
        table = np.array([[concept(x, y) for y in b] for x in a])
        if measure == "mean-resnik":
            return table.mean()
        return (table.max(axis=0).mean() + table.max(axis=1).mean()) / 2

    return score


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize("seed", range(10))
def test_matrix_matches_the_twin(random_profiles, measure, seed):
    profiles = random_profiles(seed)
    score = twin(profiles, measure)
    found = set_measures.matrix(profiles, measure)
    expected = [[score(i, j) for j in range(12)] for i in range(12)]
    np.testing.assert_allclose(found, expected, rtol=2e-7, atol=1e-12)
    assert (found == found.T).all()
    if "resnik" not in measure:
        assert (found.diagonal() == 1).all()
    distances = set_measures.distances(profiles, measure)
    assert distances.min() == 0 and distances.max() <= 1 and not distances.diagonal().any()


@pytest.mark.parametrize("measure", MEASURES)
def test_patients_with_more_findings_than_a_word_has_bits(random_profiles, measure):
    profiles = random_profiles(1, patients=4, concepts=250, most=260)
    assert profiles.sizes.min() < 128 < profiles.sizes.max()
    score = twin(profiles, measure)
    expected = [[score(i, j) for j in range(4)] for i in range(4)]
    np.testing.assert_allclose(set_measures.matrix(profiles, measure), expected, rtol=2e-7)


@pytest.mark.parametrize("measure", MEASURES)
def test_blocks_tile_the_matrix(random_profiles, measure):
    profiles = random_profiles(3, patients=1200, concepts=80)
    whole, tiled = set_measures.matrix(profiles, measure), np.full((1200, 1200), np.nan)
    for top, left in [(0, 0), (0, 500), (0, 1000), (500, 500), (500, 1000), (1000, 1000)]:
        place = np.s_[top : top + 500, left : left + 500]
        tiled[place] = tiled.T[place] = set_measures.tile(profiles, measure, *place)
    np.testing.assert_allclose(tiled, whole, rtol=2e-7)
    assert whole[1199, 70] == pytest.approx(twin(profiles, measure)(1199, 70), abs=1e-6)


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize("seed", range(4))
def test_nearest_is_exact_and_ties_go_to_the_earlier(random_profiles, measure, seed):
    profiles = random_profiles(seed, patients=300, concepts=15 + 30 * seed, fewest=0)
    query = int(np.flatnonzero(profiles.sizes)[seed])
    among, score = np.arange(300) % 7 > 0, twin(profiles, measure)
    ranked = sorted(
        (-round(score(query, j), 11), j) for j in np.flatnonzero(among & (profiles.sizes > 0))
    )
    for k in (1, 10, 1000):
        found, scores = nearest(profiles, profiles.take([query]), measure, k, among)
        assert found.tolist() == [j for _, j in ranked[:k]]
        np.testing.assert_allclose(scores, [-s for s, _ in ranked[:k]], atol=1e-10)


@pytest.mark.parametrize("measure", MEASURES)
def test_nearest_across_threads_agrees_with_a_full_scan(random_profiles, measure):
    profiles = random_profiles(0, patients=40_000, concepts=400, most=12)
    for query in (profiles.take([at]) for at in range(2)):
        row = set_measures.block(query, profiles, measure)[0]
        found, scores = nearest(profiles, query, measure, 25)
        np.testing.assert_allclose(scores, np.sort(row)[::-1][:25], rtol=1e-6)
        np.testing.assert_allclose(scores, row[found], rtol=1e-6)


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize("seed", range(3))
def test_contributions_add_up_to_the_score(random_profiles, measure, seed):
    profiles = random_profiles(seed)
    concepts = Scorer(profiles.hierarchy, profiles.ic, concept_measure(measure))
    for other in range(12):
        sides = align(profiles.take([0]), profiles.take([other]), measure, concepts)
        total = sum(pairing.contribution for side in sides for pairing in side)
        assert total == pytest.approx(twin(profiles, measure)(0, other))
        for side in sides:
            for finding, match, lcs, *_ in side:
                assert other or match == finding
                assert match < 0 or all(
                    profiles.hierarchy.subsumes(lcs, x) for x in (finding, match)
                )


def test_no_findings_is_no_score(make_cases):
    profiles = make_cases([[1], []]).present
    with pytest.raises(InputError, match="no usable findings"):
        set_measures.matrix(profiles, "bma-lin")
    with pytest.raises(InputError, match="no usable findings"):
        nearest(profiles, profiles.take([1]), "jaccard", 1)
