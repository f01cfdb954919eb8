"""The Populations page."""

from collections.abc import Callable

from dsph_explorer.analysis.populations.jeans import PopulationJeansFit
from dsph_explorer.analysis.populations.metallicity import FEWEST_MEASURED, TooFewMetallicities
from dsph_explorer.analysis.populations.result import Populations
from dsph_explorer.analysis.populations.splitting import HardCut
from dsph_explorer.errors import InputError, NotApplicable
from dsph_explorer.inference.posterior import Interval
from dsph_explorer.models.jeans import JeansModel
from dsph_explorer.plots import populations as plots
from dsph_explorer.plots.chart import Chart, Table
from dsph_explorer.plots.extent import Extent
from dsph_explorer.state import populations
from dsph_explorer.state.snapshot import Snapshot
from dsph_explorer.views.base import Answer, Control, Link, Page, Section, View
from dsph_explorer.views.simulation import simulation_applies, simulation_section

CUT = ("metallicity_cut",)
TWO_IN_A_CORE = {"two_populations": True, "simulated_halo": "core"}


def _truth(snapshot: Snapshot) -> JeansModel | None:
    truth = snapshot.stars.truth
    return truth.model if truth and snapshot.reveal else None


def _drawn(chart: Callable[[Populations, HardCut, Extent], Chart]) -> Callable[[Snapshot], Chart | Table]:
    return _in_brief(lambda snapshot: chart(populations.fit(snapshot), populations.hard_cut(snapshot), snapshot.extent))


def _masses(snapshot: Snapshot) -> Chart:
    return plots.mass_chart(
        populations.fit(snapshot), populations.hard_cut(snapshot), snapshot.extent, _truth(snapshot)
    )


def _jeans_fit(snapshot: Snapshot) -> PopulationJeansFit:
    if not populations.fit(snapshot).are_two:
        raise NotApplicable("There is no second population to fit. The Posterior page has the Jeans fit of one.")
    return populations.jeans_fit(snapshot)


def _density(snapshot: Snapshot) -> Chart:
    return plots.density_chart(_jeans_fit(snapshot), snapshot.extent, _truth(snapshot))


def _brief(interval: Interval, spec: str) -> str:
    return f"{interval.value:{spec}} ± {(interval.high - interval.low) / 2:{spec}}".replace("-", "−")


def _table(snapshot: Snapshot) -> Table:
    two, cut = populations.fit(snapshot), populations.hard_cut(snapshot)
    rows = [("R½ (pc)", ".0f", cut.half_light_pc), ("σ (km/s)", ".1f", cut.sigma_kms)]
    cut_rows = [(f"cut: {name}", *(_brief(side, spec) for side in pair)) for name, spec, pair in rows]
    cut_rows.append(("cut: slope Γ", _brief(cut.slope, ".2f"), ""))
    remarks = [two.members.description + "."]
    if not (two.are_two or two.draft):
        remarks.insert(
            0, f"Gradient of {two.metallicities.label}: {two.metallicity_gradient:.2f} per half-light radius."
        )
        remarks.insert(1, "A hard cut splits any galaxy, whether or not it has two populations.")
        return Table(snapshot.extent.titled("One population"), cut_rows, ("", "above", "below"), remarks, two.warnings)
    figures = (
        ("share", "share", ".2f"),
        (two.metallicities.label, "metallicity", ".2f"),
        ("R½ (pc)", "half_light_pc", ".0f"),
        ("σ (km/s)", "sigma_kms", ".1f"),
    )
    found = [(name, *(_brief(getattr(each, f), spec) for each in (two.rich, two.poor))) for name, f, spec in figures]
    found.append(("slope Γ", _brief(Interval(two.slope_interval[0], two.slope, two.slope_interval[1]), ".2f"), ""))
    header = ("", "metal-rich", "metal-poor")
    return Table(snapshot.extent.titled("Populations"), [*found, *cut_rows], header, remarks, two.warnings)


