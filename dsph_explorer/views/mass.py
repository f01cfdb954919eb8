"""The Mass page: models under sliders, and their best binned fits."""

from collections.abc import Iterable, Mapping
from functools import partial

from dsph_explorer.analysis.mass.binned import BinnedFit
from dsph_explorer.errors import NotApplicable
from dsph_explorer.models.anisotropy import ConstantAnisotropy
from dsph_explorer.models.jeans import JeansModel
from dsph_explorer.models.parameters import Component, parameters_of
from dsph_explorer.plots import mass as plots
from dsph_explorer.plots.chart import BLUE, ORANGE, PINK, Chart, Table
from dsph_explorer.state import mass
from dsph_explorer.state.explorer import Explorer
from dsph_explorer.state.settings.mass import registered_kinds, setting_names
from dsph_explorer.state.snapshot import Snapshot
from dsph_explorer.views import membership
from dsph_explorer.views.base import Answer, Button, Control, Elsewhere, Link, Page, Section, View
from dsph_explorer.views.simulation import simulation_section
from dsph_explorer.wording import mass_text

HALO_SLIDERS = ("beta", "mass_to_light", "rho_msun_pc3", "radius_pc")
LOOKS = {"halo": ("halo", BLUE), "mond": ("MOND", ORANGE)}
NEEDS_LUMINOSITY = "MOND needs the galaxy's luminosity: give it on the Data page."
STAR_BY_STAR = Link("Fit star by star", "posterior")
BEST_FIT = (Button("Jump to best fit", Explorer.jump_to_best_fit, is_main=True),)


def _curves(snapshot: Snapshot) -> dict[str, plots.Curve]:
    return {
        LOOKS[kind][0]: plots.Curve(mass.slider_model(snapshot, kind), LOOKS[kind][1]) for kind in mass.kinds(snapshot)
    }


@mass.once_per_snapshot
def _all_curves(snapshot: Snapshot) -> dict[str, plots.Curve]:
    curves = {}
    if snapshot.show_twins and (twins := mass.twins(snapshot)):
        curves["twin, β = 0"] = plots.Curve(twins[0], PINK, "dotted", 2)
        curves["twin, this β"] = plots.Curve(twins[1], PINK, "solid", 1.5)
    if snapshot.at_pin:
        curves |= {f"pinned {name}": curve._replace(dash="dotted") for name, curve in _curves(snapshot.at_pin).items()}
    return curves | membership.true_curve(snapshot) | _curves(snapshot)


def _jeans(snapshot: Snapshot) -> Chart:
    name = "plain rms (paper)" if snapshot.as_published else "data"
    series = {name: plots.Series(snapshot.profile(snapshot.as_published))}
    return plots.dispersions("Jeans models", snapshot.extent, series, _all_curves(snapshot))


def true_model(snapshot: Snapshot) -> JeansModel | None:
    """A simulated galaxy's own model, once it is revealed."""
    return next((curve.model for curve in membership.true_curve(snapshot).values()), None)


@mass.once_per_snapshot
def _chi2_at_sliders(snapshot: Snapshot, which: mass.Which) -> float:
    profile = snapshot.profile(snapshot.as_published)
    return float((profile.residuals(mass.slider_model(snapshot, which).sigma_los(profile.radius_pc)) ** 2).sum())


def _has_enough_bins(snapshot: Snapshot, which: mass.Which) -> bool:
    return len(snapshot.profile(snapshot.as_published).radius_pc) >= len(mass.space(snapshot, which).priors)


@mass.once_per_snapshot
def _best_fits(snapshot: Snapshot) -> list[BinnedFit]:
    """One for each kind of model; none if there are too few bins, or if a draft would have to wait for them."""
    kinds = mass.kinds(snapshot)
    if snapshot.is_draft and not all(
        snapshot.has_result(mass.spec(snapshot, kind), snapshot.members) for kind in kinds
    ):
        return []
    if not all(_has_enough_bins(snapshot, kind) for kind in kinds):
        return []
    return [mass.best_fit(snapshot, kind) for kind in kinds]


def _orbit_parameters(fit: BinnedFit) -> list[str]:
    return [parameter for parameter in fit.space.priors if parameter.startswith("anisotropy.")]


