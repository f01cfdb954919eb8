"""The family of models that a fit explores: what varies, within which priors, and what follows from it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from dsph_explorer.analysis.likelihood import lagrange_weights
from dsph_explorer.data.galaxy import Galaxy
from dsph_explorer.errors import InputError, choose, require_between
from dsph_explorer.inference.priors import LogNormal, LogUniform, Normal, Prior, SymmetricAnisotropy, Uniform
from dsph_explorer.models.anisotropy import MOST_TANGENTIAL, Anisotropy
from dsph_explorer.models.gravity import GRAVITIES, Gravity, Halo
from dsph_explorer.models.jeans import JeansModel
from dsph_explorer.models.moments import Solver
from dsph_explorer.models.mond import Mond
from dsph_explorer.models.parameters import Parameter, parameters_of
from dsph_explorer.models.tracers import Exponential, Plummer, Sersic, Tracer
from dsph_explorer.units import Array

TRACERS = {"plummer": "Plummer", "exponential": "Exponential", "king": "King", "sersic": "Sérsic"}
# The parameters that each kind of anisotropy varies.
ANISOTROPIES = {
    "constant": ("beta",),
    "osipkov_merritt": ("beta_radius_pc",),
    "general": ("beta", "beta_outer", "beta_radius_pc"),
}
# Parameters of the stars, beside the gravity's own.
STELLAR_PARAMETERS = {
    "mass_to_light": Parameter("Stellar M/L", "M☉/L☉", (0.1, 1000), 1.0, True, True, (0, 1e6)),
    "beta": Parameter("Anisotropy β", "", (-3, 0.9), 0.0, False, True, (MOST_TANGENTIAL, 0.999)),
    "beta_outer": Parameter("Outer β", "", (-3, 0.9), 0.0, False, True, (MOST_TANGENTIAL, 1)),
    "beta_radius_pc": Parameter("Anisotropy radius", "pc", (20, 5000), 300.0, True, True, (1e-3, 1e9)),
}
# A rise in β that is held fixed while the central value varies, as in the paper's Sculptor.
BETA_RISE = Parameter("Rise in β", "", (-1, 1), 0.0, False, False, (-10, 4))
MODELS_PER_BATCH = 256

Samples = Mapping[str, Array]


def make_tracer(galaxy: Galaxy, kind: str, sersic_index: float = 1.0) -> Tracer:
    """A massless tracer of the galaxy's circularised size."""
    choose("tracer", kind, TRACERS)
    if kind == "king":
        return galaxy.king(galaxy.circular_pc_per_arcmin)
    if kind == "exponential":
        return Exponential(galaxy.half_light_pc / Exponential.HALF_LIGHT)
    return Sersic(galaxy.half_light_pc, sersic_index) if kind == "sersic" else Plummer(galaxy.half_light_pc)


def make_gravity(gravity: str | type[Gravity] | Gravity, galactocentric_kpc: float) -> Gravity:
    """An instance passes through; a name or class gets its starting values."""
    if isinstance(gravity, Gravity):
        return gravity
    kind = choose("gravity", gravity.lower(), GRAVITIES) if isinstance(gravity, str) else gravity
    place = {"galactocentric_kpc": galactocentric_kpc} if issubclass(kind, Mond) else {}
    return kind(**place, **{name: declared.start for name, declared in parameters_of(kind).items()})


def declared_parameters(gravity: type[Gravity]) -> dict[str, Parameter]:
    return parameters_of(gravity) | STELLAR_PARAMETERS | {"beta_rise": BETA_RISE}


def free_parameters(gravity: type[Gravity], anisotropy: str) -> list[str]:
    """What a fit varies by default. The first sets the strength of gravity."""
    own = [name for name, declared in parameters_of(gravity).items() if declared.free]
    strength = [] if issubclass(gravity, Halo) else ["mass_to_light"]
    return [*strength, *own, *choose("anisotropy", anisotropy, ANISOTROPIES)]


def _as_prior(name: str, declared: Parameter, given: Prior | tuple[float, float]) -> Prior:
    if isinstance(given, LogNormal | Normal):
        return given
    flat = SymmetricAnisotropy if name in ("beta", "beta_outer") else LogUniform if declared.log else Uniform
    try:
        prior = given if isinstance(given, Uniform) else flat(*given)
    except (InputError, TypeError):
        raise InputError(
            f"The prior on {name} is empty or impossible: give (low, high) within its range, not {given}."
        ) from None
    for limit in (prior.low, prior.high):
        require_between(f"A limit of the prior on {name}", limit, *declared.valid)
    return prior


