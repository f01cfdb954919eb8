"""The galaxy with no object: its evidence, its posterior, and what it has absorbed."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dsph_explorer.analysis.substructure.gaussians import Gaussian, draw_mixture, fit_gaussian
from dsph_explorer.analysis.substructure.host import (
    FLOW_PARAMETERS,
    SPREAD_PARAMETERS,
    TAIL_PARAMETERS,
    Host,
    LocalKinematics,
)
from dsph_explorer.analysis.substructure.quadrature import integrate_gaussian
from dsph_explorer.inference.importance import STANDARD_ERRORS
from dsph_explorer.inference.priors import to_normal
from dsph_explorer.kernels.discs import line_profile
from dsph_explorer.units import RADIANS_PER_ARCMIN, Array

FEWEST_DRAWS, MOST_DRAWS = 512, 65_536
# With few stars the posterior has longer tails than its Gaussian, which a widened copy covers.
TAIL_SHARE, TAIL_WIDENING = 0.15, 1.35


class Absorbed(NamedTuple):
    """One departure from a Gaussian: its name, its fitted size in words, and the ln Bayes factor for having it."""

    name: str
    size: str
    ln_bayes: float


@dataclass(frozen=True, eq=False)
class NullFit:
    """The primary fitted alone.

    Attributes
    ----------
    host : Host
    ln_evidence, ln_evidence_err : float
        ln Z₀, and a 95% bound on its error. The stars' odds of membership are left out, as a factor that Z shares.
    mean : ndarray
        The posterior mean of each of ``host.priors``: velocity and dispersion in km/s, then the rest.
    posterior : Gaussian
        The posterior's moments in the space where the prior is N(0, 1).
    """

    host: Host
    ln_evidence: float
    ln_evidence_err: float
    mean: Array
    posterior: Gaussian

    @property
    def parameters(self) -> dict[str, float]:
        """`mean` by name."""
        return dict(zip(self.host.priors, self.mean.tolist(), strict=True))

    @cached_property
    def local(self) -> LocalKinematics:
        """The fitted primary at each star."""
        return self.host.local(self.parameters)

    @cached_property
    def member_probability(self) -> Array:
        """Each star's chance of belonging to the primary and not to the background."""
        return self.host.member_probability(self.local)

    def _ln_bayes_for(self, names: tuple[str, ...]) -> float:
        """The Savage-Dickey ratio: the prior's density at zero over the posterior's, taken to be Gaussian."""
        axes = [axis for axis, name in enumerate(self.host.priors) if name in names]
        mean, covariance = self.posterior.mean[axes], self.posterior.covariance[np.ix_(axes, axes)]
        return float(0.5 * (mean @ np.linalg.solve(covariance, mean) + np.linalg.slogdet(covariance)[1]))

    @cached_property
    def absorbed(self) -> list[Absorbed]:
        """The gradient, the change of σ and the tails, which the paper's null would leave for an object to explain."""
        if self.host.is_gaussian:
            return []
        stars, local, members = self.host.stars, self.local, self.host.stars.is_member
        slopes = np.linalg.lstsq(self.host.flow[:2, members].T, local.flow_kms[members])[0]
        speed_kms = np.hypot(*slopes) * stars.frame.galaxy.half_light_arcmin * RADIANS_PER_ARCMIN
        outwards = np.argsort(stars.frame.elliptical_radius_pc(stars.x_pc, stars.y_pc)[members])
        inner, *_, outer = (part.mean() for part in np.array_split(local.sigma_kms[members][outwards], 5))
        weight, apart, middle, side = line_profile(local.tails[members])
        kurtosis = np.mean(3 * (1 - 2 * weight) * middle**2 + 2 * weight * (apart**2 + 6 * apart * side + 3 * side**2))
        terms = [
            ("velocity gradient", f"{speed_kms:.1f} km/s at R½", FLOW_PARAMETERS),
            ("σ profile", f"{inner:.1f} → {outer:.1f} km/s outwards", SPREAD_PARAMETERS),
            ("tails", f"kurtosis {kurtosis:.1f}, not 3", TAIL_PARAMETERS),
        ]
        return [Absorbed(name, size, self._ln_bayes_for(parameters)) for name, size, parameters in terms]


def with_tails(share: float, core: Gaussian) -> list[tuple[float, Gaussian]]:
    """`core` and a widened copy, which together have this `share` of a proposal."""
    return [(share * (1 - TAIL_SHARE), core), (share * TAIL_SHARE, core.widened(TAIL_WIDENING))]


def _first_guess(host: Host) -> Gaussian:
    """The members' mean and rms with no departures, and widths that shrink as the posterior's will."""
    units = (
        host.limits["v_primary_kms"].to_unit(np.array(host.origin_kms)),
        host.limits["sigma_primary_kms"].to_unit(np.array(host.rms_kms)),
    )
    mean = np.pad(to_normal(np.clip(units, 0.02, 0.98)), (0, len(host.priors) - 2))
    return Gaussian(mean, np.eye(len(mean)) / np.sqrt(1 + host.stars.n_members / 5))


def fit_null(host: Host, tolerance: float, start: Gaussian | None = None) -> NullFit:
    """Fit the primary alone.

    Parameters
    ----------
    host : Host
    tolerance : float
        The 95% error wanted in ln Z₀. The paper's null is integrated exactly.
    start : Gaussian, optional
        A posterior that should be close, such as the real stars' for a mock.
    """
    if host.is_gaussian:
        ln_evidence, physical, normal_space = integrate_gaussian(host)
        factor = np.linalg.cholesky(normal_space.covariance + 1e-10 * np.eye(len(physical.mean)))
        return NullFit(host, ln_evidence, 0.0, physical.mean, Gaussian(normal_space.mean, factor))

    posterior = fit_gaussian(lambda at: host.likelihoods(host.from_normal(at)).ln_null, start or _first_guess(host))
    rng, count = np.random.default_rng(0), FEWEST_DRAWS
    while True:  # importance sampling; only the last draw counts, so that learning from the others cannot bias it
        normal, ln_ratio = draw_mixture(with_tails(1, posterior), rng, count)
        samples = host.from_normal(normal)
        ln_weights = ln_ratio + host.likelihoods(samples).ln_null
        weights = np.exp(ln_weights - ln_weights.max())
        pairs = weights[::2] + weights[1::2]
        error = float(STANDARD_ERRORS * pairs.std() / pairs.mean() / np.sqrt(len(pairs)))
        ln_evidence, weights = float(ln_weights.max() + np.log(weights.mean())), weights / weights.sum()
        posterior = posterior.updated(normal, weights)
        if error <= tolerance or count == MOST_DRAWS:
            return NullFit(host, ln_evidence, error, np.array(list(samples.values())) @ weights, posterior)
        count = min(
            FEWEST_DRAWS * int(np.ceil(count * min(1.3 * (error / tolerance) ** 2, 16) / FEWEST_DRAWS)), MOST_DRAWS
        )
