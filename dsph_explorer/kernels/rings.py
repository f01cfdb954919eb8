"""Sums of L / L0 over trial top-hats, from the table of ln t that `kernels.discs.tabulate` makes.

About each trial centre the stars fall into rings, so one running sum passes through every radius. The stars are kept
in thin strips, and the table holds running sums along each. Neighbours in a strip mostly share a ring, and a run of
them then costs one difference of two rows, however long it is.
"""

import numpy as np
from numba import float32, uintp
from numpy.typing import NDArray

from dsph_explorer.kernels import kernel, vector_kernel
from dsph_explorer.kernels.elementary import POINTS, Floats, aligned_rows, copy_rows, exp32
from dsph_explorer.units import Array, Indices

Counts = NDArray[np.uint32]
IMPOSSIBLE = -1e30
# A block's radii. As a constant it lets the compiler unroll the loops over them.
RADII = 16
# Rows of `centres`: the place, its ln weight, a uniform random number, and how many radii to try, from the smallest.
X, Y, LN_WEIGHT, SHIFT, RADII_TRIED = range(5)
# Stars are placed in rings this many at a time, so that none is left to a scalar loop.
LANES = 16


def strip_size(count: int) -> int:
    """How many of `count` stars make a strip, which is then a few times as thick as they are apart."""
    return max(int(3 * np.sqrt(count)), 256)


