"""The members' metallicities, made comparable between bright and faint stars."""

from dataclasses import dataclass

import numpy as np

from dsph_explorer.analysis.membership.joint.channels import robust_spread
from dsph_explorer.analysis.membership.result import Membership
from dsph_explorer.data.catalog import Catalog
from dsph_explorer.errors import InputError, NotApplicable
from dsph_explorer.units import Array

# With fewer, the parameters of two populations are set by their priors.
FEWEST_MEASURED = 50
# A value this many spreads from the members' is no measurement, but a table's way to write that there is none.
MOST_SPREADS = 8


class TooFewMetallicities(NotApplicable):
    """The catalogue cannot tell populations apart."""


@dataclass(frozen=True, eq=False)
class Metallicities:
    """One entry a catalogue row.

    Attributes
    ----------
    values, errors : ndarray
        [Fe/H], or the line index that the star would have at the members' median magnitude. NaN where unusable.
    centre, scale : float
        The members' mean and rms, errors included. The priors are in these units, so they suit any index.
    magnitude_slope : float or None
        What was added to an index for each magnitude that a star is fainter; None if nothing was.
    kind : {"feh", "index"}
    """

    values: Array
    errors: Array
    centre: float
    scale: float
    magnitude_slope: float | None
    kind: str

    @property
    def label(self) -> str:
        """The quantity's name, for an axis or a table."""
        return "[Fe/H]" if self.kind == "feh" else "line index"


def require_metallicities(stars: Catalog) -> None:
    """Refuse a catalogue with too few metallicities, before any work is spent on its members."""
    count = 0 if stars.metallicity is None else int(np.isfinite(stars.metallicity).sum())
    if count == 0:
        raise TooFewMetallicities(
            f"{stars.label} has no metallicities, and populations are told apart by them. Give a column of [Fe/H], or "
            f"of a line index with the stars' magnitudes, for at least {FEWEST_MEASURED} members; a few hundred are "
            'better. If the file has one under another name, read it with columns={"metallicity": NAME}.'
        )
    _require_enough(stars, count, "stars have a metallicity")


def _require_enough(stars: Catalog, count: int, which: str) -> None:
    if count < FEWEST_MEASURED:
        raise TooFewMetallicities(
            f"In {stars.label} only {count} {which}. Two populations need at least {FEWEST_MEASURED} members with "
            "[Fe/H], or with a line index and a magnitude; a few hundred are better."
        )


def usable_metallicities(members: Membership, magnitude_slope: float | None) -> Metallicities:
    """The metallicities that the joint model trusts, with an index corrected for magnitude.

    Parameters
    ----------
    members : Membership
        By the joint model.
    magnitude_slope : float or None
        With None, an index's slope is fitted to the members. An index without magnitudes is taken as corrected.

    Returns
    -------
    Metallicities

    Raises
    ------
    TooFewMetallicities
    """
    stars, probability = members.stars, members.probability
    assert members.joint
    assert stars.metallicity is not None
    is_usable = np.isfinite(members.joint.foreground_metallicity)
    if (seen := stars.metallicity[is_usable & (probability > 0.5)]).size:
        is_usable &= np.abs(stars.metallicity - np.median(seen)) <= MOST_SPREADS * robust_spread(seen)
    _require_enough(stars, int((probability[is_usable] > 0.5).sum()), "members have a usable metallicity")
    values = np.where(is_usable, stars.metallicity, np.nan)
    errors = np.zeros(len(stars)) if stars.metallicity_err is None else np.abs(stars.metallicity_err)
    given = errors[is_usable & np.isfinite(errors)]
    errors = np.where(np.isfinite(errors), errors, np.median(given) if len(given) else 0.0)
    is_member = is_usable & (probability > 0.5)

    has_magnitudes = stars.magnitude is not None and np.isfinite(stars.magnitude[is_member]).all()
    if stars.metallicity_kind == "index" and stars.magnitude is not None and has_magnitudes:
        fainter = stars.magnitude - np.median(stars.magnitude[is_member])
        if magnitude_slope is None:
            radius = stars.radius_pc / stars.galaxy.half_light_pc
            magnitude_slope = -_slope(*(column[is_member] for column in (fainter, radius, values, errors)))
        values = values + magnitude_slope * fainter
    elif magnitude_slope is not None:
        raise InputError(
            "magnitude_slope corrects a line index by the stars' magnitudes; these stars lack one of them."
        )
    centre, scale = float(values[is_member].mean()), float(values[is_member].std())
    return Metallicities(values, errors, centre, scale, magnitude_slope, stars.metallicity_kind)


def _slope(magnitude: Array, radius: Array, index: Array, errors: Array) -> float:
    """The index's trend with magnitude at a fixed radius, by weighted least squares.

    Surveys often go deeper at the centre, where the stars are richer. That must not pass for a trend with magnitude.
    """
    intrinsic = max(index.var() - np.mean(errors**2), 0.1 * index.var())
    root_weight = (intrinsic + errors**2) ** -0.5
    design = np.column_stack([magnitude, np.ones(len(index)), np.arcsinh(radius)])
    return float(np.linalg.lstsq(design * root_weight[:, None], index * root_weight)[0][0])
