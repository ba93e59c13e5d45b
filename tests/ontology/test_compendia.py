"""Athena, RxNorm and plain tables of concepts. The samples' numbers are invented."""

import pytest
from samples import write
from terminologies import current, is_a, labels, maps, read, rows

from medkin.ontology.errors import FileError
from medkin.ontology.files import File
from medkin.ontology.readers import athena, concept_table


def tabbed(*lines):
    return "".join(line.replace("|", "\t") + "\n" for line in lines)


CONCEPT = tabbed(
    "concept_id|concept_name|vocabulary_id|concept_code|invalid_reason",
    "0|No matching concept|None|No matching concept|",
    '1|"Heart" disease|SNOMED|56265001|',
    "2|Infarction|SNOMED|22298006|",
    "3|Acute infarction|ICD10CM|I21.9|",
    "4|Two things|ICD9CM|404.0|",
    "5|Old|SNOMED|155304006|U",
    "6|A drug|RxNorm Extension|OMOP6|",
)
ATHENA = {
    "CONCEPT_RELATIONSHIP.csv": tabbed(
        "concept_id_1|concept_id_2|relationship_id|invalid_reason",
        *("2|1|Is a|", "1|2|Subsumes|", "2|2|Maps to|", "3|2|Maps to|", "3|1|Maps to|D"),
        *("4|1|Maps to|", "4|77|Maps to|", "5|2|Concept replaced by|", "88|1|Is a|"),
    ),
    "CONCEPT_SYNONYM.csv": tabbed("concept_id|concept_synonym_name", "2|MI", "2|Infarction"),
    "VOCABULARY.csv": tabbed("vocabulary_id|vocabulary_name|vocabulary_version", "SNOMED|SCT|v1"),
}


def test_athena():
    found = read("CONCEPT.csv", CONCEPT, ATHENA)
    assert labels(found)["SCTID:56265001"] == '"Heart" disease'
    assert "RXNORM_EXTENSION:OMOP6" in labels(found)
    assert is_a(found) == {("SCTID:22298006", "SCTID:56265001")}
    assert rows(found.terms, "concept", "text") == {("SCTID:22298006", "MI")}
    assert ("SCTID", "v1", "copy") in rows(found.vocabularies, "vocabulary", "version", "role")
    assert ("OMOP:3", "exact", "ICD10CM:I21.9") in maps(found)
    assert {row for row in maps(found, "part") if not row[0].startswith("OMOP")} == {
        ("ICD10CM:I21.9", "broad", "SCTID:22298006", None),
        ("ICD9CM:404.0", "broad", "SCTID:56265001", 1),
        ("ICD9CM:404.0", "broad", "OMOP:77", 2),
        ("SCTID:155304006", "replaced-by", "SCTID:22298006", None),
    }
    assert sum(found.skipped.values()) == 5


def test_an_export_of_patients_is_not_athenas():
    person = File.of("PERSON.csv", b"person_id,gender_concept_id\n1,8507\n")
    assert athena.claim([File.of("CONCEPT.csv", CONCEPT.encode()), person]) == []


def atom(cui, kind, text, source="RXNORM", code="", suppress="N"):
    return f"{cui}|ENG||||||1||||{source}|{kind}|{code or cui}|{text}||{suppress}||"


def link(second, name, first):
    return f"{first}||CUI|RO|{second}||CUI|{name}|1||RXNORM||||||"


RXNORM = {
    "RXNCONSO.RRF": [
        atom(1, "IN", "examplol"),
        atom(1, "PT", "Examplol", "SNOMEDCT_US", "387458008"),
        atom(2, "SCDC", "examplol 5 MG"),
        atom(3, "SY", 'the 5" tablet'),
        atom(3, "SCD", "examplol 5 MG Oral Tablet"),
        atom(3, "PT", "Tablet", "SNOMEDCT_US", "22298006"),
        atom(4, "SBD", "examplol 5 MG Oral Tablet [Brand]"),
        atom(5, "BN", "Brand"),
        atom(6, "DF", "Oral Tablet"),
        atom(7, "SCD", "withdrawn", suppress="O"),
        atom(8, "CD", "another source's", "VANDF"),
    ],
    "RXNREL.RRF": [
        link(2, "has_ingredient", 1),
        link(1, "ingredient_of", 2),
        link(3, "consists_of", 2),
        link(3, "has_dose_form", 6),
        link(4, "tradename_of", 3),
        link(4, "has_ingredient", 5),
    ],
    "RXNSAT.RRF": [
        "3|||1|AUI|3|||NDC|RXNORM|00001000203|N||",
        "4|||1|AUI|4|||NDC|MTHSPL|0001-0002-03|N||",
        "4|||1|AUI|4|||NDC|MTHSPL|12345-678-90|N||",
    ],
    "RXNCUI.RRF": ["9|a|b|1|3|", "10|a|b|2|3|", "10|a|b|2|4|", "11|a|b|1|11|"],
}


