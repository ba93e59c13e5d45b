import json
import random
from contextlib import suppress

import networkx as nx
import numpy as np
import pytest
from curated import files, graph, parents, tree, zoo
from samples import TREE, obo, sssom, write

import medkin
from medkin import ConflictError, InputError, MedkinWarning, NotFoundError
from medkin.ontology import synthetic

pytestmark = pytest.mark.filterwarnings("ignore::medkin.MedkinWarning")


@pytest.fixture
def t(ws, tmp_path):
    ws.load(tree(tmp_path))
    return ws


@pytest.fixture(scope="module")
def unchanged(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unchanged")
    ws = medkin.open(folder / "workspace")
    ws.load(tree(folder))
    return ws


def terms(ws, id):
    return {each.text for each in ws.show(id).terms}


def links(ws, id):
    return {(each.relation, each.object) for each in ws.show(id).mappings}


def test_a_move_is_seen_at_once_everywhere(t, tmp_path):
    t.load(write(tmp_path / "c/conditions.csv", "patient_id,system,code", "p1,T,5"))
    t.edit("move 't 5' from T:2 to T:7")
    moved = medkin.open(tmp_path / "moved")
    moved.load(tree(tmp_path / "other", TREE | {5: [7]}), tmp_path / "c/conditions.csv")
    ids = [f"T:{code}" for code in TREE]
    assert np.array_equal(t.concept_matrix(ids), moved.concept_matrix(ids))
    assert graph(t) == graph(moved)
    assert list(t.ecl("< T:7").ids) == ["T:5"]
    assert t.show("T:7").patients == 1


def test_terms_and_search(t):
    assert t.search("four")[0].id == "T:4"
    t.edit(
        """
        rename T:4 from 't 4' to 'quartet'
        remove synonym 'Four' for 'quartet'
        create narrow synonym 'string quartet' for T:4
        change definition of T:4 to 'Two pairs.'
        create T:8 'octet' under 'quartet'
        add definition 'Eight.' to octet
        """
    )
    assert (t.show("quartet").definition, terms(t, "T:4")) == ("Two pairs.", {"string quartet"})
    assert [hit.id for hit in t.search("four")] == []
    assert (
        [hit.id for hit in t.search("qartet")] == [hit.id for hit in t.search("strin")] == ["T:4"]
    )
    assert t.show("octet").iri == "http://purl.obolibrary.org/obo/T_8"
    assert parents(t, "T:8") == ["T:4"]
    with pytest.raises(NotFoundError):
        t.show("t 4")


def test_mappings_change_how_records_resolve(t, tmp_path):
    t.load(sssom(tmp_path / "m.sssom.tsv", "X:1 exact T:5"))
    t.load(write(tmp_path / "c/conditions.csv", "patient_id,system,code", "p1,X,1", "p2,X,2"))
    assert (t.show("T:5").patients, t.show("T:6").patients) == (1, 0)
    t.edit(["delete mapping T:5 exactMatch X:1", "create edge T:6 skos:exactMatch X:2"])
    assert (t.show("T:5").patients, t.show("T:6").patients) == (0, 1)
    assert [each.id for each in t.map("X:2", "T")] == ["T:6"]
    assert not t.sparql("ASK { ?x skos:exactMatch T:5 }")


def test_obsolete_and_merge(t, tmp_path):
    t.load(write(tmp_path / "c/conditions.csv", "patient_id,system,code", "p1,T,4", "p2,T,2"))
    with pytest.raises(ConflictError, match="T:5 uses T:7, which is obsolete"):
        t.edit("obsolete T:7")
    t.edit("merge T:4 into T:7")
    assert (parents(t, "T:6"), parents(t, "T:7")) == (["T:7"], ["T:2", "T:3"])
    assert (terms(t, "T:7"), t.show("T:7").definition) == ({"t 4", "four"}, "The fourth.")
    assert (links(t, "T:7"), links(t, "T:4")) == (
        {("xref", "UMLS:C0000004")},
        {("replaced-by", "T:7")},
    )
    assert t.show("T:7").patients == 1
    t.edit("obsolete T:7 with replacement T:6")
    assert [each.value.id for each in t.show("T:5").attributes] == ["T:6"]
    assert parents(t, "T:6") == ["T:2", "T:3"]
    assert t.similarity("T:4", "T:6") == 1
    assert "1 fact(s) of the cohort c use T:2" in t.edit("obsolete T:2").warnings[0]
    assert (parents(t, "T:5"), parents(t, "T:6")) == (["T:1"], ["T:3"])
    assert [each.category for each in t.edit("unobsolete T:2").findings] == ["orphan"]


@pytest.mark.parametrize(
    ("statement", "error", "message"),
    [
        ("move T:2 to T:6", ConflictError, "cycle: T:2 is_a T:6 is_a T:4 is_a T:2"),
        ("add parent T:2 to T:2", ConflictError, "cycle"),
        ("move T:4 to T:7", ConflictError, "Say `from` which: T:2, T:3"),
        ("move T:5 from T:3 to T:7", ConflictError, "no stated parent T:3. It has: T:2"),
        ("rename T:5 from 'five' to 'x'", ConflictError, "The label of T:5 is 't 5'"),
        ("rename T:5 to 'T 6'", ConflictError, "label 't 6' is on T:5, T:6"),
        ("create T:5 'x'", ConflictError, "taken"),
        ("create Q:5 'x'", ConflictError, "under PARENT"),
        ("remove synonym 'for' for T:4", ConflictError, "It has: four"),
        ("add definition 'x' to T:4", ConflictError, "has a definition"),
        ("create mapping T:5 xref UMLS:C12", ConflictError, "malformed"),
        ("create mapping T:5 exact SCTID:22298007", ConflictError, "check digit"),
        ("create edge T:5 is_a T:99", NotFoundError, "Line 2.*Unknown concept 'T:99'"),
        ("create edge T:5 nearby T:6", InputError, "Unknown relationship"),
        ("create annotation T:5 mk:depth '9'", InputError, "Only ontology content"),
        ("create edge T:5 owl:disjointWith T:6", InputError, "belong in the source"),
    ],
)
def test_a_refused_set_changes_nothing(unchanged, statement, error, message):
    with pytest.raises(error, match=message):
        unchanged.edit(["create synonym 'one' for T:1", statement])
    assert (unchanged.info().generation, unchanged.history()) == (1, [])


def test_a_parent_and_its_child_can_swap(t):
    t.edit(["add parent T:7 to T:3", "move T:7 to T:1", "remove parent T:1 from T:3"])
    assert (parents(t, "T:3"), parents(t, "T:7")) == (["T:7"], ["T:1"])


def test_what_holds_already_is_not_recorded(t):
    with pytest.warns(MedkinWarning, match="changes nothing"):
        assert t.edit("add parent T:1 to T:2").change is None
    assert t.info().generation == 1


def test_a_stale_view_is_refused(t):
    seen = t.info().generation
    done = t.edit("create synonym 'a' for T:1", base=seen)
    with pytest.raises(ConflictError, match="generation"):
        t.edit("create synonym 'b' for T:1", base=seen)
    assert t.edit("create synonym 'b' for T:1", base=done.generation).change == 2


def test_history_is_plain_json_and_prov(t):
    t.edit("move T:5 to T:3", author="A curator", reason='Misfiled "here"')
    t.undo()
    first, second = t.history("T:5")
    assert (first.status, first.undone_by, second.undoes) == ("undone", 2, 1)
    assert (second.author, t.history("T:1")) == (t.caller.name, [])
    line = (t.current().kept("journal") / "journal.jsonl").read_text().splitlines()[0]
    assert json.loads(line) == {
        "id": 1,
        "time": first.time,
        "author": "A curator",
        "reason": 'Misfiled "here"',
        "statements": ["move T:5 from T:2 to T:3"],
        "undoes": None,
    }
    query = """SELECT ?who ?why { GRAPH mk:history {
        ?change a prov:Activity ; prov:wasAssociatedWith/rdfs:label ?who ; rdfs:comment ?why ;
            prov:endedAtTime ?time . [] mk:undoes ?change FILTER(?time <= NOW()) } }"""
    assert t.sparql(query) == [{"who": "A curator", "why": 'Misfiled "here"'}]


def test_undo_of_a_named_set_and_redo(t):
    t.edit("create T:8 'eight' under T:7")
    t.edit("rename T:5 to 'five'")
    t.edit("move T:5 to T:8")
    whole = graph(t)
    with pytest.raises(ConflictError, match="Change set 3 depends on this"):
        t.undo(1)
    assert t.undo(2).change == 4
    assert (t.show("T:5").label, parents(t, "T:5")) == ("t 5", ["T:8"])
    with pytest.raises(ConflictError, match="To redo it, undo 4"):
        t.undo(2)
    t.undo(4)
    assert graph(t) == whole
    assert [t.undo().undoes for _ in range(3)] == [3, 2, 1]
    with pytest.raises(NotFoundError, match="no edit to undo"):
        t.undo()


def test_edits_survive_a_newer_release(t, tmp_path):
    t.edit(["create synonym 'six' for T:6", "rename T:5 to 'five'"])
    t.edit("move T:5 to T:3")
    t.edit("create T:8 'eight' under T:1")
    t.edit("add parent T:7 to T:2")
    t.edit("obsolete T:3")
    before = graph(t)
    assert not t.load(tree(tmp_path)).warnings
    assert graph(t) == before

    newer = {1: [], 2: [1], 3: [1], 4: [2, 3], 5: [3], 7: [2], 8: [2], 9: [3]}
    assert len(t.diff(tree(tmp_path / "new", newer)).lapsed) == 4
    with pytest.warns(MedkinWarning, match="no longer applies"):
        t.load(tmp_path / "new/t.obo", replace=True)
    statuses = ["partly applied", "in the release", "lapsed", "lapsed", "applied"]
    assert [each.status for each in t.history()] == statuses
    assert (t.show("T:5").label, parents(t, "T:9"), parents(t, "T:8")) == ("five", ["T:1"], ["T:2"])
    assert sum(each.category == "lapsed-edit" for each in t.check()) == 4

    t.remove("t")
    t.load(tree(tmp_path))
    assert graph(t) == before


def test_rdf_input_loses_its_own_triples(ws, tmp_path):
    ws.load(zoo(tmp_path))
    before = graph(ws)
    ws.edit(
        """
        rename cow to 'ox'
        remove synonym 'cattle' for ox
        delete mapping ox xref HP:0001300
        delete edge ox eats grass
        move cat to thing
        delete edge goat eats herb
        """
    )
    said = ws.sparql("SELECT ?o (lang(?o) AS ?l) { ZOO:cow ?p ?o FILTER(!isIRI(?o)) }")
    assert {(row["o"], row["l"]) for row in said} == {
        ("ox", "en"),
        ("vache", "fr"),
        ("vache", ""),
        (4, ""),
        (3, ""),
    }
    assert ws.sparql("SELECT ?o { [] owl:someValuesFrom ?o }") == [
        {"o": "http://example.org/zoo#plant"}
    ]
    assert not ws.sparql("ASK { [] a owl:Axiom }")
    assert parents(ws, "goat") == ["ZOO:animal"]
    ws.undo()
    assert graph(ws) == before


def test_edits_and_classification_compose(ws, tmp_path):
    ws.load(zoo(tmp_path))
    ws.classify()
    before = graph(ws)
    with pytest.raises(ConflictError, match="ZOO:cat can have no instances"):
        ws.edit("add parent plant to cat")
    with pytest.raises(ConflictError, match="no stated parent"):
        ws.edit("remove parent herbivore from cow")
    ws.edit(["create edge cat eats herb", "delete edge cow eats grass"])
    assert ("ZOO:herbivore" in parents(ws, "cat"), parents(ws, "cow")) == (True, ["ZOO:animal"])
    assert ws.sparql("ASK { GRAPH mk:inferred { ZOO:cat rdfs:subClassOf ZOO:herbivore } }")
    classified = ws.current().part("classified/ZOO")
    ws.edit(["create synonym 'puss' for cat", "rename cat to 'tom'"])
    assert ws.current().part("classified/ZOO") == classified
    assert (ws.show("puss").label, "ZOO:herbivore" in parents(ws, "tom")) == ("tom", True)
    assert "follows from the axioms" in ws.edit("move herbivore to thing").warnings[0]
    assert ws.sparql("ASK { ZOO:herbivore rdfs:subClassOf ZOO:animal }")
    for _ in range(3):
        ws.undo()
    assert graph(ws) == before


def test_a_snomed_edit_changes_the_axioms_too(ws, tmp_path):
    synthetic.write_release(tmp_path / "rf2", concepts=300)
    ws.load(tmp_path / "rf2")
    finding, body, site = (
        f"SCTID:{x}" for x in (synthetic.FINDING, synthetic.BODY, synthetic.SITE)
    )
    leaf = next(
        id
        for id in reversed(list(ws.ecl(f"< {finding} : {site} = *").ids))
        if not ws.show(id).children
    )
    old = ws.show(leaf)
    lines = [f"remove parent {each.id} from {leaf}" for each in old.parents]
    lines += {f"delete edge {leaf} {each.type.id} {each.value.id}" for each in old.attributes}
    ws.edit([*lines, f"add parent {finding} to {leaf}", f"rename {leaf} to 'Refiled'"])
    ws.edit(f"create edge {leaf} '{ws.show(site).label}' {body} in group 1")
    ws.classify()
    assert parents(ws, "Refiled") == [finding]
    assert list(ws.ecl(f"< {finding} : {{ {site} = {body} }}").ids).count(leaf) == 1
    assert not ws.explain(leaf, old.parents[0].id).entailed


def random_statement(rng):
    a, b, c = (f"T:{rng.randint(1, 14)}" for _ in range(3))
    word = rng.choice(["x", "y", "it's", 'z "z"'])
    return rng.choice(
        [
            f"create {a} 'new {a}' under {b}",
            f"rename {a} to '{word}'",
            f"create synonym '{word}' for {a}",
            f"add definition '{word}' to {a}",
            f"add parent {a} to {b}",
            f"move {a} to {b}",
            f"create edge {a} RO:0002200 {b}",
            f"create mapping {a} exact X:{c[2:]}",
            f"obsolete {a}",
            f"obsolete {a} with replacement {b}",
            f"merge {a} into {b}",
            f"unobsolete {a}",
        ]
    )


def test_random_edits_patch_export_and_undo(ws, tmp_path):
    rng = random.Random(0)
    source = obo(
        tmp_path / "t.obo", "T", {n: rng.sample(range(1, n), min(n - 1, 2)) for n in range(1, 12)}
    )
    ws.load(source)
    states = [graph(ws)]
    while len(states) < 9:
        with suppress(ConflictError, NotFoundError):
            if ws.edit(random_statement(rng)).change:
                states.append(graph(ws))
    assert [each for each in ws.check() if each.level == "error"] == []
    edges = nx.DiGraph(
        (row["c"], row["p"]) for row in ws.sparql("SELECT * { ?c rdfs:subClassOf ?p }")
    )
    for iri in edges:
        assert ws.show(iri).descendants == len(nx.ancestors(edges, iri))

    patched, reread = medkin.open(tmp_path / "patched"), medkin.open(tmp_path / "reread")
    patched.load(source)
    patched.edit(tmp_path / ws.export_patch(tmp_path / "edits.kgcl").path)
    reread.load(ws.export_ontology(tmp_path / "curated.obo").path)
    assert graph(patched) == graph(reread) == states.pop()
    while states:
        ws.undo()
        assert graph(ws) == states.pop()


def test_a_dry_run_leaves_every_file_as_it_was(t, tmp_path):
    t.load(write(tmp_path / "c/conditions.csv", "patient_id,system,code", "p1,T,5", "p2,T,7"))
    t.edit("create synonym 'five' for T:5")
    before = files(t)
    assert t.edit("merge five into T:6", dry_run=True).impact.cohorts
    assert not t.edit("rename T:5 to 't 6'", dry_run=True).accepted
    assert t.update("INSERT DATA { T:5 rdfs:subClassOf T:3 }", dry_run=True).change is None
    assert t.undo(dry_run=True).undoes == 1
    assert t.diff().counts == {"synonym gained": 1}
    assert files(t) == before
