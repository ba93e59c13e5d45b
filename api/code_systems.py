"""Loaded vocabularies as code systems: bare codes, system URLs and versions, as FHIR has them."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from medkin.kg import constraints
from medkin.kg.catalog import catalog
from medkin.kg.generation import Generation
from medkin.kg.vocabularies import Vocabulary
from medkin.ontology import identifiers
from medkin.ontology.errors import NotFoundError
from medkin.reasoning.ecl import aliases
from medkin.reasoning.ecl.filters import by_description
from medkin.reasoning.ecl.tree import Filter, Search, UnsupportedError
from medkin.reasoning.kernels import Ints, Mask

__all__ = ["SNOMED", "CodeSystem", "CodeSystems", "Coding", "Designation", "UnsupportedError"]

SNOMED = "http://snomed.info/sct"
_OWN_URL = f"{identifiers.MK}vocabulary:"
_CORE_MODULE, _ICD_MAP_MODULE = "SCTID:900000000000207008", "SCTID:449080006"
_MODULE_DEPENDENCIES = "SCTID:900000000000534007"
_REFERENCE_SET = "SCTID:900000000000455006"


class Coding(NamedTuple):
    system: str
    code: str
    display: str | None
    active: bool = True


class Designation(NamedTuple):
    text: str
    kind: str
    language: str | None
    active: bool


def url_of(prefix: str) -> str:
    known = identifiers.SYSTEMS.get(prefix)
    return known.fhir_url if known and known.fhir_url else _OWN_URL + prefix


def code_of(id: str, prefix: str) -> str:
    """OBO ontologies keep their prefix in FHIR, and so does another vocabulary's concept."""
    is_obo = identifiers.to_iri(f"{prefix}:").startswith(identifiers.OBO)
    return id if is_obo else id.removeprefix(f"{prefix}:")


def prefix_for(url: str) -> str:
    return identifiers.prefix_of(url) or url.partition("|")[0].removeprefix(_OWN_URL)


