import gc
import os
import re
from pathlib import Path

import matplotlib
import pytest
from hypothesis import settings

from tools.browser import NO_BROWSER, chromium, find_chromium
from tools.firefox import NO_FIREFOX, find_firefox, firefox

OUTSIDE = re.compile(r"^(?!file:|data:|blob:|http://127\.0\.0\.1:)")

matplotlib.use("agg")
# The same examples on every run, and no deadline: the first example may have to compile.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# Compiling leaves millions of objects that last. Looking through them took a tenth of the time.
gc.set_threshold(100_000)


def pytest_collection_modifyitems(items):
    """Tests that mostly wait go first: at the end they would leave the cores idle."""
    items.sort(key=lambda item: item.path.name not in ("test_scale.py", "test_store.py"))


def pytest_runtest_teardown():
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def unavailable():
    """Skip a test for want of something, except in CI, which must have everything."""
    return pytest.fail if os.environ.get("CI") else pytest.skip


# Not for the whole session: Playwright's event loop would be in the way of other tests.
@pytest.fixture(scope="module")
def browser(unavailable):
    if not find_chromium():
        unavailable(NO_BROWSER)
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def tab(unavailable):
    """A tab of Firefox."""
    if not find_firefox():
        unavailable(NO_FIREFOX)
    with firefox() as tab:
        yield tab


@pytest.fixture(scope="session")
def book(unavailable):
    built = Path(__file__).parent.parent / "_build/html"
    if not (built / "index.html").exists():
        unavailable("the book is not built: run `make book` first")
    return built


@pytest.fixture(scope="module")
def watched(browser):
    """A page, and its script errors and outside requests, which it refuses.

    Tests share it, because opening a window costs more than most of them.
    """
    faults = []

    def refuse(route):
        faults.append(f"outside request: {route.request.url}")
        route.abort()

    with browser.new_page() as page:
        page.route(OUTSIDE, refuse)
        page.on("pageerror", lambda error: faults.append(f"script error: {error}"))
        yield page, faults


@pytest.fixture
def page(watched):
    """A blank page, which fails its test on a script error or an outside request."""
    page, faults = watched
    faults.clear()
    page.set_viewport_size({"width": 1280, "height": 720})
    page.emulate_media(media="screen")
    page.set_default_timeout(30_000)
    yield page
    page.goto("about:blank")
    assert not faults
