"""The journal of change sets: one JSON object a line, only ever added to."""

import json
from dataclasses import asdict, dataclass, fields
from pathlib import Path

from medkin.kg.generation import Draft, Generation

KEPT, FILE = "journal", "journal.jsonl"


@dataclass(frozen=True)
class ChangeSet:
    id: int
    time: str  # ISO 8601, in UTC
    author: str
    reason: str | None
    statements: list[str]  # in the edit language, with every name resolved
    undoes: int | None = None


def read_journal(generation: Generation) -> list[ChangeSet]:
    if KEPT not in generation.manifest.kept:
        return []
    with (generation.kept(KEPT) / FILE).open(encoding="utf-8") as file:
        entries = [json.loads(line) for line in file]
    return [ChangeSet(*(entry[each.name] for each in fields(ChangeSet))) for entry in entries]


def write_journal(draft: Draft, journal: list[ChangeSet]) -> None:
    def write(folder: Path) -> None:
        lines = (json.dumps(asdict(each), ensure_ascii=False) + "\n" for each in journal)
        (folder / FILE).write_text("".join(lines), encoding="utf-8")

    draft.manifest.kept[KEPT] = draft.keep(write)


def undone_by(journal: list[ChangeSet]) -> dict[int, int]:
    """Each change set that is not in force, with the one that undid it. Undoing an undo redoes."""
    undone: dict[int, int] = {}
    for each in reversed(journal):
        if each.undoes is not None and each.id not in undone:
            undone[each.undoes] = each.id
    return undone
