import csv

import clinic
import numpy as np
import polars as pl
import pytest
from samples import obo, write
from scipy.sparse import load_npz

import medkin
from medkin.numeric.set_measures import MEASURES

pytestmark = pytest.mark.filterwarnings("ignore::medkin.MedkinWarning")


@pytest.fixture(scope="module")
def wards(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wards")
    other = write(
        folder / "other" / "conditions.csv",
        "patient_id,system,code,negated",
        *("z,OLD,2,", "z,OLD,3,", "a,SIGN,10,", "a,SIGN,21,", "a,SIGN,30,yes"),
        *("partial,OLD,2,", "partial,OLD,4,", "denied,SIGN,10,yes", "p1,SIGN,33,"),
    )
    ws = medkin.open(folder / "workspace")
    ws.load(clinic.vocabularies(folder), clinic.cohort(folder / "clinic"), other.parent)
    return ws


def test_the_worked_example_on_hpo(demo_ws):
    a, b = ["HP:0002322", "HP:0001250"], ["HP:0002174", "HP:0001249", "HP:0001250"]
    hit = demo_ws.compare_patients(a, b)
    assert hit.score == pytest.approx(0.79808, abs=5e-6)
    tremor = next(match for match in hit.matches if match.finding.id == "HP:0002322")
    assert (tremor.match.id, tremor.lcs.label) == ("HP:0002174", "Tremor")
    assert tremor.contribution == pytest.approx(0.74865 / 4, abs=1e-5)


def test_fragment_ic_follows_the_paper(ws, tmp_path):
    codes = {"K00": []} | {code: ["K00"] for code in ("K26.9", "K29.3", "K29.5", "E11.6")}
    rows = ["a,ICD10,K26.9", "a,ICD10,K29.3", "b,ICD10,K29.5", "b,ICD10,E11.6"]
    ws.load(
        obo(tmp_path / "icd.obo", "ICD10", codes),
        write(tmp_path / "c" / "conditions.csv", "patient_id,system,code", *rows),
    )
    # Of 16 fragments, 3 are K2 and 2 are K29. E shares nothing with K.
    expected = (np.log(16 / 3) + np.log(16 / 2)) / 4
    assert ws.compare_patients("a", "b", "mean-resnik", ic="fragment").score == pytest.approx(
        expected
    )


@pytest.mark.parametrize("measure", MEASURES)
def test_similar_the_matrix_and_sparql_agree(wards, measure):
    hits = wards.similar("p0", 100, measure, cohort="clinic")
    names = [f"clinic/{hit.id}" for hit in hits]
    scores = [hit.score for hit in hits]
    assert len(hits) == 59 and scores == sorted(scores, reverse=True)
    np.testing.assert_allclose(wards.patient_matrix(["p0", *names], measure)[0, 1:], scores, 1e-6)
    assert sum(match.contribution for match in hits[3].matches) == pytest.approx(scores[3])
    rows = wards.sparql(
        "SELECT ?id ?s { ?p mk:cohort <urn:medkin:cohort:clinic> ; mk:id ?id "
        f"BIND(mk:patientSimilarity(<urn:medkin:patient:clinic/p0>, ?p, '{measure}') AS ?s) }}"
    )
    found = {row["id"]: row["s"] for row in rows}
    assert [found[hit.id] for hit in hits] == pytest.approx(scores)


def test_codes_of_two_systems_meet_and_ties_go_by_id(wards):
    first, second = wards.similar(findings=["SIGN:10", "sign 21"], k=2)
    assert [(hit.id, hit.score) for hit in (first, second)] == [("a", 1), ("z", 1)]
    assert [(each.code, each.findings) for each in second.mappings] == [
        ("OLD:2", ["SIGN:10"]),
        ("OLD:3", ["SIGN:21"]),
    ]
    assert wards.similar("z", 1)[0].id == "a"


def test_unbridged_findings_are_flagged_everywhere(wards):
    hits = wards.similar("a", cohort="other", vocabulary="SIGN")
    assert {hit.id: hit.unbridged for hit in hits} == {"z": 0, "partial": 1, "p1": 0}
    assert "1 patient(s) of other have no usable findings" in hits.warnings[0]
    result = wards.matrix(cohort="other", vocabulary="SIGN")
    assert dict(zip(result.ids, result.unbridged, strict=True))["partial"] == 1
    assert result.left_out == ["other/denied"] and np.isfinite(result.values).all()
    rows = wards.sparql("SELECT (mk:patientSimilarity('p0', 'partial') AS ?s) {}")
    assert "leave out findings" in rows.warnings[0]


def test_no_findings_is_no_score(wards):
    with pytest.raises(medkin.InputError, match="no findings recorded as present"):
        wards.similar("denied")
    with pytest.raises(medkin.InputError, match="no score: other/denied"):
        wards.patient_matrix(["a", "denied"])
    rows = wards.sparql("SELECT (mk:similarity(<urn:medkin:patient:other/denied>, 'a') AS ?s) {}")
    assert rows[0]["s"] is None and "no score" in rows.warnings[0]


@pytest.mark.parametrize(
    ("limit", "expected"),
    [
        ("SIGN:2", {"a", "z"}),  # z through its mapped code
        ("SIGN:3", {"p1"}),  # a only lacks one
        ("SELECT ?patient { ?patient mk:lacks SIGN:30 }", {"a"}),
        ("SIGN:37", set()),
    ],
)
def test_a_search_can_be_limited(wards, limit, expected):
    assert {hit.id for hit in wards.similar("p0", cohort=["other", limit])} == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"patient": "p1"}, "clinic/p1, other/p1"),
        ({"patient": "nobody"}, "Unknown patient"),
        ({"patient": "p0", "measure": "lin"}, "bma-lin"),
        ({"patient": "p0", "cohort": "nowhere"}, "Cohorts: clinic, other"),
        ({"patient": "p0", "k": 0}, "1 or more"),
        ({"findings": []}, "from 1 to"),
        ({"findings": ["SIGN:99"]}, "Unknown concept"),
        ({}, "either a patient"),
    ],
)
def test_bad_searches_are_explained(wards, arguments, message):
    with pytest.raises(medkin.MedkinError, match=message):
        wards.similar(**arguments)


