"""What a simulated galaxy is made of: its gravity and its populations of stars."""

import math
from dataclasses import dataclass, replace

import numpy as np

from dsph_explorer.data.frame import PACE_SIGMA_KMS
from dsph_explorer.data.galaxy import Galaxy
from dsph_explorer.data.simulation.surveys import is_ultra_faint
from dsph_explorer.errors import InputError, choose, require_between
from dsph_explorer.models.anisotropy import Anisotropy, AnisotropyProfile
from dsph_explorer.models.gravity import Halo
from dsph_explorer.models.halos import NFW, Cored
from dsph_explorer.models.jeans import JeansModel
from dsph_explorer.models.tracers import Plummer, Tracer
from dsph_explorer.units import Array

# Each ready-made halo, and its radius in half-light radii. The compact core gives the flat σ profiles that real
# dwarfs have. The other two are wide enough for all the stars to feel their inner slope.
HALOS: dict[str, tuple[type[Halo], float]] = {"compact_core": (Cored, 0.75), "core": (Cored, 3.0), "cusp": (NFW, 3.0)}
# Mildly tangential, as fits of real dwarfs with cored halos come out.
DEFAULT_ORBITS = Anisotropy(-0.35)
# For a galaxy whose dispersion nobody has measured.
TYPICAL_SIGMA_KMS, ULTRA_FAINT_SIGMA_KMS = 8.0, 3.0
# The metal-rich population's size over the whole galaxy's, and its [Fe/H] above the mean: about Sculptor's.
RICH_SIZE_SHARE, RICH_FEH_EXCESS = 0.7, 0.3
# Real gradients level off in the outskirts. In half-light radii.
GRADIENT_REACH = 3.0


@dataclass(frozen=True)
class SimulatedPopulation:
    """Stars that share a distribution function and a chemistry.

    Attributes
    ----------
    tracer : Tracer
        Their distribution in space. Its mass is ignored: the simulation's `model` holds all the gravity.
    anisotropy : AnisotropyProfile
        Constant, Osipkov-Merritt or Cuddeford.
    share : float
        Their number, relative to the other populations', over the whole galaxy.
    feh_mean, feh_spread : float
        The mean [Fe/H] at the galaxy's half-light radius, and the intrinsic scatter about it, in dex.
    feh_gradient : float
        dex per projected half-light radius, out to three of them.
    is_leaky_box : bool
        Whether [Fe/H] has the metal-poor tail of the leaky-box model, in place of a Gaussian.
    """

    tracer: Tracer
    anisotropy: AnisotropyProfile = DEFAULT_ORBITS
    share: float = 1.0
    feh_mean: float = -1.7
    feh_spread: float = 0.4
    feh_gradient: float = 0.0
    is_leaky_box: bool = False

    def __post_init__(self) -> None:
        require_between("A population's share", self.share, 1e-6)
        require_between("feh_mean", self.feh_mean, -6, 2)
        require_between("feh_spread", self.feh_spread, 0, 2)
        require_between("The metallicity gradient", self.feh_gradient, -2, 2)

    def draw_feh(self, half_light_radii: Array, rng: np.random.Generator) -> Array:
        """Draw the true [Fe/H] of stars at these projected radii, which are in the galaxy's half-light radii."""
        count = len(half_light_radii)
        # A leaky box has an exponential distribution of Z, and ln Z then has mean -γ and variance π²/6.
        leaky = (np.log(rng.exponential(size=count)) + np.euler_gamma) * math.sqrt(6) / math.pi
        scatter = leaky if self.is_leaky_box else rng.normal(size=count)
        trend = self.feh_gradient * (np.minimum(half_light_radii, GRADIENT_REACH) - 1)
        return self.feh_mean + trend + self.feh_spread * scatter


def typical_feh(galaxy: Galaxy) -> float:
    """The published mean [Fe/H], or else that of its luminosity (Kirby et al. 2013), which levels off at -2.6."""
    if galaxy.published and galaxy.published.feh:
        return galaxy.published.feh.value
    return max(-1.69 + 0.30 * math.log10((galaxy.luminosity_lsun or 1e6) / 1e6), -2.6)


