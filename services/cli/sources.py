"""Commands that load, list, remove and export."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from medkin import InputError
from medkin.results import plain
from medkin.services.cli.options import Scheduler, Vocabulary, workspace
from medkin.services.cli.output import Brief
from medkin.services.cli.patients import Cohort, limits
from medkin.services.cli.trials import Xi

if TYPE_CHECKING:
    from medkin.loading import SourceInfo

app = typer.Typer()
PANEL = "Workspace"


@app.command(rich_help_panel=PANEL)
def load(
    paths: Annotated[
        list[str],
        typer.Argument(
            help="Files, folders, archives or URLs, or a packaged release: "
            "hpo, hpoa, icd10cm, icd10, icd9cm, icd10pcs or gems."
        ),
    ],
    kind: Annotated[str | None, typer.Option("--as", help="The format, if not recognised.")] = None,
    name: Annotated[str | None, typer.Option(help="The name of the source or cohort.")] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace what it clashes with.")
    ] = False,
    system: Annotated[str | None, typer.Option(help="The system of codes that have none.")] = None,
    scheduler: Scheduler = None,
) -> object:
    """Load terminologies, mappings, patients or trials."""
    loaded = workspace().load(
        paths, kind=kind, name=name, replace=replace, system=system, scheduler=scheduler
    )
    return Brief(loaded, "\n".join(map(report, loaded)))


@app.command(rich_help_panel=PANEL)
def remove(name: Annotated[str, typer.Argument(help="As `info` lists it.")]) -> object:
    """Remove a source or cohort."""
    return Brief(workspace().remove(name), f"Removed {name}.")


@app.command(rich_help_panel=PANEL)
def info() -> object:
    """Show what is loaded, and the coverage of each cohort's codes."""
    held = workspace().info()
    table = plain(held)
    table["sources"] = [
        {name: source[name] for name in ("name", "kinds", "loaded", "read")}
        for source in table["sources"]
    ]
    for cohort in table["cohorts"]:
        cohort["codes"] = _counts(cohort["codes"])
        del cohort["coverage_by_kind"]
    empty = f"{held.path} is empty. Try `medkin load hpo`, or `medkin demo`."
    return Brief(held, table if held.sources else empty)


@app.command(rich_help_panel=PANEL)
def export(
    path: Annotated[Path, typer.Argument(help="The suffix names the format: .ttl, .nt, .rdf, ...")],
    patients: Annotated[bool, typer.Option("--patients", help="Include patients.")] = False,
    trials: Annotated[bool, typer.Option("--trials", help="Write trials' vectors.")] = False,
    cohort: Cohort = None,
    encoding: Annotated[
        str,
        typer.Option(help="Of patient vectors: binary, ancestors, augmented, ic or trial-terms."),
    ] = "binary",
    vocabulary: Vocabulary = None,
    xi: Xi = 0.6,
) -> object:
    """Write the graph as RDF, an ontology as .owl or .obo, edits as .kgcl, or vectors."""
    if path.suffix.lower() in (".npz", ".parquet"):
        if patients == trials:
            raise InputError("Say whose vectors to write: either --patients or --trials.")
        if trials:
            return workspace().export_trial_vectors(path)
        if encoding == "trial-terms":
            return workspace().export_matching_vectors(path, cohort=limits(cohort), xi=xi)
        return workspace().export_patient_vectors(
            path, cohort=limits(cohort), encoding=encoding, vocabulary=vocabulary
        )
    if cohort:
        raise InputError("--cohort limits patient vectors only, in a .npz or .parquet file.")
    if path.suffix.lower() in (".kgcl", ".patch"):
        return workspace().export_patch(path)
    if path.suffix.lower() in (".owl", ".obo") and not patients:
        return workspace().export_ontology(path, vocabulary)
    return workspace().export_rdf(path, patients=patients)


def report(source: "SourceInfo") -> str:
    held = f" ({', '.join(source.vocabularies)})" if source.vocabularies else ""
    lines = [f"Loaded {source.name}{held} as {', '.join(source.kinds)}: {_counts(source.read)}"]
    if source.codes:
        lines.append(f"Facts by code: {_counts(source.codes)}")
    lines += [f"Skipped {count:,}: {reason}" for reason, count in source.skipped.items()]
    lines += source.remarks
    if source.ignored:
        more = f" and {len(source.ignored) - 10:,} more" if len(source.ignored) > 10 else ""
        lines.append(f"Files not read: {', '.join(source.ignored[:10])}{more}")
    return "\n  ".join(lines)


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
