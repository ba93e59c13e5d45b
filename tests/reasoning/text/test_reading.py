import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medkin.reasoning.text.clauses import describe
from medkin.reasoning.text.criteria import read_criteria, read_criterion
from medkin.reasoning.text.lexicon import Lexicon, index_names
from medkin.reasoning.text.notes import read_note
from medkin.reasoning.text.pieces import Scanner
from medkin.reasoning.text.units import comparable
from medkin.reasoning.text.words import name_key


def names(scanner, text):
    return [piece.value.key for piece in scanner.scan([text])[0] if piece.role == "E"]


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("hepatitis B or C", ["hepatitis B", "hepatitis C"]),
        ("breast, lung or colon cancers", ["breast cancer", "lung cancer", "colon cancer"]),
        ("hepatic and/or renal failure", ["liver failure", "kidney failure"]),
        ("type 1 or 2 diabetes", ["type 1 diabetes", "type 2 diabetes"]),
        ("Diabetes Mellitus, Type II", ["type 2 diabetes"]),
        ("T2DM", ["type 2 diabetes"]),
        ("malignant tumours of the lung", ["lung cancer"]),
        ("basal cell carcinoma (BCC); new BCC", ["basal cell carcinoma"] * 2),
    ],
)
def test_names_are_found_however_they_are_written(scanner, text, meant):
    assert names(scanner, text) == list(map(name_key, meant))


def test_junk_names_of_vocabularies_are_not_found():
    rows = [
        ("CHEBI", "CHEBI:1", "lead", "label"),
        ("CHEBI", "CHEBI:2", "warfarin", "label"),
        ("MONDO", "MONDO:1", "COLD", "synonym"),
        ("MONDO", "MONDO:1", "cold", "synonym"),
        ("MONDO", "MONDO:2", "AS", "synonym"),
        ("SCTID", "SCTID:1", "Flowering plant (organism)", "full-name"),
        ("SCTID", "SCTID:1", "Flowering plant", "label"),
    ]
    terms = pl.DataFrame(rows, ["vocabulary", "concept", "text", "kind"], orient="row")
    scanner = Scanner(Lexicon.of(index_names(terms)))
    found = names(scanner, "Cold weather AS a flowering plant may lead to use of warfarin")
    assert [key for key in found if scanner.lexicon.has(key)] == [name_key("warfarin")]
    assert scanner.lexicon.has(*names(scanner, "COLD"))


@pytest.mark.parametrize(
    ("test", "one", "same"),
    [
        ("neutrophil count", (1500, "/mm^3"), (1.5, "x 10^9/L")),
        ("platelet count", (100_000, ""), (100, "K/uL")),
        ("platelet count", (100, "10*3/uL"), (100, "×10⁹/l")),
        ("hemoglobin", (90, "g/L"), (9, "gm/dl")),
        ("creatinine", (88.4, "µmol/L"), (1, "mg/dL")),
        ("glucose", (7, "mmol/L"), (126.1, "mg/dL")),
        ("HbA1c", (53, "mmol/mol"), (7, "%")),
        ("temperature", (100.4, "°F"), (38, "Cel")),
        ("weight", (110.23, "[lb_av]"), (50, "kg")),
        ("eGFR", (60, "mL/min/{1.73_m2}"), (60, "ml/min/1.73 m2")),
    ],
)
def test_units_agree_with_published_conversions(test, one, same):
    (a, scale), (b, other) = (comparable(name_key(test), *each) for each in (one, same))
    assert (a, scale) == (pytest.approx(b, rel=1e-3), other)


def test_a_bare_number_outside_the_usual_unit_is_not_compared():
    key = name_key("creatinine")
    assert comparable(key, 150, "")[1] != comparable(key, 1.5, "")[1]


