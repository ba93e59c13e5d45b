"""Whether a patient's facts show a term, or meet a limit. Clauses and facts are arrays.

Only a fact that entails or refutes a term, or a value, decides. Silence is unknown.
"""

from typing import NamedTuple

import numpy as np

from medkin.reasoning.kernels import Floats, Ints, Lists, Mask, inlined, kernel
from medkin.reasoning.text.clauses import OPERATORS, TIMINGS

# In this order, "all" is the least, "any" the greatest, and "not" the mirror image.
FAIL, UNKNOWN, PASS = range(3)
ASSERTIONS = ("present", "absent", "uncertain")
FACT_STATUSES = ("unstated", "active", "resolved", "past")
FACT_KINDS = ("condition", "drug", "procedure")
SEXES = ("unknown", "female", "male")
# What a leaf is about when it is not one of the trials' terms, and what decided it if no fact.
AGE, SEX, NOTHING = -3, -2, -1
ULN, LLN = 0, 1  # scales; the others are numbered by whoever fills the arrays
STALE_DAYS = 365  # an entry of no stated status, this old, does not show what is so today

_LT, _GT, _GE = map(OPERATORS.index, ("<", ">", ">="))
_UNMARKED, _NOW, _EVER, _WITHIN = range(len(TIMINGS))
_PRESENT, _ABSENT, _UNCERTAIN = range(len(ASSERTIONS))
_UNSTATED, _ACTIVE, _RESOLVED, _PAST = range(len(FACT_STATUSES))
_CONDITION, _DRUG, _PROCEDURE = range(len(FACT_KINDS))


class Program(NamedTuple):
    """Every trial's clauses in postfix order. Fields from `operator` on have one per clause."""

    criteria: Ints  # where each trial's criteria start
    clauses: Ints  # where each criterion's clauses start
    cohort: Ints  # of each criterion, numbered within its trial from 1; 0 if it applies to all
    exclusion: Mask  # of each criterion
    womens: Mask  # of each term: whether only a woman can have it
    operator: Ints
    parts: Ints
    term: Ints  # or AGE, or a place in SEXES
    aspect: Ints
    timing: Ints
    days: Floats
    value: Floats
    scale: Ints


class Charts(NamedTuple):
    """Patients' facts. Fields from `meaning` on have one per fact, and NaN is not stated."""

    facts: Ints  # where each patient's start
    sex: Ints
    youngest: Floats  # the least that the age can be
    oldest: Floats  # what it is under
    dead: Mask
    entails: Lists  # the terms that hold when each meaning does, ascending
    covers: Lists  # the terms that cannot hold without it, ascending
    meaning: Ints
    assertion: Ints
    aspect: Ints
    status: Ints
    kind: Ints
    began: Floats  # days before the as-of date
    ended: Floats
    value: Floats
    scale: Ints
    of_upper: Floats  # the value as a multiple of its normal limits
    of_lower: Floats


@kernel
def index_facts(charts: Charts, patient: int, head: Ints, previous: Ints) -> Ints:
    """Rows of (term, fact, the term's next row). It clears what `previous` left in `head`."""
    for row in range(len(previous)):
        head[previous[row, 0]] = -1
    facts = range(charts.facts[patient], charts.facts[patient + 1])
    count = 0
    for fact in facts:
        count += len(_bearing(charts, fact))
    entries = np.empty((count, 3), np.int32)
    for fact in facts:
        for term in _bearing(charts, fact):
            count -= 1
            entries[count, 0], entries[count, 1], entries[count, 2] = term, fact, head[term]
            head[term] = count
    return entries


@inlined
def _bearing(charts: Charts, fact: int) -> Ints:
    return _terms(
        charts.covers if charts.assertion[fact] == _ABSENT else charts.entails, charts.meaning[fact]
    )


@inlined
def _terms(lists: Lists, meaning: int) -> Ints:
    return lists.items[lists.starts[meaning] : lists.starts[meaning + 1]]


