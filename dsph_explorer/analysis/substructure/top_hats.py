"""Top-hat objects, whose centre and radius are summed over rather than sampled.

The work is done in blocks. One pairs each of its `POINTS` kinematic points with each of its centres and radii.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dsph_explorer.analysis.substructure.gaussians import GOLDEN
from dsph_explorer.analysis.substructure.host import Host, in_blocks
from dsph_explorer.analysis.substructure.model import odds
from dsph_explorer.analysis.substructure.search import OBJECT_PARAMETERS, SearchPriors
from dsph_explorer.analysis.threads import in_threads
from dsph_explorer.inference.priors import LogUniform
from dsph_explorer.inference.proposals import Draw
from dsph_explorer.kernels import discs, rings
from dsph_explorer.kernels.elementary import POINTS, Floats
from dsph_explorer.kernels.rings import RADII
from dsph_explorer.units import Array

# An object's coordinates in a kinematic point. The last is its surface density, which with its radius gives its share.
KINEMATICS = ("v_secondary_kms", "sigma_secondary_kms", "density")
CENTRES = 128
# Among many stars, chance makes many small clumps, and small discs are cheap to try. So they get up to this many times
# as many centres: once more for each so many stars.
MOST_CENTRE_FACTOR, STARS_PER_CENTRE_FACTOR = 12, 1500
# Stars times blocks, for about 2 ms of work. A block's discs cost as much as this many stars, however few there are.
STARS_PER_PIECE, STARS_LIKE_DISCS = 12_000, 500


class TopHats(NamedTuple):
    """For each kinematic point, the mean over its discs, and one disc drawn in proportion to its part in that.

    Attributes
    ----------
    ln_mean : ndarray
        ln of the mean of (L / L0) × prior / proposal, without the kinematics' own prior / proposal.
    ln_ratio, ln_null : ndarray
        ln(L / L0) with the drawn disc, and ln L0.
    samples : dict of str to ndarray
        The drawn object.
    centre, radius : ndarray, shapes (2, points) and (1, points)
        The drawn disc, in the space where its prior is a standard normal.
    """

    ln_mean: Array
    ln_ratio: Array
    ln_null: Array
    samples: dict[str, Array]
    centre: Array
    radius: Array


def centres_per_block(host: Host) -> int:
    """How many centres to draw for each block."""
    return CENTRES * min(1 + len(host.stars) // STARS_PER_CENTRE_FACTOR, 1 if host.is_gaussian else MOST_CENTRE_FACTOR)


def _stand_in(priors: SearchPriors) -> LogUniform:
    """The fraction F' that the smallest disc would have, flat in the log over every surface density allowed."""
    (smallest_pc, largest_pc), (least, most) = priors.radius_pc, priors.fraction
    faintest = float(odds(least)) * (smallest_pc / largest_pc) ** 2
    return LogUniform(faintest / (1 + faintest), most)


def density_to_unit(priors: SearchPriors, density_per_pc2: Array) -> Array:
    """The last of the `KINEMATICS` for a disc of this surface density, as a share of the primary's stars."""
    stand_in_odds = density_per_pc2 * np.pi * priors.radius_pc[0] ** 2
    return _stand_in(priors).to_unit(stand_in_odds / (1 + stand_in_odds))


def _disc_density(priors: SearchPriors, unit: Array, radius_pc: Array) -> tuple[Array, Floats]:
    """The disc's surface density a = odds(F) / πr² at each point, and the ln prior weight at each radius.

    a is drawn through its `_stand_in`. At a fixed radius d ln F = (1 - F) d ln a, and likewise for F', so the prior
    over the proposal is (1 - F) / (1 - F') times the ratio of their ranges in the log, where 1 - F = 1 / (1 + odds).
    """
    smallest_pc, (least, most), stand_in = priors.radius_pc[0], priors.fraction, _stand_in(priors)
    stand_in_odds = odds(stand_in.from_unit(unit))
    actual_odds = stand_in_odds[:, None] * (radius_pc[:, :, None] / smallest_pc) ** 2
    ranges = np.log(stand_in.high / stand_in.low) / np.log(most / least)
    ln_weight = np.log(ranges * (1 + stand_in_odds[:, None]) / (1 + actual_odds), dtype=np.float32)
    ln_weight[(actual_odds < odds(least)) | (actual_odds > (np.inf if most == 1 else odds(most)))] = rings.IMPOSSIBLE
    return stand_in_odds / (np.pi * smallest_pc**2), ln_weight


