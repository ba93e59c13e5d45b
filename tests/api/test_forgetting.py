"""The proof of erasure: a search of every file's decoded content."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pyoxigraph as ox
import pytest
import samples

import medkin
from medkin.kg import sweeping

ID, LABEL, NOTE, CODE = "zqid7731", "zqlabel5512", "zqnote9043", "zqcode2286"
MARKERS = (ID, LABEL, NOTE, CODE)

pytestmark = pytest.mark.filterwarnings("ignore::medkin.MedkinWarning")


def decoded(path):
    """A file's bytes, and its values if they are encoded or compressed."""
    content = path.read_bytes()
    if content.startswith((b"PAR1", b"ARROW1")):
        frame = (pl.read_parquet if content.startswith(b"PAR1") else pl.read_ipc)(path)
        content += repr(frame.rows()).encode()
    elif path.suffix in (".npy", ".npz"):
        loaded = np.load(path)
        arrays = [loaded] if path.suffix == ".npy" else loaded.values()
        content += repr([a.tolist() for a in arrays if a.dtype.kind in "SU"]).encode()
    elif path.suffix == ".sst":
        content += b"".join(blocks_of(content))
    return content


def blocks_of(table):
    """Every block of a RocksDB table that LZ4 can undo, so that deleted strings are seen too."""
    import lz4.block
    import xxhash

    start, end = 0, 0
    # A block ends with its compression type and a checksum, which is how its end is found.
    while (end := end + 1) < len(table) - 4:
        if table[end] in (0, 4):
            checksum = xxhash.xxh3_64_intdigest(table[start:end]) ^ (table[end] * 0x6B9083D9)
            if checksum & 0xFFFFFFFF == int.from_bytes(table[end + 1 : end + 5], "little"):
                block = table[start:end]
                if table[end]:
                    at = next(n for n, byte in enumerate(block) if byte < 128) + 1
                    block = lz4.block.decompress(block[at:], uncompressed_size=2**22)
                yield block
                start = end = end + 5


def traces(ws, *markers):
    """The top folders, by marker, in which some file or file name holds it."""
    found = {}
    for path in ws.path.rglob("*"):
        content = str(path).encode() + (decoded(path) if path.is_file() else b"")
        if path.name == "store":
            content += ox.Store.read_only(str(path)).dump(format=ox.RdfFormat.N_QUADS)
        for marker in markers or MARKERS:
            if marker.encode() in content:
                found.setdefault(marker, set()).add(path.relative_to(ws.path).parts[0])
    return found


def ids(ws):
    return {row["id"] for row in ws.sparql("SELECT ?id { [] a mk:Patient ; mk:id ?id }")}


@pytest.fixture
def ward(ws, tmp_path):
    """One cohort in three sources, and the marked patient in each."""
    ws.load(samples.obo(tmp_path / "aa.obo", "AA", samples.TREE))
    folder, others = tmp_path / "ward", range(1, 13)
    tables = {
        "patients.csv": [
            "patient_id,age,sex,group,outcome",
            f"{ID},50,female,{LABEL},yes",
            *(f"p{n},{30 + 3 * n},male,g{n % 2},{'yes' if n % 2 else 'no'}" for n in others),
        ],
        "conditions.csv": [
            "patient_id,system,code",
            f"{ID},AA,4",
            f"{ID},LOCAL,{CODE}",
            *(f"p{n},AA,{2 + n % 6}" for n in others),
        ],
        "notes.csv": ["patient_id,text", f"{ID},Has aa 4. {NOTE}", "p1,Has aa 5."],
    }
    for name, lines in tables.items():
        ws.load(samples.write(folder / name, *lines))
    assert [source.name for source in ws.info().sources].count("ward") == 3
    return ws


def test_nothing_of_a_forgotten_patient_is_left(ward, tmp_path, server, cli):
    trial = {
        "protocolSection": {
            "identificationModule": {"nctId": "NCT00000001", "briefTitle": "A synthetic trial"},
            "eligibilityModule": {"eligibilityCriteria": "Inclusion Criteria:\n\n* aa 2"},
        }
    }
    ward.load(samples.write(tmp_path / "trial.json", json.dumps(trial)))
    people = [ID, *(f"p{n}" for n in range(1, 8))]
    scores = [
        (a, b, (i * j % 7) / 7) for i, a in enumerate(people) for j, b in enumerate(people[:i])
    ]
    ward.learn("by-experts", scores=scores)
    ward.edit(f"create exact synonym 'as in ward/{ID}' for AA:4", reason=f"Seen in {ID.upper()}.")
    ward.edit("create exact synonym 'fifth' for AA:5", reason=f"asked by patient {ID}")
    assert ward.similar(ID, measure="by-experts")
    assert ward.match(patient=ID, method="projection")
    ward.match_all(method="projection")
    assert ward.sparql(f'ASK {{ [] a mk:Match ; mk:patient/mk:id "{ID}" }}')
    served = server(ward)
    assert ID in served.client.get("/graphs?default").text
    assert served.client.get("/api/similar", params={"patient": ID}).is_success

    before = traces(ward)
    assert all(before[marker] >= {"sources", "parts", "generations"} for marker in MARKERS)
    done = cli(ward, "forget", ID, "--format", "json")
    assert json.loads(done.out)["measures"] == ["by-experts"]
    assert "still being read" not in done.err  # the idle server and its worker let go
    assert traces(ward, *MARKERS, ID.upper()) == {}

    assert ids(ward) == {f"p{n}" for n in range(1, 13)}
    assert ID not in served.client.get("/graphs?default").text
    assert served.client.get("/api/similar", params={"patient": ID}).status_code == 404
    assert {change.reason for change in ward.history()} == {
        "Seen in forgotten.",
        "asked by patient forgotten",
    }
    assert ward.learn("by-experts").scored_pairs == 21  # the other patients' scores remain


