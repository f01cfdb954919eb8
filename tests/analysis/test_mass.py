from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.optimize import differential_evolution
from scipy.special import erf, logsumexp
from scipy.stats import norm

import dsph_explorer as de
from dsph_explorer.analysis.mass.binned import ChiSquared
from dsph_explorer.analysis.mass.fit import model_space
from dsph_explorer.analysis.mass.unbinned import StarLikelihood
from dsph_explorer.data import sky
from dsph_explorer.data.published import SERRA_GALAXIES
from dsph_explorer.inference.priors import from_unit_cube
from dsph_explorer.models.annihilation import CM_PER_PC, GEV_PER_MSUN, j_and_d_factors
from dsph_explorer.models.gravity import GRAVITIES


@pytest.fixture(scope="module")
def members():
    return de.find_members(de.simulate("sculptor", 2))


@pytest.mark.parametrize("key", SERRA_GALAXIES)
def test_as_published_refits(real, key):
    paper = SERRA_GALAXIES[key]
    found = de.find_members(real(key), star_mass_msun=paper.star_masses_msun[1])
    halo, mond = de.fit_jeans(found, as_published=True), de.fit_jeans(found, "mond", as_published=True)
    assert halo.m300_msun == pytest.approx(paper.m300_msun, rel=0.25)
    assert mond.mass_to_light == pytest.approx(paper.mond_mass_to_light, rel=0.4)
    assert (halo.delta_chi2, mond.delta_chi2, len(halo.profile.radius_pc)) == (3.5, 2.3, paper.bins)


@pytest.mark.parametrize("as_published", [False, True])
@pytest.mark.parametrize("gravity", ["cored", "nfw", "mond"])
def test_binned_fit_and_its_region_match_a_brute_search(members, gravity, as_published):
    fit = de.fit_jeans(members, gravity, as_published, binned=True)
    chi2, count = ChiSquared(fit.space, fit.profile), len(fit.space.priors)

    def cost(unit):
        return (chi2.residuals(unit.T) ** 2).sum(axis=1)

    search = differential_evolution(
        cost, count * [(0, 1)], vectorized=True, updating="deferred", polish=False, tol=1e-5, rng=0
    )
    assert fit.chi2 == pytest.approx(search.fun, abs=0.02)
    direct = (fit.profile.residuals(fit.model.sigma_los(fit.profile.radius_pc)) ** 2).sum()
    assert fit.chi2 == pytest.approx(direct, rel=1e-3)
    # A random walk that stays inside the region traces out its extremes.
    rng, walkers, visited = np.random.default_rng(0), np.tile(search.x, (200, 1)), []
    for _ in range(500):
        stride = rng.uniform(0, 0.7, (200, 1)) * (rng.permutation(walkers) - rng.permutation(walkers))
        trials = (walkers + stride + rng.normal(0, 0.001, walkers.shape)).clip(0, 1)
        walkers = np.where((cost(trials.T) < fit.chi2 + fit.delta_chi2)[:, None], trials, walkers)
        visited.append(walkers)
    samples = chi2.samples(np.vstack(visited))
    for name, values in (samples | {"m300_msun": fit.space.m300(samples)}).items():
        scale = (lambda x: x) if name == "beta" else np.log
        walked, stated = scale([values.min(), values.max()]), scale(np.array(fit.intervals[name][::2]))
        np.testing.assert_allclose(stated, walked, atol=0.08 * np.ptp(walked), err_msg=name)


def test_profiles_and_surfaces_touch_the_minimum_and_cross_at_the_limits(members):
    fit = de.fit_jeans(members, "mond", binned=True)
    values, chi2 = fit.chi2_profile("mass_to_light", 200)
    assert chi2.min() == pytest.approx(fit.chi2, abs=0.02)
    assert np.interp(fit.mass_to_light_interval, values, chi2) == pytest.approx(fit.chi2 + 2.3, abs=0.15)
    assert 0 <= fit.chi2_surface("mass_to_light", "beta")[2].min() - fit.chi2 + 1e-3 < 0.3


@pytest.mark.parametrize("tracer", ["plummer", "exponential", "king", "sersic"])
def test_tabulated_likelihood_is_the_sum_over_stars(members, tracer):
    fit, sample = de.fit_jeans(members, tracer=tracer), members.sample
    draws = {name: fit.draws[name][::200] for name in fit.space.priors}
    for k, tabulated in enumerate(StarLikelihood(sample, fit.space)(draws)):
        s = np.hypot(
            fit.space.model({name: values[k] for name, values in draws.items()}).sigma_los(sample.radius_pc),
            sample.err_kms,
        )
        passing = erf(sample.cut_kms / s / np.sqrt(2)) + 2 * sample.cut_kms * sample.interlopers_per_kms
        direct = (
            np.log((norm.pdf(sample.offset_kms, 0, s) + sample.interlopers_per_kms) / passing).sum() + np.log(s).mean()
        )
        assert tabulated == pytest.approx(direct, abs=0.02)


