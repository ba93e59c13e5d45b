"""A query that is endless, greedy or crashing costs only itself, and reaches no network."""

import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import psutil
import pytest
import samples
from servers import MEDKIN, serving

import medkin

CROSS = " ".join(f"?s{n} ?p{n} ?o{n} ." for n in range(9))
ENDLESS = f"SELECT (COUNT(*) AS ?n) {{ {CROSS} }}"
# Each step doubles a string.
GREEDY = (
    'SELECT (STRLEN(?x40) AS ?n) { BIND("x" AS ?x0) '
    + " ".join(f"BIND(CONCAT(?x{n}, ?x{n}) AS ?x{n + 1})" for n in range(40))
    + " }"
)
# To a reader of tokens this is one IRI. To the parser it is a comparison, nested without end.
CRASHING = "ASK { FILTER(1<" + "(" * 400_000 + "1>0) }"


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workers")
    ws = medkin.open(folder / "workspace")
    ws.load(samples.obo(folder / "aa.obo", "AA", samples.TREE))
    ws.load(samples.write(folder / "ward.csv", "patient_id,code", "p1,AA:4", "p2,AA:5"))
    return ws


@pytest.fixture(scope="module")
def mock():
    """Another endpoint, which notes who calls it."""
    calls = []

    class Endpoint(BaseHTTPRequestHandler):
        def do_GET(self):
            calls.append(self.path)
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            body, kind = b"?x\n1\n", "text/tab-separated-values"
            if self.path == "/synonym.ttl":
                synonym = "<http://www.w3.org/2004/02/skos/core#altLabel>"
                body = f'<http://purl.obolibrary.org/obo/AA_4> {synonym} "fetched" .'.encode()
                kind = "text/turtle"
            self.send_response(307 if self.path == "/moved" else 200)
            self.send_header("Location", f"http://localhost:{self.server.server_port}/elsewhere")
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Endpoint) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        server.calls, server.host = calls, f"127.0.0.1:{server.server_port}"
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def hasty(small):
    with serving(small, "--timeout", 1) as server:
        yield server


@pytest.fixture(scope="module")
def patient(small):
    with serving(small, "--timeout", 600, "--memory", 300, "--workers", 1) as server:
        yield server


def ask(server, query):
    return server.client.post("/sparql", data={"query": query})


def answers(server):
    return ask(server, "ASK { AA:4 rdfs:subClassOf AA:2 }").json()["boolean"]


