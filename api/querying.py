"""SPARQL: ad hoc queries, query files and the named library."""

import difflib
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import polars as pl
import pyoxigraph as ox

from medkin.functions import HELP, Functions
from medkin.kg import rdf
from medkin.kg.catalog import catalog
from medkin.kg.cohorts import find_cohort, find_patient
from medkin.kg.concept_graph import concept_iris
from medkin.kg.generation import Generation
from medkin.kg.query_text import may_overflow, rewrite
from medkin.kg.sparql import Answer, prefixes, run_query
from medkin.kg.storage import Storage
from medkin.ontology.errors import InputError, NotFoundError
from medkin.ontology.files import File
from medkin.ontology.identifiers import to_iri
from medkin.queries import Parameter, Query, library, parse
from medkin.results import Result, Rows
from medkin.workers import isolated, serving

_Read = TypeVar("_Read")
_Format = TypeVar("_Format", ox.RdfFormat, ox.QueryResultsFormat)
Parameters = Mapping[str, object]

_RESULT_FORMATS = [getattr(ox.QueryResultsFormat, name) for name in ("JSON", "XML", "CSV", "TSV")]
GRAPH_FORMATS: list[ox.RdfFormat] = [
    getattr(ox.RdfFormat, name)
    for name in ("TURTLE", "N_TRIPLES", "RDF_XML", "JSON_LD", "N3", "TRIG", "N_QUADS")
]
_ALIASES = {
    "application/json": ("application/sparql-results+json", "application/ld+json"),
    "application/xml": ("application/sparql-results+xml", "application/rdf+xml"),
    "text/xml": ("application/sparql-results+xml", "application/rdf+xml"),
    "text/plain": ("application/n-triples",),
    "application/turtle": ("text/turtle",),
}
_PYTHON: dict[str, Callable[[str], Any]] = {
    to_iri("xsd:integer"): int,
    to_iri("xsd:boolean"): {"true": True, "false": False}.get,
    **{to_iri(f"xsd:{name}"): float for name in ("decimal", "double", "float")},
}


class NotAcceptableError(InputError):
    """None of the media types that the caller accepts can carry the answer."""


@dataclass(frozen=True)
class Document:
    """An answer in one of SPARQL's standard formats."""

    content: bytes
    media_type: str
    warnings: list[str]


@dataclass(frozen=True)
class QueryHelp(Result):
    queries: list[Query]
    prefixes: dict[str, str]
    functions: dict[str, str]


def sparql(
    ws: Storage, query: str | Path, parameters: Parameters | None = None, **more: object
) -> Rows[dict[str, Any]] | bool:
    """Run a query given as text, as a file or by its name in the library.

    SELECT gives a dictionary for each row, with IRIs as text and None where unbound. ASK gives
    a truth value, and CONSTRUCT and DESCRIBE give rows of subject, predicate and object.
    """
    chosen = find_query(query)
    read, warnings = evaluate(ws.current(), chosen, {**(parameters or {}), **more}, _as_rows)
    rows = Rows([] if isinstance(read, bool) else read[1], warnings)
    if isinstance(read, bool):
        return read
    rows.columns = read[0]
    return rows


def sparql_document(
    ws: Storage,
    query: str | Query,
    accept: Sequence[str] = ("*/*",),
    parameters: Parameters | None = None,
    default_graphs: Sequence[str] = (),
    named_graphs: Sequence[str] = (),
    base: str | None = None,
) -> Document:
    """Run a query's text, never a path, and write the answer in the first media type that fits."""
    chosen = parse("query", query) if isinstance(query, str) else query
    write = partial(_serialize, accept)
    (content, media_type), warnings = evaluate(
        ws.current(), chosen, parameters or {}, write, default_graphs, named_graphs, base
    )
    return Document(content, media_type, warnings)


def negotiate(offered: Sequence[_Format], accept: Sequence[str]) -> _Format:
    """The format that fits the earliest of the media types and ranges in `accept`."""
    by_type = {each.media_type.partition(";")[0]: each for each in offered}
    for wanted in accept:
        for media_type, format in by_type.items():
            fits = (media_type, "*/*", f"{media_type.partition('/')[0]}/*")
            if wanted in fits or media_type in _ALIASES.get(wanted, ()):
                return format
    raise NotAcceptableError(f"This answer can be sent as: {', '.join(by_type)}.")


def _serialize(accept: Sequence[str], answer: Answer) -> tuple[bytes, str]:
    offered: list[Any] = GRAPH_FORMATS if isinstance(answer, ox.QueryTriples) else _RESULT_FORMATS
    format: Any = negotiate(offered, accept)
    return answer.serialize(format=format) or b"", format.media_type


def query_help(ws: Storage) -> QueryHelp:
    """The query library, the predeclared prefixes and medkin's functions."""
    return QueryHelp(list(library().values()), prefixes(ws.current()), HELP)


def named_query(name: str) -> Query:
    if (found := library().get(name.removesuffix(".rq").replace("_", "-"))) is None:
        near = difflib.get_close_matches(name, library(), cutoff=0.4)
        raise NotFoundError(f"No query is named {name!r}; `medkin queries` lists them.", near)
    return found


