"""The words that ECL has for SNOMED CT's metadata concepts."""

FULL_NAME, SYNONYM, DEFINITION = "900000000000003001", "900000000000013009", "900000000000550004"
PRIMITIVE, DEFINED = "900000000000074008", "900000000000073002"
PREFERRED, ACCEPTABLE = "900000000000548007", "900000000000549004"

TYPES = {
    "fsn": FULL_NAME,
    "fullyspecifiedname": FULL_NAME,
    "syn": SYNONYM,
    "synonym": SYNONYM,
    "def": DEFINITION,
    "definition": DEFINITION,
}
STATUSES = {"primitive": PRIMITIVE, "defined": DEFINED}
ACCEPTABILITIES = {
    "prefer": PREFERRED,
    "preferred": PREFERRED,
    "accept": ACCEPTABLE,
    "acceptable": ACCEPTABLE,
}
DIALECTS = {
    "da-dk": "554461000005103",
    "de": "722130004",
    "en-au": "32570271000036106",
    "en-ca": "19491000087109",
    "en-gb": "900000000000508004",
    "en-ie": "21000220103",
    "en-int-gmdn": "608771002",
    "en-nhs-clinical": "999001261000000100",
    "en-nhs-dmd": "999000671000001103",
    "en-nhs-pharmacy": "999000691000001104",
    "en-nz": "271000210107",
    "en-uk-drug": "999000681000001101",
    "en-uk-ext": "999001251000000103",
    "en-us": "900000000000509007",
    "es": "450828004",
    "es-ar": "450828004",
    "es-uy": "5641000179103",
    "et-ee": "71000181105",
    "fr": "722131000",
    "fr-be": "21000172104",
    "fr-ca": "20581000087109",
    "ja": "722129009",
    "nb-no": "61000202103",
    "nl-be": "31000172101",
    "nl-nl": "31000146106",
    "nn-no": "91000202106",
    "sv-se": "46011000052107",
    "zh": "722128001",
}

SAME_AS, REPLACED_BY = "900000000000527005", "900000000000526001"
_MODERATE = [
    SAME_AS,
    REPLACED_BY,
    "900000000000528000",
    "1186924009",
]  # WAS A, PARTIALLY EQUIVALENT
HISTORICAL_ASSOCIATION = "900000000000522004"
HISTORY_PROFILES = {
    "min": [SAME_AS],
    "mod": _MODERATE,
    # An extract may lack the metadata hierarchy, so its usual members are listed too.
    "max": [
        *_MODERATE,
        "1186921001",
        *(f"9000000000005{n}" for n in (23009, 24003, 25002, 29008, 30003, 31004)),
    ],
}
