"""Matching at scale: everyone against every trial, a funnel, and a note against a whole registry.

`python trial_speed.py note` runs the second half, which needs the sentence encoder.
"""

import statistics
import sys
import time
import warnings

import numpy as np
import polars as pl
from harness import DATA, seconds, table
from scipy.sparse import random_array
from trial_data import MATCHING, lines_of, with_vocabularies

import medkin
from medkin.kg.trials import trials
from medkin.numeric import autoencoder

REGISTRY = 100_000


def everyone(ws):
    """The patients are the HPO profiles of OMIM's and Orphanet's diseases."""
    held, options = ws.info(), {"method": "projection"}
    print(f"{held.cohorts[0].patients:,} patients, {held.trials:,} trials")
    trial = ws.trials("epilepsy")[0].id
    ws.match(trial=trial, **options)  # compiles the kernels on a first run
    ways = {
        "Each patient's top 10 with their status, by projection": lambda fresh: fresh.match_all(
            **options, store=False
        ),
        "The top 10 patients for a trial, explained": lambda fresh: fresh.match(
            trial=trial, **options
        ),
        "A trial's funnel": lambda fresh: fresh.funnel(trial),
        "Each patient's top 10, stored as mk:Match nodes": lambda fresh: fresh.match_all(**options),
    }
    for name, work in ways.items():
        yield (
            f"{name}, from a newly opened workspace",
            f"{seconds(lambda w=work: w(medkin.open(ws.path)), 1):.1f} s",
        )
    vectors = random_array(
        (10_000, 20_000), density=15 / 20_000, format="csr", dtype=np.float32, rng=0
    ).sign()
    step = seconds(lambda: autoencoder.train(vectors, steps=20), 1) / 20
    yield "Autoencoder, 20,000 terms and 512 units: a step of training", f"{step:.2f} s"


def note(ws):
    """The loaded trials are repeated in memory, since loading so many takes minutes."""
    loaded = trials(ws.current())
    count, copies = len(loaded), -(-REGISTRY // len(loaded))
    for name in ("criteria", "clauses", "topics"):
        rows = getattr(loaded, name)
        setattr(
            loaded,
            name,
            pl.concat(
                [rows.with_columns(pl.col("trial") + n * count) for n in range(copies)],
                rechunk=True,
            ),
        )
    loaded.records = pl.concat([loaded.records] * copies, rechunk=True)
    notes = [each["text"] for each in lines_of(MATCHING / "trec2021-notes.jsonl")]
    for method in ("hybrid", "projection"):
        ws.match(note=notes[-1], method=method)
        times = []
        for text in notes[:40]:
            start = time.perf_counter()
            ws.match(note=text, method=method)
            times.append(1000 * (time.perf_counter() - start))
        yield (
            f"A note against {len(loaded):,} trials by {method}, top 10 explained",
            f"{statistics.median(times):.0f} ms median, {max(times):.0f} ms at most",
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    registry = ["hpoa", DATA / "trials" / "registry-xml.tar.gz", DATA / "trials" / "registry-json"]
    work, more = (note, []) if sys.argv[1:] == ["note"] else (everyone, registry)
    with with_vocabularies(MATCHING / "trials.jsonl.gz", *more) as ws:
        table(["Work", "Time"], *work(ws))
