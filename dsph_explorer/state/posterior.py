"""The star-by-star fits that a snapshot's choices stand for."""

from collections import deque
from dataclasses import replace
from functools import partial
from typing import cast

from dsph_explorer.analysis.mass.binned import BinnedFit
from dsph_explorer.analysis.mass.comparison import MASS_TO_LIGHT, ComparisonSpec, GravityComparison
from dsph_explorer.analysis.mass.model_space import ModelSpace
from dsph_explorer.analysis.mass.result import measured_elsewhere
from dsph_explorer.analysis.mass.spec import JeansSpec
from dsph_explorer.analysis.mass.unbinned import PosteriorFit
from dsph_explorer.inference.priors import Uniform
from dsph_explorer.models.anisotropy import ANISOTROPIES, AnisotropyProfile, ConstantAnisotropy, FlexibleAnisotropy
from dsph_explorer.models.gravity import GRAVITIES, Gravity
from dsph_explorer.models.halos import NFW, Cored, Flexible
from dsph_explorer.state.jobs import Task
from dsph_explorer.state.mass import has_mond, held_values, sliders_of, tracer_kind
from dsph_explorer.state.rules import ControlRule
from dsph_explorer.state.settings import Limits
from dsph_explorer.state.settings.posterior import prior_sliders
from dsph_explorer.state.snapshot import Snapshot

# Particles whose ln L is spread over less than this are near enough to the posterior to be drawn.
DRAFT_SPREAD = 6.0


def _space_of(snapshot: Snapshot, spec: JeansSpec) -> ModelSpace:
    return snapshot.cached(JeansSpec.space, spec, snapshot.stars.galaxy)


def _prior_settings(space: ModelSpace) -> dict[str, str]:
    """The setting that holds each fitted parameter's prior, by that parameter's full name."""
    # β′ and the errors of the distance and the light have no sliders.
    fixed_priors = measured_elsewhere(space)
    space = replace(space, components={name: each for name, each in space.components.items() if name != "beta_prime"})
    return {
        parameter: f"prior_{name}" for parameter, name in sliders_of(space).items() if parameter not in fixed_priors
    }


def _spec(
    snapshot: Snapshot,
    gravity: type[Gravity],
    anisotropy: type[AnisotropyProfile] | None,
    as_published: bool = False,
    ignored: str = "",
) -> JeansSpec:
    tracer = tracer_kind(snapshot, as_published=True)  # which leaves a Plummer to the default
    # The rise of a constant β belongs to the Mass page's sliders alone.
    components = gravity, tracer, None if anisotropy is ConstantAnisotropy else anisotropy
    build = partial(
        JeansSpec.of,
        snapshot.stars.galaxy,
        gravity,
        as_published,
        tracer=tracer,
        anisotropy=anisotropy,
        fixed=held_values(snapshot, *components),
    )
    if not as_published:
        beta_prime = "scaled" if snapshot.free_beta_prime else None
        choices = {"marginalise": snapshot.marginalise, "proper_motions": snapshot.use_proper_motions}
        build = partial(build, beta_prime=beta_prime, seed=snapshot.sampler_seed, **choices)
    space = _space_of(snapshot, build())
    names = {parameter: name for parameter, name in _prior_settings(space).items() if parameter != ignored}
    return build(priors={space.short_name(each): snapshot[name] for each, name in names.items() if snapshot[name]})


def spec(snapshot: Snapshot) -> JeansSpec:
    """The star-by-star fit that the settings describe."""
    return snapshot.once(_chosen_spec)


def _chosen_spec(snapshot: Snapshot) -> JeansSpec:
    return _spec(snapshot, GRAVITIES[snapshot["gravity"]], ANISOTROPIES.get(snapshot["anisotropy"]))


def space(snapshot: Snapshot) -> ModelSpace:
    """The models that it explores."""
    return _space_of(snapshot, spec(snapshot))


def prior_names(snapshot: Snapshot) -> list[str]:
    """The settings of the priors that it has."""
    default = JeansSpec.of(
        snapshot.stars.galaxy,
        GRAVITIES[snapshot["gravity"]],
        tracer=tracer_kind(snapshot),
        anisotropy=ANISOTROPIES.get(snapshot["anisotropy"]),
    )
    return list(_prior_settings(_space_of(snapshot, default)).values())


def _is_fit_to_draw(draft: PosteriorFit | BinnedFit) -> bool:
    posterior = cast(PosteriorFit, draft).posterior
    low, _, high = posterior.interval(posterior.ln_likelihood)
    return high - low < 2 * DRAFT_SPREAD


def star_fit(snapshot: Snapshot) -> PosteriorFit:
    """The star-by-star fit. In a draft it comes, if it can, from the last one that was finished for these stars."""
    return snapshot.once(_star_fit)


def _star_fit(snapshot: Snapshot) -> PosteriorFit:
    chosen, members = spec(snapshot), snapshot.members
    key = "last posteriors", replace(chosen, priors=()), snapshot.stars
    finished: deque[PosteriorFit] = snapshot.cache.get(key, partial(deque, maxlen=1))
    if snapshot.is_draft and not snapshot.has_result(chosen, members):
        for last in list(finished):
            if draft := snapshot.cached(PosteriorFit.draft_for, last, chosen, members):
                return draft
    result = cast(PosteriorFit, snapshot.draft(chosen, members, _is_fit_to_draw))
    if not result.is_draft:
        finished.append(result)
    return result


def fit(snapshot: Snapshot) -> PosteriorFit | BinnedFit:
    """What `fit_jeans` gives for the settings: `star_fit`, or with `as_published` the paper's binned fit."""
    if not snapshot.as_published:
        return star_fit(snapshot)
    gravity = GRAVITIES[snapshot["gravity"]]
    anisotropy = ANISOTROPIES.get(snapshot["anisotropy"])
    published = _spec(snapshot, Cored if gravity is Flexible else gravity, anisotropy, as_published=True)
    return snapshot.result(published, snapshot.members)


def gravity_comparison(snapshot: Snapshot) -> GravityComparison:
    """What `compare_gravity` gives for a cored halo, NFW, the chosen MOND and the chosen gravity, unless flexible."""
    mond = [GRAVITIES[snapshot["mond"]]] * has_mond(snapshot)
    kinds: list[type[Gravity]] = [Cored, NFW, *mond, GRAVITIES[snapshot["gravity"]]]
    anisotropy = ANISOTROPIES.get(snapshot["anisotropy"], FlexibleAnisotropy)
    specs = [
        _spec(snapshot, kind, anisotropy, ignored=MASS_TO_LIGHT)
        for kind in dict.fromkeys(kinds)
        if kind is not Flexible
    ]
    comparison = ComparisonSpec(tuple(specs), snapshot.old_stars)
    return comparison.assemble(lambda each: snapshot.result(each, snapshot.members))


def nautilus_task(snapshot: Snapshot) -> Task:
    """The same fit by nautilus."""
    check, members = replace(spec(snapshot), engine="nautilus"), snapshot.members
    return Task("nautilus", check.key(members), partial(check.run, members))


TASKS = {"mass_nautilus": nautilus_task}


def _prior_limits(snapshot: Snapshot, name: str) -> Limits | None:
    fitted = space(snapshot)
    priors = (fitted.priors[parameter] for parameter, each in _prior_settings(fitted).items() if each == name)
    return next(((prior.low, prior.high) for prior in priors if isinstance(prior, Uniform)), None)


def control_rules() -> dict[str, ControlRule]:
    """What each prior stands at until it is moved, by setting."""
    return {setting.name: ControlRule(partial(_prior_limits, name=setting.name)) for setting in prior_sliders()}
