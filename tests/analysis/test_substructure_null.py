"""The realistic null: its likelihood against SciPy, and galaxies that fool the paper's."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import logsumexp
from scipy.stats import kstest, multivariate_t, norm, t

import dsph_explorer as de
from dsph_explorer.analysis.substructure.host import MostlySmall
from dsph_explorer.analysis.substructure.recipe import search_recipe
from dsph_explorer.analysis.substructure.spec import PairSpec, SearchSpec
from dsph_explorer.data.planting import PACE_OBJECTS, SHAPES
from dsph_explorer.inference.priors import from_unit_cube
from dsph_explorer.kernels.discs import line_profile
from dsph_explorer.models.anisotropy import Anisotropy
from dsph_explorer.models.halos import Zhao
from dsph_explorer.models.tracers import DoublePowerLaw


def galaxy(seed=0, count=600, **options):
    return de.simulate("ursa_minor", seed, n_stars=count, **{"objects": (), "foreground_fraction": 0.3} | options)


def components(tails):
    """Weights, means and variances."""
    weight, apart, middle, side = line_profile(np.asarray(tails, dtype=float))
    return np.array([[weight, 1 - 2 * weight, weight], [-(apart**0.5), 0 * apart, apart**0.5], [side, middle, side]])


@pytest.mark.parametrize("tails", [-30, -0.8, -0.02, 0, 0.02, 1, 2, 30])
def test_the_line_profile_has_unit_variance_one_peak_and_the_kurtosis_asked_for(tails):
    weights, means, variances = components(tails)

    def density(v):
        return norm.pdf(np.expand_dims(v, -1), means, variances**0.5) @ weights

    total, variance, fourth = (quad(lambda v, n=n: v**n * density(v), -15, 15)[0] for n in (0, 2, 4))
    assert (total, variance) == pytest.approx((1, 1), abs=1e-5)
    assert np.sign(round(fourth - 3, 4)) == np.sign(tails)
    if abs(tails) < 0.1:
        assert fourth - 3 == pytest.approx(tails, abs=1e-3)
    assert 1.9 < fourth < 8
    if tails > -1:
        assert (np.diff(density(np.linspace(0, 6, 200))) <= 0).all()


def test_the_gradients_prior_is_a_density():
    prior, units = MostlySmall(0.5), np.array([0.01, 0.3, 0.9])
    below = [quad(lambda v: np.exp(prior.ln_density(v)), -200, v, points=[-1])[0] for v in prior.from_unit(units)]
    assert below == pytest.approx(units, abs=1e-5)
    assert prior.to_unit(prior.from_unit(units)) == pytest.approx(units)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("as_published", "perspective"), [(False, False), (False, True), (True, True)])
def test_the_kernel_is_the_likelihood_as_written(shape, as_published, perspective):
    search = SearchSpec(shape=shape, perspective=perspective, recipe=search_recipe(as_published), tolerance=1)
    model = search.model(galaxy(count=300))
    model = replace(model, objects=2 * (model.objects[0].changed(radius_pc=(100, 600), fraction=(0.01, 0.9)),))
    stars, host, rng = model.stars, model.host, np.random.default_rng(0)
    samples = from_unit_cube(model.priors, rng.uniform(0.05, 0.95, (len(model.priors), 70)))
    expected, membership = [], 0
    for at in ({name: values[i] for name, values in samples.items()} for i in range(70)):
        local = host.local(at)
        weights, means, variances = components(local.tails)
        widths = np.sqrt(variances * local.sigma_kms**2 + stars.err_kms**2)
        core = (weights * norm.pdf(stars.v_kms, local.mean_kms + means * local.sigma_kms, widths)).sum(axis=0)
        primary = (1 - local.wings) * core + local.wings * t.pdf(stars.v_kms, 4, host.origin_kms, 2.2 * host.rms_kms)
        surfaces, densities = [stars.frame.primary_density(stars.x_pc, stars.y_pc)], [primary]
        for k in ("", "_2"):
            distance = np.hypot(stars.x_pc - at["x_pc" + k], stars.y_pc - at["y_pc" + k]) / at["radius_pc" + k]
            odds = at["fraction" + k] / (1 - at["fraction" + k])
            surfaces.append(odds * SHAPES[shape](distance) / at["radius_pc" + k] ** 2)
            width = np.hypot(at["sigma_secondary_kms" + k], stars.err_kms)
            densities.append(norm.pdf(stars.v_kms, at["v_secondary_kms" + k] + local.flow_kms, width))
        terms = np.multiply(surfaces, densities) / sum(surfaces)
        total = terms.sum(axis=0) + host.foreground_per_kms
        expected.append([np.log(total).sum(), np.log(primary + host.foreground_per_kms).sum()])
        membership += terms[1:] / total / 70
    found = model.likelihoods(samples, np.full(70, 1 / 70))
    np.testing.assert_allclose(np.c_[found.ln_ratio + found.ln_null, found.ln_null], expected, rtol=2e-5)
    np.testing.assert_allclose(found.membership, membership, atol=1e-4)


def test_mock_velocities_follow_the_likelihoods_density():
    host = SearchSpec(tolerance=1).model(de.find_members(galaxy(count=150, foreground_fraction=0), "all")).host
    at = {"v_primary_kms": -247, "sigma_primary_kms": 10, "tails_trend": 1.5, "ln_sigma_linear": 0.3, "ln_wings": -2.5}
    local, rng = host.local(dict.fromkeys(host.priors, 0) | at), np.random.default_rng(0)
    v_kms = np.array([host.draw(local, rng) for _ in range(300)])
    weights, means, variances = components(local.tails)[:, :, None]
    widths = np.sqrt(variances * local.sigma_kms**2 + host.err_kms**2)
    core = (weights * norm.cdf(v_kms, local.mean_kms + means * local.sigma_kms, widths)).sum(axis=0)
    levels = (1 - local.wings) * core + local.wings * t.cdf(v_kms, 4, host.origin_kms, 2.2 * host.rms_kms)
    for part in (local.tails < -0.3, local.tails > 0.3):
        assert kstest(levels[:, part].ravel(), "uniform").pvalue > 0.01


def test_the_nulls_evidence_matches_scipys_importance_sampling():
    null = SearchSpec().model(galaxy(count=250, gradient_kms_kpc=10)).null
    proposal = multivariate_t(null.posterior.mean, 1.2 * null.posterior.covariance, df=8, seed=0)
    normal = proposal.rvs(60_000)
    ln_likelihood = null.host.likelihoods(from_unit_cube(null.host.priors, norm.cdf(normal.T))).ln_null
    ln_weights = ln_likelihood + norm.logpdf(normal).sum(axis=1) - proposal.logpdf(normal)
    assert null.ln_evidence == pytest.approx(logsumexp(ln_weights) - np.log(len(normal)), abs=0.04)


RADIAL_IN_A_CORE = de.JeansModel(DoublePowerLaw(250, 0.1), Zhao(0.4, 1000, inner_slope=0), Anisotropy(0, 1, 250))
FOOLERS = {
    "velocity gradient": {"count": 1000, "gradient_kms_kpc": 15},
    "σ profile": {"model": RADIAL_IN_A_CORE, "ellipticity": 0, "count": 3500},
}


@pytest.mark.parametrize("cause", FOOLERS)
def test_what_fools_the_papers_null_is_absorbed(cause):
    members = [de.find_members(galaxy(seed, **FOOLERS[cause])) for seed in range(4)]
    paper, ours = ([de.detect(m, as_published=p, tolerance=0.2) for m in members] for p in (True, False))
    assert np.median([each.ln_bayes for each in paper]) > 2.5
    assert max(each.ln_bayes for each in ours) < 1
    assert {max(each.absorbed, key=lambda term: term.ln_bayes).name for each in ours} <= {cause, "tails"}


def test_debris_round_a_large_flat_topped_galaxy_is_no_object():
    found = de.detect(galaxy(1, 12_000, foreground_fraction=0.05, unbound_fraction=0.04), tolerance=0.2)
    assert found.converged
    assert found.ln_bayes < 1


def test_trying_large_discs_at_fewer_centres_does_not_bias_the_evidence(monkeypatch):
    stars = de.find_members(galaxy(count=500, objects=[de.Secondary(100, 0, 200, 0, 2.5, 0.7)]))
    plain = de.detect(stars)
    monkeypatch.setattr("dsph_explorer.analysis.substructure.top_hats.STARS_PER_CENTRE_FACTOR", 100)
    thinned = de.detect(stars)
    assert plain.ln_bayes > 1
    assert 0 < abs(thinned.ln_bayes - plain.ln_bayes) < 0.1


def test_the_papers_objects_are_still_found():
    found = [
        de.detect(galaxy(seed, 973, foreground_fraction=0.55, objects=PACE_OBJECTS), tolerance=0.3)
        for seed in range(12)
    ]
    assert sum(each.ln_bayes > 2.5 for each in found) >= 10


def test_antlia_2_has_a_gradient_and_no_object(shared):
    stars = de.read_catalog(shared / "data/census/stars/antlia_2.csv", galaxy="antlia_2")
    found = de.detect(stars)
    assert de.detect(stars, as_published=True).ln_bayes == pytest.approx(13.9, abs=0.2)
    assert abs(found.ln_bayes) < 0.5
    assert 15 < found.absorbed[0].ln_bayes < 40


def test_residual_maps_lose_the_gradient_and_keep_the_object():
    stars = galaxy(1, 3000, gradient_kms_kpc=20, objects=[de.Secondary(250, 0, 150, 0, 2, 0.95)])
    plain, left = (de.kinematic_maps(stars, 8, 30, residuals=flag) for flag in (False, True))
    assert np.nanstd(plain.v_kms) > 3.5 > 2 > np.sqrt(np.nanmean(left.v_kms**2))
    row, column = np.unravel_index(np.nanargmin(left.sigma_kms), left.sigma_kms.shape)
    assert np.hypot(left.x_pc[column] - 250, left.y_pc[row]) < 100
    assert abs(np.nanmedian(left.sigma_kms)) < 1


def test_a_non_detection_is_not_described_as_if_it_were_one():
    stars = galaxy()
    assert "No object was found" in str(de.describe_object(de.detect(stars)))
    assert "too few" in de.describe_object(PairSpec(centres_pc=((300, 200),)).run(stars)).caveat


@pytest.mark.parametrize("count", [10, 25])
@pytest.mark.parametrize("case", ["plain", "one place", "one line", "unresolved", "far outlier"])
def test_awkward_members_give_a_finite_answer(count, case):
    stars = replace(galaxy(3, count, foreground_fraction=0, unbound_fraction=0), p_member=None)
    changes = {
        "plain": {},
        "one place": {"ra_deg": np.full(count, 227.3), "dec_deg": np.full(count, 67.2)},
        "one line": {"ra_deg": np.full(count, 227.2925)},
        "unresolved": {"v_err_kms": np.full(count, 30.0)},
        "far outlier": {"v_kms": np.append(stars.v_kms[1:], 9000)},
    }
    found = de.detect(de.find_members(replace(stars, **changes[case]), "all"), tolerance=0.2)
    assert abs(found.ln_bayes) < 2.5
    assert "nan" not in str(found)


@pytest.mark.parametrize("offset_kms", [0, -15])
def test_an_object_that_outshines_its_host_is_not_taken_for_the_galaxy(offset_kms):
    stars = galaxy(objects=[de.Secondary(0, 0, 250, offset_kms, 1, 0.9)])
    found = de.detect(stars, tolerance=0.3)
    assert found.model.stars.n_members == pytest.approx(stars.truth.is_member.sum(), rel=0.06)
    assert found.ln_bayes > 30
    assert found.interval("sigma_primary_kms").value == pytest.approx(11.5, abs=1.5)
