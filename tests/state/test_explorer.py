import re
from dataclasses import replace

import numpy as np
import pytest

import dsph_explorer as de
from dsph_explorer.plots.chart import Chart, Table
from dsph_explorer.views.frames import make_frame
from dsph_explorer.views.index import VIEWS, all_pages

PAGES = all_pages()


def test_real_stars_count_as_simulated_once_an_object_is_planted():
    explorer = de.Explorer(replace(de.simulate("leo_2"), truth=None, is_simulated=False))
    assert "simulated" not in VIEWS["statistics"].draw(explorer.snapshot()).title
    explorer.plant_at(0, 0)
    for content in make_frame(PAGES["substructure"], explorer.snapshot()).contents.values():
        assert "simulated" in content.title


@pytest.mark.parametrize("page", PAGES)
def test_every_page_draws_and_says_that_it_is_simulated(page):
    explorer = de.Explorer("ursa_minor", reveal=True, simulated_epochs=3, simulated_proper_motions=True)
    if page == "populations":
        explorer.update(source="sim:sculptor", two_populations=True)
    explorer.pin()
    frame = make_frame(PAGES[page], explorer.snapshot())
    assert not frame.errors
    for name, content in frame.contents.items():
        assert isinstance(content, Chart | Table)
        assert "imulated" in repr(content) or name == "dropped"
        assert VIEWS[name].about


def texts_of(frame):
    for content in frame.contents.values():
        if isinstance(content, Table):
            yield from (
                content.title,
                *content.remarks,
                *content.warnings,
                *(str(c) for row in content.rows for c in row),
            )
        elif isinstance(content, Chart):
            yield from (content.title, *(getattr(layer, "label", "") for layer in content.layers.values()))
    yield getattr(frame.answer, "text", frame.answer) or ""


def draft_of(page, explorer):
    return make_frame(PAGES[page], replace(explorer.snapshot(), is_draft=PAGES[page].has_draft))


def frames_at_extremes(page, ends_of):
    """Six times, two of the page's controls go to an end of their slider, or one to an end of what its box takes."""
    # Objects has nothing to draw unless the galaxy holds one.
    start = {"stars": "ursa_minor"} if page == "objects" else {"stars": "sculptor", "simulated_stars": 500}
    rng, controls = np.random.default_rng(0), draft_of(page, de.Explorer(**start)).controls
    for _ in range(6):
        explorer = de.Explorer(**start)
        for name in rng.choice(
            [name for name in controls if name != "simulated_stars"], 1 + (ends_of == "slider"), replace=False
        ):
            setting = explorer.declared[name]
            if setting.span:
                ends = (ends_of == "box" and setting.valid) or controls[name].scale.limits
                explorer.update(**{name: ends if setting.is_range else ends[rng.integers(2)]})
            else:
                options = list(setting.options or [True])
                explorer.update(**{name: options[rng.integers(len(options))]})
        yield explorer, draft_of(page, explorer)


@pytest.mark.parametrize("page", [page for page in PAGES if page not in ("data", "compare", "search_corner")])
@pytest.mark.parametrize("ends_of", ["slider", "box"])
def test_extreme_values_give_a_picture_or_a_message(page, ends_of):
    pictures = 0
    for explorer, frame in frames_at_extremes(page, ends_of):
        assert not [error for error in frame.errors if "went wrong" in error], explorer
        assert not [text for text in (*texts_of(frame), *frame.errors) if re.search(r"\bnan\b", text)], explorer
        pictures += not frame.errors and any(isinstance(content, Chart) for content in frame.contents.values())
    # A slider's own ends are an invitation, so most must draw. A typed extreme may be refused, but not every one.
    assert pictures >= (4 if ends_of == "slider" else 1)
