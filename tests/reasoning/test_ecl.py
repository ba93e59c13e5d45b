# ruff: noqa: E501 - one case a line
import contextlib
import random

import numpy as np
import pytest

from medkin import InputError
from medkin.ontology.tables import IS_A, Terminology
from medkin.reasoning.ecl.attributes import Attributes, index_attributes
from medkin.reasoning.ecl.cursor import EclSyntaxError
from medkin.reasoning.ecl.evaluation import Evaluation
from medkin.reasoning.ecl.parser import parse
from medkin.reasoning.ecl.substrate import Substrate
from medkin.reasoning.ecl.tree import UnsupportedError
from medkin.reasoning.hierarchy import build_hierarchy

US, GB, SAME_AS, WAS_A = (
    "900000000000509007",
    "900000000000508004",
    "900000000000527005",
    "900000000000528000",
)


def code(number):
    return str(100_000 + number)


def curie(number):
    return f"SCTID:{number if isinstance(number, str) else code(number)}"


def selector(count, edges, attributes, retired=(), concepts=None, **tables):
    """A function from ECL to concept numbers. An attribute is (subject, type, value, group)."""
    rows = [
        {"subject": curie(a), "predicate": IS_A, "object": curie(b), "group": 0} for a, b in edges
    ]
    for subject, type, value, group in attributes:
        target = {"value": value} if isinstance(value, str) else {"object": curie(value)}
        rows.append({"subject": curie(subject), "predicate": curie(type), "group": group, **target})
    every = [
        {"id": curie(n), "component": code(n), "active": n not in retired}
        | (concepts or {}).get(n, {})
        for n in range(count)
    ]
    whole = Terminology(concepts=every, relations=rows, **tables)
    hierarchy = build_hierarchy(np.array(whole.concepts["active"]), *np.array(edges, np.int32).T)

    def table(name):
        return getattr(whole, name).lazy()

    indexed = Attributes(index_attributes(whole.concepts, table))
    substrate = Substrate(whole.concepts, hierarchy, table, lambda: indexed)
    evaluation = Evaluation(substrate, curie)
    return lambda text: set(np.flatnonzero(evaluation.concepts(parse(text).constraint)).tolist())


class World:
    """Random concepts, and random constraints together with their answers by plain sets."""

    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.all = set(range(16))
        self.edges = list(
            {(n, rng.randrange(n)) for n in range(1, 16) for _ in range(rng.randint(1, 2))}
        )
        self.rows = list(
            {
                (rng.randrange(16), rng.randint(1, 3), rng.randrange(16), rng.randrange(3))
                for _ in range(70)
            }
        )

    def related(self, operator, focus):
        if operator.startswith("!!"):
            return focus - self.related("<" if operator == "!!>" else ">", focus)
        near = {
            (a, b)[operator[0] == ">"] for a, b in self.edges if (b, a)[operator[0] == ">"] in focus
        }
        far = self.related(operator[0], near) if near and operator[-1] != "!" else set()
        return near | far | (focus if operator[:2] in ("<<", ">>") else set())

    def operand(self, depth):
        rng = self.rng
        if depth and rng.random() < 0.4:
            text, found = self.constraint(depth - 1)
            text = f"({text})"
        else:
            number = rng.randrange(16)
            text, found = ("*", self.all) if rng.random() < 0.3 else (code(number), {number})
        operator = rng.choice(
            ["", "<", "<<", "<<", "<!", "<<!", ">", ">>", ">!", ">>!", "!!>", "!!<"]
        )
        return f"{operator} {text}", self.related(operator, found) if operator else found

    def constraint(self, depth):
        (text, found), form = (
            self.operand(depth),
            self.rng.choice(["AND", "OR", "OR", "MINUS", ":", ":", ":", "."]),
        )
        if form == ":":
            refinement, holds = self.refinement(depth, 2, False)
            return f"{text} : {refinement}", {
                c for c in found if holds(c, [r for r in self.rows if r[0] == c])
            }
        if form == ".":
            type = self.rng.randint(1, 3)
            return f"{text} . {code(type)}", {
                r[2] for r in self.rows if r[0] in found and r[1] == type
            }
        other, more = self.operand(depth)
        return f"{text} {form} {other}", {
            "AND": found & more,
            "OR": found | more,
            "MINUS": found - more,
        }[form]

    def refinement(self, depth, width, grouped):
        rng, roll = self.rng, self.rng.random()
        if width and roll < 0.3:
            (a, first), (b, second) = (self.refinement(depth, width - 1, grouped) for _ in "ab")
            joiner, combine = rng.choice([(",", all), ("AND", all), ("OR", any)])
            return f"({a} {joiner} {b})", lambda *at: combine([first(*at), second(*at)])
        bounds, low, high = rng.choice(
            [("", 1, 99)] * 3 + [("[0..0]", 0, 0), ("[1..1]", 1, 1), ("[2..*]", 2, 99)]
        )
        if not grouped and roll < 0.55:
            inner, holds = self.refinement(depth, width, True)

            def groups(rows):
                return [[r] for r in rows if not r[3]] + [
                    [r for r in rows if r[3] == g] for g in {r[3] for r in rows} - {0}
                ]

            return (
                f"{bounds} {{ {inner} }}",
                lambda c, rows: low <= sum(holds(c, g) for g in groups(rows)) <= high,
            )
        types, (value, values), equal = (
            set(rng.sample([1, 2, 3], 2)),
            self.operand(depth),
            rng.random() < 0.8,
        )
        text = f"({' OR '.join(map(code, types))}) {'=' if equal else '!='} {value}"
        if not grouped and roll > 0.85:
            return (
                f"{bounds} R {text}",
                lambda c, _: (
                    low
                    <= len(
                        {
                            r[0]
                            for r in self.rows
                            if r[2] == c and r[1] in types and (r[0] in values) == equal
                        }
                    )
                    <= high
                ),
            )
        return f"{bounds} {text}", lambda _, rows: low <= sum(r[1] in types and (r[2] in values) == equal for r in rows) <= high  # fmt: skip


