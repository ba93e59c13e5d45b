import csv
import gzip
import json
import shutil

import pytest
import rdflib
from samples import TREE, obo, write

import medkin


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cli")
    ws = medkin.open(folder / "workspace")
    extra = {5: ['synonym: "=HYPERLINK(five)\x1b[2J" EXACT []']}
    ward = write(folder / "ward/conditions.csv", "patient_id,system,code", "secret one,AA,6")
    ws.load(obo(folder / "aa.obo", "AA", TREE, extra), ward)
    return ws


def test_format_may_stand_anywhere(cli, small):
    for arguments in ("--format json similarity AA:5 AA:6", "similarity AA:5 AA:6 --format=json"):
        result = json.loads(cli(small, *arguments.split()).out)
        assert (result["score"], result["lcs"]) == (small.similarity("AA:5", "AA:6"), "AA:2")


def test_sparql_takes_text_a_file_or_a_name(cli, small, tmp_path):
    text = "SELECT ?ancestor { AA:2 rdfs:subClassOf ?ancestor }"
    for query in ([text], [write(tmp_path / "q.rq", text)], ["ancestors", "concept=aa 2"]):
        (row,) = json.loads(cli(small, "sparql", *query, "--format", "json").out)["results"][
            "bindings"
        ]
        assert row["ancestor"] == {"type": "uri", "value": "http://purl.obolibrary.org/obo/AA_1"}
        assert "AA:1" in cli(small, "sparql", *query).out


def test_labels_stay_text_in_spreadsheets_and_terminals(cli, small):
    (row,) = csv.DictReader(cli(small, "search", "five", "--format", "csv").out.splitlines())
    assert row["matched"].startswith("'=")
    assert "\x1b" not in cli(small, "search", "five").out


@pytest.mark.parametrize(
    "arguments",
    [
        "info",
        "show AA:4",
        "nearest AA:4",
        "queries",
        "queries lcs",
        "map AA:4 --to AA",
        "search none",
    ],
)
@pytest.mark.parametrize("format", ["table", "json", "csv"])
def test_commands_print_in_every_format(cli, small, arguments, format):
    result = cli(small, *arguments.split(), "--format", format)
    assert result.code == 0
    assert result.out.strip()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("show AA:44", "Did you mean"),
        ("similarity AA:5 AA:6 --measure lim", "wu-palmer"),
        ("load nowhere.obo", "nowhere.obo: no such file"),
        ("remove aaa", "Did you mean"),
        ("sparql SELECT{", "line 1"),
        ("sparql cohrt", "cohort"),
        ("export no/such/folder.ttl", "cannot be written"),
    ],
)
def test_bad_input_is_one_message(cli, small, arguments, cause):
    result = cli(small, *arguments.split())
    assert (result.code, result.out) == (1, "")
    assert cause in result.err


def test_export_leaves_patients_out_unless_asked(cli, small, tmp_path):
    cli(small, "export", tmp_path / "public.ttl")
    cli(small, "export", tmp_path / "all.nt.gz", "--patients")
    public = (tmp_path / "public.ttl").read_text()
    assert "secret" not in public
    assert "recordedCode" not in public
    assert len(rdflib.Graph().parse(data=public)) > 20
    whole = rdflib.Graph().parse(
        data=gzip.decompress((tmp_path / "all.nt.gz").read_bytes()), format="nt"
    )
    assert len(whole) == small.sparql("SELECT (COUNT(*) AS ?n) { ?s ?p ?o }")[0]["n"]


def test_the_demo_can_be_repeated_and_never_mixes_with_real_patients(cli, demo_ws, small, tmp_path):
    copy = medkin.open(shutil.copytree(demo_ws.path, tmp_path / "copy", symlinks=True))
    result = cli(copy, "demo", "--no-serve")
    assert result.code == 0
    assert all(shown in result.out for shown in ("0.74865", "DEMO01", "synthetic"))
    assert copy.info().cohorts == demo_ws.info().cohorts
    assert "real patients" in cli(small, "demo", "--no-serve").err
