"""CodeSystem/$lookup and $subsumes."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from medkin import NotFoundError
from medkin.code_systems import SNOMED, CodeSystem, CodeSystems, Coding, Designation
from medkin.services.fhir.parameters import (
    FhirError,
    GivenCoding,
    Json,
    Parameters,
    parameter,
    parameters,
)

_FULL_NAME = {"system": SNOMED, "code": "900000000000003001", "display": "Fully specified name"}
_SYNONYM = {"system": SNOMED, "code": "900000000000013009", "display": "Synonym"}


def system_of(systems: CodeSystems, given: GivenCoding) -> CodeSystem:
    if not given.system:
        raise FhirError("A code needs its system.", "required")
    return systems.get(given.system, given.version)


def find(system: CodeSystem, code: str) -> int | None:
    if system.url == SNOMED and re.match(r"\s*(?:===|<<<)|\s*[0-9]{6,}\s*[:+|]", code):
        raise FhirError("Post-coordinated expressions are not supported.", "not-supported", 422)
    return system.find(code)


def concept(system: CodeSystem, code: str) -> int:
    if (number := find(system, code)) is None:
        raise NotFoundError(f"Unknown code {code[:200]!r} in {system.url}.")
    return number


def designations(
    system: CodeSystem, terms: list[Designation]
) -> Iterator[tuple[str | None, Json | None, str]]:
    """The language, use and text of each active name."""
    for term in terms:
        if term.active and term.kind in ("full-name", "synonym"):
            use = _FULL_NAME if term.kind == "full-name" else _SYNONYM
            yield term.language, use if system.url == SNOMED else None, term.text


def displayed(system: CodeSystem, numbers: list[int], asked: Parameters) -> list[Coding]:
    codings = system.codings(numbers)
    language = asked.text("displayLanguage")
    preferred = system.preferred(numbers, language) if language else {}
    pairs = zip(numbers, codings, strict=True)
    return [c._replace(display=preferred[n]) if n in preferred else c for n, c in pairs]


def lookup(systems: CodeSystems, asked: Parameters) -> Json:
    given = asked.codings()[0]
    system = system_of(systems, given)
    number = concept(system, given.code)
    (coding,) = displayed(system, [number], asked)
    terms = system.designations([number])[number]
    wanted = set(map(str, asked.every("property")))
    names = [
        [
            parameter("language", "Code", language),
            parameter("use", "Coding", use),
            parameter("value", "String", text),
        ]
        for language, use, text in designations(system, terms)
    ]
    return parameters(
        parameter("name", "String", system.title),
        parameter("version", "String", given.version or system.version),
        parameter("display", "String", coding.display),
        parameter("code", "Code", coding.code),
        parameter("system", "Uri", system.url),
        parameter(
            "definition",
            "String",
            next((t.text for t in terms if t.kind == "definition" and t.active), None),
        ),
        *(parameter("designation", "part", parts) for parts in names),
        *(
            parameter("property", "part", [parameter("code", "Code", code), *parts])
            for code, *parts in _properties(system, number)
            if not wanted or wanted & {code, "*"}
        ),
    )


def _properties(system: CodeSystem, number: int) -> Iterator[tuple[Any, ...]]:
    """Each property's code, and then its other parts."""

    def concept_value(coding: Coding) -> tuple[Json | None, ...]:
        return parameter("description", "String", coding.display), parameter(
            "value", "Code", coding.code
        )

    facts = system.facts(number)
    yield "inactive", parameter("value", "Boolean", not facts["active"])
    if system.url == SNOMED and facts["module"]:
        yield "sufficientlyDefined", parameter("value", "Boolean", facts["defined"])
        yield "moduleId", parameter("value", "Code", str(facts["module"]).removeprefix("SCTID:"))
    if date := re.fullmatch(r"(\d{4})(\d\d)(\d\d)", str(facts["effective"])):
        yield "effectiveTime", parameter("value", "DateTime", "-".join(date.groups()))
    itself = np.zeros(len(system), bool)
    itself[number] = True
    for code, operator in (("parent", ">!"), ("child", "<!")):
        for relative in system.codings(np.flatnonzero(system.related(operator, itself))):
            yield code, *concept_value(relative)
    for type, value in system.attributes(number):
        name = parameter("code-display", "String", type.display)
        if isinstance(value, Coding):
            yield type.code, name, *concept_value(value)
        elif re.fullmatch(r"#[-+]?[0-9]+(\.[0-9]+)?", value):
            yield type.code, name, parameter("value", "Decimal", float(value[1:]))
        else:
            yield type.code, name, parameter("value", "String", value.strip('"'))


def subsumes(systems: CodeSystems, asked: Parameters) -> Json:
    first, second = asked.codings("A")[0], asked.codings("B")[0]
    system = system_of(systems, first)
    if system is not system_of(systems, second):
        raise FhirError("Both codes must be of one code system.")
    a, b = concept(system, first.code), concept(system, second.code)
    outcomes = ("not-subsumed", "subsumes", "subsumed-by", "equivalent")
    return parameters(
        parameter("outcome", "Code", outcomes[system.subsumes(a, b) + 2 * system.subsumes(b, a)])
    )
