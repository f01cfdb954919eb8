"""The likelihood of a galaxy with secondary objects, at single points and tabulated for trial discs.

With N_p and N_s the velocity densities of primary and object at a star, f the object's local share of the galaxy, and
b the density of the foreground times its odds, a star's likelihood is (1 - f) N_p + f N_s + b.
So L / L0 is the product, over the stars inside a top-hat object, of

    t = [S + a (N_s + b) / (N_p + b)] / (S + a),

where S and a are the surface densities of primary and object. With a as the parameter, t does not depend on the disc.
So ln t is tabulated for a block of kinematic points, and each trial disc only adds up rows of that table
(`kernels.rings`). Logarithms keep any object, however strong, from overflowing. Inner loops run over a block's points,
and vectorise.
"""

from typing import Any

import numpy as np
from numba import float32

from dsph_explorer.kernels import vector_kernel
from dsph_explorer.kernels.elementary import POINTS, Floats, aligned_rows, copy_rows, exp32, log32
from dsph_explorer.units import Array

# The primary's mean velocity and ln σ are each a sum of this many functions of position.
TERMS = 4
# Rows of `stars`. NOISE is error², SURFACE is S, FOREGROUND is b, and WING is the wings' density at its velocity.
# FLOW and SPREAD begin those two sets of functions.
X, Y, V, NOISE, SURFACE, FOREGROUND, WING, FLOW = range(8)
SPREAD, STAR_ROWS = FLOW + TERMS, FLOW + 2 * TERMS
# Rows of `primary`: velocity and σ²; the tails and ln of the wings' share, each with its trend along the first SPREAD
# function; and the coefficients of the two sets.
MEAN, VARIANCE, TAILS, TAILS_TREND, LN_WINGS, WINGS_TREND, FLOW_BY = range(7)
SPREAD_BY, PRIMARY_ROWS = FLOW_BY + TERMS, FLOW_BY + 2 * TERMS
# The wings never hold more of the primary than this.
MOST_WINGS = 0.5
# Rows of `secondary`: velocity, σ² and central surface density; then, unless it is summed over, centre and 1 / r².
OBJECT_MEAN, OBJECT_VARIANCE, OBJECT_SURFACE, OBJECT_X, OBJECT_Y, OBJECT_INVERSE_R2 = range(6)
# The profiles of an object.
TOP_HAT, KING, PLUMMER = range(3)
# Rows of `work`, for one star: its velocity less the flow, ln(N_p + b) without the 2π, b / (N_p + b); then scratch.
_VELOCITY, _LN_DENSITY, _FOREGROUND_SHARE = range(3)
_VARIANCE, _WINGS, _SIDE_WEIGHT, _APART, _MIDDLE, _SIDE, _DENSITY, _SUM, _WORK_ROWS = range(3, 12)


def line_profile(tails: Any) -> tuple[Any, Any, Any, Any]:
    """Three Gaussians, one in the middle and two alike either side, whose sum has unit variance and chosen tails.

    For heavy tails the sides hold a third of the stars and are wider: variances 1 - s/2 and 1 + s give a kurtosis of
    3 + 1.5 s². For light tails three equal Gaussians stand apart, and if their offsets give a share u of the
    variance the kurtosis is 3 - 1.5 u². Measurement errors add to each variance, so nothing needs convolving.

    Parameters
    ----------
    tails : float or ndarray
        The kurtosis less 3, where that is small. The kurtosis levels off at 1.95 and 7.9, before the profile would
        split into peaks or its core lose all width.

    Returns
    -------
    side_weight, offset_squared, middle_variance, side_variance : float or ndarray
        The weight of each side, and the rest in units of σ².
    """
    one, heavy, light = np.float32(1), np.maximum(tails, np.float32(0)), np.maximum(-tails, np.float32(0))
    excess = np.minimum(heavy * (one + np.float32(0.5) * heavy), np.float32(4.9))
    size = np.sqrt(np.float32(2 / 3) * (excess + light / (one + np.float32(1 / 1.05) * light)))
    is_light = np.float32(tails < 0)
    u, s = is_light * size, (one - is_light) * size
    return np.float32(1 / 6) * (one + is_light), np.float32(1.5) * u, one - u - np.float32(0.5) * s, one - u + s


