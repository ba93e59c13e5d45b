"""Reading text: negation on the NegEx kit, entities on Chia, verdicts beside physicians', speed."""

import csv
import json
import re
from collections import Counter
from itertools import accumulate

import numpy as np
from harness import seconds, table
from trial_data import MATCHING, chia, is_held_out, lines_of, with_vocabularies

from medkin.kg.lexicon import scanner
from medkin.kg.panels import note_panel, rules
from medkin.reasoning.facts import FAIL, PASS, UNKNOWN
from medkin.reasoning.text.criteria import read_criteria
from medkin.reasoning.text.lexicon import KINDS
from medkin.reasoning.text.notes import assertion_of, sentences
from medkin.reasoning.text.pieces import Scanner, roles_of
from medkin.reasoning.text.words import TOKEN
from medkin.reasoning.verdicts import standing

PARTS = {"held out": [True], "all": [True, False]}


def f1(precision, recall):
    return 2 * precision * recall / (precision + recall)


def negation(reader):
    counts = Counter()
    with (MATCHING / "negex.tsv").open(newline="") as lines:
        rows = list(csv.reader(lines, delimiter="\t"))[1:]
    for report, concept, sentence, label in rows:
        # The kit marks its target by capitals, which must not reach the reader.
        pattern = r"\s+".join(map(re.escape, concept.upper().split()))
        target = re.search(pattern, sentence) or re.search(pattern, sentence, re.IGNORECASE)
        text, said = sentence.lower(), None
        for pieces in sentences(reader, text) if target else ():
            inside = [
                i for i, p in enumerate(pieces) if p.start < target.end() and p.end > target.start()
            ]
            if inside and not said:
                said = assertion_of(pieces, roles_of(pieces), inside[0], inside[-1], text)
        counts[is_held_out(report), said == "absent", label == "Negated"] += 1
    for name, parts in PARTS.items():
        hit, false, missed = (
            sum(counts[p, *case] for p in parts) for case in ((1, 1), (1, 0), (0, 1))
        )
        yield f"NegEx kit, {name}", hit / (hit + false), hit / (hit + missed)


def tagged(reader, text):
    split = TOKEN.split(text)
    edges, spans = list(accumulate(map(len, split))), []
    for at, label in enumerate(reader.label([*split[1::2], "."])[-1][:-1]):
        if label % 2 or (label and not spans):
            spans.append([KINDS[(label - 1) // 2], edges[2 * at], edges[2 * at + 1]])
        elif label:
            spans[-1][2] = edges[2 * at + 1]
    return spans


def terms(reader, text):
    return [(p.value.kind, p.start, p.end) for p in reader.scan([text])[0] if p.role == "E"]


def entities(reader, find, kinds):
    """Relaxed: an entity counts if it overlaps one of the same kind."""
    right, found = [], []
    for text, gold in chia(held_out=True):
        said = find(reader, text)
        for mine, others, hits in ((said, gold, right), (gold, said, found)):
            hits += [
                any(k == kind and a < end and start < b for k, a, b in others)
                for kind, start, end in mine
                if kind in kinds
            ]
    return np.mean(right), np.mean(found)


def verdicts(ws):
    """Each criterion is loaded as a trial of its own, and each note is read as a patient."""
    pairs = lines_of(MATCHING / "criterion-verdicts.jsonl.gz")
    studies = [
        {
            "protocolSection": {
                "identificationModule": {"nctId": f"NCT{at:08}"},
                "eligibilityModule": {
                    "eligibilityCriteria": f"{pair['criterion_type']} criteria:\n\n- "
                    + (pair["criterion_text"] or "")
                },
            }
        }
        for at, pair in enumerate(pairs)
    ]
    (path := ws.path.with_name("criteria.json")).write_text(json.dumps(studies))
    ws.load(path)
    generation, places = ws.current(), np.arange(len(pairs))
    panel = note_panel(generation, [pair["note"] for pair in pairs])
    said, _ = standing(rules(generation), panel.charts, places, places)
    meaning = {"included": PASS, "not excluded": PASS, "excluded": FAIL, "not included": FAIL}
    labels = np.array([meaning.get(pair["expert_eligibility"], UNKNOWN) for pair in pairs])
    moot = np.array([pair["expert_eligibility"] == "not applicable" for pair in pairs])
    held_out = np.array([is_held_out(pair["patient_id"]) for pair in pairs])
    for name, parts in PARTS.items():
        part = np.isin(held_out, parts)
        decided = part & (said != UNKNOWN)
        agreement = [
            np.mean((said == each)[decided]) for each in (np.where(moot, PASS, labels), labels)
        ]
        yield (
            name,
            f"{decided.sum()} of {part.sum()}",
            *(f"{x:.1%}" for x in (decided.sum() / part.sum(), *agreement)),
        )


def main(ws):
    reader = scanner(ws.current())
    rows = list(negation(reader))
    rows.append(("Chia, held out: the tagger's entities", *entities(reader, tagged, KINDS[:3])))
    rows += [(f"of which {kind}s", *entities(reader, tagged, [kind])) for kind in KINDS[:3]]
    rows.append(
        ("Chia, held out: the terms kept for matching", *entities(reader, terms, KINDS[:3]))
    )
    table(
        ["Test", "Precision", "Recall", "F1"],
        *([name, f"{p:.3f}", f"{r:.3f}", f"{f1(p, r):.3f}"] for name, p, r in rows),
    )
    table(
        [
            "Notes",
            "Decided",
            "Share",
            'Agreement, "not applicable" as pass',
            "Agreement, as neither",
        ],
        *verdicts(ws),
    )
    studies = [each["protocolSection"] for each in lines_of(MATCHING / "trials.jsonl.gz")]
    texts = [study.get("eligibilityModule", {}).get("eligibilityCriteria", "") for study in studies]

    def parse():
        fresh = Scanner(reader.lexicon)  # which remembers no word yet
        return sum(len(read_criteria(fresh, text)) for text in texts)

    print(
        f"{parse():,} criteria; {len(texts) / seconds(parse, 2):,.0f} trials a second, on one core"
    )


if __name__ == "__main__":
    with with_vocabularies() as ws:
        main(ws)
