"""The Mass, Posterior and Compare pages."""

from collections.abc import Mapping
from functools import partial

from dsph_explorer.analysis.mass.unbinned import PosteriorFit
from dsph_explorer.inference.posterior import Interval
from dsph_explorer.models.gravity import GRAVITIES
from dsph_explorer.models.jeans import JeansModel
from dsph_explorer.models.parameters import parameters_of
from dsph_explorer.plots import mass as plots
from dsph_explorer.plots.chart import BLUE, ORANGE, Chart, Table
from dsph_explorer.state import mass
from dsph_explorer.state.explorer import Explorer
from dsph_explorer.state.snapshot import Snapshot
from dsph_explorer.views import membership
from dsph_explorer.views.base import STOP, Button, Control, Page, View, job_button, job_result, job_status

JEANS = "d(ν σᵣ²)/dr + 2β ν σᵣ² / r = −ν g"
HALO_SLIDERS = ("beta", "mass_to_light", "rho_msun_pc3", "radius_pc")


def _kinds(now: Snapshot) -> list[str]:
    return ["halo", "mond"] if mass.has_mond(now) else ["halo"]


def _curves(now: Snapshot) -> dict[str, plots.Curve]:
    looks = {"halo": ("halo", BLUE), "mond": ("MOND", ORANGE)}
    return {looks[kind][0]: plots.Curve(mass.slider_model(now, kind), looks[kind][1]) for kind in _kinds(now)}


def _all_curves(now: Snapshot) -> dict[str, plots.Curve]:
    pinned = (
        {f"pinned {name}": curve._replace(dash="dotted") for name, curve in _curves(now.pinned).items()}
        if now.pinned
        else {}
    )
    return pinned | membership.true_curve(now) | _curves(now)


def _jeans(now: Snapshot) -> Chart:
    series = {"plain rms (paper)" if now["as_published"] else "data": plots.Series(now.profile(now["as_published"]))}
    return plots.dispersions("Jeans models", now.extent, series, _all_curves(now))


def _truth(now: Snapshot) -> JeansModel | None:
    return next((curve.model for curve in membership.true_curve(now).values()), None)


def _scores(now: Snapshot) -> Table:
    profile, models = now.profile(now["as_published"]), [curve.model for curve in _curves(now).values()]
    chi2 = [(profile.residuals(model.sigma_los(profile.radius_pc)) ** 2).sum() for model in models]
    rows = [
        (f"χ², {len(profile.radius_pc)} bins", *(f"{value:,.1f}" for value in chi2)),
        ("M300 (10⁶ M☉)", *(f"{model.m300_msun / 1e6:.3g}" for model in models)),
        ("Half-light mass (10⁶ M☉)", *(f"{model.half_light_mass_msun / 1e6:.3g}" for model in models)),
    ]
    remarks = [f"The true M300 is {truth.m300_msun / 1e6:.3g} × 10⁶ M☉."] if (truth := _truth(now)) else []
    remarks += [] if mass.has_mond(now) else ["MOND needs the galaxy's luminosity: give it on the Data page."]
    return Table(f"At the sliders · {now.stars.label}", rows, ("", *_curves(now)), remarks, now.members.warnings)


def _best(now: Snapshot) -> Table:
    fits = [mass.best_fit(now, kind) for kind in _kinds(now)]
    m300 = Interval(*(value / 1e6 for value in fits[0].intervals["m300_msun"]))
    rows = [
        ("Halo χ²", f"{fits[0].chi2:.1f}"),
        ("M300 (10⁶ M☉)", f"{m300}"),
        ("Halo β", f"{fits[0].intervals['beta']:.2f}"),
    ]
    for fit in fits[1:]:
        rows += [
            ("MOND χ²", f"{fit.chi2:.1f}"),
            ("MOND M/L", f"{fit.intervals['mass_to_light']}"),
            ("MOND β", f"{fit.intervals['beta']:.2f}"),
        ]
    return Table(f"Best fits · {now.stars.label}", rows)


def _chi2(now: Snapshot, is_surface: bool) -> Chart:
    kind, name = now["chi2_of"].split()
    fit = mass.best_fit(now, kind)
    if not is_surface:
        return now.memo(plots.chi2_profile, fit, name)
    pair = ("mass_to_light", "beta") if kind == "mond" else ("radius_pc", "beta" if name == "beta" else "rho_msun_pc3")
    return now.memo(plots.chi2_surface, fit, *pair)


def _check(now: Snapshot) -> PosteriorFit | None:
    return job_result(now, "mass_nautilus")


