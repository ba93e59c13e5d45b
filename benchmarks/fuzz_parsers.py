"""Feed mutations of real ECL, criteria and functional syntax to medkin's parsers.

python benchmarks/fuzz_parsers.py [--inputs 20000] [--seed 0] [PARSER...]

Each parser runs in a process of its own. An input fails if it raises anything but medkin's own
error, crashes, or passes the cap on time or memory.
"""

import argparse
import random
import re
import resource
import signal
import subprocess
import sys
import time
import traceback
import warnings
from collections import Counter
from pathlib import Path

import polars as pl
from harness import DATA, table, workspace

import medkin

SECONDS, MEGABYTES = 5, 1_000  # of processor time for one input, and of growth in all
LONGEST = 100_000
ODD = [
    *"()[]{}<>\"'|\\^#:;,.=*-+/%\n\r\t\0 ",
    *"≥≤±×²٣İßµ·\u00a0\u200b\ufeff\U0001f600",
    *("0", "-1", "1e999", "9" * 400, "9" * 5_000, "1,000", "1.2.3", "NaN", "/*", "*/"),
]


def ecl(ws):
    ws.load(DATA / "ontologies" / "snomed-test-release.zip")
    known = list(ws.ecl("*").ids)
    # With the release's own concepts in them, so that most are evaluated as well as parsed.
    seeds = [path.read_text() for path in sorted((DATA / "conformance/ecl").rglob("*.txt"))]
    local = [
        re.sub(r"\d{6,}", lambda id: known[int(id[0]) % len(known)].partition(":")[2], each)
        for each in seeds
    ]
    return seeds + local, lambda text: len(ws.ecl(text))


def criteria(ws):
    from medkin.kg.criteria import tabulate
    from medkin.kg.intake import take_in
    from medkin.kg.lexicon import scanner
    from medkin.reasoning.text.clauses import describe
    from medkin.reasoning.text.criteria import read_criteria
    from medkin.reasoning.text.notes import read_note

    ws.load(DATA / "ontologies" / "snomed-test-release.zip")
    reader = scanner(ws.current())
    intakes = take_in([str(DATA / "trials" / "registry-json")], None, ws.path.parent)
    seeds = pl.concat(each.records.trials["criteria"] for each in intakes).drop_nulls()

    def parse(text):
        found = read_criteria(reader, text)
        tabulate(("trial", number, each) for number, each in enumerate(found))
        return [describe(each.clause) for each in found], read_note(reader, text)

    return [text[:1_500] for text in seeds], parse


def functional(_):
    from medkin.ontology.functional import parse
    from medkin.reasoning.el.taxonomy import classify

    seeds = [path.read_text() for path in sorted((DATA / "conformance/elk").glob("*.owl"))]
    return seeds, lambda text: list(classify(parse(text.encode(), "input")).lines())


PARSERS = {"ecl": ecl, "criteria": criteria, "functional": functional}


def mutate(chance, seeds):
    tokens = list(chance.choice(seeds))
    for _ in range(chance.choice((1, 1, 2, 3, 8))):
        other = chance.choice(seeds)
        at, to = chance.randrange(len(tokens) + 1), chance.randrange(len(other))
        size = chance.choice((1, 1, 2, 3, 5, 12))
        match chance.randrange(100):
            case n if n < 25:
                del tokens[at : at + size]
            case n if n < 50:
                tokens[at:at] = other[to : to + size]
            case n if n < 70:
                tokens[at : at + size] = other[to : to + size]
            case n if n < 94:
                tokens[at : at + chance.randrange(2)] = [chance.choice(ODD)]
            case n if n < 96:
                del tokens[at:]
            case n:  # repetition shows deep recursion, and work that grows too fast
                piece = "".join(tokens[at : at + size]) if n < 99 else chance.choice(ODD)
                times = min(chance.choice((30, 300, 30_000)), LONGEST // (len(piece) + 1))
                tokens.insert(at, piece * times)
    return "".join(tokens)[:LONGEST]


def fuzz(name, inputs, seed):
    def too_slow(*_):
        raise TimeoutError

    def peak():
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3

    warnings.simplefilter("ignore")
    signal.signal(signal.SIGPROF, too_slow)
    chance, outcomes, slowest, faults = random.Random(seed), Counter(), 0, set()
    with workspace() as ws:
        texts, parse = PARSERS[name](ws)
        seeds = [re.findall(r"\w+|\s+|.", text) for text in texts if text]
        warm = min(len(seeds), 250)  # real inputs go first, with no clock, to compile the kernels
        for number in range(-warm, inputs):
            text = "".join(seeds[number]) if number < 0 else mutate(chance, seeds)
            if number == 0:
                outcomes.clear()
                slowest, floor = 0, peak()
                resource.setrlimit(resource.RLIMIT_CPU, (3_600, 3_600))  # a kernel ignores signals
            start = time.process_time()
            signal.setitimer(signal.ITIMER_PROF, SECONDS * (number >= 0))
            try:
                parse(text)
                if number >= 0 and peak() - floor > MEGABYTES:
                    raise MemoryError
                outcomes["read"] += 1
            except medkin.MedkinError:
                outcomes["refused"] += 1
            except Exception as error:
                signal.setitimer(signal.ITIMER_PROF, 0)
                outcomes["failed"] += 1
                frames = traceback.extract_tb(error.__traceback__)
                place = [f for f in frames if f.name != "too_slow"][-1]
                if (
                    fault := f"{type(error).__name__} at {place.filename}:{place.lineno}"
                ) not in faults:
                    faults.add(fault)
                    kept = Path(f"fuzz-{name}-{seed}-{number}.txt")
                    kept.write_text(text)
                    print(f"{fault}, on {kept}", file=sys.stderr)
            signal.setitimer(signal.ITIMER_PROF, 0)
            slowest = max(slowest, time.process_time() - start)
    print(
        *(outcomes[each] for each in ("read", "refused", "failed")),
        f"{slowest:.2f}",
        round(peak() - floor),
    )
    return bool(faults)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("parsers", nargs="*", default=list(PARSERS))
    parser.add_argument("--inputs", type=int, default=5_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        sys.exit(fuzz(*options.parsers, options.inputs, options.seed))
    command = [sys.executable, __file__, f"--inputs={options.inputs}", f"--seed={options.seed}"]
    runs = {
        name: subprocess.run([*command, "--inside", name], stdout=subprocess.PIPE, text=True)
        for name in options.parsers
    }
    table(
        ("Parser", "Read", "Refused", "Failed", "Slowest input, s", "Memory growth, MB"),
        *((name, *(run.stdout.split() or ["crashed"])) for name, run in runs.items()),
    )
    sys.exit(any(run.returncode for run in runs.values()))
