"""Routes that edit, check and give the history. None takes a path."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, ConfigDict, Field

from medkin.checking import Finding, Rules
from medkin.editing import Change, Edited
from medkin.results import Page, window
from medkin.services.http.routing import MAX_RESULTS, Count, Ws, reply

router = APIRouter(prefix="/api", tags=["curation"], max_body_size=16 * 2**20)

Offset = Annotated[int, Query(ge=0)]


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid")

    author: str | None = None
    reason: str | None = None
    base: int | None = Field(
        default=None, description="The generation last seen. A stale one gives 409."
    )
    dry_run: bool = Field(
        default=False, description="Change nothing, and give the checks and the impact."
    )
    k: int = Field(
        default=10, ge=1, le=MAX_RESULTS // 10, description="Rows of each kind of impact."
    )


class Edit(Options):
    changes: str | list[str] = Field(examples=["create synonym 'Shakes' for HP:0001337"])


class Update(Options):
    text: str = Field(description="A SPARQL update.")


class Undo(Options):
    change: int | None = Field(default=None, description="By default, the last one in force.")


@router.post("/edit", response_model=Edited)
def edit(ws: Ws, request: Edit) -> Response:
    """Apply statements as one change set, or preview them."""
    return reply(ws.edit(**dict(request)))


@router.post("/update", response_model=Edited)
def update(ws: Ws, request: Update) -> Response:
    """Apply a SPARQL update as one change set, or preview it."""
    return reply(ws.update(**dict(request)))


@router.post("/undo", response_model=Edited)
def undo(ws: Ws, request: Undo | None = None) -> Response:
    """Take back a change set, or preview that."""
    return reply(ws.undo(**dict(request or Undo())))


@router.get("/history", response_model=list[Change])
def history(ws: Ws, concept: str | None = None) -> Response:
    """Every change set, the oldest first, or those that name a concept."""
    return reply(ws.history(concept))


@router.get("/check", response_model=Page[Finding])
def check(ws: Ws, vocabulary: str | None = None, k: Count = 1_000, offset: Offset = 0) -> Response:
    """Structural and SHACL findings, errors first."""
    found = ws.check(vocabulary)
    return reply(Page(len(found), found[window(k, offset)]))


@router.get("/rules", response_model=Rules)
def rules(ws: Ws) -> Response:
    """The SHACL files and mono-hierarchies that checks and edits are held to."""
    return reply(ws.rules())
