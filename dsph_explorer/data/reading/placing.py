"""Which galaxy a table is of, and which of its rows lie in that galaxy's field."""

from dataclasses import replace
from typing import Any

import numpy as np

from dsph_explorer.data import sky
from dsph_explorer.data.catalog import MAX_FIELD_RADIUS_DEG
from dsph_explorer.data.galaxy import DWARFS, Galaxy, get_galaxy, velocity_peaks_kms
from dsph_explorer.data.literature import key_mentioned
from dsph_explorer.data.reading.options import ReadOptions
from dsph_explorer.errors import InputError
from dsph_explorer.units import Array, Mask

FIELD_RADIUS_DEG = 10.0
FEWEST_IN_A_GROUP = 5
# One slit mask is four times as long as it is wide, and hours taken for degrees give fifteen.
NARROWEST_FIELD = 5
RA_IN_HOURS = "RA seems to be in hours: call its column 'ra (hours)', or give units={'ra': 'hourangle'}."


def _known_galaxies_among(ra_deg: Array, dec_deg: Array) -> list[Galaxy]:
    """The dwarfs that have a group of these stars within their reach, the best covered first."""
    directions = sky.unit_vectors(ra_deg, dec_deg)
    counts = {}
    for galaxy in DWARFS.values():
        size_deg = galaxy.half_light_arcmin / 60
        # Three half-light radii, but a spectrograph's field at least, and no more of a Magellanic Cloud than its body.
        reach_deg = np.clip(3 * size_deg, 0.25, max(1, size_deg))
        closeness = directions @ sky.unit_vectors(galaxy.ra_deg, galaxy.dec_deg)
        counts[galaxy] = np.count_nonzero(closeness > np.cos(np.radians(reach_deg)))
    found = [galaxy for galaxy, count in counts.items() if count >= min(FEWEST_IN_A_GROUP, len(ra_deg))]
    return sorted(found, key=lambda galaxy: -counts[galaxy])


def require_ra_in_degrees(ra_deg: Array, dec_deg: Array) -> None:
    """Refuse a field that looks like hours: read as degrees, they squeeze it fifteen times from east to west."""
    if ra_deg.min() < 0 or ra_deg.max() >= 24 or _known_galaxies_among(ra_deg, dec_deg):
        return
    east_deg, north_deg = (ra_deg - ra_deg[0] + 12) % 24 * np.cos(np.radians(dec_deg)), dec_deg
    if NARROWEST_FIELD * east_deg.std() < north_deg.std() or _known_galaxies_among(15 * ra_deg, dec_deg):
        raise InputError(f"{RA_IN_HOURS} If it is in degrees, give units={{'ra': 'deg'}}.")


def _amended(galaxy: Galaxy, options: ReadOptions) -> Galaxy:
    """With the user's figures, which the stored sources must not be credited with."""
    galaxy = galaxy if options.distance_kpc is None else galaxy.at_distance(options.distance_kpc)
    return replace(galaxy, sources=". ".join(filter(None, [galaxy.sources, options.credit])), **options.galaxy_fields)


def given_galaxy(options: ReadOptions) -> Galaxy | None:
    """The galaxy that the user named, with any figures that they gave for it."""
    return None if options.galaxy is None else _amended(get_galaxy(options.galaxy), options)


