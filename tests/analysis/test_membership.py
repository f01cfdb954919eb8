from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.optimize import minimize_scalar
from scipy.spatial.distance import pdist
from scipy.stats import norm, truncnorm

import dsph_explorer as de
from dsph_explorer.analysis.likelihood import LN_SIGMA_NODES, Sample
from dsph_explorer.analysis.membership.find import METHODS
from dsph_explorer.analysis.membership.scoring import purity_and_completeness
from dsph_explorer.analysis.membership.tree import build_tree
from dsph_explorer.data import sky
from dsph_explorer.data.published import SERRA_GALAXIES
from dsph_explorer.kernels import density
from dsph_explorer.units import G


@pytest.mark.parametrize("mass", [1, 1e3, 5e5, 1e9])
@pytest.mark.parametrize("count", [5, 33, 700])
def test_tree_is_single_linkage(mass, count):
    rng = np.random.default_rng(count)
    stars = np.stack([*rng.normal(0, 300, (2, count)), rng.normal(0, 12, count).round(1)])
    energy = pdist(stars[2:].T) ** 2 / 4 - G * mass / pdist(stars[:2].T)
    expected, tree = linkage(energy - energy.min(), "single"), build_tree(stars, mass)
    np.testing.assert_allclose(tree.energy_kms2, expected[:, 2] + energy.min(), atol=1e-9 * abs(energy).max())
    step = len(tree.main_branch) // 2
    node, inside = tree.main_branch[step], tree.hangs_from(step)
    labels = fcluster(expected, 2 * count - 1 - node, "maxclust")
    assert np.array_equal(inside, labels == labels[inside][0])
    assert tree.sigma_kms[node] == pytest.approx(stars[2, inside].std(ddof=1))
    assert tree.size[tree.groups_at(step)].sum() == count


def direct_density(x, y, width, at_x, at_y, mirror):
    centres = [x, -x] if mirror else [x]
    squared = [((at_x[..., None] - c) ** 2 + (at_y[..., None] - y) ** 2) / width**2 for c in centres]
    return sum((4 / np.pi * np.maximum(1 - t, 0) ** 3 / width**2).sum(axis=-1) for t in squared)


@pytest.mark.parametrize("mirror", [False, True])
def test_densities_match_direct_sums(mirror):
    rng = np.random.default_rng(1)
    x, y, width = rng.exponential(1, 400), rng.normal(0, 1, 400), rng.uniform(0.01, 2, 400)
    grid = np.linspace(0, 4, 43), np.linspace(-2, 2, 31)
    found = density.scatter(x, y, width, np.ones(400), *grid, mirror)
    np.testing.assert_allclose(found, direct_density(x, y, width, *np.meshgrid(*grid), mirror), atol=1e-4, rtol=1e-4)
    ratio = density.pilot(x, y, 0.9, mirror) / direct_density(x, y, 0.9, x, y, mirror)
    np.testing.assert_allclose(ratio, np.median(ratio), rtol=0.03)


def test_members_match_those_from_direct_pilot_sums(monkeypatch):
    stars = de.simulate("fornax", 2, n_stars=3000)
    fast = de.find_members(stars, star_mass_msun=5e5).is_member
    monkeypatch.setattr(density, "pilot", lambda x, y, width, mirror: direct_density(x, y, width, x, y, mirror))
    assert (fast != de.find_members(stars, star_mass_msun=5e5).is_member).mean() < 0.005


@pytest.mark.parametrize("key", SERRA_GALAXIES)
def test_serra_table_4_and_a_smooth_count_between(real, key):
    paper = SERRA_GALAXIES[key]
    for mass, published in zip(paper.star_masses_msun, paper.members, strict=True):
        members = de.find_members(real(key), star_mass_msun=mass)
        assert members.n_members == pytest.approx(published, rel=0.05)
        assert members.has_plateau
    counts = [
        de.find_members(real(key), star_mass_msun=m).n_members for m in np.geomspace(*paper.star_masses_msun[::2], 60)
    ]
    assert np.abs(np.diff(counts)).max() <= 12


def test_caustics_meet_the_virial_condition_and_hold_exactly_the_members():
    stars = de.simulate("sculptor", 3)
    members = de.find_members(stars, "caustic")
    caustics = members.steps.caustics
    inner = caustics.radius_pc <= caustics.mean_radius_pc
    mean_square = np.average(caustics.amplitude_kms[inner] ** 2, weights=caustics.density.sum(axis=0)[inner])
    assert mean_square == pytest.approx(4 * caustics.candidate_sigma_kms**2, rel=0.06)
    cut = caustics.amplitude_at(caustics.distance_pc(*stars.offsets_pc))
    assert np.array_equal(members.is_member, np.abs(stars.v_kms - caustics.v_centre_kms) < cut)


