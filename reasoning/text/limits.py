"""Limits on age, tests and scores, and time windows, found among a sentence's pieces."""

import re
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from medkin.reasoning.text.clauses import ALWAYS, UNREAD, Clause, join
from medkin.reasoning.text.pieces import Piece, roles_of
from medkin.reasoning.text.units import MEASURES, comparable, is_plausible
from medkin.reasoning.text.words import name_key

YEAR = 365.25
AGE, SYSTOLIC, DIASTOLIC, PRESSURE = map(
    name_key, ["age", "systolic blood pressure", "diastolic blood pressure", "blood pressure"]
)
# Ages in years at which a word surely applies, inside those at which it may.
_AGE_GROUPS = {
    "adult": (15, 18, None, None),
    "child": (None, None, 13, 22),
    "adolescent": (9, 13, 18, 26),
    "infant": (None, None, 1, 4),
    "newborn": (None, None, 28 / YEAR, 0.5),
    "elderly": (50, 70, None, None),
}
_FLIPPED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}

_AMOUNT = r"9(?:U|T|x?p?X(?:\(X\))?|x|Up?X)?"
_BOUNDS = (
    rf"(?:B?p?A?<?{_AMOUNT}o?(?:[-&]|[,|]?(?=<))A?<?{_AMOUNT}"  # "from 5 to 9", "< 5 or > 9"
    rf"|<(?:Ap?)?(?:{_AMOUNT}|X)|{_AMOUNT}[oy]?>T?)"  # "under 5", "5 or less"
)
_ALSO_WRITTEN = r"(?:\(<?9U?(?:-9U?)?\))?"  # the same limit in other units
_TESTS = r"M(?:\(M\)|M)?(?:[,|&/]+M(?:\(M\)|M)?)*"
_WINDOW = re.compile(r"W<?9?-?Tg?|<9Tg|p<9T(?:g|H)")
_WASHOUT = re.compile("<9Tp")  # "at least 4 weeks since chemotherapy"
_PRESSURES = re.compile(r"M[:pQ]*<9/9U?")
_TEST = re.compile(
    rf"(?P<tests>{_TESTS})[:pQ]*(?:"
    rf"(?P<bounds>{_BOUNDS}(?![/9UTxX])(?:(?<!9)|(?!w)))"  # an unknown word may be the unit
    r"|(?P<listed><?9(?:[,|/]+9)*)(?![-UTx9>/w])"  # "ECOG 0, 1 or 2"
    rf"|(?P<normal>X)){_ALSO_WRITTEN}"
)
_AGE = re.compile(
    rf"A[:pQ]*{_BOUNDS}[oy]?|{_BOUNDS}(?:[oy]|p?A)|9To>|<Ap?9T?(?![-|&]<?9)"
    # Bare years are an age only where nothing else could be that old.
    rf"|(?:^|(?<=[SsP(,]))p?(?=B?<?9(?:T|[-&]<?9T|>T)){_BOUNDS}(?=$|[,)h&Ss]|\|[Ss])"
    rf"|(?<=[SsP])(?=B?<?9(?:[-&]9)?>?(?:$|[,|h])){_BOUNDS}"  # "men over 45"
)


class Bound(NamedTuple):
    operator: str
    value: float
    unit: Piece | None
    written: str


def find_limits(pieces: list[Piece], text: str) -> list[Piece]:
    """The pieces, with L for a limit on a test, a for one on age and t for a time window."""
    roles = roles_of(pieces)
    if "9" not in roles and "T" not in roles and "X" not in roles:
        return pieces
    rules: list[tuple[str, re.Pattern[str], str, Callable[..., object]]] = [
        ("T", _WINDOW, "t", _window),
        ("M", _PRESSURES, "L", _pressures),
        ("M", _TEST, "L", _test),
        ("9", _AGE, "a", _age),
    ]
    if washout := _WASHOUT.match(roles):
        least, number, unit, since = pieces[:4]
        if least.value[0] == ">" and text[since.start : since.end] in ("since", "after", "from"):
            days = Piece("t", number.start, unit.end, number.value * unit.value)
            pieces[: washout.end()] = [least._replace(role="N"), days]
            roles = roles_of(pieces)
    for needed, pattern, role, read in rules:
        if needed in roles:
            for match in reversed(list(pattern.finditer(roles))):
                run = pieces[match.start() : match.end()]
                if (value := read(run, text, match)) is not None:
                    pieces[match.start() : match.end()] = [
                        Piece(role, run[0].start, run[-1].end, value)
                    ]
            roles = roles_of(pieces)
    return pieces


