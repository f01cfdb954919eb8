"""Adaptive importance sampling that refines until the error on the evidence is met.

Each round is a set of independent replicates from proposals fitted to the round before. Only the last round
counts, so adaptation cannot bias it, and the scatter of its replicates gives the error.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from dsph_explorer.errors import InputError
from dsph_explorer.inference.posterior import Posterior, effective_size, resample
from dsph_explorer.inference.proposals import Mixture
from dsph_explorer.units import Array

# Enough for their scatter to give an error, and few enough for each to be evenly spread.
REPLICATES = 16
# Student's t for 15 degrees of freedom: errors are 95% bounds.
STANDARD_ERRORS = 2.13
# A backstop: the limit on effort normally ends a run long before.
MOST_ROUNDS = 40
# How many of a round's heaviest points are followed up in the next.
SPOTS = 6


@dataclass(frozen=True, eq=False)
class Round:
    """One round's samples, in replicate order.

    Attributes
    ----------
    ln_weights, ln_likelihood : ndarray, shape (samples,)
        The mean of exp(ln_weights) estimates the evidence.
    samples : dict of str to ndarray
    normal : sequence of ndarray, each of shape (dimensions, samples)
        The same samples in each proposal's own space.
    """

    ln_weights: Array
    ln_likelihood: Array
    samples: dict[str, Array]
    normal: Sequence[Array]


@dataclass(frozen=True)
class Goal:
    """When `refine` stops.

    Parameters
    ----------
    tolerance : float
        The 95% error allowed on ln Z.
    effective_samples : float
        The fewest allowed.
    most_effort : int
        The most work for one round, in units of the first round's.
    fewest_rounds : int
        Rounds before any result is believed; a narrow mode can need them to show itself.
    kept_share : float
        The share of a round that the next proposal is fitted to. More is slower, but keeps narrow modes alive.
    """

    tolerance: float
    effective_samples: float
    most_effort: int = 64
    fewest_rounds: int = 3
    kept_share: float = 1 / 24


DrawRound = Callable[[Sequence[Mixture], int, np.random.Generator], Round]


def _tempered(ln_weights: Array, wanted_size: float) -> tuple[Array, float]:
    """Weights raised to the greatest power, up to 1, that leaves enough samples to fit a proposal to."""
    finite = np.isfinite(ln_weights)
    below_top = np.where(finite, ln_weights - ln_weights.max(), 0)
    wanted_size, power = min(wanted_size, finite.sum() / 2), 1.0
    while effective_size(weights := finite * np.exp(power * below_top)) < wanted_size:
        power *= 0.7
    return weights / weights.sum(), power


def refine(
    draw_round: DrawRound, first: Sequence[Mixture], goal: Goal, seed: int | Sequence[int]
) -> Iterator[Posterior]:
    """Ever better posteriors. The last is converged, unless the work allowed ran out.

    Parameters
    ----------
    draw_round : callable
        Takes the proposals, the effort and a random generator, and gives a `Round`.
    first : sequence of Mixture
        The first round's proposals: one for each block of parameters that is drawn on its own.
    goal : Goal
    seed : int or sequence of int

    Yields
    ------
    Posterior
        One a round.
    """
    rng, proposals = np.random.default_rng(seed), first
    effort, best_progress, tries_at_most, found_any = 1, 0.0, 0, False
    dimensions = max(proposal.means.shape[1] for proposal in first)
    for number in range(1, MOST_ROUNDS + 1):
        drawn = draw_round(proposals, effort, rng)
        top = drawn.ln_weights.max()
        if not np.isfinite(top):
            if effort == goal.most_effort:
                break
            effort = min(4 * effort, goal.most_effort)
            continue
        weights, found_any = np.exp(drawn.ln_weights - top), True
        evidences, size = weights.reshape(REPLICATES, -1).mean(axis=1), effective_size(weights)
        error = STANDARD_ERRORS * evidences.std(ddof=1) / np.sqrt(REPLICATES) / evidences.mean()
        shortfall = max((error / goal.tolerance) ** 2, goal.effective_samples / size)
        converged = bool(shortfall <= 1 and number >= goal.fewest_rounds)
        ln_evidence = float(top + np.log(evidences.mean()))
        yield Posterior(drawn.samples, drawn.ln_weights, drawn.ln_likelihood, ln_evidence, float(error), converged)
        tries_at_most += effort == goal.most_effort
        if converged or tries_at_most == 3:
            return
        heaviest = resample(weights**2 / (weights**2).sum(), SPOTS)  # by their share of the variance
        weights, power = _tempered(drawn.ln_weights, max(8 * dimensions, len(weights) * goal.kept_share))
        pairs = zip(first, drawn.normal, strict=True)
        proposals = [start.refitted(normal, weights, heaviest, rng) for start, normal in pairs]
        # Small rounds are the cheapest way to learn, so spend more only once they stop teaching.
        progress = size / len(weights) * power
        if progress < 1.5 * best_progress or progress > 0.25:
            growth = np.clip(1.4 * shortfall, 1, 8 if power == 1 else 2)
            effort = min(int(np.ceil(effort * growth)), goal.most_effort)
        best_progress = max(best_progress, progress)
    if not found_any:
        raise InputError("Nothing that the priors allow can produce these data. Widen the priors.")


def final(posteriors: Iterator[Posterior]) -> Posterior:
    """Runs a refinement to its end."""
    return deque(posteriors, maxlen=1)[0]
