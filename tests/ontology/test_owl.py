import json

import pytest
import rdflib
from terminologies import current, is_a, labels, load, maps, read, rows

from medkin.ontology.errors import FileError
from medkin.ontology.identifiers import NAMESPACES

PREFIXES = "".join(f"@prefix {name}: <{iri}> .\n" for name, iri in NAMESPACES.items())
PIZZA = (
    PREFIXES
    + r"""@prefix : <http://example.org/2020/pizza.owl#> .
<http://example.org/2020/pizza.owl> a owl:Ontology ; owl:versionInfo "2" ;
    owl:imports <http://example.org/food> .
:Food a owl:Class ; rdfs:subClassOf owl:Thing ; rdfs:label "Essen"@de, "A \"food\"\tü"@en .
:Thin_base rdfs:subClassOf :Food ; oboInOwl:hasDbXref "SNOMEDCT_US:255620007", "not a code" ;
    oboInOwl:hasAlternativeId "PIZZA:Crust" .
:Pizza a owl:Class ; rdfs:subClassOf :Food,
    [ a owl:Restriction ; owl:onProperty obo:BFO_0000051 ; owl:someValuesFrom :Thin_base ],
    [ a owl:Restriction ; owl:onProperty :topping ; owl:allValuesFrom :Food ] .
:Plain a owl:Class ; owl:equivalentClass [ owl:intersectionOf ( :Pizza [ owl:complementOf :Food ] ) ] .
:Old a owl:Class ; owl:deprecated true ; obo:IAO_0100001 :Pizza .
"""  # noqa: E501
)


def rdf_xml(body, doctype=""):
    spaces = " ".join(f'xmlns:{name}="{NAMESPACES[name]}"' for name in ("rdf", "rdfs", "owl"))
    return f'<?xml version="1.0"?>\n{doctype}<rdf:RDF {spaces}>\n{body}\n</rdf:RDF>\n'


@pytest.mark.parametrize("syntax", ["turtle", "xml", "nt"])
def test_one_ontology_in_three_syntaxes(syntax):
    text = rdflib.Graph().parse(data=PIZZA).serialize(format=syntax)
    found = read("anything.owl", text)
    assert rows(found.vocabularies, "vocabulary", "version") == {("PIZZA", "2")}
    assert labels(found) == {
        "PIZZA:Food": 'A "food"\tü',
        "PIZZA:Thin_base": "Thin base",
        "PIZZA:Pizza": "Pizza",
        "PIZZA:Plain": "Plain",
        "PIZZA:Old": "Old",
    }
    assert rows(found.terms, "text", "kind", "language") == {("Essen", "synonym", "de")}
    assert {" ".join(row) for row in rows(found.relations, "subject", "predicate", "object")} == {
        "PIZZA:Thin_base rdfs:subClassOf PIZZA:Food",
        "PIZZA:Pizza rdfs:subClassOf PIZZA:Food",
        "PIZZA:Plain rdfs:subClassOf PIZZA:Pizza",
        "PIZZA:Pizza BFO:0000051 PIZZA:Thin_base",
    }
    assert maps(found) == {
        ("PIZZA:Thin_base", "xref", "SCTID:255620007"),
        ("PIZZA:Thin_base", "xref", "not a code"),
        ("PIZZA:Crust", "replaced-by", "PIZZA:Thin_base"),
        ("PIZZA:Old", "replaced-by", "PIZZA:Pizza"),
    }
    assert found.concepts.filter(active=False)["id"].to_list() == ["PIZZA:Old"]
    assert "food, which was not fetched" in found.remarks[0]
    assert len(found.triples) == len(rdflib.Graph().parse(data=PIZZA))


def test_blank_nodes_are_stable_and_belong_to_their_file():
    def blanks(text):
        return [x for x in read("a.ttl", text).triples["subject"] if x.startswith("_:")]

    assert blanks(PIZZA) == blanks(PIZZA) != []
    assert not set(blanks(PIZZA)) & set(blanks(PIZZA + "# another file\n"))


