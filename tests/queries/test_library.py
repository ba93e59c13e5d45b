"""Each named query, on a workspace small enough to answer by eye."""

import itertools
import random
import re
from importlib.resources import files

import pyoxigraph as ox
import pytest
import rdflib
from samples import TREE, obo, sssom, write

import medkin
from medkin.queries import library


@pytest.fixture(scope="module")
def ward(tmp_path_factory):
    folder = tmp_path_factory.mktemp("queries")
    extra = {5: ['synonym: "say \\"five\\"" EXACT []', "relationship: AA:7 AA:6", "xref: ZZ:5"]}
    write(folder / "ward/patients.csv", "patient_id,age,sex", "a,30,F", "b,70,M", "c,,", "d,50,F")
    write(
        folder / "ward/conditions.csv",
        "patient_id,system,code,negated",
        *("a,AA,6,no", "a,AA,7,no", "b,AA,5,no", "b,AA,7,no", "c,BB,1,no", "d,AA,6,yes"),
    )
    write(
        folder / "ward/labs.csv",
        "patient_id,system,code,value,unit,low,high",
        *("a,LOINC,1-1,9,g/L,1,5", "a,LOINC,2-2,3,g/L,1,5", "a,LOINC,3-3,3,g/L,,"),
    )
    ws = medkin.open(folder / "workspace")
    maps = sssom(folder / "maps.sssom.tsv", "BB:1 exact AA:5")
    ws.load(obo(folder / "aa.obo", "AA", TREE, extra), maps, folder / "ward")
    return ws


def last(value):
    return re.split("[/_#:]", value)[-1] if isinstance(value, str) else value


CASES = [
    ("ancestors", {"concept": "AA:6"}, "ancestor", ["4", "2", "3", "1"]),
    ("descendants", {"concept": "AA:2"}, "descendant", ["4", "5", "6"]),
    ("siblings", {"concept": "AA:4"}, "sibling", ["5", "7"]),
    ("find-concept", {"text": 'say "five"'}, "concept", ["5"]),
    ("by-attribute", {"attribute": "AA:7", "value": "AA:3"}, "concept", ["5"]),
    ("mappings", {"concept": "AA:5"}, "relation", ["hasDbXref"]),
    ("vocabularies", {}, "size", [7]),
    ("lin", {"a": "AA:5", "b": "AA:6"}, "lcs", ["2"]),
    ("similarity", {"a": "AA:5", "b": "AA:6"}, "label", ["aa 2"] * 6),
    ("similar-concepts", {"concept": "AA:6", "under": "AA:2", "limit": 2}, "other", ["4", "2"]),
    ("cohort", {"concept": "AA:2"}, "patient", {"a", "b", "c"}),
    ("cohort-both", {"a": "AA:2", "b": "AA:7"}, "patient", {"a", "b"}),
    ("cohort-without", {"concept": "AA:2", "without": "AA:4"}, "patient", {"b", "c"}),
    ("cohort-by-age", {"concept": "AA:2", "under": 65}, "patient", {"a"}),
    ("cohort-by-subtype", {"concept": "AA:2"}, "patients", [2, 1]),
    ("comorbidities", {"concept": "AA:2"}, "other", ["7"]),
    ("patient-record", {"patient": "d"}, "link", ["lacks"]),
    ("abnormal-results", {"patient": "ward/a"}, "value", [9]),
]


@pytest.mark.parametrize(
    ("name", "parameters", "column", "expected"), CASES, ids=[c[0] for c in CASES]
)
def test_answers(ward, name, parameters, column, expected):
    found = [last(row[column]) for row in ward.sparql(name, parameters)]
    assert (type(expected)(found), len(found)) == (expected, len(expected))


def test_every_query_is_described_and_declares_its_parameters():
    for query in library().values():
        body = re.sub(r"(?m)^\s*#.*", "", query.text)
        assert query.description
        assert set(re.findall(r"\$(\w+)", body)) == {each.name for each in query.parameters}


