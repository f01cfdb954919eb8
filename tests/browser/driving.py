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
window.everyNamed = (name, root = document) => [...root.querySelectorAll("*")].flatMap(element =>
  element.classList.contains("frame") ? [] : [
    ...element.dataset?.name == name && element.checkVisibility() ? [element] : [],
    ...element.shadowRoot ? everyNamed(name, element.shadowRoot) : []])
// The element of a card or control that is on show; in a notebook, the first one.
window.named = (name) => everyNamed(name)[0]
window.viewOf = (plot) => named(plot)?.card.plot?.view
window.sourceOf = (plot, layer) => {
  const card = named(plot)?.card, renderer = card && !card.frame.hidden && card.plot?.renderers.get(layer)
  return renderer?.visible ? renderer.data_source : null
}
window.column = (plot, layer, key) => {
  const source = sourceOf(plot, layer)
  return source && Array.from(source.data[key], x => Number.isNaN(x) ? null : x)
}
window.isSettled = ({link, board, Bokeh}) => Bokeh && link.isCurrent && !link.isLost && link.parts.get("is_finished")
  && board.cards.every(card => card.frame.hidden || card.plot?.view?.has_finished())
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


def panel_serve(script, port, *options, log=None):
    """`running` for `panel serve` on loopback."""
    origin = ["--address", "127.0.0.1", "--port", port, "--allow-websocket-origin", f"localhost:{port}"]
    return running("-m", "panel", "serve", script, *origin, *options, port=port, log=log)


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
        self.page.set_default_timeout(60_000)
        self.page.route(lambda address: urlparse(address).hostname not in ("localhost", "127.0.0.1"), self._block)
        self.page.on("pageerror", self._note)
        self.page.add_init_script(HELPERS)
        self.page.goto(url)

    def _note(self, error):
        if "notebook_core" not in error.stack.partition("\n")[2][:200]:  # Notebook 7 has one of its own on starting
            self.errors.append(str(error))

    def _block(self, route):
        self.outside.append(route.request.url)
        route.abort()

    def until(self, script, argument=None):
        return self.page.wait_for_function(script, arg=argument, polling=50).json_value()

    def settle(self):
        """Waits until every panel shows the full answer to all that was done."""
        self.until("() => named('shell') && everyNamed('shell').every(element => isSettled(element.shell))")

    def column(self, plot, layer, key="y"):
        return self.until("([p, l, k]) => column(p, l, k)", [plot, layer, key])

    def changes(self, plot, layer, key, action):
        """Does `action`, and gives the plotted column once it is different."""
        before = self.column(plot, layer, key)
        action()
        script = "([p, l, k, old]) => JSON.stringify(column(p, l, k) ?? old) != JSON.stringify(old) && column(p, l, k)"
        return self.until(script, [plot, layer, key, before])

    def element(self, name, selector):
        """A part of a named control or card. A folded section that hides it is opened, as a user would."""
        within = f'[data-name="{name}"]'
        holder = self.page.locator(f".board:not([hidden]) {within}:not([hidden]), header {within}").first
        holder.wait_for(state="attached")
        folded = holder.locator("xpath=ancestor::details[not(@open)]/summary")
        if folded.count():
            folded.click()
        self.until("() => !named('lost')")
        return holder.locator(selector).or_(holder.and_(self.page.locator(selector))).first

    def press(self, slider, key="ArrowRight", times=1):
        self.element(slider, "input[type=range]").focus()
        for _ in range(times):
            self.page.keyboard.press(key)

    def type(self, name, text):
        box = self.element(name, "input")
        box.fill(text)
        box.press("Enter")

    def value(self, name):
        """What a box or menu holds."""
        return self.element(name, "input[type=text], select").input_value()

    def choose(self, name, label):
        self.element(name, "select").select_option(label=label)

    def upload(self, *paths):
        self.element("upload", "input").set_input_files(paths)

    def click(self, label):
        """A button, tab, sub-tab or link. One in a folded section is unfolded first."""
        button = self.page.locator("button:not([hidden] *)").and_(self.page.get_by_text(label, exact=True)).last
        button.wait_for(state="attached")
        if (folded := button.locator("xpath=ancestor::details[not(@open)]/summary")).count():
            folded.click()
        button.click()

    def go(self, *labels):
        """To a page by its tab and then its sub-tab, as a user gets there."""
        for row, label in zip(("tabs", "sub-tabs"), labels, strict=False):
            button = self.page.locator(f'[data-name="{row}"]').get_by_text(label, exact=True).first
            button.click()
            button.and_(self.page.locator('[aria-pressed="true"]')).wait_for()

    def selected(self, plot):
        return self.page.evaluate("plot => [...sourceOf(plot, 'stars').selected.indices]", plot)

    def drag(self, plot, start, end):
        self.page.mouse.move(*self.pixel(plot, *start))
        self.page.mouse.down()
        self.page.mouse.move(*self.pixel(plot, *end), steps=4)
        self.page.mouse.up()

    def text(self, name, containing=""):
        """The words of a card, of the "answer" or of the "banner", once they hold `containing`."""
        script = "([n, t]) => { const text = named(n)?.innerText; return text?.includes(t) && (text || ' ') }"
        return self.until(script, [name.removesuffix(" text"), containing])

    def pixel(self, plot, x, y):
        """Where on the screen a point of a plot is."""
        self.until("plot => viewOf(plot)?.has_finished()", plot)
        script = """([n, x, y]) => { const view = viewOf(n), box = view.el.getBoundingClientRect()
          return [box.left + view.frame.x_scale.compute(x), box.top + view.frame.y_scale.compute(y)] }"""
        return self.page.evaluate(script, [plot, x, y])

    def download(self, action, path):
        """Does `action`, and saves the file that it brings."""
        with self.page.expect_download() as started:
            action()
        started.value.save_as(path)
        return path