_line_profile = vector_kernel(line_profile)


@vector_kernel
def _primary_at(stars: Floats, i: int, primary: Floats, is_gaussian: bool, work: Floats) -> None:
    """Fills the first three rows of `work` for star i. Several short loops keep a processor busier than one long."""
    v, noise, root_two_pi = stars[V, i], stars[NOISE, i], float32(np.sqrt(2 * np.pi))
    foreground, wing = stars[FOREGROUND, i] * root_two_pi, stars[WING, i] * root_two_pi
    f0, f1, f2, f3 = stars[FLOW, i], stars[FLOW + 1, i], stars[FLOW + 2, i], stars[FLOW + 3, i]
    s0, s1, s2, s3 = stars[SPREAD, i], stars[SPREAD + 1, i], stars[SPREAD + 2, i], stars[SPREAD + 3, i]
    one, half = float32(1), float32(0.5)
    for p in range(POINTS):
        flow = primary[FLOW_BY, p] * f0 + primary[FLOW_BY + 1, p] * f1
        work[_VELOCITY, p] = v - flow - primary[FLOW_BY + 2, p] * f2 - primary[FLOW_BY + 3, p] * f3
    if is_gaussian:
        for p in range(POINTS):
            offset, variance = work[_VELOCITY, p] - primary[MEAN, p], primary[VARIANCE, p] + noise
            work[_LN_DENSITY, p], work[_FOREGROUND_SHARE, p] = -half * (offset * offset / variance + log32(variance)), 0
        return
    for p in range(POINTS):
        ln_factor = primary[SPREAD_BY, p] * s0 + primary[SPREAD_BY + 1, p] * s1
        ln_factor += primary[SPREAD_BY + 2, p] * s2 + primary[SPREAD_BY + 3, p] * s3
        work[_VARIANCE, p] = primary[VARIANCE, p] * exp32(min(ln_factor + ln_factor, float32(20)))  # never overflows
        work[_WINGS, p] = exp32(min(primary[LN_WINGS, p] + primary[WINGS_TREND, p] * s0, float32(np.log(MOST_WINGS))))
    for p in range(POINTS):
        profile = _line_profile(primary[TAILS, p] + primary[TAILS_TREND, p] * s0)
        work[_SIDE_WEIGHT, p], work[_APART, p], work[_MIDDLE, p], work[_SIDE, p] = profile
    for p in range(POINTS):  # from units of σ² to an offset and two inverse widths
        variance = work[_VARIANCE, p]
        work[_APART, p] = np.sqrt(work[_APART, p] * variance)
        work[_MIDDLE, p] = one / np.sqrt(work[_MIDDLE, p] * variance + noise)
        work[_SIDE, p] = one / np.sqrt(work[_SIDE, p] * variance + noise)
    for p in range(POINTS):
        side_weight, apart, middle, side = work[_SIDE_WEIGHT, p], work[_APART, p], work[_MIDDLE, p], work[_SIDE, p]
        offset, wings = work[_VELOCITY, p] - primary[MEAN, p], work[_WINGS, p]
        w, low, high = offset * middle, (offset + apart) * side, (offset - apart) * side
        core = (one - side_weight - side_weight) * middle * exp32(-half * w * w)
        core += side_weight * side * (exp32(-half * low * low) + exp32(-half * high * high))
        work[_DENSITY, p] = (one - wings) * core + wings * wing + foreground
    for p in range(POINTS):
        work[_LN_DENSITY, p], work[_FOREGROUND_SHARE, p] = log32(work[_DENSITY, p]), foreground / work[_DENSITY, p]


