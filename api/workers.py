"""Worker processes, for work that may never end, or may exhaust or crash its process."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from multiprocessing import Pipe
from typing import Any, TypeVar

from medkin.kg.generation import Generation
from medkin.kg.query_text import ALLOWED_HOSTS
from medkin.ontology.errors import InputError, MedkinError

MAX_WAITING = 64
_POLL_SECONDS = 0.05
_NEVER = float("inf")

_Result = TypeVar("_Result")


class DeadlineError(MedkinError):
    """Work that was stopped because it took too long."""


class BusyError(MedkinError):
    """Work that was not started because every worker is taken."""


class StoppedError(InputError):
    """Work that took too much memory, crashed, or was abandoned."""


@dataclass(frozen=True)
class Limits:
    seconds: float = 30
    megabytes: float = 2048
    workers: int = 8
    hosts: tuple[str, ...] = ()  # that SERVICE and LOAD may reach


class Worker:
    def __init__(self, hosts: tuple[str, ...]) -> None:
        import psutil

        self.pipe, theirs = Pipe()
        environment = {k: v for k, v in os.environ.items() if not k.endswith("_TOKEN")}
        with theirs:
            self.process = psutil.Popen(
                [sys.executable, "-P", "-m", "medkin.worker_process", str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                env=environment | ({ALLOWED_HOSTS: ",".join(hosts)} if hosts else {}),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,  # a crash could print the query
                start_new_session=True,  # Ctrl-C is for the parent
            )
        self.ready = False

    def megabytes(self) -> float:
        """Its own memory. Mapped files are shared, and the system can take them back."""
        import psutil

        try:
            memory = self.process.memory_info()
        except psutil.Error:
            return 0
        return float(memory.rss - getattr(memory, "shared", 0)) / 2**20

    def stop(self) -> None:
        if self.process.poll() is None:
            self.process.kill()
        self.process.wait()
        self.pipe.close()


class Workers:
    """Each runs one job at a time. They start on demand, and one that is stopped is replaced."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self._idle: list[Worker] = []
        self._closed = False
        self._turns = threading.Semaphore(limits.workers)
        self._places = threading.Semaphore(limits.workers + MAX_WAITING)

    def prepare(self) -> None:
        """Have a worker ready for the next job."""
        if not self._idle and not self._closed:
            self._idle.append(Worker(self.limits.hosts))

    def close(self) -> None:
        self._closed = True
        while self._idle:
            self._idle.pop().stop()

    def run(self, job: tuple[Any, ...], abandoned: Callable[[], bool]) -> Any:
        with self._turn(abandoned):
            worker, sound = self._take(), False
            try:
                if not worker.ready:  # starting up is not the job's time
                    worker.ready = self._receive(worker, _NEVER, abandoned)
                worker.pipe.send(job)
                failed, value = self._receive(worker, self.limits.seconds, abandoned)
                sound = worker.megabytes() < self.limits.megabytes / 2
            except (EOFError, OSError):
                raise StoppedError("The query crashed its worker. Make it simpler.") from None
            finally:
                if sound:
                    self._idle.append(worker)
                else:
                    worker.stop()
                    self.prepare()
        if failed:
            try:
                raise value
            finally:
                del value  # else the error and this frame would keep each other alive
        return value

    def _take(self) -> Worker:
        with suppress(IndexError):
            while (worker := self._idle.pop()).process.poll() is not None:
                worker.stop()
            return worker
        return Worker(self.limits.hosts)

    @contextmanager
    def _turn(self, abandoned: Callable[[], bool]) -> Iterator[None]:
        busy = "Every query worker is busy. Try again shortly."
        if not self._places.acquire(blocking=False):
            raise BusyError(busy)
        try:
            deadline = time.monotonic() + self.limits.seconds + 5
            while not self._turns.acquire(timeout=0.5):
                if abandoned() or time.monotonic() > deadline:
                    raise BusyError(busy)
            try:
                yield
            finally:
                self._turns.release()
        finally:
            self._places.release()

    def _receive(self, worker: Worker, seconds: float, abandoned: Callable[[], bool]) -> Any:
        deadline = time.monotonic() + seconds
        while not worker.pipe.poll(_POLL_SECONDS):
            if time.monotonic() > deadline:
                raise DeadlineError(
                    f"The query timed out after {seconds:g} s. Narrow it, or serve with a longer "
                    "--timeout."
                )
            if worker.megabytes() > self.limits.megabytes:
                raise StoppedError(
                    f"The query needs more than {self.limits.megabytes:,g} MB of memory. "
                    "Narrow it, or serve with more --memory."
                )
            if self._closed or abandoned():
                raise StoppedError("The client left, or the server is stopping.")
        return worker.pipe.recv()


# While a request is served: its workers, and a check of whether its client has left.
serving = ContextVar[tuple[Workers, Callable[[], bool]] | None]("serving", default=None)


def isolated(
    generation: Generation, function: Callable[..., _Result], *arguments: Any, risky: bool = False
) -> _Result:
    """`function(generation, *arguments)`, in a worker if it is served or is `risky`."""
    served = serving.get()
    if not served and not risky:
        return function(generation, *arguments)
    workers, abandoned = served or (_unlimited(os.getpid(), os.environ.get(ALLOWED_HOSTS)), bool)
    job = generation.root, generation.number, function, arguments
    result: _Result = workers.run(job, abandoned)
    return result


@cache
def _unlimited(_process: int, _hosts: str | None) -> Workers:
    return Workers(Limits(seconds=_NEVER, megabytes=_NEVER))