def _thinned(radii: Array, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Try each radius at only some of a block's `count` centres: the larger, the fewer.

    `radii` has shape (blocks, RADII), rising, in units of the prior's largest. A large disc costs more and has
    fewer distinct places to be, so the centres fall as r^-1.5, to `CENTRES` at half the largest. Gives how many radii
    each centre takes, and the ln weight that makes up for the centres that each radius skips.
    """
    if count == CENTRES:
        return np.full((len(radii), count), RADII), np.zeros(radii.shape)
    tried = np.minimum(np.ceil(CENTRES * (2 * radii) ** -1.5), count)
    # Centres come in order of their proposal's components. Steps of the golden ratio take a fair share of each, and
    # each block starts them afresh: an error that all blocks shared would not show in their scatter.
    order = np.argsort(np.argsort(GOLDEN * np.arange(count) % 1))
    ranks = order[(np.arange(count) + rng.integers(count, size=(len(radii), 1))) % count]
    return (ranks[:, None] < tried[:, :, None]).sum(axis=1), np.log(count / tried)


def _in_pieces(
    host: Host, primary: Floats, secondary: Floats, trials: list[Floats], between: Callable[[], None]
) -> list:
    """The outputs of `kernels.rings.sum_over_discs`, then ln L0. Threads share the pieces."""
    stars, is_gaussian = host.table, host.is_gaussian
    strip_size, size = rings.strip_size(len(host.stars)), STARS_PER_PIECE // (len(host.stars) + STARS_LIKE_DISCS) + 1

    def piece(at: slice) -> tuple:
        table, ln_null = discs.tabulate(stars, primary[at], secondary[at], strip_size, is_gaussian)
        sums = rings.sum_over_discs(stars[discs.X], stars[discs.Y], strip_size, table, *(rows[at] for rows in trials))
        return *sums, ln_null

    parts = in_threads(piece, [slice(start, start + size) for start in range(0, len(primary), size)], between)
    return [np.concatenate(each) for each in zip(*parts, strict=True)]


def sum_top_hats(
    host: Host,
    priors: SearchPriors,
    primary: Floats,
    kinematics: Array,
    centres: Draw,
    radii: Draw,
    rng: np.random.Generator,
    between: Callable[[], None],
) -> TopHats:
    """Weigh one top-hat against the primary at each kinematic point.

    Parameters
    ----------
    host : Host
    priors : SearchPriors
        The object's.
    primary : ndarray
        From `Host.blocks`.
    kinematics : ndarray, shape (3, points)
        The `KINEMATICS`, from 0 to 1.
    centres, radii : Draw
        `centres_per_block` and `RADII` for each block.
    rng : numpy.random.Generator
    between : callable
        Called between pieces of the work. It may raise, to stop.
    """
    blocks, count = len(primary), centres_per_block(host)
    block = np.arange(blocks)[:, None]
    v, sigma = (priors[name].from_unit(unit) for name, unit in zip(KINEMATICS[:2], kinematics, strict=False))
    x, y = priors["x_pc"].from_unit(centres.unit[0]), priors["y_pc"].from_unit(centres.unit[1])
    radius = priors["radius_pc"].from_unit(radii.unit[0])
    rising = np.argsort(radius.reshape(blocks, RADII), axis=1) + RADII * block
    density, ln_prior = _disc_density(priors, kinematics[2].reshape(blocks, POINTS), radius[rising])
    radii_tried, ln_boost = _thinned(radius[rising] / priors.radius_pc[1], count, rng)
    ln_prior += (radii.ln_ratio[rising] + ln_boost).astype(np.float32)[:, :, None]
    trial_centres = x, y, centres.ln_ratio, rng.random(len(x)), radii_tried
    trials = [
        np.stack([row.reshape(blocks, count) for row in trial_centres], axis=1, dtype=np.float32),
        (radius[rising] ** 2).astype(np.float32),
        ln_prior,
        rng.random((blocks, 2, POINTS), dtype=np.float32),
    ]
    secondary = in_blocks(np.array([v - host.origin_kms, sigma**2, density.ravel()]))
    ln_sum, centre, ring, ln_ratio, ln_null = _in_pieces(host, primary, secondary, trials, between)
    centre, ring = (centre + count * block).ravel(), rising[block, ring].ravel()
    drawn_odds = density.ravel() * np.pi * radius[ring] ** 2
    values = v, sigma, x[centre], y[centre], radius[ring], drawn_odds / (1 + drawn_odds)
    return TopHats(
        *(ln_sum.ravel() - np.log(count * RADII), ln_ratio.ravel(), ln_null.ravel()),
        *(dict(zip(OBJECT_PARAMETERS, values, strict=True)), centres.normal[:, centre], radii.normal[:, ring]),
    )