def test_skos():
    text = """@prefix t: <http://example.org/thesaurus/> .
    t:a a skos:Concept ; skos:prefLabel "Top" ; skos:narrower t:b .
    t:c skos:broader t:b ; skos:altLabel "Also" ; skos:broadMatch <http://snomed.info/id/22298006> ;
        skos:closeMatch obo:HP_0001250 ."""
    found = current("a.ttl", PREFIXES + text)
    assert is_a(found) == {("t:b", "t:a"), ("t:c", "t:b")}
    assert rows(found.terms, "concept", "text") == {("t:c", "Also")}
    assert maps(found) == {("t:c", "broad", "SCTID:22298006"), ("t:c", "approximate", "HP:0001250")}


def test_a_file_of_mappings_alone_is_no_vocabulary():
    found = read("a.ttl", PREFIXES + "obo:HP_0000001 skos:exactMatch obo:MONDO_0000001 .")
    assert maps(found) == {("HP:0000001", "exact", "MONDO:0000001")}
    assert found.vocabularies.is_empty()


def test_the_neuro_ontology(data):
    path = data / "ontologies" / "neo.owl"
    found, graph = load(path), rdflib.Graph().parse(path, format="xml")
    iri = dict(rows(found.concepts, "id", "iri"))
    assert len(iri) == 1610
    assert {(iri[a], iri[b]) for a, b in is_a(found)} == {
        (str(a), str(b)) for a, b in graph.subject_objects(rdflib.RDFS.subClassOf)
    }
    assert labels(found)["NEO:tremor_resting"] == "tremor resting"
    assert {("NEO:dystonia", "NEO:hyperkinesia"), ("NEO:dystonia-cdbb18", "NEO:disease")} < is_a(
        found
    )
    assert len(found.mappings) == 188 + 1606 + 743
    assert {"HP:0001332", "SCTID:15802004", "UMLS:C4082299:", "HP:00004373"} < {
        *found.mappings["object"]
    }


def test_the_neuro_ontologys_own_annotations():
    neo = "http://www.semanticweb.org/danielhier/ontologies/2019/3/untitled-ontology-57"
    text = f"""<{neo}#tic> a owl:Class ; <{neo}/synonym_3> "twitch" ; <{neo}#Example_1> "a blink" ;
        rdfs:isDefinedBy "A sudden movement." ; <{neo}#HPO> 100033 ."""
    found = current("neo.ttl", PREFIXES + text)
    assert rows(found.terms, "text", "kind") == {
        ("twitch", "synonym"),
        ("a blink", "comment"),
        ("A sudden movement.", "definition"),
    }
    assert maps(found) == {("NEO:tic", "xref", "HP:0100033")}


def test_proteges_entities_load():
    doctype = f'<!DOCTYPE rdf:RDF [ <!ENTITY obo "{NAMESPACES["obo"]}" > ]>'
    body = "".join(f'<owl:Class rdf:about="&obo;EX_{n}"/>' for n in range(40_000))
    assert len(read("a.owl", rdf_xml(body, doctype)).concepts) == 40_000


def test_entities_neither_explode_nor_read_files(tmp_path):
    nested = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    body = '<owl:Class rdf:about="urn:x:a"><rdfs:label>&e10;</rdfs:label></owl:Class>'
    with pytest.raises(FileError, match="entities that expand"):
        read("a.owl", rdf_xml(body, f'<!DOCTYPE r [<!ENTITY e0 "ha">{nested}]>'))
    (tmp_path / "secret").write_text("secret")
    external = f'<!DOCTYPE r [<!ENTITY e10 SYSTEM "{(tmp_path / "secret").as_uri()}">]>'
    with pytest.raises(FileError, match="e10"):
        read("a.owl", rdf_xml(body, external))


