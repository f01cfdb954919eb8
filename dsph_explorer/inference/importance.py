"""Adaptive importance sampling that refines until the error on the evidence is met.

Each round is a set of independent replicates from proposals fitted to the rounds before, and the scatter of the
replicates gives the error. Rounds are pooled for as long as that adds effective samples, so one with a wild weight is
given up as soon as the next has explored the place.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dsph_explorer.errors import InputError
from dsph_explorer.inference.posterior import Posterior, Weighted, effective_size, ln_sum_exp, resample
from dsph_explorer.inference.proposals import Mixture
from dsph_explorer.units import Array, Indices

# Enough for their scatter to give an error, and few enough for each to be evenly spread.
REPLICATES = 16
# Student's t for 15 degrees of freedom: errors are 95% bounds.
STANDARD_ERRORS = 2.13
# The work in all, in units of the most for one round; and a backstop, which that limit normally comes long before.
MOST_FULL_ROUNDS, MOST_ROUNDS = 4, 40
# How many of the heaviest points are followed up in the next round.
SPOTS = 6
# A sample belongs to a mode if the posterior there is e to this power denser than the reference.
LN_MODE_CONTRAST = 2.0
# The least and the most of a proposal that goes to the modes. The rest stays on the first, so that none is lost.
MODE_SHARES = 0.3, 0.88
# A round with fewer effective samples only teaches, and is not pooled.
FEWEST_TO_POOL = 30
# The effective share of a round's samples beyond which adapting has little more to give.
GOOD_EFFICIENCY = 0.15


@dataclass(frozen=True, eq=False)
class Round(Weighted):
    """Samples in replicate order.

    Attributes
    ----------
    ln_weights, ln_likelihood : ndarray, shape (samples,)
        The mean of exp(ln_weights) estimates the evidence.
    ln_reference_weights : ndarray, shape (samples,)
        The weights that the same samples would have if drawn from a reference, such as the prior, which the first
        proposals cover.
    samples : dict of str to ndarray
    normal : sequence of ndarray, each of shape (dimensions, samples)
        The same samples in each proposal's own space. More may follow, for the next round's own use.
    """

    ln_weights: Array
    ln_likelihood: Array
    ln_reference_weights: Array
    samples: dict[str, Array]
    normal: Sequence[Array]

    def __len__(self) -> int:
        return len(self.ln_weights)

    @property
    def ln_evidence(self) -> float:
        """ln of the mean weight."""
        return float(ln_sum_exp(self.ln_weights) - np.log(len(self)))

    @property
    def ln_evidence_err(self) -> float:
        """A 95% bound on its error, from the scatter of the replicates."""
        shares = self.weights.reshape(REPLICATES, -1).sum(axis=1)
        return float(STANDARD_ERRORS * shares.std(ddof=1) * np.sqrt(REPLICATES))

    def pooled(self, other: "Round | None") -> "Round":
        """This round joined to an earlier one, replicate by replicate; or alone, if it is worth more that way."""
        if other is None or other.effective_size < FEWEST_TO_POOL:
            return self
        ln_weights = np.append(self.ln_weights, other.ln_weights)
        if effective_size(np.exp(ln_weights - ln_weights.max())) <= self.effective_size:
            return self

        def both(ours: Array, theirs: Array) -> Array:
            rows = ours.shape[:-1]
            by_replicate = [each.reshape(*rows, REPLICATES, -1) for each in (ours, theirs)]
            return np.concatenate(by_replicate, axis=-1).reshape(*rows, -1)

        return Round(
            both(self.ln_weights, other.ln_weights),
            both(self.ln_likelihood, other.ln_likelihood),
            both(self.ln_reference_weights, other.ln_reference_weights),
            {name: both(values, other.samples[name]) for name, values in self.samples.items()},
            [both(ours, theirs) for ours, theirs in zip(self.normal, other.normal, strict=True)],
        )


class Lesson(NamedTuple):
    """What the samples so far say of the posterior's modes. The rest of it is left to the first proposals.

    Attributes
    ----------
    drawn : Round
    weights : ndarray
        Of its samples within the modes, raised to `power` so that enough count to fit a proposal to. They sum to one.
    power : float
    spots : ndarray of int
        The samples that add most to the variance.
    share : float
        How much of the next round the modes should have.
    """

    drawn: Round
    weights: Array
    power: float
    spots: Indices
    share: float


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
        The share of the modes' samples that the next proposal is fitted to. More is slower, but keeps narrow ones.
    """

    tolerance: float
    effective_samples: float
    most_effort: int = 64
    fewest_rounds: int = 3
    kept_share: float = 1 / 24


