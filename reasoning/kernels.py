"""How numba kernels are compiled and run on every core.

Kernels release the GIL and run in blocks on a thread pool. Unlike numba's own `parallel=True`,
whose portable threading layer aborts when two threads enter it, this is safe inside a server.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, NamedTuple, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.signedinteger[Any]]
Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Result = TypeVar("_Result")

THREADS: int = numba.config.NUMBA_NUM_THREADS


def kernel(function: _Function) -> _Function:
    return cast(_Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def bare(function: _Function) -> _Function:
    """A kernel that allocates nothing, and so need not count references to its arrays."""
    compiler = numba.njit(cache=True, nogil=True, error_model="numpy", _nrt=False)
    return cast(_Function, compiler(function))


def inlined(function: _Function) -> _Function:
    """A kernel's helper that is too small to be worth a call."""
    return cast(_Function, numba.njit(inline="always", error_model="numpy")(function))


@cache
def _pool(_process: int) -> ThreadPoolExecutor:
    # One per process, because a fork leaves the threads behind.
    return ThreadPoolExecutor(THREADS, thread_name_prefix="medkin")


def in_blocks(work: Callable[[int, int], _Result], count: int, grain: int) -> list[_Result]:
    """Run `work(start, stop)` over `range(count)` in parallel blocks of at most `grain`."""
    if count <= grain:
        return [work(0, count)]
    starts = range(0, count, grain)
    return list(_pool(os.getpid()).map(lambda at: work(at, min(at + grain, count)), starts))


class Lists(NamedTuple):
    """Many lists of integers in two arrays: list i is `items[starts[i]:starts[i + 1]]`."""

    starts: Ints  # int64
    items: Ints  # int32

    def of(self, owner: int) -> Ints:
        return self.items[self.starts[owner] : self.starts[owner + 1]]

    def sizes(self) -> Ints:
        return np.diff(self.starts)

    def owners(self) -> Ints:
        """The list that each item is in."""
        return np.repeat(np.arange(len(self.starts) - 1, dtype=np.int32), self.sizes())

    def take(self, owners: Ints) -> "Lists":
        """The lists of `owners`, in that order."""
        first = self.starts[owners]
        sizes = self.starts[1:][owners] - first
        starts = np.concatenate(([0], np.cumsum(sizes)))
        offsets = np.repeat(first - starts[:-1], sizes)
        return Lists(starts, self.items[offsets + np.arange(starts[-1])])


def group(owners: Ints, items: Ints, count: int) -> Lists:
    """Each of `count` owners' distinct items, ascending."""
    pairs = np.sort(owners.astype(np.int64) << 32 | items)
    pairs = pairs[np.diff(pairs, prepend=-1) != 0]
    starts = np.searchsorted(pairs, np.arange(count + 1, dtype=np.int64) << 32)
    return Lists(starts, pairs.astype(np.int32))


def concatenate(parts: Sequence[Lists]) -> Lists:
    """The lists of one part after those of another."""
    if len(parts) == 1:
        return parts[0]
    sizes = np.concatenate([[0], *(part.sizes() for part in parts)])
    return Lists(np.cumsum(sizes), np.concatenate([part.items for part in parts]))
