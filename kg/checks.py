"""Structural findings on a vocabulary: on all of it, or on what an edit can have affected."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from medkin.kg import inferences
from medkin.kg.bridge import bridge
from medkin.kg.generation import Generation
from medkin.kg.revision import uses_of
from medkin.kg.vocabularies import Vocabulary, sources_of, vocabularies
from medkin.ontology.identifiers import is_rounded_sctid
from medkin.ontology.merge import latest
from medkin.ontology.tables import IS_A
from medkin.reasoning.kernels import Mask

MONO_SETTING = "mono-hierarchies"
# A classification files each code in one place.
CLASSIFICATIONS = ("ICD10", "ICD10CM", "ICD10PCS", "ICD9CM", "ICD9PROC")

Level = Literal["error", "warning", "info"]

_ICD10 = r"[A-Z]\d[0-9A-Z](\.[0-9A-Z]{1,4})?"
_ICD9 = r"(\d{2,3}|V\d\d|E\d{3})(\.\d{1,2})?"
_CODES = {
    "UMLS": (r"C\d{7}|C[NL]\d{6,7}", "C and seven digits"),
    "SCTID": (r"[1-9]\d{5,17}", "6 to 18 digits that end in a check digit"),
    "OMIM": (r"(PS)?\d{6}(\.\d{4})?", "six digits"),
    "MESH": (r"[CDMQ]\d{6,9}|[A-Z]\d\d(\.\d{3})*", "a letter and digits"),
    "LOINC": (r"(L[A-Z])?\d{1,7}-\d", "digits, a hyphen and a check digit"),
    **dict.fromkeys(("ICD10", "ICD10CM"), (rf"{_ICD10}(-{_ICD10})?|[A-Z]\d\d\.?-", "like E11.9")),
    "ICD9CM": (rf"{_ICD9}(-{_ICD9})?", "like 250.00"),
    **dict.fromkeys(("HP", "MONDO", "GO", "UBERON"), (r"\d{7}", "seven digits")),
    **dict.fromkeys(("CHEBI", "ORPHA", "RXNORM"), (r"\d+", "digits")),
}
_CONTRADICTS = r"Disjoint|disjoint|Nothing|omplementOf|Different|different|Negative|Functional"


@dataclass(frozen=True)
class Finding:
    level: Level
    category: str
    vocabulary: str | None
    concepts: list[str]
    value: str  # what tells it from the others of its category: a code, a label or a concept
    message: str


class Checker:
    """With a `focus`, only findings that involve those concepts are certain to be given."""

    def __init__(
        self, generation: Generation, vocabulary: Vocabulary, focus: Collection[str] | None = None
    ) -> None:
        self.generation = generation
        self.vocabulary = vocabulary
        self.stated = vocabulary.stated
        self.whole = focus is None
        self.active = self.stated.concepts.filter("active")
        self.in_focus = pl.lit(True) if focus is None else pl.col("id").is_in(list(focus))
        chosen = self.stated.concepts.select(pl.col("active") & self.in_focus)
        self.chosen: Mask = chosen.to_series().to_numpy()

    def structure(self, mono: Collection[str]) -> Iterator[Finding]:
        yield from self._cycles()
        yield from self._orphans()
        yield from self._redundant_edges()
        if self.stated.name in (*CLASSIFICATIONS, *mono):
            yield from self._several_parents()

    def content(self) -> Iterator[Finding]:
        yield from self._duplicate_labels()
        yield from self._cross_references()
        yield from self._obsolete_uses()

    def unsatisfiable(self) -> Iterator[Finding]:
        if self.vocabulary is not self.stated:
            summary = json.loads((self.vocabulary.folder / inferences.SUMMARY).read_text())
        elif self._may_contradict():
            from medkin.kg.reasoners import Reasoner

            taxonomy = Reasoner().classify(inferences.ontology_of(self.stated))
            ids = dict(self.stated.concepts.select("iri", "id").iter_rows())
            summary = taxonomy.summary(lambda at: ids.get(taxonomy.iris[at], taxonomy.iris[at]))
        else:
            return
        if not summary["consistent"]:
            yield self._found("error", "unsatisfiable", [], "", "The ontology is inconsistent.")
            return
        for id in summary["unsatisfiable"]:
            message = f"{id} can have no instances. `medkin explain {id}` shows why."
            yield self._found("error", "unsatisfiable", [id], id, message)

    def _found(
        self, level: Level, category: str, concepts: list[str], value: str, message: str
    ) -> Finding:
        return Finding(level, category, self.stated.name, concepts, value, message)

    def _may_contradict(self) -> bool:
        release = self.stated.release  # no edit adds such an axiom
        if _CONTRADICTS not in release.cache:
            texts = [
                release.table("axioms").select("text"),
                release.table("triples").select(text=pl.concat_str("predicate", "object")),
            ]
            found = pl.concat(texts).select(pl.col("text").str.contains(_CONTRADICTS).any())
            release.cache[_CONTRADICTS] = found.collect().item()
        return bool(release.cache[_CONTRADICTS])

    def _cycles(self) -> Iterator[Finding]:
        if not self.whole:  # the editor refuses them
            return
        is_a = self.stated.is_a
        loops = is_a.items[is_a.items == is_a.owners()][:, None]
        for cycle in [*self.stated.hierarchy.cycles(), *loops]:
            ids = self.stated.ids[cycle].to_list()
            message = f"An is-a cycle, whose concepts count as one: {listed(ids)}."
            yield self._found("error", "cycle", ids, ids[0], message)

    def _orphans(self) -> Iterator[Finding]:
        hierarchy, name = self.stated.hierarchy, self.stated.name
        roots = np.flatnonzero(hierarchy.depth == 1)
        if len(roots) == 1 or 2 * len(roots) > max(len(hierarchy), 100):  # a flat list of codes
            return
        tops = self.stated.ids[hierarchy.concept[roots[hierarchy.descendants[roots] > 1]]]
        if len(tops) > 1 and name not in CLASSIFICATIONS:
            ids = sorted(tops)
            message = f"{len(ids)} concepts with children have no parent: {listed(ids)}."
            yield self._found("warning", "several-roots", ids, name, message)
        for id in sorted(
            self.stated.ids[hierarchy.concept[roots[hierarchy.descendants[roots] == 1]]]
        ):
            yield self._found("warning", "orphan", [id], id, f"{id} has no parent and no child.")

    def _redundant_edges(self) -> Iterator[Finding]:
        hierarchy = self.stated.hierarchy
        below = hierarchy.below(hierarchy.node[self.chosen])
        nodes = np.flatnonzero(below & (hierarchy.parents.sizes() > 1))
        parents = hierarchy.parents.take(nodes)
        child, above = nodes[parents.owners()], hierarchy.ancestors.take(parents.items)
        edge = above.owners()
        proper = above.items != parents.items[edge]
        implied = pl.DataFrame(
            {"child": child[edge], "parent": above.items, "via": parents.items[edge]}
        ).filter(proper)
        edges = pl.DataFrame({"child": child, "parent": parents.items})
        found = implied.join(edges, on=edges.columns, how="semi").sort(pl.all())
        for row in found.unique(edges.columns, keep="first", maintain_order=True).iter_rows():
            id, parent, via = (self.stated.id_of(node) or "" for node in row)
            message = f"{id} is under {parent} anyway, through {via}."
            yield self._found("warning", "redundant-is-a", [id, parent], f"{id} {parent}", message)

    def _several_parents(self) -> Iterator[Finding]:
        is_a, ids = self.stated.is_a, self.stated.ids
        for number in np.flatnonzero(self.chosen & (is_a.sizes() > 1)).tolist():
            id, parents = ids[number], ids[is_a.of(number)].to_list()
            message = f"{id} has several parents in a mono-hierarchy: {listed(parents)}."
            yield self._found("error", "several-parents", [id, *parents], id, message)

    def _duplicate_labels(self) -> Iterator[Finding]:
        name = pl.col("label").str.to_lowercase().str.strip_chars()
        rows = self.active.select("id", name=name)
        rows = rows.filter(pl.col("name").is_in(rows.filter(self.in_focus)["name"].implode()))
        rows = rows.filter(pl.col("name").is_duplicated())
        if rows.is_empty():
            return
        # SNOMED CT repeats preferred terms by design, and tells them apart by their full names.
        full = self.stated.table("terms").filter(
            "active", pl.col("concept").is_in(rows["id"].implode()), kind="full-name"
        )
        full = full.group_by(id="concept").agg(pl.min("text"))
        rows = rows.join(full.collect(), on="id", how="left")
        same = pl.col("text").has_nulls() | pl.col("text").is_duplicated()
        groups = rows.group_by("name").agg(pl.col("id").filter(same).sort()).sort("name")
        # A classification's title is read with those above it, so many repeat.
        level: Level = "info" if self.stated.name in CLASSIFICATIONS else "error"
        for label, ids in groups.filter(pl.col("id").list.len() > 1).iter_rows():
            message = f"The label {label!r} is on {listed(ids)}."
            yield self._found(level, "duplicate-label", ids, label, message)

    def _cross_references(self) -> Iterator[Finding]:
        links = bridge(self.generation).links.table.filter(~pl.col("reversed"))
        links = links.rename({"subject": "id"})
        codes = links.filter(self.in_focus)["object"].implode()
        links = links.filter(pl.col("object").is_in(codes))
        links = links.join(self.active, on="id", how="semi").sort("object", "id")
        holders = pl.col("id").unique(maintain_order=True)
        by_code = links.group_by("object", maintain_order=True)
        for code, ids in by_code.agg(holders).iter_rows():
            if cause := _malformed(code):
                message = f"{code!r} on {listed(ids)} is malformed: {cause}."
                yield self._found("error", "malformed-code", ids, code, message)
        relation = pl.col("relation")
        sharing = by_code.agg(
            exact=pl.col("id").filter(relation == "exact").unique().sort(),
            any=pl.col("id").filter(relation.is_in(["exact", "xref"])).unique().sort(),
        )
        for code, exact, ids in sharing.filter(pl.col("any").list.len() > 1).iter_rows():
            if len(exact) > 1:
                message = f"{code} is the exact match of {listed(exact)}."
                yield self._found("error", "duplicate-code", exact, code, message)
            else:
                message = f"{code} is on {listed(ids)}."
                yield self._found("warning", "duplicate-code", ids, code, message)
        for other in vocabularies(self.generation).values():
            retired = other.concepts.filter(~pl.col("active"))
            for id, code in (
                links.join(retired, left_on="object", right_on="id", how="semi")
                .select("id", "object")
                .unique()
                .sort(pl.all())
                .iter_rows()
            ):
                message = f"{id} is mapped to {code}, which is obsolete."
                yield self._found("warning", "obsolete-use", [id, code], f"{id} {code}", message)

    def _obsolete_uses(self) -> Iterator[Finding]:
        loaded = [each.stated for each in vocabularies(self.generation).values()]
        gone = pl.concat(each.concepts.filter(~pl.col("active"), self.in_focus) for each in loaded)
        if gone.is_empty():
            return
        own = self.stated.concepts.filter(~pl.col("active"))["id"].implode()
        uses = uses_of(self.stated, gone.unique("id"))
        uses = pl.concat([uses, self._retired_parents(own)]).unique() if self.whole else uses
        uses = uses.filter(~pl.col("subject").is_in(own).fill_null(False))
        for user, id, mine in (
            uses.sort(pl.all()).with_columns(mine=pl.col("object").is_in(own)).iter_rows()
        ):
            message = f"{user or 'An axiom'} uses {id}, which is obsolete."
            ids = [user, id] if user else [id]
            # Another vocabulary's edges are for its own curators to mend.
            level: Level = "error" if mine else "warning"
            yield self._found(level, "obsolete-use", ids, " ".join(ids), message)

    def _retired_parents(self, retired: pl.Series) -> pl.DataFrame:
        """From the sources, since no hierarchy keeps such edges. Edited children are excused."""
        sources = sources_of(self.generation, self.stated.name)
        was_retired = self.stated.release.concepts.filter(~pl.col("active"))["id"].implode()
        target = pl.col("object")
        rows = [
            each.filter(
                target.is_in(retired),
                target.is_in(was_retired),
                predicate=IS_A,
                vocabulary=self.stated.name,
            )
            for each in self.generation.scan("relations", sources)
        ]
        if not rows:
            return pl.DataFrame(schema={"subject": pl.String, "object": pl.String})
        edges = latest(pl.concat(rows).collect(), "component").filter("active")
        if self.stated.base is not None:
            edges = edges.filter(~pl.col("subject").is_in(self.stated.own["id"].implode()))
        return edges.select("subject", "object")


def _malformed(code: str) -> str | None:
    system, _, local = code.partition(":")
    if not local or re.search(r"\s", system) or not system:
        return "a code is a prefix, a colon and an id"
    pattern, form = _CODES.get(system, (".*", ""))
    if not re.fullmatch(pattern, local, re.ASCII | re.DOTALL) or (
        system == "SCTID" and is_rounded_sctid(local)
    ):
        return f"a code of {system} is {form}"
    return None


def listed(ids: list[str]) -> str:
    return ", ".join(ids[:10]) + (f" and {len(ids) - 10:,} more" if len(ids) > 10 else "")


def added(before: list[Finding], after: list[Finding]) -> list[Finding]:
    """The findings that are new, or that now involve more concepts."""

    def key(each: Finding) -> tuple[str | None, ...]:
        return each.level, each.category, each.vocabulary, each.value

    sizes = {key(each): len(each.concepts) for each in before}
    return [each for each in after if len(each.concepts) > sizes.get(key(each), -1)]
