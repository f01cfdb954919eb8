"""A chart as the browser takes it: a plain description, and columns that are sent only when they change."""

import math
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dsph_explorer.plots.chart import Axis, Chart, Image, Labels, Layer, Points, Stars

# The fields of a layer that say how it looks.
LOOKS = ("colour", "width", "dash", "alpha", "marker", "hollow", "size", "palette", "align", "is_hidden")

Column = NDArray[Any]


@dataclass(frozen=True)
class Theme:
    """The page's colours: behind the cards, of the cards, of text, and of thin lines."""

    background: str
    surface: str
    ink: str
    rule: str


LIGHT, DARK = (Theme("#f3f5f8", "#ffffff", "#1d2733", "#d5dae1"), Theme("#14181e", "#1e242c", "#e6eaf0", "#414b58"))


def _single(values: ArrayLike) -> Column:
    """Single precision is ample for pixels, and halves what a slow link must carry."""
    with np.errstate(over="ignore"):
        return np.array(values, dtype=np.float32, ndmin=1)


def _columns(layer: Layer) -> dict[str, Column]:
    if isinstance(layer, Image):
        share = (layer.values - layer.low) / max(layer.high - layer.low, 1e-300)
        # Shade 0 is clear, for the empty cells.
        shades = np.where(np.isnan(share), 0, 1 + np.rint(share.clip(0, 1) * (len(layer.palette) - 1)))
        left, right, bottom, top = layer.extent
        frame = {"x": left, "y": bottom, "dw": right - left, "dh": top - bottom}
        return {"image": shades.astype(np.uint8)} | {name: _single(value) for name, value in frame.items()}
    columns = {"x": _single(layer.x), "y": _single(layer.y)}
    if isinstance(layer, Stars):
        columns |= {"shade": layer.shade.astype(np.uint8), "id": np.asarray(layer.ids)}
    elif isinstance(layer, Labels):
        columns["text"] = np.array(layer.text, dtype=str)
    elif isinstance(layer, Points) and len(layer.names):
        columns["id"] = np.array(layer.names, dtype=str)
    return columns


def _axis(axis: Axis) -> dict[str, Any]:
    if not (math.isfinite(axis.low) and math.isfinite(axis.high)):
        raise ValueError(f"The axis {axis.label!r} has no finite limits.")
    # In order, or Bokeh takes the labels to overlap and drops them.
    ticks = None if axis.marks is None else sorted((float(at), text) for at, text in axis.marks.items())
    return {"label": axis.label, "low": float(axis.low), "high": float(axis.high), "log": axis.log, "ticks": ticks}


def describe(chart: Chart) -> tuple[dict[str, Any], dict[str, Column]]:
    """A chart for `app/client/plot.js`.

    Returns
    -------
    description : dict
        The axes and each layer's looks, as plain values.
    columns : dict of str to array
        The data, under "layer/column".
    """
    layers, columns = [], dict[str, Column]()
    for name, layer in chart.layers.items():
        data = _columns(layer)
        looks = {field.name: getattr(layer, field.name) for field in fields(layer) if field.name in LOOKS}
        layers.append({"name": name, "kind": type(layer).__name__.lower(), "columns": list(data), **looks})
        columns |= {f"{name}/{key}": column for key, column in data.items()}
    return {"x": _axis(chart.x), "y": _axis(chart.y), "is_map": chart.is_map, "layers": layers}, columns
