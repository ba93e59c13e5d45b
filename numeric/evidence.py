"""What a record says for each label: several views of it, each a score per label."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from medkin.numeric.cases import Cases
from medkin.numeric.encoding import RecordEncoder, Sparse
from medkin.reasoning.kernels import Floats, Ints

# Regression and trees cost time for every label, and need many patients of each.
FEW_LABELS = 30
TREE_PATIENTS = 200
TREE_COLUMNS = 300

# Each view's weight before any is fitted. The views are log-odds, or near that scale.
VIEWS = {
    "frequency": 1.0,
    "findings": 0.5,
    "examined": 0.5,
    "excluded": 0.0,
    "nearest": 0.2,
    "other codes and phrases": 0.3,
    "age": 0.3,
    "sex": 0.3,
    "other columns": 0.2,
    "regression": 0.3,
    "trees": 0.3,
}


class Encoded(NamedTuple):
    """Records as sparse rows. Encoding reads no label, so it is done once for all folds."""

    present: Sparse  # findings and their ancestors, nearer ones weighing more
    absent: Sparse
    bag: Sparse
    columns: dict[str, Sparse]

    def take(self, rows: Ints) -> "Encoded":
        columns = {name: block[rows] for name, block in self.columns.items()}
        return Encoded(self.present[rows], self.absent[rows], self.bag[rows], columns)

    def whole(self) -> Sparse:
        return hstack([self.present, self.absent, self.bag, *self.columns.values()], format="csr")


def encode(encoder: RecordEncoder, cases: Cases, nodes: Ints) -> Encoded:
    present, absent = (
        profiles.vectors("augmented")[:, nodes].sqrt() for profiles in (cases.present, cases.absent)
    )
    return Encoded(present, absent, encoder.bag(cases), encoder.columns(cases))


class Evidence:
    """The views, fitted on labels numbered below `count`. Some numbers may have no patient."""

    def __init__(self, records: Encoded, labels: Ints, count: int) -> None:
        self.labels, self.sizes = labels, np.bincount(labels, minlength=count)
        rows = np.arange(len(labels))
        mean = csr_array((1 / self.sizes[labels], (labels, rows)), shape=(count, len(labels)))
        self.concept_weights = _specificity(mean, records.present)
        self.bag_weights = _specificity(mean, records.bag)
        self.centres = {
            view: _unit((mean @ vectors).power(0.75) * weights)
            for view, (vectors, weights) in self._spaces(records).items()
        }
        self.by_label = np.argsort(labels, kind="stable")
        self.patients = self.place(records)[self.by_label]
        self.odds = {name: self._log_odds(mean, block) for name, block in records.columns.items()}
        self.models: dict[str, tuple[Any, Ints]] = {}
        if count <= FEW_LABELS and np.count_nonzero(self.sizes) > 1:
            self._fit_models(records.whole())

    def place(self, records: Encoded) -> Sparse:
        """Unit vectors whose products say how alike two whole records are."""
        spaces = self._spaces(records)
        parts = [_unit(vectors * weights) for vectors, weights in spaces.values()]
        parts += [
            block * (0.25 / len(records.columns)) ** 0.5 for block in records.columns.values()
        ]
        return _unit(hstack(parts, format="csr"))

    def likeness(self, records: Encoded) -> Floats:
        """Each record against each training patient, in the order `by_label`."""
        return _products(self.place(records), self.patients)

    def of(self, records: Encoded) -> Floats:
        """Patient by label by view. A view with nothing to go on is 0 for every label."""
        seen = np.flatnonzero(self.sizes)
        frequency = np.log((self.sizes + 0.5) / self.sizes.sum())
        views: dict[str, Any] = {"frequency": frequency}
        for view, (vectors, weights) in self._spaces(records).items():
            cosines = _products(_unit(vectors * weights), self.centres[view])
            views[view] = 3 * np.log(cosines + 0.02) if view == "findings" else 10 * cosines
        views["nearest"] = np.zeros((records.present.shape[0], len(self.sizes)))
        starts = np.searchsorted(self.labels[self.by_label], seen)
        views["nearest"][:, seen] = 10 * np.maximum.reduceat(self.likeness(records), starts, axis=1)
        for name, block in records.columns.items():
            view = name if name in ("age", "sex") else "other columns"
            views[view] = views.get(view, 0) + block @ self.odds[name].T
        for view, (model, columns) in self.models.items():
            views[view] = np.zeros_like(views["nearest"])
            with threadpool_limits(1, "openmp"):
                chances = model.predict_proba(_inputs(view, records.whole(), columns))
            views[view][:, seen] = np.log(chances + 1e-4) - frequency[seen]
        scores = np.zeros((*views["nearest"].shape, len(VIEWS)), np.float32)
        for at, view in enumerate(VIEWS):
            scores[:, :, at] = views.get(view, 0)
        return scores

    def _spaces(self, records: Encoded) -> dict[str, tuple[Sparse, Floats]]:
        return {
            "findings": (records.present, self.concept_weights),
            # What a clinician thought worth checking is a clue, whatever they found.
            "examined": (records.present + records.absent, self.concept_weights),
            "excluded": (records.absent, self.concept_weights),
            "other codes and phrases": (records.bag, self.bag_weights),
        }

    def _log_odds(self, mean: Sparse, block: Sparse) -> Floats:
        """Naive Bayes for one column. Each label starts with four patients of the cohort's mix."""
        counts = (mean @ block).toarray() * self.sizes[:, None]
        overall = (counts.sum(axis=0) + 1) / (counts.sum() + block.shape[1])
        shares = (counts + 4 * overall) / (counts.sum(axis=1, keepdims=True) + 4)
        odds: Floats = np.log(shares / overall)
        return odds

    def _fit_models(self, whole: Sparse) -> None:
        held = np.bincount(whole.indices, minlength=whole.shape[1])
        wanted = {"regression": (LogisticRegression(C=0.2, max_iter=200), np.flatnonzero(held))}
        if len(self.labels) >= TREE_PATIENTS:
            commonest = np.argsort(-held, kind="stable")[:TREE_COLUMNS]
            trees = HistGradientBoostingClassifier(
                max_iter=50, max_depth=3, max_features=0.3, early_stopping=False, random_state=0
            )
            wanted["trees"] = (trees, commonest[held[commonest] >= trees.min_samples_leaf])
        # Their threads would spend longer waiting on each other than working.
        with threadpool_limits(1), warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", "The number of unique classes")
            for view, (model, columns) in wanted.items():
                if len(columns):
                    model.fit(_inputs(view, whole, columns), self.labels)
                    self.models[view] = model, columns


def _inputs(view: str, whole: Sparse, columns: Ints) -> Any:
    return whole[:, columns].toarray().round(1) if view == "trees" else whole[:, columns]


def _specificity(mean: Sparse, vectors: Sparse) -> Floats:
    """The learned weight of each concept: high if the patients of few labels have it."""
    spread = (mean @ (vectors > 0)).sqrt().sum(axis=0)
    weights: Floats = 0.1 + np.log((mean.shape[0] + 1) / (spread + 1))
    return weights


def _unit(vectors: Sparse) -> Sparse:
    lengths = np.sqrt(vectors.power(2).sum(axis=1))
    return csr_array(vectors * (1 / np.maximum(lengths, 1e-12))[:, None], dtype=np.float32)


def _products(few: Sparse, many: Sparse) -> Floats:
    products: Floats = (many @ few.T.toarray(order="C")).T
    return products
