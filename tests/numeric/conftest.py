import numpy as np
import pytest

from medkin.numeric.cases import Cases
from medkin.numeric.profiles import Profiles
from medkin.reasoning import information
from medkin.reasoning.hierarchy import build_hierarchy
from medkin.reasoning.kernels import group


def _profiles(tree, ic, sets):
    owners = np.repeat(np.arange(len(sets)), [len(each) for each in sets])
    items = np.array([node for each in sets for node in each], np.int32)
    return Profiles(tree, ic, group(owners, items, len(sets)))


@pytest.fixture(scope="session")
def random_profiles():
    """Patients on a random hierarchy. Some seeds give cycles, several roots or corpus IC."""

    def make(seed, patients=12, concepts=30, most=6, fewest=1):
        random = np.random.default_rng(seed)
        child = np.repeat(np.arange(1 + 2 * (seed % 2), concepts), 2)
        parent = (random.random(len(child)) * child).astype(int)
        kept = (np.arange(len(child)) % 2 == 0) | (random.random(len(child)) < 0.3)
        child, parent = child[kept], parent[kept]
        if seed % 5 == 4:
            child, parent = np.append(child, parent[-1]), np.append(parent, child[-1])
        tree = build_hierarchy(np.ones(concepts, bool), child, parent)
        sets = [
            random.choice(tree.node, random.integers(fewest, most + 1)) for _ in range(patients)
        ]
        findings = _profiles(tree, None, sets).findings
        ic = information.corpus(tree, findings) if seed % 3 == 2 else information.intrinsic(tree)
        return Profiles(tree, ic, findings)

    return make


@pytest.fixture(scope="session")
def make_cases():
    """Records on a tree of 4 branches with 10 leaves each. Leaves are numbered from 0 to 39."""
    child = np.arange(1, 45)
    tree = build_hierarchy(np.ones(45, bool), child, np.where(child < 5, 0, 1 + (child - 5) // 10))
    ic = information.intrinsic(tree)

    def make(present, absent=None, reports=None, **columns):
        def of(sets):
            return _profiles(tree, ic, [tree.node[5 + np.array(s, int)] for s in sets])

        reports = np.array(reports or [""] * len(present), object)
        return Cases(of(present), of(absent or [[]] * len(present)), reports, **columns)

    return make
