"""Key press to painted plots, bytes an update, and start-up, in headless Chromium. About five minutes.

`python benchmarks/browser.py [served] [notebook] [start]` runs only those parts.
"""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

from common import once, pretty, row

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/browser"))
from driving import ROOT, Tab, chromium, free_port, panel_serve, running
from lab import execute, jupyter_lab, open_notebook, run_all, shut_down, write_notebook

# From the key event until Python's answer has come, every plot has painted, and that frame is on screen.
PRESS = """async slider => {
  const {shell} = named("shell"), handle = named(slider).querySelector("input[type=range]")
  const answered = new Promise(done => { shell.host.onShown = () => shell.link.isCurrent && done() })
  const start = performance.now()
  handle.dispatchEvent(new KeyboardEvent("keydown", {key: "ArrowRight", bubbles: true, cancelable: true}))
  await Promise.race([answered, new Promise((_, fail) => setTimeout(fail, 20000, "nothing changed"))])
  await Promise.all(shell.board.cards.map(card => card.plot?.view.ready))
  await new Promise(done => setTimeout(done))
  return (performance.now() - start) / 1000
}"""
SLIDERS = {
    "m": ("membership", "star_mass_msun"),
    "β": ("mass", "beta"),
    "M/L": ("mass", "mass_to_light"),
    "prior on β": ("posterior", "prior_beta"),
    "prior cut": ("substructure", "search_v_secondary_kms"),
}
SIZES = ("200", "fornax", "26000")


def press_times(tab, slider, presses=10):
    """The median time of presses that each reach a new value."""
    tab.settle()
    times = []
    for press in range(1 + presses):
        times.append(tab.page.evaluate(PRESS, slider))
        tab.settle()
        tab.page.wait_for_timeout(100 + 3 * press)  # so that presses fall at every phase of the frame
    return median(times[1:])


def served(browser):
    port = free_port()
    with panel_serve("benchmarks/served.py", port):
        for stars in SIZES:
            for name, (page, slider) in SLIDERS.items():
                tab, sizes = Tab(browser, "about:blank"), []
                tab.page.on("websocket", lambda ws, sizes=sizes: ws.on("framereceived", lambda f: sizes.append(len(f))))
                tab.page.goto(f"http://localhost:{port}/served?stars={stars}&page={page}")
                tab.settle()
                sizes.clear()
                time_s = press_times(tab, slider, 4 if stars == "26000" else 10)
                row(stars, name, pretty(time_s), f"{max(sizes) / 1000:.0f} kB")
                tab.page.context.close()


def notebook(browser):
    with tempfile.TemporaryDirectory() as home, jupyter_lab(Path(home)) as lab:
        start = f"import sys; sys.path.append({str(ROOT / 'benchmarks')!r})\nimport dsph_explorer as de, common"
        write_notebook(Path(home, "notebooks/timing.ipynb"), start, "(board := de.dashboard())")
        tab = run_all(open_notebook(lambda url: Tab(browser, url), lab, "timing"))
        for stars in SIZES:
            source = "common.fornax()" if stars == "fornax" else f"de.simulate('fornax', 7, n_stars={stars})"
            for name in ("m", "β"):
                page, slider = SLIDERS[name]
                execute(tab, f"board.explorer.load({source}); board.explorer.page = {page!r}")
                tab.page.wait_for_timeout(1000)
                tab.element(slider, "input").scroll_into_view_if_needed()
                row(stars, f"{name}, in JupyterLab", pretty(press_times(tab, slider)), "")
        shut_down(tab)
        tab.page.context.close()


def start(browser):
    with tempfile.TemporaryDirectory() as cache:
        for name in ("very first run", "warm"):
            port, began = free_port(), time.perf_counter()
            command = ("-m", "dsph_explorer", "--no-browser", "--port", port)
            with running(*command, port=port, env={"NUMBA_CACHE_DIR": cache}):
                tab = Tab(browser, f"http://localhost:{port}/")
                tab.until("() => viewOf('profile')?.has_finished()")
                row("", f"command to populated page, {name}", pretty(time.perf_counter() - began), "")
                tab.settle()
                turn = partial(tab.changes, "sky", "stars", "y", partial(tab.choose, "source", "Sculptor (simulated)"))
                row("", "then another galaxy", pretty(once(turn)[1]), "")
                tab.page.context.close()


if __name__ == "__main__":
    row("stars", "what", "time", "largest message")
    row(*["---"] * 4)
    with chromium() as browser:
        for part in (served, notebook, start):
            if part.__name__ in sys.argv or not sys.argv[1:]:
                part(browser)
