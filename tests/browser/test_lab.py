"""Panels and lessons in a real JupyterLab and Notebook 7, where a missing update fails silently on the Python side."""

import json
import zipfile

import numpy as np
import pytest
from astropy.table import Table
from driving import ROOT
from lab import (
    NOTEBOOK,
    command,
    execute,
    jupyter_lab,
    open_notebook,
    run_all,
    shut_down,
    wait_for_kernel,
    write_notebook,
)

import dsph_explorer as de

LESSONS = sorted((path.stem for path in (ROOT / "notebooks").glob("*.ipynb")), key=lambda name: int(name.split("_")[0]))
CELLS = (
    "import dsph_explorer as de\nexplorer = de.Explorer('leo_2')",
    "de.panel('tree plateau', explorer)",
    "de.controls('star_mass_msun', explorer)",
)
TREE = ("tree", "thresholds", "y")
LOST = "Python is not answering"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("lab")


@pytest.fixture(scope="module")
def lab(browser, home):
    pytest.importorskip("jupyterlab")
    with jupyter_lab(home) as address:
        yield address


@pytest.fixture
def notebook(open_tab, lab, home, request):
    """Opens a new notebook of these cells, and runs them."""

    def opened(*cells, front_end="lab"):
        name = "".join(filter(str.isalnum, request.node.name))
        write_notebook(home / f"notebooks/{name}.ipynb", *cells)
        return run_all(open_notebook(open_tab, lab, name, front_end))

    return opened


def visible(tab, text):
    return tab.page.get_by_text(text).locator("visible=true")


@pytest.mark.parametrize("name", LESSONS)
def test_each_lesson_runs_paints_and_responds(open_tab, lab, name):
    cells = json.loads((ROOT / f"notebooks/{name}.ipynb").read_text())["cells"]
    assert not any(cell.get("outputs") for cell in cells)
    tab = run_all(open_notebook(open_tab, lab, name))
    tab.settle()
    assert not tab.page.locator(".banner .error").all_inner_texts()
    assert not visible(tab, "A still picture").count()
    shell = tab.page.locator(".shell:has(input[type=range])").first
    if shell.count():
        drawn = "shell => JSON.stringify([...shell.shell.link.parts].filter(([key]) => key.startsWith('card/')))"
        before = shell.evaluate(drawn)
        shell.locator("input[type=range]").locator("visible=true").first.press("PageUp")
        tab.settle()
        assert shell.evaluate(drawn) != before
    shut_down(tab)


@pytest.mark.parametrize("front_end", ["lab", "notebook"])
def test_panels_ipywidgets_and_python_share_one_state_across_a_reload(notebook, front_end):
    pytest.importorskip({"lab": "jupyterlab"}.get(front_end, front_end))
    tab = notebook(*CELLS, front_end=front_end)
    tab.changes(*TREE, lambda: tab.press("star_mass_msun", times=5))
    tab.type("star_mass_msun typed", "20000")
    tab.settle()
    execute(tab, "assert explorer.star_mass_msun == 20000")
    tab.changes(*TREE, tab.page.locator(".widget-slider .noUi-base").click)
    tab.page.wait_for_timeout(1000)
    tab.settle()
    command(tab, "docmanager:save")
    thresholds = tab.changes(*TREE, lambda: execute(tab, "explorer.star_mass_msun = 12345"))
    tab.page.wait_for_timeout(700)  # an echo from the ipywidgets slider would round it
    assert tab.value("star_mass_msun typed") == "12345"

    tab.page.on("dialog", lambda dialog: dialog.accept())
    tab.page.reload()
    wait_for_kernel(tab)
    assert tab.column(*TREE) == thresholds and tab.value("star_mass_msun typed") == "12345"
    tab.changes(*TREE, lambda: tab.press("star_mass_msun", times=5))
    shut_down(tab)


def test_a_cell_run_after_a_reload_shows_its_panel_though_nothing_was_saved(notebook):
    tab = notebook(*CELLS)
    thresholds = tab.changes(*TREE, lambda: tab.type("star_mass_msun typed", "20000"))
    tab.page.on("dialog", lambda dialog: dialog.accept())
    tab.page.reload()
    wait_for_kernel(tab)
    tab.page.evaluate(f"{NOTEBOOK}.content.activeCellIndex = 1")
    command(tab, "notebook:run-cell")
    assert tab.column(*TREE) == thresholds
    shut_down(tab)


