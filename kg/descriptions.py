"""Edits of what is said about a concept: its label, terms, mappings and annotations."""

from dataclasses import replace

import pyoxigraph as ox

from medkin.kg.concept_graph import MAPPINGS as PREDICATES
from medkin.kg.own_triples import Triple, without
from medkin.kg.revision import Entry, Revision, Row
from medkin.kg.statements import Statement
from medkin.ontology.identifiers import curie, prefix_of, to_curie, to_iri
from medkin.ontology.readers.owl import MAPPINGS, term, term_kind
from medkin.ontology.readers.owl_names import split
from medkin.reasoning.routes import Link

SOURCE = "edits"  # of the mappings that curators add
SYNONYMS = ("synonym", "broad", "narrow", "related", "full-name")
_LABEL = term("rdfs:label")
_REVERSED = {"broad": "narrow", "narrow": "broad", "replaced-by": None, "consider": None}


class Refusal(Exception):
    """A statement that does not apply."""


class Holds(Refusal):
    """A statement whose result is there already."""


class Absent(Holds):
    """A removal of what is not there. When it is new, that is likelier a slip than a wish."""


def entry_of(revision: Revision, id: str, *, active: bool = True) -> Entry:
    entry = revision.entry(id)
    if entry is None:
        raise Refusal(f"{id} is in no loaded vocabulary.")
    if active and not entry.concept["active"]:
        raise Refusal(f"{id} is obsolete.")
    return entry


def rename(revision: Revision, statement: Statement) -> Statement:
    entry = entry_of(revision, statement.subject, active=False)
    old, new = entry.concept["label"], statement.text
    if old == new:
        raise Holds(f"That is the label of {entry.id}.")
    if statement.old is not None and statement.old.replace("_", " ") != old.replace("_", " "):
        raise Refusal(f"The label of {entry.id} is {old!r}, not {statement.old!r}.")

    def is_label(each: Triple) -> bool:
        return each.text == old and term_kind(each.predicate) == "label"

    named = [each for each in entry.triples if each.subject == entry.node and is_label(each)]
    if statement.language and not any(each.predicate == _LABEL for each in named):
        named.append(Triple(entry.node, _LABEL, ""))
    labels = [
        each._replace(object=_literal(new, statement.language or each.language)) for each in named
    ]
    # RF2 repeats the label as a term, which the language reference sets point to.
    terms = tuple(
        row | {"text": new} if row["component"] and row["text"] == old and row["active"] else row
        for row in entry.terms
    )
    triples = (*without(entry.triples, is_label), *labels)
    revision.put(
        entry._replace(concept=entry.concept | {"label": new}, terms=terms, triples=triples)
    )
    return replace(statement, old=old if old.strip() else None)


def add_term(revision: Revision, statement: Statement) -> Statement:
    entry = entry_of(revision, statement.subject, active=statement.predicate != "comment")
    kind, text = statement.predicate, statement.text
    same_kind = [row for row in entry.terms if row["active"] and row["kind"] == kind]
    language = _base_language(statement.language)
    if text == entry.concept["label"] or any(
        row["text"] == text and language in (None, row["language"]) for row in same_kind
    ):
        raise Holds(f"{entry.id} has that term.")
    if kind == "definition" and any(
        (x["language"] or "en") == (language or "en") for x in same_kind
    ):
        raise Refusal(f"{entry.id} has a definition. Use `change definition of {entry.id} to ...`.")
    row = {
        "vocabulary": entry.concept["vocabulary"],
        "concept": entry.id,
        "text": text,
        "kind": kind,
        "language": language or ("en" if entry.concept.get("component") else None),
        "component": None,
        "active": True,
    }
    revision.put(entry._replace(terms=(*entry.terms, row)))
    return statement


def remove_term(revision: Revision, statement: Statement) -> Statement:
    entry = entry_of(revision, statement.subject, active=False)
    found = _terms_meant(entry, statement, statement.text)
    texts = {row["text"] for row in found}
    kinds = {row["kind"] for row in found} | ({"label"} if found[0]["kind"] == "synonym" else set())
    triples = without(
        entry.triples,
        lambda each: (
            each.text in texts - {entry.concept["label"]}
            and term_kind(each.predicate) in kinds
            and _base_language(statement.language) in (None, _base_language(each.language))
        ),
    )
    terms = tuple(row for row in entry.terms if row not in found)
    revision.put(entry._replace(terms=terms, triples=triples))
    text = statement.text and found[0]["text"]
    # KGCL names no scope here, and none is needed unless the text is a synonym of two kinds.
    if found[0]["kind"] in SYNONYMS and not any(row["text"] == text for row in terms):
        return replace(statement, text=text, predicate=None)
    return replace(statement, text=text)


