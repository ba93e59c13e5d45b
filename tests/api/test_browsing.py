import random
from concurrent.futures import ThreadPoolExecutor

import networkx as nx
import pytest
from clinic import cohort, vocabularies
from samples import TREE, obo, sssom, write

import medkin
from medkin.kg import search


@pytest.fixture(scope="module")
def tangle(tmp_path_factory):
    """A random hierarchy with three roots, and the same as a graph from parent to child."""
    folder, rng = tmp_path_factory.mktemp("tangle"), random.Random(0)
    parents = {n: rng.sample(range(n), rng.randint(1, 3)) if n > 2 else [] for n in range(60)}
    ws = medkin.open(folder / "workspace")
    ws.load(obo(folder / "t.obo", "T", parents))
    return ws, nx.DiGraph((f"T:{p}", f"T:{n}") for n, above in parents.items() for p in above)


@pytest.fixture(scope="module")
def wards(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wards")
    ws = medkin.open(folder / "workspace")
    ws.load(vocabularies(folder), cohort(folder / "east", 7), cohort(folder / "west", 5, 1, "w"))
    return ws


def test_pages_of_children_add_up_to_all_of_them_in_label_order(tangle):
    ws, graph = tangle
    for id in graph:
        pages = [ws.children(id, k=4, offset=at) for at in range(0, 60, 4)]
        rows = [row for page in pages for row in page.rows]
        assert [row.id for row in rows] == sorted(graph.successors(id))
        assert {page.total for page in pages} == {len(rows)}
        assert all(row.descendants == len(nx.descendants(graph, row.id)) for row in rows)
    assert [row.id for row in ws.children(vocabulary="T").rows] == ["T:0", "T:1", "T:2"]


@pytest.mark.parametrize(
    "asked", [{}, {"concept": "T:0", "k": 0}, {"concept": "T:0", "offset": -1}]
)
def test_a_page_that_makes_no_sense_is_refused(tangle, asked):
    with pytest.raises(medkin.InputError):
        tangle[0].children(**asked)


def test_a_lineage_is_a_shortest_path_from_a_root(tangle):
    ws, graph = tangle
    shortest = nx.multi_source_dijkstra_path_length(graph, {"T:0", "T:1", "T:2"})
    for id in graph:
        path = [step.id for step in ws.lineage(id)]
        assert nx.is_path(graph, path) and path[-1] == id and len(path) == shortest[id] + 1


def test_paths_lead_from_the_lcs_to_each_concept_by_the_fewest_steps(tangle):
    ws, graph = tangle
    rng = random.Random(1)
    rooted = nx.DiGraph([*graph.edges, *(("top", f"T:{n}") for n in range(3))])
    for a, b in [("T:0", "T:1"), ("T:9", "T:9"), *(rng.sample(list(graph), 2) for _ in range(25))]:
        found = ws.paths(a, b, "wu-palmer")
        lcs = ws.compare(a, b, "wu-palmer").lcs or "top"
        for id, (path,) in ((a, found.a), (b, found.b)):
            assert [step.id or "top" for step in path] in nx.all_shortest_paths(rooted, lcs, id)
        assert len(found.measures) == 6
        assert all(each.score == ws.similarity(a, b, each.measure) for each in found.measures)


def test_a_path_of_another_vocabulary_ends_at_the_stand_in(ws, tmp_path):
    mapping = sssom(tmp_path / "m.sssom.tsv", "OLD:1 exact T:6")
    ws.load(obo(tmp_path / "t.obo", "T", TREE, {7: ["is_obsolete: true"]}), mapping)
    assert [step.id for step in ws.paths("OLD:1", "T:5").a[0]] == ["T:2", "T:4", "T:6"]
    assert ws.lineage("T:7") == [] and ws.children("T:7").total == 0


def test_labels_are_given_for_iris_and_ids_of_loaded_concepts(tangle):
    iri = "http://purl.obolibrary.org/obo/T_5"
    found = tangle[0].labels([iri, "T:999", "urn:x", "T:1", "T:5"])
    assert [(each.id, each.label) for each in found] == [("T:5", "t 5"), ("T:1", "t 1")]
    assert found[0].iri == iri and tangle[0].labels([]) == []


def test_pages_of_patients_run_on_from_one_cohort_into_the_next(wards):
    pages = [wards.patients(k=5, offset=at) for at in (0, 5, 10, 15)]
    expected = [*(f"p{n}" for n in range(7)), *(f"w{n}" for n in range(5))]
    assert [row.id for page in pages for row in page.rows] == expected
    assert {page.total for page in pages} == {12}


def test_patients_are_found_by_id_attribute_or_concept(wards):
    assert [row.id for row in wards.patients(text=" W3").rows] == ["w3"]
    assert [row.id for row in wards.patients("east", "LUNG").rows] == ["p1", "p4"]
    assert wards.patients(text=".*").total == 0
    assert wards.patients("SIGN:1").total == wards.show("SIGN:1").patients


def test_a_record_holds_every_fact_with_what_became_of_its_code(ws, tmp_path):
    facts = write(
        tmp_path / "ward" / "conditions.csv",
        "patient_id,system,code,date,negated",
        "a,T,4,2020-01-01,no",
        "a,T,5,2021-01-01,yes",
        "a,LOCAL,x1,,no",
        "b,T,6,2022-01-01,no",
    )
    ws.load(obo(tmp_path / "t.obo", "T", TREE), facts)
    record = ws.record("a")
    assert [(f.code, f.label, f.loaded, f.assertion) for f in record.facts] == [
        ("5", "t 5", True, "absent"),
        ("4", "t 4", True, "present"),
        ("x1", None, False, "present"),
    ]
    assert (record.cohort, record.age, record.sex) == ("ward", None, None)
    assert ws.info().cohorts[0].coverage_by_kind == {"condition": 0.75}


def test_keystrokes_that_arrive_together_build_one_index(ws, tmp_path, monkeypatch):
    builds, build = [], search._build
    monkeypatch.setattr(search, "_build", lambda *given: builds.append(build(*given)))
    ws.load(obo(tmp_path / "t.obo", "T", TREE))
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(ws.search, ["t 4"] * 8))
    assert {hits[0].id for hits in found} == {"T:4"} and len(builds) == 1
