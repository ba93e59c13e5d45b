"""SPARQL Update: what an update would do to the graph, said in the edit language."""

from itertools import islice
from pathlib import Path

import pyoxigraph as ox

from medkin.functions import Functions
from medkin.kg.generation import Generation
from medkin.kg.sparql import run_query
from medkin.kg.statements import MAX_STATEMENTS, Statement
from medkin.kg.store import open_store
from medkin.kg.update_statements import as_stored, statements_for
from medkin.kg.update_text import operations
from medkin.ontology.errors import InputError


def plan(generation: Generation, update: str, scratch: Path) -> tuple[list[Statement], list[str]]:
    """The statements with the update's net effect, and any warnings. It may run in a worker."""
    store, functions = open_store(generation), Functions(generation)
    copy: ox.Store | None = None  # for a WHERE clause that has to see the operations before it
    present: dict[ox.Triple, bool] = {}

    def triples(queries: list[str]) -> list[ox.Triple]:
        found: list[ox.Triple] = []
        for query in queries:
            answer = run_query(generation, query, functions.table(), store=copy)
            try:
                assert isinstance(answer, ox.QueryTriples)
                found += islice(answer, MAX_STATEMENTS + 1)
            except (OSError, RuntimeError) as error:
                raise InputError(f"The update cannot be run: {error}") from None
            finally:
                del answer  # a traceback could carry it to another thread
        if len(found) + len(present) > MAX_STATEMENTS:
            raise InputError(f"An update may touch at most {MAX_STATEMENTS:,} triples.")
        return found

    written: dict[ox.Triple, ox.Triple] = {}
    for deletes, inserts, reads, load in operations(update):
        if reads and present:
            if copy is None:
                store.backup(scratch / "store")
                copy = ox.Store(scratch / "store")
            for triple, there in present.items():
                (copy.add if there else copy.remove)(ox.Quad(*triple))
        gone, come = triples(deletes), _fetched(load) if load else triples(inserts)
        stored = as_stored(come)
        written |= zip(stored, come, strict=True)
        present |= dict.fromkeys(as_stored(gone), False) | dict.fromkeys(stored, True)
    changed = [each for each, there in present.items() if there != (ox.Quad(*each) in store)]
    removed = [each for each in changed if not present[each]]
    added = [written[each] for each in changed if present[each]]
    return statements_for(generation, removed, added), functions.finish()


def _fetched(load: str) -> list[ox.Triple]:
    document = ox.Store()
    try:
        document.update(load)  # its client follows no redirect, so it stays on the listed host
    except (OSError, RuntimeError, SyntaxError, ValueError) as error:
        raise InputError(f"LOAD failed: {str(error)[:200]}") from None
    if len(document) > MAX_STATEMENTS:
        raise InputError(f"An update may touch at most {MAX_STATEMENTS:,} triples.")
    return [quad.triple for quad in document]