def in_strips(x: Array, y: Array) -> Indices:
    """The order in which `sum_over_discs` needs the stars: in strips of rising y, and within each by rising x."""
    return np.lexsort([x, np.argsort(np.argsort(y)) // strip_size(len(y))])


@kernel
def _laid_out(x: Floats, y: Floats, size: int) -> tuple[Floats, Floats]:
    """The places, of shape (2, stars + LANES), and the lowest and highest y of each strip."""
    places = np.zeros((2, len(x) + LANES), np.float32)
    places[X, : len(x)], places[Y, : len(y)] = x, y
    edges = np.empty((2, (len(y) + size - 1) // size), np.float32)
    for strip in range(edges.shape[1]):
        within = y[strip * size : (strip + 1) * size]
        edges[0, strip], edges[1, strip] = within.min(), within.max()
    return places, edges


@vector_kernel
def _first_reaching(places: Floats, first: np.uintp, stop: np.uintp, x: np.float32) -> np.uintp:
    """The first star from `first` whose x is not below `x`, or else `stop`."""
    length = stop - first
    while length > 1:
        half = length >> uintp(1)
        first += half * uintp(places[X, first + half] < x)
        length -= half
    return first + uintp(places[X, first] < x)


@vector_kernel
def _find_runs(
    places: Floats,
    first: np.uintp,
    count: np.uintp,
    x: np.float32,
    y: np.float32,
    squared_radii: Floats,
    radii: int,
    found: Counts,
) -> np.uintp:
    """The number of runs, among `count` stars from `first`, that lie within the first `radii` rings.

    The rows of `found` get each star's ring, and where each run begins and ends.
    """
    for j in range((count + uintp(LANES - 1)) // uintp(LANES) * uintp(LANES)):
        dx, dy, ring = places[X, first + j] - x, places[Y, first + j] - y, np.uint32(0)
        for k in range(RADII):
            ring += np.uint32(dx * dx + dy * dy > squared_radii[k])
        found[0, j] = ring
    found[0, count] = RADII + 1
    runs, begin = uintp(0), uintp(0)
    for j in range(count):
        ring, stop = found[0, j], j + uintp(1)
        found[1, runs], found[2, runs] = begin, stop
        ends = found[0, stop] != ring
        runs += uintp(ends & (ring < radii))
        begin = stop if ends else begin
    return runs


@vector_kernel
def _fill_rings(
    places: Floats, edges: Floats, size: np.uintp, table: Floats, x: np.float32, y: np.float32, squared_radii: Floats,
    radii: int, found: Counts, rings: Floats,
) -> None:  # fmt: skip
    """Fills the sum of ln t in each of the first `radii` rings about (x, y)."""
    for k in range(radii):
        for p in range(POINTS):
            rings[k, p] = 0
    largest = squared_radii[radii - 1]
    for strip in range(uintp(edges.shape[1])):
        away = max(edges[0, strip] - y, y - edges[1, strip], float32(0))
        if away * away > largest:
            continue
        reach, start = np.sqrt(largest - away * away), strip * size
        stop = min(start + size, uintp(places.shape[1] - LANES))
        first, last = _first_reaching(places, start, stop, x - reach), _first_reaching(places, start, stop, x + reach)
        for run in range(_find_runs(places, first, last - first, x, y, squared_radii, radii, found)):
            begin, end = uintp(found[1, run]), uintp(found[2, run])
            ring, row = found[0, begin], first + strip
            for p in range(POINTS):
                rings[ring, p] += table[row + end, p] - table[row + begin, p]


@vector_kernel
def _sum_block(
    places: Floats, edges: Floats, size: np.uintp, table: Floats, centres: Floats, squared_radii: Floats,
    ln_prior: Floats, chance: Floats, ln_sum: Array, chosen: Floats, ln_kept: Floats,
) -> None:  # fmt: skip
    """Fills, for each point: ln of its sum over discs, a centre drawn from it, and that centre's ln terms.

    The sum is held as `total` × exp(`scale`), with `scale` the largest term so far.
    """
    found, ln_disc = np.empty((3, np.intp(size) + LANES + 1), np.uint32), aligned_rows(RADII)
    scale, total = np.full(POINTS, IMPOSSIBLE, np.float32), np.zeros(POINTS, np.float32)
    running, top, here = np.empty(POINTS, np.float32), np.empty(POINTS, np.float32), np.empty(POINTS, np.float32)
    ln_kept[:], chosen[:] = IMPOSSIBLE, 0
    for c in range(centres.shape[1]):
        radii = np.intp(centres[RADII_TRIED, c])
        if radii == 0:
            continue
        _fill_rings(places, edges, size, table, centres[X, c], centres[Y, c], squared_radii, radii, found, ln_disc)
        ln_centre, shift = centres[LN_WEIGHT, c], centres[SHIFT, c]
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
            draw = chance[p] + shift
            draw = float32(1) + float32(draw >= 1) - draw  # never 0, which would keep a centre that has no share
            chosen[p] = float32(c) if draw * total[p] <= here[p] else chosen[p]
        for k in range(radii):
            for p in range(POINTS):
                new, old = ln_disc[k, p], ln_kept[k, p]  # both are read first, or the loop does not vectorise
                ln_kept[k, p] = new if chosen[p] == float32(c) else old
    for p in range(POINTS):
        ln_sum[p] = scale[p] + np.log(total[p]) if scale[p] > IMPOSSIBLE / 2 else -np.inf


@vector_kernel
def _draw_radius(ln_terms: Floats, p: int, tried: int, chance: np.float32, cumulative: Floats) -> int:
    """One of point p's first `tried` radii, drawn in proportion to its term."""
    top, so_far = ln_terms[0, p], float32(0)
    for k in range(tried):
        top = max(top, ln_terms[k, p])
    for k in range(tried):
        so_far += exp32(ln_terms[k, p] - top)
        cumulative[k] = so_far
    k = 0
    while k < tried - 1 and cumulative[k] <= chance * so_far:
        k += 1
    return k


@kernel
def sum_over_discs(
    x: Floats, y: Floats, size: int, table: Floats, centres: Floats, squared_radii: Floats, ln_priors: Floats,
    chance: Floats,
) -> tuple[Array, Indices, Indices, Array]:  # fmt: skip
    """Sum L / L0 over trial top-hats. Each block pairs all its points with all its discs.

    Parameters
    ----------
    x, y : ndarray, shape (stars,)
        In the order of `in_strips`.
    size : int
        Their `strip_size`.
    table : ndarray
        From `kernels.discs.tabulate`.
    centres : ndarray, shape (blocks, 5, centres)
    squared_radii : ndarray, shape (blocks, RADII)
        Rising.
    ln_priors : ndarray, shape (blocks, RADII, POINTS)
        The ln weight of each pair of a radius and a point.
    chance : ndarray, shape (blocks, 2, POINTS)
        Uniform random numbers.

    Returns
    -------
    ln_sum, centre, radius, ln_ratio : ndarray, shape (blocks, POINTS)
        ln of the weighted sum; the indices of a disc drawn from it, and that disc's ln(L / L0).
    """
    (places, edges), rows, shape = _laid_out(x, y, size), len(table) // len(centres), (len(centres), POINTS)
    ln_sum, ln_ratio = np.empty(shape), np.empty(shape)
    centre, radius = np.empty(shape, np.intp), np.empty(shape, np.intp)
    ln_prior, ln_kept = aligned_rows(RADII), aligned_rows(RADII)
    chosen, cumulative = np.empty(POINTS, np.float32), np.empty(RADII, np.float32)
    for b in range(len(centres)):
        copy_rows(ln_priors[b], ln_prior)
        _sum_block(
            places, edges, uintp(size), table[b * rows :], centres[b], squared_radii[b], ln_prior, chance[b, 0],
            ln_sum[b], chosen, ln_kept,
        )  # fmt: skip
        for p in range(POINTS):
            c = int(chosen[p])
            k = _draw_radius(ln_kept, p, int(centres[b, RADII_TRIED, c]), chance[b, 1, p], cumulative)
            centre[b, p], radius[b, p] = c, k
            ln_ratio[b, p] = ln_kept[k, p] - ln_prior[k, p] - centres[b, LN_WEIGHT, c]
    return ln_sum, centre, radius, ln_ratio
