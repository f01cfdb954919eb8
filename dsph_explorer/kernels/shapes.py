"""Look-ups behind the star-by-star likelihood. The last axis of each table is short, and is what vectorises."""

import numpy as np

from dsph_explorer.kernels import vector_kernel
from dsph_explorer.units import Array


@vector_kernel
def add_shapes(
    offset: Array, weight: Array, variance: Array, sigma: Array, shapes: Array, step: float, power: int, total: Array
) -> None:
    """Add each star's error components to `total`, of shape (stars, σ, κ), by bilinear look-up.

    offset, weight, variance: (components, stars).
    shapes: (error / s from 0 to 1, |offset| / s in steps of `step`, κ), where s² = σ² + error².
    power: 1 for a density, which scales as 1 / s; 0 for a probability.
    """
    last_row, columns, count = shapes.shape[0] - 1, shapes.shape[1], shapes.shape[2]
    flat, out = shapes.ravel(), total.ravel()
    corners, cells = np.empty((4, len(sigma)), np.float32), np.empty(len(sigma), np.uint32)
    for star in range(offset.shape[1]):
        for component in range(len(offset)):
            if weight[component, star] == 0:
                continue
            squared, share = variance[component, star], weight[component, star]
            reach, error = abs(offset[component, star]) / step, np.sqrt(squared) * (last_row - 1e-6)
            for s in range(len(sigma)):
                inverse = 1 / np.sqrt(sigma[s] * sigma[s] + squared)
                x, y = min(reach * inverse, columns - 1.000001), error * inverse
                column, row = np.floor(x), np.floor(y)
                scale = share * inverse if power else share
                upper = scale * (y - row)
                corners[0, s], corners[1, s] = (scale - upper) * (1 - x + column), (scale - upper) * (x - column)
                corners[2, s], corners[3, s] = upper * (1 - x + column), upper * (x - column)
                cells[s] = np.uint32((row * columns + column) * count)
            width, above = np.uint64(count), np.uint64(columns * count)
            for s in range(len(sigma)):
                a, b, c, d = corners[0, s], corners[1, s], corners[2, s], corners[3, s]
                cell, to = np.uint64(cells[s]), np.uint64((star * len(sigma) + s) * count)
                for k in range(width):
                    at = cell + k
                    out[to + k] += (
                        a * flat[at] + b * flat[at + width] + c * flat[at + above] + d * flat[at + above + width]
                    )


@vector_kernel
def sum_nodes(table: Array, sigma_at: Array, kurtosis_at: Array) -> Array:
    """Sum a table over its radial nodes, with cubic interpolation. The result has shape (models, draws).

    table: (nodes, σ, κ, draws).
    sigma_at, kurtosis_at: (models, nodes), as fractional indices within the table.
    """
    nodes, rows, columns, draws = table.shape
    flat, result = table.ravel(), np.zeros((len(sigma_at), draws))
    run, line = np.uint64(4 * draws), np.uint64(columns * draws)
    total, across = np.empty(4 * draws, np.float32), np.empty(4 * draws, np.float32)
    for model in range(len(sigma_at)):
        total[:] = 0
        for node in range(nodes):
            row = min(max(int(sigma_at[model, node]) - 1, 0), rows - 4)
            column = min(max(int(kurtosis_at[model, node]) - 1, 0), columns - 4)
            # Lagrange's weights for four nodes at 0, 1, 2 and 3.
            x, y = sigma_at[model, node] - row, kurtosis_at[model, node] - column
            a, b = np.float32((1 - x) * (x - 2) * (x - 3) / 6), np.float32(x * (x - 2) * (x - 3) / 2)
            c, d = np.float32(x * (1 - x) * (x - 3) / 2), np.float32(x * (x - 1) * (x - 2) / 6)
            for k in range(draws):
                across[k], across[draws + k] = (1 - y) * (y - 2) * (y - 3) / 6, y * (y - 2) * (y - 3) / 2
                across[2 * draws + k], across[3 * draws + k] = y * (1 - y) * (y - 3) / 2, y * (y - 1) * (y - 2) / 6
            first = np.uint64(((node * rows + row) * columns + column) * draws)
            for j in range(run):
                at = first + j
                down = (
                    a * flat[at] + b * flat[at + line] + c * flat[at + line + line] + d * flat[at + line + line + line]
                )
                total[j] += across[j] * down
        for j in range(4 * draws):
            result[model, j % draws] += total[j]
    return result
