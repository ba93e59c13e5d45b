"""What two states of the ontologies say differently, as rows of a kind, a subject and a value."""

from functools import partial

import polars as pl

from medkin.kg.consequences import difference
from medkin.kg.own_triples import NARROWER, PARENT, Triple, spelt_out
from medkin.kg.vocabularies import Vocabulary
from medkin.ontology.columns import each_distinct
from medkin.ontology.identifiers import prefix_of
from medkin.ontology.readers.owl import MAPPINGS, term, term_kind
from medkin.ontology.readers.owl_names import split
from medkin.ontology.tables import IS_A

FACTS = dict.fromkeys(("kind", "subject", "value"), pl.String)

_SUBJECT, _PREDICATE, _OBJECT = map(pl.col, Triple._fields)
_RESTRICTION = (
    rf"^\[(?:{term('rdf:type')} {term('owl:Restriction')}; )?{term('owl:onProperty')} <[^>]*>; "
    rf"{term('owl:someValuesFrom')} <[^>]*>\]$"
)


def between(old: Vocabulary | None, new: Vocabulary | None) -> pl.DataFrame:
    """With each row's `change`. A label is listed only for a concept that both have."""
    rows = difference(_facts(old), _facts(new))
    come_or_go = rows.filter(kind="concept")["subject"].implode()
    return rows.filter((pl.col("kind") != "label") | ~_SUBJECT.is_in(come_or_go))


def mapping_facts(links: pl.DataFrame) -> pl.DataFrame:
    value = pl.concat_str("relation", "object", "condition", separator=" ", ignore_nulls=True)
    return (
        links.filter(~pl.col("reversed"))
        .select(kind=pl.lit("mapping"), subject="subject", value=value)
        .unique()
    )


def _facts(vocabulary: Vocabulary | None) -> pl.DataFrame:
    if vocabulary is None:
        return pl.DataFrame(schema=FACTS)

    def facts(rows: pl.LazyFrame, kind: pl.Expr, subject: str, value: pl.Expr) -> pl.LazyFrame:
        return rows.with_columns(kind=kind, subject=subject, value=value).select(list(FACTS))

    concepts, nothing = vocabulary.concepts.lazy(), pl.lit(None, pl.String)
    relations, members = vocabulary.table("relations"), vocabulary.table("members")
    words = partial(pl.concat_str, separator=" ", ignore_nulls=True)
    group = pl.when(pl.col("group") > 0).then(pl.format("in group {}", "group"))
    axiom = pl.col("text").str.replace_all(r"([( ])_:[^\s()]+", "${1}[]")
    every = [
        facts(concepts, pl.lit("concept"), "id", nothing),
        facts(concepts.filter(~pl.col("active")), pl.lit("obsoletion"), "id", nothing),
        facts(concepts, pl.lit("label"), "id", pl.col("label")),
        facts(
            vocabulary.table("terms").filter("active"), pl.col("kind"), "concept", pl.col("text")
        ),
        facts(relations.filter(predicate=IS_A), pl.lit("parent"), "subject", _OBJECT),
        facts(
            relations.filter(_PREDICATE != IS_A),
            pl.lit("relationship"),
            "subject",
            words("predicate", "object", "value", group),
        ),
        facts(vocabulary.table("axioms"), pl.lit("axiom"), "subject", axiom),
        facts(members, pl.lit("membership"), "member", words("refset", "fields")),
        facts(
            _other_triples(vocabulary), pl.lit("triple"), "subject", words("predicate", "object")
        ),
    ]
    return pl.concat(every).unique().collect()


def _other_triples(vocabulary: Vocabulary) -> pl.LazyFrame:
    """Those of RDF input that no table repeats, with blank nodes spelt out in place of named."""
    triples = vocabulary.table("triples").collect()
    if triples.is_empty():
        return triples.lazy()
    blank = _SUBJECT.str.starts_with("_:")
    spelling = spelt_out(map(Triple._make, triples.filter(blank).iter_rows()))
    outermost = triples.filter(~blank | ~_SUBJECT.is_in(_OBJECT.implode()))
    rows = outermost.with_columns(
        pl.col("subject", "object").replace(spelling).str.replace("^_:.*", "[]")
    )
    ids = _SUBJECT.replace("<" + vocabulary.iris + ">", vocabulary.ids)
    tabled = (
        each_distinct(rows["predicate"], _tabled).is_not_null()
        | (
            _PREDICATE.is_in(PARENT)
            & (_OBJECT.str.starts_with("<") | _OBJECT.str.contains(_RESTRICTION))
        )
        | (term("owl:Class") == _OBJECT)
    )
    return rows.filter(~tabled | (ids == _SUBJECT)).with_columns(ids).lazy()


def _tabled(predicate: str) -> str | None:
    name = split(predicate[1:-1])[1]
    if predicate in (NARROWER, term("owl:deprecated")):
        return name
    return (
        term_kind(predicate)
        or prefix_of(name)
        or (None if name == "equivalentClass" else MAPPINGS.get(name))
    )
