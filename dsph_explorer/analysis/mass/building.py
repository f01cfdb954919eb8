"""From a user's choices of components, priors and held values to a `ModelSpace`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Protocol

from dsph_explorer.analysis.mass.model_space import ModelSpace
from dsph_explorer.data.galaxy import Galaxy
from dsph_explorer.data.recipes import Recipe
from dsph_explorer.errors import InputError, choose, require_between
from dsph_explorer.inference.priors import LogNormal, LogUniform, Normal, Prior, SymmetricAnisotropy, Uniform
from dsph_explorer.models.anisotropy import (
    AnisotropyProfile,
    BetaPrime,
    ConstantAnisotropy,
    FlexibleAnisotropy,
    GeneralAnisotropy,
    ScaledBetaPrime,
)
from dsph_explorer.models.gravity import Gravity, Halo
from dsph_explorer.models.halos import Flexible
from dsph_explorer.models.mond import Mond
from dsph_explorer.models.parameters import Component, Limits, Parameter, parameters_of
from dsph_explorer.models.stars import Stars
from dsph_explorer.models.tracers import King, Plummer, Tracer

# A component is chosen by its key, its class, or an instance whose values are kept where they are not fitted.
GravityChoice = str | type[Gravity] | Gravity
TracerChoice = str | type[Tracer] | Tracer
AnisotropyChoice = str | type[AnisotropyProfile] | AnisotropyProfile
BetaPrimeChoice = str | type[BetaPrime] | BetaPrime


class MeasuredLight(Protocol):
    """What `build_space` needs of a fitted light profile."""

    def tracer_for(self, galaxy: Galaxy) -> Tracer:
        """The profile at the galaxy's distance."""


@dataclass(frozen=True)
class Population:
    """The stars of one kind, among several that orbit in the same gravity.

    Parameters
    ----------
    tracer : str, class or Tracer
        A key or class gets the whole galaxy's size. To fit its size, give a prior on "NAME.tracer.radius_pc".
    anisotropy, beta_prime : str, class or instance, optional
        By default those of the fit.
    """

    tracer: TracerChoice = Plummer
    anisotropy: AnisotropyChoice | None = None
    beta_prime: BetaPrimeChoice | None = None


def resolve(choice: Any, base: type[Component]) -> Any:
    """The class that a key stands for today. A class or an instance passes through, and so does None.

    Parameters
    ----------
    choice : str, class, instance or None
    base : class
        `Gravity`, `Tracer` or `AnisotropyProfile`; or `ScaledBetaPrime` for a choice of β′, whose key is "scaled".
    """
    what, registry, bases = base.__name__.removesuffix("Profile").lower(), getattr(base, "registry", {}), (base,)
    if base is ScaledBetaPrime:
        what, registry, bases = "beta_prime", {"scaled": base} | AnisotropyProfile.registry, (base, AnisotropyProfile)  # type: ignore[assignment]
    if isinstance(choice, str):
        return choose(what, choice if choice in registry else choice.lower(), registry)
    if choice is not None and not issubclass(choice if isinstance(choice, type) else type(choice), bases):
        raise InputError(
            f"The {what} cannot be {choice!r}. Give a class, an instance or one of: {', '.join(registry)}."
        )
    return choice


def sized_tracer(galaxy: Galaxy, tracer: TracerChoice = Plummer, **shape: float) -> Tracer:
    """A massless tracer of the galaxy's circularised size.

    Parameters
    ----------
    galaxy : Galaxy
    tracer : str, class or Tracer
        An instance keeps its own size.
    **shape
        Values of its parameters of shape.
    """
    kind = resolve(tracer, Tracer)
    if isinstance(kind, Tracer):
        return kind
    if kind is King:
        return galaxy.king(galaxy.circular_pc_per_arcmin)
    return kind.at_start(**shape).with_half_light(galaxy.half_light_pc)


