"""Both populations in one Jeans fit: each with its own tracer and anisotropy, in one gravity.

The stars are not split first. Each keeps its chance of being in either population, and the populations' sizes, shares
and metallicities are sampled together with the gravity, so that all their uncertainty reaches the mass.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dsph_explorer.analysis.mass.building import (
    AnisotropyChoice,
    GravityChoice,
    Population,
    TracerChoice,
    build_space,
    resolve,
)
from dsph_explorer.analysis.mass.model_space import ModelSpace
from dsph_explorer.analysis.mass.near_plummer import NearPlummer
from dsph_explorer.analysis.populations import mixtures
from dsph_explorer.analysis.populations.head_start import LN_RATIO, HeadStart, without_head_start
from dsph_explorer.analysis.populations.jeans_likelihood import HELD, JeansLikelihood
from dsph_explorer.analysis.populations.result import NAMES, Populations, interval_of
from dsph_explorer.analysis.populations.spec import require_seed
from dsph_explorer.errors import InputError
from dsph_explorer.identity import Spec, digest
from dsph_explorer.inference.engine import Precision, sample_posterior
from dsph_explorer.inference.posterior import ONE_SIGMA, Interval, Posterior
from dsph_explorer.inference.priors import Prior
from dsph_explorer.models.anisotropy import AnisotropyProfile
from dsph_explorer.models.gravity import Gravity
from dsph_explorer.models.halos import Flexible
from dsph_explorer.models.parameters import Limits
from dsph_explorer.models.tracers import Tracer
from dsph_explorer.progress import OnProgress, Progress, ignore_progress
from dsph_explorer.summary import Summarised
from dsph_explorer.units import Array, strip_unit
from dsph_explorer.wording import mass_text

PRECISION = Precision(effective_samples=600, ln_evidence_err=0.12)
DRAWS = 1000
MIXTURE_PRIORS = mixtures.CHEMISTRY_PRIORS | mixtures.SIZE_PRIORS
_BAND_LEVELS = [0.025, (1 - ONE_SIGMA) / 2, 0.5, (1 + ONE_SIGMA) / 2, 0.975]


@dataclass(frozen=True, eq=False, repr=False)
class PopulationJeansFit(Summarised):
    """One gravity, fitted to both populations.

    Each `..._band` takes radii in pc, and gives five rows: the lower 95% and 68% limits, the median, and the upper
    68% and 95% limits.

    Attributes
    ----------
    populations : Populations
    spec : PopulationJeansSpec
    space : ModelSpace
    posterior : Posterior
        Of the parameters of `space`, the tracers' radii, and the mixture's parameters.
    """

    populations: Populations
    spec: "PopulationJeansSpec"
    space: ModelSpace
    posterior: Posterior

    @property
    def digest(self) -> str:
        """The identity of this result. A draft's differs by its samples."""
        key = self.spec.key(self.populations)
        return key if self.posterior.converged else digest(key, self.posterior.ln_weights, self.posterior.ln_evidence)

    @property
    def ln_evidence(self) -> float:
        """ln Z, which compares only with other Jeans fits of the same populations."""
        return self.posterior.ln_evidence

    @cached_property
    def draws(self) -> dict[str, Array]:
        """Equal-weight draws of every parameter, by full name."""
        picks = self.posterior.draw(DRAWS)
        return {name: values[picks] for name, values in self.posterior.samples.items()}

    @cached_property
    def _few_draws(self) -> dict[str, Array]:
        return {name: values[::4] for name, values in self.draws.items()}

    def mass_band(self, radius_pc: ArrayLike) -> Array:
        """The dynamical mass inside spheres, in M☉, stars included."""
        return _band(self.space.dynamical_mass(_radii(radius_pc), self._few_draws))

    def density_band(self, radius_pc: ArrayLike) -> Array:
        """The halo's density in M☉/pc³; with no halo, the density that Newton would infer."""
        return _band(self.space.density(_radii(radius_pc), self._few_draws))

    def slope_band(self, radius_pc: ArrayLike) -> Array:
        """d ln ρ / d ln r of that density: 0 in a core, and -1 in the cusp of NFW."""
        return _band(self.space.density_slope(_radii(radius_pc), self._few_draws))

    def sigma_band(self, radius_pc: ArrayLike, population: str) -> Array:
        """The line-of-sight dispersion of "rich" or "poor", in km/s."""
        return _band(self.space.moments(_radii(radius_pc), self._few_draws, population).sigma_kms[0])

    def beta_band(self, radius_pc: ArrayLike, population: str) -> Array:
        """The anisotropy of "rich" or "poor"."""
        return _band(self.space.beta(_radii(radius_pc), self._few_draws, population))

    @cached_property
    def intervals(self) -> dict[str, Interval]:
        """Medians between 68% limits: of the parameters, and of the derived figures that `summary` names."""
        space, draws = self.space, self.draws
        half_light_pc = np.array([self.populations.members.stars.galaxy.half_light_pc])
        sizes_pc = np.array([self.populations.rich.half_light_pc.value, self.populations.poor.half_light_pc.value])
        inner, outer = np.log(space.dynamical_mass(mixtures.MASS_RADII * sizes_pc, draws)).T
        derived = {
            "half_light_mass_msun": space.half_light_mass(draws),
            "rho150_msun_pc3": space.density(np.array([150.0]), draws),
            "half_light_slope": space.density_slope(half_light_pc, draws),
            "mass_slope": (outer - inner) / math.log(sizes_pc[1] / sizes_pc[0]),
        }
        every = {name: draws[name] for name in space.priors} | derived
        return space.named({name: interval_of(values) for name, values in every.items()})

    @property
    def warnings(self) -> list[str]:
        """What a reader of these figures should know, a sentence each."""
        found = [] if self.posterior.converged else ["The sampler has not converged, so the limits are rough."]
        if not self.populations.are_two:
            found.append("Two populations were not established here. The fit of one, fit_jeans, is the one to quote.")
        return found

    def title(self) -> str:
        """The heading of the summary."""
        return f"{self.space.gravity.label} fit to both populations of {self.populations.members.stars.label}"

    def summary(self) -> list[tuple[str, str]]:
        """Rows of (quantity, value)."""
        intervals, mass = self.intervals, self.intervals["half_light_mass_msun"]
        return [
            ("half-light mass", mass_text(mass.value, mass[::2])),
            ("ρ(150 pc) (M☉/pc³)", f"{intervals['rho150_msun_pc3']:.3g}"),
            ("density's slope at the half-light radius", f"{intervals['half_light_slope']:.2f}"),
            ("Γ between the two masses' radii", f"{intervals['mass_slope']:.2f}"),
            *((self.space.caption(name), f"{intervals[name]:.3g}") for name in self.space.priors),
            ("ln Z", f"{self.ln_evidence:.2f} ± {self.posterior.ln_evidence_err:.2f}"),
            *(("warning", warning) for warning in self.warnings),
        ]

    def to_dict(self) -> dict[str, Any]:
        """The figures, for JSON."""
        return self.populations.members.stars.to_dict() | {
            "gravity": self.space.gravity.key,
            "intervals": {name: interval._asdict() for name, interval in self.intervals.items()},
            "priors": {name: str(prior) for name, prior in self.space.priors.items()},
            "ln_evidence": self.ln_evidence,
            "converged": self.posterior.converged,
            "warnings": self.warnings,
        }


