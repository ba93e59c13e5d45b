"""A trial's eligibility text as criteria, each with the clause that a patient must meet."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from medkin.reasoning.text.clauses import ALWAYS, UNREAD, Clause, join, negate, undecidable
from medkin.reasoning.text.limits import age_range, find_limits
from medkin.reasoning.text.outline import outline
from medkin.reasoning.text.paragraphs import Item
from medkin.reasoning.text.pieces import Piece, Scanner, roles_of
from medkin.reasoning.text.statements import Context, read_statement, unread
from medkin.reasoning.text.undertakings import asked_for

MAX_PIECES = 250  # of one sentence; a longer one is kept, unread

_NO_AGE = 200.0
_NO_LIMIT = re.compile(
    r"(?:[\w /-]+: )?(?:not specified|no restrictions?|any age|all ages|none|n/a|not applicable"
    r"|see disease characteristics)\.?",
    re.IGNORECASE,
)
_SENTENCE = re.compile(r"(?:[^.(]+|\([^()]{0,200}\)|\()+")
_ALLOWED = re.compile(r"[HCE,|&/w]+K\.?")  # "Prior surgery allowed"
_ALLOWANCE = re.compile(r"K|\(?[zI]|^[Z|]|\(Z(?=[^)]*\).)|\|$")
_LABEL = re.compile(r"[wEcl/&]{1,3}:(?=[NVLaM])")  # "Hepatic: bilirubin under 2"
_NOT_THEIR_AGE = re.compile(
    r"onset|gestation|menstrual|bone age|mental age|corrected|\bborn\b|birth"
    r"|diagnos\w+ (?:\w+ )?(?:before|after|at|prior|under)|at (?:the time of )?diagnosis",
    re.IGNORECASE,
)
_ANY = re.compile(r"\b(?:any|one|1|either)\b(?: or more)?(?: of| following|:)|\bor:", re.IGNORECASE)
_ALL = re.compile(r"\b(?:all|both|each)\b (?:of|the|following)", re.IGNORECASE)
_SEVERAL = re.compile(r"\b(?:two|three|four|five|[2-5])\b(?: or more)? (?:of|out)", re.IGNORECASE)
_POINTER = re.compile(
    r"(?:\b(?:at least|any|one|1|or more|either|all|both|each|of|the|as|meets?|meeting)\s+)*"
    r"(?:following|follows|below)(?:\s+(?:criteria|conditions|requirements))?",
    re.IGNORECASE,
)
_BY_DEFINITION = re.compile(
    r"\bdefined|^(?!.* with ).*\b(?:(?:adequate|acceptable|normal)\b.*\bfunction|laborator)",
    re.IGNORECASE,
)


class Criterion(NamedTuple):
    text: str
    exclusion: bool
    clause: Clause  # true when the patient passes
    start: int | None = None  # in the trial's text; None for a limit from a registry field
    end: int | None = None
    cohort: str | None = None
    heading: str | None = None
    corrected: str | None = None  # the user's wording, which the clause's spans then refer to


def field_criteria(
    sex: str | None, min_age: float | None, max_age: float | None
) -> Iterator[Criterion]:
    """The limits that a registry keeps in fields of their own."""
    if min_age is not None or max_age is not None:
        clause = age_range(min_age, max_age)
        words = [
            f"{'at least' if p.operator == '>=' else 'under'} {p.written}"
            for p in clause.walk()
            if p.kind
        ]
        yield Criterion(f"Age {' and '.join(words)}", False, clause)
    if sex:
        yield Criterion(f"Sex {sex}", False, Clause("sex", name=sex))


def read_criteria(scanner: Scanner, text: str) -> list[Criterion]:
    items = outline(text)
    texts = [
        "\n".join(line.text for line in item.walk()) if item.items else item.text for item in items
    ]
    barring = [item for item in items if item.exclusion]
    # A list in which most lines open with "No" says what patients must not have.
    restated = len(barring) > 1 and 2 * sum(
        item.text[:3].lower() in ("no ", "not") for item in barring
    ) > len(barring)
    criteria = []
    for item, words, pieces in zip(items, texts, scanner.scan(texts), strict=True):
        if item.heading and item.heading.lower().rstrip(":") == "age":
            pieces.insert(0, Piece("A", 0, 0))
        context = Context(words, item.exclusion, _timing(item.heading or ""))
        clause = _item(item, pieces, 0, context, restated)
        *_, last = item.walk()
        criteria.append(
            Criterion(
                words, item.exclusion, clause, item.start, last.end, item.cohort, item.heading
            )
        )
    return _softened(criteria)


def _softened(criteria: list[Criterion]) -> list[Criterion]:
    """Keep inclusion criteria from failing where they may be alternatives to one another.

    They may be if no one person's age and sex could meet them, or if they follow a "one of the
    following:" whose list has no visible end.
    """
    people = {
        at: each for at, c in enumerate(criteria) if not c.exclusion and (each := _whom(c.clause))
    }
    kinds = {(criteria[at].cohort, *each) for at, each in people.items()}
    listing = False
    for at, criterion in enumerate(criteria):
        listing &= not criterion.exclusion
        least, under, sex = people.get(at, (0, _NO_AGE, ""))
        clashes = at in people and any(
            cohort == criterion.cohort
            and (max(least, a) >= min(under, b) or {sex, s} == {"female", "male"})
            for cohort, a, b, s in kinds
        )
        if clashes or listing:
            clause = join("any", [criterion.clause, UNREAD._replace(name="an alternative")])
            criteria[at] = criterion._replace(clause=clause)
        if criterion.text.endswith(":") and not criterion.exclusion:
            listing |= bool(_ANY.search(criterion.text) or _SEVERAL.search(criterion.text))
    return criteria


def _whom(clause: Clause) -> tuple[float, float, str] | None:
    """The least age, the age to be under and the sex that a clause asks for outright."""
    least, under, sex = 0.0, _NO_AGE, ""
    for part in clause.parts if clause.operator == "all" else (clause,):
        if (
            part.operator == "any"
            and part.parts[0].kind == "age"
            and part.parts[-1].operator == "all"
        ):
            part = part.parts[0]  # "over 18", which leaves 18 itself in doubt
        if part.kind == "age":
            least, under = (part.value, under) if part.operator == ">=" else (least, part.value)
        elif part.operator == "sex":
            sex = part.name
    return (least, under, sex) if least or under < _NO_AGE or sex else None


def read_criterion(scanner: Scanner, text: str, exclusion: bool) -> Criterion:
    """One criterion on its own. A negation in an exclusion is taken at its word."""
    clause = _sentences(scanner.scan([text])[0], Context(text, exclusion), None)
    return Criterion(text, exclusion, clause)


def _timing(heading: str) -> str:
    heading = heading.lower()
    return (
        "now"
        if heading.startswith("concurrent")
        else "ever"
        if heading.startswith("prior")
        else "unmarked"
    )


def _item(item: Item, pieces: list[Piece], start: int, context: Context, restated: bool) -> Clause:
    """What a patient must meet to pass an item, whose text begins at `start` in the criterion's."""
    if not item.items:
        if len(item.text) < 40 and _NO_LIMIT.fullmatch(item.text):
            return ALWAYS
        clause = _sentences(pieces, context, restated)
        return undecidable(clause) if item.text.endswith(":") else clause
    at = start + len(item.text)
    pointers = [(start + m.start(), start + m.end()) for m in _POINTER.finditer(item.text)]
    lead = [p for p in pieces if p.start < at and not any(a <= p.start < b for a, b in pointers)]
    lead = find_limits(lead[:MAX_PIECES], context.text)
    roles = roles_of(lead)
    denied = bool(re.match(r"[hQ]*[NV]", roles)) or "D" in roles
    inner = context._replace(barring=context.barring or denied)
    if "t" in roles:
        inner = inner._replace(timing="within", days=lead[roles.index("t")].value)
    elif "H" in roles or "C" in roles:
        inner = inner._replace(timing="ever" if "H" in roles else "now")
    if "Y" in roles or "F" in roles:
        inner = inner._replace(aspect="allergy" if "Y" in roles else "family")

    members, first = [], 0
    for child in item.items:
        size = sum(len(line.text) + 1 for line in child.walk())
        while first < len(pieces) and pieces[first].start <= at:
            first += 1
        last = first
        while last < len(pieces) and pieces[last].start <= at + size:
            last += 1
        passes = _item(child, pieces[first:last], at + 1, inner, restated)
        members.append(negate(passes) if inner.barring else passes)
        at += size
    listed = join(_connective(item, members, inner.barring), members)
    if _SEVERAL.search(item.text):
        listed = join("all", [join("any", members), UNREAD._replace(name="several of them")])
    passes = negate(listed) if inner.barring else listed

    if not roles.strip("NVDhQtHCYFp:,.G=-"):
        return passes
    own = _sentences([p for p in lead if p.role not in ":G="], context, restated)
    if re.search("[KZzI]|^p.*[ESsPa]", roles) or (re.search("[SsPaO]", roles) and "Q" in roles):
        return undecidable(join("all", [own, passes]), unread(lead, context.text))
    if _BY_DEFINITION.search(item.text):
        return Clause("first", (passes, own))
    if "G" in roles:
        return join("all" if inner.barring else "agree", [own, passes])
    if re.search("[SsPa]", roles) and not pointers and not inner.barring:  # "Age 65 to 70:"
        return join("any", [Clause("premise", (negate(own),)), passes])
    # The items narrow the lead-in, or else add to it.
    if inner.barring:
        return join("any" if pointers else "agree", [own, passes])
    return join("all", [own, passes if pointers or "Q" in roles else join("any", [passes, UNREAD])])


