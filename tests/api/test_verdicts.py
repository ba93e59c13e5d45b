"""Verdicts from text to answer. Each case is a list, a criterion, a note, and the right verdict."""

import datetime as dt

import pytest
from samples import obo, sssom, write
from screening import code, criteria, registry, study, vocabulary

import medkin

pytestmark = pytest.mark.filterwarnings("ignore::medkin.MedkinWarning")

CASES = [
    tuple(cell.strip() for cell in line.split("|"))
    for line in """
in | Diabetes | Type 2 diabetes. | pass
in | Type 2 diabetes | Diabetes. | unknown
in | Type 2 diabetes | Type 1 diabetes. | unknown
ex | Type 2 diabetes | Type 1 diabetes. | unknown
in | Type 2 diabetes | No diabetes. | fail
in | Diabetes | No type 1 diabetes. | unknown
ex | Diabetes | Her mother has diabetes. | unknown
ex | Diabetes | Possible diabetes. | unknown
ex | Diabetes | Diabetes. No diabetes. | unknown
in | Family history of heart disease | His father had a heart attack. | pass
ex | Active infection | Pneumonia, resolved. | unknown
ex | Active infection | History of pneumonia. | unknown
ex | Active infection | A 3-day history of pneumonia. | fail
ex | History of pneumonia | Pneumonia, resolved. | fail
in | Hypertension | History of hypertension. | pass
ex | Heart attack within 6 months | Heart attack 2 months ago. | fail
ex | Heart attack within 6 months | Heart attack 2 years ago. | unknown
ex | Heart attack within 6 months | History of heart attack. | unknown
ex | Hepatitis B or C | Hepatitis C. | fail
ex | Hepatitis B or C | No hepatitis B. | unknown
ex | Hepatitis B or C | No hepatitis B or C. | pass
in | Asthma and hypertension | Asthma. | unknown
in | Asthma or hypertension | Asthma. | pass
in | Asthma without fever | Asthma. Fever. | fail
in | No asthma or cough | Cough. | fail
ex | Uncontrolled hypertension | Hypertension. | unknown
ex | Uncontrolled hypertension | Uncontrolled hypertension. | fail
ex | Uncontrolled hypertension | No hypertension. | pass
ex | Uncontrolled hypertension or diabetes | Diabetes. | unknown
ex | Asthma or cough requiring admission | Asthma. | unknown
ex | Asthma or cough that, in our opinion, would interfere | Asthma. | unknown
ex | Serious illness, such as diabetes | Diabetes. | unknown
ex | Cancer except basal cell carcinoma | Lung cancer. | fail
ex | Cancer except basal cell carcinoma | Basal cell carcinoma. | unknown
ex | Cancer except basal cell carcinoma | Skin cancer. | unknown
ex | Diabetes, unless well controlled | Diabetes. | unknown
in | Diabetes, if well controlled | Diabetes. | unknown
ex | Hepatitis C. Treated patients are eligible. | Hepatitis C. | unknown
ex | Contraindication to warfarin | Takes warfarin. | unknown
ex | Contraindication to warfarin | No warfarin. | unknown
ex | Anticoagulants | Takes warfarin. | fail
ex | Allergy to penicillin | Takes penicillin. | unknown
ex | Allergy to penicillin | Allergies: penicillin. | fail
ex | Current use of penicillin | Allergic to penicillin. | unknown
ex | Patients must not be pregnant | A pregnant woman. | fail
ex | Pregnant or breastfeeding women | A 40-year-old man. | pass
ex | Pregnancy | A 30-year-old woman. | unknown
in | Women must not be pregnant | A 40-year-old man. | pass
in | Women of childbearing potential must use contraception | A 40-year-old man. | pass
in | Postmenopausal women | A 40-year-old man. | fail
in | Men over 45 or women over 55 | A 50-year-old man. | pass
in | Men over 45 or women over 55 | A 50-year-old woman. | fail
in | Age 18 to 65 years | A 65-year-old man. | pass
in | Age 18 to 65 years | A 66-year-old man. | fail
in | Age 18 to 65 years | A man. | unknown
in | Age > 18 | An 18-year-old man. | unknown
ex | Age younger than 18 or older than 80 years | An 85-year-old man. | fail
ex | Children under the age of 18 | A 15-year-old boy. | fail
in | Age over 65 or diabetes | A 40-year-old man with diabetes. | pass
in | Age at onset under 30 years | A 40-year-old man. | unknown
in | Mothers of children aged 2 to 5 years | A 30-year-old woman. | unknown
in | Hemoglobin ≥ 90 g/L | Hgb 9.0 g/dL. | pass
in | Hemoglobin > 90 g/L | Hgb 9.0 g/dL. | fail
in | HbA1c between 7% and 10% | HbA1c 10.5%. | fail
in | Platelets at least 100,000/mm3 | Platelets 250. | pass
in | ALT < 3 x ULN | ALT 200 U/L (normal 7-40). | fail
in | ALT < 3 x ULN | ALT 200 U/L. | unknown
ex | Blood pressure > 160/100 mmHg | BP 150/105. | fail
ex | Obesity (BMI ≥ 30) | BMI 24. | pass
in | BMI > 95th percentile | BMI 24. | unknown
in | Urine creatinine < 1 mg/dL | Creatinine 2 mg/dL. | unknown
in | Able to give written informed consent | She gave informed consent. | pass
in | Able to give written informed consent | She gave consent for surgery. | unknown
in | Lives near the hospital | Lives near the hospital. | unknown
""".strip().splitlines()
]


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cases")
    studies = [
        study(at, criteria([text]) if kind == "in" else criteria((), [text]))
        for at, (kind, text, _, _) in enumerate(CASES)
    ]
    ws = medkin.open(folder / "workspace")
    ws.load([vocabulary(folder), registry(folder / "trials.json", *studies)])
    return ws


