import json
from collections import defaultdict

import networkx as nx
import pytest
from terminologies import current, is_a, labels, load, maps, read, read_files, rows

from medkin.ontology import synthetic
from medkin.ontology.errors import FileError
from medkin.ontology.files import unpack
from medkin.ontology.identifiers import is_rounded_sctid
from medkin.ontology.merge import merge
from medkin.ontology.readers import rf2

MEMBER = "refsetId referencedComponentId"
HEADERS = {
    "Concept": "definitionStatusId",
    "Description": "conceptId languageCode typeId term caseSignificanceId",
    "Relationship": "sourceId destinationId relationshipGroup typeId characteristicTypeId modifierId",  # noqa: E501
    "ConcreteValues": "sourceId value relationshipGroup typeId characteristicTypeId modifierId",
    "Language": f"{MEMBER} acceptabilityId",
    "OWL": f"{MEMBER} owlExpression",
    "Association": f"{MEMBER} targetComponentId",
    "Map": f"{MEMBER} mapGroup mapPriority mapRule mapAdvice mapTarget correlationId mapCategoryId",
}


def file(kind, *lines):
    """Each line is `id|date|active|further fields`."""
    header = ["id", "effectiveTime", "active", "moduleId", *HEADERS[kind].split()]
    cells = [[*line.split("|")[:3], "9", *line.split("|")[3:]] for line in lines]
    return "".join("\t".join(row) + "\r\n" for row in [header, *cells])


def release(**files):
    (first, *rest) = [(f"sct2_{k}_Snapshot_X.txt", file(k, *lines)) for k, lines in files.items()]
    return read(*first, dict(rest))


def parent(row, child, above, kind=rf2.INFERRED):
    return f"{row}|{child}|{above}|0|{rf2.IS_A_TYPE}|{kind}|1"


CONCEPTS = [f"{number}|20200101|1|{rf2.DEFINED}" for number in (1, 2, 3)]


def test_the_latest_row_wins_in_either_order():
    base = release(Concept=CONCEPTS, Relationship=[parent("7|20200101|1", 3, 1)])
    delta = release(
        Concept=["2|20210101|0|1", "1|20190101|0|1"],
        Relationship=[parent("7||0", 3, 1), parent("7|20990101|1", 3, 1)],
    )
    for parts in ([base, delta], [delta, base]):
        found = merge(parts)
        assert found.concepts["active"].to_list() == [True, False, True]
        assert not is_a(found)


def test_an_inactive_duplicate_cancels_nothing():
    duplicates = [parent("7|20200101|1", 2, 1), parent("8|20220101|0", 2, 1)]
    found = merge([release(Concept=CONCEPTS, Relationship=duplicates)])
    assert is_a(found) == {("SCTID:2", "SCTID:1")}


def test_stated_parents_count_only_for_unclassified_concepts():
    group = 'ObjectSomeValuesFrom(:9 ObjectIntersectionOf(:1 DataHasValue(:8 ")")))'
    found = release(
        Concept=[*CONCEPTS, "4||1|1", "5||1|1"],
        Relationship=[
            parent("7||1", 3, 2),
            parent("8||1", 3, 1, rf2.STATED),
            parent("9||1", 2, 1, rf2.STATED),
        ],
    )
    extension = release(
        OWL=[
            "a||1|733073007|3|SubClassOf(:3 :4)",
            f"b||1|733073007|4|EquivalentClasses(:4 ObjectIntersectionOf(:2 {group} :5))",
            f"c||1|733073007|5|SubClassOf(ObjectIntersectionOf(:2 {group}) :5)",
            "d||1|762103008|1|Prefix(:=<http://snomed.info/id/>)",
        ],
    )
    assert {a[-1] + b[-1] for a, b in is_a(merge([found, extension]))} == {"32", "21", "42", "45"}
    assert len(extension.axioms) == 3
    classified = merge([type(found).concat([found, extension])])
    assert {a[-1] + b[-1] for a, b in is_a(classified)} == {"32", "21"}
    assert "2 concept(s) have OWL axioms but no parent" in classified.remarks[0]


def test_labels_prefer_us_then_gb_then_others_then_the_full_name():
    names = ["other", "GB", 'US "quoted']
    terms = [
        f"{c}{n}||1|{c}|en|{rf2.SYNONYM}|{t}" for c in range(1, 5) for n, t in enumerate(names)
    ]
    terms += [f"{c}9||1|{c}|en|{rf2.FULL_NAME}|full (tag)" for c in range(1, 5)]
    refsets = ["999", "900000000000508004", "900000000000509007"]
    language = [
        f"u{c}{n}||{int(n <= 3 - c)}|{refsets[n]}|{c}{n}|{rf2.PREFERRED}"
        for c in range(1, 5)
        for n in range(3)
    ]
    found = merge([release(Concept=[*CONCEPTS, "4||1|1"], Description=terms, Language=language)])
    assert found.concepts["label"].to_list() == ['US "quoted', "GB", "other", "full (tag)"]


def test_concrete_values_and_groups():
    values = [f"7||1|1|#0.5|2|44|{rf2.INFERRED}|1", f'8||1|1|"a b"|0|45|{rf2.INFERRED}|1']
    found = merge([release(ConcreteValues=values)]).relations
    assert rows(found, "predicate", "object", "value", "group") == {
        ("SCTID:44", None, "#0.5", 2),
        ("SCTID:45", None, '"a b"', 0),
    }


