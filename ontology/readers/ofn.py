"""OWL 2 functional syntax."""

from typing import TYPE_CHECKING

from medkin.ontology import functional_grammar as grammar
from medkin.ontology.files import File
from medkin.ontology.functional_grammar import CLASS, KEYWORD, LITERAL, OBJECT_PROPERTY
from medkin.ontology.identifiers import NAMESPACES
from medkin.ontology.readers.owl import term
from medkin.ontology.readers.owl_builder import Builder, literal, node
from medkin.ontology.tables import Terminology

if TYPE_CHECKING:
    from medkin.ontology.functional import Document

KIND = "ofn"

_AND, _SOME = grammar.kinds("ObjectIntersectionOf ObjectSomeValuesFrom")


def claim(files: list[File]) -> list[File]:
    return [file for file in files if grammar.is_functional(file.suffix, file.head)]


def read(files: list[File]) -> Terminology:
    from medkin.ontology.functional import parse

    return Terminology.concat(_Ontology(parse(f.read(), f)).terminology(f) for f in files)


class _Ontology:
    def __init__(self, document: "Document") -> None:
        self.document = document
        self.kind = document.nodes.kind.tolist()
        leaves = document.of_kind(CLASS, OBJECT_PROPERTY, grammar.IRI)
        iris = dict(zip(leaves.tolist(), document.names(leaves), strict=True))
        self.names = {leaf: node(iri) for leaf, iri in iris.items()}
        # Thing and Nothing are no concepts, so what is said of them stays an axiom.
        classes = document.of_kind(CLASS).tolist()
        self.concepts = {each for each in classes if not iris[each].startswith(NAMESPACES["owl"])}
        self.built = Builder()
        self.axioms: list[tuple[str | None, str, int]] = []  # subject, template, node

    def terminology(self, file: File) -> Terminology:
        document, built = self.document, self.built
        ontology, *version = [node(iri) for iri in document.header] or ["_:ontology"]
        built.add(ontology, "rdf:type", term("owl:Ontology"))
        for iri in version:
            built.add(ontology, "owl:versionIRI", iri)
        for concept in sorted(self.concepts):
            built.add(self.names[concept], "rdf:type", term("owl:Class"))
        for annotation in document.annotations.tolist():
            self._annotate(ontology, *document.arguments(annotation))
        roles = {self.names[role] for role in document.of_kind(OBJECT_PROPERTY).tolist()}
        for axiom in dict.fromkeys(document.statements.tolist()):
            keyword, arguments = KEYWORD[self.kind[axiom]], document.arguments(axiom)
            if keyword == "AnnotationAssertion":
                predicate, subject = (self.names[each] for each in arguments[:2])
                self._annotate(subject, arguments[0], arguments[2])
                if subject in roles and predicate == term("rdfs:label"):
                    self.axioms.append((None, "{}", axiom))
            elif keyword != "Declaration" and "Annotation" not in keyword:
                self._add_logic(axiom, keyword, arguments)
            if keyword == "Import":
                built.add(ontology, "owl:imports", self.names[arguments[0]])
        texts = document.written(each for _, _, each in self.axioms)
        for (subject_, template, _), text in zip(self.axioms, texts, strict=True):
            built.axioms.append((subject_, template.replace("{}", text, 1)))
        return built.terminology(file, document.prefixes)

    def _annotate(self, subject: str, property: int, value: int) -> None:
        if self.kind[value] == LITERAL:
            text, language, _ = self.document.literal(value)
            self.built.add(subject, self.names[property], literal(text, language))
        elif value in self.names:
            self.built.add(subject, self.names[property], self.names[value])

    def _add_logic(self, axiom: int, keyword: str, arguments: list[int]) -> None:
        named = [each for each in arguments if each in self.concepts]
        subject = self.names[named[0]] if named else None
        if subject and keyword == "SubClassOf" and named[0] == arguments[0]:
            self._add_superclass(subject, arguments[1])
            return
        self.axioms.append((subject, "{}", axiom))
        if not subject or keyword != "EquivalentClasses":
            return
        for other in arguments:
            if self.kind[other] != CLASS:
                parts = self.document.arguments(other) if self.kind[other] == _AND else []
                self.built.define(subject, [self.names[p] for p in parts if p in self.concepts])
            elif other != named[0]:
                self.built.add(subject, "owl:equivalentClass", self.names[other])

    def _add_superclass(self, subject: str, above: int) -> None:
        """Parents and simple restrictions become relations, and any other conjunct an axiom."""
        kind, parts = self.kind[above], self.document.arguments(above)
        if kind == _AND:
            for part in parts:
                self._add_superclass(subject, part)
        elif above in self.concepts:
            self.built.add(subject, "rdfs:subClassOf", self.names[above])
        elif kind == _SOME and parts[0] in self.names and parts[1] in self.concepts:
            self.built.some(subject, self.names[parts[0]], self.names[parts[1]])
        else:
            self.axioms.append((subject, f"SubClassOf({subject} {{}})", above))
