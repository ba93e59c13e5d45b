import gzip
import json
import re

import pytest

from medkin.reasoning.text.outline import outline

FORMS = {
    "markdown": "Inclusion Criteria:\n\n* Asthma\n* Age \\> 18\n\nExclusion Criteria:\n\n1. Fever",
    "key": "Key Inclusion criteria :\n- Asthma\n- Age > 18\nKey Exclusion Criteria\n- Fever",
    "old": "  INCLUSION CRITERIA:\r\n\r\n   -  Asthma\r\n\r\n   -  Age >\r\n      18\r\n\r\n"
    "  EXCLUSION CRITERIA:\r\n\r\n   -  Fever",
    "unmarked": "Inclusion:\nAsthma\nAge > 18\nExclusion:\nFever",
    "one line": "Inclusion Criteria: • Asthma • Age > 18 Exclusion Criteria: Fever",
    "bold": "**Inclusion Criteria:**\n\na) Asthma\nb) Age > 18\n## Exclusion Criteria\n(1) Fever",
    "plain words": "You may be eligible for this study if you:\n- Asthma\n- Age > 18\n\n"
    "You will not be eligible for this study if you:\n- Fever",
}


@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)
def test_every_form_gives_the_same_criteria(text):
    found = [(item.text, item.exclusion) for item in outline(text)]
    assert found == [("Asthma", False), ("Age > 18", False), ("Fever", True)]


def test_without_headers_everything_is_an_inclusion():
    items = outline("Adults with asthma. No fever today.")
    assert [(i.text, i.exclusion) for i in items] == [
        ("Adults with asthma.", False),
        ("No fever today.", False),
    ]


def test_old_blocks_keep_their_headings():
    text = "DISEASE CHARACTERISTICS:\n\n - Asthma\n\nPATIENT CHARACTERISTICS:\n\nAge:\n\n - 3 to 21"
    assert [(i.heading, i.text) for i in outline(text)] == [(None, "Asthma"), ("Age:", "3 to 21")]


@pytest.mark.parametrize("bullets", ["   * Asthma\n   * Cough", "a. Asthma\nb. Cough"])
def test_nested_bullets_stay_with_their_lead_in(bullets):
    first, second = outline(f"Inclusion Criteria:\n1. One of the following:\n{bullets}\n2. Fever")
    assert [item.text for item in first.items] == ["Asthma", "Cough"]
    assert second.text == "Fever"


def test_cohorts_are_named_and_steps_are_not():
    text = (
        "Inclusion criteria for all participants:\n- Adults\n"
        "Inclusion Criteria for Cohort A:\n- Asthma\nExclusion criteria, cohort A:\n- Fever\n"
        "Healthy volunteers:\nInclusion criteria:\n- No cough\n"
        "Exclusion criteria at randomization:\n- Pregnancy"
    )
    cohorts = [item.cohort for item in outline(text)]
    assert cohorts[:4] == [None, "cohort a", "cohort a", "healthy volunteers"]
    assert cohorts[4] != "at randomization"


def test_only_headers_of_real_trials_are_left_out(data):
    with gzip.open(data / "matching" / "trials.jsonl.gz") as lines:
        studies = [json.loads(line)["protocolSection"] for line in lines]
    for study in studies:
        text = study.get("eligibilityModule", {}).get("eligibilityCriteria", "")
        items = [each for item in outline(text) for each in item.walk()]
        for item in items:
            assert re.findall(r"\w+", item.text) == re.findall(r"\w+", text[item.start : item.end])
        edges = [0, *(edge for item in items for edge in (item.start, item.end)), len(text)]
        assert edges == sorted(edges)
        for start, end in zip(edges[::2], edges[1::2], strict=True):
            for line in re.split(r"\n\s*\n", text[start:end]):
                is_header = re.search(r"(?i):|clusion|criteria|cohort|group|part|phase", line)
                assert is_header or len(re.findall(r"[A-Za-z]{3,}", line)) <= 8, line
