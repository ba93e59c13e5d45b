import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pyoxigraph as ox
import pytest
from terminologies import current, labels, load, rows

from medkin.ontology import remote
from medkin.ontology.errors import FileError
from medkin.ontology.identifiers import NAMESPACES

TURTLE = "".join(f"@prefix {name}: <{iri}> .\n" for name, iri in NAMESPACES.items()) + "".join(
    f"""obo:EX_{n} a owl:Class ; rdfs:label "term {n}"@en ; rdfs:subClassOf obo:EX_{n // 2},
    [ owl:onProperty obo:BFO_0000050 ; owl:someValuesFrom obo:EX_0 ] .\n"""
    for n in range(1, 9)
)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        body, missing = TURTLE.encode(), 10 * (url.path == "/short.ttl")
        if url.path == "/silent":
            self.server.finished.wait(5)
            return
        if "gone" in url.path:
            self.send_error(404)
            return
        if url.path in ("/sparql", "/data"):
            store = ox.Store()
            store.load(TURTLE, ox.RdfFormat.TURTLE)
            # As public endpoints do, give fewer rows than were asked for.
            query = parse_qs(url.query)["query"][0].replace(f"LIMIT {remote.PAGE}", "LIMIT 5")
            body = store.query(query).serialize(format=ox.QueryResultsFormat.JSON)
        self.send_response(200)
        self.send_header("Content-Length", str(len(body) + missing))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def site():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.finished = threading.Event()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.finished.set()
        server.shutdown()


@pytest.mark.parametrize("path", ["/ex.ttl?v=1", "/sparql"])
def test_a_download_and_an_endpoint_give_what_the_file_does(site, tmp_path, path):
    found, expected = load(remote.fetch(site + path, tmp_path)), current("ex.ttl", TURTLE)
    assert labels(found) == labels(expected)
    columns = ("subject", "predicate", "object")
    assert rows(found.relations, *columns) == rows(expected.relations, *columns)
    assert len(found.relations) == 16


def test_loading_an_endpoint_at_an_unusual_address(site, ws, cli):
    assert cli(ws, "load", f"{site}/data", "--as", "sparql").code == 0
    assert "term 3" in cli(ws, "show", "EX:3").out


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("/gone.obo", "404"),
        ("/gone/sparql", "refused the query"),
        ("/short.ttl", "ended after"),
        ("/silent", "timed out"),
        ("/page/sparql", "not a whole SPARQL result"),
    ],
)
def test_failures_name_the_url(site, tmp_path, monkeypatch, path, message):
    if path == "/silent":
        monkeypatch.setattr(remote, "TIMEOUT", 0.2)
    with pytest.raises(FileError, match=f"{path}: .*{message}"):
        remote.fetch(site + path, tmp_path)


def test_the_size_limit(site, tmp_path, monkeypatch):
    monkeypatch.setattr(remote, "MAX_BYTES", 100)
    with pytest.raises(FileError, match="limit"):
        remote.fetch(f"{site}/ex.ttl", tmp_path)


def test_a_password_is_neither_used_nor_shown(site, tmp_path):
    with pytest.raises(FileError, match="password") as error:
        remote.fetch(site.replace("//", "//me:hush@") + "/ex.ttl", tmp_path)
    assert "hush" not in str(error.value)
