"""On which side of an inclusion each expression stands, and which axioms are not covered."""

import numpy as np

from medkin.ontology.functional import Document
from medkin.ontology.functional_grammar import (
    DATA_PROPERTY,
    DATATYPE,
    KEYWORD,
    KIND,
    OBJECT_PROPERTY,
    kinds,
)
from medkin.ontology.identifiers import NAMESPACES
from medkin.reasoning.el.values import DATATYPES
from medkin.reasoning.kernels import Ints, Lists, kernel

LEFT, RIGHT = 1, 2  # an expression on the left has to be derived, and one on the right taken apart

_NOT_LOGICAL = kinds(
    """Declaration AnnotationAssertion SubAnnotationPropertyOf AnnotationPropertyDomain
    AnnotationPropertyRange"""
)
# The sides of an axiom's first argument and of its others.
_AXIOM_SIDES = {
    "SubClassOf": (LEFT, RIGHT),
    "EquivalentClasses": (LEFT | RIGHT, LEFT | RIGHT),
    "DisjointUnion": (LEFT | RIGHT, LEFT | RIGHT),
    "DisjointClasses": (LEFT, LEFT),
    "ClassAssertion": (RIGHT, LEFT),
    "ObjectPropertyDomain": (0, RIGHT),
    "ObjectPropertyRange": (0, RIGHT),
    "DataPropertyDomain": (0, RIGHT),
    "DataPropertyRange": (0, RIGHT),
}
_COVERED = kinds(
    """ObjectIntersectionOf ObjectSomeValuesFrom ObjectHasValue ObjectOneOf DataHasValue
    ObjectHasSelf DataSomeValuesFrom DataIntersectionOf DataPropertyRange
    ObjectPropertyChain SubClassOf EquivalentClasses DisjointClasses SubObjectPropertyOf
    EquivalentObjectProperties ObjectPropertyDomain ObjectPropertyRange ReflexiveObjectProperty
    TransitiveObjectProperty SubDataPropertyOf EquivalentDataProperties DataPropertyDomain
    SameIndividual DifferentIndividuals ClassAssertion ObjectPropertyAssertion
    NegativeObjectPropertyAssertion DataPropertyAssertion NegativeDataPropertyAssertion"""
)
_COMPLEMENT = KIND["ObjectComplementOf"]


def logical_axioms(document: Document) -> Ints:
    """The distinct statements, less declarations and annotations."""
    chosen = np.zeros(len(document.nodes.kind), bool)
    chosen[document.statements] = True
    chosen[document.of_kind(*_NOT_LOGICAL)] = False
    return np.flatnonzero(chosen)


def sides(kind: Ints, arguments: Lists) -> Ints:
    table = np.zeros((256, 2), np.int8)
    for keyword, pair in _AXIOM_SIDES.items():
        table[KIND[keyword]] = pair
    return _pass_down(kind, arguments, table)


def beyond_el(
    document: Document, arguments: Lists, side: Ints, doubtful: list[int]
) -> dict[int, str]:
    """The axioms that are not fully covered, with the construct at fault in each."""
    kind = document.nodes.kind
    covered = np.ones(256, bool)
    covered[list(KEYWORD)] = False
    covered[_COVERED] = True
    at_fault = ~covered[kind]
    nominals = document.of_kind(KIND["ObjectOneOf"])
    at_fault[nominals] = (side[nominals] & RIGHT != 0) | (arguments.take(nominals).sizes() > 1)
    at_fault[doubtful] = True
    properties = document.of_kind(OBJECT_PROPERTY, DATA_PROPERTY)
    names = dict(zip(properties.tolist(), document.names(properties), strict=True))
    built_in = {n: name for n, name in names.items() if name.startswith(NAMESPACES["owl"])}
    datatypes = document.of_kind(DATATYPE).tolist()
    built_in |= {n: iri for n in datatypes if (iri := document.name(n)) not in DATATYPES}
    at_fault[list(built_in)] = True
    culprit = _pass_up(arguments, at_fault)

    axioms = logical_axioms(document)
    found = {}
    for axiom in axioms[culprit[axioms] >= 0].tolist():
        node = int(culprit[axiom])
        if node not in built_in:
            found[axiom] = KEYWORD[int(kind[node])]
            continue
        name = built_in[node].replace(NAMESPACES["owl"], "owl:").replace(NAMESPACES["xsd"], "xsd:")
        is_inclusion = kind[axiom] in kinds("SubObjectPropertyOf SubDataPropertyOf")
        if not (is_inclusion and name.startswith("owl:top") and arguments.of(axiom)[1] == node):
            found[axiom] = name
    return found


@kernel
def _pass_down(kind: Ints, arguments: Lists, table: Ints) -> Ints:
    side = np.zeros(len(kind), np.int8)
    for node in range(len(kind) - 1, -1, -1):
        own = side[node]
        if kind[node] == _COMPLEMENT:
            own = (own & LEFT) << 1 | (own & RIGHT) >> 1
        for at in range(arguments.starts[node], arguments.starts[node + 1]):
            side[arguments.items[at]] |= own | table[kind[node], int(at > arguments.starts[node])]
    return side


@kernel
def _pass_up(arguments: Lists, at_fault: Ints) -> Ints:
    culprit = np.full(len(at_fault), -1, np.int32)
    for node in range(len(at_fault)):
        if at_fault[node]:
            culprit[node] = node
        for at in range(arguments.starts[node], arguments.starts[node + 1]):
            if culprit[node] < 0:
                culprit[node] = culprit[arguments.items[at]]
    return culprit