@kernel
def term_truth(
    program: Program, charts: Charts, clause: int, entries: Ints, row: int
) -> tuple[int, int]:
    timing, days = program.timing[clause], program.days[clause]
    shown = denied = doubt = aside = NOTHING
    while row >= 0:
        fact, row = entries[row, 1], entries[row, 2]
        if charts.aspect[fact] != program.aspect[clause] or not np.isnan(charts.value[fact]):
            continue
        began = charts.began[fact]
        if charts.assertion[fact] == _ABSENT:
            stale = began > (days if timing == _WITHIN else STALE_DAYS) and timing != _UNMARKED
            just_now = charts.status[fact] == _ACTIVE and timing >= _EVER
            if (stale and timing != _EVER) or just_now:
                aside = fact
            elif denied < 0 or began < charts.began[denied]:
                denied = fact
        elif charts.assertion[fact] == _UNCERTAIN or _may_be_excepted(
            program, charts, clause, fact
        ):
            doubt = fact
        elif _in_time(charts, fact, timing, days) or (
            charts.aspect[fact] and charts.status[fact] != _RESOLVED
        ):
            if shown < 0 or np.isnan(charts.began[shown]) or began < charts.began[shown]:
                shown = fact
        elif timing == _WITHIN and np.isnan(began):
            doubt = fact
        else:
            aside = fact
    if shown >= 0:  # against a denial, only a later finding stands
        return PASS if denied < 0 or charts.began[shown] < charts.began[denied] else UNKNOWN, shown
    if denied >= 0 and doubt < 0:
        return FAIL, denied
    return UNKNOWN, doubt if doubt >= 0 else aside


@inlined
def _in_time(charts: Charts, fact: int, timing: int, days: float) -> bool:
    status, began, kind = charts.status[fact], charts.began[fact], charts.kind[fact]
    if timing == _EVER:
        return True
    if timing == _WITHIN:
        # A condition that is left "active" may be an old event, so its date must show it.
        taken = kind == _DRUG and (status == _ACTIVE or (status == _UNSTATED and np.isnan(began)))
        return bool(began <= days or charts.ended[fact] <= days or taken)
    if kind == _PROCEDURE and status != _ACTIVE:
        return timing == _UNMARKED and not began > STALE_DAYS
    if status == _UNSTATED and (timing == _NOW or kind == _DRUG):
        return not began > STALE_DAYS
    return bool(status <= _ACTIVE)


@inlined
def _may_be_excepted(program: Program, charts: Charts, clause: int, fact: int) -> bool:
    found = False
    for part in range(clause - program.parts[clause], clause):
        for lists in (charts.entails, charts.covers):
            for term in _terms(lists, charts.meaning[fact]):
                found |= term == program.term[part]
    return found


@kernel
def limit_truth(
    program: Program, charts: Charts, clause: int, entries: Ints, row: int
) -> tuple[int, int]:
    """By the latest result. Results that are equally late must agree."""
    operator, limit, scale = program.operator[clause], program.value[clause], program.scale[clause]
    truth, witness, latest = UNKNOWN, NOTHING, np.inf
    while row >= 0:
        fact, row = entries[row, 1], entries[row, 2]
        if np.isnan(charts.value[fact]) or charts.assertion[fact] != _PRESENT:
            continue
        value = charts.value[fact] if scale == charts.scale[fact] else np.nan
        if scale <= LLN:
            value = charts.of_upper[fact] if scale == ULN else charts.of_lower[fact]
        holds = value < limit if operator in (_LT, _GE) else value <= limit
        found = UNKNOWN if np.isnan(value) else PASS * (holds != (operator >= _GT))
        began = 0.0 if np.isnan(charts.began[fact]) else charts.began[fact]
        if program.timing[clause] == _WITHIN and began > program.days[clause]:
            found = UNKNOWN
        if began < latest:
            truth, witness, latest = found, fact, began
        elif began == latest and found != truth:
            truth = UNKNOWN
    return truth, witness
