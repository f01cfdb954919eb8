from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.integrate import dblquad
from scipy.optimize import minimize
from scipy.special import logsumexp
from scipy.stats import norm

import dsph_explorer as de
from dsph_explorer.analysis.substructure.engines import sample_fast
from dsph_explorer.analysis.substructure.recipe import PACE_RECIPE
from dsph_explorer.analysis.substructure.search import SearchPriors
from dsph_explorer.analysis.substructure.spec import SearchSpec
from dsph_explorer.analysis.substructure.stars import SearchStars
from dsph_explorer.data.frame import Frame
from dsph_explorer.inference.importance import Goal
from dsph_explorer.inference.priors import from_unit_cube

COLD = de.Secondary(100, -20, 150, 0, 1.5, 0.9)


def ursa_minor(seed=0, objects=(), count=212):
    stars = de.simulate("ursa_minor", seed, n_stars=count, foreground_fraction=0, unbound_fraction=0, objects=objects)
    return replace(stars, p_member=None)


@pytest.fixture(scope="module")
def reference(shared):
    return lambda name: de.read_catalog(shared / f"reference/substructure/{name}.csv", galaxy="ursa_minor")


@pytest.mark.parametrize(
    ("name", "ln_null", "ln_bayes"),
    [
        ("no_object", -843.171, (0.07, 0.03)),
        ("cold_spot", -843.512, (4.03, 2.32)),
        ("two_objects", -853.550, (0.20, 12.56)),
        ("strong_offset", -2373.213, (12.18, 60.33)),
        ("ursa_minor_members", -1568.558, (0.04, -0.05)),
    ],
)
def test_reference_evidences(reference, name, ln_null, ln_bayes):
    for cut, seed in np.ndindex(2, 3):
        found = de.detect(reference(name), cut + 1, seed, as_published=True)
        assert found.converged
        assert found.model.null.ln_evidence == pytest.approx(ln_null, abs=0.002)
        # The reference values are themselves good to 0.03.
        assert abs(found.ln_bayes - ln_bayes[cut]) < min(0.1, found.ln_bayes_err + 0.04)


@pytest.mark.parametrize(
    ("name", "cut", "statistics", "medians"),
    [
        ("cold_spot", 1, (11.0, -21.6, 27.0), (-247.4, 2.83, 280, -63)),
        ("two_objects", 2, (24.6, -30.0, 39.7), (-261.0, 10.3, -225, 244)),
        ("strong_offset", 1, (29.9, -41.3, 103.9), (-251.9, 9.74, -189, 179)),
    ],
)
def test_reference_posteriors_from_nautilus(reference, name, cut, statistics, medians):
    found = de.detect(reference(name), cut, as_published=True)
    assert (found.d_kl, found.dic, found.total_membership) == pytest.approx(statistics, rel=0.05)
    for parameter, expected in zip(("v_secondary_kms", "sigma_secondary_kms", "x_pc", "y_pc"), medians, strict=True):
        low, value, high = found.interval(parameter)
        assert value == pytest.approx(expected, abs=0.1 * (high - low) + 0.05)


@pytest.mark.parametrize(
    ("cut", "released"),
    [(2, (12.555518, 24.473246, -30.008331, 39.600870)), (1, (0.229509, 1.692357, -9.843176, 5.346377))],
)
def test_as_published_repeats_the_first_release(reference, cut, released):
    """To the integration error. Where ln B is near 0, one seed's DIC and membership scatter by 0.8."""
    stars, names = reference("two_objects"), ("ln_bayes", "d_kl", "dic", "total_membership")
    found = [de.detect(stars, cut, seed, as_published=True) for seed in range(16)]
    means = np.mean([[getattr(each, name) for name in names] for each in found], axis=0)
    assert means[0] == pytest.approx(released[0], abs=0.06)
    assert means[1:] == pytest.approx(released[1:], rel=0.03, abs=0.6)