OWL_XML = """<Ontology xmlns="http://www.w3.org/2002/07/owl#" ontologyIRI="http://example.org/zoo">
<Prefix name="" IRI="http://example.org/zoo#"/>
<SubClassOf><Class IRI="#Cat"/><Class abbreviatedIRI=":Pet"/></SubClassOf>
<SubClassOf><Class IRI="#Cat"/>
  <ObjectMinCardinality cardinality="4"><ObjectProperty IRI="#leg"/></ObjectMinCardinality>
</SubClassOf>
<AnnotationAssertion><AnnotationProperty abbreviatedIRI="rdfs:label"/>
  <IRI>#Cat</IRI><Literal xml:lang="en">A cat</Literal></AnnotationAssertion>
</Ontology>"""


def test_owl_xml():
    found = current("a.owl", OWL_XML)
    assert labels(found) == {"ZOO:Cat": "A cat", "ZOO:Pet": "Pet"}
    assert is_a(found) == {("ZOO:Cat", "ZOO:Pet")}
    (axiom,) = found.axioms["text"].str.replace_all("http://example.org/zoo", "")
    assert axiom == "SubClassOf(<#Cat> ObjectMinCardinality(4 <#leg>))"


def test_obo_graphs_metadata():
    successor = {"pred": f"{NAMESPACES['obo']}IAO_0100001", "val": "EX:2"}
    meta = {"deprecated": True, "basicPropertyValues": [successor]}
    meta["synonyms"] = [{"pred": f"has{x}Synonym", "val": x} for x in ("Exact", "Broad")]
    meta |= {"definition": {"val": "Defined."}, "xrefs": [{"val": "MSH:D1"}]}
    graphs = {"graphs": [{"nodes": [{"id": "EX:1", "type": "CLASS", "meta": meta}]}]}
    found = read("a.json", json.dumps(graphs))
    assert rows(found.concepts, "id", "active") == {("EX:1", False)}
    assert maps(found) == {("EX:1", "replaced-by", "EX:2"), ("EX:1", "xref", "MESH:D1")}
    kinds = {("Exact", "synonym"), ("Broad", "broad"), ("Defined.", "definition")}
    assert rows(found.terms, "text", "kind") == kinds


def test_a_definition_with_a_lost_restriction_is_not_sufficient():
    definition = {"definedClassId": "EX:2", "genusIds": ["EX:1"], "restrictions": [None]}
    nodes = [{"id": "EX:2", "type": "CLASS"}]
    graphs = {"graphs": [{"nodes": nodes, "logicalDefinitionAxioms": [definition]}]}
    assert read("a.json", json.dumps(graphs)).axioms["text"][0].startswith("SubClassOf(")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.owl", "", "is empty"),
        ("a.owl", rdf_xml('<owl:Class rdf:about="urn:x:a"/>')[:-11], "line 4: is truncated"),
        ("a.owl", rdf_xml(""), "no triples"),
        ("a.owl", "Prefix: : <urn:x:>\nOntology: <urn:x>", "Manchester"),
        ("a.ttl", PIZZA[:-20], r"line \d+: is truncated"),
        ("a.ttl", "<urn:x:a> <urn:x:b> <urn:x:c> .", "no OWL classes"),
        ("a.owl", OWL_XML[:-30], "line 8: is truncated"),
        ("a.owl", OWL_XML.replace('":Pet', '"no:Pet'), "line 3: the prefix 'no'"),
        ("a.owl", OWL_XML.replace('<Class abbreviatedIRI=":Pet"/>', ""), "line 3: .* lacks"),
        ("a.json", '{"graphs": [{"nodes": [', "line 1: is truncated"),
        ("a.json", '{"graphs": [{"nodes": [{}]}]}', "lacks 'id'"),
        ("a.json", '{"graphs": [{"nodes": 1}]}', "wrong type"),
        ("a.json", '{"graphs": []}', "no OWL classes"),
    ],
)
def test_malformed(name, text, message):
    with pytest.raises(FileError, match=f"{name}.*{message}"):
        read(name, text)
