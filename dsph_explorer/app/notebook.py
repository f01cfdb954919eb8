"""A page in a notebook: a live Jupyter widget, and beneath it a still picture for when there is no kernel.

The widget hides the still while it works. Nothing else is stored in the notebook, and nothing comes from the network.
"""

import base64
import threading
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from html import escape

import anywidget
import traitlets
from IPython.display import display

from dsph_explorer.app import markup
from dsph_explorer.app.scripts import client_module
from dsph_explorer.app.session import Session
from dsph_explorer.app.turns import Turn, Urgency
from dsph_explorer.app.wire import Screen
from dsph_explorer.plots.chart import Chart, Table
from dsph_explorer.views.base import Answer
from dsph_explorer.views.frames import Frame, Superseded, make_frame

HINT = "A still picture. Run the notebook's cells to bring it to life."
FIRST_TIME = "Computing… The first time that a page is ever used it compiles its kernels, which takes up to 20 seconds."
SAY_SO_AFTER_S = 3.0
# The still is drawn again once the sliders have rested this long.
STILL_AFTER_S = 2.0
STILL_DPI = 100
# A reopened notebook's widget has no model, and Jupyter would put an error where it was.
HIDE_DEAD_WIDGET = """<style>.jp-OutputArea-child:has(+ .jp-OutputArea-child .dsph-still)
  .jp-OutputArea-output:not(:has(*)) { display: none }</style>"""


class Line(anywidget.AnyWidget):
    """The widget through which a page and its browser talk.

    Parameters
    ----------
    receive : callable
        Takes each message from the browser.
    is_watchman : bool
        Whether it shows no page, and only greys the widgets beside it while Python does not answer.
    """

    _esm = client_module("in_notebook.js")
    still_class = traitlets.Unicode().tag(sync=True)
    is_watchman = traitlets.Bool().tag(sync=True)

    def __init__(self, receive: Callable[[str], None], is_watchman: bool = False) -> None:
        super().__init__(still_class=f"dsph-{uuid.uuid4().hex}", is_watchman=is_watchman)
        self.on_msg(lambda _, text, __: receive(text))

    def post(self, message: bytes) -> None:
        """Send a message to the browser, from any thread."""
        self.send({}, [message])

    def show_still(self, html: str, text: str, is_update: bool = False) -> None:
        """Put out, or replace, what stands for the widget in a notebook that has no kernel."""
        html = f'<div class="dsph-still {self.still_class}">{HIDE_DEAD_WIDGET}{html}</div>'
        display({"text/html": html, "text/plain": text}, raw=True, display_id=self.still_class, update=is_update)


def watchman() -> Line:
    """A widget that greys its neighbours in a box, and says why, while Python does not answer."""

    def receive(text: str) -> None:
        screen.send(is_whole=True) if '"hello"' in text else screen.answer_ping()

    line = Line(receive, is_watchman=True)
    screen = Screen(line.post)
    return line


def show_widget(model_id: str) -> None:
    """Put out a widget with no text of its own, since its still follows."""
    view = {"version_major": 2, "version_minor": 0, "model_id": model_id}
    display({"application/vnd.jupyter.widget-view+json": view, "text/plain": ""}, raw=True)


def _picture(content: Chart | Table | Answer) -> str:
    from dsph_explorer.plots import paper

    if isinstance(content, Chart):
        png = base64.b64encode(paper.render(content, "png", STILL_DPI)).decode()
        return f'<img src="data:image/png;base64,{png}" alt="{escape(content.title)}">'
    inside = escape(content.text) if isinstance(content, Answer) else markup.head(content) + markup.table(content)
    return f'<div style="display:inline-block;max-width:360px;vertical-align:top">{inside}</div>'


def _still(frame: Frame) -> tuple[str, str]:
    """A frame as HTML that needs no script, and as text."""
    declared, pictures = frame.snapshot.declared, []
    values = [f"{declared[name].label}: {shown.text}" for name, shown in frame.controls.items() if shown.scale]
    for content in frame.contents.values():
        frame.snapshot.check_current()
        pictures.append(_picture(content))
    lines = [frame.answer.text, *frame.errors, "; ".join(values)]
    words = "".join(f"<p>{escape(line)}</p>" for line in lines if line)
    return f"<p><i>{HINT}</i></p>{''.join(pictures)}{words}", "\n".join(filter(None, [HINT, *lines]))


def show(session: Session, line: Line) -> None:
    """Put a page out in the running cell, and keep its still up to date."""
    snapshot = session.explorer.snapshot()
    notice = threading.Timer(SAY_SO_AFTER_S, line.show_still, [f"<p>{FIRST_TIME}</p>", FIRST_TIME, True])
    show_widget(line.model_id)
    line.show_still("", HINT)
    notice.start()
    try:
        # Before the cell ends, or a notebook that is run with no browser would be saved without it.
        line.show_still(*_still(make_frame(session.pages[session.page_key(snapshot)], snapshot)), is_update=True)
    finally:
        notice.cancel()
    pictured = [snapshot]

    def redraw(frame: Frame) -> None:
        def check_wanted() -> None:
            if session.explorer.snapshot().values != frame.snapshot.values or session.frame is not frame:
                raise Superseded

        with suppress(Superseded), Turn(Urgency.REFINEMENT, check_wanted) as turn:
            still = _still(replace(frame, snapshot=replace(frame.snapshot, check_current=turn.wait)))
            line.show_still(*still, is_update=True)
            pictured[0] = frame.snapshot

    def when_finished(frame: Frame) -> None:
        if (
            frame.snapshot.values != pictured[0].values
            or frame.snapshot.jobs
            or frame.snapshot.catalogs != pictured[0].catalogs
        ):
            timer = threading.Timer(STILL_AFTER_S, redraw, [frame])
            timer.daemon = True
            timer.start()

    session.when_finished = when_finished
