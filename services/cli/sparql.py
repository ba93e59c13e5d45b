"""Commands that run SPARQL."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

import medkin
from medkin.results import warn
from medkin.services.cli.options import Format, settings, workspace
from medkin.services.cli.output import Brief

app = typer.Typer()
PANEL = "SPARQL"


@contextmanager
def _interruptible() -> Iterator[None]:
    """The store never looks for Python's Ctrl-C, so let the signal end the process itself."""
    import polars  # noqa: F401 - first, as it sets a handler of its own

    handler = signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


@app.command(rich_help_panel=PANEL)
@_interruptible()
def sparql(
    query: Annotated[str, typer.Argument(help="A query, a file, a library name, or - for stdin.")],
    parameters: Annotated[list[str] | None, typer.Argument(help="Each as NAME=VALUE.")] = None,
    param: Annotated[list[str] | None, typer.Option("--param", "-p", help="The same.")] = None,
) -> object:
    """Run a SPARQL query."""
    from medkin.querying import find_query

    values = _values([*(parameters or ()), *(param or ())])
    ws, query = workspace(), sys.stdin.read() if query == "-" else query
    if settings.format is Format.json:
        document = ws.sparql_document(find_query(query), ["application/json"], values)
        for message in document.warnings:
            warn(message)
        print(document.content.decode())
        return None
    rows = ws.sparql(query, values)
    if isinstance(rows, bool):
        return str(rows).lower()
    if settings.format is Format.csv:
        return rows
    # The longest namespace first, so that HP: wins over obo:.
    prefixes = sorted(ws.query_help().prefixes.items(), key=lambda each: -len(each[1]))

    def short(cell: object) -> object:
        known = (
            p + ":" + cell[len(n) :]
            for p, n in prefixes
            if isinstance(cell, str) and cell.startswith(n)
        )
        return next(known, cell)

    return [{name: short(cell) for name, cell in row.items()} for row in rows]


@app.command(rich_help_panel=PANEL)
def queries(
    name: Annotated[str | None, typer.Argument(help="Print this one.")] = None,
    parameters: Annotated[list[str] | None, typer.Argument(help="Each as NAME=VALUE.")] = None,
    portable: Annotated[
        bool, typer.Option("--portable", help="Filled in, as plain SPARQL 1.1 for another store.")
    ] = False,
) -> object:
    """List the named queries, or print one."""
    from medkin.querying import named_query

    if name and (portable or parameters):
        text = workspace().portable_query(name, _values(parameters or []))
        return Brief(text, text)
    if name:
        return Brief(named_query(name), named_query(name).text)
    library = workspace().query_help().queries
    rows = [
        {
            "name": query.name,
            "parameters": " ".join(f"{p.name}={p.default or ''}" for p in query.parameters),
            "description": query.description.partition(". ")[0],
        }
        for query in library
    ]
    return Brief(library, rows)


def _values(parameters: list[str]) -> dict[str, str]:
    pairs = [each.partition("=") for each in parameters]
    if bad := [name for name, sign, _ in pairs if not sign]:
        raise medkin.InputError(f"Write a parameter as NAME=VALUE, not {bad[0]!r}.")
    return {name: value for name, _, value in pairs}
