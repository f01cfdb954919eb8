"""The likelihood of a galaxy with secondary objects, at single points and summed over trial discs.

With N_p and N_s the velocity densities of primary and object at a star, f the object's local share of the galaxy, and
b the density of the foreground times its odds, a star's likelihood is (1 - f) N_p + f N_s + b.
So L / L0 is the product, over the stars inside a top-hat object, of

    t = [S + a (N_s + b) / (N_p + b)] / (S + a),

where S and a are the surface densities of primary and object. With a as the parameter, t does not depend on the disc.
So ln t is tabulated for a block of kinematic points, and each trial disc only adds up rows of that table. Logarithms
keep any object, however strong, from overflowing. Inner loops run over a block's points, and vectorise.
"""

from typing import Any

import numpy as np
from numba import float32
from numpy.typing import NDArray

from dsph_explorer.kernels import kernel, vector_kernel
from dsph_explorer.kernels.elementary import Floats, exp32, log32
from dsph_explorer.units import Array, Indices

Counts = NDArray[np.uint32]
IMPOSSIBLE = -1e30
# A block's kinematic points and radii. As constants they let the compiler unroll the inner loops.
POINTS, RADII = 64, 16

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


@kernel
def _aligned_rows(count: int) -> Floats:
    """Rows of `POINTS` that start on a cache line. Vectors that straddle two lines are much slower."""
    room = np.empty(count * POINTS + 16, np.float32)
    start = np.intp(16 - room.ctypes.data // 4 % 16)
    return room[start : start + count * POINTS].reshape(count, POINTS)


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
    """Fills three rows for star i: its velocity less the flow, ln(N_p + b) without the 2π, and b / (N_p + b)."""
    v, noise, root_two_pi = stars[V, i], stars[NOISE, i], float32(np.sqrt(2 * np.pi))
    foreground, wing = stars[FOREGROUND, i] * root_two_pi, stars[WING, i] * root_two_pi
    f0, f1, f2, f3 = stars[FLOW, i], stars[FLOW + 1, i], stars[FLOW + 2, i], stars[FLOW + 3, i]
    s0, s1, s2, s3 = stars[SPREAD, i], stars[SPREAD + 1, i], stars[SPREAD + 2, i], stars[SPREAD + 3, i]
    count, half = primary.shape[1], float32(0.5)
    if is_gaussian:
        for p in range(count):
            velocity = v - primary[FLOW_BY, p] * f0 - primary[FLOW_BY + 1, p] * f1
            offset, variance = velocity - primary[MEAN, p], primary[VARIANCE, p] + noise
            work[0, p], work[1, p], work[2, p] = velocity, -half * (offset * offset / variance + log32(variance)), 0
        return
    for p in range(count):
        flow = primary[FLOW_BY, p] * f0 + primary[FLOW_BY + 1, p] * f1
        work[0, p] = v - flow - primary[FLOW_BY + 2, p] * f2 - primary[FLOW_BY + 3, p] * f3
    for p in range(count):
        ln_factor = primary[SPREAD_BY, p] * s0 + primary[SPREAD_BY + 1, p] * s1
        ln_factor += primary[SPREAD_BY + 2, p] * s2 + primary[SPREAD_BY + 3, p] * s3
        work[1, p] = primary[VARIANCE, p] * exp32(min(ln_factor + ln_factor, float32(20)))  # kept from overflowing
    for p in range(count):
        side_weight, apart, middle, side = _line_profile(primary[TAILS, p] + primary[TAILS_TREND, p] * s0)
        offset, variance = work[0, p] - primary[MEAN, p], work[1, p]
        apart = np.sqrt(apart * variance)
        middle, side = float32(1) / np.sqrt(middle * variance + noise), float32(1) / np.sqrt(side * variance + noise)
        w, low, high = offset * middle, (offset + apart) * side, (offset - apart) * side
        core = (float32(1) - side_weight - side_weight) * middle * exp32(-half * w * w)
        work[1, p] = core + side_weight * side * (exp32(-half * low * low) + exp32(-half * high * high))
    for p in range(count):
        wings = exp32(min(primary[LN_WINGS, p] + primary[WINGS_TREND, p] * s0, float32(np.log(MOST_WINGS))))
        density = (float32(1) - wings) * work[1, p] + wings * wing + foreground
        work[1, p], work[2, p] = log32(density), foreground / density


@vector_kernel
def _tabulate(
    stars: Floats, primary: Floats, secondary: Floats, is_gaussian: bool, table: Floats, ln_null: Array
) -> None:
    """Fills ln t of shape (stars, points), and the null model's ln L at each point."""
    ln_null[:] = -0.5 * np.log(2 * np.pi) * stars.shape[1]
    work = _aligned_rows(3)
    for i in range(stars.shape[1]):
        _primary_at(stars, i, primary, is_gaussian, work)
        noise, surface, row = stars[NOISE, i], stars[SURFACE, i], table[i]
        for p in range(len(row)):
            offset, precision = (
                work[0, p] - secondary[OBJECT_MEAN, p],
                float32(1) / (secondary[OBJECT_VARIANCE, p] + noise),
            )
            exponent, added = -float32(0.5) * offset * offset * precision - work[1, p], secondary[OBJECT_SURFACE, p]
            # (S + a) t = rest + peak × e^exponent, with the larger of 1 and e^exponent taken outside the logarithm.
            small, rest, peak = exp32(-abs(exponent)), surface + added * work[2, p], added * np.sqrt(precision)
            mixed = rest * small + peak if exponent > 0 else rest + peak * small
            row[p] = max(exponent, float32(0)) + log32(mixed / (surface + added))
        for p in range(POINTS):
            ln_null[p] += work[1, p]


@vector_kernel
def _find_shells(stars: Floats, centres: Floats, c: int, squared_radii: Floats, found: Counts, squared: Floats) -> int:
    """Fills `found` with the stars in centre c's largest disc, and the radii that each lies beyond. Gives the count."""
    x, y, largest = centres[0, c], centres[1, c], squared_radii[int(centres[4, c]) - 1]
    inside, shell = found[0], found[1]
    reach = np.sqrt(largest)
    first, last = np.uintp(np.searchsorted(stars[X], x - reach)), np.uintp(np.searchsorted(stars[X], x + reach))
    for i in range(first, last):
        squared[i] = (stars[X, i] - x) * (stars[X, i] - x) + (stars[Y, i] - y) * (stars[Y, i] - y)
    count = np.uintp(0)
    for i in range(first, last):
        distance = squared[i]
        inside[count], squared[count] = i, distance
        count += np.uintp(distance <= largest)
    for j in range(count):
        beyond = np.uint32(0)
        for k in range(RADII - 1):
            beyond += np.uint32(squared[j] > squared_radii[k])
        shell[j] = beyond
    return int(count)


@vector_kernel
def _sum_block(
    stars: Floats, table: Floats, centres: Floats, squared_radii: Floats, ln_prior: Floats, chance: Floats,
    ln_sum: Array, centre: Indices, radius: Indices, ln_ratio: Array,
) -> None:  # fmt: skip
    """Fills, for each point: ln of its sum over discs; a centre and a radius drawn from it; and their ln(L / L0).

    The sum is held as `total` × exp(`scale`), with `scale` the largest term so far.
    """
    found, squared = np.empty((2, len(table)), np.uint32), np.empty(len(table), np.float32)
    inside, shell = found[0], found[1]
    ln_disc = _aligned_rows(RADII)
    scale, total = np.full(POINTS, IMPOSSIBLE, np.float32), np.zeros(POINTS, np.float32)
    running, top = np.empty(POINTS, np.float32), np.empty(POINTS, np.float32)
    here, chosen = np.empty(POINTS, np.float32), np.zeros(POINTS, np.float32)
    for c in range(centres.shape[1]):
        radii = np.intp(centres[4, c])
        if radii == 0:
            continue
        count = _find_shells(stars, centres, c, squared_radii, found, squared)
        for k in range(radii):
            for p in range(POINTS):
                ln_disc[k, p] = 0
        for j in range(count):
            star, ring = inside[j], shell[j]
            for p in range(POINTS):
                ln_disc[ring, p] += table[star, p]
        ln_centre, shift = centres[2, c], centres[3, c]
        for p in range(POINTS):
            running[p], top[p], here[p] = ln_centre, scale[p], 0
        for k in range(radii):
            for p in range(POINTS):
                running[p] += ln_disc[k, p]
                ln_disc[k, p] = running[p] + ln_prior[k, p]
                top[p] = max(top[p], ln_disc[k, p])
        for k in range(radii):
            for p in range(POINTS):
                here[p] += exp32(ln_disc[k, p] - top[p])
        for p in range(POINTS):
            total[p] = total[p] * exp32(scale[p] - top[p]) + here[p]
            scale[p] = top[p]
        for p in range(POINTS):  # reservoir sampling: keep this centre with the chance of its share so far
            draw = chance[0, p] + shift
            draw -= float32(draw >= 1)
            chosen[p] = float32(c) if draw * total[p] < here[p] else chosen[p]

    # Each point's radius is drawn at the centre that it has kept.
    ln_product, cumulative = np.empty(RADII + 1), np.empty(RADII)
    for p in range(POINTS):
        c = int(chosen[p])
        tried = np.intp(centres[4, c])
        ln_product[:] = 0
        for j in range(_find_shells(stars, centres, c, squared_radii, found, squared)):
            ln_product[shell[j]] += table[inside[j], p]
        peak, so_far = -np.inf, 0.0
        for k in range(tried):
            ln_product[k + 1] += ln_product[k]
            peak = max(peak, ln_product[k] + ln_prior[k, p])
        for k in range(tried):
            so_far += exp32(float32(ln_product[k] + ln_prior[k, p] - peak))
            cumulative[k] = so_far
        k = 0
        while k < tried - 1 and cumulative[k] <= chance[1, p] * so_far:
            k += 1
        ln_sum[p] = scale[p] + np.log(total[p]) if scale[p] > IMPOSSIBLE / 2 else -np.inf
        centre[p], radius[p], ln_ratio[p] = c, k, ln_product[k]


@kernel
def sum_over_discs(
    stars: Floats, primary: Floats, secondary: Floats, centres: Floats, squared_radii: Floats, ln_prior: Floats,
    chance: Floats, is_gaussian: bool,
) -> tuple[Array, Indices, Indices, Array, Array]:  # fmt: skip
    """Sum L / L0 over trial top-hats. Each block pairs all its points with all its discs.

    Parameters
    ----------
    stars : ndarray, shape (STAR_ROWS, stars)
        In order of rising x.
    primary : ndarray, shape (blocks, PRIMARY_ROWS, POINTS)
    secondary : ndarray, shape (blocks, 3, POINTS)
    centres : ndarray, shape (blocks, 5, centres)
        x, y, ln weight, a uniform random number, and how many of the radii to try there, from the smallest.
    squared_radii : ndarray, shape (blocks, RADII)
        Rising.
    ln_prior : ndarray, shape (blocks, RADII, POINTS)
        The ln weight of each pair of a radius and a point.
    chance : ndarray, shape (blocks, 2, POINTS)
        Uniform random numbers.
    is_gaussian : bool
        Whether the primary is one Gaussian with at most a linear flow, and there is no foreground.

    Returns
    -------
    ln_sum, centre, radius, ln_ratio, ln_null : ndarray, shape (blocks, POINTS)
        ln of the weighted sum; the indices of a disc drawn from it, and that disc's ln(L / L0); and ln L0.
    """
    table, shape = _aligned_rows(stars.shape[1]), (len(primary), POINTS)
    ln_sum, ln_ratio, ln_null = np.empty(shape), np.empty(shape), np.empty(shape)
    centre, radius = np.empty(shape, np.intp), np.empty(shape, np.intp)
    for b in range(len(primary)):
        _tabulate(stars, primary[b], secondary[b], is_gaussian, table, ln_null[b])
        _sum_block(
            stars, table, centres[b], squared_radii[b], ln_prior[b], chance[b],
            ln_sum[b], centre[b], radius[b], ln_ratio[b],
        )  # fmt: skip
    return ln_sum, centre, radius, ln_ratio, ln_null


@vector_kernel
def _contrast_at(stars: Floats, i: int, secondary: Floats, shape: int, contrast: Floats) -> None:
    """Fills an object's surface density at star i, over the primary's."""
    x, y, inverse_surface = stars[X, i], stars[Y, i], float32(1) / stars[SURFACE, i]
    one, edge = float32(1), float32(1 / np.sqrt(10))  # a King object's tidal radius is three core radii
    for p in range(len(contrast)):
        dx, dy = x - secondary[OBJECT_X, p], y - secondary[OBJECT_Y, p]
        contrast[p] = (dx * dx + dy * dy) * secondary[OBJECT_INVERSE_R2, p]
    if shape == KING:
        for p in range(len(contrast)):
            contrast[p] = max(one / np.sqrt(one + float32(9) * contrast[p]) - edge, float32(0)) / (one - edge)
    elif shape == PLUMMER:
        for p in range(len(contrast)):
            contrast[p] = one / (one + contrast[p])
    else:
        for p in range(len(contrast)):
            contrast[p] = float32(contrast[p] <= one)
    for p in range(len(contrast)):  # each of the three profiles is the square of what stands there
        contrast[p] *= contrast[p] * secondary[OBJECT_SURFACE, p] * inverse_surface


@vector_kernel
def likelihoods(
    stars: Floats, primary: Floats, secondaries: Floats, weights: Floats, shape: int, is_gaussian: bool
) -> tuple[Array, Array, Array]:
    """The plain likelihood, with any number of objects of any profile (Pace et al. eqs 4 to 8, and 12).

    With c an object's surface density over the primary's, t = [1 + Σ c (N_s + b) / (N_p + b)] / (1 + Σ c).

    Parameters
    ----------
    stars, primary, is_gaussian
        As for `sum_over_discs`.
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
    blocks, objects, count = len(primary), secondaries.shape[1], stars.shape[1]
    ln_ratio, ln_null = np.zeros((blocks, POINTS)), np.full((blocks, POINTS), -0.5 * np.log(2 * np.pi) * count)
    membership, work, sums = np.zeros((objects, count)), _aligned_rows(3), _aligned_rows(3)
    peaks, exponents = _aligned_rows(objects), _aligned_rows(objects)
    top, total, mixed = sums[0], sums[1], sums[2]
    for b in range(blocks):
        for i in range(count):
            _primary_at(stars, i, primary[b], is_gaussian, work)
            for p in range(POINTS):
                ln_null[b, p] += work[1, p]
            if objects == 0:
                continue
            for p in range(POINTS):
                top[p], total[p] = 0, 0
            for k in range(objects):
                secondary, peak, exponent, noise = secondaries[b, k], peaks[k], exponents[k], stars[NOISE, i]
                _contrast_at(stars, i, secondary, shape, peak)
                for p in range(len(peak)):
                    total[p] += peak[p]
                for p in range(len(peak)):
                    offset = work[0, p] - secondary[OBJECT_MEAN, p]
                    precision = float32(1) / (secondary[OBJECT_VARIANCE, p] + noise)
                    power = -float32(0.5) * offset * offset * precision - work[1, p]
                    exponent[p] = power if peak[p] > 0 else float32(0)
                    peak[p] *= np.sqrt(precision)
                for p in range(len(peak)):
                    top[p] = max(top[p], exponent[p])
            for p in range(len(mixed)):
                mixed[p] = (float32(1) + total[p] * work[2, p]) * exp32(-top[p])
            for k in range(objects):
                for p in range(len(mixed)):
                    peaks[k, p] *= exp32(exponents[k, p] - top[p])
                    mixed[p] += peaks[k, p]
            for p in range(len(mixed)):
                ln_ratio[b, p] += top[p] + log32(mixed[p] / (float32(1) + total[p]))
            for k in range(objects if len(weights) else 0):
                share = float32(0)
                for p in range(len(mixed)):
                    share += weights[b, p] * peaks[k, p] / mixed[p]
                membership[k, i] += share
    return ln_ratio, ln_null, membership
