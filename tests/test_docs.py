"""The manual's examples run, page by page, on a copy of the demo workspace."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import medkin

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"(?ms)^```(python|console|sparql)\n(.*?)^```", page.read_text())


@pytest.mark.filterwarnings("ignore::medkin.MedkinWarning")
@pytest.mark.parametrize("page", [p for p in PAGES if examples(p)], ids=lambda page: page.name)
def test_examples_run(page, demo_ws, cli, tmp_path, monkeypatch):
    ws = medkin.open(shutil.copytree(demo_ws.path, tmp_path / "medkin-workspace", symlinks=True))
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MEDKIN_WORKSPACE", raising=False)
    names = {}
    for language, text in examples(page):
        if language == "python":
            exec(compile(text, page.name, "exec"), names)
        elif language == "sparql" and re.search(r"(?m)^(INSERT|DELETE)\b", text):
            ws.update(text)
        elif language == "sparql":
            assert ws.sparql(text), text
        else:
            for command, shown in re.findall(
                r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", text.replace("\\\n", "")
            ):
                program, *arguments = shlex.split(command, comments=True)
                result = cli(ws, *arguments)
                assert (program, result.code) == ("medkin", 0), result.err
                printed = " ".join((result.out + result.err).split())
                for line in shown.splitlines():
                    assert all(
                        " ".join(piece.split()) in printed for piece in re.split(r"\.\.\.|…", line)
                    ), command


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