@pytest.mark.parametrize("distances", [False, True])
def test_a_matrix_goes_to_disk_in_blocks(wards, tmp_path, monkeypatch, distances):
    monkeypatch.setattr("medkin.matrix_files.BLOCK", 25)
    options = {"measure": "bma-resnik", "cohort": "clinic", "distances": distances}
    whole = wards.matrix(**options)
    for suffix in ("npy", "npz", "csv"):
        wards.matrix(**options, output=tmp_path / f"m.{suffix}")
    np.testing.assert_array_equal(np.load(tmp_path / "m.npy"), whole.values)
    np.testing.assert_array_equal(np.load(tmp_path / "m.npz")["values"], whole.values)
    header, *lines = csv.reader((tmp_path / "m.csv").read_text().splitlines())
    np.testing.assert_array_equal(np.array(lines)[:, 1:].astype(np.float32), whole.values)
    assert pl.read_csv(tmp_path / "m.ids.csv")["id"].to_list() == whole.ids == header[1:]


def test_vectors_carry_their_row_and_column_ids(wards, tmp_path):
    for name in ("v.npz", "v.parquet"):
        wards.export_patient_vectors(
            tmp_path / name, cohort="other", encoding="augmented", vocabulary="SIGN"
        )
    ids, vectors = np.load(tmp_path / "v.npz"), load_npz(tmp_path / "v.npz").toarray()
    row = dict(zip(ids["column_ids"], vectors[list(ids["row_ids"]).index("a")], strict=True))
    expected = {"SIGN:10": 1, "SIGN:21": 1, "SIGN:1": 1 / 2, "SIGN:2": 1 / 2, "SIGN:9": 2 / 3}
    assert {id: value for id, value in row.items() if value} == pytest.approx(expected)
    cells = pl.read_parquet(tmp_path / "v.parquet").filter(id="a")
    assert dict(cells.select("concept", "value").rows()) == pytest.approx(expected)


@pytest.mark.parametrize(("method", "layout"), [("ward", "mds"), ("k-means", "t-sne")])
def test_clusters_follow_the_groups(wards, tmp_path, method, layout):
    result = wards.cluster(method=method, label="Group", layout=layout, report=tmp_path / "c.html")
    assert (tmp_path / "c.html").read_text().count("<svg") == 3
    assert result.scores["adjusted_rand"] == 1 and [c.size for c in result.clusters] == [20] * 3
    assert np.isfinite([(each.x, each.y) for each in result.patients]).all()
