"""FHIR's clinical resources as facts."""

from collections.abc import Callable, Iterator
from typing import Any

from medkin.kg.readers.cohort import Rows, vocabulary
from medkin.kg.readers.documents import Node, day, first, flag, nodes, number, text, texts
from medkin.kg.readers.fhir_links import Links
from medkin.ontology.identifiers import SYSTEMS, curie

# A CodeableConcept, and the other columns of its fact.
Entry = tuple[Node, dict[str, Any]]

_MIMIC = {
    "mimic-diagnosis-icd9": "ICD9CM",
    "mimic-diagnosis-icd10": "ICD10CM",
    "mimic-procedure-icd9": "ICD9PROC",
    "mimic-procedure-icd10": "ICD10PCS",
    "mimic-medication-ndc": "NDC",
    "mimic-d-labitems": "MIMIC",
    "mimic-d-items": "MIMIC",
    "mimic-microbiology-test": "MIMIC",
}
# A hospital's own formulary code says less than the drug's name.
_NO_CODES = ("NullFlavor", "absent-reason", "mimic-medication-formulary-drug-cd")
_ASSERTIONS = {
    "entered-in-error": "error",
    **dict.fromkeys(("refuted", "not-done", "not-taken", "cancelled", "declined"), "absent"),
    **dict.fromkeys(("unconfirmed", "provisional", "differential", "presumed"), "uncertain"),
    **dict.fromkeys(("draft", "intended", "preparation", "registered"), "uncertain"),
    **dict.fromkeys(("proposal", "plan", "option"), "uncertain"),
}
_STATUSES = {
    **dict.fromkeys(("active", "recurrence", "relapse", "in-progress"), "active"),
    **dict.fromkeys(("inactive", "remission", "resolved", "completed", "stopped"), "resolved"),
}
_DENIALS = {"absent", "negative", "not detected", "no", "false", "not present", "excluded"}
_DENIALS |= {"2667000", "260385009", "260415000", "373067005", "la9634-2", "la32-8", "neg", "nd"}
_START = (
    "onsetDateTime|onsetPeriod.start|performedDateTime|performedPeriod.start|effectiveDateTime|"
    "effectivePeriod.start|effectiveInstant|occurrenceDateTime|"
    "dosageInstruction.timing.repeat.boundsPeriod.start|dispenseRequest.validityPeriod.start|"
    "whenHandedOver|authoredOn|recordedDate|dateAsserted|issued"
)
_INGREDIENTS = "ingredient.itemReference.reference"
_END = (
    "abatementDateTime|abatementPeriod.end|abatementPeriod.start|performedPeriod.end|"
    "effectivePeriod.end|dosageInstruction.timing.repeat.boundsPeriod.end"
)


def add(rows: Rows, links: Links, patient: str, resource: Node) -> None:
    kind = resource["resourceType"]
    shared = {
        "patient": patient,
        "assertion": _assertion(resource),
        "start": day(resource, _START) or links.encounter_start(resource),
        "end": day(resource, _END),
    }
    for concept, own in list(READERS[kind](resource, links)) or [({}, {"kind": ""})]:
        if not (coding := _coding(concept, own["kind"])):
            rows.skipped[f"{kind} without a code or a name"] += 1
            continue
        fact = shared | own | coding
        if shared["assertion"] == "error":
            fact["assertion"] = "error"
        rows.add("facts", **fact)


def _assertion(resource: Node) -> str:
    paths = ("verificationStatus.coding.code|verificationStatus.text", "status", "intent")
    if isinstance(resource.get("verificationStatus"), str):  # as before R4
        paths = ("verificationStatus", "status", "intent")
    said = {_ASSERTIONS.get(word.lower()) for path in paths for word in texts(resource, path)}
    if flag(resource, "doNotPerform|notDone|notGiven") or resource.get("taken") == "n":
        said.add("absent")
    if resource.get("modifierExtension"):  # it changes the meaning in a way that is not known here
        said.add("uncertain")
    return next((each for each in ("error", "absent", "uncertain") if each in said), "present")


def _coding(concept: Node, kind: str) -> dict[str, Any] | None:
    """The first code of a well-known system, else the first code, else the text."""
    codings = []
    for coding in nodes(concept, "coding"):
        url = text(coding, "system") or ""
        if (code := text(coding, "code")) and not url.endswith(_NO_CODES):
            system = _MIMIC.get(url.rpartition("/")[2]) or vocabulary(url, kind)
            codings.append((None if url.endswith("medication-name") else system or None, code))
    display = text(concept, "text|coding.display")
    codings.sort(key=lambda coding: coding[0] not in SYSTEMS)
    if not codings and not display:
        return None
    (own_system, own_code), *others = codings or [(None, display or "")]
    also = [curie(system, code) for system, code in others if system in SYSTEMS]
    return {"system": own_system, "code": own_code, "display": display, "also": also or None}


