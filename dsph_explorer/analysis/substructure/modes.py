"""The separate objects that one two-component posterior holds, each with its local evidence."""

from dataclasses import dataclass, replace
from itertools import pairwise, product

import numpy as np
from scipy.ndimage import gaussian_filter

from dsph_explorer.analysis.substructure.engines import LN_RATIO, sample_fast
from dsph_explorer.analysis.substructure.model import SearchModel
from dsph_explorer.analysis.substructure.scouts import scout, within
from dsph_explorer.analysis.substructure.search import OBJECT_PARAMETERS, PARAMETER_CAPTIONS
from dsph_explorer.inference.importance import Goal, final
from dsph_explorer.inference.posterior import Interval, Posterior, ln_sum_exp
from dsph_explorer.progress import OnProgress, Progress, ignore_progress

# Along x and y: few enough to be quick, and small enough that two objects seldom share one.
TILES = 4, 3
TILE_GOAL = Goal(tolerance=0.15, effective_samples=300, most_effort=8)
# Draws that fit hardly better than the null belong to no mode, and faint modes are not listed.
LEAST_LN_RATIO, LEAST_LN_BAYES = 2.0, -2.0
MOST_MODES = 5


@dataclass(frozen=True)
class Mode:
    """One candidate object.

    Attributes
    ----------
    ln_bayes : float
        Its own part of the Bayes factor: the parts, and a diffuse rest, add up to B.
    parameters : dict of str to Interval
        Medians and 68% limits within this mode.
    """

    ln_bayes: float
    parameters: dict[str, Interval]

    def __str__(self) -> str:
        v, sigma, x, y, radius = (self.parameters[name].value for name in OBJECT_PARAMETERS[:5])
        return (
            f"ln B = {self.ln_bayes:.1f} at ({x:.0f}, {y:.0f}) pc, radius {radius:.0f} pc, "
            f"v = {v:.1f} and σ = {sigma:.1f} km/s"
        )


def find_modes(model: SearchModel, seed: int, on_progress: OnProgress = ignore_progress) -> list[Mode]:
    """The separate candidates, strongest first.

    The field is integrated tile by tile, so that a faint mode is resolved beside a dominant one. The densest place in
    the pooled posterior of the centre then makes a mode, and takes with it the discs that touch its own, since they
    owe their likelihood to its stars. That is repeated on what is left.

    Parameters
    ----------
    model : SearchModel
        With one object.
    seed : int
    on_progress : callable
        Told of each tile. It may raise, to stop.
    """
    priors, tiles, scouted = model.objects[0], [], scout(model, seed, on_progress)
    edges = [pairwise(np.linspace(*limits, n + 1)) for limits, n in zip((priors.x_pc, priors.y_pc), TILES, strict=True)]
    for number, (x_pc, y_pc) in enumerate(product(*edges)):
        tile = replace(model, objects=(priors.changed(x_pc=x_pc, y_pc=y_pc),))
        guesses = within(scouted, priors, tile.objects[0])
        tiles.append(final(sample_fast(tile, TILE_GOAL, [seed, number], on_progress, guesses)))
        on_progress(Progress("Looking for separate modes", len(tiles) / np.prod(TILES)))
    samples = {name: np.concatenate([tile.samples[name] for tile in tiles]) for name in tiles[0].samples}
    ln_share = np.concatenate([tile.ln_weights - np.log(len(tile.ln_weights) * len(tiles)) for tile in tiles])
    ln_share -= model.null.ln_evidence
    x, y, radius = samples["x_pc"], samples["y_pc"], samples["radius_pc"]

    def part(is_in: np.ndarray) -> Posterior:
        return Posterior({n: v[is_in] for n, v in samples.items()}, ln_share[is_in], ln_share[is_in], 0, 0, True)

    modes: list[Mode] = []
    left = (samples[LN_RATIO] > LEAST_LN_RATIO) & np.isfinite(ln_share)
    while left.any() and len(modes) < MOST_MODES:
        density, x_edges, y_edges = np.histogram2d(
            x[left], y[left], 32, (priors.x_pc, priors.y_pc), weights=part(left).weights
        )
        i, j = np.unravel_index(np.argmax(gaussian_filter(density, 1.0)), density.shape)
        away = np.hypot(x - x_edges[i : i + 2].mean(), y - y_edges[j : j + 2].mean())
        core = left & (away <= max(3 * (x_edges[1] - x_edges[0]), away[left].min()))
        in_mode = core | (left & (away < radius + part(core).interval("radius_pc").value))
        ln_bayes = float(ln_sum_exp(ln_share[in_mode]))
        if ln_bayes < LEAST_LN_BAYES:
            break
        found = part(in_mode)
        modes.append(Mode(ln_bayes, {name: found.interval(name) for name in PARAMETER_CAPTIONS}))
        left &= ~in_mode
    return sorted(modes, key=lambda mode: -mode.ln_bayes)
