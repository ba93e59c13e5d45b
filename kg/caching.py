"""A cached property for objects that are layered over others of their class."""

import functools
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, TypeVar

_Value = TypeVar("_Value")


class cached_property(functools.cached_property[_Value]):
    """As in Python 3.12, with no lock.

    In 3.11 all instances share one lock for each property. A layer's `concepts` reads its base's
    `ids`, and its `ids` read its `concepts`, so two threads could wait for each other for ever.
    """

    def __init__(self, func: Callable[[Any], _Value]) -> None:
        super().__init__(func)
        self.lock = nullcontext()
