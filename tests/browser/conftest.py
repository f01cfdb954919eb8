import pytest

pytest.importorskip("playwright")
from driving import CHROMIUM, Tab, chromium


@pytest.fixture(scope="package")
def browser():
    if not CHROMIUM:
        pytest.skip("needs Chromium on PATH, or named in CHROMIUM")
    with chromium() as launched:
        yield launched


@pytest.fixture
def open_tab(browser):
    """Every tab must end with no script error and no request beyond this machine."""
    tabs = []

    def opened(url):
        tabs.append(Tab(browser, url))
        return tabs[-1]

    yield opened
    for tab in tabs:
        tab.page.context.close()
    assert [(tab.outside, tab.errors) for tab in tabs] == [([], [])] * len(tabs)
