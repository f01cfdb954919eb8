"""Driving the dashboard in headless Chromium. The benchmarks and the README's pictures use this too."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlparse

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[2]
CHROMIUM = (
    os.environ.get("CHROMIUM")
    or shutil.which("chromium")
    or shutil.which("chromium-browser")
    or shutil.which("google-chrome")
)
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
HELPERS = """
window.named = (name) => {
  // In a notebook the models of a page that was left stay in the document, without views.
  const found = (window.Bokeh?.documents ?? []).flatMap(d => [...d.all_models]).filter(m => m.name == name && !m.data)
  return found.length > 1 && found.findLast(m => Bokeh.index.find_one(m)) || found.at(-1)
}
window.viewOf = (name) => Bokeh.index.find_one(named(name))
window.column = (plot, layer, key) => {
  const renderer = named(plot)?.renderers.find(r => r.data_source.name == layer && r.visible)
  return renderer ? Array.from(renderer.data_source.data[key], x => Number.isNaN(x) ? null : x) : null
}
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def running(*arguments, port, env=None, cwd=ROOT, log=None):
    """A Python server of our own on loopback, from when it listens."""
    process = subprocess.Popen(
        [sys.executable, *map(str, arguments)], env=os.environ | (env or {}), cwd=cwd, stdout=log, stderr=log
    )
    try:
        for _ in range(2400):
            assert process.poll() is None, "the server stopped"
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.025)
        yield process
    finally:
        process.terminate()
        process.wait(30)


def panel_serve(script, port, *options):
    """`running` for `panel serve` on loopback."""
    origin = ["--address", "127.0.0.1", "--port", port, "--allow-websocket-origin", f"localhost:{port}"]
    return running("-m", "panel", "serve", script, *origin, *options, port=port)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        yield browser
        browser.close()


class Tab:
    """A 1366 × 650 tab that records script errors, and records and blocks requests that leave this machine."""

    def __init__(self, browser, url):
        self.page = browser.new_context(viewport={"width": 1366, "height": 650}).new_page()
        self.outside, self.errors = [], []
        self.page.set_default_timeout(120_000)
        self.page.route(lambda address: urlparse(address).hostname not in ("localhost", "127.0.0.1"), self._block)
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.add_init_script(HELPERS)
        self.page.goto(url)

    def _block(self, route):
        self.outside.append(route.request.url)
        route.abort()

    def until(self, script, argument=None):
        return self.page.wait_for_function(script, arg=argument).json_value()

    def settle(self):
        """Waits until the page is drawn."""
        self.until("() => named('banner') && !named('banner').text.includes('Computing')")
        self.page.wait_for_timeout(4000)

    def column(self, plot, layer, key="y"):
        return self.until("([p, l, k]) => column(p, l, k)", [plot, layer, key])

    def changes(self, plot, layer, key, action):
        """Does `action`, and gives the plotted column once it is different."""
        before = self.column(plot, layer, key)
        action()
        script = "([p, l, k, old]) => JSON.stringify(column(p, l, k) ?? old) != JSON.stringify(old) && column(p, l, k)"
        return self.until(script, [plot, layer, key, before])

    def element(self, name, selector):
        script = "([n, s]) => { try { return viewOf(n).shadow_el.querySelector(s) } catch { return null } }"
        return self.page.wait_for_function(script, arg=[name, selector]).as_element()

    def press(self, slider, key="ArrowRight", times=1):
        self.element(slider, ".noUi-handle").focus()
        for _ in range(times):
            self.page.keyboard.press(key)

    def type(self, name, text):
        box = self.element(name, "input")
        box.fill(text)
        box.press("Enter")

    def choose(self, name, label):
        self.element(name, "select").select_option(label=label)

    def click(self, label):
        self.page.get_by_role("button", name=label, exact=True).last.click()

    def text(self, name, containing=""):
        return self.until("([n, t]) => named(n)?.text.includes(t) && (named(n).text || ' ')", [name, containing])

    def pixel(self, plot, x, y):
        """Where on the screen a point of a plot is."""
        script = """([n, x, y]) => { const view = viewOf(n), box = view.el.getBoundingClientRect()
          return [box.left + view.frame.x_scale.compute(x), box.top + view.frame.y_scale.compute(y)] }"""
        return self.page.evaluate(script, [plot, x, y])
