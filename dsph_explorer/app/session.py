"""One page's conversation with the browsers that show it: what each of their messages does."""

import json
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from dsph_explorer.app import parts
from dsph_explorer.app.presenter import Presenter
from dsph_explorer.app.scripts import zipped_bokeh
from dsph_explorer.app.transfers import Files, Transfers
from dsph_explorer.app.wire import Screen, pack
from dsph_explorer.errors import InputError
from dsph_explorer.plots.chart import Chart, Table
from dsph_explorer.state import membership
from dsph_explorer.state.controls import typed_value
from dsph_explorer.state.explorer import Explorer
from dsph_explorer.views.base import FIND, Page
from dsph_explorer.views.index import VIEWS

if TYPE_CHECKING:
    from dsph_explorer.app.reader_form import ReaderForm

SWEEP_STEPS, SWEEP_PAUSE_S = 50, 0.25
# A page that no browser has spoken of for this long is not drawn until one does. Its output may have been cleared.
FORGOTTEN_AFTER_S = 65.0


class Session(Presenter):
    """A presenter that browsers drive. Its `on_...` methods answer the inputs of `app/client`, on its own thread.

    Parameters
    ----------
    explorer : Explorer
    pages : mapping of str to Page
    height : str
        The CSS height of the whole.

    Attributes
    ----------
    outlets : list of callable
        Each takes a message to the browsers, from any thread.
    """

    def __init__(self, explorer: Explorer, pages: Mapping[str, Page], height: str) -> None:
        self.outlets: list[Callable[[bytes], None]] = []
        self._posting = threading.Lock()
        self.transfers = Transfers(self._post)
        self._heard_at = -np.inf
        self.form_in_use: ReaderForm | None = None
        super().__init__(explorer, pages, Screen(self._post), height)

    def _post(self, message: bytes) -> None:
        with self._posting:  # some outlets send a message in several fragments
            for outlet in self.outlets:
                outlet(message)

    def is_watched(self) -> bool:
        """Whether a browser has been heard from lately."""
        return time.monotonic() - self._heard_at < FORGOTTEN_AFTER_S

    def expect_browser(self) -> None:
        """Start on the page while the browser is still loading it."""
        self._heard_at = time.monotonic()
        self.request()

    def receive(self, text: str) -> None:
        """Take one message from a browser. This runs on the event loop, so all work is passed on."""
        message = json.loads(text)
        kind, browser, serial = message.pop("do"), message.pop("from"), message.pop("serial", None)
        was_watched, self._heard_at = self.is_watched(), -np.inf if kind == "bye" else time.monotonic()
        if kind == "hello":
            self.greet(browser, **message)
        elif kind == "ping":
            # After its last ping a browser is still there, though its user is not.
            self._heard_at = np.inf if message.get("is_last") else self._heard_at
            self.screen.answer_ping()
        elif kind == "bokeh":
            self.act(lambda: self._post(pack({"is": "bokeh", "to": browser}, zipped_bokeh())))
        elif kind == "more":
            self.transfers.send_next(browser)
        elif kind == "upload":
            self._take_piece(browser, serial, message)
        elif kind != "bye":
            extra = {"browser": browser} if kind in ("save", "download") else {}
            self.act(partial(getattr(self, f"on_{kind}"), **message, **extra), browser, serial)
        if not was_watched:
            self.request()

    def greet(self, browser: str, tab: str = "") -> None:
        """Give the whole page to a browser that has just come, or come back."""
        self.transfers.forget(browser)
        self.screen.send(is_whole=True)

    def _take_piece(self, browser: str, serial: int | None, piece: Mapping[str, Any]) -> None:
        try:
            if (files := self.transfers.take(browser, **piece)) is not None:
                self.act(partial(self.open_files, files), browser, serial)
        except InputError as error:
            self.act(partial(setattr, self, "message", str(error)), browser, serial)

    @property
    def form(self) -> "ReaderForm":
        """Made on first use, since it brings astropy's tables and pandas with it."""
        from dsph_explorer.app.reader_form import ReaderForm

        self.form_in_use = self.form_in_use or ReaderForm()
        return self.form_in_use

    def open_files(self, files: Files) -> None:
        """Load uploaded tables or saved settings."""
        self.form.open(files, self.explorer)

    def on_set(self, settings: Mapping[str, Any]) -> None:
        """A tab, a link or a tick box."""
        self.explorer.update(**settings)

    def on_slide(self, name: str, position: float | Sequence[float]) -> None:
        """A slider. The end of a range that was not moved keeps its exact value."""
        shown = self.shown(name)
        assert shown.scale
        value = shown.scale.value(position)
        if isinstance(position, Sequence):
            ends = zip(position, shown.position, sorted(shown.value), value, strict=True)
            value = tuple(kept if moved_to == was_at else new for moved_to, was_at, kept, new in ends)
        self.explorer.update(**{name: value})

    def on_type(self, name: str, text: str) -> None:
        """A slider's box. An automatic value stays automatic if Enter is pressed on it unchanged."""
        if not (self.frame and name in self.frame.controls and self.frame.controls[name].text == text) or (
            self.frame.controls[name].chosen != self.explorer.snapshot()[name]
        ):
            self.explorer.update(**{name: typed_value(text, self.explorer.declared[name])})

    def on_choose(self, name: str, text: str) -> None:
        """A menu."""
        values = {str(value): value for value in self.explorer.declared[name].options or ()}
        self.explorer.update(**{name: values.get(text, text)})

    def on_press(self, label: str) -> None:
        """A button of the present page."""
        if label == parts.SWEEP:
            self._toggle_sweep()
        for control in self.pages[self.page_key(self.explorer.snapshot())].controls:
            for button in () if isinstance(control, str) else control:
                if button.label == label:
                    button.press(self.explorer)
                    return

    def on_field(self, name: str, text: str, is_enter: bool) -> None:
        """A box whose text is no setting."""
        if name == FIND:
            self.explorer.select_star(text)

    def on_select(self, indices: list[int]) -> None:
        """A box that was dragged round stars."""
        if self.frame and self.frame.shown_rows is not None:
            self.explorer.selected = self.frame.shown_rows[indices]

    def on_click(self, name: str, x: float, y: float) -> None:
        """A click in a plot."""
        if on_click := VIEWS[name].on_click:
            on_click(self.explorer, x, y)

    def on_dismiss(self) -> None:
        """The cross on a message, which any input clears."""

    def on_save(self, name: str, format: str, browser: str) -> None:
        """A card's own download: its chart as a figure, or its table as CSV."""
        content, snapshot = self.contents.get(name), self.explorer.snapshot()

        def save(_: object) -> None:
            from dsph_explorer.export.archive import view_file
            from dsph_explorer.export.bundle import file_stem

            if isinstance(content, Chart | Table):
                self.transfers.offer(browser, f"{file_stem(snapshot)}_{name}.{format}", view_file(content, format))

        self.act_aside("Saving…", save)

    def _toggle_sweep(self) -> None:
        """Run m once through the scanned range. Leaving the page, or another press, ends it."""
        if self.sweep:
            self.sweep = None
            return
        start = self.explorer.snapshot()
        scanned_msun = membership.scan(start).star_mass_msun

        def sweep() -> None:
            for mass_msun in np.geomspace(scanned_msun[0], scanned_msun[-1], SWEEP_STEPS):
                has_left = (self.explorer.page, self.explorer.source) != (start.page, start.source)
                if has_left or self.sweep is not thread or self.is_closed:
                    break
                self.explorer.star_mass_msun = float(f"{mass_msun:.3g}")
                time.sleep(SWEEP_PAUSE_S)
            if self.sweep is thread:
                self.sweep = None
                self.request()

        thread = self.sweep = threading.Thread(target=sweep, daemon=True)
        thread.start()
