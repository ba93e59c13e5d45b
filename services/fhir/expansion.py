"""ValueSet/$expand."""

from datetime import UTC, datetime
from uuid import uuid4

import numpy as np

from medkin.code_systems import CodeSystem, CodeSystems
from medkin.services.fhir.code_system import designations, displayed
from medkin.services.fhir.parameters import (
    FhirError,
    Json,
    Parameters,
    coding_json,
    parameter,
    present,
)
from medkin.services.fhir.value_sets import Resolver

MAX_CODES = 10_000  # in one answer


def expand(systems: CodeSystems, asked: Parameters) -> Json:
    resolver = Resolver(systems, asked)
    value_set = resolver.requested()
    text, count, offset = asked.text("filter"), asked.number("count"), asked.number("offset")
    chosen = {}
    for system, mask in resolver.content(value_set).items():
        mask = mask & system.active if asked.flag("activeOnly") else mask
        if text and text.strip():
            numbers = np.flatnonzero(system.matching(mask, text))
            chosen[system] = numbers[np.argsort(system.lengths(numbers), kind="stable")]
        else:
            chosen[system] = np.flatnonzero(mask)
    total = sum(map(len, chosen.values()))

    start = offset or 0
    size = max(0, min(total - start, total if count is None else count))
    if size > (limit := min(asked.number("limit") or MAX_CODES, MAX_CODES)):
        raise FhirError(
            f"The expansion has too many codes to send at once ({size:,}; the limit is {limit:,}). "
            "Page through it with count and offset.",
            "too-costly",
            422,
        )
    contains: list[Json] = []
    for system, numbers in chosen.items():
        contains += _entries(system, numbers[start : start + size - len(contains)].tolist(), asked)
        start = max(0, start - len(numbers))

    used = (
        f"{each.url}|{version}" if version else each.url
        for each, version in resolver.versions.items()
    )
    echoed = [
        parameter("filter", "String", text),
        parameter("count", "Integer", count),
        parameter("offset", "Integer", offset),
        *(
            parameter(name, "Boolean", asked.flag(name))
            for name in ("activeOnly", "includeDesignations")
            if asked.every(name)
        ),
        *(parameter("used-codesystem", "Uri", each) for each in used),
        *(parameter("warning-unknown-code", "String", code) for code in resolver.unknown),
    ]
    expansion = present(
        identifier=uuid4().urn,
        timestamp=datetime.now(UTC).isoformat(timespec="seconds"),
        total=total,
        offset=None if count is None and offset is None else offset or 0,
        parameter=list(filter(None, echoed)),
        contains=contains,
    )
    return present(**value_set.model_dump(exclude={"compose"}), expansion=expansion)


def _entries(system: CodeSystem, numbers: list[int], asked: Parameters) -> list[Json]:
    terms = system.designations(numbers) if asked.flag("includeDesignations") else {}
    entries = []
    for number, coding in zip(numbers, displayed(system, numbers, asked), strict=True):
        names = [
            present(language=language, use=use, value=text)
            for language, use, text in designations(system, terms.get(number, []))
        ]
        entries.append(
            coding_json(coding) | present(inactive=not coding.active or None, designation=names)
        )
    return entries
