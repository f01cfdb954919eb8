"""The census: the user's galaxies among the published dwarfs."""

from dataclasses import replace
from functools import partial

from astropy.table import Table as AstropyTable

from dsph_explorer.analysis.membership.estimate import Estimate
from dsph_explorer.analysis.survey.context import published_points
from dsph_explorer.analysis.survey.row import Row
from dsph_explorer.analysis.survey.table import survey_table
from dsph_explorer.models.gravity import GRAVITIES
from dsph_explorer.plots.census import census_chart, point_at
from dsph_explorer.plots.chart import Chart, Table
from dsph_explorer.state import census
from dsph_explorer.state.explorer import Explorer
from dsph_explorer.state.snapshot import Snapshot
from dsph_explorer.views.base import UPLOAD, Answer, Control, Link, Page, Section, View
from dsph_explorer.views.mass import component_applies, component_controls

# The page that a click on a galaxy turns to, which suits a catalogue of any size.
OPENED_PAGE = "discovery"
_CHOICES = ("census_quantity", "census_against")
_HEADER = ("Galaxy", "Members", "σ (km/s)", "published σ", "[Fe/H]", "M½ (10⁶ M☉)", "M/L", "log₁₀ J")


def _axes(snapshot: Snapshot, is_j: bool) -> tuple[str, str]:
    return ("log10_j", "distance_kpc") if is_j else (snapshot.census_quantity, snapshot.census_against)


def _chart(snapshot: Snapshot, is_j: bool) -> Chart:
    return census_chart(census.points(snapshot, with_fit=is_j), *_axes(snapshot, is_j))


def _open(explorer: Explorer, x: float, y: float, is_j: bool) -> None:
    # As a draft, so that a click waits for no fit.
    snapshot = replace(explorer.snapshot(), is_draft=True)
    if point := point_at(census.points(snapshot, with_fit=is_j), *_axes(snapshot, is_j), x, y):
        explorer.update(source=census.source_to_open(snapshot, point), page=OPENED_PAGE)


def _text(estimate: Estimate | None, decimals: int | None = None, scale: float = 1) -> str:
    """The value between its 68% limits, or the upper limit, with only the figures that matter."""
    if estimate is None:
        return ""
    value = (estimate.limit if estimate.is_limit else estimate.value) / scale
    places = (0 if value >= 10 else 1 if value >= 1 else 2 if value >= 0.1 else 3) if decimals is None else decimals
    if estimate.is_limit:
        return f"< {value:,.{places}f}"
    low, high = estimate.low / scale, estimate.high / scale
    return f"{value:,.{places}f} ({low:,.{places}f} to {high:,.{places}f})".replace("-", "−")


def _name(row: Row) -> str:
    return (row.galaxy.name if row.galaxy else row.file) + " (simulated)" * row.is_simulated


def _published_sigma(row: Row) -> Estimate | None:
    alike = (point for point in published_points() if row.galaxy and point.galaxy.key == row.galaxy.key)
    return next((point.estimates["sigma"] for point in alike), None)


def _table(snapshot: Snapshot) -> Table:
    rows = list(census.own_rows(snapshot, with_fit=True).values())
    names = list(map(_name, rows))
    cells = [
        (
            name + f" · {row.file}" * (names.count(name) > 1),
            f"{row.findings.n_members:,} of {row.n_stars:,}",
            _text(found["sigma"], 1),
            _text(_published_sigma(row), 1),
            _text(found.get("feh"), 2),
            _text(found.get("half_light_mass"), scale=1e6),
            _text(found.get("mass_to_light")),
            _text(found.get("log10_j"), 1),
        )
        for name, row in zip(names, rows, strict=True)
        if (found := row.findings.estimates)
    ]
    problems = [f"{_name(row)}: {row.findings.problem}" for row in rows if row.findings.problem]
    hint = ["Add catalogues at the left, several at once if you like."] * (len(census.own_sources(snapshot)) == 1)
    return Table("Your galaxies", cells, _HEADER, hint, problems)


def _answer(snapshot: Snapshot) -> Answer:
    members, galaxy = snapshot.members, snapshot.stars.galaxy
    ratio, label = members.mass_to_light, snapshot.stars.label
    if ratio is None:
        text = f"{label} has σ {'' if members.dispersion_kms.is_limit else '= '}{members.dispersion_kms:.1f} km/s."
        return Answer(f"{text} Its M/L needs a luminosity.", Link("Give one", "data"))
    if ratio.is_limit:
        return Answer(f"{label}'s dispersion is unresolved, so its M/L is only a limit: under {ratio.limit:,.0f}.")
    others = [point.estimates["mass_to_light"] for point in published_points() if point.galaxy.key != galaxy.key]
    measured = [other.value for other in others if not other.is_limit]
    darker = sum(value > ratio.value for value in measured)
    return Answer(
        f"{label} has M/L = {ratio:{',.0f' if ratio.value >= 30 else '.1f'}} within its half-light radius, where stars "
        f"alone have about 2. Of {len(measured)} published dwarfs, {darker} are darker."
    )


def _survey(snapshot: Snapshot) -> AstropyTable:
    return survey_table(list(census.own_rows(snapshot, with_fit=True).values()))


def _applies(snapshot: Snapshot) -> dict[Control, bool]:
    shown = component_applies([GRAVITIES[snapshot["mond"]]] if snapshot.census_mond else [])
    return shown | {"mond": snapshot.census_mond, "census_mass_to_light": snapshot.census_mond}


VIEWS: dict[str, View] = {
    "census_plot": View(
        partial(_chart, is_j=False),
        "Published figures are from the Local Volume Database (Pace 2025), without the Magellanic Clouds; their masses "
        "follow from σ as yours do. A triangle is an upper limit. MOND's prediction is for the stars alone, in the "
        "Milky Way's field. Click a galaxy to open your stars of it, or else a simulation of it.",
        "M½ = 3 σ² r½ / G",
        (*_CHOICES, "census_mond", "census_mass_to_light"),
        on_click=partial(_open, is_j=False),
    ),
    "census_j": View(
        partial(_chart, is_j=True),
        "How brightly annihilating dark matter would shine. Published figures are from Pace & Strigari (2019), and "
        "yours are the Posterior page's. Nearness counts for most. Click a galaxy to open it.",
        "J = ∬ ρ² dl dΩ",
        on_click=partial(_open, is_j=True),
    ),
    "census_table": View(
        _table,
        "Each catalogue that is loaded, with the members and the fit that its own pages show. The download has these "
        "figures in full, as a survey's table.",
    ),
}


def census_page() -> Page:
    """The first page of the Census tab."""
    sidebar = [
        Section("Your catalogues", [UPLOAD]),
        Section("The large plot", _CHOICES),
        Section("MOND", ["census_mond", "census_mass_to_light", "mond", *component_controls("mond")]),
    ]
    return Page(
        "All dwarfs",
        ["census_plot census_j", "census_table census_table"],
        sidebar,
        _applies,
        has_draft=True,
        columns="3fr 2fr",
        rows="2.3fr 1fr",
        tab="Census",
        answer=_answer,
        results={"census": _survey},
    )
