"""A simple galaxy and its foreground, fitted together by expectation-maximisation.

This fit weighs each velocity peak, and settles what the posterior then holds fixed: the foreground's velocities,
and what metallicity, astrometry and colour say of each star.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dsph_explorer.analysis.membership.joint.channels import Channel, LnDensities
from dsph_explorer.analysis.membership.joint.foreground import Foreground
from dsph_explorer.analysis.membership.joint.priors import CENTRAL_ODDS_RANGE, FALLOFF_SCATTER, GRADIENT_SCATTER_KMS
from dsph_explorer.units import Array, Indices

# Wings of variance 2 s² + this² stand in for binaries and hot outskirts, or the foreground would grow to take them.
WING_SHARE, WING_KMS = 0.08, 10.0
LEAST_SIGMA_KMS, MOST_SIGMA_KMS = 0.5, 40.0
# A fit has settled when a step adds less than this to ln L.
TOLERANCE, MOST_STEPS = 0.03, 40


@dataclass(frozen=True, eq=False)
class JointStars:
    """The stars in use, as the joint model sees them.

    Attributes
    ----------
    rows : ndarray of int
        Their rows in the catalogue.
    v_kms, err_kms : ndarray
    ln_light : ndarray
        ln S, the elliptical Plummer profile, which is 1 at the centre.
    place : ndarray, shape (2, stars)
        East and north of the centre, in half-light radii along the major axis.
    coldest_kms : float
        No part of the foreground is narrower than this.
    """

    rows: Indices
    v_kms: Array
    err_kms: Array
    ln_light: Array
    place: Array
    coldest_kms: float


@dataclass(frozen=True, eq=False)
class SimpleFit:
    """One point of the simple model.

    Attributes
    ----------
    stars : JointStars
    mean_kms : ndarray
        The systemic velocity, followed if it is fitted by the gradient east and north, across a half-light radius.
    sigma_kms, ln_central_odds, falloff : float
        σ, ln A and γ.
    foreground : Foreground
    others : dict of LnDensities
        What each further channel says.
    """

    stars: JointStars
    mean_kms: Array
    sigma_kms: float
    ln_central_odds: float
    falloff: float
    foreground: Foreground
    others: dict[str, LnDensities]

    @cached_property
    def design(self) -> Array:
        """The members' mean velocity at each star is ``mean_kms @ design``."""
        return np.vstack([np.ones(len(self.stars.rows)), self.stars.place])[: len(self.mean_kms)]

    @cached_property
    def foreground_per_kms(self) -> Array:
        """The foreground's density at each star's velocity."""
        return self.foreground.density_per_kms(self.stars.v_kms, self.stars.err_kms)

    @cached_property
    def ln_other_odds(self) -> Array:
        """ln of the factor by which the further channels multiply each star's odds."""
        return sum((other.member - other.foreground for other in self.others.values()), np.zeros(len(self.stars.rows)))

    @cached_property
    def _light_odds(self) -> Array:
        return np.exp(self.ln_central_odds + self.falloff * self.stars.ln_light)

    @cached_property
    def _residual_kms(self) -> Array:
        return self.stars.v_kms - self.mean_kms @ self.design

    @cached_property
    def _precision(self) -> Array:
        """Of the core and of the wings, of shape (2, stars)."""
        return 1 / (np.array([[self.sigma_kms**2], [2 * self.sigma_kms**2 + WING_KMS**2]]) + self.stars.err_kms**2)

    @cached_property
    def _odds(self) -> Array:
        """Of belonging to the core, and to the wings, against the foreground."""
        height = np.array([[1 - WING_SHARE], [WING_SHARE]]) * np.sqrt(self._precision / (2 * np.pi))
        exponent = np.maximum(self.ln_other_odds - 0.5 * self._residual_kms**2 * self._precision, -200)
        return height * np.exp(exponent) * (self._light_odds / self.foreground_per_kms)

    @cached_property
    def _shares(self) -> Array:
        return self._odds / (1 + self._odds[0] + self._odds[1])

    @cached_property
    def probability(self) -> Array:
        """Each star's chance of being a member."""
        return self._shares[0] + self._shares[1]

    @cached_property
    def ln_likelihood(self) -> float:
        """ln L of all that is measured, given the stars' positions."""
        mixed = np.log(self.foreground_per_kms * (1 + self._odds[0] + self._odds[1]) / (1 + self._light_odds))
        return float(mixed.sum() + sum(other.foreground.sum() for other in self.others.values()))

    @cached_property
    def mean_covariance(self) -> Array:
        """Of `mean_kms`. Doubt about a star's membership takes from its weight (Louis 1982)."""
        weight = self._shares * self._precision
        score = weight.sum(axis=0) * self._residual_kms
        information = weight.sum(axis=0) - (weight * self._precision).sum(axis=0) * self._residual_kms**2 + score**2
        # Away from the maximum that can come out negative, so at most three quarters is taken off.
        matrix, certain = (
            (self.design * information) @ self.design.T,
            (self.design * weight.sum(axis=0)) @ self.design.T,
        )
        if np.linalg.eigvalsh(matrix - certain / 4)[0] < 0:
            matrix = certain / 4
        return np.linalg.inv(matrix + self._mean_prior_precision)

    @property
    def _mean_prior_precision(self) -> Array:
        return np.diag([1e-4, GRADIENT_SCATTER_KMS**-2, GRADIENT_SCATTER_KMS**-2][: len(self.mean_kms)])

    @property
    def ln_sigma_err(self) -> float:
        """The error on ln σ. It is capped where σ is unresolved and the likelihood flat."""
        information = 2 * (self._shares[0] ** 2 * (self.sigma_kms**2 * self._precision[0]) ** 2).sum()
        return float((information + 1) ** -0.5)

    @cached_property
    def _odds_curvature(self) -> Array:
        """Of -ln L in (ln A, γ), with the prior on γ and a little damping."""
        share = self._light_odds / (1 + self._light_odds)
        terms = np.array([np.ones(len(share)), self.stars.ln_light])
        return (terms * (share * (1 - share))) @ terms.T + np.diag([0.1, FALLOFF_SCATTER**-2])

    @property
    def odds_covariance(self) -> Array:
        """Of (ln A, γ)."""
        return np.linalg.inv(self._odds_curvature).astype(float)

    def _stepped(self, channels: dict[str, Channel]) -> "SimpleFit":
        stars, probability = self.stars, self.probability
        weighted = self.design * (self._shares * self._precision).sum(axis=0)
        prior = self._mean_prior_precision
        pull = weighted @ self._residual_kms - np.append(0, (prior @ self.mean_kms)[1:])
        mean = self.mean_kms + np.linalg.solve(weighted @ self.design.T + prior, pull)
        # Fisher scoring for σ², from the core.
        weight = self._shares[0] * self._precision[0] ** 2 + 1e-30
        variance = weight @ ((stars.v_kms - mean @ self.design) ** 2 - stars.err_kms**2) / weight.sum()
        sigma = float(np.sqrt(np.clip(variance, LEAST_SIGMA_KMS**2, MOST_SIGMA_KMS**2)))
        # Newton's method for the logistic regression of membership on ln S.
        excess = probability - self._light_odds / (1 + self._light_odds)
        slope = [excess.sum(), excess @ stars.ln_light - (self.falloff - 1) / FALLOFF_SCATTER**2]
        step = np.linalg.solve(self._odds_curvature, slope)
        step /= max(1, abs(step[0]) / 1.5)
        ln_odds = float(np.clip(self.ln_central_odds + step[0], *np.log(CENTRAL_ODDS_RANGE)))
        falloff = float(np.clip(self.falloff + step[1], 0.3, 2))
        foreground = self.foreground.refitted(stars.v_kms, 1 - probability, 1, (mean[0], sigma))
        others = {name: channel(probability) for name, channel in channels.items()} or self.others
        return SimpleFit(stars, mean, sigma, ln_odds, falloff, foreground, others)

    def settled(self, channels: dict[str, Channel] | None = None, most_steps: int = MOST_STEPS) -> "SimpleFit":
        """The fit after stepping until ln L stops rising. Without `channels`, what they said before is held."""
        fit = self
        for step in range(most_steps):
            before, fit = fit, fit._stepped(channels or {})
            if step and abs(fit.ln_likelihood - before.ln_likelihood) < TOLERANCE:
                break
        return fit

    def with_gradient(self, gradient_kms: Array) -> "SimpleFit":
        """This fit with a free gradient, starting from the one given."""
        return replace(self, mean_kms=np.append(self.mean_kms[0], gradient_kms))
