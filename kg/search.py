"""Finding concepts by their words. A vocabulary's index is built on first use."""

import logging
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from medkin.kg.arrays import open_array, save_arrays
from medkin.kg.caching import cached_property
from medkin.kg.folders import ensure
from medkin.kg.vocabularies import Vocabulary, number_in
from medkin.reasoning.kernels import Lists, Mask, group

MAX_WORDS = 32
_SHORTLIST = 300

log = logging.getLogger("medkin")


class Found(NamedTuple):
    rank: tuple[int, ...]  # lower is better, across vocabularies too
    id: str
    term: str


def words_in(text: pl.Expr) -> pl.Expr:
    unaccented = text.str.normalize("NFKD").str.replace_all(r"\p{M}", "")
    return unaccented.str.to_lowercase().str.extract_all(r"[\p{L}\p{N}]+")


def _name(text: pl.Expr) -> pl.Expr:
    return text.str.to_lowercase().str.replace_all(r"[\s_]+", " ").str.strip_chars()


class TermIndex:
    """The words of the concepts that one layer holds."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._ids = vocabulary.own["id"]
        self._folder = ensure(vocabulary.folder / "search", lambda to: _build(vocabulary, to))

    @cached_property
    def _terms(self) -> pl.DataFrame:
        return pl.read_ipc(self._folder / "terms.arrow")

    @cached_property
    def _names(self) -> pl.DataFrame:
        return pl.read_ipc(self._folder / "names.arrow")

    @cached_property
    def _words(self) -> pl.Series:
        return pl.read_ipc(self._folder / "words.arrow")["word"]

    @cached_property
    def _word_list(self) -> list[str]:
        return self._words.to_list()

    @cached_property
    def _postings(self) -> Lists:
        postings: Lists = open_array(self._folder, "postings")
        return postings

    def named(self, text: str) -> list[tuple[int, str]]:
        """The concepts with this very label (tier 0) or exact synonym (tier 1)."""
        name = " ".join(text.lower().replace("_", " ").split())
        first, last = (self._names["name"].search_sorted(name, s) for s in ("left", "right"))
        return [(tier, self._ids[at]) for _, tier, at in self._names[first:last].iter_rows()]

    def search(self, words: list[str]) -> list[Found]:
        """Terms with a word that starts with each of `words`. A word in none is spell-checked."""
        whole, begun = np.ones((2, self._terms.height), bool)
        typos = 0
        for word in words:
            first, after, last = self._words.search_sorted(
                pl.Series([word, f"{word}\0", f"{word}\U0010ffff"]), "left"
            )
            if first == last:
                typos += 1
                whole[:] = False
                begun &= self._having([(at, at + 1) for at in self._spellings(word)])
            else:
                whole &= self._having([(first, after)])
                begun &= self._having([(first, last)])
        shortlist = np.union1d(*(np.flatnonzero(mask)[:_SHORTLIST] for mask in (whole, begun)))
        terms = self._terms[shortlist].with_columns(
            words=words_in(pl.col("text")), whole=whole[shortlist]
        )
        return [
            Found((typos, own != words, not whole, len(own), tier, len(text)), self._ids[at], text)
            for at, text, tier, own, whole in terms.iter_rows()
        ]

    def _having(self, word_ranges: list[tuple[int, int]]) -> Mask:
        having = np.zeros(self._terms.height, bool)
        starts, items = self._postings
        for first, last in word_ranges:
            having[items[starts[first] : starts[last]]] = True
        return having

    def _spellings(self, word: str) -> list[int]:
        from rapidfuzz.distance import OSA
        from rapidfuzz.process import extract

        edits = 0 if len(word) < 4 else 1 if len(word) < 8 else 2
        near = extract(word, self._word_list, scorer=OSA.distance, score_cutoff=edits)
        return [at for _, _, at in near]


class EditedIndex:
    """The release's index, and a small one that answers for the edited concepts."""

    def __init__(self, edited: Vocabulary) -> None:
        self._release = term_index(edited.release)
        self._edited = TermIndex(edited)
        self._replaced = set(edited.own["id"])

    def named(self, text: str) -> list[tuple[int, str]]:
        kept = [each for each in self._release.named(text) if each[1] not in self._replaced]
        return kept + self._edited.named(text)

    def search(self, words: list[str]) -> list[Found]:
        found = [each for each in self._release.search(words) if each.id not in self._replaced]
        found += self._edited.search(words)
        # A word that only one of the two has is no misspelling.
        typos = min((each.rank[0] for each in found), default=0)
        return [each for each in found if each.rank[0] == typos]


def term_index(vocabulary: Vocabulary) -> TermIndex | EditedIndex:
    vocabulary = vocabulary.stated
    if TermIndex not in vocabulary.cache:
        kind = TermIndex if vocabulary.base is None else EditedIndex
        vocabulary.cache[TermIndex] = kind(vocabulary)
    index: TermIndex | EditedIndex = vocabulary.cache[TermIndex]
    return index


def _build(vocabulary: Vocabulary, folder: Path) -> None:
    if vocabulary.own.height > 100_000:
        log.info("Indexing the words of %s, once", vocabulary.name)
    active = vocabulary.own.lazy().with_row_index("number").filter("active")
    tiers = {"synonym": 1, "full-name": 1, "narrow": 2, "broad": 2, "related": 2}
    others = vocabulary.scan("terms").filter("active", pl.col("kind").is_in(list(tiers)))
    others = others.join(active.select("id", "number"), left_on="concept", right_on="id")
    tier = pl.col("kind").replace_strict(tiers, return_dtype=pl.Int32)
    both = [
        active.select("number", text="label", tier=0),
        others.select("number", "text", tier=tier),
    ]
    terms = (
        pl.concat(both)
        .drop_nulls()
        .unique(["number", "text"], keep="first")
        .sort(pl.col("text").str.len_bytes(), "tier", "number")  # the shortest make the shortlist
        .collect()
    )
    terms.rechunk().write_ipc(folder / "terms.arrow")
    names = terms.filter(pl.col("tier") < 2).select(
        _name(pl.col("text")).alias("name"), "tier", "number"
    )
    names.sort("name").rechunk().write_ipc(folder / "names.arrow")

    uses = terms.select(word=words_in(pl.col("text"))).with_row_index().explode("word").drop_nulls()
    words = uses["word"].unique().sort()
    words.to_frame().rechunk().write_ipc(folder / "words.arrow")
    term = uses["index"].cast(pl.Int32).to_numpy()
    save_arrays(folder, postings=group(number_in(words, uses["word"]), term, len(words)))
