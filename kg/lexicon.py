"""The names in the loaded vocabularies, and the concepts that a name stands for."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from medkin.kg.folders import ensure, fingerprint
from medkin.kg.generation import Generation, per_generation
from medkin.kg.vocabularies import Vocabulary, vocabularies
from medkin.reasoning.kernels import Mask
from medkin.reasoning.text.lexicon import NAMES, Lexicon, index_names
from medkin.reasoning.text.pieces import Scanner
from medkin.reasoning.text.words import KEY_MASK, name_key

# Branches of modifiers, inheritance, frequency, blood groups and animals' diseases.
_NOT_CLINICAL = (
    "HP:0012823",
    "HP:0000005",
    "HP:0040279",
    "HP:0032223",
    "MONDO:0021125",
    "MONDO:0005583",
)
# A name with one of these added is a kind of what it names, wherever a vocabulary files it.
_NARROWING = [name_key(word) for word in ("acute", "chronic", "essential", "recurrent", "severe")]
# To a chemist metoprolol is an alcohol and vitamin D a steroid. No criterion means that.
_LARGEST_DRUG_CLASS = 500
_INFECTION, _DISEASE = name_key("infection"), name_key("disease")
# Names of germs that are said for the infection.
_GERMS = frozenset(
    map(name_key, ["HIV", "HIV 1", "HPV", "CMV", "MRSA", "hepatitis B virus", "hepatitis C virus"])
)
# The vocabulary whose concept stands for a name, where one must.
_PREFERRED = ("SCTID", "MONDO", "HP", "ICD10CM", "ICD10", "RXNORM")

log = logging.getLogger("medkin")


class Sense(NamedTuple):
    vocabulary: str
    concept: str
    narrower: bool  # the concept entails the name, and the name does not entail it


@per_generation
def scanner(generation: Generation) -> Scanner:
    names = [
        pl.read_ipc(_indexed(each) / "names.arrow") for each in vocabularies(generation).values()
    ]
    return Scanner(Lexicon.of(pl.concat([pl.DataFrame(schema=NAMES), *names])))


def names_key(vocabulary: Vocabulary) -> str:
    """What a vocabulary's names depend on. A move can change which concepts count."""
    return fingerprint(vocabulary.wording.name, np.packbits(_clinical(vocabulary)).tobytes().hex())


def _clinical(vocabulary: Vocabulary) -> Mask:
    hierarchy = vocabulary.hierarchy
    tops = [node for node in map(vocabulary.node, _NOT_CLINICAL) if node >= 0]
    clinical = ~hierarchy.below(np.array(tops))
    if vocabulary.name == "CHEBI":
        clinical &= hierarchy.descendants <= _LARGEST_DRUG_CLASS
    return hierarchy.concepts_in(clinical)


def _indexed(vocabulary: Vocabulary) -> Path:
    def write(folder: Path) -> None:
        log.info("Indexing the names in %s", vocabulary.name)
        concepts = vocabulary.concepts.filter(_clinical(vocabulary))
        labels = concepts.select("vocabulary", concept="id", text="label", kind=pl.lit("label"))
        terms = vocabulary.table("terms").filter(
            "active", pl.col("language").fill_null("en").str.starts_with("en")
        )
        terms = terms.select(labels.columns).join(labels.lazy(), on="concept", how="semi")
        index_names(pl.concat([labels, terms.collect()])).write_ipc(
            folder / "names.arrow", compression="lz4"
        )

    return ensure(vocabulary.wording / f"names-{names_key(vocabulary)}", write)


def senses(generation: Generation, keys: Iterable[int]) -> dict[int, list[Sense]]:
    """What each name stands for, the preferred vocabulary first, less any where it is ambiguous."""
    loaded, keys = vocabularies(generation), list(keys)
    lexicon = scanner(generation).lexicon

    def look_up(pairs: list[tuple[int, int]]) -> dict[tuple[int, str], list[Sense]]:
        found = defaultdict(list)
        asked, rows = lexicon.rows([sought & KEY_MASK for _, sought in pairs])
        for at, row in zip(asked, rows.select(Sense._fields).iter_rows(), strict=True):
            found[pairs[at][0], row[0]].append(Sense(*row))
        return {place: _unambiguous(loaded[place[1]], each) for place, each in found.items()}

    named = look_up([(key, key) for key in keys])
    for word in (_INFECTION, _DISEASE):
        named = look_up([(key, key + word) for key in _GERMS.intersection(keys)]) | named
    # A synonym in one vocabulary leads, by its concept's label, into the others.
    labels = [
        (key, name_key(loaded[name].labels[loaded[name].number(sense.concept) or 0]))
        for (key, name), found in named.items()
        for sense in found
        if not sense.narrower and not name.startswith("ICD")
    ]
    named = look_up(labels) | named
    result: dict[int, list[Sense]] = {key: [] for key in keys}
    for (key, _), found in named.items():
        result[key] += found
    for word in _NARROWING:
        for (key, _), found in look_up([(key, key + word) for key in keys]).items():
            result[key] += [
                sense._replace(narrower=True)
                for sense in found
                if not _covered(loaded, result[key], sense)
            ]
    return {key: sorted(found, key=_preference) for key, found in result.items()}


def _covered(loaded: dict[str, Vocabulary], known: list[Sense], sense: Sense) -> bool:
    return any(
        each.vocabulary == sense.vocabulary and _subsumes(loaded[each.vocabulary], each, sense)
        for each in known
    )


def _subsumes(vocabulary: Vocabulary, general: Sense, specific: Sense) -> bool:
    return vocabulary.hierarchy.subsumes(
        vocabulary.node(general.concept), vocabulary.node(specific.concept)
    )


def _unambiguous(vocabulary: Vocabulary, found: list[Sense]) -> list[Sense]:
    if len(found) == 1:
        return found
    return [
        sense for sense in found if all(_subsumes(vocabulary, sense, other) for other in found)
    ][:1]


def _preference(sense: Sense) -> tuple[bool, int, str]:
    place = (
        _PREFERRED.index(sense.vocabulary) if sense.vocabulary in _PREFERRED else len(_PREFERRED)
    )
    return sense.narrower, place, sense.concept