def select_field(ra_deg: Array, dec_deg: Array, options: ReadOptions) -> tuple[Mask, list[str]]:
    """Rows in the field: those within reach of its centre, and not in a separate group across empty sky."""
    galaxy = given_galaxy(options)
    centre = (galaxy.ra_deg, galaxy.dec_deg) if galaxy else options.centre_deg
    if centre is None:  # the star nearest the median, which itself could fall between two galaxies
        nearest = np.argmin(sky.separation_deg(ra_deg, dec_deg, *sky.median_position(ra_deg, dec_deg)))
        centre = ra_deg[nearest], dec_deg[nearest]
    away = sky.separation_deg(ra_deg, dec_deg, *centre)
    # Sagittarius and the Magellanic Clouds are wider than the usual field.
    widest = np.clip(4 * galaxy.half_light_arcmin / 60 if galaxy else 0, FIELD_RADIUS_DEG, MAX_FIELD_RADIUS_DEG)
    reach = options.field_radius_deg or float(widest)
    if options.field_radius_deg is None:
        ordered = np.sort(away)
        gaps = np.flatnonzero(ordered[1:] > np.maximum(2.5 * ordered[:-1], ordered[:-1] + 1))
        gaps = gaps[(gaps >= FEWEST_IN_A_GROUP - 1) & (gaps < len(away) - FEWEST_IN_A_GROUP)]
        reach = min([reach, *(1.01 * ordered[gaps[:1]])])
    inside = away <= reach
    is_misplaced = galaxy and options.field_radius_deg is None and away.min() > 1 + galaxy.half_light_arcmin / 10
    if inside.all() and not is_misplaced:
        return inside, []
    names = ", ".join(sorted(known.name for known in _known_galaxies_among(ra_deg, dec_deg)))
    if is_misplaced or not inside.any():
        hint = f"They lie at {names}." if names else "Check the position columns and their units."
        if sky.separation_deg(15 * ra_deg, dec_deg, *centre).min() < 1:
            hint = RA_IN_HOURS
        raise InputError(f"No star lies near {galaxy.name if galaxy else 'the given centre'}. {hint}")
    if (~inside).sum() < FEWEST_IN_A_GROUP:
        return inside, []
    several = "This table holds several galaxies or fields" + (f" ({names})" if names else "")
    if galaxy is None and options.centre_deg is None and options.field_radius_deg is None:
        raise InputError(f"{several}. Name the galaxy, or give its centre.")
    return inside, [f"{several}. Only the {inside.sum():,} rows within {reach:.2g}° of the centre are used."]


def settle_galaxy(
    ra_deg: Array, dec_deg: Array, v_kms: Array, p_member: Array | None, label: str, options: ReadOptions
) -> tuple[Galaxy, list[str]]:
    """The galaxy that was named, or recognised by position, or else described by what the stars can give.

    Where two dwarfs share a field, `label`, such as the file's name, may say which is meant.
    """
    if galaxy := given_galaxy(options):
        return galaxy, []
    if options.distance_kpc is None:
        known = _known_galaxies_among(ra_deg, dec_deg)
        if not known:
            raise InputError("These stars are not in a galaxy that we know. Give its distance in kpc (distance_kpc).")
        mentioned = key_mentioned(label)
        first, *others = sorted(known, key=lambda galaxy: galaxy.key != mentioned)
        notes = [f"The stars were recognised by their position as {first.name}."]
        notes += [f"{other.name} lies in this field too. To study it, name it as the galaxy." for other in others]
        return _amended(first, options), notes
    likely = np.abs(v_kms - velocity_peaks_kms(v_kms)[0]) < 20
    likely = p_member > 0.5 if p_member is not None and (p_member > 0.5).sum() >= 3 else likely
    centre = options.centre_deg or sky.median_position(ra_deg[likely], dec_deg[likely])
    size_arcmin = 60 * float(np.median(sky.separation_deg(ra_deg[likely], dec_deg[likely], *centre)))
    estimates = {"ra_deg": centre[0], "dec_deg": centre[1], "half_light_arcmin": size_arcmin}
    estimated = tuple(name for name in estimates if name not in options.galaxy_fields)
    described: dict[str, Any] = {"name": "your galaxy"} | estimates | options.galaxy_fields
    galaxy = Galaxy(
        "custom", distance_kpc=options.distance_kpc, estimated=estimated, sources=options.credit, **described
    )
    told = [f"centre ({centre[0]:.4f}°, {centre[1]:.4f}°)"] * ("ra_deg" in estimated)
    told += [f"half-light radius ({size_arcmin:.3g}′)"] * ("half_light_arcmin" in estimated)
    note = f"Estimated from the stars, so shaped by how they were targeted: {' and '.join(told)}."
    return galaxy, [note] if told else []
