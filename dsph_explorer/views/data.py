"""The Data page's account of the stars in use."""

import numpy as np

from dsph_explorer.data.galaxy import Galaxy
from dsph_explorer.data.literature import Measured
from dsph_explorer.plots.chart import Table
from dsph_explorer.state.snapshot import Snapshot
from dsph_explorer.views.base import Answer, Link, Page, View
from dsph_explorer.wording import scientific_text

PREVIEW_ROWS, MOST_DROPPED_LISTED = 50, 200
# A smaller catalogue seldom has the 100 members that firm caustics need, so its link leads to the joint model.
FEWEST_FOR_CAUSTICS = 300


def _figure_text(figure: Measured) -> str:
    if figure.is_limit:
        return f"< {figure.value:g}"
    errors = f" ± {figure.plus:g}" if figure.plus == figure.minus else f" +{figure.plus:g} −{figure.minus:g}"
    return f"{figure.value:g}{errors if figure.plus else ''}".replace("-", "−")


def _published_text(galaxy: Galaxy) -> str:
    if (known := galaxy.published) is None:
        return ""
    figures = {"v {} km/s": known.v_sys_kms, "σ {} km/s": known.sigma_kms, "[Fe/H] {}": known.feh}
    return "; ".join(form.format(_figure_text(figure)) for form, figure in figures.items() if figure)


def _about(snapshot: Snapshot) -> Table:
    stars, galaxy = snapshot.stars, snapshot.stars.galaxy
    rows = [
        *(row for row in stars.summary() if row[0] != "note"),
        ("centre", f"RA {galaxy.ra_deg:.4f}°, Dec {galaxy.dec_deg:.4f}°"),
        ("half-light radius", f"{galaxy.half_light_arcmin:.3g}′; {galaxy.half_light_pc:.0f} pc circularised"),
        ("luminosity", scientific_text(galaxy.luminosity_lsun, unit="L☉") if galaxy.luminosity_lsun else "unknown"),
        ("published", _published_text(galaxy)),
        ("galaxy's figures", galaxy.sources),
    ]
    return Table(stars.title(), [row for row in rows if row[1]], warnings=stars.notes)


def _preview(snapshot: Snapshot) -> Table:
    stars = snapshot.stars
    columns = {
        "ID": (stars.ids, ""),
        "RA (°)": (stars.ra_deg, ".5f"),
        "Dec (°)": (stars.dec_deg, ".5f"),
        "v (km/s)": (stars.v_kms, ".2f"),
        "error": (stars.v_err_kms, ".2f"),
        "member": (stars.p_member, ".2f"),
        "[Fe/H]" if stars.metallicity_kind == "feh" else "line index": (stars.metallicity, ".2f"),
        "spectra": (None if stars.spectra is None else np.bincount(stars.spectra.star, minlength=len(stars)), "d"),
    }
    cells = {
        name: [format(value, spec) if value == value else "" for value in values[:PREVIEW_ROWS].tolist()]
        for name, (values, spec) in columns.items()
        if values is not None
    }
    return Table(f"The first stars, as read · {stars.label}", list(zip(*cells.values(), strict=True)), list(cells))


def _dropped_rows(snapshot: Snapshot) -> tuple[tuple[str, str], ...]:
    return snapshot.stars.provenance.dropped if snapshot.stars.provenance else ()


def _dropped(snapshot: Snapshot) -> Table:
    dropped = _dropped_rows(snapshot)
    more = [f"The download lists all {len(dropped):,}."] if len(dropped) > MOST_DROPPED_LISTED else []
    return Table("Dropped rows", dropped[:MOST_DROPPED_LISTED], remarks=more if dropped else ["None."])


def _answer(snapshot: Snapshot) -> Answer:
    stars, dropped = snapshot.stars, len(_dropped_rows(snapshot))
    extras = {
        "repeat spectra": stars.spectra is not None and len(stars.spectra) > len(stars),
        "[Fe/H]" if stars.metallicity_kind == "feh" else "a line index": stars.metallicity is not None,
        "proper motions": stars.pm_ra_masyr is not None,
        "parallaxes": stars.parallax_mas is not None,
        "colours": stars.colour is not None,
    }
    *most, last = ["velocities", *(name for name, is_there in extras.items() if is_there)]
    text = f"{len(stars):,} stars in the field of {stars.label}, with {', '.join(most)}{' and ' * bool(most)}{last}"
    text += f"; {dropped:,} of the file's rows could not be used." if dropped else "."
    return Answer(text, Link("Find the members", "membership" if len(stars) >= FEWEST_FOR_CAUSTICS else "discovery"))


VIEWS = {
    "catalogue": View(_about, "Where the stars came from, and everything that was decided in reading them."),
    "preview": View(
        _preview,
        "Check these against your file. Velocities stay in the frame that they came in; removing a proper motion "
        "takes them to be heliocentric.",
    ),
    "dropped": View(_dropped, "Each row that could not be used, with the reason."),
}


def pages() -> dict[str, Page]:
    """The Data page. Its card "reader" is the dashboard's form."""
    grid = ["reader catalogue catalogue", "reader preview dropped"]
    return {"data": Page("Data", grid, [], columns="2fr 1.7fr 0.7fr", tab="Data", answer=_answer)}
