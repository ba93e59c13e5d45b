"""A label for patients who are not stored."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from medkin.kg.catalog import catalog
from medkin.kg.storage import Storage
from medkin.patient_records import NewRecords, new_charts
from medkin.results import Rows, check_count
from medkin.selection import Limits

if TYPE_CHECKING:
    from medkin.numeric.cases import Cases
    from medkin.patient_datasets import Dataset

log = logging.getLogger("medkin")


@dataclass(frozen=True)
class Precedent:
    id: str
    cohort: str
    label: str
    score: float  # the cosine of the two records, under the learned concept weights


@dataclass(frozen=True)
class Prediction:
    id: str
    label: str | None  # None if the record holds nothing to go on
    probability: float | None
    name: str | None  # of the label, where it is a loaded concept
    probabilities: dict[str, float]  # of the likeliest labels, in falling order
    neighbours: list[Precedent]  # the nearest patients who have the label
    evidence: dict[str, float]  # what each view adds to the log-odds over the next label
    unbridged: int  # findings that have no place in the vocabulary
    note: str | None


def dataset(
    ws: Storage,
    label: str,
    *,
    cohort: Limits = None,
    group: str | None = None,
    exclude: Sequence[str] = (),
    keep: Sequence[str] = (),
    vocabulary: str | None = None,
) -> "Dataset":
    """The labelled patients as `X`, `y` and `groups`, for medkin's scikit-learn estimators."""
    from medkin.patient_datasets import dataset_of

    return dataset_of(ws.current(), label, cohort, group, exclude, keep, vocabulary)


def predict(
    ws: Storage,
    patients: NewRecords,
    label: str,
    *,
    k: int = 5,
    top: int = 10,
    cohort: Limits = None,
    group: str | None = None,
    exclude: Sequence[str] = (),
    keep: Sequence[str] = (),
    vocabulary: str | None = None,
) -> Rows[Prediction]:
    """Predict the column `label` for new patients, from the stored ones who have it.

    `patients` is any file or folder that `load` reads, or a dictionary of files' contents. It is
    not stored, and its own `label` is ignored. Each result has `k` neighbours and `top` labels.
    """
    from medkin.numeric.evidence import VIEWS
    from medkin.numeric.predictor import LabelPredictor
    from medkin.patient_cases import cases_of
    from medkin.patient_datasets import dataset_of

    check_count(k), check_count(top, "top")
    generation = ws.current()
    charts, warnings = new_charts(generation, patients)
    known = dataset_of(generation, label, cohort, group, exclude, keep, vocabulary)
    new, unbridged = cases_of(generation, charts, known.layout)
    training, lacking = _shared_with(new, known.X)
    if lacking:
        warnings.append(f"No new patient has these, so they are not used: {', '.join(lacking)}.")
    if unbridged.any():
        warnings.append(
            f"{np.count_nonzero(unbridged):,} new patient(s) have findings with no place in "
            f"{known.layout.vocabulary or 'a loaded vocabulary'}, which count only as plain codes."
        )
    log.info("Fitting on %s patients", f"{len(training):,}")
    model = LabelPredictor().fit(training, known.y, known.groups)
    if model.calibrated_on_ < 30:
        warnings.append("So few patients share a label that the probabilities are only rough.")

    stored, names, predictions = known.patients.table, catalog(generation), []
    repeated, informed = 0, model.informed(new)
    for row, (chances, shifts, nearest, cosines) in enumerate(model.reasons(new, k)):
        id, missing = charts.patients["id"][row], int(unbridged[row])
        if not informed[row]:
            note = "The record holds nothing that the labelled patients have."
            predictions.append(Prediction(id, None, None, None, {}, [], {}, missing, note))
            continue
        likeliest = np.argsort(-chances, kind="stable")[:top]
        best = str(model.classes_[likeliest[0]])
        people = zip(stored[nearest].iter_rows(named=True), cosines.tolist(), strict=True)
        neighbours = [
            Precedent(each["id"], each["cohort"], best, cosine) for each, cosine in people
        ]
        repeated += any(each.id == id and each.score > 0.999 for each in neighbours)
        views = sorted(zip(VIEWS, shifts.tolist(), strict=True), key=lambda view: -abs(view[1]))
        blank = training.present.sizes.any() and not new.present.sizes[row]
        predictions.append(
            Prediction(
                id=id,
                label=best,
                probability=float(chances[likeliest[0]]),
                name=names.label(best),
                probabilities={str(model.classes_[at]): float(chances[at]) for at in likeliest},
                neighbours=neighbours,
                evidence={view: shift for view, shift in views if shift},
                unbridged=missing,
                note="No usable findings: this rests on the rest of the record." if blank else None,
            )
        )
    if noted := sum(bool(each.note) for each in predictions):
        warnings.append(f"{noted:,} new patient(s) have no usable findings. See their notes.")
    if repeated:
        warnings.append(
            f"{repeated:,} new patient(s) are also among the labelled ones, so their own labels "
            "count. To measure accuracy, use `medkin evaluate`."
        )
    return Rows(predictions, known.warnings + warnings)


def _shared_with(new: "Cases", training: "Cases") -> tuple["Cases", list[str]]:
    """The training cases without what no new patient has, so that nothing is fitted to need it."""
    lacking: list[str] = []
    kept: dict[str, Any] = {}
    for part in ("numbers", "categories", "sets", "labs"):
        ours, theirs = getattr(training, part), getattr(new, part)
        kept[part] = {name: values for name, values in ours.items() if name in theirs}
        if part in ("numbers", "categories"):
            lacking += [name for name in ours if name not in theirs]
    return replace(training, **kept), lacking
