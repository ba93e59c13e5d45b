"""Sending the graph to an outside SPARQL store."""

import fcntl
import json
import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl
import pyoxigraph as ox

from medkin.kg import audit
from medkin.kg.folders import fingerprint
from medkin.kg.graph_chunks import chunks, graph_sizes
from medkin.kg.storage import Storage
from medkin.kg.store import quads_of
from medkin.ontology.errors import ConflictError, InputError, RemoteError, StorageError
from medkin.ontology.files import replacing
from medkin.ontology.identifiers import MK, to_iri
from medkin.results import Result, check_count

if TYPE_CHECKING:
    from medkin.kg.graph_store import GraphStore

GRAPH = f"{MK}graph"
_COMMENT = to_iri("rdfs:comment")

log = logging.getLogger("medkin")


@dataclass(frozen=True)
class Published(Result):
    store: str
    graphs: dict[str, int]  # the triples of each, by its name in the store
    patients: bool
    resumed: int  # triples that an interrupted run had sent


@dataclass
class _Progress:
    """What a workspace has put in one store under one name. It says nothing of any patient."""

    sent: dict[str, int] = field(default_factory=dict)  # lines that are safely in each graph
    unfinished: str | None = None  # what an interrupted run was sending

    def save(self, path: Path) -> None:
        with replacing(path) as staged:
            staged.write_text(json.dumps(asdict(self)))


def publish(
    ws: Storage,
    url: str,
    *,
    graph: str = GRAPH,
    patients: bool = False,
    replace: bool = False,
    chunk_kb: int = 2000,
    allow_http: bool = False,
) -> Published:
    """Make `graph`, at a Graph Store Protocol address, equal to the workspace's graph.

    The same call carries on after an interruption. `replace` starts afresh, and overwrites a
    graph that this workspace did not publish. Credentials come from the environment.
    """
    from medkin.kg.graph_store import GraphStore

    size, generation = 1000 * check_count(chunk_kb, "chunk_kb"), ws.current()
    parts = [part for part in generation.manifest.parts.values() if patients or not part.private]
    patients = any(part.private for part in parts)
    quads = quads_of(generation, parts)
    with closing(GraphStore(url, allow_http=allow_http)) as store:
        if patients:
            store.check_private("the patients")
        if not (sizes := graph_sizes(quads)):
            raise InputError("There is nothing to publish: load something, or add --patients.")
        names = {own: _name_in_store(own, graph) for own in sizes}
        basis = fingerprint(generation.number, [part.key for part in parts])
        with _progress(ws, url, graph) as (progress, path):
            # It shows that a store has not been emptied since, without reading the large graph.
            marker = f"{MK}publishing:{fingerprint(graph)}"
            if not store.holds(marker) or progress.unfinished != basis or replace:
                progress = _Progress(_claim(store, progress, list(names.values()), replace), basis)
                progress.save(path)
                store.send(marker, f'<{marker}> <{_COMMENT}> "Unfinished" .'.encode(), replace=True)
            resumed = sum(progress.sent.values())
            what = "graph with patients" if patients else "graph without patients"
            audit.record(ws.path, [audit.event(ws.caller, "published", what, store.address)])
            try:
                for own, name in names.items():
                    for sent in _send(store, quads, own, name, size, progress.sent[name]):
                        progress.sent[name] = sent
                        progress.save(path)
                        log.info("%s: %s of %s triples sent", name, f"{sent:,}", f"{sizes[own]:,}")
                store.delete(marker)
            except RemoteError as error:
                raise RemoteError(f"{error} The same command resumes.") from None
            progress.unfinished = None
            progress.save(path)
    return Published(store.address, progress.sent, patients, resumed)


def _name_in_store(own: str, graph: str) -> str:
    """A named graph keeps its IRI, unless a chosen `graph` sets this workspace apart."""
    if graph in (GRAPH, "default"):
        return own or graph
    try:
        ox.NamedNode(graph)
    except ValueError:
        raise InputError(f"--graph takes an IRI or `default`, not {graph[:200]!r}.") from None
    return f"{graph.rstrip('/')}/{own.removeprefix(MK)}" if own else graph


@contextmanager
def _progress(ws: Storage, url: str, graph: str) -> Iterator[tuple[_Progress, Path]]:
    path = ws.path / "published" / f"{fingerprint(url.strip(), graph)}.json"
    try:
        path.parent.mkdir(exist_ok=True)
        with path.with_suffix(".lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            yield _Progress(**json.loads(path.read_text()) if path.exists() else {}), path
    except BlockingIOError:
        raise ConflictError("This workspace is being published there already.") from None
    except OSError as error:
        raise StorageError(f"Could not record the progress in {ws.path}: {error}") from None


def _claim(store: "GraphStore", last: _Progress, names: list[str], replace: bool) -> dict[str, int]:
    """Check that the graphs are this workspace's to fill, and delete those that it has lost."""
    for name in names:
        if not replace and name not in last.sent and store.holds(name):
            raise ConflictError(
                f"{store.address} has a graph {name} that this workspace did not publish. "
                "Choose another --graph, or add --replace to overwrite it."
            )
    for name in last.sent.keys() - set(names):
        store.delete(name)
    return dict.fromkeys(names, 0)


def _send(
    store: "GraphStore", quads: pl.LazyFrame, own: str, name: str, size: int, start: int
) -> Iterator[int]:
    """Send a graph from line `start` on, and give each line that a later run could start from.

    A chunk whose answer is lost may have been stored or not, so a run can start only at one that
    is harmless to repeat: one with no blank nodes, or the first, which replaces the graph.
    """
    sent = start
    for chunk in chunks(quads, own, size, start):
        if sent and not chunk.blanks:
            yield sent
        elif sent:
            log.info("%s: %s triples with blank nodes sent", name, f"{sent:,}")
        store.send(name, chunk.text, replace=not sent)
        sent = chunk.end
    yield sent