def portable_query(
    ws: Storage, name: str, parameters: Parameters | None = None, **more: object
) -> str:
    """A library query in plain SPARQL 1.1, with its prefixes and values, for another store."""
    generation, query = ws.current(), named_query(name)
    body = re.sub(r"(?m)^ *#.*\n", "", query.text)
    if call := re.search(r"(mk:\w+)\(", body):
        raise InputError(f"The query {query.name} calls {call[1]}, which only medkin has.")
    known = prefixes(generation)
    used = sorted(known.keys() & re.findall(r"(\w+):\w", body))
    # In the library LATERAL only fixes the order of a join, which other stores find by themselves.
    body = body.replace("LATERAL ", "")
    values = _values(generation, query, {**(parameters or {}), **more})
    return "".join(f"PREFIX {x}: <{known[x]}>\n" for x in used) + rewrite(body, values, str)


def find_query(query: str | Path) -> Query:
    """A query from its text, its file or its name."""
    if isinstance(query, str) and (
        re.search(r"[{<\n]|(?i:^\s*(describe|select)\s)", query) or len(query) > 255
    ):
        return parse("query", query)
    if not serving.get() and Path(query).is_file():  # no request may name a file
        return parse(str(query), File.at(Path(query)).text())
    return named_query(str(query))


def evaluate(
    generation: Generation,
    query: Query,
    parameters: Parameters,
    read: Callable[[Answer], _Read],
    default_graphs: Sequence[str] = (),
    named_graphs: Sequence[str] = (),
    base: str | None = None,
) -> tuple[_Read, list[str]]:
    """What `read` makes of a query's whole answer, and any warnings. It may run in a worker."""
    arguments = query, parameters, read, default_graphs, named_graphs, base
    return isolated(generation, _evaluate, *arguments, risky=may_overflow(query.text))


def _evaluate(
    generation: Generation,
    query: Query,
    parameters: Parameters,
    read: Callable[[Answer], _Read],
    default_graphs: Sequence[str],
    named_graphs: Sequence[str],
    base: str | None,
) -> tuple[_Read, list[str]]:
    values, functions = _values(generation, query, parameters), Functions(generation)
    answer = run_query(
        generation, query.text, functions.table(), values, default_graphs, named_graphs, base
    )
    try:
        return read(answer), functions.finish()
    except (OSError, RuntimeError) as error:
        raise InputError(f"The query cannot be run: {error}") from None
    finally:
        del answer  # a traceback could carry it to another thread, which the store forbids


def _values(generation: Generation, query: Query, parameters: Parameters) -> dict[str, str]:
    declared = {parameter.name: parameter for parameter in query.parameters}
    given = {p.name: p.default for p in query.parameters if p.default is not None} | dict(
        parameters
    )
    if missing := [f"{p.name} ({p.description})" for p in query.parameters if p.name not in given]:
        raise InputError(f"The query {query.name} needs: {'; '.join(missing)}.")
    return {name: _term(generation, declared.get(name), value) for name, value in given.items()}


def _term(generation: Generation, parameter: Parameter | None, value: object) -> str:
    """A parameter's value in SPARQL syntax. An undeclared one is a literal or an <IRI>."""
    text, names = str(value), catalog(generation)
    try:
        match parameter.type if parameter else None:
            case "concept":
                coded = names.read(text)
                id = coded.concept if coded.outcome == "mapped" else None
                ids = [id] if id and not names.referring(id) else [names.locate(text)]
                iri = concept_iris(generation, pl.Series(ids))[0]
            case "patient":
                patient = find_patient(generation, text)
                iri = rdf.node_iri("patient", patient.cohort.name, patient.id)
            case "cohort":
                iri = rdf.node_iri("cohort", find_cohort(generation, text).name)
            case "vocabulary":
                iri = rdf.node_iri("vocabulary", names.vocabulary(text).name)
            case "trial":
                iri = rdf.node_iri("trial", text)
            case "integer" if int(text) >= 0:
                return str(int(text))
            case "number" if math.isfinite(float(text)):
                return str(ox.Literal(float(text)))
            case "integer" | "number":
                raise ValueError
            case None if re.fullmatch(r"<.*>", text):
                iri = to_iri(text[1:-1])
            case None if isinstance(value, bool | int | float):
                return str(ox.Literal(value))
            case _:
                return str(ox.Literal(text))
        return str(ox.NamedNode(iri))
    except InputError:
        raise
    except ValueError:
        wanted = f"a valid {parameter.type} for {parameter.name}" if parameter else "an IRI"
        raise InputError(f"{text[:200]!r} is not {wanted}.") from None


def _as_rows(answer: Answer) -> tuple[list[str], list[dict[str, Any]]] | bool:
    if isinstance(answer, ox.QueryBoolean):
        return bool(answer)
    if isinstance(answer, ox.QueryTriples):
        columns = ["subject", "predicate", "object"]
    else:
        columns = [variable.value for variable in answer.variables]
    return columns, [dict(zip(columns, map(_python, row), strict=True)) for row in answer]


def _python(term: Any) -> Any:
    if isinstance(term, ox.NamedNode):
        return term.value
    if not isinstance(term, ox.Literal):
        return None if term is None else str(term)
    try:
        return _PYTHON.get(term.datatype.value, str)(term.value)
    except ValueError:
        return term.value