DrawRound = Callable[[Sequence[Mixture], Lesson | None, int, np.random.Generator], Round]


def _tempered(ln_weights: Array, wanted_size: float) -> tuple[Array, float]:
    """Weights raised to the greatest power, up to 1, that leaves enough samples to fit a proposal to."""
    finite = np.isfinite(ln_weights)
    below_top = np.where(finite, ln_weights - ln_weights.max(), 0)
    wanted_size, power = min(wanted_size, finite.sum() / 2), 1.0
    while effective_size(weights := finite * np.exp(power * below_top)) < wanted_size:
        power *= 0.7
    return weights / weights.sum(), power


def _lesson(drawn: Round, ln_evidence: float, fewest: int, kept_share: float) -> Lesson:
    ln_modes = drawn.ln_weights - np.logaddexp(0, LN_MODE_CONTRAST + ln_evidence - drawn.ln_reference_weights)
    mass = min(float(np.exp(ln_modes - ln_evidence).mean()), 1)
    variances = np.exp(2 * (ln_modes - ln_modes.max()))
    weights, power = _tempered(ln_modes, max(fewest, kept_share * mass * len(drawn)))
    # Where several proposals must all hit a mode, the least variance comes from shares more even than the masses.
    share = float(np.clip(mass**0.6 / (mass**0.6 + (1 - mass) ** 0.6), *MODE_SHARES))
    return Lesson(drawn, weights, power, resample(variances / variances.sum(), SPOTS), share)


def refine(
    draw_round: DrawRound, first: Sequence[Mixture], goal: Goal, seed: int | Sequence[int]
) -> Iterator[Posterior]:
    """Ever better posteriors. The last is converged, unless the work allowed ran out.

    Parameters
    ----------
    draw_round : callable
        Takes the proposals, the `Lesson` that they were fitted to, the effort and a random generator, and gives a
        `Round`.
    first : sequence of Mixture
        The first round's proposals: one for each block of parameters that is drawn on its own.
    goal : Goal
    seed : int or sequence of int

    Yields
    ------
    Posterior
        One a round.
    """
    rng, proposals, dimensions = np.random.default_rng(seed), first, max(each.means.shape[1] for each in first)
    lesson: Lesson | None = None
    pool: Round | None = None
    effort, spent, best_progress, highest = 1, 0, 0.0, -np.inf
    for number in range(1, MOST_ROUNDS + 1):
        latest = draw_round(proposals, lesson, effort, rng)
        if not np.isfinite(latest.ln_weights.max()):
            if effort == goal.most_effort:
                break
            effort = min(4 * effort, goal.most_effort)
            continue
        drawn, spent = latest.pooled(pool), spent + effort
        ln_evidence, error = drawn.ln_evidence, drawn.ln_evidence_err
        shortfall = max((error / goal.tolerance) ** 2, goal.effective_samples / drawn.effective_size)
        converged = shortfall <= 1 and number >= goal.fewest_rounds
        yield Posterior(drawn.samples, drawn.ln_weights, drawn.ln_likelihood, ln_evidence, error, converged)
        if converged or spent >= MOST_FULL_ROUNDS * goal.most_effort:
            return
        # The first round is never pooled: one that has missed a mode looks all the more precise.
        pool = drawn if lesson else None
        lesson = _lesson(drawn, ln_evidence, 8 * dimensions, goal.kept_share)
        proposals = [
            start.refitted(normal, lesson.weights, lesson.spots, lesson.share, rng)
            for start, normal in zip(first, drawn.normal, strict=False)
        ]
        # Small rounds are the cheapest way to learn, so spend more only once they stop teaching.
        efficiency = latest.effective_size / len(latest)
        is_good, progress = efficiency > GOOD_EFFICIENCY, efficiency * lesson.power
        if is_good or (progress < 1.5 * best_progress and ln_evidence < highest + 0.5):
            wanted = effort * len(drawn) / len(latest) * (1.25 * shortfall - (pool is not None))
            effort = int(np.ceil(np.clip(wanted, 1, min((4 if is_good else 2) * effort, goal.most_effort))))
        best_progress, highest = max(best_progress, progress), max(highest, ln_evidence)
    if lesson is None:
        raise InputError("Nothing that the priors allow can produce these data. Widen the priors.")


def final(posteriors: Iterator[Posterior]) -> Posterior:
    """Runs a refinement to its end."""
    return deque(posteriors, maxlen=1)[0]
