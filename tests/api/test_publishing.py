import fastobo
import owlready2
import pytest
import rdflib
from curated import tree, zoo
from rdflib.compare import isomorphic

import medkin
from medkin.kg.vocabularies import vocabularies
from medkin.ontology import synthetic
from medkin.ontology.axiom_triples import triples_of

pytestmark = pytest.mark.filterwarnings("ignore::medkin.MedkinWarning")

ODD = 'a "b" {c=d} ! e\\f: <é> & g\nh'


def held(ws):
    """Each concept's label and parents, by IRI."""
    labels = ws.sparql("SELECT ?c { ?c a owl:Class ; skos:inScheme [] }")
    shown = [ws.show(row["c"]) for row in labels]
    return {x.id: (x.iri, x.label, x.active, {p.id for p in x.parents}) for x in shown}


def read_by_owlready2(path):
    classes = owlready2.World().get_ontology(path.as_uri()).load().classes()
    named = owlready2.ThingClass
    return {
        each.iri: {p.iri for p in each.is_a if isinstance(p, named) and p is not owlready2.Thing}
        for each in classes
    }


def read_by_fastobo(path):
    frames = [each for each in fastobo.load(str(path)) if isinstance(each, fastobo.term.TermFrame)]
    return {
        str(frame.id): {str(c.term) for c in frame if isinstance(c, fastobo.term.IsAClause)}
        for frame in frames
    }


def check_hierarchy(ws, folder, punned=()):
    (vocabulary,) = vocabularies(ws.current()).values()
    above = [vocabulary.is_a.of(at) for at in range(len(vocabulary))]
    for names, suffix, read in (
        (vocabulary.iris, "owl", read_by_owlready2),
        (vocabulary.ids, "obo", read_by_fastobo),
    ):
        ws.export_ontology(path := folder / f"curated.{suffix}")
        expected = {name: set(names[up]) for name, up in zip(names, above, strict=True)}
        assert read(path) == expected | {name: set() for name in punned if name in expected}


def test_peers_read_back_every_kind_of_edit(ws, tmp_path):
    ws.load(tree(tmp_path))
    quoted = "'" + ODD.replace("\\", "\\\\").replace("\n", "\\n") + "'"
    ws.edit(
        [
            f"create T:8 {quoted} under T:7",
            f"create broad synonym {quoted} for T:5",
            f"add definition {quoted} to T:5",
            "create mapping T:5 xref 'Wikipedia:a b, c'",
            "create mapping T:5 exact HP:0001250",
            "merge T:4 into T:6",
        ]
    )
    check_hierarchy(ws, tmp_path)
    five, eight = (
        owlready2.World()
        .get_ontology((tmp_path / "curated.owl").as_uri())
        .load()
        .search_one(iri=f"*T_{n}")
        for n in (5, 8)
    )
    assert eight.label == five.hasBroadSynonym == five.IAO_0000115 == [ODD]
    assert [(x.property.name, x.value.name) for x in five.is_a if hasattr(x, "value")] == [
        ("RO_0002200", "T_7")
    ]
    clauses = {str(frame.id): list(frame) for frame in fastobo.load(str(tmp_path / "curated.obo"))}
    assert (
        clauses["T:8"][0].name
        == clauses["T:5"][1].definition
        == clauses["T:5"][2].synonym.desc
        == ODD
    )
    for suffix in ("owl", "obo"):
        reread = medkin.open(tmp_path / suffix)
        reread.load(tmp_path / f"curated.{suffix}")
        assert held(reread) == held(ws)
        assert [x.object for x in reread.show("T:5").mappings] == ["HP:0001250", "Wikipedia:a b, c"]


def test_owl_input_comes_back_with_only_the_edits(ws, tmp_path):
    ws.load(source := zoo(tmp_path))
    ws.export_ontology(tmp_path / "out.owl")
    assert isomorphic(rdflib.Graph().parse(source), rdflib.Graph().parse(tmp_path / "out.owl"))
    assert ">0001300<" in (tmp_path / "out.owl").read_text()
    ws.edit(["merge grass into herb", "create edge cat eats cow"])
    for suffix in ("owl", "obo"):
        reread = medkin.open(tmp_path / suffix)
        reread.load(ws.export_ontology(tmp_path / f"out.{suffix}").path)
        assert held(reread) == held(ws)
        assert [[x.value.id for x in reread.show(id).attributes] for id in ("cow", "cat")] == [
            ["ZOO:herb"],
            ["ZOO:cow"],
        ]
        assert reread.explain("cow", "herbivore").entailed
    with pytest.raises(medkin.FileError, match="is the source"):
        reread.export_ontology(tmp_path / "out.obo")


def test_the_neuro_ontology(ws, data, tmp_path):
    ws.load(data / "ontologies/neo.owl")
    ws.edit("move motor_disorders to motor_finding")
    ws.edit(
        "remove parent expressionless_face from Parkinsonian_face"
    )  # owlready2 rewrites a cycle
    check_hierarchy(ws, tmp_path)
    old, new = (
        set(rdflib.Graph().parse(path))
        for path in (data / "ontologies/neo.owl", tmp_path / "curated.owl")
    )
    assert (len(old - new), len(new - old)) == (2, 1)


def test_logical_definitions_classify_as_before(ws, data, tmp_path):
    def edges(path):
        ws.classify(path, taxonomy := tmp_path / "taxonomy.ofn")
        return {line for line in taxonomy.read_text().splitlines() if line.startswith("Sub")}

    ws.load(source := data / "ontologies/uberon-extract.obo")
    owl, obo = (ws.export_ontology(tmp_path / f"out.{suffix}").path for suffix in ("owl", "obo"))
    assert len(read_by_fastobo(obo)) == len(vocabularies(ws.current())["UBERON"])
    assert edges(source) == edges(owl) == edges(obo)


def test_snomed(ws, tmp_path):
    synthetic.write_release(tmp_path / "rf2", concepts=200)
    ws.load(tmp_path / "rf2")
    ws.edit(f"create LOCAL:1 'Ours' under SCTID:{synthetic.FINDING}")
    # owlready2 takes an attribute, which is a class and a property, for the property alone.
    check_hierarchy(ws, tmp_path, [ws.show(id).iri for id in ws.ecl("<< 762705008").ids])


@pytest.mark.parametrize(
    "axiom",
    [
        "SubClassOf(<x:a> ObjectMinCardinality(2 <x:r> ObjectComplementOf(<x:b>)))",
        "EquivalentClasses(<x:a> ObjectUnionOf(<x:b> "
        "ObjectAllValuesFrom(ObjectInverseOf(<x:r>) <x:c>)))",
        'SubClassOf(<x:a> DataHasValue(<x:d> "a \\"b\\""))',
        "DisjointClasses(<x:a> <x:b> <x:c>)",
        "SubObjectPropertyOf(ObjectPropertyChain(<x:r> <x:s>) <x:t>)",
        "TransitiveObjectProperty(<x:r>)",
        "ObjectPropertyDomain(<x:r> <x:a>)",
        "ObjectPropertyAssertion(<x:r> <x:i> <x:j>)",
    ],
)
def test_axioms_come_back_from_their_triples(axiom):
    import polars as pl

    from medkin.ontology.rdf_axioms import axioms_in
    from medkin.ontology.tables import TRIPLES

    rows = [line.removesuffix(" .").split(" ", 2) for line in triples_of(axiom)]
    assert axioms_in(pl.DataFrame(rows, TRIPLES, orient="row")) == ([axiom], [])
