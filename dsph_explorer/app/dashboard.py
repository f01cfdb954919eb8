"""The whole explorer: tabs, a choice of stars, the Data page's form, the download, and an address that holds it all."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl
from weakref import WeakSet

from dsph_explorer.app import hosting, parts
from dsph_explorer.app.presenter import BUSY_AFTER_S
from dsph_explorer.app.session import Session
from dsph_explorer.errors import InputError
from dsph_explorer.progress import OnProgress, Progress
from dsph_explorer.state.cache import WHILE_WAITING
from dsph_explorer.state.explorer import Explorer
from dsph_explorer.state.jobs import Job, Task
from dsph_explorer.state.links import apply_query, to_query
from dsph_explorer.state.snapshot import Snapshot
from dsph_explorer.state.tasks import TASKS
from dsph_explorer.views.base import FIND, Page
from dsph_explorer.views.index import all_pages

if TYPE_CHECKING:
    from dsph_explorer.app.reader_form import ReaderForm

# The name of the form's place in a page's grid.
READER = "reader"
# With more downloads than this under way, their files are written in worker processes.
MOST_WRITTEN_HERE = 3

_downloading: WeakSet["Dashboard"] = WeakSet()


class Dashboard(Session):
    """A session with every page.

    Parameters
    ----------
    explorer : Explorer
    query : mapping of str to str, optional
        The query of the address, if the dashboard has a browser tab to itself.
    """

    def __init__(self, explorer: Explorer, query: Mapping[str, str] | None = None) -> None:
        super().__init__(explorer, all_pages(), "640px" if query is None else "max(100vh, 560px)")
        self.has_address, self.tab = query is not None, ""
        self._was_address_too_long = False
        if query:
            self.act(partial(apply_query, explorer, query))

    def greet(self, browser: str, tab: str = "") -> None:
        """Give the whole page to a browser; and to a tab that was reloaded, what its address cannot hold."""
        if self.has_address and tab and not self.tab:
            self.tab = tab
            if earlier := hosting.take_over(tab, self):
                self.act(partial(self._inherit, earlier.explorer.snapshot(), earlier.form_in_use))
        super().greet(browser)

    def _inherit(self, earlier: Snapshot, form: "ReaderForm | None") -> None:
        self.form_in_use = form and form.copy()
        settings = dict(self.explorer.values)
        for source, stars in earlier.catalogs.items():
            self.explorer.load(stars, source)
        if settings["source"] == earlier.source:
            settings["pages_seen"] = tuple(dict.fromkeys([*earlier.pages_seen, *settings["pages_seen"]]))
        self.explorer.update(**settings)
        for name, job in earlier.jobs.items():
            is_alive = job.is_done or not job.has_ended.is_set()
            if is_alive and job.task.inputs == TASKS[name](self.explorer.snapshot()).inputs:
                self.explorer.start(name)  # which joins the old tab's run

    def prepare(self) -> None:
        """Note that this page was seen, so that a download holds it."""
        snapshot = self.explorer.snapshot()
        if (key := self.page_key(snapshot)) not in snapshot.pages_seen:
            self.explorer.update(pages_seen=(*snapshot.pages_seen, key))

    def outline(self, page: Page, snapshot: Snapshot) -> Mapping[str, object]:
        """All of a page that needs no computing, with the form if it has a place for it."""
        form = {"form": self.form.sections()} if READER in page.view_names else {}
        return {**super().outline(page, snapshot), **form}

    def show_surroundings(self, snapshot: Snapshot) -> None:
        """Put the tabs, the menu of stars, the form and the address on the screen."""
        key = self.page_key(snapshot)
        stars = {"source": snapshot.source, "sources": list(self.explorer.sources.items())}
        self.screen.put(bar={**parts.tab_rows(self.pages, key), **stars})
        self.screen.put_group("form", self.form.parts() if READER in self.pages[key].view_names else {})
        if self.has_address:
            try:
                self.screen.put(address=to_query(self.explorer))
                self._was_address_too_long = False
            except InputError as error:
                self.message = self.message if self._was_address_too_long else str(error)
                self._was_address_too_long = True

    def on_address(self, query: str) -> None:
        """Back or Forward."""
        apply_query(self.explorer, dict(parse_qsl(query.removeprefix("?"))), is_whole=True)

    def on_reset(self) -> None:
        """The Reset button."""
        self.explorer.reset()

    def on_field(self, name: str, text: str, is_enter: bool) -> None:
        """A box or menu of the form. Enter, or a choice within the table, does what the button beside it does."""
        if name == FIND:
            return super().on_field(name, text, is_enter)
        self.form.fill(name, text)
        if label := self.form.button_for(name, is_enter):
            self.on_press(label)

    def on_press(self, label: str) -> None:
        """A button of the form or of the present page."""
        if self.form_in_use is None or label not in self.form.BUTTONS:
            super().on_press(label)
        elif label == self.form.READ:
            self.form.read(self.explorer)
        else:
            self.act_aside("Downloading from VizieR…", lambda _: self.act(partial(self.form.fetch(), self.explorer)))

    def on_download(self, browser: str) -> None:
        """The Download button. The page stays live while the archive is made."""
        if self not in _downloading:
            _downloading.add(self)
            self.act_aside("Preparing the download…", partial(self._download, self.explorer.snapshot(), browser))

    def _download(self, snapshot: Snapshot, browser: str, report: OnProgress) -> None:
        from dsph_explorer.export import archive, bundle

        try:
            write = partial(archive.zipped, bundle.contents(snapshot, report))
            # Matplotlib holds Python's lock, so in a crowd it goes to the workers. Alone, it is quicker here.
            content = _in_worker(write, report) if len(_downloading) > MOST_WRITTEN_HERE else write(report)
            self.transfers.offer(browser, bundle.bundle_name(snapshot), content)
        finally:
            _downloading.discard(self)


def _in_worker(write: Callable[..., bytes], report: OnProgress) -> bytes:
    job = Job(Task("Download", object(), write)).start()
    try:
        with WHILE_WAITING.get()():
            while not job.has_ended.wait(BUSY_AFTER_S):
                report(Progress(f"Download: {job.status}"))
    finally:
        job.stop()
    return job.result if job.is_done else write(report)
