"""A curated vocabulary in the OBO 1.4 flat file format."""

import re
from collections import defaultdict
from collections.abc import Iterator

import polars as pl

from medkin.kg.concept_graph import MAPPINGS
from medkin.kg.descriptions import link_of
from medkin.kg.generation import Generation
from medkin.kg.owl_export import own_links
from medkin.kg.own_triples import Triple, literal_parts
from medkin.kg.vocabularies import Vocabulary
from medkin.ontology.axiom_trees import Tree, parsed
from medkin.ontology.identifiers import NAMESPACES, OBO, SYSTEMS, is_iri, to_curie
from medkin.ontology.rdf_axioms import axioms_in
from medkin.ontology.readers.obo_logic import CHARACTERISTICS, property_name
from medkin.ontology.readers.owl import term_kind
from medkin.ontology.tables import IS_A

_SCOPES = {"synonym": "EXACT", "full-name": "EXACT"} | {
    x: x.upper() for x in ("broad", "narrow", "related")
}
_LINK_TAGS = {
    "xref": "xref",
    "alt-id": "alt_id",
    "replaced-by": "replaced_by",
    "consider": "consider",
}
_CLASS_TAGS = {"DisjointClasses": "disjoint_from", "EquivalentClasses": "equivalent_to"}
_COMPOSITES = {"ObjectIntersectionOf": "intersection_of", "ObjectUnionOf": "union_of"}
_PROPERTY_TAGS = {
    "SubObjectPropertyOf": "is_a",
    "EquivalentObjectProperties": "equivalent_to",
    "DisjointObjectProperties": "disjoint_from",
    "InverseObjectProperties": "inverse_of",
    "ObjectPropertyDomain": "domain",
    "ObjectPropertyRange": "range",
}
_TRAITS = {f"{name}ObjectProperty": tag for tag, name in CHARACTERISTICS.items()}
_ONCE = ("name", "def", "comment", "domain", "range", "inverse_of")
# The order that the specification gives, of the tags that are written.
_ORDER = (
    *("name", "alt_id", "def", "comment", "synonym", "xref", "property_value", "domain", "range"),
    *("holds_over_chain", *CHARACTERISTICS, "is_a", "intersection_of", "union_of"),
    *("equivalent_to", "disjoint_from", "inverse_of", "relationship", "is_obsolete"),
    *("replaced_by", "consider"),
)
_BUILT_IN = tuple(f"<{NAMESPACES[name]}" for name in ("rdf", "owl")) + tuple(
    f"<{NAMESPACES[prefix]}{name}>"
    for prefix, name in (("rdfs", "subClassOf"), ("skos", "broader"), ("skos", "narrower"))
)

Stanza = dict[str, list[str]]


def obo_lines(generation: Generation, vocabulary: Vocabulary) -> Iterator[str]:
    """Axioms that OBO has no tag for go in the header's `owl-axioms`, as the format provides."""
    document = _Document(vocabulary)
    document.add_concepts(own_links(generation, vocabulary))
    triples = vocabulary.table("triples").collect()
    document.add_annotations(triples)
    axioms = [
        *vocabulary.table("axioms").collect()["text"],
        *(axioms_in(triples)[0] if len(triples) else ()),
    ]
    others = [axiom for axiom in dict.fromkeys(axioms) if not document.add_axiom(parsed(axiom))]

    yield "format-version: 1.4\n"
    for version in vocabulary.table("vocabularies").collect()["version"].drop_nulls().head(1):
        yield f"data-version: {_plain(version)}\n"
    yield f"idspace: skos {NAMESPACES['skos']}\n"
    yield from (f"idspace: {prefix} {iri}\n" for prefix, iri in _idspaces(vocabulary))
    yield f"ontology: {_plain(vocabulary.name.lower())}\n"
    if others:
        known = {name: NAMESPACES[name] for name in ("owl", "rdf", "rdfs", "xsd")}
        prefixes = [
            f"Prefix({p}:=<{iri}>)" for p, iri in ({"": SYSTEMS["SCTID"].namespace} | known).items()
        ]
        text = "\n".join([*prefixes, "Ontology(", *others, ")"])
        yield f"owl-axioms: {_plain(text)}\n"
    for kind, stanzas in (("Term", document.terms), ("Typedef", document.typedefs)):
        for id, stanza in sorted(stanzas.items()):
            yield f"\n[{kind}]\nid: {_id(id)}\n"
            for tag in sorted(stanza, key=_ORDER.index):
                yield from (f"{tag}: {value}\n" for value in dict.fromkeys(stanza[tag]))


