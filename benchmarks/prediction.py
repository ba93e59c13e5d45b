"""`predict` beside each paper's own method, on the phenopackets and the diabetes cohort."""

import time
import warnings
from collections import defaultdict
from dataclasses import replace

import numpy as np
from harness import DATA, table, workspace
from sklearn.ensemble import RandomForestClassifier

from medkin.numeric import learning_study
from medkin.numeric.encoding import RecordEncoder, SetDistances
from medkin.numeric.folds import splits
from medkin.numeric.learned import LearnedSimilarity
from medkin.numeric.measure_study import PAPER_MEASURES, cross_validate
from medkin.numeric.predictor import LabelPredictor
from medkin.numeric.scores import calibration_error, classification_scores, votes
from medkin.reasoning.kernels import group

DRAWS = 5


def one_paper_per_disease(data, seed):
    random, held = np.random.default_rng(seed), np.zeros(len(data.y), bool)
    for disease in np.unique(data.y):
        if len(papers := np.unique(data.groups[data.y == disease])) > 1:
            held |= data.groups == random.choice(papers)
    # A paper may report several diseases, and is held out whole.
    train = np.flatnonzero(~held & data.X.present.scorable)
    return train, np.flatnonzero(held & data.X.present.scorable & np.isin(data.y, data.y[train]))


def phenopackets(ws):
    data = ws.dataset("diagnosis")
    X, (names, y) = data.X, np.unique(data.y, return_inverse=True)
    nothing = np.empty(0, np.int64)
    blind = replace(X, absent=replace(X.absent, findings=group(nothing, nothing, len(X))))
    right, gaps, cases, took = defaultdict(list), defaultdict(list), [], []
    for seed in range(DRAWS):
        train, test = one_paper_per_disease(data, seed)
        cases.append(len(test))

        def note(title, chances, classes, truth=y[test]):
            hits = classes[chances.argmax(axis=1)] == truth
            right[title].append(hits.mean())
            gaps[title].append(calibration_error(chances.max(axis=1), hits))

        for title, records in (("`predict`", X), ("`predict`, without excluded findings", blind)):
            start = time.perf_counter()
            model = LabelPredictor().fit(records[train], y[train], data.groups[train])
            note(title, model.predict_proba(records[test]), model.classes_)
            took.append(time.perf_counter() - start)
        for measure in (*PAPER_MEASURES, "bma-lin"):
            distances = SetDistances(measure).fit(X[train]).transform(X[test])
            for k in (1, 5) if measure in ("jaccard", "bma-lin") else (5,):
                title = f"Nearest by {measure}" if k == 1 else f"kNN (5) by {measure}"
                note(title, votes(distances, y[train], len(names), k), np.arange(len(names)))
    baseline = np.array(right["Nearest by jaccard"])
    rows = []
    for title, scores in right.items():
        gain = 100 * (scores - baseline)
        spread = f"{gain.mean():+.1f} ({gain.min():+.1f} to {gain.max():+.1f})"
        rows.append([title, f"{np.mean(scores):.3f}", spread, f"{np.mean(gaps[title]):.2f}"])
    title = f"{DRAWS} draws of {min(cases):,} to {max(cases):,} cases"
    table([title, "Top 1", "Points over Jaccard", "Calibration error"], *rows)
    print(f"Fitting and predicting one draw: {np.median(took[::2]):.1f} s\n")


def diabetes(ws):
    data = ws.dataset("diagnosis_group")
    X, y = data.X, np.unique(data.y, return_inverse=True)[1]
    folds = splits(y, None, 10)
    rows = learning_study.compare_models(X, y, None, folds)
    # The paper's vectors keep only common diagnoses, so the forest is also given every one.
    every = X.present.vectors("ancestors")[:, X.present.compact_closure.nodes].toarray()
    plain = np.hstack((RecordEncoder().fit_transform(X), every))

    def forest(train, test):
        model = RandomForestClassifier(random_state=0).fit(plain[train], y[train])
        return model.predict_proba(plain[test])

    chances = cross_validate(forest, y, 4, folds)
    rows.append(
        {"model": "random forest, every code and ancestor", **classification_scores(y, chances)}
    )
    curves, _, _ = learning_study.learning_curves(X, y, None, folds, LearnedSimilarity(), None)
    whole = next(row for row in curves if (row["combination"], row["pool"]) == ("R+L", 100))
    rows.append(whole | {"model": "kNN by the learned measure (leave-one-out)"})
    columns = ("auc", "accuracy", "cross_entropy", "calibration_error")
    table(
        ["Diabetes, 10 folds", "Micro AUC", "Micro F1", "Cross-entropy", "Calibration error"],
        *([row["model"], *(f"{row[name]:.3f}" for name in columns)] for row in rows),
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    patients = DATA / "patients"
    with workspace(
        "hpo", "icd9cm", patients / "phenopackets.jsonl.gz", patients / "diabetes"
    ) as ws:
        phenopackets(ws)
        diabetes(ws)
