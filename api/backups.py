"""Backups: one zip file with a workspace's truth, from which everything else is derived again."""

import datetime as dt
import os
import re
import secrets
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from medkin.kg import audit, erasure
from medkin.kg.folders import content_key, discard, publish, sync
from medkin.kg.generation import DERIVATION, Draft, Manifest
from medkin.kg.head import FORMAT
from medkin.kg.storage import Storage
from medkin.ontology.errors import ConflictError, FileError, InputError
from medkin.ontology.files import replacing
from medkin.results import Result

_MARK = "medkin-format"
_MEMBER = re.compile(r"sources/[0-9a-f]{24}(/\w[\w.-]*)+")


@dataclass(frozen=True)
class Backup(Result):
    path: str
    sources: list[str]
    bytes: int
    left_out: int = 0  # by a restore: patients who have been forgotten since


def backup(ws: Storage, path: str | os.PathLike[str]) -> Backup:
    """Copy one consistent state to a file that only you can read, even while others write."""
    generation, target = ws.current(), Path(path).expanduser()
    if not generation.number:
        raise InputError(f"{ws.path} is empty, so there is nothing to back up.")
    if target.is_dir():
        target /= f"medkin-{dt.datetime.now():%Y%m%d-%H%M%S}.zip"
    if target.resolve().is_relative_to(ws.path.resolve()):
        raise FileError(target, "is inside the workspace. Keep a backup somewhere else.")
    if target.exists() and not _is_backup(target):
        raise FileError(target, "exists, and is not a backup. Choose another name.")
    manifest = replace(generation.manifest, parts={})
    with replacing(target) as staged:
        with ZipFile(staged, "w", strict_timestamps=False) as archive:  # Parquet is compressed
            archive.writestr(_MARK, str(FORMAT))
            archive.writestr("manifest.json", manifest.dumps())
            folders = [ws.path / "sources" / key for key in sorted(_keys(manifest))]
            for file in (f for folder in folders for f in folder.rglob("*") if f.is_file()):
                archive.write(file, file.relative_to(ws.path))
            if (ws.path / audit.TRAIL).exists():
                archive.write(ws.path / audit.TRAIL, audit.TRAIL)
        if not all(folder.is_dir() for folder in folders):
            raise ConflictError("Patients were erased during the backup. Run it again.")
        sync(staged)
    via = f"generation {generation.number}"
    audit.Tally(ws.path).add(ws.caller, "backed up", "workspace", via)
    return Backup(str(target), _names(manifest), target.stat().st_size)


def restore(ws: Storage, path: str | os.PathLike[str], *, replace: bool = False) -> Backup:
    """Make the workspace what a backup holds. One that is not empty needs `replace`.

    Patients who have been forgotten in it since the backup stay forgotten.
    """
    file = Path(path).expanduser()
    with _reading(file):
        archive = ZipFile(file)
    with archive:
        manifest = _manifest(file, archive)
        with ws.write(erase=True) as draft:
            before = draft.manifest
            if (before.sources or before.kept) and not replace:
                raise ConflictError(
                    f"{ws.path} is not empty. Name a new --workspace, or add --replace."
                )
            _unpack(file, archive, manifest, draft)
            if forgotten := before.settings.get(erasure.SETTING):
                listed = manifest.settings.setdefault(erasure.SETTING, [])
                listed[:] = {entry["salt"]: entry for entry in listed + forgotten}.values()
            draft.manifest = manifest
            left_out = sum(map(len, erasure.erase_forgotten(draft).values()))
            if audit.TRAIL in archive.namelist() and not (ws.path / audit.TRAIL).exists():
                with _reading(file), archive.open(audit.TRAIL) as lines:
                    audit.record(ws.path, audit.read_events(lines))
    return Backup(str(file), _names(manifest), file.stat().st_size, left_out)


def _manifest(file: Path, archive: ZipFile) -> Manifest:
    with _reading(file):
        if (format := archive.read(_MARK).decode()) != str(FORMAT):
            raise ConflictError(
                f"{file} has workspace format {format[:20]}, and this medkin reads format "
                f"{FORMAT}. Upgrade medkin."
            )
        manifest = Manifest.loads(archive.read("manifest.json").decode())
    return replace(manifest, derivation=DERIVATION, lineage=secrets.token_hex(8))


def _unpack(file: Path, archive: ZipFile, manifest: Manifest, draft: Draft) -> None:
    members = [each for each in archive.infolist() if _MEMBER.fullmatch(each.filename)]
    if {each.filename.split("/")[1] for each in members} != _keys(manifest):
        raise FileError(file, "is damaged: its files are not those that it lists.")
    if sum(each.file_size for each in members) > shutil.disk_usage(draft.root).free:
        raise FileError(file, f"needs more room than {draft.root} has.")
    with _reading(file, (BadZipFile, EOFError, zlib.error, RuntimeError)):
        archive.extractall(draft.scratch, members)
    for key in _keys(manifest):
        staged, target = draft.scratch / "sources" / key, draft.root / "sources" / key
        if target.exists() and content_key(target) != content_key(staged):
            discard(target)  # it has been damaged
        publish(staged, target)


def _is_backup(path: Path) -> bool:
    try:
        with ZipFile(path) as archive:
            return _MARK in archive.namelist()
    except (OSError, BadZipFile):
        return path.stat().st_size == 0


def _keys(manifest: Manifest) -> set[str]:
    return {source.key for source in manifest.sources} | set(manifest.kept.values())


def _names(manifest: Manifest) -> list[str]:
    return sorted({source.name for source in manifest.sources})


@contextmanager
def _reading(file: Path, faults: tuple[type[Exception], ...] = (Exception,)) -> Iterator[None]:
    try:
        yield
    except ConflictError:
        raise
    except faults as error:
        if isinstance(error, FileNotFoundError | PermissionError | IsADirectoryError):
            raise FileError(file, f"cannot be read: {error.strerror}.") from None
        raise FileError(file, "is cut short, damaged, or not made by `medkin backup`.") from None
