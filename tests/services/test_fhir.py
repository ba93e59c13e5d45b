# ruff: noqa: E501 - one case a line
import json
import re

import pytest
from servers import serving

import medkin

SCT = "http://snomed.info/sct"


@pytest.fixture(scope="module")
def fhir(data, tmp_path_factory):
    """`fhir(path, body)` posts and `fhir(path, **query)` gets. Gives the status and resource."""
    folder = tmp_path_factory.mktemp("fhir")
    (folder / "hp.obo").write_text(
        "ontology: hp\n\n[Term]\nid: HP:0000001\nname: All\n\n"
        "[Term]\nid: HP:0001392\nname: Abnormality of the liver\nis_a: HP:0000001\n"
    )
    (folder / "map.sssom.tsv").write_text(
        "subject_id\tpredicate_id\tobject_id\nSCTID:128241005\tskos:broadMatch\tHP:0001392\n"
    )
    ws = medkin.open(folder / "workspace")
    ws.load(
        data / "ontologies/snomed-test-release.zip", folder / "hp.obo", folder / "map.sssom.tsv"
    )
    with serving(ws) as server:

        def ask(path, body=None, **query):
            method = "GET" if body is None else "POST"
            reply = server.client.request(method, f"/fhir/{path}", params=query, json=body)
            assert reply.headers["content-type"] == "application/fhir+json"
            return reply.status_code, reply.json()

        ask.server = server
        yield ask


def values(resource):
    """Each parameter's values, by name."""
    found = {}
    for each in resource.get("parameter", resource.get("part", [])):
        value = (
            values(each)
            if "part" in each
            else next(v for k, v in each.items() if re.match("value|resource", k))
        )
        found.setdefault(each["name"], []).append(value)
    return found


def essence(resource):
    """What the HL7 cases are compared on: codes, displays, results and kinds of issue."""
    if resource["resourceType"] == "OperationOutcome":
        return [(each["severity"], each["code"]) for each in resource["issue"]]
    if resource["resourceType"] == "ValueSet":
        entries = resource["expansion"].get("contains", [])
        codes = {(each["code"], each["display"], each.get("inactive")) for each in entries}
        return resource["expansion"]["total"], codes
    found = values(resource)
    if "result" in found:
        return found["result"], found["code"], found.get("display")
    properties = {(each["code"][0], each["value"][0]) for each in found["property"]}
    relations = {pair for pair in properties if re.fullmatch(r"\d+|parent|child|inactive", pair[0])}
    return found["display"], {each["value"][0] for each in found["designation"]}, relations


def test_hl7_cases(fhir, data):
    folder = data / "conformance" / "fhir-terminology"

    def read(path):
        return json.loads(path.read_text("utf-8-sig"))

    defined = [{"name": "tx-resource", "resource": read(f)} for f in folder.glob("valueset-*.json")]
    passed, left, wrong = [], [], {}
    for path in sorted(folder.rglob("*-request.json")):
        request, expected = (
            read(path),
            read(path.with_name(path.name.replace("request", "response"))),
        )
        kind = re.match("expand|lookup|validate-code", path.name)[0]
        on_system = kind == "lookup" or values(request).get("url") == [SCT]
        request["parameter"] += defined
        status, answer = fhir(f"{'CodeSystem' if on_system else 'ValueSet'}/${kind}", request)
        assert (status >= 400) == (answer["resourceType"] == "OperationOutcome")
        if status >= 400 and "Post-coordinated" in answer["issue"][0]["details"]["text"]:
            left.append(path.name)
        elif essence(answer) == essence(expected):
            passed.append(path.name)
        else:
            wrong[path.name] = str(essence(answer))[:200], str(essence(expected))[:200]
    assert not wrong
    assert (len(passed), len(left)) == (59, 28)


def test_metadata_lists_the_operations_and_systems(fhir):
    statement = fhir("metadata")[1]
    assert statement["fhirVersion"] == "4.0.1"
    assert sum(len(each["operation"]) for each in statement["rest"][0]["resource"]) == 6
    systems = {
        each["uri"]: each.get("version")
        for each in fhir("metadata", mode="terminology")[1]["codeSystem"]
    }
    assert systems[SCT] == [{"code": f"{SCT}/31000003106/version/20250909"}]


@pytest.mark.parametrize(
    ("a", "b", "outcome"),
    [
        ("64572001", "128241005", "subsumes"),
        ("128241005", "64572001", "subsumed-by"),
        ("64572001", "64572001", "equivalent"),
        ("64572001", "10200004", "not-subsumed"),
        ("64572001", "307530000", "not-subsumed"),
    ],
)
def test_subsumes(fhir, a, b, outcome):
    answer = fhir("CodeSystem/$subsumes", system=SCT, codeA=a, codeB=b)[1]
    assert values(answer) == {"outcome": [outcome]}


