"""How many patients a trial's criteria leave, and what to find out next."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from medkin.kg.generation import Generation
from medkin.kg.storage import Storage
from medkin.kg.trials import trials
from medkin.matching import Day, as_day, panels_of
from medkin.reasoning.kernels import Ints
from medkin.reasoning.text.clauses import CONNECTIVES
from medkin.results import Result
from medkin.selection import Limits
from medkin.trial_records import KINDS

_BLOCK = 50_000


@dataclass(frozen=True)
class Stage:
    number: int  # 0 for being alive
    kind: str
    text: str
    remaining: int  # who have failed neither this criterion nor an earlier one
    certain: int  # who have passed them all
    # Of all the patients, for this criterion alone:
    passed: int
    failed: int
    unknown: int


@dataclass(frozen=True)
class Question:
    about: str
    kind: str  # fact, or wording for a criterion that a person has to read
    criteria: list[int]
    settles: int  # candidates whose status either answer would decide
    could_confirm: int  # whom one answer would make eligible
    could_rule_out: int


@dataclass(frozen=True)
class Funnel(Result):
    trial: str
    patients: int
    eligible: int
    possibly_eligible: int
    ineligible: int
    stages: list[Stage]
    next_fact: Question | None  # the unknown fact that would settle the most candidates
    questions: list[Question]


def funnel(ws: Storage, trial: str, *, cohort: Limits = None, as_of: Day = None) -> Funnel:
    """The patients left after each criterion, and the unknowns in the order of their worth."""
    from medkin.kg.panels import rules
    from medkin.reasoning.facts import FAIL, PASS, UNKNOWN
    from medkin.reasoning.verdicts import judge

    generation = ws.current()
    number = trials(generation).find(trial)
    criteria, clauses = trials(generation).of(number)
    rows = [np.empty((0, 1 + criteria.height), np.int8)]
    candidates = Counter[bytes]()  # by the truth of each clause, which many of them share
    for panel in panels_of(generation, cohort, as_day(as_of)):
        for first in range(0, len(panel), _BLOCK):
            patients = np.arange(first, min(first + _BLOCK, len(panel)))
            judged = judge(
                rules(generation), panel.charts, patients, np.full(len(patients), number)
            )
            alive = np.where(panel.charts.dead[patients], FAIL, PASS).astype(np.int8)
            rows.append(np.column_stack([alive, judged.verdicts.reshape(len(patients), -1)]))
            candidates.update(
                map(bytes, judged.truths.reshape(len(patients), -1)[judged.status == UNKNOWN])
            )
    verdicts = np.vstack(rows)
    so_far = np.minimum.accumulate(verdicts, axis=1)
    counts = [so_far > FAIL, so_far == PASS, *(verdicts == each for each in (PASS, FAIL, UNKNOWN))]
    named = [(0, False, "Alive"), *criteria.select("number", "exclusion", "text").iter_rows()]
    stages = [
        Stage(at, KINDS[exclusion], text, *totals)
        for (at, exclusion, text), totals in zip(
            named, np.sum(counts, axis=1).T.tolist(), strict=True
        )
        if at or totals[3]
    ]
    truths = np.frombuffer(b"".join(candidates), np.int8).reshape(-1, clauses.height)
    asked = _questions(generation, number, truths, np.array(list(candidates.values()), np.int64))
    questions = sorted(
        asked,
        key=lambda q: (q.settles - q.could_confirm - q.could_rule_out, -q.settles, q.criteria),
    )
    return Funnel(
        trials(generation).records["id"][number],
        len(verdicts),
        *(int((so_far[:, -1] == each).sum()) for each in (PASS, UNKNOWN, FAIL)),  # type: ignore[call-arg, arg-type]
        stages,
        next((question for question in questions if question.kind == "fact"), None),
        questions,
    )


def _questions(
    generation: Generation, trial: int, truths: Ints, counts: Ints
) -> Iterator[Question]:
    """Try the best and the worst answer to each unknown, for every candidate."""
    from medkin.kg.panels import rules
    from medkin.reasoning.facts import FAIL, PASS, UNKNOWN
    from medkin.reasoning.verdicts import reconsider

    criteria, clauses = trials(generation).of(trial)
    leaves = clauses.with_row_index().filter(~pl.col("operator").is_in(CONNECTIVES))
    unread, sex = pl.col("operator") == "unread", pl.col("operator") == "sex"
    subject = pl.when(unread).then(pl.col("number").cast(pl.UInt64)).otherwise("key")
    groups = leaves.group_by(unread.alias("unread"), "aspect", subject=subject, maintain_order=True)
    named = groups.agg(
        "index",
        "sign",
        pl.col("number").unique().sort(),
        name=pl.when(sex).then(pl.lit("sex")).otherwise("name").first(),
    )
    for is_wording, aspect, _, places, signs, numbers, name in named.iter_rows():
        outcomes = []
        for hoped in (1, -1):
            answer = np.where(np.array(signs) * hoped >= 0, PASS, FAIL).astype(np.int8)
            assumed = truths.copy()
            assumed[:, places] = np.where(truths[:, places] == UNKNOWN, answer, truths[:, places])
            outcomes.append(reconsider(rules(generation).program, trial, assumed))
        both = np.array(outcomes)
        masks = (
            (both != UNKNOWN).all(axis=0),
            (both == PASS).any(axis=0),
            (both == FAIL).any(axis=0),
        )
        if masks[1].any() or masks[2].any():
            before = {"allergy": "allergy to ", "family": "family history of "}.get(aspect, "")
            about = criteria["text"][numbers[0] - 1] if is_wording else before + name
            settles, confirms, rules_out = (int(counts[mask].sum()) for mask in masks)
            yield Question(
                about, "wording" if is_wording else "fact", numbers, settles, confirms, rules_out
            )
