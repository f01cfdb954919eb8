"""The binary tree of Serra et al. (section 2), which is single linkage in the pair energy.

With equal masses the energy per unit mass is (Δv)²/4 - Gm/R. Single linkage is the minimum spanning tree with
its edges merged in rising order. A box in position and velocity bounds the energy from below, so Borůvka's
method on a k-d tree finds that tree exactly while visiting few pairs.
"""

import numpy as np

from dsph_explorer.kernels import kernel, vector_kernel
from dsph_explorer.units import Array, Indices

STARS_PER_BOX = 32


@kernel
def _split_at(points: Array, order: Indices, axis: int, low: int, high: int, middle: int) -> None:
    """Quickselect: afterwards no star before `middle` lies further along `axis` than any after it."""
    key = points[axis]
    while low < high:
        pivot, i, j = key[middle], low, high
        while i <= j:
            while key[i] < pivot:
                i += 1
            while key[j] > pivot:
                j -= 1
            if i <= j:
                order[i], order[j] = order[j], order[i]
                for k in range(3):
                    points[k, i], points[k, j] = points[k, j], points[k, i]
                i, j = i + 1, j - 1
        if j < middle:
            low = i
        if middle < i:
            high = j


@kernel
def _build_boxes(points: Array, order: Indices) -> tuple[Array, Indices]:
    """Sorts `points` into a complete k-d tree in which box b has the children 2b and 2b + 1.

    Boxes split on the sky only: one that covers a star's position can bind it at any velocity.
    """
    leaves = 1
    while leaves * STARS_PER_BOX < len(order):
        leaves *= 2
    bounds, spans = np.empty((2 * leaves, 6)), np.empty((2 * leaves, 2), np.intp)
    spans[1, 0], spans[1, 1] = 0, len(order)
    for box in range(1, 2 * leaves):
        start, stop = spans[box, 0], spans[box, 1]
        for axis in range(3):
            low, high = np.inf, -np.inf
            for i in range(start, stop):
                low, high = min(low, points[axis, i]), max(high, points[axis, i])
            bounds[box, 2 * axis], bounds[box, 2 * axis + 1] = low, high
        if box < leaves:
            width, height = bounds[box, 1] - bounds[box, 0], bounds[box, 3] - bounds[box, 2]
            middle = (start + stop) // 2
            _split_at(points, order, int(height > width), start, stop - 1, middle)
            spans[2 * box, 0], spans[2 * box, 1] = start, middle
            spans[2 * box + 1, 0], spans[2 * box + 1, 1] = middle, stop
    return bounds, spans


@vector_kernel
def _lowest_partner(
    star: int, home: int, limit: float, gm: float, points: Array, bounds: Array, spans: Indices,
    group: Indices, box_group: Indices, stack: Indices, energies: Array,
) -> tuple[float, int]:  # fmt: skip
    """The star of another group that binds `star` most tightly, if that beats `limit`; else -1."""
    x, y, v, its_group = points[0, star], points[1, star], points[2, star], group[star]
    leaves, partner = len(bounds) // 2, -1
    # Nearest first: the star's own box, then the siblings of its ancestors.
    top, box = 0, home
    while box > 1:
        top, box = top + 1, box // 2
    box = home
    for level in range(top - 1, -1, -1):
        stack[level], box = box ^ 1, box // 2
    stack[top] = home
    while top >= 0:
        box = stack[top]
        top -= 1
        if box_group[box] == its_group:
            continue
        dx = max(bounds[box, 0] - x, x - bounds[box, 1], 0.0)
        dy = max(bounds[box, 2] - y, y - bounds[box, 3], 0.0)
        dv = max(bounds[box, 4] - v, v - bounds[box, 5], 0.0)
        needed = 0.25 * dv * dv - limit
        if needed > 0 and needed * needed * (dx * dx + dy * dy) >= gm * gm:
            continue
        if box < leaves:
            stack[top + 1], stack[top + 2] = 2 * box, 2 * box + 1
            top += 2
            continue
        start, count = np.uintp(spans[box, 0]), spans[box, 1] - spans[box, 0]
        better = 0
        for k in range(STARS_PER_BOX):  # a fixed length vectorises; the arrays are padded for it
            j = start + np.uintp(k)
            squared = (points[0, j] - x) ** 2 + (points[1, j] - y) ** 2
            # Two rows at one position have no measured separation, and would bind at any velocity.
            pull = gm / np.sqrt(squared) if squared > 0 else 0.0
            energy = 0.25 * (points[2, j] - v) ** 2 - pull if group[j] != its_group else np.inf
            energies[k] = energy
            better += energy < limit
        if better:
            for k in range(count):
                if energies[k] < limit:
                    limit, partner = energies[k], spans[box, 0] + k
    return limit, partner


