"""The statements that remove some triples from the graph and add others."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace

import polars as pl
import pyoxigraph as ox

from medkin.kg.concept_graph import MAPPINGS, TERMS
from medkin.kg.descriptions import link_of
from medkin.kg.generation import Generation
from medkin.kg.own_triples import PARENT, Triple, literal_parts
from medkin.kg.sparql import prefixes
from medkin.kg.statements import Statement
from medkin.kg.vocabularies import vocabularies
from medkin.ontology.errors import InputError
from medkin.ontology.identifiers import LOCAL, MK, NAMESPACES, OBO, to_curie, to_iri
from medkin.ontology.readers.owl import term
from medkin.ontology.readers.owl_names import split
from medkin.ontology.tables import IS_A

_TERMS = {term(curie): kind for kind, curie in TERMS.items()}
_MAPPINGS = {term(curie): curie for curie in MAPPINGS.values()}
_LABEL, _TYPE, _DEPRECATED = map(term, ("rdfs:label", "rdf:type", "owl:deprecated"))
_REPLACED, _XREF = term("dcterms:isReplacedBy"), term("oboInOwl:hasDbXref")
_CLASSES = (term("owl:Class"), term("skos:Concept"), term("rdfs:Class"))
_ANNOTATING = tuple(f"<{iri}" for iri in NAMESPACES.values() if iri not in (OBO, MK))
_ORDER = ("unobsolete", "create", "rename", "remove", "move", "add", "obsolete")


def as_stored(triples: Collection[ox.Triple]) -> list[ox.Triple]:
    """Each triple as the store would give it back, which for numbers is not as it was written."""
    store = ox.Store()
    store.extend(
        ox.Quad(each.subject, each.predicate, each.object, ox.NamedNode(f"urn:n:{at}"))
        for at, each in enumerate(triples)
    )
    return [quad.triple for quad in sorted(store, key=lambda quad: int(str(quad.graph_name)[7:-1]))]


def statements_for(
    generation: Generation, removed: list[ox.Triple], added: list[ox.Triple]
) -> list[Statement]:
    if any(isinstance(x, ox.BlankNode | ox.Triple) for each in removed + added for x in each):
        raise InputError(
            "Blank nodes cannot be edited. A relationship is one triple: concept, attribute, value."
        )
    old, new = (sorted(Triple(*map(str, each)) for each in side) for side in (removed, added))
    translator = _Translator(generation, old, new)
    by_subject: dict[str, tuple[list[Triple], list[Triple]]] = defaultdict(lambda: ([], []))
    for side, triples in enumerate((old, new)):
        for each in triples:
            by_subject[each.subject][side].append(each)
    statements = [x for node, sides in by_subject.items() for x in translator.about(node, *sides)]
    return sorted(statements, key=lambda each: _ORDER.index(each.action.partition("-")[0]))


class _Translator:
    def __init__(self, generation: Generation, old: list[Triple], new: list[Triple]) -> None:
        iris = [node[1:-1] for each in old + new for node in each if node[0] == "<"]
        self.ids: dict[str, str] = {}
        self.labels: dict[str, str] = {}
        self.homes: dict[str, str] = {}
        own: list[Triple] = []
        for name, vocabulary in vocabularies(generation).items():
            rows = vocabulary.concepts.filter(pl.col("iri").is_in(iris))
            for iri, id, label in rows.select("iri", "id", "label").iter_rows():
                self.ids[f"<{iri}>"], self.labels[f"<{iri}>"], self.homes[f"<{iri}>"] = (
                    id,
                    label,
                    name,
                )
            subjects = pl.col("subject").is_in([each.subject for each in old])
            own += map(
                Triple._make, vocabulary.table("triples").filter(subjects).collect().iter_rows()
            )
        parsed = ox.parse("".join(f"{' '.join(each)} .\n" for each in own), ox.RdfFormat.N_TRIPLES)
        stored = as_stored([quad.triple for quad in parsed])
        self.written = {Triple(*map(str, x)): each for x, each in zip(stored, own, strict=True)}

        parents = {each.subject: each.object for each in new if each.predicate in PARENT}
        typed = [
            each.subject for each in new if each.predicate == _TYPE and each.object in _CLASSES
        ]
        self.created = {*parents, *typed} - self.ids.keys()
        namespaces = {
            iri: name
            for name, iri in prefixes(generation).items()
            if name in vocabularies(generation)
        }
        for node in self.created:
            above, seen = node, set()
            while above not in self.homes and above not in seen:
                seen.add(above)
                above = parents.get(above, above)
            namespace, local = split(node[1:-1])
            home = namespaces.get(namespace) or self.homes.get(above, "LOCAL")
            self.ids[node] = to_curie(node) or f"{home}:{local}"

    def about(self, node: str, old: list[Triple], new: list[Triple]) -> Iterator[Statement]:
        if node.startswith(f"<{MK}") and not node.startswith(f"<{LOCAL}"):
            raise InputError(
                "Only ontology content can be edited, and not patients, trials or history."
            )
        id = self.ids.get(node)
        if id is None:
            if not (id := to_curie(node)) or any(x.predicate not in _MAPPINGS for x in old + new):
                raise InputError(
                    f"{node} is no concept. To create it, insert its rdfs:subClassOf too."
                )
            yield from (self._statement(id, each, "remove") for each in old)
            yield from (self._statement(id, each, "add") for each in new)
            return

        def take(triples: list[Triple], *predicates: str, text: str | None = None) -> Triple | None:
            fits = (x for x in triples if x.predicate in predicates and text in (None, x.text))
            if found := next(fits, None):
                triples.remove(found)
            return found

        new.sort(key=lambda each: (each.language or "en") != "en")
        if node in self.created:
            label = take(new, _LABEL)
            text = label and label.text
            yield Statement(
                "create",
                id,
                text=text or split(node[1:-1])[1].replace("_", " "),
                old=node[1:-1],
                language=label and label.language,
            )
            declares = (_TYPE, term("skos:inScheme"))
            new = [
                x
                for x in new
                if x.predicate not in declares
                or (x.predicate == _TYPE and x.object not in _CLASSES)
            ]
        elif take(old, _LABEL, term("skos:prefLabel"), text=self.labels[node]):
            if not (label := take(new, _LABEL, term("skos:prefLabel"))) or not label.text:
                raise InputError(f"{id} needs a label. Insert the new one in the same update.")
            take(old, _LABEL, term("skos:prefLabel"), text=self.labels[node])
            yield Statement(
                "rename", id, text=label.text, old=self.labels[node], language=label.language
            )
        if take(old, _DEPRECATED, text="true"):
            old = [
                each for each in old if each.predicate not in (_REPLACED, term("oboInOwl:consider"))
            ]
            yield Statement("unobsolete", id)
        if take(new, _DEPRECATED, text="true"):
            heir = take(new, _REPLACED, term("obo:IAO_0100001"))
            yield Statement("obsolete", id, object=heir and self._value(heir))
        if [sum(each.predicate in PARENT for each in side) for side in (old, new)] == [1, 1]:
            gone, come = (self._value(take(side, *PARENT) or side[0]) for side in (old, new))
            yield Statement("move", id, IS_A, come, old=gone)
        yield from (self._statement(id, each, "remove") for each in old)
        yield from (self._statement(id, each, "add") for each in new)

    def _value(self, triple: Triple) -> str:
        """A concept's id, or the code or IRI of something else."""
        if triple.text is not None:
            return triple.text
        return self.ids.get(triple.object) or to_curie(triple.object) or triple.object[1:-1]

    def _statement(self, id: str, triple: Triple, verb: str) -> Statement:
        predicate, value = triple.predicate, self._value(triple)
        if verb == "remove" and predicate == _TYPE and triple.object in _CLASSES:
            raise InputError(
                f"{id} cannot be deleted. Insert `owl:deprecated true` to obsolete it."
            )
        if predicate in PARENT:
            return Statement(f"{verb}-edge", id, IS_A, value)
        is_text = triple.text is not None
        # The graph gives terms and mappings in one spelling. Any other is kept as it was written.
        usual = (
            triple.object.endswith('"')
            if is_text
            else (triple.object in self.ids or triple.object == f"<{to_iri(value)}>")
        )
        if triple not in self.written:
            if predicate in _TERMS and is_text and usual:
                return Statement(f"{verb}-term", id, _TERMS[predicate], text=value)
            if predicate in _MAPPINGS and usual and is_text == (predicate == _XREF):
                return Statement(f"{verb}-mapping", id, _MAPPINGS[predicate], value)
            relates = triple.object in self.ids and not (
                predicate.startswith(_ANNOTATING) or link_of(triple)
            )
            if not is_text and (relates or verb == "remove"):
                return Statement(
                    f"{verb}-edge", id, self.ids.get(predicate, predicate[1:-1]), value
                )
        triple = self.written.get(triple, triple)
        annotation = Statement(f"{verb}-annotation", id, predicate[1:-1])
        if not is_text:
            return replace(annotation, object=triple.object[1:-1])
        text, language, datatype = literal_parts(triple.object)
        return replace(annotation, text=text, language=language, datatype=datatype)
