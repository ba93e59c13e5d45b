"""Why one concept lies under another, or can have no instances."""

import difflib
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from medkin.classification import AnyPath
from medkin.concepts import Named
from medkin.kg.catalog import catalog
from medkin.kg.generation import Generation
from medkin.kg.storage import Storage
from medkin.ontology.errors import InputError, NotFoundError
from medkin.ontology.identifiers import NAMESPACES, to_curie
from medkin.results import Result

if TYPE_CHECKING:
    from medkin.kg.reasoners import Ontology

_BUILT_IN = {
    spelling: f"{NAMESPACES['owl']}{name}"
    for name in ("Thing", "Nothing")
    for spelling in (f"owl:{name}", f"{NAMESPACES['owl']}{name}")
}


@dataclass(frozen=True)
class Axiom:
    text: str  # with labels
    axiom: str  # in functional syntax


@dataclass(frozen=True)
class Explanation(Result):
    sub: Named
    super: Named
    entailed: bool | None  # None if it was not derived, but unsupported axioms might entail it
    axioms: list[Axiom]  # together they entail it, and less any one they do not


def explain(
    ws: Storage,
    sub: str,
    super: str = "owl:Nothing",
    *,
    file: AnyPath | None = None,
    vocabulary: str | None = None,
    reasoner: str = "el",
    timeout: float = 60,
) -> Explanation:
    """A minimal set of axioms that puts `sub` under `super` or, by default, makes it unsatisfiable.

    The axioms are those of the concepts' vocabulary, or of `file`.
    """
    from medkin.kg.reasoners import Reasoner, read_ontology
    from medkin.ontology.functional import parse_axioms
    from medkin.reasoning.el.readable import labels_in, readable, short_name

    chosen = Reasoner(reasoner, timeout)
    if file is None:
        ontology, iris, ids = _in_workspace(ws.current(), [sub, super], vocabulary)
        labels = labels_in(ontology.document) | ontology.labels
    else:
        ontology = read_ontology(Path(file).expanduser())
        labels = labels_in(ontology.document) | ontology.labels
        iris = [_BUILT_IN.get(text) or _in_file(ontology, labels, text) for text in (sub, super)]
        ids = [short_name(iri) if to_curie(iri) or iri in _BUILT_IN else iri for iri in iris]
    found, complete = chosen.justify(ontology, *iris)
    axioms = []
    for axiom in found or ():
        document = parse_axioms([axiom])
        axioms.append(Axiom(readable(document, int(document.statements[0]), labels), axiom))
    specific, general = (Named(id, labels.get(iri)) for id, iri in zip(ids, iris, strict=True))
    entailed = True if found is not None else False if complete else None
    return Explanation(specific, general, entailed, axioms)


def _in_workspace(
    generation: Generation, texts: list[str], within: str | None
) -> tuple["Ontology", list[str], list[str]]:
    from medkin.kg.inferences import ontology_of

    names = catalog(generation)
    ids = [text if text in _BUILT_IN else names.locate(text, within) for text in texts]
    concepts = [id for id in ids if id not in _BUILT_IN]
    homes = (
        [names.vocabulary(within)]
        if within
        else [*map(names.home, concepts), *names.vocabularies.values()]
    )
    for home in homes:
        if home and all(home.number(id) is not None for id in concepts):
            iris = [_BUILT_IN.get(id) or home.concepts["iri"][home.number(id) or 0] for id in ids]
            return ontology_of(home), iris, ids
    raise InputError(f"No one vocabulary has both {' and '.join(ids)}, so no axioms relate them.")


def _in_file(ontology: "Ontology", labels: dict[str, str], text: str) -> str:
    """The class that an IRI, a CURIE, the file's own abbreviation or a label names."""
    from medkin.ontology.functional_grammar import CLASS
    from medkin.reasoning.el.readable import short_name

    document, text = ontology.document, text.strip()
    classes = document.names(document.of_kind(CLASS))
    prefix, colon, local = text.partition(":")
    spelt = document.prefixes.get(prefix, f"{prefix}:") + local if colon else text
    if exact := {spelt, text.strip("<>")}.intersection(classes):
        return exact.pop()
    code, wanted = (to_curie(text) or text).rpartition(":")[2], to_curie(text) or text
    ending = (iri for iri in classes if iri.endswith(code))
    found = [
        iri for iri in ending if wanted in (short_name(iri), short_name(iri).partition(":")[2])
    ]
    found = found or [iri for iri in classes if labels.get(iri, "").casefold() == text.casefold()]
    if len(found) > 1:
        raise InputError(f"{text!r} is ambiguous. Write one of: {'; '.join(found[:10])}.")
    if not found:
        known = [labels.get(iri) or short_name(iri) for iri in classes[:20_000]]
        raise NotFoundError(
            f"The file has no class {text[:200]!r}.", difflib.get_close_matches(text[:200], known)
        )
    return found[0]