@kernel
def _find(parent: Indices, i: int) -> int:
    while parent[i] != i:
        parent[i] = parent[parent[i]]
        i = parent[i]
    return i


@kernel
def spanning_tree(stars: Array, gm: float) -> tuple[Indices, Array]:
    """The n - 1 pairs of the minimum spanning tree and their energies, unsorted. `stars` is (x, y, v) by n."""
    n = stars.shape[1]
    points, order = np.zeros((3, n + STARS_PER_BOX)), np.arange(n)
    points[:, :n] = stars
    bounds, spans = _build_boxes(points, order)
    leaves = len(bounds) // 2
    parent, group, box_group = np.arange(n), np.arange(n + STARS_PER_BOX), np.full(2 * leaves, -1)
    # A star's lowest energy to other groups only rises as they merge, so each search leaves a floor.
    floor, partner = np.full(n, -np.inf), np.full(n, -1)
    best, best_star = np.empty(n), np.empty(n, np.intp)
    stack, energies = np.empty(128, np.intp), np.empty(STARS_PER_BOX)
    pairs, pair_energy, found = np.empty((n - 1, 2), np.intp), np.empty(n - 1), 0
    while found < n - 1:
        best[:] = np.inf
        # The largest group would search longest, and need not: the others find their way to it.
        largest = np.argmax(np.bincount(group[:n]))
        best[largest] = -np.inf
        for i in range(n):
            if partner[i] >= 0 and group[partner[i]] == group[i]:
                partner[i] = -1
            if partner[i] >= 0 and floor[i] < best[group[i]]:
                best[group[i]], best_star[group[i]] = floor[i], i
        for box in range(leaves, 2 * leaves):
            for i in range(spans[box, 0], spans[box, 1]):
                if partner[i] < 0 and floor[i] < best[group[i]]:
                    floor[i], partner[i] = _lowest_partner(
                        i, box, best[group[i]], gm, points, bounds, spans, group, box_group, stack, energies
                    )
                    if partner[i] >= 0:
                        best[group[i]], best_star[group[i]] = floor[i], i
        for root in range(n):
            if np.isfinite(best[root]):
                i = best_star[root]
                a, b = _find(parent, i), _find(parent, partner[i])
                if a != b:
                    parent[a] = b
                    pairs[found, 0], pairs[found, 1], pair_energy[found] = (order[i], order[partner[i]], floor[i])
                    found += 1
        for i in range(n):
            group[i] = _find(parent, i)
        for box in range(2 * leaves - 1, 0, -1):
            if box < leaves:
                box_group[box] = box_group[2 * box] if box_group[2 * box] == box_group[2 * box + 1] else -1
            else:
                box_group[box] = group[spans[box, 0]]
                for i in range(spans[box, 0], spans[box, 1]):
                    if group[i] != box_group[box]:
                        box_group[box] = -1
                        break
    return pairs, pair_energy


@kernel
def link(pairs: Indices, v: Array) -> tuple[Indices, Indices, Indices, Array, Indices]:
    """Merges pairs, given in rising energy, into nodes. Stars are nodes 0 to n - 1 and the root is the last.

    Returns each merger's children (the larger first); each node's size, first place among the leaves, and
    sample dispersion; and the main branch from the root down. Each of its nodes is a prefix of the leaves.
    """
    n = len(v)
    parent, node_of = np.arange(n), np.arange(n)
    children, size = np.empty((n - 1, 2), np.intp), np.ones(2 * n - 1, np.intp)
    mean, scatter = np.empty(2 * n - 1), np.zeros(2 * n - 1)
    mean[:n] = v
    for k in range(n - 1):
        first, second = _find(parent, pairs[k, 0]), _find(parent, pairs[k, 1])
        a, b, node = node_of[first], node_of[second], n + k
        if size[b] > size[a] or (size[b] == size[a] and b > a):
            a, b, first, second = b, a, second, first
        parent[second], node_of[first] = first, node
        children[k, 0], children[k, 1], size[node] = a, b, size[a] + size[b]
        gap = mean[b] - mean[a]
        mean[node] = mean[a] + gap * size[b] / size[node]
        scatter[node] = scatter[a] + scatter[b] + gap * gap * size[a] * size[b] / size[node]
    place = np.zeros(2 * n - 1, np.intp)
    for k in range(n - 2, -1, -1):
        a, b = children[k, 0], children[k, 1]
        place[a], place[b] = place[n + k], place[n + k] + size[a]
    branch, depth, node = np.empty(n, np.intp), 0, 2 * n - 2
    while node >= n:
        branch[depth], depth, node = node, depth + 1, children[node - n, 0]
    return children, size, place, np.sqrt(scatter / np.maximum(size - 1, 1)), branch[:depth]
