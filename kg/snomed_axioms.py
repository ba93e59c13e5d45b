"""SNOMED CT states parents and attributes in OWL axioms, so an edit has to change those too."""

from medkin.ontology.axiom_trees import Tree, parsed, written
from medkin.ontology.table_axioms import ROLE_GROUP

_AND, _SOME = "ObjectIntersectionOf", "ObjectSomeValuesFrom"


def some(attribute: str, value: Tree) -> Tree:
    return [_SOME, attribute, value]


def grouped(subject: str, attributes: list[Tree]) -> str:
    """The axiom that gives `subject` a role group."""
    group = attributes[0] if len(attributes) == 1 else [_AND, *attributes]
    return written(["SubClassOf", subject, some(ROLE_GROUP, group)])


def restated(axiom: str, subject: str, old: Tree, new: Tree | None) -> str | None:
    """A concept's axiom with `new` in place of a parent or attribute; None if nothing is left.

    A definition that loses a part stops being sufficient, lest it take in other concepts.
    """
    tree = parsed(axiom)
    if len(tree) != 3 or tree[1] != subject or tree[0] == "DisjointClasses":
        return axiom
    keyword, before = tree[0], tree[2]
    after = _replaced(before, old, new)
    if after == before:
        return axiom
    if new is None and keyword == "EquivalentClasses":
        keyword = "SubClassOf"
    return None if after is None else written([keyword, subject, after])


def _replaced(node: Tree, old: Tree, new: Tree | None) -> Tree | None:
    if node == old:
        return new
    if node[0] == _AND:
        parts = [part for each in node[1:] if (part := _replaced(each, old, new))]
        return [_AND, *parts] if len(parts) > 1 else next(iter(parts), None)
    if node[:2] == [_SOME, ROLE_GROUP] and isinstance(old, list):
        group = _replaced(node[-1], old, new)
        return group and some(ROLE_GROUP, group)
    return node
