"""The report's page, which also collects every disagreement with a published value."""

import base64
from collections.abc import Sequence
from html import escape
from typing import NamedTuple

from dsph_explorer.plots import paper
from dsph_explorer.plots.chart import Chart
from dsph_explorer.progress import OnProgress, Progress
from dsph_explorer.summary import html_table

STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 1120px; margin: 2em auto; padding: 0 1em }
h2 { border-bottom: 2px solid #1c7fc4; margin-top: 2em }
table { border-collapse: collapse; margin: 1em 0; font-variant-numeric: tabular-nums }
caption { text-align: left; padding-bottom: 4px }
td, th { padding: 2px 18px 2px 0; border-bottom: 1px solid #d5dae1 }
figure { margin: 1.5em 0 } figcaption { font-weight: 600 } img { height: 330px; max-width: 100%; object-fit: contain }
img:only-of-type { height: 420px }
"""


class Row(NamedTuple):
    """`ours` follows the paper's recipe, and disagrees if it is further than `allowed` from the published value."""

    name: str
    published: float
    ours: float
    others: Sequence[float | str]
    allowed: float
    spec: str = ".3g"
    # False where the stars are not the paper's, so that a difference says nothing of its result.
    is_comparable: bool = True


class Document:
    def __init__(self, on_progress: OnProgress) -> None:
        self.parts: list[str] = []
        self.disagreements: list[tuple[str, ...]] = []
        self.on_progress = on_progress

    def heading(self, text: str, level: int = 3) -> None:
        self.on_progress(Progress(text))
        self.parts.append(f"<h{level}>{escape(text)}</h{level}>")

    def say(self, text: str) -> None:
        self.parts.append(f"<p>{escape(text)}</p>")

    def table(self, caption: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
        self.parts.append(html_table(rows, header, caption))

    def compare(self, caption: str, header: Sequence[str], rows: Sequence[Row]) -> None:
        """`header` names our columns."""
        lines = []
        for row in rows:
            cells = [x if isinstance(x, str) else format(x, row.spec) for x in (row.published, row.ours, *row.others)]
            differs = abs(row.ours - row.published) > row.allowed
            verdict = ("disagrees" if row.is_comparable else "differs, on other stars") if differs else ""
            lines.append((row.name, *cells, verdict))
            if differs:
                self.disagreements.append((caption.split(":")[0], row.name, *cells[:2], f"{row.allowed:.2g}", verdict))
        self.table(caption, ("", "published", *header, ""), lines)

    def figure(self, caption: str, *charts: Chart) -> None:
        pictures = (base64.b64encode(paper.render(chart, "png")).decode() for chart in charts)
        images = "".join(
            f'<img alt="{escape(c.title)}" src="data:image/png;base64,{p}">'
            for c, p in zip(charts, pictures, strict=True)
        )
        self.parts.append(f"<figure><figcaption>{escape(caption)}</figcaption>{images}</figure>")

    def html(self, title: str) -> str:
        self.heading("Every disagreement", 2)
        self.table("", ("where", "what", "published", "ours", "allowed", ""), self.disagreements)
        head = (
            f'<meta charset="utf-8"><title>{escape(title)}</title><link rel="icon" href="data:,"><style>{STYLE}</style>'
        )
        body = f"<h1>{escape(title)}</h1>{''.join(self.parts)}"
        return f'<!doctype html><html lang="en"><head>{head}</head><body>{body}</body></html>'
