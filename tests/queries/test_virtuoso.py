"""The published graph gives the same answers in Virtuoso as in the workspace."""

import itertools
import random
import re

import httpx
import pytest
from samples import TREE, obo, sssom, write
from stores import virtuoso

import medkin
from medkin.queries import library

NAMES = {2: "diabetes", 4: "insulin resistance", 5: "gout", 7: "asthma"}
CONCEPTS = [{"concept": f"AA:{n}"} for n in TREE]
PAIRS = [{"a": f"AA:{a}", "b": f"AA:{b}"} for a, b in [(2, 7), (5, 6), (4, 6), (6, 6), (1, 7)]]
PATIENTS = [{"patient": id} for id in "acd"]
CASES = {
    **dict.fromkeys(["ancestors", "descendants", "siblings", "mappings", "ic"], CONCEPTS),
    **dict.fromkeys(["cohort", "cohort-by-subtype", "comorbidities"], CONCEPTS),
    **dict.fromkeys(["lcs", "wu-palmer", "cohort-both"], PAIRS),
    **dict.fromkeys(["patient-record", "abnormal-results"], PATIENTS),
    **dict.fromkeys(["vocabularies", "matches"], ({},)),
    "find-concept": [{"text": text} for text in ('<html> "fünf" \\', "gout", "none")],
    "by-attribute": [{"attribute": "AA:7", "value": f"AA:{n}"} for n in (3, 6, 7)],
    "cohort-by-age": [{"concept": "AA:2", "under": years} for years in (30, 65, 150)],
    "cohort-without": [{"concept": "AA:2", "without": f"AA:{n}"} for n in TREE],
    "trials-for-concept": CONCEPTS,
    "patients-for-trial": [{"trial": "T1"}, {"trial": "T2"}],
}


