"""Fetching what the user names by URL: a file, or the classes at a SPARQL endpoint."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPException
from pathlib import Path
from tempfile import mkdtemp
from typing import Any
from urllib.error import HTTPError
from urllib.parse import unquote, urlsplit
from urllib.request import Request, urlopen

import orjson
import pyoxigraph as ox
from SPARQLWrapper import JSON, SPARQLWrapper
from SPARQLWrapper.SPARQLExceptions import SPARQLWrapperException

from medkin.ontology.errors import FileError
from medkin.ontology.identifiers import NAMESPACES

MAX_BYTES = 8 << 30
TIMEOUT = 60  # seconds of silence
PAGE = 10_000  # rows; most public endpoints give no more at once

log = logging.getLogger("medkin")

_PREFIXES = "".join(f"PREFIX {x}: <{NAMESPACES[x]}> " for x in ("owl", "rdfs", "skos"))
_CLASSES = """{ SELECT DISTINCT ?s {
    { VALUES ?kind { owl:Class rdfs:Class skos:Concept owl:Ontology skos:ConceptScheme }
      ?s a ?kind }
    UNION { ?s rdfs:subClassOf|skos:broader|skos:narrower [] }
    FILTER isIRI(?s) } }"""
# A blank node's label holds for one page only, so restrictions are asked for whole.
_STATEMENTS = _CLASSES + " ?s ?p ?o FILTER (!isBlank(?o))"
_RESTRICTIONS = """?s rdfs:subClassOf [ owl:onProperty ?p ; owl:someValuesFrom ?o ]
    FILTER (isIRI(?s) && isIRI(?p) && isIRI(?o))"""


def fetch(url: str, folder: Path, *, endpoint: bool = False) -> Path:
    """A new file under `folder`. The usual addresses of SPARQL endpoints need no `endpoint`."""
    with _failures(url):
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise FileError(url, "is not an http or https URL.")
        if parts.username is not None:  # a source's URL is stored, and shown
            cause = "the URL holds a user name or password. Download the file, and load that."
            raise FileError(parts.hostname, cause)
        usual = re.search(r"/(?:sparql|query|repositories/[^/]+)/?$", parts.path, re.IGNORECASE)
        name = re.sub(r"[^\w.-]", "_", unquote(parts.path.rstrip("/").rpartition("/")[2]))
        name = name.lstrip(".")[-100:] or "download"
        home = Path(mkdtemp(dir=folder))
        if endpoint or (usual and "query=" not in parts.query):
            return _read_endpoint(url, home / f"{name}.nt")
        return _download(url, home / name)


def _download(url: str, path: Path) -> Path:
    log.info("Downloading %s", url)
    request = Request(url, headers={"User-Agent": "medkin"})
    with urlopen(request, timeout=TIMEOUT) as response, path.open("wb") as copy:
        promised = int(response.headers.get("Content-Length") or 0)
        _check_size(url, promised)
        while chunk := response.read(1 << 24):
            _check_size(url, copy.tell() + len(chunk))
            copy.write(chunk)
            log.info("Downloaded %s MB", f"{copy.tell() / 1e6:,.1f}")
        if copy.tell() < promised:
            cause = f"the download ended after {copy.tell():,} of {promised:,} bytes. Try again."
            raise FileError(url, cause)
    return path


def _read_endpoint(url: str, path: Path) -> Path:
    """Write the endpoint's classes as N-Triples: what it says of each, and simple restrictions."""
    log.info("Reading the classes at %s", url)
    owl, rdfs = NAMESPACES["owl"], NAMESPACES["rdfs"]
    with path.open("w", encoding="utf-8") as copy:
        for row in _rows(url, _STATEMENTS):
            copy.write("{} {} {} .\n".format(*row))
        for number, (subject, attribute, filler) in enumerate(_rows(url, _RESTRICTIONS)):
            copy.write(
                f"{subject} <{rdfs}subClassOf> _:r{number} .\n"
                f"_:r{number} <{NAMESPACES['rdf']}type> <{owl}Restriction> .\n"
                f"_:r{number} <{owl}onProperty> {attribute} .\n"
                f"_:r{number} <{owl}someValuesFrom> {filler} .\n"
            )
        if not copy.tell():
            raise FileError(
                url, "the endpoint's default graph has no OWL classes or SKOS concepts."
            )
    return path


def _rows(url: str, pattern: str) -> Iterator[list[ox.NamedNode | ox.Literal]]:
    """Every solution. An endpoint may cut a page short, so only an empty page is the last."""
    client = SPARQLWrapper(url, returnFormat=JSON, agent="medkin")
    client.setTimeout(TIMEOUT)
    offset, size, previous = 0, 0, None
    while True:
        client.setQuery(
            f"{_PREFIXES} SELECT DISTINCT ?s ?p ?o {{ {pattern} }} "
            f"ORDER BY ?s ?p ?o LANG(?o) LIMIT {PAGE} OFFSET {offset}"
        )
        with client.query().response as response:
            body = response.read(MAX_BYTES >> 5)
        _check_size(url, size := size + len(body))
        try:
            page = orjson.loads(body)["results"]["bindings"]
            rows = [[_term(row[name]) for name in "spo"] for row in page]
        except (KeyError, TypeError, ValueError):
            raise FileError(url, "the answer is not a whole SPARQL result in JSON.") from None
        if not rows:
            return
        if rows == previous:
            raise FileError(url, "the endpoint ignores OFFSET. Download its ontology as a file.")
        yield from rows
        offset, previous = offset + len(rows), rows
        log.info("Read %s statements", f"{offset:,}")


def _term(binding: dict[str, Any]) -> ox.NamedNode | ox.Literal:
    if binding["type"] == "uri":
        return ox.NamedNode(binding["value"])
    if "xml:lang" in binding:
        return ox.Literal(binding["value"], language=binding["xml:lang"])
    datatype = ox.NamedNode(binding["datatype"]) if "datatype" in binding else None
    return ox.Literal(binding["value"], datatype=datatype)


def _check_size(url: str, size: int) -> None:
    if size > MAX_BYTES:
        raise FileError(url, f"is larger than {MAX_BYTES:,} bytes, the limit for a download.")


@contextmanager
def _failures(url: str) -> Iterator[None]:
    try:
        yield
    except FileError:
        raise
    except HTTPError as error:
        raise FileError(url, f"the server answered {error.code} {error.reason}.") from None
    except SPARQLWrapperException as error:
        raise FileError(url, f"the endpoint refused the query: {error.msg}.") from None
    except (OSError, HTTPException, ValueError) as error:
        reason = getattr(error, "reason", error)
        raise FileError(url, f"could not be fetched ({reason}). Check the address.") from None
