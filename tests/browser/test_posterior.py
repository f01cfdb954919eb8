"""The pages of the star-by-star fit in a browser."""

import numpy as np

import dsph_explorer as de


def test_a_prior_moves_the_bands_and_mond_gets_its_verdict(url, open_tab):
    tab = open_tab(url + "?source=sim:draco&reveal=true", "Mass", "Posterior")
    tab.text("answer", "members by the joint model")
    assert len(tab.column("density_band", "truth"))
    tab.type("prior_inner_slope typed", "1 to 1.5")
    tab.settle()
    fit = de.Explorer("draco", prior_inner_slope=(1, 1.5)).fit
    tab.text("intervals", fit.text("rho150_msun_pc3"))
    radius_pc = tab.column("slope_band", "median", "x")
    np.testing.assert_allclose(tab.column("slope_band", "median"), fit.slope_band(radius_pc)[2], rtol=1e-4)
    tab.go("Mass", "Dark matter or MOND")
    tab.text("answer", "MOND is disfavoured")
