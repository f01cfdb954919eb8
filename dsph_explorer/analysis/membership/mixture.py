"""Members and foreground as a mixture, fitted by expectation-maximisation, after Walker et al. (2009, AJ 137, 3109).

Each kind of evidence is a channel: given the present membership probabilities it refits its own parameters, and
returns each star's ln density as a member and as foreground.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import isotonic_regression

from dsph_explorer.gaussian import ln_normal
from dsph_explorer.units import Array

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
