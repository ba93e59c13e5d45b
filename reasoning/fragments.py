"""The `fragment` IC model of the semi-supervised study, which reads an ICD code's own spelling."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from medkin.reasoning.hierarchy import Hierarchy, build_hierarchy
from medkin.reasoning.kernels import Floats, Ints

_CODE = re.compile(r"[0-9A-Z]\d[0-9A-Z](\.?[0-9A-Z]+)?")


class Fragments(NamedTuple):
    """The tree of prefixes (K, K2, K26, K269), whose concepts are `names`."""

    hierarchy: Hierarchy
    names: list[str]
    node: Ints  # of each code; -1 for a chapter or block, which has no fragments
    ic: Floats


def fragments(codes: Sequence[str], uses: Ints) -> Fragments:
    """Fragments of `codes`, each counted `uses` times. An unseen fragment counts as half."""
    cut = [code.replace(".", "")[:4] if _CODE.fullmatch(code) else "" for code in codes]
    names = sorted({code[: end + 1] for code in set(cut) for end in range(len(code))})
    number = {name: at for at, name in enumerate(names)} | {"": -1}
    parent = np.array([number[name[:-1]] for name in names], np.int64)
    child = np.flatnonzero(parent >= 0)
    tree = build_hierarchy(np.ones(len(names), bool), child, parent[child])

    node = np.append(tree.node, np.int32(-1))[[number[code] for code in cut]]
    prefixes = tree.ancestors.take(node[node >= 0])
    counts = np.bincount(prefixes.items, uses[node >= 0][prefixes.owners()], len(tree))
    total = max(counts[tree.concept >= 0].sum(), 1)
    ic = np.where(tree.concept >= 0, np.log(total / np.maximum(counts, 0.5)), 0)
    return Fragments(tree, names, node, ic)
