"""`fit_jeans` and `compare_gravity`, as users call them."""

import json
from dataclasses import dataclass, fields, replace

import numpy as np
import pytest
from scipy.optimize import differential_evolution
from scipy.spatial.transform import Rotation
from scipy.special import logsumexp

import dsph_explorer as de
from dsph_explorer.analysis.mass.binned import ChiSquared
from dsph_explorer.analysis.mass.unbinned import likelihood_of
from dsph_explorer.data import sky
from dsph_explorer.data.published import SERRA_GALAXIES
from dsph_explorer.inference.priors import from_unit_cube
from dsph_explorer.models.gravity import GRAVITIES
from dsph_explorer.storage import to_json


@pytest.fixture(scope="module")
def members():
    return de.find_members(de.simulate("sculptor", 2))


@pytest.fixture(scope="module")
def fit(members):
    return de.fit_jeans(members)


@pytest.fixture(scope="module")
def unresolved():
    found = de.find_members(de.simulate("grus_2", 1, sigma_kms=0.5))
    assert not found.is_resolved
    return found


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
        scale = (lambda x: x) if name.endswith("beta") else np.log
        walked, stated = scale([values.min(), values.max()]), scale(np.array(fit.intervals[name][::2]))
        np.testing.assert_allclose(stated, walked, atol=0.08 * np.ptp(walked), err_msg=name)


def test_profiles_and_surfaces_touch_the_minimum_and_cross_at_the_limits(members):
    fit = de.fit_jeans(members, "mond", binned=True)
    values, chi2 = fit.chi2_profile("mass_to_light", 200)
    assert chi2.min() == pytest.approx(fit.chi2, abs=0.02)
    assert np.interp(fit.mass_to_light_interval, values, chi2) == pytest.approx(fit.chi2 + 2.3, abs=0.15)
    assert 0 <= fit.chi2_surface("mass_to_light", "beta")[2].min() - fit.chi2 + 1e-3 < 0.3


def test_the_posterior_matches_a_dense_grid(members):
    tracer, priors = de.Plummer(members.stars.galaxy.half_light_pc), {"rho_msun_pc3": (0.01, 10), "beta": (-2, 0.3)}
    fit = de.fit_jeans(members, "nfw", tracer=tracer, priors=priors)
    axes = [(np.arange(n) + 0.5) / n for n in (400, 31, 24)]
    grid = from_unit_cube(fit.space.priors, np.reshape(np.meshgrid(*axes), (3, -1)))
    ln_likelihood = likelihood_of(fit.spec, fit.space, fit.tables)(grid)
    assert fit.ln_evidence == pytest.approx(logsumexp(ln_likelihood) - np.log(len(ln_likelihood)), abs=0.07)
    weights = np.exp(ln_likelihood - ln_likelihood.max())
    expected = np.quantile(fit.space.m300(grid), [0.1587, 0.5, 0.8413], weights=weights, method="inverted_cdf")
    np.testing.assert_allclose(fit.intervals["m300_msun"], expected, atol=0.07 * np.ptp(expected))


def test_the_posterior_matches_nautilus(members):
    options = {"n_live": 400, "n_networks": 0, "n_eff": 5000, "discard_exploration": True}
    fast, slow = (
        de.fit_jeans(members, "mond"),
        de.fit_jeans(members, "mond", engine="nautilus", sampler_options=options),
    )
    assert fast.ln_evidence == pytest.approx(slow.ln_evidence, abs=0.1)
    for name, (low, value, high) in slow.intervals.items():
        assert fast.intervals[name].value == pytest.approx(value, abs=0.06 * (high - low))


def test_the_default_chain_holds_the_truth_on_radial_and_tangential_orbits():
    relative = []
    for seed in range(16):
        size_pc = de.get_galaxy("sculptor").half_light_pc
        orbits = de.Anisotropy(-0.3, 1.3, size_pc) if seed % 2 else de.Anisotropy(-1)
        model = de.JeansModel(de.Plummer(size_pc, 2e6), de.Zhao(0.15, 800, 0.7), orbits)
        stars, radii = de.simulate("sculptor", seed, model=model, ellipticity=0), size_pc * np.array([0.5, 1.3, 2.5])
        relative.append(de.fit_jeans(de.find_members(stars)).mass_band(radii) / model.dynamical_mass(radii))
    lowest, low, median, high, highest = np.transpose(relative, (1, 0, 2))
    assert (np.abs(median.mean(axis=0) - 1) < [0.2, 0.06, 0.1]).all()
    assert 0.55 < np.mean((low < 1) & (high > 1)) < 0.92
    assert np.mean((lowest < 1) & (highest > 1)) > 0.9


