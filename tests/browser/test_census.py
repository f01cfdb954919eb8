"""The census in a browser: several uploads, the controls, and a click."""

import dsph_explorer as de
from dsph_explorer.export.simulated import simulated_table


def test_several_files_join_the_census_and_a_click_opens_one(url, open_tab, tmp_path):
    paths = [tmp_path / name for name in ("a.csv", "b.csv", "bad.csv")]
    for key, path in zip(("reticulum_2", "leo_2"), paths, strict=False):
        simulated_table(de.simulate(key, 2)).write(path)
    paths[2].write_text("no,stars\n")
    tab = open_tab(url + "?source=sim:bootes_1", "Census")
    tab.upload(*paths)
    assert "bad.csv" in tab.text("banner", "2 of 3 files")
    assert "Leo II (simulated)" in tab.text("census_table", "Reticulum II (simulated)")
    tab.settle()
    before = tab.column("census_plot", "mond")
    after = tab.changes("census_plot", "mond", "y", lambda: tab.press("census_mass_to_light", "End"))
    assert all(new > old for new, old in zip(after, before, strict=True))
    tab.changes("census_plot", "simulated", "y", lambda: tab.choose("census_quantity", "M/L"))
    tab.settle()
    x, y = min(zip(*(tab.column("census_plot", "simulated", key) for key in "xy"), strict=True))
    tab.page.mouse.click(*tab.pixel("census_plot", x, y))
    tab.page.wait_for_url(lambda address: "page=discovery" in address)
    assert "reticulum" in tab.value("source").lower()
    tab.go("Census", "The paper's five")
    assert "times in light" in tab.text("answer", "These 6 galaxies")
