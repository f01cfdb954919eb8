"""What is known about a galaxy before its stars' velocities are analysed."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from dsph_explorer.data import sky
from dsph_explorer.errors import InputError, require_between
from dsph_explorer.models.tracers import King
from dsph_explorer.units import RADIANS_PER_ARCMIN, Array

SOLAR_MAGNITUDE_V = 4.83
TYPICAL_KING_CONCENTRATION = 6.0
SUN_TO_GALACTIC_CENTRE_KPC = 8.122
GALACTIC_CENTRE_DEG = (266.4051, -28.9362)


@dataclass(frozen=True)
class Galaxy:
    """Place, size and brightness. Sizes are angles along the major axis, so they follow the distance."""

    key: str
    name: str
    ra_deg: float
    dec_deg: float
    distance_kpc: float
    half_light_arcmin: float
    ellipticity: float = 0.0
    position_angle_deg: float = 0.0
    luminosity_lsun: float | None = None
    king_core_arcmin: float | None = None
    king_tidal_arcmin: float | None = None
    v_sys_kms: float | None = None
    sigma_kms: float | None = None
    pm_ra_masyr: float | None = None
    pm_dec_masyr: float | None = None
    # One-sigma errors, as fractions, for fits that marginalise over them.
    distance_rel_err: float = 0.05
    half_light_rel_err: float = 0.1
    luminosity_rel_err: float = 0.2
    sources: str = ""
    # Fields that were estimated from the spectroscopic stars because nobody gave them.
    estimated: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        require_between("ra_deg", self.ra_deg, 0, 360)
        require_between("dec_deg", self.dec_deg, -90, 90)
        require_between("distance_kpc", self.distance_kpc, 0.1, 1e5)
        require_between("half_light_arcmin", self.half_light_arcmin, 1e-4, 1200)
        require_between("ellipticity", self.ellipticity, 0, 0.95)
        require_between("position_angle_deg", self.position_angle_deg, -360, 360)
        if self.luminosity_lsun is not None:
            require_between("luminosity_lsun", self.luminosity_lsun, 1, 1e13)

    @property
    def pc_per_arcmin(self) -> float:
        return 1000 * self.distance_kpc * RADIANS_PER_ARCMIN

    @property
    def circular_pc_per_arcmin(self) -> float:
        """Turns a major axis into the radius of the circle of equal area, as spherical models need."""
        return self.pc_per_arcmin * math.sqrt(1 - self.ellipticity)

    @property
    def half_light_pc(self) -> float:
        """The projected half-light radius, circularised."""
        return self.half_light_arcmin * self.circular_pc_per_arcmin

    @property
    def galactocentric_kpc(self) -> float:
        position = self.distance_kpc * sky.unit_vectors(self.ra_deg, self.dec_deg)
        centre = SUN_TO_GALACTIC_CENTRE_KPC * sky.unit_vectors(*GALACTIC_CENTRE_DEG)
        return float(np.linalg.norm(position - centre))

    def king(self, pc_per_arcmin: float) -> King:
        """The measured King profile, or else a typical one of the same half-light radius."""
        if self.king_core_arcmin and self.king_tidal_arcmin:
            return King(self.king_core_arcmin * pc_per_arcmin, self.king_tidal_arcmin * pc_per_arcmin)
        half_light_cores = float(King(1, TYPICAL_KING_CONCENTRATION).projected_quantile_pc(np.array(0.5)))
        core_pc = self.half_light_arcmin * pc_per_arcmin / half_light_cores
        return King(core_pc, TYPICAL_KING_CONCENTRATION * core_pc)

    def at_distance(self, distance_kpc: float) -> "Galaxy":
        """The same apparent size and brightness, further or nearer."""
        require_between("distance_kpc", distance_kpc, 0.1, 1e5)
        luminosity = self.luminosity_lsun and self.luminosity_lsun * (distance_kpc / self.distance_kpc) ** 2
        return replace(self, distance_kpc=distance_kpc, luminosity_lsun=luminosity)


def velocity_peaks_kms(v_kms: Array) -> list[float]:
    """Tops of the 1 km/s histogram smoothed by 5 km/s, first the one that stands out most from its surroundings.

    That is the galaxy even where the Milky Way's broad hump is higher.
    """
    # Bins hang from the least velocity, so that adding a constant to all moves the peaks by just that.
    origin = float(v_kms.min()) - 1
    counts = np.bincount((v_kms - origin + 0.51).astype(np.intp)).astype(float)
    smooth = gaussian_filter1d(np.append(counts, 0), 5.0, mode="constant")
    tops = 1 + np.flatnonzero((smooth[1:-1] >= smooth[:-2]) & (smooth[1:-1] >= smooth[2:]) & (smooth[1:-1] > 0))
    around = gaussian_filter1d(counts, 30.0, mode="constant")[tops]
    return (origin + tops[np.argsort((around - smooth[tops]) / np.sqrt(around + 0.05), kind="stable")]).tolist()


def _measured(key: str, name: str, *row: float, sources: str) -> Galaxy:
    ra, dec, distance, distance_err, size, size_err, ellipticity, angle, magnitude, magnitude_err = row[:10]
    core, tidal, v_sys, sigma, pm_ra, pm_dec = row[10:]
    luminosity = 10 ** (0.4 * (SOLAR_MAGNITUDE_V - magnitude))
    return Galaxy(
        *(key, name, ra, dec, distance, size, ellipticity, angle, luminosity),
        *(core, tidal, v_sys, sigma, pm_ra, pm_dec),
        distance_rel_err=distance_err / distance,
        half_light_rel_err=size_err / size,
        luminosity_rel_err=0.4 * math.log(10) * magnitude_err,
        sources=f"Local Volume Database (Pace 2025, arXiv:2411.07424), which takes them from {sources}",
    )


# RA, Dec, distance ± (kpc), half-light radius ± (arcmin), ellipticity, position angle, M_V ±,
# King core and tidal radii (arcmin), systemic velocity and dispersion (km/s), proper motion (mas/yr).
# fmt: off
GALAXIES = {galaxy.key: galaxy for galaxy in (
    _measured("carina", "Carina", 100.4065, -50.9593, 105.58, 5.4, 10.1, 0.1, 0.36, 60, -9.43, 0.05,
              7.97, 58.4, 222.9, 6.6, 0.532, 0.127,
              sources="Muñoz et al. 2018, Karczmarek et al. 2015, Walker et al. 2009, Pace et al. 2022"),
    _measured("fornax", "Fornax", 39.9583, -34.4997, 142.56, 3.2, 19.9, 0.06, 0.29, 42.7, -13.39, 0.2,
              17.6, 69.1, 55.2, 12.1, 0.381, -0.359,
              sources="Wang et al. 2019, Muñoz et al. 2018, Oakes et al. 2022, Walker et al. 2009, "
                      "Pace et al. 2022"),
    _measured("sculptor", "Sculptor", 15.0183, -33.7186, 83.95, 1.5, 11.17, 0.05, 0.33, 92, -10.77, 0.14,
              7.03, 74.1, 111.4, 9.2, 0.1, -0.158,
              sources="Muñoz et al. 2018, Martínez-Vázquez et al. 2015, Walker et al. 2009, "
                      "Pace et al. 2022"),
    _measured("sextans", "Sextans", 153.268, -1.62, 85.9, 4.0, 22.8, 0.7, 0.27, 52, -8.72, 0.06,
              20.1, 60.5, 224.3, 7.9, -0.409, 0.037,
              sources="Cicuéndez et al. 2018, Muñoz et al. 2018, Lee et al. 2009, Walker et al. 2009, "
                      "Pace et al. 2022"),
    _measured("leo_1", "Leo I", 152.1146, 12.3059, 258.23, 9.5, 3.65, 0.03, 0.3, 78, -11.82, 0.28,
              3.6, 13.5, 285.9, 9.29, -0.063, -0.111,
              sources="Muñoz et al. 2018, Stetson et al. 2014, Geha et al. 2026, Bennet et al. 2024"),
    _measured("ursa_minor", "Ursa Minor", 227.242, 67.2221, 70.15, 3.6, 18.3, 0.11, 0.55, 50, -8.86, 0.05,
              13.53, 77.3, -246.1, 8.86, -0.12, 0.071,
              sources="Muñoz et al. 2018, Garofalo et al. 2025, Geha et al. 2026, Pace et al. 2022"),
    _measured("draco", "Draco", 260.0684, 57.9185, 81.55, 1.5, 9.67, 0.09, 0.29, 87, -8.87, 0.05,
              6.62, 48.1, -292.2, 9.55, 0.044, -0.188,
              sources="Muñoz et al. 2018, Bhardwaj et al. 2024, Geha et al. 2026, Pace et al. 2022"),
    _measured("leo_2", "Leo II", 168.3627, 22.1529, 208.93, 5.8, 2.52, 0.03, 0.07, 38, -9.48, 0.04,
              2.25, 9.82, 78.8, 7.53, -0.143, -0.13,
              sources="Muñoz et al. 2018, Monelli et al. 2025, Geha et al. 2026, Bennet et al. 2024"),
)}
# fmt: on


def get_galaxy(galaxy: str | Galaxy) -> Galaxy:
    """A classical dwarf by key or name ("leo_1", "Leo I"); a `Galaxy` passes through."""
    if isinstance(galaxy, Galaxy):
        return galaxy
    by_name = {known.name.lower(): known for known in GALAXIES.values()}
    typed = galaxy.strip().lower()
    if found := by_name.get(typed.replace("_", " ")) or GALAXIES.get(typed):
        return found
    raise InputError(
        f"Unknown galaxy {galaxy!r}. Choose one of: {', '.join(GALAXIES)}. For another, give only its distance_kpc."
    )
