"""Rankings of trials against relevance judgements in TREC's qrels format."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from medkin.kg.generation import Generation
from medkin.kg.storage import Storage
from medkin.kg.trials import trials
from medkin.matching import panels_of
from medkin.ontology.errors import InputError
from medkin.qrels import Judgements, read_qrels
from medkin.reasoning.kernels import Floats, Ints
from medkin.results import Rows, check_count
from medkin.selection import Limits

if TYPE_CHECKING:
    from medkin.kg.panels import Panel


@dataclass(frozen=True)
class RankingQuality:
    method: str
    topics: int
    k: int
    precision: float  # at k
    map: float
    ndcg: float  # at k
    # Of a topic's pairs of a grade 2 and a grade 1 trial, the share in that order.
    eligible_above_excluded: float | None


def evaluate_matching(
    ws: Storage,
    qrels: str | Path,
    *,
    notes: Path | dict[str, str] | None = None,
    cohort: Limits = None,
    methods: Sequence[str] = ("hybrid",),
    k: int = 10,
    relevant: int | None = None,
    least_judged: int = 1,
    xi: float = 0.6,
    model: str | os.PathLike[str] | None = None,
) -> Rows[RankingQuality]:
    """P@k, mAP and nDCG@k over each topic's judged trials. `qrels` is its text, or a Path.

    A topic is one of `notes`, or else a loaded patient. It counts if it has `least_judged` judged
    trials and one of grade `relevant`, by default the highest.
    """
    from medkin.kg.panels import note_panel
    from medkin.trial_scores import Method, scores

    generation, judgements = ws.current(), read_qrels(qrels)
    check_count(k)
    if notes is None:
        panels = [
            (panel, panel.people["id"].to_list()) for panel in panels_of(generation, cohort, None)
        ]
    else:
        texts = _read_notes(notes, ws.path) if isinstance(notes, Path) else notes
        judged = [id for id in texts if id in judgements]
        panels = [(note_panel(generation, [texts[id] for id in judged]), judged)] if judged else []
    relevant = relevant or max(
        1, *(grade for each in judgements.values() for grade in each.values())
    )
    topics = list(_topics(generation, panels, judgements, relevant, least_judged))
    if not topics:
        raise InputError(
            f"No topic is a note or a loaded patient with {least_judged} judged trials loaded and "
            f"one of grade {relevant}. Load the trials, and give the topics as notes."
        )
    results = []
    for name in methods:
        ranked = []
        for panel, _ in panels:
            mine = {row: (judged, grades) for each, row, judged, grades in topics if each is panel}
            blocks = (
                scores(
                    generation,
                    panel,
                    np.arange(len(trials(generation))),
                    Method(name, xi, None, model),
                )
                if mine
                else ()
            )
            for first, block in blocks:
                ranked += [
                    (block[row - first, mine[row][0]], mine[row][1])
                    for row in mine
                    if first <= row < first + len(block)
                ]
        results.append(quality(name, ranked, k, relevant))
    warnings = []
    if left := len(judgements) - len(topics):
        warnings.append(
            f"{left:,} of {len(judgements):,} topics are left out: they have no note or patient, "
            f"fewer than {least_judged} judged trials, or none of grade {relevant}."
        )
    ids = set(trials(generation).records["id"])
    if missing := len({id for each in judgements.values() for id in each} - ids):
        warnings.append(f"{missing:,} of the judged trials are not loaded, and are left out.")
    return Rows(results, warnings)


def quality(
    method: str, topics: list[tuple[Floats, Ints]], k: int, relevant: int
) -> RankingQuality:
    """From the scores and the grades of each topic's judged trials."""
    from medkin.numeric import retrieval

    ranked = [grades[retrieval.best_first(score[None], len(score))[0]] for score, grades in topics]
    right, pairs = np.sum(
        [
            retrieval.ordered_pairs(s, np.flatnonzero(g == 2), np.flatnonzero(g == 1))
            for s, g in topics
        ],
        axis=0,
    )
    return RankingQuality(
        method,
        len(topics),
        k,
        float(np.mean([retrieval.precision(grades >= relevant, k) for grades in ranked])),
        float(np.mean([retrieval.average_precision(grades >= relevant) for grades in ranked])),
        float(np.mean([retrieval.ndcg(grades, k) for grades in ranked])),
        float(right / pairs) if pairs else None,
    )


def _read_notes(path: Path, scratch: Path) -> dict[str, str]:
    import polars as pl

    from medkin.kg.readers import plain
    from medkin.ontology.files import unpack

    with unpack(path.expanduser(), scratch) as files:
        notes = plain.read(files).notes
    joined = notes.group_by("patient", maintain_order=True).agg(pl.col("text").str.join("\n\n"))
    return dict(joined.iter_rows())


def _topics(
    generation: Generation,
    panels: list[tuple["Panel", list[str]]],
    judgements: Judgements,
    relevant: int,
    least: int,
) -> Iterator[tuple["Panel", int, Ints, Ints]]:
    numbers = {id.upper(): at for at, id in enumerate(trials(generation).records["id"])}
    seen = set()
    for panel, ids in panels:
        for row, id in enumerate(ids):
            if id in judgements and id in seen:
                raise InputError("Several cohorts have a topic's id. Name the cohort.")
            seen.add(id)
            judged = sorted(
                (numbers[trial], grade)
                for trial, grade in judgements.get(id, {}).items()
                if trial in numbers
            )
            if len(judged) >= least and any(grade >= relevant for _, grade in judged):
                chosen, grades = np.array(judged).T
                yield panel, row, chosen, grades
