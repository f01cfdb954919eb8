"""Charts as vector figures for a journal, one column wide."""

import io
import threading
from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure

from dsph_explorer.plots.chart import INK, Area, Chart, Image, Labels, Layer, Line, Points, Stars

MARKERS = {"circle": "o", "square": "s", "diamond": "D", "triangle": "^", "inverted_triangle": "v"}
COLUMN_INCHES, PAGE_INCHES = 3.5, 7.2

# Matplotlib's fonts and its parser of mathematics are not safe for threads.
_DRAWING = threading.Lock()


def _plain(text: str) -> str:
    """Between dollar signs Matplotlib would read a user's text as mathematics."""
    return text.replace("$", r"\$")


def _colour_bar(axes: Axes, palette: tuple[str, ...], low: float, high: float, label: str) -> None:
    bar = axes.figure.colorbar(ScalarMappable(Normalize(low, high), ListedColormap(list(palette))), ax=axes, shrink=0.8)
    bar.set_label(label, fontsize=8)
    bar.ax.tick_params(labelsize=7)


def _draw(axes: Axes, layer: Layer, order: int) -> None:
    colour, label = getattr(layer, "colour", INK).replace(INK, "black"), _plain(getattr(layer, "label", ""))
    x, y = np.atleast_1d(layer.x), np.atleast_1d(layer.y)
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
                axes.text(at_x, at_y, _plain(text), ha=layer.align, va="center", fontsize=6, zorder=order)
        case Image():
            looks = {"vmin": layer.low, "vmax": layer.high, "origin": "lower", "aspect": "auto", "zorder": order}
            axes.imshow(layer.values, ListedColormap(list(layer.palette)), extent=layer.extent, **looks)  # type: ignore[arg-type]
            if layer.label:
                _colour_bar(axes, layer.palette, layer.low, layer.high, label)
        case Stars() if not layer.is_hidden:
            for shade in np.unique(layer.shade).astype(int).tolist():
                chosen, name = (
                    layer.shade == shade,
                    "" if layer.is_continuous or shade >= len(layer.key) else layer.key[shade],
                )
                looks = {"color": layer.palette[shade], "mew": 0, "ms": layer.size / 2, "label": name, "zorder": order}
                axes.plot(x[chosen], y[chosen], "o", **looks)  # type: ignore[arg-type]
            if layer.is_continuous:
                _colour_bar(axes, layer.palette, float(layer.key[1]), float(layer.key[2]), layer.key[0])


def draw_figure(chart: Chart) -> Figure:
    is_tiled = chart.x.ticks is not None and chart.y.ticks is not None
    figure = Figure(figsize=(PAGE_INCHES, 6) if is_tiled else (COLUMN_INCHES, 3.2), layout="constrained")
    axes = figure.add_subplot()
    axes.set(xscale="log" if chart.x.log else "linear", yscale="log" if chart.y.log else "linear")
    for order, layer in enumerate(chart.layers.values()):
        _draw(axes, layer, order - len(chart.layers))
    axes.set(xlim=(chart.x.low, chart.x.high), ylim=(chart.y.low, chart.y.high), aspect=1 if chart.is_map else "auto")
    for guide, axis in ((axes.xaxis, chart.x), (axes.yaxis, chart.y)):
        guide.set_label_text(_plain(axis.label), fontsize=8)
        if axis.ticks is not None:
            guide.set_ticks(list(axis.ticks), [_plain(text) for text in axis.ticks.values()])
    axes.tick_params(which="both", direction="in", top=True, right=True, labelsize=7)
    axes.set_title(_plain(fill(chart.title, 100 if is_tiled else 48)), fontsize=8)
    if axes.get_legend_handles_labels()[0]:
        figure.legend(loc="outside lower center", ncols=2, fontsize=6.5, frameon=False, markerscale=1.3)
    return figure


def render(chart: Chart, kind: str = "pdf", dpi: int = 200) -> bytes:
    """The figure as "pdf", "svg" or "png"."""
    content = io.BytesIO()
    with _DRAWING:
        draw_figure(chart).savefig(content, format=kind, dpi=dpi)
    return content.getvalue()
