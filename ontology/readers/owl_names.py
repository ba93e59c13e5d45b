"""CURIEs for the classes of an ontology that names them by IRI."""

import re
from collections import defaultdict
from collections.abc import Mapping
from hashlib import sha256
from urllib.parse import unquote

import polars as pl

from medkin.ontology.identifiers import SYSTEMS, curie, prefix_of, to_curie
from medkin.ontology.readers.common import as_prefix, commonest, own_prefix

# The neuro-ontology's classes have several namespaces, all under this one.
_NEO = SYSTEMS["NEO"].namespace.rsplit("/", 2)[0]


def split(iri: str) -> tuple[str, str]:
    """An IRI's namespace and its local name."""
    trimmed = iri.rstrip("/#")
    cut = max(trimmed.rfind("#"), trimmed.rfind("/"))
    cut = (cut if cut >= 0 else trimmed.rfind(":")) + 1
    return iri[:cut], unquote(trimmed[cut:])


class ClassNames:
    """Names `classes`, and the vocabulary after those of them that the file `describes`."""

    def __init__(
        self, name: str, classes: pl.Series, described: pl.Series, prefixes: Mapping[str, str]
    ) -> None:
        self.declared = {iri: prefix for prefix, iri in sorted(prefixes.items()) if prefix}
        usual = {iri: self._usual(iri) for iri in classes}
        own = as_prefix(name)
        self.ids = {iri: known or f"{own}:{split(iri)[1]}" for iri, known in usual.items()}
        self._separate_namesakes()
        self.vocabulary = own_prefix(name, described.replace(self.ids))

    def id(self, iri: str) -> str:
        """The CURIE of a class, or of anything that it is mapped to."""
        return self.ids.get(iri) or self._usual(iri) or iri

    def _usual(self, iri: str) -> str | None:
        if iri.startswith(_NEO):
            return f"NEO:{split(iri)[1]}"
        if known := to_curie(iri):
            return known
        namespace, local = split(iri)
        if numbered := re.fullmatch(r"([A-Z][A-Za-z]+)_(\d{5,})", local):  # as in EFO_0000001
            return curie(*numbered.groups())
        if prefix := self.declared.get(namespace):
            return curie(prefix, local) if prefix_of(prefix) else f"{prefix}:{local}"
        return None

    def _separate_namesakes(self) -> None:
        """The class in the main namespace keeps the name. Others add a digest of their IRI."""
        holders = defaultdict(list)
        for iri, name in self.ids.items():
            holders[name].append(iri)
        if len(holders) == len(self.ids):
            return
        main = commonest(pl.Series([split(iri)[0] for iri in self.ids]))
        for name, iris in holders.items():
            for iri in sorted(iris, key=lambda iri: (split(iri)[0] != main, iri))[1:]:
                self.ids[iri] = f"{name}-{sha256(iri.encode()).hexdigest()[:6]}"
