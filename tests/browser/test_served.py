"""The dashboard under `panel serve` and `dsph-explorer`, driven by keyboard and mouse."""

import json
import zipfile

import numpy as np
import pytest
from driving import free_port, running

import dsph_explorer as de
from dsph_explorer.app.parts import pages_by_tab
from dsph_explorer.views.index import all_pages

PAGES = all_pages()


def route(key):
    """The labels that lead to a page."""
    tab, keys = next((tab, keys) for tab, keys in pages_by_tab(PAGES).items() if key in keys)
    return [tab, PAGES[key].title][: 1 + (len(keys) > 1)]


def test_m_redraws_the_librarys_numbers_and_the_newest_value_wins(open_tab, url):
    tab = open_tab(url)
    tab.settle()
    first = tab.page.get_by_role("slider").first
    assert first.get_attribute("aria-label").startswith("Star mass")
    start = float(tab.value("star_mass_msun typed"))
    tab.press("star_mass_msun", times=20)
    tab.settle()
    mass = float(tab.value("star_mass_msun typed"))
    assert mass / start == pytest.approx(10, rel=0.07)  # twenty steps of 0.05 dex
    members = de.find_members(de.simulate("fornax", 1), star_mass_msun=mass)
    assert np.array_equal(np.equal(tab.column("sky", "stars", "shade"), 1), members.is_member)
    tab.go(*route("mass"))
    np.testing.assert_allclose(tab.column("jeans", "data"), de.dispersion_profile(members).sigma_kms, rtol=1e-6)
    tab.go(*route("membership"))
    tab.text("members", f"{members.n_members:,} of 2,633")


def test_every_page_is_reached_by_its_tabs_and_fits_the_screen(open_tab, url):
    tab = open_tab(f"{url}?source=sim:leo_2")
    for key, page in PAGES.items():
        tab.go(*route(key))
        tab.settle()
        assert tab.text("banner").strip() == "", key
        assert not page.answer or len(tab.text("answer")) > 10
        assert tab.page.evaluate("[document.documentElement.scrollWidth, document.documentElement.scrollHeight]") == [
            1366,
            650,
        ]


def test_a_sidebar_says_when_it_has_more_and_the_tabs_stay(open_tab, url):
    tab = open_tab(f"{url}?source=sim:leo_2", "Substructure")
    tab.settle()
    side = tab.page.locator(".board:not([hidden]) .side")
    while (folded := side.locator("details:not([open]):not([hidden]) > summary")).count():
        folded.first.click()
    tab.page.wait_for_timeout(600)
    side.locator(".list").evaluate("list => list.scrollTo(0, 0)")
    side.get_by_text("More below").wait_for()
    side.locator(".list").evaluate("list => list.scrollTo(0, 1e4)")
    side.get_by_text("More below").wait_for(state="hidden")
    assert tab.page.get_by_role("button", name="Maps").bounding_box()["y"] < 80


def test_a_plot_is_enlarged_and_saved(open_tab, url, tmp_path):
    tab = open_tab(f"{url}?source=sim:leo_2")
    tab.settle()
    tab.element("tree", "[title=Enlarge]").click()
    tab.until("() => viewOf('tree').frame.bbox.width > 900")
    tab.changes("tree", "thresholds", "y", lambda: tab.press("star_mass_msun", times=3))
    tab.page.keyboard.press("Escape")
    tab.until("() => viewOf('tree').frame.bbox.width < 700 && named('sky')")
    for card, kind, start in (("tree", "PDF", b"%PDF"), ("tree", "PNG", b"\x89PNG"), ("members", "CSV", b"Members")):
        tab.element(card, "[title=Save]").click()
        saved = tab.download(tab.element(card, f"button:text-is('{kind}')").click, tmp_path / kind)
        assert start in saved.read_bytes()[:20]


