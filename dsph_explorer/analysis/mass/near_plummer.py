"""The light profile of a star-by-star fit, where only the galaxy's half-light radius is known."""

from dataclasses import dataclass

import numpy as np
from scipy.special import beta as beta_function
from scipy.special import betaincinv

from dsph_explorer.models.parameters import parameter
from dsph_explorer.models.tracers import Tracer
from dsph_explorer.units import Array

FALLOFF = "tracer.falloff"
# The share of the light inside x is the incomplete beta function I(x² / (1 + x²); 3/2, (falloff - 3) / 2). Its half
# point is tabulated, to 1e-5, since finding it for each model would take a tenth of a fit's time.
_FALLOFFS = 3 + np.geomspace(1, 27, 600)
_HALF_LIGHT_X = (1 / betaincinv(1.5, (_FALLOFFS - 3) / 2, 0.5) - 1) ** -0.5


@dataclass(frozen=True)
class NearPlummer(Tracer, label="Plummer of uncertain falloff"):
    """ν ∝ (1 + x²)^(-falloff / 2), which is Plummer's profile at a falloff of 5.

    How fast the light fades sets the mass far out as surely as the velocities do, and a catalogued size does not say.
    The prior spans the real profiles: the circle that holds 85% of the light is 2.0 to 2.8 half-light radii, and is
    2.05 in Ursa Minor, 2.2 in Sextans and 2.9 in Sculptor by their photometry.

    Parameters
    ----------
    radius_pc : float
        The scale radius.
    falloff : float
    mass_msun : float
    """

    falloff: float = parameter("Falloff of the light", "", (4.5, 6.5), default=5.0, valid=(4, 30), symbol="β*")

    def shape_density(self, x: Array) -> Array:
        """The density in space, 1 at the centre."""
        return np.exp(-0.5 * self.falloff * np.log1p(x * x))

    @property
    def total(self) -> Array | float:
        """Its integral over all space."""
        return 2 * np.pi * beta_function(1.5, (self.falloff - 3) / 2)

    def unit_surface_density(self, x: Array) -> Array:
        """The fraction of all stars per square scale radius on the sky."""
        return (self.falloff - 3) / (2 * np.pi) * (1 + x * x) ** ((1 - self.falloff) / 2)

    @property
    def half_light_3d_pc(self) -> float:
        """The radius of the sphere that holds half the stars."""
        return self.radius_pc * np.interp(self.falloff, _FALLOFFS, _HALF_LIGHT_X)

    @property
    def half_light_pc(self) -> float:
        """The radius of the circle on the sky that holds half the stars."""
        return self.radius_pc * (2 ** (2 / (self.falloff - 3)) - 1) ** 0.5
