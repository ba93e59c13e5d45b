import json
import math
import shutil

import numpy as np
import polars as pl
import pytest
from samples import write
from scipy.sparse import load_npz
from screening import TERMS, code, criteria, registry, study, vocabulary
from servers import serving

import medkin
from medkin.kg import encoder

pytestmark = pytest.mark.filterwarnings("ignore::medkin.MedkinWarning")

DIABETES, ASTHMA, VAGUE, ELDERLY = (f"NCT{n:08}" for n in (1, 2, 3, 4))
SUGAR = {"title": "Diet in type 2 diabetes", "conditions": ["Diabetes Mellitus, Type 2"]}
STUDIES = [
    study(1, criteria(["Type 2 diabetes"], ["Heart failure"]), **SUGAR, minimumAge="18 Years"),
    study(2, criteria(["Asthma", "No cough"], ["Must not have fever"]), "An inhaler", ["Asthma"]),
    study(3, criteria(["Owns a car"]), "A survey of parking", status="COMPLETED"),
    study(4, criteria(["Type 2 diabetes"]), **SUGAR, minimumAge="70 Years"),
]
FINDINGS = {
    "fit": (50, "type 2 diabetes mellitus", "-heart failure"),
    "open": (50, "type 2 diabetes mellitus"),
    "heart": (50, "type 2 diabetes mellitus", "heart failure"),
    "child": (9, "type 1 diabetes mellitus"),
    "wheezy": (30, "asthma"),
    "blank": (30,),
}
BY_PROJECTION = {"method": "projection"}


def sources(folder):
    (ward := folder / "ward").mkdir(exist_ok=True)
    write(ward / "patients.csv", "patient_id,age", *(f"{id},{f[0]}" for id, f in FINDINGS.items()))
    rows = [
        f"{id},{code(n.lstrip('-'))},{n[0] == '-'}" for id, f in FINDINGS.items() for n in f[1:]
    ]
    write(ward / "conditions.csv", "patient_id,code,negated", *rows)
    return [vocabulary(folder), registry(folder / "trials.json", *STUDIES), ward]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    ws = medkin.open(folder / "workspace")
    ws.load(sources(folder))
    return ws


@pytest.fixture
def own(ws, tmp_path):
    ws.load(sources(tmp_path))
    return ws


def count(ws, pattern):
    return len(ws.sparql(f"SELECT * {{ {pattern} }}"))


def test_projection_by_hand(site):
    hits = site.match(trial=DIABETES, **BY_PROJECTION, xi=0.5)
    sibling = 1 - math.log(3) / math.log(len(TERMS))  # Lin of two leaves is their parent's IC
    scores = {"fit": 0.5, "open": 0.5, "child": sibling / 2, "wheezy": 0, "heart": 0, "blank": None}
    assert [hit.id for hit in hits] == list(scores)
    assert [hit.score for hit in hits] == pytest.approx(list(scores.values()), abs=1e-5)
    assert [hit.status[:4] for hit in hits] == ["elig", "poss", "inel", "poss", "inel", "poss"]
    assert site.match(patient="child", trial=DIABETES, **BY_PROJECTION, xi=0.9)[0].score == 0


def test_a_trial_with_no_terms_comes_last_and_is_reported(site):
    hits = site.match(patient="heart", **BY_PROJECTION)
    assert (hits[-1].id, hits[-1].score) == (VAGUE, None)
    assert "1 of the trials" in hits.warnings[0]


@pytest.mark.parametrize("method", ["projection", "autoencoder", "hybrid"])
def test_every_direction_gives_a_pair_one_score(site, method):
    everyone = site.match_all(method=method, store=False)
    scores = {(hit.patient, hit.trial): hit.score for hit in everyone}
    assert len(scores) == len(FINDINGS) * len(STUDIES)
    for hit in [
        *site.match(patient="open", method=method),
        *site.match(trial=ASTHMA, method=method),
    ]:
        assert hit.score == pytest.approx(scores[hit.patient, hit.trial], abs=1e-4)
    assert scores["wheezy", ASTHMA] > scores["open", ASTHMA]
    assert list(everyone[0].criteria) == site.match(patient="fit", method=method)[0].criteria


def test_the_default_ranks_by_meaning_and_then_by_eligibility(site, monkeypatch):
    note = "A 50-year-old man with high blood sugar, on metformin."
    hits = site.match(note=note)
    assert [hit.id for hit in hits[:2]] == [DIABETES, ELDERLY]
    assert hits[1].status == "ineligible"

    seen, encode = [], encoder.Encoder.encode
    monkeypatch.setattr(
        encoder.Encoder, "encode", lambda m, texts: seen.extend(texts) or encode(m, texts)
    )
    assert medkin.open(site.path).match(note=note) == hits
    assert note in seen and not any("inhaler" in text for text in seen)
    stored = b"".join(path.read_bytes() for path in site.path.rglob("*") if path.is_file())
    assert b"metformin" not in stored


