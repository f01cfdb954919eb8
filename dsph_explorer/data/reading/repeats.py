"""Several spectra of one star, merged into one row."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.special import chdtrc, pdtrc

from dsph_explorer.data import sky
from dsph_explorer.errors import InputError
from dsph_explorer.units import RADIANS_PER_ARCMIN, Array, Indices, Mask

MERGE_RULES = {"auto": "By ID, else by position", "id": "By ID", "position": "By position", "none": "Do not merge"}
ARCSEC = RADIANS_PER_ARCMIN / 60
# Rows of one ID further apart than this are different stars, and rows closer than the second are one.
SAME_ID_ARCSEC, SAME_PLACE_ARCSEC = 3.0, 0.005
# Beyond this many close pairs, listing them takes seconds and gigabytes.
MOST_PAIRS = 20_000_000
# Rounded positions may merge rows only while fewer unrelated stars than this are expected to share one.
MOST_FALSE_PAIRS = 0.5
# Fewer pairs of different IDs on one spot may be slips; this many are a table's way of naming spectra.
FEWEST_COPIED_POSITIONS = 5
BINARY_BELOW_P = 0.01


def _grid_arcsec(degrees: Array, is_ra: bool) -> float:
    """The step to which these angles were rounded, as decimals or as sexagesimal; 0 if it is too fine to matter."""
    steps = [3600 / 10**places for places in range(6)] + [(15 if is_ra else 1) / 10**places for places in range(2)]
    sample = degrees[:: 1 + len(degrees) // 500] * 3600
    on_grid = (step for step in steps if np.abs(sample / step - np.round(sample / step)).max() < 1e-3)
    return max(on_grid, default=0.0)


class _Sky:
    """Which rows lie together, and how many would by chance."""

    def __init__(self, ra_deg: Array, dec_deg: Array, match_arcsec: float) -> None:
        self.directions = sky.unit_vectors(ra_deg, dec_deg)
        east_step = _grid_arcsec(ra_deg, is_ra=True) * np.cos(np.radians(np.median(dec_deg)))
        north_step = _grid_arcsec(dec_deg, is_ra=False)
        self.step_arcsec = max(east_step, north_step)
        self.match_arcsec, self.cell_arcsec2 = match_arcsec, east_step * north_step

    def apart_arcsec(self, pairs: Indices) -> Array:
        return np.linalg.norm(self.directions[pairs[:, 0]] - self.directions[pairs[:, 1]], axis=1) / ARCSEC

    def close_pairs(self) -> tuple[Indices, float]:
        """Pairs of rows within the matching radius, and the number expected of unrelated stars."""
        count, tree = len(self.directions), KDTree(self.directions, balanced_tree=False)
        # Rounding puts all the stars of one cell of its grid on one spot.
        inner_arcsec2 = max(np.pi * self.match_arcsec**2, self.cell_arcsec2)
        outer_arcsec = 3 * max(self.match_arcsec, self.step_arcsec)
        sample = self.directions[:: 1 + count // 200]
        if tree.query_ball_point(sample, outer_arcsec * ARCSEC, return_length=True).mean() * count > MOST_PAIRS:
            raise InputError("Most rows share a few positions. Check the position columns and their precision.")
        nearby = tree.query_pairs(outer_arcsec * ARCSEC, output_type="ndarray")
        is_close = self.apart_arcsec(nearby) <= self.match_arcsec
        # Pairs in the ring around the radius are all chance, and scale with area. An empty ring still allows a few.
        by_chance = (~is_close).sum() * inner_arcsec2 / (np.pi * outer_arcsec**2 - inner_arcsec2) + 0.02
        return nearby[is_close], float(by_chance)


def _pairs_by_id(ids: NDArray[np.str_], positions: _Sky) -> tuple[Indices, list[str]]:
    codes = pd.factorize(ids)[0]
    pairs = np.column_stack([np.unique(codes, return_index=True)[1][codes], np.arange(len(ids))])
    pairs = pairs[(pairs[:, 0] != pairs[:, 1]) & (ids != "")]
    is_near = positions.apart_arcsec(pairs) < max(SAME_ID_ARCSEC, 1.5 * positions.step_arcsec)
    note = f"{(~is_near).sum()} rows repeat the ID of a star elsewhere on the sky, and are kept apart."
    return pairs[is_near], [] if is_near.all() else [note]


def _pairs_by_position(ids: NDArray[np.str_], positions: _Sky) -> tuple[Indices, list[str]]:
    """Pairs that their IDs do not settle, where there are more of them than chance gives."""
    pairs, by_chance = positions.close_pairs()
    first, second = ids[pairs[:, 0]], ids[pairs[:, 1]]
    is_unnamed = (first == "") | (second == "")
    unnamed, unlike = pairs[is_unnamed], pairs[(first != second) & ~is_unnamed]
    nothing, within = pairs[:0], f"within {positions.match_arcsec:g}″"
    is_coarse = positions.cell_arcsec2 > np.pi * positions.match_arcsec**2
    rounding = f"Positions are rounded to {positions.step_arcsec:.2g}″"

    def beats_chance(count: int) -> bool:
        return count > 2 * by_chance and bool(pdtrc(count - 1, by_chance) < 0.025)

    merged, notes = nothing, []
    if beats_chance(len(unnamed)):
        if is_coarse and by_chance > MOST_FALSE_PAIRS:
            raise InputError(
                f"{rounding}, too coarsely to tell repeat spectra from neighbours. Add a column of IDs, give more "
                "decimals, or choose merge='none' if each row is a star."
            )
        merged = unnamed
    elif len(unnamed) and is_coarse:
        notes.append(f"{rounding}, so rows that share one are kept apart, as chance explains them.")
    else:
        merged = unnamed[positions.apart_arcsec(unnamed) <= SAME_PLACE_ARCSEC]
    if beats_chance(len(unlike)):
        copied = unlike[positions.apart_arcsec(unlike) <= SAME_PLACE_ARCSEC]
        if not is_coarse and len(copied) >= FEWEST_COPIED_POSITIONS and len(set(ids.tolist())) == len(ids):
            notes.append(f"The IDs name spectra, not stars: {len(copied)} pairs with exactly one position were merged.")
            merged = np.concatenate([merged, copied])
        else:
            notes.append(
                f"{len(unlike)} pairs with different IDs lie {within}. If they are repeats, merge by position."
            )
    return merged, notes


def group_rows(
    ids: NDArray[np.str_] | None, ra_deg: Array, dec_deg: Array, rule: str, match_arcsec: float
) -> tuple[Indices, list[str]]:
    """Find the rows that are spectra of one star.

    Parameters
    ----------
    ids : ndarray of str, optional
        Each row's ID, empty where it has none.
    ra_deg, dec_deg : ndarray
        Each row's position.
    rule : str
        A key of `MERGE_RULES`.
    match_arcsec : float
        How far apart one star's positions may be.

    Returns
    -------
    star : ndarray of int
        The star of each row, numbered in order of first appearance.
    notes : list of str
        What was decided.
    """
    count = len(ra_deg)
    if rule == "none":
        return np.arange(count), []
    if rule == "id" and ids is None:
        raise InputError("Spectra cannot be merged by ID: no ID column was found. Name one, or merge by position.")
    positions, names = _Sky(ra_deg, dec_deg, match_arcsec), np.full(count, "") if ids is None else ids
    pairs, notes = (positions.close_pairs()[0], []) if rule == "position" else _pairs_by_id(names, positions)
    if rule == "auto":
        more_pairs, more_notes = _pairs_by_position(names, positions)
        pairs, notes = np.concatenate([pairs, more_pairs]), notes + more_notes
    graph = coo_array((np.ones(len(pairs)), pairs.T), shape=(count, count))
    return pd.factorize(connected_components(graph, directed=False)[1])[0], notes


def is_copy(star: Indices, *columns: np.ndarray) -> Mask:
    """Whether a row only repeats an earlier row of its star in all these columns."""
    if star.max() + 1 == len(star):
        return np.zeros(len(star), dtype=bool)
    return pd.DataFrame(dict(enumerate([star, *columns]))).duplicated().to_numpy()


def weighted_mean(star: Indices, values: Array, errors: Array) -> tuple[Array, Array]:
    """Each star's inverse-variance mean and its error, from the rows that have both. One row passes unchanged."""
    has = np.isfinite(values) & (errors > 0)
    rows = np.bincount(star, has)
    weight = np.where(has, np.where(rows[star] == 1, 1, 1 / np.where(has, errors, 1) ** 2), 0)
    total = np.where(rows > 0, np.bincount(star, weight), np.nan)
    error = np.where(rows == 1, np.bincount(star, np.where(has, errors, 0)), total**-0.5)
    return np.bincount(star, weight * np.where(has, values, 0)) / total, error


def is_variable(star: Indices, v_kms: Array, err_kms: Array, mean_kms: Array) -> Mask:
    """Whether a star's velocities scatter more than their errors allow, as a binary's do."""
    freedom, chi2 = np.bincount(star) - 1, np.bincount(star, ((v_kms - mean_kms[star]) / err_kms) ** 2)
    return (freedom > 0) & (chdtrc(np.maximum(freedom, 1), chi2) < BINARY_BELOW_P)
