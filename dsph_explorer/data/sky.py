"""Between the sphere and the plane that touches it at a galaxy's centre."""

import numpy as np

from dsph_explorer.units import Array


def to_tangent_plane(ra_deg: Array, dec_deg: Array, ra0_deg: float, dec0_deg: float) -> tuple[Array, Array]:
    """Gnomonic offsets east and north of (ra0, dec0), in radians."""
    along, dec, dec0 = np.radians(ra_deg - ra0_deg), np.radians(dec_deg), np.radians(dec0_deg)
    sin_dec, cos_dec = np.sin(dec), np.cos(dec)
    towards = cos_dec * np.cos(along)
    depth = np.sin(dec0) * sin_dec + np.cos(dec0) * towards
    return cos_dec * np.sin(along) / depth, (np.cos(dec0) * sin_dec - np.sin(dec0) * towards) / depth


def from_tangent_plane(east: Array, north: Array, ra0_deg: float, dec0_deg: float) -> tuple[Array, Array]:
    """RA and Dec in degrees of gnomonic offsets in radians."""
    dec0 = np.radians(dec0_deg)
    towards = np.cos(dec0) - north * np.sin(dec0)
    ra_deg = (ra0_deg + np.degrees(np.arctan2(east, towards))) % 360
    return ra_deg, np.degrees(np.arctan2(np.sin(dec0) + north * np.cos(dec0), np.hypot(east, towards)))


def unit_vectors(ra_deg: Array | float, dec_deg: Array | float) -> Array:
    """Directions, with x, y and z along the last axis."""
    ra, dec = np.radians(ra_deg), np.radians(dec_deg)
    return np.stack([np.cos(dec) * np.cos(ra), np.cos(dec) * np.sin(ra), np.sin(dec)], axis=-1)


def separation_deg(ra_deg: Array, dec_deg: Array, ra0_deg: float, dec0_deg: float) -> Array:
    """Each position's angle from (ra0, dec0), by the chord, which keeps small angles exact."""
    chord = np.linalg.norm(unit_vectors(ra_deg, dec_deg) - unit_vectors(ra0_deg, dec0_deg), axis=-1)
    return np.degrees(2 * np.arcsin(np.minimum(chord / 2, 1)))


def median_position(ra_deg: Array, dec_deg: Array) -> tuple[float, float]:
    """The median direction, which is sound across RA 0 and at the poles."""
    x, y, z = np.median(unit_vectors(ra_deg, dec_deg), axis=0)
    return float(np.degrees(np.arctan2(y, x)) % 360), float(np.degrees(np.arctan2(z, np.hypot(x, y))))


def to_major_axis(east: Array, north: Array, position_angle_deg: float) -> tuple[Array, Array]:
    """Offsets along the major and minor axes."""
    sin, cos = np.sin(np.radians(position_angle_deg)), np.cos(np.radians(position_angle_deg))
    return east * sin + north * cos, north * sin - east * cos


def from_major_axis(major: Array, minor: Array, position_angle_deg: float) -> tuple[Array, Array]:
    """Offsets east and north."""
    return to_major_axis(major, minor, 180 - position_angle_deg)
