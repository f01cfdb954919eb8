"""The Mass page: models under sliders, and their best binned fits."""

from collections.abc import Mapping
from functools import partial

from dsph_explorer.inference.posterior import Interval
from dsph_explorer.models.gravity import GRAVITIES
from dsph_explorer.models.jeans import JeansModel
from dsph_explorer.models.parameters import parameters_of
from dsph_explorer.plots import mass as plots
from dsph_explorer.plots.chart import BLUE, ORANGE, Chart, Table
from dsph_explorer.state import mass, posterior
from dsph_explorer.state.explorer import Explorer
from dsph_explorer.state.snapshot import Snapshot
from dsph_explorer.views import membership
from dsph_explorer.views.base import Button, Control, Page, View

JEANS = "d(ν σᵣ²)/dr + 2β ν σᵣ² / r = −ν g"
HALO_SLIDERS = ("beta", "mass_to_light", "rho_msun_pc3", "radius_pc")


def kinds(snapshot: Snapshot) -> list[str]:
    return ["halo", "mond"] if mass.has_mond(snapshot) else ["halo"]


def _curves(snapshot: Snapshot) -> dict[str, plots.Curve]:
    looks = {"halo": ("halo", BLUE), "mond": ("MOND", ORANGE)}
    return {looks[kind][0]: plots.Curve(mass.slider_model(snapshot, kind), looks[kind][1]) for kind in kinds(snapshot)}


def _all_curves(snapshot: Snapshot) -> dict[str, plots.Curve]:
    pinned = (
        {f"pinned {name}": curve._replace(dash="dotted") for name, curve in _curves(snapshot.at_pin).items()}
        if snapshot.at_pin
        else {}
    )
    return pinned | membership.true_curve(snapshot) | _curves(snapshot)


def _jeans(snapshot: Snapshot) -> Chart:
    series = {
        "plain rms (paper)" if snapshot.as_published else "data": plots.Series(snapshot.profile(snapshot.as_published))
    }
    return plots.dispersions("Jeans models", snapshot.extent, series, _all_curves(snapshot))


def true_model(snapshot: Snapshot) -> JeansModel | None:
    return next((curve.model for curve in membership.true_curve(snapshot).values()), None)


def _scores(snapshot: Snapshot) -> Table:
    profile, models = snapshot.profile(snapshot.as_published), [curve.model for curve in _curves(snapshot).values()]
    chi2 = [(profile.residuals(model.sigma_los(profile.radius_pc)) ** 2).sum() for model in models]
    rows = [
        (f"χ², {len(profile.radius_pc)} bins", *(f"{value:,.1f}" for value in chi2)),
        ("M300 (10⁶ M☉)", *(f"{model.m300_msun / 1e6:.3g}" for model in models)),
        ("Half-light mass (10⁶ M☉)", *(f"{model.half_light_mass_msun / 1e6:.3g}" for model in models)),
    ]
    remarks = [f"The true M300 is {truth.m300_msun / 1e6:.3g} × 10⁶ M☉."] if (truth := true_model(snapshot)) else []
    remarks += [] if mass.has_mond(snapshot) else ["MOND needs the galaxy's luminosity: give it on the Data page."]
    return Table(
        f"At the sliders · {snapshot.stars.label}", rows, ("", *_curves(snapshot)), remarks, snapshot.members.warnings
    )


def _best(snapshot: Snapshot) -> Table:
    fits = [mass.best_fit(snapshot, kind) for kind in kinds(snapshot)]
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
    return Table(f"Best fits · {snapshot.stars.label}", rows)


def _chi2(snapshot: Snapshot, is_surface: bool) -> Chart:
    kind, name = snapshot.chi2_of.split()
    fit = mass.best_fit(snapshot, kind)
    if not is_surface:
        return snapshot.cached(plots.chi2_profile, fit, name)
    pair = ("mass_to_light", "beta") if kind == "mond" else ("radius_pc", "beta" if name == "beta" else "rho_msun_pc3")
    return snapshot.cached(plots.chi2_surface, fit, *pair)


VIEWS = {
    "jeans": View(
        _jeans,
        "Gravity g holds up the stars' pressure. A halo adds dark mass; MOND strengthens the stars' own gravity "
        "instead. Radial orbits (β > 0) raise the centre and lower the outskirts, which can mimic a different mass.",
        JEANS,
        HALO_SLIDERS,
    ),
    "residuals": View(
        lambda snapshot: plots.residuals(snapshot.extent, snapshot.profile(snapshot.as_published), _curves(snapshot)),
        "A good model leaves about two points in three inside the band, with no trend.",
        "χ² = Σ residual²",
        HALO_SLIDERS,
    ),
    "mass": View(
        lambda snapshot: plots.enclosed_mass(snapshot.extent, _all_curves(snapshot)),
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
}


def model_settings() -> list[str]:
    """Parameters that registered models bring, beyond a halo's density and radius."""
    names = (name for kind in GRAVITIES.values() for name in parameters_of(kind))
    return [name for name in dict.fromkeys(names) if name not in HALO_SLIDERS]


def prior_settings() -> list[str]:
    names = ["rho_msun_pc3", "radius_pc", "mass_to_light", "beta", "beta_outer", "beta_radius_pc"]
    names += [name for kind in GRAVITIES.values() for name, declared in parameters_of(kind).items() if declared.free]
    return [f"prior_{name}" for name in dict.fromkeys(names)]


def applies(snapshot: Snapshot, is_posterior: bool = False, only_held: bool = False) -> Mapping[Control, bool]:
    keys = [snapshot["gravity"]] if is_posterior else [snapshot[kind] for kind in kinds(snapshot)]
    used = {
        n
        for key in keys
        for n, declared in parameters_of(GRAVITIES[key]).items()
        if not (declared.free and (only_held or is_posterior))
    }
    free = {f"prior_{name}" for name in posterior.prior_names(snapshot)}
    return {
        **membership.applies(snapshot),
        **{name: name in used for name in model_settings()},
        **{name: name in free for name in prior_settings()},
        **dict.fromkeys(("mass_to_light", "mond_beta", "mond"), mass.has_mond(snapshot)),
        "sersic_index": snapshot["tracer"] == "sersic",
        "beta_radius_pc": snapshot["beta_rise"] != 0,
    }


def pages() -> dict[str, Page]:
    best = (Button("Jump to best fit", Explorer.jump_to_best_fit, is_main=True),)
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
        )
    }