def _connective(item: Item, members: list[Clause], barring: bool) -> str:
    if _ALL.search(item.text):
        return "all"
    if barring or _ANY.search(item.text):
        return "any"
    if any(re.search(r"\bor$|^or\b", child.text.lower().rstrip(" .;:,")) for child in item.items):
        return "agree"
    named = any(part.operator == "term" for member in members for part in member.walk())
    return (
        "agree"
        if named and not re.search("function|laborator", item.text, re.IGNORECASE)
        else "all"
    )


def _sentences(pieces: list[Piece], context: Context, restated: bool | None) -> Clause:
    """What a patient must meet. A sentence that makes an allowance keeps the rest from failing."""
    roles, text = roles_of(pieces), context.text
    if _ALLOWED.fullmatch(roles) and "E" in roles and not re.search("eligible|accept|may", text):
        return ALWAYS
    required, allowances = [], []
    for match in _SENTENCE.finditer(roles):
        sentence = pieces[match.start() : match.end()]
        if len(sentence) > MAX_PIECES:
            required.append(unread(sentence, text))
        elif undertakings := _undertakings(sentence, context):
            required.append(undertakings)
        else:
            sentence = find_limits(sentence[:-1] if match[0][1:].endswith("I") else sentence, text)
            said = roles_of(sentence)
            cut = _ALLOWANCE.search(said)
            head = sentence if cut is None else [] if cut[0] in "K|" else sentence[: cut.start()]
            if cut:
                allowances.append(unread(sentence[len(head) :], text))
            if head:
                clause = _sentence(head, context, restated)
                # "Diabetes, if well controlled" is not met by diabetes alone.
                provisional = cut and cut[0].endswith("I") and clause.operator != "not"
                required.append(
                    undecidable(clause) if provisional and "L" not in said[: len(head)] else clause
                )
    # A list inside the sentence, of which only some members need hold.
    own = text[pieces[0].start : pieces[-1].end] if ":" in roles else ""
    if own and (_SEVERAL.search(own) or (_ALL if context.barring else _ANY).search(own)):
        allowances.append(UNREAD._replace(name="some of them"))
    if not required:
        return allowances[0] if allowances else UNREAD._replace(name=text[:200])
    return join("any", [join("all", required), *allowances])


