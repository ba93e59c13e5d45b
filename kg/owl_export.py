"""A curated vocabulary as an OWL ontology. RDF input keeps every triple that no edit touched."""

from collections import Counter
from collections.abc import Iterator

import polars as pl

from medkin.kg import rdf
from medkin.kg.bridge import Bridge, bridge, links_folder
from medkin.kg.concept_graph import MAPPINGS, TERMS, concrete, iris_in, speller, triple_quads
from medkin.kg.descriptions import SOURCE
from medkin.kg.generation import Generation
from medkin.kg.layers import rows_of
from medkin.kg.vocabularies import Vocabulary, sources_of, vocabularies
from medkin.ontology.axiom_triples import Unmapped, triples_of
from medkin.ontology.identifiers import OBO
from medkin.ontology.readers.owl import term
from medkin.ontology.tables import IS_A, Terminology

_EXACT = "oboInOwl:hasExactSynonym"
_TERMS = TERMS | {"synonym": _EXACT, "full-name": _EXACT, "definition": "obo:IAO_0000115"}
_MAPPINGS = MAPPINGS | {"replaced-by": "obo:IAO_0100001", "alt-id": "oboInOwl:hasAlternativeId"}


def own_links(
    generation: Generation, vocabulary: Vocabulary, *, edited: bool = True
) -> pl.DataFrame:
    """The mappings of its concepts that its own sources or edits state. Not those of map files."""
    stated = generation.scan("mappings", sources_of(generation, vocabulary.name))
    names = [name for rows in stated for name in rows.select("source").unique().collect()["source"]]
    crossing = bridge(generation) if edited else Bridge({}, links_folder(generation, "links"))
    links = crossing.links.table.filter(
        ~pl.col("reversed"), pl.col("source").is_in([*names, SOURCE], nulls_equal=True)
    ).select("subject", "relation", "object")
    ids = vocabulary.ids.implode()
    merged = links.filter(
        ~pl.col("subject").is_in(ids), pl.col("object").is_in(ids), relation="replaced-by"
    )
    merged = merged.select(subject="object", relation=pl.lit("alt-id"), object="subject")
    return pl.concat([links.filter(pl.col("subject").is_in(ids)), merged]).unique(
        maintain_order=True
    )


def owl_triples(
    generation: Generation, vocabulary: Vocabulary, left_out: Counter[str]
) -> pl.LazyFrame:
    """Lines of N-Triples. `left_out` counts what could not be written."""
    own, release = vocabulary.table("triples"), vocabulary.release
    links = own_links(generation, vocabulary)

    def stated(layer: Vocabulary, ids: pl.Series, links: pl.DataFrame) -> pl.LazyFrame:
        tables = rows_of(layer, ids)
        if len(ids) == len(layer):  # some axioms are of no concept
            tables.axioms = layer.table("axioms").collect()
        lines = [*_concepts(layer, tables, left_out), _mappings(generation, layer, links)]
        return pl.concat(lines)

    typed = own.filter(predicate=term("rdf:type"), object=term("owl:Class"))
    if typed.head(1).collect().is_empty():
        lines = [stated(vocabulary, vocabulary.ids, links)]
    else:
        ids = vocabulary.ids.clear() if vocabulary is release else vocabulary.own["id"]
        before = stated(release, ids, own_links(generation, release, edited=False))
        lines = [stated(vocabulary, ids, links).join(before, on="quad", how="anti")]
    if own.filter(object=term("owl:Ontology")).head(1).collect().is_empty():
        lines += _header(vocabulary)
    every = pl.concat([triple_quads(own), *lines]).collect()
    used = pl.concat(lines).select(pl.col("quad").str.extract(r"^\S+ (\S+)").unique()).collect()
    annotations = set(map(term, [*_TERMS.values(), *_MAPPINGS.values()])) - {term("rdfs:comment")}
    declared = used.filter(pl.col("quad").is_in(annotations))
    declarations = rdf.quads(
        declared, pl.col("quad"), "rdf:type", rdf.name("owl:AnnotationProperty")
    )
    return pl.concat([every.lazy(), declarations]).unique().sort("quad")


