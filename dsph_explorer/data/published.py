"""Figures printed in, or inferred from, the two papers. Only `as_published` recipes and the report use them."""

import math
from dataclasses import dataclass

from dsph_explorer.models.tracers import Plummer

SERRA = "Serra, Angus & Diaferio (2010)"
PACE = "Pace, Martinez, Kaplinghat & Muñoz (2014)"


@dataclass(frozen=True)
class SerraGalaxy:
    """One galaxy's rows of Tables 1 to 4."""

    # The paper prints no centres. These are the ones in use at the time, from McConnachie (2012).
    centre_deg: tuple[float, float]
    distance_kpc: float
    luminosity_lsun: float
    bins: int
    star_masses_msun: tuple[float, float, float]
    members: tuple[int, int, int]
    m300_msun: float
    halo_rho_msun_pc3: float
    halo_radius_pc: float
    halo_beta: float
    halo_chi2: float
    mond_mass_to_light: float
    stellar_rho_msun_pc3: float
    mond_beta: float
    mond_chi2: float
    # The rise in β, and its radius, that the MOND fit holds fixed.
    mond_beta_rise: tuple[float, float] = (0.0, 300.0)

    @property
    def tracer(self) -> Plummer:
        """Inferred: the paper does not state its light profile, but Table 2's central density fixes a scale."""
        mass_msun = self.luminosity_lsun * self.mond_mass_to_light
        return Plummer((3 * mass_msun / (4 * math.pi * self.stellar_rho_msun_pc3)) ** (1 / 3))


# fmt: off
SERRA_GALAXIES = {
    "carina": SerraGalaxy((100.4029, -50.9661), 101, 4.4e5, 9, (10e4, 110e4, 210e4), (638, 665, 674),
                          8.8e6, 3.72, 50, -3, 5.8, 5.9, 0.138, -0.75, 7.2),
    "fornax": SerraGalaxy((39.9971, -34.4492), 138, 158e5, 18, (35e4, 55e4, 75e4), (2274, 2303, 2308),
                          11.7e6, 0.144, 450, -0.6, 8.8, 1.05, 0.036, -0.86, 9.1),
    "sculptor": SerraGalaxy((15.0392, -33.7092), 87, 28e5, 11, (15e4, 55e4, 95e4), (1140, 1176, 1173),
                            13.4e6, 1.8, 83, -0.6, 5.1, 1.85, 0.22, -0.13, 6.3, (0.4, 300)),
    "sextans": SerraGalaxy((153.2625, -1.6147), 95, 6.3e5, 12, (10e4, 30e4, 50e4), (330, 332, 358),
                           5.5e6, 0.176, 179, -0.6, 14.1, 2.7, 0.00756, -0.16, 15.3),
    "leo_1": SerraGalaxy((152.1171, 12.3064), 257, 48e5, 14, (30e4, 665e4, 1300e4), (284, 294, 294),
                         12.9e6, 0.191, 347, -0.8, 24.8, 1.28, 0.0514, -1.5, 25.7),
}
# fmt: on

# V-band mass-to-light ratios that Serra et al. take stellar populations to allow.
STELLAR_POPULATION_BAND = (1.0, 3.0)