def change_term(revision: Revision, statement: Statement) -> Statement:
    entry = entry_of(revision, statement.subject)
    kinds = [statement.predicate] if statement.predicate else SYNONYMS
    present = any(
        x["text"] == statement.text and x["kind"] in kinds for x in entry.terms if x["active"]
    )
    try:
        old = _terms_meant(entry, replace(statement, language=None), statement.old)[0]
    except Absent as absent:
        raise (Holds(f"{entry.id} has that term.") if present else Refusal(*absent.args)) from None
    if old["text"] == statement.text:
        raise Holds(f"{entry.id} has that term.")
    remove_term(revision, Statement("remove-term", entry.id, old["kind"], text=old["text"]))
    if not present:
        language = statement.language or old["language"]
        add_term(revision, replace(statement, predicate=old["kind"], language=language))
    return replace(statement, old=old["text"])


def _terms_meant(entry: Entry, statement: Statement, text: str | None) -> list[Row]:
    kinds = [statement.predicate] if statement.predicate else SYNONYMS
    kinds = [*kinds, "full-name"] if statement.predicate == "synonym" else kinds
    language = _base_language(statement.language)
    rows = [
        row
        for row in entry.terms
        if row["active"]
        and row["kind"] in kinds
        and language in (None, row["language"] or language)
    ]
    if text == entry.concept["label"] and entry.concept.get("component"):
        raise Refusal(f"That is the label of {entry.id}. Rename it instead.")
    found = [row for row in rows if text in (None, row["text"])]
    found = found or [row for row in rows if row["text"].casefold() == (text or "").casefold()]
    if not found:
        what = (
            statement.predicate if statement.predicate in ("definition", "comment") else "synonym"
        )
        others = f" It has: {'; '.join(row['text'][:80] for row in rows[:10])}." if rows else ""
        raise Absent(f"{entry.id} has no {'such ' if text else ''}{what}.{others}")
    return found


def add_mapping(revision: Revision, statement: Statement) -> Statement:
    subject, relation, target = statement.subject, relation_of(statement), statement.object or ""
    if subject == target:
        raise Refusal("A code cannot be mapped to itself.")
    if relation in ("conditional", "combination"):
        raise Refusal("Only a mapping file can give the rule or the parts of such a mapping.")
    if relation in ("replaced-by", "consider"):
        if entry_of(revision, subject, active=False).concept["active"]:
            raise Refusal(f"{subject} is not obsolete. Use `obsolete {subject} with replacement`.")
    elif revision.concept(subject) or not (revision.concept(target) or revision.mappings(subject)):
        entry_of(revision, subject)
    if _stated_links(revision, subject, relation, target):
        raise Holds("That mapping is there.")
    link = Link(subject, relation, target, SOURCE)
    revision.put_mappings(subject, [*revision.mappings(subject), link])
    return statement


def remove_mapping(revision: Revision, statement: Statement) -> Statement:
    subject, target = statement.subject, statement.object or ""
    links = _stated_links(revision, subject, relation_of(statement), target)
    if not links:
        others = "; ".join(f"{x.relation} {x.object}" for x in revision.mappings(subject)[:10])
        raise Absent(f"{subject} has no such mapping." + (f" It has: {others}." if others else ""))
    for link in links:
        drop_link(revision, link)
    return statement


def drop_link(revision: Revision, link: Link) -> None:
    revision.put_mappings(link.subject, (x for x in revision.mappings(link.subject) if x != link))
    if (entry := revision.entry(link.subject)) and entry.triples:
        target = revision.concept(link.object)

        def states_it(each: Triple) -> bool:
            relation, code = link_of(each) or (None, None)
            names_it = code == link.object or (target and each.object == f"<{target['iri']}>")
            return relation == link.relation and bool(names_it)

        revision.put(entry._replace(triples=without(entry.triples, states_it)))


