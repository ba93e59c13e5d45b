"""What the columns of a plain patient table mean, going by their names."""

import re
from typing import NamedTuple

from medkin.ontology.identifiers import prefix_of
from medkin.ontology.sheets import fold

PATIENT = (
    "patient_id|patient|subject_id|person_id|participant_id|pat_id|pt_id|pid|patient_number|"
    "patient_nbr|patient_no|usubjid|subject|participant|case_id|record_id"
)
ANY_ID = f"{PATIENT}|id|mrn"
PERSON = {
    "sex": "sex|gender|patient_sex|sex_at_birth",
    "age": "age|age_years|age_yrs|age_in_years|age_y|patient_age",
    "born": "birth_date|date_of_birth|dob|born|birthday|birth_year|year_of_birth",
    "died": "death_date|date_of_death|dod",
    "dead": "dead|deceased",
    "synthetic": "synthetic",
}
DATE = (
    "start|start_date|onset|onset_date|date|diagnosis_date|date_of_diagnosis|recorded_date|"
    "event_date|result_date|test_date|note_date|chart_date|visit_date|datetime|timestamp"
)
NOTE = "note_text|note|text|clinical_note|notes|clinical_notes|report|report_text"
# What a long table may say about each of its codes.
DETAILS = {
    "system": "system|code_system|coding_system|vocabulary|vocabulary_id|terminology|ontology|"
    "code_type|icd_version",
    "display": "display|description|code_description|concept_name|code_name|long_title|text",
    "kind": "kind|domain|domain_id",
    "end": "end|end_date|stop|stop_date|resolved_date|resolution_date|abatement_date",
    "status": "status|clinical_status",
    "assertion": "assertion|verification_status|verification|certainty|qualifier",
    "negated": "negated|is_negated|negation|excluded|is_excluded|absent|refuted|ruled_out",
    "observed": "present|is_present|observed",
    "family": "family_history|is_family_history",
    "value": "value|result|result_value|value_as_number|valuenum|lab_value",
    "unit": "unit|units|uom",
    "low": "low|range_low|ref_low|reference_low|normal_low|ref_range_lower|lower_limit|lln",
    "high": "high|range_high|ref_high|reference_high|normal_high|ref_range_upper|upper_limit|uln",
    "range": "reference_range|normal_range|ref_range|range",
}

KINDS = {
    "procedure": "procedure|proc|operation|surgery|surgeries",
    "drug": "drug|medication|medicine|med|prescription|rx",
    "lab": "laboratory|labtest|lab|test|analyte|measurement",
    "allergy": "allergy|allergies|allergen",
    "observation": "observation|vital",
    "condition": "condition|diagnosis|diagnoses|diag|dx|finding|phenotype|symptom|problem|"
    "disease|comorbidity|comorbidities",
}
_ASSERTIONS = {
    "absent": "excluded|absent|negated|negative(?!symptom)|refuted|ruledout",
    "family": "familyhistory(?:of)?|familyhx",
    "uncertain": "suspected|possible|differential",
}
_SYSTEM = (
    "icd10cm|icd10pcs|icd10|icd9cm|icd9|icd|snomedct|snomed|sctid|sct|hpo|loinc|rxnorm|rxcui|ndc|"
    "atc|cpt|umls|cui"
)
_ASSERTION = "|".join(_ASSERTIONS.values())
_CODE_HEADER = re.compile(
    rf"(?:primary|secondary|principal|other|current|observed|present|({_ASSERTION}))?"
    rf"({_SYSTEM})?(?:({'|'.join(KINDS.values())})(s)?)?({_SYSTEM})?"
    rf"(code|conceptcode|conceptid|concept|curie|termid|term|name|label|id)?(s|list)?"
    rf"({_ASSERTION})?(\d{{0,2}})"
)


class Codes(NamedTuple):
    """A column that holds codes or labels of concepts."""

    header: str
    kind: str | None = None
    system: str | None = None
    assertion: str | None = None
    several: bool = False  # a plural or numbered name, as in a wide table
    # A name such as `diagnosis` or `hpo_term`: a label of the patient or of another code column,
    # unless the table is a list of entries that has nothing better.
    doubtful: bool = False
    ticked: bool = False  # the header is the code, and its cells say yes or no


def codes(header: str) -> Codes | None:
    """Read a name such as `code`, `icd10_codes`, `dx2` or `excluded_findings`."""
    if not (parts := _CODE_HEADER.fullmatch(fold(header))):
        return None
    before, system, kind, plural, late_system, noun, listed, after, number = parts.groups()
    system = system or late_system
    if not system and (noun == "id" or (not kind and noun in (None, "name", "label"))):
        return None
    several = bool(plural or listed or number or (kind or "").endswith("es"))
    assertion = _meaning(_ASSERTIONS, before or after or "")
    worded = noun in ("term", "name", "label") or not (system or noun)
    return Codes(
        header,
        _meaning(KINDS, kind or ""),
        system and prefix_of(system),
        assertion,
        several,
        worded and not several and not assertion,
    )


def _meaning(meanings: dict[str, str], word: str) -> str | None:
    return next((key for key, words in meanings.items() if re.fullmatch(words, word)), None)


def kind_named(name: str) -> str | None:
    """The kind of entry that a table's name, such as lab_results, stands for."""
    words = re.sub(r"\btest\b(?! results)", "", _words(name))  # test.csv is train.csv's partner
    return next((k for k, names in KINDS.items() if re.search(rf"\b({names})s?\b", words)), None)


def assertion_named(name: str) -> str | None:
    """What a name such as family_history says of its entries. triple_negative says nothing."""
    column = codes(name)
    return column.assertion if column else _meaning(_ASSERTIONS, fold(name))


_PRIVATE = re.compile(
    r"\b((sur|fore|nick|first|last|full|given|family|middle|maiden|patient|user|pt|f|l)?names?|"
    r"initials|\w*address\w*|addr|street|city|town|county|zip|zipcode|postcode|postal|post code|"
    r"birth ?place|place of birth|latitude|longitude|"
    r"(tele|cell)?phone(s|number)?|tel|fax|e ?mail\w*|kin|guardian|"
    r"ssn|social security|passport|licen[cs]e|mrn|medical record|iban|nino|bsn|cpr n\w+|"
    r"(nhs|national|insurance|medicare|medicaid|policy|member|account|tax|hospital|health card|"
    r"mobile|cell|contact|personal) ?(number|num|no|nr)|(national|tax|insurance|member) ?id|"
    r"emergency contact|contact (details|info\w*|person))\b|"
    r"^(first|last|given|middle|maiden|mobile|cell|contact|lat|lon|lng|drivers|nhs|patient)$"
)
_NAMED_THING = re.compile(
    rf"({'|'.join(KINDS.values())}|gene|site|hospital|study|trial|cohort|group|arm|ward|"
    r"class|cluster|concept|code|hpo|treatment) names?"
)


def is_private(header: str) -> bool:
    """Whether a column's name says that it holds names, addresses, contacts or official ids."""
    words = _words(header)
    return bool(_PRIVATE.search(words)) and not _NAMED_THING.fullmatch(words)


def _words(name: str) -> str:
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)).lower()
