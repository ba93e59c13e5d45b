"""The Oxigraph store of a generation: the union of its parts' quads, less those retracted."""

import logging
from collections.abc import Iterable
from pathlib import Path

import polars as pl
import pyoxigraph as ox

from medkin.kg.generation import QUADS, RETRACTED, Draft, Generation, Part, per_generation

# A deletion costs several times a bulk insertion, and leaves its strings in the files.
_MAX_DELETIONS = 100_000
_BULK = 20_000

HAS_BLANK = pl.col("quad").str.contains(r"^_:|^\S+ \S+ _:")

log = logging.getLogger("medkin")


@per_generation
def open_store(generation: Generation) -> ox.Store:
    return ox.Store.read_only(str(generation.folder / "store")) if generation.number else ox.Store()


def quads_of(generation: Generation, parts: Iterable[Part]) -> pl.LazyFrame:
    """The parts' RDF, as one column of N-Quads lines."""
    parts = list(parts)
    retracted = _retracted(generation, parts)
    stated = _scan(generation, parts, QUADS)
    return stated.filter(~_among(retracted)) if retracted else stated


def _retracted(generation: Generation, parts: Iterable[Part]) -> set[str]:
    having = [x for x in parts if (generation.root / "parts" / x.key / RETRACTED).exists()]
    return set(_scan(generation, having, RETRACTED).collect()["quad"])


def _among(quads: Iterable[str]) -> pl.Expr:
    return pl.col("quad").is_in(pl.Series(list(quads), dtype=pl.String).implode())


def _scan(generation: Generation, parts: Iterable[Part], name: str) -> pl.LazyFrame:
    files = [generation.root / "parts" / part.key / name for part in parts]
    return pl.scan_parquet(files, glob=False) if files else pl.LazyFrame(schema={"quad": pl.String})


def write_quads(quads: pl.LazyFrame, path: Path) -> None:
    quads.sink_csv(path, include_header=False, quote_style="never")


def write_store(draft: Draft, folder: Path) -> None:
    """Make the draft's store: from a copy of the last one where little is taken away."""
    old, new = set(draft.base.manifest.parts.values()), set(draft.manifest.parts.values())
    gone = None
    if not _starts_afresh(draft):
        was_hidden, hidden = _retracted(draft, old), _retracted(draft, new)
        gone = _deletions(draft, old - new, new, was_hidden, hidden)
    if gone is None:
        added = quads_of(draft, new)
    else:
        open_store(draft.base).backup(folder)
        added = _scan(draft, new - old, QUADS)
        if old - new:
            added = added.join(_scan(draft, old - new, QUADS), on="quad", how="anti")
        if restored := was_hidden - hidden:
            added = pl.concat([added, _scan(draft, new, QUADS).filter(_among(restored))])
        added = added.filter(~_among(hidden)) if hidden else added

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


def _deletions(
    draft: Draft, dropped: set[Part], parts: set[Part], was_hidden: set[str], hidden: set[str]
) -> list[str] | None:
    """The quads that no longer hold, or None if the store has to be rebuilt."""
    before = _scan(draft, dropped, QUADS)
    turned = pl.LazyFrame({"quad": list(hidden ^ was_hidden)}, {"quad": pl.String})
    # The store renames blank nodes on each load, so their triples can be neither found nor joined.
    if pl.concat([before, turned]).select(HAS_BLANK.any()).collect().item():
        return None
    fresh = parts - set(draft.base.manifest.parts.values())
    gone = before.join(_scan(draft, fresh, QUADS), on="quad", how="anti").head(_MAX_DELETIONS + 1)
    candidates = set(gone.collect()["quad"])
    if len(candidates) > _MAX_DELETIONS:
        return None
    if candidates:
        still = _scan(draft, parts - fresh, QUADS).filter(_among(candidates))
        candidates -= set(still.collect()["quad"])
    return list(candidates | (hidden - was_hidden))


def _starts_afresh(draft: Draft) -> bool:
    """Whether the last store is missing, is not to be trusted, or holds records that must go."""
    if not draft.base.number or draft.manifest.lineage != draft.base.manifest.lineage:
        return True
    keys = {source.key for source in draft.manifest.sources}
    return any(s.key not in keys and "patients" in s.rows for s in draft.base.manifest.sources)
