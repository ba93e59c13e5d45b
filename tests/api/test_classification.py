import gzip
import json
import os
import re
import shutil

import pytest
from samples import obo, write

import medkin
from medkin.ontology.synthetic import write_release

# 4 is an inflammation (2) in a part (6) of the heart (5), so it is heart disease (3).
PARENTS = {1: [], 2: [1], 3: [1], 4: [2], 5: [], 6: [], 7: [3]}
LOGIC = {
    3: ["intersection_of: X:1", "intersection_of: site X:5"],
    4: ["relationship: site X:6"],
    6: ["relationship: part_of X:5"],
    7: [
        "\n[Typedef]\nid: site\nname: finding site\ntransitive_over: part_of",
        "\n[Typedef]\nid: part_of\nname: part of",
    ],
}
INFERRED = "SELECT ?a ?b { GRAPH mk:inferred { ?a rdfs:subClassOf ?b } }"
TURTLE = """@prefix : <http://purl.obolibrary.org/obo/X_> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
:2 rdfs:subClassOf :1 . :7 rdfs:subClassOf :3 . :5 a owl:Class .
:3 rdfs:subClassOf :1 ; owl:equivalentClass
  [ owl:intersectionOf (:1 [ owl:onProperty :site ; owl:someValuesFrom :5 ]) ] .
:4 rdfs:subClassOf :2, [ owl:onProperty :site ; owl:someValuesFrom :6 ] .
:6 a owl:Class ; rdfs:subClassOf [ owl:onProperty :part ; owl:someValuesFrom :5 ] .
:site a owl:ObjectProperty ; owl:propertyChainAxiom (:site :part) ."""
FUNCTIONAL = """Prefix(:=<http://purl.obolibrary.org/obo/X_>) Ontology(
SubClassOf(:2 :1) SubClassOf(:7 :3) SubClassOf(:3 :1)
EquivalentClasses(:3 ObjectIntersectionOf(:1 ObjectSomeValuesFrom(:site :5)))
SubClassOf(:4 ObjectIntersectionOf(:2 ObjectSomeValuesFrom(:site :6)))
SubClassOf(:6 ObjectSomeValuesFrom(:part :5))
SubObjectPropertyOf(ObjectPropertyChain(:site :part) :site))"""
BEYOND_EL = """Prefix(:=<urn:x:>) Ontology(Import(<urn:x:other>)
SubClassOf(:A ObjectUnionOf(:B :C)) SubClassOf(:B :D) SubClassOf(:C :D)
SubClassOf(:E ObjectIntersectionOf(:D)))"""

needs_java = pytest.mark.skipif(not shutil.which("java"), reason="HermiT needs Java")


def edges_in(path):
    pairs = re.findall(r"^SubClassOf\(<(.*?)> <(.*?)>\)$", path.read_text(), re.MULTILINE)
    return {tuple(re.split("[/_:]", iri)[-1] for iri in pair) for pair in pairs}


@pytest.fixture
def heart(tmp_path):
    return obo(tmp_path / "x.obo", "X", PARENTS, LOGIC)


@pytest.mark.parametrize("name", ["x.obo", "x.ttl", "x.ofn"])
def test_each_format_gives_one_taxonomy_as_a_file_and_loaded(ws, tmp_path, heart, name):
    texts = {"x.ttl": TURTLE, "x.ofn": FUNCTIONAL}
    source = write(tmp_path / name, texts[name]) if name in texts else heart
    expected = {tuple(pair) for pair in ("21", "31", "42", "43", "73")}
    assert ws.classify(source, tmp_path / "out.ofn").complete
    assert edges_in(tmp_path / "out.ofn") == expected
    assert not ws.path.exists()
    ws.load(source)
    assert ws.classify(output=tmp_path / "again.ofn").inferred == 1
    assert edges_in(tmp_path / "again.ofn") == expected


def test_inferred_edges_feed_everything_and_follow_the_source(ws, heart):
    ws.load(heart)
    assert ws.compare("X:4", "X:7").lcs == "X:1"
    ws.classify()
    assert ws.compare("X:4", "X:7").lcs == "X:3"
    assert ws.ecl("< X:3").ids == ["X:4", "X:7"]
    assert ws.sparql("ASK { X:4 rdfs:subClassOf X:3 }")
    assert [(row["a"][-1], row["b"][-1]) for row in ws.sparql(INFERRED)] == [("4", "3")]
    ws.load(obo(heart, "X", PARENTS, LOGIC | {4: [], 2: ["relationship: site X:5"]}))
    assert [(row["a"][-1], row["b"][-1]) for row in ws.sparql(INFERRED)] == [("2", "3")]
    assert ws.unclassify() == ["X"]
    assert not ws.sparql(INFERRED)
    assert ws.ecl("< X:3").ids == ["X:7"]


