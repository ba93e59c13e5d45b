"""ConceptMap/$translate, over the workspace's mappings."""

from medkin import NotFoundError
from medkin.code_systems import CodeSystems
from medkin.services.fhir.parameters import (
    FhirError,
    Json,
    Parameters,
    coding_json,
    parameter,
    parameters,
)
from medkin.translating import Translation, by_mappings, by_reference_set

# Any other relation is `relatedto`, which promises nothing.
_EQUIVALENCES = {
    "exact": "equivalent",
    "replaced-by": "equivalent",
    "broad": "wider",
    "narrow": "narrower",
    "approximate": "inexact",
    "consider": "inexact",
}


def translate(systems: CodeSystems, asked: Parameters) -> Json:
    if asked.every("conceptMap"):
        raise FhirError("A ConceptMap in the request is not supported.", "not-supported", 422)
    url = asked.text("url")
    if url and "?fhir_cm=" not in url:
        raise NotFoundError(
            f"No concept map has the URL {url[:300]!r}. Leave it out to use all loaded mappings."
        )
    reverse = asked.flag("reverse")
    scope = asked.text("targetsystem", "targetSystem") or asked.text("target")
    if scope and "?fhir_vs=" in scope:
        raise FhirError(
            "A target narrower than a code system is not supported.", "not-supported", 422
        )
    found: list[Translation] = []
    for given in asked.codings():
        if not given.system:
            raise FhirError("A code needs its system.", "required")
        if url:
            found += by_reference_set(
                systems, url.partition("?fhir_cm=")[2], given.system, given.code, reverse
            )
        else:  # mappings are followed both ways, so `reverse` changes nothing
            found += by_mappings(
                systems, given.system, given.code, scope and scope.partition("?")[0]
            )
    return parameters(
        parameter("result", "Boolean", bool(found)),
        parameter(
            "message", "String", None if found else "No loaded mapping translates this code."
        ),
        *(parameter("match", "part", _match(each, url)) for each in dict.fromkeys(found)),
    )


def _match(found: Translation, url: str | None) -> list[Json | None]:
    notes = {"combination": "One part of a combination.", "xref": "Only a cross-reference."}
    comment = f"Only if: {found.condition}" if found.condition else notes.get(found.relation)
    return [
        parameter("equivalence", "Code", _EQUIVALENCES.get(found.relation, "relatedto")),
        parameter("concept", "Coding", coding_json(found.coding)),
        parameter("source", "Uri", url),
        parameter("comment", "String", comment),
    ]
