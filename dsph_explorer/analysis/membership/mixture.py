"""Members and foreground as a mixture, fitted by expectation-maximisation, after Walker et al. (2009, AJ 137, 3109).

Each kind of evidence is a channel: given the present membership probabilities it refits its own parameters, and
returns each star's ln density as a member and as foreground.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import isotonic_regression

from dsph_explorer.gaussian import ln_normal
from dsph_explorer.units import Array, Mask

Channel = Callable[[Array], tuple[Array | float, Array | float]]


@dataclass
class Gaussian:
    """A population's mean and intrinsic spread in one measured quantity."""

    values: Array
    errors: Array
    least_sigma: float
    mean: float = 0.0
    sigma: float = np.nan

    def refit(self, weight: Array) -> None:
        """One Fisher-scoring step of the weighted likelihood, from the moments at first."""
        weight = weight + 1e-12
        if np.isnan(self.sigma):
            self.sigma = max(float(np.sqrt(np.cov(self.values, aweights=weight, ddof=0))), self.least_sigma)
        precision = 1 / (self.sigma**2 + self.errors**2)
        weight = weight * precision
        self.mean = float((weight * self.values).sum() / weight.sum())
        weight *= precision
        excess = (weight * ((self.values - self.mean) ** 2 - self.errors**2)).sum() / weight.sum()
        self.sigma = float(np.sqrt(max(excess, self.least_sigma**2)))

    def ln_density(self) -> Array:
        return ln_normal(self.values, self.mean, self.sigma**2 + self.errors**2)


def radius_channel(radius_pc: Array) -> Channel:
    """The members' share can only fall with radius. It is fitted in rings, so no star sets its own prior."""
    rings = int(np.clip(len(radius_pc) // 12, 1, 60))
    ring = np.searchsorted(np.quantile(radius_pc, np.arange(1, rings) / rings), radius_pc)
    count = np.bincount(ring, minlength=rings) + 0.02

    def channel(probability: Array) -> tuple[Array, Array]:
        share = (np.bincount(ring, probability, rings) + 0.01) / count
        share = isotonic_regression(share, weights=count, increasing=False).x
        return np.log(share)[ring], np.log1p(-share)[ring]

    return channel


def velocity_channel(members: Gaussian, foreground: Callable[[Array], Array | float]) -> Channel:
    def channel(probability: Array) -> tuple[Array, Array | float]:
        members.refit(probability)
        return members.ln_density(), foreground(1 - probability)

    return channel


def smooth_foreground(v_kms: Array) -> Callable[[Array], Array]:
    """The ln density of the non-members' own velocities, smoothed too widely to hide a galaxy in."""
    cell_kms, typical_kms = 2.0, 120.0
    cell = np.rint((v_kms - v_kms.min()) / cell_kms).astype(np.intp)
    # Worth two stars: it keeps the density sound where a handful of non-members is all there is.
    broad = 2 / (np.pi * typical_kms * (1 + ((v_kms - np.median(v_kms)) / typical_kms) ** 2))

    def ln_density(weight: Array) -> Array:
        width_kms = max(20.0, 100 * (weight.sum() + 1) ** -0.25)
        counts = gaussian_filter1d(np.bincount(cell, weight), width_kms / cell_kms, mode="constant")
        return np.log((counts[cell] / cell_kms + broad) / (weight.sum() + 2))

    return ln_density


def measurement_channel(
    values: Array, errors: Array, least_sigmas: tuple[float, float], members_spread: bool
) -> Channel:
    """Metallicity or a proper motion, which only some stars have."""
    has: Mask = np.isfinite(values) & np.isfinite(errors)
    members, others = (Gaussian(values[has], errors[has], least) for least in least_sigmas)
    everyone = Gaussian(values[has], errors[has], least_sigmas[1])
    everyone.refit(np.ones(has.sum()))
    # One measurement in a hundred is taken to be wild, so that it cannot overrule all the others.
    wild = everyone.ln_density() + np.log(0.01)
    if not members_spread:
        members.mean, members.sigma = np.nan, least_sigmas[0]

    def channel(probability: Array) -> tuple[Array, Array]:
        weight = probability[has]
        if members_spread:
            members.refit(weight)
        elif np.isnan(members.mean):
            members.mean = float(np.quantile(members.values, 0.5, weights=weight + 1e-12, method="inverted_cdf"))
        else:
            members.refit(weight * np.exp(-np.logaddexp(0, wild - members.ln_density())))
            members.sigma = least_sigmas[0]
        others.refit(1 - weight)
        ln_member, ln_other = np.zeros((2, len(values)))
        ln_member[has] = np.logaddexp(members.ln_density(), wild)
        ln_other[has] = np.logaddexp(others.ln_density(), wild)
        return ln_member, ln_other

    return channel


@dataclass(frozen=True, eq=False)
class MixtureFit:
    probability: Array
    # ln of the foreground's density over the members', leaving out the members' velocity term.
    ln_interlopers_per_kms: Array
    ln_likelihood: float


def fit_mixture(channels: Sequence[Channel], probability: Array, tolerance: float, most_steps: int) -> MixtureFit:
    """Iterate from a first guess until no probability moves by `tolerance`. The first channel is the velocity."""
    for _ in range(most_steps):
        terms = [channel(probability) for channel in channels]
        ln_member, ln_other = (np.asarray(sum(term[side] for term in terms)) for side in (0, 1))
        previous, probability = probability, 1 / (1 + np.exp(np.minimum(ln_other - ln_member, 700)))
        if np.abs(probability - previous).max() < tolerance:
            break
    ln_interlopers = np.minimum(ln_other - ln_member + terms[0][0], 100)
    return MixtureFit(probability, ln_interlopers, float(np.logaddexp(ln_member, ln_other).sum()))