def test_pages_add_up_and_a_filter_narrows(fhir):
    url = f"{SCT}?fhir_vs=ecl/%3C%3C%2010200004"
    whole = fhir("ValueSet/$expand", url=url)[1]["expansion"]
    pages = [
        fhir("ValueSet/$expand", url=url, count=128, offset=at)[1]["expansion"]
        for at in (0, 128, 256, 384)
    ]
    assert [entry for page in pages for entry in page.get("contains", [])] == whole["contains"]
    assert {page["total"] for page in pages} == {310}
    found = fhir("ValueSet/$expand", url=f"{SCT}?fhir_vs=isa/10200004", filter="hepatis por")[1]
    assert "11204002" in [entry["code"] for entry in found["expansion"]["contains"]]
    assert found["expansion"]["total"] < 20


def test_a_value_set_of_two_systems_with_an_exclusion(fhir):
    hp = "http://human-phenotype-ontology.org"
    include = [{"system": hp}, {"system": SCT, "concept": [{"code": "10200004"}, {"code": "7"}]}]
    compose = {"include": include, "exclude": [{"system": hp, "concept": [{"code": "HP:0000001"}]}]}
    given = {"name": "valueSet", "resource": {"resourceType": "ValueSet", "compose": compose}}
    expansion = fhir("ValueSet/$expand", {"resourceType": "Parameters", "parameter": [given]})[1][
        "expansion"
    ]
    assert [entry["code"] for entry in expansion["contains"]] == ["HP:0001392", "10200004"]
    assert values(expansion)["warning-unknown-code"] == ["7"]


def test_a_wrong_display_or_code_is_invalid(fhir):
    def result(**query):
        return values(fhir("CodeSystem/$validate-code", url=SCT, **query)[1])["result"]

    assert result(code="10200004", display="Liver structure") == [True]
    assert result(code="10200004", display="Lever") == [False]
    assert result(code="10200005") == [False]


def test_translate(fhir):
    def matches(**query):
        found = values(fhir("ConceptMap/$translate", **query)[1])
        assert found["result"] == ["match" in found]
        return [(m["equivalence"][0], m["concept"][0]["code"]) for m in found.get("match", [])]

    hp = "http://human-phenotype-ontology.org"
    assert matches(system=SCT, code="128241005", targetsystem=hp) == [("wider", "HP:0001392")]
    assert matches(system=hp, code="HP:0001392", targetsystem=SCT) == [("narrower", "128241005")]
    assert matches(system=SCT, code="10200004", targetsystem=hp) == []
    replaced = f"{SCT}?fhir_cm=900000000000526001"
    ((equivalence, successor),) = matches(url=replaced, system=SCT, code="307530000")
    assert equivalence == "equivalent"
    assert matches(url=replaced, system=SCT, code=successor, reverse="true") == [
        ("equivalent", "307530000")
    ]


@pytest.mark.parametrize(
    ("path", "body", "query", "status", "code"),
    [
        ("CodeSystem/$lookup", None, {"system": SCT}, 400, "required"),
        ("CodeSystem/$lookup", None, {"system": SCT, "code": "1"}, 404, "not-found"),
        ("CodeSystem/$lookup", None, {"system": "urn:none", "code": "1"}, 404, "not-found"),
        ("CodeSystem/$lookup", None, {"system": SCT, "code": "10200004", "version": "1"}, 404, "not-found"),
        ("CodeSystem/$lookup", [1], {}, 400, "structure"),
        ("CodeSystem/$lookup", {"resourceType": "Parameters", "parameter": [{"name": "coding", "valueCoding": 1}]}, {}, 400, "structure"),
        ("ValueSet/$expand", None, {"url": f"{SCT}?fhir_vs", "count": "-1"}, 400, "invalid"),
        ("ValueSet/$expand", None, {"url": f"{SCT}?fhir_vs=ecl/^[*] *"}, 422, "not-supported"),
        ("ValueSet/$expand", None, {"url": "urn:none"}, 404, "not-found"),
        ("Patient/1", None, {}, 404, "not-supported"),
        ("metadata", None, {"_format": "xml"}, 406, "not-supported"),
    ],
)  # fmt: skip
def test_failures_are_operation_outcomes(fhir, path, body, query, status, code):
    answer = fhir(path, body, **query)
    assert (answer[0], essence(answer[1])) == (status, [("error", code)])


def test_a_missing_token_is_an_operation_outcome_and_a_reader_may_post(fhir):
    assert essence(fhir.server.stranger.get("/fhir/metadata").json()) == [("error", "login")]
    asked = {"system": SCT, "code": "10200004"}
    reply = fhir.server.reader.post("/fhir/CodeSystem/$lookup", data=asked)
    assert values(reply.json())["display"] == ["Liver structure"]


def test_a_display_language_picks_the_dialects_term(fhir):
    def displays(**more):
        answer = fhir("ValueSet/$expand", url=f"{SCT}?fhir_vs=isa/64572001", **more)[1]
        return " ".join(entry["display"] for entry in answer["expansion"]["contains"]).lower()

    assert "haemorrhag" in displays(displayLanguage="en-GB")
    assert "haemorrhag" not in displays(displayLanguage="de") + displays()
