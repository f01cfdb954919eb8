import pytest

pytest.importorskip("playwright")
from driving import CHROMIUM, Tab, chromium, free_port, panel_serve


@pytest.fixture(scope="package")
def browser():
    if not CHROMIUM:
        pytest.skip("needs Chromium on PATH, or named in CHROMIUM")
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="package")
def url(browser):
    """The dashboard under `panel serve`, with its default limits."""
    port = free_port()
    with panel_serve("dsph_explorer/serve.py", port):
        yield f"http://localhost:{port}/serve"


@pytest.fixture
def open_tab(browser):
    """Every tab must end with no script error and no request beyond this machine."""
    tabs = []

    def opened(url, *labels):
        tabs.append(Tab(browser, url))
        tabs[-1].go(*labels)
        return tabs[-1]

    yield opened
    for tab in tabs:
        tab.page.context.close()
    assert [(tab.outside, tab.errors) for tab in tabs] == [([], [])] * len(tabs)
