"""Tokens, Host and Origin, limits, logs and the audit trail, on every route."""

import re
import socket

import httpx
import pytest
import samples
from fastapi import APIRouter
from fastapi.testclient import TestClient
from servers import READ_ONLY_TOKEN, TOKEN, serving

import medkin
from medkin.services.http import server as application
from medkin.services.http.access import Policy
from medkin.services.http.routing import MAX_BODY, Ws
from medkin.workers import Limits

PATIENT = "zq-private-patient"


def fill(ws, folder, patients=True):
    ws.load(samples.obo(folder / "aa.obo", "AA", samples.TREE))
    if patients:
        rows = "patient_id,code", f"{PATIENT},AA:4", "p2,AA:5"
        ws.load(samples.write(folder / "ward" / "conditions.csv", *rows))
    return ws


@pytest.fixture(scope="module")
def ward(tmp_path_factory):
    folder = tmp_path_factory.mktemp("access")
    return fill(medkin.open(folder / "workspace"), folder)


@pytest.fixture(scope="module")
def served(ward):
    with serving(ward) as server:
        yield server


def operations(served):
    paths = served.client.get("/openapi.json").json()["paths"]
    found = [(m.upper(), path) for path, methods in paths.items() for m in methods]
    assert len(found) > 30
    return found


def test_every_route_needs_the_token(served):
    others = [("GET", path) for path in ("/", "/docs", "/openapi.json", "/static/x", "/absent")]
    for method, template in operations(served) + others:
        for headers in ({}, {"Authorization": "Bearer wrong"}):
            path = re.sub(r"\{\w+\}", "x", template)
            response = served.stranger.request(method, path, headers=headers)
            assert response.status_code == 401, (method, path)
            assert "default-src 'none'" in response.headers["content-security-policy"]


@pytest.mark.parametrize(
    ("authorization", "status"),
    [
        (f"bearer {TOKEN}", 200),
        (f"Bearer {TOKEN}x", 401),
        (f"Bearer {TOKEN[:-1]}", 401),
        ("Bearer", 401),
        ("Basic !!!", 401),
        ("Basic Og==", 401),
        (b"Bearer \xff", 401),
        (TOKEN, 401),
    ],
)
def test_spellings_of_the_token(served, authorization, status):
    response = served.stranger.get("/api/info", headers={"Authorization": authorization})
    assert response.status_code == status


def test_a_token_in_the_url_opens_only_the_page(served):
    assert served.stranger.get("/api/info", params={"token": TOKEN}).status_code == 401
    assert served.stranger.get("/", params={"token": "wrong"}).status_code == 401


@pytest.mark.parametrize(("token", "writes"), [(TOKEN, True), (READ_ONLY_TOKEN, False)])
def test_the_link_becomes_a_cookie_that_no_other_site_can_use(served, token, writes):
    with httpx.Client(base_url=served.url, trust_env=False, verify=False) as browser:
        response = browser.get("/", params={"token": token})
        assert (response.status_code, response.headers["location"]) == (303, "/")
        cookie = response.headers["set-cookie"]
        assert {"HttpOnly", "SameSite=Lax"} <= set(cookie.split("; "))
        assert token not in cookie
        own = {"Origin": served.url, "Sec-Fetch-Site": "same-origin"}
        assert browser.get("/api/session", headers=own).json()["writes"] is writes
        # Another port of this machine is the same site, so it is sent the cookie.
        for foreign in (
            {"Origin": "http://127.0.0.1:1"},
            {"Origin": "null"},
            {"Origin": f"{served.url}.example.org"},
            {"Sec-Fetch-Site": "same-site"},
            {"Sec-Fetch-Site": "cross-site"},
        ):
            response = browser.post("/sparql", data={"query": "ASK {}"}, headers=foreign)
            assert response.status_code == 403
            assert browser.get("/api/info", headers=foreign).status_code == 403
        assert browser.get("/", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 200


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:9000", 200),  # as through an SSH tunnel
        ("[::1]:80", 200),
        ("example.org", 400),
        ("127.0.0.1.example.org", 400),
        ("localhost:80@example.org", 400),
        ("", 400),
    ],
)
def test_the_host_is_checked(served, host, status):
    assert served.client.get("/api/session", headers={"Host": host}).status_code == status


