"""Posteriors as small multiples inside one chart: corner plots, and marginals against their priors."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from contourpy import contour_generator
from scipy.ndimage import gaussian_filter

from dsph_explorer.inference.priors import LogUniform, Uniform
from dsph_explorer.plots.chart import BLUE, GREY, RED, Area, Axis, Chart, Labels, Layer, Line, between, joined
from dsph_explorer.units import Array
from dsph_explorer.wording import power_of_ten

# Cells along a tile, and its margin as a share of its side.
CELLS, GAP = 24, 0.05
CENTRES = (np.arange(CELLS) + 0.5) / CELLS
# Cell centres, with one beyond each end so that contours close at the frame.
PADDED = np.r_[0, CENTRES, 1]

# The width of the middle quarter of a unit Gaussian.
QUARTER_OF_GAUSSIAN = 0.637

Draws = Mapping[str, Array]


class Dimension(NamedTuple):
    """One parameter's axis: its caption, and the prior whose quantiles are even along it."""

    label: str
    scale: Uniform

    @classmethod
    def around(cls, label: str, draws: Array, is_log: bool) -> "Dimension":
        """An axis that just holds these draws."""
        low, high = np.quantile(draws, [0.002, 0.998])
        return cls(label, LogUniform(low / 1.2, high * 1.2) if is_log else Uniform(low - 0.05, high + 0.05))

    def mark_near(self, unit: float) -> tuple[float, str]:
        """The place and text of the roundest value close to this place on the axis."""
        value = float(self.scale.from_unit(np.array(unit)))
        if 0 < unit < 1 and not isinstance(self.scale, LogUniform):
            place = float(self.scale.to_unit(np.array(0.0)))
            if abs(place - unit) <= 0.1:
                return place, "0"
        for digits in range(1, 9):
            rounded = float(f"{value:.{digits}g}")
            place = float(self.scale.to_unit(np.array(rounded)))
            if abs(place - unit) <= (0.1 if 0 < unit < 1 else 0.002):
                break
        lead, _, exponent = f"{rounded:g}".partition("e")
        text = f"{lead}×{power_of_ten(int(exponent))}".removeprefix("1×") if exponent else lead
        return place, text.replace("-", "−")


def _histogram(*units: Array) -> Array:
    inside = np.all([(unit >= 0) & (unit <= 1) for unit in units], axis=0)
    cell = np.ravel_multi_index(
        [(unit[inside] * CELLS).astype(np.intp).clip(0, CELLS - 1) for unit in units], len(units) * (CELLS,)
    )
    counts = np.bincount(cell, minlength=CELLS ** len(units)).reshape(len(units) * (CELLS,))
    # Scott's rule, so that a wide posterior, with few draws in each cell, does not show their noise as structure.
    distinct = max(len(np.unique(units[0])), 1)
    widths = [max(0.5, CELLS * _spread(unit) * distinct ** (-1 / (4 + len(units)))) for unit in units]
    return gaussian_filter(counts + 1e-9, widths, mode="reflect")


