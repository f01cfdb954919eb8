"""Evidence of membership besides position and velocity: metallicity, proper motion, parallax and colour.

Given everyone's chance of membership, a channel gives each star's ln density as a member and as foreground. Both
are 0 for a star that was not measured, so having a measurement is no evidence. What members look like is learnt
from the *other* stars, so that no star can vouch for itself.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter

from dsph_explorer.data.catalog import Catalog
from dsph_explorer.gaussian import ln_normal
from dsph_explorer.units import KMS_PER_MASYR_KPC, Array, Indices, Mask

# This share of measurements is taken to be wild, so that no single one can overrule all the others.
WILD_SHARE = 0.02
# Fewer measured stars than this cannot teach what either population looks like.
FEWEST_MEASURED = 8
# Each population's distribution is drawn towards that of all the stars, by this many stars' worth.
POOLED_STARS = 3.0
MAGNITUDE_SMOOTHING = 0.5
# Gaia's systematic error, in mas or mas/yr; and its typical error for a faint star, where a table gives none.
ASTROMETRIC_FLOOR, TYPICAL_ASTROMETRIC_ERR = 0.03, 0.5
# Room for the members' own motions and for perspective.
INTERNAL_MOTION_KMS = 15.0
# Foreground proper motions, from those of targets that were chosen by their motion to the nearby disc's.
FOREGROUND_PM_WIDTHS_MASYR = np.array([0.1, 1.0, 3.0, 9.0, 27.0])
# The prior on the galaxy's own.
SYSTEMIC_PM_SCATTER_MASYR = 3.0
# Means and widths of the parallaxes of halo, thick disc and nearby stars.
FOREGROUND_PARALLAX_MAS = np.array([0.1, 0.5, 2.0]), np.array([0.15, 0.4, 1.5])


class LnDensities(NamedTuple):
    """Of shape (stars,)."""

    member: Array
    foreground: Array


Channel = Callable[[Array], LnDensities]


def _scatter_back(measured: Mask, member: Array, foreground: Array) -> LnDensities:
    result = np.zeros((2, len(measured)))
    result[0, measured] = np.log((1 - WILD_SHARE) * member + WILD_SHARE * foreground)
    result[1, measured] = np.log(foreground)
    return LnDensities(*result)


def robust_spread(values: Array) -> float:
    """Half the range that holds 68% of the values."""
    return float(np.ptp(np.quantile(values, [0.16, 0.84])) / 2)


def smoothed_channel(values: Array, errors: Array | None, magnitude: Array | None) -> Channel | None:
    """A quantity whose distribution has no set form, at a given magnitude if there is one.

    Parameters
    ----------
    values, errors, magnitude : ndarray, shape (stars,)
        NaN where unmeasured.

    Returns
    -------
    Channel or None
        None if too few stars are measured.
    """
    measured = np.isfinite(values) & (True if magnitude is None else np.isfinite(magnitude))
    if measured.sum() < FEWEST_MEASURED:
        return None
    if errors is not None:
        measured &= ~(errors > 2 * robust_spread(values[measured]))  # also how tables write "no measurement"
    if measured.sum() < FEWEST_MEASURED or (spread := robust_spread(values[measured])) == 0:
        return None
    width = 0.7 * spread * measured.sum() ** -0.2  # a little under Silverman's rule, as the members are narrower
    if errors is not None:
        width = max(width, float(np.median(np.nan_to_num(errors[measured]))) / 2)

    def cells(of: Array, smoothing: float, reach: float) -> Indices:
        # Two cells to a smoothing length. Far outliers share the last cell.
        steps = np.rint(2 * np.clip(of - np.median(of), -reach, reach) / smoothing).astype(np.intp)
        return steps - steps.min()

    column = cells(values[measured], width, 5 * spread)
    row = np.zeros_like(column) if magnitude is None else cells(magnitude[measured], MAGNITUDE_SMOOTHING, 6)
    shape, smoothing = (row.max() + 1, column.max() + 1), (0 if magnitude is None else 2, 2)
    own_row = 1.0 if magnitude is None else 1 / np.sqrt(8 * np.pi)  # the smoothing kernel's central value
    own_cell = own_row / np.sqrt(8 * np.pi)

    def of_others(weight: Array) -> tuple[Array, Array]:
        """The other stars' weight in each star's cell, and in its row of magnitude."""
        counts = np.bincount(row * shape[1] + column, weight, shape[0] * shape[1]).reshape(shape)
        in_cell = gaussian_filter(counts, smoothing, mode="constant")[row, column] - own_cell * weight
        in_row = gaussian_filter(counts.sum(axis=1), smoothing[0], mode="constant")[row] - own_row * weight
        return np.maximum(in_cell, 0) / own_row, np.maximum(in_row, 0) / own_row

    all_in_cell, all_in_row = of_others(np.ones(len(row)))
    pooled = (all_in_cell + 1 / shape[1]) / (all_in_row + 1)

    def channel(probability: Array) -> LnDensities:
        in_cell, in_row = of_others(probability[measured])
        member = (in_cell + POOLED_STARS * pooled) / (in_row + POOLED_STARS)
        others = (np.maximum(all_in_cell - in_cell, 0) + POOLED_STARS * pooled) / (all_in_row - in_row + POOLED_STARS)
        return _scatter_back(measured, member * 2 / width, others * 2 / width)

    return channel


def _astrometric_variance(errors: Array | None, rows: Indices) -> Array:
    given = np.full(len(rows), np.nan) if errors is None else errors[rows]
    return np.where(np.isfinite(given), given, TYPICAL_ASTROMETRIC_ERR) ** 2 + ASTROMETRIC_FLOOR**2


def _foreground_mixture(terms: Array, weight: Array) -> Array:
    """The density of fixed components, of shape (components, stars), with their shares fitted to weighted stars."""
    shares, terms = np.ones(len(terms)), terms + 1e-30
    for _ in range(4):
        shares = shares * (terms @ (weight / (shares @ terms))) + 1
    return shares @ terms / shares.sum()


class ProperMotions:
    """The channel in which members share one proper motion.

    Parameters
    ----------
    stars : Catalog
        With both components of the proper motion.
    rows : ndarray of int
        The stars in use.
    """

    def __init__(self, stars: Catalog, rows: Indices) -> None:
        motion = np.array([stars.pm_ra_masyr, stars.pm_dec_masyr])[:, rows]
        self.measured: Mask = np.isfinite(motion).all(axis=0)
        self.motion = motion[:, self.measured]
        errors = stars.pm_ra_err_masyr, stars.pm_dec_err_masyr
        internal = INTERNAL_MOTION_KMS / (KMS_PER_MASYR_KPC * stars.galaxy.distance_kpc)
        self.variance = np.array([_astrometric_variance(e, rows[self.measured]) for e in errors]) + internal**2

    def _fit(self, probability: Array) -> tuple[Array, Array, Array, Array]:
        """The systemic motion and its variance, then each star's density as a member and as foreground."""
        chance, motion, variance = probability[self.measured], self.motion, self.variance
        centre = np.quantile(motion, 0.5, axis=1, weights=1.001 - chance, method="inverted_cdf")
        widths = FOREGROUND_PM_WIDTHS_MASYR[:, None, None]
        terms = np.exp(ln_normal(motion, centre[:, None], variance + widths**2).sum(axis=1))
        foreground = _foreground_mixture(terms, 1 - chance)
        # From the median, so that a few fast interlopers cannot carry the mean away.
        start = np.quantile(motion, 0.5, axis=1, weights=chance**2 / variance[0] + 1e-9, method="inverted_cdf")
        member = np.exp(ln_normal(motion, start[:, None], 2 * variance).sum(axis=0))
        for _ in range(3):
            weight = chance * member / (member + WILD_SHARE * foreground) / variance
            precision = weight.sum(axis=1, keepdims=True) + SYSTEMIC_PM_SCATTER_MASYR**-2
            moment = (weight * motion).sum(axis=1, keepdims=True)
            others = precision - weight
            member = np.exp(ln_normal(motion, (moment - weight * motion) / others, variance + 1 / others).sum(axis=0))
        return (moment / precision).ravel(), 1 / precision.ravel(), member, foreground

    def __call__(self, probability: Array) -> LnDensities:
        return _scatter_back(self.measured, *self._fit(probability)[2:])

    def systemic_masyr(self, probability: Array) -> tuple[Array, Array]:
        """The members' mean motion in RA and Dec, and its statistical errors."""
        mean, variance, *_ = self._fit(probability)
        return mean, np.sqrt(variance)


