"""The likelihood of two populations that differ in velocity and metallicity. Stars come in rings of equal count."""

import numpy as np

from dsph_explorer.kernels import vector_kernel
from dsph_explorer.units import Array

# A ring's count is a multiple of this, and this many likelihoods are multiplied for each logarithm that is taken.
LANES = 16


@vector_kernel
def _decay(x: np.float32) -> np.float32:
    """exp(-x) for x ≥ 0, to 1e-5, as the 16th power of a series: unlike libm's, it vectorises."""
    y = min(x, np.float32(16)) * np.float32(-1 / 16)
    series = np.float32(1 / 120) + y * (np.float32(1 / 720) + y * (np.float32(1 / 5040) + y * np.float32(1 / 40320)))
    series = np.float32(1 / 2) + y * (np.float32(1 / 6) + y * (np.float32(1 / 24) + y * series))
    power = np.float32(1) + y * (np.float32(1) + y * series)
    power *= power
    power *= power
    power *= power
    return power * power


@vector_kernel
def mixture(velocity: Array, stars: Array, models: Array, chances: Array) -> Array:
    """Each model's ln L. All arrays but the result are single precision.

    velocity: (rings, σ, κ, stars), each star's density at the nodes of σ and κ.
    stars: (5, rings, stars): metallicity, its variance, the factor on its density, the density of wild
        measurements, and the density of interlopers.
    models: (5, 2 populations, models, rings): share, fractional indices of σ and of κ, the metallicity's mean, and its
        variance.
    chances: (2, rings, stars), to which each model adds each star's chance of being in each population; or empty.
    """
    rings, sigmas, kurtoses, width = velocity.shape
    count, flat = rings * width, velocity.ravel()
    metal, variance, factor = stars[0].ravel(), stars[1].ravel(), stars[2].ravel()
    wild, interlopers = stars[3].ravel(), stars[4].ravel()
    terms, product = np.empty(2 * count, np.float32), np.empty(count // LANES)
    result, sums = np.zeros(models.shape[2]), chances.ravel()
    # Unsigned indices spare the test for negative ones, which would stop the loops from vectorising.
    run, above, second, part = np.uint64(width), np.uint64(kurtoses * width), np.uint64(count), np.uint64(len(product))
    for model in range(len(result)):
        for population in range(2):
            for ring in range(rings):
                share = models[0, population, model, ring]
                x, y = models[1, population, model, ring], models[2, population, model, ring]
                mean, spread = models[3, population, model, ring], models[4, population, model, ring]
                row, column = min(max(int(x), 0), sigmas - 2), min(max(int(y), 0), kurtoses - 2)
                upper, right = share * (x - np.float32(row)), y - np.float32(column)
                b, d = (share - upper) * right, upper * right
                a, c = share - upper - b, upper - d
                cell = np.uint64(((ring * sigmas + row) * kurtoses + column) * width)
                first, to = np.uint64(ring * width), np.uint64(population * count + ring * width)
                for j in range(run):
                    at, star = cell + j, first + j
                    moving = a * flat[at] + b * flat[at + run] + c * flat[at + above] + d * flat[at + above + run]
                    inverse = np.float32(1) / np.sqrt(variance[star] + spread)
                    pull = (metal[star] - mean) * inverse
                    terms[to + j] = moving * (
                        factor[star] * inverse * _decay(np.float32(0.5) * pull * pull) + wild[star]
                    )
        product[:] = 1
        for lane in range(LANES):
            first = np.uint64(lane) * part
            for j in range(part):
                product[j] *= terms[first + j] + terms[second + first + j] + interlopers[first + j]
        for j in range(part):
            result[model] += np.log(product[j])
        for k in range(len(sums)):
            sums[k] += terms[k] / (terms[k % count] + terms[count + k % count] + interlopers[k % count])
    return result
