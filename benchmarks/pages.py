"""The server's share of every page: opening it, and its slowest slider. About a minute."""

import sys
from dataclasses import replace

import numpy as np
from common import once, pretty, row

import dsph_explorer as de
from dsph_explorer.state.controls import Shown
from dsph_explorer.views.frames import make_frame
from dsph_explorer.views.index import all_pages


def first_picture(page, explorer):
    frame, time_s = once(lambda: make_frame(page, replace(explorer.snapshot(), is_draft=page.has_draft)))
    assert not frame.errors, frame.errors
    return frame, time_s


def nudged(shown: Shown):
    """Three steps along; for a range, its upper end three steps in."""
    scale, position = shown.scale, np.array(shown.position)
    return scale.value((position + 3 * scale.step * (np.array([0, -1]) if position.ndim else 1)).tolist())


def times(key, page, stars):
    explorer = de.Explorer(stars, page=key)
    frame, opening_s = first_picture(page, explorer)
    moves = {}
    for name, shown in frame.controls.items():
        if shown.scale:
            explorer.update(**{name: nudged(shown)})
            moves[name] = first_picture(page, explorer)[1]
            explorer.reset(name)
            first_picture(page, explorer)
    slowest = max(moves, key=moves.get, default=None)
    return pretty(opening_s) + (f"; {pretty(moves[slowest])} ({slowest})" if slowest else "")


if __name__ == "__main__":
    sizes = [int(size) for size in sys.argv[1:]] or [200, 2600, 26_000]
    row("page: opening; slowest slider", *sizes)
    for key, page in all_pages().items():
        first_picture(page, de.Explorer("leo_2"))
        row(page.title, *(times(key, page, de.simulate("sculptor", 11, n_stars=size)) for size in sizes))