def test_one_end_of_a_range_follows_the_mouse_and_the_other_stays(open_tab, url):
    tab = open_tab(f"{url}?source=sim:leo_2&prior_beta=[-1.234,0.5]", *route("posterior"))
    tab.settle()
    upper = tab.element("prior_beta", "input[type=range]:last-child")
    share = upper.evaluate("input => (input.value - input.min) / (input.max - input.min)")
    box = upper.bounding_box()
    x, y = box["x"] + 7 + share * (box["width"] - 14), box["y"] + box["height"] / 2
    tab.page.mouse.move(x, y)
    tab.page.mouse.down()
    tab.page.mouse.move(x - 25, y, steps=10)
    tab.page.mouse.up()
    tab.settle()
    low, high = tab.value("prior_beta typed").split(" to ")
    assert low == "-1.234" and -1 < float(high) < 0.3


def test_an_error_is_a_message_and_the_page_lives_on(open_tab, url):
    tab = open_tab(f"{url}?page=mass&beta=oops")
    assert "damaged" in tab.text("banner", "beta")
    tab.type("star_mass_msun typed", "many")
    tab.text("banner", "is not a number")
    tab.changes("jeans", "data", "y", lambda: tab.press("star_mass_msun", "ArrowLeft", 5))
    tab.settle()
    assert tab.text("banner").strip() == ""


def test_selection_links_the_plots_and_excludes(open_tab, url):
    tab = open_tab(f"{url}?source=sim:leo_1")
    tab.settle()
    tab.drag("sky", (300, 300), (0, 0))
    tab.until("() => sourceOf('tree', 'stars').selected.indices.length")
    picked = [sorted(tab.selected(plot)) for plot in ("sky", "tree", "velocity_diagram")]
    assert picked[0] == picked[1] == picked[2] and len(picked[0]) > 10
    shades = tab.changes("sky", "stars", "shade", lambda: tab.click("Exclude selected"))
    assert [row for row, shade in enumerate(shades) if shade == 3] == picked[0]
    assert tab.selected("sky") == []


def test_sweep_and_dark(open_tab, url):
    tab = open_tab(f"{url}?source=sim:leo_2")
    tab.changes("tree", "thresholds", "y", lambda: tab.click("▶ Sweep m"))
    tab.changes("tree", "thresholds", "y", lambda: None)
    tab.click("▶ Sweep m")
    tab.element("dark", "input").press("Space")
    tab.until("() => viewOf('tree')?.model.background_fill_color == '#1e242c'")


@pytest.mark.parametrize(("page", "plot"), [("substructure", "centre"), ("maps", "sigma_map")])
def test_a_click_plants_on_a_page_that_was_reached_by_its_tabs(open_tab, url, page, plot):
    tab = open_tab(f"{url}?source=sim:leo_2", *route(page))
    tab.settle()
    tab.page.mouse.click(*tab.pixel(plot, 50, -40))
    query = tab.until("() => new URLSearchParams(location.search).get('planted')")
    assert json.loads(query)[0][:2] == pytest.approx([50, -40], abs=8)


def test_back_and_forward_move_the_page_with_the_address(open_tab, url):
    tab, seen = open_tab(f"{url}?source=sim:leo_2"), []
    for mass in ("", "20000", "300000"):
        tab.type("star_mass_msun typed", mass)
        tab.until("mass => location.search.includes(mass)", mass)
        tab.settle()
        seen.append((tab.page.url, tab.column("tree", "thresholds")))
    for move, expected in ((tab.page.go_back, seen[1]), (tab.page.go_back, seen[0]), (tab.page.go_forward, seen[1])):
        thresholds = tab.changes("tree", "thresholds", "y", move)
        tab.page.wait_for_timeout(900)  # an address that the page wrote in answer would have come by now
        assert (tab.page.url, thresholds) == expected
    bystander = open_tab(f"{url}?source=sim:leo_2")
    assert open_tab(seen[2][0]).column("tree", "thresholds") == seen[2][1]
    assert bystander.column("tree", "thresholds") == seen[0][1]


