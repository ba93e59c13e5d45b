"""Concepts and mappings as RDF."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from medkin.kg import rdf
from medkin.kg.generation import RETRACTED, Draft, Generation, Source
from medkin.kg.layers import rows_of
from medkin.kg.store import HAS_BLANK
from medkin.kg.vocabularies import Vocabulary, home_of, vocabularies
from medkin.ontology import columns
from medkin.ontology.identifiers import NAMESPACES, OBO, to_iri
from medkin.ontology.tables import Terminology
from medkin.reasoning.hierarchy import Hierarchy
from medkin.reasoning.kernels import Ints

TERMS = {
    "full-name": "skos:altLabel",
    "synonym": "skos:altLabel",
    "broad": "oboInOwl:hasBroadSynonym",
    "narrow": "oboInOwl:hasNarrowSynonym",
    "related": "oboInOwl:hasRelatedSynonym",
    "definition": "skos:definition",
    "comment": "rdfs:comment",
}
MAPPINGS = {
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
    if len(ids) * 100 < len(known):
        known = known.filter(pl.col("id").is_in(ids.implode()))
    found = ids.to_frame("id").join(known, on="id", how="left", maintain_order="left")
    missing = found["iri"].is_null().arg_true()
    return found["iri"].scatter(missing, columns.iris(ids.gather(missing), obo=obo))


def concept_iris(generation: Generation, ids: pl.Series) -> pl.Series:
    """Each CURIE's IRI, whether its vocabulary is loaded or not."""
    return iris_in(vocabularies(generation).values(), ids)


def iris_in(loaded: Iterable[Vocabulary], ids: pl.Series) -> pl.Series:
    wanted = pl.col("id").is_in(ids.unique().implode())
    known = [each.concepts.select("id", "iri").filter(wanted) for each in loaded]
    table = pl.concat([pl.DataFrame(schema={"id": pl.String, "iri": pl.String}), *known])
    return iris(ids, table.unique("id", keep="first"))


def speller(concepts: pl.DataFrame) -> Callable[[pl.Series], pl.Series]:
    """From CURIEs to IRIs, as the vocabulary of these concepts writes them."""
    obo = bool(concepts["iri"].str.starts_with(OBO).any())
    return partial(iris, known=concepts.select("id", "iri"), obo=obo)


def release_quads(name: str, tables: Terminology) -> Iterator[pl.LazyFrame]:
    """What no layer changes."""
    yield from rdf.describe(
        tables.vocabularies.head(1),
        _scheme(name),
        {
            "rdf:type": rdf.name("skos:ConceptScheme"),
            "mk:id": rdf.text("vocabulary"),
            "dcterms:title": rdf.text("title"),
            "owl:versionInfo": rdf.text("version"),
        },
    )
    spell = speller(tables.concepts)
    members = pl.DataFrame({end: spell(tables.members[end]) for end in ("refset", "member")})
    yield rdf.quads(members, rdf.iri("refset"), "skos:member", rdf.iri("member"))


def concept_quads(
    name: str, tables: Terminology, every: pl.DataFrame, own_triples: pl.LazyFrame
) -> Iterator[pl.LazyFrame]:
    """The concepts in `tables`, which are some of `every` concept of a vocabulary."""
    concepts, node = tables.concepts, rdf.iri("iri")
    yield from rdf.describe(
        concepts, node, {"rdf:type": rdf.name("owl:Class"), "skos:inScheme": _scheme(name)}
    )
    retired = concepts.filter(~pl.col("active"))
    yield rdf.quads(retired, node, "owl:deprecated", rdf.typed(pl.lit("true"), "boolean"))

    # RDF input has its labels already, perhaps with a language tag; a second would double rows.
    labelled = own_triples.filter(pl.col("predicate") == f"<{NAMESPACES['rdfs']}label>")
    unlabelled = concepts.lazy().join(labelled, left_on=node, right_on="subject", how="anti")
    yield rdf.quads(unlabelled, node, "rdfs:label", rdf.text("label"))

    terms = tables.terms.lazy().filter("active").select("concept", "text", "kind")
    terms = terms.join(concepts.lazy(), left_on="concept", right_on="id")
    terms = terms.filter(pl.col("text").ne_missing(pl.col("label")))
    yield rdf.quads(terms, node, _predicate("kind", TERMS), rdf.text("text"))

    spell = speller(every)
    ends = {end: spell(tables.relations[end]) for end in ("subject", "predicate", "object")}
    relations = tables.relations.with_columns(**ends)
    target = pl.coalesce(rdf.iri("object"), concrete(pl.col("value")))
    yield rdf.quads(relations, rdf.iri("subject"), rdf.iri("predicate"), target)


def hierarchy_quads(
    name: str, concepts: pl.DataFrame, hierarchy: Hierarchy
) -> Iterator[pl.LazyFrame]:
    size = pl.DataFrame({"size": [len(hierarchy)]})
    yield rdf.quads(size, _scheme(name), "mk:size", rdf.typed("size", "integer"))
    has_cycles = (hierarchy.node >= 0).sum() > len(hierarchy) - hierarchy.has_virtual_root
    for first, *others in map(concepts["iri"].gather, hierarchy.cycles() if has_cycles else ()):
        cycle = pl.DataFrame({"iri": others})
        yield rdf.quads(cycle, rdf.iri("iri"), "mk:countsAs", pl.lit(f"<{first}>"))


