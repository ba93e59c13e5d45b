"""What one core does with each kind of block, and what follows for 10 million patients.

Rates are per second of CPU time. The patients are synthetic, with 15 HPO findings on average.
"""

# ruff: noqa: E402
import os

for _library in ("NUMBA_NUM", "POLARS_MAX", "OMP_NUM", "OPENBLAS_NUM"):
    os.environ[f"{_library}_THREADS"] = "1"

import gzip
import pickle
import time
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl
from harness import DATA, table, workspace

from medkin import matching, patient_neighbours, trial_scores
from medkin.kg.cohorts import cohorts
from medkin.kg.criteria import read_trials
from medkin.kg.graph_chunks import chunks
from medkin.kg.lexicon import scanner
from medkin.kg.panels import cohort_panel
from medkin.kg.store import quads_of
from medkin.kg.synthetic import synthetic_patients, write_patients
from medkin.kg.trials import trials
from medkin.numeric import set_measures
from medkin.numeric.profiles import Profiles
from medkin.patient_matrices import SHARED_BLOCK, parquet_piece
from medkin.patient_sets import Patients, SetMethod, place
from medkin.reasoning.kernels import group

LOADED, TRIALS, CONCEPTS = 20_000, 1000, 3000
MANY, REGISTRY = 10_000_000, 50_000


def cpu(work):
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def hours(seconds):
    return f"{seconds / 3600:,.{1 if seconds < 36_000 else 0}f} core-hours"


def matrix(profiles):
    tile, side = partial(set_measures.tile, profiles, "bma-lin"), SHARED_BLOCK
    parquet_piece(tile, None, 100, (0, 100))
    seconds, piece = cpu(lambda: parquet_piece(tile, None, side, (0, side)))
    pairs, size = MANY**2 / 2, len(piece) / side**2
    yield (
        "Matrix, scored and encoded",
        f"{side**2 / seconds / 1e6:.1f} million pairs/s, {size:.1f} bytes a pair",
        f"{hours(pairs * seconds / side**2)}, {pairs * size / 1e12:.0f} TB",
    )


def neighbours(generation, ids):
    on = SetMethod().scale(generation, place_all(generation).scale.vocabulary)
    node = {id: on.vocabulary.node(id) for id in ids}
    took = {}
    for count in (100_000, 1_000_000):
        facts = synthetic_patients(ids, count).facts
        owners, nodes = facts["patient"].rle_id(), facts["code"].replace_strict(node)
        findings = group(owners.to_numpy(), nodes.to_numpy(), count)
        profiles = Profiles(on.scorer.hierarchy, on.scorer.ic, findings)
        size = len(pickle.dumps(profiles))
        nearest = partial(patient_neighbours.by_findings, profiles, "bma-lin", 10)
        nearest(0)
        took[count] = cpu(partial(patient_neighbours.edges, nearest, range(100)))[0] / 100
    each = took[count] + (took[count] - took[100_000]) * (MANY - count) / (count - 100_000)
    yield (
        "Neighbours, top 10",
        f"{1000 * took[100_000]:.1f} ms a patient among 100,000; "
        f"{1000 * took[count]:.1f} ms among 1,000,000, sent as {size / 1e6:.0f} MB",
        hours(MANY * each),
    )


def criteria(generation):
    records, reader = trials(generation).records.to_dicts(), scanner(generation)
    fresh = pickle.loads(pickle.dumps(reader))  # as a worker gets it, with nothing remembered
    seconds, _ = cpu(lambda: read_trials(fresh, records))
    rate = len(records) / seconds
    yield "Criteria", f"{rate:,.0f} trials/s", f"{REGISTRY / rate:,.0f} core-seconds"


def matches(generation, name):
    (cohort,), method = cohorts(generation).values(), trial_scores.Method(name)
    chosen, on_workers = np.arange(len(trials(generation))), []

    def run(work, blocks):
        for block in blocks:
            seconds, result = cpu(partial(work, block))
            on_workers.append(seconds)
            yield result

    def match(count):
        on_workers.clear()
        panel = cohort_panel(generation, cohort, np.arange(count), None)
        matching.best_trials(generation, panel, chosen, method, 10, run)

    match(10)  # encodes the trials, once for all
    seconds, _ = cpu(lambda: match(LOADED - 1))
    pairs, patients = LOADED * len(chosen) / sum(on_workers), LOADED / (seconds - sum(on_workers))
    rate = f"{pairs / 1e6:.1f} million pairs/s"
    yield f"Matching by {name}: workers", rate, hours(MANY * REGISTRY / pairs)
    yield f"Matching by {name}: client", f"{patients:,.0f} patients/s", hours(MANY / patients)


def publishing(generation):
    quads = quads_of(generation, generation.manifest.parts.values())
    seconds, _ = cpu(lambda: sum(1 for _ in chunks(quads, "", 2_000_000)))
    triples = quads.select(pl.len()).collect().item()
    each = quads.filter(pl.col("quad").str.starts_with("<urn:medkin:patient:")).collect()
    share, size = each.height / LOADED, each["quad"].str.len_bytes().sum() / LOADED
    yield (
        "Publishing: client",
        f"{triples / seconds / 1e6:.1f} million triples/s, {share:.0f} triples a patient",
        f"{MANY * share / 1e6:.0f} million triples, {MANY * size / 1e9:.0f} GB sent",
    )


def place_all(generation):
    return place(generation, Patients.chosen(generation, None), SetMethod())


def rates(ws):
    folder, ids = ws.path.parent, list(ws.ecl("< HP:0000118").ids)
    with gzip.open(DATA / "matching" / "trials.jsonl.gz") as lines:
        Path(folder, "trials.jsonl").write_bytes(b"".join(islice(lines, TRIALS)))
    write_patients(synthetic_patients(ids[:: len(ids) // CONCEPTS], LOADED), folder / "ward")
    ws.load(folder / "ward", folder / "trials.jsonl")
    generation = ws.current()
    yield from matrix(place_all(generation).profiles)
    yield from neighbours(generation, ids)
    yield from criteria(generation)
    for name in ("hybrid", "projection"):
        yield from matches(generation, name)
    yield from publishing(generation)


if __name__ == "__main__":
    with workspace("hpo") as ws:
        table(["Work", "Measured, on one core", "Extrapolated to 10 million"], *rates(ws))
