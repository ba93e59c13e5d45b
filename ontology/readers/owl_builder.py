"""An ontology that comes as axioms, gathered into the triples and texts that `owl` reads."""

import orjson
import polars as pl

from medkin.ontology.files import File
from medkin.ontology.identifiers import to_iri
from medkin.ontology.readers.owl import interpret, term
from medkin.ontology.tables import AXIOMS, TRIPLES, Terminology, conform


def node(iri: str) -> str:
    return f"<{to_iri(iri, obo=True)}>"


def literal(text: str, language: str | None = None) -> str:
    return orjson.dumps(text).decode() + (f"@{language.lower()}" if language else "")


class Builder:
    """Takes IRIs and literals in N-Triples syntax, and axioms in functional syntax."""

    def __init__(self) -> None:
        self.triples: list[tuple[str, str, str]] = []
        self.axioms: list[tuple[str | None, str]] = []

    def add(self, subject: str, predicate: str, value: str) -> None:
        self.triples.append((subject, predicate if predicate[0] == "<" else term(predicate), value))

    def some(self, subject: str, attribute: str, filler: str) -> None:
        restriction = f"_:r{len(self.triples)}"
        self.add(subject, "rdfs:subClassOf", restriction)
        self.add(restriction, "owl:onProperty", attribute)
        self.add(restriction, "owl:someValuesFrom", filler)

    def define(self, subject: str, genera: list[str]) -> None:
        """Note that a class has a logical definition, and which named classes are in it."""
        start = len(self.triples)
        self.add(subject, "owl:equivalentClass", f"_:d{start}")
        self.add(f"_:d{start}", "owl:intersectionOf", f"_:d{start}c0")
        for place, genus in enumerate(genera):
            self.add(f"_:d{start}c{place}", "rdf:first", genus)
            self.add(f"_:d{start}c{place}", "rdf:rest", f"_:d{start}c{place + 1}")

    def terminology(self, file: File, prefixes: dict[str, str]) -> Terminology:
        """The logic is in `relations` and `axioms`, so the result has no triples."""
        part = interpret(file, pl.DataFrame(self.triples, TRIPLES, orient="row"), prefixes)
        part.triples = conform(TRIPLES)
        if len(part.vocabularies):
            rows = pl.DataFrame(self.axioms, {"iri": pl.String, "text": pl.String}, orient="row")
            ids = part.concepts.select("vocabulary", iri="<" + pl.col("iri") + ">", subject="id")
            rows = rows.join(ids, on="iri", how="left", maintain_order="left")
            part.axioms = conform(
                AXIOMS, rows.with_columns(vocabulary=pl.lit(ids["vocabulary"][0]))
            )
        return part
