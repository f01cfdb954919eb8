"""Every choice of a Jeans fit, as one frozen value."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any, TypeVar

from dsph_explorer.analysis.dispersion import dispersion_profile, recipe_profile
from dsph_explorer.analysis.mass.binned import BinnedFit, fit_binned
from dsph_explorer.analysis.mass.building import (
    AnisotropyChoice,
    BetaPrimeChoice,
    GravityChoice,
    TracerChoice,
    build_space,
    resolve,
)
from dsph_explorer.analysis.mass.model_space import ModelSpace
from dsph_explorer.analysis.mass.near_plummer import NearPlummer
from dsph_explorer.analysis.mass.unbinned import PosteriorFit, fit_unbinned
from dsph_explorer.analysis.membership.find import Membership
from dsph_explorer.data.galaxy import Galaxy
from dsph_explorer.data.recipes import Recipe, serra_recipe
from dsph_explorer.errors import InputError, choose
from dsph_explorer.identity import Spec
from dsph_explorer.inference.priors import Prior
from dsph_explorer.models.anisotropy import AnisotropyProfile, ConstantAnisotropy, ScaledBetaPrime
from dsph_explorer.models.gravity import Gravity
from dsph_explorer.models.halos import Cored, Flexible
from dsph_explorer.models.parameters import Limits
from dsph_explorer.models.tracers import Plummer, Tracer
from dsph_explorer.progress import OnProgress, ignore_progress

if TYPE_CHECKING:
    from dsph_explorer.analysis.mass.light import LightProfile
    from dsph_explorer.analysis.mass.star_list import StarList

    Photometry = StarList | LightProfile

V = TypeVar("V")
Priors = Mapping[str, Prior | Limits]
ENGINES = {"auto": "fast", "fast": "fast", "nautilus": "nautilus"}


def _pairs(what: str, values: Mapping[str, V] | None) -> tuple[tuple[str, V], ...]:
    """A mapping in a form that can be hashed, whatever its order."""
    if not isinstance(values, Mapping | None) or not all(isinstance(name, str) for name in values or {}):
        raise InputError(f"{what} must be a dictionary by name, not {values!r}.")
    frozen: dict[str, Any] = {n: tuple(v) if hasattr(v, "__iter__") else v for n, v in (values or {}).items()}
    return tuple(sorted(frozen.items()))


@dataclass(frozen=True)
class JeansSpec(Spec[Membership, PosteriorFit | BinnedFit]):
    """The choices of one Jeans fit. `JeansSpec.of` builds one from the arguments of `fit_jeans`, which explains them.

    Attributes
    ----------
    gravity, tracer, anisotropy, beta_prime : class, instance or None
    priors, fixed, sampler_options : tuple of (name, value)
    photometry : LightProfile or None
    recipe : Recipe or None
        A paper's figures and bins. It makes the fit a binned one.
    marginalise, proper_motions, binned : bool
    bins : int or None
    engine : {"fast", "nautilus"}
    seed : int
    """

    gravity: type[Gravity] | Gravity = Flexible
    tracer: type[Tracer] | Tracer | None = None
    anisotropy: type[AnisotropyProfile] | AnisotropyProfile | None = None
    beta_prime: BetaPrimeChoice | None = None
    priors: tuple[tuple[str, Prior | Limits], ...] = ()
    fixed: tuple[tuple[str, float], ...] = ()
    photometry: "LightProfile | None" = None
    marginalise: bool = False
    proper_motions: bool = True
    binned: bool = False
    bins: int | None = None
    recipe: Recipe | None = None
    engine: str = "fast"
    seed: int = 0
    sampler_options: tuple[tuple[str, Any], ...] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise InputError(f"seed must be a whole number, 0 or more, not {self.seed!r}.")
        if self.is_binned and (self.marginalise or self.engine == "nautilus" or self.beta_prime):
            raise InputError(
                "A binned fit has no posterior and no kurtosis: nautilus, marginalise and beta_prime need the "
                "star-by-star fit."
            )
        if self.sampler_options and self.engine != "nautilus":
            raise InputError('sampler_options are those of nautilus: give engine="nautilus" with them.')

    @classmethod
    def of(
        cls,
        galaxy: Galaxy,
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
        sampler_options: Mapping[str, Any] | None = None,
    ) -> "JeansSpec":
        """The spec that `fit_jeans` runs with these arguments, for members of `galaxy`."""
        priors, fixed = dict(_pairs("priors", priors)), dict(_pairs("fixed", fixed))
        is_binned, named = bool(binned or as_published), priors.keys() | fixed.keys()
        # The flexible halo has too many parameters for a few bins, and is not given by a density.
        law = resolve(gravity or (Cored if is_binned or "rho_msun_pc3" in named else Flexible), Gravity)
        if law is Flexible and anisotropy is None and not any("beta_outer" in name for name in named):
            # Someone who chose no anisotropy means by "beta" the β of every radius, not only the centre's.
            if "beta" in fixed:
                anisotropy = ConstantAnisotropy
            elif "beta" in priors:
                priors["beta_outer"] = priors["beta"]
        if photometry is not None:
            from dsph_explorer.analysis.mass.light import fit_light_profile  # it brings in the table readers

            photometry = fit_light_profile(photometry, galaxy)
        return cls(
            gravity=law,
            tracer=resolve(tracer, Tracer),
            anisotropy=resolve(anisotropy, AnisotropyProfile),
            beta_prime=resolve(beta_prime, ScaledBetaPrime),
            priors=_pairs("priors", priors),
            fixed=_pairs("fixed", fixed),
            photometry=photometry,
            marginalise=bool(marginalise),
            proper_motions=bool(proper_motions),
            binned=is_binned,
            bins=bins if is_binned else None,
            recipe=serra_recipe(galaxy) if as_published else None,
            engine=choose("engine", engine, ENGINES),
            seed=seed,
            sampler_options=_pairs("sampler_options", sampler_options),
        )

    @property
    def is_binned(self) -> bool:
        """Whether `run` gives a `BinnedFit`."""
        return self.binned or self.recipe is not None

    def space(self, galaxy: Galaxy) -> ModelSpace:
        """The models that the fit explores, with their priors."""
        is_plummer = self.tracer is Plummer or (self.tracer is None and self.photometry is None)
        return build_space(
            galaxy,
            self.gravity,
            tracer=NearPlummer if is_plummer and not self.is_binned else self.tracer,
            anisotropy=self.anisotropy,
            beta_prime=self.beta_prime,
            priors=dict(self.priors),
            fixed=dict(self.fixed),
            photometry=self.photometry,
            size_error=not self.is_binned,
            marginalise=self.marginalise,
            binned=self.is_binned,
            recipe=self.recipe,
        )

    def run(self, data: Membership, on_progress: OnProgress = ignore_progress) -> PosteriorFit | BinnedFit:
        """Fit the members.

        Parameters
        ----------
        data : Membership
        on_progress : callable
            In a star-by-star fit its reports hold drafts: each `partial` is a `PosteriorFit` that has not converged.
        """
        space = self.space(require_members(data).stars.galaxy)
        if 2 * (data.stars.radius_pc[data.is_member] >= space.tracer.edge_pc).sum() > data.n_members:
            raise InputError(f"Most members lie beyond the tracer's edge at {space.tracer.edge_pc:.0f} pc. Enlarge it.")
        if self.recipe is not None:
            return fit_binned(self, data, space, recipe_profile(data, self.recipe, self.bins))
        if self.binned:
            return fit_binned(self, data, space, dispersion_profile(data, bins=self.bins))
        return fit_unbinned(self, data, space, on_progress)


def require_members(members: Membership) -> Membership:
    """Refuse anything but a `Membership`, such as the catalogue itself."""
    if not isinstance(members, Membership):
        raise InputError("A fit needs to know who is a member: pass it the result of find_members(stars).")
    return members
