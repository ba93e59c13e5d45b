"""One vocabulary's is-a hierarchy, as integer arrays."""

from dataclasses import dataclass

import numpy as np

from medkin.ontology.errors import InputError
from medkin.reasoning.kernels import Ints, Lists, Mask, group, kernel

MAX_ANCESTOR_PAIRS = 200_000_000  # SNOMED CT has about 7 million


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """Concepts are numbered in the order of their ids, and the hierarchy is made of nodes.

    A node is one active concept, the concepts of one is-a cycle, or the virtual root that joins
    several roots. Node 0 is the root. Nodes are ordered by depth and then by falling id, so a
    parent precedes its children, and the last of several nodes is the one that wins a tie.
    """

    node: Ints  # of each concept; -1 if it is retired
    concept: Ints  # of each node: the smallest of a cycle; -1 for the virtual root
    depth: Ints  # concepts on the longest path from a root
    descendants: Ints  # how many, itself included
    parents: Lists
    children: Lists
    ancestors: Lists  # ascending, so each list starts with the root and ends with the node
    steps: Ints  # the fewest edges up to each of `ancestors.items`

    def __len__(self) -> int:
        return len(self.concept)

    @property
    def has_virtual_root(self) -> bool:
        return bool(self.concept[0] < 0)

    def subsumes(self, general: int, specific: int) -> bool:
        return general in self.ancestors.of(specific)

    def above(self, nodes: Ints) -> Mask:
        """Which nodes are one of `nodes` or an ancestor of one."""
        return _reach(self.parents, np.asarray(nodes, np.int32))

    def below(self, nodes: Ints) -> Mask:
        """Which nodes are one of `nodes` or a descendant of one."""
        return _reach(self.children, np.asarray(nodes, np.int32))

    def concepts_in(self, nodes: Mask) -> Mask:
        """Which concepts lie in the marked nodes."""
        return nodes[self.node] & (self.node >= 0)

    def cycles(self) -> list[Ints]:
        """The concepts of each is-a cycle."""
        active = np.flatnonzero(self.node >= 0)
        members = group(self.node[active], active, len(self))
        return [members.of(int(node)) for node in np.flatnonzero(members.sizes() > 1)]


def build_hierarchy(active: Mask, child: Ints, parent: Ints) -> Hierarchy:
    """Index the is-a edges from `child` to `parent` among `len(active)` concepts."""
    kept = active[child] & active[parent]
    child, parent = child[kept], parent[kept]
    leader, depth = np.arange(len(active)), _depths(group(parent, child, len(active)))
    if not depth.all():
        leader = _cycle_leaders(len(active), child, parent)
        child, parent = leader[child], leader[parent]
        child, parent = child[child != parent], parent[child != parent]
        depth = _depths(group(parent, child, len(active)))

    concept = np.flatnonzero(active & (leader == np.arange(len(active))))
    concept = concept[np.lexsort((-concept, depth[concept]))]
    depth = depth[concept]
    roots = concept[depth == 1]
    if len(roots) != 1:
        concept, depth = np.append(-1, concept), np.append(0, depth)
        child, parent = np.append(child, roots), np.append(parent, np.full(len(roots), -1))

    node = np.full(len(active) + 1, -1, np.int32)  # the last slot is the virtual root's
    node[concept] = np.arange(len(concept))
    parents = group(node[child], node[parent], len(concept))
    starts, items, steps = _closure(parents, MAX_ANCESTOR_PAIRS)
    if starts[-1] == 0:
        raise InputError(
            f"The hierarchy has over {MAX_ANCESTOR_PAIRS:,} ancestor pairs, the limit."
        )
    return Hierarchy(
        node=node[leader],
        concept=concept.astype(np.int32),
        depth=depth.astype(np.int32),
        descendants=np.bincount(items).astype(np.int32),
        parents=parents,
        children=group(node[parent], node[child], len(concept)),
        ancestors=Lists(starts, items),
        steps=steps,
    )


def _cycle_leaders(count: int, child: Ints, parent: Ints) -> Ints:
    """The smallest concept on each concept's cycle, or the concept itself."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    edges = coo_array((np.ones(len(child), bool), (child, parent)), shape=(count, count))
    _, component = connected_components(edges, connection="strong")
    leaders: Ints = np.unique(component, return_index=True)[1][component]
    return leaders


@kernel
def _depths(children: Lists) -> Ints:
    """0 for a concept on or under a cycle."""
    count = len(children.starts) - 1
    waiting = np.zeros(count, np.int32)
    for child in children.items:
        waiting[child] += 1
    depth = np.ones(count, np.int32)
    ready = [concept for concept in range(count) if waiting[concept] == 0]
    while ready:
        parent = ready.pop()
        for child in children.items[children.starts[parent] : children.starts[parent + 1]]:
            depth[child] = max(depth[child], depth[parent] + 1)
            waiting[child] -= 1
            if waiting[child] == 0:
                ready.append(child)
    depth[waiting > 0] = 0
    return depth


@kernel
def _closure(parents: Lists, limit: int) -> tuple[Ints, Ints, Ints]:
    """Each node's ancestors and the steps to them. Past `limit`, the last list is left unset."""
    count = len(parents.starts) - 1
    starts = np.zeros(count + 1, np.int64)
    items, steps = np.empty(4 * count, np.int32), np.empty(4 * count, np.int32)
    fewest = np.zeros(count, np.int32)
    end = 0
    for node in range(count):
        if end > limit:
            break
        if end + count > len(items):
            items, steps = np.concatenate((items, items)), np.concatenate((steps, steps))
        for parent in parents.items[parents.starts[node] : parents.starts[node + 1]]:
            for at in range(starts[parent], starts[parent + 1]):
                ancestor = items[at]
                if fewest[ancestor] == 0:
                    items[end] = ancestor
                    end += 1
                if fewest[ancestor] == 0 or steps[at] < fewest[ancestor]:
                    fewest[ancestor] = steps[at] + 1
        if parents.starts[node + 1] - parents.starts[node] > 1:
            items[starts[node] : end].sort()
        items[end] = node
        end += 1
        for at in range(starts[node], end):
            steps[at] = fewest[items[at]]
            fewest[items[at]] = 0
        starts[node + 1] = end
    return starts, items[:end].copy(), steps[:end].copy()


@kernel
def _reach(edges: Lists, seeds: Ints) -> Mask:
    reached = np.zeros(len(edges.starts) - 1, np.bool_)
    queue = np.empty(len(reached) + len(seeds), np.int32)
    end = 0
    for seed in seeds:
        reached[seed] = True
        queue[end] = seed
        end += 1
    done = 0
    while done < end:
        node = queue[done]
        done += 1
        for at in range(edges.starts[node], edges.starts[node + 1]):
            if not reached[edges.items[at]]:
                reached[edges.items[at]] = True
                queue[end] = edges.items[at]
                end += 1
    return reached
