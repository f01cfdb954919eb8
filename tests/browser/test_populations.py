def test_the_page_finds_two_populations_and_its_cut_moves(url, open_tab):
    tab = open_tab(url + "?source=sim:sculptor", "Mass", "Populations")
    assert "no mass slope" in tab.text("answer", "no mass slope")
    tab.click("Simulate two, in a core")
    assert "Γ = " in tab.text("answer", "Two populations (ln B")
    tab.settle()
    assert len(tab.column("population_density", "median")) > 10

    mixture = tab.column("two_masses", "rich")
    tab.changes("two_masses", "cut", "y", lambda: tab.press("metallicity_cut", times=10))
    assert tab.column("two_masses", "rich") == mixture
