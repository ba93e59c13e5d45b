"""Each journey through the page, checked against the Python API on the same workspace."""

import csv
import re
from urllib.parse import quote

import pytest
from playwright.sync_api import expect
from servers import READ_ONLY_TOKEN
from ward import FORMULA, MARKUP, PATIENTS

pytestmark = pytest.mark.filterwarnings("ignore::medkin.MedkinWarning")


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).first.click()


def panel(page, title):
    return page.locator(".panel", has=page.locator(".bar h2", has_text=title))


def download(page):
    with page.expect_download() as saved:
        press(page, "Download CSV")
    return list(csv.DictReader(saved.value.path().read_text("utf-8-sig").splitlines()))


def test_overview_gives_coverage_and_a_first_step(page, ward):
    page.visit("overview")
    coverage = int(1000 * ward.info().cohorts[0].coverage) / 10
    expect(panel(page, "Cohorts")).to_contain_text(re.compile(f"{coverage}%.*1 unresolved"))
    page.get_by_role("link", name="Compare two concepts").click()
    expect(panel(page, "Paths to the LCS")).to_contain_text("Movement disorder")


def test_upload_shows_progress_then_the_report_or_the_cause(page, ward):
    def choose(content):
        file = {"name": "patients.csv", "mimeType": "text/csv", "buffer": content}
        page.get_by_label("Files").set_input_files(file)
        page.get_by_label("Name").fill("annex")

    page.visit("overview")
    choose(b"patient_id,age\na,forty\n")
    press(page, "Upload")
    page.refusals = 1
    expect(page.get_by_role("alert")).to_contain_text("patients.csv, line 2")
    choose(b"patient_id,age\na,40\nb,50\n")
    with ward.write():  # which the upload has to wait for
        press(page, "Upload")
        expect(page.locator(".progress")).to_contain_text("Waiting for another write")
    expect(panel(page, "Add data")).to_contain_text(re.compile("Loaded annex.*2 patients"))
    expect(panel(page, "Cohorts")).to_contain_text("annex")
    choose(b"patient_id,age\na,40\n")
    expect(panel(page, "Add data")).to_contain_text("replaces the earlier upload")
    ward.remove("annex")


def test_search_as_one_types_leads_to_the_concept(page, ward):
    page.visit("concepts")
    page.keyboard.type("/shak")
    expect(page.get_by_role("option", name="Tremor")).to_contain_text("Shakes")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Tremor")
    expect(page.get_by_role("treeitem", selected=True)).to_have_accessible_name("Tremor 2")
    tremor = ward.show("W:3")
    expect(page.locator(".figures")).to_contain_text(f"{tremor.ic:.3f}")
    expect(page.locator("main")).to_contain_text("A rhythmic movement.")
    for title, text in {"Terms": "Shakes", "Attributes": "Ataxia", "Mappings": "OLD:1"}.items():
        expect(panel(page, title)).to_contain_text(text)
    expect(panel(page, "Patients with it")).to_contain_text(f"1–8 of {tremor.patients}")
    press(page, "Next")
    expect(panel(page, "Patients with it").locator("tbody tr")).to_have_count(tremor.patients - 8)


def test_the_hierarchy_opens_by_keyboard_a_page_at_a_time(page):
    page.visit(f"concepts?id={quote('Leaf 229')}")
    leaves = page.get_by_role("treeitem", name=re.compile("^Leaf"))
    expect(page.get_by_role("treeitem", selected=True)).to_have_accessible_name("Leaf 229")
    expect(leaves).to_have_count(101)
    page.locator("select").press("Tab")
    for count in (201, 230):
        page.keyboard.press("End")
        page.keyboard.press("Enter")
        expect(leaves).to_have_count(count)
    for key in ("ArrowLeft", "ArrowLeft", "ArrowUp", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("h1")).to_have_text(f"Rash {MARKUP}")
    expect(leaves).to_have_count(0)


def test_two_concepts_are_compared_by_every_measure(page, ward):
    page.visit("compare?a=W:4")
    page.get_by_label("Concept B").fill("atax")
    page.keyboard.press("Enter")
    expect(page.locator(".waypoint a")).to_have_text(
        ["Movement disorder", "Tremor", "Resting tremor", "Ataxia"]
    )
    page.reload()
    scores = [f"{each.score:.3f}" for each in ward.paths("W:4", "W:6").measures]
    expect(panel(page, "Measures").locator(".figure")).to_have_text(scores)


