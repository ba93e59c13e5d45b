"""The time from an edit to answers that show it, on a release of International Edition size.

Usage: python benchmarks/edit.py [WORKSPACE that holds that synthetic release]
"""

import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from harness import MEDKIN, measured, table, workspace

import medkin
from medkin.kg.vocabularies import vocabularies
from medkin.ontology import synthetic


@contextmanager
def loaded():
    if sys.argv[1:]:
        yield medkin.open(sys.argv[1])
        return
    with tempfile.TemporaryDirectory() as folder:
        synthetic.write_release(Path(folder), synthetic.INTERNATIONAL_SIZE)
        with workspace(folder) as ws:
            yield ws


def cases(ws):
    """Each edit, with a pattern that it makes true."""
    snomed = vocabularies(ws.current())["SCTID"]
    sizes, parents = snomed.hierarchy.descendants, snomed.hierarchy.parents
    finding = snomed.hierarchy.below(np.array([snomed.node(f"SCTID:{synthetic.FINDING}")]))
    branches = np.flatnonzero(finding & (sizes > 200) & (sizes < 400) & (parents.sizes() == 1))
    branch, target = (snomed.id_of(node) for node in branches[[0, -1]])
    a, b = (snomed.id_of(node) for node in np.flatnonzero(finding & (sizes == 1))[:2])
    return (a, branch), {
        "Add a synonym": (f"create synonym 'New' for {a}", f"{a} skos:altLabel 'New'"),
        "Rename": (f"rename {a} to 'New'", f"{a} rdfs:label 'New'"),
        "Add a mapping": (f"create mapping {a} exact HP:0001250", f"{a} skos:exactMatch []"),
        "Create a concept": (f"create LOCAL:1 'New' under {a}", f"[] rdfs:subClassOf {a}"),
        f"Move a branch of {sizes[branches[0]]} concepts": (
            f"move {branch} to {target}",
            f"{branch} rdfs:subClassOf {target}",
        ),
        "Merge": (f"merge {b} into {a}", f"{b} dcterms:isReplacedBy {a}"),
    }


def main():
    with loaded() as ws:
        pair, edits = cases(ws)
        ws.edit(edits["Create a concept"][0])  # so that no row pays for compiling kernels
        ws.similarity(*pair)
        ws.undo()
        rows = []
        for name, (statement, pattern) in edits.items():
            start, cpu = time.perf_counter(), time.process_time()
            ws.edit(statement)
            ws.similarity(*pair)
            assert ws.sparql(f"ASK {{ {pattern} }}")
            figures = [time.perf_counter() - start, time.process_time() - cpu]
            ws.undo()
            figures.append(measured(MEDKIN, "--workspace", ws.path, "edit", statement)[0])
            ws.undo()
            rows.append([name, *(f"{each:.2f}" for each in figures)])
        table(["Edit", "Edit, then a score and a query (s)", "CPU (s)", "`medkin edit` (s)"], *rows)


if __name__ == "__main__":
    main()
