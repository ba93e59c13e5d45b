"""The inside of a worker process: it answers jobs until its parent goes."""

import gc
import os
import resource
import sys
import threading
from collections.abc import Callable
from functools import cache
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import medkin.querying  # noqa: F401 - now, so that no job's time is spent on it
from medkin.kg.generation import Generation
from medkin.kg.head import Head

# The store's parser, planner and evaluator all recurse. Only what is used takes memory.
_STACK_BYTES = 256 * 2**20

_head = cache(Head)


def _answer(
    root: Path, number: int, function: Callable[..., Any], arguments: tuple[Any, ...]
) -> tuple[bool, Any]:
    try:
        latest = _head(root).latest()
        # The parent holds the generation that it names.
        generation = latest if latest.number == number else Generation(root, number)
        return False, function(generation, *arguments)
    except Exception as error:
        return True, error


def _work(pipe: Connection) -> None:
    threading.stack_size(0)
    pipe.send(True)
    while True:
        pipe.send(_answer(*pipe.recv()))


def main() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a dump would hold patient data
    gc.freeze()
    parent = os.getppid()
    threading.stack_size(_STACK_BYTES)
    worker = threading.Thread(target=_work, args=[Connection(int(sys.argv[1]))])
    worker.start()
    while worker.is_alive() and os.getppid() == parent:
        worker.join(0.5)
    os._exit(0)


if __name__ == "__main__":
    main()