def _in_brief(draw: Callable[[Snapshot], Chart | Table]) -> Callable[[Snapshot], Chart | Table]:
    """A view that leaves it to the main plot to say in full what the catalogue lacks."""

    def drawn(snapshot: Snapshot) -> Chart | Table:
        try:
            return draw(snapshot)
        except TooFewMetallicities:
            raise NotApplicable(f"Needs {FEWEST_MEASURED} members with a metallicity.") from None

    return drawn


def _answer(snapshot: Snapshot) -> Answer:
    try:
        two = populations.fit(snapshot)
    except TooFewMetallicities:
        link = Link("See a simulated Sculptor", None, {"source": "sim:sculptor", **TWO_IN_A_CORE})
        return Answer(f"Populations are told apart by metallicity, for at least {FEWEST_MEASURED} members.", link)
    if not (two.are_two or two.draft or snapshot.two_populations) and simulation_applies(snapshot)["two_populations"]:
        return Answer(two.verdict, Link("Simulate two, in a core", None, TWO_IN_A_CORE))
    return Answer(two.verdict, is_warning=bool(two.warnings))


def _applies(snapshot: Snapshot) -> dict[Control, bool]:
    stars = snapshot.stars
    try:
        has_metallicities = populations.fit(snapshot) is not None
    except InputError:
        has_metallicities = False
    is_index = stars.metallicity_kind == "index" and stars.magnitude is not None
    return simulation_applies(snapshot) | {
        "metallicity_cut": has_metallicities,
        "magnitude_slope": snapshot.magnitude_slope is not None or (has_metallicities and is_index),
    }


VIEWS = {
    "two_masses": View(
        _masses,
        "Each population gives the mass inside 1.8 of its half-light radii, almost whatever its orbits. The bands are "
        "halos through the outer mass: NFW ones of 1 to 30 half-light radii, none of which rises faster than Γ = 2, "
        "and cores of 2.5 to 30. A smaller core looks like a cusp here.",
        "M(1.8 R) = 6.3 R σ² / G,   Γ = 1 + 2 ln(σ₂/σ₁) / ln(R₂/R₁)",
        CUT,
    ),
    "metallicities": View(
        _drawn(plots.metallicity_chart),
        "The mixture shares each star between the populations by its metallicity, place and velocity. A hard cut "
        "cannot, so each of its sides holds some of the other population.",
        controls=CUT,
    ),
    "population_sky": View(
        _drawn(plots.sky_chart), "The metal-rich stars formed later, from gas that had sunk to the centre."
    ),
    "population_sigma": View(
        _drawn(plots.sigma_chart),
        "Points weight each star by its chance of belonging to the population. Dashes are the two sides of the cut.",
        controls=CUT,
    ),
    "population_table": View(_in_brief(_table), "Medians, with half the width of their 68% limits.", controls=CUT),
    "population_density": View(
        _in_brief(_density),
        "One flexible halo, fitted to both populations by the fourth-order Jeans equations, each with its own "
        "anisotropy. The slope is d ln ρ / d ln r at the half-light radius.",
        is_slow=True,
    ),
}
SIMULATED = ("two_populations", "simulated_halo", "metallicity_gradient", "simulated_stars", "foreground_fraction")


def pages() -> dict[str, Page]:
    """The page, by its key."""
    page = Page(
        "Populations",
        ["two_masses metallicities population_sky", "population_density population_sigma population_table"],
        [
            Section("Metallicity", ["metallicity_cut", "magnitude_slope"]),
            simulation_section(*SIMULATED, is_folded=False),
            Section("More", ["sampler_seed"], is_folded=True),
        ],
        _applies,
        has_draft=True,
        columns="1.55fr 1fr 1fr",
        rows="1.18fr 1fr",
        tab="Mass",
        rank=4,
        answer=_answer,
        results={"populations": populations.fit, "hard_cut": populations.hard_cut, "populations_jeans": _jeans_fit},
    )
    return {"populations": page}