def age_group(piece: Piece) -> Clause:
    least, low, high, most = _AGE_GROUPS[piece.value]

    def between(start: float | None, stop: float | None) -> Clause:
        return age_range(start, stop, piece.start, piece.end)

    doubt = UNREAD._replace(name=piece.value)
    return join("any", [between(low, high), join("all", [between(least, most), doubt])])


def age_range(least: float | None, under: float | None, start: int = 0, end: int = 0) -> Clause:
    limits = [(op, years) for op, years in ((">=", least), ("<", under)) if years is not None]
    return (
        join("all", [_age_limit(op, years, start, end) for op, years in limits])
        if limits
        else ALWAYS
    )


def _age_limit(operator: str, years: float, start: int, end: int) -> Clause:
    whole = years == int(years)
    written = f"{years:g} years" if whole or years > 3 else f"{years * YEAR:.0f} days"
    return Clause(operator, (), "age", AGE, "age", start, end, value=years, written=written)


def _window(run: list[Piece], *_: object) -> float | None:
    if any(piece.role == "<" and piece.value[0] != "<" for piece in run):
        return None
    days = 1.0
    for piece in run:
        days *= piece.value if piece.role in "9T" else 1
    return days


def _bounds(run: list[Piece], text: str) -> tuple[str, list[Bound]] | None:
    """The one or two bounds in a run, and whether all or any must hold."""
    found: list[Bound] = []
    operator = ""
    for at, piece in enumerate(run):
        if piece.role == "<":
            operator = piece.value
        elif piece.role == "9":
            found.append(Bound(operator, piece.value, None, text[piece.start : piece.end]))
            start, operator = piece.start, ""
        elif piece.role == "X" and operator:
            found.append(Bound(operator, 1, piece, piece.value))
        elif piece.role in "UTX" and found and run[at - 1].role != "(":
            share = (
                100
                if piece.role == "X"
                and run[at - 1].role in "Up"
                and "%" in text[start : piece.start]
                else 1
            )
            found[-1] = Bound(
                found[-1].operator, found[-1].value / share, piece, text[start : piece.end]
            )
        elif piece.role == "x":
            found[-1] = found[-1]._replace(unit=piece)
        elif piece.role == ">":
            found[-1] = found[-1]._replace(operator=piece.value)
    if len(found) == 1:
        return ("all", found) if found[0].operator in _FLIPPED else None
    low, high = found
    roles = roles_of(run)
    if (
        "&" in roles
        and "B" not in roles
        and not (low.operator and high.operator)
        and "A" not in roles
    ):
        return None
    low = low._replace(operator=low.operator or ">=", unit=low.unit or high.unit)
    high = high._replace(operator=high.operator or "<=", unit=high.unit or low.unit)
    if low.operator not in _FLIPPED or high.operator not in _FLIPPED:
        return None
    if low.operator[0] == high.operator[0]:
        return None
    if low.operator[0] == "<":
        low, high = high, low
    if low.unit and high.unit and low.unit.value != high.unit.value:
        return "any" if "|" in roles else "all", [low, high]
    # "Under 18 and over 65" can only mean either.
    return "any" if low.value > high.value and "<" in roles else "all", [low, high]