@pytest.mark.parametrize("at", range(len(CASES)), ids=[" ".join(case[:3]) for case in CASES])
def test_verdict(cases, at):
    [hit] = cases.match(note=CASES[at][2], trial=f"NCT{at:08}", method="projection")
    [criterion] = hit.criteria
    assert criterion.verdict == CASES[at][3], criterion
    assert hit.status == {"pass": "eligible", "fail": "ineligible"}.get(
        criterion.verdict, "possibly eligible"
    )


def verdicts(ws, folder, text, *facts, people=("patient_id,age,sex", "p,50,F"), **options):
    (folder / "ward").mkdir(exist_ok=True)
    write(folder / "ward" / "patients.csv", *people)
    for name, *lines in facts:
        write(folder / "ward" / name, *lines)
    ws.load([vocabulary(folder), registry(folder / "t.json", study(1, text)), folder / "ward"])
    return ws.match(patient="p", method="projection", **options)[0]


def test_time_counts_from_the_as_of_date(ws, tmp_path):
    text = criteria(["Age under 60", "Pneumonia"], ["Heart attack in the last 6 months"])
    conditions = (
        "conditions.csv",
        "patient_id,code,start,stop",
        f"p,{code('pneumonia')},2020-01-10,2020-03-01",
        f"p,{code('myocardial infarction')},2019-12-01,",
    )
    people = ("patient_id,birth_date", "p,1960-06-01")
    hit = verdicts(ws, tmp_path, text, conditions, people=people, as_of="2020-02-01")
    assert [each.verdict for each in hit.criteria] == ["pass", "pass", "fail"]
    for day, expected in {
        dt.date(2019, 11, 1): ["pass", "unknown", "unknown"],
        dt.date(2020, 6, 15): ["fail", "unknown", "unknown"],
    }.items():
        [hit] = ws.match(patient="p", method="projection", as_of=day)
        assert [each.verdict for each in hit.criteria] == expected


def test_the_latest_result_decides_with_its_own_normal_range(ws, tmp_path):
    labs = (
        "labs.csv",
        "patient_id,system,code,date,value,unit,high",
        "p,LOINC,1742-6,2024-05-01,90,U/L,40",
        "p,LOINC,1742-6,2024-01-01,300,U/L,40",
        "p,LOINC,2160-0,2024-05-01,177,umol/L,",
    )
    text = criteria(["SGPT no greater than 2.5 times ULN", "Creatinine ≤ 1.5 mg/dL"])
    first, second = verdicts(ws, tmp_path, text, labs).criteria
    assert (first.verdict, first.evidence[0].date) == ("pass", dt.date(2024, 5, 1))
    assert second.verdict == "fail"


def test_evidence_follows_only_mappings_that_entail(ws, tmp_path):
    rows = f"OLD:2 exact {code('type 2 diabetes mellitus')}", f"OLD:3 narrow {code('asthma')}"
    old = obo(tmp_path / "old.obo", "OLD", {1: [], 2: [1], 3: [1], 4: [2]})
    ws.load([old, sssom(tmp_path / "map.sssom.tsv", *rows)])
    conditions = ("conditions.csv", "patient_id,code", "p,OLD:4", "p,OLD:3")
    met, unmet = verdicts(
        ws, tmp_path, criteria(["Metabolic disease", "Asthma"]), conditions
    ).criteria
    assert (met.verdict, unmet.verdict) == ("pass", "unknown")
    assert [(step.relation, step.id) for step in met.evidence[0].path] == [
        ("recorded", "OLD:4"),
        ("is-a", "OLD:2"),
        ("exact", "DX:005"),
        ("is-a", "DX:003"),
        ("is-a", "DX:002"),
    ]


def test_codes_and_notes_add_up(ws, tmp_path):
    conditions = ("conditions.csv", "patient_id,code", f"p,{code('asthma')}")
    notes = ("notes.csv", "patient_id,text", "p,A 40-year-old woman with no fever.")
    text = criteria(["Women aged 30-45 with asthma"], ["Fever"])
    hit = verdicts(ws, tmp_path, text, conditions, notes, people=("patient_id", "p"))
    assert hit.status == "eligible"


def test_the_dead_are_ineligible(ws, tmp_path):
    people = ("patient_id,age,death_date", "p,50,2020-01-01")
    hit = verdicts(ws, tmp_path, criteria(["Adults"]), people=people)
    assert (hit.status, [each.verdict for each in hit.criteria]) == ("ineligible", ["fail", "pass"])


def test_a_trial_with_no_criteria_makes_nobody_eligible(ws, tmp_path):
    assert verdicts(ws, tmp_path, "").status == "possibly eligible"


def test_one_cohort_is_enough(ws, tmp_path):
    text = "Inclusion criteria, cohort A:\n- Asthma\nInclusion criteria, cohort B:\n- Cough"
    verdicts(ws, tmp_path, text)
    notes = {"Asthma. No cough.": "eligible", "No cough.": "possibly eligible"}
    for note, status in (notes | {"No asthma or cough.": "ineligible"}).items():
        assert ws.match(note=note, method="projection")[0].status == status


def test_nested_alternatives(ws, tmp_path):
    text = "Inclusion Criteria:\n* One of the following:\n  * Asthma\n  * BMI over 30"
    verdicts(ws, tmp_path, text)
    notes = {"Asthma. BMI 22.": "eligible", "BMI 22.": "possibly eligible"}
    for note, status in (notes | {"No asthma. BMI 22.": "ineligible"}).items():
        assert ws.match(note=note, method="projection")[0].status == status
