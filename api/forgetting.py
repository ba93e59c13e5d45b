"""Erasing patients from a workspace."""

from collections.abc import Iterable
from dataclasses import dataclass

from medkin.kg import erasure
from medkin.kg.cohorts import find_patient
from medkin.kg.generation import Generation
from medkin.kg.storage import Storage
from medkin.ontology.errors import InputError, NotFoundError
from medkin.results import Result


@dataclass(frozen=True)
class Forgotten(Result):
    patients: int
    cohorts: list[str]
    already_forgotten: int
    measures: list[str]  # learned from these patients, and so erased with them


def forget(ws: Storage, *patients: str | Iterable[str]) -> Forgotten:
    """Erase patients from every file of the workspace, all of them or none.

    Later loads of their cohort leave them out. Your own files, exports and backups are not touched.
    """
    given = _distinct(patients)
    with ws.write(erase=True) as draft:
        measures = {name for name in draft.manifest.kept if name.startswith("measure/")}
        found = _find(draft.base, given)
        for cohort in dict.fromkeys(cohort for cohort, _ in found):
            erasure.remember(draft, cohort, (id for name, id in found if name == cohort))
        erased = erasure.erase_forgotten(draft)
    lost = sorted(name.removeprefix("measure/") for name in measures - set(draft.manifest.kept))
    return Forgotten(len(set(found)), sorted(erased), len(given) - len(found), lost)


def readmit(ws: Storage, *patients: str | Iterable[str]) -> None:
    """Let forgotten patients, each written `cohort/id`, be loaded again. Nothing is restored."""
    with ws.write() as draft:
        for text in _distinct(patients):
            cohort, _, id = text.partition("/")
            if not erasure.is_forgotten(draft, cohort, id):
                raise NotFoundError(f"{text[:200]!r} is not forgotten. Write cohort/id.")
            erasure.readmit(draft, cohort, id)


def _distinct(patients: Iterable[str | Iterable[str]]) -> list[str]:
    given = [text for each in patients for text in ([each] if isinstance(each, str) else each)]
    if not given:
        raise InputError("Name at least one patient.")
    return list(dict.fromkeys(given))


def _find(generation: Generation, given: list[str]) -> list[tuple[str, str]]:
    """The cohort and id of each, but for those who are forgotten already."""
    found = []
    for text in given:
        try:
            patient = find_patient(generation, text)
        except NotFoundError:
            cohort, _, id = text.partition("/")
            spellings = (cohort, id), (None, text)
            if not any(erasure.is_forgotten(generation, *each) for each in spellings):
                raise
        else:
            found.append((patient.cohort.name, patient.id))
    return found