def _age(run: list[Piece], text: str, _: object) -> Clause | None:
    roles = roles_of(run)
    if "U" in roles or "X" in roles or "x" in roles or not (read := _bounds(run, text)):
        return None
    said = any(role in roles for role in "Aoy")
    limits = []
    for operator, value, unit, _written in read[1]:
        step = unit.value / YEAR if unit else 1
        if value * step > 125 or not (said or step == 1):
            return None
        edge, after = (
            _age_limit(
                ">=" if operator[0] == ">" else "<",
                n * step,
                run[0].start,
                run[-1].end,
            )
            for n in (value, value + 1)
        )
        if operator == ">":  # is someone of 18 over 18? Writers differ
            limits.append(
                join("any", [after, join("all", [edge, UNREAD._replace(name=f"over {value:g}")])])
            )
        else:
            limits.append(after if operator == "<=" else edge)
    return join(read[0], limits)


def _limit(test: Piece, bound: Bound, text: str, key: int | None = None) -> Clause:
    key = key or test.value.key
    name = MEASURES[key].name if key in MEASURES else text[test.start : test.end]
    unit = bound.unit
    if unit and unit.role == "X":
        plain = "ULN" if bound.value >= 1 else "LLN"  # "twice normal"
        value, scale = bound.value, plain if unit.value == "normal" else unit.value
    elif unit and unit.role != "U":
        return UNREAD._replace(name=f"{name} {bound.written}")
    else:
        value, scale = comparable(key, bound.value, unit.value if unit else "")
        if not is_plausible(key, value, scale):  # such as hemoglobin in mg/dL for g/dL
            return UNREAD._replace(name=f"{name} {bound.written}")
    return Clause(
        bound.operator, (), name, key, "measurement", test.start, test.end,
        value=value, scale=scale, written=bound.written,
    )  # fmt: skip


def _pressures(run: list[Piece], text: str, _: object) -> Clause | None:
    operator = next(piece.value for piece in run if piece.role == "<")
    if run[0].value.key != PRESSURE or operator not in _FLIPPED:
        return None
    values = [piece.value for piece in run if piece.role == "9"]
    limits = [
        _limit(run[0], Bound(operator, value, None, f"{value:g} mmHg"), text, key)
        for key, value in zip((SYSTOLIC, DIASTOLIC), values, strict=True)
    ]
    return join("all" if operator[0] == "<" else "any", limits)


def _test(run: list[Piece], text: str, match: re.Match[str]) -> Clause | None:
    def part(name: str) -> list[Piece]:
        return run[match.start(name) - match.start() : match.end(name) - match.start()]

    if match["bounds"]:
        read = _bounds(part("bounds"), text)
    elif match["listed"]:
        grades = [piece.value for piece in part("listed") if piece.role == "9"]
        if match["listed"][0] == "<" and part("listed")[0].value != "=":
            return None
        if grades != list(range(int(grades[0]), int(grades[0]) + len(grades))) or grades[-1] > 5:
            return None
        read = (
            "all",
            [Bound(op, n, None, f"{n:g}") for op, n in ((">=", grades[0]), ("<=", grades[-1]))],
        )
    else:
        normal = part("normal")[0]
        sides = ((">=", "LLN"), ("<=", "ULN")) if normal.value == "normal" else ()
        read = (
            ("all", [Bound(op, 1, normal._replace(value=side), side) for op, side in sides])
            if sides
            else None
        )
    if read is None:
        return None
    # Of "AST (SGOT)" or "Karnofsky performance score", the first names the test.
    named = part("tests")
    tests = [
        p
        for at, p in enumerate(named)
        if p.role == "M" and (not at or named[at - 1].role in ",|&/")
    ]
    if any(
        a.role == b.role == "M" and b.value.key in MEASURES and b.value != a.value
        for a, b in pairwise(named)
    ):
        return None  # "urine creatinine" is not creatinine
    each = [join(read[0], [_limit(test, bound, text) for bound in read[1]]) for test in tests]
    # "AST or ALT under 3" wants both under, and "AST and ALT over 3" is met by either.
    links, under = match["tests"], read[1][0].operator[0] == "<"
    if "&" in links and "|" not in links:
        return join("all" if under else "agree", each)
    return join("agree" if under and "|" in links else "all" if under else "any", each)