def test_real_ursa_minor_shows_nothing(real):
    for cut, as_published in product((1, 2), (False, True)):
        found = de.detect(real("ursa_minor"), cut, as_published=as_published)
        assert found.model.stars.n_members == pytest.approx(435, abs=0 if as_published else 15)
        assert found.verdict.startswith("no detection")


def test_frame_is_the_papers():
    frame = Frame.of(de.GALAXIES["ursa_minor"])
    ra, dec = frame.galaxy.ra_deg + 10.8 / 60 / np.cos(np.radians(67.3)), frame.galaxy.dec_deg + 5.5 / 60
    assert frame.positions_pc(np.array(ra), np.array(dec)) == pytest.approx((260, -60), abs=6)
    assert (frame.king.core_pc, frame.king.tidal_pc) == pytest.approx((401, 1745), abs=0.1)


def test_figures_that_the_user_gives_replace_the_papers():
    given = replace(de.GALAXIES["ursa_minor"].at_distance(80), ra_deg=227.3, ellipticity=0.4)
    galaxy = Frame.of(given).galaxy
    assert (galaxy.distance_kpc, galaxy.ra_deg, galaxy.ellipticity) == (80, 227.3, 0.4)
    assert (galaxy.position_angle_deg, galaxy.luminosity_lsun) == (49.4, pytest.approx(3.9e5 * (80 / 77) ** 2))


def test_the_error_on_d_kl_is_its_scatter_between_seeds():
    stars = de.simulate("ursa_minor", 2, n_stars=300, foreground_fraction=0)
    found = [de.detect(stars, seed=seed) for seed in range(20)]
    scatter, bound = np.std([each.d_kl for each in found]), np.mean([each.d_kl_err for each in found])
    assert 1.2 < bound / scatter < 3.6


def test_a_round_in_pieces_gives_the_same_digits_and_can_be_stopped(monkeypatch):
    stars, heard = ursa_minor(), []
    whole = de.detect(stars)
    monkeypatch.setattr("dsph_explorer.analysis.substructure.top_hats.STARS_PER_PIECE", 700)
    assert np.array_equal(de.detect(stars).posterior.ln_weights, whole.posterior.ln_weights)

    def stop(progress):
        heard.append(progress.partial)
        raise InterruptedError

    with pytest.raises(InterruptedError):
        de.detect(stars, on_progress=stop)
    assert heard == [None]


def test_null_evidence_matches_scipy():
    stars = ursa_minor(count=30)

    def likelihood(sigma, v):
        return np.exp(norm.logpdf(stars.v_kms, v, np.hypot(sigma, stars.v_err_kms)).sum() + 115)

    expected = np.log(dblquad(likelihood, -252, -242, 0, 20)[0] / 200) - 115
    assert de.detect(stars, as_published=True).model.null.ln_evidence == pytest.approx(expected, abs=1e-4)


def prior_average(model, count=1_000_000):
    """Plain Monte Carlo over the prior, for a few stars. With over eight parameters it scatters by 0.05."""
    samples = from_unit_cube(model.priors, np.random.default_rng(0).random((len(model.priors), count)))
    ln_ratio, ln_null, _ = model.likelihoods(samples)
    return [logsumexp(values) - np.log(count) for values in (ln_ratio + ln_null, ln_null)]


@pytest.mark.parametrize("options", [{}, {"shape": "king"}, {"shape": "plummer"}, {"pair": True}], ids=str)
@pytest.mark.parametrize("as_published", [False, True])
def test_evidence_matches_a_plain_average_over_the_prior(options, as_published):
    stars = ursa_minor(4, [de.Secondary(0, 0, 250, -9, 2, 0.9)], count=14)
    stars, chosen = de.find_members(stars, "all"), {"tolerance": 0.03, "as_published": as_published}
    priors = {"radius_pc": (150, 300), "fraction": (0.05, 0.9), "x_pc": (-100, 100), "y_pc": (-100, 100)}
    if "pair" in options:  # the boxes overlap, so many stars lie in both discs
        found = de.detect_pair(stars, [(-40, 0), (40, 0)], priors=(priors, priors), **chosen)
    else:
        found = de.detect(stars, priors=priors, **chosen, **options)
    assert (found.posterior.ln_evidence, found.model.null.ln_evidence) == pytest.approx(
        prior_average(found.model), abs=0.05 if as_published and "pair" not in options else 0.15
    )