class CodeSystem:
    """A concept is its number, and a set of them is a mask."""

    def __init__(self, generation: Generation, vocabulary: Vocabulary) -> None:
        self.name = vocabulary.name
        self.url = url_of(vocabulary.name)
        self._generation, self._vocabulary = generation, vocabulary
        self._index = constraints.substrate(vocabulary)

    def __len__(self) -> int:
        return len(self._vocabulary)

    @cached_property
    def _about(self) -> dict[str, str | None]:
        return self._vocabulary.table("vocabularies").collect().row(0, named=True)

    @property
    def title(self) -> str:
        return self._about["title"] or self.name

    @cached_property
    def version(self) -> str | None:
        date = self._about["version"]
        if self.url != SNOMED or not date:
            return date
        # The edition's module is the one that no other depends on.
        rows = self._vocabulary.table("members").filter(refset=_MODULE_DEPENDENCIES).collect()
        needed = rows.filter(pl.col("member") != pl.col("module"))["member"]
        top = set(rows["module"]) - set(needed) - {_ICD_MAP_MODULE}
        return f"{SNOMED}/{max(top, default=_CORE_MODULE).removeprefix('SCTID:')}/version/{date}"

    def has_version(self, asked: str) -> bool:
        """A SNOMED CT edition may be named without its date, or as unpublished (xsct)."""
        if self.url == SNOMED and self.version:
            return f"{self.version}/".startswith(asked.replace("/xsct/", "/sct/").rstrip("/") + "/")
        return asked == self.version

    @property
    def active(self) -> Mask:
        return self._vocabulary.hierarchy.node >= 0

    def find(self, code: str) -> int | None:
        """A code must be spelt as the system spells it."""
        numbers = map(self._vocabulary.number, (f"{self.name}:{code}", code))
        return next((number for number in numbers if number is not None), None)

    def listed(self, codes: list[str]) -> Mask:
        return self._index.named([*codes, *(f"{self.name}:{code}" for code in codes)])

    def related(self, operator: str, concepts: Mask) -> Mask:
        return self._index.related(operator, concepts)

    def subsumes(self, general: int, specific: int) -> bool:
        hierarchy = self._vocabulary.hierarchy
        above, below = hierarchy.node[[general, specific]].tolist()
        return general == specific or (min(above, below) >= 0 and hierarchy.subsumes(above, below))

    def select(self, expression: str) -> Mask:
        return constraints.select(self._generation, expression, self.name)[self._vocabulary]

    def reference_sets(self) -> Mask:
        declared = self.related("<", self._index.named([_REFERENCE_SET]))
        return declared | self._index.named(list(self._index.members))

    def matching(self, among: Mask, text: str) -> Mask:
        """Those with a term in which each word of `text` starts a word, or with that code."""
        words = Filter("term", "=", (Search("match", text.replace("\\", " ")),))
        by_term = by_description(self._index, among, [words], lambda _: pl.Series())
        return by_term | (among & self.listed([text.strip()]))

    def lengths(self, numbers: Ints) -> Ints:
        return self._vocabulary.labels.gather(numbers).str.len_chars().to_numpy()

    def codings(self, numbers: Ints | list[int]) -> list[Coding]:
        rows = self._vocabulary.concepts[["id", "label", "active"]][numbers].iter_rows()
        return [Coding(self.url, code_of(id, self.name), *rest) for id, *rest in rows]

    def facts(self, number: int) -> dict[str, object]:
        """The concept's own row."""
        return self._vocabulary.concepts.row(number, named=True)

    def designations(self, numbers: Ints | list[int]) -> dict[int, list[Designation]]:
        rows, found = self._index.descriptions, defaultdict(list)
        wanted = np.zeros(len(self), bool)
        wanted[numbers] = True
        rows = rows[np.flatnonzero(wanted[rows["number"].to_numpy()])]
        for number, *fields in rows[["number", *Designation._fields]].iter_rows():
            found[number].append(Designation(*fields))
        return found

    def preferred(self, numbers: Ints | list[int], language: str) -> dict[int, str]:
        """Each concept's best term in a language such as en-GB or de, where it has one."""
        tag = language.partition(",")[0].partition(";")[0].strip().lower()
        dialect = pl.col("dialect") == f"SCTID:{aliases.DIALECTS.get(tag)}"
        rows = self._index.descriptions.filter(
            "active",
            pl.col("number").is_in(list(map(int, numbers))),
            pl.col("language").str.head(2) == tag[:2],
            kind="synonym",
        )
        best = self._index.dialects.filter(
            "preferred", pl.col("term").is_in(rows["component"].implode())
        )
        ranks = [
            pl.col("component").is_in(each["term"].implode())
            for each in (best.filter(dialect), best)
        ]
        if tag[:2] == "en":  # the label is English already
            rows = rows.filter(ranks[0])
        return dict(rows.sort(ranks, maintain_order=True)[["number", "text"]].iter_rows())

    def attributes(self, number: int) -> Iterator[tuple[Coding, Coding | str]]:
        """Each attribute's type, and its concept or its value as RF2 writes it."""
        index = self._index.attributes
        rows = np.flatnonzero(index.subject == number)
        rows = rows[index.group[rows] >= 0]
        types = index.types[np.searchsorted(index.starts, rows, "right") - 1]
        said = zip(types.tolist(), index.object[rows].tolist(), index.value[rows], strict=True)
        for type, target, value in dict.fromkeys(said):
            yield self._end(type), self._end(target) if target >= 0 else value

    def members(self, refset: str) -> pl.DataFrame | None:
        return self._index.members.get(f"{self.name}:{refset}")

    def _end(self, number: int) -> Coding:
        outside = number - len(self)
        id = self._index.attributes.outsiders[outside] if outside >= 0 else self._index.ids[number]
        return Coding(self.url, code_of(id, self.name), catalog(self._generation).label(id))


class CodeSystems:
    """One state of a workspace, for the length of one answer."""

    def __init__(self, generation: Generation) -> None:
        self._generation = generation
        self.names = catalog(self._generation)

    def __iter__(self) -> Iterator[CodeSystem]:
        return map(self._system, self.names.vocabularies.values())

    def get(self, url: str, version: str | None = None) -> CodeSystem:
        found = self.names.vocabularies.get(self.names.prefix(prefix_for(url)))
        if found is None:
            loaded = [url_of(name) for name in self.names.vocabularies]
            raise NotFoundError(f"The code system {url[:200]!r} is not loaded.", loaded)
        system, version = self._system(found), version or url.partition("|")[2]
        if version and not system.has_version(version):
            raise NotFoundError(
                f"Version {version[:200]!r} of {system.url} is not loaded; {system.version} is."
            )
        return system

    def _system(self, vocabulary: Vocabulary) -> CodeSystem:
        key = (CodeSystem, vocabulary.name)
        if key not in self._generation.cache:
            self._generation.cache[key] = CodeSystem(self._generation, vocabulary)
        system: CodeSystem = self._generation.cache[key]
        return system

    def coding(self, id: str) -> Coding:
        prefix = id.partition(":")[0]
        return Coding(url_of(prefix), code_of(id, prefix), self.names.label(id))
