"""An evaluation, and its self-contained HTML report. Neither names a patient."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape
from typing import Any

import numpy as np

from medkin.numeric import clustering, plots
from medkin.reasoning.kernels import Floats, Ints

Row = dict[str, Any]
DRAWN = 2000  # patients in a figure

_HEADINGS = {
    "f1": "Weighted F1",
    "auc": "Micro AUC",
    "cross_entropy": "Cross-entropy",
    "v_measure": "V-measure",
    "adjusted_rand": "Adjusted Rand",
    "mutual_information": "Adjusted MI",
    "p": "p",
    "pool": "Pool, %",
}
_HIGHER_IS_BETTER = {"accuracy", "f1", "auc", "v_measure", "adjusted_rand"}
_LOWER_IS_BETTER = {"cross_entropy", "calibration_error"}
_STYLE = """
body{font:15px/1.5 system-ui,sans-serif;color:#1d2530;max-width:860px;margin:2em auto;padding:0 1em}
h1{margin-bottom:0}h2{margin:1.8em 0 .2em;border-bottom:1px solid #e3e6ea}p{margin:.5em 0}
table{border-collapse:collapse;width:100%;margin:.8em 0;font-size:13px}
th,td{padding:.2em .6em;text-align:left;border-bottom:1px solid #eef0f3}th{background:#f4f6f8}
td:nth-child(-n+2){white-space:nowrap}
.n{text-align:right;font-variant-numeric:tabular-nums}.best{font-weight:700;color:#0b5c3b}
svg{max-width:100%;height:auto;font-size:12px}text{fill:#39424e}.row{display:flex;flex-wrap:wrap;gap:8px}
.legend span{margin-right:1.2em;display:inline-block;font-size:13px}summary{cursor:pointer}
.legend i{display:inline-block;width:.8em;height:.8em;border-radius:50%;margin-right:.4em}
.remark{background:#fff7e0;padding:.4em .8em;border-left:3px solid #e69f00}
"""


@dataclass
class Evaluation:
    cohort: str
    label: str
    group: str | None
    vocabulary: str | None
    patients: int
    labels: int
    folds: int
    models: list[Row] = field(default_factory=list)
    distances: list[Row] = field(default_factory=list)
    diagnoses: list[Row] = field(default_factory=list)
    classification: list[Row] = field(default_factory=list)
    clustering: list[Row] = field(default_factory=list)
    curves: list[Row] = field(default_factory=list)
    tests: list[Row] = field(default_factory=list)
    learned: str | None = None  # the saved measure in `curves`, or what they learned from
    warnings: list[str] = field(default_factory=list)
    report: str | None = None  # the file
    html: str | None = field(default=None, repr=False)


def cohort_figures(measure: str, distances: Floats, labels: Ints, names: Sequence[str]) -> str:
    """The heat map, the embedding and the dendrogram of one measure."""
    from scipy.cluster.hierarchy import leaves_list

    by_size = np.argsort(-np.bincount(labels, minlength=len(names)), kind="stable")
    ranks, tree = np.argsort(by_size)[labels], clustering.ward_tree(distances)
    order = np.lexsort((np.argsort(leaves_list(tree)), ranks))
    return (
        f"<h2>The cohort under {escape(measure)}</h2>"
        f"<p>Distances among {len(labels):,} patients sorted by label, and their t-SNE map.</p>"
        f"{plots.legend([names[at] for at in by_size])}<div class=row>"
        f"{plots.heat_map(distances, ranks, order)}"
        f"{plots.scatter(clustering.embed(distances, 't-sne'), ranks)}</div>"
        "<p>The top of Ward's tree, with the labels and the number of patients in each branch.</p>"
        f"{plots.dendrogram(tree, ranks)}"
    )


def render(result: Evaluation, figures: str) -> str:
    held = f"by {result.group}" if result.group else "stratified by label"
    summary = (
        f"{result.patients:,} patients with {result.labels:,} labels, compared in "
        f"{result.vocabulary or 'no vocabulary'}. {result.folds} folds, {held}."
    )
    parts = [
        f"<p>{escape(summary)}</p>",
        *(f"<p class=remark>{escape(remark)}</p>" for remark in result.warnings),
        _section(
            "Prediction",
            "Each model sees the whole record. Accuracy is also micro F1. Bold marks the best.",
            result.models,
        ),
        figures,
        _section(
            "Distances within and between labels",
            "A measure helps only if it widens the gap. p is from shuffling the labels.",
            result.distances,
            plots.legend(["within", "between"]) + plots.gaps(result.distances),
            _folded("For each label", result.diagnoses),
        ),
        _section(
            "Classification by each measure",
            "From the findings alone. kNN takes 5 neighbours. The others take a patient's "
            "distances to training patients as features.",
            result.classification,
        ),
        _section("Clustering", "With as many clusters as there are labels.", result.clustering),
        _learning(result.curves, result.learned),
        _section(
            "Significance",
            "Differences are listed where p < 0.05 after Bonferroni's correction. Folds and pools "
            "share patients, so read these p values as a guide.",
            result.tests,
        ),
    ]
    return page(f"{result.cohort}: {result.label}", "".join(parts))


def page(title: str, body: str) -> str:
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        '<meta http-equiv="Content-Security-Policy" '
        "content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">"
        f"<title>{escape(title)}</title><style>{_STYLE}</style><body><h1>{escape(title)}</h1>{body}"
        "<p><small>Made by medkin, which is research software.</small></p></body></html>\n"
    )


def _learning(rows: list[Row], learned: str | None) -> str:
    if not rows:
        return ""
    names = list(dict.fromkeys(row["combination"] for row in rows))

    def panel(title: str, score: str) -> str:
        series = ([(r["pool"], r[score]) for r in rows if r["combination"] == n] for n in names)
        return plots.curves(title, [(np.array(s)[:, 0], np.array(s)[:, 1]) for s in series])

    titles = {"auc": "Micro AUC", "accuracy": "Micro F1", "cross_entropy": "Cross-entropy"}
    panels = "".join(panel(title, score) for score, title in titles.items())
    return _section(
        "Learning curves",
        "Leave-one-out kNN with 10 neighbours. The first letter says how the pool is chosen, and "
        "the second how its neighbours are: at random (R), by the learned measure (L) or by "
        f"Euclidean distance (E). L is learned from {learned}. The table is for the whole pool.",
        [row for row in rows if row["pool"] == 100 and row["combination"].startswith("R")],
        f"{plots.legend(names)}<div class=row>{panels}</div>",
        _folded("For each pool", rows),
    )


def _section(title: str, text: str, rows: list[Row], figure: str = "", more: str = "") -> str:
    return f"<h2>{title}</h2><p>{escape(text)}</p>{figure}{_table(rows)}{more}" if rows else ""


def _folded(title: str, rows: list[Row]) -> str:
    return f"<details><summary>{title}</summary>{_table(rows)}</details>" if rows else ""


def _table(rows: list[Row]) -> str:
    head, columns = "", []
    for name in rows[0]:
        values = [row[name] for row in rows]
        known = [value for value in values if value is not None]
        heading = _HEADINGS.get(name, name.replace("_", " ").capitalize())
        if known and isinstance(known[0], str):
            head += f"<th>{heading}</th>"
            columns.append([f"<td>{escape(value)}</td>" for value in values])
            continue
        pick = max if name in _HIGHER_IS_BETTER else min if name in _LOWER_IS_BETTER else None
        best = pick(known) if pick and known else np.nan
        head += f"<th class=n>{heading}</th>"
        columns.append(
            [f'<td class="n{" best" * (v == best)}">{_number(name, v)}</td>' for v in values]
        )
    body = "".join(f"<tr>{''.join(cells)}</tr>" for cells in zip(*columns, strict=True))
    return f"<table><tr>{head}</tr>{body}</table>"


def _number(column: str, value: float | None) -> str:
    if value is None:
        return "undefined"
    if column == "p" and value < 0.001:
        return "&lt; 0.001"
    return f"{value:,}" if isinstance(value, int) else f"{value:.3f}"
