"""A classified vocabulary: its inferred is-a edges are derived anew whenever it changes."""

import json
import logging
import shutil
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from medkin.kg import rdf
from medkin.kg.generation import Draft
from medkin.kg.layers import add_layer, reparented, rows_of, write_layer
from medkin.kg.vocabularies import Vocabulary, layered
from medkin.ontology.identifiers import to_curie
from medkin.ontology.tables import CONCEPTS, IS_A, RELATIONS, Terminology, conform

if TYPE_CHECKING:
    from medkin.kg.reasoners import Ontology

SETTING = "classified"  # each classified vocabulary's reasoner and time limit
GRAPH = "mk:inferred"
EDGES, SUMMARY, TAXONOMY = "inferred.parquet", "classification.json", "taxonomy.txt"

_ENDS = ["subject", "object"]
_IS_A = pl.col("predicate") == IS_A
_IN_RF2 = pl.col("component").is_not_null()

log = logging.getLogger("medkin")


def derive_inferences(draft: Draft) -> None:
    for name, setting in draft.manifest.settings.get(SETTING, {}).items():
        if name in draft.parts("release"):
            stated = layered(draft, name)
            # Apart from the layer, so that an edit of words does not classify again.
            build = partial(_classify, stated, setting)
            found = draft.derive(f"classified/{name}", [stated.logic.name, setting], build)
            add_layer(draft, "inferred", stated, found.name, partial(_layer, stated, found))


def _classify(stated: Vocabulary, setting: dict[str, Any], folder: Path) -> Iterator[pl.LazyFrame]:
    whole = _with_inferences(stated.name, _logical_tables(stated), setting, folder)
    moved = reparented(stated, whole)
    moved.concepts.write_parquet(folder / "concepts.parquet")
    moved.relations.write_parquet(folder / "relations.parquet")
    return _inferred_quads(folder, whole.concepts)


def _layer(stated: Vocabulary, found: Path, folder: Path) -> list[pl.LazyFrame]:
    concepts = pl.read_parquet(found / "concepts.parquet", glob=False)
    rows = rows_of(stated, concepts["id"], "terms", "axioms")
    rows.concepts = pl.concat([rows.concepts, concepts.join(rows.concepts, "id", "anti")])
    rows.relations = pl.read_parquet(found / "relations.parquet", glob=False)
    write_layer(folder, stated, rows)
    for name in (EDGES, SUMMARY, TAXONOMY):
        shutil.copyfile(found / name, folder / name)
    return []


def _logical_tables(vocabulary: Vocabulary) -> Terminology:
    relations, axioms, triples = (
        vocabulary.table(name).collect() for name in ("relations", "axioms", "triples")
    )
    return Terminology(
        concepts=vocabulary.concepts, relations=relations, axioms=axioms, triples=triples
    )


