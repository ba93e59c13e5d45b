"""Editing the ontologies: change sets, their history, and undo."""

import datetime as dt
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from medkin.checking import new_findings
from medkin.impact import Impact, impact_between
from medkin.kg.checks import Finding
from medkin.kg.edit_layer import lapses, replay
from medkin.kg.generation import Draft, Generation
from medkin.kg.journal import ChangeSet, read_journal, undone_by, write_journal
from medkin.kg.sandbox import draft_of, sandbox
from medkin.kg.statements import MAX_STATEMENTS, Statement, check_text, parse, parse_line, shown
from medkin.kg.storage import Storage
from medkin.kg.update_text import is_update
from medkin.ontology.errors import ConflictError, InputError, MedkinError, NotFoundError
from medkin.ontology.files import File
from medkin.results import Result, Rows, check_count, warn

MAX_AUTHOR, MAX_REASON = 200, 10_000

Changes = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
_Placed = list[tuple[str, Statement]]  # each with where it was written


@dataclass(frozen=True)
class Edited(Result):
    change: int | None  # None if nothing was recorded
    statements: list[str]  # as the journal has them; for an undo, those that it takes back
    undoes: int | None
    dry_run: bool
    accepted: bool  # only a dry run can say no: an edit that is refused raises
    generation: int  # the `base` of the next edit
    findings: list[Finding]  # what it adds to `check`
    warnings: list[str]
    impact: Impact | None  # of a dry run


@dataclass(frozen=True)
class Lapsed:
    statement: str
    holds: bool  # the release has come to say the same
    cause: str


@dataclass(frozen=True)
class Change:
    id: int
    time: str
    author: str
    reason: str | None
    status: str  # applied, partly applied, lapsed, in the release or undone
    statements: list[str]
    undoes: int | None
    undone_by: int | None
    lapsed: list[Lapsed]  # its statements that change nothing in the releases now loaded


@dataclass(frozen=True)
class _Plan:
    statements: list[str]
    changed: list[str]
    warnings: list[str]
    undoes: int | None = None


def edit(
    ws: Storage,
    changes: Changes,
    *,
    author: str | None = None,
    reason: str | None = None,
    base: int | None = None,
    dry_run: bool = False,
    k: int = 10,
) -> Edited:
    """Apply statements as one change set: text with one a line, a Path, or a list of those.

    A SPARQL update is taken too. `base` is the generation that it was written against; if a later
    one exists, it is refused. A dry run changes nothing and gives the impact, `k` of each kind.
    """
    texts = _texts(changes)
    if len(texts) == 1 and is_update(texts[0][0]):
        return update(
            ws, texts[0][0], author=author, reason=reason, base=base, dry_run=dry_run, k=k
        )
    placed = [each for text, file in texts for each in parse(text, file)]
    if len(placed) > MAX_STATEMENTS:
        raise InputError(f"A change set may have at most {MAX_STATEMENTS:,} statements.")
    if not placed:
        raise InputError("There is no statement. Try: create synonym 'text' for CONCEPT")
    return _record(ws, partial(_apply, placed), author, reason, base, dry_run, k)


def update(
    ws: Storage,
    text: str,
    *,
    author: str | None = None,
    reason: str | None = None,
    base: int | None = None,
    dry_run: bool = False,
    k: int = 10,
) -> Edited:
    """Apply the text of a SPARQL update as one change set."""
    from medkin.kg.query_text import may_overflow
    from medkin.updating import plan
    from medkin.workers import isolated

    def make(generation: Generation) -> _Plan:
        queried = ws.current() if dry_run else generation  # a dry run's copy has no store
        with TemporaryDirectory(dir=None if dry_run else ws.path / "staging") as scratch:
            found, warnings = isolated(queried, plan, text, Path(scratch), risky=may_overflow(text))
        made = _apply([("", each) for each in found], generation)
        return replace(made, warnings=warnings + made.warnings)

    return _record(ws, make, author, reason, base, dry_run, k)


def undo(
    ws: Storage,
    change: int | None = None,
    *,
    author: str | None = None,
    reason: str | None = None,
    base: int | None = None,
    dry_run: bool = False,
    k: int = 10,
) -> Edited:
    """Take back the last change set in force, or a named one. Undoing an undo redoes."""
    return _record(ws, partial(_revert, change), author, reason, base, dry_run, k)


