import json

import pytest
from samples import TREE, obo, sssom, write

import medkin
from medkin.constraints import is_constraint
from medkin.selection import select


@pytest.fixture(scope="module")
def ws(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ecl")
    extra = {5: ["relationship: part_of X:7"], 7: ["\n[Typedef]\nid: part_of\nname: part of"]}
    rows = ["a,X,4", "b,X,5", "c,X,7", "d,Y,2", "e,Y,3"]
    workspace = medkin.open(folder / "workspace")
    workspace.load(
        obo(folder / "x.obo", "X", TREE, extra),
        obo(folder / "y.obo", "Y", {1: [], 2: [1], 3: [1]}),
        sssom(folder / "map.sssom.tsv", "Y:2 exact X:2", "Y:3 broad X:2"),
        write(folder / "ward" / "conditions.csv", "patient_id,system,code", *rows),
    )
    return workspace


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("<< X:2 MINUS <! X#3", "X:2 X:5 X:6"),
        ("< X:3 OR < Y:1", "X:4 X:6 X:7 Y:2 Y:3"),
        ("< X:1 : part_of = << X:3", "X:5"),
        ("X:5 . part_of", "X:7"),
        ('<< X:1 {{ term = "6" }}', "X:6"),
        ("!!> *", "X:1 Y:1"),
    ],
)
def test_other_vocabularies(ws, expression, expected):
    assert ws.ecl(expression).ids == expected.split()


def test_results_behave_as_a_list(ws, cli):
    found = ws.ecl("< X:3")
    assert (len(found), found[-1].label, "X:6" in found) == (3, "x 7", True)
    assert found[:1] == [found[0]]
    assert json.loads(cli(ws, "ecl", "<! X:4", "--format", "json").out) == [
        {"id": "X:6", "label": "x 6"}
    ]
    assert cli(ws, "ecl", "< X:6", "--format", "csv").out == "id,label\n"


def test_an_unknown_concept_is_an_error_not_an_empty_set(ws):
    for expression in ("<< X:99", "<< X:1 : has_part = *", "<< 404684003"):
        with pytest.raises(medkin.NotFoundError):
            ws.ecl(expression)
    with pytest.raises(medkin.NotFoundError, match="no concept of Y"):
        ws.ecl("<< X:1", "Y")


@pytest.mark.parametrize(
    ("expression", "patients"),
    [
        ("<< X:2", "abde"),
        ("<< X:2 MINUS << X:4", "bd"),  # e is some kind of X:2, and might be X:4
        ("X:7 OR Y:3", "ce"),
    ],
)
def test_cohorts(ws, expression, patients):
    ((cohort, chosen),) = select(ws.current(), expression).items()
    assert "".join(cohort.patients["id"].filter(chosen)) == patients


def test_sparql(ws):
    query = 'SELECT ?id { ?c mk:depth ?d BIND(STR(?c) AS ?id) FILTER mk:ecl(?c, "%s") } ORDER BY ?c'
    assert [row["id"][-3:] for row in ws.sparql(query % "<! X:3")] == ["X_4", "X_7"]
    with pytest.raises(medkin.InputError, match="column 3"):
        ws.sparql(query % "<<")


def test_sets_of_concepts(ws):
    listed = ws.concept_matrix(["X:4", "X:6", "X:7"], ["X:4", "X:5"])
    assert (ws.concept_matrix("< X:3", ws.ecl("<! X:2")) == listed).all()
    assert (ws.similarity("< X:3", "X:5") == listed[:, 1]).all()


def test_names_and_iris_are_not_taken_for_ecl():
    names = [
        "<http://snomed.info/id/22298006>",
        "Type 1 or 2 diabetes",
        "Topaz",
        "E11.9",
        "a|b",
        "(R)-lactate",
    ]
    assert not any(map(is_constraint, names))
    assert all(
        map(is_constraint, ["<<X:1", " ^ 123456", "22298006 |MI|", "childOf 123456", "(< X:1)"])
    )
