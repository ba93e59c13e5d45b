"""GA4GH phenopackets, versions 1 and 2, alone or within a family or a cohort."""

import re
from functools import partial
from typing import Any

from medkin.kg.readers.cohort import Rows, complete
from medkin.kg.readers.documents import (
    Node,
    ShapeError,
    day,
    first,
    flag,
    mentions,
    nodes,
    number,
    required,
    text,
    texts,
    visit,
)
from medkin.kg.readers.people import years
from medkin.kg.records import Records
from medkin.ontology.files import File
from medkin.ontology.identifiers import prefix_of, to_curie

KIND = "phenopackets"

# Protobuf's JSON allows an enum's number in place of its name.
_SEXES = {"FEMALE": "female", "MALE": "male", "OTHER_SEX": "other"}
_SEXES |= {"1": "female", "2": "male", "3": "other"}
_DEAD = {"ALIVE": False, "DECEASED": True, "1": False, "2": True}
_AGE = (
    "timeAtLastEncounter.age.iso8601duration|ageAtCollection.age|"
    "vitalStatus.timeOfDeath.age.iso8601duration"
)


def claim(files: list[File]) -> list[File]:
    keys = ("phenotypic_?[fF]eatures", "phenopacket_?[sS]chema_?[vV]ersion", "proband")
    return [f for f in files if mentions(f, *keys) or _has_only_a_subject(f)]


def _has_only_a_subject(file: File) -> bool:
    return mentions(file, "subject") and mentions(file, "metaData", "meta_data")


def read(files: list[File]) -> Records:
    rows = Rows()
    seen: dict[str, int] = {}
    for file in files:
        visit(file, partial(_document, rows, seen))
    return complete(rows.records())


def _document(rows: Rows, seen: dict[str, int], document: Node) -> None:
    if "meta_data" in document or "phenotypic_features" in document:
        document = _camel_case(document)
    packets = [p for key in ("proband", "relatives", "members") for p in nodes(document, key)]
    for packet in packets or [document]:
        patient, content = required(packet, "id|subject.id"), hash(repr(packet))
        if patient not in seen:
            seen[patient] = content
            _person(rows, patient, packet, document)
            _findings(rows, patient, packet)
        elif seen[patient] == content:
            rows.skipped["repeated phenopacket"] += 1
        else:
            raise ShapeError(f"two different phenopackets have the id {patient!r}.")


def _camel_case(value: Any) -> Any:
    """Protobuf also writes JSON with the schema's own field names."""
    if not isinstance(value, dict | list):
        return value
    if isinstance(value, list):
        return [_camel_case(each) for each in value]
    return {
        re.sub(r"_(\w)", lambda letter: letter[1].upper(), key): _camel_case(each)
        for key, each in value.items()
    }


def _person(rows: Rows, patient: str, packet: Node, document: Node) -> None:
    subject = first(packet, "subject")
    age = text(subject, _AGE)
    if age and years(age) is None:
        raise ShapeError(f"the age {age[:40]!r} is not an ISO 8601 duration, such as P6Y2M.")
    sex = (text(subject, "sex") or "UNKNOWN_SEX").upper()
    if sex not in (*_SEXES, "UNKNOWN_SEX", "UNKNOWN", "0"):
        raise ShapeError(f"the sex {sex[:40]!r} is not FEMALE, MALE, OTHER_SEX or UNKNOWN_SEX.")
    rows.add(
        "patients",
        id=patient,
        sex=_SEXES.get(sex),
        age=years(age) if age else None,
        born=day(subject, "dateOfBirth"),
        dead=_DEAD.get((text(subject, "vitalStatus.status") or "").upper()),
        died=day(subject, "vitalStatus.timeOfDeath.timestamp"),
    )
    diseases = nodes(packet, "diseases")
    diagnoses = texts(packet, "interpretations.diagnosis.disease.id") + [
        required(disease, "term.id") for disease in diseases if not flag(disease, "excluded")
    ]
    # A label has one value: the interpreted diagnosis, else the first disease.
    for place, code in enumerate(dict.fromkeys(to_curie(each) or each for each in diagnoses)):
        if place:
            _fact(rows, patient, "condition", {"id": code})
        else:
            rows.attribute(patient, "diagnosis", code)
    for disease in diseases:
        if flag(disease, "excluded"):
            _fact(rows, patient, "condition", first(disease, "term"), assertion="absent")
    source = "metaData.externalReferences.id"
    rows.attribute(patient, "paper", text(packet, source) or text(document, source))
    rows.skipped["biosample"] += len(nodes(packet, "biosamples"))
    genomic = "interpretations.diagnosis.genomicInterpretations|variants"
    rows.skipped["genomic finding"] += len(nodes(packet, genomic))


def _findings(rows: Rows, patient: str, packet: Node) -> None:
    for feature in nodes(packet, "phenotypicFeatures"):
        _fact(
            rows,
            patient,
            "condition",
            first(feature, "type"),
            assertion="absent" if flag(feature, "excluded|negated") else "present",
            status="resolved" if feature.get("resolution") else None,
            start=day(feature, "onset.timestamp|onset.interval.start"),
            end=day(feature, "resolution.timestamp|resolution.interval.end"),
        )
    for measurement in nodes(packet, "measurements"):
        start = day(measurement, "timeObserved.timestamp")
        parts = nodes(measurement, "complexValue.typedQuantities")
        for part in parts or [measurement]:
            quantity = first(part, "value.quantity|quantity")
            normal = first(quantity, "referenceRange")
            # Protobuf leaves out a number that is zero.
            _fact(
                rows,
                patient,
                "lab",
                first(part, "assay|type"),
                start=start,
                value=(number(quantity, "value") or 0.0) if quantity else None,
                text=text(part, "value.ontologyClass.label|value.ontologyClass.id"),
                unit=_unit(quantity),
                low=(number(normal, "low") or 0.0) if normal else None,
                high=number(normal, "high"),
            )
    for action in nodes(packet, "medicalActions"):
        if agent := first(action, "treatment.agent|therapeuticRegimen.ontologyClass"):
            stopped = action.get("treatmentTerminationReason")
            start = day(action, "treatment.doseIntervals.interval.start")
            _fact(rows, patient, "drug", agent, start=start, status="resolved" if stopped else None)
        elif code := first(action, "procedure.code|radiationTherapy.modality"):
            start = day(action, "procedure.performed.timestamp")
            _fact(rows, patient, "procedure", code, start=start)
        else:
            rows.skipped["medical action without a code"] += 1


def _unit(quantity: Node) -> str | None:
    code = text(quantity, "unit.id") or ""
    return code[5:] if code.startswith("UCUM:") else text(quantity, "unit.label|unit.id")


def _fact(rows: Rows, patient: str, kind: str, term: Node, **details: Any) -> None:
    if not (code := text(term, "id|label")):
        raise ShapeError(f"a {kind} has no term id.")
    rows.add(
        "facts",
        patient=patient,
        kind=kind,
        system=prefix_of(code.partition(":")[0]),
        code=code,
        display=text(term, "label"),
        **{"assertion": "present", **details},
    )
