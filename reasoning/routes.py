"""Routes through mappings, and how much of a code's meaning each one keeps."""

from collections import deque
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache, cached_property, reduce

import polars as pl

MAX_HOPS = 3

# From the best stand-in for a code to the worst. `narrow` and `related` are no stand-ins.
STAND_INS = ("exact", "broad", "approximate", "combination", "xref", "conditional")
RELATIONS = (*STAND_INS, "narrow", "related")
_TARGET = pl.col("object").str.extract("^([^:]*)")  # its vocabulary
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
    return Route(reduce(_compose, (link.relation for link in links), "exact"), links)


@cache
def _compose(first: str, second: str) -> str:
    second = {"replaced-by": "exact", "is-a": "broad"}.get(second, second)
    if "narrow" in (first, second) and {first, second} - {"narrow", "exact"}:
        return "related"  # a sibling, at best
    return max(first, second, key=RELATIONS.index)


def tabulate_links(mappings: pl.DataFrame) -> pl.DataFrame:
    """Current mappings as links in both directions, ordered by subject."""
    of_subject = ("subject", "source", _TARGET)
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
    # Where a loose map was made for this direction too, the other one's many sources add nothing.
    loose, towards = pl.col("relation") == "approximate", [pl.col("subject"), _TARGET]
    spoken_for = forward.filter(pl.col("relation").is_in(["approximate", "combination"]))
    spare = backward.filter(loose).join(spoken_for, on=towards, how="anti")
    backward = pl.concat([backward.filter(~loose), spare])
    both = [forward.with_columns(reversed=False), backward.with_columns(reversed=True)]
    return pl.concat(both).unique().sort(pl.all())


class Links:
    """The table of `tabulate_links`, read as far as it is needed."""

    def __init__(self, table: pl.DataFrame) -> None:
        self.table = table
        self._from: dict[str, list[Link]] = {}
        self._lookups = 0

    @cached_property
    def _rows(self) -> dict[str, tuple[int, int]]:
        subjects, sizes = self.table["subject"].rle().struct.unnest()["value", "len"]
        spans = zip((sizes.cum_sum() - sizes).to_list(), sizes.to_list(), strict=True)
        return dict(zip(subjects.to_list(), spans, strict=True))

    def leaving(self, code: str) -> list[Link]:
        if (links := self._from.get(code)) is not None:
            return links
        self._lookups += 1
        if self._lookups > len(self.table) // 1000:  # by now the dictionary pays for itself
            first, size = self._rows.get(code, (0, 0))
        else:
            first = self.table["subject"].search_sorted(code, "left")
            size = self.table["subject"].search_sorted(code, "right") - first
        if not size:
            return []
        links = self._from[code] = [Link(*row) for row in self.table.slice(first, size).rows()]
        return links

    def routes(self, code: str, relations: Collection[str] = STAND_INS) -> list[Route]:
        """The best route of one of `relations` to each code that can be reached, best first."""
        best: dict[tuple[str, int | None], Route] = {}
        frontier = deque([Route("exact", ())])
        while frontier:
            path = frontier.popleft()
            for link in self._onward(code, path.links):
                relation = _compose(path.relation, link.relation)
                if relation not in relations:
                    continue
                route = Route(relation, (*path.links, link))
                known = best.get(key := (link.object, part_of(route)))
                if known is None or route.rank < known.rank:
                    best[key] = route
                    if relation != "related":
                        frontier.append(route)
        return sorted(best.values(), key=lambda route: (route.rank, route.target))

    def _onward(self, start: str, path: tuple[Link, ...]) -> Iterator[Link]:
        codes = [start, *(step.object for step in path)]
        # Coming back to a vocabulary would pass off a detour as a mapping.
        visited = tuple(f"{prefix(code)}:" for code in codes)
        may_hop = sum(step.relation != "replaced-by" for step in path) < MAX_HOPS
        for link in self.leaving(codes[-1]):
            if link.relation == "replaced-by":
                if link.object not in codes:
                    yield link
            elif may_hop and not link.object.startswith(visited) and link.relation != "consider":
                yield link


def part_of(route: Route) -> int | None:
    """Which part of a combination the route leads to."""
    return next((x.part for x in route.links if x.relation in ("combination", "conditional")), None)


def prefix(code: str) -> str:
    return code.partition(":")[0]
