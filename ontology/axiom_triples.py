"""Axioms as triples (OWL 2 Mapping to RDF Graphs, section 2), in N-Triples syntax."""

import re
from hashlib import sha256
from itertools import pairwise

from medkin.ontology.axiom_trees import Tree, parsed
from medkin.ontology.identifiers import NAMESPACES, SYSTEMS
from medkin.ontology.readers.owl import term

_TYPE = term("rdf:type")
_PAIRS = {
    "SubClassOf": "rdfs:subClassOf",
    "EquivalentClasses": "owl:equivalentClass",
    "DatatypeDefinition": "owl:equivalentClass",
    "DisjointClasses": "owl:disjointWith",
    "SubPropertyOf": "rdfs:subPropertyOf",
    "EquivalentProperties": "owl:equivalentProperty",
    "DisjointProperties": "owl:propertyDisjointWith",
    "InverseProperties": "owl:inverseOf",
    "PropertyDomain": "rdfs:domain",
    "PropertyRange": "rdfs:range",
    "SameIndividual": "owl:sameAs",
    "DifferentIndividuals": "owl:differentFrom",
}
_MANY = {
    "DisjointClasses": "AllDisjointClasses",
    "DisjointProperties": "AllDisjointProperties",
    "DifferentIndividuals": "AllDifferent",
}
_DECLARED = {"DataProperty": "owl:DatatypeProperty", "Datatype": "rdfs:Datatype"}
_SORT = re.compile("Object|Data(?!type)|Annotation(?=Property)")


class Unmapped(Exception):
    """An axiom that is not written as triples."""


def triples_of(axiom: str) -> list[str]:
    """Its blank nodes are named after the axiom, so that equal axioms give equal lines."""
    writer = _Writer(sha256(axiom.encode()).hexdigest()[:16])
    keyword, *arguments = list(parsed(axiom))
    writer.axiom(str(keyword), [each for each in arguments if each[0] != "Annotation"])
    return writer.lines


class _Writer:
    def __init__(self, name: str) -> None:
        self.lines: list[str] = []
        self._name = name
        self._blanks = 0

    def axiom(self, keyword: str, arguments: list[Tree]) -> None:
        kind, first = _SORT.sub("", keyword), arguments[0]
        if kind == "Declaration":
            self._add(
                self._node(first[1]), _TYPE, term(_DECLARED.get(str(first[0]), f"owl:{first[0]}"))
            )
            return
        if first[0] == "ObjectPropertyChain":
            steps = [self._role(each, keyword) for each in first[1:]]
            self._add(
                self._role(arguments[1], keyword), "owl:propertyChainAxiom", self._list(steps)
            )
            return
        roles = (
            0 if not _SORT.search(keyword) else 1 if kind.startswith("Property") else len(arguments)
        )
        nodes = [
            self._role(x, keyword) if at < roles else self._node(x)
            for at, x in enumerate(arguments)
        ]
        if kind in _MANY and len(nodes) > 2:
            self._blank(type=term(f"owl:{_MANY[kind]}"), members=self._list(nodes))
        elif kind in _PAIRS:
            for one, other in pairwise(nodes):
                self._add(one, _PAIRS[kind], other)
        elif kind.endswith("Property"):
            self._add(nodes[0], _TYPE, term(f"owl:{kind}"))
        elif kind == "ClassAssertion":
            self._add(nodes[1], _TYPE, nodes[0])
        elif kind in ("PropertyAssertion", "AnnotationAssertion") and isinstance(first, str):
            self._add(nodes[1], nodes[0], nodes[2])
        elif kind == "DisjointUnion":
            self._add(nodes[0], "owl:disjointUnionOf", self._list(nodes[1:]))
        else:
            raise Unmapped

    def _node(self, tree: Tree) -> str:
        if isinstance(tree, str):
            return _leaf(tree)
        keyword, arguments = str(tree[0]), tree[1:]
        kind = _SORT.sub("", keyword)
        key = kind[:1].lower() + kind[1:]
        type = term("rdfs:Datatype" if keyword.startswith("Data") else "owl:Class")
        if kind in ("IntersectionOf", "UnionOf", "OneOf"):
            return self._blank(type=type, **{key: self._list(list(map(self._node, arguments)))})
        if kind == "ComplementOf":
            key = "datatypeComplementOf" if keyword.startswith("Data") else key
            return self._blank(type=type, **{key: self._node(arguments[0])})
        if kind == "InverseOf":
            return self._blank(inverseOf=self._role(arguments[0], keyword))
        if kind == "DatatypeRestriction":
            facets = [self._blank() for _ in arguments[1::2]]
            for node, facet, value in zip(facets, arguments[1::2], arguments[2::2], strict=True):
                self._add(node, self._node(facet), self._node(value))
            return self._blank(
                type=type, onDatatype=self._node(arguments[0]), withRestrictions=self._list(facets)
            )
        said = {}
        if kind.endswith("Cardinality"):
            count, *arguments = arguments
            bound = kind.removesuffix("Cardinality").lower().replace("exact", "")
            key = bound + ("QualifiedCardinality" if arguments[1:] else "Cardinality")
            said[key[0].lower() + key[1:]] = f'"{count}"^^{term("xsd:nonNegativeInteger")}'
            key = "onDataRange" if keyword.startswith("Data") else "onClass"
        elif kind == "HasSelf":
            said[key] = f'"true"^^{term("xsd:boolean")}'
        elif kind not in ("SomeValuesFrom", "AllValuesFrom", "HasValue") or len(arguments) != 2:
            raise Unmapped
        if arguments[1:]:
            said[key] = self._node(arguments[1])
        return self._blank(
            type=term("owl:Restriction"), onProperty=self._role(arguments[0], keyword), **said
        )

    def _role(self, tree: Tree, keyword: str) -> str:
        """A property, which RDF can tell from other names only by its declaration."""
        node = self._node(tree)
        if isinstance(tree, str) and not node.startswith(f"<{NAMESPACES['owl']}"):
            sort = next(iter(_SORT.findall(keyword)), "Object")
            self._add(node, _TYPE, term(f"owl:{sort.replace('Data', 'Datatype')}Property"))
        return node

    def _list(self, items: list[str]) -> str:
        rest = term("rdf:nil")
        for item in reversed(items):
            rest = self._blank(first=item, rest=rest)
        return rest

    def _blank(self, **said: str) -> str:
        self._blanks += 1
        node = f"_:a{self._name}n{self._blanks}"
        for name, value in said.items():
            self._add(
                node, f"{'rdf' if name in ('type', 'first', 'rest') else 'owl'}:{name}", value
            )
        return node

    def _add(self, subject: str, predicate: str, value: str) -> None:
        self.lines.append(
            f"{subject} {predicate if predicate[0] == '<' else term(predicate)} {value} ."
        )


def _leaf(token: str) -> str:
    if token.startswith('"'):
        text, _, tail = token.rpartition('"')
        tail = f"^^{_leaf(tail[2:])}" if tail.startswith("^^") else tail
        return text.replace("\n", "\\n").replace("\r", "\\r") + f'"{tail}'
    if token.startswith(("<", "_:")):
        return token
    return f"<{SYSTEMS['SCTID'].namespace}{token[1:]}>" if token[0] == ":" else term(token)
