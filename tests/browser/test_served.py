"""The dashboard under `panel serve` and `dsph-explorer`, driven by keyboard and mouse."""

import json
import zipfile

import numpy as np
import pytest
from astropy.table import Table
from driving import free_port, panel_serve, running

import dsph_explorer as de
from dsph_explorer.state.mass import slider_model


@pytest.fixture(scope="module")
def url(browser):
    port = free_port()
    with panel_serve("dsph_explorer/serve.py", port):
        yield f"http://localhost:{port}/serve"


def test_the_command_serves_a_populated_page_on_both_loopback_names(open_tab):
    port = free_port()
    with running("-m", "dsph_explorer", "--no-browser", "--port", port, port=port):
        for host in ("localhost", "127.0.0.1"):
            tab = open_tab(f"http://{host}:{port}/")
            assert len(tab.column("sky", "stars")) == 2633
            first = tab.page.get_by_role("slider").first.element_handle()
            assert tab.page.evaluate("([a, b]) => a == b", [first, tab.element("star_mass_msun", ".noUi-handle")])
            tab.page.goto("about:blank")


def test_m_redraws_the_librarys_numbers_and_the_newest_value_wins(open_tab, url):
    tab = open_tab(url)
    tab.changes("tree", "thresholds", "y", lambda: tab.press("star_mass_msun", times=20))
    mass = tab.until(
        "() => location.search.includes('star_mass') && Math.abs(Math.log10(named('star_mass_msun typed').value) - "
        "named('star_mass_msun').value) < 0.01 && +named('star_mass_msun typed').value"
    )
    members = de.find_members(de.simulate("fornax", 1), star_mass_msun=mass)
    assert mass > 4e6
    assert np.array_equal(np.equal(tab.column("sky", "stars", "shade"), 1), members.is_member)
    np.testing.assert_allclose(tab.column("profile", "corrected"), de.dispersion_profile(members).sigma_kms, rtol=1e-6)
    tab.page.get_by_text(f"{members.n_members:,} of 2,633").wait_for()
    tab.click("Mass")
    np.testing.assert_allclose(tab.column("jeans", "data"), de.dispersion_profile(members).sigma_kms, rtol=1e-6)
    tab.click("Membership")
    tab.page.get_by_text(f"{members.n_members:,} of 2,633").wait_for()


def test_mass_sliders_best_fit_pin_and_reset(open_tab, url):
    tab = open_tab(f"{url}?page=mass&source=sim:sculptor")
    start = tab.column("jeans", "halo")
    for slider, curve in {"beta": "halo", "mass_to_light": "MOND", "rho_msun_pc3": "halo", "radius_pc": "halo"}.items():
        tab.changes("jeans", curve, "y", lambda slider=slider: tab.press(slider))
    tab.changes("jeans", "halo", "y", lambda: tab.click("Jump to best fit"))
    explorer = de.Explorer("sculptor")
    explorer.jump_to_best_fit()
    for layer, kind in (("halo", "halo"), ("MOND", "mond")):
        expected = slider_model(explorer.snapshot(), kind).sigma_los(tab.column("jeans", layer, "x"))
        np.testing.assert_allclose(tab.column("jeans", layer), expected, rtol=1e-5)
    best = tab.column("jeans", "halo")
    tab.click("Pin curves")
    tab.changes("jeans", "halo", "y", lambda: tab.type("beta typed", "-7,5"))
    assert tab.column("jeans", "pinned halo") == best
    assert tab.changes("jeans", "halo", "y", lambda: tab.click("Reset")) == start


def test_an_error_is_a_message_and_the_page_lives_on(open_tab, url):
    tab = open_tab(f"{url}?page=mass&beta=oops")
    assert "damaged" in tab.text("banner", "beta")
    tab.type("beta typed", "3")
    tab.text("banner", "between")
    tab.changes("jeans", "halo", "y", lambda: tab.press("beta", "ArrowLeft"))
    tab.until("() => named('banner').text == ''")


def drag(tab, plot, start, end):
    tab.page.mouse.move(*tab.pixel(plot, *start))
    tab.page.mouse.down()
    tab.page.mouse.move(*tab.pixel(plot, *end), steps=4)
    tab.page.mouse.up()


def test_selection_links_the_plots_and_excludes(open_tab, url):
    tab = open_tab(f"{url}?source=sim:leo_1")
    tab.column("sky", "stars")
    tab.until("() => viewOf('sky')?.has_finished()")
    drag(tab, "sky", (300, 300), (0, 0))
    picked = "plot => named(plot).renderers.find(r => r.data_source.name == 'stars').data_source.selected.indices"
    counts = [tab.until(f"plot => ({picked})(plot).length", plot) for plot in ("sky", "tree", "velocity_diagram")]
    assert counts[0] == counts[1] == counts[2] > 10
    shades = tab.changes("sky", "stars", "shade", lambda: tab.click("Exclude selected"))
    assert shades.count(3) == counts[0]