def test_ecl_selects_concepts_or_points_at_the_mistake(page):
    page.visit("ecl")
    page.get_by_label("Expression").fill("< W:12 OR W:3")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("heading", name="231 concepts")).to_be_visible()
    assert len(download(page)) == 231
    page.get_by_label("Expression").fill("<< W:3 AND")
    press(page, "Run")
    page.refusals = 1
    expect(page.get_by_role("alert")).to_contain_text("line 1, column 11")


def test_a_library_query_gives_labelled_links(page):
    page.visit("sparql")
    page.locator("[data-name=descendants]").click()
    page.get_by_label("$concept").fill("W:3")
    expect(page.get_by_role("option").first).to_contain_text("Tremor")
    page.keyboard.press("Enter")
    press(page, "Run")
    expect(page.get_by_role("heading", name="2 results")).to_be_visible()
    page.reload()
    press(page, "Postural tremor", "link")
    expect(page.locator("h1")).to_have_text("Postural tremor")
    page.go_back()
    page.locator(".CodeMirror").click()
    page.keyboard.press("Control+A")
    page.keyboard.insert_text("SELECT ?v { VALUES ?v { '007' '@x' -1.5 'plain' } }")
    press(page, "Run")
    expect(page.get_by_role("heading", name="4 results")).to_be_visible()
    assert [row["v"] for row in download(page)] == ["'007", "'@x", "-1.5", "plain"]


def test_the_editor_completes_and_runs_queries_on_this_machine(page):
    page.visit("sparql")
    press(page, "Functions", "heading")
    expect(page.locator(".glossary")).to_contain_text("least common subsumer")
    page.locator(".CodeMirror").click()
    page.keyboard.press("Control+A")
    page.keyboard.type("SELECT ?p ?l (mk:wuP")
    expect(page.locator(".CodeMirror-hint")).to_have_text(["mk:wuPalmer"])
    page.keyboard.press("Enter")
    page.keyboard.insert_text("(W:4, W:5) AS ?s) { ?p mk:id 'p1' . W:11 rdfs:label ?l }")
    page.keyboard.press("Control+Enter")
    expect(page.locator("tbody td")).to_have_text(["p1 ward", f"Rash {MARKUP}", "0.75"])
    page.keyboard.press("Tab")
    expect(page.get_by_role("button", name="Run")).to_be_focused()
    for query, shown in {"ASK {}": "true", "DESCRIBE W:4": "rdfs:subClassOf"}.items():
        page.visit(f"sparql?query={quote(query)}")
        expect(page.locator(".panel > .region")).to_contain_text(shown)


def test_a_record_and_its_neighbours_side_by_side(page, ward):
    page.visit("patients")
    page.get_by_label("Id or attribute").fill("p0")
    expect(page.locator("tbody tr")).to_have_count(1)
    press(page, "p0", "link")
    expect(page.get_by_role("row", name="Asthma")).to_contain_text("absent")
    expect(panel(page, "Notes")).to_contain_text(MARKUP)
    press(page, "Similar patients", "link")
    hits = ward.similar("p0")
    expect(page.locator(".choices strong")).to_have_text([hit.id for hit in hits])
    expect(page.locator(".notice.warn")).to_contain_text("no place in W")
    page.locator(".choices").get_by_text("p1", exact=True).click()
    page.reload()
    expect(page.get_by_role("row", name="Resting tremor")).to_contain_text(
        re.compile("both Tremor.*Postural tremor")
    )


def test_the_map_draws_each_patient_in_their_cluster(page, ward):
    page.visit("map?k=2&layout=mds&label=clinic")
    sizes = [each.size for each in ward.cluster(2, label="clinic").clusters]
    expect(page.locator(".clusters .muted")).to_have_text([f"{n} patients" for n in sizes])
    expect(page.locator(".map a")).to_have_count(PATIENTS)
    assert len({mark.get_attribute("d") for mark in page.locator(".map .mark").all()}) == 2
    page.locator(".map a").last.click()
    expect(panel(page, "Nearest")).to_be_visible()


