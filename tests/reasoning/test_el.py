# ruff: noqa: E501 - one case a line
import random
import re
import shutil

import naive_el
import pytest

from medkin.kg.hermit import Hermit
from medkin.ontology.functional import parse, parse_axioms
from medkin.reasoning.el.justification import follows, justify
from medkin.reasoning.el.taxonomy import classify

BEYOND_EL = {
    *("DisjointUnion", "DuplicateDisjuncts", "InconsistentDisjointUnion", "InconsistentNegation"),
    *("PropertyChainsWithInverses", "PropertyRangesNegation"),
    *("StructuralDisjunctionEquivalence", "StructuralNegationInclusion"),
}


def short(iri):
    iri = iri.replace("http://www.w3.org/2001/XMLSchema#", "xsd:")
    return iri.replace("urn:x:", ":").replace("http://www.w3.org/2002/07/owl#", "owl:")


def read(*axioms):
    return parse(naive_el.document([], axioms).encode(), "test")


def closure(taxonomy):
    """Each class's superclasses, from the direct edges alone."""
    names, leader = list(map(short, taxonomy.iris)), taxonomy.leader.tolist()
    edges = list(zip(taxonomy.child.tolist(), taxonomy.parent.tolist(), strict=True))

    def above(node):
        return {node, 1}.union(*(above(parent) for child, parent in edges if child == node))

    for child, parent in edges:
        assert not any(parent in above(p) for c, p in edges if c == child and p != parent)
    return {
        name: {
            other for other, its in zip(names, leader, strict=True) if own == 0 or its in above(own)
        }
        for name, own in zip(names[1:], leader[1:], strict=True)
    }


def stated_taxonomy(text):
    """The equivalence sets and edges of a taxonomy file, read without medkin's parser."""
    base = re.search(r"Prefix\(:\s*=\s*<(.*?)>", text)
    sets, edges = {}, []
    for keyword, inside in re.findall(r"(SubClassOf|EquivalentClasses)\((.*?)\)", text, re.DOTALL):
        names = [short(base[1] + n[1:] if n[0] == ":" else n.strip("<>")) for n in inside.split()]
        if keyword == "SubClassOf":
            edges.append(names)
        else:
            merged = frozenset(names).union(*(sets.get(name, ()) for name in names))
            sets |= dict.fromkeys(merged, merged)
    return set(sets.values()), {tuple(min(sets.get(n, [n])) for n in edge) for edge in edges}


def test_elk_conformance_cases(data):
    cases = sorted((data / "conformance" / "elk").glob("*.owl"))
    assert len(cases) == 43
    for case in cases:
        taxonomy = classify(parse(case.read_bytes(), case))
        expected = stated_taxonomy(case.with_suffix(".taxonomy").read_text())
        assert bool(taxonomy.unsupported) == (case.stem in BEYOND_EL), case.stem
        assert stated_taxonomy("".join(taxonomy.lines())) == expected, case.stem


def test_random_ontologies_agree_with_naive_saturation():
    compared = inferred = 0
    for seed in range(400):
        classes, axioms = naive_el.random_ontology(seed)
        taxonomy = classify(parse(naive_el.document(classes, axioms).encode(), seed))
        if not taxonomy.unsupported:  # a range may break the profile's rule on chains
            expected = naive_el.subsumers(classes, axioms)
            assert closure(taxonomy) == expected, seed
            compared += 1
            inferred += len(taxonomy.child)
    assert compared > 300
    assert inferred > 500


def test_justifications_entail_and_are_minimal_by_the_naive_reasoner():
    sizes = []
    for seed in range(60):
        classes, axioms = naive_el.random_ontology(seed)
        document = parse(naive_el.document(classes, axioms).encode(), seed)
        if any(axiom[0] == "ObjectPropertyRange" for axiom in axioms):
            continue
        by_text = {naive_el.written(axiom): axiom for axiom in axioms}
        above = naive_el.subsumers(classes, axioms)[":C0"]
        for sup in classes[1:4]:
            found, complete = justify(document, "urn:x:C0", f"urn:x{sup}")
            assert complete
            assert (found is not None) == (sup in above)
            used = [by_text[re.sub("[<>]", "", short(text))] for text in found or ()]
            assert found is None or sup in naive_el.subsumers(classes, used)[":C0"]
            for left_out in used:
                rest = [axiom for axiom in used if axiom is not left_out]
                assert sup not in naive_el.subsumers(classes, rest)[":C0"]
            sizes.append(len(used))
    assert max(sizes) >= 4


@pytest.mark.parametrize(
    ("a", "b", "same"),
    [
        ('"5"^^xsd:integer', '"5.00"^^xsd:decimal', True),
        ('"+05"^^xsd:int', '"5"^^<http://www.w3.org/2001/XMLSchema#integer>', True),
        ('"1/2"^^owl:rational', '"0.5"^^xsd:decimal', True),
        ('"x"', '"x"^^xsd:string', True),
        ('"true"^^xsd:boolean', '"1"^^xsd:boolean', True),
        ('"5"^^xsd:integer', '"5"', False),
        ('"5"^^xsd:integer', '"5"^^xsd:double', False),
        ('"x"@en', '"x"', False),
        ('"0.1"^^xsd:decimal', '"0.10000000000000000001"^^xsd:decimal', False),
    ],
)
def test_concrete_values_are_compared_by_value(a, b, same):
    document = read(
        f"SubClassOf(:A DataHasValue(:p {a}))",
        "SubDataPropertyOf(:p :q)",
        f"EquivalentClasses(:B DataHasValue(:q {b}))",
    )
    assert follows(document, "urn:x:A", "urn:x:B") == same


