"""Twelve families of equilibrium galaxies with known masses, for every accuracy study.

They were fixed before any fit was run on them. Run this file for a table of their true values.

    from mocks import FAMILIES
    family = FAMILIES["cusp_radial"]
    stars = family.draw(seed=3)
    true_msun = family.mass_msun(1.3 * family.half_light_pc)
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dsph_explorer.data.galaxy import Galaxy
from dsph_explorer.data.simulation import SimulatedPopulation, SimulatedSurvey, simulate
from dsph_explorer.data.simulation.galaxies import combined_half_light_pc
from dsph_explorer.models.anisotropy import Anisotropy
from dsph_explorer.models.halos import NFW, Burkert, CoreNFW, Einasto, Zhao
from dsph_explorer.models.jeans import JeansModel
from dsph_explorer.models.tracers import DoublePowerLaw, Exponential, King, Plummer, Sersic
from dsph_explorer.units import RADIANS_PER_ARCMIN

DISTANCE_KPC = 100
# One σ from the foreground's mean, as Sculptor is, so that interlopers do overlap the members.
V_SYS_KMS, FOREGROUND_MEAN_KMS, FOREGROUND_SIGMA_KMS = 110, 25, 85
# The stars are massless. This is faint enough for a fit's stellar mass to be nothing too.
LUMINOSITY_LSUN = 1e3
ISOTROPIC = Anisotropy()


@dataclass(frozen=True)
class Family:
    """A halo and the massless populations that orbit in it."""

    halo: object
    populations: tuple

    @cached_property
    def half_light_pc(self):
        """The projected half-light radius of all the stars, R_h."""
        return combined_half_light_pc(self.populations)

    @property
    def breaks_closure(self):
        """Whether β′ differs from β, as it does in a sum of two distribution functions."""
        return len(self.populations) > 1

    @property
    def model(self):
        """The Jeans model. Where the closure is broken, only its masses are the galaxy's."""
        return JeansModel(self.populations[0].tracer, self.halo, self.populations[0].anisotropy)

    def mass_msun(self, radius_pc):
        """The true mass inside spheres."""
        return self.halo.enclosed_mass(radius_pc)

    def density(self, radius_pc):
        """The true density, in M☉/pc³."""
        return self.halo.density(radius_pc)

    def slope(self, radius_pc):
        """The true d ln ρ / d ln r, which is negative."""
        step = 0.01
        return np.log(self.density(radius_pc * np.exp(step)) / self.density(radius_pc / np.exp(step))) / (2 * step)

    def draw(self, seed, n_stars=1500, foreground_fraction=0.2, error_kms=2.0, field_radii=6, **options):
        """A round galaxy's catalogue, in a field of `field_radii` R_h. The options are those of `simulate`."""
        half_light_arcmin = self.half_light_pc / (1000 * DISTANCE_KPC * RADIANS_PER_ARCMIN)
        galaxy = Galaxy(
            "mock", "Mock", 40.0, -30.0, DISTANCE_KPC, half_light_arcmin, luminosity_lsun=LUMINOSITY_LSUN,
            v_sys_kms=V_SYS_KMS, pm_ra_masyr=0.0, pm_dec_masyr=0.0, half_light_rel_err=0.03,
        )  # fmt: skip
        survey = SimulatedSurvey(
            n_stars, foreground_fraction, field_radii * half_light_arcmin, error_kms,
            FOREGROUND_MEAN_KMS, FOREGROUND_SIGMA_KMS, error_scatter=0,
        )  # fmt: skip
        choices = {"model": self.model, "populations": self.populations, "survey": survey, "unbound_fraction": 0}
        return simulate(galaxy, seed, **choices | options)


def _family(halo, *tracers_and_orbits):
    pairs = zip(tracers_and_orbits[::2], tracers_and_orbits[1::2], strict=True)
    return Family(halo, tuple(SimulatedPopulation(tracer, orbits) for tracer, orbits in pairs))


def _radial(radius_pc, central_beta=0.0):
    return Anisotropy(central_beta, 1 - central_beta, radius_pc)


CUSP, CORE = NFW(0.064, 1000), Zhao(0.4, 1000, inner_slope=0)
# The spherical models of the Gaia Challenge (Read et al. 2021).
CHALLENGE_FAMILIES = {
    "cusp_isotropic": _family(CUSP, DoublePowerLaw(250, 0.1), ISOTROPIC),
    "core_isotropic": _family(CORE, DoublePowerLaw(1000, 0.1), ISOTROPIC),
    "cusp_radial": _family(CUSP, DoublePowerLaw(100, 0.1), _radial(100)),
    "core_radial": _family(CORE, DoublePowerLaw(250, 0.1), _radial(250)),
    "cusp_tangential": _family(NFW(0.0239, 2000), DoublePowerLaw(500, 0.5), Anisotropy(-0.5)),
    "core_tangential": _family(Zhao(0.0302, 4000, inner_slope=0), DoublePowerLaw(1750, 0.5), Anisotropy(-0.5)),
}
# Other halos and light profiles than a fit assumes, and two sums of populations.
OWN_FAMILIES = {
    "half_cusp_cuddeford": _family(Zhao(0.2, 700, inner_slope=0.5), Plummer(300), _radial(450, -0.7)),
    "burkert_exponential": _family(Burkert(0.25, 400), Exponential(180), Anisotropy(-1)),
    "einasto_king": _family(Einasto(0.012, 1200), King(220, 1600), ISOTROPIC),
    "core_nfw_sersic": _family(CoreNFW(0.05, 1100, core_pc=400), Sersic(350, 1.2), Anisotropy(0.15)),
    "cusp_mixed_orbits": _family(CUSP, Plummer(250), _radial(250), Plummer(250), Anisotropy(-3)),
    "core_two_populations": _family(CORE, Plummer(220), Anisotropy(-2), Plummer(380), _radial(450)),
}
FAMILIES = CHALLENGE_FAMILIES | OWN_FAMILIES


if __name__ == "__main__":
    print(
        "| family | R_h, pc | σ, km/s | M(0.5 R_h), M☉ | M(1.3 R_h) | M(2.5 R_h) | ρ(150 pc), M☉/pc³ | slope at R_h |"
    )
    print("|---" * 8 + "|")
    for name, family in FAMILIES.items():
        size_pc, sigma_kms = family.half_light_pc, family.draw(0).truth.sigma_kms
        masses = " | ".join(f"{mass:.3g}" for mass in family.mass_msun(size_pc * np.array([0.5, 1.3, 2.5])))
        density, slope = family.density(150), family.slope(size_pc)
        print(f"| {name} | {size_pc:.0f} | {sigma_kms:.1f} | {masses} | {density:.3f} | {slope:.2f} |")