def default_prior(declared: Parameter, limits: Limits | None = None) -> Prior:
    """The prior that a parameter's declaration asks for, within `limits` or its own."""
    if declared.is_standard_normal and limits is None:
        return Normal(1.0)
    flat = SymmetricAnisotropy if declared.is_anisotropy else LogUniform if declared.log else Uniform
    return flat(*(limits or declared.limits))


def _checked_prior(name: str, declared: Parameter, given: Prior | Limits) -> Prior:
    if not declared.can_be_fitted:
        raise InputError(f"{name} can be set with fixed=, but not fitted.")
    try:
        prior = given if hasattr(given, "from_unit") else default_prior(declared, (*given,))
    except (InputError, TypeError, ValueError):
        raise InputError(
            f"The prior on {name} is empty or impossible: give (low, high) within its range, not {given}."
        ) from None
    for limit in (prior.low, prior.high) if isinstance(prior, Uniform) else ():
        require_between(f"A limit of the prior on {name}", limit, *declared.valid)
    return prior  # type: ignore[return-value]


def _instance(choice: Any) -> Any:
    return choice if isinstance(choice, Component) else choice.at_start()


def _by_full_name(space: ModelSpace, given: Mapping[str, Any] | None) -> dict[str, Any]:
    by_name = {space.full_name(name): value for name, value in (given or {}).items()}
    if len(by_name) < len(given or {}):
        raise InputError(f"Two of these names mean the same parameter: {', '.join(given or {})}.")
    return by_name


