"""What a secondary object would be, if it is real and in equilibrium (Pace et al. section 4)."""

from dataclasses import dataclass

import numpy as np

from dsph_explorer.analysis.substructure.detection import Detection
from dsph_explorer.data.frame import Frame
from dsph_explorer.errors import choose
from dsph_explorer.models.estimators import wolf_mass_msun
from dsph_explorer.models.halos import NFW, PseudoIsothermal
from dsph_explorer.summary import Summarised
from dsph_explorer.units import MYR_PER_PC_KMS, Array

STELLAR_MASS_TO_LIGHT = 2.0
# Binaries are unlikely to inflate such a dispersion by more (Minor et al. 2010, as the paper cites it).
BINARY_INFLATION = 1.3
HOSTS = {"nfw": NFW(1, 1000), "pseudo_isothermal": PseudoIsothermal(1, 300)}


@dataclass(frozen=True, eq=False, repr=False)
class ObjectNature(Summarised):
    label: str
    frame: Frame
    host_sigma_kms: float
    projected_distance_pc: float
    radius_pc: float
    sigma_kms: float
    # The object's share of the searched stars, taken to be its share of the light.
    share: float

    @property
    def _host_half_light_pc(self) -> float:
        return 4 / 3 * self.frame.galaxy.half_light_arcmin * self.frame.galaxy.pc_per_arcmin

    @property
    def half_light_pc(self) -> float:
        """Deprojected, in the same ratio to the object's edge as in its host."""
        return self.radius_pc * self._host_half_light_pc / self.frame.king.tidal_pc

    @property
    def half_light_mass_msun(self) -> float:
        return wolf_mass_msun(self.sigma_kms, self.half_light_pc)

    @property
    def luminosity_lsun(self) -> float | None:
        return self.frame.galaxy.luminosity_lsun and self.share * self.frame.galaxy.luminosity_lsun

    @property
    def mass_to_light(self) -> float | None:
        return 2 * self.half_light_mass_msun / self.luminosity_lsun if self.luminosity_lsun else None

    @property
    def stars_only_sigma_kms(self) -> float | None:
        return self.sigma_kms * (STELLAR_MASS_TO_LIGHT / self.mass_to_light) ** 0.5 if self.mass_to_light else None

    @property
    def sigma_less_binaries_kms(self) -> float:
        return self.sigma_kms / BINARY_INFLATION

    @property
    def crossing_time_myr(self) -> float:
        return MYR_PER_PC_KMS * self.radius_pc / self.sigma_kms

    @property
    def host_crossing_time_myr(self) -> float:
        return MYR_PER_PC_KMS * self.frame.king.tidal_pc / self.host_sigma_kms

    def jacobi_radius_pc(self, distance_pc: Array, host: str = "nfw") -> Array:
        """On a circular orbit in an "nfw" or "pseudo_isothermal" host that holds the galaxy's Wolf mass."""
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
            ("luminosity (L☉)", self.luminosity_lsun, ".2g"),
            ("half-light mass (M☉)", self.half_light_mass_msun, ".2g"),
            ("M/L (M☉/L☉)", self.mass_to_light, ".0f"),
            ("σ (km/s)", self.sigma_kms, ".1f"),
            ("σ less binaries (km/s)", self.sigma_less_binaries_kms, ".1f"),
            ("σ from stars alone (km/s)", self.stars_only_sigma_kms, ".1f"),
            ("crossing time (Myr)", self.crossing_time_myr, ".0f"),
            ("host's crossing time (Myr)", self.host_crossing_time_myr, ".0f"),
            ("radius (pc)", self.radius_pc, ".0f"),
            ("Jacobi radius as projected (pc)", jacobi, ""),
        ]
        return [(name, "needs the galaxy's luminosity" if x is None else format(x, spec)) for name, x, spec in rows]


def describe_object(found: Detection, index: int = 0) -> ObjectNature:
    """From the posterior medians. `index=1` is the second object of `detect_pair`."""
    stars = found.model.stars
    x, y, radius, sigma = (
        found.interval(name, index).value for name in ("x_pc", "y_pc", "radius_pc", "sigma_secondary_kms")
    )
    share, host_sigma = (float(found.membership_by_object[index].mean()), found.interval("sigma_primary_kms").value)
    return ObjectNature(stars.catalog.label, stars.frame, host_sigma, float(np.hypot(x, y)), radius, sigma, share)
