"""Deleting the generations that nobody reads, then whatever no generation names."""

import fcntl
import gc
import logging
import time
from pathlib import Path

from medkin.kg.folders import discard
from medkin.kg.generation import Generation, Manifest

# In the folder of a generation that erased something, until every earlier one is gone.
ERASING = "erasing"
_GRACE_SECONDS = 5

log = logging.getLogger("medkin")


def sweep(current: Generation) -> None:
    """Call this with the workspace locked."""
    root, erasing = current.root, current.folder / ERASING
    old = set((root / "generations").iterdir()) - {current.folder}
    read = [folder for folder in old if not _discard_unread(folder)]
    if read and erasing.exists():
        gc.collect()  # a generation that this process has dropped can linger in a cycle
        _discard_anyway(read)
    used: set[str] = set()
    for path in (root / "generations").glob("*/manifest.json"):
        manifest = Manifest.loads(path.read_text())
        used |= {each.key for each in manifest.sources} | set(manifest.kept.values())
        used |= {each.key for each in manifest.parts.values()}
    for folder in [*(root / "parts").iterdir(), *(root / "sources").iterdir()]:
        if folder.name not in used:
            discard(folder)
    erasing.unlink(missing_ok=True)


def _discard_unread(folder: Path) -> bool:
    if not (folder / "manifest.json").exists():
        discard(folder)
        return True
    with (folder / "manifest.json").open("r+") as pin:
        try:
            fcntl.flock(pin, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        discard(folder)
    return True


def _discard_anyway(folders: list[Path]) -> None:
    """Idle readers let go within a second, and busy ones get a little longer."""
    deadline = time.monotonic() + _GRACE_SECONDS
    while folders and time.monotonic() < deadline:
        time.sleep(0.05)
        folders = [folder for folder in folders if not _discard_unread(folder)]
    if folders:
        log.warning("Erasing an earlier state that is still being read. That reader may fail.")
    for folder in folders:
        discard(folder)