def _radii(radius_pc: ArrayLike) -> Array:
    return np.atleast_1d(strip_unit(radius_pc, "pc"))


def _band(curves: Array) -> Array:
    return np.quantile(curves, _BAND_LEVELS, axis=0)


@dataclass(frozen=True)
class PopulationJeansSpec(Spec[Populations, PopulationJeansFit]):
    """The choices of a Jeans fit to two populations. `fit_jeans_populations` describes them.

    `tracers` and `anisotropies` are pairs, the metal-rich first; `priors` and `fixed` are pairs of name and value.
    """

    gravity: type[Gravity] | Gravity = Flexible
    tracers: tuple[Any, Any] = (NearPlummer, NearPlummer)
    anisotropies: tuple[Any, Any] = (None, None)
    priors: tuple[tuple[str, Prior | Limits], ...] = ()
    fixed: tuple[tuple[str, float], ...] = ()
    seed: int = 0

    def __post_init__(self) -> None:
        require_seed(self.seed)

    def space(self, populations: Populations) -> ModelSpace:
        """The models that this fit explores, but for the tracers' radii, which follow from the mixture's sizes."""
        pairs = zip(NAMES, self.tracers, self.anisotropies, strict=True)
        return build_space(
            populations.members.stars.galaxy, self.gravity, priors=dict(self.priors), fixed=dict(self.fixed),
            size_error=True, populations={name: Population(tracer, orbits) for name, tracer, orbits in pairs},
        )  # fmt: skip

    def run(self, data: Populations, on_progress: OnProgress = ignore_progress) -> PopulationJeansFit:
        """Sample the posterior. Each report's `partial` is the fit so far."""
        if not isinstance(data, Populations):
            raise InputError("This fit takes the result of fit_populations.")
        space = self.space(data)
        likelihood = JeansLikelihood(data, space)

        def fit_of(posterior: Posterior) -> PopulationJeansFit:
            posterior = without_head_start(posterior)
            samples = space.named(likelihood.with_tracers(posterior.samples))
            return PopulationJeansFit(data, self, space, replace(posterior, samples=samples))

        def report(progress: Progress) -> None:
            on_progress(replace(progress, partial=fit_of(progress.partial)))

        priors = {**space.priors, **{name: prior for name, prior in MIXTURE_PRIORS.items() if name not in HELD}}
        posterior = sample_posterior(
            lambda samples: likelihood(samples) + samples[LN_RATIO],
            priors, self.seed, report, precision=PRECISION, from_unit=HeadStart(priors, data).from_unit,
        )  # fmt: skip
        return fit_of(posterior)