def history(ws: Storage, concept: str | None = None) -> Rows[Change]:
    """Every change set, the oldest first, or those that name a concept."""
    from medkin.kg.catalog import catalog

    generation = ws.current()
    journal = read_journal(generation)
    undone, lapsed = undone_by(journal), {each.id: list[Lapsed]() for each in journal}
    for lapse in lapses(generation):
        lapsed[lapse.change].append(Lapsed(lapse.statement, lapse.holds, lapse.cause))
    if concept:
        wanted = catalog(generation).locate(concept)
        named: set[int | None] = set()
        for each in journal:
            if each.undoes in named or any(wanted in line.split() for line in each.statements):
                named.add(each.id)
        journal = [each for each in journal if each.id in named]

    def status(change: ChangeSet) -> str:
        failed = sum(not each.holds for each in lapsed[change.id])
        if change.id in undone:
            return "undone"
        if change.statements and len(lapsed[change.id]) == len(change.statements):
            return "lapsed" if failed else "in the release"
        return "partly applied" if failed else "applied"

    rows = (
        Change(
            **vars(each), status=status(each), undone_by=undone.get(each.id), lapsed=lapsed[each.id]
        )
        for each in journal
    )
    return Rows(rows, columns=Change.__annotations__)


def _record(
    ws: Storage,
    make: Callable[[Generation], _Plan],
    author: str | None,
    reason: str | None,
    base: int | None,
    dry_run: bool,
    k: int,
) -> Edited:
    from medkin.kg.build import ONTOLOGY_STEPS, build

    author, reason = (author or "").strip() or ws.caller.name, (reason or "").strip() or None
    if len(author) > MAX_AUTHOR or not author.isprintable() or len(reason or "") > MAX_REASON:
        raise InputError(
            f"An author has up to {MAX_AUTHOR} printable characters, and a reason {MAX_REASON:,}."
        )
    check_text(reason or "", "The reason")
    check_count(k)
    if not ws.current().number:
        raise NotFoundError("There is no ontology to edit. Load one, such as `medkin load hpo`.")

    def stage(draft: Draft, number: int) -> Edited:
        if base is not None and base != number:
            raise ConflictError(
                f"This was written for generation {base}, and the workspace is at {number}. "
                "Look at what changed, then send it again."
            )
        plan, journal = make(draft.base), read_journal(draft)
        id, findings = None, []
        if plan.statements or plan.undoes:
            id, now = len(journal) + 1, dt.datetime.now(dt.UTC).isoformat(timespec="seconds")
            own = [] if plan.undoes else plan.statements
            write_journal(draft, [*journal, ChangeSet(id, now, author, reason, own, plan.undoes)])
            build(draft, ONTOLOGY_STEPS)
            findings = new_findings(draft.base, draft, plan.changed)
        # An undo may bring back an error of the source's, or it would not be exact.
        accepted = bool(plan.undoes) or all(each.level != "error" for each in findings)
        warnings = plan.warnings + (_side_effects(draft, plan) if id else [])
        return Edited(
            id, plan.statements, plan.undoes, dry_run, accepted, number, findings, warnings, None
        )

    if dry_run:
        generation = ws.current()
        with sandbox(generation) as before:
            after = draft_of(before)
            result = stage(after, generation.number)
            build(after)
            result = replace(result, change=None, impact=impact_between(ws, before, after, k))
    else:
        with ws.write() as draft:
            result = stage(draft, draft.base.number)
            if not result.accepted:
                errors = [each.message for each in result.findings if each.level == "error"]
                more = f" And {len(errors) - 5:,} more." if len(errors) > 5 else ""
                raise ConflictError(
                    f"Refused, as it would add an error. {' '.join(errors[:5])}{more}"
                )
        result = replace(result, generation=result.generation + bool(result.change))
    for message in result.warnings:
        warn(message)
    return result


