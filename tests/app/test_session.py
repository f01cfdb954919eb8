"""The dashboard's side of the conversation, with a stand-in for the browser."""

import base64
import io
import json
import threading
import time
import zipfile
from itertools import count

import numpy as np
import pytest

import dsph_explorer as de
from dsph_explorer.app import dashboard, transfers
from dsph_explorer.app.dashboard import Dashboard
from dsph_explorer.app.parts import pages_by_tab
from dsph_explorer.app.session import Session
from dsph_explorer.app.wire import Screen
from dsph_explorer.data import download
from dsph_explorer.data.reading.raw import Upload
from dsph_explorer.export.bundle import bundle
from dsph_explorer.plots.chart import Table
from dsph_explorer.views.base import TAB_ORDER, Answer, Elsewhere, Link, Page, View
from dsph_explorer.views.index import VIEWS, all_pages
from dsph_explorer.wording import mass_text


class Browser:
    def __init__(self, session=None):
        self.session, self.parts, self.heard, self.serials, self.sizes = session, {}, 0, count(1), []
        self.file, self.has_file = b"", False
        if session:
            session.outlets.append(self.take)
            self.say(do="hello")

    def take(self, message):
        self.sizes.append(len(message))
        offset = 4 + int.from_bytes(message[:4], "little")
        head = json.loads(message[4:offset], parse_constant=pytest.fail)  # a browser cannot read NaN
        if head.get("is") == "file":
            self.file += message[offset:]
            self.has_file = head["is_last"]
            threading.Thread(target=self.say, kwargs={"do": "more"}).start()
        elif "parts" in head:
            for key, kind, shape, size in head["arrays"]:
                head["parts"][key] = np.frombuffer(message[offset : (offset := offset + size)], kind).reshape(shape)
            kept = {} if head["is_whole"] else {k: part for k, part in self.parts.items() if k not in head["gone"]}
            self.parts, self.heard = kept | head["parts"], head["heard"].get("me", 0)

    def say(self, **message):
        self.session.receive(json.dumps(message | {"from": "me"}))

    def until(self, is_met):
        deadline = time.monotonic() + 180
        while not is_met():
            assert time.monotonic() < deadline, self.parts.get("banner")
            time.sleep(0.01)

    def do(self, **message):
        self.say(**message, serial=(serial := next(self.serials)))
        self.until(lambda: self.heard >= serial and self.parts["is_finished"])

    def upload(self, name, content):
        self.do(do="upload", listing=[[name, len(content)]], offset=0, piece=base64.b64encode(content).decode())


def csv(galaxy):
    stars = de.simulate(galaxy, 2)
    rows = zip(stars.ra_deg, stars.dec_deg, stars.v_kms, stars.v_err_kms, strict=True)
    return "\n".join(["ra,dec,v,v_err", *(",".join(map(str, row)) for row in rows)]).encode()


def test_changes_alone_keep_a_browser_in_step():
    rng, browser, truth = np.random.default_rng(0), Browser(), {}
    screen = Screen(browser.take)
    screen.send(is_whole=True)
    for _ in range(300):
        group = f"card/{rng.integers(3)}"
        kinds = [
            int(rng.integers(2)),
            rng.choice([0, np.nan], rng.integers(3)).astype(np.float32),
            ["a"],
            np.eye(2, dtype="u1"),
        ]
        truth[group] = {f"{group}/{k}": kinds[rng.integers(4)] for k in range(rng.integers(3))}
        screen.put_group(group, truth[group])
        if rng.random() < 0.5:
            screen.send()
            np.testing.assert_equal(
                browser.parts, {key: part for parts in truth.values() for key, part in parts.items()}
            )
            sent = len(browser.sizes)
            screen.send()
            assert len(browser.sizes) == sent


def test_every_page_is_under_a_tab_and_leads_with_an_answer():
    pages = all_pages()
    tabs = pages_by_tab(pages)
    assert tuple(tabs) == TAB_ORDER and sorted(key for keys in tabs.values() for key in keys) == sorted(pages)
    assert tabs["Members"][0] == de.Explorer().page
    assert all(page.answer for page in pages.values())


def test_a_slow_picture_is_announced_blocks_no_message_and_is_dropped_for_a_newer_one(monkeypatch):
    dropped = threading.Event()

    def draw(snapshot):
        try:
            while snapshot.sampler_seed == 0:
                snapshot.check_current()
                time.sleep(0.01)
        except BaseException:
            dropped.set()
            raise
        raise Elsewhere("<b>Not here.</b>", Link("There", "mass", {"sampler_seed": 3}))

    monkeypatch.setitem(VIEWS, "quick", View(lambda _: Table("Quick", [["<i>", "1"]]), ""))
    monkeypatch.setitem(VIEWS, "slow", View(draw, ""))
    page = Page("Test", ["quick slow"], ["sampler_seed"], answer=lambda _: Answer("<u>", is_warning=True))
    browser = Browser(Session(de.Explorer("leo_2"), {"test": page}, "300px"))
    browser.until(lambda: "Computing" in browser.parts.get("banner", "") and "card/quick" in browser.parts)
    assert "slow" in browser.parts["outdated"] and "&lt;i&gt;" in browser.parts["card/quick"]["body"]
    browser.do(do="slide", name="sampler_seed", position=4)
    assert dropped.is_set() and browser.parts["banner"] == "" and browser.parts["outdated"] == []
    assert "&lt;b&gt;Not here" in browser.parts["card/slow"]["body"] and "&lt;u&gt;" in browser.parts["answer"]
    assert "&quot;page&quot;: &quot;mass&quot;" in browser.parts["card/slow"]["body"]