def test_scored_pairs_become_a_measure(page, ward):
    page.visit("scoring?name=mine")
    for at in range(15):
        expect(page.get_by_role("button", name="Learn from the scores")).to_be_disabled()
        press(page, ["0", "0.4", "0.9"][at % 3])
    press(page, "Overview", "link")
    page.go_back()
    press(page, "Learn from the scores")
    expect(panel(page, "Learned measure")).to_contain_text("is saved")
    assert [each.scored_pairs for each in ward.measures() if each.name == "mine"] == [15]
    press(page, "Try it", "link")
    expect(panel(page, "Features")).to_contain_text("age")


def test_a_trials_patients_have_verdicts_evidence_and_a_safe_download(page, ward):
    page.visit("trial?id=T1&tab=patients&method=projection&k=25")
    hits = ward.match(trial="T1", method="projection", k=25)
    expect(page.locator(".choices strong")).to_have_text([hit.id for hit in hits])
    for id, verdict in {"p0": "pass", "p1": "unknown", "p2": "fail"}.items():
        page.locator(".choices").get_by_text(id, exact=True).click()
        expect(page.locator("td.verdict")).to_contain_text(["pass", verdict])
    expect(page.locator(".verdicts")).to_contain_text(re.compile("Resting tremor.*is-a Tremor"))
    rows = download(page)
    assert [row["verdict"] for row in rows] == [c.verdict for hit in hits for c in hit.criteria]
    assert {row["title"] for row in rows} == {f"'{FORMULA}"}


def test_a_corrected_criterion_changes_the_funnel(page):
    def left():
        press(page, "Feasibility", "link")
        return panel(page, "Funnel").locator("tbody tr").last.locator(".numeric").first

    page.visit("trials?text=hearts")
    press(page, "T2", "link")
    expect(page.locator(".criterion mark.required").first).to_have_text("Heart failure")
    expect(page.locator(".criterion").first).to_contain_text(MARKUP)
    expect(left()).to_have_text("16")
    press(page, "Criteria", "link")
    press(page, "Correct criterion 2")
    page.get_by_label("Read it as").fill("Heart disease")
    press(page, "Save")
    expect(page.locator(".criterion mark.excluded")).to_have_text("Heart disease")
    expect(left()).to_have_text("12")
    page.go_back()
    press(page, "Correct criterion 2")
    press(page, "Restore the original")
    expect(page.locator(".criterion mark.excluded")).to_have_text("Angina")


def test_a_pasted_note_finds_trials_and_stays_out_of_links(page):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.visit("note?method=projection")
    page.get_by_label("Note").fill(f"Zebedee has resting tremor. No asthma. {MARKUP}")
    press(page, "Find trials")
    expect(page.locator(".choices li").first).to_contain_text(re.compile("^T1✓eligible"))
    press(page, "Copy link")
    expect(page.locator("#toast")).to_contain_text("copied")
    assert page.evaluate("navigator.clipboard.readText()").endswith(
        "/#/note?method=projection&k=10"
    )
    assert not any("Zebedee" in url for url in page.requests)


def test_an_edit_is_previewed_committed_and_undone(page, ward):
    page.visit("edit?id=W:6")
    page.get_by_label("Action").select_option("Move")
    page.get_by_role("combobox", name="To", exact=True).fill("Tremor")
    press(page, "Add")
    press(page, "Preview")
    expect(panel(page, "Edges")).to_contain_text(re.compile("gained stated.*Ataxia.*Tremor"))
    expect(panel(page, "Scores that move most")).to_contain_text("Ataxia")
    assert ward.history() == []
    page.get_by_label("Reason").fill(MARKUP)
    press(page, "Commit")
    expect(page.locator(".notice.good")).to_contain_text("change set 1")
    assert [each.id for each in ward.show("W:6").parents] == ["W:3"]
    press(page, "History", "link")
    expect(page.locator("tbody")).to_contain_text(MARKUP)
    press(page, "Undo change set 1")
    press(page, "Confirm undo")
    expect(page.locator("tbody .badge")).to_contain_text(["applied", "undone"])
    assert [each.id for each in ward.show("W:6").parents] == ["W:2"]


