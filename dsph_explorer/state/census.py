"""The galaxies of a snapshot's census: the user's, the published, and MOND's predictions for both."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from dsph_explorer.analysis.survey.context import CensusPoint, mond_prediction, published_points
from dsph_explorer.analysis.survey.row import Findings, Row
from dsph_explorer.data.download import cache_path
from dsph_explorer.data.galaxy import GALAXIES, Galaxy
from dsph_explorer.errors import InputError
from dsph_explorer.models.gravity import GRAVITIES
from dsph_explorer.progress import OnProgress, Progress
from dsph_explorer.state import membership, posterior, sources
from dsph_explorer.state.mass import held_values
from dsph_explorer.state.snapshot import Snapshot


def own_sources(snapshot: Snapshot) -> list[str]:
    """The stars in view, every catalogue that was loaded, and those that have been fetched."""
    fetched = [f"real:{key}" for key in GALAXIES if cache_path(key).exists()]
    found = dict.fromkeys([snapshot.source, *snapshot.catalogs, *fetched])
    return [source for source in found if sources.is_at_hand(snapshot.of_source(source))]


def _findings(snapshot: Snapshot, with_fit: bool, may_compute: bool) -> Findings | None:
    """What the other pages report of these stars. None if that would have to be computed, and may not be."""
    if not (may_compute or snapshot.has_result(membership.spec(snapshot), snapshot.stars)):
        return None
    try:
        members = snapshot.members
    except InputError as error:
        return Findings(problem=str(error))
    try:
        spec = posterior.spec(snapshot) if with_fit else None
        is_wanted = spec is not None and (not snapshot.is_draft or snapshot.has_result(spec, members))
        fit: Any = snapshot.result(spec, members) if spec and is_wanted else None
    except InputError as error:
        return replace(snapshot.cached(Findings.of, members), notes=(f"No Jeans fit: {error}",))
    return snapshot.cached(Findings.of, members, fit)


def _report_as(text: str, listener: OnProgress, _: Progress) -> None:
    listener(Progress(text))


def own_rows(snapshot: Snapshot, with_fit: bool) -> dict[str, Row]:
    """The user's galaxies by source, each with its own choices.

    Parameters
    ----------
    snapshot : Snapshot
        A draft computes only the members of the galaxy in view, and takes whatever else is at hand.
    with_fit : bool
        Whether to add the Jeans fits, which give J and take ten times as long.
    """
    return snapshot.once(_own_rows, with_fit)


def _own_rows(snapshot: Snapshot, with_fit: bool) -> dict[str, Row]:
    rows, chosen = {}, own_sources(snapshot)
    for number, source in enumerate(chosen):
        snapshot.check_current()
        other = snapshot.of_source(source)
        text = f"Weighing {other.stars.label}" + f", galaxy {number + 1} of {len(chosen)}" * (len(chosen) > 1)
        other = replace(other, on_progress=partial(_report_as, text, snapshot.on_progress))
        findings = _findings(other, with_fit, may_compute=not snapshot.is_draft or source == snapshot.source)
        if findings is not None:
            rows[source] = Row.of(other.stars.source or "from Python", other.stars, findings)
    return rows


def _predictions(
    galaxies: Sequence[Galaxy], law: Any, held: tuple[tuple[str, float], ...], mass_to_light: float
) -> list[CensusPoint]:
    values = {name.partition(".")[2]: value for name, value in held}
    return [
        mond_prediction(galaxy, law.at_start(galactocentric_kpc=galaxy.galactocentric_kpc, **values), mass_to_light)
        for galaxy in galaxies
    ]


def points(snapshot: Snapshot, with_fit: bool) -> list[CensusPoint]:
    """The user's galaxies, the one in view first; then the published dwarfs; then, if asked for, MOND's."""
    found = [
        CensusPoint(row.galaxy, "simulated" if row.is_simulated else "measured", row.findings.estimates, source)
        for source, row in own_rows(snapshot, with_fit).items()
        if row.galaxy
    ]
    found += published_points()
    if snapshot.census_mond and not with_fit:
        law, galaxies = GRAVITIES[snapshot["mond"]], tuple(dict.fromkeys(point.galaxy for point in found))
        held = tuple(held_values(snapshot, law).items())
        found += snapshot.cached(_predictions, galaxies, law, held, snapshot.census_mass_to_light)
    return found


def source_to_open(snapshot: Snapshot, point: CensusPoint) -> str:
    """The stars behind a point: its own, or else any at hand of that galaxy, or else a simulation of it."""
    alike = (each for each in own_sources(snapshot) if snapshot.of_source(each).stars.galaxy.key == point.galaxy.key)
    return point.source or next(alike, f"sim:{point.galaxy.key}")
