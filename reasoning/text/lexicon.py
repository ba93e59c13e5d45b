"""Every name of every clinical concept, as sorted keys, and the search for them in text."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from medkin.reasoning.kernels import Ints, inlined, kernel
from medkin.reasoning.text.words import ABBREVIATIONS, name_key

Keys = NDArray[np.uint64]

KINDS = ("condition", "drug", "procedure", "measurement")
MAX_TOKENS = 10
# What a token is to the search: part of a name, the end of any, or a link in a coordination.
WORD, BREAK, COMMA, LINK, AND = range(5)

_VOCABULARY_KINDS = {
    **dict.fromkeys(["CHEBI", "RXNORM", "ATC", "NDC"], "drug"),
    **dict.fromkeys(["ICD10PCS", "ICD9PROC", "CPT"], "procedure"),
    "LOINC": "measurement",
    **dict.fromkeys(["GO", "UBERON"]),
}
_SEMANTIC_TAGS = {
    **dict.fromkeys(["disorder", "finding", "situation", "event"], "condition"),
    **dict.fromkeys(["substance", "product", "medicinal product", "clinical drug"], "drug"),
    **dict.fromkeys(["procedure", "regime/therapy"], "procedure"),
    "morphologic abnormality": "condition",
    "observable entity": "measurement",
}
_TAG = r" \(([a-z/ ]+)\)$"
# What ICD adds to the everyday name of a disease.
_ICD_PADDING = r"(?i)\b(unspecified( (organism|site|type))?|NOS|site not specified|uncomplicated)\b"
# Too wide to name anything. A note's "no disease" would refute every criterion.
_VAGUE = """disease, condition, syndrome, symptom, finding, sign, abnormality, problem,
medical condition, drug, medication, medicine, agent, treatment, therapy, procedure, acute, chronic,
severe, healthy, normal, clinical finding, substance, product, group, human disease, complication"""
VAGUE = frozenset(map(name_key, _VAGUE.split(",")))
_ACRONYM = re.compile(r"[A-Z][A-Z0-9-]{1,6}s?")
ACRONYM_KEY = name_key("acronym")  # added to the key of a name that must be in capitals
NAMES = {
    "key": pl.UInt64,
    "kind": pl.Int8,
    "vocabulary": pl.String,
    "concept": pl.String,
    "narrower": pl.Boolean,  # ICD files "stroke NOS" under cerebral infarction
}


@dataclass(frozen=True, eq=False)
class Lexicon:
    """`names` has the columns of `NAMES`, sorted by key and then kind."""

    names: pl.DataFrame
    keys: Keys
    kinds: NDArray[np.int8]

    @classmethod
    def of(cls, names: pl.DataFrame) -> "Lexicon":
        names = names.sort("key", "kind", "concept")
        return cls(
            names, names["key"].to_numpy(writable=True), names["kind"].to_numpy(writable=True)
        )

    def rows(self, keys: list[int]) -> tuple[list[int], pl.DataFrame]:
        """The names with these keys, and the place in `keys` of each."""
        sought = np.array(keys, np.uint64)
        first, last = (np.searchsorted(self.keys, sought, side) for side in ("left", "right"))
        places = [
            (at, row)
            for at in np.flatnonzero(last > first).tolist()
            for row in range(first[at], last[at])
        ]
        return [at for at, _ in places], self.names[[row for _, row in places]]

    def has(self, key: int) -> bool:
        at = self.keys.searchsorted(np.uint64(key))
        return bool(at < len(self.keys) and self.keys[at] == key)


def index_names(terms: pl.DataFrame) -> pl.DataFrame:
    """The `NAMES` of (vocabulary, concept, text, kind) rows, where kind is `label` or a term's.

    Only labels and exact synonyms name a concept. Within a vocabulary a label beats a synonym.
    """
    text, vocabulary = pl.col("text"), pl.col("vocabulary")
    icd, snomed = vocabulary.str.starts_with("ICD"), vocabulary == "SCTID"
    full_name = snomed & (pl.col("kind") == "full-name")
    tag = pl.when(full_name).then(text.str.extract(_TAG)).max().over("vocabulary", "concept")
    kind = (
        pl.when(snomed & tag.is_not_null())
        .then(tag.replace_strict(_SEMANTIC_TAGS, default=None))
        .otherwise(vocabulary.replace_strict(_VOCABULARY_KINDS, default="condition"))
    )
    plain = (
        pl.when(icd)
        .then(text.str.replace_all(r"\s*[(\[][^)\]]*[)\]]", ""))
        .when(snomed)
        .then(
            text.str.replace(_TAG, "").str.replace(r"^Product containing |-containing product$", "")
        )
        .otherwise(text.str.replace(r" \(disease\)$", ""))
    )
    rows = (
        terms.with_columns(narrower=icd & (pl.col("kind") == "narrow") & text.str.ends_with(" NOS"))
        .filter(pl.col("kind").is_in(["label", "full-name", "synonym"]) | pl.col("narrower"))
        .with_columns(
            text=plain,
            rank=pl.col("kind").is_in(["synonym", "narrow"]).cast(pl.Int8),
            kind=kind.replace_strict(KINDS, range(len(KINDS)), default=None, return_dtype=pl.Int8),
        )
        .with_columns(
            text=pl.when(icd).then(text.str.replace_all(_ICD_PADDING, "")).otherwise(text),
            rank=pl.col("rank") + 2 * (icd & text.str.contains(_ICD_PADDING)),
        )
        .filter(
            pl.col("kind").is_not_null(),
            text.str.count_matches(r"\w+") <= MAX_TOKENS,
            ~text.str.contains(r"[(\[{;:=]|\d,\d"),  # systematic chemical names
            # Cues say these of any name.
            ~text.str.contains(
                r"(?i)\bhistory of|^(no|other) |^(allergy|hypersensitivity) to| allergy$"
            ),
            ~(icd & text.str.contains(" and ")),  # in ICD, "and" means "or"
        )
        # A synonym such as "cold" beside "COLD" is that acronym, not the word.
        .with_columns(lower=text.str.to_lowercase())
        .with_columns(
            acronym=text.str.contains(f"^{_ACRONYM.pattern}$").any().over("concept", "lower")
            & (pl.col("rank") > 0)
        )
        .filter((text.str.len_chars() > 3) | text.is_in(list(ABBREVIATIONS)))
    )
    keys = np.fromiter(map(name_key, rows["text"]), np.uint64, len(rows))
    capitals = rows["acronym"] & ~rows["text"].is_in(list(ABBREVIATIONS))
    keys[capitals.to_numpy()] += np.uint64(ACRONYM_KEY)
    best = pl.col("rank") + 4 * pl.col("kind")
    return (
        rows.with_columns(key=keys)
        .filter(~pl.col("key").is_in(pl.Series([0, *VAGUE], dtype=pl.UInt64).implode()))
        .filter(best == best.min().over("key", "vocabulary"))
        .select(*NAMES)
        .unique()
    )


def is_acronym(token: str) -> bool:
    return bool(_ACRONYM.fullmatch(token))


@inlined
def _find(keys: Keys, key: Any) -> int:
    """The first place of a key, or -1. Keys are spread evenly, so its size says where to look."""
    count, at = len(keys), 0
    if count == 0:
        return -1
    for _ in range(3):
        at = min(count - 1, max(0, at + int((float(key) - float(keys[at])) * count / 2.0**64)))
    while at > 0 and keys[at - 1] >= key:
        at -= 1
    while at < count and keys[at] < key:
        at += 1
    return at if at < count and keys[at] == key else -1


@kernel
def find_names(keys: Keys, words: Keys, roles: Ints, capitals: Keys) -> tuple[Ints, Ints]:
    """At each token where a name starts, its length and its place in `keys`. The longest wins.

    `capitals` is `ACRONYM_KEY` for a token in capitals, else 0.
    """
    count = len(words)
    length, found = np.zeros(count, np.int32), np.full(count, -1, np.int32)
    for start in range(count):
        if roles[start] != WORD or words[start] == 0:
            continue
        key = np.uint64(0)
        for end in range(start, min(count, start + MAX_TOKENS + 2)):
            if roles[end] != WORD and roles[end] != AND:
                break
            key += words[end]
            if words[end] != 0 and roles[end] == WORD:
                at = _find(keys, key)
                if at < 0 and end == start and capitals[start] != 0:
                    at = _find(keys, key + capitals[start])
                if at >= 0:
                    length[start], found[start] = end + 1 - start, at
    covered = np.zeros(count, np.int32)  # the length of the name over each token
    for size in range(MAX_TOKENS + 2, 0, -1):
        for start in range(count):
            if length[start] == size:
                if covered[start] or covered[start + size - 1]:
                    length[start] = 0
                else:
                    covered[start : start + size] = size
    _coordinate(keys, words, roles, length, found, covered)
    return length, found


@kernel
def _coordinate(
    keys: Keys, words: Keys, roles: Ints, length: Ints, found: Ints, covered: Ints
) -> None:
    """Complete the short members of "hepatitis B or C" and "breast, lung or colon cancer"."""
    for start in np.flatnonzero(length > 1):
        end = start + length[start]
        for step in (-1, 1):
            edge = start - 1 if step < 0 else end
            while 0 <= edge < len(words) and roles[edge] >= COMMA:
                while 0 <= edge < len(words) and roles[edge] >= COMMA:
                    edge += step
                at, size = -1, 0
                for size in (2, 1):
                    first = edge - size + 1 if step < 0 else edge
                    own = slice(first, first + size)
                    if first < 0 or first + size > len(words):
                        continue
                    if roles[own].any() or covered[own].any() or not words[own].all():
                        continue
                    for dropped in range(1, end - start):
                        shared = (
                            words[start + dropped : end]
                            if step < 0
                            else words[start : end - dropped]
                        )
                        if at < 0 and shared.any():
                            at = _find(keys, words[own].sum() + shared.sum())
                    if at >= 0:
                        length[first], found[first], covered[own] = size, at, size
                        break
                if at < 0:
                    break
                edge += step * size
