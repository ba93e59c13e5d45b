import csv

import clinic
import numpy as np
import pytest
from samples import write

import medkin

pytestmark = pytest.mark.filterwarnings("ignore::medkin.MedkinWarning")


@pytest.fixture
def ward(ws, tmp_path):
    ws.load(clinic.vocabularies(tmp_path), clinic.cohort(tmp_path / "clinic"))
    return ws


def scored(pairs):
    return [(pair.a, pair.b, clinic.expert(pair)) for pair in pairs]


def test_a_sheet_goes_out_and_comes_back(ward, tmp_path):
    sheet = tmp_path / "pairs.csv"
    pairs = ward.pairs_to_score("mine", label="group", sheet=sheet)
    rows = list(csv.DictReader(sheet.read_text().splitlines()))
    assert len(rows) == 435 and "heart" not in sheet.read_text() and "unit" not in sheet.read_text()
    assert float(rows[0]["hint"]) == pytest.approx(
        np.mean([*pairs[0].features.values()]), abs=0.005
    )
    with pytest.raises(medkin.FileError, match="exists"):
        ward.pairs_to_score("mine", sheet=sheet)

    # As a European spreadsheet saves it, with a title and one pair not done.
    lines = [f"{a};{b};{str(score).replace('.', ',')}" for a, b, score in scored(pairs)]
    write(
        sheet,
        "My scores",
        "",
        "Patient A;Patient B;Score",
        *lines[1:],
        f"{pairs[0].a};{pairs[0].b};",
    )
    info = ward.learn("mine", sheet, label="group")
    assert (info.scored_pairs, info.snowballed_pairs) == (434, 60 * 59 // 2 - 434)
    assert [feature.name for feature in info.features[:2]] == ["age", "ward"]
    assert info.error < 0.05 < info.spread

    following = ward.pairs_to_score("mine", count=20)
    assert not {frozenset((p.a, p.b)) for p in following} & {
        frozenset((p.a, p.b)) for p in pairs[1:]
    }
    again = ward.learn("mine", scored(following))
    assert again.scored_pairs == 454 and "group" not in [each.name for each in again.features]


def test_a_feature_that_was_constant_is_still_shown_and_can_return(ward):
    first = [pair for pair in ward.pairs_to_score() if pair.features["ward"]]
    assert "ward" in ward.learn("mine", scored(first)).warnings[-1]
    following = ward.pairs_to_score("mine")
    assert "ward" in [feature.name for feature in ward.learn("mine", scored(following)).features]


def test_a_saved_measure_scores_unseen_patients_everywhere(ward, tmp_path):
    ward.learn("mine", scored(ward.pairs_to_score()))
    ward.load(clinic.cohort(tmp_path / "new", 15, seed=1, prefix="n"))
    reopened = medkin.open(ward.path)
    result = reopened.matrix(measure="mine", cohort="new")
    truth = [score for _, _, score in scored(reopened.pairs_to_score(cohort="new"))]
    assert np.abs(result.values[np.triu_indices(15, 1)] - truth).mean() < 0.05

    hits = reopened.similar("n0", 14, "mine", cohort="new")
    expected = dict(zip(result.ids, result.values[0], strict=True))
    assert [hit.score for hit in hits] == pytest.approx([expected[hit.id] for hit in hits])
    assert {share.feature for share in hits[0].features[:2]} == {"age", "ward"}
    rows = reopened.sparql(
        "SELECT ?id (mk:patientSimilarity('n0', ?p, 'mine') AS ?s) "
        "{ ?p mk:cohort <urn:medkin:cohort:new> ; mk:id ?id }"
    )
    assert {row["id"]: row["s"] for row in rows} == pytest.approx(expected)
    assert "does not give: age" in reopened.similar(["SIGN:10"], measure="mine").warnings[0]
    suffixes = {path.suffix for path in reopened.current().kept("measure/mine").iterdir()}
    assert suffixes == {".json", ".npy", ".parquet"}


def test_learning_from_an_outcome_never_uses_it(ward):
    info = ward.learn("groups", outcome="group")
    assert not {"group", "Group Name"} & {feature.name for feature in info.features}
    assert all(int(hit.id[1:]) % 3 == 0 for hit in ward.similar("p0", 5, "groups"))


def test_features_can_be_set_in_toml(ws, tmp_path):
    rows = [
        f"p{at},{20 + at},{'' if at == 3 else 90 + 40 * (at % 2)},{'No m' if at % 3 else 'M'}ass"
        for at in range(12)
    ]
    ws.load(write(tmp_path / "c" / "patients.csv", "patient_id,age,Glucose,note", *rows))
    features = write(
        tmp_path / "features.toml",
        *("[features.age]", "weight = 2"),
        *("[features.blood]", 'kind = "labs"', "ranges = { glucose = [70, 110] }"),
        *("[features.mass]", 'phrase = "mass"'),
    )
    pairs = ws.pairs_to_score(features=features)
    assert pairs[1].features == {"age": pytest.approx(20 / 22), "blood": 1, "mass": 0}
    assert pairs[1].hint == pytest.approx((2 * 20 / 22 + 1) / 4)
    assert (pairs[0].features["blood"], pairs[2].features["blood"]) == (0, None)
    ws.learn("mine", [(p.a, p.b, p.hint) for p in pairs], features=features)
    assert ws.compare_patients("p0", "p2", "mine").score == pytest.approx(pairs[1].hint)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[features.age", "not valid TOML"),
        ("[age]", r"such as \[features.age\]"),
        ("[features.age]\nwieght = 1\n[features.sex]", "age.wieght"),
        ("[features.age]\nweight = -1\n[features.sex]", "age.weight"),
        ("[features.age]\nkind = 'size'\n[features.sex]", "Choose one of: ratio"),
        ("[features.height]\n[features.sex]", "height needs a kind"),
    ],
)
def test_bad_features_are_explained(ward, tmp_path, text, message):
    with pytest.raises(medkin.InputError, match=message):
        ward.pairs_to_score(features=write(tmp_path / "features.toml", text))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["p0,p1,0.5", "p0,p2,7"], "line 3: the score 7.0 is not from 0 to 1"),
        (["p0,p1,high"], "line 2.*not a number"),
        (["p0,p1,0.5", "p1,p0,0.6"], "line 3: this pair was given another score"),
        (["p0,clinic/p0,1"], "paired with themselves"),
        (["p0,p999,1"], "Unknown patient 'p999'"),
        (["p0,p1,"], "No pair has a score"),
        (["p0,p1,0.5", "p0,p2,0.1"], "15 scored pairs or more, not 2"),
        ([f"p0,p{at},0.5" for at in range(1, 20)], "same score"),
    ],
)
def test_bad_sheets_are_explained_and_nothing_is_saved(ward, tmp_path, rows, message):
    with pytest.raises(medkin.MedkinError, match=message):
        ward.learn("mine", write(tmp_path / "pairs.csv", "patient_a,patient_b,score", *rows))
    assert not ward.current().manifest.kept


def test_a_measure_is_erased_with_a_patient_that_it_holds(ward, tmp_path):
    ward.learn("mine", scored(ward.pairs_to_score(patients=60)))
    ward.load(clinic.cohort(tmp_path / "clinic", 59))
    assert not any(each.learned for each in ward.measures())
    assert ward.learn("mine").scored_pairs == 59 * 58 // 2
    ward.remove("clinic")
    assert not ward.current().manifest.kept
    assert not list(ward.path.rglob("scores.parquet")) + list(ward.path.rglob("measure.json"))


def test_an_outcome_does_not_overwrite_an_experts_scores(ward):
    ward.learn("mine", scored(ward.pairs_to_score(patients=8)))
    with pytest.raises(medkin.ConflictError, match="expert's scores"):
        ward.learn("mine", outcome="group")
    ward.remove_measure("mine")
    assert ward.learn("mine", outcome="group").outcome == "group"
