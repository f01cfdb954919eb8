"""`fit_jeans`, the front door to every mass fit."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, overload

from dsph_explorer.analysis.mass.binned import BinnedFit
from dsph_explorer.analysis.mass.building import AnisotropyChoice, BetaPrimeChoice, GravityChoice, TracerChoice
from dsph_explorer.analysis.mass.spec import JeansSpec, Priors, require_members
from dsph_explorer.analysis.mass.unbinned import PosteriorFit
from dsph_explorer.analysis.membership.find import Membership
from dsph_explorer.progress import OnProgress, ignore_progress

if TYPE_CHECKING:
    from dsph_explorer.analysis.mass.spec import Photometry


# fmt: off
@overload
def fit_jeans(
    members: Membership, gravity: GravityChoice | None = ..., as_published: Literal[False] = ..., *,
    binned: Literal[False] = ..., tracer: TracerChoice | None = ..., photometry: "Photometry | None" = ...,
    anisotropy: AnisotropyChoice | None = ..., beta_prime: BetaPrimeChoice | None = ..., priors: Priors | None = ...,
    fixed: Mapping[str, float] | None = ..., marginalise: bool = ..., proper_motions: bool = ..., engine: str = ...,
    seed: int = ..., on_progress: OnProgress = ..., sampler_options: Mapping[str, Any] | None = ...,
) -> PosteriorFit: ...
@overload
def fit_jeans(
    members: Membership, gravity: GravityChoice | None = ..., as_published: bool = ..., *, binned: Literal[True],
    bins: int | None = ..., tracer: TracerChoice | None = ..., photometry: "Photometry | None" = ...,
    anisotropy: AnisotropyChoice | None = ..., priors: Priors | None = ..., fixed: Mapping[str, float] | None = ...,
) -> BinnedFit: ...
@overload
def fit_jeans(
    members: Membership, gravity: GravityChoice | None = ..., *, as_published: Literal[True], bins: int | None = ...,
    tracer: TracerChoice | None = ..., photometry: "Photometry | None" = ...,
    anisotropy: AnisotropyChoice | None = ..., priors: Priors | None = ..., fixed: Mapping[str, float] | None = ...,
) -> BinnedFit: ...
@overload
def fit_jeans(
    members: Membership, gravity: GravityChoice | None = ..., as_published: bool = ..., *, binned: bool = ...,
    bins: int | None = ..., tracer: TracerChoice | None = ..., photometry: "Photometry | None" = ...,
    anisotropy: AnisotropyChoice | None = ..., beta_prime: BetaPrimeChoice | None = ..., priors: Priors | None = ...,
    fixed: Mapping[str, float] | None = ..., marginalise: bool = ..., proper_motions: bool = ..., engine: str = ...,
    seed: int = ..., on_progress: OnProgress = ..., sampler_options: Mapping[str, Any] | None = ...,
) -> PosteriorFit | BinnedFit: ...
# fmt: on
def fit_jeans(
    members: Membership,
    gravity: GravityChoice | None = None,
    as_published: bool = False,
    *,
    binned: bool = False,
    bins: int | None = None,
    tracer: TracerChoice | None = None,
    photometry: "Photometry | None" = None,
    anisotropy: AnisotropyChoice | None = None,
    beta_prime: BetaPrimeChoice | None = None,
    priors: Priors | None = None,
    fixed: Mapping[str, float] | None = None,
    marginalise: bool = False,
    proper_motions: bool = True,
    engine: str = "auto",
    seed: int = 0,
    on_progress: OnProgress = ignore_progress,
    sampler_options: Mapping[str, Any] | None = None,
) -> PosteriorFit | BinnedFit:
    """Weigh a galaxy with a spherical Jeans model.

    By default each star's velocity is fitted with the model's dispersion and kurtosis, in a halo whose inner slope is
    free, and with an anisotropy that varies with radius.

    Parameters
    ----------
    members : Membership
        From `find_members`. Its foreground, binaries and cuts are part of the likelihood.
    gravity : str, class or instance, optional
        "flexible", "cored", "nfw", "burkert", "pseudo_isothermal", "zhao", "core_nfw", "einasto",
        "mass_follows_light", "mond", "mond_standard", "mond_rar", or one of your own. The default is "flexible"; it is
        "cored" in a binned fit, or if `rho_msun_pc3` is named in `priors` or `fixed`.
    as_published : bool
        Follow Serra et al. (2010): their distance, luminosity, light profile, rings and χ².
    binned : bool
        Fit the default dispersion profile by χ².
    bins : int, optional
        The number of its rings.
    tracer : str, class or Tracer, optional
        "plummer" (the default), "exponential", "king" or "sersic". It has the galaxy's catalogued size, which varies
        within its error, and the Plummer's outer slope varies as real ones do. An instance is taken as exact.
    photometry : path, table, array or LightProfile, optional
        A photometric star list, as `fit_light_profile` takes it. The profile that is fitted to it replaces `tracer`,
        and its errors reach the result.
    anisotropy : str, class or instance, optional
        "flexible", "constant", "osipkov_merritt" or "general". The default is "flexible" in the flexible halo, and
        otherwise "constant".
    beta_prime : str, class or instance, optional
        Frees the fourth-order anisotropy β′ from β: "scaled" by one ratio, or any anisotropy as a profile of its own.
    priors : mapping, optional
        (low, high) or a prior, by parameter name, such as ``{"inner_slope": (0, 1)}``. Naming a parameter frees it.
    fixed : mapping, optional
        Values to hold, by parameter name. With a halo the stars' `mass_to_light` is 1 unless given. In both mappings
        "beta" stands for β at every radius, unless `anisotropy` or "beta_outer" is given too.
    marginalise : bool
        Let the distance and the luminosity vary within their errors too.
    proper_motions : bool
        Use those whose errors are under the dispersion, if there are ten.
    engine : {"auto", "fast", "nautilus"}
        "auto" is "fast". nautilus is an independent check that takes minutes.
    seed : int
        Of the sampler.
    on_progress : callable, optional
        Gets a `Progress` whose `partial` is the fit so far. An exception raised in it cancels the fit.
    sampler_options : mapping, optional
        For nautilus: `n_eff`, `discard_exploration`, and arguments of its `Sampler` such as `n_live`.

    Returns
    -------
    PosteriorFit or BinnedFit
        The latter with `binned` or `as_published`.

    Raises
    ------
    InputError
        If a name is unknown, a prior is impossible, or the model needs something that the galaxy lacks.
    """
    spec = JeansSpec.of(
        require_members(members).stars.galaxy,
        gravity,
        as_published,
        binned=binned,
        bins=bins,
        tracer=tracer,
        photometry=photometry,
        anisotropy=anisotropy,
        beta_prime=beta_prime,
        priors=priors,
        fixed=fixed,
        marginalise=marginalise,
        proper_motions=proper_motions,
        engine=engine,
        seed=seed,
        sampler_options=sampler_options,
    )
    return spec.run(members, on_progress)
