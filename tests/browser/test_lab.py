"""Each lesson in a real JupyterLab, where a missing update fails silently on the Python side."""

import json
import os
import secrets
import shutil

import pytest
from driving import ROOT, free_port, running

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
NOTEBOOK = "jupyterapp.shell.currentWidget"
# The last output of an executed cell is on the page by the time that its prompt shows a number.
HAS_RUN = f"""() => [...{NOTEBOOK}.content.model.cells].every(cell => cell.type != "code" || cell.executionCount)
  && {NOTEBOOK}.sessionContext.session.kernel.status == "idle" """


@pytest.fixture(scope="module")
def lab(browser, tmp_path_factory):
    """Under a hub's base path, with Binder's launcher for the standalone dashboard."""
    pytest.importorskip("jupyterlab")
    home, port, token = tmp_path_factory.mktemp("lab"), free_port(), secrets.token_hex(16)
    shutil.copytree(ROOT / "notebooks", home / "notebooks")
    shutil.copy(ROOT / "binder/jupyter_server_config.py", home)
    settings = home / "settings/@jupyterlab/notebook-extension"
    settings.mkdir(parents=True)
    (settings / "tracker.jupyterlab-settings").write_text('{"windowingMode": "none"}')
    options = {
        "ip": "127.0.0.1",
        "port": port,
        "IdentityProvider.token": token,
        "ServerApp.base_url": "/user/student/",
        "LabApp.expose_app_in_browser": True,
        "LabApp.news_url": "",
        "LabApp.check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
        "LabApp.extension_manager": "readonly",
    }
    folders = {
        "JUPYTER_CONFIG_DIR": home,
        "JUPYTERLAB_SETTINGS_DIR": home / "settings",
        "JUPYTERLAB_WORKSPACES_DIR": home / "spaces",
        "JUPYTER_RUNTIME_DIR": home / "run",
    }
    arguments = [
        "-m",
        "jupyterlab",
        "--no-browser",
        "--allow-root",
        *(f"--{key}={value}" for key, value in options.items()),
    ]
    with running(*arguments, port=port, cwd=home / "notebooks", env={key: str(path) for key, path in folders.items()}):
        yield lambda path: f"http://localhost:{port}/user/student/{path}?token={token}"


def run_lesson(open_tab, lab, name):
    tab = open_tab(lab(f"lab/workspaces/{name}/tree/{name}.ipynb"))
    tab.page.set_default_timeout(120_000)
    tab.until(
        "() => window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status == 'idle' && "
        f"{NOTEBOOK}.context.isReady"
    )
    tab.page.evaluate("() => { jupyterapp.commands.execute('notebook:run-all-cells') }")
    tab.until(f"() => ({HAS_RUN})() || document.querySelector('[data-mime-type=\"application/vnd.jupyter.error\"]')")
    assert not tab.page.locator('[data-mime-type="application/vnd.jupyter.error"]').all_inner_texts()
    tab.page.set_default_timeout(30_000)
    return tab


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
    if folder := os.environ.get("SCREENSHOTS"):
        tab.element("jeans" if name.startswith("1") else watched[0], "div").scroll_into_view_if_needed()
        tab.page.wait_for_timeout(500)
        tab.page.screenshot(path=f"{folder}/{name}.png")
    tab.page.evaluate(f"{NOTEBOOK}.sessionContext.shutdown()")


def test_the_standalone_dashboard_behind_jupyters_proxy(open_tab, lab):
    tab = open_tab(lab("dsph-explorer/"))
    assert tab.changes("tree", "thresholds", "y", lambda: tab.press("star_mass_msun"))
