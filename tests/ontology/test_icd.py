import pytest
from terminologies import current, is_a, labels, lineage, load, read, rows

from medkin.ontology.errors import FileError
from medkin.ontology.packaged import PACKAGED
from medkin.ontology.readers.icd_chapters import BLOCKS


@pytest.fixture(scope="module")
def icd10cm():
    return load(*PACKAGED["icd10cm"]())


def test_the_tabular_list_gives_the_published_codes(icd10cm):
    (listing,) = PACKAGED["icd10cm"]()[0].parent.glob("code-list*")
    published = {code for code in listing.read_text().split() if not code.isdecimal()}
    chapters = set(labels(icd10cm)) - {child for child, _ in is_a(icd10cm)}
    assert len(chapters) == 22
    assert {x[8:].replace(".", "") for x in labels(icd10cm).keys() - chapters} == published


def test_seventh_characters_blocks_and_chapters(icd10cm):
    assert lineage(icd10cm, "ICD10CM:W19.XXXA") == [
        "W19",
        "W00-W19",
        "W00-X58",
        "V00-X58",
        "V00-Y99",
    ]
    assert lineage(icd10cm, "ICD10CM:B20") == ["A00-B99"]
    assert labels(icd10cm)["ICD10CM:W19.XXXA"] == "Unspecified fall, initial encounter"
    assert labels(icd10cm)["ICD10CM:C00-D49"] == "Neoplasms"


def test_a_list_of_codes_gets_the_hierarchy_of_the_tabular_list(icd10cm):
    (path,) = PACKAGED["icd10pcs"]()[0].parent.glob("icd10cm-codes*")
    listed, tabular = dict(is_a(load(path))), dict(is_a(icd10cm))
    shared = listed.keys() & tabular.keys()
    assert len(shared) > 97_000
    assert all(listed[code] == tabular[code] for code in shared)


def order_file(*entries):
    lines = (
        f"{n:05} {code:7} 1 {title[:9]:60} {title}\r\n"
        for n, (code, title) in enumerate(entries, 1)
    )
    return "".join(lines)


def test_the_order_file():
    text = order_file(("T07", "Multiple injuries"), ("T07XXXA", "At first"), ("A070", "Old"))
    found = current("renamed.txt", text)
    assert labels(found)["ICD10CM:T07"] == "Multiple injuries"
    assert lineage(found, "ICD10CM:T07.XXXA")[0] == "T07"
    assert lineage(found, "ICD10CM:A07.0") == ["A07", "A00-A09", "A00-B99"]


def test_who():
    found = load(*PACKAGED["icd10"]())
    assert len(found.concepts) == 22 + 274 + 2050 + 10_196
    assert lineage(found, "ICD10:E11.9") == ["E11", "E10-E14", "IV"]


def test_icd9():
    found = load(*PACKAGED["icd9cm"]())
    parents = {parent for _, parent in is_a(found)}
    leaves = [code.partition(":")[0] for code in labels(found) if code not in parents]
    assert (leaves.count("ICD9CM"), leaves.count("ICD9PROC")) == (14_567, 3882)
    assert len(labels(found)) - len(is_a(found)) == 19 + 18
    assert lineage(found, "ICD9CM:250.00") == ["250.0", "250", "249-259", "240-279"]
    assert lineage(found, "ICD9CM:E880.9") == ["E880", "E880-E888", "E000-E999"]
    assert lineage(found, "ICD9CM:V45.81") == ["V45.8", "V45", "V40-V49", "V01-V91"]
    assert lineage(found, "ICD9CM:042") == ["001-139"]
    assert {f"ICD9CM:{end}" for span in BLOCKS for end in span.split("-")} <= set(labels(found))
    assert lineage(found, "ICD9PROC:54.91") == ["54.9", "54", "42-54"]
    assert labels(found)["ICD9CM:386.00"] == "Ménière's disease, unspecified"
    assert labels(found)["ICD9CM:001"] == "Codes 001 (Cholera ...)"


def test_pcs():
    text = "0016070 Bypass Ventricle to Nose\n0016071 Bypass Ventricle to Sinus\n"
    found = current("icd10pcs_codes_2025.txt", text)
    assert lineage(found, "ICD10PCS:0016070") == ["001607", "00160", "0016", "001", "00", "0"]
    assert labels(found)["ICD10PCS:001607"] == "Codes 001607 (Bypass Ventricle to ...)"
    assert labels(found)["ICD10PCS:0"] == "Medical and Surgical"


def test_claml_samples(data):
    folder = data / "ontologies" / "claml"
    found = load(folder / "fhir-claml" / "modifiers-test.xml")
    modified = {code[8:] for code in labels(found) if "M" in code[8:]}
    assert modified == {"BM1", "BM2", "CM1", "DM1", "DM2", "DM1N1", "DM2N1", "DM2N2"}
    assert lineage(found, "EXAMPLE:DM2N1") == ["DM2", "D"]
    assert len(load(folder / "fhir-claml" / "simple-claml.xml").concepts) == 6
    assert len(load(folder / "python_claml" / "test.xml").concepts) == 9


def rubric(text, kind="preferred"):
    return f'<Rubric kind="{kind}"><Label xml:lang="en">{text}</Label></Rubric>'


def test_claml_modifiers_are_inherited_and_excluded():
    included = "<Fragment>diabetes:</Fragment><Fragment>brittle</Fragment><Reference>X</Reference>"
    text = f"""<ClaML><Title name="ICD-10-2019-en" version="2019">ICD</Title>
    <ModifierClass modifier="four" code=".9">{rubric("Plain")}</ModifierClass>
    <ModifierClass modifier="five" code="1">{rubric("Controlled")}</ModifierClass>
    <Class code="E10-E14"><ModifiedBy code="four"/>{rubric("Diabetes")}</Class>
    <Class code="E10"><SuperClass code="E10-E14"/><ModifiedBy code="five"/>
        {rubric("Type 1")}{rubric(included, "inclusion")}{rubric("other", "exclusion")}</Class>
    <Class code="E11"><SuperClass code="E10-E14"/><ExcludeModifier code="four"/></Class>
    </ClaML>"""
    found = current("a.xml", text)
    assert set(labels(found)) == {
        f"ICD10:{x}" for x in ("E10-E14", "E10", "E10.9", "E10.91", "E11")
    }
    assert labels(found)["ICD10:E10.91"] == "Type 1: Plain: Controlled"
    assert rows(found.terms, "text", "kind") == {("diabetes: brittle", "narrow")}
    assert current("a.xml", text.replace("2019-en", "GM")).concepts["id"][0] == "ICD10GM:E10"


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.xml", "<ICD10CM.tabular>\n<chapter>", "line 2: is truncated"),
        ("a.xml", "<ICD10CM.tabular>\n<chapter/></ICD10CM.tabular>", "line 2: .* no <desc>"),
        ("a.xml", "<ClaML/>", "holds no codes"),
        ("a.xml", "<ClaML>\n<Class/></ClaML>", "line 2: <Class> has no code"),
        ("CMS32_DESC_LONG_DX.txt", "", "is empty"),
        ("CMS32_DESC_LONG_DX.txt", "0010  Cholera\n001", "line 2: .* truncated"),
        ("a.txt", order_file(("A000", "Cholera"), ("A001", "More"))[:-30], "line 2: is truncated"),
    ],
)
def test_malformed(name, text, message):
    with pytest.raises(FileError, match=f"{name}.*{message}"):
        read(name, text)
