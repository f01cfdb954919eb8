"""The joint model's two sums: over stars for its likelihood, and over orbits for a binary's error kernel."""

import numpy as np
from numba import float32

from dsph_explorer.kernels import vector_kernel
from dsph_explorer.kernels.elementary import Floats, exp32, log32
from dsph_explorer.units import Array, Indices

# Orbital offsets are counted in bins of ln(1 + |offset| / FINEST_KMS), this many for each sign: up to 128 km/s.
OFFSET_BINS, BINS_PER_OCTAVE, FINEST_KMS = 36, 4, 0.25
# A star's errors are widened until this many orbits fit it, in effect. With fewer, its kernel would be noise.
FEWEST_ORBITS, MOST_WIDENINGS = 8.0, 12


@vector_kernel
def mixture_ln_likelihood(
    ln_light: Floats, centred: Floats, height: Floats, variance: Floats, design: Floats, ln_radius: Floats,
    central_odds: Floats, falloff: Floats, coefficients: Floats, variance_slope: Floats, core_variance: Floats,
    core_weight: Floats, error_excess: Floats, class_weight: Floats, odds_out: Floats,
) -> Array:  # fmt: skip
    """Σ ln[(1 + A S^γ g / f) / (1 + A S^γ)] over stars, for each of many samples of the parameters.

    A member's density g is a sum of Gaussians: each of the galaxy's own, convolved with each of the star's error
    kernel. Only the first `near` stars are close enough in velocity for g to matter.

    Parameters
    ----------
    ln_light : (stars,)
        ln S.
    centred, height, variance : (kernel components, near)
        Velocity less the component's shift; its weight over √(2π) f; and its variance.
    design : (terms, near)
        The mean velocity is ``coefficients @ design``.
    ln_radius : (near,)
        The galaxy's variances are multiplied by ``exp(variance_slope * ln_radius)``.
    central_odds, falloff : (samples,)
        A and γ.
    coefficients : (samples, terms)
    variance_slope, core_variance, core_weight : (samples, galaxy's Gaussians)
    error_excess : (samples,)
        The share by which the first component's variance, the measurement error's, is understated.
    class_weight : (samples, kernel components)
    odds_out : (samples or 1, near)
        Is filled with A S^γ g / f, each star's odds of membership. With one row it is only working room.
    """
    near = centred.shape[1]
    result = np.empty(len(central_odds))
    mean, intrinsic = np.empty(near, np.float32), np.empty(near, np.float32)
    prior_odds = np.empty(len(ln_light), np.float32)
    for sample in range(len(result)):
        odds = odds_out[min(sample, len(odds_out) - 1)]
        total, scale, power = 0.0, central_odds[sample], falloff[sample]
        for i in range(len(ln_light)):
            prior_odds[i] = scale * exp32(power * ln_light[i])
            total -= log32(float32(1) + prior_odds[i])
        for i in range(near):
            mean[i], odds[i] = 0, 0
        for term in range(len(design)):
            coefficient = coefficients[sample, term]
            for i in range(near):
                mean[i] += coefficient * design[term, i]
        for core in range(core_variance.shape[1]):
            level, slope, excess = core_variance[sample, core], variance_slope[sample, core], error_excess[sample]
            for i in range(near):
                intrinsic[i] = level * exp32(slope * ln_radius[i]) + excess * variance[0, i]
            for k in range(len(centred)):
                weight = class_weight[sample, k] * core_weight[sample, core]
                for i in range(near):
                    inverse_width = float32(1) / np.sqrt(intrinsic[i] + variance[k, i])
                    z = (centred[k, i] - mean[i]) * inverse_width
                    odds[i] += weight * height[k, i] * inverse_width * exp32(float32(-0.5) * z * z)
        for i in range(near):
            odds[i] *= prior_odds[i]
            total += log32(float32(1) + odds[i])
        result[sample] = total
    return result


