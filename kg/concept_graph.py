"""Concepts and mappings as RDF."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from medkin.kg import rdf
from medkin.kg.generation import Draft, Generation, Source
from medkin.kg.vocabularies import Vocabulary, home_of, vocabularies
from medkin.ontology import columns
from medkin.ontology.identifiers import NAMESPACES, OBO, to_iri
from medkin.ontology.tables import Terminology

_TERMS = {
    "full-name": "skos:altLabel",
    "synonym": "skos:altLabel",
    "broad": "oboInOwl:hasBroadSynonym",
    "narrow": "oboInOwl:hasNarrowSynonym",
    "related": "oboInOwl:hasRelatedSynonym",
    "definition": "skos:definition",
    "comment": "rdfs:comment",
}
_MAPPINGS = {
    "exact": "skos:exactMatch",
    "broad": "skos:broadMatch",
    "narrow": "skos:narrowMatch",
    "approximate": "skos:closeMatch",
    "related": "skos:relatedMatch",
    "conditional": "mk:conditionalMatch",
    "combination": "mk:combinationMatch",
    "xref": "oboInOwl:hasDbXref",
    "replaced-by": "dcterms:isReplacedBy",
    "consider": "oboInOwl:consider",
}


def iris(ids: pl.Series, known: pl.DataFrame, *, obo: bool = False) -> pl.Series:
    """Each CURIE's IRI: the one in `known` (id, iri), or else the usual one."""
    found = ids.to_frame("id").join(known, on="id", how="left", maintain_order="left")
    missing = found["iri"].is_null().arg_true()
    return found["iri"].scatter(missing, columns.iris(ids.gather(missing), obo=obo))


def concept_iris(generation: Generation, ids: pl.Series) -> pl.Series:
    """Each CURIE's IRI, whether its vocabulary is loaded or not."""
    wanted = pl.col("id").is_in(ids.unique().implode())
    known = [
        v.concepts.select("id", "iri").filter(wanted) for v in vocabularies(generation).values()
    ]
    table = pl.concat([pl.DataFrame(schema={"id": pl.String, "iri": pl.String}), *known])
    return iris(ids, table.unique("id", keep="first"))


def vocabulary_quads(
    vocabulary: Vocabulary, tables: Terminology, own_triples: list[pl.LazyFrame]
) -> Iterator[pl.LazyFrame]:
    concepts, node = vocabulary.concepts, rdf.iri("iri")
    known = concepts.select("id", "iri")
    spell = partial(iris, known=known, obo=bool(concepts["iri"].str.starts_with(OBO).any()))
    scheme = pl.lit(f"<{rdf.node_iri('vocabulary', vocabulary.name)}>")
    yield from rdf.describe(
        tables.vocabularies.head(1),
        scheme,
        {
            "rdf:type": rdf.name("skos:ConceptScheme"),
            "mk:id": rdf.text("vocabulary"),
            "dcterms:title": rdf.text("title"),
            "owl:versionInfo": rdf.text("version"),
            "mk:size": rdf.typed(pl.lit(len(vocabulary.hierarchy)), "integer"),
        },
    )
    yield from rdf.describe(
        concepts, node, {"rdf:type": rdf.name("owl:Class"), "skos:inScheme": scheme}
    )
    retired = concepts.filter(~pl.col("active"))
    yield rdf.quads(retired, node, "owl:deprecated", rdf.typed(pl.lit("true"), "boolean"))

    # RDF input has its labels already, perhaps with a language tag; a second would double rows.
    unlabelled = concepts.lazy()
    for triples in own_triples:
        labelled = triples.filter(pl.col("predicate") == f"<{NAMESPACES['rdfs']}label>")
        unlabelled = unlabelled.join(labelled, left_on=node, right_on="subject", how="anti")
    yield rdf.quads(unlabelled, node, "rdfs:label", rdf.text("label"))

    terms = tables.terms.lazy().filter("active").select("concept", "text", "kind")
    terms = terms.join(concepts.lazy(), left_on="concept", right_on="id")
    terms = terms.filter(pl.col("text").ne_missing(pl.col("label")))
    yield rdf.quads(terms, node, _predicate("kind", _TERMS), rdf.text("text"))

    ends = {end: spell(tables.relations[end]) for end in ("subject", "predicate", "object")}
    relations = tables.relations.with_columns(**ends)
    target = pl.coalesce(rdf.iri("object"), _concrete(pl.col("value")))
    yield rdf.quads(relations, rdf.iri("subject"), rdf.iri("predicate"), target)

    members = pl.DataFrame({end: spell(tables.members[end]) for end in ("refset", "member")})
    yield rdf.quads(members, rdf.iri("refset"), "skos:member", rdf.iri("member"))

    for first, *others in map(concepts["iri"].gather, vocabulary.hierarchy.cycles()):
        cycle = pl.DataFrame({"iri": others})
        yield rdf.quads(cycle, node, "mk:countsAs", pl.lit(f"<{first}>"))


def mapping_quads(generation: Generation, table: Path, _: Path) -> Iterator[pl.LazyFrame]:
    """Each link in the direction that its source states. A cross-reference is text, as in OBO."""
    links = pl.read_ipc(table).filter(~pl.col("reversed"))
    xref = pl.col("relation") == "xref"
    targets = links.select(pl.when(~xref).then("object")).to_series()
    links = links.with_columns(
        subject=concept_iris(generation, links["subject"]), target=concept_iris(generation, targets)
    )
    target = pl.coalesce(rdf.iri("target"), rdf.text("object"))
    yield rdf.quads(links, rdf.iri("subject"), _predicate("relation", _MAPPINGS), target)


def derive_concept_graph(draft: Draft) -> None:
    """The parts that are nothing but triples: RDF input's own, and depths."""
    for source in draft.manifest.sources:
        if "triples" in source.rows:
            draft.derive(f"triples/{source.key}", None, partial(_own_triples, draft, source))
    loaded = vocabularies(draft)
    for name, vocabulary in loaded.items():
        # A concept that several vocabularies hold has one depth: that in its home.
        guests = vocabulary.ids.filter(~vocabulary.ids.str.starts_with(f"{name}:"))
        away = [id for id in guests if home_of(loaded, id) is not vocabulary]
        inputs = [vocabulary.folder.name, away]
        draft.derive(f"depths/{name}", inputs, partial(_depths, vocabulary, away))


def _own_triples(draft: Draft, source: Source, _: Path) -> Iterator[pl.LazyFrame]:
    for triples in draft.scan("triples", [source]):
        yield rdf.quads(triples, pl.col("subject"), pl.col("predicate"), pl.col("object"))


def _depths(vocabulary: Vocabulary, away: list[str], _: Path) -> Iterator[pl.LazyFrame]:
    hierarchy = vocabulary.hierarchy
    rows = vocabulary.concepts.with_columns(depth=np.asarray(hierarchy.depth[hierarchy.node]))
    rows = rows.filter("active", ~pl.col("id").is_in(away))
    yield rdf.quads(rows, rdf.iri("iri"), "mk:depth", rdf.typed("depth", "integer"))


def _predicate(column: str, names: dict[str, str]) -> pl.Expr:
    return pl.col(column).replace_strict({key: f"<{to_iri(name)}>" for key, name in names.items()})


def _concrete(value: pl.Expr) -> pl.Expr:
    number = value.str.extract(r"^#([+-]?[\d.]+)$")
    quoted = value.str.strip_prefix('"').str.strip_suffix('"')
    return pl.coalesce(rdf.typed(number, "decimal"), rdf.text(quoted))
