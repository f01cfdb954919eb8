"""A Jupyter server of our own on loopback, and working in its notebooks through JupyterLab or Notebook 7."""

import json
import secrets
import shutil
from contextlib import contextmanager

from driving import ROOT, free_port, running

NOTEBOOK = "jupyterapp.shell.currentWidget"
ERRORS = '[data-mime-type="application/vnd.jupyter.error"]'
HAS_RUN = f'[...{NOTEBOOK}.content.model.cells].every(cell => cell.type != "code" || cell.executionCount)'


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
        "JupyterNotebookApp.expose_app_in_browser": True,
        "LabApp.news_url": "",
        "LabApp.check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
        "LabApp.extension_manager": "readonly",
    }
    folders = {
        "JUPYTER_CONFIG_DIR": home,
        "JUPYTER_DATA_DIR": home / "data",
        "JUPYTERLAB_SETTINGS_DIR": home / "settings",
        "JUPYTERLAB_WORKSPACES_DIR": home / "spaces",
        "JUPYTER_RUNTIME_DIR": home / "run",
    }
    arguments = ["-m", "jupyterlab", "--no-browser", "--allow-root", *(f"--{k}={v}" for k, v in options.items())]
    with running(*arguments, port=port, cwd=home / "notebooks", env={key: str(path) for key, path in folders.items()}):
        yield lambda path: f"http://localhost:{port}/user/student/{path}?token={token}"


def write_notebook(path, *sources):
    cells = [
        {
            "cell_type": "code",
            "id": f"cell{k}",
            "source": source,
            "metadata": {},
            "outputs": [],
            "execution_count": None,
        }
        for k, source in enumerate(sources)
    ]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    path.write_text(
        json.dumps({"nbformat": 4, "nbformat_minor": 5, "metadata": {"kernelspec": kernel}, "cells": cells})
    )


def wait_for_kernel(tab):
    tab.until(
        "() => window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status == 'idle' && "
        f"{NOTEBOOK}.context.isReady"
    )


def command(tab, name):
    tab.page.evaluate("async name => { await jupyterapp.commands.execute(name) }", name)


def execute(tab, code):
    """Runs code in the notebook's kernel, outside any cell."""
    script = f"async code => (await {NOTEBOOK}.sessionContext.session.kernel.requestExecute({{code}}).done).content"
    reply = tab.page.evaluate(script, code)
    assert reply["status"] == "ok", reply


def open_notebook(open_tab, lab, name, front_end="lab"):
    path = f"lab/workspaces/{name}/tree/{name}.ipynb" if front_end == "lab" else f"notebooks/{name}.ipynb"
    tab = open_tab(lab(path))
    wait_for_kernel(tab)
    return tab


def run_all(tab):
    tab.page.evaluate("() => { jupyterapp.commands.execute('notebook:run-all-cells') }")
    tab.page.wait_for_function(f"() => {HAS_RUN} || document.querySelector('{ERRORS}')", timeout=240_000, polling=100)
    assert not tab.page.locator(ERRORS).all_inner_texts()
    return tab


def shut_down(tab):
    tab.page.evaluate(f"{NOTEBOOK}.sessionContext.shutdown()")
