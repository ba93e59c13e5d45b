"""Mappings stand in for similarity, and only some of them entail anything."""

import math

import numpy as np
import pytest
from samples import TREE, obo, sssom, write

import medkin
from medkin.kg.bridge import bridge
from medkin.kg.cohorts import cohorts
from medkin.kg.findings import findings
from medkin.kg.vocabularies import vocabularies

ICD = {"A01": "", "A01.1": "A01", "A01.2": "A01", "B02": "", "B02.1": "B02", "C03": ""}


@pytest.fixture(scope="module")
def mapped(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bridge")
    ws = medkin.open(folder / "workspace")
    icd = [
        f"ICD10CM:{code},{code},{parent and f'ICD10CM:{parent}'}" for code, parent in ICD.items()
    ]
    ws.load(
        obo(folder / "aa.obo", "AA", TREE),
        obo(folder / "bb.obo", "BB", {n: [1] * (n > 1) for n in range(1, 8)} | {8: [2]}),
        write(folder / "icd.csv", "id,label,parent", *icd),
        sssom(
            folder / "maps.sssom.tsv",
            "BB:2 exact AA:6",
            "BB:3 broad AA:2",
            "BB:4 close AA:7",
            "BB:5 narrow AA:5",
            "NDC:00000000001 exact RXNORM:7",
            "RXNORM:7 broad AA:3",
        ),
        write(
            folder / "2018_I9gem.txt",
            "1111  A011    00000",
            "2221  A011    10000",
            "2221  A012    10000",
            "3331  A011    10111",
            "3331  B021    10112",
            "4441  A011    10000",
            "4441  C03     10000",
        ),
        write(
            folder / "ward/conditions.csv",
            "patient_id,system,code",
            *(f"p{n},BB,{n}" for n in range(2, 9)),
        ),
    )
    return ws


def test_an_exact_map_gives_the_score_in_the_named_vocabulary(mapped):
    result = mapped.compare("BB:2", "AA:5", vocabulary="AA")
    assert result.score == mapped.similarity("AA:6", "AA:5")
    assert (result.vocabulary, result.lcs, result.approximate) == ("AA", "AA:2", False)
    assert [each.route for each in result.mappings] == ["BB:2 -exact-> AA:6"]


@pytest.mark.parametrize(("code", "stand_in"), [("BB:3", "AA:2"), ("BB:4", "AA:7")])
def test_a_looser_map_stands_in_and_is_marked(mapped, code, stand_in):
    result = mapped.compare(code, "AA:4")
    assert (result.score, result.approximate) == (mapped.similarity(stand_in, "AA:4"), True)


def test_alternatives_stand_for_their_lcs_and_a_combination_for_all_parts(mapped):
    def lin(a, b="ICD10CM:A01.2"):
        return mapped.similarity(a, b)

    assert lin("ICD9CM:222.1") == lin("ICD10CM:A01")
    assert lin("ICD9CM:222") == lin("ICD10CM:A01")  # a category, through its subdivisions
    parts = lin("ICD10CM:A01.1"), lin("ICD10CM:B02.1")
    assert lin("ICD9CM:333.1") == pytest.approx((max(parts) + np.mean(parts)) / 2)
    with pytest.raises(medkin.MedkinError):
        lin("ICD9CM:444.1")  # its alternatives have nothing in common


def test_batches_and_matrices_equal_single_pairs_in_either_order(mapped):
    ids = ["AA:4", "AA:5", "AA:6", "BB:2", "BB:3", "BB:6", "ICD9CM:333.1", "ICD10CM:A01.2"]
    pairs = [(a, b) for a in ids for b in ids]

    def single(a, b):
        try:
            return mapped.similarity(a, b)
        except medkin.InputError as error:
            assert "no mapping" in str(error)
            return math.nan

    expected = np.array([single(a, b) for a, b in pairs])
    with pytest.warns(medkin.MedkinWarning, match=f"{np.isnan(expected).sum()} of 64"):
        scores = mapped.similarity(*zip(*pairs, strict=True))
    np.testing.assert_array_equal(scores, expected)
    np.testing.assert_array_equal(scores.reshape(8, 8), scores.reshape(8, 8).T)
    np.testing.assert_array_equal(mapped.concept_matrix(ids[6:]), scores.reshape(8, 8)[6:, 6:])


def test_map_keeps_direction_predicate_and_source(mapped):
    def relations(code, to):
        return [(each.id, each.relation) for each in mapped.map(code, to)]

    assert relations("AA:2", "BB") == [("BB:3", "narrow")]
    assert relations("ICD9CM:1111", "ICD10CM") == [("ICD10CM:A01.1", "exact")]
    assert [(m.part, m.relation) for m in mapped.map("ICD9CM:333.1", "ICD10CM")] == [
        (1, "combination"),
        (2, "combination"),
    ]
    (route,) = mapped.map("NDC:0000-0000-01", "AA")
    assert route.route == "NDC:00000000001 -exact-> RXNORM:7 -broad-> AA:3"
    assert route.relation == "broad"
    assert all(step.source for step in route.steps)
    with pytest.warns(medkin.MedkinWarning, match="No loaded mapping"):
        assert relations("BB:6", "AA") == []


def test_only_exact_and_broader_maps_put_a_patient_in_a_cohort(mapped):
    rows = mapped.sparql("cohort", concept="AA:1")
    assert sorted(row["patient"][-2:] for row in rows) == ["p2", "p3", "p8"]
    assert list(bridge(mapped.current()).entailed("ICD9CM:333.1")) == []
    assert mapped.show("AA:1").patients == 3
    query = """SELECT (mk:subsumes(AA:2, BB:8) AS ?a) (mk:subsumes(AA:5, BB:2) AS ?b)
        (mk:subsumes(AA:7, BB:4) AS ?c) {}"""
    with pytest.warns(medkin.MedkinWarning, match="unknown"):
        assert mapped.sparql(query) == [{"a": True, "b": False, "c": None}]


def test_unbridged_codes_are_counted_for_each_patient(mapped):
    generation = mapped.current()
    found = findings(generation, cohorts(generation)["ward"], vocabularies(generation)["AA"])
    assert list(found.approximate) == [0, 1, 1, 0, 0, 0, 0]
    assert list(found.unbridged) == [0, 0, 0, 1, 1, 1, 1]


def test_the_gems_carry_mimic_icd9_diagnoses_into_icd10cm(ws, data):
    ws.load("icd10cm", "gems", data / "patients/mimic-iv/hosp/diagnoses_icd.csv.gz")
    generation = ws.current()
    icd9 = cohorts(generation)["hosp"].codes.filter(system="ICD9CM")
    place, target = bridge(generation).place, vocabularies(generation)["ICD10CM"]
    reached = sum(
        uses for id, uses in icd9["concept", "uses"].iter_rows() if id and place(id, target).nodes
    )
    assert icd9["uses"].sum() == 2193
    assert reached / 2193 >= 0.95
