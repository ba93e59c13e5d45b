"""The commands and routes on patients give what the Python API does."""

import csv
import json

import clinic
import pytest
from servers import serving

import medkin
from medkin.results import plain

pytestmark = pytest.mark.filterwarnings("ignore::medkin.MedkinWarning")


@pytest.fixture(scope="module")
def ward(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ward")
    ws = medkin.open(folder / "workspace")
    ws.load(clinic.vocabularies(folder), clinic.cohort(folder / "clinic", 24))
    return ws


@pytest.fixture(scope="module")
def server(ward):
    with serving(ward) as running:
        yield running


@pytest.mark.parametrize(
    ("command", "body"),
    [
        ("similar p0 -k 3 --cohort SIGN:2", {"patient": "p0", "k": 3, "cohort": "SIGN:2"}),
        ("similar -f SIGN:11 --measure simgic", {"findings": ["SIGN:11"], "measure": "simgic"}),
        ("matrix p0 p1 --distances", {"patients": ["p0", "p1"], "distances": True}),
        ("cluster -k 2 --label group", {"k": 2, "label": "group"}),
        ("evaluate --label group --folds 2 --no-report", {"label": "group", "folds": 2}),
    ],
)
def test_one_answer_three_ways(ward, cli, server, command, body):
    name = command.split()[0]
    expected = plain(getattr(ward, name)(**body))
    assert json.loads(cli(ward, *command.split(), "--format", "json").out) == expected
    assert server.reader.post(f"/api/{name}", json=body).json() == expected
    for format in ("table", "csv"):
        result = cli(ward, *command.split(), "--format", format)
        assert result.code == 0 and len(result.out.splitlines()) > 2


def test_predict_takes_files_or_their_text(ward, cli, server, tmp_path):
    new = clinic.cohort(tmp_path / "new", 3, seed=1, prefix="n")
    printed = json.loads(cli(ward, "predict", new, "--label", "group", "--format", "json").out)
    files = {path.name: path.read_text() for path in new.iterdir()}
    assert (
        server.reader.post("/api/predict", json={"label": "group", "files": files}).json()
        == printed
    )
    assert [each["label"] for each in printed] == [*clinic.GROUPS]


def test_learning_by_command(ward, cli, tmp_path):
    sheet = tmp_path / "pairs.csv"
    assert "Wrote 45 pairs" in cli(ward, "learn", "typed", "--sheet", sheet, "--patients", 10).out
    rows = list(csv.reader(sheet.read_text().splitlines()))
    with sheet.open("w", newline="") as file:
        csv.writer(file).writerows(
            [rows[0], *([a, b, hint, hint, *r] for a, b, _, hint, *r in rows[1:])]
        )
    assert "importance" in cli(ward, "learn", "typed", "--scores", sheet).out
    assert cli(ward, "similar", "p0", "--measure", "typed").code == 0
    assert "typed" not in cli(ward, "measures", "--remove", "typed").out


def test_learning_by_json(server):
    pairs = server.reader.post("/api/learn/pairs", json={"patients": 8}).json()
    lesson = {
        "name": "posted",
        "scores": [{"a": p["a"], "b": p["b"], "score": p["hint"]} for p in pairs],
    }
    assert server.reader.post("/api/learn", json=lesson).status_code == 403
    assert server.client.post("/api/learn", json=lesson).json()["scored_pairs"] == 28
    hits = server.reader.get("/api/similar", params={"patient": "p0", "measure": "posted"}).json()
    assert len(hits) == 10 and hits[0]["features"]
    assert server.client.delete("/api/measures/posted").status_code == 204
    assert "posted" not in server.reader.get("/api/measures").text


@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("matrix", {"output": "m.npy"}),
        ("evaluate", {"label": "group", "report": "r.html"}),
        ("learn", {"name": "x", "scores": "pairs.csv"}),
        ("learn/pairs", {"features": "features.toml"}),
        ("predict", {"label": "group", "files": "new.csv"}),
    ],
)
def test_no_route_takes_a_path(server, route, body):
    assert server.client.post(f"/api/{route}", json=body).status_code == 422
