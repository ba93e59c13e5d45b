"""Tokens, and keys that are equal for names that differ only in spelling or word order.

A name's key is the sum of its words' keys, so the key of any run of words, or of a head word
joined to each of several modifiers, is found by addition.
"""

import re
import tomllib
import unicodedata
from functools import lru_cache
from hashlib import blake2b
from importlib.resources import files
from typing import Any

from medkin.ontology.identifiers import SYSTEMS

KEY_MASK = (1 << 64) - 1
# Under an unknown prefix, only what cannot be a result such as "PLT:150".
CURIE = re.compile(
    rf"(?:(?:{'|'.join(SYSTEMS)}):\w+|[A-Z][A-Z0-9]{{1,11}}:(?:0\d\d|[A-Z]\d)\w*)(?:[.-]\w+)?"
)
TOKEN = re.compile(
    rf"""(
      (?=[A-Z][A-Z0-9]{{1,11}}:\w){CURIE.pattern}
    | (?:left|right)[- ]to[- ](?:left|right)      # the one case where order is the meaning
    | [^\W\d_][^\W_]*(?:['’][st]\b)?
    | \d{{1,3}}(?:,\d{{3}})+(?:\.\d+)?(?!\d) | \d+(?:[.·]\d+|,\d\d?(?![\d,]))? | (?<![\w.])\.\d+
    | [^\s\\]
    )""",
    re.VERBOSE,
)
# Words that a name may have or lack.
_SILENT = frozenset(["of", "the", "in", "mellitus", "-", "‐", "‑", "'", "’", ","])
_BRITISH = re.compile(r"(?<=[hmnpc])ae(?=[a-z]{2})|^oe(?=[ds])|(?<=[hnf])oe(?=[at])")


def package_table(name: str) -> dict[str, Any]:
    return tomllib.loads((files(__package__) / name).read_text("utf-8"))


_SPELLINGS = package_table("spellings.toml")
_WORDS: dict[str, str] = _SPELLINGS["words"]
ABBREVIATIONS: dict[str, str] = _SPELLINGS["abbreviations"]
# Those that are no word or unit in lower case.
ABBREVIATIONS |= {
    short.lower(): ABBREVIATIONS[short]
    for short in "CABG CAD CHF CKD COPD DVT ESRD GERD HIV HTN NSCLC T1DM T2DM UTI".split()  # noqa: SIM905
}


def stem(token: str) -> str:
    """A word in lower case, singular and American, without accents."""
    word = token.lower().removesuffix("'s").removesuffix("’s")
    if not word.isascii():
        word = "".join(
            c for c in unicodedata.normalize("NFKD", word) if not unicodedata.combining(c)
        )
    if len(word) > 3 and word not in _WORDS:
        if word.endswith("ies"):
            word = word[:-3] + "y"
        elif word.endswith(("sses", "uses", "shes", "xes")) and not word.endswith(
            ("buses", "auses")
        ):
            word = word[:-2]
        elif word.endswith("s") and not word.endswith(("ss", "us", "is", "aids", "diabetes")):
            word = word[:-1]
    return _BRITISH.sub("e", word).replace("umour", "umor")


@lru_cache(maxsize=1 << 18)
def word_key(token: str) -> int:
    """0 for a word that a name may have or lack."""
    if spelt := ABBREVIATIONS.get(token) or ABBREVIATIONS.get(token.removesuffix("s")):
        return name_key(spelt)
    word = token if CURIE.fullmatch(token) else stem(token).replace(" ", "-")
    if word in _SILENT:
        return 0
    if word in _WORDS:
        return name_key(_WORDS[word])
    return int.from_bytes(blake2b(word.encode(errors="replace"), digest_size=8).digest())


def name_key(name: str) -> int:
    return sum(map(word_key, TOKEN.findall(name))) & KEY_MASK
