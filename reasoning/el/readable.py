"""Axioms as people read them: with labels, in the style of Manchester syntax."""

from collections.abc import Mapping

from medkin.ontology.functional import Document
from medkin.ontology.functional_grammar import IRI, KEYWORD, KIND, LITERAL, NUMBER
from medkin.ontology.identifiers import NAMESPACES, to_curie

_INFIX = {
    "SubClassOf": "SubClassOf",
    "EquivalentClasses": "EquivalentTo",
    "ObjectIntersectionOf": "and",
    "ObjectUnionOf": "or",
    "ObjectSomeValuesFrom": "some",
    "ObjectAllValuesFrom": "only",
    "ObjectHasValue": "value",
    "DataHasValue": "value",
    "ObjectPropertyChain": "o",
    "SubObjectPropertyOf": "SubPropertyOf",
    "SubDataPropertyOf": "SubPropertyOf",
    "EquivalentObjectProperties": "EquivalentTo",
    "ObjectPropertyDomain": "Domain",
    "ObjectPropertyRange": "Range",
    "DataPropertyDomain": "Domain",
}


def labels_in(document: Document) -> dict[str, str]:
    """Each IRI's rdfs:label, in English where there is a choice."""
    label = document.find(IRI, f"{NAMESPACES['rdfs']}label")
    said = document.of_kind(KIND["AnnotationAssertion"])
    said = said[document.argument(said, 0) == label]
    said = said[document.nodes.kind[document.argument(said, 2)] == LITERAL]
    values = map(document.literal, document.argument(said, 2).tolist())
    pairs = zip(document.names(document.argument(said, 1)), values, strict=True)
    english_last = sorted(pairs, key=lambda pair: (pair[1].language or "en").startswith("en"))
    return {iri: value.text for iri, value in english_last}


def short_name(iri: str) -> str:
    if iri.startswith(NAMESPACES["owl"]):
        return iri.replace(NAMESPACES["owl"], "owl:")
    return to_curie(iri) or iri.replace("#", "/").rpartition("/")[2] or iri


def readable(document: Document, node: int, labels: Mapping[str, str], depth: int = 0) -> str:
    kind = int(document.nodes.kind[node])
    if kind not in KEYWORD:
        name = document.name(node)
        if kind in (LITERAL, NUMBER):
            return name if kind == NUMBER else f'"{document.literal(node).text}"'
        return f"'{labels[name]}'" if name in labels else short_name(name)
    keyword, arguments = KEYWORD[kind], document.arguments(node)
    parts = [readable(document, argument, labels, depth + 1) for argument in arguments]
    if keyword not in _INFIX:
        return f"{keyword}({', '.join(parts)})"
    text = f" {_INFIX[keyword]} ".join(parts)
    return f"({text})" if depth > 1 and len(parts) > 1 else text