def test_no_cors_unless_asked(served, ward, server):
    site = {"Origin": "https://app.example.org"}
    asking = site | {"Access-Control-Request-Method": "POST"}
    for response in (
        served.client.get("/api/info", headers=site),
        served.stranger.options("/sparql", headers=asking),
    ):
        assert response.status_code == 403
        assert not [name for name in response.headers if name.startswith("access-control")]

    shared = server(ward, "--allow-origin", site["Origin"], "--allow-host", "kg.example.org")
    assert shared.stranger.options("/sparql", headers=asking).status_code == 200
    response = shared.client.get("/api/info", headers=site | {"Host": "kg.example.org"})
    assert response.headers["access-control-allow-origin"] == site["Origin"]
    assert response.status_code == 200
    shared.stranger.get("/", params={"token": TOKEN})
    assert shared.stranger.get("/api/info", headers=site).status_code == 401  # not by the cookie
    assert shared.client.get("/api/info", headers={"Origin": "https://example.org"}).is_client_error


def test_the_read_only_token_reads_and_cannot_write(served, ward):
    before = ward.current().number
    assert served.reader.post("/sparql", data={"query": "ASK {}"}).status_code == 200
    assert served.reader.post("/api/similar", json={"patient": "p2"}).status_code == 200
    for response in (
        served.reader.post("/sparql", data={"update": 'INSERT DATA { AA:4 skos:altLabel "x" }'}),
        served.reader.post("/api/forget", json={"patients": ["p2"]}),
        served.reader.post("/api/uploads?file=b.csv", content="patient_id,code\nq,AA:4\n"),
        served.reader.post("/api/classify", json={}),
        served.reader.delete("/api/measures/x"),
        served.reader.get("/api/audit"),
    ):
        assert response.status_code == 403, response.request
    assert ward.current().number == before


def test_a_new_route_is_covered_without_asking(ws, tmp_path, monkeypatch, caplog):
    router = APIRouter()

    @router.get("/careless/{name}")
    def careless(ws: Ws, name: str):
        ws.remove(name)

    @router.get("/faulty/{id}")
    def faulty(id: str):
        raise KeyError(id)

    @router.get("/twice")
    def twice(view: Ws):
        first = view.info().generation
        ws.load(samples.obo(tmp_path / "bb.obo", "BB", samples.TREE))
        return first, view.info().generation

    fill(ws, tmp_path)
    monkeypatch.setattr(application, "ROUTERS", [router])
    app = application.create_app(ws, Policy("full", "reading"), Limits())
    with TestClient(app, base_url="http://localhost") as client:
        assert client.get("/careless/ward").status_code == 401
        assert client.get("/careless/ward", auth=("ann", "reading")).status_code == 403
        assert client.get("/careless/ward", auth=("bob", "full")).status_code == 200
        failure = client.get(f"/faulty/{PATIENT}", auth=("bob", "full"))
        assert client.get("/twice", auth=("bob", "full")).json() == [3, 3]
    assert failure.status_code == 500
    assert "content-security-policy" in failure.headers
    assert "KeyError in GET /faulty/{id}" in caplog.text
    assert PATIENT not in failure.text + "".join(
        r.message for r in caplog.records if r.name == "medkin"
    )
    trail = [(each.who, each.action, each.via) for each in ws.audit()]
    assert ("ann", "refused", "GET /careless/{name}") in trail
    assert ("bob", "changed", "GET /careless/{name}") in trail
    assert ("bob", "erased", "generation 3") in trail


