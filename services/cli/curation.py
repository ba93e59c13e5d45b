"""Commands that edit, check and compare ontologies."""

import re
import sys
from collections import Counter
from os.path import isfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from medkin import InputError
from medkin.results import cell_text, plain
from medkin.services.cli.options import Count, Vocabulary, settings, workspace
from medkin.services.cli.output import Brief, show, text_of

if TYPE_CHECKING:
    from medkin.editing import Edited
    from medkin.impact import Impact

app = typer.Typer()
PANEL = "Curation"

Author = Annotated[str | None, typer.Option(help="Who makes the change. Default: you.")]
Reason = Annotated[str | None, typer.Option(help="Why.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Change nothing, and show the impact.")]
Base = Annotated[int | None, typer.Option(help="Refuse unless this is the generation in `info`.")]
Shapes = Annotated[list[Path] | None, typer.Option(help="A file of SHACL shapes, in Turtle.")]
Mono = Annotated[list[str] | None, typer.Option(help="A vocabulary that allows only one parent.")]

_SHOWN = 50  # findings of each category in a table, and statements of a change set


@app.command(rich_help_panel=PANEL)
def edit(
    changes: Annotated[
        list[str],
        typer.Argument(help="Statements, files of them, a SPARQL update, or - for stdin."),
    ],
    dry_run: DryRun = False,
    author: Author = None,
    reason: Reason = None,
    base: Base = None,
    k: Count = 10,
) -> object:
    """Change an ontology, such as: medkin edit "move X from A to B"."""
    given: list[str | Path] = [
        _standard_input() if each == "-" else Path(each) if _is_file(each) else each
        for each in changes
    ]
    if len(given) > 1 and any(isinstance(x, str) and len(x.split()) == 1 for x in given):
        raise InputError(
            'Put each statement within double quotes: medkin edit "move X from A to B"'
        )
    return _outcome(
        workspace().edit(given, author=author, reason=reason, base=base, dry_run=dry_run, k=k)
    )


@app.command(rich_help_panel=PANEL)
def undo(
    change: Annotated[int | None, typer.Argument(help="Its number. Default: the last.")] = None,
    dry_run: DryRun = False,
    author: Author = None,
    reason: Reason = None,
    base: Base = None,
    k: Count = 10,
) -> object:
    """Take back an edit. Undoing an undo redoes."""
    return _outcome(
        workspace().undo(change, author=author, reason=reason, base=base, dry_run=dry_run, k=k)
    )


@app.command(rich_help_panel=PANEL)
def history(
    concept: Annotated[str | None, typer.Argument(help="Only the edits that name it.")] = None,
) -> object:
    """List the edits, with any that no longer apply."""
    changes, lines = workspace().history(concept), []
    for each in changes:
        status = f"undone by {each.undone_by}" if each.undone_by else each.status
        lines.append(f"{each.id}  {each.time}  {each.author}  {status}")
        lines += [f"    # {line}" for line in (each.reason or "").splitlines()]
        lines += _statements([f"undo {each.undoes}"] if each.undoes else each.statements)
        lines += [f"    ! {x.statement}: {x.cause}" for x in each.lapsed]
    return Brief(changes, "\n".join(lines) or "No edits.")


@app.command(rich_help_panel=PANEL)
def check(
    vocabulary: Vocabulary = None, shapes: Shapes = None, mono_hierarchy: Mono = None
) -> None:
    """Find faults in the ontologies. The exit status is 1 if any is an error."""
    found = workspace().check(vocabulary, shapes=shapes or (), mono_hierarchy=mono_hierarchy or ())
    counts, rows = Counter[tuple[str, str]](), []
    for each in found:
        counts[each.level, each.category] += 1
        if counts[each.level, each.category] <= _SHOWN:
            rows.append({"level": each.level, "category": each.category, "message": each.message})
    summary = ", ".join(f"{n:,} {category} ({level})" for (level, category), n in counts.items())
    if len(rows) < len(found):
        summary += f". The first {_SHOWN} of each are above; --format csv lists all"
    show(
        Brief(found, f"{text_of(rows)}\n\n{summary}." if found else "No findings."), settings.format
    )
    raise typer.Exit(int(any(each.level == "error" for each in found)))


@app.command(rich_help_panel=PANEL)
def rules(
    shapes: Shapes = None,
    mono_hierarchy: Mono = None,
    drop: Annotated[list[str] | None, typer.Option(help="A rule to drop, by its name.")] = None,
) -> object:
    """List, add or drop the rules that every check and edit is held to."""
    kept = workspace().rules(
        shapes=shapes or (), mono_hierarchy=mono_hierarchy or (), drop=drop or ()
    )
    return Brief(kept, text_of(kept) or "Only medkin's own checks apply.")


@app.command(rich_help_panel=PANEL)
def diff(
    releases: Annotated[
        list[str] | None,
        typer.Argument(help="OLD and NEW; or NEW, against what is loaded; or none, for the edits."),
    ] = None,
    k: Count = 10,
) -> object:
    """Compare two releases, and show the impact of the change before it lands."""
    found = workspace().diff(*releases or (), k=k)
    if not found.counts:
        return Brief(found, "No differences.")
    shown, rows = Counter[tuple[str, str]](), []
    for each in found.changes:
        shown[each.kind, each.change] += 1
        if shown[each.kind, each.change] <= k:
            rows.append(each)
    lines = [cell_text(found.counts), "", text_of(rows), *found.lapsed, _impact(found.impact)]
    return Brief(found, "\n".join(lines))


def _standard_input() -> str:
    return sys.stdin.buffer.read().decode(errors="surrogateescape")  # the parser names a bad line


def _is_file(text: str) -> bool:
    return isfile(text) or bool(re.fullmatch(r"\S*[./]\S*", text))  # noqa: PTH113 - it takes any length


def _statements(statements: list[str]) -> list[str]:
    more = [f"... and {len(statements) - _SHOWN:,} more"] if len(statements) > _SHOWN else []
    return [f"    {line}" for line in [*statements[:_SHOWN], *more]]


def _outcome(result: "Edited") -> object:
    what = f"undoes {result.undoes}" if result.undoes else ""
    if result.dry_run:
        verdict = what or ("would be accepted" if result.accepted else "would be refused")
        lines = [f"Dry run: nothing was changed. This {verdict}:"]
    else:
        lines = [
            f"Change set {result.change} {what}".strip() + ":"
            if result.change
            else "Nothing to change."
        ]
    lines += _statements(result.statements)
    lines += [f"New {each.level}: {each.message}" for each in result.findings[:_SHOWN]]
    if len(result.findings) > _SHOWN:
        lines.append(f"And {len(result.findings) - _SHOWN:,} more new findings.")
    lines += [_impact(result.impact)] if result.impact else []
    show(Brief(result, "\n".join(lines)), settings.format)
    raise typer.Exit(0 if result.accepted else 1)


def _impact(impact: "Impact") -> str:
    table = plain(impact)
    totals, notes = table.pop("totals"), table.pop("notes")
    for row in table["cohorts"]:
        row |= {
            side: [*row[side][:5], *["..."][: len(row[side]) > 5]] for side in ("joined", "left")
        }
    counts = [
        f"{count:>8,}  {what}" for what, count in totals.items() if count or "edges" not in what
    ]
    if not any(count for what, count in totals.items() if "edges" in what):
        counts.insert(0, f"{0:>8}  is-a edges gained or lost")
    return "\n".join(["\nimpact", *counts, text_of(table), *[""][: len(notes)], *notes]).rstrip()
