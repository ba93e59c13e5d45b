"""An operation's input and output, and its failures as OperationOutcome."""

import re
from collections.abc import Iterable
from typing import Any, TypeVar

import orjson
from pydantic import BaseModel, ValidationError

from medkin import InputError
from medkin.code_systems import Coding

Json = dict[str, Any]

MEDIA_TYPE = "application/fhir+json"

_BY_STATUS = {
    400: "invalid",
    401: "login",
    403: "forbidden",
    404: "not-found",
    405: "not-supported",
    413: "too-long",
    422: "too-costly",
    429: "throttled",
    504: "timeout",
}
_ISSUE_TYPES = "http://hl7.org/fhir/tools/CodeSystem/tx-issue-type"


class FhirError(InputError):
    """A failure with its own issue type and HTTP status."""

    def __init__(self, message: str, code: str = "invalid", status: int = 400) -> None:
        super().__init__(message, code, status)
        self.code, self.status = code, status

    def __str__(self) -> str:
        return str(self.args[0])


class GivenCoding(BaseModel):
    system: str | None = None
    version: str | None = None
    code: str
    display: str | None = None


class _CodeableConcept(BaseModel):
    coding: list[GivenCoding] = []


class Parameters:
    """From a query string or a Parameters resource. A name may repeat."""

    def __init__(self, pairs: Iterable[tuple[str, Any]], body: bytes = b"") -> None:
        self._pairs = list(pairs)
        if not body.strip():
            return
        try:
            resource = orjson.loads(body)
            if resource["resourceType"] != "Parameters":
                raise TypeError
            for parameter in resource.get("parameter", []):
                values = (
                    v for key, v in parameter.items() if key.startswith(("value", "resource"))
                )
                self._pairs.append((parameter["name"], next(values, None)))
        except (ValueError, KeyError, TypeError, AttributeError):
            raise FhirError(
                "The body must be a Parameters resource in JSON.", "structure"
            ) from None

    def every(self, *names: str) -> list[Any]:
        return [value for name, value in self._pairs if name in names and value not in (None, "")]

    def text(self, *names: str) -> str | None:
        for value in self.every(*names):
            if isinstance(value, dict | list):
                raise FhirError(f"The parameter {names[0]} takes a simple value.")
            return str(value)
        return None

    def required(self, *names: str) -> str:
        if (value := self.text(*names)) is None:
            raise FhirError(f"The parameter {names[0]} is required.", "required")
        return value

    def flag(self, name: str) -> bool:
        value = (self.text(name) or "false").lower()
        if value not in ("true", "false"):
            raise FhirError(f"The parameter {name} must be true or false.")
        return value == "true"

    def number(self, name: str) -> int | None:
        value = self.text(name)
        if value is not None and not re.fullmatch("[0-9]{1,10}", value):
            raise FhirError(f"The parameter {name} must be a whole number, 0 or more.")
        return None if value is None else int(value)

    def codings(self, suffix: str = "", system: str | None = None) -> list[GivenCoding]:
        """From `code`, `coding` or `codeableConcept`. A suffix picks codeA or codingA."""
        found = []
        if (code := self.text(f"code{suffix}")) is not None:
            found.append(GivenCoding(code=code, display=self.text("display")))
        for value in self.every(f"coding{suffix}"):
            if isinstance(value, str):  # in a query string: system|code
                value = dict(zip(("system", "code"), value.split("|", 1), strict=False))
            found.append(parsed(GivenCoding, value, "coding"))
        for value in self.every(f"codeableConcept{suffix}"):
            found += parsed(_CodeableConcept, value, "codeableConcept").coding
        if not found:
            raise FhirError(f"Give code{suffix} and system, or coding{suffix}.", "required")
        for each in found:
            each.system = each.system or self.text("system") or system
            each.version = (
                each.version
                or self.text("systemVersion", "version")
                or self.version_of(each.system)
            )
        return found

    def version_of(self, system: str | None) -> str | None:
        for value in self.every("system-version", "check-system-version", "force-system-version"):
            url, _, version = str(value).partition("|")
            if url == system:
                return version
        return None


_Model = TypeVar("_Model", bound=BaseModel)


def parsed(model: type[_Model], value: object, name: str) -> _Model:
    try:
        return model.model_validate(value)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, (name, *first["loc"])))
        raise FhirError(f"{place}: {first['msg']}.", "structure") from None


def present(**fields: Any) -> Json:
    """FHIR's JSON has no nulls and no empty lists."""
    return {key: value for key, value in fields.items() if value is not None and value != []}


def parameter(name: str, type: str, value: object) -> Json | None:
    key = type if type in ("resource", "part") else f"value{type}"
    if isinstance(value, list):
        value = list(filter(None, value))
    return None if value is None else {"name": name, key: value}


def parameters(*each: Json | None) -> Json:
    return {"resourceType": "Parameters", "parameter": list(filter(None, each))}


def coding_json(coding: Coding) -> Json:
    return present(system=coding.system, code=coding.code, display=coding.display)


def issue(severity: str, code: str, text: str, kind: str | None = None) -> Json:
    coding = [{"system": _ISSUE_TYPES, "code": kind}] if kind else None
    return {"severity": severity, "code": code, "details": present(coding=coding, text=text)}


def outcome(*issues: Json) -> Json:
    return {"resourceType": "OperationOutcome", "issue": list(issues)}


def failure(error: Exception, status: int, text: str) -> tuple[int, Json]:
    """Any refusal under /fhir, as a status and an OperationOutcome."""
    code = _BY_STATUS.get(status, "exception")
    if isinstance(error, FhirError):
        status, code = error.status, error.code
    return status, outcome(issue("error", code, text))
