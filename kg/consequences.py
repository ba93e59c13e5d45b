"""How two states of a vocabulary differ: in is-a edges, in scores, and in what codes lie under."""

from typing import NamedTuple

import numpy as np
import polars as pl

from medkin.kg.bridge import bridge
from medkin.kg.cohorts import Cohort
from medkin.kg.generation import Generation
from medkin.kg.vocabularies import Vocabulary, home_of
from medkin.reasoning.kernels import Ints, group

MAX_PAIRS = 10_000_000  # of concepts, scored in each state
_NOISE = 1e-6


class Shift(NamedTuple):
    a: str
    b: str
    before: float
    after: float


def direct_edges(vocabulary: Vocabulary) -> pl.DataFrame:
    is_a, ids = vocabulary.is_a, vocabulary.ids
    return pl.DataFrame({"child": ids[is_a.owners()], "parent": ids[is_a.items]})


def difference(before: pl.DataFrame, after: pl.DataFrame) -> pl.DataFrame:
    """The rows of only one side, with their `change`: gained or lost."""
    sides = {"gained": (after, before), "lost": (before, after)}
    return pl.concat(
        mine.join(other, on=mine.columns, how="anti", nulls_equal=True).with_columns(
            change=pl.lit(name)
        )
        for name, (mine, other) in sides.items()
    )


def entailed_edges(old: Vocabulary, new: Vocabulary, direct: pl.DataFrame) -> pl.DataFrame:
    """Each concept that gains or loses an ancestor through the `direct` edges that differ."""
    below = pl.concat(
        each.ids.filter(
            each.hierarchy.concepts_in(each.hierarchy.below(_nodes(each, direct["child"])))
        )
        for each in (old, new)
    ).unique()
    return difference(ancestry(old, below), ancestry(new, below)).filter(
        pl.col("child") != pl.col("parent")
    )


def ancestry(vocabulary: Vocabulary, ids: pl.Series) -> pl.DataFrame:
    """Each active `child` among `ids`, with itself and every concept above it as `parent`."""
    hierarchy = vocabulary.hierarchy
    numbers = np.flatnonzero(vocabulary.ids.is_in(ids.implode()).to_numpy() & (hierarchy.node >= 0))
    active = np.flatnonzero(hierarchy.node >= 0)
    above = hierarchy.ancestors.take(hierarchy.node[numbers])
    concepts = group(hierarchy.node[active], active, len(hierarchy)).take(above.items)
    child = numbers[above.owners()[concepts.owners()]]
    return pl.DataFrame({"child": vocabulary.ids[child], "parent": vocabulary.ids[concepts.items]})


def score_shifts(
    old: Vocabulary, new: Vocabulary, moved: pl.Series, k: int
) -> tuple[list[Shift], bool]:
    """The k largest changes of Lin in which no concept recurs, and whether all pairs were tried.

    Where they are too many, the concepts likeliest to move are scored against all the others.
    """
    ids = (
        old.concepts.filter("active").join(new.concepts.filter("active"), "id", "semi")["id"].sort()
    )
    if len(ids) < 2:
        return [], True
    scorers = old.scorer("lin"), new.scorer("lin")
    nodes = [each.hierarchy.node[each.number_all(ids)] for each in (old, new)]
    # A score moves when an ancestor comes or goes, or when one's IC does.
    drift = np.zeros(len(new.hierarchy))
    drift[nodes[1]] = np.abs(scorers[0].ic[nodes[0]] - scorers[1].ic[nodes[1]])
    ancestors = new.hierarchy.ancestors
    likely = np.maximum.reduceat(drift[ancestors.items], ancestors.starts[:-1])[nodes[1]]
    count = max(MAX_PAIRS // len(ids), 2 * k)
    is_moved = ids.is_in(moved.implode()).to_numpy()
    by_ancestors = np.lexsort((new.hierarchy.descendants[nodes[1]], ~is_moved))
    by_ancestors = by_ancestors[: min(int(is_moved.sum()), count // 2)]
    likely[by_ancestors] = np.inf
    rows = np.sort(np.argsort(-likely, kind="stable")[:count])

    before, after = (scorer.matrix(at[rows], at) for scorer, at in zip(scorers, nodes, strict=True))
    change = np.abs(after - before)
    shifts: list[Shift] = []
    while len(shifts) < k:
        row, column = np.unravel_index(change.argmax(), change.shape)
        if change[row, column] < _NOISE:
            break
        scores = float(before[row, column]), float(after[row, column])
        shifts.append(Shift(ids[int(rows[row])], ids[int(column)], *scores))
        change[np.isin(rows, (rows[row], column))] = 0
        change[:, [rows[row], column]] = 0
    return shifts, len(rows) == len(ids)


def memberships(states: list[tuple[Generation, Cohort]]) -> pl.DataFrame:
    """Each patient's `number` with a `concept` that they come to have, or cease to: `change`."""
    under = [_codings_under(*each) for each in states]
    moving = difference(*under)["concept"].unique().implode()
    facts = states[0][1].facts().filter(pl.col("kind") != "allergy", assertion="present")
    pairs = facts.select("number", "coding")
    held = [
        pairs.join(rows.lazy().filter(pl.col("concept").is_in(moving)), on="coding")
        for rows in under
    ]
    return difference(*(each.select("number", "concept").unique().collect() for each in held))


def _codings_under(generation: Generation, cohort: Cohort) -> pl.DataFrame:
    crossing = bridge(generation)
    codes = cohort.codes.select(
        coding=pl.int_range(pl.len(), dtype=pl.Int32), code="concept"
    ).drop_nulls()
    distinct = codes["code"].unique().to_list()
    starts = pl.DataFrame(
        [
            (code, id, home.name)
            for code in distinct
            for id in (code, *crossing.entailed(code))
            if (home := home_of(crossing.vocabularies, id)) is not None
        ],
        dict.fromkeys(("code", "child", "vocabulary"), pl.String),
        orient="row",
    )
    reached = pl.concat(
        [
            pl.DataFrame(schema=dict.fromkeys(("code", "parent"), pl.String)),
            *(
                rows.join(ancestry(crossing.vocabularies[name], rows["child"]), on="child").select(
                    "code", "parent"
                )
                for (name,), rows in starts.group_by("vocabulary")
            ),
        ]
    )
    return codes.join(reached, on="code").select("coding", concept="parent").unique()


def _nodes(vocabulary: Vocabulary, ids: pl.Series) -> Ints:
    nodes: Ints = vocabulary.hierarchy.node[vocabulary.ids.is_in(ids.implode()).to_numpy()]
    return nodes[nodes >= 0]