def test_without_its_kernel_a_notebook_says_so_and_shows_pictures(notebook, home):
    tab = notebook(*CELLS)
    tab.changes(*TREE, lambda: tab.type("star_mass_msun typed", "20000"))
    tab.page.locator(".dsph-still", has_text="20000").wait_for(state="attached")
    command(tab, "docmanager:save")
    tab.page.evaluate(f"{NOTEBOOK}.sessionContext.restartKernel()")
    visible(tab, LOST).nth(1).wait_for(timeout=10_000)  # one for the panel, and one for the ipywidgets
    assert tab.page.evaluate("named('star_mass_msun').closest('[inert]') != null")
    assert tab.page.locator("[inert] .widget-slider").count() == 1

    tab.page.on("dialog", lambda dialog: dialog.accept())
    tab.page.reload()
    wait_for_kernel(tab)
    visible(tab, "bring it to life").wait_for()
    visible(tab, "bring these controls to life").wait_for()
    tab.page.get_by_text("model not found").first.wait_for(state="attached")
    assert not visible(tab, "model not found").count()
    assert tab.page.locator(".dsph-still img").locator("visible=true").count() == 2
    assert visible(tab, "20000").count()
    assert max(path.stat().st_size for path in home.glob("notebooks/testwithout*")) < 300_000

    command(tab, "notebook:run-all-cells")
    tab.changes(*TREE, lambda: tab.press("star_mass_msun", times=5))
    assert not visible(tab, "to life").count()
    shut_down(tab)


@pytest.mark.parametrize("comms", ["default", "ipywidgets"])
def test_a_panel_works_inside_panels_own_layouts(notebook, comms):
    """With comms="ipywidgets", Panel goes through jupyter_bokeh, as it does in VS Code."""
    start = f"import panel as pn\npn.extension(inline=True, comms={comms!r})"
    tab = notebook(CELLS[0] + "\nplots = de.panel('tree', explorer)", start, "pn.Column('Above', plots)")
    tab.until("() => window.Bokeh?.Panel")  # jupyter_bokeh does not wait for the scripts
    tab.page.evaluate(f"{NOTEBOOK}.content.activeCellIndex = 2")
    command(tab, "notebook:run-cell")
    tab.changes(*TREE, lambda: tab.press("star_mass_msun", times=5))
    tab.changes(*TREE, lambda: execute(tab, "explorer.star_mass_msun = 12345"))
    tab.outside = [address for address in tab.outside if ".css" not in address]  # jupyter_bokeh's style sheets
    shut_down(tab)
    # The host's scripts raise this now and then on a busy machine. Ours read no children of anything that can be null.
    tab.page.context.close()
    tab.errors = [error for error in tab.errors if error != "Cannot read properties of null (reading 'children')"]


def write_large_table(path):
    """Its base64 is over Tornado's 10 MiB, and so is its download, since the notes do not compress."""
    stars, rng = de.simulate("leo_1", 4), np.random.default_rng(0)
    table = Table({"id": stars.ids, "ra": stars.ra_deg, "dec": stars.dec_deg, "v": stars.v_kms})
    table["v_err"] = stars.v_err_kms
    for k in range(160):
        table[f"note{k}"] = [rng.bytes(75).hex() for _ in stars.ids]
    table.write(path)
    assert path.stat().st_size > 8.2e6


@pytest.mark.parametrize("host", ["proxy", "notebook"])
def test_large_files_go_both_ways_through_jupyter(open_tab, lab, notebook, tmp_path, host):
    write_large_table(tmp_path / "large.csv")
    tab = open_tab(lab("dsph-explorer/")) if host == "proxy" else notebook(CELLS[0], "de.dashboard(explorer)")
    tab.go("Data")
    tab.upload(tmp_path / "large.csv")
    tab.text("catalogue", "large.csv")
    tab.type("name", "Typed here")
    tab.text("catalogue", "Typed here")
    saved = tab.download(lambda: tab.click("Download"), tmp_path / "analysis.zip")
    assert saved.stat().st_size > 10 * 2**20 and zipfile.ZipFile(saved).testzip() is None
    tab.go("Members")
    tab.changes(*TREE, lambda: tab.press("star_mass_msun", times=5))
