"""Relevance judgements: TREC's lines of topic, 0, trial and grade, or a table with a header."""

import re
from collections.abc import Iterator
from pathlib import Path

from medkin.ontology.errors import FileError
from medkin.ontology.files import File, unpack

Judgements = dict[str, dict[str, int]]

_COLUMNS = {
    "topic": "topic|topic_id|query|query_id|qid|patient|patient_id|note_id",
    "trial": "trial|trial_id|nct_id|corpus_id|doc_id|docno|document",
    "grade": "grade|relevance|score|label",
}
_NEEDS = "needs a topic, 0, a trial and a whole-number grade."


def read_qrels(qrels: str | Path) -> Judgements:
    """Each topic's trials and their grades, from a file or its text. A negative grade is 0."""
    if isinstance(qrels, str):
        return _read([File.of("qrels.txt", qrels.encode(errors="replace"))], "The qrels")
    with unpack(qrels.expanduser()) as files:
        return _read(files, qrels)


def _read(files: list[File], name: object) -> Judgements:
    judgements: Judgements = {}
    for file in files:
        for line, topic, trial, written in _rows(file):
            if not (topic and trial and re.fullmatch(r"-?\d{1,3}([.,]0+)?", written or "")):
                raise FileError(file, _NEEDS, line)
            grade = max(0, int(re.split("[.,]", written)[0]))
            if judgements.setdefault(topic, {}).setdefault(trial.upper(), grade) != grade:
                raise FileError(file, "gives this topic and trial a second grade. Keep one.", line)
    if not judgements:
        raise FileError(name, f"has no judgement. Each line {_NEEDS}")
    return judgements


def _rows(file: File) -> Iterator[tuple[int, str, str, str]]:
    from medkin.ontology.sheets import peek

    if sheets := peek(file, *_COLUMNS.values()):
        for sheet in sheets:
            yield from sheet.read(**_COLUMNS).frame.select("line", *_COLUMNS).iter_rows()  # type: ignore[arg-type]
        return
    for line, row in enumerate(file.text().splitlines(), 1):
        cells = re.findall(r"[^\s,;|\"]+", row)
        # A line with no digit is a title or a header, and cannot be a judgement.
        if re.search(r"\d", row) and not cells[0].startswith("#"):
            if len(cells) not in (3, 4):
                raise FileError(file, _NEEDS, line)
            yield line, cells[0], cells[-2], cells[-1]