def _intervals(now: Snapshot) -> Table:
    fit, check, truth = mass.posterior(now), _check(now), _truth(now)
    hidden = {"priors", "note", *(fit.caption(name) for name in fit.space.priors if name.endswith("_factor"))}
    rows = [row for row in fit.summary() if row[0] not in hidden]
    rows += [("nautilus", f"ln Z {check.ln_evidence:.2f}, M300 {check.m300_msun:.3g}")] if check else []
    rows += [("True M300 (M☉)", f"{truth.m300_msun:.3g}")] if truth else []
    return Table(
        f"Medians and 68% limits · {now.stars.label}",
        rows,
        remarks=job_status(now, "mass_nautilus"),
        warnings=fit.notes,
    )


def _bayes(now: Snapshot) -> Table:
    comparison = mass.gravity_comparison(now)
    return Table(comparison.title(), comparison.summary())


def _census_table(now: Snapshot) -> Table:
    weighings, failures = mass.census(now)
    rows = [
        (
            w.name + "*" * w.is_simulated,
            *(f"{fit.m300_msun.value / 1e6:.1f}" for fit in (w.generous, w.cleaned)),
            *(f"{fit.mond_mass_to_light.value:.1f}" if fit.mond else "" for fit in (w.generous, w.cleaned)),
        )
        for w in weighings
    ]
    remark = "M300 is in 10⁶ M☉, and M/L is MOND's." + " * Simulated." * any(w.is_simulated for w in weighings)
    return Table("Best fits", rows, ("Galaxy", "M300 before", "after", "M/L before", "after"), [remark], failures)


def _spread(now: Snapshot) -> Chart:
    return plots.star_mass_spread(
        now.extent, [mass.best_fit(each, _kinds(now)[-1]) for each in mass.star_mass_spread(now)]
    )


VIEWS = {
    "jeans": View(
        _jeans,
        "Gravity g holds up the stars' pressure. A halo adds dark mass; MOND strengthens the stars' own gravity "
        "instead. Radial orbits (β > 0) raise the centre and lower the outskirts, which can mimic a different mass.",
        JEANS,
        HALO_SLIDERS,
    ),
    "residuals": View(
        lambda now: plots.residuals(now.extent, now.profile(now["as_published"]), _curves(now)),
        "A good model leaves about two points in three inside the band, with no trend.",
        "χ² = Σ residual²",
        HALO_SLIDERS,
    ),
    "mass": View(
        lambda now: plots.enclosed_mass(now.extent, _all_curves(now)),
        "The mass that Newton would need for each model's gravity, stars included. Models that fit equally well "
        "cross near the half-light radius.",
        "M(<r) = g r² / G;  MOND: g μ(√(g² + g_ext²) / a₀) = g_Newton",
        HALO_SLIDERS,
    ),
    "scores": View(
        _scores,
        "How well the sliders' models fit. A halo's M300 leaves out the stars, as the paper's does.",
        controls=HALO_SLIDERS,
    ),
    "best": View(
        _best,
        "Limits are the extremes of the joint 68% region.",
        "Δχ² = 3.5 (halo), 2.3 (MOND)",
        ("as_published",),
        is_slow=True,
    ),
    "chi2_profile": View(
        partial(_chi2, is_surface=False),
        "The best χ² that remains when one parameter is held and the others are refitted.",
        "Δχ² = χ² − least χ²",
        ("chi2_of", "as_published"),
        is_slow=True,
    ),
    "chi2_surface": View(
        partial(_chi2, is_surface=True),
        "The same for two parameters. A long valley means that the data cannot tell them apart.",
        "Δχ² = χ² − least χ²",
        ("chi2_of", "as_published"),
        is_slow=True,
    ),
    "sigma_band": View(
        lambda now: plots.sigma_band(mass.posterior(now), now.extent, now.profile(), _check(now), _truth(now)),
        "The dispersions that the posterior allows. The fit is to single stars; the binned points are only a guide.",
        "L = ∏ N(u; s) / erf(A / s√2),  s² = σ_los²(R) + error²",
        ("prior_beta", "gravity"),
    ),
    "mass_band": View(
        lambda now: plots.mass_band(mass.posterior(now), now.extent, _check(now), _truth(now)),
        "The band pinches near the half-light radius, where the mass hardly depends on the orbits. Narrow the prior "
        "on β and watch the rest of it shrink.",
        "Wolf: M(r½) = 3σ² r½ / G;  Walker: M(R½) = 2.5σ² R½ / G",
        ("prior_beta", "gravity"),
    ),
    "density_band": View(
        lambda now: plots.density_band(mass.posterior(now), now.extent, _check(now), _truth(now)),
        "The halo's density or, with no halo, the density that Newton would infer. The centre is set by the model, "
        "not the data.",
        "J = ∫∫ ρ² dl dΩ,  D = ∫∫ ρ dl dΩ, within 0.5°",
        ("prior_beta", "gravity"),
    ),
    "corner": View(
        lambda now: plots.posterior_corner(mass.posterior(now), _check(now)),
        "Each pair of parameters. The slant of β against radius and M300 is the mass-anisotropy degeneracy.",
        "posterior ∝ likelihood × prior",
        ("prior_beta", "gravity"),
    ),
    "intervals": View(
        _intervals,
        "J and D are within 0.5°, for a halo that ends at the outermost member.",
        controls=("prior_beta", "gravity"),
    ),
    "bayes": View(
        _bayes,
        "How much better each model predicts these stars. It depends on the priors.",
        "ln B = ln Z − best ln Z",
        is_slow=True,
    ),
    "m300": View(
        lambda now: plots.against_luminosity(mass.census(now)[0], is_mond=False),
        "Galaxies a hundred times apart in light hold about the same dark mass within 300 pc. "
        '"Before cleaning" is the same fit to the mixture model\'s members.',
        "M300 = M_halo(< 300 pc)",
        ("star_mass_msun", "as_published"),
    ),
    "mond_ml": View(
        lambda now: plots.against_luminosity(mass.census(now)[0], is_mond=True),
        "MOND has no dark matter, so the M/L that it needs must be one that stars can have.",
        "σ⁴ ∝ G M a₀ in isolation",
        ("star_mass_msun", "as_published"),
    ),
    "census": View(_census_table, "Before and after the chosen method cleans each sample.", controls=("as_published",)),
    "spread": View(
        _spread,
        "The profile and its best fit at both ends of the plateau's range of m, and in the middle.",
        "m₁ ≤ m ≤ m₂",
        ("as_published",),
        is_slow=True,
    ),
}


