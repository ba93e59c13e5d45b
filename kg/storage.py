"""The workspace folder: its lock, and the one pointer that a write switches."""

import fcntl
import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from polars.exceptions import PolarsError

from medkin.kg import audit
from medkin.kg.folders import ensure, sync
from medkin.kg.generation import DERIVATION, Draft, Generation
from medkin.kg.head import FORMAT, Head, check_format
from medkin.kg.sweeping import ERASING, sweep
from medkin.ontology.errors import ForbiddenError, StorageError

_FOLDERS = ("generations", "parts", "sources")

log = logging.getLogger("medkin")


class Storage:
    """A workspace on disk. The first write creates it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().absolute()
        self.caller = audit.Caller(audit.user_name(), "local")
        self.wrote = False
        self._head = Head(self.path)
        self._seen: Generation | None = None

    def on_behalf_of(self, caller: audit.Caller) -> Self:
        """For one request: it has the caller's rights, and sees one state until it writes."""
        view = object.__new__(type(self))
        view.__dict__ = self.__dict__ | {"caller": caller, "wrote": False}
        return view

    def viewing(self, generation: Generation) -> Self:
        """A view that answers from `generation`, which may be a draft."""
        view = self.on_behalf_of(self.caller)
        view._seen = generation
        return view

    def current(self) -> Generation:
        """The latest generation. Hold on to it for the length of one answer."""
        if self._seen:
            return self._seen
        generation = self._head.latest()
        if generation.manifest.derivation != DERIVATION:
            log.info("Rebuilding the indexes for this version of medkin")
            with self._transaction(erase=False):
                pass
            generation = self._head.latest()
        if self.caller.access == "public" and generation.holds_patients:
            raise ForbiddenError("This workspace holds patients, so it needs a token.")
        if self.caller.access != "local":
            self._seen = generation
        return generation

    @contextmanager
    def write(self, *, erase: bool = False) -> Iterator[Draft]:
        """Change the workspace, wholly or not at all. Writers take turns.

        With `erase`, no earlier generation is left behind, not even one that is being read.
        """
        self.check_writable()
        self._seen = None
        try:
            with self._transaction(erase) as draft:
                yield draft
        finally:
            self._seen = None

    def create(self) -> None:
        """Make the folder a workspace, if it is not one yet."""
        if not self.current().number:
            with self.write():
                pass

    def check_writable(self) -> None:
        if not self.caller.writes:
            raise ForbiddenError("This access is read-only. A change needs the server's token.")

    @contextmanager
    def _transaction(self, erase: bool) -> Iterator[Draft]:
        from medkin.kg.build import build

        scratch = self.path / "staging"
        try:
            with self._lock():
                shutil.rmtree(scratch, ignore_errors=True)
                sweep(self._head.latest())
                scratch.mkdir()
                try:
                    draft = Draft(self._head.latest(), scratch)
                    yield draft
                    build(draft)
                    self._commit(draft, erase)
                    draft.base = draft  # let go of the old one, so that it can be swept
                finally:
                    shutil.rmtree(scratch, ignore_errors=True)
                    sweep(self._head.latest())
        except (OSError, PolarsError) as error:
            if isinstance(error, PolarsError) and "os error" not in str(error):
                raise
            raise StorageError(f"Could not write the workspace {self.path}: {error}") from error

    @contextmanager
    def _lock(self) -> Iterator[None]:
        check_format(self.path)
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (self.path / "lock").open("a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                log.info("Waiting for another write to finish")
                fcntl.flock(lock, fcntl.LOCK_EX)
                check_format(self.path)
            if not self._head.latest().number:
                self.path.chmod(0o700)
                (self.path / "format").write_text(f"{FORMAT}\n")
                sync(self.path / "format")
                for name in _FOLDERS:
                    (self.path / name).mkdir(exist_ok=True)
            yield

    def _commit(self, draft: Draft, erase: bool) -> None:
        from medkin.kg.store import write_store

        if draft.manifest == draft.base.manifest:
            return

        def write(folder: Path) -> None:
            write_store(draft, folder / "store")
            (folder / "manifest.json").write_text(draft.manifest.dumps())
            if erase:
                (folder / ERASING).touch()

        number = draft.base.number + 1
        target = Path("generations", str(number))
        ensure(self.path / target, write)
        (draft.scratch / "current").symlink_to(target)
        # Before the switch, so that no change goes unrecorded.
        what = audit.kinds_changed(draft.base.manifest, draft.manifest)
        action = "erased" if erase else "changed"
        audit.record(self.path, [audit.event(self.caller, action, what, f"generation {number}")])
        sync(self.path / audit.TRAIL)
        (draft.scratch / "current").replace(self._head.link)
        self.wrote = True
        sync(self.path)
