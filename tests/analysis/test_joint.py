import json
import warnings
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

import dsph_explorer as de
from dsph_explorer.analysis.membership.joint import binaries
from dsph_explorer.analysis.membership.joint.groundwork import ln_light_of
from dsph_explorer.analysis.membership.scoring import purity_and_completeness
from dsph_explorer.cli import main
from dsph_explorer.data import sky
from dsph_explorer.data.galaxy import get_galaxy
from dsph_explorer.data.spectra import Spectra
from dsph_explorer.inference.engine import sample_posterior
from dsph_explorer.models.orbits import DUQUENNOY_MAYOR
from dsph_explorer.storage import to_json
from dsph_explorer.units import RADIANS_PER_ARCMIN

GALAXY = de.Galaxy("custom", "Faint", 50, -54, 40, 5.0, luminosity_lsun=2e3)
AVERAGED = de.JointPriors(binary_fraction=0, pulsating_fraction=0)


def field(seed, members=30, foreground=60, sigma=4.0, v_sys=160.0, err=1.5, galaxy=GALAXY, **columns):
    """Gaussian members, which come first, on a Plummer profile; and an even foreground of disc and halo."""
    rng = np.random.default_rng(seed)
    inside = rng.uniform(0, 0.9, members)
    radius = np.r_[np.sqrt(inside / (1 - inside)), 3 * np.sqrt(rng.random(foreground))] * galaxy.half_light_arcmin
    offsets = radius * RADIANS_PER_ARCMIN * np.exp(2j * np.pi * rng.random(len(radius)))
    ra, dec = sky.from_tangent_plane(offsets.real, offsets.imag, galaxy.ra_deg, galaxy.dec_deg)
    milky_way = np.where(rng.random(foreground) < 0.6, rng.normal(10, 35, foreground), rng.normal(80, 110, foreground))
    v = np.r_[rng.normal(v_sys, sigma, members), milky_way] + rng.normal(0, err, len(ra))
    return de.Catalog(ra, dec, v, np.full(len(ra), err), galaxy, **columns)


def observed(stars, star, v, err, mjd, instrument=None):
    """The stars with these spectra, and their weighted means."""
    err = np.broadcast_to(err, np.shape(v))
    precision = np.bincount(star, err**-2.0)
    spectra = Spectra(star, v, err, np.broadcast_to(mjd, np.shape(v)), instrument)
    return replace(stars, v_kms=np.bincount(star, v / err**2) / precision, v_err_kms=precision**-0.5, spectra=spectra)


def with_repeats(stars, row, v, err, mjd):
    """One star gets these spectra, and the others keep their one."""
    others, count = np.delete(np.arange(len(stars)), row), len(v)
    columns = np.r_[stars.v_kms[others], v], np.r_[stars.v_err_kms[others], np.full(count, err)]
    return observed(stars, np.r_[others, np.full(count, row)], *columns, np.r_[np.full(len(others), 58000), mjd])


