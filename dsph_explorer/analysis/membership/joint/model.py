"""The joint model's likelihood and its posterior.

Given each star's position, with S the light profile and A the odds of membership at the centre,

    L = ∏ [A S^γ r g(v) + f(v)] / [A S^γ + 1]

where f is the foreground's density, r what the further channels say, and g the members' density convolved with
the star's error kernel.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from dsph_explorer.analysis.likelihood import ErrorKernels
from dsph_explorer.analysis.membership.joint import sampling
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
    LEAST_REPEATED_SHARE,
    MOST_TAIL_CONTRAST,
    MOST_UNSEEN_PULSATING,
    SIGMA_SLOPE_SCATTER,
    TAIL_SHARE_RANGE,
    UNPROVEN_SIGMA_KMS,
    JointPriors,
    PowerLaw,
)
from dsph_explorer.inference.posterior import Posterior
from dsph_explorer.inference.priors import EDGE, LogNormal, LogUniform, Normal, Uniform, to_normal
from dsph_explorer.inference.proposals import Mixture
from dsph_explorer.kernels.elementary import Floats
from dsph_explorer.units import Array

Samples = Mapping[str, Array]
GRADIENT_NAMES = ("gradient_east_kms", "gradient_north_kms")
# A star further from the peak than this, plus six σ, is foreground even if it pulsates.
NEAR_KMS = 70.0
# Taken from ln of the posterior outside σ's range. It is finite, so that Newton's method finds its way back.
OUT_OF_BOUNDS = 200.0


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
    is_flexible : bool
        Whether the stars are enough for σ to vary with radius, and for the tails to be heavy.
    learns_binaries : bool
        False where the galaxy's own tails could pass for binaries, so that the binary fraction stays the prior's.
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
        repeated = np.average(groundwork.velocities.n_spectra[stars.rows] > 1, weights=fit.probability)
        is_ambiguous = self.is_flexible and repeated < LEAST_REPEATED_SHARE
        for name, power in FLEXIBLE_POWERS.items():
            low, high = getattr(priors, name)
            if is_ambiguous and name == "pulsating_fraction" and low < MOST_UNSEEN_PULSATING:
                high = min(high, MOST_UNSEEN_PULSATING)
            if low < high:
                self.priors[name] = PowerLaw(low, high, power if self.is_flexible else 0)
            self.fixed[name] = low
        self.learns_binaries = not (is_ambiguous and "binary_fraction" in self.priors)
        if self.is_flexible:
            self.priors["error_scale"] = LogNormal(1.0, ERROR_SCALE_SCATTER)
            self.priors |= dict.fromkeys(("sigma_slope", "tail_slope"), Normal(SIGMA_SLOPE_SCATTER))
            self.priors |= {"tail_share": Uniform(*TAIL_SHARE_RANGE), "tail_contrast": Uniform(0.0, MOST_TAIL_CONTRAST)}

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
        # What each Gaussian of the error kernel, and the errors themselves, add to the members' apparent variance. A
        # scatter far wider than the galaxy adds little, since such stars are not taken for its own.
        variance = self.errors.variance_kms2
        information = fit.probability[near] / (fit.sigma_kms**2 + variance[0]) ** 2
        added = (variance - variance[0]) / (1 + (variance - variance[0]) / (6 * fit.sigma_kms**2))
        self._added_kms2 = np.average(self.errors.weight * added, axis=1, weights=information)
        self._error_kms2 = np.average(variance[0], weights=information)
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
        odds, weights = (samples["central_odds"], samples["falloff"]), self.kind_weights(samples)
        if not self.learns_binaries:
            # The kernel keeps the shape that the prior's median gives it, and the fraction adds only variance.
            typical = self.priors["binary_fraction"].from_unit(np.full(len(weights), 0.5))
            drawn, weights = weights, self.kind_weights({**samples, "binary_fraction": typical})
            variance = samples["sigma_kms"] ** 2 + (drawn - weights) @ self._added_kms2
            samples = {**samples, "sigma_kms": np.sqrt(np.maximum(variance, 1e-4))}
        return self._density.ln_likelihood(coefficients, self.shape(samples), *odds, weights * kinds, odds_out)

    def shape(self, samples: Samples) -> Gaussians:
        """The members' true velocities: one Gaussian, or a core and tails whose widths slope with radius."""
        if not self.is_flexible:
            return Gaussians.single(samples["sigma_kms"])
        # The two variances have a mean of 1 and a standard deviation of tail_contrast, so the kurtosis is
        # 3 (1 + tail_contrast²) whatever the tails' share. Likewise sigma_slope is the slope of the whole.
        share, sides = np.stack([1 - samples["tail_share"], samples["tail_share"]], axis=1), np.array([-1, 1])
        relative = 1 + sides * samples["tail_contrast"][:, None] * np.sqrt(share[:, ::-1] / share)
        slope = samples["sigma_slope"][:, None] + sides * samples["tail_slope"][:, None] * (share * relative)[:, ::-1]
        members, ln_radius = self._radius_shares
        mean_square = (share * relative * (np.exp(2 * slope[..., None] * ln_radius) @ members)).sum(axis=1)
        variance = relative * (samples["sigma_kms"] ** 2 / mean_square)[:, None]
        return Gaussians(variance, share, slope, samples["error_scale"])

    def _evaluate(self, normal: Array) -> tuple[dict[str, Array], Array, Array]:
        unit = ndtr(normal).clip(EDGE, 1 - EDGE)
        samples = {name: prior.from_unit(row) for (name, prior), row in zip(self.priors.items(), unit, strict=True)}
        ln_jacobian = np.zeros(normal.shape[1])
        if self.is_flexible:
            # Many stars fix the total variance far better than its parts. So σ's coordinate is taken for the total,
            # and what the variable stars and larger errors add comes off it, which straightens a curved ridge.
            total, prior = samples["sigma_kms"], self.sigma_prior
            added = self.kind_weights(samples) @ self._added_kms2 + samples["error_scale"] ** 2 * self._error_kms2
            variance = total**2 - added + self._error_kms2
            sigma = samples["sigma_kms"] = np.sqrt(np.clip(variance, prior.low**2, prior.high**2))
            ln_jacobian = np.log(total / sigma) + prior.power * np.log((sigma + prior.offset) / (total + prior.offset))
            ln_jacobian -= OUT_OF_BOUNDS * (np.abs(variance - sigma**2) > 1e-9 * sigma**2 + 1e-12)
        return samples, self.ln_likelihood(samples), ln_jacobian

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

    def posteriors(self, seed: int) -> Iterator[Posterior]:
        """Ever better posteriors. The last says whether it has converged."""
        centre, covariance = sampling.laplace(self._evaluate, *self._start())
        # With few stars the likelihood can be level all the way down to σ = 0, far from any Gaussian about the mode.
        cold_centre, cold, axis = centre.copy(), 2 * covariance, list(self.priors).index("sigma_kms")
        cold[axis, :] = cold[:, axis] = 0
        cold_centre[axis], cold[axis, axis] = min(centre[axis], -1.4), 0.5
        first = Mixture(
            np.array([0.79, 0.2, 0.01] if self.is_flexible else [0.6, 0.25, 0.15]),
            np.array([centre, centre, cold_centre]),
            np.linalg.cholesky(np.array([1.15 * covariance, 2.5 * covariance, cold])),
        )
        return sampling.sample(self._evaluate, first, seed, is_cheap=not self.is_flexible)
