"""The features of a learned measure, as a user sets them in TOML."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from medkin.ontology.errors import FileError, InputError
from medkin.ontology.files import File

# A TOML file, or what its [features] table would hold.
FeatureSettings = str | os.PathLike[str] | Mapping[str, Mapping[str, Any]]

MAX_FEATURES = 200


class FeatureSetting(BaseModel):
    """Whatever is left out is inferred."""

    model_config = ConfigDict(extra="forbid")

    kind: str | None = None
    column: str | None = None
    weight: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 1.0
    measure: str | None = None
    phrase: str | None = None
    top: Annotated[int, Field(ge=1, le=5000)] | None = None
    ranges: dict[str, tuple[float, float]] | None = None

    @field_validator("ranges")
    @classmethod
    def _ordered(cls, ranges: dict[str, tuple[float, float]] | None) -> object:
        if not all(low <= high for low, high in (ranges or {}).values()):
            raise ValueError("a range is written [low, high]")
        return ranges


def read_features(settings: FeatureSettings) -> dict[str, dict[str, Any]]:
    """Each feature's settings, checked, by its name."""
    source, tables = "features", settings
    if not isinstance(settings, Mapping):
        source = os.fspath(settings)
        try:
            document = tomllib.loads(File.at(Path(source).expanduser()).text())
        except tomllib.TOMLDecodeError as error:
            raise FileError(source, f"is not valid TOML: {error}.") from None
        if set(document) != {"features"}:
            raise FileError(source, "must hold only tables such as [features.age].")
        tables = document["features"]
    if not isinstance(tables, Mapping) or not 2 <= len(tables) <= MAX_FEATURES:
        raise InputError(f"{source}: give from 2 to {MAX_FEATURES} tables such as [features.age].")
    checked = {}
    for name, table in tables.items():
        try:
            checked[name] = FeatureSetting.model_validate(table).model_dump(exclude_none=True)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, (name, *first["loc"])))
            keys = ", ".join(FeatureSetting.model_fields)
            raise InputError(f"{source}: {place}: {first['msg']}. The keys are {keys}.") from None
    return checked
