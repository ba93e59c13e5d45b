"""Selecting concepts with the Expression Constraint Language."""

import re
from collections.abc import Iterator, Sequence
from typing import overload

import numpy as np
import polars as pl
from pyoxigraph import Literal, NamedNode

from medkin.concepts import Named
from medkin.kg.catalog import catalog
from medkin.kg.generation import Generation
from medkin.kg.storage import Storage
from medkin.ontology.errors import MedkinError
from medkin.reasoning.kernels import Mask
from medkin.results import Rows
from medkin.workers import isolated

_SURELY_QUICK = 500  # characters
_SIGNS = re.compile(
    r"^[\s(]*(?:[*^]|/\*|!![<>]|(?!<(?:https?|urn):)[<>]|(?i:(?:descendant|ancestor|child|parent)"
    r"(?:orself)?of|memberof)\s)|\|.*\||\{\{|\d\)?\s+(?i:or|and|minus)\s+[(<>^]*\s*(?:\w+[:#]\w|\d{6})"
    r"|\d{6}\s*:.*=|\d{6}\s+\.\s*[\d<(]"
)


class Selected(Sequence[Named]):
    """Concepts in the order of their ids. Each becomes an object only when it is looked at."""

    columns = ("id", "label")

    def __init__(self, frame: pl.DataFrame) -> None:
        self._frame = frame

    def __len__(self) -> int:
        return self._frame.height

    def __iter__(self) -> Iterator[Named]:
        return map(Named, self.ids, self._frame["label"].to_list())

    @overload
    def __getitem__(self, at: int) -> Named: ...
    @overload
    def __getitem__(self, at: slice) -> "Selected": ...
    def __getitem__(self, at: int | slice) -> "Named | Selected":
        if isinstance(at, slice):
            return Selected(self._frame[at])
        return Named(*self._frame.row(range(len(self))[at]))

    def __contains__(self, concept: object) -> bool:
        id = concept.id if isinstance(concept, Named) else concept
        return isinstance(id, str) and id in self._frame["id"]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        return f"<{len(self):,} concepts: {', '.join(self[:5].ids)}{', ...' * (len(self) > 5)}>"

    def _repr_html_(self) -> str:
        return Rows(self, columns=self.columns)._repr_html_()

    @property
    def ids(self) -> list[str]:
        return self._frame["id"].to_list()

    def tolist(self) -> list[dict[str, str]]:
        return [{"id": id, "label": label} for id, label in self._frame.iter_rows()]

    def to_frame(self) -> pl.DataFrame:
        return self._frame


class Membership:
    """SPARQL's mk:ecl, which evaluates each expression once for a query."""

    def __init__(self, generation: Generation) -> None:
        self._generation = generation
        self._selected: dict[str, set[str] | MedkinError] = {}

    def test(self, concept: Literal | NamedNode, expression: Literal) -> Literal:
        text = expression.value
        if text not in self._selected:
            try:
                rows = selected(self._generation, text, None, "id", "iri")
                self._selected[text] = {*rows["id"].to_list(), *rows["iri"].to_list()}
            except MedkinError as error:
                self._selected[text] = error
        found = self._selected[text]
        if isinstance(found, MedkinError):
            raise found.with_traceback(None)
        if isinstance(concept, Literal):
            return Literal(catalog(self._generation).locate(concept.value) in found)
        return Literal(concept.value in found)


def ecl(ws: Storage, expression: str, vocabulary: str | None = None) -> Selected:
    """The concepts that an ECL expression selects, such as `<< 73211009` or `< HP:0001250`."""
    asked = expression, vocabulary, "id", "label"
    if len(expression) > _SURELY_QUICK:  # on a server, this gives it a deadline
        return Selected(isolated(ws.current(), selected, *asked))
    return Selected(selected(ws.current(), *asked))


def selected(
    generation: Generation, expression: str, vocabulary: str | None, *columns: str
) -> pl.DataFrame:
    """The selected concepts' rows."""
    from medkin.kg.constraints import select

    found = select(generation, expression, vocabulary).items()
    parts = [each.concepts[list(columns)].filter(pl.Series(mask)) for each, mask in found]
    return (
        parts[0]
        if len(parts) == 1
        else pl.concat(parts).unique(columns[0], keep="first").sort(columns[0])
    )


def codes_selected(generation: Generation, codes: Sequence[str | None], expression: str) -> Mask:
    """Which records' codes the expression selects, by themselves or through what they entail.

    Through a mapping that is not exact, a code could be anything under its target, so all of that
    must be selected.
    """
    from medkin.kg.constraints import select, substrate

    bridge = catalog(generation).bridge
    found = np.zeros(len(codes), bool)
    for vocabulary, chosen in select(generation, expression).items():
        numbers = vocabulary.number_all(pl.Series(codes, dtype=pl.String))
        found |= np.append(chosen, False)[numbers]
        foreign = {at: code for at, code in enumerate(codes) if code and numbers[at] < 0}
        wholly = chosen & ~substrate(vocabulary).related(">", ~chosen)
        for at, code in foreign.items():
            for id, route in bridge.entailed(code).items():
                if (number := vocabulary.number(id)) is not None:
                    found[at] |= (chosen if route.relation == "exact" else wholly)[number]
    return found


def is_constraint(text: str) -> bool:
    """Whether text that stands for concepts is meant as ECL, and not as one code, IRI or name."""
    may_be = text[:1] in "<>^*!(/" or " " in text or "|" in text or "{" in text  # the quick test
    return may_be and _SIGNS.search(text[:1000]) is not None
