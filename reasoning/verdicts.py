"""Each criterion's verdict for a patient, and the status that follows, in three-valued logic."""

from typing import NamedTuple

import numpy as np

from medkin.reasoning.facts import (
    AGE,
    FAIL,
    NOTHING,
    PASS,
    SEX,
    SEXES,
    UNKNOWN,
    Charts,
    Program,
    index_facts,
    limit_truth,
    term_truth,
)
from medkin.reasoning.kernels import Floats, Ints, in_blocks, inlined, kernel
from medkin.reasoning.text.clauses import OPERATORS

VERDICTS = ("fail", "unknown", "pass")
STATUSES = ("ineligible", "possibly eligible", "eligible")

_ALL, _ANY, _NOT, _AGREE, _FIRST, _PREMISE, _LT, _LE, _GT, _GE, _UNREAD, _TERM, _SEX = range(
    len(OPERATORS)
)
_MALE = SEXES.index("male")


class Rules(NamedTuple):
    """A program, and what lets most of its criteria be passed over for most patients."""

    program: Program
    silent: Ints  # each criterion's verdict when nothing is known
    watched: Ints  # each clause's term; one past the last term if age or sex bears on it, else two


def rules_of(program: Program) -> Rules:
    operator, terms = program.operator, len(program.womens)
    is_leaf = (operator >= _LT) & (operator != _UNREAD)
    personal = (operator == _SEX) | (program.term == AGE)
    personal |= (operator == _TERM) & np.isin(program.term, np.flatnonzero(program.womens))
    watched = np.where(is_leaf, np.where(personal, terms, program.term), terms + 1)
    return Rules(
        program, _silent(program.clauses, operator, program.parts), watched.astype(np.int32)
    )


class Judged(NamedTuple):
    """Pair after pair: a verdict per criterion, and a truth and a deciding fact per clause."""

    status: Ints
    passed: Floats
    verdicts: Ints
    truths: Ints
    witnesses: Ints


def standing(rules: Rules, charts: Charts, patients: Ints, trials: Ints) -> tuple[Ints, Floats]:
    """Of each patient with the trial beside it: the status, and the share of criteria passed.

    It is quickest with a patient's pairs together.
    """
    out = _room(len(patients), 0, 0)
    patients, trials = patients.astype(np.int32), trials.astype(np.int32)

    def block(start: int, stop: int) -> None:
        part = out._replace(status=out.status[start:stop], passed=out.passed[start:stop])
        _judge(*rules, charts, patients[start:stop], trials[start:stop], part)

    in_blocks(block, len(patients), 1 << 14)
    return out.status, out.passed


def judge(rules: Rules, charts: Charts, patients: Ints, trials: Ints) -> Judged:
    program = rules.program
    first, last = program.criteria[trials], program.criteria[trials + 1]
    clauses = int((program.clauses[last] - program.clauses[first]).sum())
    out = _room(len(patients), int((last - first).sum()), clauses)
    _judge(*rules, charts, patients.astype(np.int32), trials.astype(np.int32), out)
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
    """The status that each row of truths, one for each of a trial's clauses, would give."""
    first, last = program.criteria[trial], program.criteria[trial + 1]
    starts = program.clauses[first : last + 1]
    operators, parts = program.operator[starts[0] :], program.parts[starts[0] :]
    status, stack = np.empty(len(truths), np.int8), np.empty(truths.shape[1], np.int8)
    verdicts = np.empty(last - first, np.int8)
    for row in range(len(truths)):
        own = truths[row].copy()
        for at in range(last - first):
            span = starts[at] - starts[0], starts[at + 1] - starts[0]
            verdicts[at] = _combine(operators, parts, span[0], span[1], 0, own, stack)
        _spare_other_cohorts(program, first, verdicts)
        status[row] = verdicts.min()
    return status


@kernel
def _silent(starts: Ints, operators: Ints, parts: Ints) -> Ints:
    truths, stack = np.full(len(operators), UNKNOWN, np.int8), np.empty(len(operators), np.int8)
    verdicts = np.empty(len(starts) - 1, np.int8)
    for at in range(len(verdicts)):
        verdicts[at] = _combine(operators, parts, starts[at], starts[at + 1], 0, truths, stack)
    return verdicts


