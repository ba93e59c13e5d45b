"""Running SPARQL queries on a generation."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pyoxigraph as ox

from medkin.kg import rdf
from medkin.kg.generation import Generation, per_generation
from medkin.kg.query_text import refuse_service, rewrite, syntax_error
from medkin.kg.store import open_store
from medkin.kg.vocabularies import vocabularies
from medkin.ontology.errors import InputError
from medkin.ontology.identifiers import NAMESPACES, SYSTEMS, to_iri

Term = ox.NamedNode | ox.BlankNode | ox.Literal | ox.Triple
Answer = ox.QuerySolutions | ox.QueryBoolean | ox.QueryTriples
Function = Callable[..., Any]

_UPDATE = re.compile(r"(?im)^\s*(INSERT|DELETE|LOAD|CLEAR|DROP|CREATE|ADD|MOVE|COPY|WITH)\b")


@per_generation
def prefixes(generation: Generation) -> dict[str, str]:
    """The prefixes that every query may use without declaring them."""
    known = {name: system.namespace for name, system in SYSTEMS.items()}
    for name, vocabulary in vocabularies(generation).items():
        at = vocabulary.ids.search_sorted(f"{name}:", "left")
        if name not in known and at < len(vocabulary) and re.fullmatch(r"[A-Za-z][\w-]*", name):
            id, iri = vocabulary.concepts.select("id", "iri").row(at)
            code = id.removeprefix(f"{name}:")
            known[name] = iri.removesuffix(code) if iri.endswith(code) else to_iri(f"{name}:")
    own = {kind: rdf.node_iri(kind) for kind in ("attribute", "cohort", "trial", "vocabulary")}
    return known | own | NAMESPACES


def run_query(
    generation: Generation,
    query: str,
    functions: Mapping[str, Function],
    values: Mapping[str, str] | None = None,
    default_graphs: Sequence[str] = (),
    named_graphs: Sequence[str] = (),
    base: str | None = None,
    store: ox.Store | None = None,
) -> Answer:
    """A lazy answer, which must be read on this thread. `values` are terms in SPARQL syntax."""
    known, loaded = prefixes(generation), vocabularies(generation)
    declared = set(re.findall(r"(?i)\bPREFIX\s*([\w.-]*):", query))

    def expand(name: str) -> str:
        # One prefix cannot cover a vocabulary that has several namespaces, as NEO has.
        prefix, _, code = name.partition(":")
        if (
            prefix in loaded
            and prefix not in declared
            and (at := loaded[prefix].number(name)) is not None
        ):
            iri = loaded[prefix].concepts["iri"][at]
            return name if iri == known.get(prefix, "") + code else f"<{iri}>"
        return name

    text = rewrite(query, values or {}, expand)
    refuse_service(text, known, base)
    try:
        dataset: dict[str, Any] = {}
        if default_graphs or named_graphs:
            dataset["default_graph"] = [ox.NamedNode(graph) for graph in default_graphs]
            dataset["named_graphs"] = [ox.NamedNode(graph) for graph in named_graphs]
        custom = {ox.NamedNode(to_iri(name)): function for name, function in functions.items()}
        return (open_store(generation) if store is None else store).query(
            text, base_iri=base, prefixes=known, custom_functions=custom, **dataset
        )
    except SyntaxError as error:
        if _UPDATE.search(query):
            raise InputError("This is an update, and only queries are run here.") from None
        raise syntax_error(text, error) from None
    except (OSError, RuntimeError, ValueError) as error:
        raise InputError(f"The query cannot be run: {error}") from None