def test_sigma_is_the_truncated_gaussians_maximum_likelihood():
    rng = np.random.default_rng(0)
    err, cut = rng.uniform(0.5, 5, 4000), rng.uniform(8, 25, 4000)
    u = rng.normal(0, np.hypot(9, err))
    u, err, cut = (values[np.abs(u) < cut] for values in (u, err, cut))

    def cost(sigma):
        s = np.hypot(sigma, err)
        return -truncnorm.logpdf(u, -cut / s, cut / s, scale=s).sum()

    ones = np.ones(len(u))
    low, value, high = Sample(np.arange(len(u)), ones, u, err, cut, 0 * ones, ones, ones).sigma_kms
    best = minimize_scalar(cost, bounds=(1, 30))
    assert value == pytest.approx(best.x, rel=1e-3)
    assert [cost(low) - best.fun, cost(high) - best.fun] == pytest.approx([0.5, 0.5], abs=0.05)


def test_the_caustics_sigma_of_gaussian_members_is_unbiased_and_its_bars_cover():
    ratios, plain, covered, thin = [], [], [], []
    for seed in range(60):
        stars = de.simulate(["carina", "fornax", "sculptor"][seed % 3], seed)
        truth = stars.truth
        flat = np.random.default_rng(seed).normal(truth.v_sys_kms, np.hypot(9, stars.v_err_kms))
        members = de.find_members(replace(stars, v_kms=np.where(truth.is_member, flat, stars.v_kms)), "caustic")
        ratios.append(members.sigma_kms / 9)
        plain.append(members.rms_kms / 9)
        profile, narrow = de.dispersion_profile(members), de.dispersion_profile(members, bin_pc=50)
        covered += list((profile.low_kms < 9) & (profile.high_kms > 9))
        thin += list(((narrow.low_kms < 9) & (narrow.high_kms > 9))[narrow.count < 15])
    assert np.mean(ratios) == pytest.approx(1, abs=0.02)
    assert np.mean(plain) < 0.92
    assert 0.63 < np.mean(covered) < 0.74
    assert 0.63 < np.mean(thin) < 0.82


def test_published_profile_is_the_plain_rms_in_50_pc_bins():
    stars = de.simulate("draco", 1)
    members = de.find_members(stars)
    profile = de.dispersion_profile(members, as_published=True)
    second = members.is_member & (stars.radius_pc >= 50) & (stars.radius_pc < 100)
    assert profile.radius_pc[1] == 75
    assert profile.sigma_kms[1] == pytest.approx(np.sqrt(np.mean((stars.v_kms[second] - members.v_sys_kms) ** 2)))
    np.testing.assert_allclose(profile.high_kms - profile.sigma_kms, 0.75)


@pytest.mark.parametrize("method", [method for method in METHODS if method != "all"])
def test_every_method_recovers_a_simulated_galaxy(method):
    ratios = []
    for seed in range(8):
        stars = de.simulate("sculptor", seed)
        members = de.find_members(stars, method)
        purity, completeness = purity_and_completeness(members)
        assert purity > 0.94
        assert completeness > 0.75
        ratios.append(members.sigma_kms / stars.truth.sigma_kms)
    # These galaxies' velocities are flat-topped, and inside a cut at 2σ that looks like a wider Gaussian.
    assert np.mean(ratios) == pytest.approx(1, abs=0.12 if method == "caustic" else 0.04)


@pytest.mark.parametrize("method", METHODS)
def test_results_ignore_row_order_velocity_offset_and_place_on_the_sky(method):
    stars = de.simulate("leo_1", 5)
    order = np.random.default_rng(0).permutation(len(stars))
    east, north = np.divide(stars.offsets_pc, 1000 * stars.galaxy.distance_kpc)
    ra, dec = sky.from_tangent_plane(east, north, 0.01, -89.9)
    moved = replace(
        stars,
        ra_deg=ra,
        dec_deg=dec,
        v_kms=stars.v_kms - 777.7,
        galaxy=replace(stars.galaxy, ra_deg=0.01, dec_deg=-89.9, v_sys_kms=stars.galaxy.v_sys_kms - 777.7),
    )
    first, second = de.find_members(stars, method), de.find_members(moved.select(order), method)
    assert np.array_equal(first.is_member[order], second.is_member)
    assert second.sigma_kms == pytest.approx(first.sigma_kms, rel=1e-3 if first.joint else 1e-5)
    assert second.v_sys_kms == pytest.approx(first.v_sys_kms - 777.7, abs=0.02 if first.joint else 1e-6)


@pytest.mark.parametrize(
    ("mass", "why"), [(1, "too small"), (100, "too small"), (1e9, "too large"), (1e12, "too large")]
)
def test_an_absurd_mass_gives_a_flagged_result(mass, why):
    members = de.find_members(de.simulate("carina", 1), star_mass_msun=mass)
    assert members.has_plateau is False
    assert why in members.warnings[0]
    assert np.isfinite([members.sigma_kms, members.v_sys_kms]).all()


def test_a_negligible_mass_never_passes_for_a_plateau():
    assert not any(de.find_members(de.simulate(key, 1), star_mass_msun=10).has_plateau for key in de.GALAXIES)