def _scores(snapshot: Snapshot) -> Table:
    curves, bins = _curves(snapshot), len(snapshot.profile(snapshot.as_published).radius_pc)
    rows = [
        (f"χ², {bins} bins", *(f"{_chi2_at_sliders(snapshot, kind):,.1f}" for kind in mass.kinds(snapshot))),
        ("M300", *(mass_text(curve.model.m300_msun) for curve in curves.values())),
        ("Half-light mass", *(mass_text(curve.model.half_light_mass_msun) for curve in curves.values())),
    ]
    if fits := _best_fits(snapshot):
        rows += [("Best χ²", *(f"{fit.chi2:.1f}" for fit in fits))]
        rows += [
            (f"Best {fits[0].space.symbol(name)}", *(f"{fit.intervals[name].value:.3g}" for fit in fits))
            for name in _orbit_parameters(fits[0])
        ]
    remarks = [f"The true M300 is {mass_text(truth.m300_msun)}."] if (truth := true_model(snapshot)) else []
    remarks += [f"Fitted to {snapshot.members.description}."] + [NEEDS_LUMINOSITY] * (not mass.has_mond(snapshot))
    return Table(f"At the sliders · {snapshot.stars.label}", rows, ("", *curves), remarks, snapshot.members.warnings)


def _m300_text(fit: BinnedFit) -> str:
    low, value, high = fit.intervals["m300_msun"]
    return mass_text(value, (low, high)) if fit.members.is_resolved else f"under {mass_text(high)}"


def _mass_to_light_text(fit: BinnedFit) -> str:
    interval = fit.intervals["mass_to_light"]
    return f"{interval}" if fit.members.is_resolved else f"under {interval.high:.3g}"


def _best(snapshot: Snapshot) -> Table:
    rows = []
    for kind in mass.kinds(snapshot):
        fit, name = mass.best_fit(snapshot, kind), "Halo" if kind == "halo" else "MOND"
        rows += [(f"{name} χ²", f"{fit.chi2:.1f}")]
        rows += [("M300", _m300_text(fit)) if kind == "halo" else ("MOND M/L", _mass_to_light_text(fit))]
        rows += [(f"{name} {fit.space.symbol(each)}", f"{fit.intervals[each]:.2f}") for each in _orbit_parameters(fit)]
    return Table(f"Best fits · {snapshot.stars.label}", rows)


def _answer(snapshot: Snapshot) -> Answer:
    text = f"The sliders' halo has χ² = {_chi2_at_sliders(snapshot, 'halo'):,.1f}"
    is_resolved = snapshot.members.is_resolved
    fits, equals = _best_fits(snapshot), "= " * is_resolved
    for fit in fits[:1]:
        text += f"; the best has {fit.chi2:.1f}, with M300 {equals}{_m300_text(fit)}"
    for fit in fits[1:]:
        text += f". MOND's best has {fit.chi2:.1f}, with M/L {equals}{_mass_to_light_text(fit)}"
    return Answer(f"{text}.", STAR_BY_STAR, is_warning=not is_resolved)


def _fitted(fit: BinnedFit, name: str) -> str:
    """The parameter that stands where the default models have `name`: other classes may call it otherwise."""
    if name == "beta":
        if not (orbits := _orbit_parameters(fit)):
            raise NotApplicable("This anisotropy has no free parameter. Choose another χ² profile.")
        return orbits[0]
    if name == "mass_to_light":
        return "stars.mass_to_light"
    return f"halo.{name}" if f"halo.{name}" in fit.space.priors else "halo.mass_msun"


def _chi2(snapshot: Snapshot, is_surface: bool) -> Chart:
    kind, name = snapshot.chi2_of.split()
    if kind not in mass.kinds(snapshot):
        raise NotApplicable(NEEDS_LUMINOSITY)
    which: mass.Which = "mond" if kind == "mond" else "halo"
    if not _has_enough_bins(snapshot, which):
        raise Elsewhere("These stars fill too few bins for a best fit.", STAR_BY_STAR)
    fit = mass.best_fit(snapshot, which)
    if not is_surface:
        return snapshot.cached(plots.chi2_profile, fit, _fitted(fit, name))
    pair = ("mass_to_light", "beta") if kind == "mond" else ("radius_pc", "beta" if name == "beta" else "rho_msun_pc3")
    return snapshot.cached(plots.chi2_surface, fit, _fitted(fit, pair[0]), _fitted(fit, pair[1]))


