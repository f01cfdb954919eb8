"""Axis limits that depend on the catalogue alone, so that axes hold still while sliders move."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dsph_explorer.analysis.membership.field import WINDOW_KMS, prepare_field
from dsph_explorer.data.catalog import Catalog
from dsph_explorer.plots.chart import Axis, round_up
from dsph_explorer.units import Array, Indices

# More would only hide each other, and slow the sliders.
MOST_STARS_SHOWN = 4000


@dataclass(frozen=True, eq=False)
class Extent:
    """What the plots of one catalogue share.

    Attributes
    ----------
    stars : Catalog
    shown, ids : ndarray
        The rows that are drawn, and their IDs: a fixed random subset of a large catalogue. Every row is analysed.
    field_pc, galaxy_pc : float
        Round radii that hold nearly all the stars, and 95% of those at the galaxy's velocity.
    peak_kms, width_kms : float
        Of the velocity peak.
    """

    stars: Catalog
    shown: Indices
    ids: NDArray[np.str_]
    field_pc: float
    galaxy_pc: float
    peak_kms: float
    width_kms: float

    @classmethod
    def of(cls, stars: Catalog, v_guess_kms: float | None = None) -> "Extent":
        """The extent about the velocity peak that stands out most, or about `v_guess_kms`."""
        field = prepare_field(stars, np.arange(len(stars)), WINDOW_KMS, v_guess_kms)
        shown = np.sort(np.random.default_rng(0).permutation(len(stars))[:MOST_STARS_SHOWN])
        near = stars.radius_pc[
            np.abs(stars.v_kms - field.peak_kms)
            <= max(2 * field.peak_width_kms, np.abs(stars.v_kms - field.peak_kms).min())
        ]
        field_pc, galaxy_pc = np.quantile(stars.radius_pc, 0.998), np.quantile(near, 0.95)
        return cls(
            stars,
            shown,
            stars.ids[shown],
            round_up(field_pc),
            round_up(galaxy_pc),
            field.peak_kms,
            field.peak_width_kms,
        )

    def titled(self, what: str) -> str:
        """A plot's title, with the galaxy's name."""
        return f"{what} · {self.stars.label}"

    @property
    def thinned(self) -> str:
        """For a title: how many stars are drawn, if not all."""
        return f" ({len(self.shown):,} of {len(self.stars):,} drawn)" if len(self.shown) < len(self.stars) else ""

    @property
    def star_size(self) -> float:
        """A star's marker in pixels: larger where there are few."""
        return 3 if len(self.shown) > 500 else 5

    @property
    def radius_axis(self) -> Axis:
        """Projected radius, across the galaxy."""
        return Axis("Projected radius R (pc)", 0, self.galaxy_pc)

    @property
    def sigma_axis(self) -> Axis:
        """Dispersion, from zero."""
        return Axis("σ (km/s)", 0, round_up(1.7 * self.width_kms))

    @property
    def velocity_axis(self) -> Axis:
        """Velocity, about the peak."""
        half = round_up(5.5 * self.width_kms)
        return Axis("Velocity (km/s)", round(self.peak_kms) - half, round(self.peak_kms) + half)

    @property
    def curve_radii_pc(self) -> Array:
        """Where a model's profile is drawn."""
        return self.galaxy_pc * np.linspace(0.06, 1, 64) ** 2

    @property
    def mass_radii_pc(self) -> Array:
        """Where a mass profile is drawn, evenly in the log."""
        return np.geomspace(self.galaxy_pc / 40, 1.5 * self.galaxy_pc, 40)
