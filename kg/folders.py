"""Folders that appear whole or not at all, named by their content."""

import hashlib
import json
import os
import shutil
import threading
from collections.abc import Callable
from pathlib import Path
from tempfile import mkdtemp
from uuid import uuid4
from weakref import WeakValueDictionary

# By process too, since a fork inherits a lock without the thread that would release it.
_building: "WeakValueDictionary[tuple[int, Path], threading.RLock]" = WeakValueDictionary()


def fingerprint(*inputs: object) -> str:
    """A short name for some JSON data."""
    return hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()[:24]


def content_key(folder: Path) -> str:
    """A short name for everything in a folder."""
    digests = {}
    for path in filter(Path.is_file, folder.rglob("*")):
        with path.open("rb") as file:
            digests[str(path.relative_to(folder))] = hashlib.file_digest(file, "sha256").hexdigest()
    return fingerprint(digests)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def publish(staged: Path, target: Path) -> None:
    """Make `staged` durable and name it `target`. One that is there already has equal content."""
    for path in [*staged.rglob("*"), staged]:
        sync(path)
    try:
        staged.rename(target)
    except OSError:
        if not target.is_dir():
            raise
    sync(target.parent)


def ensure(target: Path, write: Callable[[Path], object]) -> Path:
    """The folder `target`, which `write` fills if it is not there yet."""
    # Requests that arrive together, as keystrokes do, wait for one build.
    with _building.setdefault((os.getpid(), target), threading.RLock()):
        if not target.is_dir():
            staged = Path(mkdtemp(dir=target.parent, prefix=".staged-"))
            try:
                write(staged)
                publish(staged, target)
            finally:
                shutil.rmtree(staged, ignore_errors=True)
    return target


def discard(folder: Path) -> None:
    """Delete a folder. It loses its name first, so that a half-deleted one is never reused."""
    shutil.rmtree(folder.rename(folder.with_name(f".discarded-{uuid4().hex}")))
