"""What FHIR's references point to, learnt in a first pass over an export."""

import re
from datetime import date
from urllib.parse import unquote

from medkin.kg.readers.documents import Node, ShapeError, day, first, nodes, text, texts

_IDENTIFYING = (
    *(f"{who}name.{part}" for who in ("", "contact.") for part in ("text", "given", "family")),
    *(f"address.{part}" for part in ("text", "line", "city", "postalCode")),
    "telecom.value",
    "contact.telecom.value",
    "identifier.value",
)


class Links:
    def __init__(self) -> None:
        self.outdated: set[int] = set()  # the places of resources that have a later copy
        self.identifying: dict[str, list[str]] = {}  # held only to be masked in notes
        self.visits: list[tuple[Node, date]] = []
        self._latest: dict[tuple[str | None, ...], tuple[str, int]] = {}
        self._patients: dict[str, str] = {}
        self._births: dict[str, str] = {}
        self._encounters: dict[str, date] = {}
        self._medications: dict[str, Node] = {}

    def learn(self, place: int, resource: Node, url: str | None) -> None:
        kind, own = text(resource, "resourceType"), text(resource, "id")
        names = [*([f"{kind}/{own}", f"urn:uuid:{own}"] if own else []), *([url] if url else [])]
        if own:
            # Exporters that write one bundle a patient often number each bundle's entries from 1.
            key = (kind, own, text(resource, "subject.reference|patient.reference"))
            version = (text(resource, "meta.lastUpdated") or "", place)
            if key in self._latest:
                older, version = sorted([self._latest[key], version])
                self.outdated.add(older[1])
            self._latest[key] = version
        if kind == "Patient":
            self._learn_patient(resource, self.own_id(resource, url), names)
        elif kind == "Medication":
            self._medications |= dict.fromkeys(names, resource)
        elif kind == "Encounter" and (start := day(resource, "period.start")):
            self._encounters |= dict.fromkeys(names, start)
            subject = {"subject": first(resource, "subject")}
            self.visits.append((subject, day(resource, "period.end") or start))

    def _learn_patient(self, resource: Node, patient: str, names: list[str]) -> None:
        born = text(resource, "birthDate")
        unversioned = not text(resource, "meta.lastUpdated")
        if born and self._births.setdefault(patient, born) != born and unversioned:
            raise ShapeError(f"two Patients with different birth dates have the id {patient!r}.")
        tokens = [f"Patient?identifier={_token(each)}" for each in nodes(resource, "identifier")]
        self._patients |= dict.fromkeys([*names, *tokens], patient)
        found = self.identifying.setdefault(patient, [])
        found += [each for path in _IDENTIFYING for each in texts(resource, path)]

    @staticmethod
    def own_id(patient: Node, url: str | None) -> str:
        if not (found := text(patient, "id") or url):
            raise ShapeError("a Patient has neither an id nor a fullUrl.")
        return found.removeprefix("urn:uuid:")

    def patient_of(self, resource: Node) -> str | None:
        subject = first(resource, "subject|patient")
        reference = text(subject, "reference")
        if not reference:
            return self._patients.get(f"Patient?identifier={_token(first(subject, 'identifier'))}")
        if known := self._patients.get(reference) or self._patients.get(_relative(reference)):
            return known
        named = re.fullmatch(r"(?:Patient/|urn:uuid:)(.+)", _relative(reference))
        return named[1] if named else None

    def encounter_start(self, resource: Node) -> date | None:
        reference = text(resource, "encounter.reference|context.reference") or ""
        return self._encounters.get(_relative(reference))

    def medication(self, reference: str, within: Node) -> Node:
        if reference.startswith("#"):
            contained = nodes(within, "contained")
            return next((each for each in contained if each.get("id") == reference[1:]), {})
        return self._medications.get(reference) or self._medications.get(_relative(reference), {})


def _token(identifier: Node) -> str:
    return f"{text(identifier, 'system')}|{text(identifier, 'value')}" if identifier else "none"


def _relative(reference: str) -> str:
    """`https://host/fhir/Patient/1/_history/2` as `Patient/1`."""
    if "?" in reference:
        return unquote(reference)
    return "/".join(reference.partition("/_history/")[0].split("/")[-2:])
