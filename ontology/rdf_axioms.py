"""OWL axioms from their triples (OWL 2 Mapping to RDF Graphs, section 3)."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator

import polars as pl

from medkin.ontology.functional import quoted
from medkin.ontology.functional_grammar import KIND
from medkin.ontology.identifiers import NAMESPACES

MAX_DEPTH = 100
MAX_EXPRESSION_CHARACTERS = 1_000_000  # blank nodes can be shared, and so double at each level

_BUILT_IN = "|".join(re.escape(NAMESPACES[name]) for name in ("owl", "rdf", "rdfs"))
_SWRL = "<http://www.w3.org/2003/11/swrl#"
_DATATYPE = re.compile(
    rf"<{re.escape(NAMESPACES['xsd'])}|<(?:{_BUILT_IN})(?:\w*Literal|real|rational)>"
)
_CLASS_AXIOMS = {
    "subClassOf": "SubClassOf",
    "equivalentClass": "EquivalentClasses",
    "disjointWith": "DisjointClasses",
}
_PROPERTY_AXIOMS = {
    "subPropertyOf": "Sub{}PropertyOf",
    "equivalentProperty": "Equivalent{}Properties",
    "propertyDisjointWith": "Disjoint{}Properties",
    "inverseOf": "Inverse{}Properties",
    "domain": "{}PropertyDomain",
    "range": "{}PropertyRange",
}
_INDIVIDUAL_AXIOMS = {"sameAs": "SameIndividual", "differentFrom": "DifferentIndividuals"}
_CHARACTERISTIC = re.compile(r"(Transitive|\w*[Ss]ymmetric|\w*[Rr]eflexive|\w*Functional)Property")
_LISTS = ("intersectionOf", "unionOf", "oneOf")
_FILLERS = ("someValuesFrom", "allValuesFrom", "hasValue", "onClass", "onDataRange")
_FACETS = ("minIn", "minEx", "maxIn", "maxEx", "length", "minLength", "maxLength", "pattern")
_CARDINALITY = re.compile(r"(min|max|)(?:[Qq]ualified)?[Cc]ardinality")
_NOT_LOGICAL = (
    *("label", "comment", "seeAlso", "isDefinedBy", "deprecated", "versionInfo", "versionIRI"),
    *("annotatedSource", "annotatedProperty", "annotatedTarget"),
)


class _Malformed(Exception):
    pass


def axioms_in(triples: pl.DataFrame) -> tuple[list[str], list[str]]:
    """The axioms in functional syntax, and the OWL triples that make up no axiom."""
    short = pl.col("predicate").str.extract(rf"^<(?:{_BUILT_IN}|{NAMESPACES['xsd']})(\w+)>$")
    built_in = triples.with_columns(predicate=short).filter(
        ~pl.col("predicate").is_in(_NOT_LOGICAL)
    )
    graph = _Graph(built_in)
    assertions = triples.filter(pl.col("predicate").is_in(list(graph.properties)))
    axioms, malformed = [], []
    for subject, predicate, object in pl.concat([built_in, assertions]).iter_rows():
        try:
            for axiom in graph.axioms(subject, predicate, object):
                if axiom.partition("(")[0] not in KIND:  # such as a transitive data property
                    raise _Malformed
                axioms.append(axiom)
        except _Malformed:
            malformed.append(f"{subject} {predicate} {object}")
    label = f"<{NAMESPACES['rdfs']}label>"
    names = triples.filter(pl.col("subject").is_in(list(graph.properties)), predicate=label)
    for subject, _, text in names.filter(pl.col("object").str.starts_with('"')).iter_rows():
        axioms.append(f"AnnotationAssertion({label} {subject} {_literal(text)})")
    return axioms, malformed


def _is_blank(term: str) -> bool:
    return term.startswith("_:")


def _local(term: str) -> str | None:
    """A built-in term's name."""
    found = re.fullmatch(rf"<(?:{_BUILT_IN})(\w+)>", term)
    return found[1] if found else None


