"""The `demo` command: build a workspace, show a few results, and serve it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from medkin.results import plain
from medkin.services.cli import output, serving
from medkin.services.cli.options import Format, settings, workspace

if TYPE_CHECKING:
    from medkin.workspace import Workspace

app = typer.Typer()

_PAIR = "ICD10CM:E11.9, ICD10CM:E10.9"
_QUERY = f"SELECT (mk:lin({_PAIR}) AS ?lin) (mk:wuPalmer({_PAIR}) AS ?wuPalmer) {{}}"


@app.command(rich_help_panel=serving.PANEL)
def demo(
    serve: Annotated[bool, typer.Option(help="Serve the workspace afterwards.")] = True,
    port: serving.Port = 8000,
) -> None:
    """Load ICD-10-CM, HPO, synthetic patients and fictional trials, and take a short tour."""
    ws = workspace()
    ws.load_demo()
    output.say("A first run also compiles the kernels, which takes a moment.")
    if settings.format is Format.table:
        for title, command, rows in _tour(ws):
            print(f"\n{title}\n$ medkin {command}\n{output.text_of(rows)}", flush=True)
        print("\nThe patients and trials are synthetic. A person confirms eligibility.", flush=True)
    else:
        stops = [{"title": t, "command": c, "rows": rows} for t, c, rows in _tour(ws)]
        output.show(stops, settings.format)
    if serve:
        serving.serve(port)


def _tour(ws: "Workspace") -> Iterator[tuple[str, str, object]]:
    def columns(rows: object, *names: str) -> object:
        return [{name: row[name] for name in names} for row in plain(rows)]

    held = ws.info()
    loaded = {each.name: f"{each.concepts:,} concepts" for each in held.vocabularies}
    loaded |= {each.name: f"{each.patients:,} patients" for each in held.cohorts}
    yield f"What {ws.path} holds", "info", loaded | {"trials": held.trials}
    yield (
        "Two tremors, and what they have in common",
        "similarity HP:0002322 HP:0002174",
        columns(
            [ws.compare("HP:0002322", "HP:0002174")], "a_label", "b_label", "score", "lcs_label"
        ),
    )
    yield "Type 2 and type 1 diabetes, in SPARQL", f"sparql '{_QUERY}'", ws.sparql(_QUERY)
    yield (
        "Patients with heart failure, by kind",
        "sparql cohort-by-subtype concept=I50",
        columns(ws.sparql("cohort-by-subtype", concept="ICD10CM:I50"), "label", "patients"),
    )
    yield (
        "The patients most like p1, who has type 2 diabetes",
        "similar p1 -k 3",
        columns(ws.similar("demo/p1", k=3), "id", "score", "vocabulary", "unbridged"),
    )
    yield (
        "Trials for p1",
        "match --patient p1 -k 3 --method projection",
        columns(ws.match(patient="demo/p1", k=3, method="projection"), "id", "score", "status"),
    )
