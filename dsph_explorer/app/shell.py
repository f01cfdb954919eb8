"""`dashboard` and `panel`: the whole explorer, or one of its views, for a browser tab or a notebook cell."""

import base64
import os
import threading
from functools import partial
from html import escape
from typing import Any

import panel as pn
from bokeh.models import Checkbox, Column, CustomJS, RadioButtonGroup, Row, Select

from dsph_explorer.app import hosting
from dsph_explorer.app.board import Board
from dsph_explorer.app.controls import make_button, on_change
from dsph_explorer.app.refresh import Host, Refresher
from dsph_explorer.app.styling import Styler, theme_variables
from dsph_explorer.data.catalog import Catalog
from dsph_explorer.errors import InputError, choose
from dsph_explorer.plots.live import DARK, LIGHT
from dsph_explorer.state.explorer import Explorer
from dsph_explorer.state.links import apply_query, to_query
from dsph_explorer.state.snapshot import Snapshot
from dsph_explorer.views.base import Page
from dsph_explorer.views.frames import Frame, make_frame
from dsph_explorer.views.index import TABS, VIEWS, all_pages
from dsph_explorer.views.mass import applies

BUSY = "Computing… A page compiles its kernels the first time that it is ever used, which takes up to 20 seconds."
ADDRESS_AFTER_S = 0.6
SAVE_FILE = """
const [name, content] = cb_obj.tags
if (!content) return
const link = Object.assign(document.createElement("a"), {download: name})
link.href = URL.createObjectURL(new Blob([Uint8Array.from(atob(content), c => c.charCodeAt(0))]))
link.click()
cb_obj.tags = []
"""


class Shell:
    """Shows one fixed page, with a banner for errors and for work in progress."""

    def __init__(self, explorer: Explorer, pages: dict[str, Page], height: str) -> None:
        self.explorer, self.pages, self.styled = explorer, pages, Styler()
        self.root = self.styled(Column, "shell", sizing_mode="stretch_width")
        self.host = Host(self.root)
        self.refresher = Refresher(
            explorer, self.host, lambda now: pages[self.page_key(now)], self.show, self.show_busy
        )
        self.boards: dict[tuple[str, bool], Board] = {}
        self.board: Board | None = None
        self.bars: list[Any] = []
        self.banner = self.styled.text("", "banner", name="banner", html_attributes={"role": "status"})
        self.size = {"height": height}

    def page_key(self, now: Snapshot) -> str:
        return now["page"] if now["page"] in self.pages else next(iter(self.pages))

    def make_board(self, key: str, is_dark: bool) -> Board:
        return Board(self.pages[key], self.refresher, self.styled, DARK if is_dark else LIGHT)

    def turn_to(self, now: Snapshot) -> Board:
        key = self.page_key(now), now["dark"]
        if key not in self.boards:
            self.boards[key] = self.make_board(*key)
        if self.board is not self.boards[key]:
            if self.board:
                self.board.leave()
            self.board = self.boards[key]
            self.root.children = [*self.bars, self.board.layout, self.banner]
            self.root.styles = self.size | theme_variables(DARK if now["dark"] else LIGHT, now["dark"])
        return self.boards[key]

    def show(self, frame: Frame) -> None:
        self.turn_to(frame.now).show(frame)
        errors = dict.fromkeys(filter(None, [self.refresher.message, *frame.errors]))
        self.banner.text = "".join(f'<p class="error">{escape(error)}</p>' for error in errors)

    def show_busy(self) -> None:
        self.turn_to(self.explorer.snapshot())
        self.banner.text = f"<p>{self.refresher.activity or BUSY}</p>"

    def open(self) -> pn.pane.Bokeh:
        """A served page that might have to compile is sent at once, and filled in afterwards."""
        if self.host.document and not hosting.is_warm.is_set():
            self.show_busy()
            self.refresher.queue(hosting.warm_up, self.refresher.message)
        else:
            notice = threading.Timer(2, print, [BUSY], {"flush": True})
            notice.start()
            now = self.explorer.snapshot()
            self.show(make_frame(self.pages[self.page_key(now)], now))
            notice.cancel()
        self.host.pane.explorer = self.explorer
        return self.host.pane


