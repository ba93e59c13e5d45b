"""Routes for moving about hierarchies and patients' records."""

from typing import Annotated

from fastapi import APIRouter, Body, Query, Response

from medkin.browsing import Labelled, Paths
from medkin.charts import Patient, Record
from medkin.concepts import Relative
from medkin.results import Page
from medkin.services.http.routing import MAX_RESULTS, Count, Ws, reply

router = APIRouter(prefix="/api")

Offset = Annotated[int, Query(ge=0, le=10**9, description="How many results to pass over.")]
Limits = Annotated[
    list[str] | None, Query(description="Cohorts' names, and concepts or queries that limit them.")
]


@router.get("/children", response_model=Page[Relative], tags=["concepts"])
def children(
    ws: Ws, id: str | None = None, vocabulary: str | None = None, k: Count = 100, offset: Offset = 0
) -> Response:
    """A page of a concept's children, or of a vocabulary's roots."""
    return reply(ws.children(id, vocabulary, k, offset))


@router.get("/lineage", response_model=list[Relative], tags=["concepts"])
def lineage(ws: Ws, id: str, vocabulary: str | None = None) -> Response:
    """A shortest path from a root down to a concept."""
    return reply(ws.lineage(id, vocabulary))


@router.post("/labels", response_model=list[Labelled], tags=["concepts"])
def labels(ws: Ws, concepts: Annotated[list[str], Body(max_length=MAX_RESULTS)]) -> Response:
    """The IRI, id and label of each loaded concept among some IRIs or ids."""
    return reply(ws.labels(concepts))


@router.get("/paths", response_model=Paths, tags=["concepts"])
def paths(
    ws: Ws,
    a: str,
    b: str,
    measure: str = "lin",
    ic: str = "intrinsic",
    corpus: str | None = None,
    vocabulary: str | None = None,
) -> Response:
    """Two concepts' paths to their LCS, and their score by every measure."""
    return reply(ws.paths(a, b, measure, ic, corpus=corpus, vocabulary=vocabulary))


@router.get("/patients", response_model=Page[Patient], tags=["patients"])
def patients(
    ws: Ws, cohort: Limits = None, text: str = "", k: Count = 50, offset: Offset = 0
) -> Response:
    """A page of the patients whose id or attributes contain `text`."""
    return reply(ws.patients(cohort, text, k, offset))


@router.get("/record", response_model=Record, tags=["patients"])
def record(ws: Ws, patient: str) -> Response:
    """All that is stored about a patient."""
    return reply(ws.record(patient))
