import contextlib
import random
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from medkin import InputError
from medkin.kg.statements import MAX_LINE, Statement, parse, parse_line
from medkin.kg.update_text import is_update, operations
from medkin.ontology.tables import IS_A

FORMS = {
    "create node A:1 'x y'@en": ("create", "A:1", None, None, "x y", None, "en"),
    "create class A:1 'x'": ("create", "A:1", None, None, "x"),
    "create A:1": ("create", "A:1"),
    "rename A:1 from 'x' to 'y'": ("rename", "A:1", None, None, "y", "x"),
    "rename 'x' -> 'y'": ("rename", "x", None, None, "y"),
    "create synonym 'x' for A:1": ("add-term", "A:1", "synonym", None, "x"),
    "create broad synonym 'x'@fr for 'a b'": ("add-term", "a b", "broad", None, "x", None, "fr"),
    "Add Synonym 'Bell's palsy' to A:1": ("add-term", "A:1", "synonym", None, "Bell's palsy"),
    "add synonym “x y” to A:1 # why": ("add-term", "A:1", "synonym", None, "x y"),
    "remove synonym 'for' for A:1": ("remove-term", "A:1", None, None, "for"),
    "change synonym 'x' for A:1 to 'y'": ("change-term", "A:1", None, None, "y", "x"),
    "add definition 'x' to A:1": ("add-term", "A:1", "definition", None, "x"),
    "remove definition for A:1": ("remove-term", "A:1", "definition"),
    "change definition of A:1 from 'x' to 'y'": (
        "change-term",
        "A:1",
        "definition",
        None,
        "y",
        "x",
    ),
    "create edge <http://x.org/1> R:1 A:2": ("add-edge", "http://x.org/1", "R:1", "A:2"),
    "delete edge A:1 R:1 A:2": ("remove-edge", "A:1", "R:1", "A:2"),
    "add parent A:2 to A:1": ("add-edge", "A:1", IS_A, "A:2"),
    "remove parent A:2 from A:1": ("remove-edge", "A:1", IS_A, "A:2"),
    "move A:1 from A:2 to A:3": ("move", "A:1", IS_A, "A:3", None, "A:2"),
    "deepen A:1 from A:2 -> A:3": ("move", "A:1", IS_A, "A:3", None, "A:2"),
    "move A:1 R:1 A:2 from A:2 to A:3": ("move", "A:1", "R:1", "A:3", None, "A:2"),
    "create mapping A:1 skos:exactMatch B:1": ("add-mapping", "A:1", "skos:exactMatch", "B:1"),
    "obsolete A:1 with replacement A:2": ("obsolete", "A:1", None, "A:2"),
    "unobsolete A:1": ("unobsolete", "A:1"),
    "merge A:1 into A:2": ("merge", "A:1", None, "A:2"),
}
texts = st.text(st.sampled_from("ab '\"\\\n\t#@^‘’é"), min_size=1).filter(str.strip)


@pytest.mark.parametrize("line", FORMS)
def test_each_form_is_read_and_written(line):
    statement = Statement(*FORMS[line])
    assert parse_line(line) == parse_line(str(statement)) == [statement]


def test_compound_forms():
    assert list(
        map(str, parse_line("change relationship between A:1 and A:2 from R:1 to R:2"))
    ) == [
        "delete edge A:1 R:1 A:2",
        "create edge A:1 R:2 A:2",
    ]
    assert list(map(str, parse_line("create A:1 'x' under A:2"))) == [
        "create node A:1 'x'",
        "create edge A:1 rdfs:subClassOf A:2",
    ]


@given(texts, texts, texts)
def test_any_text_survives_the_journal(subject, old, new):
    statement = Statement("rename", subject, text=new, old=old)
    assert parse(str(statement)) == [("", statement)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# why\r\n\r\nobsolete A:1\r\nmove A:1", "Line 4: `move A:1`.*move ID from PARENT"),
        ("rename A:1 to 'x", "not closed"),
        ("rename A:1 to new name", "Quote every text"),
        ("rename A:1 to ' '", "empty"),
        ("delete A:1", "obsolete it"),
        ("add A:1 to subset slim", "no subsets"),
        ("frobnicate A:1", "starts with one of"),
        ("rename A:1 to '\x00'", "control character"),
        ("obsolete " + "a" * MAX_LINE, "the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_errors_name_the_place_and_the_remedy(text, message):
    with pytest.raises(InputError, match=message):
        parse(text)


def fuzz(count):
    """Mutations of valid input either read back from their own text, or get an InputError."""
    rng = random.Random(0)
    seeds = [
        *FORMS,
        "PREFIX a: <x:> DELETE { ?a ?b 'c' } INSERT { a:b a 1.5 } WHERE { {} } ; LOAD <x:>",
    ]
    pieces = [*"'\"\\ \n#@^<>{}[]():;.‘’\x00\ud800é", "'0", " to ", "^^", "in group 9" * 2, '"""']
    for _ in range(count):
        text = rng.choice(seeds)
        for _ in range(rng.randint(1, 4)):
            at, piece = rng.randrange(len(text) + 1), rng.choice([*pieces, rng.choice(seeds)])
            repeats = 5_000 if rng.random() < 0.002 else rng.randint(0, 2)
            text = text[:at] + piece * repeats + text[at + rng.randint(0, 3) :]
        with contextlib.suppress(InputError):
            is_update(text)
            operations(text)
        try:
            statements = parse(text)
        except InputError:
            continue
        for _, each in statements:
            assert len(str(each)) > MAX_LINE or list(map(str, parse_line(str(each)))) == [str(each)]


def test_fuzzing_within_caps_on_time_and_memory():
    caps = "import resource as r; r.setrlimit(r.RLIMIT_CPU, (60, 60))"
    caps += "; r.setrlimit(r.RLIMIT_DATA, (2**29, 2**29))"
    script = f"import runpy; fuzz = runpy.run_path({__file__!r})['fuzz']; {caps}; fuzz(10_000)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
