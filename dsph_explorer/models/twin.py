"""The mass-anisotropy degeneracy made visible: the isotropic model that has another model's dispersion profile."""

from dataclasses import dataclass

import numpy as np

from dsph_explorer.caching import cached
from dsph_explorer.models.gravity import Gravity, MassFollowsLight
from dsph_explorer.models.jeans import JeansModel, sigma_los
from dsph_explorer.models.tracers import Tracer
from dsph_explorer.units import Array

# The radii at which the profiles are matched, and the scales of the spheres that match them, in units of the largest.
MATCHED = np.linspace(0.15, 1, 24) ** 2
SCALES = np.geomspace(0.01, 4, 14)
# A penalty on the weights, which spreads the mass over neighbouring spheres, so that it changes smoothly with β.
RIDGE = 0.01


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
        sine = radius_pc[..., None] / np.hypot(radius_pc[..., None], self.scales_pc)
        return (sine * sine * sine) @ self.masses_msun + stellar_msun


@cached(16)
def _responses(tracer: Tracer, largest_pc: float) -> tuple[Array, Array]:
    """The isotropic σ² at the matched radii that the stars give, and that one solar mass in each sphere adds."""
    radius_pc, weightless = largest_pc * MATCHED, tracer.varied(mass_msun=0.0)
    spheres = [sigma_los(radius_pc, weightless, PlummerSpheres((1.0,), (scale,))) for scale in largest_pc * SCALES]
    return sigma_los(radius_pc, tracer, MassFollowsLight()) ** 2, np.transpose(spheres) ** 2


def isotropic_twin(model: JeansModel, largest_pc: float) -> JeansModel:
    """The same stars on isotropic orbits, in the halo that comes closest to giving them the same σ_los(R).

    σ² is linear in the mass, so this is a linear fit. The density is kept positive and falling outwards, so a deep
    central dip, as very tangential orbits make, cannot be matched.

    Parameters
    ----------
    model : JeansModel
    largest_pc : float
        The profiles are matched out to this projected radius.

    Returns
    -------
    JeansModel
    """
    from scipy.optimize import nnls

    largest_pc = min(largest_pc, 0.95 * model.tracer.edge_pc)
    of_stars, of_spheres = _responses(model.tracer, largest_pc)
    wanted = np.maximum(model.sigma_los(largest_pc * MATCHED) ** 2, 1e-12)
    relative = of_spheres / wanted[:, None]
    size = np.linalg.norm(relative, axis=0)
    design = np.vstack([relative / size, RIDGE * np.eye(len(SCALES))])
    masses_msun = nnls(design, np.append(1 - of_stars / wanted, 0 * SCALES))[0] / size
    return JeansModel(model.tracer, PlummerSpheres(tuple(masses_msun.tolist()), tuple((largest_pc * SCALES).tolist())))