@vector_kernel
def weigh_orbits(
    starts: Indices, elapsed: Array, is_dated: np.ndarray, residual_kms: Array, precision: Array,
    turns: Array, phase: Array, amplitudes_kms: Floats, table_row: np.ndarray, table: Floats, prior: Floats,
) -> tuple[Array, Array]:  # fmt: skip
    """How well the library's orbits give each star's residuals, and how they would shift its mean velocity.

    Parameters
    ----------
    starts : (stars + 1,)
        Star s has the spectra ``starts[s]:starts[s + 1]``.
    elapsed, residual_kms, precision : (spectra,)
        Days since the star's first spectrum, or if undated the spectrum's number; velocity less the star's
        weighted mean; and 1 / error².
    is_dated : (stars,)
    turns : (2, orbits)
        Periods that pass in one unit of `elapsed`, for undated stars and for dated ones.
    phase, table_row, prior : (orbits,)
        The first spectrum's share of a period since periastron; the row of `table` for the orbit's
        eccentricity; and its share of all binaries.
    amplitudes_kms : (2, orbits)
        K cos ω and -K sin ω.
    table : (eccentricities, phases + 1, 2)
        cos f + e and sin f, for the true anomaly f.

    Returns
    -------
    ln_likelihood : (stars,)
        Of the residuals if the star is a binary, on the scale on which a single star's is -χ² / 2.
    histogram : (stars, 2 * OFFSET_BINS)
        The posterior of the orbit's weighted mean velocity: the bins of positive offsets, then of negative ones.
    """
    n_orbits, phases = len(phase), table.shape[1] - 1
    ln_likelihood, histogram = np.empty(len(is_dated)), np.zeros((len(is_dated), 2 * OFFSET_BINS))
    mean, square, cross = np.empty(n_orbits, np.float32), np.empty(n_orbits, np.float32), np.empty(n_orbits, np.float32)
    weights, cell = np.empty((2, n_orbits), np.float32), np.empty(n_orbits, np.int32)
    for star in range(len(is_dated)):
        rate, chi2_single, total_precision = turns[int(is_dated[star])], 0.0, 0.0
        for j in range(n_orbits):
            mean[j], square[j], cross[j] = 0, 0, 0
        for spectrum in range(starts[star], starts[star + 1]):
            time, w, residual = elapsed[spectrum], float32(precision[spectrum]), float32(residual_kms[spectrum])
            chi2_single += precision[spectrum] * residual_kms[spectrum] ** 2
            total_precision += precision[spectrum]
            for j in range(n_orbits):
                angle = phase[j] + rate[j] * time
                place = float32((angle - np.floor(angle)) * (phases - 1e-3))
                row, left = table_row[j], np.uint32(place)
                right, onward = np.uint32(left + 1), place - float32(left)
                along = table[row, left, 0] + onward * (table[row, right, 0] - table[row, left, 0])
                across = table[row, left, 1] + onward * (table[row, right, 1] - table[row, left, 1])
                v = amplitudes_kms[0, j] * along + amplitudes_kms[1, j] * across
                mean[j] += w * v
                square[j] += w * v * v
                cross[j] += w * v * residual
        # Each orbit stands for its mirror image too: χ² = χ²_single + Σ w (v - mean)² ∓ 2 Σ w v residual.
        least, inverse_total = float32(np.inf), float32(1 / total_precision)
        for j in range(n_orbits):
            square[j] -= mean[j] * mean[j] * inverse_total
            mean[j] *= inverse_total
            octaves = log32(float32(1) + abs(mean[j]) * float32(1 / FINEST_KMS)) * float32(1.442695)
            cell[j] = np.int32(min(octaves * float32(BINS_PER_OCTAVE), float32(OFFSET_BINS - 1)))
        for j in range(n_orbits):
            least = min(least, square[j] - float32(2) * abs(cross[j]))
        widening, total = 0.5, float32(0)
        for _ in range(MOST_WIDENINGS):
            widening *= 2
            total, squares, factor = float32(0), float32(0), float32(-0.5 / widening)
            for j in range(n_orbits):
                pull = float32(2) * (cross[j] if mean[j] > 0 else -cross[j])
                up = prior[j] * exp32(factor * (square[j] - pull - least))
                down = prior[j] * exp32(factor * (square[j] + pull - least))
                weights[0, j], weights[1, j] = up, down
                total += up + down
                squares += (up + down + float32(1e-15)) ** 2
            if total * total >= FEWEST_ORBITS * squares:
                break
        freedom = starts[star + 1] - starts[star] - 1
        ln_likelihood[star] = (
            np.log(total / 2) - (chi2_single + least) / (2 * widening) - freedom * np.log(widening) / 2
        )
        for j in range(n_orbits):
            histogram[star, cell[j]] += weights[0, j] / total
            histogram[star, cell[j] + OFFSET_BINS] += weights[1, j] / total
    return ln_likelihood, histogram
