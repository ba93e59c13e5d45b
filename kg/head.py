"""A process's hold on the latest generation of a workspace."""

import ctypes
import gc
import os
import threading
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from weakref import WeakKeyDictionary, WeakSet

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
        self._lock = threading.Lock()
        check_format(root)

    def latest(self) -> Generation:
        stamp, generation = self._held
        if stamp == _stamp(self.link):
            return generation
        replacing = generation.number
        del generation
        with self._lock:
            while (stamp := _stamp(self.link)) != self._held[0]:
                self._open(stamp)
                if replacing:
                    _free_replaced()
            return self._held[1]

    def let_go(self) -> None:
        """Release a generation that has been replaced, so that it can be swept or erased."""
        with self._lock:
            if self._held[0] not in (None, _stamp(self.link)):
                self._held = None, Generation(self.root)

    def _open(self, stamp: Stamp) -> None:
        check_format(self.root)
        try:
            number = int(Path(self.link).readlink().name) if stamp else 0
            self._held = stamp, Generation(self.root, number)
        except (OSError, ValueError, KeyError, TypeError) as error:
            if stamp == _stamp(self.link):  # else a writer just moved on
                cause = f"is damaged ({error}). Restore a backup to a new folder."
                raise FileError(self.root, cause) from None
        else:
            if number:
                _watch(os.getpid()).add(self, self._held[1], stamp)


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


def _free_replaced() -> None:
    gc.collect()  # cached indexes refer back to their generation, which pins it
    # glibc keeps what each thread has freed, so a server would grow with every closed store.
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def _stamp(link: str) -> Stamp:
    # Not the link's target: a workspace that is deleted and made again repeats its numbers.
    try:
        status = os.lstat(link)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status.st_ino, status.st_mtime_ns


class _Watch:
    """A thread that frees replaced generations, which would otherwise stay pinned on disk."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._heads = WeakSet[Head]()
        self._opened = WeakKeyDictionary[Generation, tuple[Stamp, int]]()
        threading.Thread(target=self._run, name="medkin-watch", daemon=True).start()

    def add(self, head: Head, generation: Generation, stamp: Stamp) -> None:
        with self._lock:
            self._heads.add(head)
            self._opened[generation] = stamp, _COLLECTIONS

    def _run(self) -> None:
        while True:
            time.sleep(_WATCH_SECONDS)
            with suppress(OSError):
                if self._finds_replaced():
                    _free_replaced()

    def _finds_replaced(self) -> bool:
        with self._lock:
            heads = list(self._heads)
        for head in heads:
            head.let_go()
        with self._lock:
            replaced = {
                generation: (stamp, left - 1)
                for generation, (stamp, left) in self._opened.items()
                if left and stamp != _stamp(str(generation.root / "current"))
            }
            self._opened.update(replaced)
        return bool(replaced)


@cache
def _watch(_process: int) -> _Watch:
    # One per process, because a fork leaves the thread behind.
    return _Watch()
