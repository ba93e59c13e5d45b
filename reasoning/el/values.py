"""Concrete values, compared by value and not by spelling, and the datatypes that hold them."""

import re
from collections.abc import Hashable
from datetime import datetime
from decimal import Decimal
from fractions import Fraction

from medkin.ontology.functional import Document, Literal
from medkin.ontology.functional_grammar import DATATYPE, kinds
from medkin.ontology.identifiers import to_iri

_EXACT_NUMBER = re.compile(r"decimal|(\w*I|i)nteger|(unsigned)?(?i:long|int|short|byte)")
_STRINGS = ("string", "normalizedString", "token", "Name", "NCName", "NMTOKEN")
# Within a family each datatype lies under the one before it. Families share no value.
_FAMILIES = [
    [to_iri(name) for name in family.split()]
    for family in (
        "owl:real owl:rational xsd:decimal xsd:integer xsd:nonNegativeInteger",
        "rdf:PlainLiteral xsd:string",
        "xsd:dateTime xsd:dateTimeStamp",
        *("xsd:anyURI", "xsd:hexBinary", "xsd:base64Binary", "rdf:XMLLiteral"),
        *("xsd:boolean", "xsd:double", "xsd:float"),
    )
]
_ANY = to_iri("rdfs:Literal")
# Each datatype's family, down to itself.
DATATYPES = {_ANY: list[str]()} | {
    iri: family[: place + 1] for family in _FAMILIES for place, iri in enumerate(family)
}


def value_rules(document: Document) -> tuple[list[tuple[int, int]], list[list[int]]]:
    """The inclusions and disjoint pairs among the document's literals and datatypes."""
    named = {node: document.name(node) for node in document.of_kind(DATATYPE).tolist()}
    datatypes = {node: DATATYPES[iri] for node, iri in named.items() if iri in DATATYPES}
    told, disjoint = [], []
    for node, own in datatypes.items():
        for other, above in datatypes.items():
            if own[: len(above)] == above:
                told.append((node, other))
            elif own and above and own[0] != above[0]:
                disjoint.append([node, other])
    holders = kinds("DataHasValue DataPropertyAssertion NegativeDataPropertyAssertion")
    literals = document.nodes.items[document.nodes.starts[document.of_kind(*holders) + 1] - 1]
    spellings: dict[Hashable, int] = {}
    for node in set(literals.tolist()):
        value = value_of(literal := document.literal(node))
        first = spellings.setdefault(value, node)
        told += [(node, first), (first, node)]
        types = _datatypes_of(value, literal)
        for other, above in datatypes.items():
            if (types or [])[: len(above)] == above:
                told.append((node, other))
            elif types:
                disjoint.append([node, other])
    return told, disjoint


def _datatypes_of(value: Hashable, literal: Literal) -> list[str] | None:
    """All the datatypes that hold a value, or None if its own is unknown."""
    match value:
        case Decimal() | Fraction():
            bottom = Fraction(value).denominator
            is_decimal = pow(10, bottom.bit_length(), bottom) == 0
            return _FAMILIES[0][: 2 + is_decimal + (bottom == 1) * (1 + (value >= 0))]
        case ("string", _, language):
            return _FAMILIES[1][: 1 if language else 2]
        case (datetime(), offset):
            return _FAMILIES[2][: 1 if offset is None else 2]
    return DATATYPES.get(literal.datatype or "")


def value_of(literal: Literal) -> Hashable:
    """Equal for literals that OWL 2 takes for one value, such as 5 and 5.0."""
    text, language, datatype = literal
    name = (datatype or "#string").rpartition("#")[2]
    if name == "PlainLiteral" and "@" in text:
        (text, _, language), name = text.rpartition("@"), "string"
    if name in _STRINGS:
        return "string", text, (language or "").lower()
    try:
        if _EXACT_NUMBER.fullmatch(name) and re.fullmatch(r"\s*[-+]?[\d.]{1,1000}\s*", text):
            return Decimal(text)
        if name == "rational" and "/" in text:
            return Fraction(text)
        if name in ("double", "float"):
            return name, float(text).hex()
        if name in ("dateTime", "dateTimeStamp"):
            moment = datetime.fromisoformat(text)
            return moment, moment.utcoffset()
    except (ValueError, ArithmeticError):
        return literal
    if name == "boolean":
        return name, text.strip() in ("true", "1")
    return (name, text.upper()) if name == "hexBinary" else literal