def typical_sigma_kms(galaxy: Galaxy) -> float:
    """The galaxy's measured dispersion; or else a usual one, but no more than half of a published limit."""
    if galaxy.key == "ursa_minor":  # its planted objects are the paper's, so their host is too
        return PACE_SIGMA_KMS
    usual_kms = ULTRA_FAINT_SIGMA_KMS if is_ultra_faint(galaxy) else TYPICAL_SIGMA_KMS
    published = galaxy.published and galaxy.published.sigma_kms
    return galaxy.sigma_kms or (min(usual_kms, published.value / 2) if published else usual_kms)


def default_model(
    galaxy: Galaxy,
    halo: str = "compact_core",
    *,
    sigma_kms: float | None = None,
    halo_radii: float | None = None,
    anisotropy: AnisotropyProfile = DEFAULT_ORBITS,
) -> JeansModel:
    """Plummer stars of M/L = 1, in a halo as dense as gives the galaxy its dispersion.

    Parameters
    ----------
    galaxy : Galaxy
    halo : {"compact_core", "core", "cusp"}
        A core of 0.75 or of 3 half-light radii, or an NFW halo with a scale radius of 3.
    sigma_kms : float, optional
        The rms over the inner 85% of the stars. By default, the galaxy's own.
    halo_radii : float, optional
        Another radius for the halo, in half-light radii.
    anisotropy : AnisotropyProfile

    Returns
    -------
    JeansModel

    Raises
    ------
    InputError
        If `sigma_kms` is less than the stars alone would give. The galaxy's own dispersion is never refused:
        the halo is then left empty.
    """
    kind, usual_radii = choose("halo", halo, HALOS)
    tracer = Plummer(galaxy.half_light_pc, galaxy.luminosity_lsun or 0.0)
    radius_pc = (halo_radii or usual_radii) * tracer.radius_pc
    radii = tracer.projected_quantile_pc(np.linspace(0.02, 0.85, 30))
    # σ² is linear in the halo's density.
    empty, dense = (JeansModel(tracer, kind(rho, radius_pc), anisotropy) for rho in (0, 1))
    bare, full = (np.mean(model.sigma_los(radii) ** 2) for model in (empty, dense))
    if sigma_kms is not None and sigma_kms**2 < bare:
        raise InputError(f"{galaxy.name}'s stars alone give σ = {bare**0.5:.2f} km/s, so sigma_kms cannot be less.")
    rho = max(((sigma_kms or typical_sigma_kms(galaxy)) ** 2 - bare) / (full - bare), 0)
    # Rounded, so that it is the same number on every machine.
    return replace(dense, gravity=kind(float(f"{rho:.5g}"), radius_pc))


def default_populations(
    galaxy: Galaxy, model: JeansModel, are_two: bool, feh_gradient: float
) -> tuple[SimulatedPopulation, ...]:
    """The model's own stars; or two equal Plummer populations, metal-rich first, that have its half-light radius."""
    whole = SimulatedPopulation(model.tracer, model.anisotropy, 1, typical_feh(galaxy), feh_gradient=feh_gradient)
    if not are_two:
        return (whole,)
    # Two equal Plummer spheres hold half their light within the geometric mean of their radii.
    size_pc, feh = model.tracer.half_light_pc, whole.feh_mean
    return (
        replace(whole, tracer=Plummer(size_pc * RICH_SIZE_SHARE), feh_mean=feh + RICH_FEH_EXCESS, feh_spread=0.2),
        replace(whole, tracer=Plummer(size_pc / RICH_SIZE_SHARE), feh_mean=feh - RICH_FEH_EXCESS, feh_spread=0.25),
    )


def combined_half_light_pc(populations: tuple[SimulatedPopulation, ...]) -> float:
    """The projected half-light radius of several populations together."""
    fractions = np.linspace(0, 0.9999, 2001)
    radii = [population.tracer.projected_quantile_pc(fractions) for population in populations]
    grid = np.sort(np.concatenate(radii))
    shares = [population.share for population in populations]
    inside = np.average([np.interp(grid, radius, fractions) for radius in radii], axis=0, weights=shares)
    return float(np.interp(0.5, inside, grid))
