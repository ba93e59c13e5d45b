"""The settings and options that commands share."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import medkin

if TYPE_CHECKING:
    from medkin.workspace import Workspace


class Format(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"


@dataclass
class Settings:
    workspace: Path | None = None
    format: Format = Format.table


settings = Settings()


def workspace() -> "Workspace":
    return medkin.open(settings.workspace)


Count = Annotated[int, typer.Option("-k", min=1, help="How many results.")]
Ic = Annotated[str, typer.Option(help="The IC model: intrinsic, sanchez, corpus or fragment.")]
Corpus = Annotated[
    str | None, typer.Option(help="The cohort that corpus and fragment IC count. Default: all.")
]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Run on a Dask cluster, such as tcp://127.0.0.1:8786."),
]
Vocabulary = Annotated[str | None, typer.Option(help="The vocabulary to work in, such as ICD10CM.")]
