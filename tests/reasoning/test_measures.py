"""The kernels against a slow twin written straight from the formulas."""

import math
import random
from functools import cache

import networkx as nx
import numpy as np
import pytest

from medkin.reasoning import information
from medkin.reasoning.fragments import fragments
from medkin.reasoning.hierarchy import build_hierarchy
from medkin.reasoning.kernels import group
from medkin.reasoning.measures import MEASURES, Scorer

ROOT = -1


class Twin:
    def __init__(self, count, edges, records):
        graph = nx.DiGraph(edges)
        graph.add_nodes_from(range(count))
        self.leader = {
            c: min(cycle) for cycle in nx.strongly_connected_components(graph) for c in cycle
        }
        up = self.up = nx.DiGraph()
        up.add_nodes_from(self.leader.values())
        up.add_edges_from((self.leader[a], self.leader[b]) for a, b in edges)
        up.remove_edges_from(list(nx.selfloop_edges(up)))
        roots = [c for c in up if not up.out_degree(c)]
        if len(roots) > 1:
            up.add_edges_from((root, ROOT) for root in roots)
        self.steps = {c: nx.shortest_path_length(up, c) for c in up}
        self.under = {c: nx.ancestors(up, c) | {c} for c in up}
        self.records = [{self.leader[c] for c in record} for record in records]
        self.depth = cache(lambda c: 0 if c == ROOT else 1 + max(map(self.depth, up[c]), default=0))
        self.ic = cache(self._ic)

    def _ic(self, model, c):
        if c == ROOT or len(self.up) == 1:
            return 0
        if model == "intrinsic":
            return 1 - math.log(len(self.under[c])) / math.log(len(self.up))
        if model == "corpus":
            seen = sum(bool(record & self.under[c]) for record in self.records)
            return -math.log((seen or 0.5) / len(self.records))
        leaves = {leaf for leaf in self.up if len(self.under[leaf]) == 1}
        ratio = len(leaves & self.under[c]) / len(self.steps[c].keys() - {ROOT})
        return -math.log((ratio + 1) / (len(leaves) + 1))

    def compare(self, measure, model, a, b):
        a, b = self.leader[a], self.leader[b]
        common = self.steps[a].keys() & self.steps[b].keys()
        weight = self.depth if measure == "wu-palmer" else lambda c: self.ic(model, c)
        lcs = max(common, key=lambda c: (round(weight(c), 12), self.depth(c), -c))
        both, shared = weight(a) + weight(b), weight(lcs)
        either = self.steps[a].keys() | self.steps[b].keys()
        return {
            "resnik": shared,
            "lin": 1 if a == b else both and 2 * shared / both,
            "wu-palmer": both and 2 * shared / both,
            "jiang-conrath": 0 if lcs == ROOT else 1 / (1 + both - 2 * shared),
            "path": 1 / (1 + min(self.steps[a][c] + self.steps[b][c] for c in common)),
            "jaccard": len(common - {ROOT}) / len(either - {ROOT}),
        }[measure], lcs


def random_case(seed):
    rng = random.Random(seed)
    count = rng.choice([1, 2, 9, 40, 250, 400])
    name = rng.sample(range(count), count)
    fan = [1, 1, 1, 2, 3] + [0] * (seed % 2)  # odd seeds have several roots
    edges = [(c, rng.randrange(c)) for c in range(1, count) for _ in range(rng.choice(fan))]
    edges += [(b, a) for a, b in rng.sample(edges, min(len(edges), seed % 4))]  # cycles
    edges = [(name[a], name[b]) for a, b in edges]
    records = [rng.choices(range(count), k=3) for _ in range(12)]
    child, parent = np.array(edges, int).reshape(-1, 2).T
    hierarchy = build_hierarchy(np.ones(count, bool), child, parent)
    nodes = group(np.repeat(np.arange(12), 3), hierarchy.node[np.ravel(records)], 12)
    models = {
        "intrinsic": information.intrinsic(hierarchy),
        "sanchez": information.sanchez(hierarchy),
        "corpus": information.corpus(hierarchy, nodes),
    }
    return hierarchy, models, Twin(count, edges, records)


@pytest.mark.parametrize("seed", range(24))
def test_every_measure_and_model_agrees_with_the_twin(seed):
    hierarchy, models, twin = random_case(seed)
    a, b = np.random.default_rng(seed).integers(len(hierarchy.node), size=(2, 120))
    for model, ic in models.items():
        for measure in MEASURES:
            scores, lcs = Scorer(hierarchy, ic, measure).pairs(hierarchy.node[a], hierarchy.node[b])
            expected = [twin.compare(measure, model, *pair) for pair in zip(a, b, strict=True)]
            assert scores == pytest.approx([score for score, _ in expected])
            assert list(hierarchy.concept[lcs]) == [concept for _, concept in expected]


@pytest.mark.parametrize("seed", range(24, 40))
def test_symmetry_range_and_ic_never_falling(seed):
    hierarchy, models, _ = random_case(seed)
    for ic in models.values():
        assert (ic[hierarchy.parents.owners()] >= ic[hierarchy.parents.items]).all()
        for measure in MEASURES:
            scores = Scorer(hierarchy, ic, measure).matrix(hierarchy.node, hierarchy.node)
            assert (scores == scores.T).all()
            assert scores.min() >= 0
            if measure != "resnik":
                assert scores.max() <= 1
                assert (scores.diagonal() == 1).all()


def test_one_pair_and_matrix_are_the_batch():
    hierarchy, models, _ = random_case(5)
    scorer = Scorer(hierarchy, models["intrinsic"])
    nodes = np.flatnonzero(hierarchy.concept >= 0)
    row = scorer.matrix(nodes[-1:], nodes[:-1])[0]
    assert [scorer.pair(nodes[-1], node)[0] for node in nodes[:-1]] == list(row)
    assert math.isnan(scorer.pair(-1, 0)[0])


def test_fragments_count_every_prefix_of_a_cut_code():
    tree = fragments(["K26.91", "K25", "I10", "K20-K31", "K26.0"], np.array([2, 1, 1, 5, 0]))
    ic = {name: tree.ic[tree.hierarchy.node[at]] for at, name in enumerate(tree.names)}
    total = 2 * 4 + 3 + 3
    assert [ic[name] for name in ("K", "K2", "K269", "K260")] == pytest.approx(
        [-math.log(count / total) for count in (3, 3, 2, 0.5)]
    )
    resnik = Scorer(tree.hierarchy, tree.ic, "resnik")
    assert resnik.pair(*tree.node[:2])[0] == ic["K2"]
    assert resnik.pair(*tree.node[1:3])[0] == 0
    assert tree.node[3] == -1
