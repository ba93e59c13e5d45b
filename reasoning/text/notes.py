"""The facts in a clinical note: findings with their assertion, results, age and sex.

Cues reach as in NegEx and ConText (Chapman et al. 2001; Harkema et al. 2009): forward to the end
of the sentence or a word that turns it, or backward over the list that they end.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from medkin.reasoning.text.limits import DIASTOLIC, PRESSURE, SYSTOLIC, YEAR
from medkin.reasoning.text.pieces import Piece, Scanner, roles_of
from medkin.reasoning.text.undertakings import recorded_in
from medkin.reasoning.text.units import MEASURES
from medkin.reasoning.text.words import TOKEN, name_key, word_key

MAX_SENTENCE = 400  # pieces; a cue reaches no further

# "History of asthma" means that the patient has it. "History of pneumonia" does not.
_LIFELONG = """chronic congenital diabetes hypertension asthma COPD CKD CAD CHF HIV AIDS SLE
epilepsy schizophrenia dementia cirrhosis sclerosis hyperlipidemia hypercholesterolemia dyslipidemia
hypothyroidism arthritis osteoarthritis osteoporosis obesity parkinson alzheimer crohn lupus
psoriasis bipolar emphysema cardiomyopathy coronary ESRD T1DM T2DM"""
_LASTING = frozenset(map(word_key, _LIFELONG.split()))
_LINE_BREAK = re.compile(r"\n(?=\s*(?:\n|[-*•]|\d+[.)]|[A-Z][^\n:]{0,30}:|[A-Z][a-z]))")
_TURNS = re.compile(r"[bZz]|[,&]+[hC+]|:")
_NEW_VERB = re.compile(
    r"(?:,|\band\b)\s*(?:s?he |they |the patient |there )?"
    r"(?:is|was|has|had|have|are|were|does have)\b"
    r"|,\s*(?:s?he|and (?:a|an|the))\b|\b(?:secondary to|due to|because)\b",
    re.IGNORECASE,
)
_INFORMANT = re.compile(r"\b(?:by|per|with|to) (?:(?:his|her|the|their) )?$", re.IGNORECASE)
_REPORTS = re.compile(
    r"\W*(?:\w+ ){0,2}(?:report|state|say|said|note|notice|brought|bring"
    r"|den[iy]|describe|mention|tell|found|concern|recall)",
    re.IGNORECASE,
)
_AGE = re.compile(
    r"(?<![\d.])(?P<number>\d{1,3}(?:\.\d)?)[\s-]*"
    r"(?:(?P<unit>year|yr|month|mo|week|wk|day|hour)s?[\s.-]*(?:old|of age)"
    r"|(?:y[/.]?o\.?|y|yr|years?)(?=[\s-]*(?:[MF]\b|\w*\s?(?:fe|wo)?ma[ln]))|y[/.]?o\b|(?=(?-i:[MF])\b))"
    r"|\bage[d:]\s*(?P<stated>\d{1,3})\b(?!\s*(?:mo|week|day))"
    r"|\b(?:s?he|patient) is (?P<bare>\d\d)(?=[.,]| and)",
    re.IGNORECASE,
)
_AGE_UNITS = {"m": 1 / 12, "w": 7 / YEAR, "d": 1 / YEAR, "h": 1 / 24 / YEAR}
_SEX = re.compile(
    r"\b(?:(?P<female>female|woman|girl|lady|G\d+ ?P\d+)|(?P<male>male|man|boy|gentleman))\b"
    r"|(?:(?<=\d)|(?<=\dyo)|\b)(?-i:(?P<F>F)|(?P<M>M))\b",
    re.IGNORECASE,
)
_PRONOUN = re.compile(r"\b(?:(she|her)|he|his|him)\b", re.IGNORECASE)
_NARROWED = re.compile(r"[wEMW]|[ph][wcE9]|p$")
_GIVEN = re.compile(r"\b(?:was|were) (?:\w+ )?(?:treated|given)|\binitially\b", re.IGNORECASE)
_RESULT = re.compile(r"(?<![cE])M(?:\(M\))?[:pC<-]{0,2}9(?:/9)?U?(?![-T9x/])")
_RANGE = re.compile(r"\([^9)]{0,4}9-9U?\)")


class Finding(NamedTuple):
    key: int
    kind: str  # one of the lexicon's KINDS, or allergy
    start: int
    end: int
    assertion: str = "present"  # or absent, uncertain or family
    status: str | None = None  # active, resolved, or past where it may or may not be over
    days_ago: float | None = None
    lasting: bool = False
    name: str = ""  # of a test
    value: float | None = None
    unit: str | None = None
    low: float | None = None
    high: float | None = None


class Note(NamedTuple):
    findings: list[Finding]
    sex: str | None
    age: tuple[float, float] | None  # at least the first, and under the second, in years


def read_note(scanner: Scanner, text: str) -> Note:
    findings = [
        finding for sentence in sentences(scanner, text) for finding in _findings(sentence, text)
    ]
    findings += [
        Finding(key, "condition", start, end, "present" if given else "absent", name=name)
        for name, key, given, start, end in recorded_in(text)
    ]
    age, sex = _age_and_sex(text)
    return Note(findings, sex, age)


def sentences(scanner: Scanner, text: str) -> Iterator[list[Piece]]:
    # The same length, so that places still hold. A line break before a new item ends a sentence.
    [pieces] = scanner.scan([_LINE_BREAK.sub(";", text)])
    for match in re.finditer(rf"[^.]{{1,{MAX_SENTENCE}}}", roles_of(pieces)):
        yield pieces[match.start() : match.end()]


def assertion_of(pieces: list[Piece], roles: str, first: int, last: int, text: str) -> str:
    """How a sentence holds what its pieces from `first` to `last` name."""
    before, after = roles[:first], roles[last + 1 :]
    clause = max(
        (turn.end() for turn in _TURNS.finditer(before) if not _opens_list(before, turn)), default=0
    )
    reach = _outside_brackets(before)[clause:]
    cue = max(reach.rfind("N"), reach.rfind("V"))
    denied = cue >= 0 and not _NEW_VERB.search(text, pieces[clause + cue].end, pieces[first].start)
    denied = (
        denied
        or before.endswith("!")
        or bool(re.match(r"[:-]N(?:$|,)", after))
        or bool(
            re.match(
                r"(?:[wcEM]{0,3}|[wcEMp,|&/]*[E][w]?|p[wcE]{1,4})[C:-]?n(?![wE])|[:-]?n", after
            )
        )
    )
    if _of_others(pieces, roles, first, last, text):
        return "uncertain" if denied or "F" not in roles else "family"
    if re.match(r"[w,|&/E]{0,4}q", after) or (
        re.search(r"[fI][^,]*$|\?[^,h]*(?:,[wE,|]*)?$", reach[cue + 1 :]) and not denied
    ):
        return "uncertain"
    return "absent" if denied else "present"


def _opens_list(before: str, turn: re.Match[str]) -> bool:
    """The colon of "denies: fever" and the comma of "no fever, current cough" turn nothing."""
    return turn[0] == ":" and before[: turn.start()].rstrip("pwH").endswith("N")


def _outside_brackets(roles: str) -> str:
    return re.sub(r"\([^()]*\)", lambda aside: "w" * len(aside[0]), roles)


def _of_others(pieces: list[Piece], roles: str, first: int, last: int, text: str) -> bool:
    if re.match(r"[w,|&E]{0,6}pw?[FO]", roles[last + 1 :]):
        at = re.compile("[FO]").search(roles, last)
        if at and re.search(
            r"\bin (?:\w+ ){0,2}$", text[pieces[last].end : pieces[at.start()].start]
        ):
            return True
    for match in re.finditer("[FO]", roles[:first]):
        person = pieces[match.start()]
        informs = _INFORMANT.search(
            text[max(0, person.start - 12) : person.start]
        ) or _REPORTS.match(text, person.end)
        speaks_again = re.search(
            r"\b(?:but|and|while) (?:s?he|the patient)\b", text[person.end : pieces[first].start]
        )
        if not informs and not speaks_again:
            return True
    return False


def _findings(pieces: list[Piece], text: str) -> Iterator[Finding]:
    roles = roles_of(pieces)
    for match in re.finditer("E", roles):
        at = match.start()
        piece, before, after = pieces[at], roles[:at], roles[at + 1 :]
        key, kind = piece.value
        assertion = said = assertion_of(pieces, roles, at, at, text)
        another = before.rstrip("-").endswith("c") or after.startswith("l")
        # "No severe pain" and "no pain in the chest" leave room for pain.
        narrowed = re.search(r"[wcE9]-?$|N.*[wM]p[^,|]*$", before) or _NARROWED.match(after)
        if another or (assertion == "absent" and narrowed):
            assertion = "uncertain"
        if re.search(r"Y:?[Ew,|&/]*$", before) or after.startswith("Y"):
            kind = "allergy"
        elif kind == "drug" and "Y" in roles:
            assertion = "uncertain"
        ago = re.match(r"[wp(]{0,3}9Tg", after)
        days = pieces[at + ago.end() - 2].value * pieces[at + ago.end() - 1].value if ago else None
        words = map(word_key, TOKEN.findall(text, piece.start, piece.end))
        lasting = not _LASTING.isdisjoint(words)
        status = _status(before, after, bool(ago), lasting)
        if kind == "drug" and not status and _GIVEN.search(text, pieces[0].start, piece.start):
            status = "past"
        found = Finding(key, kind, piece.start, piece.end, assertion, status, days, lasting)
        yield found
        if before.endswith("w") and not another and text[pieces[at - 1].start].isalpha():
            qualified = text[pieces[at - 1].start : piece.end]
            assertion = said if said != "absent" or not _NARROWED.match(after) else "uncertain"
            yield found._replace(
                key=name_key(qualified), start=pieces[at - 1].start, assertion=assertion
            )
    if "M" in roles and "F" not in roles:
        for match in _RESULT.finditer(roles):
            yield from _results(pieces, roles, match, text)


def _status(before: str, after: str, dated: bool, lasting: bool) -> str | None:
    if re.search(r"R[^,&bhC]*$", before) or re.match(r"[^EbN]{0,7}r|W(?!9?T)", after):
        return "resolved"
    cue = re.search(r"(?:(9-?T)?H|C)[^HCb]*$", before)
    if cue and (cue[0][0] == "C" or cue[1]):  # "a 3-day history of"
        return "active"
    return "past" if (cue or dated or re.match(r"p9(?![UT])", after)) and not lasting else None


def _results(pieces: list[Piece], roles: str, match: re.Match[str], text: str) -> Iterator[Finding]:
    run = pieces[match.start() : match.end()]
    key = run[0].value.key
    numbers = [piece.value for piece in run if piece.role == "9"]
    if any(piece.role == "<" and piece.value != "=" for piece in run) or re.search(
        "[fI]", roles[: match.start()]
    ):
        return
    if re.search(
        r"(?i)(?:urin\w+|csf|fluid|birth|fetal|goal|target|baseline|u/a)\b[^.]{0,30}$",
        text[max(0, run[0].start - 40) : run[0].start],
    ):
        return
    unit = run[-1].value if run[-1].role == "U" else None
    found = Finding(
        key,
        "measurement",
        run[0].start,
        run[-1].end,
        name=text[run[0].start : run[0].end],
        value=numbers[0],
        unit=unit,
    )
    if len(numbers) == 2 and key == PRESSURE:
        for part, value in zip((SYSTOLIC, DIASTOLIC), numbers, strict=True):
            yield found._replace(key=part, name=MEASURES[part].name, value=value)
    elif len(numbers) == 1 or (key in MEASURES and not MEASURES[key].unit):  # a score of 24/30
        if normal := _RANGE.match(roles, match.end()):
            low, high = (p.value for p in pieces[normal.start() : normal.end()] if p.role == "9")
            found = found._replace(low=low, high=high)
        yield found


def _age_and_sex(text: str) -> tuple[tuple[float, float] | None, str | None]:
    """From the first age that is not a relative's, and the words beside it or else pronouns."""
    age, near = None, text[:80]
    for match in _AGE.finditer(text):
        around = text[max(0, match.start() - 24) : match.start()]
        relative = re.search(
            r"(?i)\b(?:his|her|their|at|when|since|mother|father|son|daughter|brother|sister)\b[^.,]*$",
            around,
        )
        # Past the opening, "39 F" is a temperature or a catheter.
        loose = (
            not match["unit"]
            and match[0].rstrip()[-1].isdigit()
            and match["number"]
            and (match.start() > 40 or re.search(r"(?i)\bt(?:emp\w*)?\b|fever", around))
        )
        number = float(match["number"] or match["stated"] or match["bare"])
        step = _AGE_UNITS.get((match["unit"] or "y")[0].lower(), 1)
        if not relative and not loose and number * step < 125:
            age = (number * step, (int(number) + 1) * step)
            near = text[max(0, match.start() - 24) : match.end() + 60].partition(" with ")[0]
            break
    for said in _SEX.finditer(near):
        if age or said["female"] or said["male"]:
            return age, "female" if said["female"] or said["F"] else "male"
    if field := re.search(r"(?i)\b(?:sex|gender):\s*([mf])", text):
        return age, "female" if field[1] in "Ff" else "male"
    pronouns = Counter(
        "female" if word else "male" for word in _PRONOUN.findall(text)
    ).most_common()
    clear = all(a[1] > 3 * b[1] for a, b in pairwise(pronouns))
    return age, pronouns[0][0] if pronouns and clear else None
