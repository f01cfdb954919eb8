"""Each lesson in a real JupyterLab, where a missing update fails silently on the Python side."""

import json
import os

import pytest
from driving import ROOT
from lab import NOTEBOOK, jupyter_lab, run_lesson

# For each lesson: a slider, and a plot's layer and column that must follow it.
LESSONS = {
    "1_tour": ("star_mass_msun", "tree", "thresholds", "y"),
    "2_plateau_and_caustics": ("star_mass_msun", "tree", "thresholds", "y"),
    "3_interlopers_and_truncation": ("foreground_fraction", "cuts", "stars", "y"),
    "4_jeans_and_anisotropy": ("beta", "jeans", "halo", "y"),
    "5_dark_matter_or_mond": ("mass_to_light", "jeans", "MOND", "y"),
    "6_substructure": ("search_v_secondary_kms", "centre", "stars", "shade"),
    "7_your_own_catalogue": (None, "velocity_diagram", "stars", "shade"),
}


@pytest.fixture(scope="module")
def lab(browser, tmp_path_factory):
    pytest.importorskip("jupyterlab")
    with jupyter_lab(tmp_path_factory.mktemp("lab")) as address:
        yield address


@pytest.mark.parametrize("name", LESSONS)
def test_each_lesson_runs_paints_and_responds(open_tab, lab, name):
    cells = json.loads((ROOT / f"notebooks/{name}.ipynb").read_text())["cells"]
    assert not any(cell.get("outputs") for cell in cells)
    tab, (slider, *watched) = run_lesson(open_tab, lab, name), LESSONS[name]
    tab.column(*watched)
    tab.element(watched[0], "div").scroll_into_view_if_needed()
    tab.until("name => viewOf(name).has_finished() && viewOf(name).frame.bbox.width > 100", watched[0])
    tab.changes(*watched, lambda: tab.press(slider, times=3) if slider else tab.choose("method", "Caustics"))
    if name.startswith("2"):  # ipywidgets move the plots and Bokeh's slider, and Python reads the result
        before = tab.page.evaluate("named('star_mass_msun').value")
        handle = tab.page.locator(".widget-slider .noUi-handle").first
        tab.changes("velocity_diagram", "caustics", "y", lambda: [handle.press("ArrowRight") for _ in range(10)])
        tab.until("before => named('star_mass_msun').value > before + 0.2", before)
        tab.page.evaluate(
            f"{NOTEBOOK}.sessionContext.session.kernel.requestExecute({{code: 'explorer.star_mass_msun = 12345'}}).done"
        )
        tab.until("() => named('star_mass_msun typed').value == '12345'")
        tab.page.wait_for_timeout(700)  # an echo from the ipywidgets slider would round it
        assert tab.page.evaluate("named('star_mass_msun').value") == pytest.approx(4.0915, abs=1e-3)
    if name.startswith("1"):
        tab.click("Mass")
        tab.changes("jeans", "halo", "y", lambda: tab.press("beta"))
        tab.click("Membership")
        tab.element("tree", "div")
        tab.changes(*watched, lambda: tab.press(slider))
    if folder := os.environ.get("SCREENSHOTS"):
        tab.element(watched[0], "div").scroll_into_view_if_needed()
        tab.page.wait_for_timeout(500)
        tab.page.screenshot(path=f"{folder}/{name}.png")
    tab.page.evaluate(f"{NOTEBOOK}.sessionContext.shutdown()")


def test_the_standalone_dashboard_behind_jupyters_proxy(open_tab, lab):
    tab = open_tab(lab("dsph-explorer/"))
    assert tab.changes("tree", "thresholds", "y", lambda: tab.press("star_mass_msun"))
