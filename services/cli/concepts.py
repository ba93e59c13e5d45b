"""Commands on concepts."""

from typing import Annotated, Any

import typer

from medkin.results import plain
from medkin.services.cli.options import Corpus, Count, Ic, Vocabulary, workspace
from medkin.services.cli.output import Brief

app = typer.Typer()
PANEL = "Concepts"

Concept = Annotated[str, typer.Argument(help="A CURIE, IRI, bare code or exact label.")]
Measure = Annotated[
    str, typer.Option(help="lin, wu-palmer, resnik, jiang-conrath, path or jaccard.")
]


@app.command(rich_help_panel=PANEL)
def search(text: list[str], k: Count = 10, vocabulary: Vocabulary = None) -> object:
    """Find concepts by their words or codes."""
    return workspace().search(" ".join(text), k, vocabulary)


@app.command(rich_help_panel=PANEL)
def show(concept: Concept, vocabulary: Vocabulary = None) -> object:
    """Describe a concept."""
    return workspace().show(concept, vocabulary)


@app.command("map", rich_help_panel=PANEL)
def map_code(
    concept: Concept, to: Annotated[str, typer.Option(help="The vocabulary to map to.")]
) -> object:
    """Show a code's counterparts in another vocabulary, and the route to each."""
    rows = workspace().map(concept, to)
    return Brief(rows, _routes(plain(rows)))


@app.command(rich_help_panel=PANEL)
def similarity(
    a: Concept,
    b: Concept,
    measure: Measure = "lin",
    ic: Ic = "intrinsic",
    corpus: Corpus = None,
    vocabulary: Vocabulary = None,
) -> object:
    """Score two concepts, and show their least common subsumer."""
    result = workspace().compare(a, b, measure, ic, corpus=corpus, vocabulary=vocabulary)
    fields = plain(result)
    lcs = result.lcs or "none: they share no ancestor"
    return Brief(result, fields | {"lcs": lcs, "mappings": _routes(fields["mappings"])})


@app.command(rich_help_panel=PANEL)
def nearest(
    concept: Concept,
    k: Count = 10,
    measure: Measure = "lin",
    ic: Ic = "intrinsic",
    corpus: Corpus = None,
    vocabulary: Vocabulary = None,
) -> object:
    """List the concepts most like one."""
    return workspace().nearest(concept, k, measure, ic, corpus=corpus, vocabulary=vocabulary)


def _routes(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    for row in rows:
        steps = row.pop("steps")
        for name in ("source", "condition"):
            row[name] = list(dict.fromkeys(step[name] for step in steps if step[name]))
    return rows