def relation_of(statement: Statement) -> str:
    """The relation that a mapping's resolved predicate stands for."""
    return next(name for name, each in PREDICATES.items() if each == statement.predicate)


def _stated_links(revision: Revision, subject: str, relation: str, target: str) -> list[Link]:
    """Whichever way round a source states it."""
    ways = [(subject, relation, target), (target, _REVERSED.get(relation, relation), subject)]
    return [
        link
        for start, relation, end in (ways[:1] if relation == "xref" else ways)
        for link in revision.mappings(start)
        if link.relation == relation and link.object == end
    ]


def link_of(triple: Triple) -> tuple[str, str] | None:
    """The relation and code of an annotation that the OWL reader takes for a mapping."""
    name = split(triple.predicate[1:-1])[1]
    relation, system = MAPPINGS.get(name), prefix_of(name)
    if (relation is None and system is None) or relation == "replaces":
        return None
    text = triple.text or triple.object.strip("<>")
    code = curie(system, text) if system and triple.text else to_curie(text) or text
    return relation or "xref", code


def add_annotation(revision: Revision, statement: Statement) -> Statement:
    """Where the OWL reader would take it for a term or a mapping, it becomes that as well."""
    entry = entry_of(revision, statement.subject, active=False)
    triple = _annotation(revision, entry, statement)
    if triple in entry.triples:
        raise Holds(f"{entry.id} has that annotation.")
    labels = [x for x in entry.triples if x.predicate == _LABEL]
    kept = [] if labels or triple.predicate != _LABEL else [entry.concept["label"]]
    before = [Triple(entry.node, _LABEL, _literal(text)) for text in kept]
    revision.put(entry._replace(triples=(*entry.triples, *before, triple)))
    kind, link = term_kind(triple.predicate), link_of(triple)
    try:
        if kind and triple.text:
            kind = "synonym" if kind == "label" else kind
            add_term(revision, replace(statement, predicate=kind, text=triple.text))
        elif link:
            add_mapping(revision, mapping(entry.id, *link))
    except Holds:
        pass
    return statement


def remove_annotation(revision: Revision, statement: Statement) -> Statement:
    entry = entry_of(revision, statement.subject, active=False)
    meant = _annotation(revision, entry, statement)
    alike = [x for x in entry.triples if x[:2] == meant[:2]]
    found = [x for x in alike if x == meant]
    if not (found or statement.language or statement.datatype):
        found = [x for x in alike if x.text is not None and x.text == meant.text]
    if not found:
        raise Absent(f"{entry.id} has no such annotation.")
    kind, link = term_kind(meant.predicate), link_of(found[0])
    if kind == "label" and meant.text == entry.concept["label"]:
        raise Refusal(f"That is the label of {entry.id}. Rename it instead.")
    entry = entry._replace(triples=without(entry.triples, found.__contains__))
    revision.put(entry)
    try:
        if kind and not any(x.text == meant.text and term_kind(x.predicate) for x in entry.triples):
            kind = "synonym" if kind == "label" else kind
            remove_term(revision, Statement("remove-term", entry.id, kind, text=meant.text or ""))
        elif link and link not in map(link_of, entry.triples):
            remove_mapping(revision, mapping(entry.id, *link))
    except Absent:
        pass
    return statement


def mapping(subject: str, relation: str, target: str) -> Statement:
    return Statement("add-mapping", subject, PREDICATES[relation], target)


def _annotation(revision: Revision, entry: Entry, statement: Statement) -> Triple:
    vocabulary = entry.concept["vocabulary"]
    try:
        if statement.object:
            row = revision.concept(statement.object)
            iri = row["iri"] if row else revision.iri(statement.object, vocabulary)
            value = str(ox.NamedNode(iri))
        else:
            value = _literal(statement.text, statement.language, statement.datatype)
        return Triple(entry.node, str(ox.NamedNode(to_iri(statement.predicate or ""))), value)
    except ValueError as error:
        raise Refusal(f"It is not valid RDF: {error}.") from None


def _literal(text: str | None, language: str | None = None, datatype: str | None = None) -> str:
    type = ox.NamedNode(to_iri(datatype)) if datatype else None
    try:
        return str(ox.Literal(text or "", language=language, datatype=type))
    except ValueError as error:
        raise Refusal(f"It is not valid RDF: {error}.") from None


def _base_language(tag: str | None) -> str | None:
    return tag and tag.partition("-")[0]
