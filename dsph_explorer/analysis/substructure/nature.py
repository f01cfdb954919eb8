"""What a secondary object would be, if it is real and in equilibrium (Pace et al. section 4)."""

from dataclasses import dataclass

import numpy as np

from dsph_explorer.analysis.substructure.result import Detection
from dsph_explorer.data.frame import Frame
from dsph_explorer.errors import choose
from dsph_explorer.models.estimators import wolf_mass_msun
from dsph_explorer.models.halos import NFW, PseudoIsothermal
from dsph_explorer.summary import Summarised
from dsph_explorer.units import MYR_PER_PC_KMS, Array
from dsph_explorer.wording import mass_text, scientific_text

# In solar units, for an old and metal-poor population.
STELLAR_MASS_TO_LIGHT = 2.0
# Binaries are unlikely to inflate such a dispersion by more (Minor et al. 2010, as the paper cites it).
BINARY_INFLATION = 1.3
# Below this the dispersion, and every mass with it, is the prior's.
FEWEST_MEMBERS = 5
# The paper's two hosts. Only their shapes matter: each is scaled to the galaxy's half-light mass.
HOSTS = {"nfw": NFW(1, 1000), "pseudo_isothermal": PseudoIsothermal(1, 300)}


@dataclass(frozen=True, eq=False, repr=False)
class ObjectNature(Summarised):
    """An object taken as a small galaxy. What needs the host's luminosity is None without it.

    Attributes
    ----------
    label : str
        The catalogue's.
    frame : Frame
    host_sigma_kms, sigma_kms : float
        The dispersions of primary and object.
    projected_distance_pc, radius_pc : float
        Its distance from the galaxy's centre on the sky, and its size.
    share : float
        Its share of the members, taken to be its share of the light.
    caveat : str
        Why these figures may describe nothing, if that is so.
    """

    label: str
    frame: Frame
    host_sigma_kms: float
    projected_distance_pc: float
    radius_pc: float
    sigma_kms: float
    share: float
    caveat: str = ""

    @property
    def _host_half_light_pc(self) -> float:
        return 4 / 3 * self.frame.galaxy.half_light_arcmin * self.frame.galaxy.pc_per_arcmin

    @property
    def half_light_pc(self) -> float:
        """Deprojected, in the same ratio to the object's edge as in its host."""
        return self.radius_pc * self._host_half_light_pc / self.frame.king.tidal_pc

    @property
    def half_light_mass_msun(self) -> float:
        """Wolf's estimator, 3 σ² r½ / G."""
        return wolf_mass_msun(self.sigma_kms, self.half_light_pc)

    @property
    def luminosity_lsun(self) -> float | None:
        """Its share of the galaxy's."""
        return self.frame.galaxy.luminosity_lsun and self.share * self.frame.galaxy.luminosity_lsun

    @property
    def mass_to_light(self) -> float | None:
        """Within the half-light radius, in solar units."""
        return 2 * self.half_light_mass_msun / self.luminosity_lsun if self.luminosity_lsun else None

    @property
    def stars_only_sigma_kms(self) -> float | None:
        """The dispersion that its stars alone would give."""
        return self.sigma_kms * (STELLAR_MASS_TO_LIGHT / self.mass_to_light) ** 0.5 if self.mass_to_light else None

    @property
    def sigma_less_binaries_kms(self) -> float:
        """The least that its dispersion could be once binaries are allowed for."""
        return self.sigma_kms / BINARY_INFLATION

    @property
    def crossing_time_myr(self) -> float:
        """Its radius over its dispersion."""
        return MYR_PER_PC_KMS * self.radius_pc / self.sigma_kms

    @property
    def host_crossing_time_myr(self) -> float:
        """The galaxy's tidal radius over the galaxy's dispersion."""
        return MYR_PER_PC_KMS * self.frame.king.tidal_pc / self.host_sigma_kms

    def jacobi_radius_pc(self, distance_pc: Array, host: str = "nfw") -> Array:
        """The radius beyond which the host's tide strips it, on a circular orbit.

        r_J³ = m / (3 M / d³ - 4πρ), with m twice its half-light mass, and M and ρ the host's at the distance d.

        Parameters
        ----------
        distance_pc : array_like
            True distances from the galaxy's centre.
        host : {"nfw", "pseudo_isothermal"}
            The shape of a host that holds the galaxy's Wolf mass.

        Returns
        -------
        ndarray
            In pc, shaped as `distance_pc`.
        """
        shape, distance_pc = choose("host", host, HOSTS), np.asarray(distance_pc, dtype=float)
        scale = wolf_mass_msun(self.host_sigma_kms, self._host_half_light_pc) / shape.enclosed_mass(
            self._host_half_light_pc
        )
        tide = 3 * shape.enclosed_mass(distance_pc) / distance_pc**3 - 4 * np.pi * shape.density(distance_pc)
        return np.cbrt(2 * self.half_light_mass_msun / (scale * tide))

    def title(self) -> str:
        return f"If the object in {self.label} is real"

    def summary(self) -> list[tuple[str, str]]:
        distance = np.array(max(self.projected_distance_pc, 1.0))
        jacobi = "{:.0f} (NFW), {:.0f} (cored)".format(*(self.jacobi_radius_pc(distance, host) for host in HOSTS))
        rows = [
            ("luminosity (L☉)", self.luminosity_lsun and scientific_text(self.luminosity_lsun), ""),
            ("half-light mass", mass_text(self.half_light_mass_msun), ""),
            ("M/L (M☉/L☉)", self.mass_to_light, ".0f"),
            ("σ (km/s)", self.sigma_kms, ".1f"),
            ("σ less binaries (km/s)", self.sigma_less_binaries_kms, ".1f"),
            ("σ from stars alone (km/s)", self.stars_only_sigma_kms, ".1f"),
            ("crossing time (Myr)", self.crossing_time_myr, ".0f"),
            ("host's crossing time (Myr)", self.host_crossing_time_myr, ".0f"),
            ("radius (pc)", self.radius_pc, ".0f"),
            ("Jacobi radius as projected (pc)", jacobi, ""),
        ]
        texts = [(name, "needs the galaxy's luminosity" if x is None else format(x, spec)) for name, x, spec in rows]
        return [("warning", self.caveat)] * bool(self.caveat) + texts


def describe_object(found: Detection, index: int = 0) -> ObjectNature:
    """What an object would be if it is real and in equilibrium, from the posterior medians.

    Parameters
    ----------
    found : Detection
    index : int
        1 for the second object of `detect_pair`.

    Returns
    -------
    ObjectNature
    """
    stars = found.model.stars
    x, y, radius, sigma = (
        found.interval(name, index).value for name in ("x_pc", "y_pc", "radius_pc", "sigma_secondary_kms")
    )
    held, host_sigma = float(found.membership_by_object[index].sum()), found.interval("sigma_primary_kms").value
    caveat = ""
    if not found.is_boxed and not found.has_evidence:
        caveat = f"No object was found (ln B = {found.ln_bayes:.1f}), so these figures only repeat the priors."
    elif held < FEWEST_MEMBERS:
        caveat = f"It holds {held:.1f} stars, too few to measure a dispersion."
    place = float(np.hypot(x, y)), radius
    return ObjectNature(stars.catalog.label, stars.frame, host_sigma, *place, sigma, held / stars.n_members, caveat)
