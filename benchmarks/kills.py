"""Kill a writer at random moments of loads, edits and erasures, and see what state is left.

python benchmarks/kills.py [--kills 200] [--seed 0]
"""

import argparse
import multiprocessing
import random
import signal
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from harness import table

import medkin

STEPS = ("ontology", "edit", "cohort", "edit", "forget", "edit")
CONCEPTS, PATIENTS = 300, 40
PROCESSES = multiprocessing.get_context("forkserver")


def perform(ws, step):
    """The writes are numbered, and each leaves its number in the workspace."""
    folder = ws.path.parent
    match STEPS[step % len(STEPS)]:
        case "ontology":
            terms = [
                f"[Term]\nid: AA:{n}\nname: concept {n} of {step}\n"
                + (f"is_a: AA:{n // 2}\n" if n > 1 else "")
                for n in range(1, CONCEPTS + 1)
            ]
            (folder / "aa.obo").write_text("format-version: 1.2\n\n" + "\n".join(terms))
            ws.load(folder / "aa.obo")
        case "cohort":
            rows = "".join(f"{step}-{n},AA:{n + 1}\n" for n in range(PATIENTS))
            (folder / "ward.csv").write_text(f"patient_id,code\n{rows}")
            ws.load(folder / "ward.csv", name="ward")
        case "forget":
            ws.forget(f"{step - 2}-0")
        case "edit":
            ws.edit(f"create exact synonym 'edit {step}' for AA:2")


def expected(done):
    """The label of AA:2, its synonyms and the patients, after that many writes."""
    label, synonyms, patients = set(), set(), set()
    for step in range(done):
        match STEPS[step % len(STEPS)]:
            case "ontology":
                label = {f"concept 2 of {step}"}
            case "cohort":
                patients = {f"{step}-{n}" for n in range(PATIENTS)}
            case "forget":
                patients.remove(f"{step - 2}-0")
            case "edit":
                synonyms.add(f"edit {step}")
    return label, synonyms, patients


def observed(path):
    """The same, from a fresh look. The store, the indexes and the history must agree."""
    ws = medkin.open(path)

    def values(pattern):
        return {row["x"] for row in ws.sparql(f"SELECT ?x {{ {pattern} }}")}

    label = values("AA:2 rdfs:label ?x")
    synonyms = values('AA:2 ?p ?x FILTER STRSTARTS(STR(?x), "edit ")')
    patients = values("[] a mk:Patient ; mk:id ?x")
    assert label == {ws.show("AA:2").label}
    assert len(synonyms) == len(ws.history())
    assert len(patients) == sum(cohort.patients for cohort in ws.info().cohorts)
    return label, synonyms, patients


def write(path, step, pipe):
    ws = medkin.open(path)
    while True:
        start = time.perf_counter()
        perform(ws, step)
        step += 1
        pipe.send((step, time.perf_counter() - start))


def kill_writer(path, step, delay):
    """Each write that was acknowledged before the kill, with its seconds."""
    ours, theirs = PROCESSES.Pipe(duplex=False)
    writer = PROCESSES.Process(target=write, args=(path, step, theirs))
    writer.start()
    theirs.close()
    acknowledged = [ours.recv()]  # the first is spent mostly on loading kernels
    time.sleep(delay)
    writer.kill()
    writer.join()
    assert writer.exitcode == -signal.SIGKILL, "the writer failed"
    with ours, suppress(EOFError):
        while True:
            acknowledged.append(ours.recv())
    return acknowledged


def main(kills, seed):
    chance, outcomes, durations = random.Random(seed), Counter(), [1.0]
    PROCESSES.set_forkserver_preload(["medkin.workspace", "medkin.kg.build", "medkin.kg.intake"])
    with tempfile.TemporaryDirectory() as folder:
        path, done = Path(folder, "workspace"), 0
        for _ in range(kills):
            writes = kill_writer(path, done, chance.uniform(0, 1.5 * max(durations[-12:])))
            durations += [seconds for _, seconds in writes[1:]]
            acknowledged = writes[-1][0]
            state = observed(path)
            done = acknowledged + (state != expected(acknowledged))
            assert state == expected(done), f"neither before nor after write {acknowledged}"
            outcomes[STEPS[acknowledged % len(STEPS)], done - acknowledged] += 1
        perform(medkin.open(path), done)
        assert observed(path) == expected(done + 1)
        assert not [*path.glob("*/.*"), *path.glob("staging")], "a killed write left files behind"
    rows = [(kind, outcomes[kind, 0], outcomes[kind, 1]) for kind in dict.fromkeys(STEPS)]
    table(("Killed during", "State before", "State after"), *rows)
    print(f"{kills} kills and {done} writes: no other state, and no acknowledged write lost.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--kills", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    main(**vars(parser.parse_args()))
