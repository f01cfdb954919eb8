"""The likelihood ratio of a top-hat secondary, summed over its centres and radii.

L / L0 is the product, over the stars inside the disc, of t = 1 - f + f N_s / N_p. With the disc's surface
density as the parameter, t does not depend on the disc. So ln t is tabulated for a block of kinematic points,
and each trial disc only adds up rows of that table. Logarithms keep any object, however strong, from overflowing.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import float32, int32
from numba.extending import intrinsic
from numpy.typing import NDArray

from dsph_explorer.kernels import kernel, vector_kernel
from dsph_explorer.units import Array

Floats = NDArray[np.float32]
Counts = NDArray[np.uint32]
IMPOSSIBLE = -1e30
# A block's kinematic points and radii. As constants they let the compiler unroll the inner loops.
POINTS, RADII = 64, 16


@intrinsic
def _as_float(context: Any, bits: Any) -> Any:
    return float32(int32), lambda context, builder, signature, args: builder.bitcast(args[0], ir.FloatType())


@intrinsic
def _as_bits(context: Any, value: Any) -> Any:
    return int32(float32), lambda context, builder, signature, args: builder.bitcast(args[0], ir.IntType(32))


# The C library's exp and log do not vectorise. These do, and are good to 3e-6.
@vector_kernel
def _exp(x: Any) -> Any:
    """For x <= 0."""
    halvings = max(x, float32(-80)) * float32(1.4426950409)
    whole = int32(halvings - float32(0.5))
    y = (halvings - float32(whole)) * float32(0.6931471806)
    tail = float32(1 / 6) + y * (float32(1 / 24) + y * float32(1 / 120))
    return (float32(1) + y * (float32(1) + y * (float32(0.5) + y * tail))) * _as_float(int32((whole + 127) << 23))


@vector_kernel
def _log(x: Any) -> Any:
    doublings = int32((_as_bits(x) - 0x3F3504F3) >> 23)
    mantissa = _as_float(int32(_as_bits(x) - (doublings << 23)))
    z = (mantissa - float32(1)) / (mantissa + float32(1))
    series = float32(2) + z * z * (float32(2 / 3) + z * z * (float32(2 / 5) + z * z * float32(2 / 7)))
    return float32(doublings) * float32(0.6931471806) + z * series


@kernel
def _aligned_rows(count: int) -> Floats:
    """Rows of `POINTS` that start on a cache line. Vectors that straddle two lines are much slower."""
    room = np.empty(count * POINTS + 16, np.float32)
    start = np.intp(16 - room.ctypes.data // 4 % 16)
    return room[start : start + count * POINTS].reshape(count, POINTS)


@vector_kernel
def _tabulate(stars: Floats, points: Floats, table: Floats, ln_null: Array) -> None:
    """Fills ln t of shape (stars, points), and the null model's ln L at each point."""
    v_p, variance_p, slope_east, slope_north = points[0], points[1], points[2], points[3]
    v_s, variance_s, density_s = points[4], points[5], points[6]
    ln_null[:] = -0.5 * np.log(2 * np.pi) * stars.shape[1]
    own = np.empty(POINTS, np.float32)
    for i in range(stars.shape[1]):
        v, noise, density_p, east, north = stars[2, i], stars[3, i], stars[4, i], stars[5, i], stars[6, i]
        row = table[i]
        for p in range(len(own)):
            u = v - slope_east[p] * east - slope_north[p] * north
            primary, precision_s = variance_p[p] + noise, float32(1) / (variance_s[p] + noise)
            chi2_p = (u - v_p[p]) * (u - v_p[p]) / primary
            own[p] = chi2_p + _log(primary)
            exponent = float32(0.5) * (chi2_p - (u - v_s[p]) * (u - v_s[p]) * precision_s)
            small, secondary = _exp(-abs(exponent)), density_s[p] * np.sqrt(primary * precision_s)
            mixed = density_p * small + secondary if exponent > 0 else density_p + secondary * small
            row[p] = max(exponent, float32(0)) + _log(mixed / (density_p + density_s[p]))
        for p in range(len(own)):
            ln_null[p] -= 0.5 * own[p]


