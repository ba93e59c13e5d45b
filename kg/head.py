"""A process's hold on the latest generation of a workspace."""

import gc
import os
import threading
import time
from contextlib import suppress
from pathlib import Path
from weakref import WeakSet

from medkin.kg.generation import Generation
from medkin.ontology.errors import ConflictError, FileError

FORMAT = 1
_WATCH_SECONDS = 0.5
_COLLECTIONS = 6  # for generations that were still being read when they were replaced

Stamp = tuple[int, int] | None


class Head:
    """Follows the `current` link. An idle process lets go of a replaced generation by itself."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.link = str(root / "current")
        self._held: tuple[Stamp, Generation] = None, Generation(root)
        self._retired = WeakSet[Generation]()
        self._collections = 0
        self._lock = threading.Lock()
        check_format(root)

    def latest(self) -> Generation:
        stamp, generation = self._held
        if stamp == self._stamp():
            return generation
        del generation
        with self._lock:
            while (stamp := self._stamp()) != self._held[0]:
                self._open(stamp)
            _watch(self)
            return self._held[1]

    def let_go(self) -> None:
        """Release what has been replaced, so that it can be swept or erased."""
        with self._lock:
            if self._held[0] not in (None, self._stamp()):
                self._hold(None, Generation(self.root))
            elif self._retired and self._collections:
                self._collections -= 1
                gc.collect()

    def _stamp(self) -> Stamp:
        # Not the link's target: a workspace that is deleted and made again repeats its numbers.
        try:
            status = os.lstat(self.link)
        except (FileNotFoundError, NotADirectoryError):
            return None
        return status.st_ino, status.st_mtime_ns

    def _open(self, stamp: Stamp) -> None:
        check_format(self.root)
        try:
            number = int(Path(self.link).readlink().name) if stamp else 0
            self._hold(stamp, Generation(self.root, number))
        except (OSError, ValueError, KeyError, TypeError) as error:
            if stamp == self._stamp():  # else a writer just moved on
                raise FileError(
                    self.root, f"is damaged ({error}). Restore a backup to a new folder."
                ) from None

    def _hold(self, stamp: Stamp, generation: Generation) -> None:
        if self._held[1].number:
            self._retired.add(self._held[1])
        self._held, self._collections = (stamp, generation), _COLLECTIONS
        if self._retired:
            gc.collect()  # cached indexes refer back to their generation, which pins it


def check_format(root: Path) -> None:
    """Refuse a folder that is neither new nor a workspace of this format."""
    try:
        names = {path.name for path in root.iterdir()} if root.exists() else set()
        version = (root / "format").read_text().strip() if "format" in names else None
    except (OSError, ValueError) as error:
        raise FileError(root, f"cannot be opened as a workspace ({error}).") from None
    if version is None and names - {"lock", "lost+found"}:
        raise FileError(root, "is not a medkin workspace. Name a new or empty folder.")
    if version and version != str(FORMAT):
        raise ConflictError(
            f"{root} has workspace format {version[:20]}, and this medkin reads format "
            f"{FORMAT}. Upgrade medkin."
        )


_watched: dict[int, WeakSet[Head]] = {}  # by process, because a fork leaves the thread behind


def _watch(head: Head) -> None:
    fresh = WeakSet[Head]()
    heads = _watched.setdefault(os.getpid(), fresh)
    heads.add(head)
    if heads is fresh:
        threading.Thread(target=_keep_watch, args=[heads], name="medkin-watch", daemon=True).start()


def _keep_watch(heads: WeakSet[Head]) -> None:
    def look_round() -> None:
        for head in heads.copy():
            with suppress(OSError):
                head.let_go()

    while True:
        time.sleep(_WATCH_SECONDS)
        with suppress(RuntimeError):  # a workspace was opened during the copy
            look_round()
