"""`fit_jeans`, the front door to every mass fit, and Bayes factors between its models."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dsph_explorer.analysis.dispersion import dispersion_profile
from dsph_explorer.analysis.mass.binned import fit_binned
from dsph_explorer.analysis.mass.space import ModelSpace, make_gravity, make_tracer
from dsph_explorer.analysis.mass.unbinned import PosteriorFit, fit_unbinned
from dsph_explorer.analysis.membership.find import Membership
from dsph_explorer.data.published import SERRA_GALAXIES
from dsph_explorer.errors import InputError, choose
from dsph_explorer.inference.posterior import evidence_in_words
from dsph_explorer.inference.priors import Prior
from dsph_explorer.models.gravity import Gravity, Halo
from dsph_explorer.models.mond import Mond
from dsph_explorer.models.tracers import Tracer
from dsph_explorer.progress import OnProgress, ignore_progress
from dsph_explorer.summary import Summarised

MOST_LIVE_PARAMETERS = 4
ENGINES = dict.fromkeys(("auto", "fast", "nautilus"))


def model_space(
    members: Membership,
    gravity: str | type[Gravity] | Gravity = "cored",
    as_published: bool = False,
    *,
    binned: bool = False,
    tracer: str | Tracer | None = None,
    anisotropy: str = "constant",
    priors: Mapping[str, Prior | tuple[float, float]] | None = None,
    fixed: Mapping[str, float] | None = None,
    marginalise: bool = False,
) -> ModelSpace:
    """The models that `fit_jeans` would explore with these arguments."""
    if not isinstance(members, Membership):
        raise InputError("A fit needs to know who is a member: pass it the result of find_members(stars).")
    galaxy, fixed = members.stars.galaxy, dict(fixed or {})
    paper = SERRA_GALAXIES.get(galaxy.key) if as_published else None
    law = make_gravity(gravity, paper.distance_kpc if paper else galaxy.galactocentric_kpc)
    if paper and isinstance(law, Mond) and anisotropy == "constant":
        fixed = dict(zip(("beta_rise", "beta_radius_pc"), paper.mond_beta_rise, strict=True)) | fixed
    if not isinstance(tracer, Tracer):
        tracer = paper.tracer if paper and tracer is None else make_tracer(galaxy, tracer or "plummer")
    luminosity = paper.luminosity_lsun if paper else galaxy.luminosity_lsun
    priors = dict(priors or {})
    if isinstance(law, Halo) and not (as_published or binned):
        low, high = (float(f"{share * tracer.half_light_3d_pc:.2g}") for share in law.radius_span)
        priors.setdefault("radius_pc", (low, high))
    space = ModelSpace.build(tracer, law, luminosity, anisotropy, priors, fixed)
    return space.with_measurement_errors(galaxy) if marginalise else space


def fit_jeans(
    members: Membership,
    gravity: str | type[Gravity] | Gravity = "cored",
    as_published: bool = False,
    *,
    binned: bool = False,
    bins: int | None = None,
    engine: str = "auto",
    seed: int = 0,
    on_progress: OnProgress = ignore_progress,
    sampler_options: Mapping[str, Any] | None = None,
    **model_options: Any,
) -> Any:
    """Fit a spherical Jeans model. By default star by star, giving a `PosteriorFit`.

    gravity: "cored", "nfw", "burkert", "zhao", "core_nfw", "einasto", "mass_follows_light", "mond",
        "mond_standard", "mond_rar", or a class of your own.
    as_published: the recipe of Serra et al., with their distance, luminosity and tracer. Gives a `BinnedFit`.
    binned: a χ² fit to the default dispersion profile in `bins` rings. Gives a `BinnedFit`.
    engine: "fast", "nautilus", or "auto", which is fast up to four parameters.

    The model's options:
    tracer: "plummer", "exponential", "king" or "sersic", sized for the galaxy; or a tracer.
    anisotropy: "constant", "osipkov_merritt" or "general".
    priors: limits or a prior by parameter name. Naming a parameter frees it.
    fixed: values by parameter name. With a halo the stars' `mass_to_light` is 1 unless given.
    marginalise: let the distance, size and luminosity vary within their errors.
    """
    choose("engine", engine, ENGINES)
    space = model_space(members, gravity, as_published, binned=binned, **model_options)
    galaxy, notes = members.stars.galaxy, tuple(members.warnings)
    if "half_light_arcmin" in galaxy.estimated and not isinstance(model_options.get("tracer"), Tracer):
        notes += ("The half-light radius is estimated from the spectroscopic stars. Give a photometric one.",)
    if galaxy.luminosity_lsun is None:
        notes += ("The luminosity is unknown, so the stars are taken to be weightless.",)
    beyond = int((members.stars.radius_pc[members.is_member] >= space.tracer.edge_pc).sum())
    if 2 * beyond > members.n_members:
        raise InputError(f"Most members lie beyond the tracer's edge at {space.tracer.edge_pc:.0f} pc. Enlarge it.")
    if beyond:
        notes += (f"{beyond} members beyond the King tidal radius cannot be modelled. Try a Plummer tracer.",)
    if as_published or binned:
        if model_options.get("marginalise") or engine == "nautilus":
            raise InputError("Binned fits have no posterior: nautilus and marginalise need the star-by-star fit.")
        return fit_binned(members, space, dispersion_profile(members, as_published, bins=bins), notes)
    if engine == "auto":
        engine = "fast" if len(space.priors) <= MOST_LIVE_PARAMETERS else "nautilus"
    return fit_unbinned(members, space, engine, seed, on_progress, notes, dict(sampler_options or {}))


@dataclass(frozen=True, eq=False, repr=False)
class GravityComparison(Summarised):
    fits: dict[str, PosteriorFit]

    @property
    def ln_bayes(self) -> dict[str, float]:
        """Each model against the best, so 0 or less. They depend on the priors."""
        best = max(fit.ln_evidence for fit in self.fits.values())
        return {key: fit.ln_evidence - best for key, fit in self.fits.items()}

    def title(self) -> str:
        return f"Bayes factors for {next(iter(self.fits.values())).members.stars.label}"

    def summary(self) -> list[tuple[str, str]]:
        return [
            (
                self.fits[key].space.gravity.label,
                f"ln B = {ln_b:z.1f} ({evidence_in_words(-ln_b)})" if ln_b else "the best",
            )
            for key, ln_b in self.ln_bayes.items()
        ]


def compare_gravity(
    members: Membership, gravities: Sequence[str] = ("cored", "nfw", "mond"), **options: Any
) -> GravityComparison:
    """Star-by-star fits of several models, and their Bayes factors. `options` are those of `fit_jeans`."""
    return GravityComparison({key: fit_jeans(members, key, **options) for key in gravities})
