"""Publishing to a store that loses answers, refuses and redirects."""

import base64
import logging

import pyoxigraph as ox
import pytest
from samples import TREE, obo, write
from stores import small_store

import medkin
from medkin.kg import graph_store

GRAPH = ox.NamedNode("urn:medkin:graph")
TURTLE = """@prefix : <http://example.org/zoo#> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
:root a owl:Class ; rdfs:comment "not a node: _:x", "not a graph: <urn:g>", "a <b"^^:kind ."""
CLASS = """:c{n} a owl:Class ; rdfs:subClassOf :root ; owl:equivalentClass [ owl:intersectionOf
( :root [ a owl:Restriction ; owl:onProperty :eats ; owl:someValuesFrom :food{n} ] ) ] ."""


@pytest.fixture
def remote(monkeypatch):
    for name in (graph_store.USER, graph_store.PASSWORD, graph_store.TOKEN):
        monkeypatch.delenv(name, raising=False)
    with small_store() as running:
        yield running


@pytest.fixture(scope="module")
def zoo(tmp_path_factory):
    """Blank nodes, a named graph and a patient."""
    folder = tmp_path_factory.mktemp("zoo")
    ws = medkin.open(folder / "workspace")
    owl = write(folder / "zoo.ttl", TURTLE, *(CLASS.format(n=n) for n in range(6)))
    ward = write(folder / "ward.csv", "patient_id,system,code", "secret-one,AA,6")
    ws.load(owl, obo(folder / "aa.obo", "AA", TREE), ward)
    ws.edit("create exact synonym 'five' for AA:5")
    return ws


def canonical(quads):
    dataset = ox.Dataset(quads)
    dataset.canonicalize(ox.CanonicalizationAlgorithm.UNSTABLE)
    return set(dataset)


def exported(ws, folder, graph=GRAPH, **options):
    ws.export_rdf(folder / "graph.nq", **options)
    store = ox.Store()
    store.load(path=folder / "graph.nq", to_graph=graph)
    return canonical(store)


@pytest.mark.parametrize("chunk_kb", [1, 2000])
def test_the_store_gets_the_export_and_patients_only_if_asked(zoo, remote, tmp_path, chunk_kb):
    done = zoo.publish(remote.url, chunk_kb=chunk_kb)
    assert list(done.graphs) == ["urn:medkin:graph", "urn:medkin:history"]
    assert canonical(remote.store) == exported(zoo, tmp_path)
    assert not any(b"secret-one" in request.body for request in remote.requests)
    assert max(len(request.body) for request in remote.requests) < 1000 * chunk_kb + 1500

    zoo.publish(remote.url, patients=True)
    assert canonical(remote.store) == exported(zoo, tmp_path, patients=True)
    assert any("secret-one" in str(quad) for quad in remote.store)
    assert b"graph with patients" in (zoo.path / "audit.jsonl").read_bytes()
    zoo.publish(remote.url)
    assert canonical(remote.store) == exported(zoo, tmp_path)


def test_it_resumes_whichever_answer_is_lost(zoo, remote, tmp_path):
    expected = exported(zoo, tmp_path)
    total = sum(zoo.publish(remote.url, chunk_kb=2).graphs.values())
    assert sum(b"\n_:" in request.body for request in remote.requests) > 1
    resumed = []
    for lost in range(1, len(remote.requests) - 2):
        remote.requests.clear()
        remote.lose = lost
        with pytest.raises(medkin.RemoteError):
            zoo.publish(remote.url, chunk_kb=2)
        remote.requests.clear()
        remote.lose = None
        resumed.append(zoo.publish(remote.url, chunk_kb=3).resumed)
        assert canonical(remote.store) == expected
        sent = sum(request.body.count(b"\n") for request in remote.requests)
        assert sent == total - resumed[-1]
    assert max(resumed) > total * 0.8


@pytest.mark.parametrize("meanwhile", ["changed", "emptied"])
def test_it_starts_afresh_if_either_side_changed(ws, remote, tmp_path, meanwhile):
    ws.load(obo(tmp_path / "aa.obo", "AA", TREE))
    remote.lose = 7
    with pytest.raises(medkin.RemoteError, match="resumes"):
        ws.publish(remote.url, chunk_kb=1)
    if meanwhile == "changed":
        ws.load(obo(tmp_path / "aa.obo", "AA", {8: [], 9: [8]}))
    else:
        remote.store.clear()
    assert ws.publish(remote.url).resumed == 0
    assert canonical(remote.store) == exported(ws, tmp_path)


