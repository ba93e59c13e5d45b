"""The audit trail: who read or changed what kind of thing."""

import logging
from collections import deque

from medkin.kg.audit import TRAIL, Caller, Event, event, read_events, record
from medkin.kg.storage import Storage
from medkin.results import Rows, check_count

__all__ = ["Caller", "Event", "Tally", "audit"]

log = logging.getLogger("medkin")

_Kind = tuple[Caller, str, str, str]


def audit(ws: Storage, k: int = 100) -> Rows[Event]:
    """The last `k` entries of the audit trail, the newest last."""
    check_count(k)
    if not (ws.path / TRAIL).exists():
        return Rows()
    with (ws.path / TRAIL).open("rb") as lines:
        return Rows(deque(read_events(lines), k))


class Tally:
    """Records the first request of each kind at once, and counts its repeats until `flush`."""

    def __init__(self, ws: Storage) -> None:
        self._root = ws.path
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
