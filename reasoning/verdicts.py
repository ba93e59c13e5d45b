"""Each criterion's verdict for a patient, from arrays of clauses and of facts.

Only a fact that entails or refutes a term, or a value, decides. Silence is unknown.
"""

from typing import NamedTuple

import numpy as np

from medkin.reasoning.kernels import Floats, Ints, Lists, Mask, in_blocks, inlined, kernel
from medkin.reasoning.text.clauses import OPERATORS, TIMINGS

# In this order, "all" is the least, "any" the greatest, and "not" the mirror image.
FAIL, UNKNOWN, PASS = range(3)
VERDICTS = ("fail", "unknown", "pass")
STATUSES = ("ineligible", "possibly eligible", "eligible")
ASSERTIONS = ("present", "absent", "uncertain")
FACT_STATUSES = ("unstated", "active", "resolved", "past")
FACT_KINDS = ("condition", "drug", "procedure")
SEXES = ("unknown", "female", "male")
# What a leaf is about when it is not one of the trials' terms, and what decided it if no fact.
AGE, SEX, NOTHING = -3, -2, -1
ULN, LLN = 0, 1  # scales; the others are numbered by whoever fills the arrays
STALE_DAYS = 365  # an entry of no stated status, this old, does not show what is so today

_ALL, _ANY, _NOT, _AGREE, _FIRST, _PREMISE, _LT, _LE, _GT, _GE, _UNREAD, _TERM, _SEX = range(
    len(OPERATORS)
)
_UNMARKED, _NOW, _EVER, _WITHIN = range(len(TIMINGS))
_PRESENT, _ABSENT, _UNCERTAIN = range(len(ASSERTIONS))
_UNSTATED, _ACTIVE, _RESOLVED, _PAST = range(len(FACT_STATUSES))
_CONDITION, _DRUG, _PROCEDURE = range(len(FACT_KINDS))
_MALE = SEXES.index("male")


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


class Judged(NamedTuple):
    """Pair after pair: a verdict per criterion, and a truth and a deciding fact per clause."""

    status: Ints
    passed: Floats
    verdicts: Ints
    truths: Ints
    witnesses: Ints


def standing(program: Program, charts: Charts, patients: Ints, trials: Ints) -> tuple[Ints, Floats]:
    """Of each patient with the trial beside it: the status, and the share of criteria passed.

    It is quickest with a patient's pairs together.
    """
    out = _room(len(patients), 0, 0)
    patients, trials = patients.astype(np.int32), trials.astype(np.int32)

    def block(start: int, stop: int) -> None:
        part = out._replace(status=out.status[start:stop], passed=out.passed[start:stop])
        _judge(program, charts, patients[start:stop], trials[start:stop], part)

    in_blocks(block, len(patients), 1 << 14)
    return out.status, out.passed


def judge(program: Program, charts: Charts, patients: Ints, trials: Ints) -> Judged:
    first, last = program.criteria[trials], program.criteria[trials + 1]
    clauses = int((program.clauses[last] - program.clauses[first]).sum())
    out = _room(len(patients), int((last - first).sum()), clauses)
    _judge(program, charts, patients.astype(np.int32), trials.astype(np.int32), out)
    return out


def _room(pairs: int, criteria: int, clauses: int) -> Judged:
    return Judged(
        np.empty(pairs, np.int8),
        np.empty(pairs, np.float32),
        np.empty(criteria, np.int8),
        np.empty(clauses, np.int8),
        np.empty(clauses, np.int32),
    )


@kernel
def reconsider(program: Program, trial: int, truths: Ints) -> Ints:
    """The status that each row of truths, one for each of a trial's leaves, would give."""
    status = np.empty(len(truths), np.int8)
    verdicts, stack = np.empty(truths.shape[1], np.int8), np.empty(truths.shape[1] + 1, np.int8)
    for row in range(len(truths)):
        status[row] = _combine(program, trial, truths[row].copy(), verdicts, stack)
    return status


