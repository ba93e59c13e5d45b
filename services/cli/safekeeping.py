"""Commands that erase, back up, restore and audit."""

from pathlib import Path
from typing import Annotated

import typer

from medkin.services.cli.options import Count, workspace
from medkin.services.cli.output import Brief

app = typer.Typer()
PANEL = "Workspace"


@app.command(rich_help_panel=PANEL)
def forget(
    patients: Annotated[list[str], typer.Argument(help="Each as cohort/id, or a unique id.")],
    readmit: Annotated[
        bool, typer.Option("--readmit", help="Instead, let these be loaded again.")
    ] = False,
) -> object:
    """Erase patients from every file of the workspace, and keep them out of later loads."""
    if readmit:
        workspace().readmit(patients)
        return Brief({"readmitted": len(set(patients))}, "The next load will read them again.")
    done = workspace().forget(patients)
    already = f", and {done.already_forgotten:,} had been" if done.already_forgotten else ""
    return Brief(
        done,
        f"Erased {done.patients:,} patient(s){already}. "
        "Your own files, exports and earlier backups still hold them.",
    )


@app.command(rich_help_panel=PANEL)
def backup(
    path: Annotated[Path, typer.Argument(help="A new file, or a folder for one.")],
) -> object:
    """Copy the workspace to one private file. It may be in use."""
    made = workspace().backup(path)
    return Brief(made, f"Backed up to {made.path} ({made.bytes / 1e6:,.1f} MB).")


@app.command(rich_help_panel=PANEL)
def restore(
    path: Annotated[Path, typer.Argument(help="A file that `backup` wrote.")],
    replace: Annotated[
        bool, typer.Option("--replace", help="Discard what the workspace holds now.")
    ] = False,
) -> object:
    """Make the workspace what a backup holds."""
    done = workspace().restore(path, replace=replace)
    without = f", without {done.left_out:,} forgotten patient(s)" if done.left_out else ""
    return Brief(done, f"Restored {', '.join(done.sources)}{without}.")


@app.command(rich_help_panel=PANEL)
def audit(k: Count = 100) -> object:
    """Show who read or changed what kind of thing."""
    return workspace().audit(k)
