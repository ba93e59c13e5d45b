"""Both papers' studies on a labelled cohort."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from medkin.kg.generation import Generation
from medkin.kg.storage import Storage
from medkin.numeric import report as reports
from medkin.ontology.errors import FileError, InputError
from medkin.ontology.files import replacing
from medkin.reasoning.kernels import Floats, Ints
from medkin.results import Result, warn
from medkin.saved_measures import is_learned, open_measure
from medkin.selection import Limits

if TYPE_CHECKING:
    from medkin.numeric.learned import LearnedSimilarity
    from medkin.patient_datasets import Dataset

MAX_PATIENTS = 10_000

log = logging.getLogger("medkin")


@dataclass
class Evaluation(reports.Evaluation, Result):
    """Both studies' tables."""


def evaluate(
    ws: Storage,
    label: str,
    *,
    cohort: Limits = None,
    group: str | None = None,
    measures: Sequence[str] = (),
    folds: int = 10,
    exclude: Sequence[str] = (),
    keep: Sequence[str] = (),
    vocabulary: str | None = None,
    sample: int = MAX_PATIENTS,
    report: str | os.PathLike[str] | None = None,
    html: bool = False,
) -> Evaluation:
    """How well measures and models tell the values of the column `label` apart.

    No fold splits a value of `group`, which is `paper` where there is one, or "none". `measures`
    are set measures, and at most one saved measure for the learning curves. The HTML report is
    written to `report`, and with `html` it is also in the result.
    """
    from medkin.numeric import learning_study
    from medkin.numeric.folds import splits, tested
    from medkin.numeric.measure_study import PAPER_MEASURES
    from medkin.patient_datasets import dataset_of

    generation, target = ws.current(), Path(report).expanduser() if report else None
    if target and (target.is_dir() or not os.access(target.parent, os.W_OK)):
        raise FileError(target, "cannot be written. Name a file in a folder that you can write to.")
    if not (2 <= folds <= 100 and 4 <= sample <= MAX_PATIENTS):
        raise InputError(f"Choose from 2 to 100 folds, and a sample of 4 to {MAX_PATIENTS:,}.")
    named = list(dict.fromkeys([measures] if isinstance(measures, str) else measures))
    saved = [measure for measure in named if is_learned(generation, measure)]
    if saved[1:]:
        raise InputError("Evaluate one saved measure at a time.")
    data = dataset_of(generation, label, cohort, group, exclude, keep, vocabulary, sample)
    names, labels = np.unique(data.y, return_inverse=True)
    parts = splits(labels, data.groups, folds)
    if not parts:
        others = (
            f"in another {data.group}. Try --group none" if data.group else "of another patient"
        )
        raise InputError(
            f"Nothing can be evaluated: no patient's {data.label} is also that {others}."
        )
    cohorts = ", ".join(data.patients.table["cohort"].unique(maintain_order=True))
    result = Evaluation(
        cohorts, data.label, data.group, data.layout.vocabulary, len(labels), len(names), len(parts)
    )
    result.warnings += data.warnings
    if unseen := len(labels) - len(tested(parts)):
        result.warnings.append(
            f"{unseen:,} patient(s) have a label that no other fold has. No model could get them "
            f"right, so predictions are scored on the other {len(labels) - unseen:,}."
        )

    result.models = learning_study.compare_models(data.X, labels, data.groups, parts)
    sets = [each for each in named if each not in saved] or ["bma-lin", *PAPER_MEASURES]
    figures = _study_measures(result, data, labels, sets, folds, drawn=bool(target or html))
    try:
        learner, scored = _learner(generation, data, saved[0] if saved else None)
        result.curves, tests, queries = learning_study.learning_curves(
            data.X, labels, data.groups, parts, learner, scored
        )
    except InputError as error:
        if saved:
            raise
        result.warnings.append(f"There are no learning curves. {error}")
    else:
        result.learned = f"the scores of {saved[0]}" if scored else f"{data.label}, in each fold"
        result.tests += tests
        if queries < len(tested(parts)):
            result.warnings.append(f"The learning curves are for {queries:,} random patients.")

    page = reports.render(result, figures) if target or html else None
    if target and page:
        with replacing(target) as staged:
            staged.write_text(page, "utf-8")
    result.report, result.html = str(target) if target else None, page if html else None
    for message in result.warnings:
        warn(message)
    return result


def _study_measures(
    result: Evaluation, data: "Dataset", labels: Ints, measures: list[str], folds: int, drawn: bool
) -> str:
    """Fill in the neurology paper's tables, and give the figures of the first measure."""
    from medkin.numeric import set_measures
    from medkin.numeric.folds import splits
    from medkin.numeric.measure_study import study_measures

    rows, names = np.flatnonzero(data.X.present.scorable), np.unique(data.y)
    if without := len(labels) - len(rows):
        result.warnings.append(
            f"{without:,} patient(s) have no usable findings, so the set measures leave them out."
        )
    parts = splits(labels[rows], None if data.groups is None else data.groups[rows], folds)
    if not parts or len(set(labels[rows])) < 2:
        result.warnings.append("Too few patients have findings to compare the set measures.")
        return ""
    tables = study_measures(data.X.present.take(rows), labels[rows], names, parts, measures)
    vars(result).update(tables)
    if not drawn:
        return ""
    log.info("Drawing the report")
    rows = np.sort(np.random.default_rng(0).permutation(rows)[: reports.DRAWN])
    distances = set_measures.distances(data.X.present.take(rows), measures[0])
    return reports.cohort_figures(measures[0], distances, labels[rows], names.tolist())


def _learner(
    generation: Generation, data: "Dataset", name: str | None
) -> tuple["LearnedSimilarity", tuple[Floats, Ints] | None]:
    """A saved measure is learned again, without any feature that would give the label away."""
    from medkin.numeric.learned import LearnedSimilarity

    if name is None:
        return LearnedSimilarity(), None
    saved = open_measure(generation, name)
    hidden = set(saved.layout.columns) - set(data.layout.columns)
    features = [each for each in saved.model.features or () if each.source not in hidden]
    if saved.info.outcome:
        return LearnedSimilarity(features), None
    rows = data.patients.rows_of(saved.patients["cohort"] + "/" + saved.patients["id"])
    pairs = rows[saved.model.pairs_]
    here = (pairs >= 0).all(axis=1)
    learner = LearnedSimilarity(features, n_neighbors=saved.model.n_neighbors_)
    return learner, (saved.model.scores_[here], pairs[here])
