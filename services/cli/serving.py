"""Commands that start the server."""

from typing import Annotated

import typer

from medkin.services.cli.options import workspace

app = typer.Typer()
PANEL = "Start here"

Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")]


@app.command(rich_help_panel=PANEL)
def serve(port: Port = 8000) -> None:
    """Serve /sparql and /api on this machine, behind a token."""
    from medkin.services.http.server import run

    run(workspace(), port)