def test_random_constraints_agree_with_plain_sets():
    telling = 0
    for seed in range(8):
        world = World(seed)
        select = selector(16, world.edges, world.rows)
        for _ in range(60):
            text, expected = world.constraint(2)
            assert select(text) == expected, text
            telling += 0 < len(expected) < 16
    assert telling > 150


def test_attributes_come_from_the_axioms_of_unclassified_concepts():
    site, strength = (
        "ObjectSomeValuesFrom(:100001 :100002)",
        'DataHasValue(:100002 "5"^^xsd:integer)',
    )
    texts = {
        3: f"SubClassOf(:100003 ObjectSomeValuesFrom(:609096000 ObjectIntersectionOf({site} {strength})))",
        4: f"EquivalentClasses(:100004 ObjectIntersectionOf({site} {strength}))",
        5: f"SubClassOf({site} :100005)",
    }
    axioms = [{"subject": curie(n), "text": text} for n, text in texts.items()]
    select = selector(6, [(n, 0) for n in range(1, 6)], [(4, 1, 2, 0)], axioms=axioms)
    assert select("* : [1..1] 100001 = 100002, 100002 = #5") == {3, 4}
    assert select("* : { 100001 = 100002, 100002 = #5 }") == {3}


@pytest.fixture(scope="module")
def select():
    def term(id, concept, text, kind="synonym", language="en", active=True):
        return {
            "component": code(id),
            "concept": curie(concept),
            "text": text,
            "kind": kind,
            "language": language,
            "active": active,
        }

    def member(refset, concept, fields):
        return {
            "refset": curie(refset),
            "member": curie(concept),
            "fields": fields,
            "effective": 20200131,
        }

    return selector(
        9,
        [(1, 0), (2, 1), (3, 1), (4, 0), (5, 0), (6, 0)],
        [(2, 4, "#500", 1), (3, 4, "#2.5", 1), (3, 5, '"PANADOL"', 0), (2, 5, "true", 0)],
        retired=[7, 8],
        concepts={2: {"defined": True, "effective": 20210131, "module": curie(6)}, 3: {"effective": 20190731, "module": curie(5)}},
        terms=[
            term(11, 2, "Heart attack"),
            term(12, 2, "Myocardial infarction (disorder)", "full-name"),
            term(13, 3, "Cardiomyopathy"),
            term(14, 3, "Hjärtsjukdom", language="sv"),
            term(15, 3, "Heart trouble", active=False),
            term(16, 4, "Sweetheart 5* (a+b)"),
        ],
        dialects=[{"term": code(11), "dialect": curie(US), "preferred": False}, {"term": code(13), "dialect": curie(GB), "preferred": True}],
        members=[
            member(6, 2, '{"mapGroup": "1", "mapTarget": "I21.9"}'),
            member(6, 3, '{"mapGroup": "2", "mapTarget": "I42.9"}'),
            member(SAME_AS, 7, '{"targetComponentId": "100002"}'),
            member(WAS_A, 8, '{"targetComponentId": "100003"}'),
        ],
    )  # fmt: skip


