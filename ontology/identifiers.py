"""CURIEs, IRIs, and the many ways in which people write a code and its system."""

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote, unquote

MK = "urn:medkin:"
OBO = "http://purl.obolibrary.org/obo/"
# For a vocabulary that has no IRIs of its own, such as a hospital's table of local codes.
LOCAL = f"{MK}concept:"
_BIOPORTAL = "http://purl.bioontology.org/ontology/"

NAMESPACES = {
    "mk": MK,
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "owl": "http://www.w3.org/2002/07/owl#",
    "xsd": "http://www.w3.org/2001/XMLSchema#",
    "skos": "http://www.w3.org/2004/02/skos/core#",
    "prov": "http://www.w3.org/ns/prov#",
    "dcterms": "http://purl.org/dc/terms/",
    "oboInOwl": "http://www.geneontology.org/formats/oboInOwl#",
    "obo": OBO,
}


class System(NamedTuple):
    namespace: str
    fhir_url: str | None = None
    synonyms: str = ""  # separated by spaces; case and punctuation are ignored
    digits: int = 0  # the width to which its numbers are padded


SYSTEMS = {
    "SCTID": System(
        "http://snomed.info/id/",
        "http://snomed.info/sct",
        "SCT SNOMED SNOMEDCT SNOMEDCT_US urn:oid:2.16.840.1.113883.6.96",
    ),
    "ICD10CM": System(
        f"{_BIOPORTAL}ICD10CM/",
        "http://hl7.org/fhir/sid/icd-10-cm",
        "urn:oid:2.16.840.1.113883.6.90",
    ),
    "ICD10": System(
        f"{_BIOPORTAL}ICD10/",
        "http://hl7.org/fhir/sid/icd-10",
        "ICD10WHO urn:oid:2.16.840.1.113883.6.3",
    ),
    "ICD10PCS": System(
        f"{_BIOPORTAL}ICD10PCS/",
        "http://www.cms.gov/Medicare/Coding/ICD10",
        "urn:oid:2.16.840.1.113883.6.4",
    ),
    "ICD9CM": System(
        f"{_BIOPORTAL}ICD9CM/",
        "http://hl7.org/fhir/sid/icd-9-cm",
        "ICD9 urn:oid:2.16.840.1.113883.6.103",
    ),
    # Undotted, procedure 54.91 and diagnosis 549.1 are spelt alike, so they are kept apart.
    "ICD9PROC": System(f"{_BIOPORTAL}ICD9PROC/", None, "ICD9PCS urn:oid:2.16.840.1.113883.6.104"),
    "RXNORM": System(
        f"{_BIOPORTAL}RXNORM/",
        "http://www.nlm.nih.gov/research/umls/rxnorm",
        "RXCUI urn:oid:2.16.840.1.113883.6.88",
    ),
    "NDC": System(f"{_BIOPORTAL}NDC/", "http://hl7.org/fhir/sid/ndc"),
    "LOINC": System(f"{_BIOPORTAL}LNC/", "http://loinc.org", "LNC urn:oid:2.16.840.1.113883.6.1"),
    "CPT": System(f"{_BIOPORTAL}CPT/", "http://www.ama-assn.org/go/cpt", "CPT4"),
    "CVX": System(f"{_BIOPORTAL}CVX/", "http://hl7.org/fhir/sid/cvx"),
    "ATC": System(f"{_BIOPORTAL}ATC/", "http://www.whocc.no/atc"),
    "MESH": System("http://id.nlm.nih.gov/mesh/", None, "MSH"),
    "UMLS": System(
        "http://linkedlifedata.com/resource/umls/id/",
        "http://www.nlm.nih.gov/research/umls",
        "CUI UMLS_CUI",
    ),
    "OMIM": System("https://omim.org/entry/", "http://www.omim.org", "MIM"),
    "ORPHA": System("http://www.orpha.net/ORDO/Orphanet_", "http://www.orpha.net", "Orphanet ORDO"),
    "OMOP": System("https://athena.ohdsi.org/search-terms/terms/"),
    "HP": System(f"{OBO}HP_", "http://human-phenotype-ontology.org", f"HPO {OBO}hp.owl", 7),
    "MONDO": System(f"{OBO}MONDO_", f"{OBO}mondo.owl", digits=7),
    "GO": System(f"{OBO}GO_", f"{OBO}go.owl", digits=7),
    "UBERON": System(f"{OBO}UBERON_", f"{OBO}uberon.owl", digits=7),
    "CHEBI": System(f"{OBO}CHEBI_", f"{OBO}chebi.owl"),
    "RO": System(f"{OBO}RO_", digits=7),
    "BFO": System(f"{OBO}BFO_", digits=7),
    # The neuro-ontology's classes have three namespaces, so each concept stores its own IRI.
    "NEO": System("http://www.semanticweb.org/danielhier/ontologies/2019/3/untitled-ontology-57/"),
}

