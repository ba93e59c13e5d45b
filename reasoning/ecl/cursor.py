"""A place in an expression, and the errors that point at it."""

import re
from collections.abc import Callable
from functools import cache
from typing import TypeVar

from medkin.ontology.errors import InputError

MAX_CHARACTERS = 200_000
MAX_DEPTH = 40
MAX_STEPS = 1_000  # brackets, attributes, filters, wildcards and member-of; not plain concepts

_Item = TypeVar("_Item")
_BLANK = re.compile(r"(?:\s|/\*.*?\*/)*+", re.DOTALL)


class EclSyntaxError(InputError):
    def __init__(self, text: str, at: int, cause: str) -> None:
        super().__init__(text, at, cause)
        self.at = at

    def __str__(self) -> str:
        text, at, cause = self.args
        start = text.rfind("\n", 0, at) + 1
        line, first = text.count("\n", 0, at) + 1, max(start, at - 60)
        excerpt = re.sub(r"\s", " ", text[first : at + 30].partition("\n")[0])
        place = f"line {line}, column {at - start + 1}"
        return f"ECL syntax error at {place}: {cause}.\n{excerpt}\n{'^':>{at - first + 1}}"


@cache
def _pattern(token: str) -> re.Pattern[str]:
    return re.compile(token, re.IGNORECASE | re.DOTALL)


class Cursor:
    """Tokens depend on where they stand, so the parser asks for each by a pattern."""

    def __init__(self, text: str) -> None:
        if len(text) > MAX_CHARACTERS:
            raise InputError(f"The expression has over {MAX_CHARACTERS:,} characters, the limit.")
        self.text = text
        self.depth = self.steps = 0
        self.move(0)

    def move(self, to: int) -> None:
        blank = _BLANK.match(self.text, to)
        self.at = blank.end() if blank else to

    def sees(self, token: str) -> re.Match[str] | None:
        return _pattern(token).match(self.text, self.at)

    def take(self, token: str) -> re.Match[str] | None:
        if found := self.sees(token):
            self.move(found.end())
        return found

    def need(self, token: str, wanted: str) -> re.Match[str]:
        if found := self.take(token):
            return found
        raise self.expected(wanted)

    def expected(self, wanted: str) -> EclSyntaxError:
        if self.sees(r"/\*"):
            return self.error("this comment is never closed")
        word = self.sees(r"\w{1,30}|\S")
        return self.error(f"expected {wanted}, but found {repr(word[0]) if word else 'the end'}")

    def error(self, cause: str, at: int | None = None) -> EclSyntaxError:
        return EclSyntaxError(self.text, self.at if at is None else at, cause)

    def step(self) -> None:
        self.steps += 1
        if self.steps > MAX_STEPS:
            raise InputError(
                f"The ECL has over {MAX_STEPS:,} brackets, attributes and filters, the limit."
            )

    def enclosed(self, inner: Callable[[], _Item], closer: str) -> _Item:
        """What stands between a bracket that was just taken and its `closer`."""
        if self.depth == MAX_DEPTH:
            raise InputError(f"The expression nests more than {MAX_DEPTH} deep, the limit.")
        self.step()
        self.depth += 1
        try:
            item = inner()
        finally:
            self.depth -= 1
        self.need(re.escape(closer), repr(closer))
        return item

    def one_or_set(self, item: Callable[[], _Item]) -> tuple[_Item, ...]:
        """One item, or several in brackets."""
        if not self.take(r"\("):
            return (item(),)
        items = [item()]
        while not self.take(r"\)"):
            items.append(item())
        return tuple(items)
