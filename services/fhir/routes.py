"""The routes under /fhir. Every operation takes GET and POST, and changes nothing."""

from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from functools import partial
from typing import Any
from urllib.parse import parse_qsl

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool

import medkin
from medkin.code_systems import CodeSystems
from medkin.results import to_json
from medkin.services.fhir import code_system, expansion, translation, validation
from medkin.services.fhir.parameters import MEDIA_TYPE, FhirError, Json, Parameters, present
from medkin.services.http.routing import Ws
from medkin.workers import isolated

Operation = Callable[[CodeSystems, Parameters], Json]

_FORM = "application/x-www-form-urlencoded"
_SURELY_QUICK = 1_000  # bytes; a longer request runs in a worker, under its deadline

router = APIRouter(prefix="/fhir", tags=["terminology"])

OPERATIONS: dict[str, dict[str, Operation]] = {
    "CodeSystem": {
        "lookup": code_system.lookup,
        "subsumes": code_system.subsumes,
        "validate-code": validation.in_code_system,
    },
    "ValueSet": {"expand": expansion.expand, "validate-code": validation.in_value_set},
    "ConceptMap": {"translate": translation.translate},
}


def metadata(systems: CodeSystems, asked: Parameters) -> Json:
    """What the server does or, with mode=terminology, which code systems it has."""
    about = {
        "status": "active",
        "date": datetime.now(UTC).date().isoformat(),
        "kind": "instance",
        "software": {"name": "medkin", "version": medkin.__version__},
        "implementation": {"description": "The vocabularies of one medkin workspace"},
    }
    if asked.text("mode") == "terminology":
        loaded = [
            present(
                uri=s.url, version=[{"code": s.version}] if s.version else None, subsumption=True
            )
            for s in systems
        ]
        expands = {"hierarchical": False, "paging": True}
        return present(
            resourceType="TerminologyCapabilities", **about, codeSystem=loaded, expansion=expands
        )
    definition = "http://hl7.org/fhir/OperationDefinition/{}-{}".format
    resources = [
        {"type": type, "operation": [{"name": n, "definition": definition(type, n)} for n in names]}
        for type, names in OPERATIONS.items()
    ]
    return {
        "resourceType": "CapabilityStatement",
        **about,
        "fhirVersion": "4.0.1",
        "format": ["application/fhir+json"],
        "rest": [{"mode": "server", "resource": resources}],
    }


def _unknown(systems: CodeSystems, asked: Parameters) -> Json:
    raise FhirError("There is no such operation. /fhir/metadata lists them.", "not-supported", 404)


def _endpoint(operation: Operation) -> Callable[[Request, Ws], Awaitable[Response]]:
    async def endpoint(request: Request, ws: Ws) -> Response:
        accept = request.query_params.get("_format") or request.headers.get("accept") or "json"
        if "json" not in accept and "*" not in accept:
            raise FhirError("Only application/fhir+json is served.", "not-supported", 406)
        body, pairs = await request.body(), request.query_params.multi_items()
        is_long = len(body) + len(request.url.query) > _SURELY_QUICK
        if request.headers.get("content-type", "").startswith(_FORM) and not body.startswith(b"{"):
            body, pairs = b"", pairs + parse_qsl(body.decode(errors="replace"))
        answer = partial(_answer, operation, pairs, body)
        generation = await run_in_threadpool(ws.current)
        work = partial(isolated, generation, answer) if is_long else partial(answer, generation)
        content = await run_in_threadpool(work)
        return Response(content, media_type=MEDIA_TYPE)

    return endpoint


def _answer(
    operation: Operation, pairs: list[tuple[str, str]], body: bytes, generation: Any
) -> bytes:
    return to_json(operation(CodeSystems(generation), Parameters(pairs, body)))


router.get("/metadata", name="metadata")(_endpoint(metadata))
for _type, _operations in OPERATIONS.items():
    for _name, _operation in _operations.items():
        for _method in (router.get, router.post):
            _method(f"/{_type}/${_name}", name=f"{_type} {_name}")(_endpoint(_operation))
router.api_route(
    "/{rest:path}", methods=["GET", "POST", "PUT", "PATCH", "DELETE"], include_in_schema=False
)(_endpoint(_unknown))