def _with_inferences(
    name: str, tables: Terminology, setting: dict[str, Any], folder: Path
) -> Terminology:
    """One vocabulary's merged tables, classified. What was found is also written to `folder`.

    Stated edges stay. A release's own inferred edges give way, except those of unsatisfiable
    classes, which would otherwise lie under everything.
    """
    from medkin.kg.reasoners import Ontology, Reasoner
    from medkin.ontology.merge import named_parents
    from medkin.ontology.table_axioms import logic_of

    log.info("Classifying %s", name)
    taxonomy = Reasoner(**setting).classify(Ontology(*logic_of(tables)))
    classes = pl.DataFrame({"iri": taxonomy.iris}).join(
        tables.concepts.select("iri", "id", "active").unique("iri"),
        "iri",
        "left",
        maintain_order="left",
    )
    unnamed = np.flatnonzero(classes["id"].is_null().to_numpy())
    ids = classes["id"].scatter(unnamed, [to_curie(iri) or iri for iri in classes["iri"][unnamed]])
    classes = classes.with_columns(ids, pl.col("active").fill_null(True))

    # Equivalent classes lie under each other, and so count as one concept.
    followers = np.flatnonzero((taxonomy.leader != np.arange(len(ids))) & (taxonomy.leader > 1))
    leaders = taxonomy.leader[followers]
    child = np.concatenate((taxonomy.child, followers, leaders))
    parent = np.concatenate((taxonomy.parent, leaders, followers))
    active = classes["active"].to_numpy()
    kept = active[child] & active[parent]
    edges = pl.DataFrame({"subject": ids[child[kept]], "object": ids[parent[kept]]})

    placed = ids.filter(taxonomy.leader > 1).implode()
    described = tables.axioms.filter(_IN_RF2)
    of_roles = described.filter(
        pl.col("text").str.starts_with("Sub") & pl.col("text").str.contains(r"^\w+PropertyOf")
    )
    subject = pl.col("subject")
    superseded = (
        _IS_A & _IN_RF2 & subject.is_in(placed) & subject.is_in(described["subject"].implode())
    )
    relations = tables.relations.filter(~superseded | subject.is_in(of_roles["subject"].implode()))
    stated = pl.concat(
        [tables.relations.filter(_IS_A, ~pl.col("inferred")), named_parents(described)]
    )
    edges = edges.join(stated.select(_ENDS).unique().with_columns(inferred=False), _ENDS, "left")
    edges = edges.with_columns(pl.col("inferred").fill_null(True)).sort(_ENDS)
    inferred = edges.filter("inferred").select(_ENDS)
    # Not marked as stated, so that the next reasoner run does not take them for axioms.
    added = edges.join(relations.filter(_IS_A), _ENDS, "anti").with_columns(
        vocabulary=pl.lit(name), predicate=pl.lit(IS_A), group=0, inferred=True
    )
    in_use = pl.col("id").is_in(pl.concat([edges["subject"], edges["object"]]).implode())
    undeclared = classes[unnamed].filter(in_use).with_columns(vocabulary=pl.lit(name), label="id")

    inferred.write_parquet(folder / EDGES)
    with (folder / TAXONOMY).open("w", encoding="utf-8") as file:
        file.writelines(taxonomy.lines())
    summary = taxonomy.summary(lambda number: ids[number]) | {"inferred": len(inferred)}
    (folder / SUMMARY).write_text(json.dumps(summary))
    return replace(
        tables,
        concepts=pl.concat([tables.concepts, conform(CONCEPTS, undeclared)]),
        relations=pl.concat([relations, conform(RELATIONS, added)]),
    )


def ontology_of(vocabulary: Vocabulary) -> "Ontology":
    """A vocabulary's axioms as they stand, for the reasoner."""
    from medkin.kg.reasoners import Ontology
    from medkin.ontology.table_axioms import logic_of

    if "ontology" not in vocabulary.cache:
        tables = _logical_tables(vocabulary.stated)
        labels = dict(vocabulary.concepts.select("iri", "label").iter_rows())
        vocabulary.cache["ontology"] = Ontology(*logic_of(tables), labels)
    ontology: Ontology = vocabulary.cache["ontology"]
    return ontology


def _inferred_quads(folder: Path, concepts: pl.DataFrame) -> Iterator[pl.LazyFrame]:
    """The edges that no source states, listed again in their own graph."""
    edges = pl.scan_parquet(folder / EDGES, glob=False)
    for end in _ENDS:
        edges = edges.join(
            concepts.lazy().select(pl.col("id").alias(end), pl.col("iri").alias(f"{end} iri")),
            end,
        )
    yield rdf.quads(edges, rdf.iri("subject iri"), IS_A, rdf.iri("object iri"), GRAPH)


def inference_remarks(vocabulary: Vocabulary) -> list[str]:
    if vocabulary.stated is vocabulary:
        return []
    name, summary = vocabulary.name, json.loads((vocabulary.folder / SUMMARY).read_text())
    if not summary["consistent"]:
        return [f"{name} is inconsistent, so nothing was inferred. `medkin explain` shows why."]
    counts = {
        "unsatisfiable class(es), which keep their parents": len(summary["unsatisfiable"]),
        "axiom(s) that were not fully used": len(summary["unsupported"]),
    }
    return [
        f"{name} has {n:,} {what}. `medkin classify` lists them." for what, n in counts.items() if n
    ]
