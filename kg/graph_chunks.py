"""The graph cut into N-Triples documents that another store can take one at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

# A fourth term. An IRI has no space or quote, so the end of a literal never passes for one.
_NAMED = r'^(\S+ \S+ .*\S) <([^\s"]*)> \.$'
_QUAD = pl.col("quad")
_GRAPH = _QUAD.str.extract(_NAMED, 2).fill_null("")
_BLANKS = (" " + _QUAD.str.extract(r'^([^"]*)')).str.extract_all(r" _:\S+")


class Chunk(NamedTuple):
    text: bytes
    end: int  # how many of its graph's lines have been given, with these
    blanks: bool  # sent twice, its blank nodes would be there twice


def graph_sizes(quads: pl.LazyFrame) -> dict[str, int]:
    """The lines of each graph, by its IRI. The default graph, "", is first."""
    counts = quads.group_by(graph=_GRAPH).len().sort("graph")
    return dict(counts.collect(engine="streaming").iter_rows())


def chunks(quads: pl.LazyFrame, graph: str, size: int, start: int = 0) -> Iterator[Chunk]:
    """One graph's lines from number `start` on, in chunks of about `size` bytes.

    A blank node's label holds within one document, so triples that blank nodes join stay
    together, however many they are. They all come first, and `start` is 0 or past them.
    """
    lines = quads.filter(graph == _GRAPH).select(
        line=_QUAD.str.replace(_NAMED, "$1 .") if graph else _QUAD, blanks=_BLANKS
    )
    has_blanks = pl.col("blanks").list.len() > 0
    joined = lines.filter(has_blanks).collect(engine="streaming")
    done = max(start, joined.height)
    if not start and joined.height:
        yield from _cut(_in_clumps(joined), size, 0, blanks=True)
    ground = lines.filter(~has_blanks).select("line").slice(done - joined.height)
    for batch in ground.collect_batches(chunk_size=200_000, maintain_order=True):
        yield from _cut(batch.with_row_index("clump"), size, done, blanks=False)
        done += batch.height


def _in_clumps(lines: pl.DataFrame) -> pl.DataFrame:
    """The lines in the order of `clump`, which is the same for all that blank nodes connect."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    uses = lines.with_row_index().explode("blanks")
    ends = uses["index"].to_numpy(), uses["blanks"].rank("dense").to_numpy() + lines.height - 1
    count = int(ends[1].max()) + 1
    links = coo_array((np.ones(uses.height, bool), ends), (count, count))
    clumps = connected_components(links, directed=False)[1][: lines.height]
    return lines.with_columns(clump=clumps).sort("clump", maintain_order=True)


def _cut(lines: pl.DataFrame, size: int, done: int, *, blanks: bool) -> Iterator[Chunk]:
    length = pl.col("line").str.len_bytes().cast(pl.Int64) + 1
    placed = lines.with_columns(before=length.cum_sum() - length)
    chunk = pl.col("before").min().over("clump") // size
    for part in placed.select("line", chunk=chunk).partition_by("chunk"):
        done += part.height
        yield Chunk(part["line"].str.join("\n").item().encode() + b"\n", done, blanks)
