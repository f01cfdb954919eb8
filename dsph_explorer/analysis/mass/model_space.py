"""The family of models that a fit explores, and what follows from each of many samples of it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any, TypeVar

import numpy as np

from dsph_explorer.errors import InputError, choose, require_between
from dsph_explorer.inference.priors import Prior, Uniform
from dsph_explorer.models import annihilation, names
from dsph_explorer.models.gravity import Gravity, Halo
from dsph_explorer.models.grid import FINE, QUICK, QUICK_ACROSS, Accuracy
from dsph_explorer.models.jeans import JeansModel, least_beta
from dsph_explorer.models.moments import Moments, Solver
from dsph_explorer.models.names import ByName
from dsph_explorer.models.parameters import Component, Parameter, parameters_of
from dsph_explorer.models.tracers import Tracer
from dsph_explorer.units import Array

# A batch's tables then stay in the processor's second-level cache.
MODELS_PER_BATCH = 128
# The step in ln r by which profiles are differentiated: wide enough to pass over the joints of interpolated tables.
LN_STEP = 0.02

Samples = Mapping[str, Array]
V = TypeVar("V")


def _count(samples: Samples) -> int:
    return len(next(iter(samples.values())))


def _within(population: str, namespace: str) -> str:
    return f"{population}.{namespace}" if population else namespace


@dataclass(frozen=True, eq=False)
class ModelSpace:
    """Components under their namespaces, and the priors on those of their parameters that vary.

    `build_space` makes one. Its methods take `samples`, a mapping from each name in `priors` to an array of shape
    (n,); other entries are ignored. Those that take `radius_pc`, of shape (radii,), give arrays of shape (n, radii).
    `population` is one of `populations`.

    Attributes
    ----------
    components : mapping of str to Component
        The gravity under its own namespace, "stars", "tracer" (all the light, which gravitates), and "anisotropy" and
        perhaps "beta_prime". Named populations have "NAME.tracer", "NAME.anisotropy" and "NAME.beta_prime" instead of
        the last two. Parameters that do not vary have the values that they have here.
    priors : mapping of str to Prior
        By full name, in the order of the sampler's axes.
    luminosity_lsun : float or None
        With None the stars are weightless.
    distance_kpc, galactocentric_kpc : float
        As adopted.
    """

    components: Mapping[str, Any]
    priors: Mapping[str, Prior]
    luminosity_lsun: float | None
    distance_kpc: float
    galactocentric_kpc: float

    # Names

    @cached_property
    def declared(self) -> dict[str, Parameter]:
        """Every parameter, fitted or held, by full name."""
        return {
            f"{namespace}.{name}": declared
            for namespace, component in self.components.items()
            for name, declared in parameters_of(type(component)).items()
        }

    @cached_property
    def _aliases(self) -> names.Aliases:
        return names.aliases_of(self.declared)

    def full_name(self, name: str) -> str:
        """The full name for a full or short one. Raises InputError if that is unknown or ambiguous."""
        return names.full_name(name, self._aliases)

    def short_name(self, name: str) -> str:
        """The shortest name that can only mean this parameter. Any other name is returned as it is."""
        return min((alias for alias, meant in self._aliases.items() if meant == (name,)), key=len, default=name)

    def named(self, values: Mapping[str, V]) -> ByName[V]:
        """`values`, which are by full name, as a dictionary that answers to short names too."""
        return ByName(values, self._aliases)

    def _titled(self, name: str, text: str) -> str:
        *population, namespace, _ = name.split(".")
        text = text.replace("β", "β′") if namespace == "beta_prime" and "β′" not in text else text
        return f"{population[0]}: {text}" if population else text

    def caption(self, name: str) -> str:
        """A parameter's label and unit."""
        name = self.full_name(name)
        return self._titled(name, self.declared[name].caption)

    def symbol(self, name: str) -> str:
        """The same, short enough for the axes of a corner plot."""
        name = self.full_name(name)
        declared = self.declared[name]
        return self._titled(name, f"{declared.symbol} ({declared.unit})" if declared.unit else declared.symbol)

    def value(self, name: str) -> float:
        """The value that a parameter has when it does not vary."""
        namespace, _, field = self.full_name(name).rpartition(".")
        return getattr(self.components[namespace], field)

    # Components

    @cached_property
    def gravity(self) -> Gravity:
        """The gravity, with its fitted parameters at their starting values."""
        return next(component for component in self.components.values() if isinstance(component, Gravity))

    @property
    def tracer(self) -> Tracer:
        """All the galaxy's light, at its adopted size."""
        return self.components["tracer"]

    @cached_property
    def populations(self) -> tuple[str, ...]:
        """The names of the populations: one empty name, unless they were given."""
        return tuple(name.rpartition(".")[0] for name in self.components if name.endswith("anisotropy"))

    def varied(self, namespace: str, samples: Samples) -> Any:
        """The component under `namespace`, with columns for the parameters that `samples` holds; None if none is."""
        component: Component | None = self.components.get(namespace)
        if component is None:
            return None
        full_names = {name: f"{namespace}.{name}" for name in parameters_of(type(component))}
        columns = {name: samples[full][:, None] for name, full in full_names.items() if full in samples}
        if not columns:
            return component
        batch = component.varied(**columns)
        if isinstance(batch, Tracer) and "radius_pc" not in columns and not batch.is_measured:
            # Velocities hardly tell a tracer's size, so a trial shape keeps the catalogued one.
            radius_pc = batch.radius_pc * component.half_light_3d_pc / batch.half_light_3d_pc  # type: ignore[attr-defined]
            vars(batch)["radius_pc"] = radius_pc
        return batch

    def gravities(self, samples: Samples) -> Gravity:
        """The gravity, with a column for each fitted parameter."""
        return self.varied(self.gravity.namespace, samples)

    def luminosity(self, samples: Samples) -> Array | float:
        """In L☉, as a column or one number; 0 if it is unknown."""
        stars = self.varied("stars", samples)
        return (self.luminosity_lsun or 0.0) * stars.brightness_factor * stars.distance_factor**2

    def stellar_mass(self, samples: Samples) -> Array | float:
        """Of all the stars, in M☉, as a column or one number."""
        return self.luminosity(samples) * self.varied("stars", samples).mass_to_light

    def _stretch(self, samples: Samples) -> Array | float:
        stars = self.varied("stars", samples)
        return stars.size_factor * stars.distance_factor

    def _stars_within(self, radius_pc: Array, samples: Samples) -> Array:
        light = self.varied("tracer", samples)
        return self.stellar_mass(samples) * light.enclosed_fraction(radius_pc / self._stretch(samples))

    # Velocities

    @cached_property
    def least_betas(self) -> dict[str, float]:
        """For each population, the least of β and β′ at the corners of the priors."""
        least = {}
        for population in self.populations:
            spaces = [_within(population, "anisotropy"), _within(population, "beta_prime")]
            ends = {
                name: prior.from_unit(np.array([0, 1] if isinstance(prior, Uniform) else [0.001, 0.999]))
                for name, prior in self.priors.items()
                if name.rpartition(".")[0] in spaces
            }
            corners = dict(zip(ends, np.array(list(product(*ends.values()))).T, strict=True))
            least[population] = least_beta(*(self.varied(namespace, corners) for namespace in spaces))
        return least

    def _batches(
        self, radius_pc: Array, samples: Samples, population: str, accuracy: Accuracy
    ) -> Iterator[tuple[slice, Solver, Gravity, Array, Samples]]:
        # The grid follows the priors, not the batch, so that a model's value does not depend on its company.
        least = choose("population", population, self.least_betas)
        namespace, radius_pc = _within(population, "tracer"), np.ascontiguousarray(radius_pc, dtype=float)
        for start in range(0, _count(samples), MODELS_PER_BATCH):
            rows = slice(start, start + MODELS_PER_BATCH)
            batch = {name: values[rows] for name, values in samples.items()}
            stars, tracer = self.varied("stars", batch), self.varied(namespace, batch)
            size_factor = 1.0 if population else stars.size_factor
            solver = Solver(
                radius_pc, self.components[namespace], least, accuracy, tracer, size_factor,
                stars.distance_factor,
            )  # fmt: skip
            if population:
                stellar_msun = self._stars_within(solver.grid.x * solver.scale_pc, batch)
            else:
                stellar_msun = self.stellar_mass(batch) * solver.enclosed_fraction()
            yield rows, solver, self.gravities(batch), stellar_msun, batch

    def sigma_los(self, radius_pc: Array, samples: Samples, population: str = "") -> Array:
        """The line-of-sight dispersion in km/s, to 1e-4. The radii are those at the adopted distance."""
        sigma_kms = np.empty((_count(samples), len(radius_pc)))
        for rows, solver, gravity, stellar_msun, batch in self._batches(radius_pc, samples, population, FINE):
            anisotropy = self.varied(_within(population, "anisotropy"), batch)
            sigma_kms[rows] = solver.sigma_los(gravity, stellar_msun, anisotropy)
        return sigma_kms

    def moments(
        self, radius_pc: Array, samples: Samples, population: str = "", proper_motions: bool = False
    ) -> Moments:
        """Dispersions and kurtoses, to 1e-3. The radii are those at the adopted distance.

        Returns
        -------
        Moments
            Arrays of shape (1, n, radii), or (3, n, radii) with `proper_motions`.
        """
        sigma_kms, kurtosis = np.empty((2, 3 if proper_motions else 1, _count(samples), len(radius_pc)))
        accuracy = QUICK_ACROSS if proper_motions else QUICK
        for rows, solver, gravity, stellar_msun, batch in self._batches(radius_pc, samples, population, accuracy):
            anisotropy, beta_prime = (self.varied(_within(population, n), batch) for n in ("anisotropy", "beta_prime"))
            found = solver.moments(gravity, stellar_msun, anisotropy, beta_prime, proper_motions)
            sigma_kms[:, rows], kurtosis[:, rows] = found
        return Moments(sigma_kms, kurtosis)

    # Profiles in space

    def beta(self, radius_pc: Array, samples: Samples, population: str = "") -> Array:
        """The anisotropy."""
        choose("population", population, self.least_betas)
        anisotropy = self.varied(_within(population, "anisotropy"), samples)
        return anisotropy.at(radius_pc) * np.ones((_count(samples), len(radius_pc)))

    def dynamical_mass(self, radius_pc: Array, samples: Samples) -> Array:
        """g r² / G in M☉, stars included. `radius_pc` may also be a column."""
        mass_msun = self.gravities(samples).dynamical_mass(radius_pc, self._stars_within(radius_pc, samples))
        return mass_msun * np.ones((_count(samples), 1))

    def density(self, radius_pc: Array, samples: Samples) -> Array:
        """The halo's density in M☉/pc³; with no halo, the density that Newton would infer."""
        gravity = self.gravities(samples)
        if isinstance(gravity, Halo):
            return gravity.density(radius_pc) * np.ones((_count(samples), 1))
        inner, outer = (self.dynamical_mass(radius_pc * np.exp(side * LN_STEP), samples) for side in (-1, 1))
        return (outer - inner) / (8 / 3 * np.pi * radius_pc**3 * np.sinh(3 * LN_STEP))

    def density_slope(self, radius_pc: Array, samples: Samples) -> Array:
        """d ln ρ / d ln r of `density`: 0 in a core, and -1 in the cusp of NFW."""
        inner, outer = (self.density(radius_pc * np.exp(side * LN_STEP), samples) for side in (-1, 1))
        return np.log(np.maximum(outer, 1e-300) / np.maximum(inner, 1e-300)) / (2 * LN_STEP)

    # One number for each sample

    def m300(self, samples: Samples) -> Array:
        """The halo's mass within 300 pc in M☉. With no halo, the mass that Newton would infer."""
        gravity, radius_pc = self.gravities(samples), np.array([300.0])
        if isinstance(gravity, Halo):
            return gravity.enclosed_mass(radius_pc).ravel() * np.ones(_count(samples))
        return self.dynamical_mass(radius_pc, samples).ravel()

    def half_light_mass(self, samples: Samples) -> Array:
        """The dynamical mass in M☉ within each sample's own deprojected half-light radius."""
        radius_pc = np.ones(1) * self.varied("tracer", samples).half_light_3d_pc * self._stretch(samples)
        mass_msun = self.gravities(samples).dynamical_mass(radius_pc, np.ones(1) * self.stellar_mass(samples) / 2)
        return mass_msun.ravel() * np.ones(_count(samples))

    def dynamical_mass_to_light(self, samples: Samples) -> Array:
        """Within the half-light radius, in M☉/L☉."""
        return 2 * self.half_light_mass(samples) / np.ravel(self.luminosity(samples))

    def tidal_radius_pc(self, samples: Samples) -> Array:
        """The Jacobi radius in the Milky Way (see `annihilation.tidal_radius_pc`), at least the half-light radius."""
        gravity, stellar_msun = self.gravities(samples), np.ones((_count(samples), 1)) * self.stellar_mass(samples)
        return annihilation.tidal_radius_pc(
            lambda radius_pc: gravity.dynamical_mass(radius_pc, stellar_msun),
            self.galactocentric_kpc,
            self.tracer.half_light_3d_pc,
        ).ravel()

    def j_and_d(
        self, samples: Samples, angle_deg: float = 0.5, edge_pc: Array | float | None = None
    ) -> tuple[Array, Array]:
        """The halo's J factor in GeV²/cm⁵ and D factor in GeV/cm².

        Parameters
        ----------
        samples
        angle_deg : float
            The half-angle of the cone.
        edge_pc : float or ndarray of shape (n,), optional
            Where the halo ends. By default at each sample's `tidal_radius_pc`.
        """
        halos = self.gravities(samples)
        if not isinstance(halos, Halo):
            raise InputError(f"{self.gravity.label} has no dark matter, and so no J or D factor. Fit a halo.")
        require_between("angle_deg", angle_deg, 1e-4, 89)
        distance_pc = 1000 * self.distance_kpc * self.varied("stars", samples).distance_factor
        edge = np.ones(_count(samples)) * (self.tidal_radius_pc(samples) if edge_pc is None else edge_pc)
        require_between("edge_pc", edge.min(), 1e-2)
        # The geometry is that of an observer outside the halo.
        return annihilation.j_and_d_factors(halos, distance_pc, np.minimum(edge[:, None], 0.9 * distance_pc), angle_deg)

    def model(self, values: Mapping[str, float], population: str = "") -> JeansModel:
        """One model, at the adopted distance and brightness, and the adopted size of the light.

        Parameters
        ----------
        values : mapping
            By full or short name. Parameters that are left out keep their `value`.
        population : str

        Returns
        -------
        JeansModel
        """
        choose("population", population, self.least_betas)
        values = {self.full_name(name): float(value) for name, value in values.items()}

        def single(namespace: str) -> Any:
            if (component := self.components.get(namespace)) is None:
                return None
            full_names = {name: f"{namespace}.{name}" for name in parameters_of(type(component))}
            given = {name: values[full] for name, full in full_names.items() if full in values}
            if given and isinstance(component, Tracer):
                sample = {full_names[name]: np.array([value]) for name, value in given.items()}
                given["radius_pc"] = np.asarray(self.varied(namespace, sample).radius_pc).item()
            return (replace(component, **given) if given else component).plain()

        light = replace(single("tracer"), mass_msun=(self.luminosity_lsun or 0.0) * single("stars").mass_to_light)
        anisotropy, beta_prime = (single(_within(population, name)) for name in ("anisotropy", "beta_prime"))
        gravity = single(self.gravity.namespace)
        if population:
            return JeansModel(single(_within(population, "tracer")), gravity, anisotropy, beta_prime, light)
        return JeansModel(light, gravity, anisotropy, beta_prime)
