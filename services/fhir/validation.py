"""CodeSystem/$validate-code and ValueSet/$validate-code."""

from typing import NamedTuple

from medkin import NotFoundError
from medkin.code_systems import CodeSystem, CodeSystems
from medkin.services.fhir.code_system import displayed, find, system_of
from medkin.services.fhir.parameters import (
    GivenCoding,
    Json,
    Parameters,
    issue,
    outcome,
    parameter,
    parameters,
)
from medkin.services.fhir.value_sets import Content, Resolver


class _Verdict(NamedTuple):
    about: list[Json | None]
    issues: list[Json]

    @property
    def valid(self) -> bool:
        return all(each["severity"] != "error" for each in self.issues)


def in_code_system(systems: CodeSystems, asked: Parameters) -> Json:
    url = asked.text("url")
    if url:
        systems.get(url, asked.text("version"))
    codings = asked.codings(system=url)
    own = [each for each in codings if url in (None, each.system)]
    if not own:
        return _answer([_Verdict([], [issue("error", "code-invalid", f"No coding is of {url}.")])])
    return _answer([_judge(systems, each, asked, None) for each in own])


def in_value_set(systems: CodeSystems, asked: Parameters) -> Json:
    resolver = Resolver(systems, asked)
    content = resolver.content(resolver.requested())
    codings = asked.codings(system=next(iter(content)).url if len(content) == 1 else None)
    for each in codings:
        each.version = each.version or next(
            (v for s, v in resolver.versions.items() if s.url == each.system), None
        )
    return _answer([_judge(systems, each, asked, content) for each in codings])


def _answer(verdicts: list[_Verdict]) -> Json:
    """One valid coding makes a CodeableConcept valid."""
    best = next((each for each in verdicts if each.valid), None)
    issues = best.issues if best else [found for each in verdicts for found in each.issues]
    message = " ".join(each["details"]["text"] for each in issues)
    return parameters(
        parameter("result", "Boolean", best is not None),
        *(best or verdicts[0]).about,
        parameter("message", "String", message or None),
        parameter("issues", "resource", outcome(*issues) if issues else None),
    )


def _judge(
    systems: CodeSystems, given: GivenCoding, asked: Parameters, content: Content | None
) -> _Verdict:
    about = [parameter("code", "Code", given.code), parameter("system", "Uri", given.system)]
    name = f"'{given.system}#{given.code[:200]}'"
    outside = issue(
        "error", "code-invalid", f"The code {name} is not in the value set.", "not-in-vs"
    )
    try:
        system = system_of(systems, given)
    except NotFoundError as error:
        return _Verdict(about, [issue("error", "not-found", str(error), "not-found")])
    about.append(parameter("version", "String", given.version or system.version))
    if (number := find(system, given.code)) is None:
        unknown = issue("error", "code-invalid", f"The code {name} is unknown.", "invalid-code")
        return _Verdict(about, [unknown] if content is None else [unknown, outside])
    (coding,) = displayed(system, [number], asked)
    about.append(parameter("display", "String", coding.display))
    issues = []
    if content is not None and not (system in content and content[system][number]):
        issues.append(outside)
    if not coding.active:
        about.append(parameter("inactive", "Boolean", True))
        severity = "error" if asked.flag("activeOnly") else "warning"
        issues.append(
            issue(severity, "business-rule", f"The code {name} is inactive.", "code-comment")
        )
    if given.display and given.display != coding.display:
        issues += _display_issues(system, number, given.display, coding.display or "", asked)
    return _Verdict(about, issues)


def _display_issues(
    system: CodeSystem, number: int, display: str, usual: str, asked: Parameters
) -> list[Json]:
    terms = system.designations([number])[number]
    names = [term for term in terms if term.kind in ("full-name", "synonym")]
    same = [term for term in names if term.text.casefold() == display.casefold()]
    if any(term.active for term in same):
        return []
    if same:
        text = f"{display!r} is no longer a display for this code. Use {usual!r}."
        return [issue("warning", "invalid", text, "display-comment")]
    severity = "warning" if asked.flag("lenient-display-validation") else "error"
    text = f"{display[:200]!r} is not a display for this code. Use {usual!r}."
    return [issue(severity, "invalid", text, "invalid-display")]
