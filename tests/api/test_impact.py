import random
import shutil

import numpy as np
import pytest
from curated import TURTLE, tree, zoo
from samples import TREE, obo, write

import medkin

pytestmark = pytest.mark.filterwarnings("ignore::medkin.MedkinWarning")


def edges(impact):
    return {(each.change, each.how, each.child.id, each.parent.id) for each in impact.edges}


def test_the_preview_is_what_then_happens(ws, tmp_path):
    rng = random.Random(1)
    ids = [f"T:{n}" for n in range(1, 40)]
    ws.load(obo(tmp_path / "t.obo", "T", {n: [n // 2] if n > 1 else [] for n in range(1, 40)}))
    rows = [f"p{n},T,{rng.randint(8, 39)}" for n in range(30) for _ in range(2)]
    ws.load(write(tmp_path / "c/conditions.csv", "patient_id,system,code", *rows))

    def state():
        near = {f"c/p{n}": {f"c/{hit.id}" for hit in ws.similar(f"p{n}")} for n in range(30)}
        having = "SELECT * { ?p mk:hasCondition/rdfs:subClassOf* ?c }"
        members = {(f"T:{x['c'].split('_')[1]}", x["p"].split(":")[-1]) for x in ws.sparql(having)}
        above = {(id, up) for id in ids for up in ws.ecl(f"> {id}").ids}
        return ws.concept_matrix(ids), near, members, above

    before = state()
    impact = ws.edit("move T:4 to T:7", dry_run=True, k=100).impact
    ws.edit("move T:4 to T:7")
    after = state()
    top = impact.scores[0]
    assert abs(top.after - top.before) == pytest.approx(
        np.abs(after[0] - before[0]).max(), abs=1e-6
    )
    assert top.after == pytest.approx(ws.similarity(top.a.id, top.b.id), abs=1e-6)
    gained = {patient: near - before[1][patient] for patient, near in after[1].items()}
    assert (
        {x.patient: set(x.gained) for x in impact.neighbours}
        == {p: g for p, g in gained.items() if g}
        != {}
    )
    assert (
        {(x.concept.id, p) for x in impact.cohorts for p in x.joined}
        == after[2] - before[2]
        != set()
    )
    assert {(x.concept.id, p) for x in impact.cohorts for p in x.left} == before[2] - after[2]
    assert {x[2:] for x in edges(impact) if x[0] == "gained"} == after[3] - before[3]
    assert {x[2:] for x in edges(impact) if x[0] == "lost"} == before[3] - after[3]


def test_trial_verdicts(demo_ws, tmp_path):
    ws = medkin.open(shutil.copytree(demo_ws.path, tmp_path / "copy", symlinks=True))
    statement = "move ICD10CM:E11 to ICD10CM:E10"
    first = ws.edit(statement, dry_run=True).impact.verdicts[0]
    old = ws.match(patient=first.patient, trial=first.trial)[0]
    ws.edit(statement)
    new = ws.match(patient=first.patient, trial=first.trial)[0]
    assert (first.before, first.after) == (old.status, new.status)
    pairs = zip(old.criteria, new.criteria, strict=True)
    assert (
        first.criteria
        == [f"{a.text}: {a.verdict} to {b.verdict}" for a, b in pairs if a.verdict != b.verdict]
        != []
    )


@pytest.mark.parametrize("classified", [False, True])
def test_inferred_edges(ws, tmp_path, classified):
    ws.load(zoo(tmp_path))
    if classified:
        ws.classify()
    impact = ws.edit(
        ["create edge cat eats herb", "delete edge cow eats grass"], dry_run=True
    ).impact
    assert edges(impact) == {
        ("gained", "inferred", "ZOO:cat", "ZOO:herbivore"),
        ("lost", "inferred", "ZOO:cow", "ZOO:herbivore"),
    }
    assert bool(impact.notes) != classified


def test_two_releases_need_no_workspace(ws, tmp_path):
    new = tree(tmp_path / "new", TREE | {5: [3], 8: [7]}, {4: ['synonym: "IV" EXACT []']})
    found = ws.diff(tree(tmp_path), new)
    assert {(x.change, x.kind, x.id, x.value) for x in found.changes} == {
        ("gained", "concept", "T:8", None),
        ("gained", "parent", "T:8", "T:7"),
        ("gained", "parent", "T:5", "T:3"),
        ("lost", "parent", "T:5", "T:2"),
        ("gained", "synonym", "T:4", "IV"),
        ("lost", "synonym", "T:4", "four"),
        ("lost", "definition", "T:4", "The fourth."),
        ("lost", "mapping", "T:4", "xref UMLS:C0000004"),
        ("lost", "relationship", "T:5", "RO:0002200 T:7"),
    }
    assert ("gained", "inherited", "T:8", "T:1") in edges(found.impact)
    assert not ws.path.exists()


def test_a_diff_ignores_the_names_of_blank_nodes(ws, tmp_path):
    import rdflib

    again = tmp_path / "again.rdf"
    rdflib.Graph().parse(data=TURTLE.replace('"0001300"^^xsd:integer', '"0001300"')).serialize(
        again, "xml"
    )
    assert ws.diff(zoo(tmp_path), again).changes == []
    changed = zoo(tmp_path / "new", TURTLE.replace("someValuesFrom :plant", "someValuesFrom :herb"))
    found = ws.diff(zoo(tmp_path), changed)
    assert [(x.change, x.kind, x.id) for x in found.changes] == [
        ("gained", "triple", "ZOO:herbivore"),
        ("lost", "triple", "ZOO:herbivore"),
    ]
    assert edges(found.impact) == {("lost", "inferred", "ZOO:cow", "ZOO:herbivore")}


def test_two_releases_are_tried_on_patients_loaded_with_a_third(ws, tmp_path):
    tree(tmp_path / "all")
    write(tmp_path / "all/conditions.csv", "patient_id,system,code", "p1,T,5")
    ws.load(tmp_path / "all")
    old, new = (tree(tmp_path / str(parent), TREE | {5: [parent]}) for parent in (3, 7))
    assert [(x.concept.id, x.joined) for x in ws.diff(old, new).impact.cohorts] == [
        ("T:7", ["all/p1"])
    ]
