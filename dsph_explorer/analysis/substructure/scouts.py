"""Where to look for objects that change the fit of the galaxy itself.

The null bends to absorb what it can of a large object. Beside that fit the object then adds little, and shows only
once the primary has moved by several standard deviations, where draws from the null's posterior never go. Nor does an
adaptive sampler leave the first strong object that it meets. So scouts start from all over the field, and each climbs
on its own: it tries a block of top-hats, narrows on the best, and refits the primary beside it.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtr

from dsph_explorer.analysis.substructure.gaussians import peaks_near
from dsph_explorer.analysis.substructure.guesses import Guess, place_between
from dsph_explorer.analysis.substructure.model import SearchModel, named
from dsph_explorer.analysis.substructure.search import SearchPriors
from dsph_explorer.analysis.substructure.top_hats import (
    KINEMATICS,
    TopHats,
    centres_per_block,
    density_to_unit,
    sum_top_hats,
)
from dsph_explorer.inference.importance import LN_MODE_CONTRAST
from dsph_explorer.inference.posterior import ln_sum_exp
from dsph_explorer.inference.priors import EDGE, to_normal
from dsph_explorer.inference.proposals import Draw, Mixture
from dsph_explorer.kernels.elementary import POINTS
from dsph_explorer.kernels.rings import IMPOSSIBLE, RADII
from dsph_explorer.progress import OnProgress, Progress, ignore_progress
from dsph_explorer.units import Array, Indices

# A scout's coordinates, in the space where each prior is a standard normal.
COORDINATES = (*KINEMATICS, "x_pc", "y_pc", "radius_pc")
# They start on a grid with this many a side, and try objects whose surface density is about this share of the host's.
GRID, CONTRASTS = 4, (0.12, 3.0)
# All scouts take the first steps. The leaders then go on, for as long as the best ln L rises by this much.
FIRST_STEPS, MOST_STEPS, LEADERS, LEAST_RISE = 3, 12, 4, 3.0
# The guesses: how many, how far their ln B may fall below the best one's or the null's, and their share in all.
MOST_GUESSES, LN_BAYES_RANGE, SHARES = 6, 7.0, (0.15, 0.6)


class _Scouts(NamedTuple):
    """`middle` and `width` have shape (coordinates, scouts); `primary`, (scouts, parameters)."""

    middle: Array
    width: Array
    primary: Array

    def draw(self, rows: slice, count: int, rng: np.random.Generator) -> Draw:
        """`count` points for each scout. All weigh the same, so that it climbs the likelihood."""
        middle, width = self.middle[rows, :, None], self.width[rows, :, None]
        white = Mixture.prior(len(middle)).draw(rng, len(self.primary), count).normal
        normal = (middle + width * white.reshape(len(middle), -1, count)).reshape(len(middle), -1)
        return Draw(normal, ndtr(normal).clip(EDGE, 1 - EDGE), np.zeros(normal.shape[1]))

    def chosen(self, which: Indices) -> "_Scouts":
        return _Scouts(self.middle[:, which], self.width[:, which], self.primary[which])


def _spread_out(model: SearchModel) -> _Scouts:
    """The scouts at their start. They lean to large discs, since `clumps` finds the small ones."""
    priors, nodes = model.objects[0], (np.arange(GRID) + 0.5) / GRID
    x, y = nodes.repeat(GRID), np.tile(nodes, GRID)
    surface = model.stars.frame.primary_density(priors["x_pc"].from_unit(x), priors["y_pc"].from_unit(y))
    faint, dense = to_normal(
        density_to_unit(priors, np.outer(CONTRASTS, surface)).clip([[0.02], [0.1]], [[0.9], [0.98]])
    )
    middle = np.broadcast_arrays(0, 0, (faint + dense) / 2, to_normal(x), to_normal(y), 0.5)
    width = np.broadcast_arrays(1.1, 1.1, (dense - faint) / 2, 0.35, 0.35, 0.9)
    return _Scouts(np.array(middle), np.array(width), np.tile(model.null.posterior.mean, (GRID**2, 1)))


def _ln_evidences(scouts: _Scouts, tried: Array, found: TopHats) -> Array:
    """A rough ln Z of each scout's own mode, less a constant, from the points that it has `tried`."""
    middle, width = scouts.middle[:, :, None], scouts.width[:, :, None]
    ln_prior_over_proposal = (0.5 * ((tried - middle) / width) ** 2 - 0.5 * tried**2 + np.log(width)).sum(axis=0)
    ln_in_mode = found.ln_mean + found.ln_null - np.logaddexp(0, LN_MODE_CONTRAST - found.ln_ratio)
    ln_weights = np.maximum(ln_in_mode.reshape(-1, POINTS) + ln_prior_over_proposal, IMPOSSIBLE)
    return ln_sum_exp(ln_weights.T) - np.log(POINTS) - 0.5 * (scouts.primary**2).sum(axis=1)


