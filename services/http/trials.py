"""Routes on trials and matching. Notes travel in request bodies, and are not stored."""

import datetime as dt
from collections import Counter
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, ConfigDict, Field

from medkin.feasibility import Funnel
from medkin.matching import MAX_NOTE, Match
from medkin.results import Rows
from medkin.services.http.routing import Count, Writer, Ws, reply
from medkin.trial_evaluation import RankingQuality
from medkin.trial_records import Criterion, Trial, TrialSummary

MAX_EXPLAINED = 1000

router = APIRouter(prefix="/api", tags=["trials"])

Limits = Annotated[list[str], Field(max_length=10_000)]


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid")

    k: int = Field(10, ge=1, le=MAX_EXPLAINED)
    method: str = Field("hybrid", description="hybrid, projection or autoencoder.")
    cohort: Limits | str = Field([], description="Cohort names, concepts or SELECT queries.")
    trials: Limits | str = Field([], description="Trial ids, concepts or SELECT queries.")
    status: Limits | str = Field([], description="Recruitment statuses.")
    as_of: dt.date | None = None
    xi: float = 0.6
    attributes: Limits | None = None


class Pairing(Options):
    patient: str | None = None
    trial: str | None = None


class Request(Pairing):
    note: str | None = Field(None, max_length=MAX_NOTE)


class Correction(BaseModel):
    model_config = ConfigDict(extra="forbid")

    wording: str | None = None
    kind: str | None = Field(None, description="inclusion or exclusion.")


class Judged(BaseModel):
    model_config = ConfigDict(extra="forbid")

    qrels: str = Field(description="The text of a qrels file.")
    notes: dict[str, Annotated[str, Field(max_length=MAX_NOTE)]] | None = None
    cohort: Limits | str = []
    methods: list[str] = Field(["hybrid"], max_length=3)
    k: int = 10
    relevant: int | None = None
    least_judged: int = 1
    xi: float = 0.6


@dataclass
class Stored:
    status: str
    matches: int


@router.get("/trials", response_model=list[TrialSummary])
def list_trials(
    ws: Ws,
    text: str = "",
    trials: Annotated[list[str] | None, Query()] = None,
    status: Annotated[list[str] | None, Query()] = None,
    k: Count = 100,
    offset: Annotated[int, Query(ge=0, le=2**31)] = 0,
) -> Response:
    """A page of the trials whose id, title or conditions hold each word of `text`."""
    return reply(ws.trials(text, trials=trials, status=status, k=k, offset=offset))


@router.get("/trials/{id}", response_model=Trial)
def show_trial(ws: Ws, id: str) -> Response:
    """A trial, with each criterion's reading and the spans of its terms."""
    return reply(ws.trial(id))


@router.get("/trials/{id}/funnel", response_model=Funnel, tags=["patients"])
def funnel(
    ws: Ws,
    id: str,
    cohort: Annotated[list[str] | None, Query()] = None,
    as_of: dt.date | None = None,
) -> Response:
    """The patients left after each criterion, and what to find out next."""
    return reply(ws.funnel(id, cohort=cohort, as_of=as_of))


@router.put("/trials/{id}/criteria/{number}", response_model=Criterion, dependencies=[Writer])
def correct(ws: Ws, id: str, number: int, correction: Correction) -> Response:
    """Correct a criterion's reading. An empty object undoes the correction."""
    return reply(ws.correct(id, number, correction.wording, kind=correction.kind))


@router.get("/match", response_model=list[Match], tags=["patients"])
def match_loaded(ws: Ws, pairing: Annotated[Pairing, Query()]) -> Response:
    """Trials for a patient, patients for a trial, or that one pair."""
    return reply(ws.match(**dict(pairing)))


@router.post("/match", response_model=list[Match], tags=["patients"])
def match(ws: Ws, request: Request) -> Response:
    """The same, or trials for a note."""
    return reply(ws.match(**dict(request)))


@router.post("/match/all", response_model=list[Stored], tags=["patients"], dependencies=[Writer])
def match_all(ws: Ws, options: Options) -> Response:
    """Store every patient's best trials as mk:Match nodes, and count them by status."""
    hits = ws.match_all(**dict(options))
    counts = Counter(hit.status for hit in hits)
    return reply(Rows([Stored(*each) for each in counts.items()], hits.warnings))


@router.post("/match/evaluate", response_model=list[RankingQuality], tags=["patients"])
def evaluate_matching(ws: Ws, judged: Judged) -> Response:
    """P@k, mAP and nDCG@k of each method's rankings."""
    return reply(ws.evaluate_matching(**dict(judged)))
