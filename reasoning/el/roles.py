"""The role hierarchy and role chains, in the form that saturation uses."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from medkin.ontology.errors import InputError
from medkin.reasoning.kernels import Ints, Lists, Mask, group

MAX_ROLES = 20_000


@dataclass
class Roles:
    """Role axioms, with roles numbered from 0."""

    count: int
    inclusions: list[tuple[int, int]] = field(default_factory=list)
    chains: list[tuple[list[int], int]] = field(default_factory=list)


@dataclass(frozen=True)
class RoleIndex:
    """A transitive role r is split in two: r for one step, and `path[r]` for one or more.

    Paths then grow at one end only, which makes a long part-of chain quadratic and not cubic.
    """

    path: Ints  # the role that stands for each role on the left of an axiom
    implies: Mask  # whether one role lies under another
    chains: Ints  # rows of (left, right, result)

    def chains_from(self, tested: Ints) -> Lists:
        """The chains that each role can start, less those that lead to no `tested` role."""
        wanted = np.zeros(len(self.implies), bool)
        wanted[tested] = True
        useful = np.zeros(len(self.chains), bool)
        above_result = self.implies[self.chains[:, 2]]
        while (found := (above_result & wanted).any(axis=1) & ~useful).any():
            useful |= found
            wanted[self.chains[found, :2]] = True
        role, chain = np.nonzero(self.implies[:, self.chains[:, 0]] & useful)
        return group(role, chain, len(self.implies))


def index_roles(roles: Roles) -> RoleIndex:
    transitive = sorted({result for steps, result in roles.chains if steps == [result, result]})
    count = roles.count + len(transitive)
    path = np.arange(roles.count, dtype=np.int32)
    path[transitive] = np.arange(roles.count, count)
    above = defaultdict(list)
    for sub, sup in roles.inclusions:
        above[int(path[sub])].append(sup)
    chains = []
    for role in transitive:
        above[role].append(int(path[role]))
        chains.append((role, path[role], path[role]))
    for steps, result in roles.chains:
        if steps != [result, result]:
            left = path[steps[0]]
            for step in steps[1:-1]:
                chains.append((left, path[step], count))
                left, count = count, count + 1
            chains.append((left, path[steps[-1]], result))
    if max(count, len(chains)) > MAX_ROLES:
        raise InputError(f"The ontology has over {MAX_ROLES:,} roles or chain steps, the limit.")

    implies = np.eye(count, dtype=bool)
    for role in list(above):
        reached, waiting = {role}, [role]
        while waiting:
            fresh = set(above[waiting.pop()]) - reached
            reached |= fresh
            waiting += fresh
        implies[role, list(reached)] = True
    return RoleIndex(path, implies, np.array(chains, np.int32).reshape(-1, 3))
