"""The SPARQL 1.1 Protocol, against a real server: W3C's cases, every format, and real clients."""

import csv
import io
import json
from functools import partial
from urllib.parse import urlencode

import polars as pl
import pytest
import rdflib
import samples
from rdflib.collection import Collection
from rdflib.compare import isomorphic
from rdflib.graph import DATASET_DEFAULT_GRAPH_ID as DEFAULT_GRAPH
from rdflib.plugins.stores.sparqlstore import SPARQLStore, SPARQLUpdateStore
from rdflib.query import Result
from servers import serving
from SPARQLWrapper import BASIC, GET, JSON, POST, POSTDIRECTLY, XML, SPARQLWrapper
from SPARQLWrapper.SPARQLExceptions import QueryBadFormed, Unauthorized

import medkin
from medkin.kg import build

HT = rdflib.Namespace("http://www.w3.org/2011/http#")
MF = rdflib.Namespace("http://www.w3.org/2001/sw/DataAccess/tests/test-manifest#")
CNT = rdflib.Namespace("http://www.w3.org/2011/content#")
SD = rdflib.Namespace("http://www.w3.org/ns/sparql-service-description#")
OBO = rdflib.Namespace("http://purl.obolibrary.org/obo/")
DOCUMENT = "http://xmlns.com/foaf/0.1/Document"
GRAPHS = [f"http://kasei.us/2009/09/sparql/data/data{n}.rdf" for n in (1, 2, 3)]
ESCAPED = "urn:example:person/%31.ttl"

CHILDREN = "SELECT ?c ?label { ?c rdfs:subClassOf AA:2 ; rdfs:label ?label } ORDER BY ?c"
EXPECTED = [(str(OBO.AA_4), "aa 4"), (str(OBO.AA_5), "aa 5")]
EDGES = "CONSTRUCT WHERE { ?c rdfs:subClassOf ?p }"
TREE_EDGES = {
    (OBO[f"AA_{child}"], rdflib.RDFS.subClassOf, OBO[f"AA_{parent}"])
    for child, parents in samples.TREE.items()
    for parent in parents
}
SYNTAXES = {
    "text/turtle": "turtle",
    "application/n-triples": "nt",
    "application/rdf+xml": "xml",
    "application/ld+json": "json-ld",
    "text/n3": "n3",
    "application/trig": "trig",
    "application/n-quads": "nquads",
}

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """A small ontology, and the named graphs that W3C's dataset cases read."""
    folder = tmp_path_factory.mktemp("protocol")
    quads = [f"<{g}> <{rdflib.RDF.type}> <{DOCUMENT}> <{g}> ." for g in [*GRAPHS, ESCAPED]]

    def add_graphs(draft):
        draft.derive("graphs", [], lambda _: [pl.LazyFrame({"quad": quads})])

    ws = medkin.open(folder / "workspace")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(build, "build", partial(build.build, steps=(*build.STEPS, add_graphs)))
        ws.load(samples.obo(folder / "aa.obo", "AA", samples.TREE))
    with serving(ws) as server:
        yield server


def media_type(response):
    return response.headers["content-type"].partition(";")[0]


def graph_of(response):
    dataset = rdflib.Dataset(default_union=True)
    dataset.parse(data=response.content, format=SYNTAXES[media_type(response)])
    graph = rdflib.Graph()
    graph += dataset.triples((None, None, None))
    return graph


def w3c_cases(path):
    manifest = rdflib.Graph().parse(path)
    for case in Collection(manifest, next(manifest.objects(None, MF.entries))):
        requests = manifest.value(manifest.value(case, MF.action), HT.requests)
        yield manifest, case.fragment, list(Collection(manifest, requests))


def send(client, manifest, request):
    body, headers = (manifest.value(request, part) for part in (HT.body, HT.headers))
    return client.request(
        str(manifest.value(request, HT.methodName)),
        manifest.value(request, HT.absolutePath).replace("/gsp", "/graphs"),
        content=body
        and manifest.value(body, CNT.chars).encode(manifest.value(body, CNT.characterEncoding)),
        headers={
            str(manifest.value(header, HT.fieldName)): str(manifest.value(header, HT.fieldValue))
            for header in (Collection(manifest, headers) if headers else ())
        },
    )


def test_w3c_protocol_cases(served, data):
    passed, refused = [], []
    for manifest, name, requests in w3c_cases(data / "conformance/sparql/protocol/manifest.ttl"):
        response = send(served.client, manifest, requests[0])
        # Each of these begins by clearing or dropping graphs, which are not a client's to write.
        if name.startswith("update_"):
            assert response.status_code == 400, name
            refused.append(name)
            continue
        expected = manifest.value(requests[0], HT.resp)
        statuses = {each[-3] for each in manifest.objects(expected, MF.expectedStatus)}
        assert str(response.status_code)[0] in statuses - {"3"}, (name, response.text)
        match str(manifest.value(expected, MF.expectedFormat)):
            case "RDF":
                graph_of(response)
            case "tabular":
                assert response.json()["results"]["bindings"], name
            case "boolean":
                assert response.json()["boolean"] is True, name
        passed.append(name)
    assert (len(passed), len(refused)) == (27, 7)


