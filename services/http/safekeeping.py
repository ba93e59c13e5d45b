"""Routes on who is asking, who has asked, and who must be forgotten."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Body, Response

from medkin.auditing import Event
from medkin.forgetting import Forgotten
from medkin.services.http.routing import MAX_RESULTS, Count, Writer, Ws, reply

router = APIRouter(prefix="/api", tags=["server"])


@dataclass(frozen=True)
class Session:
    name: str
    access: str
    writes: bool


@router.get("/session", response_model=Session)
async def session(ws: Ws) -> Response:
    """Who the caller is taken to be, and whether they may change the workspace."""
    return reply(Session(ws.caller.name, ws.caller.access, ws.caller.writes))


@router.get("/audit", response_model=list[Event], dependencies=[Writer])
def audit(ws: Ws, k: Count = 100) -> Response:
    """The latest entries of the audit trail. The read-only token may not see them."""
    return reply(ws.audit(k))


@router.post("/forget", response_model=Forgotten, tags=["patients"])
def forget(
    ws: Ws, patients: Annotated[list[str], Body(embed=True, max_length=MAX_RESULTS)]
) -> Response:
    """Erase patients from every file of the workspace, and keep them out of later loads."""
    return reply(ws.forget(patients))