def test_a_model_in_a_folder_or_none(site, tmp_path):
    from huggingface_hub import hf_hub_download

    for missing in (tmp_path, tmp_path / "absent"):
        with pytest.raises(medkin.InputError, match="--method projection"):
            site.match(patient="open", model=missing)
    for name in ("tokenizer.json", "onnx/model_quantized.onnx"):
        shutil.copy(hf_hub_download(encoder.DEFAULT_MODEL, name), tmp_path)
    assert site.match(patient="open", model=tmp_path) == site.match(patient="open")


def test_limits_on_either_side(site):
    def ids(**options):
        return sorted(hit.id for hit in site.match(**BY_PROJECTION, **options))

    assert ids(patient="open", status="completed") == [VAGUE]
    assert ids(patient="open", trials=code("diabetes mellitus")) == [DIABETES, ELDERLY]
    assert ids(patient="open", trials="SELECT ?t { ?t mk:minAge 70.0 }") == [ELDERLY]
    assert ids(trial=DIABETES, cohort=code("heart disease")) == ["heart"]
    assert ids(trial=DIABETES, cohort="SELECT ?p { ?p mk:age ?a FILTER (?a < 18) }") == ["child"]
    with pytest.raises(medkin.InputError, match="RECRUITING"):
        ids(patient="open", status="recruting")


def test_funnel(site):
    funnel = site.funnel(DIABETES)
    assert [(s.remaining, s.certain) for s in funnel.stages] == [(5, 5), (5, 3), (4, 1)]
    assert (funnel.eligible, funnel.possibly_eligible, funnel.ineligible) == (1, 3, 2)
    fact = funnel.next_fact
    assert (fact.about, fact.settles, fact.could_confirm, fact.could_rule_out) == (
        "Heart failure",
        1,
        1,
        3,
    )


def test_criteria_keep_their_spans(site):
    trial = site.trial(ASTHMA.lower())
    assert [trial.eligibility[c.start : c.end] for c in trial.criteria] == [
        c.text for c in trial.criteria
    ]
    terms = [
        (c.text[t.start : t.end], t.role, t.concepts[0].id) for c in trial.criteria for t in c.terms
    ]
    assert terms == [
        ("Asthma", "required", "DX:040"),
        ("cough", "excluded", "DX:042"),
        ("fever", "excluded", "DX:041"),
    ]
    assert [c.category for c in site.trial(DIABETES).criteria] == [
        "demographic",
        "problem",
        "problem",
    ]
    assert site.trial(VAGUE).criteria[0].category == "other"


def test_exported_vectors_give_the_scores(site, tmp_path):
    site.export_trial_vectors(tmp_path / "t.npz")
    site.export_trial_vectors(tmp_path / "t.parquet")
    site.export_matching_vectors(tmp_path / "p.npz")
    cells = pl.read_parquet(tmp_path / "t.parquet").filter(id=ASTHMA).select("concept", "value")
    assert cells.rows() == [("DX:040", 1), ("DX:041", -1), ("DX:042", -1)]
    trials, patients = (load_npz(tmp_path / name).toarray() for name in ("t.npz", "p.npz"))
    assert np.load(tmp_path / "t.npz")["row_ids"].tolist() == [DIABETES, ASTHMA, VAGUE, ELDERLY]
    [hit] = site.match(patient="child", trial=DIABETES, **BY_PROJECTION)
    assert patients[3] @ trials[0] / 2 == pytest.approx(hit.score, abs=1e-5)


def test_load_order_changes_nothing(site, ws, tmp_path):
    for path in reversed(sources(tmp_path)):
        ws.load(path)
    assert ws.trial(ASTHMA) == site.trial(ASTHMA)
    assert ws.match(trial=DIABETES, **BY_PROJECTION) == site.match(trial=DIABETES, **BY_PROJECTION)
    assert count(ws, "?c a mk:Criterion ; mk:excludes ?concept") == 3
    rows = ws.sparql("patients-for-trial", {"trial": DIABETES})
    found = {row["patient"].rpartition("/")[2]: row["exclusions"] for row in rows}
    assert found == {"fit": 0, "open": 0, "heart": 1}


def test_stored_matches_never_outlive_their_data(own, tmp_path):
    eligible = '?m a mk:Match ; mk:status "eligible" ; prov:wasGeneratedBy/mk:method "projection"'
    changes = [
        lambda: own.correct(VAGUE, 1, "asthma"),
        lambda: own.load(registry(tmp_path / "trials.json", *STUDIES[:2])),
        lambda: own.forget("open"),
        lambda: own.remove("ward"),
    ]
    for change in changes:
        own.match_all(k=2, **BY_PROJECTION)
        own.match_all(k=2, **BY_PROJECTION)
        assert count(own, "?m a mk:Match") == 2 * count(own, "?p a mk:Patient")
        assert count(own, eligible) >= 1 and own.sparql("matches")
        change()
        assert count(own, "?m a mk:Match") == 0


