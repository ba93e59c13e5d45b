"""Codes as people have them."""

import pytest
from samples import TREE, obo, write

import medkin
from medkin.kg.cohorts import cohorts
from medkin.ontology.identifiers import check_digit, to_curie, to_iri


@pytest.fixture(scope="module")
def coded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("codes")
    retired = ["is_obsolete: true"]
    extra = {
        2: ["xref: UMLS:C0000002"],
        3: ["xref: UMLS:C0000003", "alt_id: AA:30", 'synonym: "Third one" EXACT []'],
        5: ["xref: UMLS:C0000003"],
        20: [*retired, "replaced_by: AA:21"],
        21: [*retired, "replaced_by: AA:6"],
        22: [*retired, "consider: AA:7"],
    }
    icd10 = ["I21,Infarct,", "I21.9,Some infarct,I21", "E88,Other,", "E88.0,Protein,E88"]
    ws = medkin.open(folder / "workspace")
    ws.load(
        "icd9cm",
        obo(folder / "aa.obo", "AA", TREE | {20: [], 21: [], 22: []}, extra),
        write(
            folder / "icd.csv",
            "id,label,parent",
            *(
                f"ICD10CM:{r}".replace(",I21", ",ICD10CM:I21").replace(",E88", ",ICD10CM:E88")
                for r in icd10
            ),
        ),
    )
    return ws


def outcomes(ws, tmp_path, *rows, **options):
    path = write(tmp_path / "conditions.csv", "patient_id,system,code", *(f"1,{r}" for r in rows))
    report = ws.load(path, name="probe", replace=True, **options)[0]
    assert sum(report.codes.values()) == len(rows)
    facts = cohorts(ws.current())["probe"].facts().collect()
    return list(zip(facts["outcome"], facts["concept"], strict=True)), " ".join(report.remarks)


@pytest.mark.parametrize(
    "text",
    [
        "I21.9",
        "I219",
        "i21.9 ",
        "icd-10-cm:I219",
        "http://hl7.org/fhir/sid/icd-10-cm|I21.9",
        "<http://purl.bioontology.org/ontology/ICD10CM/I21.9>",
        "some  INFARCT",
    ],
)
def test_spellings_of_one_code(coded, text):
    assert coded.show(text).id == "ICD10CM:I21.9"


@pytest.mark.parametrize("code", ["V45", "E880", "v45.1"])
def test_a_code_of_either_icd_is_asked_about_whatever_is_loaded(coded, code, tmp_path):
    with pytest.raises(medkin.InputError, match=r"ambiguous.*ICD9CM.*ICD10CM"):
        coded.show(code)
    found, remarks = outcomes(coded, tmp_path, f",{code}")
    assert found == [("ambiguous", None)]
    assert "--system" in remarks
    assert outcomes(coded, tmp_path, f",{code}", system="ICD-9")[0][0][0] == "resolved"


def test_a_dot_settles_it(coded):
    assert coded.show("E88.0").id == "ICD10CM:E88.0"
    assert coded.show("E880.1").id == "ICD9CM:E880.1"


def test_lost_zeros_are_restored_only_when_that_is_certain(coded, tmp_path):
    found, _ = outcomes(coded, tmp_path, "ICD9CM,38", "ICD9CM,8.45", "ICD9CM,389", "ICD9CM,250.0")
    assert found == [
        ("restored", "ICD9CM:038"),
        ("restored", "ICD9CM:008.45"),
        ("resolved", "ICD9CM:389"),
        ("resolved", "ICD9CM:250.0"),
    ]
    # 7054 can only be 070.54, so this column lost zeros, and 389 may have been 038.9.
    found, _ = outcomes(coded, tmp_path, "ICD9CM,7054", "ICD9CM,389", "ICD9CM,25000", "ICD9CM,11")
    assert [outcome for outcome, _ in found] == ["restored", "ambiguous", "resolved", "ambiguous"]


@pytest.mark.parametrize("code", ["9.99481E+17", "999481000000109000", "22298007"])
def test_a_rounded_snomed_id_is_named(coded, code, tmp_path):
    found, remarks = outcomes(coded, tmp_path, f"SNOMED,{code}", "SNOMED,22298006")
    assert found == [("rounded", None), ("unresolved", "SCTID:22298006")]
    assert "spreadsheet" in remarks
    with pytest.raises(medkin.NotFoundError, match="spreadsheet"):
        coded.show(f"SCTID:{code}")


def test_retired_codes_follow_replacements_and_only_offer_consider(coded, tmp_path):
    found, remarks = outcomes(coded, tmp_path, "AA,20", "AA,30", "AA,22")
    assert found == [("replaced", "AA:6"), ("replaced", "AA:3"), ("retired", "AA:22")]
    assert "(AA:6)" in remarks
    assert "consider AA:7" in remarks
    assert coded.compare("AA:20", "AA:6").score == 1
    assert not coded.show("AA:20").active
    with pytest.raises(medkin.NotFoundError, match=r"retired.*AA:7"):
        coded.similarity("AA:22", "AA:7")


def test_cross_references_and_synonyms_name_a_concept_unless_repeated(coded):
    assert coded.show("UMLS:C0000002").id == "AA:2"
    assert coded.similarity("UMLS:C0000002", "third one") == coded.similarity("AA:2", "AA:3")
    with pytest.raises(medkin.InputError, match=r"AA:3.*AA:5"):
        coded.similarity("UMLS:C0000003", "AA:2")


def test_an_unknown_id_gets_suggestions(coded):
    for typo in ("ICD10CM:I21.8", "some infrct"):
        with pytest.raises(medkin.NotFoundError) as error:
            coded.similarity(typo, "I21")
        assert "ICD10CM:I21.9 (Some infarct)" in error.value.suggestions


def test_published_check_digits():
    # Verhoeff's own example, and the SNOMED CT root.
    assert check_digit("236") == "3"
    assert check_digit("13887500") == "5"


@pytest.mark.parametrize("id", ["HP:0001250", "SCTID:22298006", "ICD9CM:E880.1", "WARD:a b/c<>%"])
def test_iris_lead_back_to_their_curies(id):
    assert to_curie(to_iri(id)) == id
