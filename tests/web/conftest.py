"""One server and one browser, on a small synthetic clinic whose texts hold markup."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from servers import serving
from ward import write_ward

import medkin

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("no chromium on PATH")
    expect.set_options(timeout=120_000)  # a first answer may wait for its kernels to compile
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[*QUIET, "--disable-gpu"])


@pytest.fixture(scope="module")
def ward(tmp_path_factory):
    folder = tmp_path_factory.mktemp("web")
    ws = medkin.open(folder / "workspace")
    ws.load(write_ward(folder))
    return ws


@pytest.fixture(scope="module")
def site(browser, ward):
    with serving(ward) as server:
        yield server


@pytest.fixture
def page(browser, site):
    """A signed-in page. `page.visit(link)` opens a view; `page.refusals` counts expected 4xx."""
    faults, requests = [], []
    with browser.new_context(viewport={"width": 1366, "height": 768}) as context:
        context.set_default_timeout(120_000)
        context.on("request", lambda request: requests.append(request.url))
        page = context.new_page()
        page.on("console", lambda m: m.type in ("error", "warning") and faults.append(m.text))
        page.on("pageerror", lambda error: faults.append(error.stack))

        def visit(link, token=site.token):
            page.goto(f"{site.url}/?token={token}#/{link}")
            expect(page.locator("main > .region > :not(.loading)").first).to_be_visible()
            expect(page.locator("[aria-busy]")).to_have_count(0)

        page.visit, page.refusals, page.requests = visit, 0, requests
        yield page
        assert page.locator("main img, main script").count() == 0
        assert set(page.evaluate("Object.keys({...localStorage, ...sessionStorage})")) <= {"theme"}
        assert site.token not in page.url
    log = site.log.read_text()
    # Chromium logs every 4xx, even one that the page explains.
    assert ["status of 4" in fault for fault in faults] == [True] * page.refusals, (faults, log)
    assert [url for url in requests if not url.startswith((f"{site.url}/", "blob:"))] == []
