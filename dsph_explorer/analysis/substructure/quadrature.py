"""The paper's null, one Gaussian with or without a linear gradient, integrated by quadrature."""

from typing import NamedTuple

import numpy as np

from dsph_explorer.analysis.substructure.host import TRANSVERSE_PARAMETERS, TRANSVERSE_PRIOR, Host
from dsph_explorer.analysis.substructure.search import PRIMARY_PARAMETERS
from dsph_explorer.inference.priors import to_normal
from dsph_explorer.units import Array

# Gauss-Legendre nodes on [0, 1]. Forty integrate a Gaussian out to `REACH` standard deviations to 1e-9.
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(40)
_SHARES, _WIDTHS = (_NODES + 1) / 2, _WEIGHTS / 2
REACH, NEGLIGIBLE_LN_RATIO = 7, 20


class Moments(NamedTuple):
    """The mean and covariance of velocity, dispersion and any transverse velocity east and north."""

    mean: Array
    covariance: Array


def integrate_gaussian(host: Host, weight: Array | float = 1.0) -> tuple[float, Moments, Moments]:
    """Integrate over velocity and dispersion. The gradient is linear, so it integrates out exactly.

    Write a star's velocity as u = v + g · φ, with φ scaled so that g has the prior N(0, 1), and let ⟨a b⟩ be
    Σ weight a b / (σ² + error²). At fixed v and σ, g is Gaussian with covariance C = (⟨φ φ⟩ + 1)⁻¹ and mean
    C (⟨φ u⟩ - v ⟨φ 1⟩). Integrating it out adds ½ ln det C to ln L, and turns each ⟨a b⟩ of the χ² into
    ⟨a b⟩ - ⟨a φ⟩ C ⟨φ b⟩. What is left is quadratic in v.

    Parameters
    ----------
    host : Host
        A Gaussian one.
    weight : ndarray or float
        The power to which each star's likelihood is raised.

    Returns
    -------
    ln_evidence : float
    physical, normal : Moments
        Of the posterior: in km/s, and in the space where the prior is N(0, 1).
    """
    v_prior, sigma_prior = (host.limits[name] for name in PRIMARY_PARAMETERS)
    v_low, v_high = v_prior.low - host.origin_kms, v_prior.high - host.origin_kms
    gradient = TRANSVERSE_PRIOR.sigma * host.flow[: 2 * (TRANSVERSE_PARAMETERS[0] in host.priors)]
    design = np.stack([host.v_kms - host.origin_kms, np.ones(len(host.stars)), *gradient])
    products = design[:, None] * design * weight
    low, high = sigma_prior.low, sigma_prior.high
    while True:  # zoom in on the dispersions that matter
        sigma = low + (high - low) * _SHARES
        variance = sigma[:, None] ** 2 + host.err_kms**2
        sums = np.einsum("si,abi->sab", 1 / variance, products)
        gradient_covariance = np.linalg.inv(sums[:, 2:, 2:] + np.eye(len(gradient)))
        regression = gradient_covariance @ sums[:, 2:, :2]
        reduced = sums[:, :2, :2] - sums[:, :2, 2:] @ regression
        precision = reduced[:, 1, 1, None]
        best, reach = reduced[:, 0, 1, None] / precision, REACH / np.sqrt(precision)
        start = np.maximum(np.minimum(best, v_high) - reach, v_low)
        stop = np.minimum(np.maximum(best, v_low) + reach, v_high)
        v = start + (stop - start) * _SHARES
        constant = reduced[:, 0, 0] + (weight * np.log(2 * np.pi * variance)).sum(axis=1)
        constant -= np.linalg.slogdet(gradient_covariance)[1]
        ln_likelihood = -0.5 * (constant[:, None] + precision * ((v - best) ** 2 - best**2))
        matters = np.flatnonzero(ln_likelihood.max(axis=1) > ln_likelihood.max() - NEGLIGIBLE_LN_RATIO)
        if len(matters) >= len(sigma) / 3 or high - low < 1e-9 * high:
            break
        edges = np.concatenate([[low], sigma, [high]])
        low, high = edges[matters[0]], edges[matters[-1] + 2]
    prior_area = (sigma_prior.high - sigma_prior.low) * (v_high - v_low)
    cell = (high - low) * _WIDTHS[:, None] * (stop - start) * _WIDTHS / prior_area
    share = cell * np.exp(ln_likelihood - ln_likelihood.max())
    ln_evidence, share = float(ln_likelihood.max() + np.log(share.sum())), share / share.sum()

    v_kms, sigma_kms = v + host.origin_kms, np.broadcast_to(sigma[:, None], v.shape)
    slopes = [regression[:, axis, 0, None] - regression[:, axis, 1, None] * v for axis in range(len(gradient))]

    def moments(first: Array, second: Array, scale: float) -> Moments:
        nodes = np.reshape([first, second, *(scale * slope for slope in slopes)], (2 + len(slopes), -1))
        mean = (nodes * share.ravel()).sum(axis=1)
        centred = nodes - mean[:, None]
        covariance = np.einsum("an,bn->ab", centred * share.ravel(), centred)
        covariance[2:, 2:] += scale**2 * np.einsum("s,sab->ab", share.sum(axis=1), gradient_covariance)
        return Moments(mean, covariance)

    normal = to_normal(v_prior.to_unit(v_kms)), to_normal(sigma_prior.to_unit(sigma_kms))
    return ln_evidence, moments(v_kms, sigma_kms, TRANSVERSE_PRIOR.sigma), moments(*normal, 1.0)
