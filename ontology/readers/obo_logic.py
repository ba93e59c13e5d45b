"""What OBO's identifiers and logical clauses mean in OWL (OBO 1.4, sections 5.2 to 5.9)."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

import polars as pl

from medkin.ontology.columns import each_distinct, iris
from medkin.ontology.identifiers import OBO, is_iri, prefix_of, to_curie, to_iri

LOGICAL_QUALIFIER = r"[{,]\s*(?:gci_relation|(?:minC|maxC|c)ardinality|all_only)\s*="

_LABEL = to_iri("rdfs:label")
_PAIRS = {"equivalent_to": "EquivalentClasses", "disjoint_from": "DisjointClasses"}
_COMPOSITES = {"intersection_of": "ObjectIntersectionOf", "union_of": "ObjectUnionOf"}
# {0} is the relation itself, and the rest are the clause's values.
_PROPERTY_AXIOMS = {
    "is_a": "SubObjectPropertyOf({0} {1})",
    "equivalent_to": "EquivalentObjectProperties({0} {1})",
    "disjoint_from": "DisjointObjectProperties({0} {1})",
    "inverse_of": "InverseObjectProperties({0} {1})",
    "domain": "ObjectPropertyDomain({0} {1})",
    "range": "ObjectPropertyRange({0} {1})",
    "transitive_over": "SubObjectPropertyOf(ObjectPropertyChain({0} {1}) {0})",
    "holds_over_chain": "SubObjectPropertyOf(ObjectPropertyChain({1} {2}) {0})",
    "equivalent_to_chain": "SubObjectPropertyOf(ObjectPropertyChain({1} {2}) {0})",
}
CHARACTERISTICS = {
    "is_transitive": "Transitive",
    "is_reflexive": "Reflexive",
    "is_symmetric": "Symmetric",
    "is_asymmetric": "Asymmetric",
    "is_functional": "Functional",
    "is_inverse_functional": "InverseFunctional",
}


class Names:
    """The CURIEs and IRIs of one file's identifiers."""

    def __init__(
        self, vocabulary: str, ontology: str, idspaces: Iterable[str], typedefs: pl.DataFrame
    ) -> None:
        self.vocabulary = vocabulary
        self.base = f"{ontology}#" if is_iri(ontology) else f"{OBO}{ontology}#"
        self.idspaces = {each[0]: each[1] for each in map(str.split, idspaces) if len(each) > 1}
        self.shorthands: dict[str, str] = {}  # part_of stands for its xref, BFO:0000050
        self.annotations: set[str] = set()
        for name, tag, value in typedefs.select("id", "tag", "value").iter_rows():
            if tag == "xref" and ":" not in name and re.match(r"(?:BFO|RO):\d", value):
                self.shorthands.setdefault(name, value.split()[0])
            elif tag == "is_metadata_tag" and value.startswith("true"):
                self.annotations.add(name)

    def id(self, name: str) -> str:
        return (to_curie(name) or name) if ":" in name else f"{self.vocabulary}:{name}"

    def iri(self, name: str) -> str:
        name = self.shorthands.get(name, name)
        prefix, colon, code = name.partition(":")
        if not colon:
            return to_iri(self.base + name)
        if prefix in self.idspaces and not prefix_of(prefix):
            return to_iri(self.idspaces[prefix] + code)
        return to_iri(self.id(name), obo=True)

    def predicate(self, name: str) -> str | None:
        return None if name in self.annotations else property_name(self.iri(name))

    def ids(self, names: pl.Series) -> pl.Series:
        return each_distinct(self._unusual(names), self.id).fill_null(names)

    def iris(self, names: pl.Series) -> pl.Series:
        return each_distinct(self._unusual(names), self.iri).fill_null(iris(names, obo=True))

    def _unusual(self, names: pl.Series) -> pl.Series:
        """Null in place of the names that are already CURIEs of OBO's usual kind."""
        prefixes = names.str.splitn(":", 2).struct[0]
        usual = [
            prefix
            for prefix in prefixes.unique()
            if prefix_of(prefix) in (None, prefix) and prefix not in self.idspaces
        ]
        return names.set(prefixes.is_in(usual) & names.str.contains(r"^\w+:[0-9]+$"), None)


def property_name(iri: str) -> str:
    """A property has no row to hold its IRI, so it gets a CURIE only if that leads back to it."""
    short = to_curie(iri)
    return short if short and to_iri(short) == iri else iri


