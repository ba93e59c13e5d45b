"""OWL/XML, whose elements mirror the functional syntax one for one."""

from urllib.parse import quote, urljoin

from lxml import etree

from medkin.ontology.errors import FileError
from medkin.ontology.files import File
from medkin.ontology.identifiers import NAMESPACES
from medkin.ontology.readers.common import Element, parse_xml, xml_root
from medkin.ontology.readers.owl import term
from medkin.ontology.readers.owl_builder import Builder, literal, node
from medkin.ontology.tables import Terminology

KIND = "owl-xml"

_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_NOT_LOGICAL = (
    "Prefix",
    "SubAnnotationPropertyOf",
    "AnnotationPropertyDomain",
    "AnnotationPropertyRange",
)


def claim(files: list[File]) -> list[File]:
    # RDF/XML may start with owl:Ontology too, but then it has rdf:about.
    return [f for f in files if xml_root(f) == "Ontology" and b"rdf:about=" not in f.head]


def read(files: list[File]) -> Terminology:
    return Terminology.concat(_Document(file).terminology() for file in files)


def _name(element: Element) -> str:
    return str(etree.QName(element).localname)


def _operands(element: Element) -> list[Element]:
    return [child for child in element if _name(child) != "Annotation"]


class _Document:
    def __init__(self, file: File) -> None:
        self.file = file
        self.root = parse_xml(file, "Ontology")
        self.base = self.root.base or self.root.get("ontologyIRI") or f"file:///{quote(file.stem)}"
        self.prefixes = {
            x.get("name", ""): x.get("IRI", "") for x in self.root.iterfind("{*}Prefix")
        }
        self.ontology = node(self.root.get("ontologyIRI") or self.base)
        self.built = Builder()

    def terminology(self) -> Terminology:
        self.built.add(self.ontology, "rdf:type", term("owl:Ontology"))
        if version := self.root.get("versionIRI"):
            self.built.add(self.ontology, "owl:versionIRI", node(version))
        for axiom in self.root:
            try:
                self._add(axiom, _name(axiom), _operands(axiom))
            except IndexError:
                cause = f"<{_name(axiom)}> lacks an operand."
                raise FileError(self.file, cause, axiom.sourceline) from None
        return self.built.terminology(self.file, self.prefixes)

    def _add(self, axiom: Element, kind: str, operands: list[Element]) -> None:
        shape = list(map(_name, operands))
        if kind == "Import":
            self.built.add(self.ontology, "owl:imports", self._iri(axiom.text or ""))
        elif kind == "Declaration":
            if shape == ["Class"]:
                self.built.add(self._written(operands[0]), "rdf:type", term("owl:Class"))
        elif kind in ("Annotation", "AnnotationAssertion"):
            subject = self.ontology if kind == "Annotation" else self._written(operands[1])
            value = operands[-1]
            is_text = _name(value) == "Literal"
            text = (
                literal(value.text or "", value.get(_LANGUAGE)) if is_text else self._written(value)
            )
            self.built.add(subject, self._written(operands[0]), text)
        elif kind not in _NOT_LOGICAL:
            self._add_logic(axiom, kind, operands, shape)

    def _add_logic(
        self, axiom: Element, kind: str, operands: list[Element], shape: list[str]
    ) -> None:
        subject = self._written(operands[0]) if shape[0] == "Class" else None
        if subject:
            self.built.add(subject, "rdf:type", term("owl:Class"))
        if subject and kind == "SubClassOf" and self._add_superclass(subject, operands[1]):
            return
        if subject and kind == "EquivalentClasses":
            for other in operands[1:]:
                if _name(other) == "Class":
                    self.built.add(subject, "owl:equivalentClass", self._written(other))
                else:
                    conjuncts = other if _name(other) == "ObjectIntersectionOf" else []
                    genera = [self._written(each) for each in conjuncts if _name(each) == "Class"]
                    self.built.define(subject, genera)
        self.built.axioms.append((subject, self._written(axiom)))

    def _add_superclass(self, subject: str, above: Element) -> bool:
        """Add its parents and simple restrictions, and tell whether that is all that it says."""
        kind, parts = _name(above), list(above)
        if kind == "ObjectIntersectionOf":
            return all([self._add_superclass(subject, part) for part in parts])  # noqa: C419
        if kind == "Class":
            self.built.add(subject, "rdfs:subClassOf", self._written(above))
        elif kind == "ObjectSomeValuesFrom" and list(map(_name, parts)) == [
            "ObjectProperty",
            "Class",
        ]:
            self.built.some(subject, *map(self._written, parts))
        else:
            return False
        return NAMESPACES["owl"] not in self._written(above)  # Thing and Nothing are no concepts

    def _written(self, element: Element) -> str:
        """An element in functional syntax."""
        kind, text = _name(element), element.text or ""
        if kind == "IRI" or element.get("IRI") is not None:
            return self._iri(element.get("IRI", text))
        if kind == "AbbreviatedIRI" or element.get("abbreviatedIRI"):
            prefix, _, local = element.get("abbreviatedIRI", text).strip().partition(":")
            if (namespace := self.prefixes.get(prefix, NAMESPACES.get(prefix))) is None:
                raise FileError(
                    self.file, f"the prefix {prefix!r} is not declared.", element.sourceline
                )
            return self._iri(namespace + local)
        if kind == "AnonymousIndividual":
            return f"_:{element.get('nodeID', '').removeprefix('_:')}"
        if kind == "Literal":
            quoted = '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
            if language := element.get(_LANGUAGE):
                return f"{quoted}@{language}"
            return f"{quoted}^^<{datatype}>" if (datatype := element.get("datatypeIRI")) else quoted
        if not (operands := " ".join(map(self._written, _operands(element)))) and kind.endswith(
            ("Class", "Property")
        ):
            raise FileError(self.file, f"<{kind}> has no IRI.", element.sourceline)
        if kind == "FacetRestriction":
            return f"<{element.get('facet')}> {operands}"
        return f"{kind}({element.get('cardinality', '')} {operands})".replace("( ", "(", 1)

    def _iri(self, reference: str) -> str:
        reference = reference.strip()
        if reference.startswith("#"):  # urljoin ignores a base that is a URN
            return node(self.base.partition("#")[0] + reference)
        return node(urljoin(self.base, reference))
