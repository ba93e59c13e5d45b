"""What one sentence of a criterion says about a patient.

Words that are not understood stay in the clause as `unread`. Joined to a term by `all`, they
let the term's absence decide and keep its presence from deciding.
"""

import re
from itertools import pairwise
from typing import NamedTuple

from medkin.reasoning.text.clauses import ALWAYS, UNREAD, Clause, join, negate, undecidable
from medkin.reasoning.text.limits import age_group, age_range
from medkin.reasoning.text.pieces import Piece, roles_of
from medkin.reasoning.text.words import name_key

# States that pass, and that only women have.
PASSING = frozenset(map(name_key, ["pregnancy", "breast feeding"]))

_ASIDE = re.compile(r"\([^()]*\)")
_SUBJECT = re.compile(r"[wSsPaA,|&/:Qph!E]*[SsPa]")
_LINKS = re.compile(r"[,|&/G]+")
_NEW_CLAUSE = re.compile(r"[,&]+(?=[NVQ])|,?&(?=[LaSs])|,?b")
# "Unable to undergo MRI" names MRI, and says nothing of whether the patient had one.
_OBLIQUE = re.compile(
    r"[wfMOT][^E]*[p\-][wcHC]*E|f.*E|[wM]hE|cE|El|[wcE]-?[LE]*L|L.*p.*[SsEPh]|[Ss]L"
)
_ATOM = re.compile("[ELaSsPd]")
_TAIL = re.compile(r"(?<=[EL])(?:[^ELd]*[^ELdt+nHCp:Q-]|[ph-]*E).*")
_UNDERSTOOD = frozenset("ELaSsPdHRCFY?+n!tQhp:-")


class Context(NamedTuple):
    text: str  # the criterion's, which the pieces point into
    barring: bool  # whether the statement keeps a patient out, so that a list means any of it
    timing: str = "unmarked"
    days: float = 0
    aspect: str = "own"


def unread(pieces: list[Piece], text: str) -> Clause:
    return UNREAD._replace(name=text[pieces[0].start : pieces[-1].end]) if pieces else UNREAD


def read_statement(pieces: list[Piece], context: Context) -> Clause:
    pieces = _fold_asides(pieces, context)
    roles = roles_of(pieces)
    if not _ATOM.search(roles):
        return unread(pieces, context.text)
    if (cut := roles.find("Z")) >= 0:
        return _excepting(read_statement(pieces[:cut], context), pieces[cut:], context)
    if (cut := roles.find("=")) > 0:
        defined, meaning = (read_statement(p, context) for p in (pieces[:cut], pieces[cut + 1 :]))
        if _LINKS.search(roles[:cut].rstrip(",")) or re.search("[NVSsPa]", roles[:cut]):
            return undecidable(join("agree", [defined, meaning]), unread(pieces, context.text))
        return Clause("first", (meaning, defined))
    if who := _subject(pieces, roles, context):
        rest = pieces[who[1] :]
        return join("all", [who[0], read_statement(rest, context)]) if _says(rest) else who[0]
    if (split := _NEW_CLAUSE.search(roles, 1)) and _says(pieces[: split.start()]):
        halves = [pieces[: split.start()], pieces[split.end() :]]
        loose = context.barring or (
            "|" in roles[: split.start()] and "N" not in roles[: split.start()]
        )
        return join("agree" if loose else "all", [read_statement(half, context) for half in halves])
    if roles.endswith(":N"):  # "Pregnant: no"
        return negate(read_statement(pieces[:-2], context._replace(barring=True)))
    if negation := re.search("[NV]", roles):
        return _negation(pieces, negation.start(), context)
    return _list(pieces, roles, context)


def _says(pieces: list[Piece]) -> bool:
    return any(piece.role not in "hp,&:Q-HCA" for piece in pieces)


def _negation(pieces: list[Piece], at: int, context: Context) -> Clause:
    before, scope = pieces[:at], pieces[at + 1 :]
    if not _says(before):
        return negate(read_statement([*before, *scope], context._replace(barring=True)))
    denied = negate(read_statement(scope, context._replace(barring=True)))
    if before[-1].role == "|":
        return join("any", [read_statement(before[:-1], context), denied])
    said = read_statement(before, context)
    # In "A, B without C or D" the negation's reach is unclear on both sides.
    if context.barring and (_LINKS.search(roles_of(before)) or "," in roles_of(scope)):
        return join("agree", [said, denied, UNREAD])
    return join("all", [said, denied])


def _fold_asides(pieces: list[Piece], context: Context) -> list[Piece]:
    """Open brackets that continue the sentence, and make one piece of those that do not."""
    roles = roles_of(pieces)
    if "(" not in roles and ")" not in roles:
        return pieces
    pieces = pieces.copy()
    for match in reversed(list(_ASIDE.finditer(roles))):
        start, end = match.span()
        inner, said = pieces[start + 1 : end - 1], match[0][1:-1]
        whole = Piece("w", pieces[start].start, pieces[end - 1].end)
        if (
            said in ("", "t", "a", "a|a")
            or said[0] == "G"
            or re.fullmatch("[Ss][|&/][Ss]|[HC][|&/][HC]", said)
        ) or (said[0] == "Z" and end >= len(roles.rstrip("."))):
            pieces[start:end] = inner
        elif re.fullmatch(r"=?L(?:[|&,]+L)*", said) and start:
            pieces[start:end] = [
                whole._replace(role="d", value=read_statement(inner[said[0] == "=" :], context))
            ]
        elif said == "E" and start and pieces[start - 1].value == inner[0].value:
            pieces[start:end] = []
        else:
            pieces[start:end] = [whole]
    return [piece._replace(role="w") if piece.role in "()" else piece for piece in pieces]


