import gzip
import json
import re
from collections import defaultdict

import clinic
import numpy as np
import pytest
from samples import obo, write

import medkin
from medkin.numeric.scores import micro_auc
from medkin.results import to_json

pytestmark = pytest.mark.filterwarnings("ignore::medkin.MedkinWarning")


@pytest.fixture(scope="module")
def ward(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ward")
    ws = medkin.open(folder / "workspace")
    ws.load(clinic.vocabularies(folder), clinic.cohort(folder / "clinic"))
    return ws


def test_new_patients_get_a_label_and_are_not_stored(ward, tmp_path):
    new, before = clinic.cohort(tmp_path / "new", 9, seed=1, prefix="n"), ward.info()
    predictions = ward.predict(new, "group", k=3)
    assert [each.label for each in predictions] == [*clinic.GROUPS] * 3
    for each in predictions:
        assert sum(each.probabilities.values()) == pytest.approx(1) and each.probability > 0.8
        assert [clinic.GROUPS[int(n.id[1:]) % 3] for n in each.neighbours] == [each.label] * 3
        first, second, _ = each.probabilities.values()
        assert sum(each.evidence.values()) == pytest.approx(np.log(first / second), abs=1e-4)
    assert "Column Group Name gives the label away" in predictions.warnings[0]
    assert ward.info() == before

    # Neither the label nor its copy is read, and columns go by their names in any spelling.
    text = (new / "patients.csv").read_text().replace("heart", "skin").replace("Unit 0", "Unit 2")
    write(new / "patients.csv", text.replace("ward", "WARD").replace(",A,", ",a,"))
    assert ward.predict(new, "GROUP", k=3) == predictions


def test_thin_records_say_so(ward):
    files = {
        "patients.csv": "patient_id,age\nold,80\nblank,\nx,\n",
        "conditions.csv": "patient_id,system,code\nx,OLD,3\nx,OLD,4\n",
    }
    found = {each.id: each for each in ward.predict(files, "group")}
    assert "No usable findings" in found["old"].note and found["old"].probability < 0.6
    assert (found["blank"].label, found["blank"].probability) == (None, None)
    assert (found["x"].label, found["x"].unbridged) == ("lung", 1)


@pytest.mark.parametrize("spelling", ["SIGN:{}", "sign {}"])
def test_codes_and_words_that_define_the_label_are_no_features(ws, tmp_path, spelling):
    people = [f"p{at},{spelling.format(1 + at % 2)},Has sign {1 + at % 2}" for at in range(20)]
    findings = [f"p{at},SIGN,{code}" for at in range(20) for code in (10 + 10 * (at % 2), 30)]
    write(tmp_path / "c" / "patients.csv", "patient_id,outcome,note", *people)
    write(tmp_path / "c" / "conditions.csv", "patient_id,system,code", *findings, "p0,OLD,2")
    ws.load(clinic.vocabularies(tmp_path), tmp_path / "c")
    assert all(
        each.probability == pytest.approx(0.5) for each in ws.predict(tmp_path / "c", "outcome")
    )


def test_a_diagnosis_named_after_the_label_is_no_feature(demo_ws):
    data = demo_ws.dataset("diagnosis")
    assert any("ICD10CM:C50 for breast cancer" in each for each in data.warnings)
    assert not any(
        re.search("G20|E11", code) for codes in data.X.codes("other codes") for code in codes
    )
    assert data.X.present.scorable.mean() > 0.9


def test_bare_codes_are_labels_and_amounts_are_not(ws, tmp_path):
    codes = ["250.01", "401.9", "428.0"]
    people = [f"p{at},{codes[at % 2]},{(250, 1, 2, 3)[at % 4]}" for at in range(8)]
    findings = [f"p{at},ICD9CM,{code}" for at in range(8) for code in codes]
    write(tmp_path / "c" / "patients.csv", "patient_id,outcome,days", *people)
    write(tmp_path / "c" / "conditions.csv", "patient_id,system,code", *findings)
    ws.load(
        obo(
            tmp_path / "icd.obo", "ICD9CM", {"250": [], "250.01": ["250"], "401.9": [], "428.0": []}
        ),
        tmp_path / "c",
    )
    assert set(ws.dataset("outcome").X.present.sizes) == {1}
    assert set(ws.dataset("days").X.present.sizes) == {3}


def test_concepts_and_columns_can_be_excluded(ward):
    data = ward.dataset("group", exclude=["SIGN:1", "SIGN:2", "Ward"], keep=["group name"])
    assert set(data.X.categories) == {"sex", "site", "Group Name"}
    assert data.X.present.sizes[data.y != "skin"].max() == 1
    with pytest.raises(medkin.NotFoundError, match="no column and no known concept"):
        ward.dataset("group", exclude=["wrad"])


def test_an_unknown_label_lists_the_columns(ward):
    with pytest.raises(medkin.NotFoundError, match=r"Columns: .*ward"):
        ward.evaluate("diagnosis")


def test_the_whole_study_and_its_report(ward, tmp_path):
    result = ward.evaluate("group", group="site", report=tmp_path / "report.html")
    assert (result.folds, result.group) == (5, "site")
    assert len(result.classification) == 5 * 4 and len(result.clustering) == 5 * 2
    assert all(row["within"] < row["between"] and row["p"] < 0.01 for row in result.distances)
    assert result.models[0]["accuracy"] == 1 and len(result.models) == 6
    assert {row["combination"] for row in result.curves} == {"R+L", "R+E", "L+E", "E+L"}
    assert {row["test"] for row in result.tests} == {"ANOVA", "Kruskal-Wallis"}
    tables = (result.models, result.classification, result.clustering, result.curves, result.tests)
    assert b"null" not in to_json(tables)
    page = (tmp_path / "report.html").read_text()
    assert page.count("<svg") == 7 and not re.search(r"https?:|<script|\bnan\b|\bp\d+\b", page)


def test_labels_stay_text_in_the_report(ws, tmp_path):
    folder = clinic.cohort(tmp_path / "c", 18)
    write(
        folder / "patients.csv", (folder / "patients.csv").read_text().replace("skin", "<b>x</b>")
    )
    ws.load(clinic.vocabularies(tmp_path), folder)
    ws.learn("mine", [(p.a, p.b, p.features["group"]) for p in ws.pairs_to_score()])
    result = ws.evaluate(
        "group", measures=["jaccard", "mine"], folds=2, exclude=["SIGN:3"], html=True
    )
    assert "&lt;b&gt;x" in result.html and "<b>" not in result.html
    assert result.learned == "the scores of mine"


def test_held_out_diabetes_patients(ws, data, tmp_path):
    for table in ("patients.csv", "conditions.csv"):
        header, *rows = (data / "patients" / "diabetes" / table).read_text().splitlines()
        for part, wanted in (("known", False), ("new", True)):
            chosen = [row for row in rows if (int(row.split(",")[0]) % 5 == 0) == wanted]
            write(tmp_path / part / table, header, *chosen)
    ws.load("icd9cm", tmp_path / "known")
    predictions = ws.predict(tmp_path / "new", "diagnosis_group")
    rows = [row.split(",") for row in (tmp_path / "new" / "patients.csv").read_text().splitlines()]
    truth, names = {row[0]: row[-1] for row in rows}, sorted(predictions[0].probabilities)
    chances = np.array([[each.probabilities[name] for name in names] for each in predictions])
    assert micro_auc(np.array([names.index(truth[p.id]) for p in predictions]), chances) > 0.85


def test_held_out_papers_beat_the_nearest_jaccard_neighbour(ws, data, tmp_path):
    with gzip.open(data / "patients" / "phenopackets.jsonl.gz", "rt") as lines:
        packets = {packet["id"]: packet for packet in map(json.loads, lines)}
    disease = {id: packet["diseases"][0]["term"]["id"] for id, packet in packets.items()}
    papers = defaultdict(set)
    for id in packets:
        papers[disease[id]].add(id.split("_")[1])
    new = {id for id in packets if sorted(papers[disease[id]])[1:2] == [id.split("_")[1]]}
    write(tmp_path / "new.jsonl", *(json.dumps(packets[id]) for id in sorted(new)))
    ws.load(
        "hpo",
        write(
            tmp_path / "known.jsonl", *(json.dumps(packets[id]) for id in packets if id not in new)
        ),
    )
    right = sum(
        each.label == disease[each.id] for each in ws.predict(tmp_path / "new.jsonl", "diagnosis")
    )

    def present(id):
        features = packets[id].get("phenotypicFeatures", [])
        return {each["type"]["id"] for each in features if not each.get("excluded")}

    known = [(present(id), disease[id]) for id in packets if id not in new]
    baseline = sum(
        max(known, key=lambda each: len(each[0] & own) / (len(each[0] | own) or 1))[1]
        == disease[id]
        for id in new
        for own in [present(id)]
    )
    assert (right - baseline) / len(new) > 0.06
