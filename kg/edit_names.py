"""From the names in a statement, as people write them, to the ids that the journal keeps."""

import re
from contextlib import suppress
from dataclasses import replace

import polars as pl

from medkin.kg.catalog import catalog
from medkin.kg.concept_graph import MAPPINGS
from medkin.kg.generation import Generation
from medkin.kg.sparql import prefixes
from medkin.kg.statements import Statement
from medkin.ontology.errors import InputError, NotFoundError
from medkin.ontology.identifiers import LOCAL, MK, NAMESPACES, is_iri, to_curie, to_iri
from medkin.ontology.readers.obo_logic import property_name
from medkin.ontology.tables import IS_A
from medkin.reasoning.routes import prefix

_PARENT = {"isa", "subclassof", "rdfssubclassof", "skosbroader", "116680003", "sctid116680003"}
_OBO_SHORTHANDS = {"partof": "BFO:0000050", "haspart": "BFO:0000051"}
_STRUCTURAL = (
    *(NAMESPACES[name] for name in ("rdf", "owl")),
    *(to_iri(f"rdfs:{name}") for name in ("sub", "domain", "range")),
    *(to_iri(f"skos:{name}") for name in ("broader", "narrower", "inScheme", "member")),
)


def _folded(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


_RELATIONS = {
    _folded(name): curie
    for relation, curie in MAPPINGS.items()
    for name in (relation, curie, curie.partition(":")[2], to_iri(curie))
}


class Names:
    """For the statements of one change set, in order, since later ones may use earlier names."""

    def __init__(self, generation: Generation) -> None:
        self._catalog = catalog(generation)
        self._prefixes = prefixes(generation)
        self._new: dict[str, str] = {}  # ids by the id, label or IRI that a statement gave

    def resolve(self, each: Statement) -> Statement:
        verb, _, what = each.action.partition("-")
        if verb == "create":
            return self._created(each)
        if what == "mapping" or (what == "edge" and _folded(each.predicate or "") in _RELATIONS):
            return self._mapping(replace(each, action=f"{verb}-mapping", group=0))
        each = replace(each, subject=self._concept(each.subject))
        if verb == "rename" and each.text:
            self._new[each.text.casefold()] = each.subject
        if what == "annotation":
            predicate = self._property(each.predicate or "")
            value = each.object and (self._iri_or_code(each.object))
            datatype = each.datatype and self._iri_or_code(each.datatype)
            return replace(each, predicate=predicate, object=value, datatype=datatype)
        if what == "edge" or verb == "move":
            predicate = self._relationship(each.predicate or "", each.subject)
            find = self._concept if predicate == IS_A else self._concept_or_code
            old, new = (name and find(name) for name in (each.old, each.object))
            return replace(each, predicate=predicate, object=new, old=old)
        return replace(each, object=each.object and self._concept(each.object))

    def _created(self, each: Statement) -> Statement:
        id = self._code(each.subject)
        if id is None or not re.fullmatch(r"[A-Za-z][\w.-]*:[^\s<>\"']{1,200}", id):
            raise InputError("A new concept needs an id with a prefix: create LOCAL:1 'its label'.")
        if each.old and (not is_iri(each.old) or to_iri(each.old) != each.old):
            raise InputError("After `as` comes the concept's IRI, such as <http://example.org/1>.")
        _check_content(each.old or to_iri(id))
        self._new |= {name.casefold(): id for name in (id, each.text, each.old) if name}
        return replace(each, subject=id)

    def _mapping(self, each: Statement) -> Statement:
        predicate = _RELATIONS.get(_folded(each.predicate or ""))
        if predicate is None:
            raise InputError(
                "A mapping is skos:exactMatch, closeMatch, broadMatch, narrowMatch, relatedMatch "
                "or xref."
            )
        subject, target = self._concept_or_code(each.subject), each.object or ""
        if code := self._code(target):
            target = code
        elif is_iri(target) or each.action == "remove-mapping":
            with suppress(NotFoundError):  # a source's malformed code may be any text
                target = self._concept(target)
        else:
            target = self._concept(target)
        _check_content(to_iri(target))
        return replace(each, subject=subject, predicate=predicate, object=target)

    def _code(self, text: str) -> str | None:
        if (code := to_curie(text)) is None or self._catalog.home(code):
            return code
        head, _, tail = code.partition(":")
        return f"{self._catalog.prefix(head)}:{tail}"

    def _concept(self, text: str) -> str:
        code = self._code(text)
        if code and self._catalog.home(code):
            return code
        new = self._new.get((code or text).casefold()) or self._new.get(text.casefold())
        return new or self._catalog.locate(text)

    def _concept_or_code(self, text: str) -> str:
        """A code of a vocabulary that is not loaded stays as it is."""
        code = self._code(text)
        if code and " " not in code and prefix(code) not in self._catalog.vocabularies:
            _check_content(to_iri(code))
            return code
        return self._concept(text)

    def _iri_or_code(self, text: str) -> str:
        found = text if is_iri(text) else self._code(text)
        if found is None:
            raise InputError(f"{text[:200]!r} is no IRI or CURIE. Quote it if it is text.")
        _check_content(to_iri(found))
        return found

    def _property(self, text: str) -> str:
        head, _, local = text.partition(":")
        if is_iri(text):
            iri = to_iri(text)
        elif namespace := self._prefixes.get(head):
            iri = to_iri(namespace + local)
        else:
            iri = to_iri(self._iri_or_code(text), obo=True)
        _check_content(iri)
        if iri.startswith(_STRUCTURAL):
            raise InputError(
                f"{text[:200]} cannot be edited in this way. Parents have statements of their own, "
                "and other logical axioms belong in the source."
            )
        return next(
            (
                name + ":" + iri.removeprefix(start)
                for name, start in NAMESPACES.items()
                if iri.startswith(start) and name not in ("obo", "mk")
            ),
            property_name(iri),
        )

    def _relationship(self, text: str, subject: str) -> str:
        name = _folded(text)
        if name in _PARENT or text == to_iri(IS_A):
            return IS_A
        if (code := self._code(text)) and (
            self._catalog.home(code) or code.casefold() in self._new
        ):
            return code
        if code and prefix(code) == "SCTID":
            return self._concept(code)
        if code or is_iri(text):
            return self._property(text)
        home = self._catalog.home(subject)
        for vocabulary in [home] if home else self._catalog.vocabularies.values():
            text_of = pl.col("text").str.extract_groups(
                r'^AnnotationAssertion\(\S*label\S* <(.*?)> "(.*)"'
            )
            labels = (
                vocabulary.table("axioms").select(text_of).unnest("text").drop_nulls().collect()
            )
            named = {_folded(label): property_name(iri) for iri, label in labels.iter_rows()}
            for used in (
                vocabulary.table("relations").select("predicate").unique().collect()["predicate"]
            ):
                named[_folded(self._catalog.label(used) or re.split("[/#:]", used)[-1])] = used
            if name in named:
                return named[name]
        if name in _OBO_SHORTHANDS:
            return _OBO_SHORTHANDS[name]
        if home is None or home.name == "SCTID":  # whose attributes are concepts
            return self._concept(text)
        raise InputError(f"Unknown relationship {text[:200]!r}. Write is_a, a CURIE or an IRI.")


def _check_content(iri: str) -> None:
    if iri.startswith(MK) and not iri.startswith(LOCAL):
        raise InputError(
            "Only ontology content can be edited, and not medkin's own terms or records."
        )
