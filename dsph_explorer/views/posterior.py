"""The pages of the star-by-star fit: its profiles, its parameters, and the verdict between gravities."""

from collections.abc import Callable

from dsph_explorer.analysis.dispersion import DispersionProfile
from dsph_explorer.errors import InputError, NotApplicable
from dsph_explorer.models.anisotropy import ANISOTROPIES, ConstantAnisotropy
from dsph_explorer.models.gravity import GRAVITIES
from dsph_explorer.models.parameters import parameters_of
from dsph_explorer.plots import posterior as plots
from dsph_explorer.plots.chart import Chart, Table
from dsph_explorer.state import posterior
from dsph_explorer.state.mass import has_mond, tracer_kind
from dsph_explorer.state.settings.mass import component_parameters, setting_names
from dsph_explorer.state.settings.posterior import prior_sliders
from dsph_explorer.state.snapshot import Snapshot
from dsph_explorer.views import membership
from dsph_explorer.views.base import (
    STOP,
    Answer,
    Control,
    Link,
    Page,
    Section,
    View,
    job_button,
    job_result,
    job_status,
)
from dsph_explorer.views.mass import true_model
from dsph_explorer.views.simulation import simulation_applies
from dsph_explorer.wording import scientific_text

# The priors that the question of core or cusp turns on. The others are folded away.
FIRST_PRIORS = ("prior_inner_slope", "prior_beta", "prior_beta_outer", "prior_radius_pc", "prior_mass_to_light")
EMBEDDED = ("gravity", "prior_inner_slope", "prior_beta")
# What the table of results shows, with captions short enough for a card.
HEADLINES = {
    "half_light_mass_msun": "Mass in r½ (M☉)",
    "m300_msun": "M300 (M☉)",
    "dynamical_mass_to_light": "M/L",
    "stars.mass_to_light": "Stellar M/L",
    "rho150_msun_pc3": "ρ₁₅₀ (M☉/pc³)",
    "half_light_slope": "Slope at R½",
    "log10_j": "log₁₀ J",
    "log10_d": "log₁₀ D",
}


def _shown(snapshot: Snapshot) -> plots.Shown:
    check = job_result(snapshot, "mass_nautilus")
    return plots.Shown(posterior.star_fit(snapshot), snapshot.extent, check, true_model(snapshot))


def _drawn(plot: Callable[[plots.Shown], Chart]) -> Callable[[Snapshot], Chart]:
    return lambda snapshot: plot(_shown(snapshot))


def _profile(snapshot: Snapshot) -> DispersionProfile | None:
    try:
        return snapshot.profile()
    except InputError:  # too few members for rings, which a star-by-star fit does not need
        return None


def _answer(snapshot: Snapshot) -> Answer:
    fit = posterior.star_fit(snapshot)
    mass = fit.estimates["half_light_mass_msun"].scientific("M☉")
    text = f"The mass within r½ = {fit.space.tracer.half_light_3d_pc:.0f} pc is {mass}, from {fit.members.description}"
    if not fit.is_resolved:
        return Answer(f"{text}. σ is unresolved, so this is a 95% upper limit.")
    if fit.is_draft:
        return Answer(f"{text}…")
    if not fit.converged:
        return Answer(f"{text}. The fit did not converge.", is_warning=True)
    if not fit.residuals.fits:
        return Answer(f"{text}. This model does not fit the velocities.", is_warning=True)
    if fit.fixes_one_mass_only:
        return Answer(f"{text}. That is all they fix: the priors set the halo's shape.")
    return Answer(f"{text}. Core or cusp: {fit.core_or_cusp.verdict}." if fit.core_or_cusp else f"{text}.")


def _intervals(snapshot: Snapshot) -> Table:
    fit, _, check, truth = _shown(snapshot)
    names = [name for name in HEADLINES if name in fit.intervals and (fit.is_resolved or fit.estimates[name].is_limit)]
    rows = [(HEADLINES[name], fit.text(name)) for name in names]
    rows += [("ln B core/cusp", fit.core_or_cusp.ln_bayes_text)] if fit.core_or_cusp and fit.is_resolved else []
    rows += [("True M300 (M☉)", scientific_text(truth.m300_msun))] if truth else []
    rows += [("nautilus M300", check.text("m300_msun"))] if check else []
    # The page's answer already says that a draft is one, and when only one mass is fixed.
    warnings = () if fit.is_draft else fit.warnings
    title = "68% limits" if fit.is_resolved else "Upper limits"
    return Table(snapshot.extent.titled(title), rows, remarks=job_status(snapshot, "mass_nautilus"), warnings=warnings)


