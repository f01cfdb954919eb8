"""A Bokeh figure that shows one chart after another, sending the browser only what changed."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from bokeh.models import (
    BoxSelectTool,
    BoxZoomTool,
    ColumnDataSource,
    CustomJS,
    FixedTicker,
    HoverTool,
    LinearColorMapper,
    NoOverlap,
    Range1d,
    ResetTool,
    SaveTool,
)
from bokeh.plotting import figure

from dsph_explorer.plots.chart import INK, Area, Axis, Chart, Image, Labels, Layer, Line, Points, Stars

# The frame's shape is known only in the browser, so equal scales are kept there.
EQUAL_SCALES = """
const [x0, x1, y0, y1] = plot.tags, w = plot.inner_width, h = plot.inner_height
if (!(w > 0 && h > 0) || x0 === undefined) return
const scale = Math.max(Math.abs(x1 - x0) / w, Math.abs(y1 - y0) / h) / 2
for (const [range, a, b, pixels] of [[plot.x_range, x0, x1, w], [plot.y_range, y0, y1, h]]) {
  const half = Math.sign(b - a) * scale * pixels, start = (a + b) / 2 - half, end = (a + b) / 2 + half
  if (Math.abs(range.start - start) + Math.abs(range.end - end) > 4 * scale)
    range.setv({start, end, reset_start: start, reset_end: end}, {sync: false})
}
"""


@dataclass(frozen=True)
class Theme:
    background: str
    surface: str
    ink: str
    rule: str


LIGHT, DARK = (Theme("#f3f5f8", "#ffffff", "#1d2733", "#d5dae1"), Theme("#14181e", "#1e242c", "#e6eaf0", "#414b58"))


def _compact(values: Any) -> np.ndarray:
    """Single precision is ample for pixels, and halves what a slow link must carry."""
    values = np.atleast_1d(values)
    return values if values.dtype.itemsize <= 2 else values.astype(np.float32)


def _columns(layer: Layer) -> dict[str, Any]:
    if isinstance(layer, Image):
        share = (layer.values - layer.low) / max(layer.high - layer.low, 1e-300)
        shades = np.where(np.isnan(share), 0, 1 + np.rint(share.clip(0, 1) * (len(layer.palette) - 1)))
        left, right, bottom, top = map(float, layer.extent)
        return {
            "image": [shades.astype(np.uint8)],
            "x": [left],
            "y": [bottom],
            "dw": [right - left],
            "dh": [top - bottom],
        }
    columns = {"x": _compact(layer.x), "y": _compact(layer.y)}
    if isinstance(layer, Stars):
        return columns | {"shade": layer.shade.astype(np.uint8), "id": layer.ids}
    return columns | ({"text": list(layer.text)} if isinstance(layer, Labels) else {})


def _is_same(old: Any, new: Any) -> bool:
    return old is new or np.array_equal(old, new, equal_nan=getattr(new, "dtype", np.dtype(object)).kind == "f")


def _style(layer: Layer) -> tuple[Any, ...]:
    looks = ("colour", "width", "dash", "alpha", "marker", "hollow", "size", "palette", "align")
    return type(layer), *(getattr(layer, field.name) for field in fields(layer) if field.name in looks)


class LivePlot:
    """`on_stars` is given the source of each layer of stars, so that the caller can link their selections."""

    def __init__(self, first: Chart, theme: Theme, on_stars: Callable[[ColumnDataSource], None], name: str) -> None:
        self.theme, self.on_stars = theme, on_stars
        self.renderers: dict[str, tuple[tuple[Any, ...], Any]] = {}
        self.axes: list[Axis | None] = [None, None]
        self.figure = plot = figure(
            name=name,
            sizing_mode="stretch_both",
            x_range=Range1d(first.x.low, first.x.high),
            y_range=Range1d(first.y.low, first.y.high),
            x_axis_type="log" if first.x.log else "linear",
            y_axis_type="log" if first.y.log else "linear",
            tools=[BoxZoomTool(match_aspect=first.is_map), ResetTool(), SaveTool()],
            toolbar_location="above",
            toolbar_inner=True,
            background_fill_color=theme.surface,
            border_fill_color=theme.surface,
            outline_line_color=theme.rule,
            min_border_right=20,
        )
        plot.toolbar.update(logo=None, autohide=True)
        plot.grid.visible = False
        for axis in plot.axis:
            axis.update(
                axis_label_text_font_style="normal",
                axis_label_text_font_size="13px",
                axis_label_standoff=2,
                axis_label_text_color=theme.ink,
                major_label_text_font_size="12px",
                major_label_text_color=theme.ink,
                major_tick_line_color=theme.ink,
                minor_tick_line_color=None,
                axis_line_color=theme.rule,
            )
            axis.ticker.desired_num_ticks = 5
        plot.xaxis.major_label_policy = NoOverlap(min_distance=4)  # a notebook's plots can be narrow
        if first.is_map:
            keep_scales = CustomJS(args={"plot": plot}, code=EQUAL_SCALES)
            for trigger in ("inner_width", "inner_height", "tags"):
                plot.js_on_change(trigger, keep_scales)
        self.show(first)

    def show(self, chart: Chart) -> None:
        plot = self.figure
        for k, (axis, span, guide) in enumerate(
            ((chart.x, plot.x_range, plot.xaxis[0]), (chart.y, plot.y_range, plot.yaxis[0]))
        ):
            if axis != self.axes[k]:  # otherwise the user's zoom stands
                self.axes[k], guide.axis_label = axis, axis.label or None
                span.update(start=axis.low, end=axis.high, reset_start=axis.low, reset_end=axis.high)
                if (ticks := axis.marks) is not None:
                    guide.update(ticker=FixedTicker(ticks=list(ticks)), major_label_overrides=dict(ticks))
        if chart.is_map:
            plot.tags = [chart.x.low, chart.x.high, chart.y.low, chart.y.high]
        for name, layer in chart.layers.items():
            self._show_layer(name, layer)
        # Layers that come and go stay behind, hidden, since making one costs far more than filling it.
        for name, (_, renderer) in self.renderers.items():
            if renderer.visible != (name in chart.layers):
                renderer.visible = name in chart.layers
        ordered = [self.renderers[name][1] for name in chart.layers]
        if ordered != [renderer for renderer in plot.renderers if renderer.visible]:
            plot.renderers = ordered + [renderer for _, renderer in self.renderers.values() if not renderer.visible]

    def clear(self) -> None:
        for _, renderer in self.renderers.values():
            renderer.visible = False

    def _show_layer(self, name: str, layer: Layer) -> None:
        columns, (style, renderer) = _columns(layer), self.renderers.get(name, (None, None))
        if renderer is None or style != _style(layer):
            if renderer is not None:
                self.figure.renderers.remove(renderer)
            self.renderers[name] = _style(layer), self._add(layer, ColumnDataSource(columns, name=name))
            return
        source = renderer.data_source
        changed = {key: column for key, column in columns.items() if not _is_same(source.data[key], column)}
        if len(columns["x"]) != len(source.data["x"]):
            source.data = columns
        elif changed:
            source.data.update(changed)

    def _add(self, layer: Layer, source: ColumnDataSource) -> Any:
        plot = self.figure
        colour = getattr(layer, "colour", INK).replace(INK, self.theme.ink)
        match layer:
            case Line():
                return plot.line("x", "y", source=source, color=colour, line_width=layer.width, line_dash=layer.dash)
            case Area():
                return plot.patch("x", "y", source=source, fill_color=colour, fill_alpha=layer.alpha, line_color=None)
            case Points():
                fill = self.theme.surface if layer.hollow else colour
                looks = {"marker": layer.marker, "size": layer.size, "line_color": colour, "line_width": 1.5}
                return plot.scatter("x", "y", source=source, fill_color=fill, **looks)
            case Labels():
                looks = {"text_align": layer.align, "text_baseline": "middle", "text_font_size": "11px"}
                return plot.text("x", "y", "text", source=source, text_color=colour, **looks)
            case Image():
                mapper = LinearColorMapper(["#00000000", *layer.palette], low=-0.5, high=len(layer.palette) + 0.5)
                return plot.image("image", "x", "y", "dw", "dh", source=source, color_mapper=mapper)
        mapper = LinearColorMapper(list(layer.palette), low=-0.5, high=len(layer.palette) - 0.5)
        shades = {"field": "shade", "transform": mapper}
        renderer = plot.scatter(
            "x", "y", source=source, marker="square", size=layer.size, line_color=None,
            fill_color=None if layer.is_hidden else shades, selection_fill_color=shades,
            selection_line_color=self.theme.ink, selection_fill_alpha=1, nonselection_fill_alpha=0.25,
        )  # fmt: skip
        select = BoxSelectTool(renderers=[renderer])
        # Bokeh puts a field's value into a tooltip as text, so markup in an ID stays inert.
        hover = HoverTool(renderers=[renderer], tooltips=[("star", "@id")], limit=3, visible=False)
        plot.tools = [select, hover, *(tool for tool in plot.tools if not isinstance(tool, BoxSelectTool | HoverTool))]
        plot.toolbar.active_drag = select
        self.on_stars(source)
        return renderer
