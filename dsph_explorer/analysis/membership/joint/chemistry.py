"""The members' mean metallicity and its spread."""

from typing import NamedTuple

import numpy as np

from dsph_explorer.analysis.membership.estimate import RESOLVING_DROP, Estimate
from dsph_explorer.analysis.membership.joint.channels import robust_spread
from dsph_explorer.analysis.membership.joint.density import Gaussians, MemberDensity
from dsph_explorer.data.catalog import Catalog
from dsph_explorer.gaussian import ln_normal
from dsph_explorer.units import Array

GRID = 48
# No star is taken to be a surer member than this, so that one wild value cannot set the spread.
SUREST_ODDS = 300.0


class Chemistry(NamedTuple):
    """In the unit of the catalogue's metallicity."""

    mean: Estimate
    spread: Estimate


def fit_chemistry(stars: Catalog, odds: Array, foreground_density: Array) -> Chemistry | None:
    """A Gaussian for the members, on a grid, with priors flat in its mean and its spread.

    Parameters
    ----------
    stars : Catalog
    odds : ndarray, shape (stars,)
        Of membership, from all but the metallicity.
    foreground_density : ndarray, shape (stars,)
        At each star's metallicity, or NaN if too few were measured to tell.

    Returns
    -------
    Chemistry or None
        None if fewer than two members have different metallicities.
    """
    if stars.metallicity is None:
        return None
    errors = np.zeros(len(stars)) if stars.metallicity_err is None else np.nan_to_num(stars.metallicity_err)
    used = np.isfinite(stars.metallicity) & (odds > 1e-3)
    if len(np.unique(stars.metallicity[used & (odds > 1)])) < 2:
        return None
    values, errors, odds = stars.metallicity[used], errors[used], np.minimum(odds[used], SUREST_ODDS)
    likely = (odds > 1) & (errors <= 10 * np.median(errors[odds > 1]))
    centre, count = float(np.median(values[likely])), likely.sum()
    width = max(robust_spread(values[likely]), float(np.median(errors[likely])), 1e-3)
    foreground = foreground_density[used]
    foreground = np.where(np.isnan(foreground), np.exp(ln_normal(values, centre, 9 * width**2 + errors**2)), foreground)
    density = MemberDensity.plain(values - centre, errors, odds / (foreground + 1e-12), np.zeros(len(values)))

    def ln_likelihood(means: Array, spreads: Array) -> Array:
        mean, spread = np.meshgrid(means, spreads, indexing="ij")
        return density.ln_likelihood(mean.reshape(-1, 1), Gaussians.single(spread), 1.0).reshape(mean.shape)

    # The grid spans many standard errors about the median, and more still for a skewed distribution.
    cells, reach = (np.arange(GRID) + 0.5) / GRID, 9 / np.sqrt(count) + 0.4
    means, spreads = width * reach * (2 * cells - 1), width * (1.3 + reach) * cells
    for _ in range(2):
        table = ln_likelihood(means, spreads)
        weights = np.exp(table - table.max())
        by_mean, by_spread, last_means, last_spreads = weights.sum(axis=1), weights.sum(axis=0), means, spreads
        means, spreads = _zoomed(means, by_mean, cells), _zoomed(spreads, by_spread, cells, least=0.0)
    reaches_zero = last_spreads[0] < 2 * (last_spreads[1] - last_spreads[0])
    is_limit = bool(reaches_zero and by_spread[0] > by_spread.max() * np.exp(-RESOLVING_DROP))
    return Chemistry(
        Estimate.of_samples(centre + last_means, by_mean), Estimate.of_samples(last_spreads, by_spread, is_limit)
    )


def _zoomed(axis: Array, weights: Array, cells: Array, least: float = -np.inf) -> Array:
    """A new axis over the part of this one that holds any weight."""
    held, step = axis[weights > 1e-5 * weights.max()], axis[1] - axis[0]
    low, high = max(held[0] - step, least), held[-1] + step
    return low + (high - low) * cells