def _problem(resource: Node, links: Links) -> Iterator[Entry]:
    path = "clinicalStatus"
    if not isinstance(resource.get(path), str):
        path = "clinicalStatus.coding.code|clinicalStatus.text"
    status = next(filter(None, (_STATUSES.get(w.lower()) for w in texts(resource, path))), None)
    abated = any(value for key, value in resource.items() if key.startswith("abatement"))
    kind = "condition" if resource["resourceType"] == "Condition" else "allergy"
    status = status or ("resolved" if abated else None)
    yield first(resource, "code|reaction.substance"), {"kind": kind, "status": status}


def _procedure(resource: Node, links: Links) -> Iterator[Entry]:
    yield first(resource, "code"), {"kind": "procedure"}


def _vaccine(resource: Node, links: Links) -> Iterator[Entry]:
    yield first(resource, "vaccineCode"), {"kind": "drug", "status": "resolved"}


def _drug(resource: Node, links: Links) -> Iterator[Entry]:
    status = _STATUSES.get(text(resource, "status") or "")
    if resource["resourceType"] == "MedicationDispense":
        status = None  # a completed dispense is the start of a course, not its end
    own: dict[str, Any] = {"kind": "drug", "status": status}
    if status == "resolved" and not day(resource, _END):
        own["end"] = day(resource, "dispenseRequest.validityPeriod.end")
    if concept := first(resource, "medicationCodeableConcept|medication.concept"):
        yield concept, own
        return
    reference = first(resource, "medicationReference|medication.reference")
    medication = links.medication(text(reference, "reference") or "", resource)
    mixed = [links.medication(r, resource) for r in texts(medication, _INGREDIENTS)]
    concepts = [
        *(_named(each) for each in ([medication] if "code" in medication else mixed)),
        *([] if "code" in medication else nodes(medication, "ingredient.itemCodeableConcept")),
    ]
    for concept in concepts or [{"text": text(reference, "display")}]:
        yield concept, own


def _named(medication: Node) -> Node:
    """A Medication's code. MIMIC gives the drug's name as an identifier."""
    names = [
        text(identifier, "value")
        for identifier in nodes(medication, "identifier")
        if (text(identifier, "system") or "").endswith("medication-name")
    ]
    return {"text": next(iter(names), None)} | first(medication, "code")


def _observation(resource: Node, links: Links) -> Iterator[Entry]:
    categories = texts(resource, "category.coding.code")
    kind = "lab" if "laboratory" in categories or not categories else "observation"
    components = nodes(resource, "component")
    has_value = any(key.startswith("value") for key in resource)
    for part in [*([resource] if has_value or not components else []), *components]:
        concept, result = first(part, "code"), _result(part)
        coding = _coding(concept, kind) or {}
        # An observation may be a finding, which its value affirms or denies.
        is_finding = coding.get("system") == "HP" or (
            coding.get("system") == "SCTID" and "laboratory" not in categories
        )
        answers = [result["text"] or "", *texts(part, "valueCodeableConcept.coding.code")]
        answers += texts(part, "interpretation.coding.code")
        if is_finding and result["value"] is None and _DENIALS & {a.lower() for a in answers}:
            result["assertion"] = "absent"
        elif part.get("dataAbsentReason"):
            result["assertion"] = "uncertain"
        is_sign = coding.get("system") == "HP" or (is_finding and "valueBoolean" in part)
        yield concept, {"kind": "condition" if is_sign else kind, **result}


def _result(part: Node) -> dict[str, Any]:
    value = number(part, "valueQuantity.value|valueInteger")
    written = text(
        part,
        "valueCodeableConcept.text|valueCodeableConcept.coding.display|"
        "valueCodeableConcept.coding.code|valueString|valueBoolean|valueDateTime|valueTime",
    )
    if value is not None and (comparator := text(part, "valueQuantity.comparator")):
        value, written = None, f"{comparator}{value:g}"
    elif ratio := first(part, "valueRatio"):
        written = f"{text(ratio, 'numerator.value')}:{text(ratio, 'denominator.value')}"
    elif span := first(part, "valueRange"):
        written = f"{text(span, 'low.value') or ''}-{text(span, 'high.value') or ''}"
    # A range without a type is the normal one; others may be therapeutic or critical.
    ranges = nodes(part, "referenceRange")
    normal = next((r for r in ranges if text(r, "type.coding.code") in (None, "normal")), {})
    return {
        "value": value,
        "text": written,
        "unit": text(part, "valueQuantity.code|valueQuantity.unit"),
        "low": number(normal, "low.value"),
        "high": number(normal, "high.value"),
    }


def _family_history(resource: Node, links: Links) -> Iterator[Entry]:
    for concept in nodes(resource, "condition.code"):
        yield concept, {"kind": "condition", "assertion": "family", "start": day(resource, "date")}


READERS: dict[str, Callable[[Node, Links], Iterator[Entry]]] = {
    "Condition": _problem,
    "AllergyIntolerance": _problem,
    "Procedure": _procedure,
    "Immunization": _vaccine,
    "MedicationRequest": _drug,
    "MedicationStatement": _drug,
    "MedicationAdministration": _drug,
    "MedicationDispense": _drug,
    "Observation": _observation,
    "FamilyMemberHistory": _family_history,
}
