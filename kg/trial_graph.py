"""Trials and their criteria as RDF, linked to the concepts that they name."""

from collections.abc import Iterator

import polars as pl

from medkin.kg import rdf
from medkin.kg.concept_graph import concept_iris
from medkin.kg.generation import Generation
from medkin.kg.trials import Trials
from medkin.ontology.identifiers import to_iri

_CATEGORIES = {
    "condition": "problem",
    "drug": "treatment",
    "procedure": "treatment",
    "measurement": "lab",
}
_LINKS = {1: "mk:requires", -1: "mk:excludes", 0: "mk:mentions"}


def own_sign() -> pl.Expr:
    """Of a clause: an allergy to a thing, or a relative's, neither requires nor excludes it."""
    return pl.when(pl.col("aspect") == "own").then("sign").otherwise(0)


def categories(clauses: pl.DataFrame) -> pl.DataFrame:
    """Each criterion's `category`: what most of its terms are, else demographic, else other."""
    clinical = pl.col("kind").replace_strict(_CATEGORIES, default=None)
    demographic = (pl.col("kind") == "age") | (pl.col("operator") == "sex")
    terms = clauses.select(
        "trial", "number", "start", clinical=clinical, demographic=demographic
    ).unique()
    names = list(dict.fromkeys(_CATEGORIES.values()))
    counts = terms.group_by("trial", "number").agg(
        pl.any("demographic"), **{name: (pl.col("clinical") == name).sum() for name in names}
    )
    most = pl.max_horizontal(names)
    best = [pl.when(most > 0, pl.col(name) == most).then(pl.lit(name)) for name in names]
    category = pl.coalesce(
        *best, pl.when("demographic").then(pl.lit("demographic")), pl.lit("other")
    )
    return counts.select("trial", "number", category=category).sort("trial", "number")


def trial_quads(generation: Generation, trials: Trials) -> Iterator[pl.LazyFrame]:
    ids = trials.records["id"]
    records = trials.records.with_columns(iri=rdf.node_iris("trial", ids=ids))
    yield from rdf.describe(
        records,
        rdf.iri("iri"),
        {
            "rdf:type": rdf.name("mk:Trial"),
            "mk:id": rdf.text("id"),
            "rdfs:label": rdf.text("title"),
            "mk:status": rdf.text("status"),
            "mk:phase": rdf.text("phase"),
            "mk:sex": rdf.text("sex"),
            "mk:minAge": rdf.typed(pl.col("min_age").round(4), "decimal"),
            "mk:maxAge": rdf.typed(pl.col("max_age").round(4), "decimal"),
            "mk:synthetic": rdf.typed("synthetic", "boolean"),
        },
    )
    trial = rdf.iri(pl.lit(records["iri"]).gather(pl.col("trial")))
    stem = pl.lit(rdf.node_iris("criterion", ids=ids)).gather(pl.col("trial"))
    criterion = rdf.iri(pl.concat_str(stem, pl.lit("/"), "number"))
    criteria = trials.criteria.with_columns(categories(trials.clauses)["category"])
    kind = pl.when("exclusion").then(pl.lit("exclusion")).otherwise(pl.lit("inclusion"))
    yield rdf.quads(criteria, trial, "mk:criterion", criterion)
    yield from rdf.describe(
        criteria,
        criterion,
        {
            "rdf:type": rdf.name("mk:Criterion"),
            "rdfs:label": rdf.text("text"),
            "mk:kind": rdf.text(kind),
            "mk:category": rdf.text("category"),
            "mk:textStart": rdf.typed("start", "integer"),
            "mk:textEnd": rdf.typed("end", "integer"),
            "mk:arm": rdf.text("cohort"),
            "mk:correctedTo": rdf.text("corrected"),
        },
    )
    concepts = trials.senses.select(
        "key", concept=concept_iris(generation, trials.senses["concept"])
    )
    links = own_sign().replace_strict({sign: f"<{to_iri(name)}>" for sign, name in _LINKS.items()})
    named = trials.clauses.filter(operator="term").join(concepts, on="key")
    yield rdf.quads(named, criterion, links, rdf.iri("concept")).unique()
    studied = trials.topics.filter("listed").join(concepts, on="key")
    yield rdf.quads(studied, trial, "mk:studies", rdf.iri("concept")).unique()
