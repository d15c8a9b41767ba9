"""Chromium, signed in to a real server. A console error or a CSP violation fails the test."""

import asyncio
import os
import re
import shutil
from pathlib import Path

import pytest

# The headless shell builds no browser window around each page, which is most of a short test's work.
_PROGRAMS = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"]
CHROMIUM = next(filter(None, map(shutil.which, _PROGRAMS)), None)
AXE = Path(__file__).resolve().parents[1] / "vendor" / "axe-core" / "axe.min.js"
# Chromium and htmx log these replies as errors, though they are how the product refuses bad input.
REFUSALS = re.compile(r"(status of|Response Status Error Code) (400|409|413|422)\b")
STICKING_OUT = """[...document.querySelectorAll("body *")]
    .filter((each) => each.getBoundingClientRect().right > innerWidth)
    .map((each) => each.cloneNode().outerHTML).slice(0, 5)"""


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """Before any fixture, so that no server is started for a test that can't run."""
    if "_chromium" in item.fixturenames and not CHROMIUM:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH.")


@pytest.fixture(scope="module")
def _chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        loop = asyncio.get_running_loop()
        asyncio._set_running_loop(None)
        yield browser, loop
        asyncio._set_running_loop(loop)
        browser.close()


@pytest.fixture
def browser(_chromium, monkeypatch):
    """Playwright marks its event loop as running in this thread, which upsets the ORM and asyncio.run.

    So the mark is there only during a test that uses the browser, and the ORM is told to ignore it.
    """
    chromium, loop = _chromium
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
    asyncio._set_running_loop(loop)
    yield chromium
    asyncio._set_running_loop(None)


@pytest.fixture
def console_errors():
    """What the pages have logged. A test that causes errors on purpose clears it."""
    errors = []
    yield errors
    assert not errors, "\n".join(errors)


@pytest.fixture
def open_page(browser, console_errors):
    """`open_page(server)` is a signed-in page, on which `goto("/runs")` works. Options are `new_context`'s."""
    contexts = []

    def record(message):
        if message.type == "error" and not REFUSALS.search(message.text):
            console_errors.append(f"{message.text} ({message.location['url']})")

    def open_signed_in(server, *, sign_in=True, **options):
        defaults = {"base_url": server.url, "viewport": {"width": 1440, "height": 900}, "reduced_motion": "reduce"}
        context = browser.new_context(**defaults | options)
        context.set_default_timeout(45_000)
        contexts.append(context)
        context.on("console", record)  # Chromium reports CSP violations here too
        context.on("weberror", lambda failure: console_errors.append(failure.error.stack or str(failure.error)))
        if sign_in:
            assert context.request.get(server.link, max_redirects=0).status == 302
        return context.new_page()

    from playwright.sync_api import expect

    expect.set_options(timeout=45_000)
    yield open_signed_in
    for context in contexts:
        context.close()


@pytest.fixture
def page(server, open_page):
    """A blank page, signed in to the shared `server`."""
    return open_page(server)


def assert_accessible(page):
    """Checks the page as it stands against WCAG 2.2 AA, with axe-core."""
    page.evaluate(AXE.read_text(encoding="utf-8"))
    tags = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"]
    found = page.evaluate("tags => axe.run({runOnly: tags, resultTypes: ['violations'], preload: false})", tags)
    problems = [
        f"{rule['id']} at {node['target']}: {node['failureSummary']}"
        for rule in found["violations"]
        for node in rule["nodes"]
    ]
    assert not problems, "\n".join(problems)


def assert_fits(page):
    """Only grids and the canvas may scroll sideways, never the page."""
    excess = page.evaluate("document.documentElement.scrollWidth - document.documentElement.clientWidth")
    assert excess <= 0, page.evaluate(STICKING_OUT)


def csv_file(name, text):
    """As `set_input_files` takes it."""
    return {"name": name, "mimeType": "text/csv", "buffer": text.encode()}
