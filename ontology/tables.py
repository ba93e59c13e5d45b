"""The table model that every terminology and mapping is read into.

Concepts are named by CURIE. A row's `vocabulary` is the hierarchy that it belongs to, which is
not always the CURIE's prefix: Uberon's copy of a GO term is a row of UBERON, so loading Uberon
changes no score in GO.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import polars as pl

Schema = Mapping[str, Any]

IS_A = "rdfs:subClassOf"

# Rows of a release that later rows can supersede (RF2). Elsewhere only `active` is set.
_VERSIONED: Schema = {
    "component": pl.String,
    "effective": pl.Int32,  # YYYYMMDD
    "module": pl.String,
    "active": pl.Boolean,
}

CONCEPTS: Schema = {
    "vocabulary": pl.String,
    "id": pl.String,
    "iri": pl.String,
    "label": pl.String,
    "defined": pl.Boolean,  # its definition is sufficient, not just necessary
    **_VERSIONED,
}
TERMS: Schema = {
    "vocabulary": pl.String,
    "concept": pl.String,
    "text": pl.String,
    # full-name, synonym (exact), broad, narrow, related, definition or comment
    "kind": pl.String,
    "language": pl.String,
    **_VERSIONED,
}
DIALECTS: Schema = {
    "vocabulary": pl.String,
    "term": pl.String,  # a term's `component`
    "dialect": pl.String,  # the language reference set
    "preferred": pl.Boolean,
    **_VERSIONED,
}
RELATIONS: Schema = {
    "vocabulary": pl.String,
    "subject": pl.String,
    "predicate": pl.String,  # IS_A or an attribute's CURIE
    "object": pl.String,
    "value": pl.String,  # in place of an object, as RF2 writes it: #500 or "text"
    "group": pl.Int32,  # 0 is ungrouped
    "inferred": pl.Boolean,
    **_VERSIONED,
}
AXIOMS: Schema = {
    "vocabulary": pl.String,
    "subject": pl.String,
    # One OWL axiom in functional syntax, with full <IRIs>; `:123` is a SNOMED CT id.
    "text": pl.String,
    **_VERSIONED,
}
MEMBERS: Schema = {
    "vocabulary": pl.String,
    "refset": pl.String,
    "member": pl.String,
    "fields": pl.String,  # the reference set's further columns, as a JSON object
    **_VERSIONED,
}
MAPPINGS: Schema = {
    "subject": pl.String,
    # exact, broad (the object is broader), narrow, approximate, related or xref;
    # for a retired subject, replaced-by or consider
    "predicate": pl.String,
    "object": pl.String,
    # A combination: within one `scenario`, the subject is all of its `part`s together,
    # and rows of one part are alternatives. Both are null in a plain map.
    "scenario": pl.Int32,
    "part": pl.Int32,
    "condition": pl.String,  # the rule under which the row holds
    "source": pl.String,
    **_VERSIONED,
}
# The triples of RDF input, each term in N-Triples syntax.
TRIPLES: Schema = {"subject": pl.String, "predicate": pl.String, "object": pl.String}
VOCABULARIES: Schema = {
    "vocabulary": pl.String,
    "title": pl.String,
    "version": pl.String,
    # whole: it stands alone. layer: it joins other layers (RF2 extensions and deltas).
    # copy: a compendium's copy, which gives way to the vocabulary's own release.
    "role": pl.String,
}


def conform(schema: Schema, rows: pl.DataFrame | Iterable[Mapping[str, Any]] = ()) -> pl.DataFrame:
    """`rows` with exactly the schema's columns. Missing ones are null, and `active` is true."""
    if not isinstance(rows, pl.DataFrame):
        rows = pl.DataFrame(list(rows), schema=schema)
    missing = [pl.lit(None).alias(name) for name in schema if name not in rows.columns]
    full = rows.with_columns(missing) if rows.width else pl.DataFrame(schema=schema)
    full = full.select(pl.col(name).cast(dtype) for name, dtype in schema.items())
    return full.with_columns(pl.col("active").fill_null(True)) if "active" in schema else full


def table(schema: Schema) -> Any:
    """Declare a field of `Tables`."""
    return field(default_factory=pl.DataFrame, metadata={"schema": schema})


@dataclass
class Tables:
    """What a reader returns. Tables may be given with any subset of their columns."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    remarks: list[str] = field(default_factory=list, kw_only=True)  # for the load report
    skipped: Counter[str] = field(default_factory=Counter, kw_only=True)  # rows left out, by reason

    def __post_init__(self) -> None:
        for name, schema in self.schemas().items():
            setattr(self, name, conform(schema, getattr(self, name)))

    @classmethod
    def schemas(cls) -> dict[str, Schema]:
        fields = cls.__dataclass_fields__.values()
        return {each.name: each.metadata["schema"] for each in fields if each.metadata}

    def tables(self) -> dict[str, pl.DataFrame]:
        return {name: getattr(self, name) for name in self.schemas()}

    @classmethod
    def concat(cls, parts: Iterable[Self]) -> Self:
        every = [cls(), *parts]
        return cls(
            **{name: pl.concat(getattr(part, name) for part in every) for name in cls.schemas()},
            remarks=[remark for part in every for remark in part.remarks],
            skipped=sum((part.skipped for part in every), Counter[str]()),
        )


@dataclass
class Terminology(Tables):
    vocabularies: pl.DataFrame = table(VOCABULARIES)
    concepts: pl.DataFrame = table(CONCEPTS)
    terms: pl.DataFrame = table(TERMS)
    dialects: pl.DataFrame = table(DIALECTS)
    relations: pl.DataFrame = table(RELATIONS)
    axioms: pl.DataFrame = table(AXIOMS)
    members: pl.DataFrame = table(MEMBERS)
    mappings: pl.DataFrame = table(MAPPINGS)
    triples: pl.DataFrame = table(TRIPLES)
