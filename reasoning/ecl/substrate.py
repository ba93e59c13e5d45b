"""One vocabulary, indexed for ECL. Each index is built when it is first needed."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from medkin.ontology.tables import IS_A
from medkin.reasoning.hierarchy import Hierarchy
from medkin.reasoning.kernels import Floats, Ints, Lists, Mask, kernel

SNOMED_ROOT = "SCTID:138875005"
SNOMED_IS_A = "SCTID:116680003"


class Attributes(NamedTuple):
    """Relationships in the order of their types. Numbers past the concepts' are `outsiders`."""

    outsiders: pl.Series  # the ids of types and values that have no concept row
    types: Ints
    starts: Ints  # of each type's rows
    subject: Ints
    object: Ints  # -1 for a concrete value
    number: Floats
    text: pl.Series
    group: Ints  # an ungrouped attribute is a group of its own, and is-a is in none (-1)
    group_subject: Ints


class Substrate:
    """A set of concepts is a mask over the rows of `concepts`, which are in the order of ids."""

    def __init__(
        self, concepts: pl.DataFrame, hierarchy: Hierarchy, table: Callable[[str], pl.LazyFrame]
    ) -> None:
        self.concepts = concepts
        self.ids = concepts["id"]
        self.hierarchy = hierarchy
        self._table = table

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
        is_a = pl.col("predicate") == IS_A
        rows = self._table("relations").select("subject", "predicate", "object", "value", "group")
        is_snomed = len(self) and self.ids[0].startswith("SCTID:")
        named = pl.col("predicate").replace(IS_A, SNOMED_IS_A if is_snomed else IS_A)
        rows = self._numbered(rows.with_columns(named, is_a=is_a), "subject", "subject")
        table = rows.collect()
        ends = pl.concat([table["predicate"].unique(), table["object"].drop_nulls().unique()])
        outsiders = ends.filter(~ends.is_in(self.ids.implode())).unique().sort()
        numbers = pl.concat([self.ids, outsiders.alias("id")]).to_frame().with_row_index()
        for end in ("predicate", "object"):
            table = table.join(numbers, left_on=end, right_on="id", how="left")
            table = table.with_columns(pl.col("index").cast(pl.Int32).alias(end)).drop("index")
        table = table.sort("predicate", "subject")

        subject, stated = table["subject"].to_numpy(), table["group"].fill_null(0).to_numpy()
        own = np.where(stated > 0, stated, -np.arange(1, len(table) + 1)) & 0xFFFFFFFF
        grouped = ~table["is_a"].to_numpy()
        keys, inverse = np.unique(
            (subject.astype(np.int64) << 32 | own)[grouped], return_inverse=True
        )
        group = np.full(len(table), -1, np.int32)
        group[grouped] = inverse
        types, starts = np.unique(table["predicate"].to_numpy(), return_index=True)
        value = table["value"]
        return Attributes(
            outsiders,
            types,
            np.append(starts, len(table)),
            subject,
            table["object"].fill_null(-1).to_numpy(),
            value.str.extract("^#(.*)").cast(pl.Float64, strict=False).to_numpy(),
            value.set(value.str.starts_with("#"), None).str.strip_prefix('"').str.strip_suffix('"'),
            group,
            keys >> 32,
        )

    @cached_property
    def descriptions(self) -> pl.DataFrame:
        """The terms, with their concept's `number`. Outside RF2, a label is a full name."""
        terms = self._table("terms").filter(pl.col("kind") != "comment").drop("vocabulary")
        labels = self.concepts.lazy().filter(pl.col("component").is_null())
        labels = labels.select(concept="id", text="label", kind=pl.lit("full-name"), active=True)
        every = pl.concat([terms, labels], how="diagonal")
        return self._numbered(every, "concept", "number").collect()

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

    def _numbered(self, rows: pl.LazyFrame, column: str, name: str) -> pl.LazyFrame:
        numbers = self.concepts.lazy().select("id").with_row_index()
        joined = rows.join(numbers, left_on=column, right_on="id")
        return joined.with_columns(pl.col("index").cast(pl.Int32).alias(name)).drop("index")


@kernel
def _follow(edges: Lists, nodes: Ints, downward: bool, far: bool, itself: bool) -> Mask:
    """The nodes that `edges` lead to. One sweep does it, since parents precede their children."""
    count = len(edges.starts) - 1
    found = np.zeros(count + 1, np.bool_)  # the last place stands for retired concepts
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
