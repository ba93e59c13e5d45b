"""Learned measures in the workspace. They are JSON, Parquet and plain arrays, never pickles."""

import json
import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from medkin.kg.generation import Generation, per_generation
from medkin.kg.measures import kept_names
from medkin.kg.storage import Storage
from medkin.ontology.errors import InputError, NotFoundError
from medkin.results import Result, Rows

if TYPE_CHECKING:
    from medkin.numeric.learned import LearnedSimilarity
    from medkin.patient_cases import Layout

_ARRAYS = ("means_", "components_", "pairs_", "scores_")
_VALUES = ("constant_", "n_components_", "n_neighbors_", "error_", "ratio_")


@dataclass(frozen=True)
class FeatureInfo:
    name: str
    kind: str
    importance: float  # its share of what moves the score


@dataclass(frozen=True)
class MeasureInfo(Result):
    name: str
    learned: bool
    cohorts: list[str] | None = None
    patients: int | None = None
    outcome: str | None = None
    scored_pairs: int | None = None
    snowballed_pairs: int | None = None
    dimensions: int | None = None
    neighbours: int | None = None
    error: float | None = None  # cross-validated RMSE on the scored pairs
    spread: float | None = None  # of their scores: the error of always guessing the mean
    features: list[FeatureInfo] | None = None
    warnings: list[str] | None = None


@dataclass(frozen=True, eq=False)
class Saved:
    info: MeasureInfo
    layout: "Layout"
    model: "LearnedSimilarity"
    patients: pl.DataFrame  # cohort, id: the model's rows


def measures(ws: Storage) -> Rows[MeasureInfo]:
    """The set measures, and the learned ones with what each was learned from."""
    from medkin.numeric.set_measures import MEASURES

    generation = ws.current()
    learned = (_info(_about(generation, name)) for name in kept_names(generation, "measure"))
    return Rows([*(MeasureInfo(name, False) for name in MEASURES), *learned])


def remove_measure(ws: Storage, name: str) -> None:
    """Delete a learned measure and the scores that it was learned from."""
    with ws.write() as draft:
        if not [draft.manifest.kept.pop(key) for key in _keys(name) if key in draft.manifest.kept]:
            raise NotFoundError(
                f"No measure {name[:200]!r} is saved.", kept_names(draft, "measure")
            )


def is_learned(generation: Generation, measure: str) -> bool:
    """Whether a name is a saved measure's or a set measure's. Any other is refused."""
    from medkin.numeric.set_measures import MEASURES

    learned = kept_names(generation, "measure")
    if measure not in (*MEASURES, *learned):
        choices = ", ".join((*MEASURES, *learned))
        raise InputError(f"Unknown patient measure {measure[:200]!r}. Choose one of: {choices}.")
    return measure in learned


def check_name(name: str) -> None:
    from medkin.numeric.set_measures import MEASURES

    if name in MEASURES:
        raise InputError(f"{name} is a built-in measure. Choose another name.")
    if not re.fullmatch(r"\w[\w .-]{0,63}", name):
        raise InputError("A measure's name has up to 64 letters, digits, spaces, dots and hyphens.")


def write_measure(saved: Saved, folder: Path) -> None:
    model, snowball = saved.model, saved.model.snowball_
    about = {
        "info": asdict(saved.info),
        "layout": asdict(saved.layout),
        "features": [asdict(feature) for feature in model.features or ()],
        "model": {name: getattr(model, name) for name in _VALUES},
    }
    (folder / "measure.json").write_text(json.dumps(about))
    arrays = {name: getattr(model, name) for name in _ARRAYS}
    for name, array in (
        arrays | {"points_": snowball.points_, "spread_": snowball.scores_}
    ).items():
        np.save(folder / f"{name[:-1]}.npy", array, allow_pickle=False)
    saved.patients.write_parquet(folder / "patients.parquet")


@per_generation
def open_measure(generation: Generation, name: str) -> Saved:
    from medkin.numeric.features import Feature
    from medkin.numeric.learned import LearnedSimilarity
    from medkin.numeric.snowball import Snowball
    from medkin.patient_cases import Layout

    about, folder = _about(generation, name), generation.kept(f"measure/{name}")

    def array(name: str) -> Any:
        return np.load(folder / f"{name[:-1]}.npy", allow_pickle=False)

    model = LearnedSimilarity([Feature(**each) for each in about["features"]])
    for attribute in (*_VALUES, *_ARRAYS):
        setattr(
            model,
            attribute,
            array(attribute) if attribute in _ARRAYS else about["model"][attribute],
        )
    model.features_ = [each for each in model.features or () if each.name not in model.constant_]
    model.snowball_ = Snowball(model.n_neighbors_)
    model.snowball_.points_, model.snowball_.scores_ = array("points_"), array("spread_")
    patients = pl.read_parquet(folder / "patients.parquet", glob=False)
    return Saved(_info(about), Layout(**about["layout"]), model, patients)


def _keys(name: str) -> tuple[str, str]:
    return f"measure/{name}", f"scores/{name}"


def _about(generation: Generation, name: str) -> Any:
    return json.loads((generation.kept(f"measure/{name}") / "measure.json").read_text())


def _info(about: Any) -> MeasureInfo:
    features = [FeatureInfo(**each) for each in about["info"]["features"]]
    return MeasureInfo(**about["info"] | {"features": features})
