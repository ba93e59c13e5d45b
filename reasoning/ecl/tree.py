"""What an expression constraint says, once parsed."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from medkin.ontology.errors import InputError


class UnsupportedError(InputError):
    """Valid ECL that medkin cannot answer."""

    def __str__(self) -> str:
        return f"This ECL feature is not supported: {self.args[0]}."


@dataclass(frozen=True)
class Concept:
    code: str  # as written, with `scheme#code` turned into a CURIE


@dataclass(frozen=True)
class Wildcard:
    pass


@dataclass(frozen=True)
class Related:
    operator: str  # in the brief syntax, such as <<
    operand: "Constraint"


@dataclass(frozen=True)
class Compound:
    operator: str  # AND, OR or MINUS
    operands: tuple["Constraint", ...]


@dataclass(frozen=True)
class Refined:
    focus: "Constraint"
    refinement: "Refinement"


@dataclass(frozen=True)
class Dotted:
    focus: "Constraint"
    attributes: tuple["Constraint", ...]


@dataclass(frozen=True)
class Search:
    """Quoted text, with its escapes still in."""

    style: str | None  # match or wild, if stated
    text: str


@dataclass(frozen=True)
class Dialect:
    refsets: "Constraint"
    acceptabilities: tuple[str, ...]  # ids; any will do if there is none


@dataclass(frozen=True)
class Filter:
    """It holds if any of the values fits; with `!=`, if none does."""

    name: str  # in lower case
    operator: str
    values: tuple["Value | Dialect | str", ...]


@dataclass(frozen=True)
class Members:
    refsets: "Constraint"
    fields: tuple[str, ...]
    filters: tuple[Filter, ...]


@dataclass(frozen=True)
class Filtered:
    operand: "Constraint"
    blocks: tuple[tuple[Literal["concept", "description"], tuple[Filter, ...]], ...]


@dataclass(frozen=True)
class History:
    operand: "Constraint"
    associations: "Constraint | str"  # or a profile: min, mod or max


@dataclass(frozen=True)
class Cardinality:
    fewest: int = 1
    most: int | None = None


@dataclass(frozen=True)
class Attribute:
    cardinality: Cardinality
    reverse: bool
    name: "Constraint"
    operator: str
    values: tuple["Value", ...]  # several only for text


@dataclass(frozen=True)
class Group:
    cardinality: Cardinality
    refinement: "Refinement"


@dataclass(frozen=True)
class Junction:
    operator: str  # AND or OR
    operands: tuple["Refinement", ...]


Constraint: TypeAlias = (
    Concept | Wildcard | Related | Compound | Refined | Dotted | Members | Filtered | History
)
Refinement: TypeAlias = Attribute | Group | Junction
Value: TypeAlias = Constraint | Search | float | bool
