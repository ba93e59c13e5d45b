"""Run the record readers on files given as text, in the order in which `load` tries them."""

import json

from medkin.kg.readers import READERS
from medkin.ontology.files import File, unpack


def read_files(files):
    for reader in READERS:
        if claimed := reader.claim(files):
            assert {f.basename for f in files if f not in claimed} <= {"LICENSE.txt"}
            return reader.read(claimed)
    raise AssertionError("no reader claims the files")


def read_path(path):
    with unpack(path) as files:
        return read_files(files)


def read_tables(**tables):
    return read_files([File.of(f"{name}.csv", text.encode()) for name, text in tables.items()])


def read_json(*documents):
    return read_files([File.of("x.jsonl", "\n".join(map(json.dumps, documents)).encode())])


def facts(records, columns):
    return records.facts.select(columns.split()).rows()
