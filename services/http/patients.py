"""Routes that compare and group patients."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, ConfigDict, Field

from medkin.patient_clusters import Clustering
from medkin.patient_hits import Hit
from medkin.patient_matrices import PRINTED
from medkin.services.http.routing import MAX_RESULTS, Ws, reply

router = APIRouter(prefix="/api", tags=["patients"])

Cohort = Annotated[
    str | Annotated[list[str], Field(max_length=100)] | None,
    Field(description="Cohort names, concepts or SPARQL SELECT queries to limit patients to."),
]
Count = Annotated[int, Field(ge=1, le=MAX_RESULTS)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Method(Body):
    measure: str = "bma-lin"
    ic: str = "intrinsic"
    corpus: str | None = None
    vocabulary: str | None = None


class Search(Method):
    patient: str | None = None
    findings: list[str] | None = None
    k: Count = 10
    cohort: Annotated[list[str], Field(max_length=100)] | None = None
    explain: bool = True


class SearchBody(Search):
    cohort: Cohort = None  # type: ignore[assignment]


class Two(Method):
    a: str | list[str] = Field(description="A patient, or a list of findings.")
    b: str | list[str]


class Everyone(Method):
    patients: Annotated[list[str], Field(max_length=PRINTED)] | None = None
    cohort: Cohort = None
    distances: bool = False


class Clusters(Method):
    k: Count | None = None
    method: str = "ward"
    cohort: Cohort = None
    label: str | None = None
    layout: str = "mds"
    sample: Annotated[int, Field(ge=2)] | None = None


class Matrix(BaseModel):
    ids: list[str]
    cohorts: list[str]
    measure: str
    vocabulary: str | None
    distances: bool
    unbridged: list[int]
    left_out: list[str]
    warnings: list[str]
    values: list[list[float]]


@router.get("/similar", response_model=list[Hit])
def similar(ws: Ws, search: Annotated[Search, Query()]) -> Response:
    """The patients most like a `patient` or some `findings`, with their findings aligned."""
    return reply(ws.similar(**dict(search)))


@router.post("/similar", response_model=list[Hit])
def similar_by_body(ws: Ws, search: SearchBody) -> Response:
    """The same, for a long list of findings or a long query."""
    return reply(ws.similar(**dict(search)))


@router.post("/similar/pair", response_model=Hit)
def compare_patients(ws: Ws, two: Two) -> Response:
    """The explained score of two patients, with `b` as the hit."""
    return reply(ws.compare_patients(**dict(two)))


@router.post("/matrix", response_model=Matrix)
def patient_matrix(ws: Ws, everyone: Everyone) -> Response:
    """The score of every pair of `patients`, or of a cohort."""
    return reply(ws.matrix(**dict(everyone), limit=PRINTED))


@router.post("/cluster", response_model=Clustering)
def cluster(ws: Ws, clusters: Clusters) -> Response:
    """Each patient's cluster, label and place on a map."""
    return reply(ws.cluster(**dict(clusters)))
