"""Commands that reason: classify, explain and ecl."""

from pathlib import Path
from typing import Annotated, Any

import typer

from medkin import InputError
from medkin.classification import classify_file
from medkin.results import plain
from medkin.services.cli.options import Vocabulary, workspace
from medkin.services.cli.output import Brief

app = typer.Typer()
PANEL = "Reasoning"
_SHOWN = 20

Reasoner = Annotated[str, typer.Option(help="el, or hermit for small ontologies beyond OWL 2 EL.")]
Timeout = Annotated[float, typer.Option(help="HermiT's time limit, in seconds.")]


@app.command(rich_help_panel=PANEL)
def classify(
    file: Annotated[
        Path | None, typer.Argument(help="An OWL, OBO or RF2 file. Default: the workspace.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A file for the direct taxonomy.")
    ] = None,
    vocabulary: Vocabulary = None,
    reasoner: Reasoner = "el",
    timeout: Timeout = 60,
    reset: Annotated[
        bool, typer.Option("--reset", help="Go back to the sources' own hierarchy.")
    ] = False,
) -> object:
    """Work out the hierarchy that an ontology's axioms imply."""
    if reset:
        if file or output:
            raise InputError("--reset applies to the workspace, and takes no file.")
        return {"unclassified": workspace().unclassify(vocabulary) or "nothing was classified"}
    if file and not vocabulary:
        result = classify_file(file, output, reasoner=reasoner, timeout=timeout)
    else:
        result = workspace().classify(
            file, output, vocabulary=vocabulary, reasoner=reasoner, timeout=timeout
        )
    fields: dict[str, Any] = vars(result) | {"equivalences": len(result.equivalences)}
    for name in ("unsatisfiable", "unsupported"):
        if len(every := fields[name]) > _SHOWN:
            fields[name] = every[:_SHOWN]
            fields[f"more {name}"] = f"{len(every) - _SHOWN:,}, which --format json lists"
    return Brief(result, fields)


@app.command(rich_help_panel=PANEL)
def explain(
    sub: Annotated[str, typer.Argument(help="The more specific concept.")],
    super: Annotated[
        str, typer.Argument(help="The more general one. Leave it out for an unsatisfiable class.")
    ] = "owl:Nothing",
    file: Annotated[
        Path | None, typer.Option(help="An ontology file to use, not the workspace.")
    ] = None,
    vocabulary: Vocabulary = None,
    reasoner: Reasoner = "el",
    timeout: Timeout = 60,
) -> object:
    """Show a minimal set of axioms that puts one concept under another."""
    result = workspace().explain(
        sub, super, file=file, vocabulary=vocabulary, reasoner=reasoner, timeout=timeout
    )
    specific, general = (
        " ".join(filter(None, plain(each).values())) for each in (result.sub, result.super)
    )
    claim = f"{specific} is " + ("unsatisfiable" if super == "owl:Nothing" else f"a {general}")
    verdict = {
        True: f"{claim}, because:" if result.axioms else f"{claim}, which needs no axiom.",
        False: f"The axioms do not entail that {claim}.",
        None: f"It is unknown whether {claim}: it was not derived, but some axioms are "
        "unsupported. `medkin classify` lists them.",
    }[result.entailed]
    steps = [f"{number}. {axiom.text}" for number, axiom in enumerate(result.axioms, 1)]
    return Brief(result, "\n".join([verdict, *steps]))


@app.command(rich_help_panel=PANEL)
def ecl(
    expression: Annotated[
        str, typer.Argument(help="ECL, such as '<< 73211009' or '< HP:0001250'.")
    ],
    vocabulary: Vocabulary = None,
) -> object:
    """Select concepts with the Expression Constraint Language."""
    return workspace().ecl(expression, vocabulary)