def _subject(pieces: list[Piece], roles: str, context: Context) -> tuple[Clause, int] | None:
    """The "men or women aged 18 to 65" that opens a sentence, and where it ends."""
    match = _SUBJECT.match(roles)
    if (
        not match
        or re.search("(?<!!)E", match[0])
        or roles[match.end() :].lstrip(",").startswith(("|", "/"))
    ):
        return None
    said, run = match[0], pieces[: match.end()]
    if re.search("[SsPa]", roles[match.end() :]) or (
        context.barring and re.search("[,|&/]", roles[match.end() :][:1])
    ):
        return None
    # "Men over 45 or women over 55", "postmenopausal women or men", "smokers or over 65"
    if re.search(r"a.*[Ss].*a|[Ss].*a.*[Ss]|w,?[|/]|[|/]w+a", said) or (
        "w" in said and context.barring and _LINKS.search(said)
    ):
        return None
    sexes = {piece.value for piece in run if piece.role in "Ss"}
    ages = [piece.value for piece in run if piece.role == "a"]
    groups = [age_group(piece) for piece in run if piece.role == "P"]
    parts = []
    if len(sexes) == 1 and "any" not in sexes:
        sex = next(piece for piece in run if piece.role in "Ss")
        parts.append(Clause("sex", name=sex.value, start=sex.start, end=sex.end))
    if groups and ages and re.search(r"a.*[,|&].*P|P[,|&]+[^P]*[Ss]|a[|&]", said):
        parts.append(join("any", [*ages, *groups]))
    elif ages:
        parts.append(
            join(
                "any" if re.search("a.*[|].*a", said) else "all" if len(ages) == 1 else "agree",
                ages,
            )
        )
    elif groups:
        parts.append(join("any", groups))
    elif "s" in said and "S" not in said:
        parts.append(join("any", [age_range(None, 18), UNREAD]))
    parts += [
        negate(_term(b, context)) for a, b in pairwise(run) if a.role == "!" and b.role == "E"
    ]
    if words := [piece for piece in run if piece.role == "w"]:
        parts.append(unread(words, context.text))
    return join("all", parts) if parts else ALWAYS, match.end()


def _list(pieces: list[Piece], roles: str, context: Context) -> Clause:
    """Members joined by commas, "and" and "or". What qualifies an end member may qualify all."""
    edges = [0, *(edge for link in _LINKS.finditer(roles) for edge in link.span()), len(roles)]
    spans = list(zip(edges[::2], edges[1::2], strict=True))
    windows = [piece.value for piece in pieces if piece.role == "t"]
    members: list[Clause] = []
    links = ""
    carried: list[Clause] = []
    timed = False  # whether the last member was a bare "current" or "history"
    for start, end in spans:
        own, member = roles[start:end], pieces[start:end]
        if "H" in own or "R" in own or "C" in own:
            ever = "C" not in own or "H" in own or (timed and context.timing == "ever")
            context = context._replace(
                timing="ever" if ever or (timed and context.timing == "ever") else "now"
            )
        if "F" in own or "Y" in own:
            context = context._replace(aspect="family" if "F" in own else "allergy")
        if timed := not own.strip("HRChp:Q-"):
            continue
        days = [piece.value for piece in member if piece.role == "t"] or windows[-1:] * (
            "C" not in own
        )
        local = context._replace(timing="within", days=days[0]) if days else context
        if members:
            links += (link := roles[:start][len(roles[:start].rstrip(",|&/G")) :])
            if "G" in link and not carried and members[-1].operator != "term":
                carried = [UNREAD._replace(name="as an example")]
        clause = _member(member, own, local)
        if carried and clause.operator != "unread":
            clause = (
                join("all", [*carried, clause])
                if carried[0].operator == "unread"
                else undecidable(clause, carried[0].parts[0])
            )
        elif "E" in own and _OBLIQUE.search(own) and not re.search("cE|El", own):
            carried = [undecidable(clause, unread(member, context.text))]
        elif (
            not members
            and (lead := re.match(r"[HRChp:Q]*[wc9]", own))
            and (len(own) > lead.end() or "G" in roles)
        ):
            carried = [unread(member[lead.end() - 1 : lead.end()], context.text)]
        if tail := _shared_tail(roles, start, end):
            trailing = unread(pieces[tail:end], context.text)
            members = [m if _is_narrowed(m) else join("all", [m, trailing]) for m in members]
        members.append(clause)
    if not members:
        return unread(pieces, context.text)
    if len(members) > 1 and roles.endswith(("n", "Y")):  # "HIV and hepatitis negative"
        members[:-1] = map(undecidable, members[:-1])
    return join(_connective(links, roles, context), members)


