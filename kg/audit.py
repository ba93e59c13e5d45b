"""Who is asking, and the trail of what kind of thing they read or changed."""

import datetime as dt
import getpass
import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import orjson

from medkin.kg.generation import Manifest

TRAIL = "audit.jsonl"
_SOURCE_KINDS = ("concepts", "mappings", "patients", "trials")

Access = Literal["local", "token", "read-only", "public", "none"]
_Kind = tuple["Caller", str, str, str]

log = logging.getLogger("medkin")


@dataclass(frozen=True)
class Caller:
    name: str
    access: Access

    @property
    def writes(self) -> bool:
        return self.access in ("local", "token")


@dataclass(frozen=True)
class Event:
    """It names kinds of thing, never a patient, a concept or a query."""

    time: str
    who: str
    access: str
    action: str  # read, changed, erased, backed up, published, refused or failed
    what: str
    via: str  # a route's template, or the generation that a write made
    count: int = 1


def user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return f"uid {os.getuid()}"


def event(caller: Caller, action: str, what: str, via: str, count: int = 1) -> Event:
    now = dt.datetime.now(dt.UTC).isoformat(timespec="seconds")
    return Event(now, caller.name, caller.access, action, what, via, count)


def record(root: Path, events: Iterable[Event]) -> None:
    # Each line begins with its break, so that one cut short by a full disk spoils no other.
    with (root / TRAIL).open("ab") as trail:
        trail.write(b"".join(b"\n" + orjson.dumps(each) for each in events))


def read_events(lines: Iterable[bytes]) -> Iterator[Event]:
    for line in lines:
        with suppress(ValueError, TypeError):
            yield Event(**orjson.loads(line))


def kinds_changed(old: Manifest, new: Manifest) -> str:
    sources = [s for s in old.sources + new.sources if (s in old.sources) != (s in new.sources)]
    kinds = {kind for kind in _SOURCE_KINDS if any(kind in source.rows for source in sources)}
    for before, after in ((old.kept, new.kept), (old.settings, new.settings)):
        changed = (name for name in before | after if before.get(name) != after.get(name))
        kinds |= {name.partition("/")[0] for name in changed}
    return ", ".join(sorted(kinds)) or "indexes"


class Tally:
    """Records the first request of each kind at once, and counts its repeats until `flush`."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._unwritten: dict[_Kind, int] = {}

    def add(self, caller: Caller, action: str, what: str, via: str) -> None:
        kind = caller, action, what, via
        if kind in self._unwritten:
            self._unwritten[kind] += 1
        else:
            self._unwritten[kind] = 0 if self._write({kind: 1}) else 1

    def flush(self) -> None:
        repeats = {kind: count for kind, count in self._unwritten.items() if count}
        if not repeats or self._write(repeats):
            self._unwritten.clear()

    def _write(self, counts: dict[_Kind, int]) -> bool:
        try:
            record(self._root, (event(*kind, count) for kind, count in counts.items()))
        except OSError as error:
            log.warning("The audit trail cannot be written (%s). Trying again.", error.strerror)
            return False
        return True