def _parallax_channel(stars: Catalog, parallax_mas: Array, rows: Indices) -> Channel:
    measured = np.isfinite(parallax_mas[rows])
    parallax, variance = parallax_mas[rows[measured]], _astrometric_variance(stars.parallax_err_mas, rows[measured])
    member = np.exp(ln_normal(parallax, 1 / stars.galaxy.distance_kpc, variance))
    means, widths = FOREGROUND_PARALLAX_MAS
    terms = np.exp(ln_normal(parallax, means[:, None], variance + widths[:, None] ** 2))
    return lambda probability: _scatter_back(measured, member, _foreground_mixture(terms, 1 - probability[measured]))


def channels_of(stars: Catalog, rows: Indices) -> dict[str, Channel]:
    """The channels that these `rows` of a catalogue have measurements for.

    Returns
    -------
    dict
        With some of the keys "metallicity", "proper motion", "parallax" and "colour".
    """

    def column(values: Array | None) -> Array | None:
        return None if values is None or not np.isfinite(values[rows]).any() else values[rows]

    found: dict[str, Channel | None] = {}
    magnitude = column(stars.magnitude)
    if (metallicity := column(stars.metallicity)) is not None:
        against = magnitude if stars.metallicity_kind == "index" else None
        found["metallicity"] = smoothed_channel(metallicity, column(stars.metallicity_err), against)
    if column(stars.pm_ra_masyr) is not None and column(stars.pm_dec_masyr) is not None:
        motions = ProperMotions(stars, rows)
        found["proper motion"] = motions if motions.measured.any() else None
    if stars.parallax_mas is not None and column(stars.parallax_mas) is not None:
        found["parallax"] = _parallax_channel(stars, stars.parallax_mas, rows)
    if (colour := column(stars.colour)) is not None:
        found["colour"] = smoothed_channel(colour, None, magnitude)
    return {name: channel for name, channel in found.items() if channel is not None}
