"""Several spectra of one star, merged into one row."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.special import chdtrc, pdtrc

from dsph_explorer.errors import InputError
from dsph_explorer.units import RADIANS_PER_ARCMIN, Array, Indices, Mask

MERGE_RULES = {"auto": "By ID, else by position", "id": "By ID", "position": "By position", "none": "Do not merge"}
ARCSEC = RADIANS_PER_ARCMIN / 60
# Rows of one ID further apart than this are different stars, and rows closer than the second are one.
SAME_ID_ARCSEC, SAME_PLACE_ARCSEC = 3.0, 0.005
MOST_PAIRS = 20_000_000
BINARY_BELOW_P = 0.01


def group_rows(
    ids: NDArray[np.str_] | None, directions: Array, rule: str, match_arcsec: float
) -> tuple[Indices, list[str]]:
    """The star that each row belongs to, numbered in order of first appearance, and notes on what was decided."""
    count, notes = len(directions), list[str]()
    if rule == "none":
        return np.arange(count), notes
    if rule == "id" and ids is None:
        raise InputError("Spectra cannot be merged by ID: no ID column was found. Name one, or merge by position.")
    pairs = [np.empty((0, 2), dtype=np.intp)]
    if ids is not None and rule != "position":
        codes = pd.factorize(ids)[0]
        first = np.unique(codes, return_index=True)[1][codes]
        repeats = (first != np.arange(count)) & (ids != "")
        near = np.linalg.norm(directions - directions[first], axis=1) < SAME_ID_ARCSEC * ARCSEC
        pairs.append(np.column_stack([first, np.arange(count)])[repeats & near])
        if (repeats & ~near).any():
            notes.append(
                f"{(repeats & ~near).sum()} rows repeat the ID of a star elsewhere on the sky, and are kept apart."
            )
    if rule != "id":
        tree = KDTree(directions, balanced_tree=False)
        if (
            tree.query_ball_point(directions[:: 1 + count // 200], 3 * match_arcsec * ARCSEC, return_length=True).mean()
            * count
            > MOST_PAIRS
        ):
            raise InputError("Most rows share a few positions. Check the position columns and their precision.")
        nearby = tree.query_pairs(3 * match_arcsec * ARCSEC, output_type="ndarray")
        apart = np.linalg.norm(directions[nearby[:, 0]] - directions[nearby[:, 1]], axis=1) / ARCSEC
        close = apart <= match_arcsec
        # By chance alone, eight times as many pairs lie in the ring outside the radius as inside it.
        by_chance = (~close).sum() / 8 + 0.02
        beats_chance = close.sum() > 2 * by_chance and pdtrc(close.sum() - 1, by_chance) < 0.025
        merged = close if rule == "position" or (ids is None and beats_chance) else apart <= SAME_PLACE_ARCSEC
        pairs.append(nearby[merged])
        left = nearby[close & ~merged]
        if ids is not None and beats_chance and (unlike := int((ids[left[:, 0]] != ids[left[:, 1]]).sum())):
            notes.append(
                f"{unlike} pairs with different IDs lie within {match_arcsec:g}″. If they are repeats, merge by "
                "position."
            )
    links = np.concatenate(pairs)
    graph = coo_array((np.ones(len(links)), links.T), shape=(count, count))
    return pd.factorize(connected_components(graph, directed=False)[1])[0], notes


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
