"""Text as a row of pieces: names, numbers, cues and the words that were not understood.

Each piece's role is one character, so that a grammar is a regular expression over the roles.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from medkin.reasoning.kernels import Ints
from medkin.reasoning.text import lexicon as names
from medkin.reasoning.text.lexicon import KINDS, Lexicon
from medkin.reasoning.text.tagger import Tagger, lexicon_marks, trained
from medkin.reasoning.text.units import MEASURES, UNIT
from medkin.reasoning.text.words import (
    ABBREVIATIONS,
    CURIE,
    KEY_MASK,
    TOKEN,
    name_key,
    package_table,
    word_key,
)

# Beside these: E an entity, M a measure, 9 a number, U a unit, w any other word, and . , / : ( )
ROLES = {
    "filler": "",
    "preposition": "p",
    "with": "h",
    "and": "&",
    "or": "|",
    "dash": "-",
    "between": "B",
    "age": "A",
    "old": "o",
    "years_old": "y",
    "times": "x",
    "within": "W",
    "ago": "g",
    "negation": "N",  # of what follows
    "non": "!",  # of the next name alone
    "negated": "n",  # of what came before
    "plain": "w",  # holds a cue's word, but is no cue
    "positive": "+",
    "history": "H",
    "over": "R",
    "ended": "r",
    "current": "C",
    "family": "F",
    "other_person": "O",
    "allergy": "Y",
    "uncertain": "?",
    "doubted": "q",
    "hypothetical": "f",
    "except": "Z",
    "unless": "z",
    "but": "b",
    "example": "G",
    "defined": "=",
    "if": "I",
    "must": "Q",
    "must_not": "V",
    "allowed": "K",
    "barred": "D",
    "changes_next": "c",
    "changes_last": "l",
    "name": "E",
    "sex": "S",
    "young": "s",
    "age_group": "P",
    "comparison": "<",
    "bound": ">",
    "normal": "X",
    "time": "T",
    "number": "9",
}
_PUNCTUATION = {".": ".", ";": ".", "!": ".", ",": ",", "/": "/", ":": ":"}
_PUNCTUATION |= dict.fromkeys("([{", "(") | dict.fromkeys(")]}", ")")
_SEARCH_ROLES = {",": names.COMMA, "/": names.LINK, "or": names.LINK, "and": names.AND}
_ROMAN = {"I": 1.0, "II": 2.0, "III": 3.0, "IV": 4.0}
_ROLE = itemgetter(0)
_TYPES = re.compile(r"(?:\d|I+) (?:or|and|/) (?:\d|I+)")
_TYPE = word_key("type")


class Name(NamedTuple):
    key: int
    kind: str


class Piece(NamedTuple):
    role: str
    start: int
    end: int
    value: Any = None  # a Name, a number, a unit, or the heading that a cue stands under


class _Token(NamedTuple):
    lower: str
    key: int
    search_role: int
    capitals: int
    exotic: bool  # long, and new to the tagger
    scores: bytes
    piece: tuple[str, Any]  # its role and value when it is no part of a phrase


def _cue_tree() -> dict[str, Any]:
    """Phrases token by token. Where one ends, "" holds its role and value."""
    entries: list[tuple[str, Any, str]] = [
        (ROLES[role], value, phrases)
        for role, entry in package_table("cues.toml").items()
        for value, phrases in (entry.items() if isinstance(entry, dict) else [(None, entry)])
    ]
    entries += [
        ("M", Name(key, "measurement"), f"{m.name},{m.names}") for key, m in MEASURES.items()
    ]
    tree: dict[str, Any] = {}
    for role, value, phrases in entries:
        for phrase in filter(str.strip, phrases.lower().split(",")):
            branch = tree
            for token in TOKEN.findall(phrase):
                branch = branch.setdefault(token, {})
            meant = Name(name_key(value), "condition") if role == "E" else value
            branch[""] = (role, float(value) if role in ("9", "T") else meant)
    return tree


_CUES = _cue_tree()
_LONGEST_NAME = 30  # tokens


class Scanner:
    """Cuts text into pieces, with the names of one lexicon."""

    def __init__(self, lexicon: Lexicon, tagger: Tagger | None = None) -> None:
        self.lexicon = lexicon
        self._tagger = tagger or trained()
        self._token = lru_cache(maxsize=1 << 17)(self._describe)

    def __reduce__(self) -> tuple[type["Scanner"], tuple[Lexicon, Tagger]]:
        return Scanner, (self.lexicon, self._tagger)  # a cache cannot be pickled

    def _describe(self, token: str) -> _Token:
        piece: tuple[str, Any] = (_PUNCTUATION.get(token, "w"), None)
        if token[-1].isdecimal() and token.strip(".")[0].isdecimal() and len(token) < 100:  # finite
            thousands = "," in token and len(token.split(",")[1].partition(".")[0]) == 3
            piece = ("9", float(token.replace(",", "" if thousands else ".").replace("·", ".")))
        elif CURIE.fullmatch(token):
            piece = ("E", Name(word_key(token), "condition"))
        joins = token[0].isalnum() or word_key(token) == 0
        role = _SEARCH_ROLES.get(token.lower(), names.WORD if joins else names.BREAK)
        capitals = names.ACRONYM_KEY if names.is_acronym(token) else 0
        return _Token(
            token.lower(),
            word_key(token),
            role,
            capitals,
            len(token) > 7 and not self._tagger.knows(token),
            self._tagger.scores(token),
            piece,
        )

    def label(self, tokens: Sequence[str]) -> tuple[list[_Token], Ints, Ints, Ints, Ints]:
        """Tokens, the lengths and places of the lexicon's names, its marks and the tagger's."""
        described = list(map(self._token, tokens))
        _, keys, roles, capitals, _, scores, _ = zip(*described, strict=True)
        words, search_roles = np.array(keys, np.uint64), np.array(roles, np.int32)
        for at in np.flatnonzero(words[:-1] == _TYPE).tolist() if _TYPE in keys else ():
            if tokens[at - 1] == ",":  # "diabetes, type 2"
                search_roles[at - 1] = names.WORD
            if _TYPES.fullmatch(" ".join(tokens[at + 1 : at + 4])):  # "type 1 or 2 diabetes"
                words[at + 3] = (keys[at + 3] + _TYPE) & KEY_MASK
        length, found = names.find_names(
            self.lexicon.keys, words, search_roles, np.array(capitals, np.uint64)
        )
        marks = lexicon_marks(length, found, self.lexicon.kinds)
        return described, length, found, marks, self._tagger.tag(b"".join(scores), marks)

    def whole_name(self, text: str) -> int | None:
        """The key of a text that is one of the lexicon's names, in any word order."""
        key = name_key(text)
        return key if self.lexicon.has(key) else None

    def scan(self, texts: Sequence[str]) -> list[list[Piece]]:
        """The pieces of each part of one document, whose own abbreviations carry across parts."""
        splits = [TOKEN.split(text) for text in texts]
        tokens = [token for split in splits for token in (*split[1::2], ".")]
        if not tokens:
            return []
        described, length, found, _, tags = self.label(tokens)
        document = _Document(self.lexicon, tokens, described, length.tolist(), found, tags.tolist())
        scanned, first = [], 0
        for text, split in zip(texts, splits, strict=True):
            scanned.append(document.pieces(text, first, list(accumulate(map(len, split)))))
            first += len(split) // 2 + 1
        return scanned


