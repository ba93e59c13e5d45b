"""The `medkin` command. A command returns its result, and `output` prints it."""

import argparse
import gc
import logging
import os
import sys
import warnings
from pathlib import Path
from typing import Annotated

import typer

import medkin
from medkin.services.cli import (
    concepts,
    curation,
    demo,
    learning,
    output,
    patients,
    reasoning,
    safekeeping,
    scale,
    serving,
    sources,
    sparql,
    trials,
)
from medkin.services.cli.options import Format, settings

app = typer.Typer(
    help="A clinical knowledge graph. Research software: a person confirms eligibility.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they would print local variables, and so patient data
    result_callback=lambda result, **_: output.show(result, settings.format),
)
for module in (
    demo,
    serving,
    sources,
    safekeeping,
    scale,
    concepts,
    patients,
    learning,
    trials,
    reasoning,
    curation,
    sparql,
):
    app.add_typer(module.app)


def _version(asked: bool) -> None:
    if asked:
        print(f"medkin {medkin.__version__}")
        raise typer.Exit


@app.callback()
def _settings(
    workspace: Annotated[
        Path | None,
        typer.Option(
            help="The workspace folder. Default: $MEDKIN_WORKSPACE or ./medkin-workspace."
        ),
    ] = None,
    format: Annotated[Format, typer.Option(help="How results are printed.")] = Format.table,
    version: Annotated[bool, typer.Option("--version", callback=_version, is_eager=True)] = False,
) -> None:
    settings.workspace, settings.format = workspace, format


def main(arguments: list[str] | None = None) -> None:
    log = logging.getLogger("medkin")
    log.handlers = [logging.StreamHandler(sys.stderr)]
    log.setLevel(logging.INFO)
    with warnings.catch_warnings():
        warnings.simplefilter("always", medkin.MedkinWarning)
        warnings.showwarning = lambda message, *_, **__: output.say(f"Warning: {message}")
        try:
            app(
                _settings_first(sys.argv[1:] if arguments is None else arguments),
                prog_name="medkin",
            )
        except medkin.MedkinError as error:
            output.say(f"Error: {error}")
            sys.exit(1)
        except BrokenPipeError:
            os._exit(141)


def run() -> None:
    """The console script. Imports make many objects and no garbage, so they are not searched."""
    gc.set_threshold(100_000)
    try:
        main()
    finally:
        gc.freeze()


def _settings_first(arguments: list[str]) -> list[str]:
    """Let --workspace and --format stand anywhere on the line."""
    parser = argparse.ArgumentParser("medkin", add_help=False, allow_abbrev=False)
    parser.add_argument("--workspace")
    parser.add_argument("--format")
    found, rest = parser.parse_known_args(arguments)
    return [f"--{name}={value}" for name, value in vars(found).items() if value] + rest
