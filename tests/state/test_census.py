"""The census page shows what the other pages show."""

import numpy as np
import pytest

import dsph_explorer as de
from dsph_explorer.views.index import VIEWS, all_pages


@pytest.fixture(scope="module")
def explorer():
    made = de.simulate("grus_2", 1, sigma_kms=0.2)
    explorer = de.Explorer("sim:reticulum_2", page="compare")
    explorer.load(de.Catalog(made.ra_deg, made.dec_deg, made.v_kms, made.v_err_kms, made.galaxy), "own:faint")
    explorer.load(de.Catalog([40, 40.1], [-34.5, -34.4], [1, 2], [1, 1], de.GALAXIES["fornax"]), "own:two")
    return explorer


@pytest.mark.parametrize("quantity", ["sigma", "half_light_mass", "mass_to_light"])
def test_kinds_are_told_apart_and_limits_are_limits(explorer, quantity):
    explorer.update(source="sim:reticulum_2", census_quantity=quantity, census_against="half_light_pc")
    layers, members = VIEWS["census_plot"].draw(explorer.snapshot()).layers, explorer.members
    own = {"sigma": members.dispersion_kms, "half_light_mass": members.half_light_mass_msun}
    assert layers["simulated"].y.tolist() == [own.get(quantity, members.mass_to_light).value]
    assert (layers["measured"].names, layers["measured limits"].names) == ([], ["Grus II (measured)"])
    assert layers["measured limits"].marker == "inverted_triangle"
    assert (len(layers["published"].x), len(layers["published limits"].x), len(layers["mond"].x)) == (43, 9, 52)


def test_j_and_the_table_are_those_of_the_posterior_page(explorer):
    explorer.update(source="sim:reticulum_2")
    snapshot, expected = explorer.snapshot(), explorer.fit.estimates["log10_j"].value
    assert np.log10(VIEWS["census_j"].draw(snapshot).layers["simulated"].y[0]) == pytest.approx(expected)
    table = VIEWS["census_table"].draw(snapshot)
    assert [row[0] for row in table.rows] == ["Reticulum II (simulated)", "Grus II"]
    assert [cell.startswith("<") for cell in table.rows[1][2:]] == [True, True, False, True, True, True]
    assert "Too few stars" in table.warnings[0]
    assert all_pages()["compare"].results["census"](snapshot)["log10_j"][0] == expected


def test_a_click_opens_the_users_stars_or_else_a_simulation(explorer):
    for layer, name, source in [
        ("measured limits", "Grus II", "own:faint"),
        ("published", "Crater II", "sim:crater_2"),
    ]:
        explorer.update(source="sim:reticulum_2", page="compare", census_quantity="sigma")
        points = VIEWS["census_plot"].draw(explorer.snapshot()).layers[layer]
        (row,) = (row for row, text in enumerate(points.names) if text.startswith(name))
        VIEWS["census_plot"].on_click(explorer, 9, 45)
        assert explorer.page == "compare"
        VIEWS["census_plot"].on_click(explorer, points.x[row], points.y[row])
        assert (explorer.source, explorer.page) == (source, "discovery")


def test_the_papers_five_stay():
    snapshot = de.Explorer("sim:leo_1", simulated_stars=300).snapshot()
    assert [row[0] for row in VIEWS["census"].draw(snapshot).rows] == [
        "Leo I*",
        "Carina*",
        "Fornax*",
        "Sculptor*",
        "Sextans*",
    ]
    assert "5 galaxies (5 simulated)" in all_pages()["paper_census"].answer(snapshot)
