"""The galaxy with no object: its evidence, its posterior, and what it has absorbed."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dsph_explorer.analysis.substructure.gaussians import Gaussian, draw_mixture, fit_gaussian, peaks_near
from dsph_explorer.analysis.substructure.host import (
    FLOW_PARAMETERS,
    SPREAD_PARAMETERS,
    TAIL_PARAMETERS,
    TRANSVERSE_PARAMETERS,
    WING_PARAMETERS,
    Host,
    LocalKinematics,
)
from dsph_explorer.analysis.substructure.quadrature import integrate_gaussian
from dsph_explorer.inference.importance import Round
from dsph_explorer.inference.priors import Normal
from dsph_explorer.kernels.discs import line_profile
from dsph_explorer.progress import OnProgress, Progress, ignore_progress
from dsph_explorer.units import RADIANS_PER_ARCMIN, Array

FEWEST_DRAWS, MOST_DRAWS, MOST_ROUNDS = 256, 131_072, 10
# The ln B of what was absorbed is only read to a digit.
ABSORBED_TOLERANCE = 0.3
# Draws times stars in one round: a second or two.
MOST_VALUES = 600_000_000
# With few stars the posterior has longer tails than its Gaussian, which a widened copy covers.
TAIL_SHARE, TAIL_WIDENING = 0.2, 1.35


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
        """Each star's chance of belonging to the primary and not to its wings or the foreground."""
        return self.host.member_probability(self.local)

    def _ln_bayes_for(self, names: tuple[str, ...]) -> float:
        """ln Z₀ less that of the same null with these parameters pinned at the middle of their priors."""
        pinned = {
            name: replace(prior, sigma=1e-9 * prior.sigma)
            for name, prior in self.host.priors.items()
            if name in names and isinstance(prior, Normal)
        }
        without = fit_null(replace(self.host, priors=self.host.priors | pinned), ABSORBED_TOLERANCE)
        return self.ln_evidence - without.ln_evidence

    @cached_property
    def absorbed(self) -> list[Absorbed]:
        """The gradient, the change of σ and the tails, which the paper's null would leave for an object to explain."""
        if self.host.is_gaussian:
            return []
        stars, local, members = self.host.stars, self.local, self.host.stars.is_member
        offsets_rad = np.transpose(stars.offsets_rad)[members]
        slopes = np.linalg.lstsq(offsets_rad - offsets_rad.mean(axis=0), local.flow_kms[members])[0]
        speed_kms = np.hypot(*slopes) * stars.frame.galaxy.half_light_arcmin * RADIANS_PER_ARCMIN
        outwards = np.argsort(stars.frame.elliptical_radius_pc(stars.x_pc, stars.y_pc)[members])
        inner, *_, outer = (part.mean() for part in np.array_split(local.sigma_kms[members][outwards], 5))
        weight, apart, middle, side = line_profile(local.tails[members])
        kurtosis = np.mean(3 * (1 - 2 * weight) * middle**2 + 2 * weight * (apart**2 + 6 * apart * side + 3 * side**2))
        terms = [
            ("velocity gradient", f"{speed_kms:.1f} km/s at R½", (*FLOW_PARAMETERS, *TRANSVERSE_PARAMETERS)),
            ("σ profile", f"{inner:.1f} → {outer:.1f} km/s outwards", SPREAD_PARAMETERS),
            (
                "tails",
                f"kurtosis {kurtosis:.1f}; {local.wings[members].mean():.1%} in wings",
                (*TAIL_PARAMETERS, *WING_PARAMETERS),
            ),
        ]
        return [Absorbed(name, size, self._ln_bayes_for(parameters)) for name, size, parameters in terms]


def with_tails(share: float, core: Gaussian) -> list[tuple[float, Gaussian]]:
    """`core` and a widened copy, which together have this `share` of a proposal."""
    return [(share * (1 - TAIL_SHARE), core), (share * TAIL_SHARE, core.widened(TAIL_WIDENING))]


