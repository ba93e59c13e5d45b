import gzip
import io

import fastobo
import pytest
from terminologies import current, is_a, labels, load, maps, read, rows

from medkin.ontology.errors import FileError
from medkin.ontology.packaged import PACKAGED

OBO = "http://purl.obolibrary.org/obo/"
SAMPLE = r"""format-version: 1.4
ontology: ex
import: http://example.org/other.obo
! a comment

[Term]
id: EX:1
name: N-{2-[amino]} acid ! the root

[Term]
id: EX:2 ! second
name: say \"ah\"\! {source="PMID:1"}
def: "Line one\nwith a \"quote\" and ! no comment." [PMID:1]
synonym: "same" EXACT []
synonym: "wider" BROAD layperson [x:y]
synonym: "unscoped" []
exact_synonym: "old style" []
xref: SNOMEDCT_US:22298006 "Heart attack"
xref: ICD10CM:I219 {source="MONDO:equivalentTo"}
property_value: skos:broadMatch MESH:D000001
alt_id: EX:9
is_a: EX:1 {is_inferred="true"} ! root
is_a: EX:3 {gci_relation="part_of", gci_filler="EX:1"}
relationship: part_of EX:1
relationship: part_of EX:3 {cardinality="0"}
relationship: see_also EX:3

[Term]
id: EX:3
intersection_of: EX:1
intersection_of: part_of EX:2 ! x

[Term]
id: EX:4
is_obsolete: true
replaced_by: EX:2
consider: EX:3

[Typedef]
id: part_of
xref: BFO:0000050
is_transitive: true

[Typedef]
id: see_also
is_metadata_tag: true
"""


@pytest.mark.parametrize("text", [SAMPLE, "\ufeff" + SAMPLE.replace("\n", "\r\n")])
def test_escapes_comments_and_scopes(text):
    found = current("ex.obo", text)
    assert labels(found)["EX:1"] == "N-{2-[amino]} acid"
    assert labels(found)["EX:2"] == 'say "ah"!'
    assert rows(found.terms, "text", "kind") == {
        ('Line one\nwith a "quote" and ! no comment.', "definition"),
        ("same", "synonym"),
        ("wider", "broad"),
        ("unscoped", "related"),
        ("old style", "synonym"),
    }
    assert found.concepts["active"].to_list() == [True, True, True, False]
    assert found.concepts["iri"][0] == f"{OBO}EX_1"


def test_mappings_keep_their_direction():
    assert maps(current("ex.obo", SAMPLE)) == {
        ("EX:2", "xref", "SCTID:22298006"),
        ("EX:2", "exact", "ICD10CM:I21.9"),
        ("EX:2", "broad", "MESH:D000001"),
        ("EX:9", "replaced-by", "EX:2"),
        ("EX:4", "replaced-by", "EX:2"),
        ("EX:4", "consider", "EX:3"),
    }


def test_qualified_clauses_are_axioms_and_not_relations():
    found = read("ex.obo", SAMPLE)
    assert rows(found.relations, "subject", "predicate", "object") == {
        ("EX:2", "rdfs:subClassOf", "EX:1"),
        ("EX:3", "rdfs:subClassOf", "EX:1"),
        ("EX:2", "BFO:0000050", "EX:1"),
    }
    part = "<BFO_0000050>"
    assert {text.replace(OBO, "") for text in found.axioms["text"]} == {
        f"SubClassOf(ObjectIntersectionOf(<EX_2> ObjectSomeValuesFrom({part} <EX_1>)) <EX_3>)",
        f"SubClassOf(<EX_2> ObjectAllValuesFrom({part} ObjectComplementOf(<EX_3>)))",
        f"EquivalentClasses(<EX_3> ObjectIntersectionOf(<EX_1> ObjectSomeValuesFrom({part} <EX_2>)))",  # noqa: E501
        f"TransitiveObjectProperty({part})",
    }
    assert found.skipped == {"annotations written as relationships": 1}
    assert "other.obo, which was not fetched" in found.remarks[0]