class Dashboard(Shell):
    """A shell with tabs, a choice of stars, and in a browser tab an address that holds the settings."""

    def __init__(self, explorer: Explorer) -> None:
        super().__init__(explorer, all_pages(), "660px")
        styled, self.is_showing = self.styled, False
        self.form: Any = None
        self.bar_shown: tuple[Any, ...] = ()
        self.tabs = styled(RadioButtonGroup, name="tabs", labels=list(TABS))
        self.source = styled(Select, name="source", width=205, html_attributes={"aria-label": "Stars"})
        self.dark = styled(Checkbox, "middle", name="dark", label="Dark")
        self.sub_tabs = styled(
            RadioButtonGroup,
            "small",
            name="sub-tabs",
            labels=[self.pages[key].title for key in TABS["Substructure"]],
            sizing_mode="stretch_width",
        )
        self.download = make_button("Download", styled, partial(self.refresher.queue, self._export))
        self.download.js_on_change("tags", CustomJS(code=SAVE_FILE))
        on_change(self.tabs, "active", lambda index: self._set(page=list(TABS.values())[index][0]))
        on_change(self.sub_tabs, "active", lambda index: self._set(page=TABS["Substructure"][index]))
        on_change(self.source, "value", lambda source: self._set(source=source))
        on_change(self.dark, "active", lambda is_dark: self._set(dark=is_dark))
        brand = styled.text('<span class="brand">dsph_explorer</span>', styles={"flex": "1 1 auto"})
        reset = make_button("Reset", styled, partial(self.refresher.attempt, explorer.reset))
        self.bars = [
            styled(
                Row,
                "bar",
                children=[brand, self.tabs, self.source, self.dark, reset, self.download],
                sizing_mode="stretch_width",
            )
        ]
        self.location: Any = None
        self.address_timer: threading.Timer | None = None
        if self.host.document:
            self.size["height"], self.location = "max(100vh, 600px)", pn.state.location
            pn.state.on_session_destroyed(self._close)
            query = {name: os.fsdecode(values[-1]) for name, values in pn.state.session_args.items()}
            try:
                apply_query(explorer, query)
            except InputError as error:
                self.refresher.message = str(error)

    def _set(self, **settings: Any) -> None:
        if not self.is_showing:
            self.refresher.attempt(partial(self.explorer.update, **settings))

    def make_board(self, key: str, is_dark: bool) -> Board:
        if key == "data" and self.form is None:
            from dsph_explorer.app.reader_form import ReaderForm  # brings astropy's tables with it

            self.form = ReaderForm(self.refresher, self.styled)
        top = [self.sub_tabs] if key in TABS["Substructure"] else []
        extra = [self.form.layout] if key == "data" else []
        return Board(self.pages[key], self.refresher, self.styled, DARK if is_dark else LIGHT, top, extra)

    def turn_to(self, now: Snapshot) -> Board:
        latest, self.is_showing = self.explorer.snapshot(), True
        key = self.page_key(latest)
        if (bar := (key, latest["source"], latest["dark"], *latest.catalogs)) != self.bar_shown:
            self.tabs.active = next(index for index, keys in enumerate(TABS.values()) if key in keys)
            if key in TABS["Substructure"]:
                self.sub_tabs.active = TABS["Substructure"].index(key)
            self.source.update(options=list(self.explorer.sources.items()), value=latest["source"])
            self.dark.active, self.bar_shown = latest["dark"], bar
        self.is_showing = False
        return super().turn_to(now)

    def show(self, frame: Frame) -> None:
        super().show(frame)
        if self.location:
            if self.address_timer:
                self.address_timer.cancel()
            self.address_timer = threading.Timer(ADDRESS_AFTER_S, self.host.post, [self._write_address])
            self.address_timer.daemon = True
            self.address_timer.start()

    def _write_address(self) -> None:
        try:
            self.location.search = to_query(self.explorer)
        except InputError as error:
            self.banner.text = f"<p>{error}</p>"

    def _export(self) -> None:
        from dsph_explorer.export.bundle import bundle, bundle_name

        self.refresher.activity = "Preparing tables, samples and figures…"
        now = self.explorer.snapshot()
        tags = [bundle_name(now), base64.b64encode(bundle(now)).decode()]
        self.host.post(partial(self.download.update, tags=tags))

    def _close(self, _: Any) -> None:
        self.host.is_closed = True
        self.explorer.close()
        hosting.release_memory_soon()


def _explorer(stars: Catalog | Explorer | str | None, settings: dict[str, Any]) -> Explorer:
    hosting.load_in_notebook()
    if not isinstance(stars, Explorer):
        return Explorer(stars, **settings)
    stars.update(**settings)
    return stars


def dashboard(stars: Catalog | Explorer | str | None = None, **settings: Any) -> pn.pane.Bokeh:
    """The whole explorer, as a Panel object: it shows in a notebook and is servable.

    `stars` is a catalogue, a galaxy's key, or an `Explorer` to share with other panels. The result's `explorer`
    attribute holds what the user sets.
    """
    return Dashboard(_explorer(stars, settings)).open()


def panel(
    names: str,
    stars: Catalog | Explorer | str | None = None,
    controls: bool = True,
    height_px: int = 340,
    **settings: Any,
) -> pn.pane.Bokeh:
    """One view, or several side by side ("plateau velocity_diagram"), with their own sliders if `controls`."""
    views = [choose("view", name, VIEWS) for name in names.split() or [""]]
    own = list(dict.fromkeys(name for view in views for name in view.controls)) if controls else []
    page = Page(names, [names], own, applies, has_draft=True)
    return Shell(_explorer(stars, settings), {names: page}, f"{height_px}px").open()