def _first_guess(host: Host) -> Gaussian:
    """Each parameter's posterior on a grid, given a least-squares estimate of it from the members and its error."""
    members, count = host.stars.is_member, host.stars.n_members
    flow, offset_kms = host.flow[:, members], host.v_kms[members] - host.origin_kms
    lengths = np.sqrt((flow**2).sum(axis=1)) + 1e-12
    slopes = np.linalg.lstsq(flow.T, offset_kms)[0]
    rms_kms = np.std(offset_kms - slopes @ flow)
    sigma_kms = np.sqrt(max(rms_kms**2 - np.median(host.err_kms[members]) ** 2, rms_kms**2 / 4))
    flows = list(zip(slopes, rms_kms / lengths, strict=True))
    # The errors of a mean, a dispersion and a kurtosis are σ / √N, σ / √2N and √(24 / N).
    estimates = {
        "v_primary_kms": (host.origin_kms, rms_kms / np.sqrt(count)),
        "sigma_primary_kms": (sigma_kms, rms_kms**2 / sigma_kms / np.sqrt(2 * count)),
        **dict(zip(FLOW_PARAMETERS, flows, strict=True)),
        **dict(zip(TRANSVERSE_PARAMETERS, flows, strict=False)),
        **dict.fromkeys(SPREAD_PARAMETERS, (0, 1 / np.sqrt(2 * count))),
        **dict.fromkeys(TAIL_PARAMETERS, (0, np.sqrt(24 / count))),
        # A share of 0.5% is known to about 20 / √N of itself.
        "ln_wings": (np.log(0.005), 20 / np.sqrt(count)),
        "wings_trend": (0, 20 / np.sqrt(count)),
    }
    value, error = np.array([estimates[name] for name in host.priors]).T[:, :, None]
    grid, step = np.linspace(-5, 5, 1001, retstep=True)
    trials = np.array(list(host.from_normal(np.tile(grid, (len(value), 1))).values()))
    ln_weights = -0.5 * (((trials - value) / (error + 1e-12)) ** 2 + grid**2)
    weights = np.exp(ln_weights - ln_weights.max(axis=1, keepdims=True))
    weights /= weights.sum(axis=1, keepdims=True)
    mean = weights @ grid
    return Gaussian(mean, np.diag(np.sqrt(weights @ grid**2 - mean**2 + step**2 / 4)))


def fit_null(
    host: Host, tolerance: float, start: Gaussian | None = None, on_progress: OnProgress = ignore_progress
) -> NullFit:
    """Fit the primary alone.

    Parameters
    ----------
    host : Host
    tolerance : float
        The 95% error wanted in ln Z₀. The paper's null is integrated exactly.
    start : Gaussian, optional
        For a mock, the posterior of the null that it was drawn from. Its own is then found more quickly.
    on_progress : callable
        Called between pieces of a long fit. It may raise, to stop.
    """
    if host.is_gaussian:
        ln_evidence, physical, normal_space = integrate_gaussian(host)
        factor = np.linalg.cholesky(normal_space.covariance + 1e-10 * np.eye(len(physical.mean))).astype(float)
        return NullFit(host, ln_evidence, 0.0, physical.mean, Gaussian(normal_space.mean, factor))

    def report() -> None:
        on_progress(Progress("Fitting the galaxy without an object"))

    def ln_likelihood(normal: Array) -> Array:
        return host.likelihoods(host.from_normal(normal), between=report).ln_null

    if start:
        posterior = start._replace(mean=peaks_near(ln_likelihood, start.factor, start.mean[None])[0])
    else:
        posterior = fit_gaussian(ln_likelihood, _first_guess(host))
    rng, count = np.random.default_rng(0), FEWEST_DRAWS * (1 if start or tolerance > 0.1 else 4)
    drawn: Round | None = None
    for _ in range(MOST_ROUNDS):
        normal, ln_ratio = draw_mixture(with_tails(1, posterior), rng, count)
        ln_null = ln_likelihood(normal)
        latest = Round(ln_ratio + ln_null, ln_null, ln_null, {}, [normal])
        drawn, posterior = latest.pooled(drawn), posterior.updated(normal, latest.weights)
        if (error := drawn.ln_evidence_err) <= tolerance:
            break
        if start and latest.effective_size < count / 10:  # the short cut has failed
            posterior, start = fit_gaussian(ln_likelihood, posterior), None
        # The error falls as 1 / √count, but a better proposal may do as much, so grow by steps.
        wanted = np.clip(len(drawn) * (1.2 * (error / tolerance) ** 2 - 1), len(drawn) / 4, 2 * len(drawn))
        count = FEWEST_DRAWS * int(np.ceil(min(wanted, MOST_DRAWS, MOST_VALUES / len(host.stars)) / FEWEST_DRAWS))
    assert drawn is not None
    mean = np.array([values @ drawn.weights for values in host.from_normal(drawn.normal[0]).values()])
    return NullFit(host, drawn.ln_evidence, error, mean, posterior)