@pytest.mark.parametrize(
    "axioms",
    [
        "SubClassOf(:A ObjectHasValue(:r :i)) ClassAssertion(:C :i) SubClassOf(ObjectSomeValuesFrom(:r :C) :B)",
        "SubClassOf(:A ObjectHasValue(:r :i)) ObjectPropertyAssertion(:s :j :i) ObjectPropertyRange(:s :C) SubClassOf(ObjectSomeValuesFrom(:r :C) :B)",
        "ObjectPropertyAssertion(:r :i :j) NegativeObjectPropertyAssertion(:r :i :j)",
        'SubClassOf(:A DataHasValue(:p "1")) DataPropertyDomain(:p :B)',
        "DisjointClasses(:A :A)",
    ],
)
def test_individuals_and_data_domains(axioms):
    document = read(axioms, "Declaration(Class(:A)) Declaration(Class(:B))")
    assert follows(document, "urn:x:A", "urn:x:B")
    assert not classify(document).unsupported


@pytest.mark.skipif(not shutil.which("java"), reason="HermiT needs Java")
@pytest.mark.parametrize("with_individuals", [False, True])
def test_self_restrictions_individuals_and_datatypes_agree_with_hermit(with_individuals):
    rng, axioms = random.Random(0), []
    values = [
        '"1"^^xsd:integer',
        '"1.0"^^xsd:decimal',
        '"-2"^^xsd:integer',
        '"0.5"^^xsd:decimal',
        '"a"^^xsd:string',
    ]
    types = ["xsd:decimal", "xsd:integer", "xsd:nonNegativeInteger", "xsd:string", "rdfs:Literal"]
    # A sign stands for a random choice, and @ makes each of many small ontologies' names its own.
    choices = {
        "©": [":A@", ":B@", ":C@", ":D@", ":E@", ":F@"],
        "®": [":r@", ":s@"],
        "¶": [":p@", ":q@"],
        "¡": [":i@", ":j@"],
        "€": ["©", "©", "ObjectSomeValuesFrom(® €)", "ObjectIntersectionOf(© €)", "¥", "¥"],
        "¥": ["ObjectHasValue(® ¡)"]
        if with_individuals
        else ["ObjectHasSelf(®)"] * 2 + ["DataHasValue(¶ ¢)", "DataSomeValuesFrom(¶ £)"],
        "¢": values,
        "£": types,
    }
    forms = ["SubClassOf(© €)", "SubClassOf(€ ©)", "EquivalentClasses(© €)"] * 2
    forms += ["SubObjectPropertyOf(:r@ :s@)", "ObjectPropertyDomain(® ©)"]
    if with_individuals:
        forms += [
            "ClassAssertion(€ ¡)",
            "ObjectPropertyAssertion(® ¡ ¡)",
            "SameIndividual(:i@ :j@)",
        ]
    else:
        forms += [
            "ObjectPropertyRange(® ©)",
            "DataPropertyRange(¶ £)",
            "SubDataPropertyOf(:p@ :q@)",
        ]
    for part in range(60):
        text = " ".join(rng.choices(forms, k=7))
        while not text.isascii():
            text = re.sub(r"[^ -~]", lambda sign: rng.choice(choices[sign[0]]), text)
        axioms.append(text.replace("@", str(part)))
    document = read(*axioms)
    ours, theirs = classify(document), Hermit(120).classify(document)
    assert not ours.unsupported
    assert len(ours.child) > 50
    assert stated_taxonomy("".join(ours.lines())) == stated_taxonomy("".join(theirs.lines()))


def test_a_class_and_an_individual_of_one_name_are_apart():
    assert not follows(read("ClassAssertion(:B :A) Declaration(Class(:A))"), "urn:x:A", "urn:x:B")


def test_each_axiom_beyond_the_profile_is_listed_once():
    listed = {
        "SubClassOf(:A ObjectSomeValuesFrom(:r ObjectAllValuesFrom(:r :B)))": "ObjectAllValuesFrom",
        "SubClassOf(:A ObjectOneOf(:i))": "ObjectOneOf",
        "SubClassOf(ObjectHasSelf(:t) :A)": "ObjectHasSelf",
        "DataPropertyRange(:p xsd:short)": "xsd:short",
        "SubClassOf(:A ObjectHasValue(:t :i))": "ObjectHasValue",
        "SubClassOf(:A ObjectSomeValuesFrom(owl:topObjectProperty :B))": "owl:topObjectProperty",
        "SubObjectPropertyOf(ObjectPropertyChain(:r :s) :t)": "ObjectPropertyChain into a narrower range",
        "FunctionalObjectProperty(:r)": "FunctionalObjectProperty",
        "HasKey(:A (:r) ())": "HasKey",
        "Import(:other)": "Import",
    }
    covered = ["ObjectPropertyRange(:t :C)", "SubObjectPropertyOf(:r owl:topObjectProperty)"]
    found = classify(read(*listed, *listed, *covered)).unsupported
    assert len(found) == len(listed)
    assert {re.sub("[<>]", "", short(axiom)): construct for construct, axiom in found} == listed


def test_a_long_transitive_cycle_outgrows_the_first_tables():
    count = 400
    ring = [
        f"SubClassOf(<c{n}> ObjectSomeValuesFrom(<r> <c{(n + 1) % count}>))" for n in range(count)
    ]
    rules = [
        "TransitiveObjectProperty(<r>)",
        "EquivalentClasses(<X> ObjectSomeValuesFrom(<r> <c0>))",
    ]
    taxonomy = classify(parse_axioms(ring + rules))
    assert [taxonomy.iris[parent] for parent in taxonomy.parent] == ["X"] * count
