"""One style sheet for every model of a page, and text that stays text."""

from importlib.resources import files
from typing import Any

from bokeh.models import Div, InlineStyleSheet

from dsph_explorer.plots.live import Theme

CSS = files(__package__).joinpath("style.css").read_text(encoding="utf-8")


class Styler:
    """Makes Bokeh models that share one sheet, which belongs to one document."""

    def __init__(self) -> None:
        self.sheet = InlineStyleSheet(css=CSS)

    def __call__(self, kind: Any, *classes: str, **properties: Any) -> Any:
        return kind(css_classes=list(classes), stylesheets=[self.sheet], margin=0, **properties)

    def text(self, html: str = "", *classes: str, **properties: Any) -> Div:
        """`html` must have users' text escaped. Bokeh would otherwise also read dollar signs as TeX."""
        return self(Div, "text", *classes, text=html, disable_math=True, **properties)


def theme_variables(theme: Theme, is_dark: bool) -> dict[str, str]:
    return {f"--{name}": colour for name, colour in vars(theme).items()} | {
        "color-scheme": "dark" if is_dark else "light"
    }
