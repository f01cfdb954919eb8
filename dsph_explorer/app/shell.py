"""`dashboard` and `panel`: the whole explorer, or some of its views, for a browser tab or a notebook cell."""

import os
import sys
from functools import partial
from typing import TYPE_CHECKING, Any

import panel as pn
import param
from panel.custom import JSComponent
from panel.models.esm import ESMEvent

from dsph_explorer.app import hosting
from dsph_explorer.app.dashboard import Dashboard
from dsph_explorer.app.scripts import client_module
from dsph_explorer.app.session import Session
from dsph_explorer.data.catalog import Catalog
from dsph_explorer.errors import choose
from dsph_explorer.state.explorer import Explorer
from dsph_explorer.state.snapshot import Snapshot
from dsph_explorer.views.base import Control, Page
from dsph_explorer.views.index import VIEWS, all_pages

if TYPE_CHECKING:
    from dsph_explorer.app import notebook


class ExplorerPane(JSComponent):
    """A Panel object that shows a page. It is servable, goes in Panel's layouts, and shows in any notebook.

    Attributes
    ----------
    explorer : Explorer
        Holds what the user sets.
    """

    host = param.Selector(objects=["server", "notebook"], doc="Decides the advice given when Python is lost.")
    _esm = client_module("in_panel.js")

    def __init__(self, session: Session, **params: Any) -> None:
        host = "notebook" if "ipykernel" in sys.modules and not _is_served() else "server"
        super().__init__(host=host, sizing_mode="stretch_width", margin=0, **params)
        self._session = session
        self._line: notebook.Line | None = None
        self.explorer = session.explorer
        session.outlets.append(self._post)

    def _post(self, message: bytes) -> None:
        if pn.config.comms not in ("vscode", "ipywidgets"):
            return self._send_msg(message)
        # In a layout that goes through jupyter_bokeh, Panel 1.9 would address a document that does not hold the model.
        for model, _ in list(self._models.values()):
            if model.document:
                model.document.callbacks.send_event(ESMEvent(model, message))

    def _handle_msg(self, text: str) -> None:
        self._session.receive(text)

    def _ipython_display_(self) -> None:
        """A Jupyter widget outlives a reload and works in every front end, which Panel's own output does not."""
        from dsph_explorer.app import notebook

        if self._line is None:
            self._line = notebook.Line(self._session.receive)
            self._session.outlets.append(self._line.post)
        notebook.show(self._session, self._line)


def _is_served() -> bool:
    return bool(pn.state.curdoc and pn.state.curdoc.session_context)


def _close(session: Session, owns_explorer: bool, _: object) -> None:
    session.close()
    if owns_explorer:
        session.explorer.stop()
    if isinstance(session, Dashboard):
        hosting.retire(session.tab, session)


def _open(session: Session, owns_explorer: bool) -> ExplorerPane:
    if _is_served():
        hosting.tune_for_serving()
        pn.state.on_session_destroyed(partial(_close, session, owns_explorer))
        session.expect_browser()
    return ExplorerPane(session)


def _explorer(stars: Catalog | Explorer | str | None, settings: dict[str, Any]) -> Explorer:
    if not isinstance(stars, Explorer):
        return Explorer(stars, **settings)
    stars.update(**settings)
    return stars


def dashboard(stars: Catalog | Explorer | str | None = None, **settings: Any) -> ExplorerPane:
    """The whole explorer. It shows in a notebook, and is servable.

    Parameters
    ----------
    stars : Catalog, Explorer or str, optional
        A catalogue; a dwarf's key or name, for its simulated stand-in; or an explorer to share with other panels.
    **settings
        First values of the explorer's settings.

    Returns
    -------
    ExplorerPane
        A Panel object, whose `explorer` attribute holds what the user sets.
    """
    query = {name: os.fsdecode(values[-1]) for name, values in pn.state.session_args.items()} if _is_served() else None
    return _open(Dashboard(_explorer(stars, settings), query), not isinstance(stars, Explorer))


def _applies(pages: list[Page], snapshot: Snapshot) -> dict[Control, bool]:
    """A control applies in a panel if it does on one of the pages that its views come from."""
    verdicts = [page.applies(snapshot) for page in pages]
    return {control: any(each.get(control, False) for each in verdicts) for each in verdicts for control in each}


def panel(
    names: str,
    stars: Catalog | Explorer | str | None = None,
    controls: bool = True,
    height_px: int = 340,
    **settings: Any,
) -> ExplorerPane:
    """One view of the dashboard, or several side by side.

    Parameters
    ----------
    names : str
        The views, apart by spaces, as in "plateau velocity_diagram".
    stars : Catalog, Explorer or str, optional
        As for `dashboard`.
    controls : bool
        Whether the views bring their own sliders.
    height_px : int
    **settings
        First values of the explorer's settings.

    Returns
    -------
    ExplorerPane
    """
    views = [choose("view", name, VIEWS) for name in names.split() or [""]]
    sliders = list(dict.fromkeys(name for view in views for name in view.controls)) if controls else []
    homes = [page for page in all_pages().values() if set(page.view_names) & set(names.split())]
    page = Page(names, [names], sliders, partial(_applies, homes), has_draft=any(home.has_draft for home in homes))
    return _open(Session(_explorer(stars, settings), {names: page}, f"{height_px}px"), not isinstance(stars, Explorer))