def test_a_correction_survives_a_reload(own, tmp_path):
    assert own.correct(VAGUE, 1, f"history of {code('asthma')}").reading == "history of DX:040"
    changed = study(3, criteria(["Adults", "Owns a car"]))
    own.load(registry(tmp_path / "trials.json", *STUDIES[:2], changed))
    again = medkin.open(own.path)
    assert again.match(patient="wheezy", trial=VAGUE, **BY_PROJECTION)[0].status == "eligible"
    assert again.correct(VAGUE, 2, None, kind="exclusion").reading == "not history of DX:040"
    assert again.correct(VAGUE, 2, None).corrected is None
    with pytest.raises(medkin.NotFoundError):
        again.correct(VAGUE, 2, "DX:999")


def test_evaluation_by_hand(site, tmp_path):
    # The ranking is ELDERLY, DIABETES, ASTHMA.
    grades = {ELDERLY: 1, DIABETES: 2, ASTHMA: 0}
    qrels = "".join(f"open 0 {id} {grade}\n" for id, grade in grades.items())
    [result] = site.evaluate_matching(qrels, methods=["projection"], k=2)
    assert (result.precision, result.map, result.eligible_above_excluded) == (0.5, 0.5, 0)
    assert result.ndcg == pytest.approx((1 + 2 / math.log2(3)) / (2 + 1 / math.log2(3)))

    sheet = write(
        tmp_path / "q.csv", "topic,trial,grade", *(f"7,{id},{g}" for id, g in grades.items())
    )
    notes = write(tmp_path / "n.jsonl", json.dumps({"id": "7", "text": "Type 2 diabetes."}))
    assert site.evaluate_matching(sheet, notes=notes, methods=["projection"], k=2) == [result]
    with pytest.raises(medkin.FileError, match="line 4"):
        site.evaluate_matching(qrels + "open 0 NCT1 high")


def test_the_command_line(site, cli, tmp_path):
    note = write(tmp_path / "note.txt", "A 50-year-old with T2DM and no heart failure.")
    result = cli(site, "match", "--note", note, "--method", "projection", "--format", "json")
    hit = next(hit for hit in json.loads(result.out) if hit["id"] == DIABETES)
    assert (hit["status"], hit["criteria"][2]["reason"]) == ("eligible", "no heart failure")
    assert "Find out next: Heart failure" in cli(site, "funnel", DIABETES).out
    assert "passes: not cough" in cli(site, "criteria", ASTHMA).out
    for arguments, words in {
        ("match",): "--patient",
        ("match", "--trial", "NCT00000009"): "Did you mean",
        ("match", "--note", tmp_path / "absent.txt"): "no such file",
        ("match", "--patient", "open", "--xi", "2"): "from 0 to 1",
        ("match", "--patient", "open", "--as-of", "today"): "2024-03-31",
        ("evaluate",): "--qrels",
    }.items():
        result = cli(site, *arguments)
        assert result.code == 1 and words in result.err


def test_the_json_api(own):
    from medkin.results import plain

    with serving(own) as server:
        client, asked = server.client, {"trial": DIABETES, **BY_PROJECTION}
        assert client.get("/api/match", params=asked).json() == plain(own.match(**asked))
        found = server.reader.post("/api/match", json={"note": "Asthma.", **BY_PROJECTION}).json()
        assert found[0]["id"] == ASTHMA
        assert [each["id"] for each in client.get("/api/trials?text=inhaler").json()] == [ASTHMA]
        assert client.get(f"/api/trials/{DIABETES}/funnel").json() == plain(own.funnel(DIABETES))
        path, body = f"/api/trials/{VAGUE}/criteria/1", {"wording": "Asthma"}
        assert server.reader.put(path, json=body).status_code == 403
        assert (
            client.put(path, json=body).json()
            == client.get(f"/api/trials/{VAGUE}").json()["criteria"][0]
        )
        stored = client.post("/api/match/all", json={"k": 1, **BY_PROJECTION}).json()
        assert sum(each["matches"] for each in stored) == len(FINDINGS)
        judged = {"qrels": f"open 0 {ELDERLY} 1", "methods": ["projection"]}
        assert client.post("/api/match/evaluate", json=judged).json()[0]["ndcg"] == 1
        assert client.post("/api/match", json={"note": " "}).status_code == 400
        assert client.post("/api/match", json={"note": "x", "model": "/tmp"}).status_code in (
            400,
            422,
        )
        assert client.get("/api/trials/NCT9").status_code == 404


def test_an_attribute_s_value_counts_for_ranking_only(ws, tmp_path):
    extra = (
        "\n[Term]\nid: DX:060\nname: mesothelioma\nis_a: DX:001\nrelationship: RO:0002452 DX:042\n"
    )
    path = vocabulary(tmp_path)
    path.write_text(path.read_text() + extra)
    ws.load([path, registry(tmp_path / "t.json", study(1, criteria(["Cough"])))])
    for attributes, score in ((None, 0), (["RO:0002452"], 1)):
        [hit] = ws.match(note="Mesothelioma.", attributes=attributes, **BY_PROJECTION)
        assert (hit.score, hit.status) == (score, "possibly eligible")
