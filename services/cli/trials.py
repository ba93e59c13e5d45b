"""Commands on trials and matching."""

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from medkin import InputError
from medkin.services.cli.options import Count, Scheduler, workspace
from medkin.services.cli.output import Brief
from medkin.services.cli.patients import Cohort, limits

if TYPE_CHECKING:
    from medkin.feasibility import Funnel
    from medkin.matching import Match
    from medkin.trial_evidence import Verdict
    from medkin.trial_records import Criterion

app = typer.Typer()
PANEL = "Trials"
_BAR = 30

TrialId = Annotated[str, typer.Argument(help="The trial's id, such as its NCT number.")]
Trials = Annotated[
    list[str] | None,
    typer.Option("--trials", help="Limit trials by an id, a concept, a SPARQL query or its file."),
]
Status = Annotated[
    list[str] | None, typer.Option(help="Limit trials by recruitment status, such as recruiting.")
]
AsOf = Annotated[
    str | None,
    typer.Option(help="The date from which ages and time windows count, such as 2024-03-31."),
]
Xi = Annotated[
    float, typer.Option(help="The least Lin similarity that counts in projection and autoencoder.")
]
Model = Annotated[
    str | None, typer.Option(help="The sentence encoder: a folder, or a name on Hugging Face.")
]


@app.command(rich_help_panel=PANEL)
def match(
    patient: Annotated[str | None, typer.Option(help="Rank trials for this patient.")] = None,
    trial: Annotated[str | None, typer.Option(help="Rank patients for this trial.")] = None,
    note: Annotated[
        Path | None,
        typer.Option(help="Rank trials for the note in this file; - is standard input."),
    ] = None,
    everyone: Annotated[
        bool, typer.Option("--all", help="Store every patient's best trials as mk:Match nodes.")
    ] = False,
    k: Count = 10,
    method: Annotated[str, typer.Option(help="hybrid, projection or autoencoder.")] = "hybrid",
    explain: Annotated[
        bool, typer.Option("--explain", help="Show every criterion's verdict.")
    ] = False,
    cohort: Cohort = None,
    trials: Trials = None,
    status: Status = None,
    as_of: AsOf = None,
    xi: Xi = 0.6,
    attribute: Annotated[
        list[str] | None,
        typer.Option(
            help="An attribute whose values count as had. Default: associated morphology."
        ),
    ] = None,
    model: Model = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="With --all: a .parquet folder, in place of storing."),
    ] = None,
    scheduler: Scheduler = None,
) -> object:
    """Match patients and trials, with a verdict for each criterion."""
    options: dict[str, Any] = {"k": k, "method": method, "xi": xi, "attributes": attribute}
    options |= {"cohort": limits(cohort), "trials": limits(trials), "status": status}
    options |= {"as_of": as_of, "model": model}
    if everyone == any(given is not None for given in (patient, trial, note)):
        raise InputError("Give --patient, --trial or --note, or else --all.")
    if not everyone and (output or scheduler is not None):
        raise InputError("--output and --scheduler go with --all.")
    if output:
        files = workspace().export_matches(output, scheduler=scheduler, **options)
        return Brief(files, f"Wrote {files.rows:,} matches to {files.path}.")
    if everyone:
        stored = workspace().match_all(scheduler=scheduler, **options)
        counts = ", ".join(
            f"{n:,} {name}" for name, n in Counter(hit.status for hit in stored).items()
        )
        return Brief(
            stored, f"Stored {len(stored):,} matches: {counts}. See `medkin sparql matches`."
        )
    text = sys.stdin.buffer.read().decode(errors="replace") if note == Path("-") else note
    hits = workspace().match(patient=patient, trial=trial, note=text, **options)
    if explain or (trial and (patient or note)):
        return Brief(hits, "\n".join(line for hit in hits for line in _explanation(hit)))
    return Brief(hits, [_line(hit, by_patient=trial is not None) for hit in hits])


@app.command("trials", rich_help_panel=PANEL)
def list_trials(
    text: Annotated[str, typer.Argument(help="Words in the id, title or conditions.")] = "",
    k: Count = 100,
    trials: Trials = None,
    status: Status = None,
) -> object:
    """List the loaded trials."""
    return workspace().trials(text, trials=limits(trials), status=status, k=k)