def test_live_posterior_matches_a_dense_grid(members):
    fit = de.fit_jeans(members, "nfw")
    axes = [(np.arange(n) + 0.5) / n for n in (420, 20, 20)]
    grid = from_unit_cube(fit.space.priors, np.reshape(np.meshgrid(*axes), (3, -1)))
    ln_likelihood = StarLikelihood(members.sample, fit.space)(grid)
    assert fit.ln_evidence == pytest.approx(logsumexp(ln_likelihood) - np.log(len(ln_likelihood)), abs=0.04)
    weights = np.exp(ln_likelihood - ln_likelihood.max())
    expected = np.quantile(fit.space.m300(grid), [0.1587, 0.5, 0.8413], weights=weights, method="inverted_cdf")
    np.testing.assert_allclose(fit.intervals["m300_msun"], expected, atol=0.05 * np.ptp(expected))


def test_live_posterior_matches_nautilus(members):
    options = {"n_live": 400, "n_networks": 0, "n_eff": 15000}
    fast, slow = (
        de.fit_jeans(members, "mond"),
        de.fit_jeans(members, "mond", engine="nautilus", sampler_options=options),
    )
    assert fast.ln_evidence == pytest.approx(slow.ln_evidence, abs=0.1)
    for name, (low, value, high) in slow.intervals.items():
        assert fast.intervals[name].value == pytest.approx(value, abs=0.05 * (high - low))


@pytest.mark.parametrize("key", ["sculptor", "carina", "leo_1"])
def test_another_machines_rounding_moves_no_printed_digit(key):
    stars = de.simulate(key, 1)
    fits = []
    for seed in range(4):
        noise = 1 + 1e-15 * np.random.default_rng(seed).normal(size=len(stars))
        found = de.find_members(replace(stars, v_kms=stars.v_kms * noise))
        fits.append([*de.fit_jeans(found, binned=True).intervals.values(), *de.fit_jeans(found).intervals.values()])
    np.testing.assert_allclose(fits[1:], 3 * fits[:1], rtol=1e-5)


def test_the_whole_default_chain_is_calibrated():
    ratios, covered = [], []
    for seed in range(200):
        stars = de.simulate(list(de.GALAXIES)[seed % 8], 5000 + seed, objects=())
        fit, truth = de.fit_jeans(de.find_members(stars)), stars.truth.model.m300_msun
        ratios.append(fit.m300_msun / truth)
        covered.append(fit.m300_interval_msun[0] < truth < fit.m300_interval_msun[1])
    assert [np.mean(ratios), np.median(ratios)] == pytest.approx([1, 1], abs=0.05)
    assert 0.6 <= np.mean(covered) <= 0.76


def fit_gaia_challenge(shared, count, axis, **options):
    """The mock seen along one of its axes."""
    table = np.loadtxt(next((shared / "data/gaia_challenge").glob(f"*_{count}_0_err.dat")))
    east, north = np.delete(table[:, :3], axis, axis=1).T / 100
    galaxy = de.Galaxy("custom", "Gaia Challenge", 10, 0, 100, np.degrees(0.1 / 100) * 60)
    stars = de.Catalog(*sky.from_tangent_plane(east, north, 10, 0), table[:, 3 + axis], np.full(count, 2.0), galaxy)
    return de.fit_jeans(de.find_members(stars, "all"), "nfw", anisotropy="osipkov_merritt", **options)


KNOWN_MISS = pytest.mark.xfail(reason="the 95% interval begins just above the truth; see docs/benchmarks.md")


@pytest.mark.parametrize(
    ("count", "axis"),
    [
        (1000, 0),
        (1000, 1),
        pytest.param(1000, 2, marks=KNOWN_MISS),
        pytest.param(10000, 0, marks=KNOWN_MISS),
        (10000, 1),
        (10000, 2),
    ],
)
def test_gaia_challenge(shared, count, axis):
    fit = fit_gaia_challenge(shared, count, axis)
    low, _, high = fit.interval("half_light_mass_msun", 0.95)
    assert low < de.NFW(0.064, 1000).enclosed_mass(fit.space.tracer.half_light_3d_pc) < high


def test_a_narrow_second_mode_is_not_lost(shared):
    halves = [fit_gaia_challenge(shared, 10000, 0, priors={"beta_radius_pc": p}) for p in ((20, 316), (316, 5000))]
    whole = logsumexp([fit.ln_evidence for fit in halves]) - np.log(2)
    for seed in range(6):
        assert fit_gaia_challenge(shared, 10000, 0, seed=seed).ln_evidence == pytest.approx(whole, abs=0.06)