class _Graph:
    def __init__(self, built_in: pl.DataFrame) -> None:
        self.about: dict[str, dict[str, str]] = defaultdict(dict)
        for subject, predicate, object in built_in.filter(
            pl.col("subject").str.starts_with("_:")
        ).iter_rows():
            self.about[subject][predicate] = object
        typed = built_in.filter(pl.col("predicate") == "type")

        def declared(name: str) -> set[str]:
            return set(typed.filter(pl.col("object").str.ends_with(f"#{name}>"))["subject"])

        self.datatypes = declared("Datatype")
        self.properties = dict.fromkeys(declared("DatatypeProperty"), "Data")
        self.properties |= dict.fromkeys(
            declared("ObjectProperty") | declared("TransitiveProperty"), "Object"
        )
        self.annotations = declared("AnnotationProperty") - self.properties.keys()
        self.written: dict[str, str] = {}

    def axioms(self, subject: str, predicate: str, object: str) -> Iterator[str]:
        term = self.expression
        if predicate == "type":
            yield from self._typed(subject, object)
        elif predicate == "equivalentClass" and self._is_data(subject):
            yield f"DatatypeDefinition({self._name(subject)} {term(object)})"
        elif predicate in _CLASS_AXIOMS:
            yield f"{_CLASS_AXIOMS[predicate]}({self._class(subject)} {self._class(object)})"
        elif predicate in _INDIVIDUAL_AXIOMS:
            yield f"{_INDIVIDUAL_AXIOMS[predicate]}({self._name(subject)} {self._name(object)})"
        elif predicate in self.properties:
            is_data = self.properties[predicate] == "Data"
            value = _literal(object) if is_data else self._name(object)
            yield f"{self.properties[predicate]}PropertyAssertion({predicate} {subject} {value})"
        elif predicate in _PROPERTY_AXIOMS:
            if subject in self.annotations or (predicate == "inverseOf" and _is_blank(subject)):
                return
            sort = "Data" if self._is_data(object) else self.properties.get(subject, "Object")
            yield f"{_PROPERTY_AXIOMS[predicate].format(sort)}({term(subject)} {term(object)})"
        elif predicate == "propertyChainAxiom":
            steps = self._list(object)
            chain = f"ObjectPropertyChain({' '.join(steps)})" if len(steps) > 1 else steps[0]
            yield f"SubObjectPropertyOf({chain} {term(subject)})"
        elif predicate == "disjointUnionOf":
            yield f"DisjointUnion({self._name(subject)} {' '.join(self._list(object))})"
        elif predicate == "hasKey":
            yield f"HasKey({term(subject)} ({' '.join(self._list(object))}) ())"
        elif predicate == "imports":
            yield f"Import({self._name(object)})"
        elif predicate in (*_LISTS, "complementOf") and not _is_blank(subject):  # as in OWL 1
            yield f"EquivalentClasses({subject} {self._described({predicate: object}, 0)})"
        elif predicate == "onProperty" and not _is_blank(subject):
            raise _Malformed

    def _typed(self, subject: str, type: str) -> Iterator[str]:
        name, about = _local(type), self.about.get(subject, {})
        members = about.get("members") or about.get("distinctMembers") or ""
        if type == f"{_SWRL}Imp>":
            raise _Malformed
        if name in (None, "Nothing"):
            if not type.startswith((_SWRL, f"<{NAMESPACES['skos']}")):
                yield f"ClassAssertion({self._class(type)} {subject})"
        elif name == "Class" and not _is_blank(subject):
            yield f"Declaration(Class({subject}))"
        elif trait := _CHARACTERISTIC.fullmatch(name or ""):
            sort = self.properties.get(subject, "Object")
            yield f"{trait[1]}{sort}Property({self.expression(subject)})"
        elif name in ("AllDisjointClasses", "AllDifferent", "AllDisjointProperties"):
            listed = self._list(members)
            keyword = {
                "AllDisjointClasses": "DisjointClasses",
                "AllDifferent": "DifferentIndividuals",
            }
            of_properties = f"Disjoint{self.properties.get(listed[0], 'Object')}Properties"
            if len(listed) > 1:
                yield f"{keyword.get(name or '', of_properties)}({' '.join(listed)})"
        elif name == "NegativePropertyAssertion":
            sort, target = (
                ("Data", "targetValue")
                if "targetValue" in about
                else ("Object", "targetIndividual")
            )
            parts = (
                about.get(key, "") for key in ("assertionProperty", "sourceIndividual", target)
            )
            yield f"Negative{sort}PropertyAssertion({' '.join(map(self.expression, parts))})"

    def expression(self, term: str, depth: int = 0) -> str:
        if not term or depth > MAX_DEPTH:
            raise _Malformed
        if not _is_blank(term):
            return term if term.startswith("<") else _literal(term)
        if term not in self.written:
            self.written[term] = ""  # so it stays if it is malformed or contains itself
            text = self._described(self.about[term], depth + 1, self._is_data(term))
            self.written[term] = text if len(text) <= MAX_EXPRESSION_CHARACTERS else ""
        if not self.written[term]:
            raise _Malformed
        return self.written[term]

    def _described(self, about: dict[str, str], depth: int, is_data: bool = False) -> str:
        def part(key: str) -> str:
            return self.expression(about.get(key, ""), depth)

        sort = "Data" if is_data else "Object"
        for key in _LISTS:
            if key in about:
                items = self._list(about[key], depth)
                sort = "Data" if items[0].startswith('"') else sort
                return f"{sort}{key[0].upper()}{key[1:]}({' '.join(items)})"
        for key, keyword in (
            ("complementOf", "ObjectComplementOf"),
            ("datatypeComplementOf", "DataComplementOf"),
            ("inverseOf", "ObjectInverseOf"),
        ):
            if key in about:
                return f"{keyword}({part(key)})"
        if "onDatatype" in about:
            facets = self._list(about.get("withRestrictions", ""), depth)
            return f"DatatypeRestriction({part('onDatatype')} {' '.join(facets)})"
        for key in about:
            if key.startswith(_FACETS):
                return f"<{NAMESPACES['xsd']}{key}> {part(key)}"
        role = part("onProperty")
        filler = next((about[key] for key in _FILLERS if key in about), "")
        is_data = self._is_data(filler) or self.properties.get(role) == "Data"
        sort = "Data" if is_data else "Object"
        for key in about:
            if key in _FILLERS[:3]:
                return f"{sort}{key[0].upper()}{key[1:]}({role} {part(key)})"
            if bound := _CARDINALITY.fullmatch(key):
                number = re.match(r'"\+?([0-9]+)"', about[key])
                if not number:
                    raise _Malformed
                of = self.expression(filler, depth) if filler else ""
                return f"{sort}{bound[1].title() or 'Exact'}Cardinality({number[1]} {role} {of})"
        part("hasSelf")
        return f"ObjectHasSelf({role})"

    def _list(self, head: str, depth: int = 0) -> list[str]:
        items: list[str] = []
        size = 0
        while _local(head) != "nil" or not items:
            cell = self.about.get(head, {})
            items.append(self.expression(cell.get("first", ""), depth))
            head, size = cell.get("rest", ""), size + len(items[-1])
            if len(items) > len(self.about) or size > MAX_EXPRESSION_CHARACTERS:
                raise _Malformed
        return items

    def _is_data(self, term: str) -> bool:
        return term.startswith('"') or term in self.datatypes or bool(_DATATYPE.match(term))

    def _class(self, term: str) -> str:
        if self._is_data(term):
            raise _Malformed
        return self.expression(term)

    def _name(self, term: str) -> str:
        if term.startswith('"'):
            raise _Malformed
        return term


def _literal(term: str) -> str:
    """From N-Triples, whose escapes functional syntax lacks."""
    if not term.startswith('"'):
        raise _Malformed
    end = term.rindex('"') + 1
    return quoted(json.loads(term[:end], strict=False)) + term[end:]
