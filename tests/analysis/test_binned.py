"""Profiles in rings, and the χ² fits to them."""

from dataclasses import replace

import numpy as np
import pytest

import dsph_explorer as de
from dsph_explorer.analysis.dispersion import recipe_profile
from dsph_explorer.analysis.mass.kurtosis import kurtosis_profile
from dsph_explorer.data.recipes import serra_recipe
from dsph_explorer.models.twin import matched_model


@pytest.fixture(scope="module")
def members():
    return de.find_members(de.simulate("sculptor", 2), star_mass_msun=55e4)


def test_a_recipe_sets_the_centre_distance_rings_and_errors(members):
    stars = members.stars
    recipe = replace(serra_recipe(stars.galaxy), distance_kpc=120, bin_pc=80, bins=5, sigma_err_kms=0.4)
    profile = recipe_profile(members, recipe)
    radius_pc, offset_kms = (
        recipe.radius_pc(stars)[members.is_member],
        stars.v_kms[members.is_member] - members.v_sys_kms,
    )
    expected = [np.sqrt(np.mean(offset_kms[radius_pc // 80 == ring] ** 2)) for ring in range(5)]
    np.testing.assert_allclose(profile.sigma_kms, expected)
    np.testing.assert_allclose(profile.radius_pc, [40, 120, 200, 280, 360])
    np.testing.assert_allclose(profile.residuals(profile.sigma_kms - 0.8), 2)


def test_a_fit_as_published_takes_everything_from_the_recipe(members):
    recipe, fit = serra_recipe(members.stars.galaxy), de.fit_jeans(members, "mond", as_published=True)
    assert fit.model.tracer.radius_pc == recipe.tracer.radius_pc
    assert fit.model.tracer.mass_msun == pytest.approx(fit.mass_to_light * recipe.luminosity_lsun)
    assert fit.model.gravity.galactocentric_kpc == recipe.galactocentric_kpc
    assert (fit.model.anisotropy.delta, fit.model.anisotropy.radius_pc) == recipe.mond_beta_rise
    assert len(fit.profile.radius_pc) == recipe.bins


@pytest.mark.parametrize("bins", [0, 2.5, 1000, "many"])
@pytest.mark.parametrize("as_published", [False, True])
def test_impossible_numbers_of_bins_are_refused(members, bins, as_published):
    with pytest.raises(de.InputError, match="bins"):
        de.dispersion_profile(members, as_published, bins=bins)


@pytest.mark.parametrize("options", [{"gravity": "flexible"}, {"anisotropy": "general"}, {"tracer": "king"}], ids=str)
def test_any_components_fit_bins_and_report_the_model_that_gives_their_chi2(members, options):
    fit = de.fit_jeans(members, binned=True, **options)
    assert (fit.profile.residuals(fit.model.sigma_los(fit.profile.radius_pc)) ** 2).sum() == pytest.approx(
        fit.chi2, 1e-3
    )
    low, _, high = fit.intervals["half_light_mass_msun"]
    assert 0.7 * low < members.stars.truth.model.half_light_mass_msun < 1.3 * high


def test_the_kurtosis_profile_follows_the_orbits_through_foreground_and_errors():
    pulls, means = [], []
    for anisotropy in (de.Anisotropy(-0.5), de.Anisotropy(0, 1, 250)):
        model = de.JeansModel(de.DoublePowerLaw(250), de.NFW(0.064, 1000), anisotropy)
        stars = de.simulate("sculptor", 1, model=model, n_stars=8000, foreground_fraction=0.2, unbound_fraction=0)
        profile = kurtosis_profile(de.find_members(stars))
        # The outermost ring spans too wide a range of σ and κ to be compared with one radius.
        miss = profile.kurtosis - model.kurtosis(profile.radius_pc)
        pulls += list((2 * miss / (profile.high - profile.low))[:-1])
        means.append(profile.kurtosis[3:].mean())
    assert np.sqrt(np.mean(np.square(pulls))) < 1.6
    assert means[0] < 3 < 3.4 < means[1]


def test_twins_share_a_dispersion_profile_but_neither_a_kurtosis_nor_a_central_mass():
    model, radii = de.JeansModel(de.Plummer(300, 1e6), de.Cored(0.2, 400)), np.linspace(60, 900, 20)
    twin = matched_model(model.tracer, de.Anisotropy(-1), radii, model.sigma_los(radii), np.ones(20))
    np.testing.assert_allclose(twin.sigma_los(radii), model.sigma_los(radii), rtol=0.02)
    assert (twin.kurtosis(radii[2:]) < model.kurtosis(radii[2:]) - 0.3).all()
    assert twin.dynamical_mass(100) > 3 * model.dynamical_mass(100)
    assert twin.half_light_mass_msun == pytest.approx(model.half_light_mass_msun, rel=0.15)
