"""A small vocabulary, and trials and patients written inline."""

import json

from samples import write

# id: name | synonyms, then parents
TERMS = {
    1: ("clinical entity",),
    2: ("metabolic disease", 1),
    3: ("diabetes mellitus", 2),
    4: ("type 1 diabetes mellitus", 3),
    5: ("type 2 diabetes mellitus | adult onset diabetes", 3),
    10: ("heart disease", 1),
    11: ("myocardial infarction | heart attack", 10),
    12: ("heart failure", 10),
    13: ("hypertension", 1),
    20: ("cancer", 1),
    21: ("breast cancer", 20),
    22: ("lung cancer", 20),
    23: ("skin cancer", 20),
    24: ("basal cell carcinoma", 23),
    25: ("colon cancer", 20),
    30: ("infection", 1),
    31: ("hepatitis B", 30),
    32: ("hepatitis C", 30),
    33: ("pneumonia", 30),
    40: ("asthma", 1),
    41: ("fever", 1),
    42: ("cough", 1),
    43: ("liver failure", 1),
    44: ("kidney failure", 1),
    45: ("chest pain", 1),
    50: ("anticoagulant", 1),
    51: ("warfarin", 50),
    52: ("penicillin", 1),
}


def code(name):
    return next(f"DX:{n:03}" for n, term in TERMS.items() if term[0].split(" | ")[0] == name)


def vocabulary(folder):
    lines = ["format-version: 1.2", "ontology: dx"]
    for number, (names, *parents) in TERMS.items():
        label, *synonyms = names.split(" | ")
        lines += ["", "[Term]", f"id: DX:{number:03}", f"name: {label}"]
        lines += [f'synonym: "{each}" EXACT []' for each in synonyms]
        lines += [f"is_a: DX:{parent:03}" for parent in parents]
    return write(folder / "dx.obo", *lines)


def criteria(inclusion=(), exclusion=()):
    lists = {"Inclusion": inclusion, "Exclusion": exclusion}
    return "\n\n".join(
        "\n".join([f"{name} Criteria:\n", *(f"* {line}" for line in lines)])
        for name, lines in lists.items()
        if lines
    )


def study(number, text, title="A synthetic trial", conditions=(), status="RECRUITING", **fields):
    return {
        "protocolSection": {
            "identificationModule": {"nctId": f"NCT{number:08}", "briefTitle": title},
            "statusModule": {"overallStatus": status},
            "conditionsModule": {"conditions": list(conditions)},
            "eligibilityModule": {"eligibilityCriteria": text, **fields},
        }
    }


def registry(path, *studies):
    path.write_text(json.dumps({"studies": studies}))
    return path
