"""What a criterion requires, as a small tree in three-valued logic."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

# all, any, not: Kleene's. agree: it is unclear which of all and any is meant, so the parts must
# agree. first: its first part decides, and the others are only mentioned. premise: its one
# part, which says to whom a criterion applies, so its terms are neither required nor excluded.
CONNECTIVES = ("all", "any", "not", "agree", "first", "premise")
COMPARISONS = ("<", "<=", ">", ">=")
OPERATORS = (*CONNECTIVES, *COMPARISONS, "unread", "term", "sex")
# unmarked: not known to be over. now: said to be current. within: in the last `days`.
TIMINGS = ("unmarked", "now", "ever", "within")
ASPECTS = ("own", "allergy", "family")


class Clause(NamedTuple):
    operator: str
    parts: tuple["Clause", ...] = ()  # of a term: the terms that it excepts
    name: str = ""  # of the term, test or sex, or the words that were not understood
    key: int = 0
    kind: str = ""  # one of the lexicon's KINDS, or age
    start: int = 0  # in the criterion's text
    end: int = 0
    aspect: str = "own"
    timing: str = "unmarked"
    days: float = 0
    value: float = 0
    scale: str = ""  # see units.comparable; ULN or LLN for a multiple of a normal limit
    written: str = ""  # the value as the text has it

    def walk(self) -> Iterator["Clause"]:
        yield self
        for part in self.parts:
            yield from part.walk()

    def postfix(self, sign: int = 1) -> Iterator[tuple["Clause", int]]:
        """Each clause after its parts, with 1 if it helps to pass, -1 if it hinders, or 0."""
        inner = sign * {"not": -1, "premise": 0, "term": 0}.get(self.operator, 1)
        for part in self.parts:
            if part.parts:
                yield from part.postfix(inner)
            else:
                yield part, inner
        yield self, sign


ALWAYS = Clause("all")
UNREAD = Clause("unread")


def join(operator: str, parts: Iterable[Clause]) -> Clause:
    flat: list[Clause] = []
    for part in parts:
        if part.operator == operator:
            flat += part.parts
        else:
            flat.append(part)
    return flat[0] if len(flat) == 1 else Clause(operator, tuple(flat))


def negate(clause: Clause) -> Clause:
    if clause.operator == "not":
        return clause.parts[0]
    return clause if clause.operator == "unread" else Clause("not", (clause,))


def undecidable(clause: Clause, unread: Clause = UNREAD) -> Clause:
    """A clause that is always unknown, and keeps its terms for ranking and for the graph."""
    return clause if clause.operator == "unread" else Clause("first", (unread, clause))


def describe(clause: Clause, nested: bool = False) -> str:
    """A clause in words. What was not understood stands in ‹angle quotes›."""
    operator, parts = clause.operator, clause.parts
    if operator == "unread":
        return f"‹{clause.name or '…'}›"
    if operator == "sex":
        return clause.name
    if operator in ("first", "premise"):
        return describe(parts[0], nested)
    if operator == "not":
        return f"not {describe(parts[0], True)}"
    if operator in CONNECTIVES:
        word = {"all": " and ", "any": " or ", "agree": " and/or "}[operator]
        words = word.join(dict.fromkeys(describe(part, True) for part in parts)) or "anyone"
        return f"({words})" if nested and len(parts) > 1 else words
    window = f" within {clause.days:.0f} days" if clause.timing == "within" else ""
    if operator in COMPARISONS:
        return f"{clause.name} {operator} {clause.written}{window}"
    before = {"allergy": "allergy to ", "family": "family history of "}.get(clause.aspect) or {
        "now": "current ",
        "ever": "history of ",
    }.get(clause.timing, "")
    excepted = f" except {' or '.join(part.name for part in parts)}" if parts else ""
    return f"{before}{clause.name}{window}{excepted}"
