import io
import zipfile

import pytest
from fastapi.testclient import TestClient
from samples import TREE, obo

import medkin
from medkin.services.http.access import Policy
from medkin.services.http.server import create_app
from medkin.workers import Limits

PEOPLE = b"patient_id,age,sex\na,40,F\nb,50,M\n"
CONDITIONS = b"patient_id,system,code\na,T,4\nb,T,5\nb,T,99\n"


@pytest.fixture
def client(ws):
    app = create_app(ws, Policy("full", "reader"), Limits())
    return TestClient(app, base_url="http://127.0.0.1", headers={"Authorization": "Bearer full"})


def send(client, files, **options):
    parts = {"file": list(files), "size": [len(content) for content in files.values()]}
    return client.post("/api/uploads", params=parts | options, content=b"".join(files.values()))


def test_an_upload_loads_what_its_path_would(client, ws, tmp_path):
    path = obo(tmp_path / "tree.obo", "T", TREE)
    (by_path,) = medkin.open(tmp_path / "other").load(path)
    (report,) = client.post("/api/uploads?file=tree.obo", content=path.read_bytes()).json()
    assert (report["name"], report["read"]) == (by_path.name, by_path.read)
    assert report["paths"] == ["uploaded/tree.obo"] and ws.show("T:4").depth == 3
    assert client.get("/api/uploads").json() == []


def test_tables_sent_together_or_zipped_are_one_cohort(client, ws):
    files = {"patients.csv": PEOPLE, "conditions.csv": CONDITIONS}
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    send(client, files, name="east").raise_for_status()
    send(client, {"west.zip": packed.getvalue()}).raise_for_status()
    cohorts = [(each.name, each.patients, each.facts) for each in ws.info().cohorts]
    assert cohorts == [("east", 2, 3), ("west", 2, 3)]


def test_the_same_file_refreshes_its_source_and_another_name_is_another_cohort(client, ws):
    for name, content in (("east", PEOPLE), ("west", PEOPLE), ("east", PEOPLE + b"c,60,F\n")):
        send(client, {"patients.csv": content}, name=name).raise_for_status()
    assert [(each.name, each.patients) for each in ws.info().cohorts] == [("east", 3), ("west", 2)]


@pytest.mark.parametrize("again", ["patients.csv", "conditions.csv"])
def test_refreshing_one_table_does_not_drop_its_companion(client, ws, again):
    files = {"patients.csv": PEOPLE, "conditions.csv": CONDITIONS}
    send(client, files).raise_for_status()
    refused = send(client, {again: files[again]})
    assert refused.status_code == 409 and "Send its files together" in refused.text
    assert (ws.record("a").age, len(ws.record("a").facts)) == (40, 1)


def test_a_name_is_never_opened(client, ws, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    near = obo(tmp_path / "uploaded" / "t.obo", "T", TREE)
    for name in (str(near), "uploaded/t.obo", "..", "..\\t.obo", "t\n.obo", "", "x" * 300):
        assert "not a plain file name" in send(client, {name: b""}).json()["detail"]
    for name in ("t.obo", "hpo"):
        assert send(client, {name: b""}).json()["detail"] == f"uploaded/{name}: is empty."
    assert ws.info().sources == []


def test_a_bad_file_is_refused_by_its_own_name_and_leaves_nothing(client, ws):
    refused = send(client, {"patients.csv": PEOPLE + b"marker,forty,F\n"})
    assert refused.status_code == 400
    assert refused.json()["detail"].startswith("uploaded/patients.csv, line 4")
    assert not any(b"marker" in p.read_bytes() for p in ws.path.rglob("*") if p.is_file())


@pytest.mark.parametrize(
    "parts", ["file=a&file=b", "file=a&size=3", "file=a&file=b&size=-1&size=5", "file=a&file=a"]
)
def test_sizes_must_account_for_the_body(client, parts):
    assert client.post(f"/api/uploads?{parts}", content=b"1234").status_code == 400


def test_the_read_only_token_cannot_upload(client, ws):
    client.headers["Authorization"] = "Bearer reader"
    assert send(client, {"patients.csv": PEOPLE}).status_code == 403
    assert client.post("/api/demo").status_code == 403
    assert ws.info().sources == []


def test_only_the_pages_own_files_are_served(client):
    assert client.get("/static/app.js").headers["content-type"].startswith("text/javascript")
    assert client.get("/docs").text == client.get("/").text
    for path in ("missing.js", "views", "%2e%2e/__init__.py"):
        assert client.get(f"/static/{path}").status_code == 404
