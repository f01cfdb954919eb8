"""Gaussian mixtures in a few dimensions. Points are columns, and covariances are held as Cholesky factors."""

import numpy as np

from dsph_explorer.kernels import kernel, vector_kernel
from dsph_explorer.kernels.elementary import exp32, log32
from dsph_explorer.units import Array

POINTS_IN_CACHE = 256


@vector_kernel
def ln_components(points: Array, weights: Array, means: Array, factors: Array) -> Array:
    """ln of each component's weighted density, of shape (components, points), without the 2π."""
    dims, count = points.shape
    result, white = np.empty((len(weights), count)), np.empty((dims, count))
    for k in range(len(weights)):
        constant = np.log(weights[k])
        for a in range(dims):
            constant -= np.log(factors[k, a, a])
        for i in range(count):
            result[k, i] = constant
        for a in range(dims):
            mean, inverse = means[k, a], 1 / factors[k, a, a]
            for i in range(count):
                white[a, i] = points[a, i] - mean
            for b in range(a):
                factor = factors[k, a, b]
                for i in range(count):
                    white[a, i] -= factor * white[b, i]
            for i in range(count):
                white[a, i] *= inverse
                result[k, i] -= 0.5 * white[a, i] * white[a, i]
    return result


@vector_kernel
def _ln_total(parts: Array) -> Array:
    """ln of the sum of exp(parts) over the first axis. It is good to 3e-6."""
    top, total = parts[0].copy(), np.zeros(parts.shape[1], np.float32)
    for k in range(len(parts)):
        for i in range(len(top)):
            top[i] = max(top[i], parts[k, i])
    for k in range(len(parts)):
        for i in range(len(top)):
            total[i] += exp32(np.float32(parts[k, i] - top[i]))
    for i in range(len(top)):
        top[i] += log32(total[i])
    return top


@kernel
def ln_density(points: Array, weights: Array, means: Array, factors: Array) -> Array:
    """ln of the mixture's density, without the 2π."""
    result = np.empty(points.shape[1])
    for start in range(0, len(result), POINTS_IN_CACHE):
        stop = start + POINTS_IN_CACHE
        result[start:stop] = _ln_total(ln_components(points[:, start:stop].copy(), weights, means, factors))
    return result


@kernel
def colour(white: Array, component: Array, means: Array, factors: Array) -> Array:
    """Standard normal points moved into their components."""
    points = np.empty(white.shape)
    for i in range(white.shape[1]):
        k = component[i]
        for a in range(len(white)):
            total = means[k, a]
            for b in range(a + 1):
                total += factors[k, a, b] * white[b, i]
            points[a, i] = total
    return points


@kernel
def mirrored_pairs(white: Array, component: Array, means: Array, factors: Array) -> Array:
    """Each row of `white` moved into its component as a column, and beside it its mirror image about the mean."""
    points = np.empty((white.shape[1], 2 * len(white)))
    for i in range(len(white)):
        k = component[i]
        for a in range(white.shape[1]):
            offset = 0.0
            for b in range(a + 1):
                offset += factors[k, a, b] * white[i, b]
            points[a, 2 * i], points[a, 2 * i + 1] = means[k, a] + offset, means[k, a] - offset
    return points


@vector_kernel
def _moments(points: Array, weight: Array, ridge: Array, pull: float, mean: Array, factor: Array) -> float:
    """Fills a weighted mean and Cholesky factor, with the variances drawn towards `ridge`. Returns the weight."""
    dims, count = points.shape
    total = 1e-300
    for i in range(count):
        total += weight[i]
    for a in range(dims):
        moment = 0.0
        for i in range(count):
            moment += weight[i] * points[a, i]
        mean[a] = moment / total
        for b in range(a + 1):
            moment, mean_a, mean_b = pull * ridge[a] if a == b else 0.0, mean[a], mean[b]
            for i in range(count):
                moment += weight[i] * (points[a, i] - mean_a) * (points[b, i] - mean_b)
            moment /= total + pull
            for c in range(b):
                moment -= factor[a, c] * factor[b, c]
            factor[a, b] = np.sqrt(max(moment, 1e-14)) if a == b else moment / factor[b, b]
    return total


@kernel
def fit(
    points: Array, weight: Array, seeds: Array, ridge: Array, pull: float, steps: int
) -> tuple[Array, Array, Array]:
    """Expectation-maximisation from one seed point a component: weights, means and factors."""
    dims, count = points.shape
    size = len(seeds)
    weights, means, factors = np.ones(size), np.empty((size, dims)), np.zeros((size, dims, dims))
    for k in range(size):
        for a in range(dims):
            means[k, a], factors[k, a, a] = points[a, seeds[k]], 3 * np.sqrt(ridge[a])
    for _ in range(steps):
        share = ln_components(points, weights, means, factors)
        ln_total = _ln_total(share)
        for k in range(size):
            for i in range(count):
                share[k, i] = weight[i] * exp32(np.float32(share[k, i] - ln_total[i]))
        for k in range(size):
            weights[k] = _moments(points, share[k], ridge, pull, means[k], factors[k])
    return weights, means, factors
