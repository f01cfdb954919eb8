"""Charts as vector figures for a journal, one column wide.

The margins are worked out here from the lengths of the labels. Matplotlib's own layout draws a figure twice and
measures every tick many times, which took three quarters of the time of a download.
"""

import io
import threading
from collections.abc import Mapping
from textwrap import wrap
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from dsph_explorer.plots.chart import INK, Area, Axis, Chart, Image, Labels, Layer, Line, Points, Stars

MARKERS = {"circle": "o", "square": "s", "diamond": "D", "triangle": "^", "inverted_triangle": "v"}
COLUMN_INCHES, PAGE_INCHES = 3.5, 7.2
LABEL_PT, TICK_PT, KEY_PT = 8, 7, 6.5
# The mean width of a character of DejaVu Sans, and the height of a line, in units of the font's size.
CHARACTER_EM, DIGIT_EM, LINE_EM = 0.56, 0.66, 1.4
# Round the whole, and at the right, where half of the last tick's label hangs over.
EDGE_INCHES, RIGHT_INCHES = 0.06, 0.2
# A colour scale's bar with its label, and a legend's symbol with its gaps.
SCALE_INCHES, SYMBOL_INCHES = 0.36, 0.36

# Matplotlib's fonts are not safe for threads.
_DRAWING = threading.Lock()


class _Scale(NamedTuple):
    """What a continuous palette means."""

    palette: tuple[str, ...]
    label: str
    low: str
    high: str


def _plain(text: str) -> str:
    """Between dollar signs Matplotlib would read a user's text as mathematics."""
    return text.replace("$", r"\$")


def _inches(size_pt: float, ems: float) -> float:
    return size_pt * ems / 72


def _draw(axes: Axes, layer: Layer, order: int) -> None:
    colour, label = getattr(layer, "colour", INK).replace(INK, "black"), _plain(getattr(layer, "label", "").strip())
    x, y = np.atleast_1d(layer.x), np.atleast_1d(layer.y)
    looks: dict[str, Any]
    match layer:
        case Line():
            axes.plot(x, y, color=colour, linewidth=0.6 * layer.width, linestyle=layer.dash, label=label, zorder=order)
        case Area():
            axes.fill(x, y, color=colour, alpha=layer.alpha, linewidth=0, label=label, zorder=order)
        case Points():
            face = "white" if layer.hollow else colour
            axes.plot(x, y, MARKERS[layer.marker], color=colour, mfc=face, ms=layer.size / 2, label=label, zorder=order)
        case Labels():
            for at_x, at_y, text in zip(x, y, layer.text, strict=True):
                axes.text(at_x, at_y, _plain(text), ha=layer.align, va="center", fontsize=6, zorder=order, clip_on=True)
        case Image():
            looks = {"vmin": layer.low, "vmax": layer.high, "origin": "lower", "aspect": "auto", "zorder": order}
            axes.imshow(layer.values, ListedColormap(list(layer.palette)), extent=layer.extent, **looks)
        case Stars() if not layer.is_hidden:
            for shade in np.unique(layer.shade).astype(int).tolist():
                name = "" if layer.is_continuous or shade >= len(layer.key) else _plain(layer.key[shade].strip())
                looks = {"color": layer.palette[shade], "mew": 0, "ms": layer.size / 2, "label": name, "zorder": order}
                axes.plot(x[layer.shade == shade], y[layer.shade == shade], "o", **looks)


def _scale(layer: Layer) -> _Scale | None:
    if isinstance(layer, Image) and layer.label:
        return _Scale(layer.palette, layer.label, f"{layer.low:.3g}", f"{layer.high:.3g}")
    if isinstance(layer, Stars) and layer.is_continuous and not layer.is_hidden:
        return _Scale(layer.palette, *layer.key)
    return None


def _draw_scale(figure: Figure, scale: _Scale, bottom_inches: float) -> None:
    """A bar, under its label and between its two ends."""
    middle, inches = figure.get_figwidth() / 2, figure.dpi_scale_trans
    corners = np.meshgrid(
        middle + np.linspace(-0.6, 0.6, len(scale.palette) + 1), bottom_inches + np.array([0.04, 0.13])
    )
    figure.add_artist(
        QuadMesh(np.stack(corners, axis=-1), facecolors=scale.palette, antialiased=False, transform=inches)
    )
    places = ((-0.65, 0.085, scale.low, "right"), (0.65, 0.085, scale.high, "left"), (0, 0.22, scale.label, "center"))
    for x, y, text, align in places:
        figure.text(middle + x, bottom_inches + y, _plain(text), ha=align, va="center", size=KEY_PT, transform=inches)


def _marks(axis: Axis) -> Mapping[float, str]:
    """The ticks within an axis, with their labels."""
    low, high = sorted((axis.low, axis.high))
    if (marks := axis.marks) is None:
        ticks = MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high)
        # Rounding takes off the noise that would make a zero read 1e-17.
        marks = {at: f"{round(at / (high - low), 12) * (high - low) + 0.0:.8g}".replace("-", "−") for at in ticks}
    slack = 1e-9 * (low if axis.log else high - low)
    return {at: _plain(text) for at, text in marks.items() if low - slack <= at <= high * (1 + 1e-9) + slack}


