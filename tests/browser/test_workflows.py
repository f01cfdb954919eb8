"""A student's lab hour, and a researcher's way from a new table to a paper, step by step in a browser."""

import json
import time
import zipfile

import numpy as np
import psutil
import pytest
from astropy.table import Table, vstack
from driving import free_port, panel_serve

import dsph_explorer as de
from dsph_explorer.cli import main
from dsph_explorer.data.simulation import mystery_answers


@pytest.fixture(scope="module")
def server(browser):
    port = free_port()
    options = ["--unused-session-lifetime", 5000, "--check-unused-sessions", 1000]
    with panel_serve("dsph_explorer/serve.py", port, *options) as process:
        yield f"http://localhost:{port}/serve", psutil.Process(process.pid)


def shows(tab, text):
    tab.page.get_by_text(text).first.wait_for()


def download(tab, path):
    with tab.page.expect_download(timeout=90_000) as started:
        tab.click("Download")
    started.value.save_as(path)
    return zipfile.ZipFile(path)


def test_a_student_weighs_a_mystery_galaxy_and_comes_back_to_it(open_tab, server, tmp_path):
    tab, key = open_tab(f"{server[0]}?source=mystery&seed=17"), mystery_answers(17)
    for mass, verdict in (("10", "m is too small"), ("1e10", "m is too large")):
        tab.type("star_mass_msun typed", mass)
        shows(tab, verdict)
    tab.changes("tree", "thresholds", "y", lambda: tab.type("star_mass_msun typed", ""))

    tab.click("Methods")
    assert "Purity" not in tab.text("methods text", "Caustics")
    tab.element("reveal", "input").press("Space")
    assert f"{int(key['members']):,}" in tab.text("methods text", "The truth")

    tab.click("Mass")
    tab.click("Pin curves")
    tab.column("jeans", "pinned halo")
    for name in ("beta", "rho_msun_pc3", "radius_pc"):
        tab.changes("jeans", "halo", "y", lambda name=name: tab.type(f"{name} typed", key[name]))
    np.testing.assert_allclose(tab.column("jeans", "halo"), tab.column("jeans", "truth"), rtol=0.01)

    tab.click("Substructure")
    tab.text("statistics text", "no detection")
    tab.click("Plant at the centre")
    tab.text("statistics text", "strong evidence")
    tab.click("Unplant")
    tab.text("statistics text", "no detection")

    tab.click("Posterior")
    band = tab.column("mass_band", "median")
    results = json.loads(download(tab, tmp_path / "hand_in.zip").read("results.json"))
    assert results["posterior"]["m300_msun"] == de.fit_jeans(de.find_members(de.mystery_galaxy(17))).m300_msun

    later = open_tab(f"{server[0]}?page=data")
    later.element("upload", "input").set_input_files(tmp_path / "hand_in.zip")
    later.text("catalogue text", "Mystery 17")
    later.click("Posterior")
    assert later.column("mass_band", "median") == band


def test_a_researcher_goes_from_repeat_spectra_to_a_referees_rerun(open_tab, server, tmp_path):
    stars, rng = de.simulate("leo_1", 6), np.random.default_rng(0)
    first = Table({"Target": stars.ids, "RA": stars.ra_deg, "Dec": stars.dec_deg, "HV": stars.v_kms})
    first["e_HV"] = stars.v_err_kms
    again = first[:40].copy()
    again["HV"] += np.where(np.arange(40) < 2, 90, rng.normal(0, 0.1, 40))
    again["e_HV"][-1] = np.nan
    vstack([first, again]).write(tmp_path / "spectra.fits")

    tab = open_tab(f"{server[0]}?page=data&n_mocks=20")
    tab.element("upload", "input").set_input_files(tmp_path / "spectra.fits")
    tab.text("catalogue text", "426 spectra were merged into 387 stars, of which 2 vary")
    assert "row 427" in tab.text("dropped text", "no readable velocity error")
    for name, text in {"distance_kpc": "250", "error_floor_kms": "0,5", "sources": "our own RR Lyrae"}.items():
        tab.type(name, text)
    tab.click("Read with these choices")
    tab.text("catalogue text", "distance_kpc (our own RR Lyrae)")

    tab.click("Membership")
    tab.click("Select likely binaries")
    shows(tab, "star sim-2")
    tab.changes("sky", "stars", "shade", lambda: tab.click("Exclude selected"))
    tab.type("find", "nobody")
    tab.text("banner", "has the ID")
    tab.type("find", "sim-100")
    shows(tab, f"{stars.v_kms[99]:.1f} ±")
    assert tab.changes("sky", "stars", "shade", lambda: tab.click("Exclude selected")).count(3) == 3
    tab.changes("profile", "corrected", "y", lambda: tab.choose("method", "Mixture model"))
    assert len(tab.changes("profile", "corrected", "y", lambda: tab.type("bins typed", "6"))) == 6

    tab.click("Posterior")
    band = tab.changes("mass_band", "median", "y", lambda: tab.type("prior_beta typed", "-1 to 0.5"))
    reseeded = tab.changes("mass_band", "median", "y", lambda: tab.type("sampler_seed typed", "7"))
    np.testing.assert_allclose(reseeded, band, rtol=0.15)
    tab.click("Substructure")
    tab.click("Mocks")
    tab.click("Null mocks")
    tab.text("confidence text", "done")

    archive = download(tab, tmp_path / "paper.zip")
    assert "our own RR Lyrae" in archive.read("citations.txt").decode()
    assert json.loads(archive.read("settings.json"))["seeds"]["samplers"] == 7
    members = Table.read(archive.read("members.ecsv").decode(), format="ascii.ecsv")
    assert members["Target"][members["is_excluded"]].tolist() == ["sim-1", "sim-2", "sim-100"]
    main(["run", str(tmp_path / "paper.zip"), "--output", str(tmp_path / "rerun.json")])
    assert json.loads((tmp_path / "rerun.json").read_text()) == json.loads(archive.read("results.json"))


def test_a_long_job_leaves_others_free_and_ends_with_its_tab(open_tab, server):
    url, process = server
    busy, other = open_tab(f"{url}?page=substructure&source=sim:ursa_minor"), open_tab(f"{url}?source=sim:leo_2")
    busy.click("Check with nautilus")
    busy.text("statistics text", "nautilus is exploring")
    assert other.changes("tree", "thresholds", "y", lambda: other.press("star_mass_msun"))
    assert process.children()
    busy.page.context.close()
    for _ in range(300):
        if not process.children():
            break
        time.sleep(0.1)
    assert not process.children()
