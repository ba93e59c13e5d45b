"""Information content: how much it says that a record has a concept. One value per node."""

import numpy as np

from medkin.ontology.errors import InputError
from medkin.reasoning.hierarchy import Hierarchy
from medkin.reasoning.kernels import Floats, Ints, Lists, kernel

MODELS = ("intrinsic", "sanchez", "corpus", "fragment")


def intrinsic(hierarchy: Hierarchy) -> Floats:
    """Seco, Veale and Hayes (2004). A lone concept is a root, so it has 0."""
    if len(hierarchy) == 1:
        return np.zeros(1)
    ic: Floats = 1 - np.log(hierarchy.descendants) / np.log(len(hierarchy))
    ic[0] = 0
    return ic


def sanchez(hierarchy: Hierarchy) -> Floats:
    """Sánchez et al. (2011). A leaf is under itself, and a virtual root is no ancestor."""
    leaves = np.flatnonzero(hierarchy.descendants == 1)
    leaves_under = np.bincount(hierarchy.ancestors.take(leaves).items, minlength=len(hierarchy))
    ancestors = np.maximum(hierarchy.ancestors.sizes() - hierarchy.has_virtual_root, 1)
    ic: Floats = np.log((len(leaves) + 1) / (leaves_under / ancestors + 1))
    return ic


STRUCTURAL = {"intrinsic": intrinsic, "sanchez": sanchez}


def corpus(hierarchy: Hierarchy, records: Lists) -> Floats:
    """Resnik (1995), over records of nodes. An unseen concept counts as half a record."""
    counts = records_under(hierarchy.ancestors, records)
    if counts[0] == 0:
        raise InputError("Corpus IC needs records, and none has a concept of this vocabulary.")
    ic: Floats = np.log(counts[0] / np.maximum(counts, 0.5))
    return ic


@kernel
def records_under(ancestors: Lists, records: Lists) -> Ints:
    """How many records have each node or a descendant."""
    counts = np.zeros(len(ancestors.starts) - 1, np.int64)
    last_seen = np.full(len(counts), -1, np.int64)
    for record in range(len(records.starts) - 1):
        for node in records.items[records.starts[record] : records.starts[record + 1]]:
            for ancestor in ancestors.items[ancestors.starts[node] : ancestors.starts[node + 1]]:
                counts[ancestor] += last_seen[ancestor] != record
                last_seen[ancestor] = record
    return counts
