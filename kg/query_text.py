"""What is done to a SPARQL query's text before the store sees it."""

import itertools
import os
import re
import string
from collections.abc import Callable, Mapping

import pyoxigraph as ox

from medkin.ontology.errors import InputError

ALLOWED_HOSTS = "MEDKIN_ALLOW_SERVICE"  # the variable that lists what SERVICE and LOAD may reach
MAX_LENGTH = 1_000_000
# The store's parser and planner recurse, and overflowing their stack would end the process.
MAX_NESTING = 100
MAX_OPERATORS = 2_000

TOKEN = re.compile(
    r'''(?P<quoted>"""(?:\\.|[^\\])*?"""|"(?:\\.|[^"\\\n])*"'''
    r"""|'''(?:\\.|[^\\])*?'''|'(?:\\.|[^'\\\n])*')"""
    r"""|(?P<iri><(?:[^<>"{}|^`\\\x00-\x20]|\\[uU])*>)"""
    r"|(?P<comment>\#[^\r\n]*)"
    r"|(?P<variable>[?$]\w+)"
    r"|(?P<name>(?:[^\W\d][\w.-]*+)?:(?:(?:[\w:%.-]|\\.)*(?:[\w:%-]|\\.))?)"
    r"|(?P<word>\w+)"
    r"|(?P<mark>\S)",
    re.DOTALL,
)
_SERVICE = re.compile(
    "".join(rf"(?:{c}|\\u0*(?:{ord(c):x}|{ord(c.upper()):x}))" for c in "service"), re.IGNORECASE
)
_CALL = re.compile(r"(?<![\w?$:@-])SERVICE(?:[ \t]+SILENT)?(?=\s*<([^<>\s]*)>)", re.IGNORECASE)
_URL = re.compile(r"https?://(([a-z0-9.-]+|\[[0-9a-f:]+\])(?::\d+)?)(?:/[^\\]*)?")
_CHAINING = {"union", "optional", "minus", "bind", "filter", "lateral", "values", *"+-*/|&!^.;,{"}


def rewrite(query: str, values: Mapping[str, str], expand: Callable[[str], str]) -> str:
    """The query with `$name` variables replaced by terms, and prefixed names passed to `expand`."""
    if len(query) > MAX_LENGTH:
        raise InputError(f"A query may have at most {MAX_LENGTH:,} characters.")
    depth = operators = 0
    unused = set(values)

    def replace(token: re.Match[str]) -> str:
        nonlocal depth, operators
        text = token[0]
        if token.lastgroup == "variable" and text[1:] in values:
            unused.discard(text[1:])
            return values[text[1:]]
        if token.lastgroup == "name":
            return expand(text)
        depth += (text in "({[") - (text in ")}]")
        operators += text.lower() in _CHAINING and not _in_number(token)
        if depth > MAX_NESTING or operators > MAX_OPERATORS:
            raise InputError(
                f"A query may nest {MAX_NESTING} deep and have {MAX_OPERATORS:,} patterns and "
                "operators. Put long lists in VALUES."
            )
        return text

    rewritten = TOKEN.sub(replace, query)
    if unused:
        raise InputError(f"The query has no parameter {', '.join(sorted(unused))}.")
    return rewritten


def _in_number(token: re.Match[str]) -> bool:
    """Whether a mark belongs to a literal, as in 1.5 or "1"^^xsd:int, of which VALUES has many."""
    around = token.string[max(token.start() - 1, 0) : token.end() + 1]
    return bool(re.fullmatch(r"\d\.\d|.\^\^|\^\^.", around))


def may_overflow(query: str) -> bool:
    """Whether an ordinary stack could be too small. It trusts no reading of the syntax."""
    return len(query) > 4_000 or sum(map(query.count, "({[<!")) > 150


def is_allowed(url: str) -> bool:
    """Whether the operator lists a URL's host, alone or with its port."""
    listed = os.environ.get(ALLOWED_HOSTS, "").lower().replace(",", " ").split()
    parts = _URL.fullmatch(url.lower())
    return bool(parts and (parts[1] in listed or parts[2] in listed))


def refuse_service(query: str, prefixes: dict[str, str], base: str | None = None) -> None:
    """Refuse a query that would call an unlisted endpoint, as the store's own parser sees it.

    Respelling the word everywhere is harmless in strings, IRIs and names, and breaks the
    syntax only where it is the keyword.
    """
    query = _CALL.sub(lambda call: "GRAPH" if is_allowed(call[1]) else call[0], query)
    if not _SERVICE.search(query):
        return
    endings = map("".join, itertools.product(string.ascii_lowercase, repeat=5))
    lowered = query.lower()
    taken = set(re.findall(r"(?=zq([a-z]{5}))", lowered))
    word = "zq" + next(ending for ending in endings if ending not in taken)

    def respell(found: re.Match[str]) -> str:
        return "".join(
            new.upper() if old.isupper() else new for old, new in zip(found[0], word, strict=False)
        )

    known = {_SERVICE.sub(respell, name): iri for name, iri in prefixes.items()}
    try:
        ox.Store().query(_SERVICE.sub(respell, query), base_iri=base, prefixes=known)
    except SyntaxError as error:
        if any(
            t.lastgroup in ("word", "name") and _SERVICE.match(t[0]) for t in TOKEN.finditer(query)
        ):
            raise InputError(
                "SERVICE is refused, unless its endpoint is a full IRI on a host that "
                f"--allow-service or ${ALLOWED_HOSTS} lists."
            ) from None
        raise syntax_error(query, error) from None
    except RuntimeError:
        pass  # it parsed, and only medkin's functions were missing


def syntax_error(query: str, error: SyntaxError) -> InputError:
    """The parser's long list of expected tokens, cut down to the place."""
    place = re.search(r"error at (\d+):(\d+)", str(error))
    if not place:
        return InputError(f"The query is not valid SPARQL: {str(error)[:300]}")
    line, column = map(int, place.groups())
    near = [*query.splitlines(), ""][min(line, len(query.splitlines()) + 1) - 1]
    cause = "an undeclared prefix" if "Prefix not found" in str(error) else "a syntax error"
    return InputError(
        f"The query has {cause} at or before line {line}, column {column}: "
        f"{near[max(0, column - 60) : column + 20].strip()!r}"
    )
