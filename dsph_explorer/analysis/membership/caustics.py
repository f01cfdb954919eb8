"""From the tree's candidates to the caustics and the stars inside them (Serra et al. section 2.2)."""

from dataclasses import dataclass

import numpy as np

from dsph_explorer.kernels import density as kernels
from dsph_explorer.units import Array, Mask

# The paper does not give these two. They were chosen, once for all galaxies, to match its Table 4.
VELOCITY_SCALE = 1.5  # one mean radius weighs as much as this many σ
WIDTH_COEFFICIENT = 2.0

# The density's grid. Its rows are a tenth of σ apart, and the contour is interpolated between them.
RADII, VELOCITIES, SPAN_SIGMAS = 96, 129, 6.0
SKY_CELLS = 48
# Fewer stars give no density to contour.
FEWEST_STARS = 10


@dataclass(frozen=True, eq=False)
class Caustics:
    """The escape-speed curves, as one contour of the stars' density in radius and velocity.

    Attributes
    ----------
    centre_pc : tuple of float
        East and north of the catalogued centre: the peak of the candidates' density.
    v_centre_kms : float
        The candidates' median velocity.
    mean_radius_pc, candidate_sigma_kms : float
        Their mean distance from that centre, and their dispersion.
    radius_pc, amplitude_kms, amplitude_err_kms : ndarray, shape (radii,)
        The caustics stand at `v_centre_kms` ± the amplitude.
    density : ndarray, shape (velocities, radii)
        Over `radius_pc` and ± `SPAN_SIGMAS` candidate dispersions.
    kappa : float
        The contour's level.
    passes : int
        How often the density was made again from the survivors.
    """

    centre_pc: tuple[float, float]
    v_centre_kms: float
    mean_radius_pc: float
    candidate_sigma_kms: float
    radius_pc: Array
    amplitude_kms: Array
    amplitude_err_kms: Array
    density: Array
    kappa: float
    passes: int

    def distance_pc(self, east_pc: Array, north_pc: Array) -> Array:
        """The projected distance of these offsets from the caustics' centre."""
        return np.hypot(east_pc - self.centre_pc[0], north_pc - self.centre_pc[1])

    def amplitude_at(self, radius_pc: Array) -> Array:
        """The amplitude in km/s at these distances from that centre. It is 0 beyond the caustics' end."""
        return np.interp(radius_pc, self.radius_pc, self.amplitude_kms, right=0)


def _local_widths(x: Array, y: Array, mirror: bool) -> tuple[float, Array]:
    """The best fixed kernel width, and each star's factor on it: wider where stars are sparse."""
    # Silverman's (1986) optimum for this kernel in two dimensions, and Abramson's square-root law.
    fixed = max(6.24 * len(x) ** (-1 / 6) * np.sqrt((x.var() + y.var()) / 2), 1e-2 * mirror, 1e-9)
    ln_pilot = np.log(kernels.pilot(x, y, fixed, mirror))
    return fixed, np.exp((ln_pilot.mean() - ln_pilot) / 2)


def _density_peak(x: Array, y: Array) -> tuple[float, float]:
    fixed, factor = _local_widths(x, y, mirror=False)
    # The peak lies among the densest stars, so distant ones need not coarsen the grid.
    densest = factor <= np.median(factor)
    axes = [np.linspace(z[densest].min() - fixed / 2, z[densest].max() + fixed / 2, SKY_CELLS) for z in (x, y)]
    density = kernels.scatter(x, y, fixed * factor, np.ones(len(x)), *axes, False)
    row, column = np.add(np.unravel_index(np.argmax(density[1:-1, 1:-1]), (SKY_CELLS - 2,) * 2), 1)

    def vertex(axis: Array, values: Array, i: int) -> float:
        """The top of the parabola through cell i and its neighbours."""
        curvature = 2 * values[i] - values[i - 1] - values[i + 1]
        shift = (values[i + 1] - values[i - 1]) / (2 * curvature) if curvature > 0 else 0
        return float(axis[i] + np.clip(shift, -1, 1) * (axis[1] - axis[0]))

    return vertex(axes[0], density[row], column), vertex(axes[1], density[:, column], row)


def locate_caustics(stars: Array, is_candidate: Mask, sigma_kms: float) -> tuple[Caustics, Mask]:
    """The caustics, and who is inside.

    Passes repeat on the survivors until none is lost. The centre, mean radius and σ stay the candidates':
    updating them would shrink the caustics without end. A later pass can widen them, but wins no star back,
    so the amplitude given is the narrowest of all passes: the cut that the members really had to pass.

    Parameters
    ----------
    stars : ndarray, shape (3, stars)
        East (pc), north (pc) and velocity (km/s).
    is_candidate : ndarray of bool
        The stars that hang from the plateau.
    sigma_kms : float
        Their dispersion.

    Returns
    -------
    Caustics
    is_member : ndarray of bool
    """
    x, y, v = stars
    centre = _density_peak(x[is_candidate], y[is_candidate])
    v_centre = float(np.median(v[is_candidate]))
    radius = np.hypot(x - centre[0], y - centre[1])
    mean_radius = max(float(radius[is_candidate].mean()), 1e-3 * radius.max())
    across, along = radius / mean_radius, (v - v_centre) / (VELOCITY_SCALE * sigma_kms)
    # A stray star far outside the field would otherwise leave the galaxy a few columns.
    across_grid = np.linspace(0, min(across.max(), 16), RADII)
    along_grid = np.linspace(-1, 1, VELOCITIES) * SPAN_SIGMAS / VELOCITY_SCALE
    rows_per_sigma = (VELOCITIES // 2) / SPAN_SIGMAS
    inside, passes, narrowest = np.arange(len(v)), 0, np.full(RADII, np.inf)
    while True:
        passes += 1
        a, b = across[inside], along[inside]
        width = WIDTH_COEFFICIENT * len(a) ** (-1 / 6) * _local_widths(a, b, mirror=True)[1]
        density = kernels.scatter(a, b, width, np.full(len(a), 1 / len(a)), across_grid, along_grid, True)
        # The level at which <A²> = 4σ² within the mean radius (Serra et al. eq. 2).
        rows, kappa = kernels.caustic(density, 1 / across_grid[1], 4 * rows_per_sigma**2)
        narrowest = np.minimum(narrowest, rows)
        stays = np.abs(b) * VELOCITY_SCALE * rows_per_sigma < np.interp(a, across_grid, narrowest, right=0)
        if stays.any():
            inside = inside[stays]
        if stays.all() or stays.sum() < FEWEST_STARS:
            break
    amplitude = narrowest * sigma_kms / rows_per_sigma
    error = amplitude * kappa / np.maximum(density.max(axis=0), max(kappa, 1e-300))
    found = Caustics(
        centre, v_centre, mean_radius, sigma_kms, across_grid * mean_radius, amplitude, error, density, kappa, passes
    )
    return found, np.bincount(inside, minlength=len(v)) > 0
