"""The demo's input files: synthetic patients and fictional trials, drawn from demo.toml."""

import random
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from datetime import date, timedelta
from importlib.resources import files
from pathlib import Path
from typing import Any

import orjson
import polars as pl

PATIENTS = 300

_Row = tuple[str, dict[str, Any]]  # a table's name and a row of it
_EVENTS = ("I21", "J18")  # infarction and pneumonia pass; the other conditions last


def write_demo(folder: Path) -> list[Path]:
    """Write the cohort `demo` and its trials under `folder`, and return the paths to load.

    Dates count back from today, so ages and time windows give the same answers on any day.
    """
    spec = tomllib.loads(files("medkin.kg").joinpath("demo.toml").read_text("utf-8"))
    rng = random.Random(0)
    diseases = list(spec["diseases"])
    tables: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for number in range(PATIENTS):
        for table, row in _patient(rng, spec, diseases[number % len(diseases)]):
            tables[table].append({"patient_id": f"p{number + 1}", **row})
    cohort, trials = folder / "demo", folder / "demo-trials.json"
    cohort.mkdir(parents=True, exist_ok=True)
    for table, rows in tables.items():
        pl.DataFrame(rows, infer_schema_length=None).write_csv(cohort / f"{table}.csv")
    studies = [_study(number, trial) for number, trial in enumerate(spec["trials"], 1)]
    trials.write_bytes(orjson.dumps({"studies": studies}, option=orjson.OPT_INDENT_2))
    return [cohort, trials]


def _patient(rng: random.Random, spec: dict[str, Any], diagnosis: str) -> Iterator[_Row]:
    disease = spec["diseases"][diagnosis]
    age = round(rng.triangular(*disease["ages"]))
    sex = "female" if rng.random() < disease["female"] else "male"
    yield "patients", {"age": age, "sex": sex, "diagnosis": diagnosis, "synthetic": True}
    seen = date.today() - timedelta(rng.randint(3, 60))
    onset = seen - timedelta(rng.randint(200, 2900))

    def since_onset() -> date:
        return onset + timedelta(rng.randint(0, (seen - onset).days - 60))

    main = rng.choice(disease["codes"])
    others = [code for code, share in disease["conditions"].items() if rng.random() < share]
    for code in [main, *others]:
        start = onset if code == main else since_onset()
        end = start + timedelta(28) if code.startswith(_EVENTS) else None
        yield "conditions", _entry("ICD10CM", code, start, end)
    for code in disease["ruled_out"]:
        # Some were never looked into, which leaves a patient only possibly eligible.
        if rng.random() < 0.75:
            yield "conditions", _entry("ICD10CM", code, seen, None) | {"status": "refuted"}

    present: list[str] = []
    absent = []
    for place, (code, label, share) in enumerate(disease["findings"]):
        if rng.random() < share or (not present and place == len(disease["findings"]) - 1):
            present.append(label.lower())
            yield "findings", {"code": code, "date": since_onset(), "negated": False}
        elif rng.random() < 0.4:
            absent.append(label.lower())
            yield "findings", {"code": code, "date": seen, "negated": True}

    taken = []
    for drug, share in disease["drugs"].items():
        if rng.random() < share:
            start = since_onset()
            end = start + timedelta(45) if rng.random() < 0.12 else None
            taken += [] if end else [drug]
            yield "drugs", _entry(None, drug, start, end)

    for row in _labs(rng, spec, disease, [main, *others]):
        yield "labs", row | {"date": seen}
    person = {"female": "woman", "male": "man"} if age >= 18 else {"female": "girl", "male": "boy"}
    sentences = [
        f"{age}-year-old {person[sex]} with {diagnosis}.",
        f"Findings: {', '.join(present[:4])}.",
        *(f"No {label}." for label in absent[:2]),
        *([f"Takes {', '.join(taken)}."] if taken else []),
    ]
    yield "notes", {"date": seen, "text": f"Synthetic note. {' '.join(sentences)}"}


def _entry(system: str | None, code: str, start: date, end: date | None) -> dict[str, Any]:
    status = "resolved" if end else "active"
    return {"system": system, "code": code, "start": start, "end": end, "status": status}


def _labs(
    rng: random.Random, spec: dict[str, Any], disease: dict[str, Any], codes: list[str]
) -> Iterator[dict[str, Any]]:
    spreads = {name: lab["usual"] for name, lab in spec["labs"].items() if "usual" in lab}
    spreads |= disease["labs"]
    for start, moved in spec["moved"].items():
        if any(code.startswith(start) for code in codes):
            spreads |= moved
    for name, (mean, deviation) in spreads.items():
        lab = spec["labs"][name]
        if rng.random() < 0.9:
            value = mean + deviation * max(-2, min(2, rng.gauss(0, 1)))
            yield {
                "system": "LOINC",
                "code": lab["code"],
                "display": lab["name"],
                "value": round(value, lab["digits"]),
                **{key: lab.get(key) for key in ("unit", "low", "high")},
            }


def _study(number: int, trial: dict[str, Any]) -> dict[str, Any]:
    sections = [
        f"{section.title()} Criteria:\n\n" + "\n".join(f"* {line}" for line in trial[section])
        for section in ("inclusion", "exclusion")
    ]
    limits = zip(("minimumAge", "maximumAge"), trial["ages"], strict=False)
    return {
        "synthetic": True,
        "protocolSection": {
            "identificationModule": {
                "nctId": f"DEMO{number:02}",
                "briefTitle": f"{trial['title']} (fictional)",
            },
            "statusModule": {"overallStatus": "RECRUITING"},
            "descriptionModule": {"briefSummary": f"A fictional trial. {trial['title']}."},
            "conditionsModule": {"conditions": [trial["condition"]]},
            "designModule": {"phases": [trial["phase"]]},
            "eligibilityModule": {
                "eligibilityCriteria": "\n\n".join(sections),
                "sex": trial["sex"],
                **{key: f"{years} Years" for key, years in limits},
            },
        },
    }
