"""Search as one types, and opening the hierarchy, on a release of International Edition size."""

import random
import re
import sqlite3
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from harness import DATA, table, workspace

from medkin.kg.vocabularies import vocabularies
from medkin.ontology.synthetic import INTERNATIONAL_SIZE, write_release

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from servers import serving

LABELS = 20
SHOWN = 12  # as in the page's list of suggestions


def milliseconds(work, inputs):
    """The median and the 99th percentile."""
    work(inputs[0])
    times = []
    for each in inputs:
        start = time.perf_counter()
        work(each)
        times.append(1000 * (time.perf_counter() - start))
    return np.percentile(times, [50, 99])


def fts5(vocabulary):
    """SQLite's full-text index of the same terms, in memory, ranked by BM25."""
    terms = vocabulary.table("terms").filter("active", pl.col("kind") != "definition")
    labels = vocabulary.concepts.filter("active").select(concept="id", text="label")
    rows = pl.concat([labels, terms.select("concept", "text").collect()]).unique()
    index = sqlite3.connect(":memory:")
    index.execute("CREATE VIRTUAL TABLE terms USING fts5(id UNINDEXED, text, prefix='1 2 3')")
    index.executemany("INSERT INTO terms VALUES (?, ?)", rows.iter_rows())

    def search(text):
        words = " ".join(f'"{word}"*' for word in re.findall(r"[^\W_]+", text)) or '""'
        query = "SELECT id, text FROM terms WHERE terms MATCH ? ORDER BY rank LIMIT ?"
        return index.execute(query, (words, SHOWN)).fetchall()

    return search


def measure(title, path):
    with workspace(path) as ws, serving(ws) as server:
        vocabulary = max(vocabularies(ws.current()).values(), key=len)
        active = vocabulary.concepts.filter("active")
        labels = active["label"].sample(LABELS, seed=0).to_list()
        typed = [label[:end] for label in labels for end in range(1, min(len(label), 25) + 1)]
        slip = random.Random(0)
        misspelt = [
            re.sub(r"(?<=\w{4})[a-z]", slip.choice("qxz"), label[:60], count=1)
            for label in active["label"].sample(200, seed=1)
        ]
        first = time.perf_counter()
        ws.search("a")
        first = time.perf_counter() - first

        def get(route, **values):
            server.client.get(f"/api/{route}", params=values).raise_for_status()

        ids = active["id"].sample(200, seed=2).to_list()
        parents = [ws.lineage(id)[-2:][0].id for id in ids]
        ours = milliseconds(lambda text: ws.search(text, SHOWN), typed)
        peer = milliseconds(fts5(vocabulary), typed)
        rows = {
            "Each keystroke, SQLite FTS5": peer,
            "Each keystroke, Python": ours,
            "Each keystroke, HTTP": milliseconds(lambda t: get("search", text=t, k=SHOWN), typed),
            "Misspelt, HTTP": milliseconds(lambda t: get("search", text=t, k=SHOWN), misspelt),
            "Children, HTTP": milliseconds(lambda id: get("children", id=id), parents),
            "A concept, HTTP": milliseconds(lambda id: get(f"concepts/{id}"), ids),
        }
    print(f"{title}: {len(active):,} concepts. The first search indexes them in {first:.1f} s.\n")
    table(
        ("", "Median, ms", "99th percentile, ms"),
        *((name, f"{median:.1f}", f"{worst:.1f}") for name, (median, worst) in rows.items()),
        ("FTS5's time over medkin's", *(f"{ratio:.1f}x" for ratio in peer / ours)),
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write_release(Path(folder), INTERNATIONAL_SIZE)
        measure("Synthetic SNOMED CT release", folder)
    # The synthetic terms are made of few distinct words, and ChEBI's are real.
    if (chebi := DATA / "ontologies/chebi.obo.gz").exists():
        measure("ChEBI", chebi)