@kernel
def _judge(program: Program, charts: Charts, patients: Ints, trials: Ints, out: Judged) -> None:
    criteria, clauses, operator, term = (
        program.criteria,
        program.clauses,
        program.operator,
        program.term,
    )
    most = 1
    for trial in trials:
        most = max(most, clauses[criteria[trial + 1]] - clauses[criteria[trial]] + 1)
    truths, witnesses = np.empty(most, np.int8), np.empty(most, np.int32)
    verdicts, stack = np.empty(most, np.int8), np.empty(most, np.int8)
    # For each term, a linked list of the patient's facts that bear on it.
    head = np.full(len(program.womens), -1, np.int32)
    entries = np.empty((0, 3), np.int32)
    patient, at_verdict, at_clause = -1, 0, 0
    for pair in range(len(patients)):
        if patients[pair] != patient:
            patient = patients[pair]
            entries = _index(charts, patient, head, entries)
        trial = trials[pair]
        first, last = clauses[criteria[trial]], clauses[criteria[trial + 1]]
        sex, youngest, oldest = (
            charts.sex[patient],
            charts.youngest[patient],
            charts.oldest[patient],
        )
        womens = program.womens
        for clause in range(first, last):
            truth, witness, about = UNKNOWN, NOTHING, term[clause]
            if operator[clause] < _LT or operator[clause] == _UNREAD:
                pass
            elif operator[clause] == _SEX:
                truth, witness = UNKNOWN if sex == 0 else PASS * (sex == about), SEX
            elif about == AGE:
                limit = program.value[clause] - 1e-6
                reached = PASS if youngest >= limit else FAIL if oldest <= limit + 2e-6 else UNKNOWN
                truth, witness = reached if operator[clause] == _GE else PASS - reached, AGE
            elif head[about] >= 0 and operator[clause] == _TERM:
                truth, witness = _term(program, charts, clause, entries, head[about])
            elif head[about] >= 0:
                truth, witness = _comparison(program, charts, clause, entries, head[about])
            elif (
                womens[about] and sex == _MALE and program.aspect[clause] == 0 and not youngest < 2
            ):
                truth, witness = FAIL, SEX  # in a baby's trial, the words are about the mother
            truths[clause - first], witnesses[clause - first] = truth, witness
        status = _combine(program, trial, truths, verdicts, stack)
        out.status[pair] = FAIL if charts.dead[patient] else status
        count, size, passed = criteria[trial + 1] - criteria[trial], last - first, 0
        limits = count
        for criterion in range(count):
            passed += verdicts[criterion] == PASS
            if operator[clauses[criteria[trial] + criterion + 1] - 1] == _ALL:
                vacuous = program.parts[clauses[criteria[trial] + criterion + 1] - 1] == 0
                passed, limits = passed - vacuous, limits - vacuous  # such as "Not specified"
        out.passed[pair] = passed / max(limits, 1)
        if len(out.truths):
            out.verdicts[at_verdict : at_verdict + count] = verdicts[:count]
            out.truths[at_clause : at_clause + size] = truths[:size]
            out.witnesses[at_clause : at_clause + size] = witnesses[:size]
            at_verdict, at_clause = at_verdict + count, at_clause + size


@kernel
def _index(charts: Charts, patient: int, head: Ints, previous: Ints) -> Ints:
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
def _term(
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
            if shown < 0 or began < charts.began[shown]:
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
def _comparison(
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
        holds = value < limit if operator == _LT or operator == _GE else value <= limit
        found = UNKNOWN if np.isnan(value) else PASS * (holds != (operator >= _GT))
        began = 0.0 if np.isnan(charts.began[fact]) else charts.began[fact]
        if program.timing[clause] == _WITHIN and began > program.days[clause]:
            found = UNKNOWN
        if began < latest:
            truth, witness, latest = found, fact, began
        elif began == latest and found != truth:
            truth = UNKNOWN
    return truth, witness


@inlined
def _combine(program: Program, trial: int, truths: Ints, verdicts: Ints, stack: Ints) -> int:
    """Fill in the connectives' truths and the verdicts, and give the status."""
    clauses, operators, parts, cohort = (
        program.clauses,
        program.operator,
        program.parts,
        program.cohort,
    )
    first, last = program.criteria[trial], program.criteria[trial + 1]
    cohorts = 0
    for criterion in range(first, last):
        top = 0
        for clause in range(clauses[criterion], clauses[criterion + 1]):
            operator, at = operators[clause], clause - clauses[first]
            top -= parts[clause]
            if operator < _LT:
                least, greatest = PASS, FAIL
                for part in range(top, top + parts[clause]):
                    least, greatest = min(least, stack[part]), max(greatest, stack[part])
                if operator == _ALL or operator == _ANY:
                    truths[at] = least if operator == _ALL else greatest
                elif operator == _AGREE:
                    truths[at] = least if least == greatest else UNKNOWN
                else:
                    truths[at] = PASS - stack[top] if operator == _NOT else stack[top]
            stack[top] = truths[at]
            top += 1
        verdicts[criterion - first] = stack[0]
        cohorts = max(cohorts, cohort[criterion])
    if cohorts:
        # A patient needs one cohort, so another cohort's criteria count no more than the best.
        # Exclusion criteria alone do not show that a patient belongs to theirs.
        of_cohort = np.full(cohorts + 1, UNKNOWN, np.int8)
        of_cohort[cohort[first:last][~program.exclusion[first:last]]] = PASS
        for criterion in range(first, last):
            of_cohort[cohort[criterion]] = min(
                of_cohort[cohort[criterion]], verdicts[criterion - first]
            )
        # A single named cohort beside unnamed criteria implies another.
        best = max(of_cohort[1:].max(), UNKNOWN if cohorts == 1 else FAIL)
        for criterion in range(first, last):
            if cohort[criterion]:
                verdicts[criterion - first] = max(verdicts[criterion - first], best)
    status = PASS
    for criterion in range(last - first):
        status = min(status, verdicts[criterion])
    return status