def _spread(unit: Array) -> float:
    """The standard deviation of a Gaussian that is as narrow as the densest quarter of the draws, which is one peak."""
    ordered, quarter = np.sort(unit), max(len(unit) // 4, 1)
    return float(np.min(ordered[quarter:] - ordered[:-quarter], initial=1)) / QUARTER_OF_GAUSSIAN


def _inside(tile: float, unit: Array) -> Array:
    return tile + GAP + (1 - 2 * GAP) * unit


def _frame(column: int, row: int) -> Array:
    return np.column_stack([_inside(column, np.array([0, 1, 1, 0, 0])), _inside(row, np.array([0, 0, 1, 1, 0]))])


def _corner_paths(units: list[Array]) -> tuple[list[Array], list[Array], list[Array]]:
    """The marginals, and the outlines of the 68% and 95% regions."""
    count, marginals, regions = len(units), [], ([], [])  # type: ignore[var-annotated]
    for row, y in enumerate(units):
        height, bottom = _histogram(y), count - 1 - row
        marginals.append(np.column_stack([_inside(row, CENTRES), _inside(bottom, 0.92 * height / height.max())]))
        for column, x in enumerate(units[:row]):
            density = _histogram(y, x)
            falling = np.sort(density.ravel())[::-1]
            levels = falling[np.searchsorted(np.cumsum(falling), np.multiply([0.68, 0.95], falling.sum()))]
            contours = contour_generator(_inside(column, PADDED), _inside(bottom, PADDED), np.pad(density, 1))
            for paths, level in zip(regions, levels, strict=True):
                paths += contours.lines(level)
    return marginals, *regions


def corner(title: str, dimensions: Mapping[str, Dimension], draws: Draws, check: Draws | None = None) -> Chart:
    """Every pair of parameters, with each one's marginal on the diagonal.

    Parameters
    ----------
    title : str
    dimensions : mapping of str to Dimension
        The parameters to show, in order.
    draws : mapping of str to array
        Equally weighted samples.
    check : mapping of str to array, optional
        Those of a second posterior, from nautilus, which is drawn in outline.

    Returns
    -------
    Chart
    """
    count, scales = len(dimensions), list(dimensions.values())
    marginals, inner, outer = _corner_paths([d.scale.to_unit(draws[name]) for name, d in dimensions.items()])
    layers: dict[str, Layer] = {
        "frames": Line(*joined([_frame(c, r) for c in range(count) for r in range(count - c)]), GREY, width=0.7),
        "95%": Area(*joined(outer), BLUE, "95%", 0.25),
        "68%": Area(*joined(inner), BLUE, "68%", 0.55),
        "marginals": Line(*joined(marginals), BLUE),
    }
    if check is not None:
        paths = _corner_paths([d.scale.to_unit(check[name]) for name, d in dimensions.items()])
        layers["check"] = Line(*joined([path for group in paths for path in group]), RED, "nautilus", 1.2)
    diagonal = np.arange(count)
    layers["names"] = Labels(diagonal + GAP, count - diagonal + 0.022 * count - GAP, [d.label for d in scales], "left")
    marks = (0.22, 0.78)
    x_ticks = {
        float(_inside(k, np.array(u))): text for k, d in enumerate(scales) for u, text in map(d.mark_near, marks)
    }
    y_ticks = {
        float(_inside(count - 1 - k, np.array(u))): text
        for k, d in enumerate(scales)
        for u, text in map(d.mark_near, marks)
        if k
    }
    return Chart(title, Axis("", 0, count * 1.02, ticks=x_ticks), Axis("", 0, count * 1.05, ticks=y_ticks), layers)


def marginals(
    title: str, dimensions: Mapping[str, Dimension], draws: Draws, check: Draws | None = None, columns: int = 2
) -> Chart:
    """Each parameter's posterior over its prior, on an axis along which that prior is flat. See `corner`."""
    rows = -(-len(dimensions) // columns)
    fills, priors, checks, names, ends = [], [], [], [], []
    for k, (name, dimension) in enumerate(dimensions.items()):
        x, base = _inside(k % columns, CENTRES), rows - 1 - k // columns + 0.2
        height = _histogram(dimension.scale.to_unit(draws[name]))
        scale = 0.56 / height.max()
        fills.append(np.column_stack(between(x, base, base + scale * height)))
        priors.append(np.column_stack([x[[0, -1]], 2 * [base + scale * height.mean()]]))
        if check is not None:
            other = _histogram(dimension.scale.to_unit(check[name]))
            checks.append(np.column_stack([x, base + scale * other * height.sum() / other.sum()]))
        names.append((x.mean(), base + 0.66, dimension.label))
        ends += [(x[1], base - 0.09, dimension.mark_near(0)[1]), (x[-2], base - 0.09, dimension.mark_near(1)[1])]
    layers: dict[str, Layer] = {
        "posterior": Area(*joined(fills), BLUE, "posterior", 0.6),
        "prior": Line(*joined(priors), GREY, "prior", 1.5, "dashed"),
        "names": Labels(*zip(*names, *ends, strict=True)),
    }
    if checks:
        layers["check"] = Line(*joined(checks), RED, "nautilus", 1.5)
    return Chart(title, Axis("", 0, columns, ticks={}), Axis("", 0, rows, ticks={}), layers)
