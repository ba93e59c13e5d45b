"""The audit trail: who read or changed what kind of thing."""

from collections import deque

from medkin.kg.audit import TRAIL, Caller, Event, Tally, read_events
from medkin.kg.storage import Storage
from medkin.results import Rows, check_count

__all__ = ["Caller", "Event", "Tally", "audit"]


def audit(ws: Storage, k: int = 100) -> Rows[Event]:
    """The last `k` entries of the audit trail, the newest last."""
    check_count(k)
    if not (ws.path / TRAIL).exists():
        return Rows()
    with (ws.path / TRAIL).open("rb") as lines:
        return Rows(deque(read_events(lines), k))
