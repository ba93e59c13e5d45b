"""Patients as sets of findings in one hierarchy, and the sparse vectors that they make."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from medkin.reasoning import one_of
from medkin.reasoning.hierarchy import Hierarchy
from medkin.reasoning.kernels import Floats, Ints, Lists, Mask, in_blocks, kernel

ENCODINGS = ("binary", "ancestors", "augmented", "ic")


class Compact(NamedTuple):
    """Lists of nodes, renumbered so that a table needs a row only for each node in use."""

    nodes: Ints
    starts: Ints
    rows: Ints  # positions in `nodes`; unsigned, which spares the kernels a check per read


@dataclass(frozen=True, eq=False)
class Profiles:
    hierarchy: Hierarchy
    ic: Floats  # of each node
    findings: Lists  # each patient's distinct nodes, ascending

    def __len__(self) -> int:
        return len(self.findings.starts) - 1

    def take(self, patients: Ints) -> "Profiles":
        return Profiles(self.hierarchy, self.ic, self.findings.take(np.asarray(patients)))

    @cached_property
    def sizes(self) -> Ints:
        return self.findings.sizes()

    @cached_property
    def scorable(self) -> Mask:
        return self.sizes > 0

    @cached_property
    def compact(self) -> Compact:
        return self._renumber(self.findings)

    @cached_property
    def closure(self) -> tuple[Lists, Floats]:
        """Each patient's findings and their real ancestors, with the augmented weight of each."""
        return self._close(self.findings)

    @cached_property
    def compact_closure(self) -> Compact:
        return self._renumber(self.closure[0])

    @cached_property
    def singles(self) -> "Profiles":
        """A patient for each node in use, who has only that."""
        nodes = self.compact.nodes
        return Profiles(self.hierarchy, self.ic, Lists(np.arange(len(nodes) + 1), nodes))

    @cached_property
    def ranked_ancestors(self) -> Lists:
        """The ancestors of each node in use, by falling IC."""
        above = self.hierarchy.ancestors.take(self.compact.nodes)
        order = np.lexsort((-self.ic[above.items], above.owners()))
        return Lists(above.starts, above.items[order])

    @cached_property
    def lengths(self) -> tuple[Floats, Floats]:
        """The IC summed over each closure, and the squared length of each augmented vector."""

        def part(first: int, last: int) -> tuple[Floats, Floats]:
            (starts, nodes), weights = self._close(self.findings.take(np.arange(first, last)))
            return _sums(starts, self.ic[nodes]), _sums(starts, weights**2)

        # In parts, because a closure is ten times the size of the findings.
        information, squares = np.concatenate(in_blocks(part, len(self), 1 << 13), axis=1)
        return information, squares

    def vectors(self, encoding: str = "binary") -> Any:
        """A SciPy CSR array, with a row per patient and a column per node.

        binary: 1 for each finding. ancestors: 1 for each finding and ancestor. ic: their IC.
        augmented: each finding adds 1/(1 + n) to its ancestor n steps up.
        """
        from scipy.sparse import csr_array

        one_of("encoding", encoding, ENCODINGS)
        lists = self.findings if encoding == "binary" else self.closure[0]
        if encoding == "augmented":
            values = self.closure[1]
        else:
            values = self.ic[lists.items] if encoding == "ic" else np.ones(len(lists.items))
        # scikit-learn takes only 32-bit indices.
        parts = (values, lists.items, lists.starts.astype(np.int32))
        return csr_array(parts, shape=(len(self), len(self.hierarchy)), copy=True)

    def _close(self, findings: Lists) -> tuple[Lists, Floats]:
        tree = self.hierarchy
        first = int(tree.has_virtual_root)
        starts, nodes, weights = _expand(tree.ancestors, tree.steps, findings, first)
        return Lists(starts, nodes), weights

    def _renumber(self, lists: Lists) -> Compact:
        used = np.zeros(len(self.hierarchy), bool)
        used[lists.items] = True
        row = np.cumsum(used, dtype=np.uint32) - np.uint32(1)
        nodes: Any = np.flatnonzero(used).astype(np.int32)
        rows: Any = row[lists.items]
        return Compact(nodes, lists.starts, rows)


@kernel
def _sums(starts: Ints, values: Floats) -> Floats:
    # In list order, as the measures sum, so that a patient scores exactly 1 with itself.
    sums = np.zeros(len(starts) - 1)
    for patient in range(len(sums)):
        for at in range(starts[patient], starts[patient + 1]):
            sums[patient] += values[at]
    return sums


@kernel
def _expand(
    ancestors: Lists, steps: Ints, findings: Lists, first: int
) -> tuple[Ints, Ints, Floats]:
    most = 0
    for finding in findings.items:
        most += ancestors.starts[finding + 1] - ancestors.starts[finding]
    starts = np.zeros(len(findings.starts), np.int64)
    nodes, weights = np.empty(most, np.int32), np.empty(most)
    weight = np.zeros(len(ancestors.starts) - 1)
    end = 0
    for patient in range(len(starts) - 1):
        for finding in findings.items[findings.starts[patient] : findings.starts[patient + 1]]:
            for at in range(ancestors.starts[finding] + first, ancestors.starts[finding + 1]):
                ancestor = ancestors.items[at]
                nodes[end] = ancestor
                end += weight[ancestor] == 0
                weight[ancestor] += 1 / (1 + steps[at])
        for at in range(starts[patient], end):
            weights[at] = weight[nodes[at]]
            weight[nodes[at]] = 0
        starts[patient + 1] = end
    return starts, nodes[:end], weights[:end]
