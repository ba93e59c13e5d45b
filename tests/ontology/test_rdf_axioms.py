# ruff: noqa: E501 - one case a line
import polars as pl
import pyoxigraph as ox
import pytest

from medkin.ontology.functional import parse_axioms
from medkin.ontology.identifiers import NAMESPACES
from medkin.ontology.rdf_axioms import axioms_in
from medkin.ontology.tables import TRIPLES


def translated(turtle):
    head = "".join(f"@prefix {name}: <{iri}> ." for name, iri in {**NAMESPACES, "": "x:"}.items())
    quads = ox.parse(
        f"{head} :p a owl:DatatypeProperty . :r a owl:ObjectProperty . {turtle} .",
        ox.RdfFormat.TURTLE,
    )
    rows = [tuple(map(str, quad.triple)) for quad in quads]
    axioms, malformed = axioms_in(pl.DataFrame(rows, TRIPLES, orient="row"))
    document = parse_axioms(axioms)
    texts = (a.replace(NAMESPACES["xsd"], "xsd:") for a in document.written(document.statements))
    return [text.replace("<x:", "").replace("<", "").replace(">", "") for text in texts], malformed


@pytest.mark.parametrize(
    ("turtle", "axiom"),
    [
        (":A owl:equivalentClass [owl:intersectionOf (:B [owl:onProperty :r; owl:someValuesFrom :C])]", "EquivalentClasses(A ObjectIntersectionOf(B ObjectSomeValuesFrom(r C)))"),
        ("[owl:onProperty :r; owl:hasValue :i] rdfs:subClassOf :A", "SubClassOf(ObjectHasValue(r i) A)"),
        (":A rdfs:subClassOf [owl:onProperty :p; owl:hasValue 5]", 'SubClassOf(A DataHasValue(p "5"^^xsd:integer))'),
        (":A rdfs:subClassOf [owl:onProperty [owl:inverseOf :r]; owl:allValuesFrom :B]", "SubClassOf(A ObjectAllValuesFrom(ObjectInverseOf(r) B))"),
        (":A rdfs:subClassOf [owl:onProperty :r; owl:minQualifiedCardinality 2; owl:onClass :B]", "SubClassOf(A ObjectMinCardinality(2 r B))"),
        (":A rdfs:subClassOf [owl:onProperty :p; owl:cardinality 1]", "SubClassOf(A DataExactCardinality(1 p))"),
        (":p rdfs:range [a rdfs:Datatype; owl:onDatatype xsd:int; owl:withRestrictions ([xsd:minInclusive 1])]", 'DataPropertyRange(p DatatypeRestriction(xsd:int xsd:minInclusive "1"^^xsd:integer))'),
        (":A owl:unionOf (:B :C)", "EquivalentClasses(A ObjectUnionOf(B C))"),
        ("[a owl:AllDisjointClasses; owl:members (:A :B :C)]", "DisjointClasses(A B C)"),
        (":r owl:propertyChainAxiom (:r :s)", "SubObjectPropertyOf(ObjectPropertyChain(r s) r)"),
        (":r a owl:ReflexiveProperty", "ReflexiveObjectProperty(r)"),
        (":p rdfs:domain :A", "DataPropertyDomain(p A)"),
        (':i :p "a\\nb"; :note "x"', 'DataPropertyAssertion(p i "a\nb")'),
        (":n a owl:AnnotationProperty; rdfs:domain :A . :i a :A", "ClassAssertion(A i)"),
    ],
)  # fmt: skip
def test_each_pattern_gives_its_axiom(turtle, axiom):
    assert translated(turtle) == ([axiom], [])


@pytest.mark.parametrize(
    "turtle",
    [
        ":A rdfs:subClassOf [owl:onProperty :r]",
        ":A rdfs:subClassOf _:x . _:x owl:complementOf _:x",
        ":A rdfs:subClassOf [owl:unionOf _:l] . _:l rdf:first :B; rdf:rest _:l",
        ':A rdfs:subClassOf "B"',
        ":p a owl:InverseFunctionalProperty",
        ":A rdfs:subClassOf _:0" + "".join(f". _:{n} owl:unionOf (_:{n + 1} _:{n + 1})" for n in range(60)) + ". _:60 owl:complementOf :B",
        ":A rdfs:subClassOf _:0" + "".join(f". _:{n} owl:unionOf (_:{n + 1})" for n in range(3000)),
    ],
    ids=range(7),
)  # fmt: skip
def test_what_makes_no_axiom_is_reported(turtle):
    axioms, malformed = translated(turtle)
    assert (axioms, len(malformed)) == ([], 1)
