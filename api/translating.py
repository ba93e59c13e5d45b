"""Translating a code of one code system into others."""

import json
from typing import NamedTuple

import polars as pl

from medkin.code_systems import SNOMED, CodeSystems, Coding, prefix_for
from medkin.concepts import routes_to
from medkin.ontology.errors import NotFoundError
from medkin.ontology.identifiers import curie
from medkin.ontology.readers.rf2_maps import ASSOCIATIONS, TARGETS


class Translation(NamedTuple):
    coding: Coding
    relation: str  # as `map` gives it, or replaced-by or consider
    condition: str | None


def by_mappings(systems: CodeSystems, url: str, code: str, target: str | None) -> list[Translation]:
    """A code's routes into another system, or else the mappings that leave it."""
    names = systems.names
    id = curie(names.prefix(prefix_for(url)), code)
    within = f"{names.prefix(prefix_for(target))}:" if target else ""
    links = names.bridge.links.leaving(id)
    if not links and not names.home(id):
        return []
    if id.startswith(within):
        wanted = (link for link in links if link.object.startswith(within))
        return [Translation(systems.coding(x.object), x.relation, x.condition) for x in wanted]
    found = []
    for route in routes_to(names, id, within[:-1]):
        conditions = "; ".join(link.condition for link in route.links if link.condition)
        found.append(Translation(systems.coding(route.target), route.relation, conditions or None))
    return found


def by_reference_set(
    systems: CodeSystems, refset: str, url: str, code: str, reverse: bool
) -> list[Translation]:
    """What one of SNOMED CT's association or ICD map reference sets says of a code."""
    snomed, other = systems.get(SNOMED), TARGETS.get(refset, "SCTID")
    rows = snomed.members(refset)
    names = [] if rows is None else json.loads(rows["fields"][0])
    wanted = "maptarget" if refset in TARGETS else "targetcomponentid"
    field = next((name for name in names if name.lower() == wanted), None)
    if rows is None or field is None:
        if refset in ASSOCIATIONS:
            return []
        raise NotFoundError(f"{refset[:30]!r} is no loaded association or ICD map reference set.")
    if prefix_for(url) != (other if reverse else "SCTID"):
        return []
    target = pl.col("fields").str.json_path_match(f"$.{field}")
    rows = rows.filter(target == code if reverse else pl.col("member") == f"SCTID:{code}")
    usual = "related" if other == "SCTID" else "narrow" if reverse else "broad"
    found = []
    for member, text in rows.filter(target != "").select("member", "fields").iter_rows():
        fields = {name.lower(): value for name, value in json.loads(text).items()}
        rule = fields.get("maprule") or "TRUE"
        condition = None if rule.upper() == "TRUE" else rule
        relation = "conditional" if condition else ASSOCIATIONS.get(refset, ("", usual))[1]
        id = member if reverse else curie(other, fields[wanted])
        found.append(Translation(systems.coding(id), relation, condition))
    return found
