"""Taking patients out of the sources, and keeping them out of later loads.

For each cohort, `settings["forgotten"]` has salted digests of its name and paths, and of the ids.
"""

import hashlib
import json
import re
import secrets
import shutil
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from medkin.kg.generation import Draft, Generation, Source
from medkin.kg.journal import read_journal, write_journal
from medkin.ontology.errors import FileError

if TYPE_CHECKING:
    from medkin.kg.intake import Intake

SETTING = "forgotten"
_OWNER = {"patients": "id", "attributes": "patient", "facts": "patient", "notes": "patient"}
_LEFT_OUT = "patient who was forgotten"
_ONE_PATIENT_FILE = re.compile(r"\.(json|xml|txt|ya?ml)(\.gz)?$", re.IGNORECASE)

Entry = dict[str, Any]


def remember(draft: Draft, cohort: str, ids: Iterable[str]) -> None:
    """Note that these patients are forgotten, in a form that does not list them."""
    entries = draft.manifest.settings.setdefault(SETTING, [])
    entry = next(iter(_entries(draft, cohort, ())), None)
    if entry is None:
        entries.append(entry := {"salt": secrets.token_hex(16), "places": [], "ids": []})
    sources = [source for source in draft.manifest.sources if "patients" in source.rows]
    paths = {path for source in sources if source.name == cohort for path in source.paths}
    paths -= {path for source in sources if source.name != cohort for path in source.paths}
    entry["places"] = sorted({*entry["places"], *_places(entry, cohort, paths)})
    entry["ids"] = sorted({*entry["ids"], *(_digest(entry, id) for id in ids)})


def is_forgotten(generation: Generation, cohort: str | None, id: str) -> bool:
    """In that cohort, or with none given, in any."""
    return any(_digest(e, id) in e["ids"] for e in _entries(generation, cohort, ()))


def readmit(draft: Draft, cohort: str, id: str) -> None:
    for entry in _entries(draft, cohort, ()):
        entry["ids"] = [each for each in entry["ids"] if each != _digest(entry, id)]


def erase_forgotten(draft: Draft) -> dict[str, set[str]]:
    """Take the forgotten out of the sources and the history. Gives their ids, by cohort."""
    erased: dict[str, set[str]] = {}
    staying = []
    for source in draft.manifest.sources:
        entries = _entries(draft, source.name, source.paths)
        rows = draft.scan("patients", [source]) if entries else []
        if rows and (ids := _listed(entries, rows[0].select("id").collect()["id"])):
            erased.setdefault(source.name, set()).update(ids)
            source = _rewrite(draft, source, ids)
        if source.rows:
            staying.append(source)
    draft.manifest.sources = sorted(staying, key=lambda source: (source.name, source.paths))
    for cohort, gone in erased.items():
        _redact_history(draft, cohort, gone)
    return erased


def leave_out_forgotten(generation: Generation, intake: "Intake", cohort: str) -> None:
    """Drop forgotten patients from what has just been read, and say so in its report."""
    records = intake.records
    own = _entries(generation, cohort, intake.paths)
    if ids := _listed(own, records.patients["id"]):
        for table, owner in _OWNER.items():
            setattr(records, table, getattr(records, table).remove(pl.col(owner).is_in(ids)))
        if not any(map(len, (records.tables() | intake.terminology.tables()).values())):
            raise FileError(
                intake.paths[0], "holds only forgotten patients. `forget --readmit` lets one back."
            )
        records.skipped[_LEFT_OUT] += len(ids)
        records.remarks = _without(records.remarks, ids)
        intake.ignored, intake.paths = _without(intake.ignored, ids), _paths(intake.paths, ids)
    others = [entry for entry in _entries(generation, None, ()) if entry not in own]
    if namesakes := _listed(others, records.patients["id"]):
        records.remarks.append(
            f"{len(namesakes):,} patient(s) have the id of one who was forgotten in another "
            "cohort, and were loaded. If they are the same people, forget them here too."
        )


def _mentions(ids: Collection[str], flags: int = 0) -> re.Pattern[str]:
    """Any of the ids, where it is not a part of a longer word or number."""
    choices = "|".join(map(re.escape, sorted(ids, key=len, reverse=True)))
    return re.compile(rf"(?<![^\W_])(?:{choices})(?![^\W_])", flags)


def _redact_history(draft: Draft, cohort: str, ids: set[str]) -> None:
    """Curators may name a patient. In a statement, a bare id such as p53 is taken for a term."""
    in_full = _mentions([f"{cohort}/{id}" for id in ids])
    # In a reason too, a small number is a patient only if it is called one.
    loosely = _mentions(
        [f"patient {id}" if id.isdecimal() and len(id) < 4 else id for id in ids], re.IGNORECASE
    )
    journal, nobody = read_journal(draft), "forgotten"
    redacted = [
        replace(
            change,
            reason=change.reason and loosely.sub(nobody, in_full.sub(nobody, change.reason)),
            statements=[in_full.sub(nobody, each) for each in change.statements],
        )
        for change in journal
    ]
    if redacted != journal:
        write_journal(draft, redacted)


def _rewrite(draft: Draft, source: Source, ids: list[str]) -> Source:
    old, rows = draft.root / "sources" / source.key, dict(source.rows)

    def write(folder: Path) -> None:
        shutil.copytree(old, folder, dirs_exist_ok=True)
        for table in _OWNER.keys() & rows.keys():
            path = folder / f"{table}.parquet"
            path.unlink()
            rest = draft.scan(table, [source])[0].remove(pl.col(_OWNER[table]).is_in(ids)).collect()
            if rest.height:
                rest.write_parquet(path, compression_level=1)
            rows[table] = rest.height
        report = json.loads((old / "report.json").read_text())
        report["skipped"][_LEFT_OUT] = report["skipped"].get(_LEFT_OUT, 0) + len(ids)
        report |= {name: _without(report[name], ids) for name in ("remarks", "ignored")}
        (folder / "report.json").write_text(json.dumps(report))

    key = draft.keep(write)
    counts = {table: count for table, count in rows.items() if count}
    return replace(source, key=key, rows=counts, paths=_paths(source.paths, ids))


def _without(texts: list[str], ids: Collection[str]) -> list[str]:
    pattern = _mentions(ids)
    return [text for text in texts if not pattern.search(text)]


def _paths(paths: list[str], ids: Collection[str]) -> list[str]:
    """Without the files that are named after these patients."""
    pattern = _mentions(ids)
    own = {p for p in paths if _ONE_PATIENT_FILE.search(p) and pattern.search(Path(p).name)}
    return [path for path in paths if path not in own] or paths


def _entries(generation: Generation, cohort: str | None, paths: Iterable[str]) -> list[Entry]:
    every: list[Entry] = generation.manifest.settings.get(SETTING, [])
    return [e for e in every if cohort is None or _places(e, cohort, paths) & set(e["places"])]


def _places(entry: Entry, cohort: str, paths: Iterable[str]) -> set[str]:
    return {_digest(entry, f"cohort {cohort}"), *(_digest(entry, f"path {path}") for path in paths)}


def _listed(entries: list[Entry], ids: pl.Series) -> list[str]:
    listed: set[str] = set()
    for entry in entries:
        digests = set(entry["ids"])
        listed.update(id for id in ids.to_list() if _digest(entry, id) in digests)
    return sorted(listed)


def _digest(entry: Entry, text: str) -> str:
    salted = f"{entry['salt']}{text}".encode(errors="backslashreplace")
    return hashlib.blake2b(salted, digest_size=12).hexdigest()