class _Document:
    def __init__(
        self,
        lexicon: Lexicon,
        tokens: list[str],
        described: list[_Token],
        length: list[int],
        found: Ints,
        tags: list[int],
    ) -> None:
        self.lexicon, self.tokens, self.described = lexicon, tokens, described
        self.length, self.found, self.tags = length, found, tags
        self.defined: dict[str, tuple[str, Name]] = {}

    def pieces(self, text: str, first: int, edges: list[int]) -> list[Piece]:
        """The pieces of the part whose tokens begin at `first`, and start and end at `edges`."""
        described, lengths, tags, tokens = self.described, self.length, self.tags, self.tokens
        pieces: list[Piece] = []
        at, stop, done = first, first + len(edges) // 2, 0
        while at < stop:
            start = edges[2 * (at - first)]
            if start < done:  # inside a unit
                at += 1
                continue
            token = described[at]
            (role, value), size = token.piece, 0
            branch, ahead = _CUES.get(token.lower), at + 1
            while branch:
                if "" in branch:
                    (role, value), size = branch[""], ahead - at
                branch = branch.get(described[ahead].lower) if ahead < stop else None
                ahead += 1
            if (
                role == ">"
                and size > 1
                and (tokens[at + size] == "than" or tokens[at + size].isdecimal())
            ):
                (role, value), size = _CUES[token.lower][""], 1  # "under 18 or over 65"
            if lengths[at] > size and (name := self._name(at)):
                role, value, size = "M" if name.kind == "measurement" else "E", name, lengths[at]
            elif role == "w" and not size:
                if tokens[at] in _ROMAN and pieces and pieces[-1].role in "M9-|/,<":
                    role, value = "9", _ROMAN[tokens[at]]
                elif tokens[at] in self.defined:
                    role, value = self.defined[tokens[at]]
                elif token.capitals and self._defines(at, pieces):
                    pieces.pop()
                    at += 2
                    continue
                elif tags[at] or tokens[at] in ABBREVIATIONS:
                    role, value, size = self._tagged(at, stop)
            at += size or 1
            if role:
                end = edges[2 * (at - first) - 1]
                pieces.append(Piece(role, start, end, value))
                if (
                    role == "9"
                    and not (at < stop and lengths[at])
                    and (unit := UNIT.match(text, end))
                ):
                    done = unit.end()
                    pieces.append(Piece("U", unit.start(1), done, unit[1]))
        return pieces

    def _name(self, at: int) -> Name | None:
        kind = KINDS[self.lexicon.kinds[self.found[at]]]
        # Chemistry has a name for nearly any word: lead, base, male, same.
        if (
            kind == "drug"
            and self.length[at] == 1
            and not (self.tags[at] or self.described[at].exotic)
        ):
            return None
        return Name(int(self.lexicon.keys[self.found[at]]), kind)

    def _defines(self, at: int, pieces: list[Piece]) -> bool:
        """Remember the CAH of "congenital adrenal hyperplasia (CAH)"."""
        if len(pieces) < 2 or pieces[-1].role != "(" or self.tokens[at + 1] != ")":
            return False
        name = pieces[-2]
        initial = self.described[at].lower[0]
        # The name must be all that is abbreviated, so its first word gives the first letter.
        opening = next((k for k in range(at - 2, max(at - 12, -1), -1) if self.length[k]), at)
        if name.role in "EM" and self.described[opening].lower[0] == initial and opening < at:
            self.defined[self.tokens[at]] = (name.role, name.value)
        return name.role in "EM"

    def _tagged(self, at: int, stop: int) -> tuple[str, Name | None, int]:
        """A name that no vocabulary has, which can still equal the same words in a record."""
        label, end = self.tags[at] or 1, at + 1
        inside = label + label % 2
        while end < min(stop, at + _LONGEST_NAME) and self.tags[end] == inside:
            token = self.described[end]
            if self.length[end]:  # these words only qualify a known name
                return "w", None, 1
            cue = _CUES.get(token.lower, {}).get("", "w")[0]
            if token.search_role != names.WORD or cue not in ("w", "-", "c", "l"):
                break
            end += 1
        while end > at + 1 and not self.described[end - 1].key:
            end -= 1
        if not self.tokens[at][0].isalpha():
            return "w", None, end - at
        name = Name(sum(t.key for t in self.described[at:end]) & KEY_MASK, KINDS[inside // 2 - 1])
        if name.key in names.VAGUE:
            return "w", None, end - at
        return "M" if name.kind == "measurement" else "E", name, end - at


def roles_of(pieces: Sequence[Piece]) -> str:
    return "".join(map(_ROLE, pieces))
