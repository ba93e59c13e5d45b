"""The attributes that axioms state outright, for concepts that have no inferred relationships."""

from collections.abc import Iterator
from functools import cache

import polars as pl

from medkin.ontology.functional import Document, parse_axioms
from medkin.ontology.functional_grammar import CLASS, OBJECT_PROPERTY, kinds
from medkin.ontology.identifiers import to_curie, to_iri
from medkin.ontology.readers.obo_logic import property_name
from medkin.ontology.table_axioms import ROLE_GROUP
from medkin.ontology.tables import RELATIONS

_SUBCLASS, _EQUIVALENT, _AND, _SOME, _VALUE = kinds(
    "SubClassOf EquivalentClasses ObjectIntersectionOf ObjectSomeValuesFrom DataHasValue"
)
_FIRST_GROUP = 1_000_000  # clear of the groups of a concept's own rows
COLUMNS = {name: RELATIONS[name] for name in ("subject", "predicate", "object", "value", "group")}


def stated_attributes(axioms: list[str], concepts: pl.DataFrame) -> pl.DataFrame:
    """Rows as in `relations`. Nothing is inherited, and a value that is no name gives no row."""
    if not axioms:
        return pl.DataFrame(schema=COLUMNS)
    document = parse_axioms(axioms)
    kind, known = document.nodes.kind.tolist(), dict(concepts.select("iri", "id").iter_rows())

    @cache
    def name(leaf: int) -> str:
        iri = document.name(leaf)
        return known.get(iri) or (
            to_curie(iri) or iri if kind[leaf] == CLASS else property_name(iri)
        )

    role_group = document.find(OBJECT_PROPERTY, to_iri(f"SCTID{ROLE_GROUP}"))

    def said(node: int, group: int) -> Iterator[tuple[str, str | None, str | None, int]]:
        parts = document.arguments(node)
        if kind[node] == _AND:
            for part in parts:
                yield from said(part, group)
        elif kind[node] == _SOME and parts[0] == role_group:
            yield from said(parts[1], _FIRST_GROUP + node)
        elif kind[node] == _SOME and (kind[parts[0]], kind[parts[1]]) == (OBJECT_PROPERTY, CLASS):
            yield name(parts[0]), name(parts[1]), None, group
        elif kind[node] == _VALUE:
            yield name(parts[0]), None, _as_in_rf2(document, parts[1]), group

    rows = []
    for axiom in document.of_kind(_SUBCLASS, _EQUIVALENT).tolist():
        sides = document.arguments(axiom)
        for subject in sides if kind[axiom] == _EQUIVALENT else sides[:1]:
            if kind[subject] == CLASS:
                rows += [(name(subject), *row) for side in sides for row in said(side, 0)]
    return pl.DataFrame(rows, COLUMNS, orient="row")


def _as_in_rf2(document: Document, literal: int) -> str:
    text, _, datatype = document.literal(literal)
    is_number = (datatype or "").lower().endswith(("decimal", "integer", "int", "double", "float"))
    return f"#{text}" if is_number else f'"{text}"'