def test_the_download_holds_the_pages_that_were_seen_and_names_the_rest(open_tab, url, tmp_path):
    tab = open_tab(f"{url}?source=sim:ursa_minor")
    on_screen = set()
    for key in ("maps", "objects"):
        tab.go(*route(key))
        tab.settle()
        on_screen |= set(PAGES[key].view_names)
    archive = zipfile.ZipFile(tab.download(lambda: tab.click("Download"), tmp_path / "analysis.zip"))
    left_out = json.loads(archive.read("results.json"))["left_out"]
    for name in on_screen:
        assert {f"figures/{name}.pdf", f"tables/{name}.csv"} & set(archive.namelist()) or f"view {name}" in left_out
    assert "figures/sigma_map.pdf" in archive.namelist()
    assert "page methods" in left_out and "page maps" not in left_out


def test_a_page_says_that_its_server_has_stopped_and_comes_back_with_it(open_tab):
    port = free_port()
    command = ("-m", "dsph_explorer", "--no-browser", "--port", port)
    with running(*command, port=port):
        tab = open_tab(f"http://127.0.0.1:{port}/?source=sim:leo_2")
        tab.type("star_mass_msun typed", "20000")
        tab.settle()
        thresholds = tab.column("tree", "thresholds")
    tab.page.get_by_text("The server is not answering").wait_for(timeout=8000)
    assert tab.page.evaluate("named('star_mass_msun').closest('[inert]') != null")
    with running(*command, port=port):
        tab.page.get_by_text("The server is not answering").wait_for(state="hidden")
        assert tab.column("tree", "thresholds") == thresholds
        tab.changes("tree", "thresholds", "y", lambda: tab.press("star_mass_msun", times=3))
        tab.page.goto("about:blank")


def test_a_page_comes_back_after_the_network_drops(open_tab, url):
    tab = open_tab("about:blank")
    tab.page.add_init_script(
        "window.WebSocket = class extends WebSocket { constructor(...a) { super(...a); window.socket = this } }"
    )
    tab.page.goto(f"{url}?source=sim:leo_2")
    tab.settle()
    thresholds = tab.changes("tree", "thresholds", "y", lambda: tab.type("star_mass_msun typed", "20000"))
    tab.page.evaluate("socket.close()")
    tab.page.get_by_text("The server is not answering").wait_for()
    tab.page.get_by_text("The server is not answering").wait_for(state="hidden")
    assert tab.column("tree", "thresholds") == thresholds
    tab.changes("tree", "thresholds", "y", lambda: tab.press("star_mass_msun", times=3))


def test_a_page_notices_a_server_that_has_frozen(open_tab):
    psutil, port = pytest.importorskip("psutil"), free_port()
    with running("-m", "dsph_explorer", "--no-browser", "--port", port, port=port) as server:
        tab = open_tab(f"http://localhost:{port}/?source=sim:leo_2")
        tab.settle()
        psutil.Process(server.pid).suspend()
        try:
            tab.page.get_by_text("The server is not answering").wait_for(timeout=10_000)
        finally:
            psutil.Process(server.pid).resume()
        tab.changes("tree", "thresholds", "y", lambda: tab.press("star_mass_msun", times=3))
        tab.page.goto("about:blank")


@pytest.mark.parametrize(
    "query",
    [
        "page=substructure&shape=plummer",
        "page=posterior&marginalise=true&anisotropy=general&gravity=zhao&tracer=sersic",
    ],
)
def test_a_heavy_page_paints_at_once_and_holds_nobody_up(open_tab, url, query):
    other = open_tab(f"{url}?source=sim:leo_2")
    other.settle()
    heavy = open_tab(f"{url}?{query}")
    heavy.page.locator(".card").first.wait_for(timeout=15_000)
    other.page.set_default_timeout(10_000)
    for _ in range(3):
        other.changes("tree", "thresholds", "y", lambda: other.press("star_mass_msun", times=3))
    heavy.page.set_default_timeout(20_000)
    heavy.go("Data")
    heavy.text("catalogue", "Fornax")
