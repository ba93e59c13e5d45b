"""Loads are atomic, repeatable and independent of their order."""

import gzip
import itertools
import json
import shutil
import stat
import threading
import time
import zipfile

import pytest
from samples import TREE, obo, sssom, triples, write

import medkin
from medkin.kg.vocabularies import Vocabulary, vocabularies

CONDITIONS = "patient_id,system,code"


@pytest.fixture
def tree(tmp_path):
    return obo(tmp_path / "tree.obo", "AA", TREE)


def files_of(ws):
    return {p: p.read_bytes() for p in ws.path.rglob("*") if p.is_file()}


def patients(ws):
    return {cohort.name: cohort.patients for cohort in ws.info().cohorts}


def test_loading_again_changes_nothing(ws, tree, tmp_path):
    ward = write(tmp_path / "ward/conditions.csv", CONDITIONS, "1,AA,6", "2,AA,5")
    ws.load(tree, ward)
    before = ws.info(), triples(ws)
    ws.load(ward)
    ws.load(tree)
    assert (ws.info(), triples(ws)) == before


def test_a_refreshed_source_leaves_nothing_of_the_old_one(ws, tree, tmp_path):
    ws.load(tree)
    obo(tree, "AA", {1: [], 2: [1], 3: [2], 8: [3]})
    ws.load(tree)
    fresh = medkin.open(tmp_path / "fresh")
    fresh.load(tree)
    assert triples(ws) == triples(fresh)
    assert len(list((ws.path / "generations").iterdir())) == 1
    assert len(list((ws.path / "sources").iterdir())) == 1


def test_load_order_changes_no_result(tree, tmp_path):
    inputs = [
        tree,
        sssom(tmp_path / "map.sssom.tsv", "BB:1 exact AA:6"),
        write(tmp_path / "ward/conditions.csv", CONDITIONS, "1,BB,1", "2,,aa 5", "3,AA,99"),
    ]
    results = []
    for at, order in enumerate(itertools.permutations(inputs)):
        ws = medkin.open(tmp_path / f"order{at}")
        for path in order:
            ws.load(path)
        results.append((triples(ws), ws.info().cohorts))
    assert all(result == results[0] for result in results)
    codes = results[0][1][0].codes
    assert (codes["mapped"], codes["resolved"], codes["unresolved"]) == (1, 1, 1)