def until(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


@contextmanager
def endless_query(server):
    """A connection that has asked for one, and the worker that is running it."""
    assert answers(server)
    (worker,) = psutil.Process(server.process.pid).children()
    idle = worker.cpu_times().user
    with socket.create_connection(("127.0.0.1", server.client.base_url.port)) as connection:
        connection.sendall(
            f"GET /sparql?query={quote(ENDLESS)} HTTP/1.1\r\nHost: 127.0.0.1\r\n"
            f"Authorization: Bearer {server.token}\r\n\r\n".encode()
        )
        until(lambda: worker.cpu_times().user > idle + 0.1)
        yield connection, worker


def test_an_endless_query_costs_only_itself(hasty):
    with ThreadPoolExecutor() as pool:
        endless = pool.submit(ask, hasty, ENDLESS)
        while not endless.done():
            assert answers(hasty)
            time.sleep(0.1)
    assert endless.result().status_code == 504
    assert "timed out after 1 s" in endless.result().json()["detail"]
    assert answers(hasty)


def test_a_result_that_is_cut_off_is_an_error_with_no_rows(hasty):
    query = f"SELECT ?s0 {{ {{ ?s0 ?p ?o }} UNION {{ {ENDLESS} }} }}"
    response = hasty.client.get("/sparql", params={"query": query}, headers={"Accept": "text/csv"})
    assert response.status_code == 504
    assert "AA_" not in response.text


def test_a_query_inside_another_route_has_the_deadline(hasty):
    response = hasty.client.post("/api/similar", json={"patient": "p1", "cohort": [ENDLESS]})
    assert response.status_code == 504
    update = f"DELETE {{ AA:4 rdfs:label ?n }} WHERE {{ {ENDLESS} }}"
    assert hasty.client.post("/sparql", data={"update": update}).status_code == 504


@pytest.mark.parametrize(
    ("query", "cause"),
    [(GREEDY, "300 MB"), (CRASHING, "crashed|300 MB")],
    ids=["greedy", "crashing"],
)
def test_a_greedy_or_crashing_query_costs_only_itself(patient, query, cause):
    response = ask(patient, query)
    assert response.status_code == 422
    assert any(each in response.json()["detail"] for each in cause.split("|"))
    assert answers(patient)


def test_a_client_that_leaves_frees_the_only_worker(patient):
    with endless_query(patient) as (_, worker):
        assert patient.client.get("/api/info").status_code == 200
    until(lambda: not worker.is_running())
    assert answers(patient)


def test_a_worker_that_dies_is_replaced(patient):
    with endless_query(patient) as (connection, worker):
        worker.kill()
        assert connection.recv(12) == b"HTTP/1.1 422"
    assert answers(patient)


def test_queries_beyond_the_queue_are_refused_at_once(patient):
    with ThreadPoolExecutor(70) as pool:
        with endless_query(patient):
            waiting = [pool.submit(ask, patient, "ASK {}") for _ in range(70)]
            until(lambda: sum(each.done() for each in waiting) == 6)
            assert patient.client.get("/api/info").status_code == 200
        statuses = [each.result().status_code for each in waiting]
    assert sorted(statuses) == [200] * 64 + [429] * 6


def test_no_worker_outlives_a_killed_server(small, server):
    served = server(small, "--timeout", 600)
    with endless_query(served) as (_, worker):
        served.process.kill()
        until(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)


@pytest.mark.parametrize(
    "query",
    [
        CRASHING,
        "ASK { FILTER(1<" + "(" * 20_000 + "1" + ")" * 20_000 + "&&1>0) }",
        "ASK { FILTER(1<" + "1+" * 2_500 + "1&&1>0) }",
        "SELECT " + "".join(f"(1 AS ?v{n})" for n in range(4_000)) + " {}",
        "ASK { ?s ?p " + "<<( ?s ?p " * 90 + "?o" + " )>>" * 90 + " }",
    ],
    ids=["nesting", "balanced", "sum", "columns", "triple terms"],
)
def test_no_query_within_the_limits_kills_a_python_caller(small, query):
    try:
        assert small.sparql(query) is not None
    except medkin.InputError as error:
        assert "crashed its worker" in str(error)
    assert small.sparql("ASK {}") is True


def test_ctrl_c_ends_an_endless_query_on_the_command_line(small):
    with psutil.Popen([*MEDKIN, "--workspace", small.path, "sparql", ENDLESS]) as command:
        try:
            until(lambda: any(file.path.endswith(".sst") for file in command.open_files()))
            reading = command.cpu_times().user
            until(lambda: command.cpu_times().user > reading + 0.3)
            command.send_signal(signal.SIGINT)
            assert command.wait(30) == -signal.SIGINT
        finally:
            with suppress(psutil.NoSuchProcess):
                command.kill()


def test_the_longest_chains_that_are_allowed_have_an_answer(small):
    assert small.sparql("SELECT (0" + "+1" * 1_990 + " AS ?n) {}") == [{"n": 1_990}]
    assert small.sparql("ASK { FILTER" + "(" * 99 + "true" + ")" * 99 + " }") is True


def spellings(url):
    return [
        f"ASK {{ SERVICE <{url}> {{ ?x ?y ?z }} }}",
        f"ASK{{sErViCe SILENT<{url}>{{}}}}",
        f"PREFIX : <{url}> ASK {{ SERVICESILENT:x{{}} }}",
        f"ASK {{ SERVICE #comment\n<{url}> {{}} }}",
        f"ASK {{ VALUES ?u {{ <{url}> }} SERVICE ?u {{}} }}",
        f"ASK {{ FILTER EXISTS {{ SERVICE <{url}> {{}} }} }}",
        f"ASK {{ FILTER(1<'>') SERVICE <{url}> {{}} FILTER(''='') }}",
        f"ASK {{ \\u0053ERVICE <{url}> {{}} }}",
    ]


def test_nothing_is_fetched_by_default(hasty, small, mock):
    url = f"http://{mock.host}/sparql"
    mock.calls.clear()
    for query in spellings(url):
        assert ask(hasty, query).status_code == 400, query
        with pytest.raises(medkin.InputError):
            small.sparql(query)
    for update in (
        f"LOAD <{url}>",
        f"LOAD SILENT <{url}>",
        f"INSERT {{ AA:4 skos:altLabel ?x }} WHERE {{ SERVICE <{url}> {{ ?x ?y ?z }} }}",
    ):
        assert hasty.client.post("/sparql", data={"update": update}).status_code == 400, update
    assert ask(hasty, f"ASK FROM <{url}> {{ ?s ?p ?o }}").json()["boolean"] is False
    assert hasty.client.get("/graphs", params={"graph": url}).status_code == 404
    assert mock.calls == []
    harmless = f'SELECT ?service {{ BIND("SERVICE <{url}>" AS ?service) }} # service'
    assert url in ask(hasty, harmless).text


def test_only_a_listed_host_is_called(ws, tmp_path, server, mock):
    ws.load(samples.obo(tmp_path / "aa.obo", "AA", samples.TREE))
    served = server(ws, "--allow-service", mock.host)
    listed, port = f"http://{mock.host}", mock.server_port
    mock.calls.clear()
    response = ask(served, f"SELECT ?x {{ SERVICE <{listed}/sparql> {{ ?x ?y ?z }} }}")
    assert response.json()["results"]["bindings"][0]["x"]["value"] == "1"
    # The mock under another name stands for a host that is not listed.
    for url in (f"http://localhost:{port}/", f"http://{mock.host}@localhost:{port}/"):
        for query in spellings(url):
            both = query.replace("ASK {", f"ASK {{ SERVICE <{listed}/> {{}} ", 1)
            assert ask(served, both).status_code == 400, both
        assert served.client.post("/sparql", data={"update": f"LOAD <{url}>"}).status_code == 400
    assert mock.calls == ["/sparql"]

    assert ask(served, f"ASK {{ SERVICE <{listed}/moved> {{}} }}").status_code == 400
    for path, status in (("moved", 400), ("synonym.ttl", 200)):
        response = served.client.post("/sparql", data={"update": f"LOAD <{listed}/{path}>"})
        assert response.status_code == status, response.text
    assert mock.calls == ["/sparql", "/moved", "/moved", "/synonym.ttl"]
    assert ws.sparql('ASK { AA:4 ?p "fetched" }') is True


def test_no_request_reads_a_file(hasty, tmp_path):
    file = samples.write(tmp_path / "private.rq", "SELECT ?p { ?p a mk:Patient }")
    assert ask(hasty, str(file)).status_code == 400
    assert (
        hasty.client.post(f"/api/queries/{quote(str(file), safe='')}", json={}).status_code == 404
    )
    response = hasty.client.post("/api/similar", json={"patient": "p1", "cohort": [str(file)]})
    assert 400 <= response.status_code < 500
    for update in (str(file), f"LOAD <{file.as_uri()}>"):
        assert hasty.client.post("/sparql", data={"update": update}).status_code == 400
