"""schemathesis on every route of a real server. $MEDKIN_FUZZ_EXAMPLES makes the run longer."""

import json
import os
import random
import warnings

import pytest
import samples
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis import GenerationMode
from servers import serving

import medkin
from medkin.ontology.synthetic import FINDING, write_release

EXAMPLES = int(os.environ.get("MEDKIN_FUZZ_EXAMPLES", 2))
SCT = "http://snomed.info/sct"
CONCEPTS = ["AA:4", "AA:2", "AA:1", f"SCTID:{FINDING}"]
PATIENTS = ["p1", "p2", "ward/p3"]
TRIAL = "NCT00000001"
UPDATE = 'INSERT DATA { AA:4 skos:altLabel "x" }'
# Generated text names nothing, so most of it is replaced to get past the first look-up.
KNOWN = {
    **dict.fromkeys(("a", "b", "id"), (*CONCEPTS, *PATIENTS, TRIAL)),
    **dict.fromkeys(("rows", "columns", "findings", "concept", "sub", "super"), CONCEPTS),
    **dict.fromkeys(("patient", "patients"), PATIENTS),
    **dict.fromkeys(("trial", "trials"), (TRIAL,)),
    **dict.fromkeys(("vocabulary", "to"), ("AA", "SCTID")),
    **dict.fromkeys(("label", "outcome", "group", "attributes", "keep"), ("outcome", "site")),
    **dict.fromkeys(("system", "url"), (SCT, f"{SCT}?fhir_vs")),
    **dict.fromkeys(("code", "codeA", "codeB"), (str(FINDING),)),
    "cohort": ("ward", "AA:2", "<< AA:2", "SELECT ?patient { ?patient a mk:Patient }"),
    "corpus": ("ward",),
    "measure": ("lin", "resnik", "bma-lin", "learned"),
    "ic": ("intrinsic", "sanchez", "corpus"),
    "method": ("ward", "projection", "autoencoder"),
    "methods": ("projection",),
    "layout": ("mds",),
    "name": ("learned", "ancestors"),
    "expression": ("*", f"<< {FINDING}"),
    "changes": ("create synonym 'x' for AA:5", "move AA:5 from AA:2 to AA:3"),
    "text": ("aa", UPDATE),
    "update": (UPDATE,),
    "query": ("ASK {}", "DESCRIBE AA:4"),
    "note": ("A 50-year-old woman with aa 4.",),
    "qrels": (f"p1 0 {TRIAL} 2",),
    "wording": ("aa 3",),
}


def plausible(value, chance, bait, name=None):
    if isinstance(value, dict):
        return {key: plausible(each, chance, bait, key) for key, each in value.items()}
    if isinstance(value, list):
        return [plausible(each, chance, bait, name) for each in value]
    if isinstance(value, str) and (draw := chance.random()) < 0.9:
        return str(bait) if draw < 0.1 else chance.choice(KNOWN.get(name, [value]))
    return value


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzzing")
    rows = [f"p{n},{20 + n},{n % 2},s{n % 3},AA:{2 + n % 6}" for n in range(1, 41)]
    protocol = {
        "identificationModule": {"nctId": TRIAL, "briefTitle": "A synthetic trial"},
        "eligibilityModule": {"eligibilityCriteria": "Inclusion Criteria:\n\n* aa 2\n* Age > 30"},
    }
    write_release(folder / "rf2", concepts=200)
    ws = medkin.open(folder / "workspace")
    ws.load(
        folder / "rf2",
        samples.obo(folder / "aa.obo", "AA", samples.TREE),
        samples.write(folder / "ward" / "all.csv", "patient_id,age,outcome,site,code", *rows),
        samples.write(folder / "trial.json", json.dumps({"protocolSection": protocol})),
    )
    with warnings.catch_warnings(action="ignore"):
        ws.learn("learned", outcome="outcome")
    with serving(ws) as server:
        yield server


def test_no_request_fails_the_server_or_makes_it_read_a_file(served, tmp_path):
    bait = samples.write(tmp_path / "bait.csv", "patient_id,code", "p1,AA:4")
    os.utime(bait, (0, bait.stat().st_mtime))  # reading a file moves this time on
    schema = schemathesis.openapi.from_dict(served.client.get("/openapi.json").json())
    operations = [each.ok() for each in schema.get_all_operations()]
    chance, statuses, faults = random.Random(0), [], {}

    def call(case):
        for part in ("path_parameters", "query", "body"):
            setattr(case, part, plausible(getattr(case, part), chance, bait))
        headers = {"Authorization": f"Bearer {served.token}"}
        response = case.call(base_url=served.url, headers=headers, timeout=120)
        statuses.append(response.status_code)
        if response.status_code >= 500 or bait.stat().st_atime:
            faults[case.operation.label] = f"{case.path_parameters} {case.query} {case.body!r:.500}"
            os.utime(bait, (0, bait.stat().st_mtime))

    quiet = {"suppress_health_check": list(HealthCheck), "phases": [Phase.generate]}
    # Those that destroy go last, to leave the others something to work on.
    for operation in sorted(operations, key=lambda o: o.method == "delete" or "forget" in o.path):
        valid, invalid = (operation.as_strategy(generation_mode=mode) for mode in GenerationMode)
        cases = valid if EXAMPLES < 5 else valid | invalid  # invalid ones are slow to generate
        settings(max_examples=EXAMPLES, **quiet)(given(cases)(call))()
    assert not faults, f"{json.dumps(faults, indent=1)}\n{served.log.read_text()}"
    succeeded = sum(status < 300 for status in statuses)
    print(f"{len(operations)} operations, {len(statuses):,} requests, {succeeded:,} succeeded")
    assert succeeded > len(statuses) / 10
    bait.read_bytes()
    if not bait.stat().st_atime:
        pytest.skip("no 5xx, but this file system does not record reads")
