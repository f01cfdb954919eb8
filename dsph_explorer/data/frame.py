"""The frame and the smooth primary population against which secondary objects are sought or planted."""

from dataclasses import dataclass, replace

import numpy as np

from dsph_explorer.data import sky
from dsph_explorer.data.galaxy import GALAXIES, Galaxy
from dsph_explorer.models.tracers import King
from dsph_explorer.units import Array

# Members beyond this share of the tidal radius show that the King profile is wrong there, not that an object
# is present. They get the density at this radius; with none, any disc that covered them would own them.
EDGE_SHARE = 0.95

# Table 1 and section 3.1 of Pace et al. (2014).
PACE_V_SYS_KMS, PACE_SIGMA_KMS = -247.0, 11.5
PACE_URSA_MINOR = replace(
    GALAXIES["ursa_minor"],
    ra_deg=227.2925,
    dec_deg=67.2144444,
    distance_kpc=77.0,
    half_light_arcmin=19.87,
    ellipticity=0.56,
    position_angle_deg=49.4,
    luminosity_lsun=3.9e5,
    king_core_arcmin=17.903,
    king_tidal_arcmin=77.907,
    sources="Pace et al. 2014, Table 1",
)


@dataclass(frozen=True)
class Frame:
    """x runs along the major axis and y along the minor, in pc."""

    galaxy: Galaxy
    king: King

    @classmethod
    def of(cls, galaxy: Galaxy) -> "Frame":
        """Ursa Minor gets the paper's frame, so that results compare. Figures that the user gave are kept."""
        if galaxy.key == "ursa_minor":
            stored, paper = GALAXIES["ursa_minor"], PACE_URSA_MINOR
            if galaxy.distance_kpc != stored.distance_kpc:
                stored, paper = stored.at_distance(galaxy.distance_kpc), paper.at_distance(galaxy.distance_kpc)
            galaxy = replace(paper, **{name: own for name, own in vars(galaxy).items() if own != vars(stored)[name]})
        return cls(galaxy, galaxy.king(galaxy.pc_per_arcmin))

    def offsets_rad(self, ra_deg: Array, dec_deg: Array) -> tuple[Array, Array]:
        """East and north."""
        return sky.to_tangent_plane(ra_deg, dec_deg, self.galaxy.ra_deg, self.galaxy.dec_deg)

    def positions_pc(self, ra_deg: Array, dec_deg: Array) -> tuple[Array, Array]:
        x, y = sky.to_major_axis(*self.offsets_rad(ra_deg, dec_deg), self.galaxy.position_angle_deg)
        return 1000 * self.galaxy.distance_kpc * x, 1000 * self.galaxy.distance_kpc * y

    def elliptical_radius_pc(self, x_pc: Array, y_pc: Array) -> Array:
        return np.hypot(x_pc, y_pc / (1 - self.galaxy.ellipticity))

    def primary_density(self, x_pc: Array, y_pc: Array) -> Array:
        """The share of the primary's stars per square parsec."""
        radius = np.minimum(self.elliptical_radius_pc(x_pc, y_pc), EDGE_SHARE * self.king.tidal_pc)
        return self.king.surface_density(radius) / (1 - self.galaxy.ellipticity)
