"""Many readers beside one writer, on a real server on loopback.

python benchmarks/soak.py [--seconds 300] [--readers 32]
"""

import argparse
import itertools
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median, quantiles

import psutil
from harness import table, workspace

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from servers import READ_ONLY_TOKEN, client_for, serving

TERM, PATIENTS = "HP:0001250", 200
# Each change set names two concepts alike, and each load stamps every patient alike.
NAMES = "SELECT ?a ?b { HP:0001250 rdfs:label ?a . HP:0001251 rdfs:label ?b }"
STAMPS = "SELECT ?stamp (COUNT(*) AS ?n) { ?p attribute:stamp ?stamp } GROUP BY ?stamp"


def write(client, turn):
    if turn % 4 == 0:
        rows = "".join(f"p{n},t{turn},HP:000{1250 + n % 2}\n" for n in range(PATIENTS))
        client.post(
            "/api/uploads?file=ward.csv&name=ward", content=f"patient_id,stamp,code\n{rows}"
        ).raise_for_status()
    else:
        update = (
            "DELETE { HP:0001250 rdfs:label ?a . HP:0001251 rdfs:label ?b } "
            f'INSERT {{ HP:0001250 rdfs:label "a {turn}" . HP:0001251 rdfs:label "b {turn}" }} '
            f"WHERE {NAMES[NAMES.index('{') :]}"
        )
        client.post("/sparql", data={"update": update}).raise_for_status()


def select(client, query):
    answer = client.post("/sparql", data={"query": query}).raise_for_status().json()
    return [{k: term["value"] for k, term in row.items()} for row in answer["results"]["bindings"]]


# Each gives the turns that its answer shows. A sound answer shows exactly one.
def names_by_sparql(client):
    return {label[2:] for row in select(client, NAMES) for label in row.values()}


def names_by_api(client):
    labels = client.post("/api/labels", json=[TERM, "HP:0001251"]).raise_for_status().json()
    return {each["label"][2:] for each in labels}


def stamps_by_sparql(client):
    rows = select(client, STAMPS)
    return {row["stamp"][1:] for row in rows} if int(rows[0]["n"]) == PATIENTS else set()


def stamps_by_api(client):
    hits = client.get("/api/patients", params={"k": 50}).raise_for_status().json()
    return {row["attributes"]["stamp"][1:] for row in hits["rows"]}


READS = (names_by_sparql, names_by_api, stamps_by_sparql, stamps_by_api)


def megabytes(server, folder):
    """The memory of the server and its workers, and the workspace's disk."""
    parent = psutil.Process(server.process.pid)
    own, *workers = (each.memory_full_info().pss for each in [parent, *parent.children()])
    sizes = {}
    for path in folder.glob("*/*/**/*"):
        status = path.stat()
        sizes[status.st_ino] = status.st_size  # generations share files
    return own / 1e6, sum(workers) / 1e6, sum(sizes.values()) / 1e6


def main(seconds, readers):
    faults, times, stop = Counter(), [], threading.Event()
    acknowledged = {"names": 1, "stamps": 0}

    def read(first):
        client = client_for(server.url, READ_ONLY_TOKEN)  # a connection of its own
        for ask in itertools.islice(itertools.cycle(READS), first, None):
            if stop.is_set():
                return
            floor, start = acknowledged[ask.__name__.partition("_")[0]], time.perf_counter()
            try:
                turns = ask(client)
            except Exception as error:
                faults[f"{ask.__name__} failed: {error!r:.200}"] += 1
            else:
                faults["mixed"] += len(turns) != 1
                faults["stale"] += any(int(turn) < floor for turn in turns)
            times.append(time.perf_counter() - start)

    def keep_writing():
        for turn in itertools.count(2):
            if stop.is_set():
                return turn - 2
            write(server.client, turn)
            acknowledged["names" if turn % 4 else "stamps"] = turn

    with workspace("hpo") as ws, serving(ws) as server, ThreadPoolExecutor(readers + 1) as pool:
        write(server.client, 0)
        write(server.client, 1)
        writer = pool.submit(keep_writing)
        pool.map(read, range(readers))
        samples, end = [], time.monotonic() + seconds
        try:
            while time.monotonic() < end:
                time.sleep(seconds / 100)
                try:
                    samples.append(megabytes(server, ws.path))
                except (OSError, psutil.Error):
                    continue  # a sweep overtook the walk
        finally:
            stop.set()
        writes = writer.result()
        pool.shutdown()
        print(server.log.read_text().partition("\n")[2], end="", file=sys.stderr)
    fifths = [samples[n * len(samples) // 5 : (n + 1) * len(samples) // 5] for n in range(5)]
    table(
        ("Median, by fifth of the run", *range(1, 6)),
        *(
            (f"{name}, MB", *(round(median(sample[at] for sample in part)) for part in fifths))
            for at, name in enumerate(("Server's memory", "Workers' memory", "Disk"))
        ),
    )
    print(
        f"{readers} readers, {seconds:g} s: {len(times):,} answers beside {writes} writes, median "
        f"{median(times) * 1e3:.0f} ms, 99th percentile {quantiles(times, n=100)[-1] * 1e3:.0f} ms."
    )
    print(f"Failed, mixed or stale: {dict(+faults) or 'none'}.")
    return bool(+faults)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--seconds", type=float, default=100)
    parser.add_argument("--readers", type=int, default=32)
    sys.exit(main(**vars(parser.parse_args())))