def axioms(terms: pl.DataFrame, typedefs: pl.DataFrame, names: Names) -> pl.DataFrame:
    """Every logical clause that is not a plain parent or relationship, in functional syntax."""
    tag = pl.col("tag")
    qualified = terms.filter(tag.is_in(["is_a", "relationship"])).filter(
        pl.col("value").str.contains(LOGICAL_QUALIFIER)
    )
    logical = pl.concat([terms.filter(tag.is_in([*_PAIRS, *_COMPOSITES])), qualified])
    rows = [*_class_axioms(logical, names), *_property_axioms(typedefs, names)]
    return pl.DataFrame(rows, schema={"subject": pl.String, "text": pl.String}, orient="row")


def _parsed(value: str) -> tuple[list[str], dict[str, str]]:
    """A clause's identifiers and its qualifiers."""
    identifiers, _, qualifiers = value.partition("!")[0].partition("{")
    return identifiers.split(), dict(re.findall(r'(\w+)\s*=\s*"?([^",}]*)', qualifiers))


def _class_axioms(clauses: pl.DataFrame, names: Names) -> Iterator[tuple[str, str]]:
    operands: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for name, tag, value in clauses.select("id", "tag", "value").iter_rows():
        identifiers, qualifiers = _parsed(value)
        if not identifiers:
            continue
        expression = _expression([f"<{names.iri(each)}>" for each in identifiers], qualifiers)
        if tag in _COMPOSITES:
            operands[name, tag].append(expression)
            continue
        subject = f"<{names.iri(name)}>"
        if "gci_relation" in qualifiers and "gci_filler" in qualifiers:
            context = [f"<{names.iri(qualifiers[key])}>" for key in ("gci_relation", "gci_filler")]
            subject = f"ObjectIntersectionOf({subject} {_expression(context, {})})"
        yield names.id(name), f"{_PAIRS.get(tag, 'SubClassOf')}({subject} {expression})"
    for (name, tag), parts in operands.items():
        whole = _joined(_COMPOSITES[tag], parts)
        yield names.id(name), f"EquivalentClasses(<{names.iri(name)}> {whole})"


def _joined(constructor: str, parts: list[str]) -> str:
    return parts[0] if len(parts) == 1 else f"{constructor}({' '.join(parts)})"


def _expression(identifiers: list[str], qualifiers: dict[str, str]) -> str:
    if len(identifiers) == 1:
        return identifiers[0]
    relation, filler = identifiers[:2]
    if "0" in (qualifiers.get("cardinality"), qualifiers.get("maxCardinality")):
        return f"ObjectAllValuesFrom({relation} ObjectComplementOf({filler}))"
    bounds = {"cardinality": "Exact", "minCardinality": "Min", "maxCardinality": "Max"}
    parts = [
        f"Object{bound}Cardinality({qualifiers[key]} {relation} {filler})"
        for key, bound in bounds.items()
        if key in qualifiers
    ]
    if qualifiers.get("all_only") == "true":
        parts.append(f"ObjectAllValuesFrom({relation} {filler})")
    if not parts or qualifiers.get("all_some") == "true":
        parts.append(f"ObjectSomeValuesFrom({relation} {filler})")
    return _joined("ObjectIntersectionOf", parts)


def _property_axioms(clauses: pl.DataFrame, names: Names) -> Iterator[tuple[str, str]]:
    for name, tag, value in clauses.select("id", "tag", "value").iter_rows():
        if not (subject := names.predicate(name)):
            continue
        identifiers = [name, *_parsed(value)[0]]
        if tag in CHARACTERISTICS and identifiers[1:] == ["true"]:
            yield subject, f"{CHARACTERISTICS[tag]}ObjectProperty(<{names.iri(name)}>)"
        elif tag == "name":  # a property has no row of its own to hold it
            label = re.sub(r'["\\]', "", value.partition(" !")[0])
            yield subject, f'AnnotationAssertion(<{_LABEL}> <{names.iri(name)}> "{label}")'
        elif tag in _PROPERTY_AXIOMS and len(identifiers) > (2 if tag.endswith("chain") else 1):
            operands = [f"<{names.iri(each)}>" for each in identifiers]
            yield subject, _PROPERTY_AXIOMS[tag].format(*operands)
