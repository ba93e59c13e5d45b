"""The edit language: KGCL's statements, and a few more in its style."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from medkin.ontology.errors import InputError
from medkin.ontology.identifiers import is_iri
from medkin.ontology.tables import IS_A

MAX_LINE = 100_000
MAX_STATEMENTS = 100_000
_MAX_WORDS = 16


@dataclass(frozen=True, slots=True)
class Statement:
    action: str
    subject: str
    predicate: str | None = None  # of an edge, mapping or annotation; or the kind of a term
    object: str | None = None
    text: str | None = None
    old: str | None = None  # the text or object that gives way
    language: str | None = None
    datatype: str | None = None
    group: int = 0

    def __str__(self) -> str:
        return _written(self)


class _Word(NamedTuple):
    text: str
    quoted: bool
    language: str | None
    datatype: str | None


# {Slot} takes quoted text only. (a|b) is a choice, and [a] may be left out.
_SYNONYM = "[(?P<scope>exact|broad|narrow|related)] synonym"
_NOTE = "(?P<scope>definition|comment)"
_ADD, _REMOVE, _TO = "(create|add)", "(remove|delete)", "(to|as|->|under)"
_FORMS = [
    ("add-term", f"{_ADD} {_SYNONYM} {{Text}} (for|to) {{subject}}"),
    ("add-term", f"{_ADD} {_NOTE} {{Text}} (for|to) {{subject}}"),
    ("remove-term", f"{_REMOVE} {_SYNONYM} {{Text}} (for|from) {{subject}}"),
    ("remove-term", f"{_REMOVE} {_NOTE} [{{Text}}] (for|from|of) {{subject}}"),
    ("change-term", f"change {_SYNONYM} {{Old}} (for|of) {{subject}} {_TO} {{Text}}"),
    ("change-term", f"change {_NOTE} (for|of) {{subject}} [from {{Old}}] {_TO} {{Text}}"),
    ("add-edge", f"{_ADD} parent {{object}} (for|to) {{subject}}"),
    ("remove-edge", f"{_REMOVE} parent {{object}} (for|from|of) {{subject}}"),
    ("add-edge", f"{_ADD} (edge|relationship) {{subject}} {{predicate}} {{object}} [in {{group}}]"),
    ("remove-edge", f"{_REMOVE} (edge|relationship) {{subject}} {{predicate}} {{object}}"),
    ("retype", "change relationship between {subject} and {object} from {old} to {predicate}"),
    ("add-mapping", f"{_ADD} mapping {{subject}} {{predicate}} {{object}}"),
    ("remove-mapping", f"{_REMOVE} mapping {{subject}} {{predicate}} {{object}}"),
    ("add-annotation", f"{_ADD} annotation {{subject}} {{predicate}} {{value}}"),
    ("remove-annotation", f"{_REMOVE} annotation {{subject}} {{predicate}} {{value}}"),
    ("reannotate", "change annotation of {subject} with {predicate} from {Old} to {Text}"),
    ("rename", f"rename {{subject}} [from {{Old}}] {_TO} {{Text}}"),
    ("move", f"(move|deepen|shallow) {{subject}} [from {{old}}] {_TO} {{object}}"),
    ("move", f"move {{subject}} {{predicate}} {{_}} from {{old}} {_TO} {{object}}"),
    ("create", "create [(node|class|concept|term)] {subject} [{Text}] [as {old}] [under {object}]"),
    ("obsolete", "obsolete {subject} [with replacement {object}]"),
    ("unobsolete", "unobsolete {subject}"),
    ("merge", "merge {subject} into {object}"),
]
_EXAMPLES = {
    "create": "create ID 'label' under PARENT; create exact synonym 'text' for ID; "
    "create edge ID is_a PARENT; create mapping ID skos:exactMatch CODE",
    "add": "add synonym 'text' to ID; add definition 'text' to ID; add parent PARENT to ID",
    "remove": "remove synonym 'text' for ID; remove definition for ID; remove parent P from ID",
    "delete": "delete edge ID is_a PARENT; delete mapping ID xref CODE. A concept is never "
    "deleted: obsolete it, or undo its creation",
    "change": "change definition of ID to 'text'; change synonym 'old' for ID to 'new'",
    "rename": "rename ID from 'old' to 'new'",
    "move": "move ID from PARENT to PARENT",
    "obsolete": "obsolete ID with replacement ID",
    "unobsolete": "unobsolete ID",
    "merge": "merge ID into ID",
}

# A quote closes only where a word ends, so 'Bell's palsy' needs no escape.
_TAIL = r"(?:@([A-Za-z]+(?:-[A-Za-z0-9]+)*)|\^\^(\S+))?(?=\s|$)"
_QUOTED = {
    opening: re.compile(rf"{opening}((?:\\.|[^\\])*?){closing}{_TAIL}")
    for opening, closing in ("''", '""', "‘’", "“”")
}
_BARE = re.compile(r"\S+")
_UNESCAPED = {"n": "\n", "r": "\r", "t": "\t", **{sign: sign for sign in "\\'\""}}
_ESCAPES = str.maketrans({"\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"})
_UNWRITABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def _pattern(form: str) -> re.Pattern[str]:
    """Matches a line in which each word has a space before it, and each quoted one is `'N`."""
    form = re.sub(r" \[(.*?)\]", r"(?: \1)?", form).replace("{group}", "group {digits}")
    form = form.replace("{digits}", r"(?P<group>[0-9]{1,4})").replace("{_}", r"\S+")
    form = re.sub(r"\{([A-Z]\w+)\}", lambda slot: rf"(?P<{slot[1].lower()}>'\d+)", form)
    return re.compile(" " + re.sub(r"\{([a-z]+)\}", r"(?P<\1>\\S+)", form), re.IGNORECASE)


_PATTERNS = [(action, _pattern(form)) for action, form in _FORMS]


def parse(text: str, file: str | None = None) -> list[tuple[str, Statement]]:
    """The statements of a text that has one a line, each with its place, for a message."""
    statements: list[tuple[str, Statement]] = []
    lines = re.split(r"\r\n?|\n", text.removeprefix("\ufeff").rstrip())
    for number, line in enumerate(lines, 1):
        line = line.strip().removeprefix("- ")
        if line and not line.startswith("#"):
            place = f"{file}, line {number}: " if file else f"Line {number}: " * (len(lines) > 1)
            try:
                statements += [(place, each) for each in parse_line(line)]
            except InputError as error:
                raise InputError(f"{place}{shown(line)}: {error}") from None
        if len(statements) > MAX_STATEMENTS:
            raise InputError(f"A change set may have at most {MAX_STATEMENTS:,} statements.")
    return statements


def parse_line(line: str) -> list[Statement]:
    """One statement, or the two that a compound form stands for."""
    check_text(line)
    words = list(_words(line))
    outline = "".join(f" '{at}" if x.quoted else f" {x.text}" for at, x in enumerate(words))
    for action, pattern in _PATTERNS:
        if found := pattern.fullmatch(outline):
            slots = {
                name: words[int(text[1:])] if text[0] == "'" else _Word(text, False, None, None)
                for name, text in found.groupdict().items()
                if text
            }
            return _statements(action, slots)
    if re.search(r" (to|from) subset ", outline):
        raise InputError("medkin keeps no subsets. Use an annotation.")
    verb = words[0].text.lower() if words else ""
    if verb not in _EXAMPLES:
        raise InputError(f"A statement starts with one of: {', '.join(_EXAMPLES)}.")
    raise InputError(
        f"This is no form of `{verb}`. Quote every text and label, and write one statement a line, "
        f"such as: {_EXAMPLES[verb]}."
    )


def check_text(text: str, what: str = "It") -> None:
    if len(text) > MAX_LINE:
        raise InputError(f"{what} has over {MAX_LINE:,} characters, the limit.")
    if _UNWRITABLE.search(text):
        raise InputError(f"{what} has a control character or is not valid Unicode.")


def shown(line: object) -> str:
    """A statement as a message quotes it."""
    text = _UNWRITABLE.sub("?", str(line)[:201])
    return f"`{text}`" if len(text) <= 200 else f"`{text[:200]}…`"


def _words(line: str) -> Iterator[_Word]:
    at = 0
    for _ in range(_MAX_WORDS):
        if not (bare := _BARE.search(line, at)) or (at and bare[0] == "#"):
            return
        if line[bare.start()] not in _QUOTED:
            at = bare.end()
            yield _Word(bare[0], False, None, None)
            continue
        if not (quoted := _QUOTED[line[bare.start()]].match(line, bare.start())):
            raise InputError("A quotation is not closed. Its quote must end a word.")
        at = quoted.end()
        text = re.sub(r"\\(.)", lambda escape: _UNESCAPED.get(escape[1], escape[0]), quoted[1])
        yield _Word(text, True, quoted[2] and quoted[2].lower(), quoted[3])


def _statements(action: str, slots: dict[str, _Word]) -> list[Statement]:
    if value := slots.pop("value", None):
        slots["text" if value.quoted else "object"] = value
    if any(not word.text.strip() for word in slots.values()):
        raise InputError("A quoted text is empty.")
    said = {
        name: word.text if word.quoted else _unbracketed(word.text) for name, word in slots.items()
    }
    predicate, text = said.get("predicate"), slots.get("text")
    if action.endswith("-term"):
        scope = said.get("scope", "").lower()
        predicate = "synonym" if scope == "exact" or (not scope and action == "add-term") else scope
    elif action in ("add-edge", "remove-edge", "move"):
        predicate = predicate or IS_A
    made = Statement(
        action,
        said["subject"],
        predicate or None,
        said.get("object"),
        said.get("text"),
        said.get("old"),
        text.language if text else None,
        _unbracketed(text.datatype) if text and text.datatype and "annot" in action else None,
        int(said.get("group", 0)),
    )
    if action == "create" and made.object:
        return [replace(made, object=None), Statement("add-edge", made.subject, IS_A, made.object)]
    if action == "retype":
        edge = replace(made, action="add-edge", old=None)
        return [replace(edge, action="remove-edge", predicate=made.old), edge]
    if action == "reannotate":
        old = Statement("remove-annotation", made.subject, predicate, text=made.old)
        return [old, replace(made, action="add-annotation", old=None)]
    return [made]


def _unbracketed(word: str) -> str:
    return word[1:-1] if len(word) > 2 and word[0] == "<" and word[-1] == ">" else word


def _quote(text: str) -> str:
    escaped = text.translate(_ESCAPES)
    if "'" in text and '"' not in text:
        return f'"{escaped}"'
    return "'" + escaped.replace("'", "\\'") + "'"


def _name(text: str | None) -> str:
    if not text or text == IS_A:
        return text or ""
    if not re.fullmatch(r"\w[^\s:]*:\S+|\w+Match|xref|consider|replaced-by", text):
        return _quote(text)
    return f"<{text}>" if is_iri(text) else text


def _written(each: Statement) -> str:
    """In KGCL's own form, wherever it has one."""
    subject, predicate, object = map(_name, (each.subject, each.predicate, each.object))
    tail = f"@{each.language}" if each.language else ""
    tail = tail or (f"^^{_name(each.datatype)}" if each.datatype else "")
    text, old = _quote(each.text) + tail if each.text else "", _quote(each.old or "")
    is_note = each.predicate in ("definition", "comment")
    scope = {None: "", "synonym": "exact "}.get(each.predicate, f"{each.predicate} ")
    term = each.predicate if is_note else f"{scope}synonym"
    verb, _, what = each.action.partition("-")
    match each.action:
        case "create":
            words = ["create", text and "node", subject, text, each.old and f"as {_name(each.old)}"]
        case "rename":
            words = ["rename", subject, each.old and f"from {old}", "to", text]
        case "add-term" if is_note:
            words = ["add", term, text, "to", subject]
        case "add-term":
            words = ["create", term, text, "for", subject]
        case "remove-term":
            words = ["remove", term, text, "for", subject]
        case "change-term" if is_note:
            words = ["change", term, "of", subject, each.old and f"from {old}", "to", text]
        case "change-term":
            words = ["change", term, old, "for", subject, "to", text]
        case "move":
            edge = "" if each.predicate == IS_A else f"{predicate} {_name(each.old)}"
            words = ["move", subject, edge, each.old and f"from {_name(each.old)}", "to", object]
        case "obsolete":
            words = ["obsolete", subject, object and f"with replacement {object}"]
        case "unobsolete" | "merge":
            words = [verb, subject, object and f"into {object}"]
        case _:
            words = ["create" if verb == "add" else "delete", what, subject, predicate]
            words += [object or text, f"in group {each.group}" if each.group else ""]
    return " ".join(filter(None, words))