def _shared_tail(roles: str, start: int, end: int) -> int:
    """Where the words begin that end a member and may qualify those before it; else 0."""
    own, rest = roles[start:end], roles[end:].lstrip(",|&/G")
    if not start:
        return 0
    if not _ATOM.search(own):  # ", that would interfere", "or deformity of the spine"
        found = re.search("[hp].", own)
        return start + found.start() if found and (not rest or not found.start()) else 0
    found = _TAIL.search(own)
    ends_list = not _ATOM.search(_LINKS.split(rest, 1)[0])
    return start + found.start() if found and (ends_list or "h" in found[0]) else 0


def _is_narrowed(clause: Clause) -> bool:
    parts = clause.parts if clause.operator in ("all", "first") else (clause,)
    return any(part.operator == "unread" for part in parts)


def _connective(links: str, roles: str, context: Context) -> str:
    if "&" not in links and (context.barring or "|" in links) and not re.search(r"[SsPa],", roles):
        return "any" if context.barring or "G" not in links else "agree"
    if context.barring:  # "pregnancy and lactation" bars either; "diabetes and obesity" may not
        return (
            "any" if ("," in links and not re.search("[SsPa]", roles)) or "G" in links else "agree"
        )
    return (
        "all"
        if set(links) <= set(",&") and ("&" in links or re.search("[LSsPa]", roles))
        else "agree"
    )


def _member(pieces: list[Piece], roles: str, context: Context) -> Clause:
    parts = []
    for at, piece in enumerate(pieces):
        if piece.role == "E":
            term = _term(piece, context)
            denied = roles[:at].endswith("!") or roles[at + 1 :].lstrip("-:").startswith("n")
            parts.append(negate(term) if denied else term)
        elif piece.role in "La":
            parts.append(_within(piece.value, context) if piece.role == "L" else piece.value)
        elif piece.role == "P" and not re.search("a|[Ew]P", roles):
            parts.append(age_group(piece))
        elif piece.role in "Ss" and piece.value != "any":
            parts.append(Clause("sex", name=piece.value, start=piece.start, end=piece.end))
    if definitions := [piece.value for piece in pieces if piece.role == "d"]:
        if re.fullmatch("[hwcC]*E*d", roles) and (context.barring or not parts):
            return Clause("first", (_within(definitions[-1], context), *parts))
        parts += definitions
    if not parts:
        return unread(pieces, context.text)
    clause = join("all", parts)
    stray = re.search(r"(?<![E:-])n|!(?!E)|E[p-]+E|EE|Ep+[HC]|EP", roles)
    # A "non-breast cancer" is a cancer.
    partly = "!E" in roles and " " in _term(pieces[roles.index("!E") + 1], context).name
    if ("E" in roles or "L" in roles) and (
        _OBLIQUE.search(roles) or partly or (stray and stray[0][0] in "n!")
    ):
        return undecidable(clause, unread(pieces, context.text))
    if "?" in roles:  # "suspected" is met by a diagnosis, and by less
        clause = join("any", [clause, UNREAD._replace(name="suspected")])
    if words := [piece for piece in pieces if piece.role not in _UNDERSTOOD] or (stray and pieces):
        if len(words) == 1 and clause.operator == "term" and "wE" in roles:
            # A record may have the qualifier too, in the same words.
            phrase = context.text[words[0].start : clause.end]
            whole = clause._replace(name=phrase, key=name_key(phrase), start=words[0].start)
            return join("all", [clause, whole])
        return join("all", [clause, unread(words, context.text)])
    return clause


def _within(limit: Clause, context: Context) -> Clause:
    if context.timing != "within":
        return limit
    parts = tuple(_within(part, context) for part in limit.parts)
    return limit._replace(parts=parts, timing="within", days=context.days)


def _term(piece: Piece, context: Context) -> Clause:
    key, kind = piece.value
    timing = "now" if key in PASSING and context.timing == "unmarked" else context.timing
    name = context.text[piece.start : piece.end]
    return Clause(
        "term", (), name, key, kind, piece.start, piece.end, context.aspect, timing, context.days
    )


def _excepting(said: Clause, pieces: list[Piece], context: Context) -> Clause:
    """ "Cancer except basal cell carcinoma" is met by a cancer that is surely another one."""
    roles = roles_of(pieces[1:])
    named = all(
        "E" in member and not _OBLIQUE.search(member.replace("c", "w"))
        for member in _LINKS.split(roles.strip(","))
    )
    excepted = tuple(_term(piece, context) for piece in pieces if piece.role == "E")
    doubt = unread(pieces, context.text)

    def narrowed(clause: Clause) -> Clause:
        if clause.operator == "term" and named:
            return clause._replace(parts=excepted)
        if clause.operator in ("not", "any", "all", "agree"):
            return clause._replace(parts=tuple(map(narrowed, clause.parts)))
        return clause if clause.operator == "unread" else join("all", [clause, doubt])

    return narrowed(said)
