import contextlib
import random

import pytest

from medkin import FileError
from medkin.ontology.files import File
from medkin.ontology.functional import parse
from medkin.ontology.readers import ofn
from medkin.reasoning.el.taxonomy import classify

TEXT = r"""# a comment (with a bracket
Prefix(:=<http://example.org/heart#>)
Prefix( obo: = <http://purl.obolibrary.org/obo/> )
Ontology(<http://example.org/heart> <http://example.org/heart/2>
Annotation(rdfs:label "Hearts")
Declaration(Class(:Disease))
AnnotationAssertion(rdfs:label :Carditis "Entzündung \"des\" Herzens (#1)"@de)
AnnotationAssertion(rdfs:label :site "finding site")
SubClassOf(Annotation(Annotation(rdfs:comment "x") rdfs:comment "why") :Carditis # so
  ObjectIntersectionOf(:Disease ObjectSomeValuesFrom(:site :Heart)
    ObjectAllValuesFrom(:site :Heart)))
EquivalentClasses(:HeartDisease
  ObjectIntersectionOf(<http://example.org/heart#Disease> ObjectSomeValuesFrom(:site :Heart)))
)
"""


def test_abbreviated_and_full_iris_are_one_node():
    document = parse(TEXT.encode(), "heart.ofn")
    names = sorted(iri.partition("#")[2] for iri in document.names(document.of_kind(0)))
    assert names == ["Carditis", "Disease", "Heart", "HeartDisease"]
    assert document.header == ["http://example.org/heart", "http://example.org/heart/2"]


@pytest.mark.parametrize("saved", [TEXT, "\ufeff" + TEXT.replace("\n", "\r\n")])
def test_the_reader_fills_the_tables(saved):
    files = [File.of("heart.owl", saved.encode())]
    tables = ofn.read(ofn.claim(files))
    assert tables.vocabularies.row(0)[:2] == ("HEART", "Hearts")
    assert 'Entzündung "des" Herzens (#1)' in tables.concepts["label"]
    assert sorted(tables.relations.select("subject", "object").rows()) == [
        ("HEART:Carditis", "HEART:Disease"),
        ("HEART:Carditis", "HEART:Heart"),
        ("HEART:HeartDisease", "HEART:Disease"),
    ]
    keywords = [text.partition("(")[0] for text in tables.axioms["text"]]
    assert keywords == ["AnnotationAssertion", "SubClassOf", "EquivalentClasses"]


def test_written_axioms_parse_to_themselves():
    document = parse(TEXT.encode(), "heart.ofn")
    texts = document.written(document.statements)
    again = parse(f"Ontology({' '.join(texts)})".encode(), "again")
    assert again.written(again.statements) == texts


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("SubClassOf(:A :B)\nSubClassOf(:A", "line 3: a bracket is never closed"),
        ("SubClassOf(:A :B :C))", "line 2: SubClassOf cannot take 3"),
        ("SubclassOf(:A :B))", "found 'SubclassOf'"),
        ("SubClassOf(:A x:B))", "prefix of 'x:B' is not declared"),
        ('SubClassOf(:A "B"))', "takes a class expression here"),
        ('AnnotationAssertion(rdfs:label :A "B))', "never closed"),
        ("SubClassOf(:A <B))", "never closed"),
        ("SubClassOf(:A :B)))", "text follows"),
        ("ObjectIntersectionOf(:A :B))", "expected an axiom"),
        ("SubClassOf(:A " + "ObjectComplementOf(" * 100_000, "nest more than 200 deep"),
    ],
    ids=lambda value: value[:30],
)
def test_faults_are_named_with_their_line(body, cause):
    with pytest.raises(FileError, match=cause):
        parse(f"Prefix(:=<urn:x:>) Ontology(<urn:x>\n{body}".encode(), "bad.ofn")


def test_the_deepest_expression_can_be_written_and_classified():
    deep = "ObjectSomeValuesFrom(<r> " * 199 + "<B>" + ")" * 199
    document = parse(f"Ontology(SubClassOf(<A> {deep}) SubClassOf({deep} <C>))".encode(), "deep")
    assert document.written(document.statements)[0] == f"SubClassOf(<A> {deep})"
    assert len(classify(document).child) == 1


def test_damaged_text_is_refused_or_classified():
    rng, parsed = random.Random(0), 0
    pieces = [
        b"(",
        b")",
        b'"',
        b"<",
        b">",
        b"\\",
        b"#",
        b":",
        b"^^",
        b"\xff",
        b"\0",
        b"1",
        b" ",
        b"",
    ]
    for _ in range(2000):
        text = bytearray(TEXT.encode())
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(text))
            text[at : at + rng.choice([0, 1, 1, 9])] = rng.choice(pieces)
        with contextlib.suppress(FileError):
            document = parse(bytes(text), "fuzz")
            document.written(document.statements)
            parsed += len(classify(document).iris) >= 2
    assert parsed > 100
