"""Names beside the points of a log-log chart, each where it covers least."""

from collections.abc import Mapping, Sequence

import numpy as np

from dsph_explorer.plots.chart import Axis, Labels, Layer, Points
from dsph_explorer.units import Array

# As shares of the frame, which is about 20 lines high and 80 characters wide on the page and in print.
CHARACTER, LINE, MARKER = 0.0125, 0.05, np.array([0.012, 0.02])
# In order of preference: to which side of its point a name goes, and by how many lines it is raised.
PLACES = np.array([(side, lines) for lines in (0, 0.7, -0.7, 1.4, -1.4) for side in (1, -1)])


def labels_beside(
    x: Array, y: Array, names: Sequence[str], x_axis: Axis, y_axis: Axis, layers: Mapping[str, Layer]
) -> Labels:
    """The names keep clear of one another, and of the markers in `layers`."""
    corner = np.log([x_axis.low, y_axis.low])
    span = np.log([x_axis.high, y_axis.high]) - corner

    def in_frame(x: Array, y: Array) -> Array:
        points = np.column_stack([x, y])
        return np.nan_to_num((np.log(np.maximum(points, 1e-300)) - corner) / span, nan=-1)

    markers = [in_frame(np.asarray(p.x), np.asarray(p.y)) for p in layers.values() if isinstance(p, Points)]
    centres = np.vstack([np.empty((0, 2)), *markers])
    halves = np.tile(MARKER, (len(centres), 1))
    first = len(centres)
    for point, name in zip(in_frame(x, y), names, strict=True):
        half = np.array([CHARACTER * len(name), LINE]) / 2
        tried = point + PLACES * [half[0] + 2 * MARKER[0], LINE]
        overlaps = np.maximum(half + halves - np.abs(tried[:, None] - centres), 0).prod(axis=2).sum(axis=1)
        outside = np.maximum(np.abs(tried - 0.5) + half - 0.5, 0).sum(axis=1)
        centres, halves = np.vstack([centres, tried[np.argmin(overlaps + outside)]]), np.vstack([halves, half])
    at_x, at_y = np.exp(corner + span * centres[first:]).T
    return Labels(at_x, at_y, names)
