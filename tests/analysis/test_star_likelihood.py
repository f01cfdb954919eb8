"""The tabulated likelihood against sums over stars, and its velocity distributions against quadrature."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.integrate import simpson
from scipy.special import logsumexp

import dsph_explorer as de
from dsph_explorer.analysis.mass.near_plummer import NearPlummer
from dsph_explorer.analysis.mass.shapes import velocity_density
from dsph_explorer.analysis.mass.table import ShapeTable
from dsph_explorer.analysis.mass.velocities import across_the_sky, line_of_sight
from dsph_explorer.data import sky
from dsph_explorer.units import KMS_PER_MASYR_KPC


@pytest.mark.parametrize("kurtosis", [2.0, 2.7, 3.0, 3.01, 4.2, 5.9])
@pytest.mark.parametrize("err_kms", [0.0, 4.0, 40.0])
def test_the_distribution_has_its_moments(kurtosis, err_kms):
    v = np.linspace(-400, 400, 16001)
    moments = [simpson(v**power * velocity_density(v, 7.0, kurtosis, err_kms), x=v) for power in (0, 2, 4)]
    fourth = kurtosis * 7**4 + 6 * 49 * err_kms**2 + 3 * err_kms**4
    assert moments == pytest.approx([1, 49 + err_kms**2, fourth], rel=1e-5)


def summed_over_stars(velocities, sigma_kms, kurtosis):
    total, grid = 0.0, np.linspace(0, 1, 201)
    for star, (sigma, shape) in enumerate(zip(sigma_kms, kurtosis.clip(2, 5.9), strict=True)):
        errors, interlopers = np.sqrt(velocities.variance_kms2[:, star]), velocities.interlopers_per_kms[star]
        density = velocities.share[:, star] @ velocity_density(velocities.offset_kms[:, star], sigma, shape, errors)
        passing = 1
        if np.isfinite(cut := velocities.cut_kms[star]):
            passing = 2 * simpson(velocity_density(cut * grid, sigma, shape, errors[0]) + interlopers, x=cut * grid)
        total += velocities.weight[star] * np.log((density + interlopers) / passing)
        total += velocities.mean_share[star] * np.log(np.hypot(sigma, errors[0]))
    return total


@pytest.mark.parametrize(
    ("method", "tracer"), [("mixture", "plummer"), ("caustic", "exponential"), ("clip", "king"), ("mixture", "sersic")]
)
def test_the_table_is_the_sum_over_stars(method, tracer):
    members = de.find_members(de.simulate("sculptor", 2, n_stars=500, binary_fraction=0.5, n_epochs=2), method)
    fit, radius_pc = de.fit_jeans(members, tracer=tracer), members.sample.radius_pc
    draws = {name: fit.draws[name][::500] for name in fit.space.priors}
    at_nodes, at_stars = (fit.space.moments(radii, draws) for radii in (fit.tables.radius_pc, radius_pc))
    tabulated = fit.tables.line_of_sight(at_nodes.sigma_kms[0], at_nodes.kurtosis[0])[:, -1]
    velocities = line_of_sight(members, len(fit.tables.ln_draw_evidences))[-1]
    direct = [summed_over_stars(velocities, *model) for model in zip(*np.array(at_stars)[:, 0], strict=True)]
    np.testing.assert_allclose(tabulated, direct, atol=0.15)
    np.testing.assert_allclose(tabulated - tabulated.mean(), direct - np.mean(direct), atol=0.06)


def best_shape(members):
    """The one σ and κ that fit all the stars best."""
    sigma, kurtosis = (axis.reshape(-1, 1) for axis in np.meshgrid(np.arange(5, 15, 0.03), np.arange(2, 5.9, 0.03)))
    table = ShapeTable.build(line_of_sight(members, 1), np.ones((1, len(members.sample.rows))), 8.0)
    best = table(sigma, kurtosis).argmax()
    return sigma[best, 0], kurtosis[best, 0]


@pytest.mark.parametrize("how", ["clip", "yes or no", "probabilities"])
def test_cuts_and_flags_do_not_spoil_the_shape(how):
    rng, count = np.random.default_rng(1), 40_000
    # A Gaussian plus a Laplace variable with half the variance: σ = 8 and κ = 3.75.
    v_kms = 8 * (rng.normal(0, 0.5**0.5, count) + rng.laplace(0, 0.5, count)) + rng.normal(0, 2, count)
    flag = 1.0 * (np.abs(v_kms) < 22)
    if how == "probabilities":
        v_kms[: count // 5] = rng.uniform(-100, 100, count // 5)
        odds = 4 * velocity_density(v_kms, 7.6, 3.0, 2.0) * 200
        flag = odds / (1 + odds)
    galaxy = de.get_galaxy("sculptor")
    ra, dec = sky.from_tangent_plane(*rng.normal(0, 0.002, (2, count)), galaxy.ra_deg, galaxy.dec_deg)
    stars = de.Catalog(ra, dec, v_kms + 111, np.full(count, 2.0), galaxy, p_member=flag)
    sigma, kurtosis = best_shape(de.find_members(stars, "clip" if how == "clip" else "flag"))
    assert sigma == pytest.approx(8, rel=0.03)
    assert kurtosis == pytest.approx(3.75, abs=0.3)


def test_draws_of_the_foreground_and_binaries_widen_the_likelihood_without_moving_it():
    members = de.find_members(de.simulate("segue_1", 3, sigma_kms=3))
    tables = de.fit_jeans(members).tables
    assert np.ptp(tables.line_of_sight.constants) > 0.1
    # With one σ and a Gaussian, the joint model's own posterior is the reference.
    sigma = np.linspace(0.05, 12, 400)
    flat = np.ones((1, len(sigma), len(tables.radius_pc)))
    ln_weights = tables(sigma[:, None] * flat, 3 * flat) + tables.ln_tilt(sigma[:, None] * flat[0]) - np.log(sigma)
    limits = np.interp([0.1587, 0.5, 0.8413], np.cumsum(np.exp(ln_weights - logsumexp(ln_weights))), sigma)
    low, high = members.sigma_interval_kms
    np.testing.assert_allclose(limits, [low, members.sigma_kms, high], atol=0.15 * (high - low))


def test_perspective_is_taken_out_of_proper_motions():
    rng, galaxy = np.random.default_rng(0), replace(de.get_galaxy("ursa_minor"), distance_kpc=20.0)
    ra, dec = sky.from_tangent_plane(*rng.normal(0, 0.02, (2, 3000)), galaxy.ra_deg, galaxy.dec_deg)
    away, step = sky.unit_vectors(ra, dec), 1e-6
    east = (sky.unit_vectors(ra + step, dec) - away) / np.radians(step) / np.cos(np.radians(dec))[:, None]
    north = np.cross(away, east)
    tangent = np.cross(away, sky.unit_vectors(galaxy.ra_deg, galaxy.dec_deg))
    velocity = np.array([150.0, -200, 250]) + rng.normal(0, 3, away.shape)
    velocity += rng.normal(0, 4, (3000, 1)) * tangent / np.linalg.norm(tangent, axis=1, keepdims=True)
    pm = {
        f"pm_{name}_masyr": (velocity * axis).sum(axis=1) / (20 * KMS_PER_MASYR_KPC)
        for name, axis in (("ra", east), ("dec", north))
    }
    errors = dict.fromkeys(("pm_ra_err_masyr", "pm_dec_err_masyr"), np.full(3000, 1e-3))
    stars = de.Catalog(ra, dec, (velocity * away).sum(axis=1), np.full(3000, 0.1), galaxy, **pm, **errors)
    radial, tangential = across_the_sky(de.find_members(stars, "all"))[1]
    assert (radial.offset_kms.std(), tangential.offset_kms.std()) == pytest.approx((3, 5), rel=0.04)


@pytest.mark.parametrize("falloff", [4.5, 5, 6.5])
def test_the_default_light_profile_is_a_double_power_law(falloff):
    ours, general, radii = NearPlummer(200, falloff), de.DoublePowerLaw(200, 0, falloff), np.array([30.0, 300, 900])
    assert ours.half_light_pc == pytest.approx(general.half_light_pc, rel=1e-3)
    assert ours.half_light_3d_pc == pytest.approx(general.half_light_3d_pc, rel=1e-4)
    np.testing.assert_allclose(ours.surface_density(radii), general.surface_density(radii), rtol=1e-4)
    np.testing.assert_allclose(ours.unit_density(radii / 200), general.unit_density(radii / 200))
