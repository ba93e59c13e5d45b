"""A linear-chain CRF that marks conditions, drugs, procedures and measurements.

Every feature belongs to one word or to the lexicon's mark on one word, so a word's share of its
neighbours' scores is summed once and remembered. `benchmarks/train_tagger.py` makes the weights
from Chia (Kury et al. 2020, CC BY 4.0).
"""

import re
from functools import cache
from importlib.resources import files

import numpy as np

from medkin.reasoning.kernels import Floats, Ints, kernel
from medkin.reasoning.text.lexicon import KINDS
from medkin.reasoning.text.words import stem

LABELS = ("O", *(f"{edge}-{kind}" for kind in KINDS for edge in "BI"))
OFFSETS = (-2, -1, 0, 1, 2)


def word_features(token: str) -> list[str]:
    """The first `NEIGHBOUR_FEATURES` also describe the word to its neighbours."""
    word = "0" if token[-1].isdigit() and not token[0].isalpha() else stem(token)
    shape = re.sub(
        r"(.)\1+", r"\1\1", re.sub(r"\d", "0", re.sub("[A-Z]", "A", re.sub("[a-z]", "a", token)))
    )
    return [
        f"word={word}",
        f"end3={word[-3:]}",
        f"shape={shape}",
        *(f"end{n}={word[-n:]}" for n in (2, 4, 5, 6) if len(word) > n),
        *(f"start{n}={word[:n]}" for n in (3, 4, 6) if len(word) > n),
    ]


NEIGHBOUR_FEATURES = 3


class Tagger:
    def __init__(self, features: list[str], weights: Floats, transitions: Floats) -> None:
        """`weights[feature, offset, label]` counts for a token whose neighbour has the feature."""
        self._rows = {feature: row for row, feature in enumerate(features)}
        self._weights = weights.astype(np.float32)
        self._transitions = transitions.astype(np.float32)
        self._marks = np.stack([self._sum([f"mark={label}"]) for label in LABELS])

    def _sum(self, features: list[str]) -> Floats:
        rows = [self._rows[feature] for feature in features if feature in self._rows]
        total: Floats = self._weights[rows].sum(axis=0)
        return total

    def knows(self, token: str) -> bool:
        return word_features(token)[0] in self._rows

    def scores(self, token: str) -> bytes:
        return self._sum(word_features(token)).tobytes()

    def tag(self, scores: bytes, marks: Ints) -> Ints:
        """The place in `LABELS` of each token, from their joined `scores` and lexicon marks."""
        words = np.frombuffer(scores, np.float32).reshape(-1, len(OFFSETS), len(LABELS))
        return _viterbi(words, self._marks, marks, self._transitions)


@cache
def trained() -> Tagger:
    with (files(__package__) / "tagger.npz").open("rb") as stream, np.load(stream) as saved:
        features = saved["features"].tobytes().decode().split("\n")
        return Tagger(features, saved["weights"], saved["transitions"])


@kernel
def lexicon_marks(length: Ints, found: Ints, kinds: Ints) -> Ints:
    """The lexicon's names as places in `LABELS`."""
    marks = np.zeros(len(length), np.int32)
    for start in np.flatnonzero(length):
        marks[start : start + length[start]] = 2 * kinds[found[start]] + 2
        marks[start] -= 1
    return marks


@kernel
def _viterbi(words: Floats, of_mark: Floats, marks: Ints, transitions: Floats) -> Ints:
    count, width, labels = words.shape
    best = np.zeros((count + 1, labels), np.float32)
    best[0, 1:] = -np.inf  # a text begins as if after a plain word
    came_from = np.zeros((count, labels), np.int32)
    for token in range(count):
        for label in range(labels):
            top = -np.inf
            for before in range(labels):
                if best[token, before] + transitions[before, label] > top:
                    top = best[token, before] + transitions[before, label]
                    came_from[token, label] = before
            for place in range(width):
                other = token + place - width // 2
                if 0 <= other < count:
                    top += words[other, place, label] + of_mark[marks[other], place, label]
            best[token + 1, label] = top
    path = np.zeros(count, np.int32)
    label = int(np.argmax(best[count]))
    for token in range(count - 1, -1, -1):
        path[token] = label
        label = came_from[token, label]
    return path
