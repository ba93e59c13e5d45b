"""All that a terminology's tables say in OWL, as one document."""

from typing import NamedTuple

import polars as pl

from medkin.ontology.columns import iris
from medkin.ontology.errors import FileError, InputError
from medkin.ontology.functional import Document, parse_axioms
from medkin.ontology.identifiers import NAMESPACES
from medkin.ontology.rdf_axioms import axioms_in
from medkin.ontology.tables import IS_A, Terminology

ROLE_GROUP = ":609096000"
# Any other SNOMED CT attribute that stands alone is a group of one.
NEVER_GROUPED = [f"SCTID:{id}" for id in (123005000, 272741003, 127489000, 411116001)]
_PLAIN = r"^SubClassOf\(<[^>]*> (?:<[^>]*>|ObjectSomeValuesFrom\(<[^>]*> <[^>]*>\))\)$"
_IN_RF2 = pl.col("component").is_not_null()
_IS_A = pl.col("predicate") == IS_A


class Logic(NamedTuple):
    document: Document
    malformed: list[str]  # OWL triples that make up no axiom


def logic_of(tables: Terminology) -> Logic:
    """The axioms, and the relations that no RF2 axiom supersedes. A classifier's are left out."""
    concepts = tables.concepts.filter("active")
    owl = tables.axioms.filter(_IN_RF2)["subject"].implode()
    stated = ~pl.col("inferred").fill_null(False)
    rows = tables.relations.filter(
        pl.when(_IN_RF2).then(~pl.col("subject").is_in(owl)).otherwise(stated)
    )
    rows = _spelt(rows, tables.concepts)
    own, malformed = axioms_in(tables.triples) if len(tables.triples) else ([], [])
    # Plain parents and relationships count as `relations` has them, where they may be edited.
    from_triples = pl.Series(own, dtype=pl.String)
    built_in = from_triples.str.contains(f"<{NAMESPACES['owl']}", literal=True)
    parts = [
        "Declaration(Class(<" + concepts.filter(~_IN_RF2)["iri"] + ">))",
        tables.axioms["text"],
        from_triples.filter(built_in | ~from_triples.str.contains(_PLAIN)),
        rows.filter(~_IN_RF2).select(pl.format("SubClassOf({} {})", "name", "says")).to_series(),
        *_definitions(rows.filter(_IN_RF2), concepts),
    ]
    axioms = pl.concat(part.alias("text") for part in parts).drop_nulls()
    try:
        return Logic(parse_axioms([axioms.str.join("\n").item()]), malformed)
    except FileError as error:
        _, cause, line = error.args
        ends = (axioms.str.count_matches("\n", literal=True) + 1).cum_sum()
        axiom = axioms[min(ends.search_sorted(line or 1), len(axioms) - 1)]
        raise InputError(f"The axiom {axiom[:300]} is malformed: {cause}") from None


def _spelt(rows: pl.DataFrame, concepts: pl.DataFrame) -> pl.DataFrame:
    """With the subject's `name`, the `role`, and the class expression that the row `says`."""
    known = concepts.select("id", "iri").unique("id")
    for end, name in (("subject", "name"), ("predicate", "role"), ("object", "filler")):
        found = rows.select(id=end).join(known, on="id", how="left", maintain_order="left")
        lacking = found.filter(pl.col("iri").is_null())["id"].drop_nulls().unique()
        usual = pl.col("id").replace_strict(lacking, iris(lacking, obo=True), default=None)
        iri = found.select(pl.coalesce("iri", usual) if len(lacking) else "iri").to_series()
        rows = rows.with_columns(("<" + iri + ">").alias(name))
    value = pl.col("value")
    text = value.str.strip_prefix('"').str.strip_suffix('"').str.replace_all(r'["\\]', r"\$0")
    number = pl.format('"{}"^^xsd:decimal', value.str.extract("^#(.*)"))
    literal = pl.coalesce(number, pl.format('"{}"', text))
    attribute = pl.coalesce(
        pl.format("ObjectSomeValuesFrom({} {})", "role", "filler"),
        pl.format("DataHasValue({} {})", "role", literal),
    )
    return rows.with_columns(says=pl.when(_IS_A).then("filler").otherwise(attribute))


def _definitions(rows: pl.DataFrame, concepts: pl.DataFrame) -> list[pl.Series]:
    """For SNOMED CT concepts that have relationships and no OWL axiom, as before 2019."""
    if rows.is_empty():
        return []
    says = pl.format("ObjectIntersectionOf({})", pl.col("says").str.join(" "))
    alone = (pl.col("group") == 0) & (_IS_A | pl.col("predicate").is_in(NEVER_GROUPED))
    own_group = pl.when(pl.col("group") == 0).then(pl.int_range(pl.len())).alias("own")
    groups = rows.filter(~alone).group_by("subject", "name", "group", own_group).agg(says=says)
    grouped = pl.format(f"ObjectSomeValuesFrom({ROLE_GROUP} {{}})", "says").alias("says")
    parts = [
        rows.filter(alone).select("subject", "name", "says"),
        groups.select("subject", "name", grouped),
    ]
    defined = pl.col("subject").is_in(concepts.filter("defined")["id"].implode())
    keyword = pl.when(defined).then(pl.lit("EquivalentClasses")).otherwise(pl.lit("SubClassOf"))
    whole = pl.concat(parts).group_by("subject", "name").agg(says=says).sort("subject")
    axioms = [whole.select(pl.format("{}({} {})", keyword, "name", "says")).to_series()]

    reached, roles = set[str](), set(rows.filter(~_IS_A)["predicate"].unique())
    while roles:
        reached |= roles
        above = rows.filter(_IS_A, pl.col("subject").is_in(list(roles)))
        axioms.append(
            above.select(pl.format("SubObjectPropertyOf({} {})", "name", "filler")).to_series()
        )
        roles = set(above["object"]) - reached
    return axioms
