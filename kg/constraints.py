"""ECL over a generation's vocabularies."""

from functools import cache, partial
from pathlib import Path

import polars as pl

from medkin.kg.catalog import catalog
from medkin.kg.folders import ensure
from medkin.kg.generation import Generation
from medkin.kg.vocabularies import Vocabulary
from medkin.ontology.errors import NotFoundError
from medkin.ontology.identifiers import to_curie
from medkin.ontology.readers.obo_logic import property_name
from medkin.reasoning.ecl.attributes import FRAMES, Attributes, index_attributes
from medkin.reasoning.ecl.evaluation import Evaluation
from medkin.reasoning.ecl.parser import parse
from medkin.reasoning.ecl.substrate import Substrate
from medkin.reasoning.kernels import Mask


def substrate(vocabulary: Vocabulary) -> Substrate:
    if "ecl" not in vocabulary.cache:
        vocabulary.cache["ecl"] = Substrate(
            vocabulary.concepts,
            vocabulary.hierarchy,
            vocabulary.table,
            partial(_attributes, vocabulary),
        )
    found: Substrate = vocabulary.cache["ecl"]
    return found


def _attributes(vocabulary: Vocabulary) -> Attributes:
    """Kept on disk, so that only the first process to need them pays for them."""

    def write(folder: Path) -> None:
        for name, frame in index_attributes(vocabulary.concepts, vocabulary.table).items():
            frame.write_ipc(folder / f"{name}.arrow")

    folder = ensure(vocabulary.folder / "attributes", write)
    return Attributes({name: pl.read_ipc(folder / f"{name}.arrow") for name in FRAMES})


def select(
    generation: Generation, expression: str, within: str | None = None
) -> dict[Vocabulary, Mask]:
    """The selected concepts of each vocabulary that the expression names a concept of.

    One that names none, such as `*`, is about SNOMED CT if that is loaded, and else about all.
    """
    constraint, codes = parse(expression)
    names = catalog(generation)
    among = [names.vocabulary(within)] if within else list(names.vocabularies.values())
    if not among:
        raise NotFoundError("Nothing is loaded yet: try `medkin load hpo`.")
    ids = {code: _held(among, code) for code in codes}

    def concerned() -> list[Vocabulary]:
        homes = {names.home(id) for id in ids.values() if id}
        named = [each for each in among if each in homes]
        return named or [each for each in among if each.name == "SCTID"] or among

    for code in [code for code in codes if not ids[code]]:  # such as a bare E11
        if (reading := names.read(code, within=within)).outcome == "resolved":
            ids[code] = _held(among, reading.concept or "")
    for code in [code for code in codes if not ids[code]]:
        ids[code] = _outsider(concerned(), code)
        if not ids[code]:
            ids[code] = id = names.locate(code, within)
            if all(each.number(id) is None for each in among):
                raise NotFoundError(f"{code[:200]!r} is no concept of {among[0].name}.")

    @cache
    def identify(code: str) -> str:
        return ids.get(code) or _written(code)

    return {
        each: Evaluation(substrate(each), identify).concepts(constraint) for each in concerned()
    }


def _written(code: str) -> str:
    return f"SCTID:{code}" if code.isdecimal() else to_curie(code) or code


def _held(among: list[Vocabulary], code: str) -> str | None:
    """The concept that a code names as it stands. A retired one is itself, not its successor."""
    id = _written(code)
    return id if any(each.number(id) is not None for each in among) else None


def _outsider(among: list[Vocabulary], code: str) -> str | None:
    """An attribute, value or reference set that has no concept row, by id or by short name."""
    for vocabulary in among:
        index, id = substrate(vocabulary), _written(code)
        if id in index.members or id in index.attributes.outsiders:
            return id
        named = index.attributes.outsiders.str.extract(r"([^/#]*)$") == code
        if named.any():
            return str(index.attributes.outsiders.filter(named)[0])
        said = (
            pl.col("text").str.extract_groups(r'^AnnotationAssertion\(\S+ <(.*?)> "([^"]*)"').struct
        )
        labelled = vocabulary.table("axioms").filter(said[1].str.replace_all(" ", "_") == code)
        for iri in labelled.select(said[0]).collect().to_series():
            return property_name(iri)
    return None
