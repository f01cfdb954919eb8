"""Every choice of a simulation, and the steps from those choices to a catalogue."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dsph_explorer.data import sky
from dsph_explorer.data.catalog import Catalog
from dsph_explorer.data.galaxy import Galaxy, get_galaxy
from dsph_explorer.data.planting import PACE_OBJECTS, Secondary, plant
from dsph_explorer.data.simulation import galaxies, observing
from dsph_explorer.data.simulation.galaxies import SimulatedPopulation
from dsph_explorer.data.simulation.stars import Field, TrueStars, bulk_velocity_kms
from dsph_explorer.data.simulation.surveys import SimulatedSurvey, default_survey
from dsph_explorer.data.truth import Origin, Truth
from dsph_explorer.errors import InputError, choose, require_between
from dsph_explorer.identity import Spec, digest
from dsph_explorer.models.jeans import JeansModel
from dsph_explorer.models.orbits import ORBIT_DISTRIBUTIONS, RAGHAVAN, OrbitDistribution
from dsph_explorer.progress import OnProgress, ignore_progress
from dsph_explorer.units import KMS_PER_MASYR_KPC

# Part of every star's ID. Raise it with any change that gives a seed other stars, so that an exclusion which a user
# has stored cannot land on another star.
SIMULATOR_VERSION = 2
# Two draws share an ID's prefix once in four thousand million.
ID_DIGITS = 8
# Stars times observing runs, which bounds the memory that a simulation takes.
MOST_SPECTRA = 2_000_000


@dataclass(frozen=True)
class SimulationSpec(Spec[Galaxy, Catalog]):
    """Every choice of a simulation but the galaxy, which `run` takes. `simulate` describes the fields."""

    seed: int = 0
    n_stars: int | None = None
    foreground_fraction: float | None = None
    unbound_fraction: float | None = None
    model: JeansModel | None = None
    halo: str = "compact_core"
    sigma_kms: float | None = None
    populations: int | tuple[SimulatedPopulation, ...] = 1
    metallicity_gradient: float = 0.0
    ellipticity: float | None = None
    gradient_kms_kpc: float = 0.0
    gradient_angle_deg: float | None = None
    perspective: bool = False
    proper_motions: bool = False
    pm_error_kms: float | None = None
    binary_fraction: float | None = None
    orbits: OrbitDistribution = RAGHAVAN
    n_epochs: int | None = None
    pulsating_fraction: float = 0.0
    survey: SimulatedSurvey | None = None
    objects: tuple[Secondary, ...] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.seed, int | np.integer) or self.seed < 0:
            raise InputError(f"The seed must be a whole number, 0 or more, not {self.seed!r}.")
        limits = {
            "sigma_kms": (0.01, 300),
            "ellipticity": (0, 0.95),
            "gradient_kms_kpc": (-1e4, 1e4),
            "gradient_angle_deg": (-360, 360),
            "pm_error_kms": (1e-3, 1e4),
            "pulsating_fraction": (0, 1),
        }
        for name, (low, high) in limits.items():
            if getattr(self, name) is not None:
                require_between(name, getattr(self, name), low, high)
        if self.model is not None and not isinstance(self.model, JeansModel):
            raise InputError("model must be a JeansModel(tracer, gravity, anisotropy). For a halo by name, use halo=.")
        if self.model is not None and self.model.beta_prime is not None:
            raise InputError("One distribution function has β′ = β. Drop beta_prime, or add up several populations.")
        if self.model is not None and (self.halo != SimulationSpec.halo or self.sigma_kms is not None):
            raise InputError("A model sets its own halo and dispersion. Give either model, or halo and sigma_kms.")
        if isinstance(self.populations, tuple) and self.populations:
            if not all(isinstance(population, SimulatedPopulation) for population in self.populations):
                raise InputError("Each of the populations must be a SimulatedPopulation.")
            if self.metallicity_gradient:
                raise InputError("Give each SimulatedPopulation its own feh_gradient, not a metallicity_gradient.")
        elif self.populations not in (1, 2):
            raise InputError(f"populations must be 1, 2 or a list of SimulatedPopulation, not {self.populations!r}.")

    def run(self, data: Galaxy, on_progress: OnProgress = ignore_progress) -> Catalog:
        """Draw and observe the stars.

        Parameters
        ----------
        data : Galaxy
        on_progress : callable
            Unused: a simulation is one short step.

        Returns
        -------
        Catalog
        """
        field = self._field(data)
        galaxy, survey = field.galaxy, field.survey
        # A stream for each step, so that adding binaries or proper motions leaves the same galaxy beneath them.
        streams = np.random.default_rng([self.seed, zlib.crc32(galaxy.key.encode())]).spawn(4)
        stars_rng, spectra_rng, feh_rng, astrometry_rng = streams
        stars, sigma_kms = self._true_stars(field, stars_rng)
        east_kpc, north_kpc = stars.offset_pc / 1000
        east, north = east_kpc / galaxy.distance_kpc, north_kpc / galaxy.distance_kpc
        ra_deg, dec_deg = sky.from_tangent_plane(east, north, galaxy.ra_deg, galaxy.dec_deg)
        bulk_kms = bulk_velocity_kms(galaxy, ra_deg, dec_deg, self.perspective)
        angle_deg = galaxy.position_angle_deg if self.gradient_angle_deg is None else self.gradient_angle_deg
        bulk_kms[2] += self.gradient_kms_kpc * sky.to_major_axis(east_kpc, north_kpc, angle_deg)[0]
        velocity_kms = stars.velocity_kms + bulk_kms * (stars.origin != Origin.FOREGROUND)

        observed = observing.observe_spectra(velocity_kms[2], survey, self.orbits, self.pulsating_fraction, spectra_rng)
        columns = observing.velocity_columns(observed.spectra, keeps_spectra=survey.n_epochs > 1)
        if self.proper_motions or self.pm_error_kms is not None:
            columns |= observing.observe_astrometry(velocity_kms[:2], stars.distance_kpc, survey, astrometry_rng)
        feh, v_sys_kms = feh_rng.normal(stars.feh, survey.feh_error), galaxy.v_sys_kms or 0.0
        p_member = observing.published_membership(stars, columns["v_kms"], columns["v_err_kms"], feh, v_sys_kms, survey)
        truth = Truth(
            stars.origin, v_sys_kms, self.seed, field.model, sigma_kms,
            populations=field.populations, population=stars.population, v_kms=velocity_kms[2],
            is_binary=observed.is_binary, is_pulsating=observed.is_pulsating, spec=self,
        )  # fmt: skip
        catalog = Catalog(
            ra_deg, dec_deg, galaxy=galaxy, ids=self._ids(data, len(stars)), p_member=p_member,
            metallicity=feh, metallicity_err=np.full(len(stars), survey.feh_error),
            source=f"simulated, seed {self.seed}", truth=truth, **columns,
        )  # fmt: skip
        objects = (PACE_OBJECTS if galaxy.key == "ursa_minor" else ()) if self.objects is None else self.objects
        return plant(catalog, *objects, seed=self.seed) if objects else catalog

    def _ids(self, galaxy: Galaxy, count: int) -> np.ndarray:
        """Names that only the same stars share. Choices that merely measure them anew, or plant in them, keep them."""
        remeasured = (
            "objects", "binary_fraction", "orbits", "n_epochs", "pulsating_fraction", "proper_motions", "pm_error_kms",
            "gradient_kms_kpc", "gradient_angle_deg", "perspective", "metallicity_gradient",
        )  # fmt: skip
        # Any other field counts, so a new one is safe until it is listed above.
        choices = {name: value for name, value in vars(self).items() if name not in remeasured}
        prefix = f"sim-{digest(SIMULATOR_VERSION, choices, galaxy)[:ID_DIGITS]}-"
        return np.strings.add(prefix, np.arange(1, count + 1).astype(f"U{len(str(count))}"))

    def _field(self, galaxy: Galaxy) -> Field:
        """These choices with every default filled in."""
        model = self.model or galaxies.default_model(galaxy, self.halo, sigma_kms=self.sigma_kms)
        if isinstance(self.populations, tuple):
            populations = self.populations
        else:
            populations = galaxies.default_populations(galaxy, model, self.populations == 2, self.metallicity_gradient)
        names = ("n_stars", "foreground_fraction", "unbound_fraction", "binary_fraction", "n_epochs")
        chosen = {name: getattr(self, name) for name in names}
        if self.pm_error_kms is not None:
            chosen["pm_error_masyr"] = self.pm_error_kms / (KMS_PER_MASYR_KPC * galaxy.distance_kpc)
        survey = replace(self.survey or default_survey(galaxy), **{k: v for k, v in chosen.items() if v is not None})
        if survey.n_stars * survey.n_epochs > MOST_SPECTRA:
            raise InputError(f"n_stars times n_epochs must be at most {MOST_SPECTRA:,}.")
        return Field(self._as_photographed(galaxy, populations), survey, model, populations)

    def _as_photographed(self, galaxy: Galaxy, populations: tuple[SimulatedPopulation, ...]) -> Galaxy:
        """The galaxy with the size and shape of the stars that are drawn, since fits take its size on trust."""
        ellipticity = galaxy.ellipticity if self.ellipticity is None else self.ellipticity
        stretch = math.sqrt((1 - galaxy.ellipticity) / (1 - ellipticity))
        if self.model is not None or isinstance(self.populations, tuple):
            stretch *= round(galaxies.combined_half_light_pc(populations) / galaxy.half_light_pc, 3)
        return replace(
            galaxy,
            ellipticity=ellipticity,
            half_light_arcmin=stretch * galaxy.half_light_arcmin,
            king_core_arcmin=galaxy.king_core_arcmin and stretch * galaxy.king_core_arcmin,
            king_tidal_arcmin=galaxy.king_tidal_arcmin and stretch * galaxy.king_tidal_arcmin,
        )

    def _true_stars(self, field: Field, rng: np.random.Generator) -> tuple[TrueStars, float]:
        """All the stars in the field, and the members' true dispersion in km/s."""
        count = int(field.survey.n_stars)
        n_foreground = min(round(count * field.survey.foreground_fraction), count - 1)
        n_unbound = int((count - n_foreground) * field.survey.unbound_fraction)
        members = field.members(count - n_foreground - n_unbound, rng)
        sigma_kms = float(np.sqrt(np.mean(np.concatenate([group.sigma_kms for group in members]) ** 2)))
        others = [field.debris(n_unbound, sigma_kms, rng), field.foreground(n_foreground, rng)]
        return TrueStars.shuffled(members + others, rng), sigma_kms