def test_a_graph_that_the_workspace_has_lost_is_deleted(ws, remote, tmp_path):
    ws.load(obo(tmp_path / "aa.obo", "AA", TREE))
    ws.backup(tmp_path / "before.tar")
    ws.edit("move AA:5 from AA:2 to AA:3")
    done = ws.publish(remote.url, graph="http://example.org/aa")
    assert list(done.graphs) == ["http://example.org/aa", "http://example.org/aa/history"]
    ws.restore(tmp_path / "before.tar", replace=True)
    ws.publish(remote.url, graph="http://example.org/aa")
    assert canonical(remote.store) == exported(ws, tmp_path, ox.NamedNode("http://example.org/aa"))


@pytest.mark.parametrize(("name", "graph"), [(GRAPH.value, GRAPH), ("default", ox.DefaultGraph())])
def test_anothers_graph_is_not_overwritten_unasked(zoo, remote, tmp_path, cli, name, graph):
    remote.store.add(theirs := ox.Quad(GRAPH, GRAPH, GRAPH, graph))
    refused = cli(zoo, "publish", remote.url, "--graph", name)
    assert (refused.code, "--replace" in refused.err, list(remote.store)) == (1, True, [theirs])
    assert "without patients" in cli(zoo, "publish", remote.url, "--graph", name, "--replace").out
    assert canonical(remote.store) == exported(zoo, tmp_path, graph)


@pytest.mark.parametrize("scheme", ["Basic", "Bearer"])
def test_credentials_are_sent_and_never_shown(zoo, remote, cli, monkeypatch, caplog, scheme):
    caplog.set_level(logging.DEBUG)
    proof = base64.b64encode(b"ann:hunter2").decode() if scheme == "Basic" else "hunter2"
    remote.before = lambda request: (
        request.headers["Authorization"] != f"{scheme} {proof}"
        and (401, {"WWW-Authenticate": f'{scheme} realm="store"'})
    )
    runs = [cli(zoo, "publish", remote.url)]
    if scheme == "Basic":
        monkeypatch.setenv(graph_store.USER, "ann")
    for secret in ("hunter1", "hunter2"):
        monkeypatch.setenv(graph_store.PASSWORD if scheme == "Basic" else graph_store.TOKEN, secret)
        runs.append(cli(zoo, "publish", remote.url))
    runs.append(cli(zoo, "publish", remote.url.replace("//", "//ann:hunter2@")))
    assert [run.code for run in runs] == [1, 1, 0, 1]
    assert all(graph_store.PASSWORD in run.err for run in runs if run.code)
    files = [zoo.path / "audit.jsonl", *(zoo.path / "published").iterdir()]
    shown = str([runs, caplog.text, [file.read_text() for file in files]])
    assert "hunter" not in shown and proof not in shown


def test_a_redirect_is_not_followed(zoo, remote):
    with small_store() as elsewhere:
        remote.before = lambda r: r.command == "PUT" and (307, {"Location": elsewhere.url})
        with pytest.raises(medkin.RemoteError, match=f"If {elsewhere.url} is the store"):
            zoo.publish(remote.url, patients=True)
        assert elsewhere.requests == []


def test_secrets_do_not_cross_a_network_unencrypted(zoo, remote, monkeypatch):
    hosts = ["127.0.0.1", "::1", "localhost", "192.0.2.1", "localhost.example"]
    assert list(map(graph_store.on_this_machine, hosts)) == [True, True, True, False, False]
    monkeypatch.setattr(graph_store, "on_this_machine", lambda _: False)
    monkeypatch.setenv("no_proxy", "*")
    with pytest.raises(medkin.InputError, match="the patients"):
        zoo.publish(remote.url, patients=True)
    assert remote.requests == []
    assert zoo.publish(remote.url, patients=True, allow_http=True).patients

    remote.before = lambda _: (401, {"WWW-Authenticate": "Basic"})
    for name, what in ((graph_store.USER, "the password"), (graph_store.TOKEN, "the token")):
        monkeypatch.setenv(name, "ann")
        with pytest.raises(medkin.InputError, match=what):
            zoo.publish(remote.url)
    assert not any("Authorization" in request.headers for request in remote.requests)


def test_mistakes_are_named(zoo, ws, remote, cli):
    remote.before = lambda _: (200, {"Content-Type": "text/html"})
    for workspace, arguments, message in [
        (zoo, ["graph.ttl"], "http or https"),
        (zoo, [f"{remote.url}?graph=urn:x"], "--graph"),
        (zoo, [remote.url, "--graph", "my graph"], "takes an IRI"),
        (zoo, [remote.url], "web page"),
        (ws, [remote.url], "nothing to publish"),
    ]:
        result = cli(workspace, "publish", *arguments)
        assert (result.code, message in result.err) == (1, True), result.err
