"""Arrays on disk, read back by memory mapping."""

import threading
from pathlib import Path
from typing import Any

import numpy as np

from medkin.reasoning.kernels import Lists

# numpy reads a header with Python's parser, which in 3.11.7 can fail if two threads are in it.
_opening = threading.Lock()


def save_arrays(folder: Path, **arrays: Any) -> None:
    """Write each array, or `Lists`, under its name."""
    for name, array in arrays.items():
        if isinstance(array, Lists):
            save_arrays(folder, **{f"{name}.starts": array.starts, f"{name}.items": array.items})
        else:
            np.save(folder / f"{name}.npy", array, allow_pickle=False)


def open_array(folder: Path, name: str) -> Any:
    """What `save_arrays` wrote under `name`."""
    if (folder / f"{name}.starts.npy").exists():
        return Lists(open_array(folder, f"{name}.starts"), open_array(folder, f"{name}.items"))
    # Copy-on-write, because numba would compile each kernel again for read-only arrays.
    with _opening:
        return np.asarray(np.load(folder / f"{name}.npy", mmap_mode="c"))