def test_nautilus_agrees_on_a_narrow_prior_with_the_papers_null():
    stars = ursa_minor(1, [COLD], count=80)
    priors = {"x_pc": (80, 120), "y_pc": (-40, 0), "radius_pc": (120, 180), "fraction": (0.2, 0.95)}
    fast = de.detect(stars, 1, priors=priors, as_published=True)
    slow = de.detect(
        stars,
        1,
        priors=priors,
        as_published=True,
        engine="nautilus",
        sampler_options={"n_live": 300, "n_networks": 0, "n_eff": 1500},
    )
    assert fast.ln_bayes == pytest.approx(slow.ln_bayes, abs=0.1)
    assert (fast.d_kl, fast.total_membership) == pytest.approx((slow.d_kl, slow.total_membership), rel=0.1)


def test_evidence_identity():
    """The null mean of B [B < k] is the chance of B < k when there is an object."""
    stars = SearchStars.of(ursa_minor(count=40), PACE_RECIPE)
    priors = SearchPriors.preset(stars, 2).changed(
        radius_pc=(150, 400), fraction=(0.05, 1), x_pc=(-300, 300), y_pc=(-150, 150)
    )
    model, rng = SearchSpec(priors=priors, recipe=PACE_RECIPE).model(stars), np.random.default_rng(0)

    def bayes_factor(has_object):
        p = {name: value[0] for name, value in from_unit_cube(model.priors, rng.random((8, 1))).items()}
        density = p["fraction"] / (1 - p["fraction"]) / (np.pi * p["radius_pc"] ** 2)
        covered = np.hypot(stars.x_pc - p["x_pc"], stars.y_pc - p["y_pc"]) < p["radius_pc"]
        falls = has_object & covered & (rng.random(len(stars)) < density / (density + model.host.surface_density))
        mean = np.where(falls, p["v_secondary_kms"], p["v_primary_kms"])
        sigma = np.where(falls, p["sigma_secondary_kms"], p["sigma_primary_kms"])
        drawn = replace(stars, v_kms=rng.normal(mean, np.hypot(sigma, stars.err_kms)))
        return np.exp(de.detect(drawn, priors=priors, tolerance=0.2, as_published=True).ln_bayes)

    null, planted = (np.array([bayes_factor(flag) for _ in range(150)]) for flag in (False, True))
    for limit in (1, 3):
        left, right = null * (null < limit), planted < limit
        assert left.mean() == pytest.approx(right.mean(), abs=3 * np.sqrt((left.var() + right.var()) / 150))


def test_planted_objects_are_found_as_separate_modes_and_as_a_pair():
    objects = [de.Secondary(250, -30, 130, 0, 1.5, 0.9), de.Secondary(-220, 60, 150, -17, 4, 0.8)]
    stars = ursa_minor(2, objects, count=500)
    found = de.detect(stars)
    assert found.modes[0].ln_bayes == pytest.approx(found.ln_bayes, abs=0.3)
    assert found.modes[1].ln_bayes > 2.5
    pair = de.detect_pair(stars)
    for k, planted in enumerate(objects):
        centre = [pair.interval(name, k).value for name in ("x_pc", "y_pc")]
        assert centre == pytest.approx([planted.x_pc, planted.y_pc], abs=45)
        assert pair.f_local(k) == pytest.approx(planted.local_fraction, abs=0.15)
    is_planted = stars.truth.origin == 3
    assert pair.membership[is_planted].mean() > 0.75 > 0.08 > pair.membership[~is_planted].mean()


