"""Ranking trials for notes, on TREC 2021 and SIGIR 2016, beside the baselines.

It also fits the default method's weights, which are in numeric/relevance.py.
"""

import warnings

import bm25s
import numpy as np
import polars as pl
from harness import table
from sklearn.linear_model import LogisticRegression
from trial_data import MATCHING, lines_of, with_vocabularies

from medkin.kg.encoder import encoder
from medkin.kg.panels import note_panel
from medkin.kg.trials import trials
from medkin.numeric.relevance import INELIGIBLE, WEIGHTS
from medkin.qrels import read_qrels
from medkin.trial_evaluation import quality
from medkin.trial_scores import METHODS, Method, signals
from medkin.trial_texts import trial_texts

COLLECTIONS = ("trec2021", "sigir2016")
FOLDS = 5
TOTAL = 11.5  # of the weights, against which the penalty for being ineligible is set


def topics_of(generation, collection):
    """For each note with an eligible trial and five judged: grades, signals and baselines."""
    records, qrels = trials(generation).records, read_qrels(MATCHING / f"{collection}.qrels")
    notes = lines_of(MATCHING / f"{collection}-notes.jsonl")
    notes = [
        n for n in notes if len(judged := qrels.get(n["id"], {})) >= 5 and 2 in judged.values()
    ]
    texts = [note["text"] for note in notes]
    panel = note_panel(generation, texts)
    found, ineligible = signals(generation, panel, np.arange(records.height), Method())(slice(None))
    cosines = encoder().encode(texts) @ trial_texts(generation, encoder()).whole.T
    whole = pl.concat_str(
        "title",
        pl.col("conditions").list.join(" "),
        "summary",
        "criteria",
        separator=" ",
        ignore_nulls=True,
    )
    index = bm25s.BM25()
    index.index(
        bm25s.tokenize(records.select(whole).to_series().to_list(), show_progress=False),
        show_progress=False,
    )
    words = bm25s.tokenize(texts, return_ids=False, show_progress=False)
    for row, note in enumerate(notes):
        ids = sorted(qrels[note["id"]])
        judged = np.array([trials(generation).find(id) for id in ids])
        sex, age = (pl.lit(value) for value in panel.people.select("sex", "youngest").row(row))
        barred = (pl.col("sex") != sex) | (pl.col("min_age") > age) | (pl.col("max_age") <= age)
        yield {
            "collection": collection,
            "grades": np.array([qrels[note["id"]][id] for id in ids]),
            "signals": np.column_stack([signal[row, judged] for signal in (*found, ineligible)]),
            "BM25": index.get_scores(words[row])[judged],
            "Encoder alone": cosines[row, judged],
            "Encoder, with age and sex limits": cosines[row, judged]
            - 2 * records[judged].select(barred.fill_null(False)).to_series().to_numpy(),
        }


def fit(topics):
    """Logistic regression on pairs of trials of different grades, each note counting once."""
    differences, shares = [], []
    for topic in topics:
        better, worse = np.nonzero(topic["grades"][:, None] > topic["grades"])
        differences.append(topic["signals"][better] - topic["signals"][worse])
        shares.append(np.full(len(better), 1 / len(better)))
    rows, shares = np.vstack(differences), np.concatenate(shares)
    spread = rows.std(axis=0)
    model = LogisticRegression(fit_intercept=False, C=0.05)
    model.fit(np.vstack([rows, -rows]) / spread, np.repeat([1, 0], len(rows)), np.tile(shares, 2))
    weights = (model.coef_[0] / spread)[:-1]
    return np.append(weights * TOTAL / weights.sum(), INELIGIBLE)


def cells(trec, sigir):
    figures = (
        trec.ndcg,
        trec.precision,
        trec.map,
        trec.eligible_above_excluded,
        sigir.ndcg,
        sigir.precision,
        sigir.map,
    )
    return [f"{figure:.3f}" for figure in figures]


def main(ws):
    topics = [topic for name in COLLECTIONS for topic in topics_of(ws.current(), name)]
    validated = "hybrid, cross-validated by note"
    for fold in range(FOLDS):
        weights = fit([topic for at, topic in enumerate(topics) if at % FOLDS != fold])
        for topic in topics[fold::FOLDS]:
            topic[validated] = topic["signals"] @ weights
    rows = {
        way: [
            quality(way, [(t[way], t["grades"]) for t in topics if t["collection"] == name], 10, 2)
            for name in COLLECTIONS
        ]
        for way in ("BM25", "Encoder alone", "Encoder, with age and sex limits", validated)
    }
    for name in COLLECTIONS:
        files = {"qrels": MATCHING / f"{name}.qrels", "notes": MATCHING / f"{name}-notes.jsonl"}
        for result in ws.evaluate_matching(**files, methods=METHODS, least_judged=5):
            rows.setdefault(f"`{result.method}`", []).append(result)
    table(
        [
            "Ranking",
            "TREC nDCG@10",
            "P@10",
            "mAP",
            "Eligible above excluded",
            "SIGIR nDCG@10",
            "P@10",
            "mAP",
        ],
        *([way, *cells(*results)] for way, results in rows.items()),
    )
    print(
        "Weights fitted on every note:",
        dict(zip(WEIGHTS, fit(topics).round(1).tolist(), strict=False)),
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with with_vocabularies(MATCHING / "trials.jsonl.gz") as ws:
        main(ws)
