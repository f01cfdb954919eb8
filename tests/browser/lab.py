"""A JupyterLab of our own on loopback, and running a lesson in it."""

import secrets
import shutil
from contextlib import contextmanager

from driving import ROOT, free_port, running

NOTEBOOK = "jupyterapp.shell.currentWidget"
# The last output of an executed cell is on the page by the time that its prompt shows a number.
HAS_RUN = f"""() => [...{NOTEBOOK}.content.model.cells].every(cell => cell.type != "code" || cell.executionCount)
  && {NOTEBOOK}.sessionContext.session.kernel.status == "idle" """


@contextmanager
def jupyter_lab(home):
    """Under a hub's base path, with Binder's launcher. Gives a function from a path to its address."""
    port, token = free_port(), secrets.token_hex(16)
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