@pytest.mark.parametrize("as_published", [False, True])
def test_an_overwhelming_object_does_not_overflow(as_published):
    """ln B passes 709, where even a double would overflow."""
    stars = ursa_minor(0, [de.Secondary(0, 0, 280, -19, 0.3, 0.85)], count=1600)
    found = [de.detect(stars, seed=seed, as_published=as_published, tolerance=0.1) for seed in (0, 1)]
    assert all(each.converged for each in found)
    assert found[0].ln_bayes == pytest.approx(found[1].ln_bayes, abs=0.2)
    assert found[0].ln_bayes > 709
    # The evidence is the best fit's likelihood less an Occam factor, of a few for each parameter that is pinned down.
    posterior = found[0].posterior
    assert 10 < posterior.ln_likelihood[posterior.draw(200)].max() - posterior.ln_evidence < 60
    assert found[0].total_membership == pytest.approx((stars.truth.origin == 3).sum(), rel=0.04)
    assert found[0].interval("radius_pc").value == pytest.approx(280, abs=8)
    assert np.isfinite([found[0].d_kl, found[0].dic]).all()


def test_an_unreachable_tolerance_is_reported():
    found = de.detect(ursa_minor())
    *_, last = sample_fast(found.model, Goal(1e-5, 100, most_effort=2), 0)
    assert "Not converged" in str(replace(found, posterior=last))


@pytest.mark.parametrize("seed", [3, 6, 9, 18])
def test_a_tiny_cold_object_among_many_stars_is_not_missed(seed):
    rng = np.random.default_rng(seed)
    x, y, v_offset = rng.uniform([-200, -60, -18], [200, 60, 8])
    stars = ursa_minor(seed, [de.Secondary(x, y, 22, v_offset, 0.1, 1)], count=2500)
    v = stars.truth.v_sys_kms + v_offset
    box = {"x_pc": (x - 20, x + 20), "y_pc": (y - 20, y + 20), "v_secondary_kms": (v - 1, v + 1)}
    # The evidence from a box round the truth is part of the whole.
    part = de.detect(stars, priors=box).ln_bayes + np.log(40 * 40 / (1200 * 800) * 2 / 30)
    assert de.detect(stars).ln_bayes > part - 0.1


def test_results_ignore_row_order_and_a_velocity_offset():
    stars = de.simulate("draco", 1, objects=[de.Secondary(50, 0, 80, 0, 2, 0.8)])
    moved = replace(stars, v_kms=stars.v_kms + 400).select(np.random.default_rng(0).permutation(len(stars)))
    assert de.detect(moved).ln_bayes == pytest.approx(de.detect(stars).ln_bayes, abs=0.07)


def test_caustic_members_are_not_searched_as_they_are():
    stars = de.simulate("ursa_minor", 1)
    members = de.find_members(stars, "caustic")
    found = de.detect(members)
    assert found.model.stars.n_members > members.n_members
    assert "joint model" in found.notes[0]
    assert found.ln_bayes == de.detect(stars).ln_bayes
    assert de.detect(members, as_published=True).ln_bayes == de.detect(stars, as_published=True).ln_bayes


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"priors": {"x_pc": (100, -100)}}, "empty"),
        ({"priors": {"sigma_secondary_kms": (3, 3)}}, "empty"),
        ({"priors": {"fraction": (0, 1)}}, "fraction"),
        ({"priors": {"radius_pc": (10, np.nan)}}, "radius_pc"),
        ({"priors": {"size": (1, 2)}}, "no prior on size"),
        ({"cut": 3}, "cut must be"),
        ({"seed": -1}, "seed must be"),
        ({"shape": "cube"}, "Unknown shape"),
        ({"engine": "steam"}, "Unknown engine"),
    ],
)
def test_bad_options_name_their_cause(options, message):
    with pytest.raises(ValueError, match=message):
        de.detect(ursa_minor(), **options)


