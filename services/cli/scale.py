"""Commands for work that outgrows one machine."""

from pathlib import Path
from typing import Annotated

import typer

from medkin.services.cli.options import Corpus, Count, Ic, Scheduler, Vocabulary, workspace
from medkin.services.cli.output import Brief
from medkin.services.cli.patients import Cohort, Measure, limits

app = typer.Typer()


@app.command(rich_help_panel="Patients")
def neighbours(
    output: Annotated[Path, typer.Option("--output", "-o", help="A .parquet folder to write.")],
    k: Count = 10,
    measure: Measure = "bma-lin",
    cohort: Cohort = None,
    ic: Ic = "intrinsic",
    corpus: Corpus = None,
    vocabulary: Vocabulary = None,
    scheduler: Scheduler = None,
) -> object:
    """Write the nearest-neighbour graph: every patient's most similar patients."""
    files = workspace().neighbours(
        output,
        k,
        measure,
        cohort=limits(cohort),
        ic=ic,
        corpus=corpus,
        vocabulary=vocabulary,
        scheduler=scheduler,
    )
    return Brief(files, f"Wrote {files.rows:,} edges to {files.path}.")


@app.command(rich_help_panel="Workspace")
def publish(
    url: Annotated[str, typer.Argument(help="The store's Graph Store Protocol address.")],
    graph: Annotated[
        str, typer.Option(help="The IRI of the graph to fill, or `default`.")
    ] = "urn:medkin:graph",
    patients: Annotated[bool, typer.Option("--patients", help="Include patients.")] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Start afresh, and overwrite whatever is there.")
    ] = False,
    chunk_kb: Annotated[int, typer.Option(min=1, help="The size of each request.")] = 2000,
    allow_http: Annotated[
        bool, typer.Option("--allow-http", help="Send patients or a password unencrypted.")
    ] = False,
) -> object:
    """Send the graph to an outside SPARQL store. Run it again to resume.

    It signs in with $MEDKIN_STORE_USER and $MEDKIN_STORE_PASSWORD, or $MEDKIN_STORE_TOKEN.
    """
    done = workspace().publish(
        url,
        graph=graph,
        patients=patients,
        replace=replace,
        chunk_kb=chunk_kb,
        allow_http=allow_http,
    )
    lines = [f"Published to {done.store}, {'with' if done.patients else 'without'} patients."]
    lines += [f"{name}: {count:,} triples" for name, count in done.graphs.items()]
    return Brief(done, "\n  ".join(lines))
