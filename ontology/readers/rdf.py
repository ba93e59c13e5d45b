"""OWL and SKOS in RDF/XML, Turtle and N-Triples. Imports are never fetched."""

import re
from hashlib import sha256
from urllib.parse import quote

import polars as pl
import pyoxigraph as ox
from lxml import etree

from medkin.ontology.errors import FileError
from medkin.ontology.files import File
from medkin.ontology.readers.common import run_xml_parser, xml_root
from medkin.ontology.readers.owl import interpret
from medkin.ontology.tables import TRIPLES, Terminology

KIND = "rdf"

_START = rb"(?:\xef\xbb\xbf)?(?:\s|#.*\n)*+"
_TURTLE = re.compile(_START + rb"(?:@prefix|@base|(?i:prefix)\s+[\w.-]*:\s*<|<\w+:[^>\s]+>\s+[<a])")
_FUNCTIONAL = re.compile(_START + rb"(?:Prefix|Ontology)\s*\(")
_MANCHESTER = re.compile(_START + rb"(?:Prefix|Ontology):")
_SUFFIXES = (".owl", ".rdf", ".rdfs", ".ttl", ".nt", ".n3", ".skos")


def claim(files: list[File]) -> list[File]:
    return [
        file
        for file in files
        if xml_root(file) == "RDF"
        or _TURTLE.match(file.head)
        or (file.suffix in _SUFFIXES and not _FUNCTIONAL.match(file.head))
    ]


def read(files: list[File]) -> Terminology:
    return Terminology.concat(interpret(file, *_parse(file)) for file in files)


def _parse(file: File) -> tuple[pl.DataFrame, dict[str, str]]:
    """The file's triples, as written, and the prefixes that it declares."""
    content = file.read().removeprefix(b"\xef\xbb\xbf")
    if not content.strip():
        raise FileError(file, "is empty.")
    if _MANCHESTER.match(file.head):
        raise FileError(file, "is in Manchester syntax. Save it as RDF/XML or Turtle.")
    is_xml = content.lstrip().startswith((b"<?xml", b"<!")) or xml_root(file)
    syntax = ox.RdfFormat.RDF_XML if is_xml else ox.RdfFormat.TURTLE
    plain = _plain_xml(file, content) if is_xml else content
    parser = ox.parse(plain, syntax, base_iri=f"file:///{quote(file.basename)}")
    try:
        written = ox.serialize(parser, format=ox.RdfFormat.N_TRIPLES)
    except SyntaxError as error:
        cause = f"is truncated or is not valid {syntax.name} ({error.msg})."
        raise FileError(file, cause, error.lineno if plain is content else None) from None
    if not written:
        raise FileError(file, "holds no triples.")
    rows = pl.read_csv(
        written, has_header=False, separator="\t", quote_char=None, infer_schema=False
    )
    terms = rows.to_series().str.strip_suffix(" .").str.splitn(" ", 3)
    triples = terms.struct.rename_fields(list(TRIPLES)).struct.unnest()
    return _relabelled(triples, sha256(content).hexdigest()[:12]), dict(parser.prefixes)


class _Discard:
    """A parser target that builds nothing."""

    def close(self) -> None:
        pass


def _plain_xml(file: File, content: bytes) -> bytes:
    """Well-formed UTF-8 with no entities, since Oxigraph would expand those without limit."""
    if b"<!ENTITY" in content or re.match(rb"""<\?xml[^>]*encoding=["'](?!(?i:utf-8))""", content):
        return bytes(etree.tostring(run_xml_parser(file, content), encoding="utf-8"))
    run_xml_parser(file, content, _Discard())
    return content


def _relabelled(triples: pl.DataFrame, digest: str) -> pl.DataFrame:
    """Number blank nodes in order of appearance, in place of the parser's random labels."""
    ends = pl.concat([triples["subject"], triples["object"]])
    blanks = ends.filter(ends.str.starts_with("_:")).unique(maintain_order=True)
    labels = f"_:f{digest}n" + pl.int_range(len(blanks), eager=True).cast(pl.String)
    relabelled = triples.with_columns(pl.col("subject", "object").replace(blanks, labels))
    return relabelled.unique(maintain_order=True)
