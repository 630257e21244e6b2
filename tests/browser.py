"""A real browser for tests. Import the fixtures: `from tests.browser import browser, open_page  # noqa: F401`."""

import shutil

import pytest

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PATIENCE_MS = 60_000  # for a busy machine; a test that passes never waits so long


@pytest.fixture(scope="module")
def browser():
    """For a module, not the session: Playwright's event loop would get in the way of other tests' own."""
    playwright = pytest.importorskip("playwright.sync_api")
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if path is None:
        pytest.skip("no chromium on PATH")
    playwright.expect.set_options(timeout=PATIENCE_MS)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture
def open_page(browser):
    """`open_page(url, width)` gives a page in a profile of its own. An error in its scripts fails the test."""
    contexts, errors = [], []

    def opened(url, width=1200):
        contexts.append(browser.new_context(viewport={"width": width, "height": 800}))
        contexts[-1].set_default_timeout(PATIENCE_MS)
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(url)
        return page

    yield opened
    for context in contexts:
        context.close()
    assert not errors
