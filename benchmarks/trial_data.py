"""The public collections on which trial matching is measured."""

import gzip
import json
import zipfile
import zlib
from pathlib import Path

from harness import DATA, workspace

MATCHING = DATA / "matching"


def lines_of(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as lines:
        return [json.loads(line) for line in lines]


def is_held_out(id, share=2):
    """The part of a collection that was not looked at while rules were written or trained."""
    return zlib.crc32(id.encode()) % share == 1


def chia(held_out):
    """Each line of criteria, with its entities as (kind, start, end)."""
    kinds = ("Condition", "Drug", "Procedure", "Measurement")
    with zipfile.ZipFile(MATCHING / "chia.zip") as archive:
        for name in sorted(archive.namelist()):
            if not name.endswith(".ann") or is_held_out(Path(name).name[:11], 5) != held_out:
                continue
            entities = []
            for row in archive.read(name).decode().splitlines():
                if row.startswith("T"):
                    kind, *edges = row.split("\t")[1].replace(";", " ").split()
                    if kind in kinds:  # of an entity in several parts, the first
                        entities.append((kind.lower(), int(edges[0]), int(edges[1])))
            at = 0
            for line in archive.read(name[:-3] + "txt").decode().split("\n"):
                inside = [(k, a - at, b - at) for k, a, b in entities if at <= a < at + len(line)]
                if line.strip():
                    yield line, inside
                at += len(line) + 1


def with_vocabularies(*paths):
    """A scratch workspace with HPO, ICD-10-CM, MONDO and ChEBI, and then `paths`."""
    ontologies = [DATA / "ontologies" / f"{name}.obo.gz" for name in ("mondo", "chebi")]
    return workspace("hpo", "icd10cm", *ontologies, *paths)
