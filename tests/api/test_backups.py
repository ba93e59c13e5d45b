import stat
import threading
import zipfile

import pytest
import samples

import medkin


@pytest.fixture
def ward(ws, tmp_path):
    ws.load(samples.obo(tmp_path / "aa.obo", "AA", samples.TREE))
    ws.load(samples.write(tmp_path / "w.csv", "patient_id,code", "p1,AA:4", "p2,AA:5"), name="ward")
    return ws


def patients(ws):
    return {row["id"] for row in ws.sparql("SELECT ?id { [] a mk:Patient ; mk:id ?id }")}


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def rewritten(backup, target, change):
    with zipfile.ZipFile(backup) as old, zipfile.ZipFile(target, "w") as new:
        for name, content in change({name: old.read(name) for name in old.namelist()}).items():
            new.writestr(name, content)
    return target


def test_a_restored_workspace_answers_as_the_first_did(ward, tmp_path, cli):
    ward.edit("create exact synonym 'fourth' for AA:4", reason="clearer")
    assert cli(ward, "backup", tmp_path / "copy.zip").code == 0
    for original in ("aa.obo", "w.csv"):
        (tmp_path / original).unlink()
    other = medkin.open(tmp_path / "other")
    assert cli(other, "restore", tmp_path / "copy.zip").code == 0
    assert samples.triples(other) == samples.triples(ward)
    assert other.history() == ward.history()
    assert other.similar("p1")[0].score == ward.similar("p1")[0].score
    assert other.audit()[:3] == ward.audit()[:3]
    assert ward.audit()[-1].action == "backed up"
    assert stat.S_IMODE((tmp_path / "copy.zip").stat().st_mode) == 0o600
    assert stat.S_IMODE(other.path.stat().st_mode) == 0o700


def test_a_backup_beside_a_writer_holds_one_state(ward, tmp_path):
    def write():
        for turn in range(4):
            table = samples.write(tmp_path / "w.csv", "patient_id,code", f"p{turn},AA:4")
            extra = {1: [f'synonym: "p{turn}" EXACT []']}
            ward.load(table, samples.obo(tmp_path / "aa.obo", "AA", samples.TREE, extra))

    writer, made = threading.Thread(target=write), {}
    writer.start()
    while writer.is_alive():
        made[ward.current().number] = ward.backup(tmp_path / f"{ward.current().number}.zip").path
        writer.join(0.02)
    assert max(made) > 3
    for number in sorted(made)[1:]:
        other = medkin.open(tmp_path / f"restored-{number}")
        other.restore(made[number])
        (patient,) = patients(other)
        assert other.sparql(f'ASK {{ AA:1 ?p "{patient}" }}')


def test_nothing_is_overwritten_unasked(ward, tmp_path):
    made = ward.backup(tmp_path).path
    with pytest.raises(medkin.FileError, match="not a backup"):
        ward.backup(tmp_path / "w.csv")
    with pytest.raises(medkin.FileError, match="inside the workspace"):
        ward.backup(ward.path / "copy.zip")
    with pytest.raises(medkin.ConflictError, match="--replace"):
        ward.restore(made)
    with pytest.raises(medkin.InputError, match="nothing to back up"):
        medkin.open(tmp_path / "empty").backup(made)


def test_a_restore_does_not_bring_back_the_forgotten(ward, tmp_path):
    made = ward.backup(tmp_path / "copy.zip").path
    ward.forget("p1")
    ward.remove("ward")
    assert ward.restore(made, replace=True).left_out == 1
    assert patients(ward) == {"p2"}


def test_a_restore_mends_damaged_files(ward, tmp_path):
    made, before = ward.backup(tmp_path / "copy.zip").path, samples.triples(ward)
    for path in [*ward.path.glob("sources/*/*.parquet"), *ward.path.glob("parts/*/*.parquet")]:
        path.write_bytes(b"damaged")
    ward.restore(made, replace=True)
    assert samples.triples(ward) == before
    assert ward.similar("p1")[0].id == "p2"


def test_a_bad_backup_changes_nothing(ward, tmp_path):
    ward.backup(whole := tmp_path / "copy.zip")
    content, number = whole.read_bytes(), ward.current().number
    at = content.index(b"PAR1") + 10
    bad = {
        "short": content[: len(content) // 2],
        "flipped": content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :],
        "empty": b"",
    }
    for name, bytes_ in bad.items():
        (tmp_path / name).write_bytes(bytes_)
    rewritten(whole, tmp_path / "bare", lambda m: {k: v for k, v in m.items() if "/" not in k})
    for name in [*bad, "bare", "absent", "aa.obo"]:
        with pytest.raises(medkin.FileError, match=name):
            ward.restore(tmp_path / name, replace=True)
    assert ward.current().number == number
    assert patients(ward) == {"p1", "p2"}


def test_a_backup_writes_nothing_outside_the_sources(ward, tmp_path):
    ward.backup(tmp_path / "copy.zip")
    strays = {"../stray": b"", "parts/stray": b"", f"sources/{'0' * 24}/../../../stray": b""}
    odd = rewritten(tmp_path / "copy.zip", tmp_path / "odd.zip", lambda members: members | strays)
    medkin.open(tmp_path / "other").restore(odd)
    assert not list(tmp_path.rglob("stray"))


def test_a_newer_format_is_refused_untouched(ward, tmp_path, cli):
    ward.backup(tmp_path / "copy.zip")
    newer = rewritten(
        tmp_path / "copy.zip", tmp_path / "n.zip", lambda m: m | {"medkin-format": "2"}
    )
    with pytest.raises(medkin.ConflictError, match="Upgrade"):
        medkin.open(tmp_path / "other").restore(newer)
    assert not (tmp_path / "other").exists()

    (ward.path / "format").write_text("2\n")
    before = files(ward.path)
    for command in (
        ["info"],
        ["serve", "--port", 0],
        ["load", tmp_path / "aa.obo"],
        ["forget", "p1"],
        ["backup", tmp_path / "again.zip"],
        ["restore", tmp_path / "copy.zip", "--replace"],
    ):
        refused = cli(ward, *command)
        assert (refused.code, "Upgrade medkin" in refused.err) == (1, True), command
    with pytest.raises(medkin.ConflictError):
        ward.forget("p1")  # opened before the upgrade
    assert files(ward.path) == before
