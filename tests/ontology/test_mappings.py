import csv
from collections import Counter

import pytest
from terminologies import load, maps, read

from medkin.ontology.errors import FileError
from medkin.ontology.packaged import PACKAGED

SSSOM = """#curie_map:
#  S: "http://snomed.info/id/"
#mapping_set_id: https://example.org/set
subject_id\tpredicate_id\tpredicate_modifier\tobject_id\tconfidence
HP:0000001\tskos:exactMatch\t\tS:22298006\t0.9
HP:0000002\tskos:exactMatch\tNot\tS:22298006\t
HP:0000003\tskos:exactMatch\t\tsssom:NoTermFound\t
HP:0000004\tskos:narrowMatch\t\tICD10WHO:i219\t
HP:0000005\trdfs:subClassOf\t\tX:1\t
HP:0000006\tsemapv:crossSpeciesExactMatch\t\tX:1\t
HP:0000007\towl:equivalentClass\t\tX:1\t0.2
"""
NLM = "ICD_CODE\tICD_NAME\tIS_NEC\tSNOMED_CID\tIS_1-1MAP\n"


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_sssom(end):
    found = read("a.tsv", SSSOM.replace("\n", end))
    assert maps(found) == {
        ("HP:0000001", "exact", "SCTID:22298006"),
        ("HP:0000004", "narrow", "ICD10:I21.9"),
        ("HP:0000005", "broad", "X:1"),
        ("HP:0000006", "related", "X:1"),
        ("HP:0000007", "approximate", "X:1"),
    }
    assert set(found.mappings["source"]) == {"https://example.org/set"}
    assert sum(found.skipped.values()) == 2


def test_sssom_with_its_metadata_alongside():
    metadata, table = SSSOM.split("subject_id")
    found = read("a.sssom.tsv", "subject_id" + table, {"a.sssom.yml": metadata.replace("#", "")})
    assert maps(found) == maps(read("a.tsv", SSSOM))


def test_mondos_sets(data):
    counts = dict(load(data / "mappings").mappings["predicate"].value_counts().iter_rows())
    assert counts == {"broad": 79, "exact": 2038 + 209 + 9120 + 21_660, "xref": 579 + 5658}


@pytest.mark.parametrize("which", [0, 1])
def test_gems_in_both_forms_agree_with_their_flags(which):
    path = PACKAGED["gems"]()[which]
    _, *rows = csv.reader(path.read_text().splitlines())
    found = read(path.name, path.read_bytes())
    text = "".join(f"{row[0]:7} {row[1]:7} {row[2]}\r\n" for row in rows)
    assert read("renamed.txt", text).mappings.equals(found.mappings)

    choices = Counter(row[0] for row in rows)

    def bare(code):
        return code.partition(":")[2].replace(".", "")

    assert {(bare(a), p, bare(b), s, c) for a, p, b, s, c in maps(found, "scenario", "part")} == {
        (
            a,
            "approximate" if "1" in (loose, several) or choices[a] > 1 else "exact",
            b,
            int(s) or None,
            int(c) or None,
        )
        for a, b, _, loose, no_map, several, s, c in rows
        if no_map == "0"
    }
    assert len(found.mappings) + sum(found.skipped.values()) == len(rows)


def test_the_direction_of_a_gem():
    assert maps(read("a.txt", "5491  0W9G3ZZ 10000\n")) == {
        ("ICD9PROC:54.91", "approximate", "ICD10PCS:0W9G3ZZ")
    }
    swapped = "icd10cm,icd9cm,flags\nA000,0010,00000\nNoDx,36570,11000\n"
    assert maps(read("a.csv", swapped)) == {("ICD9CM:001.0", "exact", "ICD10CM:A00.0")}
    either = "E8809 V0001 10000\n"
    assert read("2018_I10gem.txt", either).mappings["subject"][0] == "ICD10CM:E88.09"
    with pytest.raises(FileError, match="do not show its direction"):
        read("a.txt", either)


def test_only_one_to_one_rows_of_the_nlms_map_are_exact():
    rows = [
        '410.90\t"Heart" attack\t0\t22298006\t1',
        "410.80\tOther\t1\t22298006\t1",
        "V45.89\tMany\t0\t22298006\t0",
        "799.9\tNone\t0\tNULL\t0",
    ]
    found = read("a.txt", NLM + "\n".join(rows))
    assert {row[:2] for row in maps(found)} == {
        ("ICD9CM:410.90", "exact"),
        ("ICD9CM:410.80", "broad"),
        ("ICD9CM:V45.89", "approximate"),
    }
    assert sum(found.skipped.values()) == 1
    assert (
        read("a.txt", NLM + "54.91\tx\t0\t22298006\t1").mappings["subject"][0] == "ICD9PROC:54.91"
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SSSOM[:-12], "line 11: .*cut short"),
        (SSSOM.replace("S:22298006", "22298006"), "line 5: .*not a CURIE"),
        (SSSOM.replace("\tNot\t", "\tMaybe\t"), "line 6: 'Maybe'"),
        ("0010  A000    00000\n0011  A001    00", "line 2: is truncated"),
        ("icd9cm,icd10cm,flags\n25000,E119,10000\n10,A000,0\n", "line 3: .*spreadsheet"),
        (NLM + "410.90\tx\t0\t9.99481E+17\t1", "line 2: .*rounded"),
        (NLM + "410.90\tx\t0\t22298006\t1\n1.1\tx\t0\t22298006\t1", "line 3: .*not an ICD-9"),
    ],
)
def test_malformed(text, message):
    with pytest.raises(FileError, match=f"a.txt.*{message}"):
        read("a.txt", text)