@app.command(rich_help_panel=PANEL)
def criteria(trial: TrialId) -> object:
    """Show how each of a trial's criteria was read."""
    read = workspace().trial(trial).criteria
    return Brief(
        read,
        "\n".join(
            f"{c.number:3} {c.kind}, {c.category}: {_wording(c)}\n      passes: {c.reading}"
            for c in read
        ),
    )


@app.command(rich_help_panel=PANEL)
def correct(
    trial: TrialId,
    number: Annotated[int, typer.Argument(help="The criterion, as `criteria` numbers it.")],
    wording: Annotated[str | None, typer.Argument(help="What it means, in words or ids.")] = None,
    kind: Annotated[str | None, typer.Option(help="Make it an inclusion or an exclusion.")] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Go back to its own text.")] = False,
) -> object:
    """Correct the reading of a criterion."""
    if undo == (wording is not None or kind is not None):
        raise InputError("Give a new wording or --kind, or else --undo.")
    read = workspace().correct(trial, number, wording, kind=kind)
    return Brief(read, f"Criterion {number} of {trial} now passes: {read.reading}")


@app.command(rich_help_panel=PANEL)
def funnel(trial: TrialId, cohort: Cohort = None, as_of: AsOf = None) -> object:
    """Count the patients left after each of a trial's criteria."""
    result = workspace().funnel(trial, cohort=limits(cohort), as_of=as_of)
    return Brief(result, "\n".join(_drawing(result)))


def _one_line(text: str) -> str:
    return text.replace("\n", " / ")


def _wording(criterion: "Criterion | Verdict") -> str:
    heading = criterion.heading or ""
    return _one_line(f"{heading} {criterion.text}" if 0 < len(heading) < 25 else criterion.text)


def _line(hit: "Match", by_patient: bool) -> dict[str, object]:
    counts = Counter(each.verdict for each in hit.criteria)
    failed = next((each.text for each in hit.criteria if each.verdict == "fail"), "")
    return {
        "id": hit.id,
        "score": hit.score and round(hit.score, 3),
        "status": hit.status,
        **{verdict: counts[verdict] for verdict in ("pass", "fail", "unknown")},
        **({"cohort": hit.cohort} if by_patient else {"title": (hit.title or "")[:80]}),
        "first failed": failed[:60],
    }


def _explanation(hit: "Match") -> Iterator[str]:
    whose = f"{hit.cohort}/{hit.patient}" if hit.patient else "The note"
    score = "no score" if hit.score is None else f"score {hit.score:.3f}"
    yield f"{whose} and {hit.trial} ({hit.title}): {hit.status}, {score}"
    for each in hit.criteria:
        yield f"  {each.verdict:7} {each.number:3} {each.kind}: {_wording(each)}"
        yield f"{'':14}{each.reason}"
        for path in (evidence.path for evidence in each.evidence if len(evidence.path) > 1):
            steps = (f"-{step.relation}-> {step.id} {step.label or ''}" for step in path[1:])
            yield f"{'':14}{path[0].id} {' '.join(steps)}"
    yield ""


def _drawing(result: "Funnel") -> Iterator[str]:
    yield f"{result.patients:,} patients. █ passed so far, ░ not ruled out."
    for stage in result.stages:
        certain, left = (
            -(-_BAR * n // max(result.patients, 1)) for n in (stage.certain, stage.remaining)
        )
        bar = "█" * certain + "░" * (left - certain)
        words = f"{stage.number:3} {stage.kind[:3]}. {_one_line(stage.text)[:70]}"
        yield f"{bar:{_BAR}} {stage.remaining:7,} {words}"
    yield (
        f"{result.eligible:,} eligible, {result.possibly_eligible:,} possibly eligible, "
        f"{result.ineligible:,} ineligible."
    )
    if fact := result.next_fact:
        yield (
            f"Find out next: {fact.about}. It could confirm {fact.could_confirm:,} candidates "
            f"and rule out {fact.could_rule_out:,}."
        )
