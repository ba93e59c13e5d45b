"""Short runs of the benchmarks that kill a writer, fill its disk and fuzz the parsers."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import samples

import medkin

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


def run(name, *options):
    command = [sys.executable, BENCHMARKS / name, *options]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_killed_write_leaves_the_state_before_or_after():
    assert "4 kills" in run("kills.py", "--kills", "4", "--seed", "1")


def test_a_full_disk_leaves_the_state_before():
    if not shutil.which("unshare") or subprocess.run(["unshare", "-Urm", "true"]).returncode:
        pytest.skip("needs a mount namespace, for a small file system")
    assert "forget" in run("full_disk.py", "--step", "256")


def test_a_workspace_that_is_made_again_is_seen_afresh(ws, tmp_path):
    ws.load(samples.obo(tmp_path / "aa.obo", "AA", samples.TREE))
    shutil.rmtree(ws.path)
    medkin.open(ws.path).load(samples.obo(tmp_path / "bb.obo", "BB", samples.TREE))
    assert [vocabulary.name for vocabulary in ws.info().vocabularies] == ["BB"]


def test_the_parsers_survive_mutated_input(data):
    assert "crashed" not in run("fuzz_parsers.py", "--inputs", "200")
