"""Train the entity tagger on four fifths of Chia, and write reasoning/text/tagger.npz.

Chia is by Kury et al. (2020), CC BY 4.0. trial_text.py scores the other fifth.
"""

import sys
import tempfile
from itertools import accumulate
from pathlib import Path

import numpy as np
import pycrfsuite
from trial_data import chia, with_vocabularies

from medkin.kg.lexicon import scanner
from medkin.reasoning.text import tagger
from medkin.reasoning.text.lexicon import Lexicon
from medkin.reasoning.text.pieces import Scanner
from medkin.reasoning.text.words import TOKEN

WEIGHTS = Path(__file__).parents[1] / "reasoning" / "text" / "tagger.npz"


def labels_of(text, entities):
    edges = list(accumulate(map(len, TOKEN.split(text))))
    labels = ["O"] * (len(edges) // 2)
    for kind, start, end in sorted(entities, key=lambda entity: entity[2] - entity[1]):
        inside = [i for i in range(len(labels)) if edges[2 * i] < end and edges[2 * i + 1] > start]
        for i in inside:
            labels[i] = f"{'B' if i == inside[0] else 'I'}-{kind}"
    return labels


def features_of(tokens, marks):
    own = [
        [f"mark={tagger.LABELS[mark]}", *tagger.word_features(token)]
        for token, mark in zip(tokens, marks, strict=True)
    ]
    shared = {0: None, 1: 1 + tagger.NEIGHBOUR_FEATURES, 2: 2}
    return [
        [
            f"{place} {feature}"
            for place, offset in enumerate(tagger.OFFSETS)
            if 0 <= at + offset < len(own)
            for feature in own[at + offset][: shared[abs(offset)]]
        ]
        for at in range(len(own))
    ]


def train(lexicon):
    shape = (len(tagger.OFFSETS), len(tagger.LABELS))
    blank = tagger.Tagger([], np.zeros((0, *shape)), np.zeros((shape[1], shape[1])))
    # Users load other vocabularies or none, so every third text is seen without any.
    scanners = [Scanner(each, blank) for each in (lexicon, lexicon, Lexicon.of(lexicon.names[:0]))]
    trainer = pycrfsuite.Trainer(verbose=False)
    trainer.set_params({"c1": 0.25, "c2": 0.5, "max_iterations": 120})
    for number, (text, entities) in enumerate(chia(held_out=False)):
        tokens = [*TOKEN.findall(text), "."]
        if entities:  # a line that has none was mostly left unannotated
            marks = scanners[number % 3].label(tokens)[3]
            trainer.append(features_of(tokens, marks), [*labels_of(text, entities), "O"])
    with tempfile.TemporaryDirectory() as folder:
        trainer.train(f"{folder}/model")
        with (reader := pycrfsuite.Tagger()).open(f"{folder}/model"):
            model = reader.info()

    kept = {name: weight for name, weight in model.state_features.items() if abs(weight) > 0.01}
    features = sorted({name.partition(" ")[2] for name, _ in kept})
    rows = {feature: row for row, feature in enumerate(features)}
    weights = np.zeros((len(features), *shape), np.float16)
    for (name, label), weight in kept.items():
        place, _, feature = name.partition(" ")
        weights[rows[feature], int(place), tagger.LABELS.index(label)] = weight
    transitions = np.array(
        [[model.transitions.get((a, b), 0) for b in tagger.LABELS] for a in tagger.LABELS]
    )
    names = np.frombuffer("\n".join(features).encode(), np.uint8)
    np.savez_compressed(WEIGHTS, features=names, weights=weights, transitions=transitions)
    print(f"{len(kept):,} weights, {WEIGHTS.stat().st_size:,} bytes", file=sys.stderr)


if __name__ == "__main__":
    with with_vocabularies() as ws:
        train(scanner(ws.current()).lexicon)
