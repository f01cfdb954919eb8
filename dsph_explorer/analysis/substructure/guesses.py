"""Guesses at where an object lies, which shape the first proposals.

The importance weights undo them, so they cannot bias the evidence. They come from `clumps` and from `scouts`.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dsph_explorer.inference.priors import to_normal
from dsph_explorer.inference.proposals import Mixture
from dsph_explorer.units import Array


class Guess(NamedTuple):
    """A place to look.

    Attributes
    ----------
    share : float
        Of the first proposal.
    places : dict of str to (float, float)
        The middle and width of some parameters, in the space where each prior is a standard normal.
    """

    share: float
    places: dict[str, tuple[float, float]]


def place_between(unit_ends: Array) -> tuple[float, float]:
    """The middle and width for a span of a prior's unit interval. One that passes an edge is drawn just inside."""
    ends = to_normal(unit_ends.clip([0.003, 0.01], [0.99, 0.997]))
    return ends.mean(), max(np.ptp(ends) / 2, 1e-3)


def with_guesses(proposal: Mixture, guesses: Sequence[Guess], names: Sequence[str]) -> Mixture:
    """`proposal` with a component for each guess that speaks of any of its dimensions, which are `names`.

    In those of which a guess says nothing, it copies the proposal's first component.
    """
    if not (guesses := [guess for guess in guesses if guess.places.keys() & names]):
        return proposal
    means, factors = (rows[:1].repeat(len(guesses), axis=0) for rows in (proposal.means, proposal.factors))
    for k, guess in enumerate(guesses):
        for axis, name in enumerate(names):
            if name in guess.places:
                means[k, axis], factors[k, axis, axis] = guess.places[name]
    shares = np.array([guess.share for guess in guesses])
    weights = np.append((1 - shares.sum()) * proposal.weights, shares)
    means, factors = np.concatenate([proposal.means, means]), np.concatenate([proposal.factors, factors])
    return replace(proposal, weights=weights, means=means, factors=factors)
