"""Looking up millions of id strings, several times quicker than a dictionary or a join."""

from typing import Any

import numpy as np
import polars as pl

from medkin.reasoning.kernels import Ints, in_blocks, kernel


class IdIndex:
    """A table from ids to numbers. It compares 128-bit hashes in place of the strings."""

    def __init__(self, ids: pl.Series, numbers: Ints) -> None:
        self._slots = np.zeros((1 << (2 * len(ids) + 1).bit_length(), 3), np.int64)
        _visit(*_hashes(ids), self._slots, numbers.astype(np.int32), True)

    def find(self, texts: pl.Series) -> Ints:
        """The number of each text, or -1."""
        (first, second), numbers = _hashes(texts), np.empty(len(texts), np.int32)

        def look_up(start: int, stop: int) -> None:
            _visit(first[start:stop], second[start:stop], self._slots, numbers[start:stop], False)

        in_blocks(look_up, len(texts), 1 << 17)
        return numbers


def _hashes(texts: pl.Series) -> tuple[Any, Any]:
    first, second = (texts.hash(seed).to_numpy().view(np.int64) for seed in (1, 2))
    return first, second


@kernel
def _visit(first: Ints, second: Ints, slots: Ints, numbers: Ints, store: bool) -> None:
    """Store each key's number, or fill it in. A slot holds a key and its number plus one."""
    last = len(slots) - 1
    for row in range(len(numbers)):
        slot = first[row] >> 16 & last
        while slots[slot, 2] and (slots[slot, 0] != first[row] or slots[slot, 1] != second[row]):
            slot = (slot + 1) & last
        if store:
            slots[slot, 0], slots[slot, 1] = first[row], second[row]
            slots[slot, 2] = numbers[row] + 1
        else:
            numbers[row] = slots[slot, 2] - 1
