"""Key press to painted plots, bytes an update, and start-up, in headless Chromium. About six minutes."""

import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from common import once, pretty, row

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/browser"))
from driving import Tab, chromium, free_port, panel_serve, running
from lab import NOTEBOOK, jupyter_lab, run_lesson

# From the key event until the watched data have changed, every plot has painted, and that frame is on screen.
PRESS = """async ([slider, plot, layer, key]) => {
  const source = named(plot).renderers.find(r => r.data_source.name == layer).data_source
  const plots = [...Bokeh.index.all_views()].filter(view => view.model.type == "Figure")
  const changed = new Promise(done => {
    const hear = () => { source.change.disconnect(hear); source.properties.data.change.disconnect(hear); done() }
    source.change.connect(hear); source.properties.data.change.connect(hear)
  })
  const view = slider ? viewOf(slider) : [...Bokeh.index.all_views()].find(view => view.model.type == "Slider")
  const start = performance.now()
  view.shadow_el.querySelector(".noUi-handle").dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}))
  await Promise.race([changed, new Promise((_, fail) => setTimeout(fail, 20000, "nothing changed"))])
  await Promise.resolve()
  await Promise.all(plots.map(view => view.ready))
  await new Promise(done => setTimeout(done))
  return (performance.now() - start) / 1000
}"""
SLIDERS = {
    "m": ("membership", "star_mass_msun", "tree", "thresholds"),
    "β": ("mass", "beta", "jeans", "halo"),
    "M/L": ("mass", "mass_to_light", "jeans", "MOND"),
    "prior on β": ("posterior", "prior_beta", "mass_band", "median"),
    "prior cut": ("substructure", "search_v_secondary_kms", "marginals", "posterior"),
}


def press_times(browser, url, slider, plot, layer, pause_s=0.35):
    """The median time and the largest number of bytes, over 17 presses that each reach a new value."""
    tab, received = Tab(browser, "about:blank"), []
    tab.page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: received.append(len(frame))))
    tab.page.goto(url)
    tab.column(plot, layer)
    tab.page.wait_for_timeout(2500)
    times, sizes = [], []
    for press in range(18):
        received.clear()
        times.append(tab.page.evaluate(PRESS, [slider, plot, layer, "ArrowRight"]))
        tab.page.wait_for_timeout(1000 * pause_s + press)  # so that presses fall at every phase of the frame
        sizes.append(sum(received))
    tab.page.close()
    return median(times[1:]), max(sizes[1:])


def notebook(tab, sizes):
    for stars in sizes:
        source = "stars" if stars == "fornax" else f"de.simulate('fornax', 7, n_stars={stars})"
        for name in ("m", "β"):
            page, *watched = SLIDERS[name]
            code = f"board.explorer.load({source}); board.explorer.page = '{page}'"
            tab.page.evaluate(f"code => {NOTEBOOK}.sessionContext.session.kernel.requestExecute({{code}}).done", code)
            tab.page.wait_for_timeout(3000)
            tab.element(watched[1], "div").scroll_into_view_if_needed()
            times = []
            for _ in range(8):
                times.append(tab.page.evaluate(PRESS, [*watched, "ArrowRight"]))
                tab.page.wait_for_timeout(400)
            row(stars, f"{name}, in JupyterLab", pretty(median(times)))
    tab.page.close()


def start_up(browser, cache):
    port, start = free_port(), time.perf_counter()
    with running("-m", "dsph_explorer", "--no-browser", "--port", port, port=port, env={"NUMBA_CACHE_DIR": cache}):
        tab = Tab(browser, f"http://localhost:{port}/")
        tab.column("profile", "corrected")
        tab.until("() => viewOf('profile')?.has_finished()")
        total = time.perf_counter() - start
        switch = once(
            lambda: tab.changes("profile", "corrected", "y", lambda: tab.choose("source", "Sculptor (simulated)"))
        )[1]
        tab.page.close()
    return total, switch


def main(sizes):
    port = free_port()
    with chromium() as browser:
        with panel_serve("benchmarks/served.py", port):
            url = f"http://localhost:{port}/served?stars="
            baseline = press_times(browser, url + "point", "point slider", "plot", "point")[0]
            row("one point, Bokeh's slider", pretty(baseline))
            row("one point, Panel's slider", pretty(press_times(browser, url + "panel-point", "", "plot", "point")[0]))
            for stars in sizes:
                for name, (page, *watched) in SLIDERS.items():
                    time_s, size = press_times(
                        browser, f"{url}{stars}&page={page}", *watched, 0.35 if page in ("membership", "mass") else 1.2
                    )
                    row(stars, name, pretty(time_s), f"+{1000 * (time_s - baseline):.0f} ms", f"{size / 1000:.0f} kB")
        with tempfile.TemporaryDirectory() as home, jupyter_lab(Path(home)) as lab:
            notebook(run_lesson(lambda url: Tab(browser, url), lab, "1_tour"), sizes)
        with tempfile.TemporaryDirectory() as cache:
            for name in ("very first run", "warm"):
                row(f"command to populated page, {name}; then another galaxy", *map(pretty, start_up(browser, cache)))


if __name__ == "__main__":
    main(sys.argv[1:] or ["200", "fornax", "26000"])
