"""The SPARQL endpoint and the query library."""

from urllib.parse import parse_qsl

from fastapi import APIRouter, HTTPException, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import QueryParams

from medkin import InputError
from medkin.querying import Document, QueryHelp, named_query
from medkin.services.http.routing import Ws, reply, warning_headers

router = APIRouter(tags=["sparql"])


@router.get("/sparql", operation_id="sparql_get")
@router.post("/sparql", operation_id="sparql_post")
async def sparql(ws: Ws, request: Request) -> Response:
    """The SPARQL 1.1 Protocol's query operation."""
    fields = request.query_params.multi_items()
    if request.method == "POST":
        body = (await request.body()).decode(errors="replace")
        match request.headers.get("content-type", "").partition(";")[0].strip().lower():
            case "application/sparql-query":
                fields.append(("query", body))
            case "application/x-www-form-urlencoded":
                fields += parse_qsl(body)
            case _:
                raise HTTPException(415, "Send a form, or application/sparql-query.")
    given = QueryParams(fields)
    if len(given.getlist("query")) != 1:
        raise InputError("Send exactly one `query`.")
    graphs = given.getlist("default-graph-uri"), given.getlist("named-graph-uri")
    accept = _accepted(request)
    return _send(await run_in_threadpool(ws.sparql_document, given["query"], accept, None, *graphs))


@router.get("/api/queries", response_model=QueryHelp)
def queries(ws: Ws) -> Response:
    """The named queries, the predeclared prefixes and medkin's functions."""
    return reply(ws.query_help())


@router.post("/api/queries/{name}")
def run_named(
    ws: Ws, request: Request, name: str, parameters: dict[str, str | int | float]
) -> Response:
    """Run a named query. The answer is as from /sparql."""
    return _send(ws.sparql_document(named_query(name), _accepted(request), parameters))


def _accepted(request: Request) -> list[str]:
    """The media types of the Accept header, the most wanted first."""
    weights = {}
    for offer in (request.headers.get("accept") or "*/*").lower().split(","):
        media_type, *options = (part.strip() for part in offer.split(";"))
        weight = next((option[2:] for option in options if option.startswith("q=")), "1")
        weights[media_type] = float(weight) if weight.replace(".", "", 1).isdecimal() else 0
    return sorted(filter(weights.get, weights), key=lambda each: (-weights[each], "*" in each))


def _send(document: Document) -> Response:
    headers = {"Vary": "Accept", **warning_headers(document.warnings)}
    return Response(document.content, media_type=document.media_type, headers=headers)