def test_one_end_of_a_range_moves_alone_and_enter_leaves_an_automatic_value_automatic(monkeypatch):
    monkeypatch.setitem(VIEWS, "quick", View(lambda _: Table("Quick", []), ""))
    explorer = de.Explorer("leo_2", search_radius_pc=(12.345, 100))
    page = Page("Test", ["quick"], ["search_radius_pc", "star_mass_msun"])
    browser = Browser(Session(explorer, {"test": page}, "300px"))
    browser.do(do="dismiss")
    low, _ = browser.parts["control/search_radius_pc"]["position"]
    browser.do(do="slide", name="search_radius_pc", position=[low, np.log10(50)])
    browser.do(do="type", name="star_mass_msun", text=browser.parts["control/star_mass_msun"]["text"])
    assert (explorer.search_radius_pc, explorer.star_mass_msun) == ((12.345, 50), None)


def test_a_table_from_vizier_is_treated_as_an_upload_and_credited(monkeypatch):
    monkeypatch.setattr(download, "fetch_table", lambda number: Upload("table1", csv("draco")))
    explorer = de.Explorer("leo_2", page="data")
    browser = Browser(Dashboard(explorer))
    browser.do(do="field", name="vizier", text=" J/X/1/2/table1 ", is_enter=True)
    browser.until(lambda: explorer.source.startswith("own:Draco"))
    browser.do(do="field", name="distance_kpc", text="70", is_enter=True)
    assert explorer.stars.galaxy.distance_kpc == 70 and "J/X/1/2/table1" in explorer.stars.source


def test_figures_that_a_failed_table_used_are_not_carried_to_the_next():
    explorer = de.Explorer("leo_2", page="data")
    browser = Browser(Dashboard(explorer))
    browser.do(do="field", name="distance_kpc", text="250", is_enter=False)
    browser.upload("first.csv", b"ra,dec\n1,2\n3,4\n")
    assert "error" in browser.parts["banner"] and explorer.source == "sim:leo_2"
    browser.upload("second.csv", csv("sculptor"))
    assert explorer.stars.galaxy.distance_kpc == de.GALAXIES["sculptor"].distance_kpc


def test_a_download_written_by_a_worker_holds_the_same(monkeypatch):
    monkeypatch.setattr(dashboard, "MOST_WRITTEN_HERE", 0)
    explorer = de.Explorer("leo_2", page="data")
    browser = Browser(Dashboard(explorer))
    browser.do(do="dismiss")
    browser.do(do="download")
    browser.until(lambda: browser.has_file)
    sent, here = (zipfile.ZipFile(io.BytesIO(content)) for content in (browser.file, bundle(explorer.snapshot())))
    assert sent.namelist() == here.namelist() and "tables/catalogue.csv" in sent.namelist()
    assert all(sent.read(name) == here.read(name) for name in ("results.json", "members.ecsv", "tables/preview.csv"))


def test_an_upload_with_a_missing_piece_is_refused():
    taker = transfers.Transfers(lambda _: None)
    assert taker.take("me", [("a", 2), ("b", 4)], 0, base64.b64encode(b"aab")) is None
    with pytest.raises(de.InputError, match="cut off"):
        taker.take("me", [("a", 2), ("b", 4)], 4, base64.b64encode(b"bb"))
    assert taker.take("me", [("a", 2), ("b", 4)], 3, base64.b64encode(b"bbb")) == [("a", b"aa"), ("b", b"bbbb")]


def test_ipywidgets_and_python_share_one_state():
    explorer = de.Explorer("leo_2")
    box = de.controls("star_mass_msun beta prior_beta halo", explorer)
    mass, beta, prior, halo, message, _ = box.children
    mass.children[0].value, halo.children[0].value, prior.children[1].value = 40, "nfw", "-1 to 0,5"
    assert (explorer.star_mass_msun, explorer.halo, explorer.prior_beta) == (1e5, "nfw", (-1, 0.5))
    explorer.beta = -7  # beyond the slider, which must not clamp the setting
    assert (beta.children[0].value, beta.children[1].value, explorer.beta) == (0, "-7", -7)
    beta.children[1].value = "<b>"
    assert "&lt;b&gt;" in message.value
    box.close()
    explorer.beta = 0.5
    assert beta.children[1].value == "<b>"


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ((2.25e7, (2.01e7, 2.5e7)), "2.25 (2.01 to 2.50) × 10⁷ M☉"),
        ((9.999e6,), "1.00 × 10⁷ M☉"),
        ((250,), "250 M☉"),
        ((3e-5,), "3.00 × 10⁻⁵ M☉"),
    ],
)
def test_masses_in_words(arguments, text):
    assert mass_text(*arguments) == text
