"""Commands that compare and group patients."""

from pathlib import Path
from typing import Annotated

import typer

from medkin.results import plain
from medkin.services.cli.options import (
    Corpus,
    Count,
    Format,
    Ic,
    Scheduler,
    Vocabulary,
    settings,
    workspace,
)
from medkin.services.cli.output import Brief, text_of

app = typer.Typer()
PANEL = "Patients"

Cohort = Annotated[
    list[str] | None,
    typer.Option(help="Limit to a cohort's name, a concept, a SPARQL query or a .rq file."),
]
Measure = Annotated[str, typer.Option(help="A set measure or a learned one: `medkin measures`.")]
Sample = Annotated[int | None, typer.Option(min=2, help="Take this many patients at random.")]


def limits(cohort: list[str] | None) -> list[str | Path]:
    files = (".rq", ".sparql")
    return [Path(each) if each.lower().endswith(files) else each for each in cohort or ()]


@app.command(rich_help_panel=PANEL)
def similar(
    patient: Annotated[str | None, typer.Argument(help="An id, or cohort/id.")] = None,
    finding: Annotated[
        list[str] | None, typer.Option("--finding", "-f", help="In place of a patient. Repeat it.")
    ] = None,
    k: Count = 10,
    measure: Measure = "bma-lin",
    cohort: Cohort = None,
    explain: Annotated[bool, typer.Option("--explain", help="Show every match.")] = False,
    ic: Ic = "intrinsic",
    corpus: Corpus = None,
    vocabulary: Vocabulary = None,
) -> object:
    """List the patients most like one, or like some findings, and say why."""
    hits = workspace().similar(
        patient,
        k,
        measure,
        findings=finding,
        cohort=limits(cohort),
        ic=ic,
        corpus=corpus,
        vocabulary=vocabulary,
    )
    if explain and hits:
        return Brief(hits, "\n\n".join(map(text_of, hits)))
    rows = []
    for hit in hits:
        closest = [
            m.match.label or m.match.id for m in hit.matches if m.match and m.side == "query"
        ]
        helping = [share.feature for share in hit.features if share.contribution > 0]
        row = {"id": hit.id, "cohort": hit.cohort, "score": hit.score, "in": hit.vocabulary}
        flagged = {"unbridged": hit.unbridged} if any(each.unbridged for each in hits) else {}
        rows.append(row | flagged | {"mostly through": list(dict.fromkeys(helping or closest))[:3]})
    return Brief(hits, rows)


@app.command(rich_help_panel=PANEL)
def matrix(
    patients: Annotated[list[str] | None, typer.Argument(help="Default: the cohort.")] = None,
    measure: Measure = "bma-lin",
    cohort: Cohort = None,
    distances: Annotated[bool, typer.Option("--distances", help="Not similarities.")] = False,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A .csv, a .npz or, of any size, a .npy or .parquet."),
    ] = None,
    ic: Ic = "intrinsic",
    corpus: Corpus = None,
    vocabulary: Vocabulary = None,
    scheduler: Scheduler = None,
) -> object:
    """Score every pair of patients."""
    from medkin.patient_matrices import IN_MEMORY, PRINTED

    result = workspace().matrix(
        patients,
        measure,
        cohort=limits(cohort),
        distances=distances,
        output=output,
        ic=ic,
        corpus=corpus,
        vocabulary=vocabulary,
        limit=IN_MEMORY if output else PRINTED,
        scheduler=scheduler,
    )
    if result.values is None:
        return Brief(result, f"Wrote {len(result.ids):,} patients' matrix to {result.path}.")
    if settings.format is Format.json:
        return result
    names = result.names()
    return [
        {"": name, **dict(zip(names, row, strict=True))}
        for name, row in zip(names, plain(result.values), strict=True)
    ]


@app.command(rich_help_panel=PANEL)
def cluster(
    k: Annotated[int | None, typer.Option("-k", min=1, help="Default: chosen.")] = None,
    method: Annotated[str, typer.Option(help="ward or k-means.")] = "ward",
    measure: Measure = "bma-lin",
    cohort: Cohort = None,
    label: Annotated[str | None, typer.Option(help="A column to score the clusters by.")] = None,
    layout: Annotated[str, typer.Option(help="For x and y: mds or t-sne.")] = "mds",
    sample: Sample = None,
    report: Annotated[
        Path | None, typer.Option(help="Draw the clusters in this HTML file.")
    ] = None,
    ic: Ic = "intrinsic",
    corpus: Corpus = None,
    vocabulary: Vocabulary = None,
) -> object:
    """Group patients. --format csv lists each one's cluster and place on a map."""
    result = workspace().cluster(
        k,
        method,
        measure,
        cohort=limits(cohort),
        label=label,
        layout=layout,
        sample=sample,
        report=report,
        ic=ic,
        corpus=corpus,
        vocabulary=vocabulary,
    )
    if settings.format is Format.csv:
        return result.patients
    about = {"method": result.method, "measure": measure, "vocabulary": result.vocabulary}
    return Brief(result, about | result.scores | {"clusters": result.clusters})
