"""Comparing two releases, before either is loaded."""

import os
from dataclasses import dataclass, replace

import polars as pl

from medkin.impact import Impact, impact_between
from medkin.kg.bridge import Bridge, links_folder
from medkin.kg.consequences import difference
from medkin.kg.edit_layer import lapses
from medkin.kg.generation import Draft, Generation
from medkin.kg.journal import KEPT
from medkin.kg.sandbox import draft_of, sandbox
from medkin.kg.storage import Storage
from medkin.kg.vocabularies import vocabularies
from medkin.ontology.errors import FileError, InputError
from medkin.results import Result, check_count


@dataclass(frozen=True)
class Difference:
    change: str  # gained or lost
    kind: str  # concept, obsoletion, label, parent, relationship, mapping, axiom, a kind of term...
    id: str | None
    label: str | None
    value: str | None


@dataclass(frozen=True)
class Diff(Result):
    counts: dict[str, int]  # of the changes, by kind
    changes: list[Difference]  # all of them
    lapsed: list[str]  # edits that would no longer apply
    impact: Impact


def diff(ws: Storage, *releases: str | os.PathLike[str], k: int = 10) -> Diff:
    """What differs between an old and a new release, and what the change would do here.

    With one release, the old one is what is loaded. With none, the sources are compared with
    their edited state. The workspace is not changed.
    """
    from medkin.kg.build import build

    if len(releases) > 2:
        raise InputError(
            "Name two releases, the old one first; or one, to compare with what is loaded."
        )
    check_count(k)
    generation = ws.current()
    with sandbox(generation) as copy:
        before, after = draft_of(copy), draft_of(copy)
        if not releases:
            before.manifest.kept.pop(KEPT, None)
        sides = zip((after, before), reversed(releases), strict=False)
        read = [_load(draft, os.fspath(path), alone=len(releases) == 2) for draft, path in sides]
        if len(read) == 2 and all(read) and not read[0] & read[1]:
            raise InputError(
                f"These are releases of {min(read[1])} and {min(read[0])}, not of one vocabulary."
            )
        for draft in (before, after):
            build(draft)
        rows = _changes(before, after, edited=not releases)
        known = {each[:2] for each in lapses(before) if not each.holds}
        counts = rows.group_by("kind", "change", maintain_order=True).len()
        return Diff(
            {f"{kind} {change}": count for kind, change, count in counts.iter_rows()},
            [Difference(*row) for row in rows.iter_rows()],
            [str(each) for each in lapses(after) if not each.holds and each[:2] not in known],
            impact_between(ws, before, after, k),
        )


def _load(draft: Draft, path: str, alone: bool) -> set[str]:
    """The release's vocabularies. If it is `alone`, no other source of theirs stays."""
    from medkin.kg.intake import origin_of, take_in
    from medkin.kg.sources import add_sources

    intakes = list(take_in([origin_of(path)], None, draft.scratch))
    if any(len(rows) for each in intakes for rows in each.records.tables().values()):
        raise FileError(
            path, "holds patients or trials. Only ontologies and mappings are compared."
        )
    names = {name for each in intakes for name in each.terminology.concepts["vocabulary"].unique()}
    for source in list(draft.manifest.sources) if alone else ():
        if names & source.vocabularies.keys():
            draft.manifest.sources.remove(source)
            others = {name: role for name, role in source.vocabularies.items() if name not in names}
            if others or {"patients", "trials"} & source.rows.keys():
                draft.manifest.sources.append(replace(source, vocabularies=others))
    add_sources(draft, intakes, None, replace=True)
    return names


def _changes(before: Generation, after: Generation, edited: bool) -> pl.DataFrame:
    from medkin.kg import differences

    old, new = (
        {
            name: each.stated if edited else each.release
            for name, each in vocabularies(state).items()
        }
        for state in (before, after)
    )
    parts = ["links-edited", "links"] if edited else ["links"]
    links = (Bridge({}, links_folder(state, *parts)).links.table for state in (before, after))
    found = [difference(*map(differences.mapping_facts, links))]
    found += [
        differences.between(old.get(name), new.get(name))
        for name in old | new
        if name not in old or name not in new or old[name].folder != new[name].folder
    ]
    labels = [each.concepts.select("id", "label") for each in [*new.values(), *old.values()]]
    rows = pl.concat(found).rename({"subject": "id"}).with_columns(label=pl.lit(None, pl.String))
    if labels:
        rows = rows.drop("label").join(
            pl.concat(labels).unique("id", keep="first"), on="id", how="left"
        )
    return rows.select(list(Difference.__annotations__)).sort("kind", "change", "id", "value")
