"""What is known about a galaxy before its stars' velocities are analysed."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from dsph_explorer.data import sky
from dsph_explorer.data.literature import DATABASE, LITERATURE, Literature, Measured, key_named, names_like
from dsph_explorer.errors import InputError, require_between
from dsph_explorer.models.tracers import King
from dsph_explorer.units import RADIANS_PER_ARCMIN, Array

SOLAR_MAGNITUDE_V = 4.83
# Tidal over core radius: about the median of the classical dwarfs.
TYPICAL_KING_CONCENTRATION = 6.0
# As in astropy's Galactocentric frame.
SUN_TO_GALACTIC_CENTRE_KPC = 8.122
GALACTIC_CENTRE_DEG = (266.4051, -28.9362)


@dataclass(frozen=True)
class Galaxy:
    """Place, size and brightness. Sizes are angles along the major axis, so they follow the distance.

    Parameters
    ----------
    key, name : str
        The key in `DWARFS`, or "custom", and the name to show.
    ra_deg, dec_deg, distance_kpc : float
        The centre, and the distance from the Sun.
    half_light_arcmin : float
        The projected half-light radius.
    ellipticity, position_angle_deg : float
        1 − b/a, and the major axis east of north.
    luminosity_lsun : float, optional
        In the V band. M/L and MOND need it.
    king_core_arcmin, king_tidal_arcmin : float, optional
        A measured King profile.
    v_sys_kms, sigma_kms : float, optional
        The published heliocentric velocity and dispersion. A dispersion that is only a limit is in `published`.
    pm_ra_masyr, pm_dec_masyr : float, optional
        The systemic proper motion, μ_α cos δ and μ_δ.
    distance_rel_err, half_light_rel_err, luminosity_rel_err : float
        One-sigma errors, as fractions, for fits that marginalise over them.
    sources : str
        Whom to credit for these figures.
    estimated : tuple of str
        The fields that were estimated from the spectroscopic stars because nobody gave them.
    """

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
    distance_rel_err: float = 0.05
    half_light_rel_err: float = 0.1
    luminosity_rel_err: float = 0.2
    sources: str = ""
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
    def published(self) -> Literature | None:
        """Every published figure with its errors or limit, [Fe/H] and J included; None for an unknown galaxy."""
        return LITERATURE.get(self.key)

    @property
    def pc_per_arcmin(self) -> float:
        """The length that one arcminute spans at the galaxy's distance."""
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
        """The distance from the centre of the Milky Way."""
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


def _value(figure: Measured | None) -> float | None:
    return None if figure is None or figure.is_limit else figure.value


def _from_literature(published: Literature) -> Galaxy:
    distance, size, magnitude = published.distance_kpc, published.half_light_arcmin, published.magnitude_v
    # Without a measured axis there is no saying which way an ellipse lies, so the galaxy is taken as round.
    ellipticity = _value(published.ellipticity) if published.position_angle_deg else None
    return Galaxy(
        key=published.key,
        name=published.name,
        ra_deg=published.ra_deg.value,
        dec_deg=published.dec_deg.value,
        distance_kpc=distance.value,
        half_light_arcmin=size.value,
        ellipticity=ellipticity or 0.0,
        position_angle_deg=_value(published.position_angle_deg) or 0.0,
        luminosity_lsun=10 ** (0.4 * (SOLAR_MAGNITUDE_V - magnitude.value)),
        king_core_arcmin=_value(published.king_core_arcmin),
        king_tidal_arcmin=_value(published.king_tidal_arcmin),
        v_sys_kms=_value(published.v_sys_kms),
        sigma_kms=_value(published.sigma_kms),
        pm_ra_masyr=_value(published.pm_ra_masyr),
        pm_dec_masyr=_value(published.pm_dec_masyr),
        # To 0.1 kpc with halves rounded up, which is all that the papers give.
        distance_rel_err=math.floor(10 * distance.error + 0.501) / 10 / distance.value,
        half_light_rel_err=size.error / size.value,
        luminosity_rel_err=0.4 * math.log(10) * magnitude.error,
        sources=f"{DATABASE}, which takes them from {published.papers}",
    )


# Every Milky Way dwarf by key, and the eight classical ones, which have catalogues to download and to simulate.
DWARFS = {key: _from_literature(published) for key, published in LITERATURE.items()}
GALAXIES = {
    key: DWARFS[key] for key in ("carina", "fornax", "sculptor", "sextans", "leo_1", "ursa_minor", "draco", "leo_2")
}


def get_galaxy(galaxy: str | Galaxy) -> Galaxy:
    """Look up one of the Milky Way's dwarfs.

    Parameters
    ----------
    galaxy : str or Galaxy
        A key or a name, in any usual spelling: "grus_2", "Grus II", "Gru 2". A `Galaxy` passes through.

    Returns
    -------
    Galaxy

    Raises
    ------
    InputError
        If no dwarf goes by that name. The message offers the nearest names.
    """
    if isinstance(galaxy, Galaxy):
        return galaxy
    if not isinstance(galaxy, str):
        raise InputError(f"A galaxy is given by its name, such as 'Fornax', not by a {type(galaxy).__name__}.")
    if key := key_named(galaxy):
        return DWARFS[key]
    near = names_like(galaxy)
    hint = f"Did you mean {' or '.join(near)}?" if near else f"Name a Milky Way dwarf, such as {', '.join(GALAXIES)}."
    raise InputError(f"Unknown galaxy {galaxy[:80]!r}. {hint} For any other, give only its distance_kpc.")
