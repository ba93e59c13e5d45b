"""The workspace folder: its format, its lock, and the one pointer that a write switches."""

import fcntl
import gc
import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from medkin.kg.folders import discard, ensure, sync
from medkin.kg.generation import DERIVATION, Draft, Generation, Manifest
from medkin.ontology.errors import ConflictError, FileError, MedkinError

FORMAT = 1
_FOLDERS = ("generations", "parts", "sources")

log = logging.getLogger("medkin")


class Storage:
    """A workspace on disk. The first write creates it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().absolute()
        self._pointer = str(self.path / "current")
        self._held = Generation(self.path)
        self._target = ""
        self._check_format()

    def current(self) -> Generation:
        """The latest generation. Hold on to it for the length of one answer."""
        generation = self._latest()
        if generation.manifest.derivation != DERIVATION:
            log.info("Rebuilding the indexes for this version of medkin")
            with self.write():
                pass
            return self._latest()
        return generation

    @contextmanager
    def write(self) -> Iterator[Draft]:
        """Change the workspace, wholly or not at all. Writers take turns."""
        from medkin.kg.build import build

        try:
            with self._lock():
                scratch = self.path / "staging"
                shutil.rmtree(scratch, ignore_errors=True)
                scratch.mkdir()
                try:
                    draft = Draft(self._latest(), scratch)
                    yield draft
                    build(draft)
                    self._commit(draft)
                    draft.base = draft  # let go of the old one, so that it can be swept
                finally:
                    shutil.rmtree(scratch, ignore_errors=True)
                    self._sweep()
        except OSError as error:
            raise MedkinError(f"Could not write the workspace {self.path}: {error}") from error

    def _latest(self) -> Generation:
        while (target := self._read_pointer()) != self._target:
            self._check_format()
            try:
                self._held = Generation(self.path, int(Path(target).name or 0))
            except (OSError, ValueError, KeyError, TypeError) as error:
                if target == self._read_pointer():  # else a writer just moved on
                    raise FileError(self.path, f"is damaged ({error}). Restore a backup.") from None
            else:
                self._target = target
                gc.collect()  # cached indexes refer back to the old generation, which pins it
        return self._held

    def _read_pointer(self) -> str:
        try:
            return os.readlink(self._pointer)  # noqa: PTH115 - on every call, so it must be quick
        except FileNotFoundError:
            return ""

    def _check_format(self) -> None:
        try:
            names = {path.name for path in self.path.iterdir()} if self.path.exists() else set()
            version = (self.path / "format").read_text().strip() if "format" in names else None
        except (OSError, ValueError) as error:
            raise FileError(self.path, f"cannot be opened as a workspace ({error}).") from None
        if version is None and names - {"lock", "lost+found"}:
            raise FileError(self.path, "is not a medkin workspace. Name a new or empty folder.")
        if version and version != str(FORMAT):
            raise ConflictError(
                f"{self.path} has workspace format {version[:20]}, and this medkin reads format "
                f"{FORMAT}. Upgrade medkin."
            )

    @contextmanager
    def _lock(self) -> Iterator[None]:
        self._check_format()
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (self.path / "lock").open("a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                log.info("Waiting for another write to finish")
                fcntl.flock(lock, fcntl.LOCK_EX)
            if not self._read_pointer():
                self.path.chmod(0o700)
                (self.path / "format").write_text(f"{FORMAT}\n")
                sync(self.path / "format")
                for name in _FOLDERS:
                    (self.path / name).mkdir(exist_ok=True)
            self._sweep()
            yield

    def _commit(self, draft: Draft) -> None:
        from medkin.kg.store import write_store

        if draft.manifest == draft.base.manifest:
            return

        def write(folder: Path) -> None:
            write_store(draft, folder / "store")
            (folder / "manifest.json").write_text(draft.manifest.dumps())

        target = Path("generations", str(draft.base.number + 1))
        ensure(self.path / target, write)
        (draft.scratch / "current").symlink_to(target)
        (draft.scratch / "current").replace(self._pointer)
        sync(self.path)

    def _sweep(self) -> None:
        """Delete the generations that nobody reads, then whatever no generation names."""
        current = self._latest().folder
        for folder in set((self.path / "generations").iterdir()) - {current}:
            with suppress(BlockingIOError), (folder / "manifest.json").open("a") as pin:
                fcntl.flock(pin, fcntl.LOCK_EX | fcntl.LOCK_NB)
                discard(folder)
        used: set[str] = set()
        for path in (self.path / "generations").glob("*/manifest.json"):
            manifest = Manifest.loads(path.read_text())
            used |= {each.key for each in manifest.sources} | set(manifest.kept.values())
            used |= {each.key for each in manifest.parts.values()}
        for folder in [*(self.path / "parts").iterdir(), *(self.path / "sources").iterdir()]:
            if folder.name not in used:
                discard(folder)
