"""The outline of a trial's eligibility text: sections, cohorts, and nested items."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

MAX_DEPTH = 8

_LINE = re.compile(r"[^\r\n]*(?:\r?\n|\r)?")
_BULLET = re.compile(
    r"\s*(?:(?:\\?[-*–—]\s+|\\?-(?=[A-Za-z])|[•●○▪■◦·]\s*|o\s+(?=[A-Z])|\+\s+"
    r"|\d{1,2}(?:\.\d{1,2})?\\?[.)](?:\s+|(?=[A-Za-z]))|\(?(?:[a-z]|[ivx]{2,4}|\d\d?)\\?\)\s*"
    r"|(?:[a-z]|[ivx]{2,4})\\?\.\s+))*"
)
_BLOCKS = (
    r"(?:DISEASE|PATIENT) CHARACTERISTICS|PRIOR(?:/| )CONCURRENT THERAPY|PROTOCOL ENTRY CRITERIA"
)
_HEADER = (
    rf"(?i:(?:key |main |major )?(?:non-?)?(?:in|ex)clusion(?: criteri\w+)?)\s?:|(?:{_BLOCKS}):"
)
# Where a header or a bullet begins in the middle of a line.
_RUN_ON = re.compile(
    rf"(?<=[.;])\s+(?={_HEADER}|(?:\\?[-*]|\d\d?[.)])\s+[A-Z])|\s+(?=[•●])"
    rf"|(?<=[a-z\d)])(?<![Kk]ey)(?<!ain)\s+(?=(?:Exclusion Criteria|{_BLOCKS}):)"
)
_OPENING_HEADER = re.compile(
    rf"[\w ,()/-]{{0,40}}?(?:{_HEADER}|(?i:clusion criteria[\w ,()/-]{{1,50}}:))\**"
)
_SENTENCE_END = re.compile(r"(?<=[a-z)]{2}\.)\s+(?=[A-Z])")
_QUALIFIES = re.compile(
    r"^(?:However|Th(?:is|ese|ose|ey)|If|Note|Such|Except|For |Or )|allowed|permitted|\beligible"
)
_MARKUP = re.compile(r"\\(?=[^\w\s])|<!-- -->|\*\*")
_COHORT = re.compile(
    r"(?:for )?(?:the )?(?:(?:cohort|arm|group|part|phase|stratum|sub-?study)s? (?:\d\w?|[a-h]\d?|[iv]+[ab]?)\b.{0,60}"
    r"|(?:healthy |normal )(?:volunteer|control|subject|participant)s?(?: group)?|controls?(?: group| subjects)?"
    r"|cases|donors?|recipients?|dose[- ](?:escalation|expansion).{0,30})(?: only)?:?"
)
# A heading made only of these adds no condition to the items beneath it.
_NEUTRAL = frozenset(
    """a additional age all also an and any apply applies are at baby be been below biologic by can
    cardiovascular characteristics child children clinical co concomitant concurrent condition
    conditions considered criteria criterion demographics diagnosis disease each eligibility eligible
    endocrine enrolled enrollment enrolment entry every exclude excluded exclusion exclusions existing
    expectancy following follows for from fulfil fulfill gastrointestinal general have he
    hematologic hematopoietic hepatic if immunologic in include included includes inclusion
    individuals ineligible infant infants is key laboratory life main major may medical medication
    medications meet meeting meets menopausal met must neurologic non not of one only or order other
    participant participants participate participation patient patients performance present
    principal prior protocol pulmonary renal requirements s satisfy screening sex she should status
    study subject subjects that the therapy these they this to treatment trial type who will with
    you your chemotherapy radiotherapy surgery either none least more""".split()  # noqa: SIM905
)
_ALTERNATIVES = re.compile(r"\b(?:any|one|either|none)\b")
_BARS = re.compile(r"exclu|non-?inclusion|ineligible|not (?:be )?(?:eligible|included|enrolled)")
_ADMITS = re.compile(rf"(?<!non-)(?<!non)inclusion|(?<!in)eligib|{_BLOCKS.lower()}")


@dataclass
class Item:
    """A criterion, or a bullet under one. `start` and `end` are places in the trial's text."""

    text: str
    start: int
    end: int
    indent: int = 0
    bulleted: bool = False
    exclusion: bool = False
    cohort: str | None = None
    heading: str | None = None
    items: list["Item"] = field(default_factory=list)

    def walk(self) -> Iterator["Item"]:
        yield self
        for item in self.items:
            yield from item.walk()


