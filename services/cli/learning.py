"""Commands that learn from patients, and say how well."""

from pathlib import Path
from typing import Annotated

import typer

import medkin
from medkin.results import plain
from medkin.services.cli.options import Format, Vocabulary, settings, workspace
from medkin.services.cli.output import Brief
from medkin.services.cli.patients import PANEL, Cohort, limits
from medkin.services.cli.trials import Model, Xi

app = typer.Typer()

Label = Annotated[str, typer.Option(help="The column to predict, such as diagnosis.")]
Group = Annotated[
    str | None, typer.Option(help="A column that no fold splits, or none. Default: paper, if any.")
]
Exclude = Annotated[
    list[str] | None, typer.Option(help="A column, or a concept and all under it, not to use.")
]
Keep = Annotated[list[str] | None, typer.Option(help="A column to use even if it gives the label.")]


@app.command(rich_help_panel=PANEL)
def learn(
    name: Annotated[str, typer.Argument(help="The measure's name.")],
    sheet: Annotated[
        Path | None, typer.Option(help="Write pairs to score to this new CSV.")
    ] = None,
    scores: Annotated[Path | None, typer.Option(help="Learn from this filled sheet.")] = None,
    outcome: Annotated[str | None, typer.Option(help="Learn from this column instead.")] = None,
    cohort: Cohort = None,
    features: Annotated[Path | None, typer.Option(help="A TOML file. Default: inferred.")] = None,
    label: Annotated[str | None, typer.Option(help="A column to keep out of sight.")] = None,
    exclude: Exclude = None,
    patients: Annotated[int, typer.Option(help="On a first sheet, paired every way.")] = 30,
    count: Annotated[int, typer.Option(help="Pairs on a later sheet.")] = 50,
    seed: Annotated[int, typer.Option(help="Draws a first sheet's patients.")] = 0,
    dimensions: Annotated[int | None, typer.Option(help="Of the metric. Default: chosen.")] = None,
    neighbours: Annotated[int | None, typer.Option(help="In snowballing. Default: chosen.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Drop its earlier scores.")] = False,
) -> object:
    """Learn a patient measure from an expert's scores, or from an outcome."""
    if sheet and (scores or outcome):
        raise medkin.InputError("Learn first, then ask for the next --sheet.")
    if sheet:
        pairs = workspace().pairs_to_score(
            name,
            cohort=limits(cohort),
            patients=patients,
            count=count,
            features=features,
            label=label,
            exclude=exclude or (),
            sheet=sheet,
            seed=seed,
        )
        advice = "Score each from 0 to 1, then give it to `medkin learn` as --scores"
        return Brief(pairs, f"Wrote {len(pairs):,} pairs to {sheet}. {advice}.")
    info = workspace().learn(
        name,
        scores,
        outcome=outcome,
        cohort=limits(cohort),
        features=features,
        label=label,
        exclude=exclude or (),
        dimensions=dimensions,
        neighbours=neighbours,
        replace=replace,
    )
    return Brief(info, plain(info) | {"learned": None, "warnings": None})


@app.command(rich_help_panel=PANEL)
def measures(
    remove: Annotated[str | None, typer.Option(help="Delete this one, with its scores.")] = None,
) -> object:
    """List the patient measures, built in and learned."""
    if remove:
        workspace().remove_measure(remove)
    listed = workspace().measures()
    shown = ("name", "cohorts", "outcome", "scored_pairs", "error")
    return Brief(listed, [{name: row[name] for name in shown} for row in plain(listed)])


@app.command(rich_help_panel=PANEL)
def predict(
    files: Annotated[list[Path], typer.Argument(help="New patients, who are not stored.")],
    label: Label,
    k: Annotated[int, typer.Option("-k", min=1, help="Neighbours for each.")] = 5,
    top: Annotated[int, typer.Option(min=1, help="Labels for each.")] = 10,
    cohort: Cohort = None,
    group: Group = None,
    exclude: Exclude = None,
    keep: Keep = None,
    vocabulary: Vocabulary = None,
) -> object:
    """Predict a label for new patients, from the stored ones who have it."""
    predictions = workspace().predict(
        files,
        label,
        k=k,
        top=top,
        cohort=limits(cohort),
        group=group,
        exclude=exclude or (),
        keep=keep or (),
        vocabulary=vocabulary,
    )
    shown = [
        c for c in ("id", "label", "name", "probability") if any(vars(p)[c] for p in predictions)
    ]
    rows = [
        {column: vars(each)[column] for column in shown}
        | {"nearest": [neighbour.id for neighbour in each.neighbours[:3]]}
        | ({"note": each.note} if each.note else {})
        for each in predictions
    ]
    return Brief(predictions, rows)


@app.command(rich_help_panel=PANEL)
def evaluate(
    label: Annotated[str | None, typer.Option(help="The column to predict.")] = None,
    qrels: Annotated[Path | None, typer.Option(help="Judged trials, to evaluate matching.")] = None,
    notes: Annotated[Path | None, typer.Option(help="The qrels' topics, if not loaded.")] = None,
    method: Annotated[list[str] | None, typer.Option(help="Of matching. Default: hybrid.")] = None,
    k: Annotated[int, typer.Option("-k", help="The rank for P@K and nDCG.")] = 10,
    relevant: Annotated[
        int | None, typer.Option(help="The least relevant grade. Default: the highest.")
    ] = None,
    least_judged: Annotated[int, typer.Option(help="The judged trials that a topic needs.")] = 1,
    xi: Xi = 0.6,
    model: Model = None,
    cohort: Cohort = None,
    group: Group = None,
    measure: Annotated[
        list[str] | None, typer.Option(help="Default: bma-lin and the neurology paper's four.")
    ] = None,
    folds: int = 10,
    report: Annotated[
        Path, typer.Option("--report", "--output", "-o", help="With --label: the HTML report.")
    ] = Path("medkin-evaluation.html"),
    no_report: Annotated[bool, typer.Option("--no-report", help="Write none.")] = False,
    exclude: Exclude = None,
    keep: Keep = None,
    sample: Annotated[int, typer.Option(help="At most this many patients, at random.")] = 10_000,
    vocabulary: Vocabulary = None,
) -> object:
    """Compare measures and models on a labelled cohort, or rankings of trials on qrels."""
    if qrels and not label:
        return workspace().evaluate_matching(
            qrels,
            notes=notes,
            cohort=limits(cohort),
            methods=method or ["hybrid"],
            k=k,
            relevant=relevant,
            least_judged=least_judged,
            xi=xi,
            model=model,
        )
    if qrels or not label:
        raise medkin.InputError("Give either --label for a cohort, or --qrels for trial matching.")
    result = workspace().evaluate(
        label,
        cohort=limits(cohort),
        group=group,
        measures=measure or (),
        folds=folds,
        exclude=exclude or (),
        keep=keep or (),
        vocabulary=vocabulary,
        sample=sample,
        report=None if no_report else report,
    )
    fields = plain(result) | {"warnings": None}
    if settings.format is Format.csv:
        tables = {name: rows for name, rows in fields.items() if isinstance(rows, list)}
        return [{"table": name, **row} for name, rows in tables.items() for row in rows]
    whole = [row for row in result.curves if row["pool"] == 100]
    return Brief(result, fields | {"diagnoses": None, "curves": whole})