@vector_kernel
def _find_shells(stars: Floats, x: Any, y: Any, squared_radii: Floats, found: Counts, squared: Floats) -> int:
    """Fills `found` with the stars inside the largest radius, and how many radii each lies beyond. Gives the count."""
    inside, shell, largest = found[0], found[1], squared_radii[RADII - 1]
    reach = np.sqrt(largest)
    first, last = np.uintp(np.searchsorted(stars[0], x - reach)), np.uintp(np.searchsorted(stars[0], x + reach))
    for i in range(first, last):
        squared[i] = (stars[0, i] - x) * (stars[0, i] - x) + (stars[1, i] - y) * (stars[1, i] - y)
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
    stars: Floats, table: Floats, centres: Floats, squared_radii: Floats, ln_prior: Floats, chance: Floats, out: Array
) -> None:
    """Fills, for each point: ln of its sum over discs, and a centre and a radius drawn from that sum."""
    found, squared = np.empty((2, len(table)), np.uint32), np.empty(len(table), np.float32)
    inside, shell = found[0], found[1]
    ln_disc = _aligned_rows(RADII)
    scale, total = np.full(POINTS, IMPOSSIBLE, np.float32), np.zeros(POINTS, np.float32)
    running, top = np.empty(POINTS, np.float32), np.empty(POINTS, np.float32)
    here, chosen = np.empty(POINTS, np.float32), np.zeros(POINTS, np.float32)
    for c in range(centres.shape[1]):
        count = _find_shells(stars, centres[0, c], centres[1, c], squared_radii, found, squared)
        for k in range(RADII):
            for p in range(POINTS):
                ln_disc[k, p] = 0
        for j in range(count):
            star, ring = inside[j], shell[j]
            for p in range(POINTS):
                ln_disc[ring, p] += table[star, p]
        ln_centre, luck = centres[2, c], centres[3, c]
        for p in range(POINTS):
            running[p], top[p], here[p] = ln_centre, scale[p], 0
        for k in range(RADII):
            for p in range(POINTS):
                running[p] += ln_disc[k, p]
                ln_disc[k, p] = running[p] + ln_prior[k, p]
                top[p] = max(top[p], ln_disc[k, p])
        for k in range(RADII):
            for p in range(POINTS):
                here[p] += _exp(ln_disc[k, p] - top[p])
        for p in range(POINTS):
            total[p] = total[p] * _exp(scale[p] - top[p]) + here[p]
            scale[p] = top[p]
        for p in range(POINTS):  # reservoir sampling
            draw = chance[0, p] + luck
            draw -= float32(draw >= 1)
            chosen[p] = float32(c) if draw * total[p] < here[p] else chosen[p]

    ln_product, cumulative = np.empty(RADII + 1), np.empty(RADII)
    for p in range(POINTS):
        c = int(chosen[p])
        ln_product[:] = 0
        for j in range(_find_shells(stars, centres[0, c], centres[1, c], squared_radii, found, squared)):
            ln_product[shell[j]] += table[inside[j], p]
        peak, so_far = -np.inf, 0.0
        for k in range(RADII):
            ln_product[k + 1] += ln_product[k]
            peak = max(peak, ln_product[k] + ln_prior[k, p])
        for k in range(RADII):
            so_far += _exp(float32(ln_product[k] + ln_prior[k, p] - peak))
            cumulative[k] = so_far
        k = 0
        while k < RADII - 1 and cumulative[k] <= chance[1, p] * so_far:
            k += 1
        out[0, p] = scale[p] + np.log(total[p]) if scale[p] > IMPOSSIBLE / 2 else -np.inf
        out[1, p], out[2, p], out[3, p] = c, k, ln_product[k]


@kernel
def sum_over_discs(
    stars: Floats, points: Floats, centres: Floats, squared_radii: Floats, ln_prior: Floats, chance: Floats
) -> Array:
    """Each block pairs its own points with its own centres and radii; blocks run along every first axis.

    stars: rows x (rising), y, v, error², the primary's density, and the offsets east and north.
    points: rows v_p, σ_p², the velocity gradient east and north, v_s, σ_s², and the disc's density.
    centres: rows x, y, ln weight, and a uniform random number. squared_radii rise.
    ln_prior: (radii, points), the ln weight of each pair. chance: two uniform random numbers a point.

    Returns rows: ln of the weighted sum of L / L0; the drawn centre, radius and their ln(L / L0); and ln L0.
    """
    table, out = _aligned_rows(stars.shape[1]), np.empty((len(points), 5, POINTS))
    for b in range(len(points)):
        _tabulate(stars, points[b], table, out[b, 4])
        _sum_block(stars, table, centres[b], squared_radii[b], ln_prior[b], chance[b], out[b])
    return out
