"""The two papers' significance tests."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from scipy import stats

from medkin.numeric.folds import sample_pairs
from medkin.reasoning.kernels import Floats, Ints

Row = dict[str, Any]
SHUFFLES = 999
SAMPLED_PAIRS = 50_000


def compare(question: str, test: str, samples: Mapping[str, Sequence[float]]) -> list[Row]:
    """ANOVA or Kruskal-Wallis, and where p < 0.05 the pairs that differ. No spread, no test.

    Pairs are compared by t or Mann-Whitney tests, with Bonferroni's correction.
    """
    groups = {name: np.asarray(values) for name, values in samples.items() if len(values) > 1}
    if len(groups) < 2 or not any(np.ptp(values) > 1e-9 for values in groups.values()):
        return []
    overall = (stats.f_oneway if test == "ANOVA" else stats.kruskal)(*groups.values())
    pairs = list(combinations(sorted(groups, key=lambda name: -groups[name].mean()), 2))
    differences = [
        f"{a} > {b}"
        for a, b in (pairs if overall.pvalue < 0.05 else [])
        if _pair_p(test, groups[a], groups[b]) * len(pairs) < 0.05
    ]
    return [
        {
            "question": question,
            "test": test,
            "statistic": float(overall.statistic),
            "p": float(overall.pvalue),
            "differences": "; ".join(differences),
        }
    ]


def _pair_p(test: str, a: Floats, b: Floats) -> float:
    if test != "ANOVA":
        return float(stats.mannwhitneyu(a, b).pvalue)
    summaries = [part for x in (a, b) for part in (x.mean(), x.std(ddof=1) + 1e-12, len(x))]
    return float(stats.ttest_ind_from_stats(*summaries, equal_var=False).pvalue)


def separation_p(distances: Floats, labels: Ints) -> float:
    """The chance that shuffled labels put patients of one label as close together as these do.

    Pairs that share a patient are not independent, so a t test over pairs would overstate it.
    """
    random = np.random.default_rng(0)
    i, j = sample_pairs(len(labels), SAMPLED_PAIRS, random)
    apart = distances[i, j].astype(np.float64)

    def within(labels: Ints) -> float:
        same = apart[labels[i] == labels[j]]
        return float(same.mean()) if len(same) else np.inf

    observed = within(labels) + 1e-12
    as_close = sum(within(random.permutation(labels)) <= observed for _ in range(SHUFFLES))
    return (1 + as_close) / (1 + SHUFFLES)