def test_removing_a_source_keeps_triples_that_another_states(ws, tree, tmp_path):
    guest = obo(tmp_path / "other.obo", "BB", {1: [], 2: [1], 3: [1]}, {3: ["is_a: AA:2"]})
    ws.load(tree)
    alone = triples(ws), ws.similarity("AA:5", "AA:6")
    ws.load(guest)
    assert ws.similarity("AA:5", "AA:6") == alone[1]
    ws.remove("other")
    assert triples(ws) == alone[0]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("noise.bin", bytes(range(256)), "no format"),
        ("empty.obo", b"", "empty"),
        ("cut.obo.gz", gzip.compress(b"format-version: 1.2\n" * 99)[:-12], "truncated"),
        ("cut.zip", b"PK\x03\x04" + bytes(40), "truncated"),
        ("cut.json", b'{"protocolSection": {"identificationModule": {"nctId": "NC', "JSON"),
        ("cut.ttl", b"@prefix owl: <http://www.w3.org/2002/07/owl#> .\n<urn:a> a ", "line"),
        ("bomb.obo.gz", gzip.compress(b"format-version: 1.2\n" + bytes(40 << 20)), "limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_and_changes_nothing(ws, tree, tmp_path, name, content, cause):
    ws.load(tree)
    before = files_of(ws)
    (tmp_path / name).write_bytes(content)
    good = obo(tmp_path / "good.obo", "BB", TREE)
    with pytest.raises(medkin.FileError, match=f"{name}.*{cause}"):
        ws.load(good, tmp_path / name)
    assert files_of(ws) == before


def test_plain_gzipped_zipped_and_in_a_folder_are_one(tree, tmp_path):
    (tmp_path / "packed.obo.gz").write_bytes(gzip.compress(tree.read_bytes()))
    with zipfile.ZipFile(tmp_path / "packed.zip", "w") as archive:
        archive.write(tmp_path / "packed.obo.gz", "deep/tree.obo.gz")
        archive.writestr("__MACOSX/._tree.obo", "junk")
    (tmp_path / "folder").mkdir()
    shutil.copy(tree, tmp_path / "folder")
    shutil.make_archive(tmp_path / "packed", "gztar", tmp_path / "folder")
    graphs = []
    for name in ("tree.obo", "packed.obo.gz", "packed.zip", "packed.tar.gz", "folder"):
        ws = medkin.open(tmp_path / f"in-{name}")
        ws.load(tmp_path / name)
        graphs.append(triples(ws))
    assert all(graph == graphs[0] for graph in graphs)


def test_a_second_release_needs_replace(ws, tree, tmp_path):
    ws.load(tree)
    newer = obo(tmp_path / "newer.obo", "AA", {1: [], 2: [1]})
    with pytest.raises(medkin.ConflictError, match="--replace"):
        ws.load(newer)
    ws.load(newer, replace=True)
    assert [(v.name, v.concepts) for v in ws.info().vocabularies] == [("AA", 2)]


def test_cohorts_never_merge_because_ids_agree(ws, tmp_path):
    north = write(tmp_path / "sites/north/conditions.csv", CONDITIONS, "1,AA,6")
    write(tmp_path / "sites/south/conditions.csv", CONDITIONS, "1,AA,5", "2,AA,5")
    ws.load(tmp_path / "sites")
    assert patients(ws) == {"north": 1, "south": 2}
    with pytest.raises(medkin.InputError, match="north/1, south/1"):
        ws.sparql("patient-record", patient="1")
    elsewhere = write(tmp_path / "elsewhere/north" / north.name, CONDITIONS, "1,AA,7")
    with pytest.raises(medkin.ConflictError, match="'north' is in use"):
        ws.load(elsewhere)
    ws.load(elsewhere, name="west")
    ws.load(elsewhere)
    assert patients(ws) == {"north": 1, "south": 2, "west": 1}


def test_the_tables_of_one_folder_join_but_two_rosters_do_not(ws, tmp_path):
    ws.load(write(tmp_path / "ward/patients.csv", "patient_id,age,sex", "1,40,F", "2,50,M"))
    ws.load(write(tmp_path / "ward/conditions.csv", CONDITIONS, "1,AA,6"))
    joined = ws.info().cohorts, triples(ws)
    assert ws.sparql("ASK { ?patient mk:age 40 ; mk:hasCondition [] }")
    with pytest.raises(medkin.ConflictError):
        ws.load(write(tmp_path / "ward/others.csv", "patient_id,age,sex", "1,70,M"))
    (tmp_path / "ward/others.csv").unlink()
    ws.load(tmp_path / "ward")
    assert (ws.info().cohorts, triples(ws)) == joined
    assert len(ws.info().sources) == 1


def test_a_reader_keeps_its_generation_while_a_writer_moves_on(ws, tree):
    from medkin.kg.store import open_store

    ws.load(tree)
    held = ws.current()
    medkin.open(ws.path).remove("tree")
    assert open_store(held).query("ASK { ?s ?p ?o }")
    assert not ws.sparql("ASK { ?s ?p ?o }")


def test_the_folder_is_private_and_other_folders_are_left_alone(ws, tree):
    assert ws.info().sources == []
    assert not ws.path.exists()
    ws.load(tree)
    assert stat.S_IMODE(ws.path.stat().st_mode) == 0o700
    with pytest.raises(medkin.FileError, match="not a medkin workspace"):
        medkin.open(tree.parent)


def test_derived_files_of_another_release_are_rebuilt(ws, tree):
    ws.load(tree)
    before = triples(ws)
    path = ws.path / "current/manifest.json"
    manifest = json.loads(path.read_text())
    for part in manifest["parts"].values():
        (ws.path / "parts" / part["key"]).rename(ws.path / "parts" / f"old{part['key']}")
        part["key"] = f"old{part['key']}"
    path.write_text(json.dumps(manifest | {"derivation": 0}))
    reopened = medkin.open(ws.path)
    assert triples(reopened) == before
    assert reopened.similarity("AA:2", "AA:2") == 1


def test_threads_that_open_an_edited_vocabulary_together_do_not_deadlock(ws, tree, monkeypatch):
    ws.load(tree)
    ws.edit("create exact synonym 'five' for AA:5")
    edited = vocabularies(ws.current())["AA"]
    for layer in (edited, edited.base):
        for name in ("concepts", "ids"):
            vars(layer).pop(name, None)
    inside, number_all = threading.Event(), Vocabulary.number_all

    def slowly(self, ids):
        inside.set()
        time.sleep(0.2)
        return number_all(self, ids)

    monkeypatch.setattr(Vocabulary, "number_all", slowly)
    first = threading.Thread(target=lambda: edited.concepts, daemon=True)
    second = threading.Thread(target=lambda: inside.wait() and edited.ids, daemon=True)
    for thread in (first, second):
        thread.start()
    for thread in (first, second):
        thread.join(20)
    assert not first.is_alive()
    assert not second.is_alive()