def mapping_quads(links: pl.DataFrame, spell: Callable[[pl.Series], pl.Series]) -> pl.LazyFrame:
    """Each link in the direction that its source states. A cross-reference is text, as in OBO."""
    links = links.filter(~pl.col("reversed"))
    xref = pl.col("relation") == "xref"
    targets = links.select(pl.when(~xref).then("object")).to_series()
    links = links.with_columns(subject=spell(links["subject"]), target=spell(targets))
    target = pl.coalesce(rdf.iri("target"), rdf.text("object"))
    return rdf.quads(links, rdf.iri("subject"), _predicate("relation", MAPPINGS), target)


def derive_concept_graph(draft: Draft) -> None:
    """The parts that are nothing but triples: RDF input's own, depths, and the layers' changes."""
    for source in draft.manifest.sources:
        if "triples" in source.rows:
            draft.derive(f"triples/{source.key}", None, partial(_own_triples, draft, source))
    loaded = vocabularies(draft)
    for name, vocabulary in loaded.items():
        release = vocabulary.release
        # A concept that several vocabularies hold has one depth: that in its home.
        guests = release.ids.filter(~release.ids.str.starts_with(f"{name}:"))
        away = [id for id in guests if home_of(loaded, id) is not vocabulary]
        draft.derive(f"depths/{name}", [release.folder.name, away], partial(_depths, release, away))
        if vocabulary.structure != release.structure:
            inputs = [vocabulary.structure.name, away]
            draft.derive(f"moved/{name}", inputs, partial(_moved, vocabulary, away))
        if vocabulary is not release:
            draft.derive(f"changed/{name}", vocabulary.folder.name, partial(_changed, vocabulary))
        if vocabulary.stated is not release:
            # Apart, because the store is rebuilt whenever a part with blank nodes is replaced.
            blank = triple_quads(vocabulary.stated.scan("triples")).filter(HAS_BLANK).collect()
            if lines := blank["quad"].sort().to_list():
                draft.derive(f"changed-blanks/{name}", lines, partial(_given, blank.lazy()))


def replace_quads(
    folder: Path, before: Iterable[pl.LazyFrame], after: Iterable[pl.LazyFrame]
) -> list[pl.LazyFrame]:
    """Make a part retract the quads that are only `before`. Gives those that are only `after`."""
    old, new = pl.collect_all([pl.concat(before).unique(), pl.concat(after).unique()])
    old.join(new, on="quad", how="anti").write_parquet(folder / RETRACTED)
    return [new.join(old, on="quad", how="anti").lazy()]


def triple_quads(triples: pl.LazyFrame) -> pl.LazyFrame:
    return rdf.quads(triples, pl.col("subject"), pl.col("predicate"), pl.col("object"))


def _given(quads: pl.LazyFrame, _: Path) -> list[pl.LazyFrame]:
    return [quads]


def _own_triples(draft: Draft, source: Source, _: Path) -> Iterator[pl.LazyFrame]:
    return map(triple_quads, draft.scan("triples", [source]))


def _changed(vocabulary: Vocabulary, folder: Path) -> list[pl.LazyFrame]:
    release, stated = vocabulary.release, vocabulary.stated
    ids = pl.concat(layer.own["id"] for layer in {vocabulary, stated} - {release})

    def quads(layer: Vocabulary) -> list[pl.LazyFrame]:
        rows = rows_of(layer, ids, "terms", "relations")
        return [*concept_quads(layer.name, rows, layer.concepts, layer.table("triples"))]

    before, after = quads(release), quads(vocabulary)
    if stated is not release:
        before.append(triple_quads(stated.scan("retracted-triples")))
        after.append(triple_quads(stated.scan("triples")).filter(~HAS_BLANK))
    return replace_quads(folder, before, after)


def _depth_of(vocabulary: Vocabulary, away: list[str]) -> Ints:
    """Each concept's depth, or 0 where the graph gives none."""
    hierarchy = vocabulary.hierarchy
    depth = np.where(hierarchy.node >= 0, hierarchy.depth[hierarchy.node], 0)
    depth[vocabulary.number_all(pl.Series(away, dtype=pl.String))] = 0
    return depth


def _depth_quads(iris: pl.Series, depth: Ints) -> pl.LazyFrame:
    rows = pl.DataFrame({"iri": iris, "depth": depth}).filter(depth > 0)
    return rdf.quads(rows, rdf.iri("iri"), "mk:depth", rdf.typed("depth", "integer"))


def _depths(vocabulary: Vocabulary, away: list[str], _: Path) -> list[pl.LazyFrame]:
    return [_depth_quads(vocabulary.iris, _depth_of(vocabulary, away))]


def _moved(vocabulary: Vocabulary, away: list[str], folder: Path) -> list[pl.LazyFrame]:
    numbers, layer = np.arange(len(vocabulary)), vocabulary
    while layer.base is not None:
        numbers, layer = numbers[layer.renumbered], layer.base
    new = _depth_of(vocabulary, away)
    old = np.zeros_like(new)
    old[numbers] = _depth_of(layer, away)
    differs = np.flatnonzero(old != new)
    before, after = (
        [
            _depth_quads(vocabulary.iris[differs], depth[differs]),
            *hierarchy_quads(each.name, each.concepts, each.hierarchy),
        ]
        for each, depth in ((layer, old), (vocabulary, new))
    )
    return replace_quads(folder, before, after)


def _scheme(name: str) -> pl.Expr:
    return pl.lit(f"<{rdf.node_iri('vocabulary', name)}>")


def _predicate(column: str, names: dict[str, str]) -> pl.Expr:
    return pl.col(column).replace_strict({key: f"<{to_iri(name)}>" for key, name in names.items()})


def concrete(value: pl.Expr) -> pl.Expr:
    number = value.str.extract(r"^#([+-]?[\d.]+)$")
    quoted = value.str.strip_prefix('"').str.strip_suffix('"')
    return pl.coalesce(rdf.typed(number, "decimal"), rdf.text(quoted))
