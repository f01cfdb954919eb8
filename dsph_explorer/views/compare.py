"""The comparison of five galaxies in Serra et al., and with it the pages of the Census tab."""

from dsph_explorer.plots import compare as plots
from dsph_explorer.plots.chart import Chart, Table
from dsph_explorer.state import compare, mass
from dsph_explorer.state.membership import front_page
from dsph_explorer.state.snapshot import Snapshot
from dsph_explorer.views.base import Page, Section, View
from dsph_explorer.views.census import VIEWS as CENSUS_VIEWS
from dsph_explorer.views.census import census_page
from dsph_explorer.views.mass import applies, component_controls
from dsph_explorer.wording import mass_text


def _census_table(snapshot: Snapshot) -> Table:
    weighings, failures = compare.weighings(snapshot)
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


def _spread(snapshot: Snapshot) -> Chart:
    return plots.star_mass_spread(
        snapshot.extent, [mass.best_fit(each, mass.kinds(snapshot)[-1]) for each in compare.star_mass_spread(snapshot)]
    )


VIEWS = CENSUS_VIEWS | {
    "m300": View(
        lambda snapshot: plots.against_luminosity(compare.weighings(snapshot)[0], is_mond=False),
        "Galaxies a hundred times apart in light hold about the same dark mass within 300 pc. "
        '"Before cleaning" is the same fit to the joint model\'s members.',
        "M300 = M_halo(< 300 pc)",
        ("star_mass_msun", "as_published"),
    ),
    "mond_ml": View(
        lambda snapshot: plots.against_luminosity(compare.weighings(snapshot)[0], is_mond=True),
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


def _answer(snapshot: Snapshot) -> str:
    weighings = [each for each in compare.weighings(snapshot)[0] if each.luminosity_lsun]
    if len(weighings) < 2:
        return "Too few of these galaxies could be fitted for a comparison."
    masses = [each.cleaned.m300_msun.value for each in weighings]
    light = [each.luminosity_lsun or 0 for each in weighings]
    count = sum(each.is_simulated for each in weighings)
    simulated = f" ({count} simulated)" if count else ""
    return (
        f"These {len(weighings)} galaxies{simulated} differ {max(light) / min(light):,.0f} "
        f"times in light, and {max(masses) / min(masses):.1f} times in the dark mass within 300 pc: from "
        f"{mass_text(min(masses))} to {mass_text(max(masses))}."
    )


def pages() -> dict[str, Page]:
    """The census, and the paper's comparison."""
    sidebar = [
        Section("Members", ["star_mass_msun", "method", "as_published"]),
        Section("Models", ["halo", "mond", "chi2_of"]),
        Section("Held in the fits", ["tracer", *component_controls("tracer", "halo", "mond")], is_folded=True),
    ]
    paper = Page(
        "The paper's five",
        ["m300 m300 m300 mond_ml mond_ml mond_ml", "census census spread spread chi2_surface chi2_surface"],
        sidebar,
        lambda snapshot: applies(front_page(snapshot), only_held=True),
        has_draft=True,
        tab="Census",
        rank=1,
        answer=_answer,
    )
    return {"compare": census_page(), "paper_census": paper}