def test_the_address_restores_the_page_and_tabs_are_independent(open_tab, url):
    first, bystander = (
        open_tab(f"{url}?page=posterior&source=sim:leo_2"),
        open_tab(f"{url}?page=posterior&source=sim:leo_2"),
    )
    untouched = bystander.column("mass_band", "median")
    first.changes("mass_band", "median", "y", lambda: first.choose("gravity", "NFW"))
    band = first.changes("mass_band", "median", "y", lambda: first.press("prior_beta"))
    first.until("() => location.search.includes('prior_beta')")
    assert open_tab(first.page.url).column("mass_band", "median") == band
    assert bystander.column("mass_band", "median") == untouched


def test_sweep_methods_compare_and_dark(open_tab, url):
    tab = open_tab(f"{url}?source=sim:leo_2")
    tab.changes("tree", "thresholds", "y", lambda: tab.click("▶ Sweep m"))
    tab.changes("tree", "thresholds", "y", lambda: None)
    tab.click("Methods")
    tab.changes("cuts", "stars", "y", lambda: tab.press("foreground_fraction"))
    tab.click("Compare")
    assert len(tab.column("m300", "members")) == 8
    tab.changes("m300", "members", "y", lambda: tab.type("star_mass_msun typed", "3e6"))
    tab.element("dark", "input").press("Space")
    tab.until("() => named('m300').background_fill_color == '#1e242c'")


def test_a_planted_object_is_found_and_mocks_fill_their_histograms(open_tab, url):
    tab = open_tab(f"{url}?page=substructure&source=sim:ursa_minor&paper_objects=false&n_mocks=60")
    tab.text("statistics text", "no detection")
    tab.until("() => viewOf('centre')?.has_finished()")
    tab.page.mouse.click(*tab.pixel("centre", 50, 0))
    tab.text("statistics text", "strong evidence")
    tab.changes("marginals", "posterior", "y", lambda: tab.press("search_sigma_secondary_kms", times=3))
    tab.click("Check with nautilus")
    tab.text("statistics text", "nautilus is exploring")
    tab.click("Stop")
    tab.text("statistics text", "stopped")
    tab.click("Maps")
    tab.until("() => named('sigma_map')")
    tab.click("Mocks")
    tab.click("Null mocks")
    assert "&gt;98.3%" in tab.text("confidence text", "done")
    assert max(tab.column("mocks_ln_bayes", "null")) > 5


def test_upload_mend_columns_hover_download_and_reopen(open_tab, url, tmp_path):
    stars, markup = de.simulate("leo_1", 4), "<img src=x onerror=alert(1)>"
    names = [f"{markup}{k}" for k in range(len(stars))]
    Table(
        {"id": names, "ra": stars.ra_deg, "dec": stars.dec_deg, "speed": stars.v_kms, "v_err": stars.v_err_kms}
    ).write(tmp_path / "mine.csv")
    (tmp_path / "damaged.json").write_text('{"format": ')
    tab = open_tab(f"{url}?page=data")
    tab.element("upload", "input").set_input_files(tmp_path / "mine.csv")
    tab.text("banner", "No column was recognised for: Velocity")
    assert "Fornax" in tab.text("catalogue text")
    tab.choose("column v", f"speed: {str(stars.v_kms[0])[:16]}")
    tab.click("Read with these choices")
    tab.text("catalogue text", "recognised by their position as Leo I")
    tab.page.get_by_text(names[0], exact=True).wait_for()
    tab.element("upload", "input").set_input_files(tmp_path / "damaged.json")
    tab.text("banner", "damaged")

    tab.click("Membership")
    shades = tab.changes("sky", "stars", "shade", lambda: tab.type("star_mass_msun typed", "2e4"))
    tab.page.mouse.move(*tab.pixel("sky", stars.offsets_pc[0][0], stars.offsets_pc[1][0]), steps=3)
    tab.page.get_by_text(markup).first.wait_for()
    assert tab.page.locator("img").count() == 0
    with tab.page.expect_download() as download:
        tab.click("Download")
    download.value.save_as(tmp_path / "analysis.zip")
    results = json.loads(zipfile.ZipFile(tmp_path / "analysis.zip").read("results.json"))
    assert results["members"]["n_members"] == shades.count(1)

    later = open_tab(f"{url}?page=data")
    later.element("upload", "input").set_input_files(tmp_path / "analysis.zip")
    later.text("catalogue text", "Leo I")
    later.click("Membership")
    assert later.column("sky", "stars", "shade") == shades
