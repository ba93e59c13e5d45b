"""A real `dask scheduler` and `dask worker` processes on loopback, apart from the workspace."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager

_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    def __init__(self, folder):
        self.folder, self.processes = folder, []
        self.log = folder / "log"

    def start(self, *arguments):
        with self.log.open("a") as log:
            process = subprocess.Popen(
                [sys.executable, "-m", "dask", *arguments, *_LOOPBACK],
                cwd=self.folder,
                env=os.environ | {"NUMBA_NUM_THREADS": "1", "TMPDIR": str(self.folder)},
                stdout=log,
                stderr=log,
            )
        self.processes.append(process)
        return process

    def add_worker(self):
        return self.start("worker", self.address, "--nthreads", "1", "--no-nanny")


@contextmanager
def dask_cluster(folder, workers):
    from distributed import Client

    cluster, announced = Cluster(folder), folder / "scheduler.json"
    try:
        scheduler = cluster.start("scheduler", "--port", "0", "--scheduler-file", announced)
        while not (announced.exists() and announced.read_text().rstrip().endswith("}")):
            assert scheduler.poll() is None, cluster.log.read_text()
            time.sleep(0.05)
        cluster.address = json.loads(announced.read_text())["address"]
        cluster.workers = [cluster.add_worker() for _ in range(workers)]
        with Client(cluster.address, set_as_default=False) as cluster.client:
            cluster.client.wait_for_workers(workers, 120)
            yield cluster
    finally:
        for process in cluster.processes:
            process.kill()
            process.wait()