_OTHER_NAMESPACES = {
    f"{_BIOPORTAL}SNOMEDCT/": "SCTID",
    "http://identifiers.org/snomedct/": "SCTID",
    "http://identifiers.org/mesh/": "MESH",
    "https://icd.who.int/browse10/2019/en#/": "ICD10",
    "https://loinc.org/": "LOINC",
}
_PREFIXES = {system.namespace: prefix for prefix, system in SYSTEMS.items()} | _OTHER_NAMESPACES
_IRI = re.compile(f"({'|'.join(map(re.escape, _PREFIXES))})(.+)")
_OBO_IRI = re.compile(rf"{re.escape(OBO)}([A-Za-z][A-Za-z0-9]*)_([^/#]+)")
_CURIE = re.compile(r"([A-Za-z][\w.-]*):\s*(\S.*)")
_FHIR_TOKEN = re.compile(r"((?:https?|urn):[^|#]+)[|#](.+)")
_UNDOTTED = {
    "ICD10CM": re.compile(r"([A-Z][0-9A-Z]{2})([0-9A-Z]{1,4})"),
    "ICD10": re.compile(r"([A-Z]\d\d)(\d{1,2})"),
    "ICD9CM": re.compile(r"(E\d{3}|[V\d]\d\d)(\d{1,2})"),
    "ICD9PROC": re.compile(r"(\d\d)(\d{1,2})"),
}


def _folded(system: str) -> str:
    return re.sub(r"^https?://|[\W_]", "", system.strip().lower())


_SYNONYMS = {
    _folded(name): prefix
    for prefix, system in SYSTEMS.items()
    for name in (prefix, system.fhir_url or prefix, *system.synonyms.split())
}


@lru_cache(maxsize=4096)
def prefix_of(system: str) -> str | None:
    """The prefix for a well-known system's name, synonym, FHIR URL or OID."""
    # An edition, as in http://snomed.info/sct/731000124108 or SNOMEDCT_US_2023_03_01.
    unversioned = re.sub(r"(?<=/sct)/.*|(?<=_US)_[\d_]+$|\|.*", "", system)
    return _SYNONYMS.get(_folded(unversioned))


def tidy(prefix: str, code: str) -> str:
    """A code as its vocabulary spells it: `i219 ` is `I21.9`. Lost ICD-9 zeros stay lost."""
    code = code.strip()
    if prefix in _UNDOTTED:
        code = code.upper().replace(" ", "").replace(",", ".").rstrip(".*†+")
        undotted = _UNDOTTED[prefix].fullmatch(code)
        return ".".join(undotted.groups()) if undotted else code
    if prefix == "NDC" and re.fullmatch(r"\d{4,5}-\d{3,4}-\d{1,2}", code):
        return "{:0>5}{:0>4}{:0>2}".format(*code.split("-"))
    if prefix in ("ICD10PCS", "UMLS", "ATC"):
        return code.upper()
    if prefix in SYSTEMS and code.isdecimal():
        return code.zfill(SYSTEMS[prefix].digits)
    return code


def curie(system: str, code: str) -> str:
    """The CURIE of a code in a system. A code that already names that system may repeat it."""
    prefix = prefix_of(system) or system.strip()
    repeated = re.match(r"\s*([A-Za-z][\w-]*?)[:_](.+)", code)
    if repeated and (prefix_of(repeated[1]) or repeated[1]) == prefix:
        code = repeated[2]
    return f"{prefix}:{tidy(prefix, code)}"


def to_curie(text: str) -> str | None:
    """The CURIE for a CURIE in any usual spelling, a well-known IRI or FHIR's `system|code`."""
    text = text.strip().removeprefix("<").removesuffix(">")
    if known := _IRI.fullmatch(text):
        return curie(_PREFIXES[known[1]], unquote(known[2]))
    if text.startswith(LOCAL):
        return unquote(text.removeprefix(LOCAL))
    if parts := _OBO_IRI.fullmatch(text):
        return curie(*parts.groups())
    if (parts := _FHIR_TOKEN.fullmatch(text)) and prefix_of(parts[1]):
        return curie(*parts.groups())
    if not is_iri(text) and (parts := _CURIE.fullmatch(text)):
        return curie(*parts.groups())
    return None


def is_iri(text: str) -> bool:
    return text.startswith(("http://", "https://", "urn:", "file:"))


def to_iri(curie: str, *, obo: bool = False) -> str:
    """A CURIE's usual IRI. With `obo`, an unknown prefix is taken for an OBO ontology's."""
    if is_iri(curie):
        return quote(curie, safe=":/?#@!$&'()*+,;=%")
    prefix, _, code = curie.partition(":")
    code = quote(code, safe=":,()+*")
    if prefix in SYSTEMS:
        return SYSTEMS[prefix].namespace + code
    if prefix in NAMESPACES:
        return NAMESPACES[prefix] + code
    return f"{OBO}{quote(prefix)}_{code}" if obo else f"{LOCAL}{quote(prefix)}:{code}"


_VERHOEFF_PERMUTATION = (1, 5, 7, 6, 2, 8, 3, 0, 9, 4)


def check_digit(digits: str) -> str:
    """The Verhoeff digit that ends a SNOMED CT id, computed in the dihedral group of order 10."""
    total = 0
    for place, digit in enumerate(map(int, reversed(digits)), 1):
        for _ in range(place % 8):
            digit = _VERHOEFF_PERMUTATION[digit]
        turn = total + digit if total < 5 else total - digit
        total = turn % 5 + 5 * ((total < 5) != (digit < 5))
    return str(total if total >= 5 else -total % 5)


def is_rounded_sctid(code: str) -> bool:
    """Whether a SNOMED CT id is in scientific notation or fails its check digit."""
    if re.fullmatch(r"\d([.,]\d+)?[eE]\+?\d+", code):
        return True
    return bool(re.fullmatch(r"[0-9]{6,18}", code)) and check_digit(code[:-1]) != code[-1]
