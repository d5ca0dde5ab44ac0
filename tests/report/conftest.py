import shutil

import pytest


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("no chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def open_page(browser):
    """Open a file in Chromium. Any request, dialog or console message then fails the test."""
    trouble = []
    page = browser.new_page(viewport={"width": 1200, "height": 1000}, offline=True)
    page.on("request", lambda sent: sent.is_navigation_request() or trouble.append(sent.url))
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", trouble.append)
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))

    def open_file(path):
        page.goto(path.as_uri())
        page.wait_for_selector("body.drawn", timeout=120_000)
        return page

    yield open_file
    page.close()
    assert trouble == []