def test_explain_names_a_minimal_set_with_labels(ws, heart, cli):
    ws.load(heart)
    assert sorted(axiom.text for axiom in ws.explain("X:4", "x 3").axioms) == [
        "'finding site' o 'part of' SubPropertyOf 'finding site'",
        "'x 2' SubClassOf 'x 1'",
        "'x 3' EquivalentTo 'x 1' and ('finding site' some 'x 5')",
        "'x 4' SubClassOf 'finding site' some 'x 6'",
        "'x 4' SubClassOf 'x 2'",
        "'x 6' SubClassOf 'part of' some 'x 5'",
    ]
    assert ws.explain("X:3", "X:4").entailed is False
    assert "6. " in cli(ws, "explain", "X:4", "X:3", "--file", heart).out


def test_an_unsatisfiable_class_keeps_its_parents_and_is_explained(ws, heart):
    ws.load(obo(heart, "X", PARENTS, LOGIC | {2: ["disjoint_from: X:3"]}))
    with pytest.warns(medkin.MedkinWarning, match="1 unsatisfiable"):
        assert ws.classify().unsatisfiable == ["X:4"]
    assert ws.ecl(">! X:4").ids == ["X:2"]
    assert len(ws.explain("X:4").axioms) == 7


def test_beyond_el_is_incomplete_and_unknown_not_false(ws, tmp_path, cli):
    source = write(tmp_path / "dl.ofn", BEYOND_EL)
    run = cli(ws, "classify", source, "--format", "json")
    assert json.loads(run.out)["unsupported_counts"] == {"Import": 1, "ObjectUnionOf": 1}
    assert "incomplete" in run.err
    assert ws.explain(":A", ":D", file=source).entailed is None
    assert cli(ws, "classify", source, "--output", source).code == 1


@needs_java
def test_hermit_goes_beyond_el_within_its_time(ws, tmp_path):
    source = write(tmp_path / "dl.ofn", BEYOND_EL)
    with pytest.warns(medkin.MedkinWarning, match="1 Import"):
        ws.classify(source, tmp_path / "out.ofn", reasoner="hermit")
    assert edges_in(tmp_path / "out.ofn") == {tuple(pair) for pair in ("AD", "BD", "CD", "ED")}
    with pytest.raises(medkin.InputError, match=r"did not finish in 0\.01 s"):
        ws.classify(source, reasoner="hermit", timeout=0.01)


def test_the_output_may_be_a_link_or_a_pipe(ws, heart, tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "real")
    ws.classify(heart, tmp_path / "link")
    os.mkfifo(tmp_path / "pipe")
    with os.fdopen(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)) as pipe:
        ws.classify(heart, tmp_path / "pipe")
        assert pipe.read() == (tmp_path / "real").read_text()


def test_hermit_without_java_says_so(ws, heart, monkeypatch):
    monkeypatch.setenv("PATH", "")
    ws.load(heart)
    with pytest.raises(medkin.MedkinError, match="needs Java"):
        ws.classify(reasoner="hermit")
    assert ws.unclassify() == []


def test_the_snomed_test_release(ws, data, tmp_path):
    with gzip.open(data / "conformance" / "snomed-test-classified.tsv.gz", "rt") as rows:
        expected = {tuple(re.findall(r"\d{6,}", row)) for row in rows} - {()}
    assert len(expected) == 3163
    ws.load(data / "ontologies" / "snomed-test-release.zip")
    before = ws.ecl("<< 10200004").ids
    assert len(before) == 310
    assert ws.classify(output=tmp_path / "out.ofn").complete
    assert edges_in(tmp_path / "out.ofn") == expected
    query = "SELECT ?a ?b { ?a rdfs:subClassOf ?b }"
    held = {tuple(iri.rpartition("/")[2] for iri in row.values()) for row in ws.sparql(query)}
    attributes = {id.partition(":")[2] for id in ws.ecl("<< 410662002").ids}
    assert expected <= held
    assert {child for child, _ in held - expected} <= attributes
    ws.unclassify()
    assert ws.ecl("<< 10200004").ids == before


def test_a_release_without_owl_axioms_classifies_from_its_relationships(ws, tmp_path):
    for axioms in (True, False):
        write_release(tmp_path / str(axioms), concepts=300, axioms=axioms)
        ws.classify(tmp_path / str(axioms), tmp_path / f"{axioms}.ofn")
    assert edges_in(tmp_path / "True.ofn") <= edges_in(tmp_path / "False.ofn")
    assert len(edges_in(tmp_path / "True.ofn")) > 300


def test_the_json_api(ws, heart, server):
    ws.load(heart)
    served = server(ws)
    assert served.reader.post("/api/classify").status_code == 403
    assert served.client.post("/api/classify", json={"file": str(heart)}).is_client_error
    assert served.client.post("/api/classify").json()["inferred"] == 1
    page = served.reader.get("/api/ecl", params={"expression": "<< X:3", "offset": 1, "limit": 1})
    assert (page.json(), page.headers["Medkin-Total"]) == ([{"id": "X:4", "label": "x 4"}], "3")
    assert served.reader.post("/api/ecl", json={"expression": "<<"}).status_code == 400
    assert served.reader.get("/api/explain", params={"sub": "X:4", "super": "X:3"}).json()[
        "entailed"
    ]
    long = served.reader.post("/api/ecl", json={"expression": " OR ".join(["X:4"] * 200)})
    assert long.json() == page.json()
    assert served.client.delete("/api/classify").json() == ["X"]