class _Document:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.terms: dict[str, Stanza] = {id: defaultdict(list) for id in vocabulary.ids}
        self.typedefs: dict[str, Stanza] = defaultdict(lambda: defaultdict(list))
        self._ids = dict(zip("<" + vocabulary.iris + ">", vocabulary.ids, strict=True))

    def add_concepts(self, links: pl.DataFrame) -> None:
        labels = dict(self.vocabulary.concepts.select("id", "label").iter_rows())
        for id, label, active in self.vocabulary.concepts.select(
            "id", "label", "active"
        ).iter_rows():
            self.terms[id]["name"].append(_plain(label))
            if not active:
                self.terms[id]["is_obsolete"].append("true")
        terms = self.vocabulary.table("terms").filter("active").select("concept", "kind", "text")
        for id, kind, text in terms.collect().iter_rows():
            if (stanza := self.terms.get(id)) is None or (kind in _SCOPES and text == labels[id]):
                continue
            if kind in _SCOPES:
                stanza["synonym"].append(f"{_quoted(text)} {_SCOPES[kind]} []")
            elif kind == "definition" and "def" not in stanza:
                stanza["def"].append(f"{_quoted(text)} []")
            elif kind == "comment" and "comment" not in stanza:
                stanza["comment"].append(_plain(text))
            else:  # a term has one of each
                property = "IAO:0000115" if kind == "definition" else "rdfs:comment"
                stanza["property_value"].append(f"{property} {_quoted(text)} xsd:string")
        edges = self.vocabulary.table("relations").select("subject", "predicate", "object", "value")
        for id, predicate, target, value in edges.collect().iter_rows():
            if (stanza := self.terms.get(id)) is None:
                continue
            if predicate == IS_A:
                stanza["is_a"].append(_id(target))
            elif target:
                stanza["relationship"].append(f"{self._role(predicate)} {_id(target)}")
            else:
                type = "decimal" if value.startswith("#") else "string"
                text = value[1:] if value.startswith("#") else value.strip('"')
                stanza["property_value"].append(f"{_id(predicate)} {_quoted(text)} xsd:{type}")
        for id, relation, code in links.iter_rows():
            property = "" if relation in _LINK_TAGS else f"{MAPPINGS[relation]} "
            self.terms[id][_LINK_TAGS.get(relation, "property_value")].append(property + _id(code))

    def add_annotations(self, triples: pl.DataFrame) -> None:
        for each in map(Triple._make, triples.iter_rows()):
            known = each.predicate.startswith(_BUILT_IN) or each.object.startswith(("_:", "<<"))
            if each.subject not in self._ids or known or link_of(each):
                continue
            if each.text is None:
                value = _id(self._name(each.object))
            elif term_kind(each.predicate):
                continue
            else:
                text, _, datatype = literal_parts(each.object)
                type = (datatype or "xsd:string").replace(NAMESPACES["xsd"], "xsd:")
                value = f"{_quoted(text)} {type}"
            self.terms[self._ids[each.subject]]["property_value"].append(
                f"{_id(self._name(each.predicate))} {value}"
            )

    def add_axiom(self, axiom: Tree) -> bool:
        """Whether OBO's tags say it."""
        keyword, first, *rest = list(axiom)
        if keyword == "Declaration":
            return True
        if first[0] == "ObjectPropertyChain" and len(first) == 3 and _are_names(*first[1:], *rest):
            steps = " ".join(self._role(self._name(each)) for each in first[1:])
            return self._tag(self.typedefs[self._name(rest[0])], "holds_over_chain", steps)
        if not isinstance(first, str) or len(rest) > 1 + (keyword == "AnnotationAssertion"):
            return False
        if (
            keyword == "AnnotationAssertion"
            and first == "rdfs:label"
            and str(rest[1]).endswith('"')
        ):
            text = re.sub(r"\\(.)", r"\1", str(rest[1])[1:-1])
            return self._tag(self.typedefs[self._name(rest[0])], "name", _plain(text))
        if keyword in _TRAITS:
            return self._tag(self.typedefs[self._name(first)], _TRAITS[str(keyword)], "true")
        if keyword in _PROPERTY_TAGS and _are_names(*rest):
            other = self._name(rest[0])
            value = _id(other) if "Domain" in keyword or "Range" in keyword else self._role(other)
            return self._tag(self.typedefs[self._name(first)], _PROPERTY_TAGS[str(keyword)], value)
        if (stanza := self.terms.get(self._name(first))) is None or len(rest) != 1:
            return False
        if keyword == "SubClassOf":
            said = self._operand(rest[0])
            return said in stanza.get("is_a", []) or said in stanza.get("relationship", [])
        if keyword in _CLASS_TAGS and _are_names(*rest):
            return self._tag(stanza, _CLASS_TAGS[str(keyword)], _id(self._name(rest[0])))
        tag = _COMPOSITES.get(str(rest[0][0])) if keyword == "EquivalentClasses" else None
        operands = [self._operand(each) for each in rest[0][1:]] if tag else []
        if not tag or tag in stanza or not all(operands) or len(set(operands)) < 2:
            return False
        if tag == "union_of" and not _are_names(*rest[0][1:]):
            return False
        stanza[tag] += operands
        return True

    def _tag(self, stanza: Stanza, tag: str, value: str) -> bool:
        if tag in _ONCE and tag in stanza:
            return False
        stanza[tag].append(value)
        return True

    def _operand(self, tree: Tree) -> str:
        if isinstance(tree, str):
            return _id(self._name(tree))
        if tree[0] == "ObjectSomeValuesFrom" and _are_names(*tree[1:]):
            return f"{self._role(self._name(tree[1]))} {_id(self._name(tree[2]))}"
        return ""

    def _role(self, id: str) -> str:
        self.typedefs.setdefault(id, defaultdict(list))
        return _id(id)

    def _name(self, name: Tree) -> str:
        name = str(name)
        if not name.startswith("<"):
            return f"SCTID{name}" if name.startswith(":") else name
        is_obo = name.startswith(f"<{OBO}")
        return self._ids.get(name) or (is_obo and to_curie(name)) or property_name(name[1:-1])