CASES = {
    "* : 100004 >= #2.5": {2, 3},
    "* : 100004 > #2.5": {2},
    "* : 100004 != #500": {3},
    "* : 100004 = *": {2, 3},
    "* : 100004 != 100001": set(),
    "* : { 100004 >= #1, 100004 <= #100 }": {3},
    '* : 100005 = "PANADOL"': {3},
    '* : 100005 = "PAN"': set(),
    '* : 100005 = wild:"pan*"': {3},
    "* : 100005 = TRUE": {2},
    "* : 116680003 = 100001": {2, 3},
    "descendantOf 100001 |x| : [1 to many] 100004 NOT = #500 /* long syntax */": {3},
    '* {{ term = "att hea" }}': {2},
    '* {{ term = "heart" }}': {2},
    '* {{ term = "heart", active = false }}': {3},
    '* {{ term = "heart", term = "infarction" }}': set(),
    '* {{ term = "heart" }} {{ term = "infarction", type = fsn }}': {2},
    '* {{ term = ("HJÄRT" wild:"*attack") }}': {2, 3},
    '* {{ term = wild:"*5\\* (a+b)" }}': {4},
    '< 100001 {{ D term != "heart", language = sv }}': {3},
    "* {{ id = (100013 100099) }}": {3},
    "* {{ typeId = 900000000000003001 }}": {2},
    "* {{ dialect = en-us }}": {2},
    "* {{ dialect = (en-us en-gb) (prefer) }}": {3},
    f"* {{{{ dialectId = ({US} (accept) {GB} (accept)) }}}}": {2},
    "< 100001 {{ C definitionStatus = primitive }}": {3},
    "* {{ C definitionStatusId = 900000000000073002 }}": {2},
    "* {{ C moduleId = (100005 100006) }}": {2, 3},
    '< 100001 {{ C effectiveTime > "20190731" }}': {2},
    '< 100001 {{ C effectiveTime != ("20190731" "20210131") }}': set(),
    "* {{ C active = 0 }}": {7, 8},
    "^ 100006": {2, 3},
    "^ 100005": set(),
    "^ (< 100000)": {2, 3},
    '^ 100006 {{ M mapTarget = wild:"I4*", mapGroup > #1, active = 1 }}': {3},
    '^ 100006 {{ M mapTarget = "I21.9", effectiveTime = "20200131" }}': {2},
    f"^ [targetComponentId] {SAME_AS} {{{{ M referencedComponentId = 100007 }}}}": {2},
    "< 100001 {{ + HISTORY-MIN }}": {2, 3, 7},
    "< 100001 {{ + HISTORY-MOD }}": {2, 3, 7, 8},
    "100003 {{ + HISTORY }}": {3, 8},
    f"< 100001 {{{{ + HISTORY ({WAS_A}) }}}}": {2, 3, 8},
    "<< 100007": {7},
}


@pytest.mark.parametrize("text", CASES)
def test_values_filters_and_history(select, text):
    assert select(text) == CASES[text]


@pytest.mark.parametrize(
    ("text", "feature"),
    [
        ("* : { R 100004 = * }", "reverse attribute inside a group"),
        ("^ [*] 100006", "several reference set fields"),
        ("^ [mapTarget] 100006", "holds no concepts"),
        ("^ 100006 {{ M active = 0 }}", "inactive reference set members"),
    ],
)
def test_an_unsupported_feature_fails_by_name(select, text, feature):
    with pytest.raises(UnsupportedError, match=feature):
        select(text)


def test_the_specifications_examples_parse_and_evaluate(data, select):
    examples = list((data / "conformance" / "ecl" / "examples").glob("*/*"))
    assert len(examples) == 121
    for example in examples:
        assert select(example.read_text("utf-8-sig")) <= set(range(9))


@pytest.mark.parametrize(
    "marked",
    [
        "<<§",
        "<< 100001 §<<",
        "100001 AND 100002 §OR 100003",
        "100001 MINUS 100002 §MINUS 100003",
        "100001 §|open",
        "(100001 OR 100002§",
        "* :\n  (100004 = 100001, 100005 §100001)",
        "* : (100004 OR §) = *",
        "* : [§3..1] 100004 = *",
        "* : 100004 §< 100001",
        "* {{ §trem = 1 }}",
        '* {{ C effectiveTime = §"20201301" }}',
        "* §/* open",
    ],
)
def test_a_syntax_error_points_at_its_place(marked):
    with pytest.raises(EclSyntaxError) as raised:
        parse(marked.replace("§", ""))
    column = marked.splitlines()[-1].index("§") + 1
    assert f"line {len(marked.splitlines())}, column {column}:" in str(raised.value)
    assert str(raised.value).splitlines()[-1] == "^".rjust(column)


@pytest.mark.parametrize(
    "text",
    ["(" * 9999, "* : " + "(" * 9999, "* : 100001 = (" * 999, "* OR " * 2000 + "*", "1" * 300_000],
    ids=range(5),
)
def test_input_past_the_limits_is_refused(text):
    with pytest.raises(InputError, match="the limit"):
        parse(text)


def test_the_deepest_nesting_is_answered(select):
    assert select("(* : (" * 19 + "* : 100004 = *" + ") = *)" * 19) == set()
    assert select("* {{ C moduleId = (" * 19 + "100006" + ") }}" * 19) == set()


def test_damaged_constraints_are_refused_or_answered(select):
    rng, answered = random.Random(0), 0
    pieces = [*'(){}[]<>!^*.,:=#|"\\ R0', "{{", "}}", " OR ", "100006", "\0", "é", ""]
    for text in rng.choices(list(CASES), k=1500):
        at = rng.randrange(len(text))
        with contextlib.suppress(InputError):
            select(text[:at] + rng.choice(pieces) + text[at + rng.choice([0, 1, 5]) :])
            answered += 1
    assert answered > 100