def simulate(
    galaxy: str | Galaxy = "fornax",
    seed: int = 0,
    *,
    n_stars: int | None = None,
    foreground_fraction: float | None = None,
    unbound_fraction: float | None = None,
    model: JeansModel | None = None,
    halo: str = "compact_core",
    sigma_kms: float | None = None,
    populations: int | Sequence[SimulatedPopulation] = 1,
    metallicity_gradient: float = 0.0,
    ellipticity: float | None = None,
    gradient_kms_kpc: float = 0.0,
    gradient_angle_deg: float | None = None,
    perspective: bool = False,
    proper_motions: bool = False,
    pm_error_kms: float | None = None,
    binary_fraction: float | None = None,
    orbits: str | OrbitDistribution = "raghavan",
    n_epochs: int | None = None,
    pulsating_fraction: float = 0.0,
    survey: SimulatedSurvey | None = None,
    objects: Sequence[Secondary] | None = None,
) -> Catalog:
    """A simulated catalogue: a galaxy in equilibrium, drawn from a distribution function, and its foreground.

    Parameters
    ----------
    galaxy : str or Galaxy
        Any known dwarf, or one's own. It gives the place, size, shape, motion and dispersion.
    seed : int
    n_stars, foreground_fraction : optional
        All the stars, and the share of them that belong to the Milky Way. By default, the survey's.
    unbound_fraction : float, optional
        The share of the galaxy's stars that are debris, twice as extended and three times as hot as the members.
        By default 0.02, and 0 in an ultra-faint.
    model : JeansModel, optional
        Any tracer and gravity, with constant, Osipkov-Merritt or Cuddeford anisotropy. By default, Plummer stars of
        M/L = 1 with β = -0.35 in `halo`. The catalogue's galaxy takes the size of the stars that are drawn.
    halo : {"compact_core", "core", "cusp"}
        The default model's halo: a core of 0.75 half-light radii (the default) or of 3, or NFW.
    sigma_kms : float, optional
        The default model's dispersion, in place of the galaxy's measured one.
    populations : {1, 2} or sequence of SimulatedPopulation
        2 gives a compact metal-rich population and an extended metal-poor one. All orbit in the model's gravity.
    metallicity_gradient : float
        dex per half-light radius. Real dwarfs have 0 to -0.3.
    ellipticity : float, optional
        In place of the galaxy's. Positions are stretched at constant area, and keep their velocities.
    gradient_kms_kpc, gradient_angle_deg : float
        A linear velocity gradient, added to the equilibrium, and the position angle towards which velocities rise.
        By default that is the major axis.
    perspective : bool
        Whether the galaxy's motion across the sky shows in its stars' velocities, as it does in nature.
    proper_motions : bool
        Whether to add proper motions and parallaxes, with errors like Gaia's.
    pm_error_kms : float, optional
        Adds proper motions with this median error, at the galaxy's distance.
    binary_fraction : float, optional
        By default 0.5 in an ultra-faint, and otherwise 0.
    orbits : {"raghavan", "duquennoy_mayor", "close"} or OrbitDistribution
        The binaries' orbits. The default is on purpose not what `find_members` assumes.
    n_epochs : int, optional
        Observing runs; with more than one, the catalogue has dated `spectra`. By default 4 in an ultra-faint.
    pulsating_fraction : float
        The share of the stars that are RR Lyrae.
    survey : SimulatedSurvey, optional
        The field, the errors and the foreground's velocities. By default, `default_survey(galaxy)`.
    objects : sequence of Secondary, optional
        Secondary objects to plant. Ursa Minor holds the two of Pace et al. (2014) unless this is `()`.

    Returns
    -------
    Catalog
        Its `truth` holds the model, and what each star really is.

    Raises
    ------
    InputError
        If a choice is out of range, or the model has no positive distribution function. The message says why.
    """
    spec = SimulationSpec(
        seed=seed,
        n_stars=n_stars,
        foreground_fraction=foreground_fraction,
        unbound_fraction=unbound_fraction,
        model=model,
        halo=halo,
        sigma_kms=sigma_kms,
        populations=tuple(populations) if isinstance(populations, list | tuple) else populations,  # type: ignore[arg-type]
        metallicity_gradient=metallicity_gradient,
        ellipticity=ellipticity,
        gradient_kms_kpc=gradient_kms_kpc,
        gradient_angle_deg=gradient_angle_deg,
        perspective=perspective,
        proper_motions=proper_motions,
        pm_error_kms=pm_error_kms,
        binary_fraction=binary_fraction,
        orbits=orbits if isinstance(orbits, OrbitDistribution) else choose("orbits", orbits, ORBIT_DISTRIBUTIONS),
        n_epochs=n_epochs,
        pulsating_fraction=pulsating_fraction,
        survey=survey,
        objects=None if objects is None else tuple(objects),
    )
    return spec.run(get_galaxy(galaxy))