def read(path, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return replace(de.read_catalog(path, **options), p_member=None)


def test_the_posterior_matches_a_grid_written_out_in_scipy():
    stars = field(1, members=14, foreground=40)
    members = de.find_members(stars, priors=AVERAGED)
    v, sigma, ln_odds, ln_falloff = np.meshgrid(
        members.v_sys_kms + np.linspace(-7, 7, 29), np.arange(0.125, 16, 0.25), np.linspace(np.log(0.1), 6, 20),
        np.linspace(-0.9, 0.9, 9), indexing="ij", sparse=True,
    )  # fmt: skip
    posterior = norm.pdf(ln_falloff, scale=0.25) / (sigma + 1.5)
    for velocity, err, ln_light, floor in zip(
        stars.v_kms, stars.v_err_kms, ln_light_of(stars), members.joint.foreground_per_kms, strict=True
    ):
        odds = np.exp(ln_odds + np.exp(ln_falloff) * ln_light)
        posterior = posterior * (odds * norm.pdf(velocity, v, np.hypot(sigma, err)) / floor + 1) / (odds + 1)
    below = np.cumsum(posterior.sum(axis=(0, 2, 3))) / posterior.sum()
    low, median, high = np.interp([0.1587, 0.5, 0.8413], below, sigma.ravel() + 0.125)
    found = members.dispersion_kms
    assert [found.low, found.value, found.high] == pytest.approx([low, median, high], abs=0.1 * (high - low) / 2)


def test_the_flexible_likelihood_matches_sums_in_scipy():
    stars = de.simulate("leo_2", 1, n_stars=300, n_epochs=3, binary_fraction=0.5, gradient_kms_kpc=40)
    fit = de.find_members(stars).joint
    model, draw = fit.model, {name: values[:1] for name, values in fit.posterior.samples.items()}
    assert model.is_flexible
    assert fit.gradient.removed == "fitted"
    shape, errors, simple = model.shape(draw), model.errors, model.groundwork.fit
    true = shape.variance.T * np.exp(2 * shape.sigma_slope.T * model.ln_radius)
    mean_square = np.average(shape.share[0] @ true, weights=simple.probability[model.near])
    assert mean_square == pytest.approx(draw["sigma_kms"][0] ** 2, rel=2e-3)
    offset = stars.v_kms[model.rows] - sum(draw[name] * term for name, term in model.terms.items())
    variance = true[:, None] + errors.variance_kms2 + (draw["error_scale"] ** 2 - 1) * errors.variance_kms2[0]
    weight = shape.share[0][:, None, None] * model.kind_weights(draw).T * errors.weight
    density = (weight * norm.pdf(offset, errors.shift_kms, np.sqrt(variance))).sum(axis=(0, 1))
    odds = draw["central_odds"] * np.exp(draw["falloff"] * ln_light_of(stars))
    ratio = (odds * np.exp(simple.ln_other_odds) / fit.foreground_per_kms)[model.rows] * density
    assert model.ln_likelihood(draw)[0] == pytest.approx(np.log1p(ratio).sum() - np.log1p(odds).sum(), abs=5e-3)


@pytest.mark.parametrize("velocities", [[0.0, 0.5, -0.5], [0.0, 6.0, 11.0], [9.0, -8.0, 2.0]])
def test_a_binarys_kernel_matches_brute_force_over_exact_orbits(velocities):
    mjd, v, err = np.array([58000.0, 58040, 58400]), 160 + np.array(velocities), 1.5
    errors = binaries.velocities_of(with_repeats(field(0), 0, v, err, mjd)).errors[[0]]
    orbital = DUQUENNOY_MAYOR.draw(300_000, np.random.default_rng(5)).velocity_kms(mjd[:, None])
    residual, mean = (v - v.mean())[:, None], orbital.mean(axis=0)
    fits = np.exp(-0.5 * (((residual - orbital + mean) ** 2 - residual**2) / err**2).sum(axis=0))
    is_binary = binaries.KINDS == binaries.BINARY
    weight, shift, variance = (each[is_binary, 0] for each in (errors.weight, errors.shift_kms, errors.variance_kms2))
    for offset in (-6, 0, 6):  # the likelihood of the mean, in a galaxy of 3 km/s, over a single star's residuals'
        found = weight @ norm.pdf(offset, shift, np.sqrt(9 + variance)) / errors.weight[0, 0]
        assert found == pytest.approx(np.mean(fits * norm.pdf(offset, mean, np.sqrt(9 + err**2 / 3))), rel=0.35)


def test_ultra_faints_with_other_binaries_are_unbiased_and_covered():
    ratios, averaged, covered = [], [], []
    for seed in range(80):
        options = {"sigma_kms": 1.5 + seed % 4, "n_stars": 100, "binary_fraction": 0.6, "n_epochs": 1 + seed % 3}
        stars = de.simulate("reticulum_2", seed, **options)
        members, truth = de.find_members(stars), stars.truth.sigma_kms
        ratios.append(members.sigma_kms / truth)
        averaged.append(members.joint.sigma_uncorrected_kms.value / truth)
        covered.append(members.sigma_interval_kms[0] < truth < members.sigma_interval_kms[1])
    assert np.mean(ratios) == pytest.approx(1, abs=0.06)
    assert np.mean(averaged) > np.mean(ratios) + 0.08
    assert 0.58 < np.mean(covered) < 0.82


def test_an_unresolved_dispersion_is_a_limit_everywhere():
    members = de.find_members(field(3, sigma=0.0, err=2.5))
    assert not members.is_resolved
    assert 0.5 < members.sigma_limit_kms < 3
    rows, exported = dict(members.summary()), json.loads(to_json(members.to_dict()))
    assert all(rows[name].startswith("< ") for name in ("σ, corrected", "half-light mass", "M/L within it"))
    assert [exported["sigma_kms"], exported["half_light_mass_msun"]["value"], exported["mass_to_light"]["value"]] == [
        None
    ] * 3
    wolf_msun = 3 * members.sigma_limit_kms**2 * 1.305 * GALAXY.half_light_pc / 4.301e-3
    assert exported["half_light_mass_msun"]["limit"] == pytest.approx(wolf_msun, rel=0.03)
    flatter = de.find_members(members.stars, priors=de.JointPriors(sigma_power=1))
    assert flatter.sigma_limit_kms > 1.1 * members.sigma_limit_kms


@pytest.mark.parametrize("galaxy", [GALAXY, get_galaxy("grus_2")])
def test_a_field_with_no_galaxy_yields_none(galaxy):
    for seed in range(25):
        with pytest.raises(de.NoGalaxy, match="No galaxy in the field"):
            de.find_members(field(seed, members=0, foreground=[12, 40, 150, 800][seed % 4], galaxy=galaxy))


def test_two_galaxies_are_both_shown_and_either_can_be_chosen():
    first, second = field(1, members=40), field(2, members=15, foreground=0, v_sys=-150, sigma=2.5)
    both = de.Catalog(
        *(np.r_[getattr(first, n), getattr(second, n)] for n in ("ra_deg", "dec_deg", "v_kms", "v_err_kms")), GALAXY
    )
    members = de.find_members(both)
    assert [round(peak.v_kms, -1) for peak in members.joint.peaks[:2]] == [160, -150]
    assert "rival peak at -150" in members.warnings[0].replace("-149", "-150").replace("-151", "-150")
    assert de.find_members(both, v_guess_kms=-145).n_members == pytest.approx(15, abs=1)
    catalogued = de.find_members(replace(both, galaxy=replace(GALAXY, v_sys_kms=-158)))
    assert catalogued.v_sys_kms == pytest.approx(second.v_kms.mean(), abs=0.5)  # it chooses, but does not pull
    with pytest.raises(de.NoGalaxy, match="near 400"):
        de.find_members(both, v_guess_kms=400)


@pytest.mark.parametrize(("count", "sigma"), [(5, 3), (19, 4), (400, 24)])
def test_a_list_of_members_alone_keeps_them_all(count, sigma):
    stars = field(4, members=count, foreground=0, sigma=sigma)
    members = de.find_members(stars)
    assert members.n_members == count
    averaged = members.joint.sigma_uncorrected_kms.value
    assert averaged == pytest.approx(np.sqrt(stars.v_kms.var(ddof=1) - 1.5**2), rel=0.5 / np.sqrt(count))


def test_a_star_with_30_spectra_gives_its_centre_of_mass():
    rng, stars = np.random.default_rng(0), field(5)
    mjd = 58000 + np.sort(rng.uniform(0, 900, 30))
    v = 160 + 11 * np.sin(2 * np.pi * mjd / 310) + rng.normal(0, 0.5, 30)
    members = de.find_members(with_repeats(stars, 0, v, 0.5, mjd))
    assert members.joint.p_binary[0] > 0.95
    assert members.probability[0] > 0.9
    assert members.sigma_kms == pytest.approx(de.find_members(stars, exclude=["1"]).sigma_kms, rel=0.15)
    steady = de.find_members(with_repeats(stars, 0, rng.normal(160, 0.5, 30), 0.5, mjd))
    assert steady.joint.p_binary[0] < steady.joint.binary_fraction.value


def test_a_pulsating_star_does_not_inflate_sigma():
    stars = field(6, members=15, sigma=2.5)
    pulsating = with_repeats(stars, 0, 160 + np.array([31.0, -12, 24, 38]), 1.5, 58000 + np.array([0, 0.2, 1.1, 1.3]))
    members = de.find_members(pulsating)
    assert members.joint.p_pulsating[0] > 0.95
    assert members.sigma_kms == pytest.approx(de.find_members(stars, exclude=["1"]).sigma_kms, rel=0.1)


def test_undated_repeats_are_used_and_said_to_be():
    stars = de.simulate("reticulum_2", 2, n_stars=150, sigma_kms=2, binary_fraction=0.8)
    undated = de.find_members(replace(stars, spectra=replace(stars.spectra, mjd=stars.spectra.mjd * np.nan)))
    assert any("undated" in warning for warning in undated.warnings)
    dated = de.find_members(stars)
    assert undated.sigma_kms == pytest.approx(dated.sigma_kms, abs=np.ptp(dated.sigma_interval_kms) / 2)


@pytest.mark.parametrize("in_common", [0, 25])
def test_a_zero_point_between_instruments_is_fitted(in_common):
    stars, rng = field(7, members=60, sigma=2, err=0.01), np.random.default_rng(0)
    star = np.r_[np.arange(len(stars)), np.arange(in_common)]
    is_second = np.r_[np.arange(len(stars)) % 3 == 0, np.arange(in_common) % 3 != 0]
    v = stars.v_kms[star] + rng.normal(0, 1, len(star)) + 5 * is_second
    members = de.find_members(observed(stars, star, v, 1.0, 58000.0, np.where(is_second, "B", "A")))
    offset = members.joint.zero_points_kms["B"]
    assert offset.value == pytest.approx(5, abs=1.3 * (offset.high - offset.low))
    assert members.sigma_kms == pytest.approx(stars.v_kms[:60].std(), rel=0.2)
    assert not members.joint.is_variable.any()


def test_having_a_measurement_is_no_evidence():
    stars, rng = field(8, members=40, foreground=200, v_sys=20), np.random.default_rng(0)
    feh = np.where(np.arange(240) < 40, rng.normal(-2.4, 0.4, 240), np.nan)
    plain, given = de.find_members(stars), de.find_members(replace(stars, metallicity=feh))
    assert np.array_equal(given.joint.odds_without("metallicity")[40:], given.joint.member_odds[40:])
    assert np.abs(given.probability - plain.probability).mean() < 0.01
    nearly_blank = de.find_members(replace(stars, metallicity=np.where(np.arange(240) < 3, feh, np.nan)))
    assert nearly_blank.sigma_kms == plain.sigma_kms
    all_blank = de.find_members(replace(stars, metallicity=feh * np.nan, pm_ra_masyr=feh * np.nan, colour=feh * np.nan))
    assert (all_blank.sigma_kms, all_blank.joint.metallicity) == (plain.sigma_kms, None)


@pytest.mark.parametrize("channel", ["metallicity", "proper motion", "parallax", "colour"])
def test_each_further_measurement_sharpens_membership(channel):
    rng, is_member = np.random.default_rng(0), np.arange(460) < 60

    def values(member, foreground):
        return np.where(is_member, rng.normal(*member, 460), rng.normal(*foreground, 460))

    magnitude, errors = rng.uniform(17, 21, 460), np.full(460, 0.1)
    columns = {
        "metallicity": {"metallicity": values((-2.4, 0.316), (-0.7, 0.5)), "metallicity_err": errors},
        "proper motion": {
            "pm_ra_masyr": values((1.5, 0.1), (3, 5)), "pm_dec_masyr": values((-0.5, 0.1), (-2, 5)),
            "pm_ra_err_masyr": errors, "pm_dec_err_masyr": errors,
        },
        "parallax": {"parallax_mas": values((0.025, 0.1), (0.9, 0.4)), "parallax_err_mas": errors},
        "colour": {"colour": values((1.2 - 0.15 * (magnitude - 17), 0.03), (1.1, 0.4)), "magnitude": magnitude},
    }[channel]  # fmt: skip
    plain, members = (de.find_members(field(9, 60, 400, v_sys=20, **given)) for given in ({}, columns))
    assert np.abs(members.probability - is_member).sum() < 0.75 * np.abs(plain.probability - is_member).sum()
    if channel == "metallicity":
        feh = columns["metallicity"][is_member]
        assert members.joint.metallicity.value == pytest.approx(feh.mean(), abs=0.03)
        assert members.joint.metallicity_spread.value == pytest.approx(np.sqrt(feh.var() - 0.01), rel=0.12)
        assert members.joint.metallicity.high - members.joint.metallicity.low == pytest.approx(0.085, rel=0.25)
    if channel == "proper motion":
        assert [members.joint.pm_ra_masyr.value, members.joint.pm_dec_masyr.value] == pytest.approx(
            [1.5, -0.5], abs=0.04
        )


def test_targets_chosen_by_their_proper_motion_are_not_all_taken_for_members():
    stars, motions = field(1), np.random.default_rng(0).normal(1, 0.1, (2, 90))
    chosen = de.find_members(replace(stars, pm_ra_masyr=motions[0], pm_dec_masyr=motions[1]))
    assert chosen.sigma_kms == pytest.approx(de.find_members(stars).sigma_kms, rel=0.05)


def test_a_host_that_a_cold_core_hides_is_warned_of():
    stars = de.simulate(
        "ursa_minor", 0, n_stars=600, foreground_fraction=0.3, objects=[de.Secondary(0, 0, 250, 0, 1, 0.9)]
    )
    assert "cold part of the galaxy" in de.find_members(stars).warnings[0]
    assert not de.find_members(de.simulate("ursa_minor", 0)).warnings


def test_a_large_dwarfs_posterior_matches_the_general_samplers():
    fit = de.find_members(de.simulate("carina", 1, n_stars=600)).joint
    assert fit.model.is_flexible
    other = sample_posterior(fit.model.ln_likelihood, fit.model.priors, 1)
    for name in fit.model.priors:
        low, median, high = other.interval(name)
        assert fit.estimate(name).value == pytest.approx(median, abs=0.15 * (high - low) / 2), name


def test_perspective_is_told_from_rotation():
    options = {"seed": 1, "n_stars": 6000, "perspective": True, "unbound_fraction": 0}
    still = de.find_members(de.simulate("fornax", **options)).joint.gradient
    assert (still.removed, still.is_found, still.intrinsic_kms_deg.is_limit) == ("perspective", True, True)
    stars = de.simulate("fornax", gradient_kms_kpc=5, gradient_angle_deg=40, **options)
    members = de.find_members(stars)
    expected_kms_deg = 5 * np.radians(stars.galaxy.distance_kpc)
    assert members.joint.gradient.intrinsic_kms_deg.value == pytest.approx(expected_kms_deg, abs=1.6)
    assert members.sigma_kms == pytest.approx(stars.truth.sigma_kms, rel=0.03)


def test_a_large_dwarf_keeps_its_outskirts_and_its_sample_gives_the_same_sigma():
    stars = de.simulate("fornax", 2, unbound_fraction=0)
    members = de.find_members(stars)
    assert members.probability.sum() == pytest.approx(stars.truth.is_member.sum(), rel=0.01)
    assert purity_and_completeness(members)[1] > 0.995
    assert members.sample.sigma_kms.value == pytest.approx(members.sigma_kms, rel=0.02)
    spread = np.std([each.offset_kms[0] for each in members.sample.draws(40)])
    assert spread == pytest.approx(np.ptp(members.v_sys_interval_kms) / 2, rel=0.35)


def test_drafts_come_first_and_have_their_own_identity():
    heard = []
    members = de.find_members(field(1), on_progress=lambda progress: heard.append(progress.partial))
    assert heard[0].sigma_kms == pytest.approx(members.sigma_kms, rel=0.06)
    assert len({each.digest for each in [*heard, members]}) == len(heard) + 1
    assert members.sigma_kms == de.find_members(field(1)).sigma_kms


@pytest.mark.parametrize(
    "priors", [{"binary_fraction": (0.8, 0.2)}, {"sigma_kms": 3}, {"sigma_kms": (0, 5)}, {"sigma_power": np.nan}]
)
def test_impossible_priors_are_refused(priors):
    with pytest.raises(de.InputError, match=next(iter(priors))):
        de.JointPriors(**priors)


@pytest.mark.parametrize("seed", range(30))
def test_any_priors_on_any_small_field_give_finite_figures_or_a_message(seed):
    rng = np.random.default_rng(seed)
    counts = rng.choice([5, 8, 30, 200]), rng.choice([0, 3, 50])
    stars = field(seed, *counts, sigma=rng.choice([0, 1, 8, 30]), err=rng.choice([0.01, 2, 40]))
    low, high = np.sort(10 ** rng.uniform(-2, 2, 2))
    priors = de.JointPriors((low, high), rng.uniform(-1, 1), tuple(np.sort(rng.integers(0, 3, 2)) / 2))
    try:
        members = de.find_members(stars, priors=priors)
    except de.NoGalaxy:
        assert stars.v_kms[: counts[0]].std() > 7 or counts[0] < 30 or not low < 2 < high
    else:
        assert low <= members.sigma_kms <= members.sigma_limit_kms <= high
        assert "nan" not in repr(members) + to_json(members.to_dict()).lower()


def test_the_command_line_gives_the_librarys_numbers(capsys):
    main(["members", "sim:grus_2", "--binary-fraction", "0.3:0.8", "--json"])
    members = de.find_members(de.simulate("grus_2", 0), priors=de.JointPriors(binary_fraction=(0.3, 0.8)))
    assert json.loads(capsys.readouterr().out)["sigma_limit_kms"] == pytest.approx(members.sigma_limit_kms)


@pytest.mark.parametrize(
    ("name", "sigma", "minus", "plus"),
    [
        ("segue_1_simon2011", 3.7, 1.1, 1.4),
        ("carina_2_li2018", 3.4, 0.8, 1.2),
        ("tucana_2_chiti2023", 3.8, 0.7, 1.1),
        ("tucana_4_simon2020", 4.3, 1.0, 1.7),
    ],
)
def test_real_dated_spectra_give_the_published_dispersions(shared, name, sigma, minus, plus):
    found = de.find_members(read(shared / f"data/epochs/{name}.csv")).dispersion_kms
    assert -np.hypot(minus, found.high - found.value) < found.value - sigma < np.hypot(plus, found.value - found.low)


def test_grus_2_is_a_limit(shared):
    members = de.find_members(read(shared / "data/epochs/grus_2_simon2020.csv"))
    assert not members.is_resolved
    assert members.sigma_limit_kms == pytest.approx(2.0, abs=0.5)


def test_antlia_2s_gradient_is_not_perspective(shared):
    gradient = de.find_members(read(shared / "data/census/stars/antlia_2.csv")).joint.gradient
    assert gradient.is_intrinsic
    assert gradient.size_kms_deg.value == pytest.approx(5, abs=1)


def test_carina_2_and_3_are_told_apart_by_name(shared):
    path = shared / "data/census/stars/carina_2.csv"
    second, third = (de.find_members(read(path, galaxy=key)) for key in ("carina_2", "carina_3"))
    assert [second.v_sys_kms, third.v_sys_kms] == pytest.approx([477.2, 284.6], abs=2)


def test_a_dozen_stars_of_an_unknown_dwarf_are_enough(shared):
    path = next((shared / "data/formats/aqu2_bruce2023").iterdir())
    assert de.find_members(read(path, distance_kpc=108)).v_sys_kms == pytest.approx(-65.3, abs=2)
