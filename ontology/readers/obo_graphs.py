"""OBO Graphs JSON, as in hp.json and mondo.json."""

import re
from typing import Any

import orjson

from medkin.ontology.errors import FileError
from medkin.ontology.files import File
from medkin.ontology.readers.owl import term
from medkin.ontology.readers.owl_builder import Builder, literal, node
from medkin.ontology.tables import Terminology

KIND = "obographs"

Json = dict[str, Any]
_PROPERTY_EDGES = {"subPropertyOf": "SubObjectPropertyOf", "inverseOf": "InverseObjectProperties"}


def claim(files: list[File]) -> list[File]:
    start = re.compile(rb'(?:\xef\xbb\xbf)?\s*\{.*?"graphs"\s*:\s*\[', re.DOTALL)
    return [file for file in files if start.match(file.head)]


def read(files: list[File]) -> Terminology:
    return Terminology.concat(map(_read, files))


def _read(file: File) -> Terminology:
    built, left_out = Builder(), 0
    try:
        for graph in orjson.loads(file.read().removeprefix(b"\xef\xbb\xbf"))["graphs"]:
            left_out += _add_graph(built, graph)
            _add_logic(built, graph)
    except orjson.JSONDecodeError as error:
        cause = f"is truncated or is not valid JSON ({error.msg}). Get a new copy."
        raise FileError(file, cause, error.lineno) from None
    except KeyError as error:
        raise FileError(file, f"is not valid OBO Graphs JSON: an object lacks {error}.") from None
    except (AttributeError, TypeError):
        raise FileError(file, "is not valid OBO Graphs JSON: a value has the wrong type.") from None
    part = built.terminology(file, {})
    part.skipped["edges of individuals"] = left_out
    return part


def _add_graph(built: Builder, graph: Json) -> int:
    """Add its nodes and edges, and count the edges that are left out."""
    if "id" in graph:
        built.add(node(graph["id"]), "rdf:type", term("owl:Ontology"))
        _add_meta(built, node(graph["id"]), graph.get("meta") or {})
    kinds = {each["id"]: each.get("type") or "CLASS" for each in graph.get("nodes", [])}
    for each in graph.get("nodes", []):
        # A node with neither type nor label is only something that another one mentions.
        if kinds[each["id"]] == "CLASS" and (each.get("type") or each.get("lbl")):
            subject = node(each["id"])
            built.add(subject, "rdf:type", term("owl:Class"))
            built.add(subject, "rdfs:label", literal(each.get("lbl") or ""))
            _add_meta(built, subject, each.get("meta") or {})
    left_out = 0
    for edge in graph.get("edges", []):
        name = edge["sub"] if "sub" in edge else edge["subj"]
        subject, predicate, target = node(name), edge["pred"], node(edge["obj"])
        if predicate in _PROPERTY_EDGES or kinds.get(name) == "PROPERTY":
            kind = _PROPERTY_EDGES.get(predicate, "SubObjectPropertyOf")
            built.axioms.append((None, f"{kind}({subject} {target})"))
        elif predicate == "type" or kinds.get(name) == "INDIVIDUAL":
            left_out += 1
        elif predicate in ("is_a", "rdfs:subClassOf"):
            built.add(subject, "rdfs:subClassOf", target)
        else:
            built.some(subject, node(predicate), target)
    return left_out


def _add_meta(built: Builder, subject: str, meta: Json) -> None:
    values = [
        ("obo:IAO_0000115", (meta.get("definition") or {}).get("val")),
        ("owl:versionIRI", meta.get("version")),
        ("owl:deprecated", "true" if meta.get("deprecated") else None),
        *(("rdfs:comment", text) for text in meta.get("comments", [])),
        *(("oboInOwl:hasDbXref", each["val"]) for each in meta.get("xrefs", [])),
        *((f"oboInOwl:{each['pred']}", each["val"]) for each in meta.get("synonyms", [])),
        *((node(each["pred"]), each.get("val")) for each in meta.get("basicPropertyValues", [])),
    ]
    for predicate, text in values:
        if text:
            built.add(subject, predicate, literal(text))


def _add_logic(built: Builder, graph: Json) -> None:
    for axiom in graph.get("logicalDefinitionAxioms", []):
        subject, genera = node(axiom["definedClassId"]), list(map(node, axiom.get("genusIds", [])))
        built.define(subject, genera)
        restrictions = axiom.get("restrictions") or []
        parts = genera + [
            f"ObjectSomeValuesFrom({node(each['propertyId'])} {node(each['fillerId'])})"
            for each in filter(None, restrictions)
        ]
        whole = f"ObjectIntersectionOf({' '.join(parts)})" if len(parts) > 1 else "".join(parts)
        # A null stands for a restriction that the format cannot hold. The rest is not sufficient.
        kind = "EquivalentClasses" if all(restrictions) else "SubClassOf"
        if whole:
            built.axioms.append((subject, f"{kind}({subject} {whole})"))
    for group in graph.get("equivalentNodesSets", []):
        nodes = list(map(node, group["nodeIds"]))
        for other in nodes[1:]:
            built.add(nodes[0], "owl:equivalentClass", other)
            built.axioms.append((nodes[0], f"EquivalentClasses({nodes[0]} {other})"))
    for axiom in graph.get("propertyChainAxioms", []):
        chain = f"ObjectPropertyChain({' '.join(map(node, axiom['chainPredicateIds']))})"
        built.axioms.append((None, f"SubObjectPropertyOf({chain} {node(axiom['predicateId'])})"))
    for axiom in graph.get("domainRangeAxioms", []):
        for end in ("Domain", "Range"):
            built.axioms += [
                (None, f"ObjectProperty{end}({node(axiom['predicateId'])} {node(each)})")
                for each in axiom.get(f"{end.lower()}ClassIds", [])
            ]
