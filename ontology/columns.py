"""The functions of `identifiers`, for whole columns."""

from collections.abc import Callable

import polars as pl

from medkin.ontology.identifiers import curie, to_curie, to_iri


def each_distinct(column: pl.Series, convert: Callable[[str], str | None]) -> pl.Series:
    """Apply `convert`, once for each distinct value. Nulls stay null."""
    old = column.cast(pl.String).drop_nulls().unique()
    new = pl.Series([convert(value) for value in old], dtype=pl.String)
    return column.cast(pl.String).replace_strict(old, new, default=None, return_dtype=pl.String)


def curies(texts: pl.Series) -> pl.Series:
    """The usual spelling of each CURIE or IRI. Anything else stays as it was written."""
    return each_distinct(texts, lambda text: to_curie(text) or text)


def coded(system: str, codes: pl.Series) -> pl.Series:
    """The CURIEs of one system's codes."""
    return each_distinct(codes, lambda code: curie(system, code))


def iris(ids: pl.Series, *, obo: bool = False) -> pl.Series:
    """`to_iri` of each id. Only those that need escaping leave polars."""
    parts = ids.str.splitn(":", 2).struct.rename_fields(["prefix", "code"]).struct.unnest()
    plain = ids.str.contains(r"^[A-Za-z0-9_]+:[A-Za-z0-9_.-]+$")
    namespace = each_distinct(parts["prefix"], lambda prefix: to_iri(f"{prefix}:", obo=obo))
    escaped = each_distinct(ids.set(plain, None), lambda each: to_iri(each, obo=obo))
    return escaped.zip_with(~plain, namespace + parts["code"]).alias("iri")
