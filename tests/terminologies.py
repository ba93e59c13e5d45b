"""Reading terminologies from text or paths, as a load would, and looking at the result."""

from contextlib import ExitStack

from medkin.ontology.files import File, unpack
from medkin.ontology.merge import merge
from medkin.ontology.readers import READERS
from medkin.ontology.tables import IS_A, Terminology


def read_files(files):
    parts = []
    for reader in READERS:
        if claimed := reader.claim(files):
            parts.append(reader.read(claimed))
            files = [file for file in files if file not in claimed]
    assert parts, "no reader recognised the files"
    return Terminology.concat(parts)


def read(name, content, others=None):
    """A file's rows, unmerged. `others` maps further files' names to their content."""
    contents = {name: content} | (others or {})
    return read_files(
        [File.of(k, v.encode() if isinstance(v, str) else v) for k, v in contents.items()]
    )


def current(name, content, others=None):
    return merge([read(name, content, others)])


def load(*paths):
    with ExitStack() as stack:
        return merge([read_files([f for path in paths for f in stack.enter_context(unpack(path))])])


def rows(table, *columns):
    return set(table.select(columns).iter_rows())


def labels(terminology):
    return dict(rows(terminology.concepts, "id", "label"))


def is_a(terminology):
    return rows(terminology.relations.filter(predicate=IS_A), "subject", "object")


def lineage(terminology, code):
    """The codes above one, in a hierarchy where each has one parent."""
    parents, found = dict(is_a(terminology)), []
    while code := parents.get(code):
        found.append(code.partition(":")[2])
    return found


def maps(terminology, *more):
    return rows(terminology.mappings, "subject", "predicate", "object", *more)
