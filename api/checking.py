"""Checking the ontologies, and the rules that a workspace holds its edits to."""

import logging
import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from medkin.kg.catalog import catalog
from medkin.kg.checks import CLASSIFICATIONS, MONO_SETTING, Checker, added
from medkin.kg.checks import Finding as Finding
from medkin.kg.edit_layer import lapses
from medkin.kg.generation import Generation
from medkin.kg.storage import Storage
from medkin.kg.vocabularies import vocabularies
from medkin.ontology.errors import NotFoundError
from medkin.ontology.files import File
from medkin.results import Result, Rows

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
Names = str | Iterable[str]

_LEVELS = ("error", "warning", "info")
_SHAPES, _FILE = "shapes/", "shapes.ttl"

log = logging.getLogger("medkin")


@dataclass(frozen=True)
class Rules(Result):
    """What every check and edit is held to, beyond medkin's own checks."""

    shapes: list[str]
    mono_hierarchies: list[str]


def check(
    ws: Storage, vocabulary: str | None = None, *, shapes: Paths = (), mono_hierarchy: Names = ()
) -> Rows[Finding]:
    """Structural and SHACL findings, errors first, on every vocabulary or on one.

    `shapes` are further SHACL files, and `mono_hierarchy` names vocabularies in which a concept
    may have one parent. Both hold for this check alone; `rules` keeps them.
    """
    from medkin.kg.shapes import by_own_shapes, by_shapes

    generation = ws.current()
    names = catalog(generation)
    if not names.vocabularies:
        raise NotFoundError("There is no ontology to check. Load one, such as `medkin load hpo`.")
    chosen = [names.vocabulary(vocabulary)] if vocabulary else list(names.vocabularies.values())
    mono = [*_mono(generation), *(names.vocabulary(name).name for name in _listed(mono_hierarchy))]
    users = _kept_shapes(generation) | _read(shapes)
    found = by_shapes(generation, users) if users else []
    for each in chosen:
        log.info("Checking %s", each.name)
        checker = Checker(generation, each)
        found += [*checker.structure(mono), *checker.content(), *checker.unsatisfiable()]
    found += by_own_shapes(generation)
    found = [each for each in found if not vocabulary or each.vocabulary == chosen[0].name]
    found += [
        Finding("warning", "lapsed-edit", None, [], each.statement, str(each))
        for each in lapses(generation)
        if not each.holds
    ]
    found.sort(key=lambda each: (_LEVELS.index(each.level), each.category))
    return Rows(found, columns=Finding.__annotations__)


def rules(
    ws: Storage, *, shapes: Paths = (), mono_hierarchy: Names = (), drop: Names = ()
) -> Rules:
    """List the rules, after keeping any SHACL files and mono-hierarchies, or dropping some."""
    texts, declared, dropped = _read(shapes), _listed(mono_hierarchy), _listed(drop)
    if texts or declared or dropped:
        from medkin.kg.shapes import try_shapes

        for name, text in texts.items():
            try_shapes(name, text)
        declared = [catalog(ws.current()).vocabulary(name).name for name in declared]
        with ws.write() as draft:
            mono = {*_mono(draft), *declared}
            for name in dropped:
                if not draft.manifest.kept.pop(_SHAPES + name, None) and name not in mono:
                    raise NotFoundError(
                        f"No rule is named {name!r}.", [*_kept_shapes(draft), *mono]
                    )
            draft.manifest.settings[MONO_SETTING] = sorted(mono - set(dropped))
            for name, text in texts.items():
                draft.manifest.kept[_SHAPES + name] = draft.keep(partial(_write, text))
    generation = ws.current()
    by_nature = set(CLASSIFICATIONS) & vocabularies(generation).keys()
    return Rules(list(_kept_shapes(generation)), sorted({*_mono(generation), *by_nature}))


def new_findings(before: Generation, after: Generation, changed: list[str]) -> list[Finding]:
    """What edits of the `changed` concepts and codes would add to `check`."""
    old, new = vocabularies(before), vocabularies(after)
    users = _kept_shapes(after)

    def findings(generation: Generation) -> list[Finding]:
        found: list[Finding] = []
        for name, vocabulary in vocabularies(generation).items():
            checker = Checker(generation, vocabulary, changed)
            found += checker.content()
            if old[name].stated.structure != new[name].stated.structure:
                found += checker.structure(_mono(after))
            if old[name].stated.logic != new[name].stated.logic:
                found += checker.unsatisfiable()
        if users and (focus := _with_neighbours(before, after, changed)):
            from medkin.kg.shapes import by_shapes

            found += by_shapes(generation, users, focus)
        return found

    found = findings(after)
    return added(findings(before), found) if found else []


def _with_neighbours(before: Generation, after: Generation, ids: list[str]) -> list[str]:
    iris: set[str] = set()
    for vocabulary in [*vocabularies(before).values(), *vocabularies(after).values()]:
        own, is_a = vocabulary.ids.is_in(ids).to_numpy(), vocabulary.is_a
        child, parent = is_a.owners(), is_a.items
        near = np.concatenate((np.flatnonzero(own), parent[own[child]], child[own[parent]]))
        iris.update(vocabulary.iris[near])
    return sorted(iris)


def _mono(generation: Generation) -> list[str]:
    return list(generation.manifest.settings.get(MONO_SETTING, []))


def _kept_shapes(generation: Generation) -> dict[str, str]:
    return {
        name.removeprefix(_SHAPES): (generation.kept(name) / _FILE).read_text("utf-8")
        for name in sorted(generation.manifest.kept)
        if name.startswith(_SHAPES)
    }


def _write(text: str, folder: Path) -> None:
    (folder / _FILE).write_text(text, "utf-8")


def _read(shapes: Paths) -> dict[str, str]:
    paths = [shapes] if isinstance(shapes, str | os.PathLike) else shapes
    texts: dict[str, str] = {}
    for path in (Path(each).expanduser() for each in paths):
        texts[str(path) if path.name in texts else path.name] = File.at(path).text()
    return texts


def _listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)