def _are_names(*trees: Tree) -> bool:
    return all(isinstance(each, str) for each in trees)


def _idspaces(vocabulary: Vocabulary) -> Iterator[tuple[str, str]]:
    """The commonest namespace of each prefix, unless that is the OBO Foundry's."""
    parts = pl.col("id").str.splitn(":", 2).struct
    rows = vocabulary.concepts.filter(pl.col("iri").str.ends_with(parts[1]))
    rows = rows.select(prefix=parts[0], namespace=pl.col("iri").str.strip_suffix(parts[1]))
    common = rows.group_by("prefix").agg(pl.col("namespace").mode().min()).sort("prefix")
    for prefix, namespace in common.iter_rows():
        if namespace != f"{OBO}{prefix}_" and re.fullmatch(r"\w+", prefix) and "://" in namespace:
            yield prefix, namespace


def _id(id: str) -> str:
    if is_iri(id) and re.fullmatch(r"\w+://[\w./#%~:?=&+-]+", id, re.ASCII):
        return id
    prefix, colon, local = id.partition(":")
    return colon.join(
        re.sub(r'([\\\s":,!{}\[\]])', r"\\\1", x).replace("\\\n", "\\n") for x in (prefix, local)
    )


def _plain(text: str) -> str:
    return re.sub(r"([\\!{}])", r"\\\1", text).replace("\n", "\\n").replace("\r", "")


def _quoted(text: str) -> str:
    return '"' + re.sub(r'([\\"])', r"\\\1", text).replace("\n", "\\n").replace("\r", "") + '"'