def test_hpo_agrees_with_fastobo():
    (path,) = PACKAGED["hpo"]()
    found = load(path)
    names, parents, synonyms, definitions = {}, set(), set(), set()
    for frame in fastobo.load(str(path)):
        for clause in frame if isinstance(frame, fastobo.term.TermFrame) else ():
            code, tag = str(frame.id), clause.raw_tag()
            if tag == "name":
                names[code] = clause.name.strip()
            elif tag == "is_a":
                parents.add((code, str(clause.term)))
            elif tag == "synonym" and clause.synonym.scope == "EXACT":
                synonyms.add((code, clause.synonym.desc))
            elif tag == "def":
                definitions.add((code, clause.definition))
    assert found.concepts["active"].sum() == 19_034
    assert labels(found) == names
    assert is_a(found) == parents
    assert rows(found.terms.filter(kind="synonym"), "concept", "text") == synonyms
    assert rows(found.terms.filter(kind="definition"), "concept", "text") == definitions


@pytest.mark.parametrize(("name", "count"), [("mondo", 31_884), ("chebi", 205_304)])
def test_published_counts(data, name, count):
    assert len(load(data / "ontologies" / f"{name}.obo.gz").concepts) == count


def test_imported_terms_belong_to_the_importer(data):
    found = load(data / "ontologies" / "uberon-extract.obo")
    assert set(found.concepts["vocabulary"]) == {"UBERON"}
    assert "GO:0008150" in found.concepts["id"]


@pytest.mark.parametrize("syntax", ["owx", "rdf", "json"])
def test_other_syntaxes_give_the_same_ontology(data, syntax):
    """fastobo's translations of the first terms of GO, and of its relations."""
    text = gzip.decompress((data / "ontologies" / "go-2013.obo.gz").read_bytes()).decode()
    terms = "[Term]".join(text.split("[Term]")[1:400])
    text = f"format-version: 1.4\nontology: go\ndefault-namespace: go\n\n[Term]{terms}"
    text = text.replace("part_of", "BFO:0000050").replace("regulates", "RO:0002211")
    text = text.replace("positively_RO", "RO").replace("negatively_RO", "RO")
    text = text.replace("has_part", "BFO:0000051").replace("occurs_in", "BFO:0000066")
    document, written = fastobo.loads(text), io.BytesIO()
    if syntax == "json":
        fastobo.dump_graph(document, written)
    else:
        fastobo.dump_owl(document, written, format=syntax)
    obo, other = current("go.obo", text), current(f"go.{syntax}", written.getvalue())
    assert labels(other) == labels(obo)
    for table, columns in {
        # fastobo's JSON has no synonyms or obsolete marks, and misspells relations' IRIs.
        "concepts": ("vocabulary", "id", "iri", "label" if syntax == "json" else "active"),
        "relations": ("subject", "object", "group" if syntax == "json" else "predicate"),
    }.items():
        assert rows(getattr(other, table), *columns) == rows(getattr(obo, table), *columns)
    if syntax == "json":
        return
    exact = [rows(each.terms.filter(kind="synonym"), "concept", "text") for each in (obo, other)]
    assert exact[1] == {(c, text.strip()) for c, text in exact[0] if text != labels(obo)[c]}
    if syntax == "owx":
        assert len(other.axioms) == len(obo.axioms) > 20


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("format-version: 1.2\n", r"no \[Term\]"),
        ("[Term]\nname: x\n", "line 1: .* no id"),
        ('[Term]\nid: A:1\ndef: "cut', "line 3: .* quotes"),
        ("[Term]\nid: A:1\nis_", "line 3: is truncated"),
        ("[Term]\nid: A:1\n[Te", "line 3: is truncated"),
        ("[Term]\nid: A:1\nis_a:\n", "line 3: .* empty"),
        ("[Term]\nid: A:1\nrelationship: part_of\n", "line 3: .* no target"),
        ("[Term]\nid: A:1\nid: A:2\n", "line 3: .* second id"),
        ("[Term]\nid: A:12\n[Term]\nid: A:2\nis_a: A:1", "line 5: is truncated"),
        (b"[Term]\nid: A:1\nname: \xe9\n", "line 3: is not UTF-8"),
    ],
)
def test_malformed(text, message):
    with pytest.raises(FileError, match=f"a.obo.*{message}"):
        read("a.obo", text)


@pytest.mark.parametrize("share", [0.01, 0.1, 0.5])
def test_a_release_cut_between_stanzas_is_refused(share):
    content = PACKAGED["hpo"]()[0].read_bytes()
    with pytest.raises(FileError, match="truncated"):
        read("hp.obo", content[: content.index(b"[Term]", int(len(content) * share))])
