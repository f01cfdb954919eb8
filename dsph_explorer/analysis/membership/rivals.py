"""The other ways to pick members that Serra et al. name. Each gives the fits a `Sample` that knows its cut."""

import numpy as np
from scipy.special import ndtri

from dsph_explorer.analysis.likelihood import Sample
from dsph_explorer.analysis.membership.field import Field, plain_rms
from dsph_explorer.data.catalog import FEWEST_STARS, Catalog, require_spread
from dsph_explorer.errors import InputError
from dsph_explorer.kernels.pairs import inverse_distance_sums
from dsph_explorer.kernels.peak import gaussian_step
from dsph_explorer.units import Array, Indices

# All their pairs take about a second.
MOST_VIRIAL_STARS = 30_000
# Without it one chance pair on the sky could carry the whole virial sum.
SOFTENING_PC = 0.5


def sigma_clip(field: Field, clip_sigmas: float = 3.0) -> Sample:
    """Drop stars beyond `clip_sigmas` of the mean until none goes (Yahil & Vidal 1977)."""
    v = field.points[2]
    keep = np.ones(len(v), dtype=bool)
    while True:
        centre, cut = v[keep].mean(), clip_sigmas * v[keep].std(ddof=1)
        kept = keep & (np.abs(v - centre) <= cut)
        if kept.sum() == keep.sum() or kept.sum() < FEWEST_STARS or np.ptp(v[kept]) == 0:
            return field.sample(kept, centre, cut)
        keep = kept


def _virial_points(field: Field) -> Array:
    if len(field.rows) > MOST_VIRIAL_STARS:
        raise InputError(
            f"The virial methods sum over all pairs and take up to {MOST_VIRIAL_STARS:,} stars, not "
            f"{len(field.rows):,}. Use the caustics or the joint model."
        )
    return field.points


def _inverse_distance(dx_pc: Array, dy_pc: Array) -> Array:
    return 1 / np.sqrt(dx_pc**2 + dy_pc**2 + SOFTENING_PC**2)


def jackknife(field: Field) -> Sample:
    """Drop the star whose loss lowers the virial mass most, while that is more than chance would give.

    The mass goes as N Σu² / Σ 1/R. Chance is Chauvenet's criterion for a Gaussian sample of this size.
    """
    x, y, v = _virial_points(field)
    potential = np.add(*inverse_distance_sums(x, y, SOFTENING_PC))
    keep = np.ones(len(v))
    while True:
        count = keep.sum()
        centre = (keep * v).sum() / count
        squared = keep * (v - centre) ** 2
        variance = squared.sum() / (count - 1)
        # To first order, N times the fall in ln M is u²/σ² + 1 - 2φ/<φ>.
        allowed = ndtri(0.25 / count) ** 2 - 2 + 2 * potential * count / (keep * potential).sum()
        allowed_kms2 = np.maximum(allowed, 1) * variance
        worst = np.argmax(squared - allowed_kms2)
        if squared[worst] <= allowed_kms2[worst] or count <= FEWEST_STARS:
            return field.sample(keep > 0, centre, np.sqrt(allowed_kms2))
        keep[worst] = 0
        potential -= _inverse_distance(x - x[worst], y - y[worst])


def den_hartog_katgert(field: Field) -> Sample:
    """Drop stars faster than infall and circular motion allow in the virial mass profile, until none goes."""
    x, y, v = _virial_points(field)
    radius = np.maximum(np.hypot(x, y), SOFTENING_PC)
    kept = np.argsort(radius)
    grid = np.geomspace(radius.min(), radius.max(), 128)
    angle = np.linspace(0.02, np.pi / 2, 48)[:, None]
    within = inverse_distance_sums(x[kept], y[kept], SOFTENING_PC)[0]
    while True:
        centre, inside = v[kept].mean(), np.arange(1, len(kept) + 1)
        # The virial mass of the innermost N stars: GM = (3π / 2) N Σ u² / Σ 1 / R, over their pairs.
        pairs = np.cumsum(within)
        gm = 1.5 * np.pi * inside * np.cumsum((v[kept] - centre) ** 2) / np.maximum(pairs, 1e-300)
        first = min(20, len(kept)) - 1  # fewer stars than this give no usable mass
        depth = np.maximum(grid / np.sin(angle), radius[kept[first]])
        circular = np.sqrt(np.interp(depth, radius[kept[first:]], gm[first:]) / depth)
        # At an angle θ to the line of sight, infall shows as √2 v_c cos θ and circular motion as v_c sin θ.
        fastest = (circular * (np.sqrt(2) * np.cos(angle) + np.sin(angle))).max(axis=0)
        cut = np.interp(radius, grid, fastest)
        stays = np.abs(v[kept] - centre) <= cut[kept]
        if stays.all() or stays.sum() < FEWEST_STARS:
            return field.sample(np.bincount(kept[stays], minlength=len(v)) > 0, centre, cut)
        east, north = x[kept], y[kept]
        for lost in np.flatnonzero(~stays):
            within[lost + 1 :] -= _inverse_distance(east[lost + 1 :] - east[lost], north[lost + 1 :] - north[lost])
        kept, within = kept[stays], within[stays]


def weighted(stars: Catalog, rows: Indices, probability: Array) -> Sample:
    """The catalogue's `rows`, with their given probabilities as weights.

    A cut at one half would trim the wings that overlap the foreground.
    """
    rows, probability = rows[probability > 0.001], probability[probability > 0.001]
    require_spread(stars.v_kms[rows[probability > 0.5]], "are flagged as members")
    sigma_kms = plain_rms(stars.v_kms[rows], probability)
    for _ in range(5):  # the mean hardly depends on σ, so a few steps settle it
        mean_kms, sigma_kms = gaussian_step(stars.v_kms[rows], stars.v_err_kms[rows] ** 2, probability, sigma_kms)
    offset, no_cut, no_interlopers = stars.v_kms[rows] - mean_kms, np.full(len(rows), np.inf), np.zeros(len(rows))
    return Sample(
        rows, stars.radius_pc[rows], offset, stars.v_err_kms[rows], no_cut, no_interlopers, probability, probability
    )
