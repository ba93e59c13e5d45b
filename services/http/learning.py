"""Routes that learn from patients, and say how well. None of them takes a path."""

from typing import Annotated

from fastapi import APIRouter, Response
from pydantic import Field

from medkin.evaluation import MAX_PATIENTS, Evaluation
from medkin.feature_files import FeatureSetting
from medkin.pair_sheets import Pair
from medkin.prediction import Prediction
from medkin.saved_measures import MeasureInfo
from medkin.services.http.patients import Body, Cohort, Count
from medkin.services.http.routing import Writer, Ws, reply

router = APIRouter(prefix="/api", tags=["patients"])

Names = Annotated[tuple[str, ...], Field(max_length=1000)]


class Setup(Body):
    cohort: Cohort = None
    features: dict[str, FeatureSetting] | None = None
    label: str | None = None
    exclude: Names = ()


class Sheet(Setup):
    name: str | None = None
    patients: int = 30
    count: int = 50
    seed: int = 0


class Score(Body):
    a: str
    b: str
    score: float


class Lesson(Setup):
    name: str
    scores: Annotated[list[Score], Field(max_length=100_000)] | None = None
    outcome: str | None = None
    dimensions: int | None = None
    neighbours: int | None = None
    replace: bool = False


class Labelled(Body):
    label: str
    cohort: Cohort = None
    group: str | None = None
    exclude: Names = ()
    keep: Names = ()
    vocabulary: str | None = None


class NewPatients(Labelled):
    files: dict[str, str] = Field(
        min_length=1, description='The text of each file, as in {"patients.csv": "..."}.'
    )
    k: Count = 5
    top: Count = 10


class Study(Labelled):
    measures: Names = ()
    folds: int = 10
    sample: int = MAX_PATIENTS
    html: bool = False


@router.get("/measures", response_model=list[MeasureInfo])
def measures(ws: Ws) -> Response:
    """The set measures, and the learned ones."""
    return reply(ws.measures())


@router.delete("/measures/{name}", status_code=204)
def remove_measure(ws: Ws, name: str) -> None:
    """Delete a learned measure and its scores."""
    ws.remove_measure(name)


@router.post("/learn/pairs", response_model=list[Pair])
def pairs_to_score(ws: Ws, sheet: Sheet) -> Response:
    """Pairs to score: all those of random `patients`, or the best `count` for a learned `name`."""
    return reply(ws.pairs_to_score(**sheet.model_dump()))


@router.post("/learn", response_model=MeasureInfo, dependencies=[Writer])
def learn(ws: Ws, lesson: Lesson) -> Response:
    """Learn and save a measure from `scores`, which join its earlier ones, or from an `outcome`."""
    scores = [(each.a, each.b, each.score) for each in lesson.scores or ()]
    return reply(ws.learn(scores=scores or None, **lesson.model_dump(exclude={"scores"})))


@router.post("/predict", response_model=list[Prediction])
def predict(ws: Ws, new: NewPatients) -> Response:
    """A label for each patient in `files`, which are not stored."""
    return reply(ws.predict(new.files, **new.model_dump(exclude={"files"})))


@router.post("/evaluate", response_model=Evaluation)
def evaluate(ws: Ws, study: Study) -> Response:
    """Both papers' studies on a labelled cohort, and with `html` the report."""
    return reply(ws.evaluate(**dict(study)))
