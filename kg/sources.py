"""Adding sources to a draft: what a load refreshes, joins, replaces or is refused for."""

import datetime as dt
import json
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from medkin.kg.erasure import leave_out_forgotten
from medkin.kg.generation import Draft, Source
from medkin.kg.intake import Intake
from medkin.ontology.errors import ConflictError, FileError, InputError

MAX_NAME = 200


def with_companions(origins: Sequence[str], sources: Sequence[Source]) -> list[str]:
    """`origins`, and the rest of each source that one of them was loaded as a part of."""
    every = list(origins)
    for source in sources:
        if any(_within(origin, path) for origin in origins for path in source.paths):
            every += source.paths
    distinct = dict.fromkeys(every)
    return [each for each in distinct if not any(str(up) in distinct for up in Path(each).parents)]


def add_sources(
    draft: Draft, intakes: list[Intake], name: str | None, replace: bool
) -> list[Source]:
    """Store the intakes in place of any earlier load of their paths."""
    if name is not None and not (
        0 < len(name) <= MAX_NAME and name.isprintable() and "/" not in name
    ):
        raise InputError(f"A name has 1 to {MAX_NAME} printable characters, and no slash.")
    origins = [path for intake in intakes for path in intake.paths]
    earlier = [s for s in draft.manifest.sources if any(_within(s.paths[0], o) for o in origins)]
    staying = [source for source in draft.manifest.sources if source not in earlier]
    added: list[Source] = []
    for intake in intakes:
        named = {s.name for s in earlier if set(s.paths) == set(intake.paths)}
        alone = sum(other.paths == intake.paths for other in intakes) == 1
        source = _store(
            draft, intake, name or (named.pop() if len(named) == 1 and alone else intake.name)
        )
        for other in [*staying, *added]:
            together = other in added and (name is not None or other.paths == source.paths)
            if cause := _clash(source, other, together):
                if other in added:
                    raise ConflictError(f"{cause} Load them one at a time, each with a --name.")
                if not replace:
                    raise ConflictError(
                        f"{cause} Add --replace to replace it"
                        + (", or choose another --name." if other.name == source.name else ".")
                    )
                _check_nothing_is_lost(source, other)
                staying.remove(other)
        added.append(source)
    # An unchanged source keeps its entry, so that loading it again changes nothing at all.
    same = {(s.name, s.key, *s.paths): s for s in earlier}
    added = [same.get((s.name, s.key, *s.paths), s) for s in added]
    draft.manifest.sources = sorted([*staying, *added], key=lambda s: (s.name, s.paths))
    return added


def _store(draft: Draft, intake: Intake, name: str) -> Source:
    leave_out_forgotten(draft, intake, name)
    terminology, records = intake.terminology, intake.records
    tables = {k: rows for k, rows in (terminology.tables() | records.tables()).items() if len(rows)}
    if not tables:
        raise FileError(intake.paths[0], "holds no concepts, mappings, patients or trials.")
    report = {
        "remarks": [*terminology.remarks, *records.remarks],
        "skipped": dict(terminology.skipped + records.skipped),
        "ignored": intake.ignored,
    }

    def write(folder: Path) -> None:
        sinks = [
            rows.lazy().sink_parquet(folder / f"{table}.parquet", compression_level=1, lazy=True)
            for table, rows in tables.items()
        ]
        pl.collect_all(sinks)
        (folder / "report.json").write_text(json.dumps(report))

    described = records.patients.select(
        pl.any_horizontal(pl.col("age", "sex", "born").is_not_null().any())
    )
    holds = {
        "demographics": described.item() or len(records.attributes),
        "notes": len(records.notes),
        **dict.fromkeys(records.facts["kind"].unique().drop_nulls(), True),
    }
    roles = dict(terminology.vocabularies.select("vocabulary", "role").iter_rows())
    names = {
        v for rows in tables.values() if "vocabulary" in rows for v in rows["vocabulary"].unique()
    }
    return Source(
        name=name,
        key=draft.keep(write),
        paths=intake.paths,
        kinds=intake.kinds,
        vocabularies={each: roles.get(each) or "whole" for each in sorted(names)},
        rows={table: len(rows) for table, rows in tables.items()},
        holds=sorted(what for what, held in holds.items() if held),
        loaded=dt.datetime.now(dt.UTC).isoformat(timespec="seconds"),
    )


def _clash(new: Source, old: Source, together: bool) -> str | None:
    for vocabulary in new.vocabularies.keys() & old.vocabularies.keys():
        roles = {new.vocabularies[vocabulary], old.vocabularies[vocabulary]}
        if roles != {"layer"} and not ("copy" in roles and len(roles) == 2):
            return f"{vocabulary} is in both {new.paths[0]} and the source {old.name!r}."
    # patients.csv and conditions.csv of one folder are one cohort, but two rosters are two.
    one_folder = Path(new.paths[0]).parent == Path(old.paths[0]).parent
    complement = one_folder and new.holds and old.holds and not set(new.holds) & set(old.holds)
    if new.name == old.name and not (together or complement):
        return f"The name {old.name!r} is in use for {old.paths[0]}, which is not {new.paths[0]}."
    return None


def _check_nothing_is_lost(new: Source, old: Source) -> None:
    more = (
        old.vocabularies.keys() - new.vocabularies.keys()
        or {"patients", "trials"} & old.rows.keys()
    )
    if new.name != old.name and more:
        raise ConflictError(
            f"The source {old.name!r} also holds {', '.join(sorted(more))}. "
            f"To drop all of it, run `medkin remove {old.name}` first."
        )


def _within(path: str, folder: str) -> bool:
    return path == folder or (folder.startswith("/") and path.startswith(f"{folder}/"))
