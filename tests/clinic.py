"""A synthetic clinic: two vocabularies with a mapping, and patients whose group shows in them."""

import numpy as np
from samples import obo, sssom, write

# Three branches (1, 2, 3) under a root, each with eight leaves (10 to 17, and so on).
SIGNS = (
    {9: []} | {b: [9] for b in (1, 2, 3)} | {10 * b + n: [b] for b in (1, 2, 3) for n in range(8)}
)
GROUPS = ("heart", "lung", "skin")


def vocabularies(folder):
    return [
        obo(folder / "sign.obo", "SIGN", SIGNS),
        obo(folder / "old.obo", "OLD", {1: [], 2: [1], 3: [1], 4: [1]}),
        sssom(folder / "map.sssom.tsv", "OLD:2 exact SIGN:10", "OLD:3 exact SIGN:21"),
    ]


def cohort(folder, count=60, seed=0, prefix="p"):
    random = np.random.default_rng(seed)
    people = ["patient_id,age,sex,ward,site,group,Group Name"]
    findings = ["patient_id,system,code"]
    for at in range(count):
        branch, id = at % 3, f"{prefix}{at}"
        age, sex, ward = (
            random.integers(5, 90),
            random.choice(["F", "M"]),
            random.choice(["A", "B"]),
        )
        people.append(f"{id},{age},{sex},{ward},s{at // 12},{GROUPS[branch]},Unit {branch}")
        codes = [
            *(10 + 10 * branch + random.choice(8, 3, replace=False)),
            random.choice([10, 20, 30]),
        ]
        findings += [f"{id},SIGN,{code}" for code in codes]
    write(folder / "patients.csv", *people)
    write(folder / "conditions.csv", *findings)
    return folder


def expert(pair):
    """Somebody who goes by age, and a little by ward."""
    return round(0.7 * pair.features["age"] + 0.3 * pair.features["ward"], 3)
