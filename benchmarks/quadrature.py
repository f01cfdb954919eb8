"""Moments by slow nested quadrature in r, sharing no grid, weights or algebra with the solver."""

from dataclasses import replace

import numpy as np
from scipy.interpolate import CubicSpline

import dsph_explorer as de
from dsph_explorer.models.anisotropy import ScaledBetaPrime
from dsph_explorer.units import G


def panels(edges, order=8):
    points, weights = np.polynomial.legendre.leggauss(order)
    low, width = edges[:-1, None], np.diff(edges)[:, None]
    return low + width * (points + 1) / 2, width * weights / 2


def slow_moments(radius_pc, model):
    """(σ, κ), each along the line of sight and in the radial and tangential proper motions."""
    tracer, a = model.tracer, model.tracer.scale_pc
    end = min(tracer.edge_pc * (1 - 1e-9), a * np.exp(tracer.reach(np.log(radius_pc / a))[0] + 0.3))
    if tracer.reach(0)[0] > 8:  # a power law
        end = min(tracer.edge_pc, 1e8 * a)
    # Along the line of sight r = R cosh u, and the same nodes serve the integrals in r.
    u = np.arccosh(end / radius_pc) * np.sin(np.linspace(0, np.pi / 2, 1201))
    inside, weight = panels(u)

    def beta(r):
        return model.anisotropy.at(r) + 0 * r

    def beta_prime(r):
        if isinstance(model.beta_prime, ScaledBetaPrime):
            return 1 - model.beta_prime.ratio * (1 - beta(r))
        return beta(r) if model.beta_prime is None else model.beta_prime.at(r) + 0 * r

    def g(r):
        return G * model.dynamical_mass(r) / r**2

    def nu(r):
        return tracer.unit_density(r / a) / a**3

    def outwards(anisotropy, source):
        """(1/F) ∫ F source dr from each node to the end, as a function of u."""
        s = radius_pc * np.cosh(inside)
        ln_f = CubicSpline(u, np.append(0, np.cumsum((2 * anisotropy(s) * np.tanh(inside) * weight).sum(axis=1))))
        pieces = (np.exp(ln_f(inside)) * source(s, inside) * radius_pc * np.sinh(inside) * weight).sum(axis=1)
        return CubicSpline(u, np.append(np.cumsum(pieces[::-1])[::-1], 0) / np.exp(ln_f(u)))

    second = outwards(beta, lambda s, _: nu(s) * g(s))
    fourth = outwards(beta_prime, lambda s, at: 3 * second(at) * g(s))
    r = radius_pc * np.cosh(inside)
    b, p, c2, vr2, vr4 = beta(r), beta_prime(r), (radius_pc / r) ** 2, second(inside), fourth(inside)
    slope = (beta_prime(r * 1.00001) - beta_prime(r / 1.00001)) / (2 * np.log(1.00001))
    t, q = ((1 - p) * (2 - p) - slope / 2) / 2, 0.75 * (p - b) * vr2 * g(r) * r

    def mean(value):
        return (value * r * weight).sum() / (nu(r) * r * weight).sum()

    variance = np.array([mean((1 - b * c2) * vr2), mean((1 - b + b * c2) * vr2), mean((1 - b) * vr2)])
    fourths = [
        mean((1 - 2 * p * c2 + p * (1 + p) / 2 * c2**2 - c2**2 * slope / 4) * vr4 + q * c2**2),
        mean((t * (1 - c2) ** 2 + 2 * (1 - p) * c2 - (1 - 2 * p) * c2**2) * vr4 + q * (1 - c2) ** 2),
        mean(t * vr4 + q),
    ]
    return np.sqrt(variance), fourths / variance**2


def worst_error(found, expected):
    """Of σ and κ. A κ under 1, which no stars can have, is a difference of larger terms and is judged against 1."""
    sigma, kurtosis = expected
    kurtosis = np.maximum(kurtosis, 0)
    return np.abs(found[0] / sigma - 1).max(), (np.abs(found[1] - kurtosis) / np.maximum(kurtosis, 1)).max()


def stretched(model, size, distance, brightness=1.0):
    """The model that a sample with these factors stands for."""
    mass_msun = model.tracer.mass_msun * brightness * distance**2
    tracer = replace(model.tracer.enlarged(size * distance), mass_msun=mass_msun)
    return de.JeansModel(tracer, model.gravity, model.anisotropy, model.beta_prime, model.light)
