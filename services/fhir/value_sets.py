"""Which concepts a value set holds: an implicit one, or one that the request defines."""

from functools import reduce
from typing import Literal
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from medkin import MedkinError, NotFoundError
from medkin.code_systems import SNOMED, CodeSystem, CodeSystems, UnsupportedError
from medkin.services.fhir.code_system import concept, find
from medkin.services.fhir.parameters import FhirError, Parameters, parsed

MAX_RULES = 1_000
MAX_IMPORT_DEPTH = 20

Mask = NDArray[np.bool_]
Content = dict[CodeSystem, Mask]

_OPERATORS = {"is-a": "<<", "descendent-of": "<", "generalizes": ">>", "child-of": "<!"}


class _Filter(BaseModel):
    property: str
    op: str
    value: str


class _Concept(BaseModel):
    code: str


class _Rule(BaseModel):
    system: str | None = None
    version: str | None = None
    concept: list[_Concept] = []
    filter: list[_Filter] = []
    valueSet: list[str] = []


class _Compose(BaseModel):
    inactive: bool | None = None
    include: list[_Rule]
    exclude: list[_Rule] = []


class ValueSet(BaseModel):
    resourceType: Literal["ValueSet"] = "ValueSet"
    url: str | None = None
    version: str | None = None
    name: str | None = None
    title: str | None = None
    status: str = "active"
    experimental: bool | None = None
    date: str | None = None
    compose: _Compose | None = None  # none for an implicit one


class Resolver:
    """Value sets are never fetched: a URL is implicit, or names a `tx-resource` of the request."""

    def __init__(self, systems: CodeSystems, asked: Parameters) -> None:
        self._systems, self._asked = systems, asked
        self._rules = 0
        self.versions: dict[CodeSystem, str | None] = {}  # as the request spells them
        self.unknown: list[str] = []  # listed codes that their system lacks

    def requested(self) -> ValueSet:
        for resource in self._asked.every("valueSet"):
            if (given := parsed(ValueSet, resource, "valueSet")).compose is None:
                raise FhirError("valueSet.compose is required.", "required")
            return given
        return self._named(self._asked.required("url"))

    def content(self, value_set: ValueSet, depth: int = 0) -> Content:
        if depth > MAX_IMPORT_DEPTH:
            raise FhirError(
                f"Value sets import each other more than {MAX_IMPORT_DEPTH} deep, or in a circle."
            )
        if (compose := value_set.compose) is None:
            return self._implicit(value_set.url or "")
        found: Content = {}
        for rule in compose.include:
            for system, mask in self._rule(rule, depth).items():
                found[system] = found.get(system, False) | mask
        for rule in compose.exclude:
            excluded = self._rule(rule, depth)
            found |= {
                each: found[each] & ~excluded[each] for each in found.keys() & excluded.keys()
            }
        return {
            s: mask & s.active if compose.inactive is False else mask for s, mask in found.items()
        }

    def _named(self, url: str) -> ValueSet:
        for resource in self._asked.every("tx-resource"):
            if isinstance(resource, dict) and resource.get("resourceType") == "ValueSet":
                own = resource.get("url")
                if url in (own, f"{own}|{resource.get('version')}"):
                    return parsed(ValueSet, resource, "tx-resource")
        return ValueSet(url=url)

    def _system(self, url: str, version: str | None = None) -> CodeSystem:
        version = version or self._asked.version_of(url)
        system = self._systems.get(url, version)
        self.versions[system] = version or self.versions.get(system) or system.version
        return system

    def _implicit(self, url: str) -> Content:
        base, marker, query = url.partition("?fhir_vs")
        missing = NotFoundError(f"A definition for the value set {url[:300]!r} could not be found.")
        if not marker:
            raise missing
        is_edition = base.replace("/xsct", "/sct").startswith(f"{SNOMED}/")
        system = self._system(SNOMED, base) if is_edition else self._system(base)
        kind, _, argument = query.partition("/")
        if not query:
            return {system: np.ones(len(system), bool)}
        if query == "=refset":
            return {system: system.reference_sets()}
        if kind == "=ecl":
            return {system: _constraint(system, unquote(argument))}
        named = system.listed([argument])
        if kind == "=isa" and named.any():
            return {system: system.related("<<", named)}
        if kind == "=refset" and (
            system.members(argument) is not None or (named & system.reference_sets()).any()
        ):
            return {system: system.select(f"^ {argument}")}
        raise missing

    def _rule(self, rule: _Rule, depth: int) -> Content:
        """What satisfies all of a rule's parts."""
        self._rules += 1 + len(rule.filter) + len(rule.valueSet)
        if self._rules > MAX_RULES:
            raise FhirError(
                f"A value set may have {MAX_RULES:,} rules and filters.", "too-costly", 422
            )
        parts = [self.content(self._named(url), depth + 1) for url in rule.valueSet]
        if rule.system:
            system = self._system(rule.system, rule.version)
            masks = [_filtered(system, each) for each in rule.filter]
            if codes := [each.code for each in rule.concept]:
                self.unknown += [code for code in codes if find(system, code) is None]
                masks.append(system.listed(codes))
            parts.append({system: reduce(np.logical_and, masks, np.ones(len(system), bool))})
        if not parts:
            raise FhirError("Each include or exclude needs a system or a valueSet.", "required")
        return reduce(lambda a, b: {each: a[each] & b[each] for each in a if each in b}, parts)


def _filtered(system: CodeSystem, rule: _Filter) -> Mask:
    def one() -> Mask:
        try:
            concept(system, rule.value)
        except NotFoundError as error:
            raise FhirError(f"The filter is invalid. {error}") from None
        return system.listed([rule.value])

    codes = [code.strip() for code in rule.value.split(",")]
    match rule.property, rule.op:
        case "constraint" | "expression", "=":
            return _constraint(system, rule.value)
        case "expressions", "=":
            return np.ones(len(system), bool)
        case "inactive", "=" if rule.value in ("true", "false"):
            return system.active ^ (rule.value == "true")
        case "concept" | "code", op if op in _OPERATORS:
            return system.related(_OPERATORS[op], one())
        case "concept" | "code", "is-not-a":
            return ~system.related("<<", one())
        case "concept" | "code", "descendent-leaf":
            return system.related("!!<", system.related("<", one()))
        case "concept", "in" | "not-in" if system.url == SNOMED:
            return _constraint(system, f"^ ({' OR '.join(codes)})") ^ (rule.op == "not-in")
        case "concept" | "code", "in" | "not-in" | "=":
            return system.listed(codes) ^ (rule.op == "not-in")
        case "parent" | "child", "=":
            return system.related("<!" if rule.property == "parent" else ">!", one())
        case attribute, "=" if system.url == SNOMED and (attribute + rule.value).isdecimal():
            return _constraint(system, f"* : {attribute} = {rule.value}")
    message = f"The filter '{rule.property[:50]} {rule.op[:50]}' is not supported."
    raise FhirError(message, "not-supported", 422)


def _constraint(system: CodeSystem, expression: str) -> Mask:
    try:
        return system.select(expression)
    except UnsupportedError as error:
        raise FhirError(str(error), "not-supported", 422) from None
    except MedkinError as error:
        raise FhirError(f"Invalid ECL expression '{expression[:1000]}': {error}") from None