def test_no_galaxy_and_too_few_stars_are_said_plainly():
    stars = de.simulate("fornax", 1, n_stars=600)
    with pytest.raises(ValueError, match="no σ plateau"):
        de.find_members(replace(stars, v_kms=np.random.default_rng(0).uniform(-200, 200, 600)), "caustic")
    with pytest.raises(ValueError, match="Too few stars"):
        de.find_members(stars.select(np.arange(3)))
    with pytest.raises(ValueError, match="one velocity"):
        de.find_members(replace(stars, v_kms=np.ones(600)))


def test_rows_at_one_position_do_not_bind_at_any_velocity():
    stars = de.simulate("fornax", 1)
    doubled = stars.select(np.r_[: len(stars), :260])
    v_kms = np.r_[stars.v_kms, np.random.default_rng(0).uniform(-40, 150, 260)]
    sigmas = [
        de.find_members(each, star_mass_msun=55e4).steps.plateau.sigma_kms
        for each in (stars, replace(doubled, v_kms=v_kms))
    ]
    assert sigmas[1] < 1.15 * sigmas[0]


def test_excluded_stars_count_as_absent():
    stars = de.simulate("leo_2", 1)
    members = de.find_members(stars, "mixture", exclude=stars.ids[:20])
    assert not members.is_member[:20].any()
    assert members.sigma_kms == de.find_members(stars.select(np.arange(20, len(stars))), "mixture").sigma_kms
    with pytest.raises(ValueError, match="No star"):
        de.find_members(stars, exclude=["nobody"])


def test_threads_in_the_kernels_at_once_give_the_serial_answers():
    stars = de.simulate("sextans", 1)

    def analyse(mass):
        members = de.find_members(stars, star_mass_msun=mass)
        return members.sigma_kms, de.find_members(stars, exclude=stars.ids[: int(mass) // 100_000]).sigma_kms

    masses = np.geomspace(1e5, 1e6, 6)
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(analyse, masses)) == list(map(analyse, masses))


def test_a_higher_foreground_hump_is_never_taken_for_the_galaxy():
    stars = de.simulate("carina", 1, n_stars=6000, foreground_fraction=0.95)
    members = de.find_members(stars, "mixture")
    assert members.v_sys_kms == pytest.approx(stars.truth.v_sys_kms, abs=2)
    assert members.sigma_kms == pytest.approx(stars.truth.sigma_kms, rel=0.2)
    with pytest.raises(ValueError, match="Use the joint model"):
        de.find_members(stars, "caustic")


def test_a_survey_sized_catalogue_gets_its_mass_from_a_thinned_scan():
    stars = de.simulate("sculptor", 1, n_stars=26_000)
    members = de.find_members(stars, "caustic")
    assert members.has_plateau
    assert min(purity_and_completeness(members)) > 0.8


def test_the_table_of_likelihoods_matches_scipy():
    rng = np.random.default_rng(2)
    err, cut, floor = rng.uniform(0.1, 9, 50), np.geomspace(0.05, 80, 50), rng.choice([0, 1e-3], 50)
    u, ones = cut * rng.uniform(-1, 1, 50), np.ones(50)
    sample = Sample(np.arange(50), ones, u, err, cut, floor, ones, ones)
    s = np.hypot(sample.rms_kms * np.exp(LN_SIGMA_NODES)[:, None], err)
    density = norm.pdf(u, scale=s) + floor + 1e-300 / np.sqrt(2 * np.pi)
    expected = np.log(density / (2 * norm.cdf(cut / s) - 1 + 2 * cut * floor)) + np.log(s) / 50
    usual = expected > -600
    np.testing.assert_allclose(sample.ln_likelihood[usual], expected[usual], rtol=1e-5, atol=3e-5)


def test_what_selects_the_caustics():
    stars = de.simulate("sculptor", 1)
    assert de.find_members(stars).method == "mixture"
    assert de.find_members(stars, star_mass_msun=3e5).star_mass_msun == 3e5
    assert de.find_members(stars, as_published=True).star_mass_msun == 55e4
    assert de.find_members(stars, "clip", 3e5).digest == de.find_members(stars, "clip").digest


def test_the_explorer_uses_the_joint_model_until_m_is_moved():
    explorer = de.Explorer("sim:leo_2")
    assert explorer.members.digest == de.find_members(explorer.stars).digest
    explorer.star_mass_msun = 4e5
    assert explorer.members.digest == de.find_members(explorer.stars, star_mass_msun=4e5).digest
    explorer.update(star_mass_msun=None, binary_fraction=0.7)
    held = de.find_members(explorer.stars, priors=de.JointPriors(binary_fraction=0.7))
    assert (explorer.members.digest, explorer.members.sigma_kms) == (held.digest, held.sigma_kms)


@pytest.mark.parametrize("method", ["caustic", "mixture"])
def test_excluding_stars_gives_one_sigma_in_the_explorer_and_the_library(real, method):
    stars = real("sextans")
    excluded = stars.ids[de.find_members(stars, method).is_member][:100].tolist()
    explorer = de.Explorer(stars, method=method, excluded=excluded)
    members = de.find_members(replace(stars), method, exclude=excluded)
    assert (explorer.members.sigma_kms, explorer.members.star_mass_msun) == (members.sigma_kms, members.star_mass_msun)
