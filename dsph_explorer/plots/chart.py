"""What to draw, apart from how: one description serves the live plots, the paper figures and the report."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dsph_explorer.units import Array
from dsph_explorer.wording import power_of_ten

# After Okabe and Ito's colour-blind-safe set, and legible on both light and dark backgrounds.
BLUE, ORANGE, RED, GREEN, PINK, SKY, GREY = (
    "#1c7fc4",
    "#e69f00",
    "#d55e00",
    "#009e73",
    "#cc79a7",
    "#56b4e9",
    "#9a9fa8",
)
# Stands for the theme's text colour.
INK = "ink"


def ramp(*colours: str, steps: int = 64) -> tuple[str, ...]:
    """Colours (#rrggbb or #rrggbbaa) blended evenly."""
    stops = np.array([list(bytes.fromhex(colour[1:].ljust(8, "f"))) for colour in colours])
    blend = [np.interp(np.linspace(0, 1, steps), np.linspace(0, 1, len(colours)), channel) for channel in stops.T]
    return tuple("#" + bytes(map(round, pixel)).hex() for pixel in zip(*blend, strict=True))


DENSITY = ramp(SKY + "00", SKY + "70", SKY + "b0")
WARM = ramp(ORANGE + "00", ORANGE + "c0", RED + "e0")
SEQUENTIAL = ramp("#440154", "#3b528b", "#21918c", "#5ec962", "#fde725")
DIVERGING = ramp("#2166ac", "#92c5de", "#f0f0f0", "#f4a582", "#b2182b")

Dash = Literal["solid", "dashed", "dotted"]


@dataclass(frozen=True)
class Axis:
    """One axis of a chart.

    Attributes
    ----------
    label : str
        With its unit.
    low, high : float
        Its ends. `low` above `high` reverses it.
    log : bool
    ticks : mapping of float to str, optional
        Places and their labels, where round numbers will not do.
    """

    label: str
    low: float
    high: float
    log: bool = False
    ticks: Mapping[float, str] | None = None

    @property
    def marks(self) -> Mapping[float, str] | None:
        """`ticks`, or for a logarithmic axis round ones that do not crowd."""
        if self.ticks is not None or not self.log:
            return self.ticks
        powers = range(math.floor(math.log10(self.low)), math.ceil(math.log10(self.high)) + 1)
        decades = math.log10(self.high / self.low)
        if powers[0] > -4 and powers[-1] < 5:
            leads = (1, 2, 5) if decades < 1.5 else (1, 3) if decades < 3.1 else (1,)
            return {lead * 10.0**k: f"{lead * 10.0**k:g}" for k in powers for lead in leads}
        marks = {10.0**k: power_of_ten(k) for k in powers}
        return marks | {3 * 10.0**k: f"3×{power_of_ten(k)}" for k in powers if decades < 2}


@dataclass(frozen=True, eq=False)
class Line:
    """A curve, in which NaN lifts the pen. Like every layer, it is in the key if it has a label."""

    x: ArrayLike
    y: ArrayLike
    colour: str
    label: str = ""
    width: float = 2
    dash: Dash = "solid"


@dataclass(frozen=True, eq=False)
class Area:
    """Filled outlines, separated by NaN."""

    x: ArrayLike
    y: ArrayLike
    colour: str
    label: str = ""
    alpha: float = 0.25


@dataclass(frozen=True, eq=False)
class Points:
    """Markers. `names`, one a point, show on hovering. An inverted triangle is the mark of an upper limit."""

    x: ArrayLike
    y: ArrayLike
    colour: str
    label: str = ""
    marker: Literal["circle", "square", "diamond", "triangle", "inverted_triangle"] = "circle"
    hollow: bool = False
    size: float = 8
    names: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Stars:
    """One point a star, in the same order on every chart, so that selections link. `shade` indexes `palette`."""

    x: ArrayLike
    y: ArrayLike
    shade: NDArray
    palette: tuple[str, ...]
    ids: NDArray[np.str_]
    # What each shade means; or, for a continuous palette, its name and the two ends.
    key: tuple[str, ...]
    size: float = 3
    # Drawn only when selected, though they can always be hovered over and picked.
    is_hidden: bool = False

    @property
    def is_continuous(self) -> bool:
        """Whether the palette is a ramp, and not a few kinds."""
        return len(self.palette) > 16


@dataclass(frozen=True, eq=False)
class Image:
    """`values` has shape (y, x) and NaN where it is empty. `x` and `y` are the centres of the cells."""

    values: Array
    x: Array
    y: Array
    palette: tuple[str, ...]
    low: float
    high: float
    label: str = ""

    @property
    def extent(self) -> tuple[float, float, float, float]:
        """The outer edges of the cells: left, right, bottom and top."""
        dx, dy = (self.x[1] - self.x[0]) / 2, (self.y[1] - self.y[0]) / 2
        return self.x[0] - dx, self.x[-1] + dx, self.y[0] - dy, self.y[-1] + dy


@dataclass(frozen=True, eq=False)
class Labels:
    """Words at places in the chart."""

    x: ArrayLike
    y: ArrayLike
    text: Sequence[str]
    align: Literal["left", "center", "right"] = "center"


Layer = Line | Area | Points | Stars | Image | Labels


@dataclass(frozen=True, eq=False)
class Chart:
    """Layers are drawn in order. Their names let a live plot send only what has changed."""

    title: str
    x: Axis
    y: Axis
    layers: dict[str, Layer]
    # Whether a unit is as long on both axes.
    is_map: bool = False


@dataclass(frozen=True)
class Table:
    """Rows of text, beneath any warnings and above any remarks."""

    title: str
    rows: Sequence[Sequence[str]]
    header: Sequence[str] = ()
    remarks: Sequence[str] = ()
    warnings: Sequence[str] = ()


def strokes(*corners: tuple[ArrayLike, ArrayLike]) -> tuple[Array, Array]:
    """One path of many separate strokes, given the (x, y) of their first corners, their second, and so on."""
    columns = np.broadcast_arrays(*(np.atleast_1d(np.asarray(z, dtype=float)) for corner in corners for z in corner))
    gap = np.full(len(columns[0]), np.nan)
    return np.column_stack([*columns[::2], gap]).ravel(), np.column_stack([*columns[1::2], gap]).ravel()


def joined(paths: Sequence[ArrayLike]) -> tuple[Array, Array]:
    """One path from several of shape (points, 2)."""
    stacked = np.vstack([np.empty((0, 2)), *(np.vstack([path, [np.nan, np.nan]]) for path in paths)])
    return stacked[:, 0], stacked[:, 1]


def between(x: ArrayLike, low: ArrayLike, high: ArrayLike) -> tuple[Array, Array]:
    """The outline of a band."""
    x, low, high = np.broadcast_arrays(x, low, high)
    return np.concatenate([x, x[::-1]]), np.concatenate([low, high[::-1]])


def steps(edges: Array, heights: Array) -> tuple[Array, Array]:
    """The outline of a histogram."""
    return edges.repeat(2), np.pad(heights.repeat(2).astype(float), 1)


def circle(x: float, y: float, radius: float) -> Array:
    """The outline of a circle, of shape (points, 2)."""
    angle = np.linspace(0, 2 * np.pi, 49)
    return np.column_stack([x + radius * np.cos(angle), y + radius * np.sin(angle)])


def round_up(value: float) -> float:
    """To the next of a few round numbers a decade, so that axes seldom move."""
    decade = 10.0 ** math.floor(math.log10(max(value, 1e-30)))
    return next(step * decade for step in (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10.001) if step * decade >= value)