def outline(text: str) -> list[Item]:
    """The criteria in order. Without a header, they are inclusion criteria."""
    criteria: list[Item] = []
    open_items: list[Item] = []
    exclusion, cohort, heading = False, None, None
    titled = False  # whether the cohort came from a title above the headers
    paragraphs = list(_paragraphs(text))
    for item, after in zip(paragraphs, [*paragraphs[1:], None], strict=False):
        lower = item.text.lower()
        leads = lower.endswith(":")
        if len(lower) < 200 and after:
            words = re.findall(r"[a-z]+|\d+", lower)
            own = [word for word in words if word not in _NEUTRAL]
            if _is_header(item, lower, words, own):
                bars = _BARS.search(lower)
                exclusion = bool(bars) and not _ADMITS.search(lower[: bars.start() if bars else 0])
                if own and len(words) <= 12 and "all" not in words:
                    cohort, titled = _cohort_name(lower), False
                elif (
                    not titled
                    or "all" in words
                    or (not exclusion and criteria and criteria[-1].cohort == cohort)
                ):
                    cohort = cohort if titled and exclusion and "all" not in words else None
                open_items, heading = [], None
                if exclusion or not _ALTERNATIVES.search(lower):
                    continue
            elif (leads or not item.bulleted) and _COHORT.fullmatch(lower):
                cohort, titled, open_items = _cohort_name(lower), True, []
                continue
            elif (
                words
                and not own
                and not (item.bulleted and open_items and open_items[0].indent < item.indent)
            ):
                contrary = (
                    "all" in words if exclusion else _ALTERNATIVES.search(lower) or "not" in words
                )
                above = after.bulleted and (not item.bulleted or after.indent > item.indent)
                if (
                    not contrary
                    and (above or (leads and not item.bulleted))
                    and (leads or not item.bulleted)
                ):
                    open_items, heading = [], item.text
                    continue
        item.exclusion, item.cohort, item.heading = exclusion, cohort, heading
        while open_items and not (len(open_items) < MAX_DEPTH and _holds(open_items[-1], item)):
            open_items.pop()
        (open_items[-1].items if open_items else criteria).append(item)
        open_items.append(item)
    return criteria


def _is_header(item: Item, lower: str, words: list[str], own: list[str]) -> bool:
    leads = lower.endswith(":")
    if "clusion" in lower:
        sentence = re.search(r"\b(?:meet|met|fail\w*|apply|see|same|no|are|is|of)\b", lower)
        if re.search(r"clusion criteri|^(?:\w+ )?(?:non-?)?(?:in|ex)clusions?\b", lower):
            return (leads and not (item.bulleted and sentence and own)) or (
                len(words) <= 8 and not sentence and ("criteri" in lower or not own)
            )
    elif not leads and "characteristics" not in lower:
        return False
    return (
        not own
        and not item.bulleted
        and bool(_BARS.search(lower) or _ADMITS.search(lower))
        and len(words) > 1
        and not lower.startswith("type of")
    )


def _cohort_name(header: str) -> str:
    header = re.sub(
        r"(?:key |main |additional |specific )*(?:(?:non-?)?(?:in|ex)clusion|eligibility)s?(?: criteri\w+)?",
        " ",
        header,
    )
    return " ".join(w for w in re.findall(r"[^\W_]+", header) if w not in ("for", "the", "only"))


def _holds(parent: Item, item: Item) -> bool:
    if parent.bulleted:
        return item.indent > parent.indent + 1
    if not parent.text.endswith(":"):
        return False
    # Unmarked lines follow a lead-in only when they are indented, or it promises a list.
    return (
        item.bulleted
        or item.indent > parent.indent
        or (
            "following" in parent.text
            and not item.text.endswith(":")
            and not (parent.items and parent.items[-1].bulleted)
        )
    )


def _paragraphs(text: str) -> Iterator[Item]:
    """Bullets and unmarked sentences, with wrapped lines joined."""
    spans: list[list[int]] = []
    previous, bulleted = "", False
    for match in _LINE.finditer(text):
        line = match[0].rstrip()
        if line:
            words = line.lstrip()
            indent, marked = len(line) - len(words), _bullet_end(words, 0) > 0
            if previous and _continues(
                previous, words, marked, bulleted and indent > spans[-1][2], indent
            ):
                spans[-1][1] = match.start() + len(line)
            else:
                spans.append(
                    [
                        match.start() + indent,
                        match.start() + len(line),
                        len(line[:indent].expandtabs(4)),
                    ]
                )
                bulleted = marked
        previous = line
    for start, end, indent in spans:
        for cut in [*(cut.start() for cut in _RUN_ON.finditer(text, start, end)), end]:
            yield from _items(text, start, cut, indent)
            start = cut


def _continues(previous: str, line: str, marked: bool, hanging: bool, indent: int) -> bool:
    # The registry's older records are indented by eight and wrapped at a hundred columns.
    if (
        indent >= 8
        and len(previous) + len(line.partition(" ")[0]) >= 98
        and not (marked and not hanging)
    ):
        return True
    if marked or previous.endswith(":") or "clusion" in line[:24].lower():
        return False
    if hanging or re.search(r"(?:,|\b(?:of|the|with|to|than|and|or|in|for))$", previous[-6:]):
        return True
    return len(previous) >= 60 and not line[0].isupper() and previous[-1] not in ".;"


def _bullet_end(text: str, start: int) -> int:
    match = _BULLET.match(text, start)
    return match.end() if match else start


def _items(text: str, start: int, end: int, indent: int) -> Iterator[Item]:
    first = min(_bullet_end(text, start), end)
    bulleted = bool(text[start:first].strip())
    header = ":" in text[first : first + 120] and _OPENING_HEADER.match(text, first, end)
    if header and header.end() < end:
        yield from _item(text, first, header.end(), indent, False)
        yield from (
            _items(text, header.end(), end, indent)
            if "clusion" not in text[header.end() : header.end() + 60]
            else _item(text, header.end(), end, indent, False)
        )
        return
    for cut in () if bulleted else _SENTENCE_END.finditer(text, first, end):
        if not _QUALIFIES.search(text[cut.end() : min(end, cut.end() + 300)].partition(". ")[0]):
            yield from _item(text, first, cut.start(), indent, False)
            first = cut.end()
    yield from _item(text, first, end, indent, bulleted)


def _item(text: str, start: int, end: int, indent: int, bulleted: bool) -> Iterator[Item]:
    words = " ".join(_MARKUP.sub("", text[start:end]).split()).lstrip("# ")
    if any(map(str.isalnum, words)):
        yield Item(words, start, end, indent, bulleted)
