"""One page's controls and cards, and how a frame is put on them."""

import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from bokeh.models import Column, Row, TextInput, Toggle

from dsph_explorer.app.cards import Card
from dsph_explorer.app.controls import AnyControl, button_row, make_button, make_control, on_change
from dsph_explorer.app.refresh import Refresher
from dsph_explorer.app.styling import Styler
from dsph_explorer.plots.live import Theme
from dsph_explorer.state import membership
from dsph_explorer.units import Indices
from dsph_explorer.views.base import FIND, PLAY, Control, Page
from dsph_explorer.views.frames import Frame
from dsph_explorer.views.index import VIEWS

SIDE_PX = 262
SWEEP_STEPS, SWEEP_PAUSE_S = 50, 0.25


class Board:
    def __init__(
        self,
        page: Page,
        refresher: Refresher,
        styled: Styler,
        theme: Theme,
        top: Sequence[Any] = (),
        extra: Sequence[Any] = (),
    ) -> None:
        """`top` goes above the controls, and `extra` among the cards."""
        self.page, self.refresher, self.explorer, self.styled = page, refresher, refresher.explorer, styled
        self.top, self.controls, self.rows = list(top), dict[str, AnyControl](), dict[Control, Any]()
        self.is_showing, self.stop_sweep = False, threading.Event()
        self.on_screen: set[str] = set()
        self.shown_rows: Indices | None = None
        self.cards = {
            name: Card(name, VIEWS[name], styled, theme, self._on_select, self._on_tap)
            for name in page.view_names
            if name in VIEWS
        }
        tracks = page.columns or "1fr " * len(page.grid[0].split()), page.rows or "1fr " * len(page.grid)
        columns, rows = (" ".join(f"minmax(0, {size})" for size in track.split()) for track in tracks)
        areas = {
            "grid-template-areas": " ".join(f'"{row}"' for row in page.grid),
            "grid-template-columns": columns,
            "grid-template-rows": rows,
        }
        grid = styled(
            Column,
            "grid",
            children=[*extra, *(card.layout for card in self.cards.values())],
            sizing_mode="stretch_both",
            styles=areas,
        )
        self.side = styled(Column, "side", width=SIDE_PX, sizing_mode="stretch_height")
        self.layout = styled(
            Row,
            children=[self.side, grid] if page.controls else [grid],
            sizing_mode="stretch_both",
            styles={"min-height": "0"},
        )

    def _row(self, control: Control) -> Any:
        """Made on first use, since many controls belong to models that are never chosen."""
        if control not in self.rows:
            if control == PLAY:
                self.rows[control] = self.styled(Toggle, name=PLAY, label="▶ Sweep m", sizing_mode="stretch_width")
                on_change(self.rows[control], "active", self._sweep)
            elif control == FIND:
                box = self.styled(TextInput, name=FIND, title="Select a star by ID", sizing_mode="stretch_width")
                on_change(box, "value", lambda text: self.refresher.queue(partial(self.explorer.select_star, text)))
                self.rows[control] = box
            elif isinstance(control, str):
                self.controls[control] = make_control(
                    control, self.explorer.declared[control], self.styled, partial(self._on_input, control)
                )
                self.rows[control] = self.controls[control].layout
            else:
                press = [partial(self.refresher.queue, partial(button.press, self.explorer)) for button in control]
                self.rows[control] = button_row(
                    [make_button(b.label, self.styled, p, b.is_main) for b, p in zip(control, press, strict=True)],
                    self.styled,
                )
        return self.rows[control]

    def show(self, frame: Frame) -> None:
        self.is_showing = True  # Bokeh calls back for our own changes too
        try:
            settings = self.explorer.declared  # a setting's control waits until there is a value to show
            wanted = [c for c in self.page.controls if c in frame.controls or c in self.controls or c not in settings]
            self.side.children = self.top + [self._row(c) for c in wanted if frame.applies.get(c, True)]
            for name, shown in frame.controls.items():
                self.controls[name].show(shown, is_current=getattr(self.explorer, name) == shown.chosen)
            for name, content in frame.contents.items():
                self.cards[name].show(content, name in self.on_screen)
                self.on_screen.add(name)
            self.shown_rows = frame.shown_rows
            selected = (
                []
                if self.shown_rows is None
                else np.flatnonzero(np.isin(self.shown_rows, self.explorer.selected)).tolist()
            )
            for card in self.cards.values():
                card.select(selected)
        finally:
            self.is_showing = False

    def _on_input(self, name: str, value: Callable[[], Any]) -> None:
        if not self.is_showing:
            self.refresher.attempt(lambda: self.explorer.update(**{name: value()}))

    def _on_select(self, indices: list[int]) -> None:
        if not self.is_showing and (rows := self.shown_rows) is not None:
            self.refresher.attempt(lambda: setattr(self.explorer, "selected", rows[list(indices)]))

    def _on_tap(self, x_pc: float, y_pc: float) -> None:
        self.refresher.queue(partial(self.explorer.plant_at, x_pc, y_pc))

    def _sweep(self, is_on: bool) -> None:
        """Runs m once through the scanned range, then lets the button up."""
        self.stop_sweep.set()
        if not is_on:
            return
        stop = self.stop_sweep = threading.Event()

        def sweep() -> None:
            scanned = membership.scan(self.explorer.snapshot()).star_mass_msun
            for mass in np.geomspace(scanned[0], scanned[-1], SWEEP_STEPS):
                self.explorer.star_mass_msun = float(f"{mass:.3g}")
                if stop.wait(SWEEP_PAUSE_S) or self.refresher.host.is_closed:
                    return
            self.refresher.host.post(self._end_sweep)

        threading.Thread(target=self.refresher.attempt, args=[sweep], daemon=True).start()

    def leave(self) -> None:
        self.on_screen.clear()
        self._end_sweep()

    def _end_sweep(self) -> None:
        if PLAY in self.rows:
            self.rows[PLAY].active = False
