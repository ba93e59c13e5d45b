"""The library of named queries.

A query's leading comment says what it answers, then declares each `$parameter` on a line:

    # param concept (concept): the condition to look for
    # param limit (integer) = 20: how many rows
"""

import re
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

_PARAMETER = re.compile(r"param (\w+) \((\w+)\)(?: = (\S+))?: (.*)")


@dataclass(frozen=True)
class Parameter:
    name: str
    type: str  # concept, patient, trial, vocabulary, cohort, text, integer or number
    default: str | None
    description: str


@dataclass(frozen=True)
class Query:
    name: str
    description: str
    parameters: list[Parameter]
    text: str


def parse(name: str, text: str) -> Query:
    header = re.match(r"(?:#.*\n)*", text)
    lines = [line.lstrip("# ").rstrip() for line in (header[0] if header else "").splitlines()]
    declared = [_PARAMETER.fullmatch(line) for line in lines]
    about = " ".join(line for line, parameter in zip(lines, declared, strict=True) if not parameter)
    return Query(
        name, about.strip(), [Parameter(*each.groups()) for each in declared if each], text
    )


@cache
def library() -> dict[str, Query]:
    found = {
        f.name.removesuffix(".rq"): f for f in files(__name__).iterdir() if f.name.endswith(".rq")
    }
    return {name: parse(name, found[name].read_text("utf-8")) for name in sorted(found)}