def model_settings() -> list[str]:
    """Parameters that registered models bring, beyond a halo's density and radius."""
    names = (name for kind in GRAVITIES.values() for name in parameters_of(kind))
    return [name for name in dict.fromkeys(names) if name not in HALO_SLIDERS]


def prior_settings() -> list[str]:
    names = ["rho_msun_pc3", "radius_pc", "mass_to_light", "beta", "beta_outer", "beta_radius_pc"]
    names += [name for kind in GRAVITIES.values() for name, declared in parameters_of(kind).items() if declared.free]
    return [f"prior_{name}" for name in dict.fromkeys(names)]


def applies(now: Snapshot, is_posterior: bool = False, only_held: bool = False) -> Mapping[Control, bool]:
    keys = [now["gravity"]] if is_posterior else [now[kind] for kind in _kinds(now)]
    used = {
        n
        for key in keys
        for n, declared in parameters_of(GRAVITIES[key]).items()
        if not (declared.free and (only_held or is_posterior))
    }
    free = {f"prior_{name}" for name in mass.prior_names(now)}
    return {
        **membership.applies(now),
        **{name: name in used for name in model_settings()},
        **{name: name in free for name in prior_settings()},
        **dict.fromkeys(("mass_to_light", "mond_beta", "mond"), mass.has_mond(now)),
        "sersic_index": now["tracer"] == "sersic",
        "beta_radius_pc": now["beta_rise"] != 0,
    }


def pages() -> dict[str, Page]:
    best = (Button("Jump to best fit", Explorer.jump_to_best_fit, is_main=True),)
    nautilus = (job_button("Check with nautilus", "mass_nautilus"), STOP)
    light = ["tracer", "sersic_index"]
    return {
        "mass": Page(
            "Mass",
            ["jeans jeans scores", "jeans jeans best", "residuals mass chi2_profile"],
            [
                *HALO_SLIDERS,
                "star_mass_msun",
                best,
                membership.PINNING,
                "as_published",
                "reveal",
                "halo",
                "chi2_of",
                *light,
                "mond",
                *model_settings(),
                "mond_beta",
                "beta_rise",
                "beta_radius_pc",
            ],
            applies,
            has_draft=True,
            rows="1fr 1.25fr 2.1fr",
        ),
        "posterior": Page(
            "Posterior",
            ["sigma_band mass_band density_band", "corner corner intervals", "corner corner bayes"],
            [
                "gravity",
                "anisotropy",
                *prior_settings(),
                "star_mass_msun",
                nautilus,
                "marginalise",
                "reveal",
                "sampler_seed",
                *light,
                *model_settings(),
            ],
            partial(applies, is_posterior=True),
            has_draft=True,
            rows="2.5fr 2.9fr 1.15fr",
        ),
        "compare": Page(
            "Compare",
            ["m300 m300 m300 mond_ml mond_ml mond_ml", "census census spread spread chi2_surface chi2_surface"],
            ["star_mass_msun", "method", "as_published", "halo", "mond", "chi2_of", *light, *model_settings()],
            partial(applies, only_held=True),
            has_draft=True,
        ),
    }
