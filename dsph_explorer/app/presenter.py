"""Keeping a screen in step with its explorer. All computing is on a thread of its own, and the newest value wins."""

import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial

import numpy as np

from dsph_explorer.app import markup, parts
from dsph_explorer.app.transfers import LARGEST_UPLOAD_BYTES, PIECE_BYTES
from dsph_explorer.app.turns import Turn, Urgency
from dsph_explorer.app.wire import Screen
from dsph_explorer.plots.chart import Chart, Table
from dsph_explorer.plots.live import DARK, LIGHT
from dsph_explorer.progress import Progress
from dsph_explorer.state.controls import Shown
from dsph_explorer.state.explorer import Explorer
from dsph_explorer.state.snapshot import Snapshot
from dsph_explorer.views.base import PLAY, Answer, Page
from dsph_explorer.views.frames import ANSWER, Frame, Superseded, in_words, make_frame
from dsph_explorer.views.index import VIEWS

# Work that takes longer than this says so, and shows each card as it comes.
BUSY_AFTER_S = 0.4
# A first picture is finished even if the slider has moved on, so that plots follow a drag; if it is this quick.
FINISH_WITHIN_S = 0.5
# The full picture waits this long after a draft, in case the slider is still moving.
REST_S = 0.06
# After this long, a wait is most likely for the compiler.
COMPILING_AFTER_S = 4.0
COMPILING = "Computing… The first time that a page is ever used it compiles its kernels, which takes up to 20 seconds."


def _is_same_work(one: Snapshot, other: Snapshot | None) -> bool:
    """A new selection or news of a job changes the pictures, but not the results behind them."""
    return other is not None and one.values == other.values and one.catalogs == other.catalogs


