"""FHIR R4 in JSON: single resources, bundles and bulk NDJSON."""

import re
from collections.abc import Callable, Iterator
from datetime import date
from itertools import count

import polars as pl

from medkin.kg.readers import fhir_facts, fhir_notes
from medkin.kg.readers.cohort import Rows, complete
from medkin.kg.readers.documents import Node, day, first, flag, mentions, nodes, text, texts, visit
from medkin.kg.readers.fhir_links import Links
from medkin.kg.readers.people import SEXES
from medkin.kg.records import Records
from medkin.ontology.files import File

KIND = "fhir"

_TERMINOLOGY = re.compile(rb'"resourceType"\s*:\s*"(CodeSystem|ValueSet|ConceptMap)"')
_PATIENT = re.compile(rb'"resourceType"\s*:\s*"Patient"')
_EXTENSIONS = {"us-core-race": "race", "us-core-ethnicity": "ethnicity"}


def claim(files: list[File]) -> list[File]:
    return [
        file
        for file in files
        if mentions(file, "resourceType")
        and (_PATIENT.search(file.head) or not _TERMINOLOGY.search(file.head))
    ]


def read(files: list[File]) -> Records:
    # References point in any direction and across files, so the files are read twice.
    links, rows = Links(), Rows()
    _each_resource(files, links.learn)

    def add(place: int, resource: Node, url: str | None) -> None:
        kind = text(resource, "resourceType") or "an object without a resourceType"
        for inner in texts(resource, "contained.resourceType"):
            rows.skipped[f"contained {inner} is not read"] += inner != "Medication"
        if place in links.outdated:
            rows.skipped[f"older or repeated {kind}"] += 1
        elif kind == "Patient":
            _patient(rows, links, resource, url)
        elif kind in fhir_facts.READERS or kind in fhir_notes.TYPES:
            if not (patient := links.patient_of(resource)):
                rows.skipped[f"{kind} that names no patient"] += 1
            elif kind in fhir_notes.TYPES:
                fhir_notes.add(rows, kind, patient, resource, links.identifying.get(patient, []))
            else:
                fhir_facts.add(rows, links, patient, resource | {"resourceType": kind})
        elif kind in ("Encounter", "Medication"):
            rows.skipped[f"{kind} is read only for what refers to it"] += 1
        else:
            rows.skipped[f"{kind} is not read"] += 1

    _each_resource(files, add)
    visits: list[tuple[str, date]] = [
        (patient, end) for subject, end in links.visits if (patient := links.patient_of(subject))
    ]
    schema = {"patient": pl.String, "date": pl.Date}
    records = complete(rows.records(), visits=pl.DataFrame(visits, schema, orient="row"))
    if records.notes.height:
        records.remarks.append(
            "Each patient's recorded names, addresses, contacts and ids are masked in their notes. "
            "Other people's are not."
        )
    return records


def _each_resource(files: list[File], action: Callable[[int, Node, str | None], None]) -> None:
    places = count()

    def unbundle(document: Node) -> None:
        for resource, url in _resources(document, None):
            action(next(places), resource, url)

    for file in files:
        visit(file, unbundle)


def _resources(resource: Node, url: str | None) -> Iterator[tuple[Node, str | None]]:
    if resource.get("resourceType") != "Bundle":
        yield resource, url
        return
    for entry in nodes(resource, "entry"):
        yield from _resources(first(entry, "resource"), text(entry, "fullUrl"))


def _patient(rows: Rows, links: Links, resource: Node, url: str | None) -> None:
    patient = links.own_id(resource, url)
    marks = [*texts(resource, "identifier.system"), *texts(resource, "meta.security.code")]
    rows.add(
        "patients",
        id=patient,
        sex=SEXES.get((text(resource, "gender") or "").lower()),
        born=day(resource, "birthDate"),
        dead=flag(resource, "deceasedBoolean"),
        died=day(resource, "deceasedDateTime"),
        synthetic=any("synthea" in mark or mark == "HTEST" for mark in marks) or None,
    )
    for extension in nodes(resource, "extension"):
        if name := _EXTENSIONS.get((text(extension, "url") or "").rpartition("/")[2]):
            shown = text(extension, "extension.valueCoding.display|extension.valueString")
            rows.attribute(patient, name, shown)
    for identifier in nodes(resource, "identifier"):
        if (text(identifier, "system") or "").endswith("mimic/identifier/patient"):
            rows.attribute(patient, "subject_id", text(identifier, "value"))
