"""Applying change sets, and the statements that change where concepts stand."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from medkin.kg import descriptions, snomed_axioms
from medkin.kg.descriptions import SYNONYMS, Absent, Holds, Refusal, entry_of, mapping
from medkin.kg.generation import Generation
from medkin.kg.own_triples import LOGICAL, Triple, without, without_edge
from medkin.kg.revision import Entry, Revision, Row, Rows, axiom_names, renamed_in
from medkin.kg.statements import Statement
from medkin.ontology.axiom_trees import Tree
from medkin.ontology.readers.owl import term
from medkin.ontology.table_axioms import NEVER_GROUPED
from medkin.ontology.tables import IS_A
from medkin.reasoning.routes import prefix

_DEPRECATED = term("owl:deprecated")
_SUCCESSORS = ("replaced-by", "consider")


class Outcome(NamedTuple):
    statement: Statement  # with the label, text or parent that it replaced
    refusal: Refusal | None


class Editor(Revision):
    def __init__(self, generation: Generation) -> None:
        super().__init__(generation)
        self._usurped: set[str] = set()  # created once, and now another concept of a release
        self._parents_named: dict[str, str] = {}
        self._new_edges: list[tuple[int, str, str]] = []
        self._place = 0
        self._created: dict[str, str] = {}  # ids by IRI

    def prepare(self, statements: Sequence[Statement]) -> None:
        retiring = [each for each in statements if each.action in ("obsolete", "merge")]
        subjects = [each.subject for each in statements] + [x.object or "" for x in retiring]
        self.read_ahead(subjects, (each.subject for each in retiring))

    def apply(self, statements: Sequence[Statement]) -> list[Outcome]:
        """Apply each statement that can be. A set that would close a cycle is left out whole."""
        start, outcomes, self._new_edges = self.mark(), [], []
        self._parents_named = {
            each.subject: each.object or ""
            for each in reversed(statements)
            if each.action == "add-edge" and each.predicate == IS_A
        }
        for self._place, statement in enumerate(statements):
            mark = self.mark()
            try:
                for id in self._usurped & {statement.subject, statement.object, statement.old}:
                    raise Refusal(f"A release now uses {id} for another concept.")
                outcomes.append(Outcome(_ACTIONS[statement.action](self, statement), None))
            except Refusal as refusal:
                self.roll_back(mark)
                outcomes.append(Outcome(statement, refusal))
        # Only at the end, since swapping a parent and its child passes through a cycle.
        for place, child, parent in reversed(self._new_edges):
            entry = self.entries.get(child)
            if (
                entry
                and parent in entry.targets()
                and (path := self.path_up(parent, child, entry.concept["vocabulary"]))
            ):
                self.roll_back(start)
                cycle = Refusal(f"It would make an is-a cycle: {' is_a '.join([child, *path])}.")
                rest = Withdrawn("Another statement of its change set would make a cycle.")
                return [
                    Outcome(x, cycle if at == place else rest) for at, x in enumerate(statements)
                ]
        return outcomes

    def create(self, statement: Statement) -> Statement:
        id, label = statement.subject, statement.text or statement.subject.partition(":")[2]
        if known := self.concept(id):
            if known["label"].casefold() == label.casefold() and known["active"]:
                raise Holds(f"{id} exists.")
            if id not in self.entries or self.released(id):
                self._usurped.add(id)
            raise Refusal(f"{id} is taken, by {known['label']!r}. Choose another id.")
        vocabulary, above, seen = prefix(id), id, set()
        while vocabulary not in self.releases:
            seen.add(above)
            above = self._parents_named.get(above, id)
            if above in seen:
                raise Refusal(
                    f"No vocabulary {prefix(id)} is loaded. Add `under PARENT` to put it in one."
                )
            vocabulary = (self.concept(above) or {"vocabulary": prefix(above)})["vocabulary"]
        usual = self.new_iri(id, vocabulary)
        iri = statement.old or usual
        if statement.old and (
            (self.releases[vocabulary].iris == iri).any() or self._created.get(iri, id) != id
        ):
            raise Refusal(f"Another concept has the IRI <{iri}>.")
        self._created[iri] = id
        concept = {"vocabulary": vocabulary, "id": id, "iri": iri, "label": "", "active": True}
        self.put(Entry(concept | {"defined": False, "component": None}))
        descriptions.rename(self, Statement("rename", id, text=label, language=statement.language))
        return replace(statement, text=label, old=None if iri == usual else iri)

    def add_edge(self, statement: Statement) -> Statement:
        entry, predicate = entry_of(self, statement.subject), statement.predicate
        target = self._target(entry, statement)
        edge = {"predicate": predicate, "object": target}
        same = [row for row in entry.relations if edge.items() <= row.items()]
        if any(statement.group in (0, row["group"]) for row in same):
            raise Holds(f"{entry.id} has that {_edge_name(predicate)}.")
        if predicate == IS_A and statement.group:
            raise Refusal("A parent is in no group.")
        entry = self._with_edge(entry, statement)
        if entry.concept["vocabulary"] == "SCTID" and predicate not in (IS_A, *NEVER_GROUPED):
            group = [x for x in entry.relations if x["group"] == statement.group and x["object"]]
            said = [self._expression(entry, x["predicate"], x["object"]) for x in group]
            text = snomed_axioms.grouped(
                axiom_names(entry.concept)[0], said if statement.group else said[-1:]
            )
            axiom = {"vocabulary": "SCTID", "subject": entry.id, "text": text, "active": True}
            entry = entry._replace(axioms=(*entry.axioms, axiom))
        self.put(entry)
        return statement

    def remove_edge(self, statement: Statement) -> Statement:
        entry = entry_of(self, statement.subject, active=False)
        self.put(self._without_edge(entry, statement.predicate, statement.object, None))
        return statement

    def move(self, statement: Statement) -> Statement:
        entry, predicate = entry_of(self, statement.subject), statement.predicate
        target, held = self._target(entry, statement), entry.targets(predicate)
        if statement.old is None and len(held) != 1:
            hint = f"Say `from` which: {', '.join(held)}." if held else "Add one instead."
            raise Refusal(f"{entry.id} has {len(held)} parents. {hint}")
        old = statement.old or held[0]
        if target in held and (old == target or old not in held):
            raise Holds(f"{entry.id} has that {_edge_name(predicate)}.")
        edge = {"predicate": predicate, "object": old}
        groups = {row["group"] for row in entry.relations if edge.items() <= row.items()} or {0}
        try:
            entry = self._without_edge(entry, predicate, old, target)
        except Absent as absent:
            raise Refusal(*absent.args) from None
        there = {
            x["group"]
            for x in entry.relations
            if (x["predicate"], x["object"]) == (predicate, target)
        }
        for group in sorted(groups - there):
            entry = self._with_edge(entry, replace(statement, group=group))
        self.put(entry)
        return replace(statement, old=old)

    def obsolete(self, statement: Statement) -> Statement:
        """Its children and users go to the replacement. With none, children go to its parents."""
        entry = entry_of(self, statement.subject, active=False)
        id, vocabulary, heir = entry.id, entry.concept["vocabulary"], statement.object
        if not entry.concept["active"]:
            successors = [x.object for x in self.mappings(id) if x.relation == "replaced-by"]
            if heir is None or heir in successors:
                raise Holds(f"{id} is obsolete.")
            raise Refusal(f"{id} is obsolete, with another or no replacement.")
        successor = entry_of(self, heir) if heir else None
        if heir == id:
            raise Refusal("A concept cannot replace itself.")
        near = successor if successor and self.concept(successor.id, vocabulary) else None
        for referrer in self.referrers(id):
            other = self.entry(referrer)
            if other and other.concept["vocabulary"] == vocabulary and other.concept["active"]:
                self._redirect(other.id, entry, near)
        entry = entry_of(self, id)
        triples = without(entry.triples, lambda each: each.predicate in (*LOGICAL, _DEPRECATED))
        self.put(
            Entry(entry.concept | {"active": False, "defined": False}, entry.terms, (), (), triples)
        )
        if heir:
            with suppress(Holds):
                descriptions.add_mapping(self, mapping(id, "replaced-by", heir))
        return statement

    def unobsolete(self, statement: Statement) -> Statement:
        entry = entry_of(self, statement.subject, active=False)
        if entry.concept["active"]:
            raise Holds(f"{entry.id} is not obsolete.")

        def retires(each: Triple) -> bool:
            return each.predicate == _DEPRECATED or each.object == term("owl:DeprecatedClass")

        triples = without(entry.triples, retires)
        self.put(entry._replace(concept=entry.concept | {"active": True}, triples=triples))
        for link in self.mappings(entry.id):
            if link.relation in _SUCCESSORS:
                descriptions.drop_link(self, link)
        return statement

    def merge(self, statement: Statement) -> Statement:
        """As `obsolete`, and the survivor also gets the terms, edges and mappings."""
        old, heir = entry_of(self, statement.subject, active=False), statement.object or ""
        vocabulary, links = old.concept["vocabulary"], self.mappings(old.id)
        if entry_of(self, heir).concept["vocabulary"] != vocabulary:
            raise Refusal(
                f"{heir} is not in {vocabulary}. Obsolete {old.id} with it as replacement."
            )
        self.obsolete(statement)
        names = [{"kind": "synonym", "text": old.concept["label"], "language": None}]
        names += [
            row
            for row in old.terms
            if row["active"] and row["kind"] in (*SYNONYMS[:4], "definition")
        ]
        gifts = [
            Statement("add-term", heir, row["kind"], text=row["text"], language=row["language"])
            for row in names
        ]
        groups = max((row["group"] for row in entry_of(self, heir).relations), default=0)
        for row in old.relations:
            target = row["object"]
            if row["predicate"] == IS_A and (
                self.path_up(heir, target, vocabulary) or self.path_up(target, heir, vocabulary)
            ):
                continue
            if target and target not in (heir, old.id):
                group = row["group"] and row["group"] + groups
                gifts.append(Statement("add-edge", heir, row["predicate"], target, group=group))
        for gift in gifts:
            with suppress(Refusal):  # it has that already, or a definition of its own
                _ACTIONS[gift.action](self, gift)
        has = {(link.relation, link.object) for link in self.mappings(heir)}
        for link in links:
            # Its parts would be mixed up with those of the survivor's own combinations.
            if link.relation not in (*_SUCCESSORS, "combination", "conditional"):
                descriptions.drop_link(self, link)
                if link.object != heir and (link.relation, link.object) not in has:
                    self.put_mappings(heir, [*self.mappings(heir), replace(link, subject=heir)])
        return statement

    def _redirect(self, id: str, old: Entry, heir: Entry | None) -> None:
        vocabulary = old.concept["vocabulary"]
        edges = [
            row["predicate"] for row in entry_of(self, id).relations if row["object"] == old.id
        ]
        for predicate in dict.fromkeys(edges):
            edge = Statement("move", id, predicate, old.id)
            if heir and not (predicate == IS_A and self.path_up(heir.id, id, vocabulary)):
                self.move(replace(edge, object=heir.id, old=old.id))
            elif predicate == IS_A:
                self.remove_edge(edge)
                for parent in old.targets():
                    if not self.path_up(id, parent, vocabulary):
                        self.add_edge(replace(edge, object=parent))
        if heir:
            entry = entry_of(self, id)
            axioms = tuple(
                row | {"text": renamed_in(row["text"], old.concept, heir.concept)}
                for row in entry.axioms
            )
            triples = tuple(
                each._replace(object=heir.node)
                if each.object == old.node
                and (each.subject != entry.node or each.predicate in LOGICAL)
                else each
                for each in entry.triples
            )
            self.put(entry._replace(axioms=axioms, triples=triples))
            self.refer(id, heir.id)

    def _target(self, entry: Entry, statement: Statement) -> str:
        id, vocabulary = statement.object or "", entry.concept["vocabulary"]
        target = self.concept(id, vocabulary) or self.concept(id)
        if target is None and (statement.predicate == IS_A or prefix(id) in self.releases):
            raise Refusal(f"{id} is in no loaded vocabulary.")
        if target and not target["active"]:
            raise Refusal(f"{id} is obsolete.")
        if target and statement.predicate == IS_A and target["vocabulary"] != vocabulary:
            raise Refusal(f"{id} is not in {vocabulary}, so it is no parent. Use a mapping.")
        return id

    def _with_edge(self, entry: Entry, statement: Statement) -> Entry:
        target = statement.object or ""
        row: Row = {
            "vocabulary": entry.concept["vocabulary"],
            "subject": entry.id,
            "predicate": statement.predicate,
            "object": target,
            "group": statement.group,
            "inferred": False,
            "active": True,
        }
        self.refer(entry.id, target)
        if statement.predicate == IS_A:
            self._new_edges.append((self._place, entry.id, target))
        return entry._replace(relations=(*entry.relations, row))

    def _without_edge(
        self, entry: Entry, predicate: str | None, old: str | None, new: str | None
    ) -> Entry:
        vocabulary, edge = entry.concept["vocabulary"], {"predicate": predicate, "object": old}
        relations = tuple(row for row in entry.relations if not edge.items() <= row.items())
        axioms = (
            self._restated(entry, predicate, old, new) if vocabulary == "SCTID" else entry.axioms
        )
        if (relations, axioms) == (entry.relations, entry.axioms):
            held = ", ".join(entry.targets(predicate)[:10]) or "none"
            raise Absent(f"{entry.id} has no stated {_edge_name(predicate)} {old}. It has: {held}.")
        role = None if predicate == IS_A else f"<{self.iri(predicate or '', vocabulary)}>"
        triples = without_edge(entry.triples, role, f"<{self.iri(old or '', vocabulary)}>")
        weakened = _definitions(axioms) < _definitions(entry.axioms) and not _definitions(axioms)
        concept = entry.concept | {"defined": False} if weakened else entry.concept
        return Entry(concept, entry.terms, relations, axioms, triples)

    def _restated(
        self, entry: Entry, predicate: str | None, old: str | None, new: str | None
    ) -> Rows:
        subject = axiom_names(entry.concept)[0]
        before = self._expression(entry, predicate, old)
        after = self._expression(entry, predicate, new) if new else None
        texts = (
            snomed_axioms.restated(row["text"], subject, before, after) for row in entry.axioms
        )
        return tuple(
            row | {"text": text} for row, text in zip(entry.axioms, texts, strict=True) if text
        )

    def _expression(self, entry: Entry, predicate: str | None, target: str | None) -> Tree:
        role, filler = (
            axiom_names({"id": id, "iri": self.iri(id, entry.concept["vocabulary"])})[0]
            for id in (predicate or "", target or "")
        )
        return filler if predicate == IS_A else snomed_axioms.some(role, filler)


class Withdrawn(Refusal):
    """A statement that goes with another that was refused."""


def _definitions(axioms: Rows) -> int:
    return sum(row["text"].startswith("EquivalentClasses") for row in axioms)


def _edge_name(predicate: str | None) -> str:
    return "parent" if predicate == IS_A else "relationship"


_ACTIONS: dict[str, Callable[[Editor, Statement], Statement]] = {
    "create": Editor.create,
    "rename": descriptions.rename,
    "add-term": descriptions.add_term,
    "remove-term": descriptions.remove_term,
    "change-term": descriptions.change_term,
    "add-edge": Editor.add_edge,
    "remove-edge": Editor.remove_edge,
    "move": Editor.move,
    "add-mapping": descriptions.add_mapping,
    "remove-mapping": descriptions.remove_mapping,
    "add-annotation": descriptions.add_annotation,
    "remove-annotation": descriptions.remove_annotation,
    "obsolete": Editor.obsolete,
    "unobsolete": Editor.unobsolete,
    "merge": Editor.merge,
}