def test_a_handful_of_stars_and_stars_beyond_the_king_radius():
    stars = ursa_minor()
    with pytest.raises(ValueError, match="not 6"):
        de.detect(stars.select(np.arange(6)))
    found = de.detect(stars, priors={"x_pc": (-2500, 2500), "y_pc": (-1500, 1500)})
    assert abs(found.ln_bayes) < 1
    assert "beyond the King radius" in found.notes[0]


def test_maps_maximise_the_likelihood_in_each_window():
    maps = de.kinematic_maps(ursa_minor(count=600), window_arcmin=6, fewest_stars=9, as_published=True)
    stars, half = maps.stars, 3 * maps.stars.frame.galaxy.pc_per_arcmin
    assert np.array_equal(np.isfinite(maps.v_kms), maps.count >= 9)
    for row, column in np.argwhere(maps.count >= 9)[::97]:
        inside = (np.abs(stars.x_pc - maps.x_pc[column]) <= half) & (np.abs(stars.y_pc - maps.y_pc[row]) <= half)
        v, err = stars.v_kms[inside], stars.err_kms[inside]
        best = minimize(lambda p, v=v, err=err: -norm.logpdf(v, p[0], np.hypot(p[1], err)).sum(), [v.mean(), 8]).x
        assert (maps.v_kms[row, column], maps.sigma_kms[row, column]) == pytest.approx(
            (best[0], abs(best[1])), abs=0.01
        )


def test_perspective_has_the_sign_of_real_motion():
    from astropy import units as u
    from astropy.coordinates import SkyCoord

    stars, galaxy = ursa_minor(count=3000), Frame.of(de.GALAXIES["ursa_minor"]).galaxy
    motion = {"pm_ra_cosdec": 2 * u.mas / u.yr, "pm_dec": -1 * u.mas / u.yr, "radial_velocity": 0 * u.km / u.s}
    velocity = SkyCoord(galaxy.ra_deg * u.deg, galaxy.dec_deg * u.deg, 77 * u.kpc, **motion).velocity.d_xyz.to_value(
        "km/s"
    )
    along = velocity @ SkyCoord(stars.ra_deg * u.deg, stars.dec_deg * u.deg).cartesian.xyz.value
    moving = replace(stars, v_kms=de.plant(stars, COLD).v_kms + along)
    found = de.detect(moving, perspective=True)
    for treatment in ("alone", "joint", "weight", "remove"):
        fit = de.fit_perspective(found, treatment)
        assert (np.abs(fit.pm_masyr - [2, -1]) < 3.5 * fit.pm_err_masyr).all()
        assert (fit.pm_err_masyr < 0.3).all()


def test_object_nature_gives_the_papers_numbers():
    nature = de.describe_object(de.detect(ursa_minor(1, [COLD]), 1))
    cold = replace(nature, radius_pc=151, sigma_kms=4.25, share=4e4 / 3.9e5, host_sigma_kms=11.6)
    assert (cold.half_light_mass_msun, cold.mass_to_light, cold.stars_only_sigma_kms) == pytest.approx(
        (6e5, 30, 1.0), rel=0.1
    )
    near, far = cold.jacobi_radius_pc([270, 2000], "nfw")
    assert near < 151 < far
    # Far out the cored host is an isothermal sphere, for which r_J = d (m / 2M)^(1/3).
    host_msun = 3 * 11.6**2 * 593 / 4.3009e-3 * 1e6 / (593 - 300 * np.arctan(593 / 300))
    expected = 1e6 * (cold.half_light_mass_msun / host_msun) ** (1 / 3)
    assert cold.jacobi_radius_pc(1e6, "pseudo_isothermal") == pytest.approx(expected, rel=0.01)