def test_only_same_as_and_replaced_by_replace():
    sets = ["900000000000527005", "900000000000523009", "734139008"]
    found = release(Association=[f"u{n}||1|{refset}|{n}|9" for n, refset in enumerate(sets)])
    assert maps(found) == {
        ("SCTID:0", "replaced-by", "SCTID:9"),
        ("SCTID:1", "consider", "SCTID:9"),
    }
    assert json.loads(found.members["fields"][2]) == {"targetComponentId": "9"}


def test_maps_to_icd_are_no_equivalences():
    cm = "1|6011000124106"
    found = release(
        Map=[
            "a||1|447562003|1|1|1|TRUE|ALWAYS|I21.9|447561005|1",
            f"b||{cm}|2|1|1|IFA 248152002||N97.9|447561005|1",
            f"c||{cm}|2|1|2|OTHERWISE TRUE|||447561005|1",
            f"d||{cm}|3|1|1|TRUE||S06.0X0?|447557004|1",
            f"e||{cm}|3|2|1|TRUE||W19.XXX?|447561005|1",
            "f||1|123456|4|1|1|TRUE||Z1|447561005|1",
        ]
    )
    assert maps(merge([found]), "part", "condition") == {
        ("SCTID:1", "broad", "ICD10:I21.9", None, None),
        ("SCTID:2", "broad", "ICD10CM:N97.9", None, "IFA 248152002"),
        ("SCTID:3", "approximate", "ICD10CM:S06.0X0", 1, None),
        ("SCTID:3", "broad", "ICD10CM:W19", 2, None),
    }
    assert sum(found.skipped.values()) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("1\t2\t3\n", "lacks RF2's header"),
        (file("Concept", *CONCEPTS)[:-8], "line 4: is truncated"),
        (file("Concept", *CONCEPTS)[:-28], "line 4: is truncated"),
        (file("OWL", "a||1|1|1|SubClassOf(:1 :2)")[:-4], "line 2: is truncated"),
        (file("Concept", "1||1|1", "9.99481E+17||1|1"), "line 3: .*spreadsheet"),
        ("#\n\n" + file("Concept", "1||yes|1"), "line 4: `active` is 'yes'"),
        (file("Concept", "1|2020-01-01|1|1"), "line 2: effectiveTime"),
        (file("Concept", "1||1|1|more"), "line 2: .*more fields"),
        (file("Concept", "1||1|1").replace("definitionS", "s"), "lacks a column"),
        (file("Description", "1||1|1|en|1|\xe9|1").encode("latin-1"), "line 2: is not UTF-8"),
    ],
)
def test_malformed(text, message):
    with pytest.raises(FileError, match=f"sct2_Concept_Snapshot_X.txt.*{message}"):
        current("sct2_Concept_Snapshot_X.txt", text)


def test_the_test_release(data):
    found = load(data / "ontologies" / "snomed-test-release.zip")
    assert len(found.concepts) == 2258
    assert len(found.relations.filter(predicate="rdfs:subClassOf", inferred=True)) == 3264
    assert labels(found)["SCTID:404684003"] == "Clinical finding"


def latest_by_hand(files, kind):
    """The rows in force, by the plainest reading of the specification."""
    latest = {}
    for each in (each for each in files if f"sct2_{kind}_" in each.name):
        lines = [x.split("\t") for x in each.text().splitlines() if x.strip() and x[0] != "#"]
        for row in lines[1:]:
            age = (row[1] or "99999999", row[2])
            if row[0] not in latest or age > latest[row[0]][0]:
                latest[row[0]] = age, row
    return [row for _, row in latest.values()]


def test_each_mini_release_agrees_with_a_plain_reading(data):
    with unpack(data / "ontologies" / "snomed-mini-releases.zip") as files:
        releases = defaultdict(list)
        for each in rf2.claim(files):
            folder = each.name.rpartition("/")[0]
            releases[folder.split("/Terminology")[0].split("/Refset")[0]].append(each)
        assert len(releases) > 40
        for inside in releases.values():
            found = merge([read_files(inside)])
            concepts = {(f"SCTID:{r[0]}", r[2] == "1") for r in latest_by_hand(inside, "Concept")}
            assert rows(found.concepts.drop_nulls("component"), "id", "active") == concepts
            parents = {
                (f"SCTID:{row[4]}", f"SCTID:{row[5]}")
                for row in latest_by_hand(inside, "Relationship")
                if (row[2], row[7]) == ("1", rf2.IS_A_TYPE)
                and not {(f"SCTID:{end}", False) for end in row[4:6]} & concepts
            }
            found.relations = found.relations.filter("inferred")
            assert is_a(found) == parents


@pytest.mark.parametrize("size", [100, 4000])
def test_synthetic_release(tmp_path, size):
    found = load(synthetic.write_release(tmp_path, size))
    assert found.concepts["active"].sum() == size
    assert found.concepts["label"].is_unique().all()
    for table in (found.concepts, found.terms, found.relations):
        assert not any(map(is_rounded_sctid, table["component"].sample(100, seed=1)))
    graph = nx.DiGraph(is_a(found))
    assert set(nx.transitive_reduction(graph).edges) == is_a(found)
    assert [node for node, parents in graph.out_degree if not parents] == ["SCTID:138875005"]
    assert size < 1000 or sum(parents > 1 for _, parents in graph.out_degree) > size / 4

    (inferred,) = tmp_path.rglob("sct2_Relationship*")
    inferred.unlink()
    assert is_a(load(tmp_path)) == is_a(found)


def test_synthetic_releases_follow_their_seed(tmp_path):
    def content(name, seed):
        folder = synthetic.write_release(tmp_path / name, 200, seed=seed)
        return [path.read_bytes() for path in sorted(folder.rglob("*.txt"))]

    assert content("a", 1) == content("b", 1) != content("c", 2)
