"""What a SPARQL endpoint offers beside queries: its graphs, and a description of itself."""

from collections.abc import Sequence

import pyoxigraph as ox

from medkin.functions import HELP
from medkin.kg.generation import Generation
from medkin.kg.sparql import prefixes
from medkin.kg.storage import Storage
from medkin.kg.store import open_store
from medkin.ontology.errors import InputError, NotFoundError
from medkin.querying import GRAPH_FORMATS, Document, negotiate, sparql_document
from medkin.workers import isolated

_DESCRIPTION = """
PREFIX sd: <http://www.w3.org/ns/sparql-service-description#>
PREFIX formats: <http://www.w3.org/ns/formats/>
CONSTRUCT {{
  <#service> a sd:Service ;
    sd:endpoint <> ;
    sd:supportedLanguage {languages} ;
    sd:resultFormat formats:SPARQL_Results_JSON, formats:SPARQL_Results_XML,
      formats:SPARQL_Results_CSV, formats:SPARQL_Results_TSV, {formats} ;
    sd:extensionFunction {functions} ;
    sd:defaultDataset <#dataset> ;
    rdfs:seeAlso <graphs?default> .
  <#dataset> a sd:Dataset ; sd:defaultGraph <#default> ; sd:namedGraph ?described .
  <#default> a sd:Graph .
  ?described a sd:NamedGraph ; sd:name ?graph .
}} WHERE {{
  OPTIONAL {{
    GRAPH ?graph {{}}
    BIND(IRI(CONCAT(STR(<graphs?graph=>), ENCODE_FOR_URI(STR(?graph)))) AS ?described)
  }}
}}
"""


def service_description(ws: Storage, endpoint: str, accept: Sequence[str]) -> Document:
    """The SPARQL 1.1 Service Description of the endpoint at that URL."""
    query = _DESCRIPTION.format(
        languages="sd:SPARQL11Query" + (", sd:SPARQL11Update" if ws.caller.writes else ""),
        formats=", ".join(f"<{format.iri}>" for format in GRAPH_FORMATS),
        functions=", ".join(HELP),
    )
    return sparql_document(ws, query, accept, base=endpoint)


def graph_document(ws: Storage, graph: str | None, accept: Sequence[str]) -> Document:
    """A named graph, or the default graph, in the first media type that fits."""
    return isolated(ws.current(), _dump, graph, accept)


def _dump(generation: Generation, graph: str | None, accept: Sequence[str]) -> Document:
    store, format = open_store(generation), negotiate(GRAPH_FORMATS, accept)
    try:
        name = ox.DefaultGraph() if graph is None else ox.NamedNode(graph)
    except ValueError:
        raise InputError("`graph` must be an absolute IRI.") from None
    if graph is not None and not store.contains_named_graph(name):
        raise NotFoundError("There is no such graph.", [g.value for g in store.named_graphs()])
    content = store.dump(format=format, from_graph=name, prefixes=prefixes(generation))
    return Document(content or b"", format.media_type, [])
