import numpy as np
import pytest
from scipy import stats
from scipy.integrate import quad

from dsph_explorer.errors import InputError
from dsph_explorer.inference.engine import Precision, sample_posterior
from dsph_explorer.inference.nested import sample_nested
from dsph_explorer.inference.priors import LogNormal, LogUniform, Normal, SymmetricAnisotropy, Uniform
from dsph_explorer.inference.reweighting import carry_over, reweight
from dsph_explorer.inference.warp import Warp


def box(dimensions, half_width=10):
    return {f"x{k}": Uniform(-half_width, half_width) for k in range(dimensions)}


def stack(samples):
    return np.array(list(samples.values()))


def correlated(dimensions):
    """Each problem is a normalised density well inside the box, so Z is one over the box's volume."""
    rotation = stats.ortho_group.rvs(dimensions, random_state=1) if dimensions > 1 else np.eye(1)
    density = stats.multivariate_normal(
        np.ones(dimensions), rotation * np.geomspace(0.03, 1.5, dimensions) ** 2 @ rotation.T
    )
    return lambda samples: density.logpdf(stack(samples).T)


def banana(samples):
    x = stack(samples)
    x[1] -= 0.5 * x[0] ** 2 - 3
    x[2] -= np.sin(x[3])
    widths = np.array([1, 0.1, 0.2, *np.ones(len(x) - 3)])
    return stats.norm.logpdf(x, 0, widths[:, None]).sum(axis=0)


def two_modes(samples):
    x = stack(samples)
    return np.logaddexp(
        np.log(0.3) + stats.norm.logpdf(x, -3, 0.5).sum(axis=0), np.log(0.7) + stats.norm.logpdf(x, 2, 0.8).sum(axis=0)
    )


@pytest.mark.parametrize(
    ("likelihood", "dimensions"),
    [(correlated(1), 1), (correlated(7), 7), (correlated(15), 15), (banana, 8), (banana, 15), (two_modes, 5)],
)
def test_evidence_is_the_known_one(likelihood, dimensions):
    for seed in range(2):
        posterior = sample_posterior(likelihood, box(dimensions), seed)
        assert posterior.converged
        assert posterior.ln_evidence == pytest.approx(-dimensions * np.log(20), abs=0.1)


def test_a_curved_valley_and_unequal_modes_get_their_weight():
    assert sample_posterior(banana, box(8)).interval("x0") == pytest.approx((-1, 0, 1), abs=0.1)
    posterior = sample_posterior(two_modes, box(5))
    assert posterior.mean(posterior.samples["x0"] < -1) == pytest.approx(0.3, abs=0.04)


def test_impossible_models_count_against_the_evidence():
    posterior = sample_posterior(lambda s: np.where(s["x0"] > 5, 0.0, np.nan), box(3))
    assert posterior.ln_evidence == pytest.approx(np.log(0.25), abs=0.07)
    with pytest.raises(InputError, match="Widen the priors"):
        sample_posterior(lambda s: np.full(len(s["x0"]), -np.inf), box(3))


def test_drafts_narrow_and_do_not_change_the_answer():
    reports = []
    watched = sample_posterior(correlated(7), box(7), 3, reports.append)
    assert watched.ln_evidence == sample_posterior(correlated(7), box(7), 3).ln_evidence
    assert not any(report.partial.converged for report in reports)
    assert reports[0].partial.samples["x0"].std() > 2 * np.ptp(watched.interval("x0")) / 2


def test_an_exception_in_the_listener_cancels():
    def cancel(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sample_posterior(banana, box(8), on_progress=cancel)


@pytest.mark.parametrize("most_calls", [2000, 30_000])
def test_a_run_that_is_cut_short_says_so(most_calls):
    precision = Precision(effective_samples=1e6, most_calls=most_calls)
    assert not sample_posterior(banana, box(8), precision=precision).converged


def test_reweighting_matches_a_fresh_run_under_a_narrower_prior():
    old, new = box(4), box(4) | {"x0": Uniform(0, 3), "x3": Normal(1.0, 0.5)}
    draft, fresh = reweight(sample_posterior(banana, old), old, new), sample_posterior(banana, new)
    assert not draft.converged
    assert draft.ln_evidence == pytest.approx(fresh.ln_evidence, abs=0.12)
    assert draft.interval("x3") == pytest.approx(fresh.interval("x3"), abs=0.12)
    assert reweight(fresh, new, new | {"x0": Uniform(-9, -8)}) is None
    assert reweight(fresh, new, box(3)) is None


@pytest.mark.parametrize(
    "prior",
    [Uniform(-1, 3), LogUniform(0.1, 50), SymmetricAnisotropy(-3, 0.9), LogNormal(2, 0.3), Normal(2, 1)],
    ids=str,
)
def test_a_priors_density_integrates_to_its_quantiles(prior):
    low, high = prior.from_unit(np.array([0.1, 0.8]))
    assert quad(lambda x: np.exp(prior.ln_density(np.array(x))), low, high)[0] == pytest.approx(0.7, abs=1e-6)
    assert prior.to_unit(high) == pytest.approx(0.8)


def test_the_warp_inverts_and_knows_its_jacobian():
    points = np.random.default_rng(0).normal(size=(4, 500))
    points[1] = 0.1 * points[1] + np.tanh(points[0]) ** 2
    warp, residuals = Warp.fit(points, np.full(500, 1 / 500), 500)
    np.testing.assert_allclose(warp.bend(residuals), points, atol=1e-9)
    jacobian = (warp.straighten(points[:, :1] + 1e-6 * np.eye(4)) - residuals[:, :1]) / 1e-6
    assert np.linalg.slogdet(jacobian)[1] == pytest.approx(warp.ln_jacobian, abs=1e-4)


def test_nautilus_keeps_its_own_defaults(monkeypatch):
    import nautilus

    seen, run = [], nautilus.Sampler.run
    monkeypatch.setattr(nautilus.Sampler, "run", lambda self, **k: seen.append(k) or run(self, **k))
    posterior = sample_nested(correlated(2), box(2), n_eff=2000, n_live=200, n_networks=0)
    assert not any(options["discard_exploration"] for options in seen)
    assert posterior.ln_evidence == pytest.approx(-2 * np.log(20), abs=0.1)


def test_a_widened_prior_gives_a_draft_that_reaches_its_new_limits():
    def likelihood(samples):
        return stats.norm.logpdf(samples["x0"], 0, 4) + stats.norm.logpdf(samples["x1"], 0, 0.01)

    old = box(2, 1)
    before = sample_posterior(likelihood, old)
    loose = carry_over(before, old, old | {"x0": Uniform(-6, 6)}, likelihood)
    assert loose.interval("x0").high == pytest.approx(stats.truncnorm(-1.5, 1.5, 0, 4).ppf(0.841), abs=0.4)
    tight = carry_over(before, old, old | {"x1": Uniform(-1, 3)}, likelihood)
    assert tight.interval("x1") == pytest.approx((-0.01, 0, 0.01), abs=0.002)
