"""What every route needs."""

import json
from typing import Annotated

from fastapi import Depends, Query, Request, Response

from medkin.results import to_json
from medkin.workspace import Workspace

MAX_BODY = 64 * 2**20
MAX_BATCH = 1_000_000
MAX_RESULTS = 10_000


async def _workspace(request: Request) -> Workspace:
    workspace: Workspace = request.scope["workspace"]
    return workspace


Ws = Annotated[Workspace, Depends(_workspace)]
Count = Annotated[int, Query(ge=1, le=MAX_RESULTS, description="How many results.")]


async def _check_writable(ws: Ws) -> None:
    ws.check_writable()


# Every write is checked in any case. This refuses a read-only caller before the work is done.
Writer = Depends(_check_writable)


def reply(result: object) -> Response:
    """A result as JSON, with what it leaves out in a header. `response_model` documents it."""
    headers = warning_headers(getattr(result, "warnings", []))
    return Response(to_json(result), media_type="application/json", headers=headers)


def warning_headers(warnings: list[str]) -> dict[str, str]:
    """As a JSON list in ASCII, so that no text can break out of the header."""
    return (
        {"Medkin-Warnings": json.dumps([each[:500] for each in warnings[:10]])} if warnings else {}
    )
