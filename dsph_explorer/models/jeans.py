"""One complete model of a galaxy, and the velocities that it predicts."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dsph_explorer.models.anisotropy import ISOTROPIC, MOST_TANGENTIAL, AnisotropyProfile, BetaPrime, ScaledBetaPrime
from dsph_explorer.models.gravity import Gravity, Halo
from dsph_explorer.models.moments import LOS, Moments, Solver
from dsph_explorer.models.tracers import Tracer
from dsph_explorer.units import Array, strip_unit


def sigma_los(
    radius_pc: ArrayLike, tracer: Tracer, gravity: Gravity, anisotropy: AnisotropyProfile = ISOTROPIC
) -> Array:
    """The line-of-sight velocity dispersion, to 1e-4.

    Parameters
    ----------
    radius_pc : array_like
        Projected radii, in pc unless they carry a unit.
    tracer : Tracer
        Its own mass always gravitates.
    gravity : Gravity
    anisotropy : AnisotropyProfile
        By default isotropic.

    Returns
    -------
    ndarray
        In km/s, shaped like `radius_pc`. Beyond a King tracer's edge it is 0.
    """
    radii = strip_unit(radius_pc, "pc")
    if radii.size == 0:
        return radii
    solver = Solver(radii.ravel(), tracer, anisotropy.least())
    return solver.sigma_los(gravity, tracer.mass_msun * solver.grid.enclosed, anisotropy).reshape(radii.shape)


def least_beta(anisotropy: AnisotropyProfile, beta_prime: BetaPrime | None) -> float:
    """The least of β and β′, over all radii and all models of a batch."""
    least = anisotropy.least()
    if isinstance(beta_prime, ScaledBetaPrime):
        return max(min(least, 1 - float(np.max(beta_prime.ratio)) * (1 - least)), MOST_TANGENTIAL)
    return least if beta_prime is None else min(least, beta_prime.least())


@dataclass(frozen=True)
class JeansModel:
    """One complete model of a galaxy, or of one population of its stars.

    Parameters
    ----------
    tracer : Tracer
        The stars whose velocities are predicted.
    gravity : Gravity
    anisotropy : AnisotropyProfile
    beta_prime : AnisotropyProfile or ScaledBetaPrime, optional
        The anisotropy of the fourth moments. By default β′ = β.
    light : Tracer, optional
        All the galaxy's stars, whose mass gravitates, where `tracer` is only some of them. By default `tracer`.
    """

    tracer: Tracer
    gravity: Gravity
    anisotropy: AnisotropyProfile = ISOTROPIC
    beta_prime: BetaPrime | None = None
    light: Tracer | None = None

    def stellar_mass(self, radius_pc: Array) -> Array:
        """The mass of the stars in M☉ inside each radius in pc."""
        light = self.light or self.tracer
        return light.mass_msun * light.enclosed_fraction(radius_pc)

    def _stellar_on(self, solver: Solver) -> Array:
        if self.light is None:
            return self.tracer.mass_msun * solver.grid.enclosed
        return self.stellar_mass(solver.grid.x * solver.scale_pc)

    def sigma_los(self, radius_pc: ArrayLike) -> Array:
        """The line-of-sight dispersion in km/s, shaped like `radius_pc`. See the function `sigma_los`."""
        radii = strip_unit(radius_pc, "pc")
        if radii.size == 0:
            return radii
        solver = Solver(radii.ravel(), self.tracer, self.anisotropy.least())
        return solver.sigma_los(self.gravity, self._stellar_on(solver), self.anisotropy).reshape(radii.shape)

    def moments(self, radius_pc: ArrayLike, proper_motions: bool = True) -> Moments:
        """Dispersions and kurtoses on the sky.

        Parameters
        ----------
        radius_pc : array_like
            Projected radii.
        proper_motions : bool
            Whether to give the radial and tangential proper motions too, in km/s.

        Returns
        -------
        Moments
            Arrays of shape ``(3, *radii)``, or ``(1, *radii)`` for the line of sight alone.
        """
        radii = strip_unit(radius_pc, "pc")
        shape = (3 if proper_motions else 1, *radii.shape)
        if radii.size == 0:
            return Moments(np.empty(shape), np.empty(shape))
        solver = Solver(radii.ravel(), self.tracer, least_beta(self.anisotropy, self.beta_prime))
        found = solver.moments(self.gravity, self._stellar_on(solver), self.anisotropy, self.beta_prime, proper_motions)
        return Moments(found.sigma_kms.reshape(shape), found.kurtosis.reshape(shape))

    def kurtosis(self, radius_pc: ArrayLike) -> Array:
        """⟨v⁴⟩ / σ⁴ along the line of sight, shaped like `radius_pc`. It is 3 for a Gaussian."""
        return self.moments(radius_pc, proper_motions=False).kurtosis[LOS]

    def dynamical_mass(self, radius_pc: ArrayLike) -> Array:
        """g r² / G in M☉ at each radius in pc, stars included."""
        radii = strip_unit(radius_pc, "pc")
        return self.gravity.dynamical_mass(radii, self.stellar_mass(radii))

    @property
    def m300_msun(self) -> float:
        """The halo's mass within 300 pc, as Serra et al. count it. With no halo, the mass that Newton would infer."""
        is_halo = isinstance(self.gravity, Halo)
        return float(self.gravity.enclosed_mass(300.0) if is_halo else self.dynamical_mass(300.0))  # type: ignore[attr-defined]

    @property
    def half_light_mass_msun(self) -> float:
        """The dynamical mass within the tracer's deprojected half-light radius."""
        return float(self.dynamical_mass(self.tracer.half_light_3d_pc))