VIEWS = {
    "jeans": View(
        _jeans,
        "Gravity g holds up the stars' pressure. A halo adds dark mass; MOND strengthens the stars' own gravity "
        "instead. Radial orbits (β > 0) raise the centre and lower the outskirts, which can mimic a different mass: "
        "move β, and two twins appear whose halos are reshaped to give the data's σ, with that β and with β = 0.",
        "d(ν σᵣ²)/dr + 2β ν σᵣ² / r = −ν g",
        HALO_SLIDERS,
    ),
    "kurtosis": View(
        lambda snapshot: plots.kurtoses(snapshot.extent, mass.kurtosis(snapshot), _all_curves(snapshot)),
        "Tangential orbits give flat-topped velocities (κ < 3) and radial ones peaked velocities (κ > 3). The twins "
        "that share one σ profile come apart here, so the data can choose between them, and between their masses.",
        "κ = ⟨v⁴⟩ / σ⁴;  d(ν⟨vᵣ⁴⟩)/dr + 2β ν⟨vᵣ⁴⟩ / r = −3 ν σᵣ² g",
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
        "How well the sliders' models fit σ. A halo's M300 leaves out the stars, as the paper's does.",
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
        "The best χ² that remains when one parameter is held and the others are refitted. The best fits' limits are "
        "where it crosses the dashed line: the extremes of the joint 68% region.",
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


def component_controls(*namespaces: str) -> list[str]:
    """The sliders of the registered components in these namespaces, or in all."""
    chosen = [kind for kind in registered_kinds() if not namespaces or kind.namespace in namespaces]
    return list(dict.fromkeys(name for kind in chosen for name in setting_names(kind).values()))


def component_applies(in_use: Iterable[type[Component] | None], only_held: bool = False) -> dict[Control, bool]:
    """Which of `component_controls` belong to these classes; with `only_held`, to parameters that fits do not vary."""
    used = {
        name
        for kind in filter(None, in_use)
        for field, name in setting_names(kind).items()
        if not (only_held and parameters_of(kind)[field].free)
    }
    return {name: name in used for name in component_controls()}


def applies(snapshot: Snapshot, only_held: bool = False) -> Mapping[Control, bool]:
    """Which controls mean something for the sliders' models; with `only_held`, for their best fits."""
    in_use = [kind for which in mass.kinds(snapshot) for kind in mass.components(snapshot, which)]
    shown = component_applies(in_use, only_held)
    if ConstantAnisotropy in in_use:
        shown["beta_radius_pc"] = snapshot["beta_rise"] != 0
    has_mond = mass.has_mond(snapshot)
    mond: dict[Control, bool] = {"mass_to_light": has_mond, "mond": has_mond, "mond_beta": has_mond and shown["beta"]}
    return {**membership.applies(snapshot), **shown, **mond}


def pages() -> dict[str, Page]:
    """By key. The sidebar holds the sliders of every component that is registered by now."""
    orbits = [name for name in component_controls("anisotropy") if name != "beta_rise"]
    # A halo's strength comes first, whether that is a density or a mass.
    halo = dict.fromkeys(["rho_msun_pc3", "mass_msun", *component_controls("halo")])
    return {
        "mass": Page(
            "Sliders",
            ["jeans mass scores", "kurtosis residuals chi2_profile"],
            [
                Section("Orbits", [*orbits, "show_twins"]),
                Section("Halo", ["halo", *halo]),
                Section("MOND", ["mass_to_light"]),
                Section("Fits", [BEST_FIT, membership.PINNING, "as_published"]),
                Section("Members", ["star_mass_msun", "method", "bins"]),
                Section("More orbits", ["orbits", "beta_rise", "mond_beta"], is_folded=True),
                Section("Light profile", ["tracer", *component_controls("tracer")], is_folded=True),
                Section("More", ["chi2_of", "mond", *component_controls("mond")], is_folded=True),
                simulation_section("simulated_halo", "simulated_stars"),
            ],
            applies,
            has_draft=True,
            columns="1.6fr 1fr 1fr",
            tab="Mass",
            answer=_answer,
            results={
                "halo_best_fit": lambda snapshot: mass.best_fit(snapshot, "halo"),
                "mond_best_fit": lambda snapshot: mass.best_fit(snapshot, "mond"),
                "kurtosis_profile": mass.kurtosis,
            },
            is_always_saved=True,
        )
    }
