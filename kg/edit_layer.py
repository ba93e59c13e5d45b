"""The parts that the journal gives: it is replayed over the releases whenever either changes."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import astuple
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import polars as pl

from medkin.kg import rdf
from medkin.kg.bridge import Bridge, links_folder
from medkin.kg.concept_graph import iris_in, mapping_quads, replace_quads
from medkin.kg.folders import fingerprint
from medkin.kg.generation import Draft, Generation
from medkin.kg.journal import KEPT, ChangeSet, read_journal, undone_by
from medkin.kg.layers import add_layer, write_layer
from medkin.kg.vocabularies import Vocabulary, layered, releases
from medkin.ontology.tables import TRIPLES, Terminology, conform
from medkin.reasoning.routes import both_ways

if TYPE_CHECKING:
    from medkin.kg.editor import Editor
    from medkin.kg.statements import Statement

GRAPH = "mk:history"


class Lapse(NamedTuple):
    """A statement in force that changes nothing in the releases now loaded."""

    change: int
    place: int  # in its change set
    statement: str
    holds: bool  # its result is there anyway
    cause: str

    def __str__(self) -> str:
        return f"Change set {self.change}: `{self.statement}` no longer applies. {self.cause}"


class Replay(NamedTuple):
    editor: "Editor"
    lapses: list[Lapse]
    changed: dict[int, list[str]]  # the concepts and codes that each change set touched


def replay(
    generation: Generation, journal: list[ChangeSet], coming: Iterable["Statement"] = ()
) -> Replay:
    """Apply the change sets in force, with an editor that is ready for the `coming` statements."""
    from medkin.kg.descriptions import Holds
    from medkin.kg.editor import Editor
    from medkin.kg.statements import parse_line

    undone = undone_by(journal)
    parsed = {
        change.id: [each for line in change.statements for each in parse_line(line)]
        for change in journal
        if change.id not in undone
    }
    done = Replay(Editor(generation), [], {})
    done.editor.prepare([*coming, *(each for statements in parsed.values() for each in statements)])
    for id, statements in parsed.items():
        mark = done.editor.mark()
        for place, (statement, refusal) in enumerate(done.editor.apply(statements)):
            if refusal:
                done.lapses.append(
                    Lapse(id, place, str(statement), isinstance(refusal, Holds), str(refusal))
                )
        done.changed[id] = done.editor.changed_since(mark)
    return done


def lapses(generation: Generation) -> list[Lapse]:
    if "edits" not in generation.manifest.parts:
        return []
    return [
        Lapse(*each) for each in json.loads((generation.part("edits") / "lapses.json").read_text())
    ]


def derive_edits(draft: Draft) -> None:
    if KEPT not in draft.manifest.kept:
        return
    loaded = releases(draft)
    links = links_folder(draft, "links")
    under = [each.folder.name for each in loaded.values()]
    inputs = [draft.manifest.kept[KEPT], under, links and links.name]
    folder = draft.derive("edits", inputs, partial(_replay, draft))
    # Keyed by what they hold, so that an edit of one vocabulary leaves the others' caches alone.
    keys = json.loads((folder / "keys.json").read_text())
    for name, key in keys["vocabularies"].items():
        add_layer(draft, "edited", loaded[name], key, partial(_layer, loaded[name], folder / key))
    if keys["links"]:
        inputs = [links and links.name, under, keys["links"]]
        draft.derive("links-edited", inputs, partial(_links, draft, folder))


def _replay(draft: Draft, folder: Path) -> Iterator[pl.LazyFrame]:
    journal = read_journal(draft)
    editor, lapsed, changed = replay(draft, journal)
    (folder / "lapses.json").write_text(json.dumps(lapsed))
    keys = {"vocabularies": _write_entries(editor, folder), "links": _write_links(editor, folder)}
    (folder / "keys.json").write_text(json.dumps(keys))
    nodes = {
        id: row["iri"] for ids in changed.values() for id in ids if (row := editor.concept(id))
    }
    influenced = [
        (change, nodes[id]) for change, ids in changed.items() for id in ids if id in nodes
    ]
    return _provenance(journal, influenced)


def _write_entries(editor: "Editor", folder: Path) -> dict[str, str]:
    rows: dict[str, dict[str, list[object]]] = defaultdict(lambda: defaultdict(list))
    for id, entry in sorted(editor.entries.items()):
        if entry != (released := editor.released(id)):
            mine, before = rows[entry.concept["vocabulary"]], released.triples if released else ()
            mine["concepts"].append(entry.concept)
            mine["terms"] += entry.terms
            mine["relations"] += entry.relations
            mine["axioms"] += entry.axioms
            mine["triples"] += sorted(set(entry.triples) - set(before))
            mine["retracted"] += sorted(set(before) - set(entry.triples))
    keys = {name: fingerprint(tables) for name, tables in rows.items()}
    for name, tables in rows.items():
        (folder / keys[name]).write_text(json.dumps(tables))
    return keys


def _layer(release: Vocabulary, rows: Path, folder: Path) -> list[pl.LazyFrame]:
    tables = json.loads(rows.read_text())
    triples, retracted = (
        pl.DataFrame(tables.pop(name), TRIPLES, orient="row") for name in ("triples", "retracted")
    )
    write_layer(
        folder, release, Terminology(**tables, triples=triples), conform(TRIPLES, retracted)
    )
    return []


def _write_links(editor: "Editor", folder: Path) -> str | None:
    links = {
        code: [astuple(link) for link in links]
        for code, links in sorted(editor.links.items())
        if set(links) != set(editor.released_mappings(code))
    }
    (folder / "links.json").write_text(json.dumps(links))
    created = {id: x.concept["iri"] for id, x in editor.entries.items() if not editor.released(id)}
    return fingerprint(links, created) if links else None


def _links(draft: Draft, edits: Path, folder: Path) -> list[pl.LazyFrame]:
    links = json.loads((edits / "links.json").read_text())
    released = Bridge({}, links_folder(draft, "links")).links.table
    new = pl.DataFrame([x for each in links.values() for x in each], released.schema, orient="row")
    replaced = pl.when("reversed").then("object").otherwise("subject").is_in(list(links))
    table = released.filter(~replaced).merge_sorted(both_ways(new.drop("reversed")), "subject")
    table.rechunk().write_ipc(folder / "links.arrow")
    before = releases(draft)
    after = [layered(draft, name) for name in before]
    return replace_quads(
        folder,
        [mapping_quads(released.filter(replaced), partial(iris_in, before.values()))],
        [mapping_quads(new, partial(iris_in, after))],
    )


def _provenance(
    journal: list[ChangeSet], influenced: Iterable[tuple[int, str]]
) -> Iterator[pl.LazyFrame]:
    def change(column: str) -> pl.Expr:
        return rdf.iri(rdf.node_iri("change", "") + pl.col(column).cast(pl.String))

    rows = pl.DataFrame(map(vars, journal), infer_schema_length=None)
    rows = rows.with_columns(
        pl.col("reason").cast(pl.String),
        pl.col("statements").cast(pl.List(pl.String)),
        agent=rdf.node_iris("author", ids=rows["author"]),
    )
    node, agent, time = change("id"), rdf.iri("agent"), rdf.typed("time", "dateTime")
    edges = pl.DataFrame(list(influenced), {"id": pl.Int64, "iri": pl.String}, orient="row")
    for table, subject, predicate, value in [
        (rows, node, "rdf:type", rdf.name("prov:Activity")),
        (rows, node, "prov:startedAtTime", time),
        (rows, node, "prov:endedAtTime", time),
        (rows, node, "prov:wasAssociatedWith", agent),
        (rows, node, "rdfs:comment", rdf.text("reason")),
        (rows, node, "mk:undoes", change("undoes")),
        (rows.explode("statements"), node, "mk:statement", rdf.text("statements")),
        (rows, agent, "rdf:type", rdf.name("prov:Agent")),
        (rows, agent, "rdfs:label", rdf.text("author")),
        (edges, node, "prov:influenced", rdf.iri("iri")),
    ]:
        yield rdf.quads(table, subject, predicate, value, GRAPH).unique()
