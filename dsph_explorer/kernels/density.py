"""Adaptive kernel density estimates, and the caustics as a contour of one (Diaferio 1999).

The kernel is K(t) = (4/π)(1 - t²)³ inside t = 1. With `mirror`, each star also stands at -x.
"""

import numpy as np
from numba import float32

from dsph_explorer.kernels import kernel, vector_kernel
from dsph_explorer.units import Array

# Cells so fine give the pilot density to 3%.
CELLS_PER_WIDTH = 12
# Two 256-bit vectors of single-precision numbers.
LANES = 16


@vector_kernel
def scatter(x: Array, y: Array, width: Array, weight: Array, x_grid: Array, y_grid: Array, mirror: bool) -> Array:
    """The sum of weight K(t) / width² on a uniform grid, of shape (y, x)."""
    nx, ny = len(x_grid), len(y_grid)
    dx, dy = x_grid[1] - x_grid[0], y_grid[1] - y_grid[0]
    # The grid is held in strips a vector wide, so that a star's rows in a strip make one long plain loop.
    strips = (nx + LANES - 1) // LANES
    total = np.zeros((strips, ny * LANES), np.float32)
    cell_x, cell_y = np.empty(ny * LANES, np.float32), np.empty(ny * LANES, np.float32)
    for k in range(ny * LANES):
        cell_x[k], cell_y[k] = (k % LANES) * dx, (k // LANES) * dy
    for star in range(len(x)):
        h, middle = width[star], y[star]
        # In single precision, which doubles the speed; and in units of h, which keeps the powers in range.
        peak, inverse_square = float32(weight[star] * 4 / (np.pi * h * h)), float32(1 / (h * h))
        for image in range(2 if mirror else 1):
            centre = (-x[star] if image else x[star]) - x_grid[0]
            left, right = (max(0, int(np.ceil((centre - h) / dx))), min(nx - 1, int(np.floor((centre + h) / dx))))
            for strip in range(left // LANES, right // LANES + 1 if left <= right else 0):
                shift = centre - strip * LANES * dx
                gap = max(-shift, shift - (LANES - 1) * dx, 0.0)
                reach = np.sqrt(max(h * h - gap * gap, 0.0))
                bottom = max(0, int(np.ceil((middle - reach - y_grid[0]) / dy)))
                top = max(bottom, min(ny, int(np.floor((middle + reach - y_grid[0]) / dy)) + 1))
                across, along = float32(shift), float32(middle - y_grid[0])
                for k in range(np.uintp(bottom * LANES), np.uintp(top * LANES)):
                    east, north = cell_x[k] - across, cell_y[k] - along
                    room = max(float32(1) - (east * east + north * north) * inverse_square, float32(0))
                    total[strip, k] += peak * room * room * room
    density = np.empty((ny, nx))
    for row in range(ny):
        for column in range(nx):
            density[row, column] = total[column // LANES, row * LANES + column % LANES]
    return density


@kernel
def pilot(x: Array, y: Array, width: float, mirror: bool) -> Array:
    """The fixed-width density at each star, up to a factor, from stars shared linearly among fine cells."""
    cell = width / CELLS_PER_WIDTH
    x0, y0 = 0.0 if mirror else x.min(), y.min()
    columns, rows = (x - x0) / cell, (y - y0) / cell
    nx, ny = int(columns.max()) + 2, int(rows.max()) + 2
    counts = np.zeros((ny, nx))
    for star in range(len(x)):
        i, j = int(rows[star]), int(columns[star])
        up, right = rows[star] - i, columns[star] - j
        counts[i, j] += (1 - up) * (1 - right)
        counts[i, j + 1] += (1 - up) * right
        counts[i + 1, j] += up * (1 - right)
        counts[i + 1, j + 1] += up * right
    filled = np.nonzero(counts.ravel())[0]
    smooth = scatter(
        1.0 * (filled % nx), 1.0 * (filled // nx), np.full(len(filled), 1.0 * CELLS_PER_WIDTH),
        counts.ravel()[filled], np.arange(1.0 * nx), np.arange(1.0 * ny), mirror,
    )  # fmt: skip
    density = np.empty(len(x))
    for star in range(len(x)):
        i, j = int(rows[star]), int(columns[star])
        up, right = rows[star] - i, columns[star] - j
        below = (1 - right) * smooth[i, j] + right * smooth[i, j + 1]
        above = (1 - right) * smooth[i + 1, j] + right * smooth[i + 1, j + 1]
        density[star] = (1 - up) * below + up * above
    return density


@kernel
def _amplitude(density: Array, level: float, out: Array) -> None:
    """How many rows from the middle one the density first falls to `level`, up or down, at each radius."""
    middle = len(density) // 2
    out[:] = 0
    for j in range(len(out)):
        if density[middle, j] <= level:
            if j and out[j - 1] > 0:
                return  # the contour has closed
            continue
        reach = 1.0 * middle
        for sign in (-1, 1):
            for k in range(1, middle + 1):
                inner, outer = density[middle + sign * (k - 1), j], density[middle + sign * k, j]
                if outer <= level:
                    reach = min(reach, k - 1 + (inner - level) / (inner - outer))
                    break
        # An escape speed cannot climb steeply outwards; where the contour does, it has met interlopers.
        if j > 1 and out[j - 1] > 0 and reach > out[j - 1] * (j / (j - 1)) ** 2:
            reach = out[j - 1] * (j / (j - 1)) ** 0.25
        out[j] = reach


@kernel
def caustic(density: Array, inner_columns: float, mean_square_rows: float) -> tuple[Array, float]:
    """The amplitude in rows, and the level κ, at which its weighted mean square is as given (Serra eq. 2)."""
    columns = density.shape[1]
    weight = np.zeros(min(columns, int(inner_columns) + 2))
    for j in range(len(weight)):
        share = min(j + 0.5, inner_columns) - max(j - 0.5, 0.0)
        weight[j] = density[:, j].sum() * max(share, 0.0)
    inner, low, high = np.empty(len(weight)), 0.0, density.max()
    for _ in range(24):
        level = (low + high) / 2
        _amplitude(density, level, inner)
        if np.sum(weight * inner * inner) > mean_square_rows * weight.sum():
            low = level
        else:
            high = level
    amplitude = np.empty(columns)
    _amplitude(density, low, amplitude)
    return amplitude, low