def test_every_action_of_the_builder_makes_a_statement_that_applies(page):
    actions = {
        "Add a synonym": ("W:101", "Bell's \\ sign"),
        "Remove a synonym": ("W:3", "Shakes"),
        "Rename": ("Leaf 002", "Second leaf"),
        "Add a definition": ("W:103", "A leaf."),
        "Change the definition": ("W:3", "A shake."),
        "Move": ("W:104", "W:12", "W:7"),
        "Add a parent": ("W:105", "W:7"),
        "Remove a parent": ("W:105", "W:12"),
        "Create a child": ("W:106", "W:900", "New leaf"),
        "Add a relationship": ("W:107", "part_of", "W:7"),
        "Add a mapping": ("W:108", "OLD:2"),
        "Obsolete": ("W:109", "W:110"),
        "Merge": ("W:111", "W:112"),
    }
    page.visit("edit")
    expect(page.locator("[name=action] option")).to_have_text(list(actions))
    for action, values in actions.items():
        page.get_by_label("Action").select_option(action)
        for box, value in zip(page.locator("form input").all(), values, strict=True):
            box.fill(value)
            box.blur()
        press(page, "Add")
    press(page, "Preview")
    expect(page.locator(".notice").first).to_contain_text("✓")
    expect(panel(page, "Checks").locator("pre")).to_have_text(re.compile(r"^(.+\n){13}.+$"))


def test_an_edit_with_an_error_or_a_stale_preview_is_not_committed(page, ward):
    page.visit(f"edit?changes={quote('create mapping W:2 skos:exactMatch UMLS:1')}")
    expect(panel(page, "Checks")).to_contain_text(re.compile("cannot be committed.*malformed"))
    expect(page.get_by_role("button", name="Commit")).to_have_count(0)
    page.get_by_label("One a line").fill("create synonym 'Chest pain' for W:9")
    press(page, "Preview")
    expect(page.get_by_role("button", name="Commit")).to_be_visible()
    ward.edit("add parent W:1 to W:100")
    press(page, "Commit")
    page.refusals = 1
    expect(page.get_by_role("alert")).to_contain_text("written for generation")
    press(page, "Checks", "link")
    expect(page.locator("main")).to_contain_text("Redundant")
    ward.undo()


def test_the_api_docs_are_local_and_can_send_a_request(page, site):
    page.visit("overview")
    page.goto(f"{site.url}/docs")
    page.get_by_text("/api/search", exact=True).click()
    page.get_by_label("text (required)").fill("angina")
    press(page, "Send")
    expect(page.locator("pre").first).to_contain_text('"id": "W:9"')


def test_a_shared_link_opens_from_another_site(page, site):
    page.visit("overview")
    page.goto("about:blank")
    page.set_content(f'<a href="{site.url}/#/concepts?id=W:3">in a message</a>')
    press(page, "in a message", "link")
    expect(page.locator("h1")).to_have_text("Tremor")


def test_a_reader_is_offered_no_write_and_a_bad_link_is_explained(page):
    page.visit("overview", READ_ONLY_TOKEN)
    expect(panel(page, "Add data")).to_contain_text("read-only")
    page.visit("trial?id=T1", READ_ONLY_TOKEN)
    expect(page.get_by_role("button", name="Correct")).to_have_count(0)
    page.visit("patient?id=nobody")
    page.refusals = 1
    expect(page.get_by_role("alert")).to_contain_text("Unknown patient 'nobody'")
    page.visit("constructor")
    expect(page.locator("main")).to_contain_text("There is no such page")


def test_every_view_fits_a_tablet_in_the_dark_with_every_control_named(page):
    views = [
        *(
            "overview",
            "concepts?id=W:3",
            "compare?a=W:4&b=W:8",
            "ecl?expression=*",
            "sparql",
            "api",
        ),
        *("patients", "patient?id=p0", "patient?id=p0&tab=similar", "map?layout=mds", "scoring"),
        *("trials", "trial?id=T2", "trial?id=T1&tab=funnel", "note", "edit", "history", "checks"),
        "patient?id=p0&tab=trials&method=projection",
    ]
    page.set_viewport_size({"width": 768, "height": 1024})
    page.visit("overview")
    press(page, "Dark theme")
    for view in views:
        page.visit(view)
        expect(page.locator("body")).to_have_css("background-color", "rgb(16, 21, 25)")
        assert page.evaluate("document.documentElement.scrollWidth") == 768, view
        outline = page.locator("body").aria_snapshot()
        assert "- alert" not in outline, view
        assert not re.search(r"(?m)- (button|link|\w*box|spinbutton)( \[.*\])?(:|$)", outline), view
