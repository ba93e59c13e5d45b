"""A small ontology in OBO and in OWL, and views of a workspace to compare."""

import hashlib

from samples import TREE, obo, write

EXTRA = {
    4: ['synonym: "four" EXACT []', 'def: "The fourth." []', "xref: UMLS:C0000004"],
    5: ["relationship: RO:0002200 T:7"],
}

TURTLE = """
@prefix : <http://example.org/zoo#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
<http://example.org/zoo> a owl:Ontology .
:eats a owl:ObjectProperty .
:thing a owl:Class ; rdfs:label "thing"@en .
:animal a owl:Class ; rdfs:label "animal"@en ; rdfs:subClassOf :thing ; owl:disjointWith :plant .
:plant a owl:Class ; rdfs:label "plant"@en ; rdfs:subClassOf :thing .
:grass a owl:Class ; rdfs:label "grass"@en ; rdfs:subClassOf :plant .
:herb a owl:Class ; rdfs:label "herb"@en ; rdfs:subClassOf :plant .
:herbivore a owl:Class ; rdfs:label "herbivore"@en ; owl:equivalentClass [ a owl:Class ;
    owl:intersectionOf (:animal
        [ a owl:Restriction ; owl:onProperty :eats ; owl:someValuesFrom :plant ]) ] .
:cow a owl:Class ; rdfs:label "cow"@en, "vache"@fr ; :synonym "cattle" ;
    :HPO "0001300"^^xsd:integer ; :legs 4 ;
    rdfs:subClassOf :animal,
        [ a owl:Restriction ; owl:onProperty :eats ; owl:someValuesFrom :grass ] .
:goat a owl:Class ; rdfs:label "goat"@en ; rdfs:subClassOf [ a owl:Class ;
    owl:intersectionOf (:animal
        [ a owl:Restriction ; owl:onProperty :eats ; owl:someValuesFrom :herb ]) ] .
:cat a owl:Class ; rdfs:label "cat"@en ; rdfs:subClassOf :animal .
[] a owl:Axiom ; owl:annotatedSource :cat ; owl:annotatedProperty rdfs:subClassOf ;
    owl:annotatedTarget :animal ; rdfs:comment "seen" .
"""


def tree(folder, parents=TREE, extra=EXTRA):
    return obo(folder / "t.obo", "T", parents, extra)


def zoo(folder, text=TURTLE):
    return write(folder / "zoo.ttl", text)


def parents(ws, id):
    return [each.id for each in ws.show(id).parents]


def graph(ws):
    """The default graph, less its blank nodes, whose names change."""
    named = "SELECT ?s ?p ?o (lang(?o) AS ?l) { ?s ?p ?o FILTER(!isBlank(?s) && !isBlank(?o)) }"
    size = ws.sparql("SELECT (COUNT(*) AS ?n) { ?s ?p ?o }")[0]["n"]
    return {tuple(row[name] for name in "spol") for row in ws.sparql(named)} | {size}


def files(ws):
    return {
        path: path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest()
        for path in ws.path.rglob("*")
    }