@pytest.fixture(scope="module")
def publish(tmp_path_factory):
    """`publish(ws, graph)` gives a function that asks that graph."""
    folder = tmp_path_factory.mktemp("virtuoso")
    with (
        virtuoso(folder, "publisher", "for-tests") as url,
        httpx.Client(base_url=url, trust_env=False, timeout=60) as client,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("MEDKIN_STORE_USER", "publisher")
        patch.setenv("MEDKIN_STORE_PASSWORD", "for-tests")

        def send(ws, graph, **options):
            ws.publish(f"{url}/sparql-graph-crud-auth", graph=graph, **options)

            def ask(query):
                form = {"query": query, "default-graph-uri": graph, "format": "json"}
                answer = client.post("/sparql", data=form)
                assert answer.is_success, answer.text
                return answer.json()["results"]["bindings"]

            return ask

        yield send


@pytest.fixture(scope="module")
def ward(tmp_path_factory, publish):
    folder = tmp_path_factory.mktemp("ward")
    extra = {n: [f'synonym: "{name}" EXACT []'] for n, name in NAMES.items()}
    extra[5] += ['synonym: "<html> \\"fünf\\" \\\\" EXACT []', "relationship: AA:7 AA:6"]
    extra[5] += ["xref: ZZ:5"]
    people = "a,30,F,no", "b,70,M,no", "c,,,no", "d,50,F,no", "e,40,F,yes", "f,45,F,no"
    write(folder / "ward/patients.csv", "patient_id,age,sex,deceased", *people)
    write(
        folder / "ward/conditions.csv",
        "patient_id,system,code,negated",
        *("a,AA,6,no", "a,AA,7,no", "b,AA,5,no", "b,AA,7,no", "c,BB,1,no", "d,AA,6,yes"),
        *("e,AA,4,no", "f,AA,2,no"),
    )
    write(
        folder / "ward/labs.csv",
        "patient_id,system,code,value,unit,low,high,date",
        *("a,LOINC,1-1,9.5,g/L,1,5,2020-02-03", "a,LOINC,2-2,3,g/L,1,5,", "a,LOINC,3-3,3,g/L,4,,"),
    )
    trials = write(
        folder / "trials.csv",
        "trial_id,inclusion,exclusion,sex,min_age,max_age",
        *("T1,Diabetes,Asthma,Female,18 Years,65 Years", "T2,Gout,Insulin resistance,All,,"),
    )
    ws = medkin.open(folder / "workspace")
    maps = sssom(folder / "maps.sssom.tsv", "BB:1 exact AA:5")
    ws.load(obo(folder / "aa.obo", "AA", TREE, extra), maps, folder / "ward", trials)
    with pytest.warns(medkin.MedkinWarning, match="no findings"):
        ws.match_all(method="projection")
    return ws, publish(ws, "urn:medkin:graph", patients=True, chunk_kb=4)


def compare(ws, ask, name, parameters):
    """Row by row, in order if the query gives one. Returns how many there are."""
    query = ws.portable_query(name, parameters)
    here = [
        {column: value for column, value in row.items() if value is not None}
        for row in ws.sparql(name, parameters)
    ]
    there = [{column: value_of(term) for column, term in row.items()} for row in ask(query)]
    if "ORDER BY" not in query:
        here, there = (sorted(rows, key=lambda row: row.get("patient")) for rows in (here, there))
    expected = [{column: about(value) for column, value in row.items()} for row in here]
    assert there == expected, (name, parameters)
    return len(here)


def about(value):
    """Virtuoso writes six digits of a double."""
    return pytest.approx(value, rel=1e-5, abs=1e-12) if isinstance(value, float) else value


def value_of(term):
    number = term.get("datatype", "").endswith(("#integer", "#decimal", "#double"))
    return float(term["value"]) if number else term["value"]


def test_every_query_without_a_function_is_compared(ward, cli):
    pure = {name for name, query in library().items() if not re.search(r"mk:\w+\(", query.text)}
    assert set(CASES) == pure
    assert "calls mk:lin" in cli(ward[0], "queries", "lin", "a=AA:5", "b=AA:6", "--portable").err
    assert len(ward[1](cli(ward[0], "queries", "cohort", "concept=AA:7", "--portable").out)) == 2


@pytest.mark.parametrize("name", CASES)
def test_the_same_answers(ward, name):
    assert sum(compare(*ward, name, parameters) for parameters in CASES[name]) > 0


@pytest.mark.parametrize("seed", range(2))
def test_the_same_measures_with_several_roots_and_cycles(ws, publish, tmp_path, seed):
    rng = random.Random(seed)
    parents = {
        n: rng.sample(range(10, n), min(n - 10, rng.choice([0, 1, 1, 2, 2]))) for n in range(10, 34)
    }
    for child in rng.sample([n for n in parents if parents[n]], 2 * seed):
        parents[parents[child][0]].append(child)
    ws.load(obo(tmp_path / "aa.obo", "AA", parents))
    ask = publish(ws, f"http://example.org/random/{seed}")
    for n, name in itertools.product(parents, ["ic", "ancestors", "descendants"]):
        compare(ws, ask, name, {"concept": f"AA:{n}"})
    for a, b in rng.sample(list(itertools.product(parents, repeat=2)), 20):
        for name in ("lcs", "wu-palmer"):
            compare(ws, ask, name, {"a": f"AA:{a}", "b": f"AA:{b}"})


def test_blank_nodes_and_republishing(ws, publish, tmp_path):
    owl, rdfs = "http://www.w3.org/2002/07/owl#", "http://www.w3.org/2000/01/rdf-schema#"
    line = "<urn:c{0}> a owl:Class ; rdfs:subClassOf [ owl:onProperty <urn:p> ; "
    line += "owl:someValuesFrom <urn:v{0}> ] ."
    for count in (40, 25):
        head = f"@prefix owl: <{owl}> . @prefix rdfs: <{rdfs}> ."
        ws.load(write(tmp_path / "zoo.ttl", head, *map(line.format, range(count))))
        ask = publish(ws, "http://example.org/zoo", chunk_kb=1)
        rows = ask(f"SELECT ?c ?v {{ ?c <{rdfs}subClassOf> [ <{owl}someValuesFrom> ?v ] }}")
        found = sorted((row["c"]["value"], row["v"]["value"]) for row in rows)
        assert found == sorted((f"urn:c{n}", f"urn:v{n}") for n in range(count))
        size = "SELECT (COUNT(*) AS ?n) { ?s ?p ?o }"
        assert value_of(ask(size)[0]["n"]) == ws.sparql(size)[0]["n"]
