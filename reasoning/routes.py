"""Routes through mappings, and how much of a code's meaning each one keeps."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce

import numpy as np
import polars as pl

MAX_HOPS = 3

# From the best stand-in for a code to the worst. `narrow` and `related` are no stand-ins.
STAND_INS = ("exact", "broad", "approximate", "combination", "xref", "conditional")
RELATIONS = (*STAND_INS, "narrow", "related")
_REVERSED = {"broad": "narrow", "narrow": "broad"}


@dataclass(frozen=True, slots=True)
class Link:
    """One step of a route."""

    subject: str
    relation: str  # one of RELATIONS, or replaced-by, consider or is-a
    object: str
    source: str | None = None
    part: int | None = None  # of a combination
    condition: str | None = None
    reversed: bool = False  # the source states it the other way round


@dataclass(frozen=True, slots=True)
class Route:
    relation: str
    links: tuple[Link, ...]

    @property
    def target(self) -> str:
        return self.links[-1].object

    @property
    def rank(self) -> tuple[int, int, int]:
        """Lower is better. A loose map is trusted more in the direction that it was made for."""
        against = sum(link.reversed and link.relation == "approximate" for link in self.links)
        return RELATIONS.index(self.relation) + 3 * bool(against), against, len(self.links)

    def __str__(self) -> str:
        return self.links[0].subject + "".join(f" -{x.relation}-> {x.object}" for x in self.links)


def route_of(*links: Link) -> Route:
    plain = {"replaced-by": "exact", "is-a": "broad"}
    return Route(reduce(_compose, (plain.get(x.relation, x.relation) for x in links)), links)


def _compose(first: str, second: str) -> str:
    if "narrow" in (first, second) and {first, second} - {"narrow", "exact"}:
        return "related"  # a sibling, at best
    return max(first, second, key=RELATIONS.index)


def tabulate_links(mappings: pl.DataFrame) -> pl.DataFrame:
    """Current mappings as links in both directions, ordered by subject."""
    of_subject = ("subject", "source", pl.col("object").str.extract("^([^:]*)"))
    predicate, part = pl.col("predicate"), pl.col("part")
    several_parts = part.drop_nulls().n_unique().over(*of_subject, "scenario") > 1
    one_of_several = part.is_not_null() & (pl.len().over(*of_subject) > 1)
    relation = (
        pl.when(pl.col("condition").is_not_null())
        .then(pl.lit("conditional"))
        .when(several_parts)
        .then(pl.lit("combination"))
        .when(one_of_several & predicate.is_in(["exact", "broad"]))
        .then(pl.lit("approximate"))
        .otherwise(predicate)
    )
    forward = mappings.filter(pl.col("subject") != pl.col("object")).select(
        "subject", relation.alias("relation"), "object", "source", "part", "condition"
    )
    return both_ways(forward)


def both_ways(forward: pl.DataFrame) -> pl.DataFrame:
    """Links as their sources state them, and the reverse of each that has one."""
    # A part of a combination, or a rule's result, does not lead back to the whole.
    one_way = ["conditional", "combination", "replaced-by", "consider"]
    backward = forward.filter(~pl.col("relation").is_in(one_way)).with_columns(
        subject="object",
        object="subject",
        relation=pl.col("relation").replace(_REVERSED),
        part=pl.lit(None, pl.Int32),
    )
    both = [forward.with_columns(reversed=False), backward.with_columns(reversed=True)]
    return pl.concat(both).unique().sort(pl.all())


class Links:
    """The table of `tabulate_links`, read as far as it is needed."""

    def __init__(self, table: pl.DataFrame) -> None:
        self.table = table
        self._from: dict[str, list[Link]] = {}

    def leaving(self, code: str) -> list[Link]:
        if code not in self._from:
            self.fetch([code], hops=1)
        return self._from[code]

    def fetch(self, codes: Iterable[str], hops: int = MAX_HOPS) -> None:
        """Read ahead for many codes at once."""
        wanted = pl.Series(list(set(codes) - self._from.keys()), dtype=pl.String)
        first, last = (self.table["subject"].search_sorted(wanted, s) for s in ("left", "right"))
        sizes = (last - first).to_numpy().astype(np.int64)
        rows = np.repeat(first.to_numpy() - np.cumsum(sizes) + sizes, sizes) + np.arange(
            sizes.sum()
        )
        found: dict[str, list[Link]] = {code: [] for code in wanted}
        for row in self.table[rows].iter_rows():
            found[row[0]].append(Link(*row))
        self._from |= found
        if hops > 1 and len(rows):
            self.fetch(self.table["object"][rows], hops - 1)

    def routes(self, code: str, relations: Iterable[str] = STAND_INS) -> list[Route]:
        """The best route of one of `relations` to each code that can be reached, best first."""
        allowed, best = set(relations), dict[tuple[str, int | None], Route]()
        frontier: list[tuple[Link, ...]] = [()]
        while frontier:
            path = frontier.pop(0)
            for link in self.leaving(path[-1].object if path else code):
                if not _may_follow(code, path, link):
                    continue
                route = route_of(*path, link)
                known = best.get(key := (link.object, part_of(route)))
                if route.relation in allowed and (known is None or route.rank < known.rank):
                    best[key] = route
                    if route.relation != "related":
                        frontier.append(route.links)
        return sorted(best.values(), key=lambda route: (route.rank, route.target))


def part_of(route: Route) -> int | None:
    """Which part of a combination the route leads to."""
    return next((x.part for x in route.links if x.relation in ("combination", "conditional")), None)


def prefix(code: str) -> str:
    return code.partition(":")[0]


def _may_follow(start: str, path: tuple[Link, ...], link: Link) -> bool:
    if link.relation == "replaced-by":
        return link.object != start and all(link.object != step.object for step in path)
    hops = sum(step.relation != "replaced-by" for step in path)
    # Coming back to a vocabulary would pass off a detour as a mapping.
    visited = {prefix(start), *(prefix(step.object) for step in path)}
    return link.relation != "consider" and hops < MAX_HOPS and prefix(link.object) not in visited
