"""Each job gives on a real Dask cluster what it gives here. The tests share one cluster."""

import logging
import os
import pickle
import socket
import sys
from functools import partial

import clinic
import numpy as np
import polars as pl
import pytest
from dask_cluster import dask_cluster
from fastapi.testclient import TestClient
from polars.testing import assert_frame_equal
from samples import write

import medkin
from medkin.kg import scheduler
from medkin.kg.trials import trials
from medkin.services.http.access import Policy
from medkin.services.http.server import create_app
from medkin.workers import Limits

pytestmark = pytest.mark.filterwarnings("ignore::medkin.MedkinWarning")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with dask_cluster(tmp_path_factory.mktemp("dask"), workers=2) as running:
        yield running


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    for name, size in {
        "patient_matrices.SHARED_BLOCK": 16,
        "matrix_files.SHARED_BLOCK": 16,
        "patient_neighbours.BLOCK": 7,
        "patient_neighbours.FILE": 100,
        "kg.criteria.BATCH": 3,
        "trial_scores._CELLS": 100,
        "match_files.FILE": 25,
    }.items():
        monkeypatch.setattr(f"medkin.{name}", size)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    rows = [
        f"T{n},Study of sign {10 + n},Sign {1 + n % 3}; age over {5 * n} years,Sign {30 + n % 8}"
        for n in range(8)
    ]
    studies = write(folder / "trials.csv", "trial_id,title,inclusion,exclusion", *rows)
    other = write(
        folder / "annex/conditions.csv", "patient_id,system,code", "p1,SIGN,10", "p2,NONE,1"
    )
    return [*clinic.vocabularies(folder), clinic.cohort(folder / "ward"), other, studies]


@pytest.fixture(scope="module")
def ward(files, tmp_path_factory):
    ws = medkin.open(tmp_path_factory.mktemp("ward") / "workspace")
    ws.load(files)
    ws.learn("by-group", outcome="group", cohort="ward")
    return ws


@pytest.fixture
def blocks_done(cluster):
    """How many tasks the workers have run since the test began."""

    def count():
        return sum(
            cluster.client.run(lambda dask_worker: dask_worker.state.executed_count).values()
        )

    before = count()
    return lambda: count() - before


@pytest.mark.parametrize("measure", ["bma-lin", "mean-resnik", "by-group"])
def test_the_matrix(ward, cluster, blocks_done, tmp_path, measure):
    options = {"measure": measure, "cohort": "ward", "distances": measure == "mean-resnik"}
    expected = ward.patient_matrix(**options)
    for name, address in (("here", None), ("there", cluster.address)):
        ward.matrix(output=tmp_path / f"{name}.parquet", scheduler=address, **options)
    pairs = pl.read_parquet(tmp_path / "there.parquet")
    assert_frame_equal(pairs, pl.read_parquet(tmp_path / "here.parquet"), check_exact=True)
    assert blocks_done() > len(list((tmp_path / "there.parquet").iterdir())) == 10
    pairs, upper = pairs.sort("row", "column"), np.triu_indices(60)
    np.testing.assert_array_equal(pairs.select("row", "column").to_numpy().T, upper)
    np.testing.assert_allclose(pairs["value"], expected[upper], atol=2e-7)
    assert pl.read_csv(tmp_path / "there.ids.csv")["id"].to_list() == ward.matrix(**options).ids

    ward.matrix(output=tmp_path / "m.npy", scheduler=cluster.address, **options)
    in_memory = ward.patient_matrix(scheduler=cluster.address, **options)
    np.testing.assert_allclose([np.load(tmp_path / "m.npy"), in_memory], [expected] * 2, atol=2e-7)


@pytest.mark.parametrize("measure", ["bma-lin", "simgic", "by-group"])
def test_the_neighbours(ward, cluster, blocks_done, cli, tmp_path, measure):
    cohort = ["ward"] if measure == "by-group" else ["ward", "annex"]
    options = ["-k", 4, "--measure", measure, *(f"--cohort={name}" for name in cohort)]
    runs = [
        cli(ward, "neighbours", *options, "-o", tmp_path / name, *more)
        for name, more in (("a.parquet", []), ("b.parquet", ["--scheduler", cluster.address]))
    ]
    edges = pl.read_parquet(tmp_path / "b.parquet")
    assert_frame_equal(edges, pl.read_parquet(tmp_path / "a.parquet"), check_exact=True)
    assert blocks_done() >= 9 and len(list((tmp_path / "b.parquet").iterdir())) == 3
    assert f"Wrote {edges.height} edges" in runs[1].out
    assert ("annex/p2" in runs[1].err) == ("annex" in cohort)
    for (name, id), own in list(edges.group_by("cohort", "patient", maintain_order=True))[::6]:
        hits = ward.similar(f"{name}/{id}", 4, measure, cohort=cohort, explain=False)
        assert own.drop("cohort", "patient").rows() == [
            (rank, hit.cohort, hit.id, pytest.approx(hit.score)) for rank, hit in enumerate(hits, 1)
        ]


def test_the_criteria(ward, ws, files, cluster, blocks_done, cli):
    assert cli(ws, "load", *files, "--scheduler", cluster.address).code == 0
    assert blocks_done() == 4
    here, there = trials(ward.current()), trials(ws.current())
    for table in ("criteria", "clauses", "topics", "senses"):
        assert getattr(here, table).height
        assert_frame_equal(getattr(here, table), getattr(there, table))