def test_w3c_graph_store_cases_read_and_never_write(served, data):
    path = data / "conformance/sparql/graph-store-protocol/manifest-indirect.ttl"
    statuses = {
        name: send(served.client, manifest, requests[0]).status_code
        for manifest, name, requests in w3c_cases(path)
    }
    assert statuses.pop("head_non_existing_indirect") == 404
    assert set(statuses.values()) == {405}


def test_the_service_description(served):
    graph = graph_of(served.client.get("/sparql"))
    (service,) = graph.subjects(rdflib.RDF.type, SD.Service)
    assert graph.value(service, SD.endpoint) == rdflib.URIRef(f"{served.url}/sparql")
    assert (service, SD.extensionFunction, rdflib.URIRef("urn:medkin:lin")) in graph
    assert (service, SD.supportedLanguage, SD.SPARQL11Update) in graph
    assert (None, None, SD.SPARQL11Update) not in graph_of(served.reader.get("/sparql"))
    named = list(graph.objects(graph.value(service, SD.defaultDataset), SD.namedGraph))
    assert {str(graph.value(each, SD.name)) for each in named} == {*GRAPHS, ESCAPED}
    for each in named:  # its own IRI is where it can be read
        assert set(graph_of(served.client.get(str(each))).subjects()) == {
            graph.value(each, SD.name)
        }


@pytest.mark.parametrize("syntax", ["json", "xml", "csv", "tsv"])
def test_each_result_format(served, syntax):
    wanted = {"csv": "text/csv", "tsv": "text/tab-separated-values"}.get(
        syntax, f"application/sparql-results+{syntax}"
    )
    response = served.client.get("/sparql", params={"query": CHILDREN}, headers={"Accept": wanted})
    assert media_type(response) == wanted
    rows = Result.parse(io.BytesIO(response.content), format=syntax)
    assert [tuple(map(str, row)) for row in rows] == EXPECTED


@pytest.mark.parametrize("wanted", SYNTAXES)
def test_each_graph_format(served, wanted):
    headers = {"Accept": wanted}
    response = served.client.post("/sparql", data={"query": EDGES}, headers=headers)
    assert media_type(response) == wanted
    assert set(graph_of(response)) == TREE_EDGES
    everything = served.client.post("/sparql", data={"query": "CONSTRUCT WHERE { ?s ?p ?o }"})
    whole = graph_of(served.client.get("/graphs?default", headers=headers))
    assert isomorphic(whole, graph_of(everything))
    assert set(whole) > TREE_EDGES


@pytest.mark.parametrize(
    ("accept", "chosen"),
    [
        ("text/csv;q=0.5, application/sparql-results+xml", "application/sparql-results+xml"),
        ("*/*, text/csv", "text/csv"),
        ("image/png, */*;q=0.1", "application/sparql-results+json"),
        ("TEXT/*", "text/csv"),
        ("text/turtle", None),
        ("text/csv;q=0", None),
    ],
)
def test_negotiation(served, accept, chosen):
    response = served.client.get("/sparql", params={"query": CHILDREN}, headers={"Accept": accept})
    assert (media_type(response) == chosen) if chosen else (response.status_code == 406)


def test_a_dataset_hides_the_other_graphs(served):
    def subjects(pattern, **dataset):
        fields = {name.replace("_", "-"): value for name, value in dataset.items()}
        fields["query"] = f"SELECT DISTINCT ?s {pattern}"
        rows = served.client.post("/sparql", data=fields).json()["results"]["bindings"]
        return {row["s"]["value"] for row in rows}

    named, default = "{ GRAPH ?g { ?s ?p ?o } }", "{ ?s ?p ?o }"
    assert subjects(default, default_graph_uri=GRAPHS[:2]) == set(GRAPHS[:2])
    assert subjects(named, default_graph_uri=GRAPHS[0]) == set()
    assert subjects(named, named_graph_uri=GRAPHS[1]) == {GRAPHS[1]}
    assert subjects(default, named_graph_uri=GRAPHS[1]) == set()
    assert subjects(f"FROM <{GRAPHS[2]}> {default}") == {GRAPHS[2]}
    assert subjects(f"FROM <{GRAPHS[2]}> {default}", default_graph_uri=GRAPHS[0]) == {GRAPHS[0]}


