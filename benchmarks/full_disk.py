"""Run each kind of write with ever more room on a small file system, until it succeeds.

python benchmarks/full_disk.py [--step KILOBYTES]. It mounts a tmpfs in a namespace of its own,
which needs Linux's `unshare`.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import table
from kills import STEPS, expected, observed, perform

import medkin

SIZE = 8 * 2**20


def main(folder, stride):
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={SIZE}", "tmpfs", folder], check=True)
    ws, ballast, rows = medkin.open(folder / "workspace"), folder / "ballast", []
    for step in range(len(STEPS)):
        perform(ws, step)
    for step in range(len(STEPS), 2 * len(STEPS) - 1):
        refusals = 0
        for room in range(0, SIZE, stride):
            ballast.write_bytes(bytes(max(0, shutil.disk_usage(folder).free - room)))
            try:
                perform(ws, step)
                break
            except medkin.StorageError:
                refusals += 1
                assert observed(ws.path) == expected(step)  # read while the disk is still full
            finally:
                ballast.unlink()
        assert observed(ws.path) == expected(step + 1)
        assert refusals, "the disk was never full"
        rows.append((STEPS[step % len(STEPS)], refusals, f"{room // 1024} kB"))
    table(("Write", "Refused cleanly", "Room at first success"), *rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--step", type=int, default=8, help="kilobytes of room added each time")
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        main(options.inside, options.step * 1024)
    else:
        with tempfile.TemporaryDirectory() as mount_point:
            again = [sys.executable, *sys.argv, "--inside", mount_point]
            sys.exit(os.spawnvp(os.P_WAIT, "unshare", ["unshare", "-Urm", *again]))
