"""Classification: from an ontology to its direct taxonomy."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from medkin.ontology.functional import NOTHING, THING, Document
from medkin.ontology.functional_grammar import CLASS
from medkin.reasoning.el.contexts import SIZE, START
from medkin.reasoning.el.rules import Program, compile_rules
from medkin.reasoning.el.saturation import Progress, Saturation, saturate
from medkin.reasoning.kernels import Ints, Lists, kernel

BOTTOM, TOP = 0, 1


class Unsupported(NamedTuple):
    """An axiom that was not used in full, so that consequences of it may be missing."""

    construct: str
    axiom: str


@dataclass(frozen=True, eq=False)
class Taxonomy:
    """Classes are numbered as in `iris`, which starts with owl:Nothing and owl:Thing."""

    iris: list[str]
    leader: Ints  # the first class that is equivalent to each
    child: Ints  # direct edges between leaders, less those to owl:Thing and from owl:Nothing
    parent: Ints
    unsupported: list[Unsupported]

    def equivalences(self) -> list[list[int]]:
        """The sets of two or more equivalent classes, each with its leader first."""
        sets: dict[int, list[int]] = {}
        followers = np.flatnonzero(self.leader != np.arange(len(self.leader)))
        for each, leader in zip(followers.tolist(), self.leader[followers].tolist(), strict=True):
            sets.setdefault(leader, [leader]).append(each)
        return list(sets.values())

    def lines(self) -> Iterator[str]:
        """The taxonomy's axioms in functional syntax, one a line."""
        iris = self.iris
        for members in self.equivalences():
            yield f"EquivalentClasses({' '.join(f'<{iris[each]}>' for each in members)})\n"
        for child, parent in zip(self.child.tolist(), self.parent.tolist(), strict=True):
            yield f"SubClassOf(<{iris[child]}> <{iris[parent]}>)\n"

    def summary(self, name: Callable[[int], str]) -> dict[str, Any]:
        """What was found, as JSON data. `name` names a class by its number."""
        sets = [members for members in self.equivalences() if members[0] != BOTTOM]
        return {
            "consistent": bool(self.leader[TOP] != BOTTOM),
            "classes": len(self.iris) - 2,
            "edges": len(self.child),
            "equivalences": [[name(each) for each in members] for members in sets],
            "unsatisfiable": [
                name(each + 2) for each in np.flatnonzero(self.leader[2:] == BOTTOM).tolist()
            ],
            "unsupported": self.unsupported,
        }


def classify(document: Document, progress: Progress | None = None) -> Taxonomy:
    program = compile_rules(document)
    rules = program.rules
    named = document.of_kind(CLASS)
    named = named[(named != rules.top) & (named != rules.bottom)]
    classes = np.append([rules.bottom, rules.top], named).astype(np.int32)
    saturation = saturate(rules, np.append(classes, program.roots()), progress)
    unsupported = unsupported_in(document, program, saturation)
    if is_inconsistent(program, saturation):
        leader = np.full(len(classes), BOTTOM)
        child = parent = leader[:0]
    else:
        subsumers = _named_subsumers(saturation, classes)
        del saturation, program, rules
        leader, child, parent = _reduce(subsumers, np.argsort(subsumers.sizes(), kind="stable"))
    return Taxonomy([NOTHING, THING, *document.names(named)], leader, child, parent, unsupported)


def is_inconsistent(program: Program, saturation: Saturation) -> bool:
    inhabited = [program.rules.top, *program.individuals.tolist()]
    return any(program.rules.bottom in saturation.of(concept) for concept in inhabited)


def unsupported_in(
    document: Document, program: Program, saturation: Saturation
) -> list[Unsupported]:
    found = dict(program.unsupported)
    for axiom, range_, needed in program.provisos:
        if needed not in saturation.of(range_):
            found.setdefault(axiom, "ObjectPropertyChain into a narrower range")
    return list(map(Unsupported, found.values(), document.written(found)))


@kernel
def _named_subsumers(saturation: Saturation, classes: Ints) -> Lists:
    """Each class's superclasses, itself included. An unsatisfiable class has none."""
    facts, contexts = saturation
    number = np.full(len(contexts) + 1, -1, np.int32)
    total = 1
    for each, concept in enumerate(classes):
        number[concept] = each
        total += contexts[concept, SIZE]
    starts, items = np.zeros(len(classes) + 1, np.int64), np.empty(total, np.int32)
    for each, concept in enumerate(classes):
        end = starts[each]
        for at in range(
            contexts[concept, START], contexts[concept, START] + contexts[concept, SIZE]
        ):
            items[end] = number[min(facts[at], len(contexts))]
            if items[end] == BOTTOM:
                end = starts[each]
                break
            end += items[end] >= 0
        starts[each + 1] = end
    return Lists(starts, items[: starts[-1]])


@kernel
def _reduce(subsumers: Lists, general_first: Ints) -> tuple[Ints, Ints, Ints]:
    """Each class's leader, and the direct edges between leaders."""
    starts, items = subsumers
    count = len(starts) - 1
    leader, covered = np.full(count, BOTTOM, np.int32), np.full(count, -1, np.int32)
    first, last = np.zeros(count, np.int64), np.zeros(count, np.int64)
    child, parent = np.empty(len(items), np.int32), np.empty(len(items), np.int32)
    end = 0
    for each in general_first:
        above = items[starts[each] : starts[each + 1]]
        if len(above):
            leader[each] = each
        for other in above:
            # A superclass with as many superclasses is equivalent.
            if starts[other + 1] - starts[other] == len(above):
                leader[each] = min(leader[each], other)
            for at in range(first[other], last[other]):
                covered[parent[at]] = each
        if leader[each] == each:
            first[each] = end
            for other in above:
                if (
                    other != each
                    and other != TOP
                    and leader[other] == other
                    and covered[other] != each
                ):
                    child[end], parent[end] = each, other
                    end += 1
            last[each] = end
    return leader, child[:end].copy(), parent[:end].copy()
