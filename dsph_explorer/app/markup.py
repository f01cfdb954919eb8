"""The HTML of answers, keys, tables and notices. Every text is escaped here, so that a user's text stays text."""

import json
from collections.abc import Iterable
from html import escape

from dsph_explorer.plots.chart import INK, Area, Chart, Image, Labels, Layer, Line, Points, Stars, Table
from dsph_explorer.progress import Progress
from dsph_explorer.summary import html_table
from dsph_explorer.views.base import Answer

MARKER_STYLES = {
    "circle": "border-radius:50%",
    "square": "",
    "diamond": "rotate:45deg;scale:0.85",
    "triangle": "clip-path:polygon(50% 0,100% 100%,0 100%)",
    "inverted_triangle": "clip-path:polygon(0 0,100% 0,50% 100%)",
}


def _swatch(style: str, label: str, before: str = "") -> str:
    sample = f'<i style="{escape(style.replace(INK, "var(--ink)"))}"></i>'
    return f"<span>{escape(before)}{sample}{escape(label)}</span> " if label.strip() else ""


def _scale(palette: tuple[str, ...], name: str, low: str, high: str) -> str:
    gradient = f"width:60px;height:10px;background:linear-gradient(90deg,{','.join(palette[::7])})"
    return _swatch(gradient, high, f"{name}: {low} ")


def _key(layer: Layer) -> str:
    match layer:
        case Line():
            return _swatch(f"width:16px;border-top:{max(layer.width, 2)}px {layer.dash} {layer.colour}", layer.label)
        case Area():
            return _swatch(f"width:12px;height:10px;background:{layer.colour};opacity:{layer.alpha + 0.1}", layer.label)
        case Points():
            outline, fill = f"border:2px solid {layer.colour}", "none" if layer.hollow else layer.colour
            style = f"width:9px;height:9px;{outline};background:{fill};{MARKER_STYLES[layer.marker]}"
            return _swatch(style, layer.label)
        case Stars() if layer.is_continuous:
            return _scale(layer.palette, *layer.key)
        case Stars():
            named = zip(layer.palette, layer.key, strict=False)
            return "".join(_swatch(f"width:7px;height:7px;background:{colour}", name) for colour, name in named)
        case Image() if layer.label:
            return _scale(layer.palette, layer.label, f"{layer.low:.3g}", f"{layer.high:.3g}")
        case Image() | Labels():
            return ""


def head(content: Chart | Table) -> str:
    """A card's title, with a chart's key."""
    key = "".join(map(_key, content.layers.values())) if isinstance(content, Chart) else ""
    subject, dot, stars = map(escape, content.title.partition(" · "))
    return f'<b>{subject}</b><small>{dot}{stars}</small><div class="key">{key}</div>'


def table(content: Table) -> str:
    """A table between its warnings and its remarks."""
    warnings = "".join(f'<p class="warning">{escape(text)}</p>' for text in content.warnings)
    return warnings + html_table(content.rows, content.header) + "".join(f"<p>{escape(t)}</p>" for t in content.remarks)


def sentence(answer: Answer) -> str:
    """An answer or a reason, with its link."""
    html = escape(answer.text)
    if link := answer.link:
        settings = json.dumps({**link.settings, **({"page": link.page} if link.page else {})})
        html += f' <button class="link" data-settings="{escape(settings)}">{escape(link.label)}</button>'
    return f'<span class="warning">{html}</span>' if answer.is_warning else html


def banner(message: str, errors: Iterable[str], activities: Iterable[Progress]) -> str:
    """The answer to the user's last doing, which can be dismissed; the page's own errors; and the work in progress."""
    dismiss = '<button class="dismiss" aria-label="Dismiss">×</button>'
    lines = [f'<p class="error">{escape(message)}{dismiss}</p>'] if message else []
    lines += [f'<p class="error">{escape(error)}</p>' for error in errors if error != message]
    for activity in activities:
        bar = "" if activity.fraction is None else f'<progress value="{activity.fraction:.2f}"></progress>'
        lines.append(f'<p class="working">{escape(activity.text)}{bar}</p>')
    return "".join(lines)