@pytest.mark.parametrize("method", ["hybrid", "projection", "autoencoder"])
def test_the_matches(ward, cluster, blocks_done, cli, tmp_path, monkeypatch, method):
    sent, seal = [], scheduler._Sealed.__init__

    def watch(sealed, value):
        seal(sealed, value)
        sent.append(sealed.content)

    monkeypatch.setattr(scheduler._Sealed, "__init__", watch)
    options = {"k": 3, "method": method, "cohort": ["ward", "annex"]}
    ward.export_matches(tmp_path / "a.parquet", **options)
    line = ["match", "--all", "-k", 3, "--method", method, "--scheduler", cluster.address]
    assert "Wrote 186 matches" in cli(ward, *line, "-o", tmp_path / "b.parquet").out
    rows = pl.read_parquet(tmp_path / "b.parquet")
    assert_frame_equal(rows, pl.read_parquet(tmp_path / "a.parquet"), check_exact=True)
    assert blocks_done() > 6 and rows["status"].n_unique() > 1
    # Workers get neither a path to open nor anybody's id.
    assert not any(word in each for each in sent for word in (os.fsencode(ward.path), b"p59"))

    stored = ward.match_all(scheduler=cluster.address, **options)
    monkeypatch.setattr("medkin.trial_scores._CELLS", 1 << 22)
    for hits in (stored, ward.match_all(store=False, **options)):
        assert rows.drop("rank").rows() == [
            (x.cohort, x.patient, x.trial, pytest.approx(x.score, abs=1e-5), x.status) for x in hits
        ]


def test_a_failing_block_leaves_no_data_in_the_workers_logs(cluster):
    with scheduler.runner(cluster.address) as run, pytest.raises(medkin.RemoteError, match="Type"):
        list(run(partial(pickle.loads, encoding="a finding"), ["of a patient"]))
    assert "finding" not in cluster.log.read_text() and "patient" not in cluster.log.read_text()


def test_a_worker_is_killed(ward, cluster, blocks_done, tmp_path, monkeypatch):
    """The one that alone holds the cohort, while blocks are waiting."""
    monkeypatch.setattr("medkin.patient_neighbours.BLOCK", 1)
    ward.neighbours(tmp_path / "a.parquet")
    killed = []

    def kill(_):
        if not killed:
            pids = cluster.client.run(os.getpid)
            held = cluster.client.has_what()
            killed.append(pids[max(held, key=lambda address: len(held[address]))])
            next(each for each in cluster.workers if each.pid == killed[0]).kill()
        return True

    log = logging.getLogger("medkin")
    monkeypatch.setattr(log, "filters", [kill])
    monkeypatch.setattr(log, "isEnabledFor", lambda _: True)
    ward.neighbours(tmp_path / "b.parquet", scheduler=cluster.address)
    assert len(killed) == len(cluster.client.nthreads()) == 1
    here, there = (pl.read_parquet(tmp_path / name) for name in ("a.parquet", "b.parquet"))
    assert_frame_equal(here, there, check_exact=True)


def test_losing_every_worker_keeps_the_last_result(ward, cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(scheduler, "PATIENCE", 2)
    monkeypatch.setattr("medkin.patient_neighbours.BLOCK", 1)
    ward.neighbours(tmp_path / "a.parquet", k=1)
    log = logging.getLogger("medkin")
    monkeypatch.setattr(log, "filters", [lambda _: [each.kill() for each in cluster.workers]])
    monkeypatch.setattr(log, "isEnabledFor", lambda _: True)
    with pytest.raises(medkin.RemoteError, match="no workers"):
        ward.neighbours(tmp_path / "a.parquet", scheduler=cluster.address)
    assert list(tmp_path.iterdir()) == [tmp_path / "a.parquet"]
    assert pl.read_parquet(tmp_path / "a.parquet").height == 61


def test_mistakes_are_named(ward, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(scheduler, "PATIENCE", 0.2)
    mine = write(tmp_path / "mine.parquet" / "notes.txt", "keep me")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        for arguments, message in [
            (["matrix", "--scheduler", f"127.0.0.1:{unused.getsockname()[1]}"], "No Dask sched"),
            (["matrix", "--scheduler", " "], "No Dask scheduler"),
            (["match", "--patient", "ward/p1", "-o", tmp_path / "x.parquet"], "go with --all"),
            (["neighbours", "-o", tmp_path / "x.csv"], ".parquet"),
            (["neighbours", "-o", tmp_path / "x.parquet", "--cohort", "annex"], "two patients"),
            (["neighbours", "-o", mine.parent], "not an earlier result"),
        ]:
            result = cli(ward, *arguments)
            assert (result.code, message in result.err) == (1, True), result.err
    assert list(tmp_path.rglob("*")) == [mine.parent, mine]
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "medkin[dask]" in cli(ward, "matrix", "--scheduler", " ").err


def test_http_takes_no_scheduler(ward):
    app, token = create_app(ward, Policy("t"), Limits()), {"Authorization": "Bearer t"}
    with (
        TestClient(app, base_url="http://127.0.0.1", headers=token) as client,
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        assert '"scheduler"' not in client.get("/openapi.json").text
        asked = {"scheduler": f"tcp://127.0.0.1:{listener.getsockname()[1]}"}
        for route, body in (("matrix", {}), ("match/all", {"method": "projection"})):
            answer = client.post(f"/api/{route}", params=asked, json=body | asked)
            assert answer.status_code in (200, 400, 422)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
