"""Eligibility text as bullets and sentences, however it was wrapped, marked up or run together."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

_LINE = re.compile(r"[^\r\n]*(?:\r?\n|\r)?")
_BULLET = re.compile(
    r"\s*(?:(?:\\?[-*–—]\s+|\\?-(?=[A-Za-z])|[•●○▪■◦·]\s*|o\s+(?=[A-Z])|\+\s+"
    r"|\d{1,2}(?:\.\d{1,2})?\\?[.)](?:\s+|(?=[A-Za-z]))|\(?(?:[a-z]|[ivx]{2,4}|\d\d?)\\?\)\s*"
    r"|(?:[a-z]|[ivx]{2,4})\\?\.\s+))*"
)
BLOCKS = (
    r"(?:DISEASE|PATIENT) CHARACTERISTICS|PRIOR(?:/| )CONCURRENT THERAPY|PROTOCOL ENTRY CRITERIA"
)
_HEADER = (
    rf"(?i:(?:key |main |major )?(?:non-?)?(?:in|ex)clusion(?: criteri\w+)?)\s?:|(?:{BLOCKS}):"
)
# Where a header or a bullet begins in the middle of a line.
_RUN_ON = re.compile(
    rf"\s(?:(?<=[.;]\s)\s*(?={_HEADER}|(?:\\?[-*]|\d\d?[.)])\s+[A-Z])|(?=[•●])"
    rf"|(?=(?:Exclusion Criteria|{BLOCKS}):)(?<=[a-z\d)]\s)(?<![Kk]ey\s)(?<!ain\s))"
)
_OPENING_HEADER = re.compile(
    rf"[\w ,()/-]{{0,40}}?(?:{_HEADER}|(?i:clusion criteria[\w ,()/-]{{1,50}}:))\**"
)
_SENTENCE_END = re.compile(r"(?<=[a-z)]{2}\.)\s+(?=[A-Z])")
_QUALIFIES = re.compile(
    r"^(?:However|Th(?:is|ese|ose|ey)|If|Note|Such|Except|For |Or )|allowed|permitted|\beligible"
)
_MARKUP = re.compile(r"\\(?=[^\w\s])|<!-- -->|\*\*")


@dataclass
class Item:
    """A criterion, or a bullet under one. `start` and `end` are places in the trial's text."""

    text: str
    start: int
    end: int
    indent: int = 0
    bullet: str = ""  # its style: 1 for a number, a for a letter, else the sign
    exclusion: bool = False
    cohort: str | None = None
    heading: str | None = None
    items: list["Item"] = field(default_factory=list)

    def walk(self) -> Iterator["Item"]:
        yield self
        for item in self.items:
            yield from item.walk()


def paragraphs(text: str) -> Iterator[Item]:
    """Bullets and unmarked sentences, with wrapped lines joined."""
    spans: list[list[int]] = []
    previous, bulleted = "", False
    for match in _LINE.finditer(text):
        line = match[0].rstrip()
        if line:
            words = line.lstrip()
            indent, marked = len(line) - len(words), _bullet_end(words, 0, len(words)) > 0
            if previous and _continues(
                previous, words, marked, bulleted and indent > spans[-1][2], indent
            ):
                spans[-1][1] = match.start() + len(line)
            else:
                spans.append(
                    [
                        match.start() + indent,
                        match.start() + len(line),
                        len(line[:indent].expandtabs(4)),
                    ]
                )
                bulleted = marked
        previous = line
    for start, end, indent in spans:
        for cut in [*(cut.start() for cut in _RUN_ON.finditer(text, start, end)), end]:
            yield from _items(text, start, cut, indent)
            start = cut


def _continues(previous: str, line: str, marked: bool, hanging: bool, indent: int) -> bool:
    # The registry's older records are indented by eight and wrapped at a hundred columns.
    if (
        indent >= 8
        and len(previous) + len(line.partition(" ")[0]) >= 98
        and not (marked and not hanging)
    ):
        return True
    if marked or previous.endswith(":") or "clusion" in line[:24].lower():
        return False
    if hanging or re.search(r"(?:,|\b(?:of|the|with|to|than|and|or|in|for))$", previous[-6:]):
        return True
    return len(previous) >= 60 and not line[0].isupper() and previous[-1] not in ".;"


def _bullet_end(text: str, start: int, end: int) -> int:
    match = _BULLET.match(text, start, end + 2)  # the space after a bullet may lie past the end
    return min(match.end(), end) if match else start


def _items(text: str, start: int, end: int, indent: int) -> Iterator[Item]:
    while True:
        first = _bullet_end(text, start, end)
        header = ":" in text[first : first + 120] and _OPENING_HEADER.match(text, first, end)
        if not header or header.end() >= end:
            break
        start = header.end()
        yield from _item(text, first, start, indent)
        if "clusion" in text[start : start + 60]:
            yield from _item(text, start, end, indent)
            return
    sign = text[start:first].strip(" \t\r\n\\(")[:1]
    bullet = "1" if sign.isdigit() else "a" if sign.isalpha() else sign
    for cut in () if bullet else _SENTENCE_END.finditer(text, first, end):
        if not _QUALIFIES.search(text[cut.end() : min(end, cut.end() + 300)].partition(". ")[0]):
            yield from _item(text, first, cut.start(), indent)
            first = cut.end()
    yield from _item(text, first, end, indent, bullet)


def _item(text: str, start: int, end: int, indent: int, bullet: str = "") -> Iterator[Item]:
    words = " ".join(_MARKUP.sub("", text[start:end]).split()).lstrip("# ")
    if any(map(str.isalnum, words)):
        yield Item(words, start, end, indent, bullet)
