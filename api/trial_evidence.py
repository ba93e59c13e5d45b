"""What a verdict consists of. Apart from the kernels, so that naming it costs no import."""

import datetime as dt
from dataclasses import dataclass


@dataclass(frozen=True)
class Step:
    relation: str  # recorded, same name, is-a, includes, or a mapping's
    id: str
    label: str | None


@dataclass(frozen=True)
class Evidence:
    about: str  # the part of the criterion
    holds: bool | None  # None where the fact bears on it and does not decide it
    fact: str
    date: dt.date | None
    quote: str | None  # from a note
    path: list[Step]  # from the fact's concept to the criterion's


@dataclass(frozen=True)
class Verdict:
    number: int  # 0 for being alive, which every trial requires
    kind: str  # inclusion or exclusion
    text: str
    heading: str | None
    verdict: str  # pass, fail or unknown
    reading: str
    reason: str
    evidence: list[Evidence]
