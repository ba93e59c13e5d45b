"""Writing a workspace's content to files."""

import gzip
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, cast

import pyoxigraph as ox

from medkin.kg.sparql import prefixes
from medkin.kg.storage import Storage
from medkin.kg.store import quads_of, write_quads
from medkin.ontology.errors import FileError
from medkin.ontology.files import replacing
from medkin.results import Result

_RDF_FORMATS = {
    ".ttl": ox.RdfFormat.TURTLE,
    ".nt": ox.RdfFormat.N_TRIPLES,
    ".nq": ox.RdfFormat.N_QUADS,
    ".trig": ox.RdfFormat.TRIG,
    ".rdf": ox.RdfFormat.RDF_XML,
    ".owl": ox.RdfFormat.RDF_XML,
    ".jsonld": ox.RdfFormat.JSON_LD,
}


@dataclass(frozen=True)
class Exported(Result):
    path: str
    content: str
    rows: int  # triples, patients or trials


def export_rdf(ws: Storage, path: str | os.PathLike[str], *, patients: bool = False) -> Exported:
    """Write the graph in the RDF syntax that the suffix names, with patients only if asked."""
    target = Path(path)
    format = _RDF_FORMATS.get(Path(target.name.lower().removesuffix(".gz")).suffix)
    if format is None:
        raise FileError(target, f"needs one of these suffixes: {', '.join(_RDF_FORMATS)}.")
    generation = ws.current()
    parts = [part for part in generation.manifest.parts.values() if patients or not part.private]
    # From the parts, because the store rewrites literals such as "0001300"^^xsd:integer.
    lines = quads_of(generation, parts).unique().sort("quad")
    with replacing(target) as staged, TemporaryDirectory(dir=target.parent) as scratch:
        source = Path(scratch, "quads.nq")
        write_quads(lines, source)
        written = 0

        def quads() -> Iterator[ox.Quad]:
            nonlocal written
            for quad in ox.parse(path=source, lenient=True):
                if format.supports_datasets or quad.graph_name == ox.DefaultGraph():
                    written += 1
                    yield quad

        with (gzip.open if target.suffix.lower() == ".gz" else open)(staged, "wb") as out:
            ox.serialize(quads(), cast(IO[bytes], out), format, prefixes=prefixes(generation))
    return Exported(
        str(target), "RDF with patients" if patients else "RDF without patients", written
    )
