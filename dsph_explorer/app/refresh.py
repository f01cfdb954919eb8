"""Keeping a page in step with its explorer: numbers on a worker thread, widgets on the host's, newest value wins."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import count
from typing import Any

import panel as pn
from bokeh.models import CustomJS, LayoutDOM

from dsph_explorer.state.explorer import Explorer
from dsph_explorer.state.snapshot import Snapshot
from dsph_explorer.views.base import Page
from dsph_explorer.views.frames import Frame, Superseded, in_words, make_frame

BUSY_AFTER_S = 0.4
# The full picture waits this long after a draft, in case the slider is still moving.
REST_S = 0.06
# In a notebook Panel 1.9 sends every change from Python back to Python, late, as if the user had made it. A stale
# echo would move a slider back, and the two sides would chase each other for ever. Bokeh marks such changes.
# Panel also holds the user's own changes back for 50 ms, though it already sends only one at a time.
MUTE_ECHOES = """
const link = cb_obj.document.roots().find(model => model.type.endsWith("CommManager"))
if (link?._event_buffer && !Object.hasOwn(link, "_document_changed")) {
  const pass_on = link._document_changed.bind(link)
  link._document_changed = (event) => event.sync === false || pass_on(event)
  link.setv({debounce: 1}, {sync: false})
  link._event_buffer = link._event_buffer.filter(event => event.sync !== false)
}
"""


class Host:
    """Where Bokeh models may be touched: a server session's tick, a kernel's event loop, or at once in a script."""

    def __init__(self, root: LayoutDOM) -> None:
        document = pn.state.curdoc
        self._made_in = document
        self.root, self.pane = root, pn.pane.Bokeh(root, sizing_mode="stretch_width", margin=0)
        self._counter = count()
        root.js_on_change("tags", CustomJS(code=MUTE_ECHOES))
        self.is_closed = False
        self.loop = None
        with suppress(RuntimeError):
            self.loop = asyncio.get_running_loop()
        # Panel drops what is changed before a tab has finished loading.
        self._is_loaded = threading.Event()
        if self.document:
            pn.state.onload(self._is_loaded.set)
        else:
            self._is_loaded.set()

    def wait_for(self, event: threading.Event | None = None) -> None:
        """On a worker: until `event`, or else the tab's loading; or until the tab has closed."""
        while not ((event or self._is_loaded).wait(1) or self.is_closed):
            continue

    @property
    def document(self) -> Any:
        """The server session's, if there is one. A page that is made first and served later has one only then."""
        documents = (self._made_in, self.root.document)
        return next((document for document in documents if document and document.session_context), None)

    @property
    def is_live(self) -> bool:
        return bool(self.document or self.loop)

    def post(self, change: Callable[[], None]) -> threading.Event:
        """Callable from any thread. All that `change` does reaches the browser as one message."""
        is_done = threading.Event()

        def apply() -> None:
            try:
                if self.document:
                    with pn.io.hold(self.document):
                        change()
                else:
                    self.root.tags = [next(self._counter)]
                    change()
                    pn.io.push_notebook(self.pane)  # a notebook sends nothing unasked
            finally:
                is_done.set()

        if self.is_closed:
            is_done.set()
        elif self.document:
            self.document.add_next_tick_callback(apply)
        elif self.loop:
            self.loop.call_soon_threadsafe(apply)
        else:
            apply()
        return is_done


class Refresher:
    """`show` and `show_busy` are called where models may be touched."""

    def __init__(
        self, explorer: Explorer, host: Host, page_of: Callable[[Snapshot], Page],
        show: Callable[[Frame], None], show_busy: Callable[[], None],
    ) -> None:  # fmt: skip
        self.explorer, self.host, self.page_of, self.show, self.show_busy = explorer, host, page_of, show, show_busy
        # Why the last thing that the user did failed, and what the worker is busy with.
        self.message = self.activity = ""
        self._actions: deque[Callable[[], object]] = deque()
        self._is_stale, self._is_running, self._lock = threading.Event(), False, threading.Lock()
        explorer.watch(self.request)

    def attempt(self, action: Callable[[], object]) -> None:
        """Do something quick for the user now. If it fails, the page says why and keeps what it had."""
        self.message = ""
        self._try(action)
        self.request()

    def _try(self, action: Callable[[], object]) -> None:
        try:
            action()
        except Exception as error:
            self.message = in_words(error)

    def queue(self, action: Callable[[], object], message: str = "") -> None:
        """The same for something slow, on the worker. `message` stands meanwhile."""
        self.message = message
        self._actions.append(action)
        self.request()

    def request(self) -> None:
        with self._lock:
            self._is_stale.set()
            if self._is_running:
                return
            self._is_running = True
        if self.host.is_live:
            threading.Thread(target=self._run, daemon=True).start()
        else:
            self._run()

    def _run(self) -> None:
        self.host.wait_for()
        while True:
            with self._lock:
                self._is_running = self._is_stale.is_set() and not self.host.is_closed
                if not self._is_running:
                    return
            busy = threading.Timer(BUSY_AFTER_S, self.host.post, [self.show_busy])
            if self.host.is_live:
                busy.start()
            self._is_stale.clear()
            while self._actions:
                self._try(self._actions.popleft())
            self.activity = ""
            self._refresh(busy)

    def _refresh(self, busy: threading.Timer) -> None:
        """The first picture is always finished, so plots follow a slider that never rests."""
        now = self.explorer.snapshot()
        page = self.page_of(now)
        first = make_frame(page, replace(now, is_draft=page.has_draft))
        busy.cancel()
        if busy.is_alive():  # it may be posting its notice, which must not land after the picture
            busy.join()
        self._send(first)
        if page.has_draft and not self._is_stale.wait(REST_S if self.host.is_live else 0):
            with suppress(Superseded):
                self._send(make_frame(page, replace(now, check_current=self._check_current)))

    def _check_current(self) -> None:
        if self._is_stale.is_set():
            raise Superseded

    def _send(self, frame: Frame) -> None:
        self.host.wait_for(self.host.post(lambda: self.show(frame)))