def _texts(changes: Changes) -> list[tuple[str, str | None]]:
    """Each with the name of its file, if it has one."""
    given = [changes] if isinstance(changes, str | os.PathLike) else list(changes)
    if all(isinstance(each, str) for each in given):
        return [("\n".join(map(str, given)), None)]
    return [
        (x, None) if isinstance(x, str) else (File.at(Path(x).expanduser()).text(), os.fspath(x))
        for x in given
    ]


def _apply(placed: _Placed, generation: Generation) -> _Plan:
    from medkin.kg.descriptions import Absent, Holds
    from medkin.kg.edit_names import Names
    from medkin.kg.editor import Withdrawn

    names, statements = Names(generation), []
    for place, statement in placed:
        try:
            # By way of its text, which is all that a later replay has.
            statements += parse_line(str(names.resolve(statement)))
        except MedkinError as error:
            error.args = (f"{place}{shown(statement)}: {error.args[0]}", *error.args[1:])
            raise
    editor = replay(generation, read_journal(generation), statements).editor
    mark = editor.mark()
    applied, warnings = [], []
    for (place, _), (statement, refusal) in zip(placed, editor.apply(statements), strict=True):
        if refusal is None:
            applied.append(str(statement))
        elif isinstance(refusal, Holds) and not isinstance(refusal, Absent):
            warnings.append(f"{place}{shown(statement)} changes nothing: {refusal}")
        elif not isinstance(refusal, Withdrawn):
            raise ConflictError(f"{place}{shown(statement)} is refused: {refusal}")
    if len(warnings) > 10:
        warnings[10:] = [f"{len(warnings) - 10:,} more statements change nothing."]
    return _Plan(applied, editor.changed_since(mark), warnings)


def _revert(id: int | None, generation: Generation) -> _Plan:
    journal = read_journal(generation)
    undone, by_id = undone_by(journal), {each.id: each for each in journal}
    if id is None:
        id = max((x.id for x in journal if x.undoes is None and x.id not in undone), default=None)
        if id is None:
            raise NotFoundError(
                "There is no edit to undo. To take back a load, use `medkin remove`."
            )
    if id not in by_id:
        raise NotFoundError(f"There is no change set {id}. `medkin history` lists them.")
    if id in undone:
        raise ConflictError(f"Change set {id} is undone. To redo it, undo {undone[id]}.")
    origin = by_id[id]
    while origin.undoes:
        origin = by_id[origin.undoes]
    before = replay(generation, journal)
    after = replay(generation, [*journal, ChangeSet(len(journal) + 1, "", "", None, [], id)])
    known = {each[:2] for each in before.lapses if not each.holds}
    for each in after.lapses:
        if not each.holds and each[:2] not in known and each.change != origin.id:
            raise ConflictError(
                f"Change set {each.change} depends on this: without it, `{each.statement}` fails. "
                f"{each.cause} Undo {each.change} first."
            )
    lapsed = [str(each) for each in after.lapses if each.change == origin.id and not each.holds]
    changed = [*before.changed.get(origin.id, ()), *after.changed.get(origin.id, ())]
    return _Plan(origin.statements, changed, lapsed, id)


def _side_effects(draft: Draft, plan: _Plan) -> list[str]:
    """What a curator may not expect: a parent that stays, and records that lose their concept."""
    from medkin.kg.catalog import catalog
    from medkin.kg.cohorts import cohorts

    names, notes = catalog(draft), []
    for each in (x for line in plan.statements if not plan.undoes for x in parse_line(line)):
        home, old = names.home(each.subject), each.old or each.object or ""
        if each.action in ("move", "remove-edge") and home is not None and home is not home.stated:
            here, there = home.node(each.subject), home.node(old)
            if min(here, there) >= 0 and there in home.hierarchy.parents.of(here):
                notes.append(f"{each.subject} is still under {old}, which follows from the axioms.")
    lost = {id for id in plan.changed if names.home(id) and names.read(id).outcome == "retired"}
    for cohort in cohorts(draft.base).values() if lost else ():
        used = cohort.codes.filter(outcome="resolved").group_by("concept").agg(pl.sum("uses"))
        notes += [
            f"{uses:,} fact(s) of the cohort {cohort.name} use {id}, which has no replacement."
            for id, uses in used.iter_rows()
            if id in lost
        ]
    return notes
