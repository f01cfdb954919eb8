"""The joint model's likelihood and its posterior.

Given each star's position, with S the light profile and A the odds of membership at the centre,

    L = ∏ [A S^γ r g(v) + f(v)] / [A S^γ + 1]

where f is the foreground's density, r what the further channels say, and g the members' density convolved with
the star's error kernel.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from dsph_explorer.analysis.likelihood import ErrorKernels
from dsph_explorer.analysis.membership.joint.binaries import kind_weights
from dsph_explorer.analysis.membership.joint.density import Gaussians, MemberDensity
from dsph_explorer.analysis.membership.joint.groundwork import Groundwork
from dsph_explorer.analysis.membership.joint.priors import (
    CENTRAL_ODDS_RANGE,
    ERROR_SCALE_SCATTER,
    FALLOFF_SCATTER,
    FLEXIBLE_MEMBERS,
    FLEXIBLE_POWERS,
    FLEXIBLE_SIGMA_KMS,
    GRADIENT_SCATTER_KMS,
    SIGMA_SLOPE_SCATTER,
    TAIL_SHARE_RANGE,
    UNPROVEN_SIGMA_KMS,
    WIDEST_TAIL,
    JointPriors,
    PowerLaw,
)
from dsph_explorer.inference.importance import Goal, refine_plain
from dsph_explorer.inference.posterior import Posterior
from dsph_explorer.inference.priors import EDGE, LogNormal, LogUniform, Normal, Uniform, to_normal
from dsph_explorer.inference.proposals import Mixture
from dsph_explorer.kernels.elementary import Floats
from dsph_explorer.units import Array

Samples = Mapping[str, Array]
GRADIENT_NAMES = ("gradient_east_kms", "gradient_north_kms")
# A star further from the peak than this, plus six σ, is foreground even if it pulsates.
NEAR_KMS = 70.0
# The evidence is not used, so only the number of effective samples counts. 1500 put a median within 0.03σ.
GOAL = Goal(tolerance=1.0, effective_samples=1500, most_effort=24, fewest_rounds=1, kept_share=1 / 8)


class JointModel:
    """The likelihood and priors for one galaxy's stars.

    Parameters
    ----------
    groundwork : Groundwork
    priors : JointPriors

    Attributes
    ----------
    rows : ndarray of int
        The catalogue rows of the stars that are near enough in velocity to be members.
    priors : dict
        Each fitted parameter's prior. σ is the rms of the observed members, whatever its slope and tails.
    fixed : dict
        The parameters that are held.
    """

    def __init__(self, groundwork: Groundwork, priors: JointPriors) -> None:
        self.groundwork, fit = groundwork, groundwork.fit
        stars, self.peak_kms = fit.stars, float(fit.mean_kms[0])
        reach_kms = NEAR_KMS + 6 * np.hypot(fit.sigma_kms, stars.err_kms)
        is_near = np.abs(stars.v_kms - fit.mean_kms @ fit.design) < reach_kms
        self.near = near = np.flatnonzero(is_near)
        self.rows = stars.rows[near]

        self.sigma_prior, hottest_kms = priors.sigma, max(UNPROVEN_SIGMA_KMS, 2 * fit.sigma_kms)
        if not groundwork.is_proven and self.sigma_prior.low < hottest_kms < self.sigma_prior.high:
            self.sigma_prior = replace(self.sigma_prior, high=hottest_kms)
        window_kms = max(15.0, 2 * fit.sigma_kms, 5 * np.sqrt(fit.mean_covariance[0, 0]))
        self.priors: dict[str, Uniform | PowerLaw | Normal | LogNormal] = {
            "v_sys_kms": Uniform(self.peak_kms - window_kms, self.peak_kms + window_kms),
            "sigma_kms": self.sigma_prior,
            "central_odds": LogUniform(*CENTRAL_ODDS_RANGE),
            "falloff": LogNormal(1.0, FALLOFF_SCATTER),
        }
        self.fixed = dict.fromkeys(GRADIENT_NAMES, 0.0)
        self.is_flexible = bool(fit.probability.sum() >= FLEXIBLE_MEMBERS and fit.sigma_kms >= FLEXIBLE_SIGMA_KMS)
        for name, power in FLEXIBLE_POWERS.items():
            low, high = getattr(priors, name)
            if low < high:
                self.priors[name] = PowerLaw(low, high, power if self.is_flexible else 0)
            self.fixed[name] = low
        if self.is_flexible:
            self.priors["error_scale"] = LogNormal(1.0, ERROR_SCALE_SCATTER)
            self.priors |= dict.fromkeys(("core_slope", "tail_slope"), Normal(SIGMA_SLOPE_SCATTER))
            self.priors |= {"tail_share": Uniform(*TAIL_SHARE_RANGE), "tail_ratio": LogUniform(1.0, WIDEST_TAIL)}

        # The mean velocity is linear in v_sys, the gradient and the instruments' zero points.
        self.terms = {"v_sys_kms": np.ones(len(near))}
        if groundwork.gradient.removed != "none":
            self.terms |= dict(zip(GRADIENT_NAMES, stars.place[:, near], strict=True))
            self.fixed |= dict(zip(GRADIENT_NAMES, fit.mean_kms[1:].tolist(), strict=True))
        if groundwork.gradient.removed == "fitted":
            self.priors |= dict.fromkeys(GRADIENT_NAMES, Normal(GRADIENT_SCATTER_KMS))
        if zero_points := groundwork.velocities.zero_points:
            for number, mode in enumerate(zero_points.modes_kms):
                self.terms[f"zero_point_{number}"] = mode @ zero_points.share[:, self.rows]
                self.priors[f"zero_point_{number}"] = Normal(1.0)
        self.fixed = {name: value for name, value in self.fixed.items() if name not in self.priors}

        self.allows_variables = priors.allows_variables
        self.errors = groundwork.velocities.errors[self.rows]
        if not self.allows_variables:
            self.errors = ErrorKernels.gaussian(groundwork.stars.v_err_kms[self.rows])
        # asinh(R / R_h), about the members' mean, from S = (1 + R² / R_h²)^-2.
        radius = np.arcsinh(np.sqrt(np.expm1(-stars.ln_light[near] / 2)))
        self._mean_radius = np.average(radius, weights=fit.probability[near])
        self.ln_radius = radius - self._mean_radius
        share, edges = np.histogram(self.ln_radius, 24, weights=fit.probability[near])
        self._radius_shares = share / share.sum(), (edges[1:] + edges[:-1]) / 2
        self._density = MemberDensity.of(
            stars.v_kms[near] - self.peak_kms,
            self.errors,
            np.exp(fit.ln_other_odds[near]) / fit.foreground_per_kms[near],
            np.append(stars.ln_light[near], stars.ln_light[~is_near]),
            np.array(list(self.terms.values())),
            self.ln_radius,
        )

    def column(self, samples: Samples, name: str) -> Array:
        """A parameter's value in each sample, whether it is fitted or held."""
        return samples[name] if name in samples else np.full(len(samples["sigma_kms"]), self.fixed[name])

    def kind_weights(self, samples: Samples) -> Array:
        """Each sample's factor on each Gaussian of `errors`, of shape (samples, Gaussians)."""
        if not self.allows_variables:
            return np.ones((len(samples["sigma_kms"]), 1))
        return kind_weights(self.column(samples, "binary_fraction"), self.column(samples, "pulsating_fraction"))

    def ln_likelihood(self, samples: Samples, odds_out: Floats | None = None, kinds: Array | float = 1.0) -> Array:
        """ln L over that of the foreground alone.

        Parameters
        ----------
        samples : mapping
            An array of shape (samples,) for each of `priors`.
        odds_out : ndarray of float32, shape (samples, rows), optional
            Receives each star's odds of membership.
        kinds : float or ndarray, shape (Gaussians,)
            0 for the kinds of member that are to be left out of those odds.
        """
        coefficients = np.stack([self.column(samples, name) for name in self.terms], axis=1)
        coefficients[:, 0] -= self.peak_kms
        odds, weights = (samples["central_odds"], samples["falloff"]), self.kind_weights(samples) * kinds
        return self._density.ln_likelihood(coefficients, self.shape(samples), *odds, weights, odds_out)

    def shape(self, samples: Samples) -> Gaussians:
        """The members' true velocities: one Gaussian, or a core and tails whose widths slope with radius."""
        if not self.is_flexible:
            return Gaussians.single(samples["sigma_kms"])
        share = np.stack([1 - samples["tail_share"], samples["tail_share"]], axis=1)
        slope = np.stack([samples["core_slope"], samples["core_slope"] + samples["tail_slope"]], axis=1)
        relative = samples["tail_ratio"][:, None] ** np.array([0, 2])
        members, ln_radius = self._radius_shares
        mean_square = (share * relative * (np.exp(2 * slope[..., None] * ln_radius) @ members)).sum(axis=1)
        return Gaussians(relative * (samples["sigma_kms"] ** 2 / mean_square)[:, None], share, slope, samples["error_scale"])

    def _evaluate(self, unit: Array) -> tuple[dict[str, Array], Array]:
        samples = {name: prior.from_unit(row) for (name, prior), row in zip(self.priors.items(), unit, strict=True)}
        return samples, self.ln_likelihood(samples)

    @cached_property
    def _start(self) -> tuple[Array, Array]:
        """The simple fit and its errors, in the space where each prior is a standard normal."""
        fit = self.groundwork.fit
        mean_errors, odds_errors = np.sqrt(np.diag(fit.mean_covariance)), np.sqrt(np.diag(fit.odds_covariance))
        sides = np.array([-1.0, 1.0])
        ends = {
            "sigma_kms": fit.sigma_kms * np.exp(sides * fit.ln_sigma_err),
            "central_odds": np.exp(fit.ln_central_odds + sides * odds_errors[0]),
            "falloff": fit.falloff * np.exp(sides * odds_errors[1]),
        }
        for name, mean, error in zip(("v_sys_kms", *GRADIENT_NAMES), fit.mean_kms, mean_errors, strict=False):
            ends[name] = mean + sides * error
        low, high = np.transpose([
            to_normal(np.clip(prior.to_unit(ends[name]), 0.002, 0.998)) if name in ends else sides / 2
            for name, prior in self.priors.items()
        ])  # fmt: skip
        return (low + high) / 2, np.clip((high - low) / 2, 1e-3, 1)

    def _first_proposal(self) -> Mixture:
        """Laplace's approximation, by Newton's method on differences about one standard deviation wide."""
        centre, factor = self._start[0], np.diag(self._start[1])
        size = len(centre)
        first, second = np.triu_indices(size, 1)
        offsets = np.hstack([np.eye(size), (np.eye(size)[:, first] + np.eye(size)[:, second]) / 2])

        def ln_posterior(points: Array) -> Array:
            return self._evaluate(ndtr(points).clip(EDGE, 1 - EDGE))[1] - 0.5 * (points**2).sum(axis=0)

        for _ in range(4):
            values = ln_posterior(centre[:, None] + factor @ np.hstack([offsets, -offsets, np.zeros((size, 1))]))
            forward, backward = values[:-1].reshape(2, -1) - values[-1]
            bend = -(forward + backward)
            curvature = np.diag(bend[:size])
            curvature[first, second] = curvature[second, first] = 2 * bend[size:] - (bend[first] + bend[second]) / 2
            # No direction may widen more than twofold in a step, even where the surface is flat or a saddle.
            strengths, directions = np.linalg.eigh(curvature)
            change = directions / np.sqrt(np.maximum(strengths, 0.25))
            step = change.T @ (forward - backward)[:size] / 2
            factor = factor @ change
            tries = centre[:, None] + (factor @ step)[:, None] * np.array([0, 0.1, 0.3, 0.6, 1])
            centre = tries[:, np.argmax(ln_posterior(tries))]
            if step @ step < 0.5:
                break
        variances, directions = np.linalg.eigh(factor @ factor.T)
        covariance = (directions * np.minimum(variances, 1)) @ directions.T  # never wider than the prior
        # With few stars the likelihood can be level all the way down to σ = 0, far from any Gaussian about the mode.
        cold_centre, cold, axis = centre.copy(), 2 * covariance, list(self.priors).index("sigma_kms")
        cold[axis, :] = cold[:, axis] = 0
        cold_centre[axis], cold[axis, axis] = min(centre[axis], -1.2), 0.5
        is_few = not self.is_flexible or self.groundwork.fit.ln_sigma_err > 0.1
        return Mixture(
            np.array([0.6, 0.25, 0.15] if is_few else [0.75, 0.24, 0.01]),
            np.array([centre, centre, cold_centre]),
            np.linalg.cholesky(np.array([1.15 * covariance, 2.5 * covariance, cold])),
        )

    def posteriors(self, seed: int) -> Iterator[Posterior]:
        """Ever better posteriors, by adaptive importance sampling. The last says whether it has converged."""
        return refine_plain(self._evaluate, self._first_proposal(), GOAL, seed)
