"""One view on the page: its title, key and explanation, above a plot or a table."""

from collections.abc import Callable
from html import escape

from bokeh.events import Tap
from bokeh.models import Column, ColumnDataSource, CustomJS

from dsph_explorer.app.styling import Styler
from dsph_explorer.plots.chart import INK, Area, Chart, Image, Labels, Layer, Line, Points, Stars, Table
from dsph_explorer.plots.live import LivePlot, Theme
from dsph_explorer.summary import html_table
from dsph_explorer.views.base import View

ASK = '<summary title="What am I looking at?">?</summary>'
# Setting a Div's text makes Bokeh lay out and repaint every plot on the page, which would double the time that
# a slider takes. A table's card has a fixed size, so its new text comes by way of the card, and goes straight in.
REWRITE = """
const [text] = cb_obj.tags, view = cb_context.index.find_one(div)
if (text === undefined) return
div.setv({text}, {silent: true, sync: false})
if (view) view.markup_el.innerHTML = text
"""


def _swatch(style: str, label: str) -> str:
    return f'<span><i style="{style.replace(INK, "var(--ink)")}"></i>{escape(label)}</span> ' if label.strip() else ""


def _scale(palette: tuple[str, ...], name: str, low: str, high: str) -> str:
    return f"<span>{escape(low)}</span>" + _swatch(
        f"width:70px;height:10px;background:linear-gradient(90deg,{','.join(palette[::7])})", f"{high} {name}"
    )


def _key(layer: Layer) -> str:
    match layer:
        case Line():
            return _swatch(f"width:16px;border-top:{max(layer.width, 2)}px {layer.dash} {layer.colour}", layer.label)
        case Area():
            return _swatch(f"width:12px;height:10px;background:{layer.colour};opacity:{layer.alpha + 0.1}", layer.label)
        case Points():
            shape = {
                "circle": "border-radius:50%",
                "diamond": "rotate:45deg",
                "triangle": "clip-path:polygon(50% 0,100% 100%,0 100%)",
            }
            fill = "none" if layer.hollow else layer.colour
            return _swatch(
                f"width:9px;height:9px;border:2px solid {layer.colour};background:{fill};{shape.get(layer.marker, '')}",
                layer.label,
            )
        case Stars() if layer.is_continuous:
            return _scale(layer.palette, *layer.key)
        case Stars():
            return "".join(
                _swatch(f"width:7px;height:7px;background:{c}", name)
                for c, name in zip(layer.palette, layer.key, strict=False)
            )
        case Image() if layer.label:
            return _scale(layer.palette, layer.label, f"{layer.low:g}", f"{layer.high:g}")
        case Image() | Labels():
            return ""


class Card:
    def __init__(
        self, name: str, view: View, styled: Styler, theme: Theme,
        on_select: Callable[[list[int]], None], on_tap: Callable[[float, float], None],
    ) -> None:  # fmt: skip
        self.name, self.view, self.theme, self.on_select, self.on_tap = name, view, theme, on_select, on_tap
        self.text = styled.text(sizing_mode="stretch_both", name=f"{name} text")
        self.layout = styled(
            Column, "card", children=[self.text], sizing_mode="stretch_both", styles={"grid-area": name}
        )
        self.layout.js_on_change("tags", CustomJS(args={"div": self.text}, code=REWRITE))
        self.plot: LivePlot | None = None
        self.stars: ColumnDataSource | None = None
        equation = f"<code>{escape(view.equation)}</code>" * bool(view.equation)
        self.about = f"<details>{ASK}<div>{escape(view.about)}{equation}</div></details>"

    def _head(self, title: str, more: str = "") -> str:
        return f'<div class="head"><b>{escape(title)}</b>{more}</div>{self.about}'

    def show(self, content: Chart | Table | str, is_on_screen: bool) -> None:
        """Text in place of a result says why there is none."""
        if isinstance(content, Chart):
            self.text.text = self._head(
                content.title, f'<div class="key">{"".join(map(_key, content.layers.values()))}</div>'
            )
            if self.plot:
                self.plot.show(content)
                return
            self.plot = LivePlot(content, self.theme, self._link, self.name)
            self.text.sizing_mode, self.layout.children = "stretch_width", [self.text, self.plot.figure]
            if self.view.plants:
                self.plot.figure.on_event(Tap, lambda event: self.on_tap(event.x, event.y))
        elif isinstance(content, Table):
            warnings = "".join(f'<p class="warning">{escape(text)}</p>' for text in content.warnings)
            remarks = "".join(f"<p>{escape(text)}</p>" for text in content.remarks)
            body = f'<div class="body">{warnings}{html_table(content.rows, content.header)}{remarks}</div>'
            self._write_table(self._head(content.title) + body, is_on_screen)
        else:
            self.text.text, self.layout.tags = f'<div class="head">{escape(content)}</div>', []
            if self.plot:
                self.plot.clear()

    def _write_table(self, html: str, is_on_screen: bool) -> None:
        if is_on_screen and 'class="body"' in self.text.text:
            self.layout.tags = [] if not self.layout.tags and html == self.text.text else [html]
        else:
            self.text.text, self.layout.tags = html, []

    def _link(self, source: ColumnDataSource) -> None:
        self.stars = source
        source.selected.on_change("indices", lambda attr, old, new: self.on_select(new))

    def select(self, indices: list[int]) -> None:
        if self.stars and sorted(self.stars.selected.indices) != indices:
            self.stars.selected.indices = indices
