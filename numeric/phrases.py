"""Reports as sets of phrases."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from medkin.reasoning.kernels import Mask

LONGEST = 3  # words
# A phrase does not start or end with one of these. Words that deny stay, so "no mass" is a phrase.
_FILLERS = frozenset(
    re.findall(
        r"\w+",
        """a an and are as at be been by for from had has have he her his in is it its of on or
        she that the their there this to was were which with""",
    )
)
_DENIALS = frozenset({"no", "not", "without", "denies"})


def top_phrases(reports: Sequence[str], count: int) -> list[str]:
    """The phrases with the highest TF-IDF over all reports. Each is in at least two."""
    frequency, spread = Counter[str](), Counter[str]()
    for report in reports:
        found = Counter(_phrases(report))
        frequency.update(found)
        spread.update(found.keys())
    written = sum(map(bool, reports))
    score = {
        phrase: frequency[phrase] * np.log(written / number)
        for phrase, number in spread.items()
        if 1 < number < written
    }
    return sorted(score, key=lambda phrase: (-score[phrase], phrase))[:count]


def mentions(reports: Sequence[str], phrases: Sequence[str]) -> Mask:
    """Which reports have which phrases, whatever the case and spacing, unless just denied."""
    wanted = [f" {' '.join(_words(phrase))} " for phrase in phrases]
    found = np.zeros((len(reports), len(phrases)), bool)
    for row, report in enumerate(reports):
        if not report:
            continue
        text = f" {' . '.join(' '.join(_words(clause)) for clause in _clauses(report))} "
        found[row] = [phrase in text for phrase in wanted]
    return found


def _clauses(report: str) -> list[str]:
    return re.split(r"[.,;:!?]\s|\n\n", report)


def _words(text: str) -> list[str]:
    """A denial is joined to the next word, so that "no mass" does not contain "mass"."""
    words: list[str] = []
    for word in re.findall(r"\w+", text.casefold()):
        if words and words[-1] in _DENIALS:
            words[-1] += f"\N{NO-BREAK SPACE}{word}"
        else:
            words.append(word)
    return words


def _phrases(report: str) -> Iterable[str]:
    for words in map(_words, _clauses(report)):
        for start, first in enumerate(words):
            if first in _FILLERS or first.isdigit():
                continue
            for stop in range(start + 1, min(start + LONGEST, len(words)) + 1):
                if words[stop - 1] not in _FILLERS:
                    yield " ".join(words[start:stop])