def _pair(choice: Any, base: type[Tracer] | type[AnisotropyProfile]) -> tuple[Any, Any]:
    choices = choice if isinstance(choice, tuple | list) else (choice, choice)
    if len(choices) != 2:
        raise InputError(f"Give one choice for both populations or a pair, the metal-rich first; not {len(choices)}.")
    return resolve(choices[0], base), resolve(choices[1], base)


def fit_jeans_populations(
    populations: Populations,
    gravity: GravityChoice = "flexible",
    *,
    tracer: TracerChoice | tuple[TracerChoice, TracerChoice] | None = None,
    anisotropy: AnisotropyChoice | tuple[AnisotropyChoice, AnisotropyChoice] | None = None,
    priors: Mapping[str, Prior | Limits] | None = None,
    fixed: Mapping[str, float] | None = None,
    seed: int = 0,
    on_progress: OnProgress = ignore_progress,
) -> PopulationJeansFit:
    """Fit one gravity to both populations, with the fourth-order Jeans equations.

    Parameters
    ----------
    populations : Populations
        From `fit_populations`.
    gravity : str, class or Gravity
        Any that `fit_jeans` takes.
    tracer, anisotropy : str, class or instance, or a pair of them
        For both populations, or for the metal-rich and then the metal-poor. Each has its own parameters. A tracer
        gives only the shape, and is by default a Plummer sphere whose outer falloff varies, as in `fit_jeans`.
        The anisotropy is by default "flexible" in the flexible halo, and otherwise "constant".
    priors, fixed : mapping, optional
        Limits or values by name, such as "halo.inner_slope" or "rich.anisotropy.beta".
    seed : int
    on_progress : callable, optional
        Gets a `Progress` with the fit so far. An exception raised in it stops the fit.

    Returns
    -------
    PopulationJeansFit
    """
    spec = PopulationJeansSpec(
        resolve(gravity, Gravity),
        _pair(tracer or NearPlummer, Tracer),
        _pair(anisotropy, AnisotropyProfile),
        tuple(
            (name, tuple(prior) if isinstance(prior, list) else prior) for name, prior in sorted((priors or {}).items())
        ),
        tuple(sorted((fixed or {}).items())),
        seed,
    )
    return spec.run(populations, on_progress)