@pytest.mark.parametrize(
    ("folder", "halo", "size_pc"),
    [("gaia_challenge", de.NFW(0.064, 1000), 98), ("gaia_challenge_core", de.Zhao(0.4, 1000, 0), 245)],
)
def test_gaia_challenge_is_covered_over_projections(shared, folder, halo, size_pc):
    table = np.loadtxt(next((shared / "data" / folder).glob("*_10000_0_err.dat")))
    galaxy = de.Galaxy("custom", "Gaia Challenge", 10, 0, 100, np.degrees(size_pc / 1e5) * 60, half_light_rel_err=0.02)
    radii, bands = size_pc * np.array([0.5, 1.3, 2.5]), []
    for part in range(10):
        turn = Rotation.random(rng=part).as_matrix()
        (east, north, _), v_kms = turn @ table[part::10, :3].T / 100, table[part::10, 3:] @ turn[2]
        stars = de.Catalog(*sky.from_tangent_plane(east, north, 10, 0), v_kms, np.full(1000, 2.0), galaxy)
        bands.append(de.fit_jeans(de.find_members(stars, "all")).mass_band(radii) / halo.enclosed_mass(radii))
    lowest, low, _, high, highest = np.transpose(bands, (1, 0, 2))
    assert np.mean((low < 1) & (high > 1)) >= 0.55
    assert np.mean((lowest < 1) & (highest > 1)) >= 0.9


@pytest.mark.parametrize("key", [key for key, kind in GRAVITIES.items() if kind.__module__.startswith("dsph_explorer")])
def test_every_model_fits_with_ordered_bands(members, key):
    fit, radii = de.fit_jeans(members, key), np.geomspace(30, 900, 5)
    assert fit.converged
    assert fit.intervals["half_light_mass_msun"].value == pytest.approx(fit.wolf_mass_msun, rel=0.35)
    for band in (fit.sigma_band, fit.kurtosis_band, fit.mass_band, fit.density_band, fit.beta_band):
        assert (np.diff(band(radii), axis=0) > 0).all()
    assert json.loads(to_json(fit.to_dict()))["members"] == members.description
    assert members.description in repr(fit)


def test_a_users_own_halo_with_its_own_parameter(members):
    @dataclass(frozen=True)
    class Dehnen(de.Halo):
        slope: float = de.parameter("Slope", "", (0, 1.5), default=1.0, log=False)

        def shape_mass(self, y):
            return (y / (1 + y)) ** (3 - self.slope) / (3 - self.slope)

    fit = de.fit_jeans(members, Dehnen)
    assert "slope" in fit.intervals
    assert fit.m300_msun == pytest.approx(members.stars.truth.model.m300_msun, rel=0.25)


def test_the_errors_of_size_and_distance_reach_the_mass(members):
    def width(size_err, distance_err):
        galaxy = replace(members.stars.galaxy, distance_rel_err=distance_err, half_light_rel_err=size_err)
        found = de.find_members(replace(members.stars, galaxy=galaxy))
        return np.log(de.fit_jeans(found, marginalise=distance_err > 0.01).draws["half_light_mass_msun"]).std()

    exact = width(0.001, 0.001)
    assert width(0.15, 0.001) == pytest.approx(np.hypot(exact, 0.15), rel=0.3)
    assert width(0.001, 0.2) == pytest.approx(np.hypot(exact, 0.2), rel=0.15)


