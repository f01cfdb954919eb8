"""The Mass page in a browser."""

import numpy as np

import dsph_explorer as de
from dsph_explorer.analysis.mass.kurtosis import kurtosis_profile


def test_beta_moves_the_kurtosis_and_the_button_finds_the_best_fit(url, open_tab):
    tab, explorer = open_tab(url + "?source=sim:sculptor", "Mass"), de.Explorer("sculptor", beta=-1)
    tab.type("beta", "-1")
    tab.settle()
    radius_pc = explorer.snapshot().extent.curve_radii_pc
    np.testing.assert_allclose(tab.column("kurtosis", "halo"), explorer.halo_model.kurtosis(radius_pc), rtol=1e-5)
    np.testing.assert_allclose(tab.column("kurtosis", "data"), kurtosis_profile(explorer.members).kurtosis, rtol=1e-5)
    assert np.mean(tab.column("kurtosis", "twin, this β")) < np.mean(tab.column("kurtosis", "twin, β = 0"))
    tab.click("Jump to best fit")
    tab.text("answer", f"χ² = {de.fit_jeans(explorer.members, binned=True).chi2:.1f};")