class Presenter:
    """Draws one of `pages` onto a screen whenever the explorer changes.

    Parameters
    ----------
    explorer : Explorer
    pages : mapping of str to Page
        The explorer's `page` chooses among them, if there are several.
    screen : Screen
    height : str
        The CSS height of the whole.

    Attributes
    ----------
    message : str
        Why the user's last doing failed.
    frame : Frame or None
        The last that was drawn in full or as a draft.
    contents : dict of str to Chart, Table or Answer
        What each card shows.
    sweep : Thread or None
        The thread that is sweeping m.
    when_finished : callable
        Called with each frame that is not a draft.
    """

    def __init__(self, explorer: Explorer, pages: Mapping[str, Page], screen: Screen, height: str) -> None:
        self.explorer, self.pages, self.screen, self.height = explorer, pages, screen, height
        self.message, self.is_closed = "", False
        self.sweep: threading.Thread | None = None
        self.contents: dict[str, Chart | Table | Answer] = {}
        self.frame: Frame | None = None
        self.when_finished: Callable[[Frame], None] = lambda _: None
        self._actions: deque[Callable[[], object]] = deque()
        self._heard: dict[str, int] = {}
        self._activities: dict[object, Progress] = {}
        self._page_key = ""
        # The snapshot being drawn, the last that was drawn in full, and the cards that still show an earlier one.
        self._drawing: Snapshot | None = None
        self._finished: Snapshot | None = None
        self._outdated: list[str] = []
        self._turn: Turn | None = None
        self._is_stale, self._is_running, self._lock = threading.Event(), False, threading.Lock()
        screen.put(limits={"largest_upload_bytes": LARGEST_UPLOAD_BYTES, "piece_bytes": PIECE_BYTES})
        explorer.watch(self.request)

    def page_key(self, snapshot: Snapshot) -> str:
        """Which of the pages a snapshot is on."""
        return snapshot.page if snapshot.page in self.pages else next(iter(self.pages))

    # Taking requests, on any thread

    def request(self) -> None:
        """Draw again soon."""
        with self._lock:
            self._is_stale.set()
            if turn := self._turn:
                turn.woken.set()
            if not self._is_running and self.is_watched() and not self.is_closed:
                self._is_running = True
                threading.Thread(target=self._run, daemon=True).start()

    def act(self, action: Callable[[], object], browser: str = "", serial: int | None = None) -> None:
        """Do something before the next picture. If it fails, the page says why and keeps what it had.

        `serial` marks it as a browser's input, the answer to which replaces the last one's.
        """

        def as_input() -> None:
            if serial is not None:
                self.message, self._heard = "", self._heard | {browser: serial}
            action()

        self._actions.append(as_input)
        self.request()

    def act_aside(self, text: str, action: Callable[[Callable[[Progress], None]], object]) -> None:
        """Do something slow while the page goes on. `text` stands meanwhile; `action` gets a function for progress."""

        def run() -> None:
            def report(progress: Progress) -> None:
                self._announce(run, progress)
                turn.wait()

            with suppress(Superseded), Turn(Urgency.REFINEMENT, self._check_open) as turn:
                report(Progress(text))
                self._attempt(partial(action, report))
            self._announce(run, None)

        threading.Thread(target=run, daemon=True).start()

    def close(self) -> None:
        """Stop for good."""
        self.is_closed = True
        self.explorer.unwatch(self.request)

    def _check_open(self) -> None:
        if self.is_closed:
            raise Superseded

    def _attempt(self, action: Callable[[], object]) -> None:
        try:
            action()
        except Superseded:
            raise
        except Exception as error:
            self.message = in_words(error)

    def _announce(self, activity: object, progress: Progress | None) -> None:
        """Put up, change or take down one line of the banner, and send all that is ready."""
        with self._lock:
            others = {key: each for key, each in self._activities.items() if key is not activity}
            self._activities = others | ({activity: progress} if progress else {})
            errors = self.frame.errors if self.frame else []
            self.screen.put(banner=markup.banner(self.message, errors, self._activities.values()))
        self.screen.send()

    # Drawing, on the presenter's thread

    def _run(self) -> None:
        while True:
            with self._lock:
                self._is_running = self._is_stale.is_set() and self.is_watched() and not self.is_closed
                if not self._is_running:
                    return
                self._is_stale.clear()
            try:
                self._refresh()
            except Superseded:
                self._is_stale.set()
            except Exception as error:
                self.message = in_words(error)
                self._announce(self, None)

    def _refresh(self) -> None:
        with _Ticker(self._say_busy):
            while self._actions:
                self._attempt(self._actions.popleft())
        self.prepare()
        heard, snapshot, before = self._heard, self.explorer.snapshot(), self._drawing
        key = self.page_key(snapshot)
        page, is_new_page = self.pages[key], key != self._page_key
        self._drawing = snapshot
        if not _is_same_work(snapshot, before):
            self._outdated = [ANSWER, *page.view_names]
        is_news = _is_same_work(snapshot, self._finished)
        if not is_news:
            self._finished = None
            self.screen.put(is_finished=False)
        self.screen.put(looks={"height": self.height, "is_dark": snapshot.dark, "theme": _theme(snapshot)})
        self.show_surroundings(snapshot)
        if is_new_page:
            self._page_key, self.frame = key, None
            self.screen.clear("card/", "control/", ANSWER)
            self.screen.put(page=self.outline(page, snapshot), outdated=self._outdated)
            self._announce(self, None)
        has_draft = not is_news and parts.has_draft(page)
        is_arrival = is_new_page or before is None or before.source != snapshot.source
        is_for_job = is_news and before is not None and before.selected == snapshot.selected
        urgency = Urgency.NEW_PAGE if is_arrival or is_for_job else Urgency.SLIDER
        self._draw(page, replace(snapshot, is_draft=has_draft), urgency, heard)
        if has_draft:
            self._is_stale.wait(REST_S)
            self._draw(page, snapshot, Urgency.REFINEMENT, heard)

    def _draw(self, page: Page, snapshot: Snapshot, urgency: Urgency, heard: Mapping[str, int]) -> None:
        sheltered_until = time.monotonic() + (FINISH_WITHIN_S if urgency == Urgency.SLIDER else 0)

        def check_wanted() -> None:
            self._check_open()
            has_moved_on = self._is_stale.is_set() and (
                self._actions or not _is_same_work(snapshot, self.explorer.snapshot())
            )
            if has_moved_on and time.monotonic() > sheltered_until:
                raise Superseded

        def report(progress: Progress) -> None:
            ticker.progress = Progress(f"{text or 'Computing…'} {progress.text}", progress.fraction)

        text = "Refining…" if urgency == Urgency.REFINEMENT else ""
        with Turn(urgency, check_wanted) as turn, _Ticker(self._say_busy, text) as ticker:
            self._turn = turn
            turn.wait()
            frame = make_frame(page, replace(snapshot, check_current=turn.wait, on_progress=report), self._show_content)
            self._show_controls(page, frame)
            self.frame = frame
        if not snapshot.is_draft:
            self._finished = snapshot
        self.screen.put(outdated=self._outdated, is_finished=not snapshot.is_draft)
        self.screen.acknowledge(heard)
        self._announce(self, None)
        if not snapshot.is_draft:
            self.when_finished(frame)

    def _say_busy(self, progress: Progress) -> None:
        self.screen.put(outdated=self._outdated)
        self._announce(self, progress)

    def _show_content(self, frame: Frame, name: str) -> None:
        if name == ANSWER:
            self.screen.put(answer=markup.sentence(frame.answer))
        else:
            self.contents[name] = frame.contents[name]
            card = frame.attempt(partial(parts.card, name, VIEWS[name], frame.contents[name]), None)
            nothing = parts.card(name, VIEWS[name], Answer("Nothing to show."))
            self.screen.put_group(f"card/{name}", card or nothing)
        self._outdated = [each for each in self._outdated if each != name]

    def _show_controls(self, page: Page, frame: Frame) -> None:
        snapshot = frame.snapshot
        for control in page.controls:
            key = f"control/{parts.control_name(control)}"
            if not frame.applies.get(control, True):
                self.screen.put_group(key, {})
            elif not (isinstance(control, str) and control in snapshot.declared):
                self.screen.put_group(key, {key: {"is_on": bool(self.sweep)} if control == PLAY else {}})
            elif control in frame.controls:  # one whose automatic value could not be found stays as it was
                self.screen.put_group(key, {key: parts.control(snapshot.declared[control], frame.controls[control])})
        rows = frame.shown_rows
        self.screen.put(selected=[] if rows is None else np.flatnonzero(np.isin(rows, snapshot.selected)).tolist())

    def shown(self, name: str) -> Shown:
        """The state of a setting's control, as the browser has it."""
        if self.frame and name in self.frame.controls:
            return self.frame.controls[name]
        return Shown.of(self.explorer.snapshot(), name)

    # For subclasses

    def is_watched(self) -> bool:
        """While this is False, nothing is drawn. Call `request` when it changes."""
        return True

    def prepare(self) -> None:
        """Called before each picture's snapshot is taken."""

    def show_surroundings(self, snapshot: Snapshot) -> None:
        """Put on the screen what stands around the page."""

    def outline(self, page: Page, snapshot: Snapshot) -> Mapping[str, object]:
        """All of a page that needs no computing."""
        return parts.outline(page, snapshot.declared)


def _theme(snapshot: Snapshot) -> dict[str, str]:
    return asdict(DARK if snapshot.dark else LIGHT)


class _Ticker:
    """While its ``with`` block lasts, passes on the latest progress at intervals. A quick block is never announced."""

    def __init__(self, announce: Callable[[Progress], None], text: str = "") -> None:
        self.announce, self.text = announce, text
        self.progress: Progress | None = None
        self._has_ended, self._lock = threading.Event(), threading.Lock()

    def __enter__(self) -> "_Ticker":
        threading.Thread(target=self._tick, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:  # a notice must not land after the picture
            self._has_ended.set()

    def _tick(self) -> None:
        start = time.monotonic()
        while not self._has_ended.wait(BUSY_AFTER_S):
            text = self.text or (COMPILING if time.monotonic() - start > COMPILING_AFTER_S else "Computing…")
            with self._lock:
                if not self._has_ended.is_set():
                    self.announce(self.progress or Progress(text))
