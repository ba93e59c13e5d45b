"""A synthetic ward for the web page's tests. Some of its texts are markup or formulas."""

import csv

from samples import sssom, write

MARKUP = "<img src=x onerror=alert(1)>"
FORMULA = "=HYPERLINK(1)"
TERMS = {
    1: ("Finding", None),
    2: ("Movement disorder", 1),
    3: ("Tremor", 2),
    4: ("Resting tremor", 3),
    5: ("Postural tremor", 3),
    6: ("Ataxia", 2),
    7: ("Heart disease", 1),
    8: ("Heart failure", 7),
    9: ("Angina", 7),
    10: ("Asthma", 1),
    11: (f"Rash {MARKUP}", 1),
    12: ("Wide branch", 1),
    **{100 + n: (f"Leaf {n:03}", 12) for n in range(230)},
}
# Patient n has the findings at n % 6.
FINDINGS = [(4, 6), (5, 6, 11), (4, 10), (8, 9), (8, 10), (9, 11)]
PATIENTS = 24


def write_ward(folder):
    lines = ["format-version: 1.2", "ontology: w"]
    for code, (label, parent) in TERMS.items():
        lines += ["", "[Term]", f"id: W:{code}", f"name: {label}"]
        lines += [f"is_a: W:{parent}"] if parent else []
        if label == "Tremor":
            lines += ['def: "A rhythmic movement." []', 'synonym: "Shakes" EXACT []']
            lines += ["relationship: part_of W:6"]
    people = [
        (f"p{n}", 30 + 2 * n, "FM"[n % 2], "nerve" if n % 6 < 3 else "heart", f"Seen. {MARKUP}")
        for n in range(PATIENTS)
    ]
    facts = [(f"p{n}", "W", code, "no") for n in range(PATIENTS) for code in FINDINGS[n % 6]]
    facts += [("p0", "W", 10, "yes"), ("p0", "LOCAL", "x1", "no")]
    _table(folder / "ward/patients.csv", "patient_id age sex clinic note", people)
    _table(folder / "ward/conditions.csv", "patient_id system code negated", facts)
    trials = [
        ("T1", FORMULA, "Tremor", "Asthma"),
        ("T2", f"Hearts {MARKUP}", f"🫀 Heart failure {MARKUP}", "Angina"),
    ]
    return [
        write(folder / "w.obo", *lines),
        sssom(folder / "old.sssom.tsv", "W:3 exact OLD:1"),
        folder / "ward",
        _table(folder / "trials.csv", "trial_id title inclusion exclusion", trials),
    ]


def _table(path, header, rows):
    path.parent.mkdir(exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header.split(), *rows])
    return path