@pytest.mark.parametrize(
    "halo", [de.NFW(0.03, 1000), de.Cored(1, 100), de.Zhao(0.05, 600, 1.2), de.Einasto(0.01, 800)], ids=repr
)
@pytest.mark.parametrize(("distance", "edge"), [(80e3, 2000), (80e3, 300), (20e3, 3000)])
def test_j_and_d_match_line_of_sight_quadrature(halo, distance, edge):
    def along_sight_lines(power):
        def ring(ln_b):
            b = np.exp(ln_b)
            column = (
                2 * quad(lambda x: halo.density(b * np.cosh(x)) ** power * b * np.cosh(x), 0, np.arccosh(edge / b))[0]
            )
            return 2 * np.pi * b**2 / (distance * np.sqrt(distance**2 - b**2)) * column

        total = quad(ring, np.log(1e-7), np.log(min(edge, distance * np.sin(np.radians(0.5)))))[0]
        return total * (GEV_PER_MSUN / CM_PER_PC**3) ** power * CM_PER_PC

    assert j_and_d_factors(halo, distance, edge) == pytest.approx(
        [along_sight_lines(2), along_sight_lines(1)], rel=1e-3
    )


@pytest.mark.parametrize("key", list(GRAVITIES))
def test_every_registered_model_fits_with_ordered_bands(members, key):
    fit, radii = de.fit_jeans(members, key), np.geomspace(30, 900, 5)
    assert fit.posterior.converged
    assert fit.intervals["half_light_mass_msun"].value == pytest.approx(fit.wolf_mass_msun, rel=0.25)
    for band in (fit.sigma_band(radii), fit.mass_band(radii), fit.density_band(radii)):
        assert (np.diff(band, axis=0) > 0).all()
    assert de.fit_jeans(members, key, binned=True).chi2 < 40


def test_a_users_own_halo_with_its_own_parameter(members):
    @dataclass(frozen=True)
    class Dehnen(de.Halo):
        slope: float = de.parameter("Slope", "", (0, 1.5), default=1.0, log=False)

        def shape_mass(self, y):
            return (y / (1 + y)) ** (3 - self.slope) / (3 - self.slope)

    fit = de.fit_jeans(members, Dehnen)
    assert "slope" in fit.intervals
    assert fit.m300_msun == pytest.approx(members.stars.truth.model.m300_msun, rel=0.25)


def test_marginalising_widens_by_the_distance_error(members):
    galaxy = replace(members.stars.galaxy, distance_rel_err=0.2, half_light_rel_err=0.1)
    loose = replace(members, stars=replace(members.stars, galaxy=galaxy))
    fits = [de.fit_jeans(loose, marginalise=flag, engine="fast") for flag in (False, True)]
    before, after = (np.log(fit.draws["half_light_mass_msun"]).std() for fit in fits)
    assert after == pytest.approx(np.sqrt(before**2 + 0.2**2 + 0.1**2), rel=0.15)


def test_stretched_models_are_the_models_of_a_stretched_galaxy(members):
    space, radii = model_space(members, marginalise=True), np.geomspace(20, 900, 7)
    values = {
        "rho_msun_pc3": 0.4,
        "radius_pc": 200,
        "beta": -0.5,
        "distance_factor": 1.2,
        "size_factor": 0.9,
        "brightness_factor": 1.5,
    }
    tracer = de.Plummer(space.tracer.radius_pc * 1.2 * 0.9, space.luminosity_lsun * 1.5 * 1.2**2)
    expected = de.sigma_los(1.2 * radii, tracer, de.Cored(0.4, 200), de.Anisotropy(-0.5))
    np.testing.assert_allclose(
        space.sigma_los(radii, {k: np.array([v]) for k, v in values.items()})[0], expected, rtol=1e-4
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gravity": "ether"}, "Unknown gravity"),
        ({"priors": {"beta": (0.5, -1)}}, "empty"),
        ({"priors": {"beta": (-1, 3)}}, "between"),
        ({"priors": {"colour": (1, 2)}}, "Unknown parameter"),
        ({"priors": {"radius_pc": (0, 100)}}, "radius_pc"),
        ({"tracer": de.King(10, 30)}, "beyond the tracer's edge"),
        ({"binned": True, "bins": 2}, "Too few bins"),
    ],
)
def test_bad_options_name_their_cause(members, options, message):
    with pytest.raises(ValueError, match=message):
        de.fit_jeans(members, **options)


def test_bayes_factors_prefer_the_halo_that_made_the_stars():
    found = de.find_members(de.simulate("draco", 1, n_stars=6000), "mixture")
    ln_bayes = de.compare_gravity(found, ["cored", "mass_follows_light"]).ln_bayes
    assert ln_bayes["cored"] == 0
    assert ln_bayes["mass_follows_light"] < -5


def test_mond_needs_a_luminosity(members):
    dark = replace(members, stars=replace(members.stars, galaxy=replace(members.stars.galaxy, luminosity_lsun=None)))
    assert de.fit_jeans(dark).mass_to_light is None
    with pytest.raises(ValueError, match="luminosity"):
        de.fit_jeans(dark, "mond")
