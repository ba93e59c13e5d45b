"""The codes that define a label, and so must not be among the features that predict it."""

import re
from collections import Counter
from collections.abc import Iterable

import polars as pl

from medkin.kg.catalog import USABLE, catalog
from medkin.kg.generation import Generation
from medkin.numeric.cases import Objects
from medkin.ontology.errors import NotFoundError
from medkin.patient_records import Charts

_NUMBER = re.compile(r"[-+]?[\d.,]+")
_GENERIC = {"disease", "disorder", "syndrome", "of", "the", "and"}


def numbers_are_codes(generation: Generation, labels: Iterable[str]) -> bool:
    """Whether labels such as 250.01 are diagnoses: nearly all must be, or they are amounts."""
    numbers = sorted({text for text in labels if _NUMBER.fullmatch(text)})
    sample = numbers[:: len(numbers) // 200 + 1]
    read = (catalog(generation).read(text, kind="condition") for text in sample if len(text) > 2)
    return sum(reading.outcome in USABLE for reading in read) > 0.8 * len(sample)


def defining_codes(
    generation: Generation, charts: Charts, labels: list[str], excluded: list[str]
) -> list[str]:
    """The concepts that labels name, the excluded ones, and their counterparts elsewhere."""
    names = catalog(generation)
    concepts = set()
    recorded = set(charts.facts["token"].unique())
    for text in excluded:
        try:
            concepts.add(text if text in recorded else names.identify(text))
        except NotFoundError as error:
            raise NotFoundError(
                f"Cannot exclude {text[:200]!r}: it is no column and no known concept.",
                error.suggestions,
            ) from None
    spelt = dict(charts.facts.select("code", "token").unique().iter_rows())
    if not numbers_are_codes(generation, labels):
        labels = [text for text in labels if not _NUMBER.fullmatch(text)]
    for text in labels:
        reading = names.read(text, kind="condition")
        concepts.update(filter(None, (reading.concept, spelt.get(text))))
        concepts |= set(reading.options) if reading.outcome not in USABLE else set()
    routes = (names.bridge.routes_into(c, v) for c in concepts for v in names.vocabularies.values())
    # A broader counterpart is no definition: it would hide the label's siblings too.
    mapped = {r.target for each in routes for r in each if r.relation in ("exact", "approximate")}
    return sorted(concepts | mapped)


def named_after(generation: Generation, charts: Charts, truth: Objects) -> list[str]:
    """Diagnoses with a label's words in their names, if they go with that label's patients.

    That finds "Parkinson's disease with dyskinesia" for "Parkinson disease".
    """
    facts, sizes = _diagnoses(charts.facts, truth), Counter(truth)
    names, having = catalog(generation), dict[str, set[str]]()
    for code, display in facts.select("token", "display").unique().iter_rows():
        for word in _words(f"{names.label(code) or ''} {display or ''}"):
            having.setdefault(word, set()).add(code)
    found: list[str] = []
    for label in sizes.keys() - {""}:
        words = _words(names.label(label) or label) - _GENERIC
        if not any(len(word) > 2 and word.isalpha() for word in words):
            continue
        if codes := set.intersection(*(having.get(word, set()) for word in words)):
            theirs = facts.filter(pl.col("token").is_in(list(codes))).unique("number")["label"]
            found += (
                codes if (theirs == label).sum() >= 0.9 * min(len(theirs), sizes[label]) else ()
            )
    return found


def suspects(facts: pl.DataFrame, truth: Objects) -> list[str]:
    """Codes, or ICD categories, that all of one label's patients have and few others do.

    Such a code may define the label, or may be its best sign. Only the user can say which.
    """
    sizes = Counter(label for label in truth if label)
    category = pl.col("token").str.replace(r"^(ICD\w+:\w+)\..*", "$1")
    held = _diagnoses(facts, truth).select("number", "label", code=category).unique()
    counts = held.group_by("code", "label").len().with_columns(all=pl.sum("len").over("code"))
    return [
        f"{code} for {label}"
        for code, label, count, every in counts.sort("code", "label").iter_rows()
        if 10 <= count == sizes[label] and every - count < 0.25 * (sizes.total() - count)
    ]


def _diagnoses(facts: pl.DataFrame, truth: Objects) -> pl.DataFrame:
    """Labelled patients' conditions, other than HPO's terms, which are signs."""
    facts = facts.filter(
        ~pl.col("token").str.starts_with("HP:"), kind="condition", assertion="present"
    )
    labels = pl.Series(truth.astype(str)).gather(facts["number"])
    return facts.with_columns(label=labels).filter(pl.col("label") != "")


def _words(text: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"\w+", text.casefold())} - {""}
