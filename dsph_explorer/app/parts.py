"""Pages, cards and controls as the plain values from which the browser builds them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dsph_explorer.app import markup
from dsph_explorer.app.wire import Part, Parts
from dsph_explorer.plots import live
from dsph_explorer.plots.chart import Chart, Table
from dsph_explorer.state.controls import Shown
from dsph_explorer.state.settings import Declared, Setting
from dsph_explorer.views.base import FIND, PLAY, TAB_ORDER, UPLOAD, Answer, Control, Page, View
from dsph_explorer.views.index import VIEWS

SWEEP = "▶ Sweep m"
SPECIAL_CONTROLS: dict[str, dict[str, Any]] = {
    PLAY: {"kind": "buttons", "buttons": [{"label": SWEEP}]},
    FIND: {"kind": "field", "label": "Select a star by ID"},
    UPLOAD: {"kind": "upload", "label": "Add catalogues…"},
}


def pages_by_tab(pages: Mapping[str, Page]) -> dict[str, list[str]]:
    """The keys of the pages under each tab, both in order."""
    ranked = sorted(pages, key=lambda key: pages[key].rank)
    tabs: dict[str, list[str]] = {tab: [key for key in ranked if pages[key].tab == tab] for tab in TAB_ORDER}
    return {tab: keys for tab, keys in tabs.items() if keys}


def tab_rows(pages: Mapping[str, Page], key: str) -> Parts:
    """The tabs, and the sub-tabs of the one that page `key` is under."""
    tabs = pages_by_tab(pages)
    siblings = next(keys for keys in tabs.values() if key in keys)
    return {
        "tabs": [{"label": tab, "page": keys[0], "is_on": key in keys} for tab, keys in tabs.items()],
        "sub_tabs": [{"label": pages[each].title, "page": each, "is_on": each == key} for each in siblings],
    }


def has_draft(page: Page) -> bool:
    """Whether a page's first picture is rough, or lacks a slow view."""
    return page.has_draft or any(VIEWS[name].is_slow for name in page.view_names if name in VIEWS)


def control_name(control: Control) -> str:
    """What the browser calls a control."""
    return control if isinstance(control, str) else " | ".join(button.label for button in control)


def _declaration(control: Control, declared: Declared) -> dict[str, Any]:
    if not isinstance(control, str):
        return {"kind": "buttons", "buttons": [{"label": each.label, "is_main": each.is_main} for each in control]}
    if control in SPECIAL_CONTROLS:
        return SPECIAL_CONTROLS[control]
    setting = declared[control]
    kind = "choice" if setting.options else "slider" if setting.span else "tick"
    return {"kind": kind, "label": setting.label, "about": setting.about, "handles": 1 + setting.is_range}


def outline(page: Page, declared: Declared) -> dict[str, Any]:
    """All of a page that needs no computing: its grid, its cards' explanations, and its controls."""
    tracks = page.columns or "1fr " * len(page.grid[0].split()), page.rows or "1fr " * len(page.grid)
    columns, rows = (" ".join(f"minmax(0, {size})" for size in track.split()) for track in tracks)
    views = {name: VIEWS[name] for name in page.view_names if name in VIEWS}
    sections = [
        {
            "heading": section.heading,
            "is_folded": section.is_folded,
            "controls": [{"name": control_name(each), **_declaration(each, declared)} for each in section.controls],
        }
        for section in page.sections
    ]
    return {
        "areas": " ".join(f'"{row}"' for row in page.grid),
        "columns": columns,
        "rows": rows,
        "cards": [{"name": name, "about": view.about, "equation": view.equation} for name, view in views.items()],
        "sections": sections,
    }


def card(name: str, view: View, content: Chart | Table | Answer) -> Parts:
    """A card, and the columns of its chart. An `Answer` says why it has nothing to show."""
    key = f"card/{name}"
    if isinstance(content, Answer):
        return {key: {"body": f'<p class="reason">{markup.sentence(content)}</p>'}}
    if isinstance(content, Table):
        return {key: {"head": markup.head(content), "body": markup.table(content), "formats": ["csv"]}}
    chart, columns = live.describe(content)
    takes_clicks = view.on_click is not None
    part = {
        "head": markup.head(content),
        "chart": chart,
        "formats": ["pdf", "svg", "png"],
        "takes_clicks": takes_clicks,
    }
    return {key: part} | {f"{key}/{column_name}": column for column_name, column in columns.items()}


def control(setting: Setting[Any], shown: Shown) -> Part:
    """The state of a setting's control."""
    if setting.options:
        return {"text": str(shown.value), "options": [(str(value), label) for value, label in setting.options.items()]}
    if shown.scale is None:
        return {"is_on": bool(shown.value)}
    low, high = shown.scale.ends
    position = np.nan_to_num(shown.position, nan=low).tolist()
    return {"text": shown.text, "position": position, "low": low, "high": high, "step": shown.scale.step}