@kernel
def _judge(
    program: Program,
    silent: Ints,
    watched: Ints,
    charts: Charts,
    patients: Ints,
    trials: Ints,
    out: Judged,
) -> None:
    criteria, starts, cohort = program.criteria, program.clauses, program.cohort
    operators, parts, terms, values = program.operator, program.parts, program.term, program.value
    womens, aspects, explained = program.womens, program.aspect, len(out.truths) > 0
    most = 1
    for trial in trials:
        most = max(most, starts[criteria[trial + 1]] - starts[criteria[trial]])
    truths, witnesses = np.empty(most, np.int8), np.empty(most, np.int32)
    verdicts, stack = np.empty(most, np.int8), np.empty(most, np.int8)
    # For each term, a linked list of the patient's facts that bear on it.
    head, entries = np.full(len(womens) + 2, -1, np.int32), np.empty((0, 3), np.int32)
    head[len(womens)] = 0
    patient, at_verdict, at_clause, sex, youngest, oldest, dead = -1, 0, 0, 0, 0.0, 0.0, False
    for pair in range(len(patients)):
        if patients[pair] != patient:
            patient = patients[pair]
            entries = index_facts(charts, patient, head, entries)
            sex, dead = charts.sex[patient], charts.dead[patient]
            youngest, oldest = charts.youngest[patient], charts.oldest[patient]
        first, last = criteria[trials[pair]], criteria[trials[pair] + 1]
        base, named = starts[first], 0
        for criterion in range(first, last):
            start, stop, touched = starts[criterion], starts[criterion + 1], explained
            named |= cohort[criterion]
            for clause in range(start, stop):
                touched |= head[watched[clause]] >= 0
            if not touched:
                verdicts[criterion - first] = silent[criterion]
                continue
            for clause in range(start, stop):
                truth, witness, operator, term = UNKNOWN, NOTHING, operators[clause], terms[clause]
                if head[watched[clause]] < 0:
                    pass
                elif operator == _SEX:
                    truth, witness = UNKNOWN if sex == 0 else PASS * (sex == term), SEX
                elif term == AGE:
                    limit = values[clause]
                    under = (
                        FAIL
                        if youngest >= limit - 1e-6
                        else PASS
                        if oldest <= limit + 1e-6
                        else UNKNOWN
                    )
                    truth, witness = under if operator == _LT else PASS - under, AGE
                elif operator != _TERM:
                    truth, witness = limit_truth(program, charts, clause, entries, head[term])
                elif head[term] >= 0:
                    truth, witness = term_truth(program, charts, clause, entries, head[term])
                elif sex == _MALE and aspects[clause] == 0 and not youngest < 2:
                    truth, witness = FAIL, SEX  # in a baby's trial, the words are about the mother
                truths[clause - base], witnesses[clause - base] = truth, witness
            verdicts[criterion - first] = _combine(
                operators, parts, start, stop, base, truths, stack
            )
        if named:
            _spare_other_cohorts(program, first, verdicts[: last - first])
        status, passed, limits = FAIL if dead else PASS, 0, 0
        for at in range(last - first):
            status = min(status, verdicts[at])
            limiting = silent[first + at] != PASS  # unlike "Not specified"
            passed, limits = passed + (limiting & (verdicts[at] == PASS)), limits + limiting
        out.status[pair], out.passed[pair] = status, passed / max(limits, 1)
        if explained:
            count, size = last - first, starts[last] - base
            out.verdicts[at_verdict : at_verdict + count] = verdicts[:count]
            out.truths[at_clause : at_clause + size] = truths[:size]
            out.witnesses[at_clause : at_clause + size] = witnesses[:size]
            at_verdict, at_clause = at_verdict + count, at_clause + size


@inlined
def _combine(
    operators: Ints, parts: Ints, start: int, stop: int, base: int, truths: Ints, stack: Ints
) -> int:
    """A criterion's truth from its leaves'. It fills in its connectives', at `clause - base`."""
    top = 0
    for clause in range(start, stop):
        operator, at = operators[clause], clause - base
        top -= parts[clause]
        if operator < _LT:
            least, greatest = PASS, FAIL
            for part in range(top, top + parts[clause]):
                least, greatest = min(least, stack[part]), max(greatest, stack[part])
            if operator == _AGREE:
                truths[at] = least if least == greatest else UNKNOWN
            elif operator <= _ANY:
                truths[at] = least if operator == _ALL else greatest
            else:
                truths[at] = PASS - stack[top] if operator == _NOT else stack[top]
        stack[top] = truths[at]
        top += 1
    return int(stack[0])


@kernel
def _spare_other_cohorts(program: Program, first: int, verdicts: Ints) -> None:
    """A patient needs one of a trial's cohorts, so no cohort's criterion is worse than the best."""
    cohort = program.cohort[first : first + len(verdicts)]
    # Exclusion criteria alone do not show that a patient belongs to their cohort.
    of_cohort = np.full(cohort.max() + 1, UNKNOWN, np.int8)
    of_cohort[cohort[~program.exclusion[first : first + len(verdicts)]]] = PASS
    for at in range(len(verdicts)):
        of_cohort[cohort[at]] = min(of_cohort[cohort[at]], verdicts[at])
    # A single named cohort beside unnamed criteria implies another.
    of_cohort[0] = UNKNOWN if len(of_cohort) == 2 else FAIL
    for named in np.flatnonzero(cohort):
        verdicts[named] = max(verdicts[named], of_cohort.max())
