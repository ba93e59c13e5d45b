"""Results in a notebook."""

import dataclasses
import re
import sys

import pytest
from lxml import html
from samples import TREE, obo

from medkin.results import Rows
from medkin.workspace import Workspace

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def small(ws, tmp_path):
    ws.load(obo(tmp_path / "t.obo", "T", TREE, {2: [f'synonym: "{MARKUP}" EXACT []']}))
    return ws


def cells(result):
    page = html.fromstring(result._repr_html_())
    assert not page.xpath("//img")
    return [cell.text_content() for cell in page.xpath("//th|//td[not(table)]|//p")]


def test_a_single_result_shows_its_fields_and_their_tables(small):
    shown = cells(small.show("T:2"))
    assert shown[:4] == ["id", "T:2", "label", "t 2"]
    assert {"children", "T:4", "T:5", MARKUP} <= set(shown) and "definition" not in shown
    assert small.compare("T:4", "T:5").to_frame().select("lcs").item() == "T:2"


def test_lists_and_pages_show_as_tables_and_say_what_they_leave_out(small):
    assert cells(small.search("onerror")) == ["id", "label", "matched", "T:2", "t 2", MARKUP]
    assert cells(small.search("zzzz")) == ["id", "label", "matched", "0 of 0 rows"]
    assert cells(Rows(range(250)))[-1] == "100 of 250 rows"
    page = small.children("T:2", k=1)
    assert cells(page)[-1] == "1 of 2 rows" and page.to_frame()["id"].to_list() == ["T:4"]


def test_a_batch_of_pairs_is_a_frame_with_a_row_each(small):
    frame = small.compare_all(["T:4", "T:6"], ["T:5", "T:7"]).to_frame()
    assert frame["lcs"].to_list() == ["T:2", "T:3"]
    assert frame["score"].to_list() == [
        small.similarity("T:4", "T:5"),
        small.similarity("T:6", "T:7"),
    ]


def test_every_method_gives_something_that_displays():
    plain = set()
    for method in vars(Workspace).values():
        returned = getattr(method, "__annotations__", {}).get("return")
        if isinstance(returned, str):
            returned = getattr(sys.modules[method.__module__], re.split(r"\W", returned)[0], None)
        if dataclasses.is_dataclass(returned) and not hasattr(returned, "_repr_html_"):
            plain.add(returned.__name__)
    assert plain == {"Document", "Resolved"}  # bytes to save, and a handle to pass back
