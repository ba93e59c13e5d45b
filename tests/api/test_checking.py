from importlib.resources import files

import pytest
from curated import TURTLE, tree, zoo
from samples import TREE, write

from medkin import ConflictError, FileError
from medkin.kg.shapes import by_own_shapes, by_shapes

SHAPES = """
@prefix sh: <http://www.w3.org/ns/shacl#> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
<Defined> sh:targetClass owl:Class ;
    sh:property [ sh:path skos:definition ; sh:minCount 1 ; sh:message "Define it." ] .
"""


def found(findings):
    return {(each.level, each.category, *each.concepts) for each in findings}


def test_each_structural_fault(ws, tmp_path):
    parents = TREE | {6: [4, 1], 8: [], 9: [10, 1], 10: [9], 11: [], 12: [11, 1], 13: [1]}
    extra = {
        2: ["xref: UMLS:C0000001", "xref: UMLS:C1", "xref: ICD10CM:E11.9"],
        3: ["xref: UMLS:C0000001", "relationship: RO:0002200 T:11"],
        11: ["is_obsolete: true"],
        5: ["disjoint_from: T:2"],
    }
    path = tree(tmp_path, parents, extra)
    path.write_text(path.read_text().replace("name: t 13", "name: T 7"))
    ws.load(path)
    faults = {
        ("error", "cycle", "T:10", "T:9"),
        ("error", "duplicate-label", "T:13", "T:7"),
        ("error", "malformed-code", "T:2"),
        ("error", "obsolete-use", "T:3", "T:11"),
        ("error", "obsolete-use", "T:12", "T:11"),
        ("error", "unsatisfiable", "T:5"),
        ("warning", "duplicate-code", "T:2", "T:3"),
        ("warning", "orphan", "T:8"),
        ("warning", "redundant-is-a", "T:6", "T:1"),
    }
    assert found(ws.check()) == faults
    assert found(ws.check(mono_hierarchy="t")) - faults == {
        ("error", "several-parents", "T:4", "T:2", "T:3"),
        ("error", "several-parents", "T:6", "T:1", "T:4"),
        ("error", "several-parents", "T:9", "T:1", "T:10"),
    }
    assert ws.edit("create synonym 'old errors do not block this' for T:2").accepted


def test_the_neuro_ontology(ws, data):
    ws.load(data / "ontologies/neo.owl")
    findings = ws.check()

    def values(category):
        return {each.value for each in findings if each.category == category}

    assert [len(each.concepts) for each in findings if each.category == "cycle"] == [3]
    assert sum(value.startswith("UMLS") for value in values("duplicate-code")) == 4
    assert values("malformed-code") == {"UMLS:C4082299:", "HP:00004373", "HP:01000022"}
    assert values("duplicate-label") == {"dystonia"}


def test_kept_rules_refuse_edits(ws, tmp_path):
    ws.load(tree(tmp_path))
    shapes = write(tmp_path / "defined.ttl", SHAPES)
    assert len(ws.check(shapes=shapes)) == 6
    assert ws.check() == []
    assert ws.rules(shapes=shapes, mono_hierarchy="T").shapes == ["defined.ttl"]
    for statement, reason in {
        "remove definition for T:4": "T:4: Define it",
        "create T:8 'eight' under T:7": "T:8: Define it",
        "add parent T:7 to T:5": "several parents",
    }.items():
        with pytest.raises(ConflictError, match=reason):
            ws.edit(statement)
    assert (
        ws.edit(["create T:8 'eight' under T:7", "add definition 'Eight.' to T:8"]).findings == []
    )
    assert ws.rules(drop=["defined.ttl", "T"]).mono_hierarchies == []
    assert ws.edit("add parent T:7 to T:5").accepted


def test_shapes_see_literals_as_written_and_may_query(ws, tmp_path):
    ws.load(zoo(tmp_path))
    shapes = """@prefix sh: <http://www.w3.org/ns/shacl#> . @prefix : <http://example.org/zoo#> .
    :Code sh:targetSubjectsOf :HPO ; sh:property [ sh:path :HPO ; sh:pattern "^[0-9]{7}$" ] ;
        sh:sparql [ sh:select
            "SELECT $this { $this <http://example.org/zoo#legs> ?n FILTER(?n = 4) }" ;
            sh:message "Four legs." ] ."""
    findings = ws.check(shapes=write(tmp_path / "s.ttl", shapes))
    assert [each.message for each in findings] == ["ZOO:cow: Four legs."]
    for text, message in {
        shapes.replace("FILTER(?n = 4)", "SERVICE ?endpoint {}"): "SERVICE",
        shapes[:-20]: "not valid SHACL",
        TURTLE: "no SHACL shapes",
        shapes.replace("sh:path :HPO ;", ""): "cannot be run",
    }.items():
        with pytest.raises(FileError, match=message):
            ws.check(shapes=write(tmp_path / "s.ttl", text))


def test_validating_one_concept_for_each_look_finds_all(ws, tmp_path):
    faults = """
    :a a owl:Class ; rdfs:label "a", "b" . :b a owl:Class ; rdfs:label "c"@en, "d"@en .
    :c a owl:Class ; rdfs:label "e  f" . :d a owl:Class ; rdfs:label "g\\th" .
    :e a owl:Class ; rdfs:label "i j" .
    :f a owl:Class ; rdfs:subClassOf "text" . :g a owl:Class ; owl:deprecated "true" .
    :h a owl:Class ; owl:deprecated true . :i a owl:Class ; rdfs:label "k  l" .
    """
    ws.load(zoo(tmp_path, TURTLE + faults))
    quick = by_own_shapes(ws.current())
    assert {each.concepts[0] for each in quick} == {f"ZOO:{name}" for name in "abcdfgi"}
    text = files("medkin.ontology").joinpath("shapes.ttl").read_text()
    assert quick == by_shapes(ws.current(), {"medkin": text})
