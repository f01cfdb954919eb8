"""The server's share of every page: its first picture for new stars, and for its slowest slider. A few minutes.

`python benchmarks/pages.py [STARS...]`
"""

import sys
from dataclasses import replace

import numpy as np
from common import once, pretty, row

import dsph_explorer as de
from dsph_explorer.app import parts
from dsph_explorer.state.cache import RESULTS
from dsph_explorer.state.controls import Shown
from dsph_explorer.views.frames import make_frame
from dsph_explorer.views.index import VIEWS, all_pages


def first_picture(page, explorer):
    def draw():
        frame = make_frame(page, replace(explorer.snapshot(), is_draft=parts.has_draft(page)))
        for name, content in frame.contents.items():
            parts.card(name, VIEWS[name], content)
        return frame

    frame, time_s = once(draw)
    assert not frame.errors, frame.errors
    return frame, time_s


def nudged(shown: Shown):
    """Three steps along; for a range, its upper end three steps in."""
    scale, position = shown.scale, np.array(shown.position)
    return scale.value((position + 3 * scale.step * (np.array([0, -1]) if position.ndim else 1)).tolist())


def times(key, page, stars):
    RESULTS.clear()
    explorer = de.Explorer(stars, page=key)
    frame, opening_s = first_picture(page, explorer)
    moves = {}
    for name, shown in frame.controls.items():
        if shown.scale:
            explorer.update(**{name: nudged(shown)})
            moves[name] = first_picture(page, explorer)[1]
            explorer.reset(name)
    slowest = max(moves, key=moves.get, default=None)
    return pretty(opening_s) + (f"; {pretty(moves[slowest])} ({slowest})" if slowest else "")


if __name__ == "__main__":
    sizes = [int(size) for size in sys.argv[1:]] or [30, 300, 2600, 26_000]
    row("page: first picture; slowest slider", *sizes)
    row(*["---"] * (1 + len(sizes)))
    for key, page in all_pages().items():
        first_picture(page, de.Explorer("leo_2", two_populations=True, page=key))
        galaxies = (de.simulate("sculptor", 11, n_stars=size, populations=2) for size in sizes)
        row(f"{page.tab}: {page.title}", *(times(key, page, stars) for stars in galaxies))
