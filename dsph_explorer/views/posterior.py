"""The Posterior page."""

from functools import partial

from dsph_explorer.analysis.mass.unbinned import PosteriorFit
from dsph_explorer.plots import posterior as plots
from dsph_explorer.plots.chart import Table
from dsph_explorer.state import posterior
from dsph_explorer.state.snapshot import Snapshot
from dsph_explorer.views.base import STOP, Page, View, job_button, job_result, job_status
from dsph_explorer.views.mass import applies, model_settings, prior_settings, true_model


def _check(snapshot: Snapshot) -> PosteriorFit | None:
    return job_result(snapshot, "mass_nautilus")


def _intervals(snapshot: Snapshot) -> Table:
    fit, check, truth = posterior.fit(snapshot), _check(snapshot), true_model(snapshot)
    hidden = {"priors", "note", *(fit.caption(name) for name in fit.space.priors if name.endswith("_factor"))}
    rows = [row for row in fit.summary() if row[0] not in hidden]
    rows += [("nautilus", f"ln Z {check.ln_evidence:.2f}, M300 {check.m300_msun:.3g}")] if check else []
    rows += [("True M300 (M☉)", f"{truth.m300_msun:.3g}")] if truth else []
    return Table(
        f"Medians and 68% limits · {snapshot.stars.label}",
        rows,
        remarks=job_status(snapshot, "mass_nautilus"),
        warnings=fit.notes,
    )


def _bayes(snapshot: Snapshot) -> Table:
    comparison = posterior.gravity_comparison(snapshot)
    return Table(comparison.title(), comparison.summary())


VIEWS = {
    "sigma_band": View(
        lambda snapshot: plots.sigma_band(
            posterior.fit(snapshot), snapshot.extent, snapshot.profile(), _check(snapshot), true_model(snapshot)
        ),
        "The dispersions that the posterior allows. The fit is to single stars; the binned points are only a guide.",
        "L = ∏ N(u; s) / erf(A / s√2),  s² = σ_los²(R) + error²",
        ("prior_beta", "gravity"),
    ),
    "mass_band": View(
        lambda snapshot: plots.mass_band(
            posterior.fit(snapshot), snapshot.extent, _check(snapshot), true_model(snapshot)
        ),
        "The band pinches near the half-light radius, where the mass hardly depends on the orbits. Narrow the prior "
        "on β and watch the rest of it shrink.",
        "Wolf: M(r½) = 3σ² r½ / G;  Walker: M(R½) = 2.5σ² R½ / G",
        ("prior_beta", "gravity"),
    ),
    "density_band": View(
        lambda snapshot: plots.density_band(
            posterior.fit(snapshot), snapshot.extent, _check(snapshot), true_model(snapshot)
        ),
        "The halo's density or, with no halo, the density that Newton would infer. The centre is set by the model, "
        "not the data.",
        "J = ∫∫ ρ² dl dΩ,  D = ∫∫ ρ dl dΩ, within 0.5°",
        ("prior_beta", "gravity"),
    ),
    "corner": View(
        lambda snapshot: plots.posterior_corner(posterior.fit(snapshot), _check(snapshot)),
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
}


def pages() -> dict[str, Page]:
    nautilus = (job_button("Check with nautilus", "mass_nautilus"), STOP)
    light = ["tracer", "sersic_index"]
    return {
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
        )
    }