def test_the_search_sees_strings_that_the_store_has_only_deleted(ws):
    ws.create()
    store = ox.Store(ws.path / "store")
    quads = [ox.Quad(*[ox.NamedNode(f"urn:{ID}:{n}:{ID[::-1]}")] * 3) for n in range(50)]
    store.bulk_extend(quads)
    store.clear()
    store.flush()
    del store
    wanted = f"urn:{ID}:37:{ID[::-1]}"
    assert not any(wanted.encode() in path.read_bytes() for path in ws.path.glob("store/*.sst"))
    assert any(wanted.encode() in decoded(path) for path in ws.path.glob("store/*.sst"))


def test_a_reader_that_never_lets_go_keeps_nothing_on_disk(ward, monkeypatch):
    monkeypatch.setattr(sweeping, "_GRACE_SECONDS", 0.1)
    held = ward.current()
    ward.edit("create exact synonym 'fifth' for AA:5")
    assert held.folder.exists()
    ward.forget(ID)
    assert traces(ward) == {}


def test_an_erasure_that_was_killed_is_finished_by_the_next_write(ward, monkeypatch):
    monkeypatch.setattr(sweeping, "_GRACE_SECONDS", 0.1)
    held = ward.current()
    script = (
        "import os, sys, medkin, medkin.kg.sweeping as sweeping\n"
        "sweeping._discard_anyway = lambda _: os._exit(9)\n"
        "medkin.open(sys.argv[1]).forget(sys.argv[2])"
    )
    assert subprocess.run([sys.executable, "-c", script, ward.path, ID]).returncode == 9
    assert held.folder.exists()
    assert ward.forget(ID).already_forgotten == 1
    assert traces(ward) == {}


def test_loading_again_leaves_the_patient_out_and_says_so(ward, tmp_path):
    ward.forget(f"ward/{ID}")
    (report,) = ward.load(tmp_path / "ward")
    assert report.skipped["patient who was forgotten"] == 1
    assert traces(ward) == {}
    ward.remove("ward")
    ward.load(tmp_path / "ward" / "patients.csv", name="renamed")
    assert traces(ward) == {}

    (report,) = ward.load(shutil.copytree(tmp_path / "ward", tmp_path / "clinic"))
    assert any("forgotten in another cohort" in remark for remark in report.remarks)
    assert ward.forget(ID).cohorts == ["clinic"]

    ward.readmit(f"clinic/{ID}")
    ward.load(tmp_path / "clinic")
    assert ID in ids(ward)


def test_a_namesake_in_another_cohort_stays(ws, tmp_path):
    for hospital in ("north", "south"):
        samples.write(tmp_path / "both" / hospital / "patients.csv", "patient_id,age", "1,5", "2,6")
    ws.load(tmp_path / "both")
    with pytest.raises(medkin.InputError, match="north/1, south/1"):
        ws.forget("1")
    with pytest.raises(medkin.NotFoundError):
        ws.forget("north/1", "nobody")
    assert [cohort.patients for cohort in ws.info().cohorts] == [2, 2]
    ws.forget("north/1")
    ws.load(tmp_path / "both")
    assert [cohort.patients for cohort in ws.info().cohorts] == [1, 2]


@pytest.mark.parametrize("others", [[], ["p1", "p2"]])
def test_a_file_named_after_the_patient_is_forgotten_too(ws, tmp_path, others):
    def packet(id):
        features = [{"type": {"id": "HP:0001250"}}]
        fields = {"id": id, "subject": {"id": id}, "phenotypicFeatures": features, "metaData": {}}
        return samples.write(tmp_path / "packets" / f"{id}.json", json.dumps(fields))

    paths = [packet(id) for id in (ID, *others)]
    ws.load(paths)
    ws.forget(ID)
    assert traces(ws) == {}
    if others:
        ws.load(paths)
    else:
        with pytest.raises(medkin.FileError, match="only forgotten"):
            ws.load(paths)
    assert traces(ws) == {}
    assert ids(ws) == set(others)


def test_removing_a_cohort_erases_it_too(ward):
    idle = medkin.open(Path(ward.path))
    assert idle.similar(ID)
    ward.remove("ward")
    assert traces(ward) == {}


def test_an_idle_process_lets_go_of_a_workspace_that_it_has_dropped(ward, caplog):
    script = (
        "import gc, sys, medkin\n"
        "gc.disable()\n"
        "print(medkin.open(sys.argv[1]).show('AA:4').id, flush=True)\n"
        "sys.stdin.read()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, ward.path], **pipes) as idle:
        assert idle.stdout.readline() == b"AA:4\n"
        ward.forget(ID)
    assert "still being read" not in caplog.text
    assert traces(ward) == {}
