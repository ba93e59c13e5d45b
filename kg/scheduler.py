"""Where blocks of work run: in this process, or on the workers of a Dask scheduler."""

import hashlib
import logging
import pickle
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from importlib.metadata import PackageNotFoundError, version
from threading import Event
from typing import Any, Protocol, TypeVar
from uuid import uuid4

from medkin.ontology.errors import InputError, MedkinError, RemoteError

PATIENCE = 30  # seconds without a scheduler, or without any worker

_Block = TypeVar("_Block")
_Result = TypeVar("_Result")

log = logging.getLogger("medkin")


class Run(Protocol):
    """As `map`. `work` holds what the blocks share, and neither may refer to a file."""

    def __call__(
        self, work: Callable[[_Block], _Result], blocks: Iterable[_Block], /
    ) -> Iterator[_Result]: ...


def here(work: Callable[[_Block], _Result], blocks: Iterable[_Block], /) -> Iterator[_Result]:
    return map(work, blocks)


@contextmanager
def runner(scheduler: str | None) -> Iterator[Run]:
    if scheduler is None:
        yield here
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install 'medkin[dask]'.") from None
    try:
        if not scheduler.strip():
            raise ValueError("no address")
        client: Any = Client(scheduler.strip(), timeout=PATIENCE, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, RuntimeError, TypeError, ValueError) as error:
        raise RemoteError(
            f"No Dask scheduler answers at {scheduler[:200]!r} ({error}). "
            "Give the address that `dask scheduler` prints, such as tcp://127.0.0.1:8786."
        ) from None
    try:
        yield _Cluster(client, scheduler)
    finally:
        client.close()


class _Cluster:
    """Everything is sent as a task and never scattered, so a lost worker's share is run again."""

    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        self._work: tuple[bytes, Any] | None = None  # the last one, by its digest
        with self._failures():
            self._await_worker()
            try:
                theirs = set(client.run(version, "medkin").values())
            except PackageNotFoundError:
                theirs = {"none"}
        if odd := theirs - {version("medkin")}:
            raise RemoteError(
                f"Every worker needs medkin {version('medkin')}, and some have {', '.join(odd)}."
            )

    def __call__(
        self, work: Callable[[_Block], _Result], blocks: Iterable[_Block], /
    ) -> Iterator[_Result]:
        sealed, waiting = _Sealed(work), deque[Any]()
        digest = hashlib.sha256(sealed.content).digest()
        with self._failures():
            if not self._work or self._work[0] != digest:
                self._work = digest, self._submit(_Sealed.open, sealed)
            # Enough to keep every thread busy, and few enough that results do not pile up.
            ahead = 2 * sum(self._client.nthreads().values()) + 2
        for block in blocks:
            waiting.append(self._submit(_attempt, self._work[1], _Sealed(block)))
            if len(waiting) >= ahead:
                yield self._result(waiting.popleft())
        while waiting:
            yield self._result(waiting.popleft())

    def _submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        with self._failures(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # it advises scattering
            return self._client.submit(function, *arguments, key=f"medkin-{uuid4().hex}")

    def _result(self, future: Any) -> Any:
        done = Event()
        with self._failures():
            future.add_done_callback(lambda _: done.set())
            while True:
                # A finished block times out only if it was lost with its worker.
                with suppress(TimeoutError):
                    if done.wait(PATIENCE):
                        outcome = future.result(PATIENCE)
                        break
                self._await_worker()
        if isinstance(outcome, MedkinError):
            raise outcome
        return outcome

    def _await_worker(self) -> None:
        if not self._client.nthreads():
            log.info("Waiting for a worker to join %s", self._address)
            try:
                self._client.wait_for_workers(1, PATIENCE)
            except TimeoutError:
                raise RemoteError(
                    f"The scheduler has no workers. Start some: dask worker {self._address}"
                ) from None

    @contextmanager
    def _failures(self) -> Iterator[None]:
        from distributed import KilledWorker
        from distributed.client import ClosedClientError

        try:
            yield
        except KilledWorker:
            raise RemoteError(
                "Several workers died on the same block. Give each one more memory."
            ) from None
        except (OSError, CancelledError, ClosedClientError):
            raise RemoteError(
                f"The scheduler at {self._address} went away. Run it again."
            ) from None


class _Sealed:
    """Pickled, so that Dask neither looks for its keys in patients' data nor prints any."""

    def __init__(self, value: object) -> None:
        self.content = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)

    def open(self) -> Any:
        return pickle.loads(self.content)


def _attempt(work: Callable[[Any], Any], block: _Sealed) -> Any:
    """A failure is returned, because a worker logs a failed task with its arguments."""
    try:
        return work(block.open())
    except MedkinError as error:
        return error
    except Exception as error:
        return RemoteError(f"A block failed on a worker: {error!r}.")
