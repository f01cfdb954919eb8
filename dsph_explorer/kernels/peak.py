"""A velocity peak as a Gaussian on a sloping floor, by expectation-maximisation (after Walker et al. 2009)."""

import numpy as np
from numba import float32

from dsph_explorer.kernels import kernel, vector_kernel
from dsph_explorer.kernels.elementary import exp32
from dsph_explorer.units import Array, Indices

# The fit ends when no probability moves by the tolerance.
TOLERANCE, MOST_STEPS = 0.004, 40
LEAST_SIGMA_KMS = 0.3


@vector_kernel
def gaussian_step(v: Array, err_squared: Array, weight: Array, sigma: float) -> tuple[float, float]:
    """One step of Fisher scoring from `sigma`, for the mean and intrinsic dispersion of weighted velocities."""
    total, moment = 0.0, 0.0
    for i in range(len(v)):
        w = (weight[i] + 1e-12) / (sigma * sigma + err_squared[i])
        total += w
        moment += w * v[i]
    mean, total, moment = moment / total, 0.0, 0.0
    for i in range(len(v)):
        w = (weight[i] + 1e-12) / (sigma * sigma + err_squared[i]) ** 2
        total += w
        moment += w * ((v[i] - mean) ** 2 - err_squared[i])
    return mean, np.sqrt(max(moment / total, 0.0))


@kernel
def floor_shape(moment: float, count: float) -> tuple[float, float]:
    """The slope s, and the height h, of the density h exp(s x - |s|) on -1 < x < 1, from Σ x over `count` stars."""
    # A few imaginary level stars steady the mean, and Cohen's inverse Langevin function turns it into a slope.
    mean = moment / (count + 5)
    slope = mean * (3 - mean * mean) / (1 - mean * mean)
    size = max(abs(slope), 1e-12)
    return slope, size / -np.expm1(-2 * size)


@kernel
def _falling_shares(members: Array, count: Array, shares: Array) -> None:
    """Fills the shares nearest to members / count that never rise, by pooling adjacent rings that break the order."""
    first, blocks = np.empty(len(count) + 1, np.intp), 0
    pooled_members, pooled_count = np.empty(len(count)), np.empty(len(count))
    for ring in range(len(count)):
        first[blocks], pooled_members[blocks], pooled_count[blocks] = ring, members[ring], count[ring]
        while (
            blocks
            and pooled_members[blocks] / pooled_count[blocks] > pooled_members[blocks - 1] / pooled_count[blocks - 1]
        ):
            pooled_members[blocks - 1] += pooled_members[blocks]
            pooled_count[blocks - 1] += pooled_count[blocks]
            blocks -= 1
        blocks += 1
    first[blocks] = len(count)
    for block in range(blocks):
        for ring in range(first[block], first[block + 1]):
            shares[ring] = pooled_members[block] / pooled_count[block]


@vector_kernel
def fit_peak(
    place: Array, err_squared: Array, half_width: float, ring_starts: Indices, probability: Array, sigma: float
) -> tuple[float, float, float, Array, Array]:
    """Fit stars that come in order of radius, with a share of members that can only fall outwards.

    Parameters
    ----------
    place, err_squared : (stars,)
        The velocity, from -1 to 1 across the floor; and its squared error, in the same unit.
    half_width : float
        That unit in km/s.
    ring_starts : (rings + 1,)
    probability : (stars,)
        The first guess at who is a member, which is replaced by the result.
    sigma : float
        The first guess at their dispersion.

    Returns
    -------
    mean, sigma, floor_at_middle : float
    share, density : (stars,)
        The members' share at each star's radius, and the mixture's density at its velocity.
    """
    rings, least = len(ring_starts) - 1, LEAST_SIGMA_KMS / half_width
    members, count, shares = np.empty(rings), np.empty(rings), np.empty(rings)
    share, density = np.empty(len(place)), np.empty(len(place))
    mean = slope = height = 0.0
    for _ in range(MOST_STEPS):
        mean, sigma = gaussian_step(place, err_squared, probability, max(sigma, least))
        sigma, others, moment, moved = max(sigma, least), 0.0, 0.0, 0
        for i in range(len(place)):
            others += 1 - probability[i]
            moment += (1 - probability[i]) * place[i]
        slope, height = floor_shape(moment, others)
        for ring in range(rings):
            # A hundredth of a star of each kind keeps a share from reaching 0 or 1.
            members[ring], count[ring] = 0.01, ring_starts[ring + 1] - ring_starts[ring] + 0.02
            for i in range(ring_starts[ring], ring_starts[ring + 1]):
                members[ring] += probability[i]
        _falling_shares(members, count, shares)
        for ring in range(rings):
            for i in range(ring_starts[ring], ring_starts[ring + 1]):
                share[i] = shares[ring]
        for i in range(len(place)):
            precision = float32(0.5) / float32(sigma * sigma + err_squared[i])
            peak = exp32(-float32((place[i] - mean) ** 2) * precision) * np.sqrt(precision * float32(1 / np.pi))
            density[i] = share[i] * peak + (1 - share[i]) * height * exp32(float32(slope * place[i] - abs(slope)))
            chance = share[i] * peak / density[i]
            moved += abs(chance - probability[i]) >= TOLERANCE
            probability[i] = chance
        if not moved:
            break
    return mean, sigma, height * np.exp(-abs(slope)), share, density
