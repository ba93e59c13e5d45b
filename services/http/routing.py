"""What every route needs."""

import json
from typing import Annotated, Any, TypeVar
from urllib.parse import parse_qsl

from fastapi import Depends, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError

from medkin.results import to_json
from medkin.workspace import Workspace

MAX_BODY = 64 * 2**20
MAX_BATCH = 1_000_000
MAX_RESULTS = 10_000

_Model = TypeVar("_Model", bound=BaseModel)


async def _workspace(request: Request) -> Workspace:
    workspace: Workspace = request.scope["workspace"]
    return workspace


Ws = Annotated[Workspace, Depends(_workspace)]
Count = Annotated[int, Query(ge=1, le=MAX_RESULTS, description="How many results.")]


async def _check_writable(ws: Ws) -> None:
    ws.check_writable()


# Every write is checked in any case. This refuses a read-only caller before the work is done.
Writer = Depends(_check_writable)


def read_query(model: type[_Model], request: Request) -> _Model:
    """The query string as a model of single values. `documented` puts it in the OpenAPI."""
    try:
        fields = parse_qsl(request.scope["query_string"].decode(errors="replace"), True)
        return model.model_validate(dict(fields))
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from None


def documented(model: type[BaseModel]) -> dict[str, Any]:
    schema = model.model_json_schema()
    parameters = [
        {"name": name, "in": "query", "required": name in schema["required"], "schema": about}
        for name, about in schema["properties"].items()
    ]
    return {"parameters": sorted(parameters, key=lambda each: not each["required"])}


def reply(result: object) -> Response:
    """A result as JSON, with what it leaves out in a header. `response_model` documents it."""
    headers = warning_headers(getattr(result, "warnings", []))
    return Response(to_json(result), media_type="application/json", headers=headers)


def warning_headers(warnings: list[str]) -> dict[str, str]:
    """As a JSON list in ASCII, so that no text can break out of the header."""
    return (
        {"Medkin-Warnings": json.dumps([each[:500] for each in warnings[:10]])} if warnings else {}
    )
