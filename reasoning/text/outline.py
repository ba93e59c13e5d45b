"""The outline of a trial's eligibility text: sections, cohorts, and nested items."""

import re

from medkin.reasoning.text.paragraphs import BLOCKS, Item, paragraphs

MAX_DEPTH = 8

_COHORT = re.compile(
    r"(?:for )?(?:the )?(?:"
    r"(?:cohort|arm|group|part|phase|stratum|sub-?study)s? (?:\d\w?|[a-h]\d?|[iv]+[ab]?)\b.{0,60}"
    r"|(?:healthy |normal )(?:volunteer|control|subject|participant)s?(?: group)?"
    r"|controls?(?: group| subjects)?|cases|donors?|recipients?"
    r"|dose[- ](?:escalation|expansion).{0,30}"
    r")(?: only)?:?"
)
_SECTION = re.compile(r"clusion criteri|^(?:\w+ )?(?:non-?)?(?:in|ex)clusions?\b")
_VERB = re.compile(r"\b(?:meet|met|fail\w*|apply|see|same|no|are|is|of)\b")
# Headers that part the criteria by subject or by step, all of which apply.
_TOPIC = re.compile(
    r"related|regarding|concerning|based|visit|screening|randomi|baseline|enrol|run-in|prior to"
    r"|\bstep|laborator|medical|\bmri\b|entry"
)
_NOT_A_NAME = re.compile(
    r"\b(?:key|main|additional|specific|for|the|only|criteri\w+|eligibility)\b"
    r"|(?:non-?)?(?:in|ex)clusions?"
)
# A heading made only of these adds no condition to the items beneath it.
_NEUTRAL = frozenset(
    """a additional age all also an and any applies apply are at baby be been below biologic
    by can cardiovascular characteristics chemotherapy child children clinical co
    concomitant concurrent condition conditions considered criteria criterion demographics
    diagnosis disease each either eligibility eligible endocrine enrolled enrollment
    enrolment entry every exclude excluded exclusion exclusions existing expectancy
    following follows for from fulfil fulfill gastrointestinal general have he hematologic
    hematopoietic hepatic if immunologic in include included includes inclusion individuals
    ineligible infant infants is key laboratory least life main major may medical medication
    medications meet meeting meets menopausal met more must neurologic non none not of one
    only or order other participant participants participate participation patient patients
    performance present principal prior protocol pulmonary radiotherapy renal requirements s
    satisfy screening sex she should status study subject subjects surgery that the therapy
    these they this to treatment trial type who will with you your""".split()  # noqa: SIM905
)
_ALTERNATIVES = re.compile(r"\b(?:any|one|either|none)\b")
_BARS = re.compile(r"exclu|non-?inclusion|ineligible|not (?:be )?(?:eligible|included|enrolled)")
_ADMITS = re.compile(rf"(?<!non-)(?<!non)inclusion|(?<!in)eligib|{BLOCKS.lower()}")


def outline(text: str) -> list[Item]:
    """The criteria in order. Without a header, they are inclusion criteria."""
    reader = _Outline()
    found = list(paragraphs(text))
    for item, after in zip(found, [*found[1:], None], strict=False):
        if not (after and len(item.text) < 200 and reader.take_heading(item, after)):
            reader.add(item)
    return reader.criteria


class _Outline:
    def __init__(self) -> None:
        self.criteria: list[Item] = []
        self.open: list[Item] = []  # the last item, and those that hold it
        self.exclusion = False
        self.cohort: str | None = None
        self.titled = False  # whether the cohort's name stands above its headers
        self.heading: str | None = None

    def add(self, item: Item) -> None:
        item.exclusion, item.cohort, item.heading = self.exclusion, self.cohort, self.heading
        while self.open and not (len(self.open) < MAX_DEPTH and _holds(self.open[-1], item)):
            self.open.pop()
        (self.open[-1].items if self.open else self.criteria).append(item)
        self.open.append(item)

    def take_heading(self, item: Item, after: Item) -> bool:
        """Follow a line that only says where we are. False if it is a criterion."""
        lower = item.text.lower()
        leads = lower.endswith(":")
        if item.bullet and not leads and "clusion" not in lower:
            return False
        words = re.findall(r"[a-z]+|\d+", lower)
        neutral = bool(words) and _NEUTRAL.issuperset(words)
        if _is_header(item, lower, len(words), neutral):
            self._begin_section(
                lower, named=not (neutral or len(words) > 12 or _TOPIC.search(lower))
            )
            # "Inclusion criteria (any of):" makes one criterion of its list.
            return self.exclusion or not _ALTERNATIVES.search(lower)
        if _COHORT.fullmatch(lower):
            self.cohort, self.titled, self.open = _cohort_name(lower), True, []
            return True
        if not neutral or (item.bullet and self.open and self.open[0].indent < item.indent):
            return False
        if "all" in words if self.exclusion else "not" in words or _ALTERNATIVES.search(lower):
            return False
        if after.indent > item.indent and leads if item.bullet else after.bullet or leads:
            self.open, self.heading = [], item.text
            return True
        return False

    def _begin_section(self, header: str, named: bool) -> None:
        bars = _BARS.search(header)
        self.exclusion = bars is not None and not _ADMITS.search(header[: bars.start()])
        self.open, self.heading = [], None
        last = self.criteria[-1] if self.criteria else None
        again = not self.exclusion and last is not None and last.cohort == self.cohort
        if re.search(r"\ball\b(?! of| the)", header):
            self.cohort, self.titled = None, False
        elif named:
            self.cohort, self.titled = _cohort_name(header), False
        elif again and last and last.exclusion and header.startswith("inclusion"):
            # A second pair of lists is for other people, even if it does not say whom.
            if all(item.cohort is None for item in self.criteria):
                for item in self.criteria:
                    item.cohort = "the first lists"
            self.cohort, self.titled = f"the lists from criterion {len(self.criteria) + 1}", True
        elif not self.titled:
            self.cohort = None


def _is_header(item: Item, lower: str, words: int, neutral: bool) -> bool:
    leads = lower.endswith(":")
    if _SECTION.search(lower):
        sentence = _VERB.search(lower)
        if leads:
            return neutral or not (item.bullet and sentence)
        return words <= 8 and not sentence and ("criteri" in lower or neutral)
    if not (leads or "clusion" in lower or lower.startswith(("disease char", "patient char"))):
        return False
    says = _BARS.search(lower) or _ADMITS.search(lower)
    return bool(says) and neutral and not item.bullet and words > 1


def _cohort_name(header: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", _NOT_A_NAME.sub(" ", header)))


def _holds(parent: Item, item: Item) -> bool:
    leads = parent.text.endswith(":")
    if parent.bullet:
        # Where indents were lost, another style of bullet still shows the level.
        restyled = leads and item.bullet not in ("", parent.bullet) and item.indent >= parent.indent
        return item.indent > parent.indent + 1 or restyled
    if not leads or item.bullet or item.indent > parent.indent:
        return leads
    # Unmarked lines follow a lead-in only when it promises a list.
    marked = bool(parent.items and parent.items[-1].bullet)
    return "following" in parent.text and not item.text.endswith(":") and not marked
