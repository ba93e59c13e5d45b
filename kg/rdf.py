"""N-Quads written a column at a time. Each helper gives a column of terms in RDF syntax."""

from urllib.parse import quote

import polars as pl

from medkin.ontology.identifiers import MK, NAMESPACES, to_iri

_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r"}
_PLAIN_NAME = r"^[A-Za-z0-9_.~-]*$"


def name(curie: str) -> pl.Expr:
    """A fixed term, such as `rdfs:label`."""
    return pl.lit(f"<{to_iri(curie)}>")


def iri(column: str | pl.Expr) -> pl.Expr:
    return pl.concat_str(pl.lit("<"), column, pl.lit(">"))


def text(column: str | pl.Expr) -> pl.Expr:
    escaped = pl.concat_str(column).str.replace_many(_ESCAPES)
    return pl.concat_str(pl.lit('"'), escaped, pl.lit('"'))


def typed(column: str | pl.Expr, datatype: str) -> pl.Expr:
    """A number, date or truth value, with an XSD datatype such as `integer`."""
    return pl.concat_str(pl.lit('"'), column, pl.lit(f'"^^<{NAMESPACES["xsd"]}{datatype}>'))


def node_iri(kind: str, *path: str) -> str:
    """The IRI of one of medkin's own nodes, such as urn:medkin:patient:ward/p1."""
    return f"{MK}{kind}:{'/'.join(quote(step, safe='') for step in path)}"


def node_iris(kind: str, *path: str, ids: pl.Series) -> pl.Series:
    """`node_iri(kind, *path, id)` for each id."""
    odd = ids.filter(~ids.str.contains(_PLAIN_NAME)).unique()
    escaped = ids.replace({each: quote(each, safe="") for each in odd}) if len(odd) else ids
    return node_iri(kind, *path, "") + escaped


def quads(
    rows: pl.DataFrame | pl.LazyFrame,
    subject: pl.Expr,
    predicate: str | pl.Expr,
    object: pl.Expr,
    graph: str | None = None,
) -> pl.LazyFrame:
    """One quad for each row in which no term is null. `predicate` and `graph` may be CURIEs."""
    terms = [subject, name(predicate) if isinstance(predicate, str) else predicate, object]
    terms += [name(graph)] if graph else []
    line = pl.concat_str(*terms, pl.lit("."), separator=" ")
    return rows.lazy().with_columns(quad=line).select("quad").drop_nulls()


def describe(
    rows: pl.DataFrame | pl.LazyFrame, subject: pl.Expr, properties: dict[str, pl.Expr]
) -> list[pl.LazyFrame]:
    """Several properties of each row's subject."""
    return [quads(rows, subject, predicate, value) for predicate, value in properties.items()]
