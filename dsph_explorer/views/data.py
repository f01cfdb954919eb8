"""The Data page's account of the stars in use."""

from dsph_explorer.plots.chart import Table
from dsph_explorer.state.snapshot import Snapshot
from dsph_explorer.views.base import Page, View

PREVIEW_ROWS, MOST_DROPPED_LISTED = 8, 200


def _about(snapshot: Snapshot) -> Table:
    stars, galaxy = snapshot.stars, snapshot.stars.galaxy
    light = f"{galaxy.luminosity_lsun:.3g} L☉" if galaxy.luminosity_lsun else "unknown"
    rows = [
        *(row for row in stars.summary() if row[0] != "note"),
        ("centre", f"RA {galaxy.ra_deg:.4f}°, Dec {galaxy.dec_deg:.4f}°"),
        ("half-light radius", f"{galaxy.half_light_arcmin:.3g}′; {galaxy.half_light_pc:.0f} pc circularised"),
        ("luminosity", light),
        *([("galaxy's figures", galaxy.sources)] if galaxy.sources else []),
    ]
    return Table(stars.title(), rows, warnings=stars.notes)


def _preview(snapshot: Snapshot) -> Table:
    stars = snapshot.stars
    columns = {"ID": (stars.ids, ""), "RA (°)": (stars.ra_deg, ".5f"), "Dec (°)": (stars.dec_deg, ".5f")}
    columns |= {"v (km/s)": (stars.v_kms, ".2f"), "error": (stars.v_err_kms, ".2f")}
    for name, values, spec in (
        ("member", stars.p_member, ".2f"),
        ("metallicity", stars.metallicity, ".2f"),
        ("spectra", stars.n_spectra, "d"),
    ):
        columns |= {} if values is None else {name: (values, spec)}
    frame = "Velocities stay in the frame that they came in. Removing a proper motion takes them to be heliocentric."
    rows = [
        [format(values[row], spec) for values, spec in columns.values()] for row in range(min(PREVIEW_ROWS, len(stars)))
    ]
    return Table(f"The first stars, as read · {stars.label}", rows, list(columns), [frame])


def _dropped(snapshot: Snapshot) -> Table:
    dropped = snapshot.stars.provenance.dropped if snapshot.stars.provenance else ()
    more = [f"The download lists all {len(dropped):,}."] if len(dropped) > MOST_DROPPED_LISTED else []
    return Table("Dropped rows", dropped[:MOST_DROPPED_LISTED], remarks=more if dropped else ["None."])


VIEWS = {
    "catalogue": View(_about, "Where the stars came from, and everything that was decided in reading them."),
    "preview": View(_preview, "Check these against your file."),
    "dropped": View(_dropped, "Each row that could not be used, with the reason."),
}
PAGES = {
    "data": Page("Data", ["reader catalogue catalogue", "reader preview dropped"], [], columns="2.15fr 1.45fr 0.7fr")
}


def pages() -> dict[str, Page]:
    return PAGES