def test_reading_graphs(served):
    head = served.client.head("/graphs", params={"graph": GRAPHS[0]})
    assert (head.status_code, media_type(head), head.content) == (200, "text/turtle", b"")
    assert len(graph_of(served.client.get("/sparql", params={"graph": ESCAPED}))) == 1
    # An IRI is decoded once, so %31 in it is not 1.
    for query, status in [
        (urlencode({"graph": "urn:example:person/1.ttl"}), 404),
        ("graph=relative", 400),
        ("", 400),
        ("default&graph=urn:x", 400),
    ]:
        assert served.client.get(f"/graphs?{query}").status_code == status


def test_text_that_is_not_utf8_is_refused(served):
    headers = {"Content-Type": "application/sparql-query"}
    assert (
        served.client.post("/sparql", content=b"ASK {} #\xff", headers=headers).status_code == 400
    )
    assert served.client.get("/sparql?query=ASK%7B%7D%23%FF").status_code == 400


@pytest.mark.parametrize("how", ["get", "form", "direct"])
@pytest.mark.parametrize("scheme", ["bearer", "basic"])
def test_sparqlwrapper(served, scheme, how):
    client = SPARQLWrapper(f"{served.url}/sparql", returnFormat=JSON)
    client.setMethod(GET if how == "get" else POST)
    if how == "direct":
        client.setRequestMethod(POSTDIRECTLY)
    client.setQuery(CHILDREN)
    with pytest.raises(Unauthorized):
        client.query()
    if scheme == "basic":
        client.setHTTPAuth(BASIC)
        client.setCredentials("analyst", served.token)
    else:
        client.addCustomHttpHeader("Authorization", f"Bearer {served.token}")
    rows = client.queryAndConvert()["results"]["bindings"]
    assert [(row["c"]["value"], row["label"]["value"]) for row in rows] == EXPECTED
    client.setReturnFormat(XML)
    client.setQuery(EDGES)
    assert set(client.queryAndConvert()) == TREE_EDGES
    client.setQuery("SELECT {")
    with pytest.raises(QueryBadFormed):
        client.query()


@pytest.mark.parametrize("method", ["GET", "POST", "POST_FORM"])
@pytest.mark.parametrize("scheme", ["bearer", "basic"])
def test_rdflib(served, scheme, method):
    access = {
        "basic": {"auth": ("analyst", served.token)},
        "bearer": {"headers": {"Authorization": f"Bearer {served.token}"}},
    }
    graph = rdflib.Graph(SPARQLStore(f"{served.url}/sparql", method=method, **access[scheme]))
    assert set(graph.triples((None, rdflib.RDFS.subClassOf, None))) == TREE_EDGES
    assert [tuple(map(str, row)) for row in graph.query(CHILDREN)] == EXPECTED
    assert set(graph.query(EDGES)) == TREE_EDGES
    # Their LCS is at depth 2, and both are at depth 3.
    ((score,),) = graph.query("SELECT (mk:wuPalmer(AA:4, AA:5) AS ?score) {}")
    assert score.toPython() == pytest.approx(2 / 3)


def test_a_named_query_gives_what_sparql_gives(served):
    response = served.client.post(
        "/api/queries/ancestors", json={"concept": "AA:5"}, headers={"Accept": "text/csv"}
    )
    found = {cell for row in csv.reader(io.StringIO(response.text)) for cell in row}
    assert {str(OBO.AA_1), str(OBO.AA_2)} <= found
    assert str(OBO.AA_3) not in found


def test_unbound_scores_are_reported_in_a_header(served):
    query = "SELECT (mk:lin(AA:4, ?c) AS ?score) { VALUES ?c { AA:5 AA:99 } }"
    response = served.client.get("/sparql", params={"query": query})
    assert "1 value(s) unbound" in json.loads(response.headers["Medkin-Warnings"])[0]


def test_each_way_to_send_an_update_makes_a_change_set(ws, tmp_path, server):
    ws.load(samples.obo(tmp_path / "aa.obo", "AA", samples.TREE))
    served, insert = server(ws), 'INSERT DATA {{ AA:4 skos:altLabel "{}" }}'.format
    wrapper = SPARQLWrapper(f"{served.url}/sparql")
    wrapper.setMethod(POST)
    wrapper.setCredentials("ann", served.token)
    wrapper.setQuery(insert("by form"))
    wrapper.query()
    wrapper.setRequestMethod(POSTDIRECTLY)
    wrapper.setQuery(insert("direct"))
    wrapper.query()
    endpoints = [f"{served.url}/sparql"] * 2
    graph = rdflib.Graph(SPARQLUpdateStore(*endpoints, auth=("bob", served.token)), DEFAULT_GRAPH)
    graph.add((OBO.AA_4, rdflib.SKOS.altLabel, rdflib.Literal("by rdflib")))
    synonyms = set(map(str, graph.objects(OBO.AA_4, rdflib.SKOS.altLabel)))
    assert synonyms == {"by form", "direct", "by rdflib"}
    assert [change.author for change in ws.history()] == ["ann", "ann", "bob"]
    stale = served.client.post("/sparql", data={"update": insert("late"), "base": 1})
    assert stale.status_code == 409