def _narrowed(scouts: _Scouts, tried: Array, scores: Array, is_first: bool) -> tuple[Array, Array]:
    """Each scout's middle and width about its best few points. It stays as wide as its move, to follow a ridge."""
    ranks = np.argsort(np.argsort(-scores, axis=1), axis=1)
    weights = np.exp(-ranks / 2.5) + 3 * np.exp(scores - scores.max(axis=1, keepdims=True)) * (ranks < 8)
    weights /= weights.sum(axis=1, keepdims=True)
    middle = (tried * weights).sum(axis=2)
    spread = 1.3 * np.sqrt(((tried - middle[:, :, None]) ** 2 * weights).sum(axis=2))
    if is_first:  # its best points may be different objects, so it keeps the very best
        middle, width = tried[:, ranks == 0], np.clip(spread, 0.35 * scouts.width, 0.5 * scouts.width)
    else:
        width = np.clip(np.maximum(spread, np.abs(middle - scouts.middle)), 0.35 * scouts.width, 1.2 * scouts.width)
    return middle, width


def _climb(model: SearchModel, rng: np.random.Generator, between: Callable[[], None]) -> tuple[_Scouts, Array, Array]:
    """The scouts where they end, with the ln B and the share F of each one's object."""
    host, null, scouts = model.host, model.null.posterior, _spread_out(model)
    ln_evidences, fractions = np.empty((2, GRID**2))
    moving, highest = np.arange(GRID**2), -np.inf
    for step in range(MOST_STEPS):
        these = scouts.chosen(moving)
        primaries = these.primary.T.repeat(POINTS, axis=1)
        if step == 0:  # a spread of primaries gives a chance to objects that would move it
            primaries += null.factor @ rng.standard_normal(primaries.shape)
        kinematics = these.draw(slice(0, 3), POINTS, rng)
        discs = these.draw(slice(3, 5), centres_per_block(host), rng), these.draw(slice(5, 6), RADII, rng)
        blocks = host.blocks(host.from_normal(primaries))
        found = sum_top_hats(host, model.objects[0], blocks, kinematics.unit, *discs, rng, between)
        tried = np.vstack([kinematics.normal, found.centre, found.radius]).reshape(len(COORDINATES), -1, POINTS)
        scores = np.maximum(found.ln_mean, IMPOSSIBLE).reshape(-1, POINTS)
        best = scores.argmax(axis=1) + POINTS * np.arange(len(moving))
        ln_evidences[moving], fractions[moving] = _ln_evidences(these, tried, found), found.samples["fraction"][best]
        scouts.middle[:, moving], scouts.width[:, moving] = _narrowed(these, tried, scores, step == 0)
        before, highest = highest, (found.ln_ratio + found.ln_null)[best].max()
        if step + 1 >= FIRST_STEPS and highest < before + LEAST_RISE:
            break
        scouts.primary[moving] = peaks_near(model.beside(found.samples, best, between), null.factor, these.primary)
        if step + 1 == FIRST_STEPS:
            moving = np.argsort(-ln_evidences)[:LEADERS]
    ln_null = host.likelihoods(host.from_normal(null.mean[:, None])).ln_null[0] - 0.5 * null.mean @ null.mean
    return scouts, ln_evidences - ln_null, fractions


def scout(model: SearchModel, seed: int, on_progress: OnProgress = ignore_progress) -> list[Guess]:
    """The most promising places for each of the model's objects, with the primary that goes with each.

    Parameters
    ----------
    model : SearchModel
        Whatever its shape, top-hats stand in for it.
    seed : int
    on_progress : callable
        Called between pieces of the work. It may raise, to stop.
    """
    rng, widths, guesses = np.random.default_rng([seed, 1]), np.diag(model.null.posterior.factor), []
    for index, priors in enumerate(model.objects):
        alone = replace(model, objects=(priors,), shape="top_hat")
        scouts, ln_bayes, fractions = _climb(alone, rng, lambda: on_progress(Progress("Scouting the field")))
        kept = np.argsort(-ln_bayes)[:MOST_GUESSES]
        kept = kept[ln_bayes[kept] > max(ln_bayes.max(), 0) - LN_BAYES_RANGE]
        # These ln B are rough, so the shares are far more even.
        shares = np.exp(0.4 * (ln_bayes[kept] - ln_bayes.max()))
        shares = shares / shares.sum() * np.clip(expit(0.5 * ln_bayes.max()), *SHARES) / len(model.objects)
        for k, share in zip(kept, shares, strict=True):
            places = {name: (scouts.middle[i, k], 1.2 * scouts.width[i, k]) for i, name in enumerate(COORDINATES)}
            places["fraction"] = float(to_normal(priors["fraction"].to_unit(fractions[k]))), 0.4
            primary = {name: (scouts.primary[k, i], 1.1 * widths[i]) for i, name in enumerate(model.host.priors)}
            guesses.append(Guess(share, {named(name, index): place for name, place in places.items()} | primary))
    return guesses


def within(guesses: Sequence[Guess], field: SearchPriors, tile: SearchPriors) -> list[Guess]:
    """Those guesses for one object in the whole `field` that reach into a `tile` of it, in the tile's coordinates."""
    inside = []
    for guess in guesses:
        places = {}
        for name in ("x_pc", "y_pc"):
            middle, width = guess.places[name]
            ends = tile[name].to_unit(field[name].from_unit(ndtr(middle + np.array([-width, width]))))
            if ends[0] < 1 and ends[1] > 0:
                places[name] = place_between(ends)
        if len(places) == 2:
            inside.append(guess._replace(places=guess.places | places))
    return inside