def test_proper_motions_tighten_the_orbits_only_where_their_errors_allow():
    def fitted(error_kms, **options):
        stars = de.simulate(
            "sculptor", 3, proper_motions=True, pm_error_kms=error_kms, ellipticity=0, unbound_fraction=0
        )
        return de.fit_jeans(de.find_members(stars), **options), stars.truth.model

    (sharp, truth), (ignored, _), (blurred, _) = fitted(2), fitted(2, proper_motions=False), fitted(200)
    assert sharp.tables.n_proper_motions > 1000
    assert ignored.tables.n_proper_motions == blurred.tables.n_proper_motions == 0
    band = sharp.beta_band(250)[:, 0]
    assert band[0] < truth.anisotropy.at(250) < band[4]
    assert np.ptp(band) < 0.6 * np.ptp(ignored.beta_band(250))


def test_many_proper_motions_tell_a_core_from_a_cusp():
    for inner_slope, sign in ((0, 1), (1, -1)):
        size_pc = de.get_galaxy("sculptor").half_light_pc
        model = de.JeansModel(
            de.Plummer(size_pc, 2e6), de.Zhao(0.3 / 4**inner_slope, 1200, inner_slope), de.Anisotropy(-0.4)
        )
        stars = de.simulate(
            "sculptor",
            1,
            model=model,
            n_stars=12_000,
            proper_motions=True,
            pm_error_kms=2,
            ellipticity=0,
            foreground_fraction=0,
            unbound_fraction=0,
        )
        assert sign * de.fit_jeans(de.find_members(stars, "all")).core_or_cusp.ln_bayes > 1


def test_j_grows_with_the_angle_and_the_edge(fit):
    j, d = fit.j_and_d()
    assert (j.value, d.value) == (fit.intervals["log10_j"].value, fit.intervals["log10_d"].value)
    assert fit.j_and_d(0.1)[0].value < j.value < fit.j_and_d(2)[0].value
    assert fit.j_and_d(edge_pc=500)[1].value < d.value


@pytest.mark.parametrize("options", [{}, {"gravity": "nfw"}, {"gravity": "mond"}])
def test_an_unresolved_dispersion_gives_only_limits(unresolved, options):
    fit = de.fit_jeans(unresolved, **options)
    numbers, rows = fit.to_dict(), dict(fit.summary())
    assert numbers["m300_msun"] is numbers["mass_to_light"] is numbers["wolf_mass_msun"] is None
    assert all(text.startswith("<") for caption, text in rows.items() if "M☉" in caption + text or "log₁₀" in caption)
    mass = numbers["intervals"]["half_light_mass_msun"]
    assert mass["value"] is None
    # Two routes to one limit: through the Jeans equation, and through σ's own limit.
    assert 0.6 < mass["limit"] / fit.wolf_mass_msun < 1.7
    assert fit.m300_interval_msun == (0, fit.m300_msun)


def test_few_stars_say_what_the_prior_set(fit):
    few = de.fit_jeans(de.find_members(de.simulate("reticulum_2", 2)))
    assert few.fixes_one_mass_only
    assert "halo.inner_slope" in few.set_by_prior
    assert "halo.mass_msun" not in few.set_by_prior
    assert any("priors set" in note for note in few.notes)
    assert abs(few.core_or_cusp.ln_bayes) < 1
    assert not fit.fixes_one_mass_only


def test_the_residual_check_passes_a_true_model_and_fails_a_false_one(members, fit):
    assert fit.residuals.fits
    wrong = de.fit_jeans(members, "mass_follows_light", fixed={"beta": 0.4})
    assert wrong.residuals.p_value < 1e-4
    assert any("does not fit" in note for note in wrong.notes)


def test_drafts_are_marked_and_leave_the_answer_alone(members, fit):
    reports = []
    watched = de.fit_jeans(members, on_progress=reports.append)
    assert (watched.intervals, watched.digest) == (fit.intervals, fit.digest)
    drafts = [report.partial for report in reports if report.partial]
    assert len({draft.digest for draft in drafts} | {fit.digest}) == len(drafts) + 1
    assert all(draft.is_draft and not draft.converged and "draft" in draft.notes[-1] for draft in drafts)


