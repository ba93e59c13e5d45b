"""The semi-supervised pipeline at the paper's size, on synthetic patients and a planted measure."""

import time
import warnings

import numpy as np
import polars as pl
from harness import MEDKIN, measured, table, workspace
from scipy.optimize import minimize

from medkin.kg.vocabularies import vocabularies
from medkin.numeric.learned import link_classes
from medkin.numeric.trace_ratio import TraceRatio, scatter

PATIENTS = 1183
PHRASES = ["enlarged nodes", "low density", "abnormal density", "uniform liver", "arterial phase"]
FEATURES = {
    **{name: {} for name in ("age", "sex", "allergy", "admission", "diagnoses", "labs", "phrases")},
    **{phrase: {"kind": "phrase"} for phrase in PHRASES},
}
PLANTED = {"age": 0.3, "labs": 0.3, "diagnoses": 0.2, "low density": 0.1, "sex": 0.1}
FEW = "SELECT ?patient { ?patient a mk:Patient } ORDER BY ?patient LIMIT 200"
random = np.random.default_rng(0)


def write_cohort(ws, folder):
    """As in the paper: 4 demographics, up to 11 ICD-10 codes, 57 lab tests and a report."""
    ids, icd = (
        np.char.add("p", np.arange(PATIENTS).astype(str)),
        vocabularies(ws.current())["ICD10"],
    )
    words = [*PHRASES, *(f"sign{at}" for at in range(80))]
    shares = random.uniform(0.1, 0.5, len(words))
    pl.DataFrame(
        {
            "patient_id": ids,
            "age": random.integers(18, 90, PATIENTS),
            "sex": random.choice(["F", "M"], PATIENTS),
            "allergy": random.choice(["yes", "no"], PATIENTS),
            "admission": random.choice(["clinic", "emergency"], PATIENTS),
            "note": [". ".join(np.array(words)[random.random(len(words)) < shares]) for _ in ids],
        }
    ).write_csv(folder / "patients.csv")
    codes = icd.ids.filter(icd.ids.str.contains(r":[EIK]\d\d\.\d$")).sample(300, seed=0).to_numpy()
    owners = np.repeat(ids, random.integers(1, 12, PATIENTS))
    drawn = codes[np.minimum(random.zipf(1.3, len(owners)), 300) - 1].astype(str)
    pl.DataFrame({"patient_id": owners, "code": drawn}).write_csv(folder / "conditions.csv")
    values = random.normal(size=(PATIENTS, 4)) @ random.normal(size=(4, 57))
    values += random.normal(size=values.shape)
    tests = np.tile([f"{1000 + at}-0" for at in range(57)], PATIENTS)
    labs = {"patient_id": np.repeat(ids, 57), "system": "LOINC", "code": tests}
    labs |= {"value": values.ravel().round(2), "low": -2.0, "high": 2.0}
    pl.DataFrame(labs).sample(fraction=0.8, seed=0).write_csv(folder / "labs.csv")


def planted(pairs, noise=0.0):
    scores = [sum(w * (p.features[name] or 0) for name, w in PLANTED.items()) for p in pairs]
    return np.clip(scores + random.normal(0, noise, len(pairs)), 0, 1)


def scored(pairs):
    return [(p.a, p.b, score) for p, score in zip(pairs, planted(pairs, 0.02), strict=True)]


def pipeline(ws):
    first = ws.pairs_to_score(features=FEATURES)
    unseen = ws.pairs_to_score(features=FEATURES, patients=60, seed=1)
    scores, truth = scored(first), planted(unseen)

    def error(name):
        names = sorted({end for pair in unseen for end in (pair.a, pair.b)})
        matrix = ws.patient_matrix(names, name)
        found = np.array([matrix[names.index(p.a), names.index(p.b)] for p in unseen])
        return [
            f"{np.sqrt(np.mean((found - truth) ** 2)):.3f}",
            f"{np.corrcoef(found, truth)[0, 1]:.3f}",
        ]

    ws.learn("warm", scores, features=FEATURES)
    rows = []
    for title, settings in {
        "Default": {},
        "The paper's one neighbour": {"neighbours": 1},
        "One neighbour in 11 dimensions": {"neighbours": 1, "dimensions": 11},
    }.items():
        start = time.perf_counter()
        info = ws.learn("m", scores, features=FEATURES, replace=True, **settings)
        took = time.perf_counter() - start
        assert info.scored_pairs + info.snowballed_pairs == 699_153 and len(info.features) == 12
        rows.append([title, info.dimensions, info.neighbours, f"{took:.1f}", *error("m")])
    hints = np.array([pair.hint for pair in unseen])
    hinted = [
        f"{np.sqrt(np.mean((hints - truth) ** 2)):.3f}",
        f"{np.corrcoef(hints, truth)[0, 1]:.3f}",
    ]
    header = [
        "699,153 pairs, 435 scored",
        "Dimensions",
        "Neighbours",
        "Seconds",
        "RMSE",
        "Correlation",
    ]
    table(header, *rows, ["The hint alone", "", "", "", *hinted])
    took, _ = measured(MEDKIN, "--workspace", ws.path, "learn", "warm")
    print(f"`medkin learn`, from start to exit: {took:.1f} s\n")

    errors = []
    for seed in range(2, 12):
        start = scored(ws.pairs_to_score(cohort=FEW, features=FEATURES, patients=8, seed=seed))
        ws.learn("next", start, cohort=FEW, features=FEATURES, replace=True)
        before = error("next")[0]
        ws.learn("next", scored(ws.pairs_to_score("next", count=45)))
        more = scored(ws.pairs_to_score(cohort=FEW, features=FEATURES, patients=10, seed=10 + seed))
        ws.learn(
            "any",
            {row[:2]: row for row in start + more}.values(),
            cohort=FEW,
            features=FEATURES,
            replace=True,
        )
        errors.append([before, error("next")[0], error("any")[0]])
    header = ["RMSE, mean of 10 draws: 28 pairs", "and 45 proposed", "and 45 of 10 random patients"]
    table(header, [f"{each:.3f}" for each in np.array(errors, float).mean(axis=0)])
    return first


def solver(pairs):
    vectors = np.array([[value or 0 for value in pair.features.values()] for pair in pairs])
    classes = link_classes(planted(pairs))
    within, between = scatter(vectors, classes)
    rows = []
    for width in (1, 3, 6):

        def ratio(flat, width=width):
            w = np.linalg.qr(flat.reshape(12, width))[0]
            return np.trace(w.T @ within @ w) / np.trace(w.T @ between @ w)

        start = time.perf_counter()
        model = TraceRatio(width).fit(vectors, classes)
        middle = time.perf_counter()
        best = min(minimize(ratio, random.normal(size=12 * width)).fun for _ in range(3))
        speed = (time.perf_counter() - middle) / 3 / (middle - start)
        direction = np.array([PLANTED.get(name, 0) for name in FEATURES])
        inside = np.linalg.norm(model.components_ @ direction) / np.linalg.norm(direction)
        rows.append([width, f"{model.ratio_:.8f}", f"{best:.8f}", f"{speed:.0f}", f"{inside:.3f}"])
    table(
        ["Dimensions", "Trace ratio", "By BFGS", "Times faster", "Cosine with the planted"], *rows
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with workspace("icd10") as ws:
        (folder := ws.path.parent / "synthetic").mkdir()
        write_cohort(ws, folder)
        ws.load(folder)
        solver(pipeline(ws))
