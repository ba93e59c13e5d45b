"""The Oxigraph store of a generation: the union of its parts' quads."""

import logging
from collections.abc import Iterable
from pathlib import Path

import polars as pl
import pyoxigraph as ox

from medkin.kg.generation import QUADS, Draft, Generation, Part, per_generation

# A deletion costs several times a bulk insertion, and leaves its strings in the files.
_MAX_DELETIONS = 100_000
_BULK = 20_000

log = logging.getLogger("medkin")


@per_generation
def open_store(generation: Generation) -> ox.Store:
    return ox.Store.read_only(str(generation.folder / "store")) if generation.number else ox.Store()


def quads_of(generation: Generation, parts: Iterable[Part]) -> pl.LazyFrame:
    """The parts' RDF, as one column of N-Quads lines."""
    files = [generation.root / "parts" / part.key / QUADS for part in parts]
    return pl.scan_parquet(files, glob=False) if files else pl.LazyFrame(schema={"quad": pl.String})


def write_quads(quads: pl.LazyFrame, path: Path) -> None:
    quads.sink_csv(path, include_header=False, quote_style="never")


def write_store(draft: Draft, folder: Path) -> None:
    """Make the draft's store: from a copy of the last one where little is taken away."""
    old, new = set(draft.base.manifest.parts.values()), set(draft.manifest.parts.values())
    gone = _deletions(draft, old - new, new) if draft.base.number else None
    if gone is None:
        added = quads_of(draft, new)
    else:
        open_store(draft.base).backup(folder)
        added = quads_of(draft, new - old)
        if old - new:
            added = added.join(quads_of(draft, old - new), on="quad", how="anti")

    store = ox.Store(folder)
    for quad in ox.parse("\n".join(gone or ()), ox.RdfFormat.N_QUADS, lenient=True):
        store.remove(quad)
    path = draft.scratch / "added.nq"
    write_quads(added, path)
    # A bulk load leaves a set of files for every read to search, so small writes avoid it.
    if path.stat().st_size > 100 * _BULK:
        log.info("Indexing %s MB of triples", f"{path.stat().st_size / 1e6:,.0f}")
        store.bulk_load(path=path, lenient=True)
    else:
        store.load(path=path, lenient=True)
    store.flush()


def _deletions(draft: Draft, dropped: set[Part], parts: set[Part]) -> list[str] | None:
    """The quads that no part states any more, or None if the store has to be rebuilt."""
    before = quads_of(draft, dropped)
    # The store renames blank nodes on each load, so their triples can be neither found nor joined.
    if before.select(pl.col("quad").str.contains(r"^_:|^\S+ \S+ _:").any()).collect().item():
        return None
    if _erases_records(draft):
        return None
    fresh = parts - set(draft.base.manifest.parts.values())
    gone = before.join(quads_of(draft, fresh), on="quad", how="anti").head(_MAX_DELETIONS + 1)
    candidates = gone.collect()["quad"]
    if len(candidates) > _MAX_DELETIONS:
        return None
    if candidates.is_empty():
        return []
    still = quads_of(draft, parts - fresh).filter(pl.col("quad").is_in(candidates.implode()))
    return list(set(candidates) - set(still.collect()["quad"]))


def _erases_records(draft: Draft) -> bool:
    keys = {source.key for source in draft.manifest.sources}
    return any(s.key not in keys and "patients" in s.rows for s in draft.base.manifest.sources)