@vector_kernel
def _add_ln_t(noise: np.float32, surface: np.float32, secondary: Floats, work: Floats) -> None:
    """Adds ln t of the star that `_primary_at` left in `work` to the sum there."""
    for p in range(POINTS):
        offset = work[_VELOCITY, p] - secondary[OBJECT_MEAN, p]
        precision, added = float32(1) / (secondary[OBJECT_VARIANCE, p] + noise), secondary[OBJECT_SURFACE, p]
        exponent = -float32(0.5) * offset * offset * precision - work[_LN_DENSITY, p]
        # (S + a) t = rest + peak × e^exponent, with the larger of 1 and e^exponent taken outside the logarithm.
        small, peak = exp32(-abs(exponent)), added * np.sqrt(precision)
        rest = surface + added * work[_FOREGROUND_SHARE, p]
        work[_DENSITY, p] = (rest * small + peak if exponent > 0 else rest + peak * small) / (surface + added)
        work[_SUM, p] += max(exponent, float32(0))
    for p in range(POINTS):
        work[_SUM, p] += log32(work[_DENSITY, p])


@vector_kernel
def tabulate(
    stars: Floats, primaries: Floats, secondaries: Floats, strip_size: int, is_gaussian: bool
) -> tuple[Floats, Array]:
    """Running sums of ln t along each strip of stars, for `kernels.rings.sum_over_discs`.

    Parameters
    ----------
    stars : ndarray, shape (STAR_ROWS, stars)
    primaries : ndarray, shape (blocks, PRIMARY_ROWS, POINTS)
    secondaries : ndarray, shape (blocks, 3, POINTS)
    strip_size : int
        The stars in a strip.
    is_gaussian : bool
        Whether the primary is one Gaussian with at most a linear flow, and there is no foreground.

    Returns
    -------
    table : ndarray, shape (blocks × (stars + strips), POINTS)
        Each strip begins with a row of zeros.
    ln_null : ndarray, shape (blocks, POINTS)
        ln L0.
    """
    blocks, count = len(primaries), stars.shape[1]
    table, row = aligned_rows(blocks * (count + (count + strip_size - 1) // strip_size)), np.uintp(0)
    primary, secondary, work = aligned_rows(PRIMARY_ROWS), aligned_rows(3), aligned_rows(_WORK_ROWS)
    ln_null = np.full((blocks, POINTS), -0.5 * np.log(2 * np.pi) * count)
    for b in range(blocks):
        copy_rows(primaries[b], primary)
        copy_rows(secondaries[b], secondary)
        for i in range(count):
            if i % strip_size == 0:
                for p in range(POINTS):
                    work[_SUM, p] = table[row, p] = 0
                row += np.uintp(1)
            _primary_at(stars, i, primary, is_gaussian, work)
            _add_ln_t(stars[NOISE, i], stars[SURFACE, i], secondary, work)
            for p in range(POINTS):
                table[row, p] = work[_SUM, p]
            for p in range(POINTS):
                ln_null[b, p] += work[_LN_DENSITY, p]
            row += np.uintp(1)
    return table, ln_null


@vector_kernel
def _contrast_at(stars: Floats, i: int, secondary: Floats, shape: int, contrast: Floats) -> None:
    """Fills an object's surface density at star i, over the primary's."""
    x, y, inverse_surface = stars[X, i], stars[Y, i], float32(1) / stars[SURFACE, i]
    one, edge = float32(1), float32(1 / np.sqrt(10))  # a King object's tidal radius is three core radii
    for p in range(POINTS):
        dx, dy = x - secondary[OBJECT_X, p], y - secondary[OBJECT_Y, p]
        contrast[p] = (dx * dx + dy * dy) * secondary[OBJECT_INVERSE_R2, p]
    if shape == KING:
        for p in range(POINTS):
            contrast[p] = max(one / np.sqrt(one + float32(9) * contrast[p]) - edge, float32(0)) / (one - edge)
    elif shape == PLUMMER:
        for p in range(POINTS):
            contrast[p] = one / (one + contrast[p])
    else:
        for p in range(POINTS):
            contrast[p] = float32(contrast[p] <= one)
    for p in range(POINTS):  # each of the three profiles is the square of what stands there
        contrast[p] *= contrast[p] * secondary[OBJECT_SURFACE, p] * inverse_surface


@vector_kernel
def likelihoods(
    stars: Floats, primaries: Floats, secondaries: Floats, weights: Floats, shape: int, is_gaussian: bool
) -> tuple[Array, Array, Array]:
    """The plain likelihood, with any number of objects of any profile (Pace et al. eqs 4 to 8, and 12).

    With c an object's surface density over the primary's, t = [1 + Σ c (N_s + b) / (N_p + b)] / (1 + Σ c).

    Parameters
    ----------
    stars, primaries, is_gaussian
        As for `tabulate`.
    secondaries : ndarray, shape (blocks, objects, 6, POINTS)
    weights : ndarray, shape (blocks, POINTS)
        The weight of each point in the mean membership. Give no blocks to skip that.
    shape : int
        TOP_HAT, KING or PLUMMER.

    Returns
    -------
    ln_ratio, ln_null : ndarray, shape (blocks, POINTS)
        ln(L / L0) and ln L0.
    membership : ndarray, shape (objects, stars)
    """
    blocks, objects, count = len(primaries), secondaries.shape[1], stars.shape[1]
    ln_ratio, ln_null = np.zeros((blocks, POINTS)), np.full((blocks, POINTS), -0.5 * np.log(2 * np.pi) * count)
    membership, work, sums = np.zeros((objects, count)), aligned_rows(_WORK_ROWS), aligned_rows(3)
    peaks, exponents, primary = aligned_rows(objects), aligned_rows(objects), aligned_rows(PRIMARY_ROWS)
    top, total, mixed = sums[0], sums[1], sums[2]
    for b in range(blocks):
        copy_rows(primaries[b], primary)
        for i in range(count):
            _primary_at(stars, i, primary, is_gaussian, work)
            for p in range(POINTS):
                ln_null[b, p] += work[_LN_DENSITY, p]
            if objects == 0:
                continue
            for p in range(POINTS):
                top[p], total[p] = 0, 0
            for k in range(objects):
                secondary, peak, exponent, noise = secondaries[b, k], peaks[k], exponents[k], stars[NOISE, i]
                _contrast_at(stars, i, secondary, shape, peak)
                for p in range(POINTS):
                    total[p] += peak[p]
                for p in range(POINTS):
                    offset = work[_VELOCITY, p] - secondary[OBJECT_MEAN, p]
                    precision = float32(1) / (secondary[OBJECT_VARIANCE, p] + noise)
                    power = -float32(0.5) * offset * offset * precision - work[_LN_DENSITY, p]
                    exponent[p] = power if peak[p] > 0 else float32(0)
                    peak[p] *= np.sqrt(precision)
                for p in range(POINTS):
                    top[p] = max(top[p], exponent[p])
            for p in range(POINTS):
                mixed[p] = (float32(1) + total[p] * work[_FOREGROUND_SHARE, p]) * exp32(-top[p])
            for k in range(objects):
                for p in range(POINTS):
                    peaks[k, p] *= exp32(exponents[k, p] - top[p])
                    mixed[p] += peaks[k, p]
            for p in range(POINTS):
                ln_ratio[b, p] += top[p] + log32(mixed[p] / (float32(1) + total[p]))
            for k in range(objects if len(weights) else 0):
                share = float32(0)
                for p in range(POINTS):
                    share += weights[b, p] * peaks[k, p] / mixed[p]
                membership[k, i] += share
    return ln_ratio, ln_null, membership
