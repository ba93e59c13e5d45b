"""Writing a layer: new rows for some of a vocabulary's concepts, and what follows from them."""

import json
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from medkin.kg.generation import Draft
from medkin.kg.vocabularies import LAYERED, Vocabulary, layered, write_structure
from medkin.ontology.tables import IS_A, TRIPLES, Terminology, conform

_IS_A = pl.col("predicate") == IS_A


def rows_of(vocabulary: Vocabulary, ids: pl.Series, *names: str) -> Terminology:
    """Some concepts, with their rows in the named tables, or in all that a layer holds."""
    wanted = ids.implode()
    names = names or tuple(LAYERED)
    scans = [vocabulary.table(name).filter(pl.col(LAYERED[name]).is_in(wanted)) for name in names]
    tables: dict[str, Any] = dict(zip(names, pl.collect_all(scans), strict=True))
    numbers = np.unique(vocabulary.number_all(ids))
    return Terminology(concepts=vocabulary.concepts[numbers[numbers >= 0]], **tables)


def reparented(base: Vocabulary, whole: Terminology) -> Terminology:
    """The concepts of `whole` that `base` lacks or gives other parents, with their relations."""
    ends = ["subject", "object"]
    old = base.table("relations").filter(_IS_A).select(ends).collect()
    new = whole.relations.filter(_IS_A).select(ends)
    moved = [a.join(b, on=ends, how="anti")["subject"] for a, b in ((old, new), (new, old))]
    added = whole.concepts.join(base.concepts, on="id", how="anti")["id"]
    ids = pl.concat([*moved, added]).implode()
    return Terminology(
        concepts=whole.concepts.filter(pl.col("id").is_in(ids)),
        relations=whole.relations.filter(pl.col("subject").is_in(ids)),
    )


def write_layer(
    folder: Path, base: Vocabulary, rows: Terminology, retracted: pl.DataFrame | None = None
) -> None:
    """`rows` replace all that `base` has on their concepts. Their triples are added to its own."""
    rows.concepts.sort("id").rechunk().write_ipc(folder / "concepts.arrow")
    tables = {name: getattr(rows, name) for name in (*LAYERED, "triples")}
    tables["retracted-triples"] = conform(TRIPLES) if retracted is None else retracted
    for name, table in tables.items():
        table.write_parquet(folder / f"{name}.parquet")

    old = rows_of(base, rows.concepts["id"])

    def difference(view: Callable[[Terminology], pl.DataFrame]) -> list[int]:
        before, after = (set(view(each).hash_rows()) for each in (old, rows))
        return sorted(before ^ after)

    present = difference(lambda each: each.concepts.select("id", "iri", "active"))
    triples = pl.concat([rows.triples, tables["retracted-triples"]])
    changes = {
        "structure": present
        + difference(lambda each: each.relations.filter(_IS_A).select("subject", "object")),
        "wording": present
        + difference(lambda each: each.concepts.select("id", "label"))
        + difference(lambda each: each.terms),
        "logic": present
        + difference(lambda each: each.relations)
        + difference(lambda each: each.axioms)
        + sorted(triples.filter(~pl.col("object").str.starts_with('"')).hash_rows()),
    }
    (folder / "changes.json").write_text(json.dumps(changes))


def add_layer(
    draft: Draft,
    layer: str,
    base: Vocabulary,
    inputs: object,
    build: Callable[[Path], Iterable[pl.LazyFrame]],
) -> None:
    """Put a layer on `base`. `build` calls `write_layer`, and gives any quads of its own."""
    folder = draft.derive(f"{layer}/{base.name}", [base.folder.name, inputs], build)
    changes = json.loads((folder / "changes.json").read_text())
    for kind, under in (("wording", base.wording), ("logic", base.logic)):
        if changes[kind]:
            draft.derive(f"{layer}-{kind}/{base.name}", [under.name, changes[kind]], lambda _: [])
    if changes["structure"]:
        inputs = [base.structure.name, changes["structure"]]
        draft.derive(f"{layer}-structure/{base.name}", inputs, partial(_restructure, draft, base))


def _restructure(draft: Draft, base: Vocabulary, folder: Path) -> list[pl.LazyFrame]:
    top = layered(draft, base.name)
    child, parent = top.renumbered[base.is_a.owners()], top.renumbered[base.is_a.items]
    kept = ~np.isin(child, top.number_all(top.own["id"]), kind="table")
    edges = top.scan("relations").filter(_IS_A).collect()
    child = np.concatenate((child[kept], top.number_all(edges["subject"])))
    parent = np.concatenate((parent[kept], top.number_all(edges["object"])))
    write_structure(folder, top.concepts, child, parent)
    return []
