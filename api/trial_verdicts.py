"""Each criterion's verdict for a patient, with the facts and the reasoning behind it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from medkin.kg.catalog import catalog
from medkin.kg.criteria import trees
from medkin.kg.generation import Generation
from medkin.kg.meanings import terms
from medkin.kg.panels import Panel, rules
from medkin.kg.trials import trials
from medkin.reasoning.facts import AGE, FAIL, NOTHING, PASS, SEX, UNKNOWN
from medkin.reasoning.text.clauses import CONNECTIVES, Clause, describe
from medkin.reasoning.verdicts import VERDICTS, judge
from medkin.trial_evidence import Evidence, Step, Verdict
from medkin.trial_records import KINDS

_HOLDS = {FAIL: False, UNKNOWN: None, PASS: True}


def explain(generation: Generation, panel: Panel, patient: int, trial: int) -> list[Verdict]:
    criteria, clauses = trials(generation).of(trial)
    judged = judge(rules(generation), panel.charts, np.array([patient]), np.array([trial]))
    results = zip(judged.truths.tolist(), judged.witnesses.tolist(), strict=True)
    person = panel.people.row(patient, named=True)
    found = []
    if person["dead"]:
        dead = Evidence("alive", False, "recorded as dead", None, None, [])
        found.append(Verdict(0, KINDS[0], "Alive", None, "fail", "alive", dead.fact, [dead]))
    for row, clause, verdict in zip(
        criteria.iter_rows(named=True), trees(clauses), judged.verdicts, strict=True
    ):
        parts = [(part, *next(results)) for part, _ in clause.postfix()]
        leaves = [each for each in parts if each[0].operator not in CONNECTIVES]
        evidence = list(_evidence(generation, panel, person, leaves))
        reason = _reason(verdict, evidence, leaves)
        if parts[-1][1] != verdict:
            reason = f"It applies only to {row['cohort']}, and another cohort may do."
        found.append(
            Verdict(
                row["number"],
                KINDS[row["exclusion"]],
                row["text"],
                row["heading"],
                VERDICTS[verdict],
                describe(clause),
                reason,
                evidence,
            )
        )
    return found


def _reason(verdict: int, evidence: list[Evidence], leaves: list[tuple[Clause, int, int]]) -> str:
    facts = list(
        dict.fromkeys(
            each.fact for each in evidence if verdict == UNKNOWN or each.holds is not None
        )
    )
    if verdict != UNKNOWN:
        return "; ".join(facts) or "It sets no limit."
    silent = [
        c.name
        for c, truth, fact in leaves
        if truth == UNKNOWN and fact == NOTHING and c.operator != "unread"
    ]
    unread = any(clause.operator == "unread" for clause, _, _ in leaves)
    notes = [f"no record of {', '.join(dict.fromkeys(silent))}"] if silent else []
    return "; ".join([*facts, *notes, *(["some of the wording was not understood"] * unread)])


def _evidence(
    generation: Generation,
    panel: Panel,
    person: dict[str, Any],
    leaves: list[tuple[Clause, int, int]],
) -> Iterator[Evidence]:
    for clause, truth, witness in leaves:
        about, holds = describe(clause), _HOLDS[truth]
        if witness == SEX:
            yield Evidence(about, holds, f"sex {person['sex'] or 'not recorded'}", None, None, [])
        elif witness == AGE:
            yield Evidence(about, holds, _age(person["youngest"]), None, None, [])
        elif witness != NOTHING:
            fact = panel.facts.row(witness, named=True)
            starts = panel.starts[fact["meaning"]]
            steps = terms(generation).proof(starts, clause.key, fact["assertion"] == "absent")
            path = [Step(relation, id, catalog(generation).label(id)) for relation, id in steps]
            words = _fact(panel.meanings[fact["meaning"]].label, fact)
            yield Evidence(about, holds, words, fact["start"], fact["quote"], path)


def _age(years: float | None) -> str:
    if years is None:
        return "age not recorded"
    return f"age {int(years)}" if years >= 3 else f"age {years * 365.25:.0f} days"


def _fact(label: str, fact: dict[str, Any]) -> str:
    if fact["value"] is not None:
        upper = f" (upper limit of normal {fact['high']:g})" if fact["high"] else ""
        return f"{label} {fact['value']:g} {fact['unit'] or ''}".rstrip() + upper
    before = {"absent": "no ", "family": "family history of ", "uncertain": "possibly "}
    allergy = "allergy: " if fact["kind"] == "allergy" else ""
    status = f" ({fact['status']})" if fact["status"] in ("resolved", "past") else ""
    return f"{before.get(fact['assertion'], '')}{allergy}{label}{status}"
