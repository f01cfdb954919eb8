"""The Substructure pages, reached by their tabs."""


def test_the_papers_null_is_fooled_by_a_gradient_and_the_link_leads_back(open_tab, url):
    tab = open_tab(f"{url}?source=sim:ursa_minor&paper_objects=false&simulated_gradient_kms_kpc=20", "Substructure")
    assert tab.text("answer", "velocity gradient").startswith("No evidence for an object")
    tab.choose("search_null", "The paper's: one Gaussian")
    assert "Strong evidence" in tab.text("answer", "A realistic galaxy gives")
    tab.click("Use that null")
    tab.text("answer", "No evidence for an object")


def test_objects_has_nothing_until_a_click_places_a_box(open_tab, url):
    tab = open_tab(f"{url}?source=sim:ursa_minor&paper_objects=false", "Substructure", "Objects")
    tab.text("answer", "No object was found")
    assert "M/L" not in tab.text("nature", "none to describe")
    tab.settle()
    tab.page.mouse.click(*tab.pixel("pair", 200, -50))
    tab.text("answer", "You placed box 1")
    tab.text("pair_table", "your box")
    tab.click("Remove my boxes")
    tab.text("pair_table", "none to describe")


def test_mocks_finish_and_are_dropped_with_the_search_that_they_tested(open_tab, url):
    tab = open_tab(f"{url}?source=sim:ursa_minor&n_mocks=20", "Substructure", "Mocks")
    tab.click("Null mocks")
    assert ">95%" in tab.text("answer", "0 of 20 null mocks")
    tab.choose("shape", "King")
    assert "%" not in tab.text("confidence", "for other settings")
