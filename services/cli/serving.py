"""Commands that start the server."""

import os
import re
import secrets
from typing import Annotated

import typer

import medkin
from medkin.services.cli.options import workspace

app = typer.Typer()
PANEL = "Start here"

Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")]
Names = list[str] | None


@app.command(rich_help_panel=PANEL)
def serve(
    port: Port = 8000,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    timeout: Annotated[float, typer.Option(min=0.01, help="Seconds for one query.")] = 30,
    memory: Annotated[int, typer.Option(min=256, help="Megabytes for one query.")] = 2048,
    workers: Annotated[int, typer.Option(min=1, max=48, help="Queries that run at once.")] = 8,
    public: Annotated[
        bool, typer.Option("--public", help="Let anyone read, while there are no patients.")
    ] = False,
    allow_host: Annotated[Names, typer.Option(help="Another name of this server.")] = None,
    allow_origin: Annotated[Names, typer.Option(help="A site whose pages may call.")] = None,
    allow_service: Annotated[
        Names, typer.Option(help="A host, or host:port, that SERVICE and LOAD may reach.")
    ] = None,
) -> None:
    """Serve the web page, /sparql, /api and /fhir on this machine, behind a token.

    $MEDKIN_TOKEN and $MEDKIN_READ_ONLY_TOKEN set the tokens. Otherwise they are made afresh.
    """
    from medkin.services.http.access import Policy
    from medkin.services.http.server import run
    from medkin.workers import Limits

    name, port_part = r"([\w.-]+|\[[0-9a-f:]+\])", r"(:\d+)?"
    hosts = _checked(allow_host, name, "--allow-host medkin.example.org")
    origins = _checked(
        allow_origin, f"https?://{name}{port_part}", "--allow-origin https://example.org"
    )
    services = _checked(allow_service, name + port_part, "--allow-service example.org")
    token, read_only = (
        os.environ.get(variable, "").strip() or secrets.token_urlsafe(24)
        for variable in ("MEDKIN_TOKEN", "MEDKIN_READ_ONLY_TOKEN")
    )
    if token == read_only:
        raise medkin.InputError("$MEDKIN_READ_ONLY_TOKEN must differ from $MEDKIN_TOKEN.")
    hosts += (f"[{host}]" if ":" in host else host,)
    policy = Policy(token, read_only, public, hosts, origins)
    run(workspace(), policy, Limits(timeout, memory, workers, services), host, port)


def _checked(values: Names, pattern: str, example: str) -> tuple[str, ...]:
    cleaned = tuple(value.lower().rstrip("/") for value in values or ())
    if bad := [value for value in cleaned if not re.fullmatch(pattern, value)]:
        raise medkin.InputError(f"{bad[0]!r} is not in the form of `{example}`.")
    return cleaned
