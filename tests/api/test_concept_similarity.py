"""Scores on real ontologies, against published values and a peer."""

import math
import random

import numpy as np
import pytest
from samples import TREE, obo, write

import medkin
from medkin.ontology.packaged import PACKAGED
from medkin.reasoning.measures import MEASURES


@pytest.fixture(scope="module")
def hpo(tmp_path_factory):
    ws = medkin.open(tmp_path_factory.mktemp("hpo") / "workspace")
    ws.load("hpo")
    return ws


def random_pairs(ws, vocabulary, count, seed=0):
    rows = ws.sparql(f"SELECT ?c {{ ?c skos:inScheme vocabulary:{vocabulary} ; mk:depth [] }}")
    ids, rng = sorted(row["c"] for row in rows), random.Random(seed)
    return rng.choices(ids, k=count), rng.choices(ids, k=count)


@pytest.mark.parametrize(
    ("a", "b", "lcs", "ics", "depths", "lin", "wu_palmer"),
    [
        (
            "HP:0002322",
            "HP:0002174",
            "HP:0001337",
            (0.92966, 0.92966, 0.69599),
            (8, 9, 7),
            0.74865,
            0.82353,
        ),
        (
            "HP:0001250",
            "HP:0001249",
            "HP:0012638",
            (0.40640, 0.80253, 0.25199),
            (5, 6, 4),
            0.41689,
            0.72727,
        ),
    ],
)
def test_reference_values(hpo, a, b, lcs, ics, depths, lin, wu_palmer):
    assert hpo.info().vocabularies[0].concepts == 19_034
    assert hpo.compare(a, b).lcs == lcs
    assert [hpo.show(id).ic for id in (a, b, lcs)] == pytest.approx(ics, abs=5e-6)
    assert tuple(hpo.show(id).depth for id in (a, b, lcs)) == depths
    assert hpo.similarity(a, b) == pytest.approx(lin, abs=5e-6)
    assert hpo.similarity(a, b, measure="wu-palmer") == pytest.approx(wu_palmer, abs=5e-6)


@pytest.mark.parametrize(
    ("model", "theirs"), [("intrinsic", "intrinsic_ic_scaled"), ("sanchez", "intrinsic_ic_sanchez")]
)
def test_agreement_with_nxontology(hpo, model, theirs):
    from nxontology import NXOntology

    peer = NXOntology()
    for stanza in PACKAGED["hpo"]()[0].read_text().split("[Term]\n")[1:]:
        tags = [line.split()[:2] for line in stanza.partition("\n\n")[0].splitlines()]
        peer.graph.add_edges_from((value, tags[0][1]) for tag, value in tags if tag == "is_a:")
    peer.freeze()
    rng = random.Random(1)
    a = rng.choices(sorted(peer.graph), k=600)
    # Half are close relatives, which random pairs seldom are.
    cousins = [
        rng.choice(sorted(peer.node_info(next(peer.graph.predecessors(id), id)).descendants))
        for id in a[300:]
    ]
    b = rng.choices(sorted(peer.graph), k=300) + cousins
    expected = [
        peer.similarity(*pair, ic_metric=theirs.removesuffix("_scaled"))
        for pair in zip(a, b, strict=True)
    ]
    assert hpo.similarity(a, b, ic=model) == pytest.approx([each.lin for each in expected])
    assert hpo.similarity(a, b, "jaccard") == pytest.approx([each.batet for each in expected])


@pytest.mark.parametrize("measure", MEASURES)
def test_every_way_of_asking_gives_one_answer(hpo, measure):
    a, b = random_pairs(hpo, "HP", 30)
    singles = [hpo.compare(*pair, measure) for pair in zip(a, b, strict=True)]
    scores = [each.score for each in singles]
    assert list(hpo.similarity(np.array(a), tuple(b), measure)) == scores
    assert list(hpo.similarity(hpo.resolve(a), hpo.resolve(b), measure)) == scores
    assert list(hpo.concept_matrix(a, b, measure).diagonal()) == scores
    assert hpo.compare_all(a, b, measure).lcs == [each.lcs for each in singles]
    values = " ".join(f"({at} <{x}> <{y}>)" for at, (x, y) in enumerate(zip(a, b, strict=True)))
    query = f"""SELECT (mk:similarity(?a, ?b, "{measure}") AS ?s)
        {{ VALUES (?at ?a ?b) {{ {values} }} }} ORDER BY ?at"""
    assert [row["s"] for row in hpo.sparql(query)] == scores


def test_nearest_is_the_top_of_a_full_row(hpo):
    every = [row["c"] for row in hpo.sparql("SELECT ?c { ?c mk:depth [] }")]
    row = np.sort(hpo.similarity("HP:0002322", every))[::-1]
    nearest = hpo.nearest("resting tremor", k=7)
    assert [each.score for each in nearest] == list(row[1:8])
    assert all(each.lcs == hpo.compare("HP:0002322", each.id).lcs for each in nearest)


@pytest.mark.parametrize(
    "text", ["resting tremor", "TREMOR, rest", "restng tremor", "hp:2322", "tremor at rest"]
)
def test_search(hpo, text):
    assert hpo.search(text)[0].id == "HP:0002322"


def test_corpus_ic_counts_records_and_never_what_is_absent(ws, tmp_path):
    ws.load(obo(tmp_path / "aa.obo", "AA", TREE))
    with pytest.raises(medkin.InputError, match="counted on records"):
        ws.similarity("AA:5", "AA:6", ic="corpus")
    rows = ["1,AA,6,no", "1,AA,5,no", "2,AA,5,no", "3,AA,7,no", "3,AA,5,yes", "4,AA,3,no"]
    ws.load(write(tmp_path / "ward/conditions.csv", "patient_id,system,code,negated", *rows))
    result = ws.compare("AA:5", "AA:6", "resnik", "corpus")
    assert (result.score, result.corpus) == (pytest.approx(math.log(4 / 2)), "ward")


def test_resolved_ids_outlast_a_reload(ws, tmp_path):
    ws.load(obo(tmp_path / "bb.obo", "BB", TREE))
    a, b = ws.resolve(["BB:5", "BB:7"]), ws.resolve(["BB:6", "BB:6"])
    ws.load(obo(tmp_path / "bb.obo", "BB", TREE | {0: [5]}), obo(tmp_path / "aa.obo", "AA", TREE))
    assert list(ws.similarity(a, b)) == list(ws.similarity(["BB:5", "BB:7"], "BB:6"))


def test_five_vocabularies_each_score_as_they_do_alone(ws, tmp_path, data):
    inputs = {
        "HP": "hpo",
        "ICD10CM": "icd10cm",
        "NEO": data / "ontologies/neo.owl",
        "SCTID": data / "ontologies/snomed-test-release.zip",
        "CHEBI": data / "ontologies/chebi.obo.gz",
    }
    # Uberon's extract has its own copies of some ChEBI terms, with other parents.
    ws.load(inputs.values(), data / "ontologies/uberon-extract.obo")
    for name, path in inputs.items():
        alone = medkin.open(tmp_path / name)
        alone.load(path)
        a, b = random_pairs(alone, name, 100)
        for measure in MEASURES:
            assert list(ws.similarity(a, b, measure)) == list(alone.similarity(a, b, measure))