@pytest.mark.parametrize(
    ("text", "reading"),
    [
        ("Men or women aged 18 to 65", "age >= 18 years and age < 66 years"),
        ("No heart attack in the past 6 months", "not heart attack within 183 days"),
        ("At least 4 weeks since prior warfarin", "not warfarin within 28 days"),
        ("AST and ALT ≤ 2.5 x ULN", "AST <= 2.5 x ULN and ALT <= 2.5 x ULN"),
        ("No ICD10CM:K85 within 2 weeks", "not ICD10CM:K85 within 14 days"),
        ("PLT:100-400", "platelet count >= 100 and platelet count <= 400"),
        ("ECOG 0, 1 or 2", "ECOG >= 0 and ECOG <= 2"),
        ("History of cancer other than skin cancer", "history of cancer except skin cancer"),
        ("Family history of asthma", "family history of asthma"),
        ("Asthma in our opinion", "Asthma and ‹our opinion›"),
    ],
)
def test_readings(scanner, text, reading):
    assert describe(read_criterion(scanner, text, exclusion=False).clause) == reading


@pytest.mark.parametrize(
    ("text", "assertions"),
    [
        ("She denies fever, cough or chest pain.", "absent absent absent"),
        ("No fever but a cough.", "absent present"),
        ("No fever and has a cough.", "absent present"),
        ("Fever: none. Cough: negative", "absent absent"),
        ("Pneumonia was ruled out.", "absent"),
        ("Pneumonia cannot be ruled out.", "uncertain"),
        ("Possible pneumonia. Asthma.", "uncertain present"),
        ("No change in her asthma.", "present"),
        ("No severe asthma.", "uncertain absent"),
        ("Her mother had breast cancer.", "family"),
        ("Asthma in his father.", "family"),
        ("His mother reports that he has a fever.", "present"),
        ("No family history of diabetes.", "uncertain"),
        ("Her husband has hepatitis C.", "uncertain"),
        ("At risk of heart failure.", "uncertain"),
        ("Pulmonary hypertension.", "uncertain"),
        ("ROS:\n- no fever\n- cough", "absent present"),
    ],
)
def test_assertions_in_notes(scanner, text, assertions):
    found = [f for f in read_note(scanner, text).findings if text[f.start : f.end] != "ROS"]
    assert " ".join(finding.assertion for finding in found) == assertions


@pytest.mark.parametrize(
    ("text", "sex", "age"),
    [
        ("A 58-year-old woman with a 12-year-old son", "female", 58),
        ("74M with fever to 101 F", "male", 74),
        ("70 y/o with asthma. She smokes.", "female", 70),
        ("A 6-month-old boy", "male", 0.5),
        ("Her 80-year-old father is well. She is 45.", "female", 45),
        ("Asthma for 20 years.", None, None),
    ],
)
def test_age_and_sex(scanner, text, sex, age):
    note = read_note(scanner, text)
    assert (note.sex, note.age and note.age[0]) == (sex, age)


WORDS = """no not or and , ; . : ( ) / - % < >= 18 0 1.5 x ULN years old age men women adults within
except unless if must with of history asthma cancer ALT ECOG BP normal between mg/dL odd following
defined_as such_as allergy excluded allowed or_older since mother ² İ \n \n* \n___* consent"""


@settings(max_examples=400)
@given(st.lists(st.sampled_from(WORDS.replace("\n", " \n").split(" ")), max_size=14), st.booleans())
def test_any_run_of_words_can_be_read(scanner, words, barring):
    text = " ".join(words).replace("_", " ")
    for criterion in read_criteria(scanner, "Exclusion criteria:\n" * barring + text):
        assert describe(criterion.clause)
        assert all(0 <= c.start <= c.end <= len(criterion.text) for c in criterion.clause.walk())
    assert all(f.start < f.end <= len(text) for f in read_note(scanner, text).findings)


@pytest.mark.parametrize(
    "text",
    ["Grade " + "9" * 400 + " or 2", "²CYP3A4", "DISEASE CHARACTERISTICS: " * 2_000 + "asthma"],
    ids=["infinite number", "superscript", "headers without end"],
)
def test_odd_text_is_kept_as_a_criterion(scanner, text):
    assert read_criteria(scanner, text)[-1].end == len(text)