def build_space(
    galaxy: Galaxy,
    gravity: GravityChoice = Flexible,
    *,
    tracer: TracerChoice | None = None,
    anisotropy: AnisotropyChoice | None = None,
    beta_prime: BetaPrimeChoice | None = None,
    priors: Mapping[str, Prior | Limits] | None = None,
    fixed: Mapping[str, float] | None = None,
    photometry: MeasuredLight | None = None,
    size_error: bool = False,
    marginalise: bool = False,
    binned: bool = False,
    recipe: Recipe | None = None,
    populations: Mapping[str, Population] | None = None,
) -> ModelSpace:
    """The models that a fit with these choices explores.

    Parameters
    ----------
    galaxy : Galaxy
    gravity, tracer, anisotropy : str, class or instance
        The tracer is by default the recipe's, or a Plummer. The anisotropy is by default "flexible" in the flexible
        halo, and otherwise "constant".
    beta_prime : str, class or instance, optional
        Frees β′ from β: "scaled" by one ratio, or any anisotropy as a profile of its own.
    priors : mapping, optional
        Limits or a prior, by full or short name. Naming a parameter frees it.
    fixed : mapping, optional
        Values to hold, by full or short name.
    photometry : LightProfile, optional
        Replaces the tracer by the measured one, which varies within its errors.
    size_error : bool
        Whether a tracer of the catalogued size varies within that size's error.
    marginalise : bool
        Whether the distance, size and brightness all vary within their errors.
    binned : bool
        Whether radii keep their wide declared limits, as suits a χ² fit, rather than follow the galaxy's size.
    recipe : Recipe, optional
        A paper's distance, luminosity, light profile and rise in β. It implies `binned`.
    populations : mapping of str to Population, optional
        Several kinds of stars in the one gravity, under names of your choice.

    Returns
    -------
    ModelSpace
    """
    adopted = recipe or galaxy
    if photometry is not None and tracer is not None:
        raise InputError("Give photometry or a tracer, not both: the photometry sets the light profile.")
    tracer = photometry.tracer_for(galaxy) if photometry else tracer or (recipe and recipe.tracer) or Plummer
    choices: dict[str, Any] = {"tracer": resolve(tracer, Tracer)}
    light, law = sized_tracer(galaxy, tracer), resolve(gravity, Gravity)
    prototype = law if isinstance(law, Gravity) else law.for_galaxy(light, adopted.galactocentric_kpc)
    components: dict[str, Any] = {prototype.namespace: prototype, "stars": Stars(), "tracer": light}

    anisotropy = anisotropy or (FlexibleAnisotropy if isinstance(prototype, Flexible) else ConstantAnisotropy)
    for name, population in (populations or {"": Population()}).items():
        if populations and not name.isidentifier():
            raise InputError(f"A population's name must be one word, not {name!r}.")
        prefix = f"{name}." if name else ""
        if name:
            choices[f"{name}.tracer"] = resolve(population.tracer, Tracer)
            components[f"{name}.tracer"] = sized_tracer(galaxy, population.tracer)
        components[f"{prefix}anisotropy"] = _instance(resolve(population.anisotropy or anisotropy, AnisotropyProfile))
        if fourth := population.beta_prime or beta_prime:
            components[f"{prefix}beta_prime"] = _instance(resolve(fourth, ScaledBetaPrime))

    held = {}
    if light.mass_msun:
        if not adopted.luminosity_lsun:
            raise InputError("A tracer with mass needs the galaxy's luminosity. Give luminosity_lsun with the stars.")
        held["stars.mass_to_light"] = light.mass_msun / adopted.luminosity_lsun
    if type(components.get("anisotropy")) is ConstantAnisotropy:
        if "beta_outer" in [*(priors or {}), *(fixed or {})]:  # naming the outer β asks for one
            components["anisotropy"], held["anisotropy.beta_radius_pc"] = GeneralAnisotropy(), 300.0
        elif recipe and isinstance(prototype, Mond):
            held["anisotropy.beta_rise"], held["anisotropy.beta_radius_pc"] = recipe.mond_beta_rise

    space = ModelSpace(components, {}, adopted.luminosity_lsun, adopted.distance_kpc, adopted.galactocentric_kpc)
    priors, fixed = _by_full_name(space, priors), _by_full_name(space, fixed)
    for name, value in fixed.items():
        require_between(name, value, *space.declared[name].valid)
    held |= fixed
    for namespace, component in components.items():
        values = {n: held[f"{namespace}.{n}"] for n in parameters_of(type(component)) if f"{namespace}.{n}" in held}
        if values and isinstance(choices.get(namespace), type) and not values.keys() & set(component.lengths):
            components[namespace] = sized_tracer(galaxy, choices[namespace], **values)
        elif values:
            components[namespace] = replace(component, **values)

    errors = {}
    if marginalise:
        errors["stars.distance_factor"] = galaxy.distance_rel_err
    if not light.is_measured and (marginalise or (size_error and isinstance(choices["tracer"], type))):
        errors["stars.size_factor"] = galaxy.half_light_rel_err
    if marginalise:
        errors["stars.brightness_factor"] = galaxy.luminosity_rel_err
    measured = {name: LogNormal(1.0, error) for name, error in errors.items()}
    strength = [] if isinstance(prototype, Halo) else ["stars.mass_to_light"]
    free = [name for name, declared in space.declared.items() if declared.free and name not in held]
    fitted = [name for name in dict.fromkeys([*strength, *free, *priors, *measured]) if name not in fixed]
    return _with_priors(space, fitted, measured | priors, follows_size=not (binned or recipe))


def _with_priors(space: ModelSpace, fitted: list[str], given: Mapping[str, Any], follows_size: bool) -> ModelSpace:
    if "stars.mass_to_light" in fitted and space.luminosity_lsun is None:
        raise InputError(f"{space.gravity.label} needs the galaxy's luminosity. Give luminosity_lsun with the stars.")
    if not fitted:
        raise InputError("Every parameter is fixed, so there is nothing to fit. Use sigma_los for one model.")
    scaled = {
        f"{namespace}.{name}": limits
        for namespace, component in (space.components.items() if follows_size else ())
        for name, limits in component.scaled_limits(space.tracer).items()
    }
    priors = {
        name: _checked_prior(name, space.declared[name], given[name])
        if name in given
        else default_prior(space.declared[name], scaled.get(name))
        for name in fitted
    }
    space = replace(space, priors=space.named(priors))
    space.least_betas  # noqa: B018  (refuses an anisotropy that its priors take out of range)
    return space