def test_rxnorm():
    (first, *rest) = [(name, "\n".join(lines) + "\n") for name, lines in RXNORM.items()]
    found = current(*first, dict(rest))
    assert labels(found)["RXNORM:3"] == "examplol 5 MG Oral Tablet"
    assert rows(found.terms, "text") == {('the 5" tablet',)}
    assert {a[-1] + b[-1] for a, b in is_a(found)} == {"21", "32", "43"}
    assert {x[7:] for x in found.concepts.filter(active=False)["id"]} == {"7", "9", "10", "11"}
    assert maps(found) == {
        ("NDC:00001000203", "broad", "RXNORM:3"),
        ("NDC:12345067890", "broad", "RXNORM:4"),
        ("RXNORM:1", "exact", "SCTID:387458008"),
        ("RXNORM:3", "exact", "SCTID:22298006"),
        ("RXNORM:9", "replaced-by", "RXNORM:3"),
        ("RXNORM:10", "consider", "RXNORM:3"),
        ("RXNORM:10", "consider", "RXNORM:4"),
    }


def test_an_ndc_reaches_snomed_through_rxnorm(ws, cli, tmp_path):
    for name, lines in RXNORM.items():
        write(tmp_path / "rrf" / name, *lines)
    ws.load(tmp_path / "rrf")
    result = cli(ws, "map", "NDC:0001-0002-03", "--to", "SCTID", "--format", "json")
    assert "RXNORM:3" in result.out
    assert "SCTID:22298006" in result.out


@pytest.mark.parametrize(
    "text",
    [
        "id,label,parent\nA,Top,\nB,Left,A\nC,Both,A|B\n",
        "Our codes\n\nCode;Name;Parent ID\nA;Top;NA\nB;Left;A\nC;Both;A\nC;Both;B\n",
        'id\tlabel\tparents\nWARD:A\tTop\t\nB\tLeft\tTop\nC\tBoth\t"A, WARD:B"\n',
    ],
)
def test_a_table_of_concepts(text):
    found = current("ward.csv", text)
    assert labels(found) == {"WARD:A": "Top", "WARD:B": "Left", "WARD:C": "Both"}
    assert {a[-1] + b[-1] for a, b in is_a(found)} == {"BA", "CA", "CB"}


def test_parents_that_were_saved_as_floats():
    assert is_a(read("x.csv", "id,label,parent\n1,a,\n2,b,1.0\n")) == {("X:2", "X:1")}


def test_a_list_of_children_is_no_terminology():
    assert concept_table.claim([File.of("a.csv", b"id,name,parent,age\n1,A,B,4\n")]) == []


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("CONCEPT.csv", CONCEPT[:-12], "line 8: .*cut short"),
        ("CONCEPT.csv", CONCEPT.replace("\n2\t", "\n2E+9\t"), "line 4: .*not a concept id"),
        ("RXNCONSO.RRF", atom(1, "IN", "a") + "\n2|ENG||", "line 2: .*cut short"),
        ("RXNCONSO.RRF", "", "is empty"),
        ("a.csv", "id,label,parent\n", "no rows"),
        ("a.csv", "id,label,parent\n1,a,\n2,b,3\n", "line 3: '3' .* no row"),
        ("a.csv", "id,label,parent\n1,a,\n1,b,\n", "line 3: .* another label"),
        ("a.csv", "id,label,parent\n,a,\n", "line 2: .* empty"),
    ],
)
def test_malformed(name, text, message):
    with pytest.raises(FileError, match=f"{name}.*{message}"):
        read(name, text)
