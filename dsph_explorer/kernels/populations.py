"""The likelihood of two populations that differ in velocity and metallicity. Stars come in rings of equal count."""

import numpy as np
from numba import float32, uint64

from dsph_explorer.kernels import vector_kernel
from dsph_explorer.kernels.elementary import Floats, exp32, log32
from dsph_explorer.units import Array

# A ring's count is a multiple of this, so that its loop has no remainder.
LANES = 16


@vector_kernel
def mixture(velocity: Floats, stars: Floats, models: Floats, errors: Floats, chances: Floats) -> Array:
    """Each model's ln L.

    velocity: (rings, σ, κ, stars), each star's density at the nodes of σ and κ.
    stars: (5, rings, stars): metallicity, its variance, 1 if it was measured and else 0, the density of a wild
        measurement there, and the density of interlopers.
    models: (5, 2 populations, models, rings): share, fractional indices of σ and of κ, the metallicity's mean, and its
        variance.
    errors: (2, models): the factor on the metallicities' variances, and the share of them that are wild.
    chances: (2, rings, stars), to which each model adds each star's chance of being in each population; or empty.
    """
    rings, sigmas, kurtoses, width = velocity.shape
    count, flat = rings * width, velocity.ravel()
    metal, variance, measured = stars[0].ravel(), stars[1].ravel(), stars[2].ravel()
    wild, interlopers = stars[3].ravel(), stars[4].ravel()
    terms, result, sums = np.empty(2 * count, float32), np.zeros(models.shape[2]), chances.ravel()
    # Unsigned indices spare the test for negative ones, which would stop the loops from vectorising.
    run, above, second = uint64(width), uint64(kurtoses * width), uint64(count)
    for model in range(len(result)):
        inflation, wild_share = errors[0, model], errors[1, model]
        tame = (float32(1) - wild_share) * float32(1 / np.sqrt(2 * np.pi))
        for population in range(2):
            for ring in range(rings):
                share = models[0, population, model, ring]
                x, y = models[1, population, model, ring], models[2, population, model, ring]
                mean, spread = models[3, population, model, ring], models[4, population, model, ring]
                # The weights of the four corners of a cell in σ and κ.
                row, column = min(max(int(x), 0), sigmas - 2), min(max(int(y), 0), kurtoses - 2)
                upper, right = share * (x - float32(row)), y - float32(column)
                b, d = (share - upper) * right, upper * right
                a, c = share - upper - b, upper - d
                cell = uint64(((ring * sigmas + row) * kurtoses + column) * width)
                first, to = uint64(ring * width), uint64(population * count + ring * width)
                for j in range(run):
                    at, star = cell + j, first + j
                    moving = a * flat[at] + b * flat[at + run] + c * flat[at + above] + d * flat[at + above + run]
                    inverse = float32(1) / np.sqrt(inflation * variance[star] + spread)
                    pull = (metal[star] - mean) * inverse
                    density = tame * inverse * exp32(float32(-0.5) * pull * pull) + wild_share * wild[star]
                    terms[to + j] = moving * (measured[star] * density + (float32(1) - measured[star]))
        total = 0.0
        for star in range(second):
            total += log32(terms[star] + terms[second + star] + interlopers[star])
        result[model] = total
        for k in range(len(sums)):
            sums[k] += terms[k] / (terms[k % count] + terms[count + k % count] + interlopers[k % count])
    return result
