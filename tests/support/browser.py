"""The system's Chromium, through Playwright."""

import pytest

from tests.support.needs import ROOT, missing, program

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    """For a module and no longer: Playwright's event loop would upset later Django tests."""
    from playwright.sync_api import expect, sync_playwright

    chromium = program("chromium", "chromium-browser", "google-chrome")
    if not (ROOT / "frontend/static").exists():
        missing("the front end is not built")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def new_page(browser, steady_network):
    """`new_page()` opens a tab. The tabs of a test share their cookies.

    The test fails if a tab logs an error or a warning, unless the text holds one of the strings
    in that tab's `expected_errors`.
    """
    context = browser.new_context(viewport={"width": 1440, "height": 900})
    context.set_default_timeout(60_000)
    complaints = []

    def open_tab():
        page = context.new_page()
        page.expected_errors = []

        def on_console(message):
            if message.type in ("error", "warning"):
                complaints.append((page, f"{message.text} ({message.location['url']})"))

        page.on("console", on_console)
        page.on("pageerror", lambda error: complaints.append((page, str(error))))
        return page

    yield open_tab
    unexpected = [
        text for page, text in complaints if not any(part in text for part in page.expected_errors)
    ]
    context.close()
    assert unexpected == []


@pytest.fixture
def page(new_page):
    return new_page()
