import pyoxigraph as ox
import pytest
from curated import graph, parents, tree, zoo
from samples import write

from medkin import ConflictError, InputError
from medkin.kg.sparql import prefixes

pytestmark = pytest.mark.filterwarnings("ignore::medkin.MedkinWarning")

UPDATES = {
    "INSERT DATA { T:5 skos:altLabel 'five' }": ["create exact synonym 'five' for T:5"],
    "DELETE DATA { T:4 skos:altLabel 'four', 'absent' }": ["remove synonym 'four' for T:4"],
    "delete { ?c rdfs:subClassOf T:2 } insert { ?c rdfs:subClassOf T:7 } "
    "where { ?c RO:0002200 [] }": ["move T:5 from T:2 to T:7"],
    "DELETE { T:5 rdfs:label ?l } INSERT { T:5 rdfs:label 'V' } WHERE { T:5 rdfs:label ?l }": [
        "rename T:5 from 't 5' to 'V'"
    ],
    "DELETE WHERE { ?c oboInOwl:hasDbXref ?x } ; DELETE WHERE { ?c RO:0002200 ?x } ;": [
        "delete mapping T:4 oboInOwl:hasDbXref UMLS:C0000004",
        "delete edge T:5 RO:0002200 T:7",
    ],
    "INSERT DATA { T:6 skos:exactMatch HP:0001250 ; RO:0002200 T:3 ; "
    "dcterms:date '2020'^^xsd:gYear }": [
        "create edge T:6 RO:0002200 T:3",
        "create annotation T:6 dcterms:date '2020'^^<http://www.w3.org/2001/XMLSchema#gYear>",
        "create mapping T:6 skos:exactMatch HP:0001250",
    ],
    "INSERT DATA { T:6 rdfs:comment '}; LOAD' } # ; CLEAR ALL\n"
    "; INSERT { T:7 rdfs:comment ?c } WHERE { T:6 rdfs:comment ?c }": [
        "add comment '}; LOAD' to T:6",
        "add comment '}; LOAD' to T:7",
    ],
    "INSERT DATA { T:6 rdfs:comment 'x' } ; DELETE DATA { T:6 rdfs:comment 'x' }": [],
    "": [],
}


@pytest.fixture
def t(ws, tmp_path):
    ws.load(tree(tmp_path))
    return ws


def stated(rows):
    return {tuple(map(str, row))[:3] for row in rows if "medkin" not in str(row[1])}


@pytest.mark.parametrize("update", UPDATES, ids=range(len(UPDATES)))
def test_an_update_is_a_change_set_with_the_standard_effect(t, update):
    def everything():
        document = t.sparql_document("CONSTRUCT WHERE { ?s ?p ?o }", ["application/n-triples"])
        return list(ox.parse(document.content, ox.RdfFormat.N_TRIPLES))

    plain = ox.Store()
    plain.extend(everything())
    plain.update(update, prefixes=prefixes(t.current()))
    assert t.update(update).statements == UPDATES[update]
    assert stated(everything()) == stated(plain)


def test_creating_and_obsoleting(t):
    t.edit(
        "PREFIX ex: <http://ex.org/> "
        "INSERT DATA { ex:a a owl:Class; rdfs:label 'A'@en; rdfs:subClassOf T:6 }"
    )
    assert (t.show("http://ex.org/a").id, parents(t, "A")) == ("T:a", ["T:6"])
    assert t.sparql("ASK { <http://ex.org/a> rdfs:label 'A'@en }")
    done = t.update("INSERT DATA { T:6 owl:deprecated true ; dcterms:isReplacedBy T:5 }")
    assert (done.statements, parents(t, "A")) == (["obsolete T:6 with replacement T:5"], ["T:5"])


def test_own_triples_are_matched_as_the_store_spells_them(ws, tmp_path):
    ws.load(zoo(tmp_path))
    ws.update("DELETE WHERE { ?c ZOO:HPO ?code } ; INSERT DATA { ZOO:cat ZOO:synonym 'puss' }")
    assert (ws.show("cow").mappings, ws.search("puss")[0].id) == ([], "ZOO:cat")
    assert ws.sparql("ASK { ZOO:cat ZOO:synonym 'puss' FILTER NOT EXISTS { ?c ZOO:HPO ?code } }")


def test_much_data(t):
    t.update(
        "INSERT DATA {" + "".join(f"T:6 skos:altLabel 'a {n}.' .\n" for n in range(2500)) + "}"
    )
    assert len(t.show("T:6").terms) == 2500


def test_only_ontology_content_can_change(t, tmp_path):
    t.load(write(tmp_path / "c/conditions.csv", "patient_id,system,code", "p1,T,5"))
    before = graph(t)
    for update, message in {
        f"LOAD <{(tmp_path / 't.obo').as_uri()}>": "LOAD is refused",
        "CLEAR ALL": "CLEAR is refused",
        "WITH mk:history DELETE { ?s ?p ?o } WHERE { ?s ?p ?o }": "WITH is refused",
        "INSERT DATA { GRAPH mk:history { T:1 rdfs:comment 'x' } }": "Named graphs",
        "DELETE WHERE { ?p mk:hasCondition ?c }": "Only ontology content",
        "INSERT { T:1 rdfs:seeAlso ?p } WHERE { ?p a mk:Patient }": "Only ontology content",
        "DELETE WHERE { T:1 mk:depth ?d }": "Only ontology content",
        "DELETE DATA { T:6 a owl:Class }": "owl:deprecated",
        "DELETE WHERE { T:6 rdfs:label ?l }": "needs a label",
        "INSERT DATA { T:6 rdfs:subClassOf [] }": "Blank nodes",
        "INSERT DATA { <http://ex.org/a> rdfs:comment 'x' }": "is no concept",
        "INSERT DATA { T:6 rdfs:comment ?x }": "no variables",
        "INSERT DATA {\n T:6 rdfs:comment }": "line 2",
        "INSERT { T:6 rdfs:comment 'x' } WHERE { SERVICE ?endpoint {} }": "SERVICE is refused",
        "INSERT DATA { T:1 rdfs:subClassOf T:6 }": "cycle",
    }.items():
        with pytest.raises((InputError, ConflictError), match=message):
            t.update(update)
    assert graph(t) == before