def test_every_choice_is_in_the_key(members):
    changes = {
        "gravity": de.NFW, "tracer": de.King, "anisotropy": de.Anisotropy(), "beta_prime": de.Anisotropy(),
        "priors": (("beta", (0, 1)),), "fixed": (("beta", 0),), "photometry": "other", "marginalise": True,
        "proper_motions": False, "binned": True, "bins": 5, "recipe": "other", "engine": "nautilus", "seed": 1,
    }  # fmt: skip
    specs = [de.JeansSpec(), *(de.JeansSpec(**{name: value}) for name, value in changes.items())]
    specs.append(de.JeansSpec(engine="nautilus", sampler_options=(("n_live", 5),)))
    assert len({spec.key(members) for spec in specs}) == len(fields(de.JeansSpec)) + 1
    one, other = ({"beta": [-1, 0], "inner_slope": (0, 1)}, {"inner_slope": (0, 1.0), "beta": np.array([-1, 0])})
    assert de.JeansSpec.of(members.stars.galaxy, priors=one) == de.JeansSpec.of(members.stars.galaxy, priors=other)


def test_a_bare_beta_means_every_radius(members):
    galaxy, radii = members.stars.galaxy, np.array([10.0, 1e4])
    np.testing.assert_array_equal(de.fit_jeans(members, fixed={"beta": -1}).beta_band(radii), -1)
    assert de.JeansSpec.of(galaxy, priors={"beta": (-1, 0)}).space(galaxy).priors["beta_outer"].high == 0
    assert "beta_outer" in de.JeansSpec.of(galaxy, fixed={"anisotropy.beta": 0}).space(galaxy).priors
    assert de.JeansSpec.of(galaxy, priors={"rho_msun_pc3": (0.1, 1)}).gravity is de.Cored


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gravity": "ether"}, "Unknown gravity"),
        ({"priors": {"beta": (0.5, -1)}}, "empty"),
        ({"priors": {"beta": (-1, 3)}}, "between"),
        ({"priors": {"colour": (1, 2)}}, "Unknown parameter"),
        ({"priors": {"radius_pc": (0, 100)}}, "radius_pc"),
        ({"priors": {"radius_pc": 100}}, "low, high"),
        ({"priors": [("beta", (0, 1))]}, "dictionary"),
        ({"fixed": {"beta": "0"}}, "number"),
        ({"tracer": de.King(10, 30)}, "beyond the tracer's edge"),
        ({"binned": True, "bins": 2}, "bins"),
        ({"binned": True, "engine": "nautilus"}, "no posterior"),
        ({"engine": "emcee"}, "Unknown engine"),
        ({"seed": -1}, "seed"),
        ({"sampler_options": {"n_live": 5}}, "nautilus"),
    ],
)
def test_bad_options_name_their_cause(members, options, message):
    with pytest.raises(de.InputError, match=message):
        de.fit_jeans(members, **options)


@pytest.mark.parametrize("radius_pc", [0, -5, np.nan, []])
def test_bands_refuse_impossible_radii(fit, radius_pc):
    with pytest.raises(de.InputError, match="radius_pc"):
        fit.mass_band(radius_pc)


def test_mond_is_judged_with_old_stars_and_shows_what_it_needs():
    comparison = de.compare_gravity(de.find_members(de.simulate("draco", 1)), ["cored", "mond"])
    assert comparison.verdict == "Cored is preferred."
    assert comparison.fits["mond"].mass_to_light <= 4 < 10 < comparison.free_fits["mond"].mass_to_light
    assert "needs stellar M/L" in dict(comparison.summary())["MOND"]
    assert json.loads(to_json(comparison.to_dict()))["disfavoured"] == ["mond"]


def test_a_lead_that_comes_from_the_priors_is_no_verdict():
    galaxy = de.get_galaxy("fornax")
    tracer = de.Plummer(galaxy.half_light_pc, 1.5 * galaxy.luminosity_lsun)
    model = de.JeansModel(tracer, de.Mond(galaxy.galactocentric_kpc), de.Anisotropy(-0.3))
    stars = de.simulate("fornax", 1, model=model, ellipticity=0, unbound_fraction=0)
    comparison = de.compare_gravity(de.find_members(stars), ["cored", "mond"])
    assert comparison.ln_bayes["cored"] < -2.5
    assert comparison.verdict.startswith("No verdict")


def test_mond_needs_a_luminosity(members):
    dark = de.find_members(replace(members.stars, galaxy=replace(members.stars.galaxy, luminosity_lsun=None)))
    assert de.fit_jeans(dark).mass_to_light is None
    with pytest.raises(de.InputError, match="luminosity"):
        de.fit_jeans(dark, "mond")
