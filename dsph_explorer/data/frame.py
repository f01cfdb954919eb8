"""The frame and the smooth primary population against which secondary objects are sought or planted."""

from dataclasses import dataclass, fields, replace

import numpy as np

from dsph_explorer.data import sky
from dsph_explorer.data.galaxy import GALAXIES, Galaxy
from dsph_explorer.models.tracers import King
from dsph_explorer.units import Array

# Members beyond this share of the tidal radius show that the King profile is wrong there, not that an object
# is present. They get the density at this radius; with none, any disc that covered them would own them.
EDGE_SHARE = 0.95

Limits = tuple[float, float]


@dataclass(frozen=True)
class PublishedField:
    """One galaxy as a paper searched it: its frame, and the priors. Other galaxies' priors are scaled from these.

    Attributes
    ----------
    galaxy : Galaxy
        The paper's centre, distance, orientation and King profile.
    v_sys_kms, sigma_kms : float
        The velocity on which the priors are centred, and the dispersion for which they were chosen.
    primary_offset_kms, primary_sigma_kms : tuple of float
        Limits on the primary's velocity less `v_sys_kms`, and on its dispersion.
    cuts : tuple
        For Cuts 1 and 2, those same two pairs of limits for the object.
    major_pc, minor_pc : float
        How far along each axis the object's centre may lie.
    radius_pc, fraction : tuple of float
        Limits on the object's radius, and on its share of all the stars.
    """

    galaxy: Galaxy
    v_sys_kms: float
    sigma_kms: float
    primary_offset_kms: Limits
    primary_sigma_kms: Limits
    cuts: tuple[tuple[Limits, Limits], ...]
    major_pc: float
    minor_pc: float
    radius_pc: Limits
    fraction: Limits

    def covers(self, galaxy: Galaxy) -> bool:
        """Whether `galaxy` is the one that the paper searched."""
        return galaxy.key == self.galaxy.key

    def adopted(self, galaxy: Galaxy) -> Galaxy:
        """`galaxy` with the paper's figures in place of the catalogued ones. Those that the user gave are kept."""
        if not self.covers(galaxy):
            return galaxy
        stored, paper = GALAXIES[galaxy.key], self.galaxy
        if galaxy.distance_kpc != stored.distance_kpc:
            stored, paper = stored.at_distance(galaxy.distance_kpc), paper.at_distance(galaxy.distance_kpc)
        names = [field.name for field in fields(galaxy) if getattr(galaxy, field.name) != getattr(stored, field.name)]
        return replace(paper, **{name: getattr(galaxy, name) for name in names})


# Tables 1 and 2, and section 3.1, of Pace et al. (2014).
PACE_FIELD = PublishedField(
    replace(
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
    ),
    v_sys_kms=-247.0,
    sigma_kms=11.5,
    primary_offset_kms=(-5, 5),
    primary_sigma_kms=(0, 20),
    cuts=(((-5, 5), (0, 10)), ((-20, 10), (0, 20))),
    major_pc=600,
    minor_pc=400,
    radius_pc=(10, 300),
    fraction=(1e-5, 1),
)
PACE_SIGMA_KMS = PACE_FIELD.sigma_kms


@dataclass(frozen=True)
class Frame:
    """Coordinates in which x runs along the major axis and y along the minor, in pc.

    Attributes
    ----------
    galaxy : Galaxy
        Gives the centre, distance, position angle and ellipticity.
    king : King
        The primary's profile along the major axis.
    """

    galaxy: Galaxy
    king: King

    @classmethod
    def of(cls, galaxy: Galaxy, published: PublishedField = PACE_FIELD) -> "Frame":
        """The frame of `galaxy`, which is the `published` one if that covers it, so that positions compare."""
        galaxy = published.adopted(galaxy)
        return cls(galaxy, galaxy.king(galaxy.pc_per_arcmin))

    def offsets_rad(self, ra_deg: Array, dec_deg: Array) -> tuple[Array, Array]:
        """Offsets east and north of the centre on the tangent plane, in radians."""
        return sky.to_tangent_plane(ra_deg, dec_deg, self.galaxy.ra_deg, self.galaxy.dec_deg)

    def positions_pc(self, ra_deg: Array, dec_deg: Array) -> tuple[Array, Array]:
        """x = E sin PA + N cos PA and y = -E cos PA + N sin PA, in pc."""
        x, y = sky.to_major_axis(*self.offsets_rad(ra_deg, dec_deg), self.galaxy.position_angle_deg)
        return 1000 * self.galaxy.distance_kpc * x, 1000 * self.galaxy.distance_kpc * y

    def elliptical_radius_pc(self, x_pc: Array, y_pc: Array) -> Array:
        """The semi-major axis, in pc, of the isophote through each position."""
        return np.hypot(x_pc, y_pc / (1 - self.galaxy.ellipticity))

    def primary_density(self, x_pc: Array, y_pc: Array) -> Array:
        """The share of the primary's stars per square parsec at each position."""
        radius = np.minimum(self.elliptical_radius_pc(x_pc, y_pc), EDGE_SHARE * self.king.tidal_pc)
        return self.king.surface_density(radius) / (1 - self.galaxy.ellipticity)