@pytest.mark.parametrize("seed", range(4))
def test_pure_sparql_agrees_with_the_functions(ws, tmp_path, seed):
    rng = random.Random(seed)
    parents = {
        n: rng.sample(range(10, n), min(n - 10, rng.choice([0, 1, 1, 2, 2]))) for n in range(10, 34)
    }
    for child in rng.sample([n for n in parents if parents[n]], 2):
        parents[parents[child][0]].append(child)  # a cycle
    ws.load(obo(tmp_path / "aa.obo", "AA", parents))
    for n in parents:
        assert ws.sparql("ic", concept=f"AA:{n}")[0]["ic"] == pytest.approx(
            ws.show(f"AA:{n}").ic, abs=1e-12
        )
    for a, b in rng.sample(list(itertools.product(parents, repeat=2)), 40):
        (expected,) = ws.sparql(
            f"""SELECT (mk:lcs(AA:{a}, AA:{b}) AS ?lcs) (mk:wuPalmer(AA:{a}, AA:{b}) AS ?score)
            (mk:lcs(AA:{a}, AA:{b}, "wu-palmer") AS ?deepest) {{}}"""
        )
        pair = {"a": f"AA:{a}", "b": f"AA:{b}"}
        assert next((row["lcs"] for row in ws.sparql("lcs", pair)), None) == expected["lcs"]
        (pure,) = ws.sparql("wu-palmer", pair)
        assert (pure["score"], pure["lcs"]) == (
            pytest.approx(expected["score"]),
            expected["deepest"],
        )


@pytest.mark.parametrize(
    ("name", "column"), [("lcs", "descendants"), ("ic", "ic"), ("wu-palmer", "score")]
)
def test_pure_queries_run_on_another_engine(ward, tmp_path, name, column):
    ward.export_rdf(tmp_path / "graph.ttl")
    graph = rdflib.Graph().parse(tmp_path / "graph.ttl")
    text = (
        library()[name].text.replace("$a", "AA:5").replace("$b", "AA:6").replace("$concept", "AA:2")
    )
    (row,) = graph.query(text, initNs=ward.query_help().prefixes)
    parameters = {"concept": "AA:2"} if name == "ic" else {"a": "AA:5", "b": "AA:6"}
    assert float(row[column]) == pytest.approx(ward.sparql(name, parameters)[0][column])


def test_a_parameter_stays_a_value(ward):
    assert ward.sparql("find-concept", text='" } UNION { ?concept ?p ?o } #') == []
    assert ward.sparql('SELECT ?v ("$x" AS ?s) { BIND ($x AS ?v) }', x="a\nb") == [
        {"v": "a\nb", "s": "$x"}
    ]
    with pytest.raises(medkin.InputError, match="integer"):
        ward.sparql("comorbidities", concept="AA:2", limit="1 }")
    with pytest.raises(medkin.InputError, match="needs: concept"):
        ward.sparql("cohort")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("mk:lin(AA:5, AA:55)", "Did you mean"),
        ("mk:lin(AA:5)", "takes"),
        ('mk:ic(AA:5, "x")', "IC model"),
        ("mk:lynn(1)", "lynn"),
    ],
)
def test_a_mistaken_call_is_an_error_and_not_an_empty_cell(ward, call, message):
    with pytest.raises(medkin.InputError, match=message):
        ward.sparql(f"SELECT ({call} AS ?x) {{}}")


def test_every_term_in_the_graph_is_documented(demo_ws, ward):
    text = files("medkin.ontology").joinpath("medkin.ttl").read_text()
    triples = ox.parse(text, ox.RdfFormat.TURTLE)
    documented = {t.subject.value for t in triples if t.predicate.value.endswith("comment")}
    query = "SELECT DISTINCT ?term { { [] ?term [] } UNION { [] a ?term } }"
    used = {row["term"] for ws in (demo_ws, ward) for row in ws.sparql(query)}
    assert {term for term in used if re.fullmatch(r"urn:medkin:\w+", term)} <= documented
