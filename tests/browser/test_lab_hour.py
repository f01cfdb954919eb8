"""A student's lab, from their link to the download that they hand in and reopen."""

import json
import time
import zipfile

import psutil
import pytest
from driving import free_port, panel_serve

import dsph_explorer as de


def test_a_student_weighs_a_mystery_galaxy_and_comes_back_to_it(open_tab, url, tmp_path):
    tab = open_tab(f"{url}?source=mystery&seed=17&n_mocks=10")
    tab.changes("tree", "thresholds", "y", lambda: tab.type("star_mass_msun typed", "1e4"))
    tab.changes("tree", "thresholds", "y", lambda: tab.type("star_mass_msun typed", ""))

    tab.go("Members", "Methods")
    assert "Purity" not in tab.text("methods", "Caustics")
    tab.go("Mass", "Sliders")
    tab.click("Pin curves")
    pinned = tab.column("jeans", "pinned halo")
    assert tab.changes("jeans", "halo", "y", lambda: tab.type("beta typed", "-0,5")) != pinned
    assert tab.changes("jeans", "halo", "y", lambda: tab.click("Reset")) == pinned

    tab.go("Substructure", "Mocks")
    tab.click("Null mocks")
    tab.text("confidence", "done")
    tab.until("() => location.search.includes('significance')")
    tab.page.reload()
    tab.text("confidence", "done")

    tab.go("Mass", "Posterior")
    tab.settle()
    band = tab.column("mass_band", "median")
    archive = zipfile.ZipFile(tab.download(lambda: tab.click("Download"), tmp_path / "hand_in.zip"))
    expected = de.fit_jeans(de.find_members(de.mystery_galaxy(17))).to_dict()["m300_msun"]
    assert json.loads(archive.read("results.json"))["posterior"]["m300_msun"] == pytest.approx(expected)
    assert tab.text("answer").strip() in archive.read("answers.txt").decode()
    assert "figures/mocks_ln_bayes.pdf" in archive.namelist()

    later = open_tab(url, "Data")
    later.upload(tmp_path / "hand_in.zip")
    later.text("catalogue", "Mystery 17")
    later.go("Mass", "Posterior")
    later.settle()
    assert later.column("mass_band", "median") == band


def test_a_long_job_leaves_others_free_and_ends_with_its_tab(open_tab):
    port = free_port()
    options = ["--unused-session-lifetime", 5000, "--check-unused-sessions", 1000]
    with panel_serve("dsph_explorer/serve.py", port, *options) as server:
        url, process = f"http://localhost:{port}/serve?source=sim:leo_2", psutil.Process(server.pid)
        busy, other = open_tab(f"{url}&n_mocks=20000", "Substructure", "Mocks"), open_tab(url)
        busy.click("Null mocks")
        busy.column("mocks_ln_bayes", "null")
        other.changes("tree", "thresholds", "y", lambda: other.press("star_mass_msun", times=3))
        assert process.children()
        busy.page.context.close()
        deadline = time.monotonic() + 40
        while process.children() and time.monotonic() < deadline:
            time.sleep(0.1)
        assert not process.children()
