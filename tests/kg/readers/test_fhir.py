import base64
from datetime import date

import pytest
from reading import facts, read_files, read_json

from medkin.ontology.errors import FileError
from medkin.ontology.files import File

PATIENT = {
    "resourceType": "Patient",
    "id": "a",
    "gender": "female",
    "birthDate": "1960-05",
    "name": [{"given": ["Ann"], "family": "Parkinson"}],
    "telecom": [{"value": "555-0100"}],
    "identifier": [{"system": "urn:mrn", "value": "M123"}],
}


def concept(code, system="http://snomed.info/sct"):
    return {"coding": [{"system": system, "code": code}]}


def entry(kind, **fields):
    return {"resourceType": kind, "subject": {"reference": "Patient/a"}, **fields}


@pytest.mark.parametrize(
    ("resource", "meaning"),
    [
        (entry("Condition"), ("present", None)),
        (entry("Condition", clinicalStatus=concept("relapse")), ("present", "active")),
        (entry("Condition", clinicalStatus=concept("remission")), ("present", "resolved")),
        (entry("Condition", abatementString="in childhood"), ("present", "resolved")),
        (entry("Condition", verificationStatus=concept("refuted")), ("absent", None)),
        (entry("Condition", verificationStatus="refuted"), ("absent", None)),
        (entry("Condition", verificationStatus=concept("differential")), ("uncertain", None)),
        (entry("Condition", verificationStatus=concept("entered-in-error")), ("error", None)),
        (entry("Condition", modifierExtension=[{"url": "x"}]), ("uncertain", None)),
        (entry("AllergyIntolerance", verificationStatus=concept("refuted")), ("absent", None)),
        (entry("Procedure", status="not-done"), ("absent", None)),
        (entry("Observation", valueBoolean=False), ("absent", None)),
        (entry("Observation", status="entered-in-error", valueBoolean=False), ("error", None)),
        (entry("MedicationRequest", status="active", doNotPerform=True), ("absent", "active")),
        (entry("MedicationRequest", status="stopped"), ("present", "resolved")),
        (entry("MedicationStatement", status="not-taken"), ("absent", None)),
        (entry("MedicationDispense", status="completed"), ("present", None)),
        (entry("FamilyMemberHistory", condition=[{"code": concept("1")}]), ("family", None)),
    ],
)
def test_assertion_and_status(resource, meaning):
    coded = resource | {"code": concept("1"), "medicationCodeableConcept": concept("1")}
    assert facts(read_json(PATIENT, coded), "assertion status") == [meaning]


@pytest.mark.parametrize(
    "subject",
    [
        {"reference": "urn:uuid:1"},
        {"reference": "https://example.org/fhir/Patient/a/_history/2"},
        {"reference": "Patient?identifier=urn:mrn|M123"},
        {"identifier": {"system": "urn:mrn", "value": "M123"}},
    ],
)
def test_references_to_a_patient_who_comes_later(subject):
    condition = entry("Condition", subject=subject, code={"text": "Gout"})
    entries = [{"resource": condition}, {"fullUrl": "urn:uuid:1", "resource": PATIENT}]
    records = read_json({"resourceType": "Bundle", "entry": entries})
    assert facts(records, "patient system code") == [("a", None, "Gout")]
    assert records.patients.select("sex", "born").rows() == [("female", date(1960, 5, 1))]


def test_codings_medications_and_encounters():
    codings = [
        ("urn:local", "9"),
        ("http://hl7.org/fhir/sid/icd-10-cm", "I21.9"),
        ("http://snomed.info/sct", "22298006"),
    ]
    aspirin = {"resourceType": "Medication", "id": "m", "code": concept("1191", "RxNorm")}
    records = read_json(
        entry(
            "Condition",
            code={"coding": [{"system": system, "code": code} for system, code in codings]},
            encounter={"reference": "Encounter/e"},
        ),
        entry("MedicationRequest", medicationReference={"reference": "Medication/m"}),
        entry("MedicationRequest", medicationReference={"reference": "#m"}, contained=[aspirin]),
        entry("MedicationRequest", medicationReference={"reference": "Medication/lost"}),
        entry("Encounter", id="e", period={"start": "2020-01-02", "end": "2020-01-09"}),
        entry("Goal"),
        aspirin,
    )
    assert facts(records, "system code also start end") == [
        ("ICD10CM", "I21.9", ["SCTID:22298006"], date(2020, 1, 2), None),
        *[("RXNORM", "1191", None, None, None)] * 2,
    ]
    assert records.skipped["Goal is not read"] == 1
    assert records.skipped["MedicationRequest without a code or a name"] == 1


def test_results():
    def part(code, **quantity):
        return {"code": concept(code, "http://loinc.org"), "valueQuantity": quantity}

    ranges = [{"type": concept("treatment"), "low": {"value": 9}}, {"high": {"value": 5}}]
    records = read_json(
        entry("Observation", component=[part("8480-6", value=120), part("8462-4", value=0)]),
        entry(
            "Observation",
            **part("1988-5", value=3, comparator="<", unit="mg/L"),
            referenceRange=ranges,
        ),
        entry("Observation", code=concept("56799-0", "http://loinc.org"), valueString="1 Elm St"),
    )
    assert facts(records, "code value text unit low high") == [
        ("8480-6", 120, None, None, None, None),
        ("8462-4", 0, None, None, None, None),
        ("1988-5", None, "<3", "mg/L", None, 5),
    ]


def test_the_latest_version_wins_in_any_order():
    old = entry("Condition", id="c", code=concept("1"), meta={"lastUpdated": "2020-01-01"})
    new = old | {"verificationStatus": concept("refuted"), "meta": {"lastUpdated": "2021-01-01"}}
    for records in (read_json(old, new), read_json(new, old)):
        assert facts(records, "assertion") == [("absent",)]
        assert records.skipped == {"older or repeated Condition": 1}


def test_notes_are_masked():
    data = base64.b64encode(b"Ann PARKINSON (555-0100) has Parkinson's disease. Annual visit.")
    content = [{"attachment": {"contentType": "text/plain", "data": data.decode()}}]
    note = entry("DocumentReference", content=content)
    records = read_json(note, note | {"docStatus": "entered-in-error"}, PATIENT)
    assert records.notes["text"].to_list() == [
        "___ ___ (___) has Parkinson's disease. Annual visit."
    ]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ('{"resourceType": "Patient", "id": "b", "birth', "not valid JSON"),
        ('{"resourceType": "Patient", "id": "b", "birthDate": "5/6/60"}', "'5/6/60' in birthDate"),
        ('{"resourceType": "Patient", "id": "a", "birthDate": "1999"}', "different birth dates"),
        ('{"resourceType": "Patient", "id": {"a": 1}}', "id should hold text"),
        ("7", "object was expected"),
    ],
)
def test_faults_name_the_line(second, message):
    content = '{"resourceType": "Patient", "id": "a", "birthDate": "1960"}\n\n' + second
    with pytest.raises(FileError, match=f"x.ndjson, line 3: .*{message}"):
        read_files([File.of("x.ndjson", content.encode())])
