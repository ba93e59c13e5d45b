"""Patients as RDF, and the ancestors of the codes that their records use."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from medkin.kg import rdf
from medkin.kg.bridge import bridge
from medkin.kg.cohorts import Cohort, age_on, as_of, cohorts
from medkin.kg.concept_graph import concept_iris
from medkin.kg.generation import Draft
from medkin.kg.vocabularies import Vocabulary, home_of, vocabularies
from medkin.ontology.identifiers import to_iri
from medkin.reasoning.kernels import group

_PRESENT = {
    "condition": "mk:hasCondition",
    "procedure": "mk:hasProcedure",
    "drug": "mk:hasDrug",
    "allergy": "mk:hasAllergy",
    "lab": "mk:hasObservation",
    "observation": "mk:hasObservation",
}
_NOT_PRESENT = {"absent": "mk:lacks", "family": "mk:inFamily"}


def patient_quads(cohort: Cohort) -> Iterator[pl.LazyFrame]:
    iris = rdf.node_iris("patient", cohort.name, ids=cohort.patients["id"])
    patient = rdf.iri("patient")
    home = pl.lit(f"<{rdf.node_iri('cohort', cohort.name)}>")
    yield from rdf.describe(
        pl.DataFrame({"id": [cohort.name]}),
        home,
        {"rdf:type": rdf.name("mk:Cohort"), "mk:id": rdf.text("id")},
    )
    age = (age_on() * 100 + 1e-6).floor() / 100  # never rounded up past a birthday
    living = pl.col("age").is_null() & pl.col("born").is_not_null() & pl.col("died").is_null()
    yield from rdf.describe(
        cohort.patients.with_columns(patient=iris),
        patient,
        {
            "rdf:type": rdf.name("mk:Patient"),
            "mk:id": rdf.text("id"),
            "mk:cohort": home,
            "mk:sex": rdf.text("sex"),
            "mk:age": pl.when(age % 1 == 0)
            .then(rdf.typed(age.cast(pl.Int64), "integer"))
            .otherwise(rdf.typed(age, "decimal")),
            "mk:asOf": rdf.typed(pl.when(living).then(as_of()).otherwise("as_of"), "date"),
            "mk:born": rdf.typed("born", "date"),
            "mk:dead": rdf.typed("dead", "boolean"),
            "mk:died": rdf.typed("died", "date"),
            "mk:synthetic": rdf.typed("synthetic", "boolean"),
        },
    )

    def of_patients(rows: pl.LazyFrame) -> pl.LazyFrame:
        return rows.with_columns(patient=pl.lit(iris).gather(pl.col("number")))

    attributes = cohort.attributes().collect()
    attributes = attributes.with_columns(name=rdf.node_iris("attribute", ids=attributes["name"]))
    yield rdf.quads(of_patients(attributes.lazy()), patient, rdf.iri("name"), rdf.text("value"))
    yield rdf.quads(of_patients(cohort.notes()), patient, "mk:note", rdf.text("text"))

    facts = of_patients(cohort.facts().with_row_index())
    facts = facts.with_columns(iri=pl.lit(cohort.codes["iri"]).gather(pl.col("coding")))
    assertion = pl.col("assertion")
    link = pl.when(assertion == "present").then("kind").otherwise(assertion)
    names = {key: f"<{to_iri(name)}>" for key, name in (_PRESENT | _NOT_PRESENT).items()}
    yield rdf.quads(facts, patient, link.replace_strict(names, default=None), rdf.iri("iri"))

    # A fact gets a node of its own only when that link does not say everything.
    details = pl.col("status", "start", "end", "value", "text").is_not_null()
    unlinked = pl.col("iri").is_null() | ~link.is_in(list(names))
    detailed = facts.filter(pl.any_horizontal(details) | unlinked)
    fact = rdf.iri(pl.lit(rdf.node_iri("fact", cohort.name, "")) + pl.col("index").cast(pl.String))
    written = pl.concat_str("system", "code", separator="|", ignore_nulls=True).replace("", None)
    yield rdf.quads(detailed, patient, "mk:fact", fact)
    yield from rdf.describe(
        detailed,
        fact,
        {
            "mk:code": rdf.iri("iri"),
            "mk:writtenAs": rdf.text(pl.when(pl.col("iri").is_null()).then(written)),
            "rdfs:label": rdf.text(pl.when(pl.col("outcome") != "resolved").then("display")),
            "mk:assertion": rdf.text(pl.when(assertion != "present").then(assertion)),
            "mk:status": rdf.text("status"),
            "mk:start": rdf.typed("start", "date"),
            "mk:end": rdf.typed("end", "date"),
            "mk:value": pl.coalesce(rdf.typed("value", "double"), rdf.text("text")),
            "mk:unit": rdf.text("unit"),
            "mk:low": rdf.typed("low", "double"),
            "mk:high": rdf.typed("high", "double"),
        },
    )


def derive_recorded_codes(draft: Draft) -> None:
    """The closure, for recorded codes only: for every concept it would dwarf the graph."""
    used = {id for cohort in cohorts(draft).values() for id in cohort.codes["concept"].drop_nulls()}
    if used:
        parts = draft.manifest.parts.items()
        inputs = [part.key for name, part in parts if name.startswith("links")]
        inputs += [each.structure.name for each in vocabularies(draft).values()]
        build = partial(_closure, draft, sorted(used))
        draft.derive("recorded-codes", [inputs, sorted(used)], build, private=True)


def _closure(draft: Draft, codes: list[str], _: Path) -> Iterator[pl.LazyFrame]:
    crossing = bridge(draft)
    entailed = [(code, target) for code in codes for target in crossing.entailed(code)]
    for predicate, pairs in (
        ("mk:recordedCodeUnder", [(code, code) for code in codes]),
        ("mk:recordedCodeEntails", entailed),
    ):
        starts = pl.DataFrame(pairs, schema={"code": pl.String, "start": pl.String}, orient="row")
        homes = _by_home(crossing.vocabularies, starts["start"].unique().to_list())
        reached = [
            starts.join(_above(*each), on="start").select("code", "above") for each in homes.items()
        ]
        rows = pl.concat([starts.rename({"start": "above"}), *reached]).unique()
        rows = rows.with_columns(concept_iris(draft, rows[end]).alias(end) for end in rows.columns)
        yield rdf.quads(rows, rdf.iri("code"), predicate, rdf.iri("above"))


def _by_home(loaded: dict[str, Vocabulary], ids: list[str]) -> dict[Vocabulary, list[str]]:
    homes: dict[Vocabulary, list[str]] = {}
    for id in ids:
        if (home := home_of(loaded, id)) and home.node(id) >= 0:
            homes.setdefault(home, []).append(id)
    return homes


def _above(vocabulary: Vocabulary, ids: list[str]) -> pl.DataFrame:
    """Each of `ids` as `start`, with every concept `above` it, those on cycles included."""
    hierarchy = vocabulary.hierarchy
    active = np.flatnonzero(hierarchy.node >= 0)
    ancestors = hierarchy.ancestors.take(np.array([vocabulary.node(id) for id in ids]))
    concepts = group(hierarchy.node[active], active, len(hierarchy)).take(ancestors.items)
    start = pl.Series(ids).gather(ancestors.owners()[concepts.owners()])
    return pl.DataFrame({"start": start, "above": vocabulary.ids.gather(concepts.items)})
