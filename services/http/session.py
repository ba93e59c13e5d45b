"""Routes on who is asking, and who has asked."""

from dataclasses import dataclass

from fastapi import APIRouter, Response

from medkin.auditing import Event
from medkin.services.http.routing import Count, Writer, Ws, reply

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