def _minor_marks(axes: Axes, axis: Axis, is_x: bool) -> None:
    """A logarithmic axis's small ticks, as one line of markers at each side: each real tick costs a millisecond."""
    powers = np.arange(np.floor(np.log10(min(axis.low, axis.high))), np.log10(max(axis.low, axis.high)))
    at = np.outer(10.0**powers, np.arange(1, 10)).ravel()
    # Matplotlib's markers 0 to 3 are ticks to the left, right, top and bottom.
    for side, marker in enumerate((2, 3) if is_x else (1, 0)):
        points = (at, np.full_like(at, side)) if is_x else (np.full_like(at, side), at)
        blend = axes.get_xaxis_transform() if is_x else axes.get_yaxis_transform()
        axes.plot(*points, marker=marker, ms=2, mew=0.5, color="black", linestyle="none", transform=blend)


def draw_figure(chart: Chart) -> Figure:
    """A chart as a Matplotlib figure: a column wide, or a page wide if it is made of tiles."""
    is_tiled = chart.x.ticks is not None and chart.y.ticks is not None
    width = PAGE_INCHES if is_tiled else COLUMN_INCHES
    figure = Figure()
    axes = figure.add_axes((0, 0, 1, 1), autoscale_on=False)
    axes.set(xscale="log" if chart.x.log else "linear", yscale="log" if chart.y.log else "linear")
    for order, layer in enumerate(chart.layers.values()):
        _draw(axes, layer, order - len(chart.layers))
    handles, labels = axes.get_legend_handles_labels()
    scales = list(filter(None, map(_scale, chart.layers.values())))
    x_marks, y_marks = _marks(chart.x), _marks(chart.y)

    # From the bottom up: the legend, the colour scales, the x axis's labels, the frame, and the title.
    entry = SYMBOL_INCHES + _inches(KEY_PT, CHARACTER_EM * max(map(len, labels), default=0))
    columns = max(min(int(width / entry), len(labels)), 1)
    legend_top = EDGE_INCHES + _inches(KEY_PT, 1.55) * -(-len(labels) // columns)
    x_label_bottom = legend_top + SCALE_INCHES * len(scales) + EDGE_INCHES
    bottom = x_label_bottom + _inches(LABEL_PT, LINE_EM * bool(chart.x.label)) + _inches(TICK_PT, 2)
    y_ticks = _inches(TICK_PT, DIGIT_EM * max(map(len, y_marks.values()), default=0) + 0.8)
    left = EDGE_INCHES + _inches(LABEL_PT, LINE_EM * bool(chart.y.label)) + y_ticks
    frame_width = width - left - RIGHT_INCHES
    frame_height = frame_width * (
        min(abs((chart.y.high - chart.y.low) / (chart.x.high - chart.x.low)), 1.5) if chart.is_map else 0.8
    )
    title = wrap(chart.title, int((width - 2 * EDGE_INCHES) / _inches(LABEL_PT, CHARACTER_EM)))
    height = bottom + frame_height + _inches(LABEL_PT, LINE_EM * len(title)) + 2 * EDGE_INCHES
    figure.set_size_inches(width, height)
    axes.set_position((left / width, bottom / height, frame_width / width, frame_height / height))

    for guide, axis, marks in ((axes.xaxis, chart.x, x_marks), (axes.yaxis, chart.y, y_marks)):
        guide.set_minor_locator(NullLocator())
        guide.set_tick_params(direction="in", labelsize=TICK_PT, tick2On=True)
        guide.set_ticks(list(marks), list(marks.values()))
        guide.set_label_text(_plain(axis.label), fontsize=LABEL_PT)
        if axis.log and axis.ticks is None:
            _minor_marks(axes, axis, guide is axes.xaxis)
    inches = figure.dpi_scale_trans
    axes.xaxis.set_label_coords(left + frame_width / 2, bottom - _inches(TICK_PT, 2), inches)
    axes.yaxis.set_label_coords(left - y_ticks, bottom + frame_height / 2, inches)
    axes.set(xlim=(chart.x.low, chart.x.high), ylim=(chart.y.low, chart.y.high), aspect=1 if chart.is_map else "auto")
    axes.set_title("", y=1)  # a title that is placed by hand spares Matplotlib from measuring the ticks
    figure.suptitle(_plain("\n".join(title)), y=1 - EDGE_INCHES / height, fontsize=LABEL_PT)
    for index, scale in enumerate(scales):
        _draw_scale(figure, scale, legend_top + SCALE_INCHES * index)
    if labels:
        looks: dict[str, Any] = {"ncols": columns, "fontsize": KEY_PT, "frameon": False, "markerscale": 1.3}
        figure.legend(handles, labels, loc="lower center", borderaxespad=0.2, columnspacing=1, **looks)
    return figure


def render(chart: Chart, kind: str = "pdf", dpi: int = 200) -> bytes:
    """A chart as the content of a file.

    Parameters
    ----------
    chart : Chart
    kind : {"pdf", "svg", "png"}
    dpi : int
        Of a PNG, and of the images inside the others.

    Returns
    -------
    bytes
    """
    content = io.BytesIO()
    with _DRAWING:
        draw_figure(chart).savefig(content, format=kind, dpi=dpi)
    return content.getvalue()
