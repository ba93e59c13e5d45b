"""Routes on concepts and their similarity."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from medkin import InputError
from medkin.concept_similarity import Comparison, Neighbour
from medkin.concepts import Concept, Mapped, Relative, SearchHit
from medkin.loading import Info
from medkin.services.http.routing import MAX_BATCH, Count, Ws, documented, read_query, reply
from medkin.workspace import Workspace

router = APIRouter(prefix="/api", tags=["concepts"])

Ids = Annotated[list[str], Field(max_length=MAX_BATCH)]


class Method(BaseModel):
    model_config = ConfigDict(extra="forbid")

    measure: str = "lin"
    ic: str = "intrinsic"
    corpus: str | None = None
    vocabulary: str | None = None


class OnePair(Method):
    a: str
    b: str


class Pairs(Method):
    a: Ids
    b: Ids


class Grid(Method):
    rows: Ids | str  # or ECL
    columns: Ids | str | None = None


@dataclass
class PairScores:
    scores: list[float | None]
    lcs: list[str | None]
    unscored: int


@dataclass
class GridScores:
    scores: list[list[float | None]]
    unscored: int


@router.get("/info", response_model=Info, tags=["workspace"])
def info(ws: Ws) -> Response:
    """What is loaded, and the coverage of each cohort's codes."""
    return reply(ws.info())


@router.get("/search", response_model=list[SearchHit])
def search(ws: Ws, text: str, k: Count = 10, vocabulary: str | None = None) -> Response:
    """Concepts by their words, the beginnings of their words, or a code."""
    return reply(ws.search(text, k, vocabulary))


@router.get("/roots", response_model=list[Relative])
def roots(ws: Ws, vocabulary: str) -> Response:
    """The top concepts of a vocabulary."""
    return reply(ws.roots(vocabulary))


@router.get("/concepts/{id:path}", response_model=Concept)
def show(ws: Ws, id: str, vocabulary: str | None = None) -> Response:
    """A concept's terms, parents, children, attributes and mappings."""
    return reply(ws.show(id, vocabulary))


@router.get("/map", response_model=list[Mapped])
def map_code(ws: Ws, id: str, to: str) -> Response:
    """A code's counterparts in another vocabulary, each with its route."""
    return reply(ws.map(id, to))


@router.get("/similarity", response_model=Comparison, openapi_extra=documented(OnePair))
def similarity(request: Request) -> Response:
    """The score of two concepts, with their LCS."""
    # FastAPI's own reading of six parameters would take several times as long as the score.
    ws: Workspace = request.scope["workspace"]
    return reply(ws.compare(**vars(read_query(OnePair, request))))


@router.post("/similarity", response_model=PairScores)
def batch(ws: Ws, pairs: Pairs) -> Response:
    """The score and LCS of each `a[i]` with `b[i]`. A pair with no score is null."""
    return reply(ws.compare_all(**dict(pairs)))


@router.post("/similarity/matrix", response_model=GridScores)
def matrix(ws: Ws, grid: Grid) -> Response:
    """The score of every row with every column, or with every row."""
    sides = (grid.rows, grid.rows if grid.columns is None else grid.columns)
    rows, columns = (ws.ecl(s, grid.vocabulary) if isinstance(s, str) else s for s in sides)
    if len(rows) * len(columns) > 10 * MAX_BATCH:
        raise InputError(f"A matrix may have {10 * MAX_BATCH:,} cells. Ask for its rows in blocks.")
    scores = ws.concept_matrix(rows, columns, **grid.model_dump(exclude={"rows", "columns"}))
    return reply({"scores": scores, "unscored": int(np.isnan(scores).sum())})


@router.get("/nearest", response_model=list[Neighbour])
def nearest(
    ws: Ws,
    id: str,
    k: Count = 10,
    measure: str = "lin",
    ic: str = "intrinsic",
    corpus: str | None = None,
    vocabulary: str | None = None,
) -> Response:
    """The concepts most like one."""
    return reply(ws.nearest(id, k, measure, ic, corpus=corpus, vocabulary=vocabulary))