def _header(vocabulary: Vocabulary) -> list[pl.LazyFrame]:
    name = vocabulary.name
    is_obo = vocabulary.iris.str.starts_with(f"{OBO}{name}_").any()
    iri = f"{OBO}{name.lower()}.owl" if is_obo else rdf.node_iri("ontology", name)
    about = pl.concat(
        [vocabulary.table("vocabularies").collect().head(1), pl.DataFrame({"iri": [iri]})],
        how="horizontal",
    )
    said = {
        "rdf:type": rdf.name("owl:Ontology"),
        "dcterms:title": rdf.text("title"),
        "owl:versionInfo": rdf.text("version"),
    }
    return rdf.describe(about, rdf.iri("iri"), said)


def _concepts(
    vocabulary: Vocabulary, tables: Terminology, left_out: Counter[str]
) -> Iterator[pl.LazyFrame]:
    concepts, node = tables.concepts.lazy(), rdf.iri("iri")
    yield rdf.quads(concepts, node, "rdf:type", rdf.name("owl:Class"))
    retired = concepts.filter(~pl.col("active"))
    yield rdf.quads(retired, node, "owl:deprecated", rdf.typed(pl.lit("true"), "boolean"))
    labelled = vocabulary.table("triples").filter(predicate=term("rdfs:label"))
    unlabelled = concepts.join(labelled, left_on=node, right_on="subject", how="anti")
    yield rdf.quads(unlabelled, node, "rdfs:label", rdf.text("label"))

    terms = tables.terms.lazy().filter("active").select("text", "kind", "language", id="concept")
    terms = terms.join(concepts, on="id").filter(pl.col("text") != pl.col("label"))
    predicate = pl.col("kind").replace_strict({kind: term(name) for kind, name in _TERMS.items()})
    tag = "@" + pl.col("language").str.extract(r"^([a-zA-Z]{2,8}(?:-[a-zA-Z0-9]{1,8})*)$")
    yield rdf.quads(terms, node, predicate, rdf.text("text") + tag.fill_null(""))

    spell = speller(vocabulary.concepts)
    edges = tables.relations.with_columns(
        spell(tables.relations[end]).alias(f"{end} iri")
        for end in ("subject", "predicate", "object")
    )
    subject, role, filler = (rdf.iri(f"{end} iri") for end in ("subject", "predicate", "object"))
    yield rdf.quads(edges.filter(predicate=IS_A), subject, IS_A, filler)
    others = edges.filter(pl.col("predicate") != IS_A)
    blank = "_:r" + pl.struct("subject", "predicate", "object", "value").hash().cast(pl.String)
    yield rdf.quads(others, subject, IS_A, blank)
    said = {
        "rdf:type": rdf.name("owl:Restriction"),
        "owl:onProperty": role,
        "owl:someValuesFrom": filler,
        "owl:hasValue": concrete(pl.col("value")),
    }
    yield from rdf.describe(others, blank, said)
    sort = pl.when(pl.col("object").is_null()).then(rdf.name("owl:DatatypeProperty"))
    yield rdf.quads(others, role, "rdf:type", sort.otherwise(rdf.name("owl:ObjectProperty")))

    lines: list[str] = []
    for axiom in tables.axioms["text"]:
        try:
            lines += triples_of(axiom)
        except Unmapped:
            left_out[f"{axiom.partition('(')[0]} axioms"] += 1
    yield pl.LazyFrame({"quad": lines}, {"quad": pl.String})


def _mappings(generation: Generation, vocabulary: Vocabulary, links: pl.DataFrame) -> pl.LazyFrame:
    as_text = pl.col("relation").is_in(["xref", "alt-id"])
    targets = links.select(pl.when(~as_text).then("object")).to_series()
    loaded = [vocabulary, *vocabularies(generation).values()]
    links = links.with_columns(
        subject=iris_in(loaded, links["subject"]), target=iris_in(loaded, targets)
    )
    predicate = pl.col("relation").replace_strict(
        {key: term(name) for key, name in _MAPPINGS.items()}
    )
    return rdf.quads(
        links, rdf.iri("subject"), predicate, pl.coalesce(rdf.iri("target"), rdf.text("object"))
    )
