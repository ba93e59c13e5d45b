"""Why two patients score as they do: each finding's match, and its share of the score."""

from typing import NamedTuple

import numpy as np

from medkin.numeric.profiles import Profiles
from medkin.numeric.set_measures import BEST_MATCH, highest, totals
from medkin.reasoning.kernels import Floats, Ints, Lists
from medkin.reasoning.measures import Scorer


class Pairing(NamedTuple):
    finding: int
    match: int  # the other patient's closest finding; -1 if none has anything in common with it
    lcs: int
    score: float  # of the two concepts
    contribution: float


def concept_measure(measure: str) -> str:
    """The concept measure by which a patient measure's findings are matched."""
    return measure.split("-", 1)[1] if measure.startswith(("bma-", "mean-")) else "lin"


def align(
    a: Profiles, b: Profiles, measure: str, concepts: Scorer
) -> tuple[list[Pairing], list[Pairing]]:
    """The pairings of the one patient in `a`, and of the one in `b`.

    The contributions of both sides together add up to the patients' score.
    """
    ours, theirs = a.findings.items, b.findings.items
    scores, lcs = concepts.pairs(np.repeat(ours, len(theirs)), np.tile(theirs, len(ours)))
    scores, lcs = scores.reshape(len(ours), -1), lcs.reshape(len(ours), -1)
    return _side(a, b, measure, scores, lcs), _side(b, a, measure, scores.T, lcs.T)


def _side(a: Profiles, b: Profiles, measure: str, scores: Floats, lcs: Ints) -> list[Pairing]:
    ours, theirs = a.findings.items, b.findings.items
    shares = _shares(a, b, measure, scores)
    # Under Resnik a finding ties with its descendants, but it is its own best explanation.
    closest = (scores + (ours[:, None] == theirs) * highest(a, measure)).argmax(axis=1)
    pairings = []
    for at, best in enumerate(closest):
        found = scores[at, best] > 0 or ours[at] == theirs[best]
        match, common = (int(theirs[best]), int(lcs[at, best])) if found else (-1, -1)
        share = float(shares[at]) / 2
        pairings.append(Pairing(int(ours[at]), match, common, float(scores[at, best]), share))
    return sorted(pairings, key=lambda pairing: -pairing.contribution)


def _shares(a: Profiles, b: Profiles, measure: str, scores: Floats) -> Floats:
    ours, theirs = a.findings.items, b.findings.items
    shares: Floats
    if measure in BEST_MATCH:
        shares = scores.max(axis=1) / len(ours)
    elif measure == "mean-resnik":
        shares = scores.mean(axis=1) / len(ours)
    elif measure == "jaccard":
        shares = np.isin(ours, theirs) / len(np.union1d(ours, theirs))
    elif measure == "cosine":
        shares = np.isin(ours, theirs) / np.sqrt(len(ours) * len(theirs))
    else:
        singles = Profiles(a.hierarchy, a.ic, Lists(np.arange(len(ours) + 1), ours))
        above, augmented = singles.closure
        other = np.zeros(len(a.hierarchy))
        other[b.closure[0].items] = b.closure[1]
        if measure == "augmented-cosine":
            parts = augmented * other[above.items]
            whole = np.sqrt(totals(a, measure)[0] * totals(b, measure)[0])
        else:  # a shared ancestor's IC is split among the findings under it
            under = np.bincount(above.items)[above.items]
            parts = a.ic[above.items] * (other[above.items] > 0) / under
            whole = totals(a, measure)[0] + totals(b, measure)[0] - parts.sum()
        summed = np.bincount(above.owners(), parts, len(ours))
        shares = summed / whole if whole else np.full(len(ours), 1 / len(ours))
    return shares
