"""The mass-anisotropy degeneracy made visible: for any orbits, the halo that gives one dispersion profile."""

from dataclasses import dataclass

import numpy as np

from dsph_explorer.models.anisotropy import AnisotropyProfile
from dsph_explorer.models.gravity import Gravity, MassFollowsLight
from dsph_explorer.models.jeans import JeansModel
from dsph_explorer.models.moments import Solver
from dsph_explorer.models.tracers import Tracer
from dsph_explorer.units import Array

# The scales of the spheres that make up the halo, in units of the tracer's deprojected half-light radius.
SCALES = np.geomspace(0.1, 6, 12)
# A penalty on the weights, which shares the mass among neighbouring spheres, so that it changes smoothly with β.
RIDGE = 0.02


def _shares_within(radius_pc: Array, scales_pc: Array | tuple[float, ...]) -> Array:
    """The share of each Plummer sphere's mass inside each radius, along a new last axis."""
    squared = np.square(radius_pc)[..., None]
    sine_squared = squared / (squared + np.square(scales_pc))
    return sine_squared * np.sqrt(sine_squared)


@dataclass(frozen=True)
class PlummerSpheres(Gravity):
    """Dark matter as a sum of Plummer spheres, beside the stars.

    Parameters
    ----------
    masses_msun, scales_pc : tuple of float
    """

    masses_msun: tuple[float, ...]
    scales_pc: tuple[float, ...]

    def dynamical_mass(self, radius_pc: Array, stellar_msun: Array) -> Array:
        return _shares_within(radius_pc, self.scales_pc) @ self.masses_msun + stellar_msun


def matched_model(
    tracer: Tracer, anisotropy: AnisotropyProfile, radius_pc: Array, sigma_kms: Array, err_kms: Array
) -> JeansModel:
    """These stars and orbits, in the halo of any shape that comes closest to a dispersion profile.

    σ² is linear in the mass, so this is a linear fit. The density is kept positive and falling outwards. Very radial
    orbits would need a hollow halo, and so cannot match a flat profile.

    Parameters
    ----------
    tracer : Tracer
    anisotropy : AnisotropyProfile
    radius_pc, sigma_kms, err_kms : ndarray of shape (radii,)
        The profile. An error may be infinite.

    Returns
    -------
    JeansModel
    """
    from scipy.optimize import nnls

    solver, scales_pc = Solver(radius_pc, tracer, anisotropy.least()), SCALES * tracer.half_light_3d_pc
    # One batch: the stars alone, and then one solar mass in each sphere.
    spheres = _shares_within(solver.grid.x[0] * solver.scale_pc, scales_pc).T
    masses_msun = np.vstack([tracer.mass_msun * solver.grid.enclosed, spheres])
    variance = solver.sigma_los(MassFollowsLight(), masses_msun, anisotropy) ** 2
    weight = 1 / (err_kms * (2 * sigma_kms + err_kms))
    responses = variance[1:] * weight
    size = np.linalg.norm(responses, axis=1) + 1e-300
    design = np.vstack([responses.T / size, RIDGE * np.eye(len(SCALES))])
    weights = nnls(design, np.append((sigma_kms**2 - variance[0]) * weight, 0 * SCALES))[0]
    return JeansModel(tracer, PlummerSpheres(tuple((weights / size).tolist()), tuple(scales_pc.tolist())), anisotropy)
