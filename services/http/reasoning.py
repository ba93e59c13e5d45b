"""Routes that reason: classify, explain and ECL. None takes a path."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, ConfigDict, Field

from medkin.classification import Classification
from medkin.concepts import Named
from medkin.explanation import Explanation
from medkin.services.http.routing import Writer, Ws, reply

router = APIRouter(prefix="/api", tags=["reasoning"])

Paging = Annotated[int, Field(ge=0, le=2**31)]


class Reasoning(BaseModel):
    model_config = ConfigDict(extra="forbid")

    vocabulary: str | None = None
    reasoner: Literal["el", "hermit"] = "el"
    timeout: Annotated[float, Field(gt=0, le=600)] = 60


class Subsumption(Reasoning):
    sub: str
    super: str = "owl:Nothing"


class Selection(BaseModel):
    model_config = ConfigDict(extra="forbid")

    expression: str
    vocabulary: str | None = None
    offset: Paging = 0
    limit: Paging | None = None


@router.post("/classify", response_model=Classification, dependencies=[Writer])
def classify(ws: Ws, how: Reasoning | None = None) -> Response:
    """Classify the workspace, or one vocabulary. It stays classified through later changes."""
    return reply(ws.classify(**dict(how or Reasoning())))


@router.delete("/classify", response_model=list[str], dependencies=[Writer])
def unclassify(ws: Ws, vocabulary: str | None = None) -> Response:
    """Go back to the sources' own hierarchy."""
    return reply(ws.unclassify(vocabulary))


@router.get("/explain", response_model=Explanation)
def explain(ws: Ws, asked: Annotated[Subsumption, Query()]) -> Response:
    """A minimal set of axioms that puts `sub` under `super`, or makes it unsatisfiable."""
    if asked.reasoner == "hermit":  # it starts Java, which a read-only caller may not
        ws.check_writable()
    return reply(ws.explain(**dict(asked)))


@router.get("/ecl", response_model=list[Named])
def ecl(ws: Ws, asked: Annotated[Selection, Query()]) -> Response:
    """The concepts that an ECL expression selects. `Medkin-Total` counts them before paging."""
    found = ws.ecl(asked.expression, asked.vocabulary)
    response = reply(found[asked.offset :][: asked.limit])
    response.headers["Medkin-Total"] = str(len(found))
    return response


@router.post("/ecl", response_model=list[Named])
def long_ecl(ws: Ws, asked: Selection) -> Response:
    """The same, for an expression too long for a URL."""
    return ecl(ws, asked)
