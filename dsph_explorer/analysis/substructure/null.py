"""One Gaussian population, with or without a velocity gradient: the model that objects are weighed against."""

from dataclasses import dataclass

import numpy as np

from dsph_explorer.analysis.substructure.search import SearchPriors, SearchStars
from dsph_explorer.inference.priors import Normal, to_normal
from dsph_explorer.units import Array

# Far wider than the Milky Way allows, as in the paper, so that rotation can show itself as a gradient.
TRANSVERSE_PRIOR = Normal(2000.0)
_POINTS, _WEIGHTS = np.polynomial.legendre.leggauss(40)
_SHARES, _WIDTHS = (_POINTS + 1) / 2, _WEIGHTS / 2


@dataclass(frozen=True, eq=False)
class NullFit:
    """Moments of velocity, dispersion and, with perspective, the transverse velocity east and north."""

    ln_evidence: float
    mean: Array
    covariance: Array
    # The same in the space where the prior is a standard normal.
    normal_mean: Array
    normal_covariance: Array


def fit_null(stars: SearchStars, priors: SearchPriors, perspective: bool, weight: Array | float = 1.0) -> NullFit:
    """By quadrature over velocity and dispersion. The gradient is linear, so it integrates out exactly."""
    origin = float(stars.v_kms.mean())
    v_low, v_high = np.subtract(priors.v_primary_kms, origin)
    gradient = (
        [TRANSVERSE_PRIOR.sigma * stars.east_rad, TRANSVERSE_PRIOR.sigma * stars.north_rad] if perspective else []
    )
    design = np.stack([stars.v_kms - origin, np.ones(len(stars)), *gradient])
    products = design[:, None] * design * weight
    low, high = priors.sigma_primary_kms
    while True:  # zoom in on the dispersions that matter
        sigma = low + (high - low) * _SHARES
        variance = sigma[:, None] ** 2 + stars.err_kms**2
        sums = np.einsum("si,abi->sab", 1 / variance, products)
        spread = np.linalg.inv(sums[:, 2:, 2:] + np.eye(len(gradient)))
        lean = spread @ sums[:, 2:, :2]
        reduced = sums[:, :2, :2] - sums[:, :2, 2:] @ lean
        precision = reduced[:, 1, 1, None]
        best, reach = reduced[:, 0, 1, None] / precision, 7 / np.sqrt(precision)
        start, stop = (
            np.maximum(np.minimum(best, v_high) - reach, v_low),
            np.minimum(np.maximum(best, v_low) + reach, v_high),
        )
        v = start + (stop - start) * _SHARES
        constant = reduced[:, 0, 0] + (weight * np.log(2 * np.pi * variance)).sum(axis=1) - np.linalg.slogdet(spread)[1]
        ln_likelihood = -0.5 * (constant[:, None] + precision * ((v - best) ** 2 - best**2))
        matters = np.flatnonzero(ln_likelihood.max(axis=1) > ln_likelihood.max() - 20)
        if len(matters) >= len(sigma) / 3 or high - low < 1e-9 * high:
            break
        edges = np.concatenate([[low], sigma, [high]])
        low, high = edges[matters[0]], edges[matters[-1] + 2]
    cell = (
        (high - low)
        * _WIDTHS[:, None]
        * (stop - start)
        * _WIDTHS
        / (np.ptp(priors.sigma_primary_kms) * (v_high - v_low))
    )
    share = cell * np.exp(ln_likelihood - ln_likelihood.max())
    ln_evidence, share = float(ln_likelihood.max() + np.log(share.sum())), share / share.sum()

    v_kms, sigma_kms = v + origin, np.broadcast_to(sigma[:, None], v.shape)
    slopes = [lean[:, axis, 0, None] - lean[:, axis, 1, None] * v for axis in range(len(gradient))]

    def moments(first: Array, second: Array, scale: float) -> tuple[Array, Array]:
        nodes = np.reshape([first, second, *(scale * slope for slope in slopes)], (2 + len(slopes), -1))
        mean = (nodes * share.ravel()).sum(axis=1)
        centred = nodes - mean[:, None]
        covariance = np.einsum("an,bn->ab", centred * share.ravel(), centred)
        covariance[2:, 2:] += scale**2 * np.einsum("s,sab->ab", share.sum(axis=1), spread)
        return mean, covariance

    normal = (
        to_normal(priors["v_primary_kms"].to_unit(v_kms)),
        to_normal(priors["sigma_primary_kms"].to_unit(sigma_kms)),
    )
    return NullFit(ln_evidence, *moments(v_kms, sigma_kms, TRANSVERSE_PRIOR.sigma), *moments(*normal, 1.0))
