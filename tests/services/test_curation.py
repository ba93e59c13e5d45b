import json
import re
import shlex
from pathlib import Path

from curated import parents, tree
from samples import write


def test_the_commands(ws, cli, tmp_path):
    assert "no ontology" in cli(ws, "edit", "obsolete T:1").err
    ws.load(tree(tmp_path))
    saved = write(tmp_path / "edits.txt", "\ufeff# Refiling\r", "\r", "  Move T:5 to T:3\r")
    assert (
        cli(ws, "edit", saved, "--reason", "why").out
        == "Change set 1:\n    move T:5 from T:2 to T:3\n"
    )
    refused = cli(ws, "edit", "rename T:5 to 't 6'", "--dry-run")
    assert (refused.code, "would be refused" in refused.out) == (1, True)
    assert "within double quotes" in cli(ws, "edit", "obsolete", "T:5").err
    assert "missing.kgcl" in cli(ws, "edit", "missing.kgcl").err
    assert "edits.txt, line 2" in cli(ws, "edit", write(saved, "obsolete T:6", "move T:5")).err
    assert json.loads(cli(ws, "history", "--format", "json").out)[0]["reason"] == "why"
    assert "parent gained: 1" in cli(ws, "diff").out
    assert (cli(ws, "check").code, cli(ws, "check", "--mono-hierarchy", "T").code) == (0, 1)
    assert cli(ws, "undo").out.startswith("Change set 2 undoes 1")
    assert parents(ws, "T:5") == ["T:2"]


def test_the_routes(ws, server, tmp_path):
    ws.load(source := tree(tmp_path))
    served = server(ws)
    post, move = served.client.post, {"changes": "move T:5 to T:3", "base": 1}
    preview = served.reader.post("/api/edit", json=move | {"dry_run": True}).json()
    assert (preview["change"], preview["impact"]["totals"]["stated edges gained"]) == (None, 1)
    assert served.reader.post("/api/edit", json=move).status_code == 403
    assert [post("/api/edit", json=move).status_code for _ in range(2)] == [200, 409]
    assert "starts with one of" in post("/api/edit", json={"changes": str(source)}).json()["detail"]
    assert post("/api/undo").json()["undoes"] == 1
    update = "DELETE DATA { T:5 rdfs:subClassOf T:2 } ; INSERT { T:5 rdfs:subClassOf T:3 } WHERE {}"
    assert served.reader.post("/api/update", json={"text": update, "dry_run": True}).json()[
        "accepted"
    ]
    assert post("/sparql", data={"update": update}).status_code == 200
    first, _, last = served.reader.get("/api/history").json()
    assert first["statements"] == last["statements"] == ["move T:5 from T:2 to T:3"]
    assert served.reader.get("/api/check").json() == {"total": 0, "rows": []}


def test_the_tutorial(ws, cli, data, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/curation.md").read_text()
    monkeypatch.chdir(tmp_path)
    (tmp_path / "neo.owl").symlink_to(data / "ontologies/neo.owl")
    blocks = "".join(re.findall(r"(?ms)^```shell-session\n(.*?)^```", page))
    steps = re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", blocks)
    assert len(steps) > 5
    for command, shown in steps:
        program, *arguments = shlex.split(command)
        if program == "cat":
            write(tmp_path / arguments[0], shown)
            continue
        result = cli(ws, *arguments)
        assert result.code == (arguments == ["check"]), result.err
        printed = " ".join(result.out.split())
        for piece in re.split(r"\n|\.\.\.", shown):
            assert " ".join(piece.split()) in printed, command