def _parameters(snapshot: Snapshot) -> Table:
    fit, _, check, _ = _shown(snapshot)
    rows = [(fit.caption(name), fit.text(name)) for name in fit.space.priors if name not in fit.measured_elsewhere]
    evidence = f"{fit.ln_evidence:.2f}" + (f"; nautilus {check.ln_evidence:.2f}" if check else "")
    rows.append(("ln Z", "…" if fit.is_draft else evidence))
    return Table(snapshot.extent.titled("Parameters"), rows, remarks=job_status(snapshot, "mass_nautilus"))


def _parameters_answer(snapshot: Snapshot) -> Answer:
    fit = posterior.star_fit(snapshot)
    if fit.is_draft:
        return Answer("Sampling…")
    state = "converged" if fit.converged else "did not converge"
    unmoved = ", ".join(fit.caption(name).partition(" (")[0] for name in fit.set_by_prior)
    learnt = f"Set by the priors: {unmoved}." if unmoved else "The stars say something of each."
    text = f"The fit {state}, with {fit.posterior.effective_size:,.0f} effective samples."
    return Answer(f"{text} {learnt}", is_warning=not fit.converged)


def _verdict(snapshot: Snapshot) -> Answer:
    comparison = posterior.gravity_comparison(snapshot)
    if not comparison.free_fits:
        return Answer(f"{comparison.verdict} MOND needs the galaxy's luminosity.", Link("Give it", "data"))
    key = next(iter(comparison.free_fits))
    low, high = comparison.spec.old_stars
    needs = f"MOND {comparison.needed_mass_to_light(key)}, where {low:g} to {high:g} is allowed"
    misfit = "" if comparison.free_fits[key].residuals.fits else ", and fits at no M/L"
    return Answer(f"{comparison.verdict} {needs}{misfit}.")


def _bayes(snapshot: Snapshot) -> Table:
    comparison = posterior.gravity_comparison(snapshot)
    rows = [row for row in comparison.summary() if row[0] not in ("verdict", "note")]
    return Table(comparison.title(), rows, remarks=[text for name, text in comparison.summary() if name == "note"])


def _needed_mass_to_light(snapshot: Snapshot) -> Chart:
    if not has_mond(snapshot):
        raise NotApplicable("MOND needs the galaxy's luminosity. Give it on the Data page.")
    return plots.needed_mass_to_light(posterior.gravity_comparison(snapshot), snapshot.extent)


VIEWS = {
    "density_band": View(
        _drawn(plots.density_band),
        "The halo's density or, with no halo, the density that Newton would infer. The stars fix it best at about "
        "half the half-light radius R½. Further in and out it leans on the priors.",
        "flexible halo: ρ ∝ y^−γ (1 + y)^(γ − δ),  y = r / r_s",
        EMBEDDED,
    ),
    "mass_band": View(
        _drawn(plots.mass_band),
        "The band pinches near the half-light radius, where the mass hardly depends on the orbits. Narrow the prior "
        "on β and watch the rest of it shrink.",
        "Wolf: M(r½) = 3σ² r½ / G;  Walker: M(R½) = 2.5σ² R½ / G",
        EMBEDDED,
    ),
    "slope_band": View(
        _drawn(plots.slope_band),
        "A core levels off to 0 at the centre, and the cusp of cold dark matter to −1.",
        "slope = d ln ρ / d ln r",
        EMBEDDED,
    ),
    "beta_band": View(
        _drawn(plots.beta_band),
        "The orbits. The dispersion alone cannot tell them from the mass; the shape of the velocities can.",
        "β = 1 − σθ² / σr²",
        EMBEDDED,
    ),
    "sigma_band": View(
        lambda snapshot: plots.sigma_band(_shown(snapshot), _profile(snapshot)),
        "The dispersions that the posterior allows. The fit is to single stars; the binned points are only a guide.",
        "L = ∏ [g(v; σ(R), κ(R)) ∗ errors + foreground]",
        EMBEDDED,
    ),
    "kurtosis_band": View(
        _drawn(plots.kurtosis_band),
        "The shape of the velocities. Radial orbits make them peaked, with long wings (κ > 3); tangential ones make "
        "them flat-topped.",
        "κ = ⟨v⁴⟩ / σ⁴",
        EMBEDDED,
    ),
    "fit_residuals": View(
        _drawn(plots.residuals),
        "Each ring's dispersion and kurtosis against the best model's. If p is under 0.01 the model does not fit, and "
        "its limits cannot be trusted.",
        "residual = ±√(2 Δ ln L)",
        EMBEDDED,
        is_slow=True,
    ),
    "corner": View(
        _drawn(plots.posterior_corner),
        "The main parameters in pairs. The slant of β against the inner slope γ is the mass-anisotropy degeneracy.",
        "posterior ∝ likelihood × prior",
        EMBEDDED,
    ),
    "intervals": View(
        _intervals,
        "r½ is the deprojected half-light radius, and ρ₁₅₀ the halo's density at 150 pc. J (GeV²/cm⁵) "
        "and D (GeV/cm²) are within 0.5°, for a halo that ends at its tidal radius. A positive ln B favours a core.",
        "J = ∫∫ ρ² dl dΩ,  D = ∫∫ ρ dl dΩ",
        EMBEDDED,
    ),
    "fit_parameters": View(_parameters, "Medians and 68% limits of what was fitted.", controls=EMBEDDED),
    "gravity_dispersions": View(
        lambda snapshot: plots.gravity_dispersions(
            posterior.gravity_comparison(snapshot), snapshot.extent, _profile(snapshot)
        ),
        "MOND can reach almost any dispersion if its stars may weigh anything (dashed). With the weight of old stars "
        "(solid) it makes a prediction, which can fail.",
        controls=("old_stars",),
        is_slow=True,
    ),
    "needed_mass_to_light": View(
        _needed_mass_to_light,
        "MOND has no dark matter, so the stars' own mass must hold them.",
        "g μ(√(g² + g_ext²) / a₀) = G M∗(<r) / r²",
        ("old_stars",),
        is_slow=True,
    ),
    "bayes": View(
        _bayes,
        "How much better each gravity predicts these stars. That depends on the priors, so a gravity is disfavoured "
        "only if it trails by 2.5 both in ln B and in its best ln L.",
        "ln B = ln Z − greatest ln Z",
        ("old_stars",),
        is_slow=True,
    ),
}


