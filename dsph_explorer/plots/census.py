"""The user's galaxies among the published dwarfs."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from dsph_explorer.analysis.survey.context import CensusPoint, Kind
from dsph_explorer.plots.chart import BLUE, GREEN, GREY, ORANGE, Axis, Chart, Layer, Line, Points, strokes
from dsph_explorer.plots.labelling import labels_beside
from dsph_explorer.units import Array, Mask

# Each holds every published dwarf. It widens for a galaxy beyond it.
AXES = {
    "sigma": Axis("σ (km/s)", 0.1, 50, log=True),
    "half_light_mass": Axis("Half-light mass (M☉)", 1e2, 3e9, log=True),
    "mass_to_light": Axis("Dynamical M/L (M☉/L☉)", 1, 1e5, log=True),
    "log10_j": Axis("J within 0.5° (GeV²/cm⁵)", 1e16, 1e22, log=True),
    "luminosity_lsun": Axis("Luminosity (L☉)", 50, 1e8, log=True),
    "half_light_pc": Axis("Half-light radius (pc)", 8, 5000, log=True),
    "distance_kpc": Axis("Distance (kpc)", 15, 500, log=True),
}
NAMES = {
    "sigma": "σ",
    "half_light_mass": "Half-light mass",
    "mass_to_light": "M/L",
    "log10_j": "J",
    "luminosity_lsun": "luminosity",
    "half_light_pc": "size",
    "distance_kpc": "distance",
}
COLOURS: dict[Kind, str] = {"published": GREY, "measured": BLUE, "simulated": ORANGE}
# More names than this would hide the points; the rest show on hovering.
MOST_NAMES = 8
# How near a click must be to a point, as a share of the frame.
CLICK_REACH = 0.04


class Placed(NamedTuple):
    """The points that have both quantities, and where they lie. An upper limit lies at its limit."""

    points: list[CensusPoint]
    x: Array
    y: Array
    low: Array
    high: Array
    is_limit: Mask


def _place(points: Sequence[CensusPoint], quantity: str, against: str) -> Placed:
    shown = [point for point in points if quantity in point.estimates and getattr(point.galaxy, against)]
    estimates = [point.estimates[quantity] for point in shown]
    figures = np.reshape([3 * [e.limit] if e.is_limit else [e.value, e.low, e.high] for e in estimates], (-1, 3))
    y, low, high = (10**figures if quantity == "log10_j" else figures).T
    x = np.array([getattr(point.galaxy, against) for point in shown], dtype=float)
    return Placed(shown, x, y, low, high, np.array([estimate.is_limit for estimate in estimates], dtype=bool))


def _widened(name: str, values: Array) -> Axis:
    axis, values = AXES[name], values[np.isfinite(values) & (values > 0)]
    margin = (axis.high / axis.low) ** CLICK_REACH
    low, high = min(axis.low, values.min(initial=np.inf) / margin), max(axis.high, margin * values.max(initial=0))
    return Axis(axis.label, low, high, log=True)


def _of_kind(points: Sequence[CensusPoint], *kinds: Kind) -> list[CensusPoint]:
    return [point for point in points if point.kind in kinds]


def _hover_names(placed: Placed, chosen: Mask) -> list[str]:
    return [f"{placed.points[row].galaxy.name} ({placed.points[row].kind})" for row in np.flatnonzero(chosen)]


def census_chart(points: Sequence[CensusPoint], quantity: str, against: str) -> Chart:
    """One quantity against another.

    Parameters
    ----------
    points : sequence of CensusPoint
        The first of the user's own are named on the plot.
    quantity : {"sigma", "half_light_mass", "mass_to_light", "log10_j"}
    against : {"luminosity_lsun", "half_light_pc", "distance_kpc"}
    """
    everything, layers = _place(points, quantity, against), dict[str, Layer]()
    x_axis, y_axis = _widened(against, everything.x), _widened(quantity, everything.y)
    users = _place(_of_kind(points, "measured", "simulated"), quantity, against)
    predicted = _place(_of_kind(points, "predicted"), quantity, against)
    if predicted.points:
        names = [f"{point.galaxy.name} (MOND)" for point in predicted.points]
        layers["mond"] = Points(predicted.x, predicted.y, GREEN, "MOND's prediction", "diamond", True, 6, names)
        # A thread from each of the user's galaxies down to its own prediction.
        at = {point.galaxy: y for point, y in zip(predicted.points, predicted.y, strict=True)}
        ends = [at.get(point.galaxy, np.nan) for point in users.points]
        layers["to mond"] = Line(*strokes((users.x, users.y), (users.x, ends)), GREEN, width=1, dash="dotted")
    users_size = 10 if len(users.points) <= MOST_NAMES else 7
    for kind, colour in COLOURS.items():
        placed, size = _place(_of_kind(points, kind), quantity, against), 6 if kind == "published" else users_size
        bars = strokes((placed.x, np.maximum(placed.low, y_axis.low)), (placed.x, np.minimum(placed.high, y_axis.high)))
        layers[f"{kind} bars"] = Line(*bars, colour, width=1 if kind == "published" else 1.5)
        found, limits = ~placed.is_limit, placed.is_limit
        marker: Literal["square", "circle"] = "square" if kind == "simulated" else "circle"
        names = _hover_names(placed, found)
        label = kind * bool(found.any())
        layers[kind] = Points(placed.x[found], placed.y[found], colour, label, marker, False, size, names)
        # The published limits explain the mark; another kind needs its own entry only if it has nothing else.
        label = ("upper limit" if kind == "published" else f"{kind} limit" * (not found.any())) * bool(limits.any())
        layers[f"{kind} limits"] = Points(
            placed.x[limits],
            placed.y[limits],
            colour,
            label,
            "inverted_triangle",
            False,
            size + 3,
            _hover_names(placed, limits),
        )
    named = slice(MOST_NAMES if len(users.points) <= MOST_NAMES else 1)
    texts = [point.galaxy.name for point in users.points[named]]
    layers["names"] = labels_beside(users.x[named], users.y[named], texts, x_axis, y_axis, layers)
    return Chart(f"{NAMES[quantity]} against {NAMES[against]}", x_axis, y_axis, layers)


def point_at(points: Sequence[CensusPoint], quantity: str, against: str, x: float, y: float) -> CensusPoint | None:
    """The point of `census_chart` that a click at (x, y) means, if one is near."""
    placed = _place(points, quantity, against)
    if not placed.points or min(x, y) <= 0:
        return None
    x_axis, y_axis = _widened(against, placed.x), _widened(quantity, placed.y)
    across = np.log(placed.x / x) / np.log(x_axis.high / x_axis.low)
    distance = np.hypot(across, np.log(placed.y / y) / np.log(y_axis.high / y_axis.low))
    return placed.points[np.argmin(distance)] if distance.min() < CLICK_REACH else None
