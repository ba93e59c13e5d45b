"""Consent and compliance: two things that most trials ask for, in words that no vocabulary has."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from medkin.reasoning.text.words import name_key

_CONSENT, _COMPLIANCE = "informed consent", "compliance with the protocol"
_ASKED = {
    _CONSENT: re.compile(r"consent|\bicf\b"),
    _COMPLIANCE: re.compile(r"\b(?:comply|compliant|adhere)\b"),
}
_RECORDED = {
    _CONSENT: re.compile(
        r"\b(?:provided?|provides|gives?|gave|given|sign(?:s|ed)?|obtained) (?:\w+ ){0,2}consent"
        r"|consent (?:was |has been |is )?(?:obtained|given|signed)",
        re.IGNORECASE,
    ),
    _COMPLIANCE: re.compile(r"\b(?:comply with|adhere to) (?:\w+ ){0,2}protocol", re.IGNORECASE),
}
_REFUSAL = re.compile(
    r"\b(?:no|not|unable|unwilling(?:ness)?|inability|incapable|cannot|refus\w+|lack|absence|without"
    r"|failure|declin\w+)\b",
    re.IGNORECASE,
)
# A sentence of these words alone asks for nothing else.
_FORMULA = frozenset(
    """a ability able adhere all an and any are aspects be been before by can capable capacity
    complete compliant comply comprehend consent date dated do document duration enrollment entry
    follow for form freely from give given gives giving has have her his icf in inform informed is
    must obtained of or oral participant participants participate participation patient patients
    personally prior procedures protocol provide provided provides providing provision read related
    requirements restrictions s schedule should sign signature signed signing specific study subject
    subjects the their this to trial understand up visits voluntarily voluntary who willing
    willingness with written""".split()  # noqa: SIM905
)


class Undertaking(NamedTuple):
    name: str
    key: int
    given: bool
    start: int
    end: int


def asked_for(sentence: str) -> list[Undertaking]:
    """The undertakings that make up the whole of a criterion's sentence, or none."""
    lower = sentence.lower()
    if "co" not in lower and "adhere" not in lower and "icf" not in lower:
        return []
    found = [(name, match) for name, pattern in _ASKED.items() if (match := pattern.search(lower))]
    if not found or not _FORMULA.issuperset(re.findall(r"\w+", _REFUSAL.sub("", lower))):
        return []
    given = not _REFUSAL.search(lower)
    return [Undertaking(name, name_key(name), given, *match.span()) for name, match in found]


def recorded_in(note: str) -> Iterator[Undertaking]:
    for name, pattern in _RECORDED.items():
        for match in pattern.finditer(note):
            before = note[max(0, match.start() - 40) : match.start()].rpartition(".")[2]
            # Consent to an operation is not consent to a trial.
            other = re.match(
                r" (?:for|to) (?!(?:\w+ )?(?:study|trial|partic))", note[match.end() :][:40]
            )
            if not other:
                yield Undertaking(name, name_key(name), not _REFUSAL.search(before), *match.span())