def _applies(snapshot: Snapshot) -> dict[Control, bool]:
    try:
        priors = posterior.prior_names(snapshot)
    except InputError:  # the page says why, and must keep the controls that can mend it
        priors = []
    anisotropy = ANISOTROPIES.get(snapshot["anisotropy"], ConstantAnisotropy)
    kinds = [
        GRAVITIES[snapshot["gravity"]],
        tracer_kind(snapshot),
        *[anisotropy] * (anisotropy is not ConstantAnisotropy),
    ]
    held = {
        name
        for kind in filter(None, kinds)
        for field, name in setting_names(kind).items()
        if not parameters_of(kind)[field].free
    }
    return {
        **membership.applies(snapshot),
        **simulation_applies(snapshot),
        **{each.name: each.name in held for each in component_parameters()},
        **{setting.name: setting.name in priors for setting in prior_sliders()},
        **dict.fromkeys(("old_stars", "mond"), has_mond(snapshot)),
        "use_proper_motions": snapshot.stars.pm_ra_masyr is not None,
    }


def pages() -> dict[str, Page]:
    """The three pages, by key. Their controls follow the components that are registered now."""
    other_priors = [setting.name for setting in prior_sliders() if setting.name not in FIRST_PRIORS]
    members = Section("Members", ["method", "star_mass_msun"])
    simulated = Section(
        "Simulated galaxy", ["simulated_halo", "simulated_stars", "simulated_proper_motions", "seed"], True
    )
    options = ["tracer", *(each.name for each in component_parameters()), "marginalise", "free_beta_prime"]
    sidebar = [
        Section("Model", ["gravity", "anisotropy", "reveal"]),
        Section("Priors", FIRST_PRIORS),
        members,
        Section("More priors", other_priors, is_folded=True),
        Section("Light and errors", [*options, "use_proper_motions"], is_folded=True),
        Section("Check", [(job_button("Check with nautilus", "mass_nautilus"), STOP), "sampler_seed"], is_folded=True),
        simulated,
    ]
    return {
        "posterior": Page(
            "Posterior",
            ["density_band mass_band intervals", "slope_band beta_band fit_residuals"],
            sidebar,
            _applies,
            has_draft=True,
            columns="1.15fr 1fr 1fr",
            rows="1.2fr 1fr",
            tab="Mass",
            rank=1,
            answer=_answer,
            results={"posterior": posterior.star_fit},
            is_always_saved=True,
        ),
        "parameters": Page(
            "Parameters",
            ["corner sigma_band kurtosis_band", "corner fit_parameters fit_parameters"],
            sidebar,
            _applies,
            has_draft=True,
            columns="1.8fr 1fr 1fr",
            tab="Mass",
            rank=2,
            answer=_parameters_answer,
        ),
        "gravity": Page(
            "Dark matter or MOND",
            ["gravity_dispersions needed_mass_to_light", "gravity_dispersions bayes"],
            [Section("Models", ["old_stars", "mond", "gravity", "anisotropy"]), members, simulated],
            _applies,
            columns="1.25fr 1fr",
            tab="Mass",
            rank=3,
            answer=_verdict,
            results={"gravity_comparison": posterior.gravity_comparison},
        ),
    }
