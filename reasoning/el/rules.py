"""From an ontology's axioms to the rules that saturation applies.

Every expression of the document is a concept, under its node's number. An expression outside EL
stays as an opaque concept, so what is derived is still true, and its axiom is listed.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from medkin.ontology.functional import NOTHING, THING, Document
from medkin.ontology.functional_grammar import (
    CLASS,
    DATA_PROPERTY,
    INDIVIDUAL,
    KEYWORD,
    KIND,
    OBJECT_PROPERTY,
    kinds,
)
from medkin.reasoning.el.coverage import LEFT, RIGHT, beyond_el, sides
from medkin.reasoning.el.roles import RoleIndex, Roles, index_roles
from medkin.reasoning.el.values import value_rules
from medkin.reasoning.kernels import Ints, Lists, Mask, group

_EXISTENTIALS = kinds("ObjectSomeValuesFrom ObjectHasValue DataHasValue DataSomeValuesFrom")
_CONJUNCTIONS = kinds("ObjectIntersectionOf DataIntersectionOf")
_ONE_BY_ONE = kinds(
    """DisjointClasses DifferentIndividuals DisjointUnion SubObjectPropertyOf SubDataPropertyOf
    EquivalentObjectProperties EquivalentDataProperties TransitiveObjectProperty
    ReflexiveObjectProperty ObjectPropertyDomain DataPropertyDomain ObjectPropertyRange
    DataPropertyRange ObjectPropertyAssertion DataPropertyAssertion NegativeObjectPropertyAssertion
    NegativeDataPropertyAssertion"""
)


class Rules(NamedTuple):
    """What follows from each concept."""

    top: int
    bottom: int
    kept: Mask  # whether it is worth storing once derived
    told: Lists  # its stated superclasses
    conjuncts: Lists
    watched: Lists  # the conjunctions of which it is the rarest part; ~i for disjointness i
    role: Ints  # of an existential, else -1
    successor: Ints  # an existential's filler, narrowed by its role's ranges; -1 for itself
    restrictions: Lists  # the existentials to derive that have it as their filler
    tested_role: Ints  # the role that each item of `restrictions` asks for
    implies: Mask
    chains: Ints
    chains_from: Lists
    disjointness_count: int


@dataclass(frozen=True)
class Program:
    rules: Rules
    individuals: Ints
    unsupported: dict[int, str]  # an axiom's node, and what in it is not covered
    # A chain's axiom is covered only if the first concept turns out to lie under the second.
    provisos: list[tuple[int, int, int]]

    def roots(self) -> Ints:
        """The contexts that decide consistency and coverage."""
        ranges = [range_ for _, range_, _ in self.provisos]
        return np.append([self.rules.top, *ranges], self.individuals)


def compile_rules(document: Document) -> Program:
    return _Compiler(document).program()


class _Compiler:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.count = len(document.nodes.kind)
        self.arguments = Lists(document.nodes.starts.astype(np.int64), document.nodes.items)
        self.side = sides(document.nodes.kind, self.arguments)
        self.top, self.bottom = (self._class(iri) for iri in (THING, NOTHING))
        properties = document.of_kind(OBJECT_PROPERTY, DATA_PROPERTY, KIND["ObjectInverseOf"])
        self.role_of = np.full(self.count, -1, np.int32)
        self.role_of[properties] = np.arange(len(properties))
        self.roles = Roles(len(properties))
        self.told: list[tuple[int, int]] = []
        self.disjoint: list[list[int]] = []
        self.tests: list[tuple[int, int, int]] = []  # an existential to derive, its role and filler
        self.facts: list[tuple[int, int, int]] = []  # an asserted one
        self.loops: list[tuple[int, int]] = []  # a self restriction and its role
        self.ranges: dict[int, list[int]] = defaultdict(list)
        self.chain_axioms: list[tuple[int, int, int]] = []

    def _fresh(self) -> int:
        self.count += 1
        return self.count - 1

    def _class(self, iri: str) -> int:
        found = self.document.find(CLASS, iri)
        return self._fresh() if found is None else found

    def _occurring(self, side: int, *of_kinds: int) -> Ints:
        nodes = self.document.of_kind(*of_kinds)
        return np.extract(self.side[nodes] & side, nodes)

    def program(self) -> Program:
        document = self.document
        for axiom in document.of_kind(*_ONE_BY_ONE).tolist():
            self._add_axiom(axiom)
        self._add_expressions()
        index = index_roles(self.roles)
        range_of = self._add_ranges(index)
        doubtful = self._add_loops(index)

        existentials = document.of_kind(*_EXISTENTIALS)
        own_role = self.role_of[document.argument(existentials, 0)]
        rows = np.column_stack((existentials, own_role, document.argument(existentials, 1)))
        tests = np.vstack((rows[self.side[existentials] & LEFT != 0], _rows(self.tests, 3)))
        stated = np.vstack((rows[self.side[existentials] & RIGHT != 0], _rows(self.facts, 3)))
        ranged = stated[range_of[stated[:, 1]] >= 0]
        narrowed = np.arange(self.count, self.count + len(ranged))
        count = self.count + len(ranged)
        role, successor = np.full(count, -1, np.int32), np.full(count, -1, np.int32)
        role[stated[:, 0]], successor[stated[:, 0]] = stated[:, 1], stated[:, 2]
        successor[ranged[:, 0]] = narrowed
        for loop, its_role in self.loops:
            role[loop] = its_role
        told: list[tuple[Ints, Ints] | Ints] = [
            *self._class_inclusions(),
            _rows(self.told, 2).T,
            (narrowed, ranged[:, 2]),
            (narrowed, range_of[ranged[:, 1]]),
        ]
        below, above = np.hstack(told)
        restrictions = group(tests[:, 2], tests[:, 0], count)
        tested_role = np.zeros(count, np.int32)
        tested_role[tests[:, 0]] = index.path[tests[:, 1]]

        kept = np.zeros(count, bool)
        kept[: len(self.side)] = (self.side & LEFT != 0) | (document.nodes.kind == CLASS)
        kept[[self.top, self.bottom, *(each for group in self.disjoint for each in group)]] = True
        kept[tests[:, 2]] = True
        provisos = self._provisos(index, range_of)
        kept[[needed for _, _, needed in provisos]] = True
        conjunctions = document.of_kind(*_CONJUNCTIONS)
        parts = self.arguments.take(conjunctions)
        rules = Rules(
            self.top,
            self.bottom,
            kept,
            group(below, above, count),
            group(conjunctions[parts.owners()], parts.items, count),
            self._watches(count),
            role,
            successor,
            restrictions,
            tested_role[restrictions.items],
            index.implies,
            index.chains,
            index.chains_from(tested_role[tests[:, 0]]),
            len(self.disjoint),
        )
        # A range would make a named individual an instance only if the class has any.
        moved = ranged[:, 0][ranged[:, 0] < len(self.side)]
        moved = moved[document.nodes.kind[moved] == KIND["ObjectHasValue"]]
        unsupported = beyond_el(document, self.arguments, self.side, [*moved, *doubtful])
        return Program(rules, document.of_kind(INDIVIDUAL), unsupported, provisos)

    def _class_inclusions(self) -> list[tuple[Ints, Ints]]:
        document = self.document
        below = document.of_kind(KIND["SubClassOf"])
        members = document.of_kind(KIND["ClassAssertion"])
        equal = self.arguments.take(document.of_kind(*kinds("EquivalentClasses SameIndividual")))
        following = np.roll(equal.items, -1)
        following[equal.starts[1:] - 1] = equal.items[equal.starts[:-1]]
        unions = self._occurring(LEFT | RIGHT, *kinds("ObjectUnionOf ObjectOneOf"))
        choices = self.arguments.take(unions)
        single = unions[choices.sizes() == 1]
        return [
            (document.argument(below, 0), document.argument(below, 1)),
            (document.argument(members, 1), document.argument(members, 0)),
            (equal.items, following),
            (choices.items, unions[choices.owners()]),
            (single, document.argument(single, 0)),
        ]

    def _add_axiom(self, axiom: int) -> None:
        keyword = KEYWORD[int(self.document.nodes.kind[axiom])]
        first, *rest = arguments = self.document.arguments(axiom)
        role, *others = roles = self.role_of[arguments].tolist()
        match keyword:
            case "DisjointClasses" | "DifferentIndividuals":
                self._add_disjoint(arguments)
            case "DisjointUnion":
                self._add_disjoint(rest)
                self.told += [(part, first) for part in rest]
            case "SubObjectPropertyOf" if role < 0:
                steps = self.role_of[self.document.arguments(first)].tolist()
                self.roles.chains.append((steps, others[0]))
                self.chain_axioms.append((axiom, steps[-1], others[0]))
            case "SubObjectPropertyOf" | "SubDataPropertyOf":
                self.roles.inclusions.append((role, others[0]))
            case "EquivalentObjectProperties" | "EquivalentDataProperties":
                self.roles.inclusions += zip(roles, [*others, role], strict=True)
            case "TransitiveObjectProperty":
                self.roles.chains.append(([role, role], role))
            case "ReflexiveObjectProperty":
                self.loops.append((loop := self._fresh(), role))
                self.told.append((self.top, loop))
            case "ObjectPropertyDomain" | "DataPropertyDomain":
                self.tests.append((some := self._fresh(), role, self.top))
                self.told.append((some, rest[0]))
            case "ObjectPropertyRange" | "DataPropertyRange":
                self.ranges[role].append(rest[0])
            case "ObjectPropertyAssertion" | "DataPropertyAssertion":
                self.facts.append((some := self._fresh(), role, rest[1]))
                self.told.append((rest[0], some))
            case _:  # a negative assertion
                self.tests.append((some := self._fresh(), role, rest[1]))
                self.disjoint.append([rest[0], some])

    def _add_disjoint(self, members: list[int]) -> None:
        seen = set()
        for member in members:
            if member in seen:
                self.told.append((member, self.bottom))
            seen.add(member)
        self.disjoint.append(members)

    def _add_expressions(self) -> None:
        document = self.document
        for complement in self._occurring(RIGHT, KIND["ObjectComplementOf"]).tolist():
            self.disjoint.append([complement, *document.arguments(complement)])
        for loop in self._occurring(LEFT | RIGHT, KIND["ObjectHasSelf"]).tolist():
            self.loops.append((loop, int(self.role_of[document.arguments(loop)[0]])))
        told, disjoint = value_rules(document)
        self.told += told
        self.disjoint += disjoint

    def _add_loops(self, index: RoleIndex) -> list[int]:
        """Derive self restrictions from one another. Returns those that more could lead to."""
        tested = self._occurring(LEFT, KIND["ObjectHasSelf"]).tolist()
        results = index.chains[:, 2]
        has_individuals = len(self.document.of_kind(INDIVIDUAL)) > 0
        loops, roles = _rows(self.loops, 2).T
        doubtful = []
        for loop in tested:
            role = index.path[self.role_of[self.document.arguments(loop)[0]]]
            self.told += [(each, loop) for each in loops[index.implies[roles, role]].tolist()]
            if has_individuals or index.implies[results, role].any():
                doubtful.append(loop)
        return doubtful

    def _add_ranges(self, index: RoleIndex) -> Ints:
        """One concept for all that each role's values must be, or -1."""
        range_of = np.full(self.roles.count, -1)
        for role, ranges in self.ranges.items():
            for sub in np.flatnonzero(index.implies[: self.roles.count, role]).tolist():
                if range_of[sub] < 0:
                    range_of[sub] = self._fresh()
                self.told += [(range_of[sub], each) for each in ranges]
        values = [(role, value) for _, role, value in self.facts]
        values += [(role, loop) for loop, role in self.loops]
        self.told += [(value, range_of[role]) for role, value in values if range_of[role] >= 0]
        return range_of

    def _provisos(self, index: RoleIndex, range_of: Ints) -> list[tuple[int, int, int]]:
        """OWL 2 EL asks that a chain's last role has the ranges of the role that it implies."""
        return [
            (axiom, int(range_of[last]) if range_of[last] >= 0 else self.top, needed)
            for axiom, last, result in self.chain_axioms
            for role, ranges in self.ranges.items()
            if index.implies[result, role]
            for needed in ranges
        ]

    def _watches(self, count: int) -> Lists:
        conjunctions = self._occurring(LEFT, *_CONJUNCTIONS)
        parts = self.arguments.take(conjunctions)
        uses = np.bincount(parts.items, minlength=count)[parts.items] << 32 | parts.items
        rarest = np.minimum.reduceat(uses, parts.starts[:-1]).astype(np.int32)
        rivals = _rows([(one, ~at) for at, all in enumerate(self.disjoint) for one in all], 2)
        watches = np.append(conjunctions, rivals[:, 1]).astype(np.uint32)
        return group(np.append(rarest, rivals[:, 0]), watches.astype(np.int64), count)


def _rows(rows: list[tuple[int, int]] | list[tuple[int, int, int]], width: int) -> Ints:
    return np.array(rows, np.int32).reshape(-1, width)