def test_public_reading_ends_when_patients_arrive(ws, tmp_path, server, cli):
    served = server(fill(ws, tmp_path, patients=False), "--public")
    assert served.stranger.post("/sparql", data={"query": "ASK {}"}).status_code == 200
    update = {"update": 'INSERT DATA { AA:4 skos:altLabel "x" }'}
    assert served.stranger.post("/sparql", data=update).status_code == 403
    assert served.stranger.get("/api/info", auth=("", "wrong")).status_code == 401
    fill(ws, tmp_path)
    assert served.stranger.post("/sparql", data={"query": "ASK {}"}).status_code == 403
    assert served.stranger.get("/api/patients").status_code == 403
    assert served.client.get("/api/patients").status_code == 200
    refused = cli(ws, "serve", "--public", "--port", 0)
    assert refused.code == 1
    assert "no patients" in refused.err


def test_logs_and_the_trail_hold_no_token_query_or_patient(ws, tmp_path):
    with serving(fill(ws, tmp_path)) as served:
        for _ in range(5):
            served.stranger.get("/api/similar", params={"patient": PATIENT}, auth=("ann", TOKEN))
        served.stranger.get("/api/info", auth=(TOKEN, TOKEN))
        served.stranger.get("/", params={"token": TOKEN})
        served.reader.post("/sparql", data={"query": f'ASK {{ ?s ?p "{PATIENT}" }}'})
        served.reader.post("/sparql", data={"query": f"ASK {{ {PATIENT}"})
        served.client.get(f"/api/concepts/{PATIENT}")
        served.client.get(f"/{PATIENT}")
        served.client.post(f"/api/uploads?file={PATIENT}.csv", content="patient_id,code\nq,AA:4\n")
        served.process.terminate()
        served.process.wait()
        written = served.log.read_text() + (ws.path / "audit.jsonl").read_text()
    for secret in (TOKEN, READ_ONLY_TOKEN, PATIENT, "ASK"):
        assert secret not in written
    trail = ws.audit()
    ann = [each for each in trail if each.who == "ann"]
    assert {(each.action, each.what) for each in ann} == {("read", "patients")}
    assert sum(each.count for each in ann) == 5
    assert ("read-only", "read", "sparql") in [(e.access, e.action, e.what) for e in trail]
    assert ("token", "changed", "patients") in [(e.access, e.action, e.what) for e in trail]


def test_a_made_token_is_in_the_link(ws, server):
    served = server(ws, MEDKIN_TOKEN="", MEDKIN_READ_ONLY_TOKEN="")
    (token,) = re.findall(r"token=(\S{32})\n", served.log.read_text())
    assert served.stranger.get("/api/info", auth=("", token)).status_code == 200
    assert served.stranger.get("/api/info", auth=("", "")).status_code == 401


def test_requests_past_a_limit_are_refused_unread(served):
    def status_of(head):
        with socket.create_connection(("127.0.0.1", served.client.base_url.port)) as connection:
            connection.sendall(f"{head}".encode())
            return int(connection.recv(12)[9:])

    start = f"POST /api/similarity HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\n"
    assert status_of(f"{start}Content-Length: {MAX_BODY + 1}\r\n\r\n") == 413
    assert status_of(f"{start}X: {'x' * application.MAX_HEAD}") == 400


@pytest.mark.parametrize(
    "body",
    [b"[" * 100_000, b'{"a": ["\\ud800"], "b": ["x"]}', b'{"a": NaN}', b"\xff", b'{"a": 1}'],
    ids=["nested", "half a character", "not a number", "not text", "wrong type"],
)
def test_bad_json_gets_a_reason(served, body):
    headers = {"Content-Type": "application/json"}
    response = served.client.post("/api/similarity", content=body, headers=headers)
    assert response.status_code in (400, 422)
    assert 0 < len(response.json()["detail"]) < 300


@pytest.mark.parametrize(
    "options",
    [("--allow-origin", "*"), ("--allow-service", "http://x/"), ("--allow-host", "*")],
)
def test_a_loose_option_is_refused(ws, cli, options):
    refused = cli(ws, "serve", *options)
    assert refused.code == 1
    assert options[0] in refused.err
