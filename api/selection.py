"""Choosing patients: by cohort name, by concept, by ECL or by a SPARQL query."""

import re
from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import polars as pl
import pyoxigraph as ox

from medkin.constraints import codes_selected, is_constraint
from medkin.kg.catalog import catalog
from medkin.kg.cohorts import Cohort, cohorts
from medkin.kg.generation import Generation
from medkin.kg.sparql import Answer
from medkin.ontology.errors import InputError, NotFoundError
from medkin.reasoning.kernels import Mask

# Text is a cohort's name, a concept or a query, and never a file. A Path is a query's file.
Limit = str | Path
Limits = Limit | Sequence[Limit] | None
Selection = dict[Cohort, Mask]


def select(generation: Generation, limits: Limits = None) -> Selection:
    """The patients in any of the named cohorts who meet every other limit.

    With no name, every cohort is searched. A cohort in which nobody is chosen is left out.
    """
    loaded = cohorts(generation)
    if not loaded:
        raise NotFoundError("No patients are loaded. Load some, or try `medkin demo`.")
    given = as_list(limits)
    named = [cohort for name, cohort in loaded.items() if name in given]
    chosen = {cohort: np.ones(len(cohort), bool) for cohort in named or loaded.values()}
    for limit in given:
        if is_query(limit):
            found = _by_query(generation, limit, list(chosen))
        elif limit not in loaded:
            found = _by_concept(generation, str(limit), list(chosen))
        else:
            continue
        chosen = {cohort: mask & found[cohort] for cohort, mask in chosen.items()}
    return {cohort: mask for cohort, mask in chosen.items() if mask.any()}


def as_list(limits: Limits) -> list[Limit]:
    return [limits] if isinstance(limits, str | Path) else list(limits or ())


def is_query(limit: Limit) -> bool:
    return isinstance(limit, Path) or bool(re.search(r"(?is)\bselect\b.*\{", limit[:10_000]))


def selected_ids(generation: Generation, query: Limit, kind: str) -> list[str]:
    """The patients or trials in the query's ?patient or ?trial, or else in its first column."""
    from medkin.queries import parse
    from medkin.querying import evaluate, find_query

    chosen = find_query(query) if isinstance(query, Path) else parse("query", query)
    iris, _ = evaluate(generation, chosen, {}, partial(_column, kind))
    stem = f"urn:medkin:{kind}:"
    if not all(iri.startswith(stem) for iri in iris):
        raise InputError(f"The query must give {kind}s as ?{kind}, or in its first column.")
    return [iri.removeprefix(stem) for iri in iris]


def codes_under(
    generation: Generation, codes: Sequence[str | None], concepts: Collection[str]
) -> Mask:
    """Which codes are one of `concepts`, lie under one, or entail one through mappings."""
    names = catalog(generation)
    found = np.array([code in concepts for code in codes], bool)
    for vocabulary in names.vocabularies.values():
        tops = [node for node in map(vocabulary.node, concepts) if node >= 0]
        if not tops:
            continue
        below = np.append(vocabulary.hierarchy.below(np.array(tops)), False)
        foreign = [code for code in codes if code and vocabulary.node(code) < 0]
        entailed = {code: list(names.bridge.entailed(code)) for code in foreign}
        for at, code in enumerate(codes):
            if code:
                found[at] |= any(below[vocabulary.node(id)] for id in entailed.get(code, [code]))
    return found


def _by_concept(generation: Generation, text: str, among: list[Cohort]) -> Selection:
    if is_constraint(text):
        return _having(among, lambda codes: codes_selected(generation, codes, text))
    try:
        concepts = {catalog(generation).identify(text)}
    except NotFoundError as error:
        raise NotFoundError(
            f"{text[:200]!r} is no cohort, known concept, ECL or SELECT query. "
            f"Cohorts: {', '.join(cohorts(generation))}.",
            error.suggestions,
        ) from None
    if not catalog(generation).home(*concepts):  # a cross-reference, such as a CUI
        concepts |= set(catalog(generation).referring(*concepts))
    return _having(among, lambda codes: codes_under(generation, codes, concepts))


def _having(among: list[Cohort], fit: Callable[[list[str | None]], Mask]) -> Selection:
    chosen = {}
    for cohort in among:
        fitting = np.flatnonzero(fit(cohort.codes["concept"].to_list()))
        facts = cohort.facts().filter(
            pl.col("coding").is_in(fitting.tolist()),
            pl.col("assertion") == "present",
            pl.col("kind") != "allergy",  # an allergy to penicillin is not penicillin
        )
        chosen[cohort] = np.zeros(len(cohort), bool)
        chosen[cohort][facts.select("number").collect()["number"].to_numpy()] = True
    return chosen


def _by_query(generation: Generation, query: Limit, among: list[Cohort]) -> Selection:
    ids: dict[str, list[str]] = {}
    for name, _, id in (each.partition("/") for each in selected_ids(generation, query, "patient")):
        ids.setdefault(unquote(name), []).append(unquote(id))
    return {c: c.patients["id"].is_in(ids.get(c.name, [])).to_numpy() for c in among}


def _column(kind: str, answer: Answer) -> list[str]:
    if not isinstance(answer, ox.QuerySolutions) or not answer.variables:
        raise InputError(f"The query must SELECT {kind}s.")
    name = kind if ox.Variable(kind) in answer.variables else 0
    return [str(term.value) for row in answer if (term := row[name]) is not None]
