"""One vocabulary, indexed for ECL. Each index is built when it is first needed."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import polars as pl

from medkin.reasoning.ecl.attributes import Attributes, Table
from medkin.reasoning.hierarchy import Hierarchy
from medkin.reasoning.kernels import Ints, Lists, Mask, kernel

SNOMED_ROOT = "SCTID:138875005"


class Substrate:
    """A set of concepts is a mask over the rows of `concepts`, which are in the order of ids."""

    def __init__(
        self,
        concepts: pl.DataFrame,
        hierarchy: Hierarchy,
        table: Table,
        attributes: Callable[[], Attributes],
    ) -> None:
        self.concepts = concepts
        self.ids = concepts["id"]
        self.hierarchy = hierarchy
        self._table = table
        self._attributes = attributes

    def __len__(self) -> int:
        return len(self.ids)

    def named(self, ids: list[str]) -> Mask:
        found = np.zeros(len(self), bool)
        if len(self):
            wanted = pl.Series(ids, dtype=pl.String)
            places = self.ids.search_sorted(wanted).clip(upper_bound=len(self) - 1)
            found[places.to_numpy()[(self.ids.gather(places) == wanted).to_numpy()]] = True
        return found

    @cached_property
    def everything(self) -> Mask:
        root = self.named([SNOMED_ROOT])
        return self.related("<<", root) if root.any() else self.hierarchy.node >= 0

    def related(self, operator: str, concepts: Mask) -> Mask:
        """Concepts on one is-a cycle count as one, and so are not each other's descendants."""
        hierarchy = self.hierarchy
        if operator.startswith("!!"):
            return concepts & ~self.related("<" if operator == "!!>" else ">", concepts)
        nodes = hierarchy.node[np.flatnonzero(concepts)]
        edges = hierarchy.children if operator[0] == "<" else hierarchy.parents
        itself = operator[:2] in ("<<", ">>")
        found = _follow(edges, nodes, operator[0] == "<", operator[-1] != "!", itself)
        return _concepts_in(found, hierarchy.node) | (concepts if itself else False)

    @cached_property
    def attributes(self) -> Attributes:
        return self._attributes()

    @cached_property
    def descriptions(self) -> pl.DataFrame:
        """The terms, with their concept's `number`. Outside RF2, a label is a full name."""
        terms = self._table("terms").filter(pl.col("kind") != "comment").drop("vocabulary")
        labels = self.concepts.lazy().filter(pl.col("component").is_null())
        labels = labels.select(concept="id", text="label", kind=pl.lit("full-name"), active=True)
        every = pl.concat([terms, labels], how="diagonal")
        numbers = self.concepts.lazy().select(concept="id").with_row_index("number")
        return every.join(numbers, on="concept").drop("concept").collect().rechunk()

    @cached_property
    def dialects(self) -> pl.DataFrame:
        return self._table("dialects").select("term", "dialect", "preferred").collect()

    @cached_property
    def members(self) -> dict[str, pl.DataFrame]:
        """Each reference set's rows, with the member's `number` if it is a concept."""
        numbers = self.concepts.lazy().select(member="id").with_row_index("number")
        rows = self._table("members").join(numbers, on="member", how="left").collect()
        return {
            str(key[0]): part for key, part in rows.partition_by("refset", as_dict=True).items()
        }


@kernel
def _follow(edges: Lists, nodes: Ints, downward: bool, far: bool, itself: bool) -> Mask:
    """The nodes that `edges` lead to. One sweep does it, since parents precede their children."""
    count = len(edges.starts) - 1
    found = np.zeros(count + 1, np.bool_)  # the last place stands for retired concepts
    if downward and far and (nodes == 0).any():  # the root
        found[int(not itself) : count] = True
        return found
    for node in nodes:
        if node >= 0:
            found[node] |= itself
            for at in range(edges.starts[node], edges.starts[node + 1]):
                found[edges.items[at]] = True
    for step in range(count if far else 0):
        node = step if downward else count - 1 - step
        if found[node]:
            for at in range(edges.starts[node], edges.starts[node + 1]):
                found[edges.items[at]] = True
    return found


@kernel
def _concepts_in(nodes: Mask, node_of: Ints) -> Mask:
    found = np.empty(len(node_of), np.bool_)
    for concept in range(len(node_of)):
        found[concept] = nodes[node_of[concept]]
    return found
