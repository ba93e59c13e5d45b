"""A vocabulary's relationships as arrays, in the order of their types."""

from collections.abc import Callable

import numpy as np
import polars as pl

from medkin.ontology.stated_attributes import COLUMNS, stated_attributes
from medkin.ontology.tables import IS_A

SNOMED_IS_A = "SCTID:116680003"
FRAMES = ("rows", "types", "groups", "outsiders")

Table = Callable[[str], pl.LazyFrame]


class Attributes:
    """Numbers past the concepts' are `outsiders`: types and values that have no concept row."""

    def __init__(self, frames: dict[str, pl.DataFrame]) -> None:
        rows = frames["rows"]
        self.outsiders = frames["outsiders"]["id"]
        self.types = frames["types"]["type"].to_numpy()
        self.starts = np.append(frames["types"]["start"], len(rows))  # of each type's rows
        self.subject = rows["subject"].to_numpy()
        self.object = rows["object"].to_numpy()  # -1 for a concrete value
        self.value = rows["value"]  # as RF2 writes it
        # An ungrouped attribute is a group of its own, and is-a is in none (-1).
        self.group = rows["group"].to_numpy()
        self.group_subject = frames["groups"]["subject"].to_numpy()


def index_attributes(concepts: pl.DataFrame, table: Table) -> dict[str, pl.DataFrame]:
    """Each of `FRAMES`."""
    ids, relations = concepts["id"], table("relations")
    classified = relations.filter("inferred", pl.col("component").is_not_null()).select("subject")
    axioms = table("axioms").join(classified, on="subject", how="anti").select("text").collect()
    rows = relations.select(*COLUMNS).collect()
    stated = stated_attributes(axioms["text"].to_list(), concepts).unique()
    if len(stated):
        said = ["subject", "predicate", "object", "value"]
        repeated = stated.filter(group=0).join(rows, on=said, how="semi", nulls_equal=True)
        rows = pl.concat(
            [rows, stated.join(repeated, on=list(COLUMNS), how="anti", nulls_equal=True)]
        )
    is_snomed = len(ids) and ids[0].startswith("SCTID:")
    named = pl.col("predicate").replace(IS_A, SNOMED_IS_A if is_snomed else IS_A)
    rows = rows.with_columns(named, is_a=pl.col("predicate") == IS_A)
    ends = pl.concat([rows["predicate"].unique(), rows["object"].drop_nulls().unique()])
    outsiders = ends.filter(~ends.is_in(ids.implode())).unique().sort().alias("id")
    numbers = pl.concat([ids, outsiders]).to_frame().with_row_index()
    for end in ("subject", "predicate", "object"):
        rows = rows.join(numbers, left_on=end, right_on="id", how="left")
        rows = rows.with_columns(pl.col("index").cast(pl.Int32).fill_null(-1).alias(end)).drop(
            "index"
        )
    rows = rows.filter(pl.col("subject").is_between(0, len(ids) - 1)).sort("predicate", "subject")

    stated_group, grouped = rows["group"].fill_null(0).to_numpy(), ~rows["is_a"].to_numpy()
    own = np.where(stated_group > 0, stated_group, -np.arange(1, len(rows) + 1)) & 0xFFFFFFFF
    keys = rows["subject"].to_numpy().astype(np.int64) << 32 | own
    group = np.full(len(rows), -1, np.int32)
    keys, group[grouped] = np.unique(keys[grouped], return_inverse=True)
    types, starts = np.unique(rows["predicate"].to_numpy(), return_index=True)
    return {
        "rows": rows.select("subject", "object", "value", group=group).rechunk(),
        "types": pl.DataFrame({"type": types, "start": starts}),
        "groups": pl.DataFrame({"subject": keys >> 32}),
        "outsiders": outsiders.to_frame(),
    }