def _undertakings(pieces: list[Piece], context: Context) -> Clause | None:
    start = pieces[0].start
    asked = asked_for(context.text[start : pieces[-1].end])
    if not asked or (context.barring and asked[0].given) or not (context.barring or asked[0].given):
        return None
    return join(
        "all",
        [
            Clause("term", (), name, key, "other", start + a, start + b)
            for name, key, _, a, b in asked
        ],
    )


def _sentence(pieces: list[Piece], context: Context, restated: bool | None) -> Clause:
    roles, text = roles_of(pieces), context.text
    if label := _LABEL.match(roles):
        if not re.search(
            r"cohort|arm|part|group|phase|only|for",
            text[pieces[0].start : pieces[label.end()].start].lower(),
        ):
            pieces, roles = pieces[label.end() :], roles[label.end() :]
        else:
            return join(
                "any",
                [
                    _sentence(pieces[label.end() :], context, restated),
                    unread(pieces[: label.end()], text),
                ],
            )
    if (
        "O" in roles
        or ("F" in roles and not re.search("(?i)history|hx", text))
        or (
            re.search("[aP]", roles)
            and _NOT_THEIR_AGE.search(text, pieces[0].start, pieces[-1].end)
        )
    ):
        return unread(pieces, text)  # it may be about someone else, or another time
    barring = context.barring
    if "D" in roles:
        barring, pieces = True, pieces[: roles.index("D")] or pieces[1:]
    elif must := re.search("[QV]", roles):
        subject = pieces[: must.start()]
        if re.search("[ESsPaw]", roles[: must.start()]) and must.end() < len(roles):
            return _conditional(subject, pieces[must.start() :], context)
        barring = False  # "Patients must not be pregnant" means the same in either list
    elif barring and re.match("[hHC]*N", roles) and restated is not None:
        if restated:
            barring = False
        elif text[pieces[roles.index("N")].start :][:3].lower() in ("no ", "not") and "E" in roles:
            literal = negate(read_statement(pieces, context._replace(barring=True)))
            return undecidable(literal, unread(pieces, text))
    elif (
        not barring
        and re.match("p*[SsPaw].*:.|p+[SsPaE].*,.", roles)
        and text[pieces[0].start :][:4].lower() in ("for ", "in w", "in p")
    ):
        return unread(pieces, text)
    said = read_statement(pieces, context._replace(barring=barring))
    return negate(said) if barring else said


def _conditional(subject: list[Piece], duty: list[Piece], context: Context) -> Clause:
    """ "Women must not be pregnant" asks nothing of men."""
    owed = read_statement(duty, context._replace(barring=False))
    if not re.search("[ESsPa]", roles_of(subject)):
        return join("any", [owed, unread(subject, context.text)])
    whom = read_statement(subject, context._replace(barring=True))
    if "E" in roles_of(subject) and not re.search("[hSsPa]", roles_of(subject)):
        return undecidable(join("all", [whom, owed]), unread([*subject, *duty], context.text))
    return join("any", [Clause("premise", (negate(whom),)), owed])
