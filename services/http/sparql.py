"""The SPARQL 1.1 Protocol, the reading half of the Graph Store Protocol, and the query library."""

import re
from typing import Annotated, Any
from urllib.parse import parse_qsl

from fastapi import APIRouter, Body, HTTPException, Query, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import QueryParams

from medkin import InputError
from medkin.endpoint import graph_document, service_description
from medkin.querying import Document, QueryHelp, named_query
from medkin.services.http.routing import Ws, reply, warning_headers
from medkin.workspace import Workspace

MAX_BODY = 16 * 2**20
_MAX_FIELDS = 1_000
_FORM = "application/x-www-form-urlencoded"
_DIRECT = {"application/sparql-query": "query", "application/sparql-update": "update"}

_TEXT = {"type": "string"}
_BODIES = {
    **{media_type: {"schema": _TEXT} for media_type in _DIRECT},
    _FORM: {"schema": {"type": "object", "properties": {"query": _TEXT, "update": _TEXT}}},
}
_PARAMETERS: list[dict[str, Any]] = [
    {"name": "query", "in": "query", "schema": _TEXT, "example": "ASK {}"},
    {"name": "default-graph-uri", "in": "query", "schema": {"type": "array", "items": _TEXT}},
    {"name": "named-graph-uri", "in": "query", "schema": {"type": "array", "items": _TEXT}},
]

router = APIRouter(tags=["sparql"], max_body_size=MAX_BODY)


@router.get("/sparql/", include_in_schema=False)
@router.get("/sparql", openapi_extra={"parameters": _PARAMETERS})
def sparql_get(ws: Ws, request: Request) -> Response:
    """Run a query. With no parameters, describe the service."""
    given = _fields(request.scope["query_string"])
    if "update" in given:
        raise HTTPException(405, "Send an update by POST.", {"Allow": "POST"})
    if "query" not in given and ("graph" in given or "default" in given):
        return graph(ws, request, given.get("graph"), given.get("default"))
    if not given:
        return _send(service_description(ws, _endpoint(request), _accepted(request)))
    return _operate(ws, request, given)


@router.post("/sparql/", include_in_schema=False)
@router.post("/sparql", openapi_extra={"requestBody": {"content": _BODIES}})
async def sparql_post(ws: Ws, request: Request) -> Response:
    """Run a query, or make an update, which becomes one change set."""
    media_type, _, options = request.headers.get("content-type", "").lower().partition(";")
    media_type, charset = media_type.strip(), re.search(r'charset="?([\w-]+)', options)
    if media_type not in _BODIES or (charset and charset[1] not in ("utf-8", "utf8", "us-ascii")):
        raise HTTPException(415, f"Send UTF-8, as one of: {', '.join(_BODIES)}.")
    body, parameters = await request.body(), request.scope["query_string"]

    def operate() -> Response:
        if media_type == _FORM:
            return _operate(ws, request, _fields(parameters + b"&" + body))
        return _operate(ws, request, _fields(parameters, **{_DIRECT[media_type]: body}))

    return await run_in_threadpool(operate)


@router.get("/graphs")
def graph(
    ws: Ws,
    request: Request,
    graph: Annotated[str | None, Query(description="A named graph's IRI.")] = None,
    default: Annotated[str | None, Query(description="Given, for the default graph.")] = None,
) -> Response:
    """Read a graph, by the Graph Store Protocol."""
    if (graph is None) == (default is None):
        raise InputError("Ask for either ?default or ?graph=IRI.")
    return _send(graph_document(ws, graph, _accepted(request)))


@router.get("/api/queries", response_model=QueryHelp)
def queries(ws: Ws) -> Response:
    """The named queries, the predeclared prefixes and medkin's functions."""
    return reply(ws.query_help())


@router.post("/api/queries")
def run_given(
    ws: Ws,
    request: Request,
    query: Annotated[str, Body()],
    parameters: Annotated[dict[str, str | int | float] | None, Body()] = None,
) -> Response:
    """Run a query's text with values for its `$parameters`. The answer is as from /sparql."""
    return _send(ws.sparql_document(query, _accepted(request), parameters))


@router.post("/api/queries/{name}")
def run_named(
    ws: Ws, request: Request, name: str, parameters: dict[str, str | int | float]
) -> Response:
    """Run a named query. The answer is as from /sparql."""
    return _send(ws.sparql_document(named_query(name), _accepted(request), parameters))


def _operate(ws: Workspace, request: Request, given: QueryParams) -> Response:
    if len(given.getlist("query") + given.getlist("update")) != 1:
        raise InputError("Send exactly one `query` or `update`.")
    if "update" in given:
        return _update(ws, given)
    graphs = given.getlist("default-graph-uri"), given.getlist("named-graph-uri")
    accept, base = _accepted(request), _endpoint(request)
    return _send(ws.sparql_document(given["query"], accept, None, *graphs, base))


def _update(ws: Workspace, given: QueryParams) -> Response:
    ws.check_writable()
    if "using-graph-uri" in given or "using-named-graph-uri" in given:
        raise InputError("An update reads and changes the default graph, so it takes no dataset.")
    base = given.get("base")
    if base is not None and not re.fullmatch(r"[0-9]{1,18}", base):
        raise InputError("`base` is the number of the generation that the update was written for.")
    author, reason = given.get("author") or ws.caller.name, given.get("reason")
    return reply(
        ws.update(given["update"], author=author, reason=reason, base=int(base) if base else None)
    )


def _fields(encoded: bytes, **direct: bytes) -> QueryParams:
    try:
        fields = parse_qsl(encoded.decode(), True, errors="strict", max_num_fields=_MAX_FIELDS)
        return QueryParams(fields + [(name, text.decode()) for name, text in direct.items()])
    except ValueError:
        raise InputError(f"Send UTF-8, and at most {_MAX_FIELDS:,} parameters.") from None


def _endpoint(request: Request) -> str:
    return f"{request.scope['scheme']}://{request.headers['host']}{request.scope['path']}"


def _accepted(request: Request) -> list[str]:
    """The media types of the Accept header, the most wanted first."""
    weights = {}
    for offer in (",".join(request.headers.getlist("accept")) or "*/*").lower().split(","):
        media_type, *options = (part.strip() for part in offer.split(";"))
        weight = next((option[2:] for option in options if option.startswith("q=")), "1")
        weights[media_type] = float(weight) if weight.replace(".", "", 1).isdecimal() else 0
    return sorted(filter(weights.get, weights), key=lambda each: (-weights[each], each.count("*")))


def _send(document: Document) -> Response:
    headers = {"Vary": "Accept", **warning_headers(document.warnings)}
    return Response(document.content, media_type=document.media_type, headers=headers)