@dataclass(frozen=True, eq=False)
class ModelSpace:
    tracer: Tracer
    gravity: Gravity
    # None where it is unknown; the stars are then weightless.
    luminosity_lsun: float | None
    priors: dict[str, Prior]
    # Values of the stellar parameters that do not vary.
    held: dict[str, float]

    @classmethod
    def build(
        cls,
        tracer: Tracer,
        gravity: Gravity,
        luminosity_lsun: float | None,
        anisotropy: str,
        priors: Mapping[str, Prior | tuple[float, float]],
        fixed: Mapping[str, float],
    ) -> "ModelSpace":
        declared = declared_parameters(type(gravity))
        for name in [*priors, *fixed]:
            choose("parameter", name, declared)
        for name, value in fixed.items():
            require_between(name, value, *declared[name].valid)
        own = parameters_of(type(gravity))
        if held_only := [n for n in priors if n == "beta_rise" or (isinstance(gravity, Mond) and n in own)]:
            raise InputError(f"{held_only[0]} can be set with fixed=, but not fitted.")
        names = [n for n in dict.fromkeys([*free_parameters(type(gravity), anisotropy), *priors]) if n not in fixed]
        if "mass_to_light" in names and luminosity_lsun is None:
            raise InputError(f"{gravity.label} needs the galaxy's luminosity. Give luminosity_lsun with the stars.")
        if not names:
            raise InputError("Every parameter is fixed, so there is nothing to fit. Use sigma_los for one model.")
        held = {"mass_to_light": 1.0, "beta": 0.0, "beta_rise": 0.0, "beta_radius_pc": 300.0}
        if tracer.mass_msun and luminosity_lsun:
            held["mass_to_light"] = tracer.mass_msun / luminosity_lsun
        elif tracer.mass_msun:
            raise InputError("A tracer with mass needs the galaxy's luminosity. Give luminosity_lsun with the stars.")
        if anisotropy == "osipkov_merritt":
            held["beta_outer"] = 1.0
        held |= {name: value for name, value in fixed.items() if name not in own}
        gravity = replace(gravity, **{name: value for name, value in fixed.items() if name in own})
        chosen = {name: _as_prior(name, declared[name], priors.get(name, declared[name].limits)) for name in names}
        return cls(tracer, gravity, luminosity_lsun, chosen, held)

    def with_measurement_errors(self, galaxy: Galaxy) -> "ModelSpace":
        """Lets the distance, angular size and apparent brightness vary within their errors."""
        errors = {
            "distance_factor": galaxy.distance_rel_err,
            "size_factor": galaxy.half_light_rel_err,
            "brightness_factor": galaxy.luminosity_rel_err,
        }
        return replace(self, priors=self.priors | {name: LogNormal(1.0, error) for name, error in errors.items()})

    def caption(self, name: str) -> str:
        declared = declared_parameters(type(self.gravity))
        return declared[name].caption if name in declared else name.replace("_", " ").capitalize()

    def _column(self, samples: Samples, name: str) -> Array | float:
        return samples[name][:, None] if name in samples else self.held.get(name, 1.0)

    def gravities(self, samples: Samples) -> Gravity:
        own = parameters_of(type(self.gravity))
        return self.gravity.varied(**{name: values[:, None] for name, values in samples.items() if name in own})

    def luminosity(self, samples: Samples) -> Array | float:
        factor = self._column(samples, "brightness_factor") * self._column(samples, "distance_factor") ** 2
        return (self.luminosity_lsun or 0.0) * factor

    def stellar_mass(self, samples: Samples) -> Array | float:
        return self.luminosity(samples) * self._column(samples, "mass_to_light")

    def stretch(self, samples: Samples) -> Array | float:
        return self._column(samples, "size_factor") * self._column(samples, "distance_factor")

    def _anisotropy(self, samples: Samples) -> Array:
        """Rows (β0, δ, radius in pc)."""
        beta = self._column(samples, "beta")
        has_outer = "beta_outer" in samples or "beta_outer" in self.held
        rise = self._column(samples, "beta_outer") - beta if has_outer else self.held["beta_rise"]
        rows = np.empty((len(next(iter(samples.values()))), 3))
        rows[:, :1], rows[:, 1:2] = beta, np.minimum(rise, 1 - beta)
        rows[:, 2:] = self._column(samples, "beta_radius_pc")
        return rows

    def sigma_los(self, radius_pc: Array, samples: Samples) -> Array:
        """Of shape (samples, radii). The radii are those at the galaxy's adopted distance."""
        if "size_factor" not in samples:
            return self._solve(radius_pc, samples)
        # Each sample's tracer meets the stars at other radii, so interpolate along a shared grid.
        ln_wanted = np.log(radius_pc / samples["size_factor"][:, None])
        grid = np.linspace(ln_wanted.min() - 0.01, ln_wanted.max() + 0.01, 96)
        nodes, weights = lagrange_weights((ln_wanted.ravel() - grid[0]) / (grid[1] - grid[0]), len(grid), 4)
        rows = np.arange(len(ln_wanted)).repeat(len(radius_pc))[:, None]
        return (self._solve(np.exp(grid), samples)[rows, nodes] * weights).sum(axis=1).reshape(ln_wanted.shape)

    def _solve(self, radius_pc: Array, samples: Samples) -> Array:
        anisotropy = self._anisotropy(samples)
        # The grid follows the priors, not the batch, so that a model's value does not depend on its company.
        limits = [self.held["beta"] + min(self.held["beta_rise"], 0), self.held.get("beta_outer", 0)]
        limits += [getattr(self.priors[name], "low", -3) for name in ("beta", "beta_outer") if name in self.priors]
        parts = []
        for start in range(0, len(anisotropy), MODELS_PER_BATCH):  # batches that stay in the cache
            rows = slice(start, start + MODELS_PER_BATCH)
            part = {name: values[rows] for name, values in samples.items()}
            gravity, stellar, stretch = self.gravities(part), self.stellar_mass(part), self.stretch(part)
            solver = Solver(radius_pc, self.tracer, min(limits), distance_factor=stretch)
            beta0, delta, turn_pc = anisotropy[rows].T[..., None]
            orbits = Anisotropy().varied(beta0=beta0, delta=delta if delta.any() else 0.0, radius_pc=turn_pc)
            parts.append(solver.sigma_los(gravity, stellar * solver.grid.enclosed, orbits))
        return np.concatenate(parts)

    def dynamical_mass(self, radius_pc: Array, samples: Samples) -> Array:
        """Of shape (samples, radii)."""
        stellar = self.stellar_mass(samples) * self.tracer.enclosed_fraction(radius_pc / self.stretch(samples))
        ones = np.ones((len(next(iter(samples.values()))), 1))
        return self.gravities(samples).dynamical_mass(radius_pc, stellar) * ones

    def m300(self, samples: Samples) -> Array:
        gravity, radius_pc = self.gravities(samples), np.array([300.0])
        mass = (
            gravity.enclosed_mass(radius_pc) if isinstance(gravity, Halo) else self.dynamical_mass(radius_pc, samples)
        )
        return mass.ravel() * np.ones(len(next(iter(samples.values()))))

    def half_light_mass(self, samples: Samples) -> Array:
        radius_pc = np.array([self.tracer.half_light_3d_pc]) * self.stretch(samples)
        return self.dynamical_mass(radius_pc, samples).ravel()

    def dynamical_mass_to_light(self, samples: Samples) -> Array:
        """Within the half-light radius."""
        return 2 * self.half_light_mass(samples) / np.ravel(self.luminosity(samples))

    def model(self, values: Mapping[str, float]) -> JeansModel:
        """One model, at the adopted distance, size and brightness."""
        sample = {name: np.array([value]) for name, value in values.items() if not name.endswith("_factor")}
        own = {name: float(values[name]) for name in parameters_of(type(self.gravity)) if name in values}
        tracer = replace(self.tracer, mass_msun=np.asarray(self.stellar_mass(sample)).item())  # type: ignore[type-var]
        return JeansModel(tracer, replace(self.gravity, **own), Anisotropy(*self._anisotropy(sample)[0].tolist()))
