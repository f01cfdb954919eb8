"""The general sampler: tempered sequential Monte Carlo finds the posterior, and importance sampling measures it.

Both work where the prior is a standard normal. Particles are carried from the prior to the posterior through
prior × L^t (Del Moral, Doucet & Jasra 2006). Their own ln Z is too rough to compare models with, so they only train a
proposal. Each round of independent draws from it gives an unbiased Z, and trains the next.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from dsph_explorer.errors import InputError
from dsph_explorer.inference.cover import Cover
from dsph_explorer.inference.posterior import Posterior, effective_size, ln_sum_exp, resample
from dsph_explorer.inference.priors import EDGE, Prior, from_unit_cube
from dsph_explorer.progress import OnProgress, Progress, ignore_progress
from dsph_explorer.units import Array

# Takes one array a parameter, by name, and gives one ln L a sample.
LnLikelihood = Callable[[dict[str, Array]], Array]
# Takes unit-cube points of shape (parameters, samples), and names them. Uniform points must give the prior.
FromUnit = Callable[[Array], dict[str, Array]]

# Each rise in temperature keeps this share of the particles effective.
KEPT_SHARE = 0.4
# The step of a move is tuned towards this rate of acceptance.
ACCEPTANCE = 0.33
# Moves go on until the particles keep less than this correlation with where they were resampled.
MEMORY, FEWEST_MOVES, MOST_MOVES = 0.5, 2, 16
# A warp is fitted to where the particles were after this many of their last moves.
TRAINING_MOVES = 3
# In each move, one particle in this many jumps instead of stepping.
JUMP_EVERY = 4
# The particles' ln Z is good to about 1. If it exceeds the rounds' by this much, the proposal has lost a mode.
LOST_MODE_LN = 3.0
# The share of the progress bar that tempering gets.
TEMPERING_SHARE = 0.4


@dataclass(frozen=True)
class Precision:
    """When a posterior counts as converged, and how much work may go into it.

    Parameters
    ----------
    effective_samples : float
        The fewest effective samples. 1,500 fix a median to 0.03σ.
    ln_evidence_err : float
        The largest 95% error on ln Z.
    most_calls : int
        The likelihood calls after which the sampler gives up, and says so.
    particles : int or None
        How many are tempered; by default 350 and 15 a parameter. More find narrower modes.
    """

    effective_samples: float = 1500
    ln_evidence_err: float = 0.06
    most_calls: int = 400_000
    particles: int | None = None


class _Target(NamedTuple):
    ln_likelihood: LnLikelihood
    from_unit: FromUnit

    def samples(self, points: Array) -> dict[str, Array]:
        return self.from_unit(ndtr(points).clip(EDGE, 1 - EDGE))

    def __call__(self, points: Array) -> Array:
        values = self.ln_likelihood(self.samples(points))
        return np.where(np.isfinite(values), values, -np.inf)


class _Cloud(NamedTuple):
    """Weighted points, whose mean weight estimates Z."""

    points: Array
    ln_likelihood: Array
    ln_weights: Array

    @property
    def ln_evidence(self) -> float:
        return float(ln_sum_exp(self.ln_weights) - np.log(len(self.ln_weights)))

    @property
    def weights(self) -> Array:
        return np.exp(self.ln_weights - ln_sum_exp(self.ln_weights))


def _ln_prior(points: Array) -> Array:
    return -0.5 * (points * points).sum(axis=0)


def _next_rise(ln_likelihood: Array, most: float) -> float:
    """The greatest rise in temperature, up to `most`, that keeps `KEPT_SHARE` of the possible particles."""
    below_top = ln_likelihood[np.isfinite(ln_likelihood)] - ln_likelihood.max()
    wanted = KEPT_SHARE * len(below_top)
    if effective_size(np.exp(most * below_top)) >= wanted:
        return most
    low, high = np.log(most) - 40, np.log(most)
    for _ in range(12):  # bisection in the logarithm, to 1%
        middle = (low + high) / 2
        low, high = (middle, high) if effective_size(np.exp(np.exp(middle) * below_top)) >= wanted else (low, middle)
    return float(np.exp(low))


class _Particles:
    """Equal-weight samples of prior × L^temperature."""

    def __init__(self, target: _Target, dimensions: int, count: int, rng: np.random.Generator) -> None:
        self.target, self.rng, self.count = target, rng, count
        self.temperature, self.ln_evidence, self.step, self.calls = 0.0, 0.0, 0.8, 0
        for drawn in (2 * count, 32 * count):  # the second try is for priors that are mostly impossible
            self.points = rng.standard_normal((dimensions, drawn))
            self.ln_likelihood, self.calls = target(self.points), self.calls + drawn
            self.visited = [_Cloud(self.points, self.ln_likelihood, np.zeros(drawn))]
            if np.isfinite(self.ln_likelihood).sum() > 20 + 8 * dimensions:
                return
        raise InputError("Nothing that the priors allow can produce these data. Widen the priors.")

    def advance(self) -> None:
        """Raise the temperature, resample and move."""
        rise = _next_rise(self.ln_likelihood, 1 - self.temperature)
        cloud = _Cloud(self.points, self.ln_likelihood, rise * self.ln_likelihood)
        self.temperature = 1.0 if rise == 1 - self.temperature else self.temperature + rise
        self.ln_evidence += cloud.ln_evidence
        recent = self.visited[-TRAINING_MOVES:]
        warmed = [seen._replace(ln_weights=rise * seen.ln_likelihood) for seen in recent]
        training = _pool(warmed, np.ones(len(recent)))
        # Successive moves are correlated, so they teach less than their number says.
        cover = Cover.fit(training.points, training.weights, len(recent) ** -0.5, self.rng)
        picks = resample(cloud.weights, self.count)
        self.points, self.ln_likelihood = self.points[:, picks], self.ln_likelihood[picks]
        self.visited = self._move(cover)

    def _move(self, cover: Cover) -> list[_Cloud]:
        """Metropolis moves until the particles have forgotten their start. Gives the particles after each.

        A particle picks one of the cover's Gaussians by its share of the density there, and takes a Crank-Nicolson
        step within it. That leaves the cover unchanged, so only target / cover enters the odds.
        """
        start = residuals = cover.warp.straighten(self.points)
        ln_parts, visited, columns = cover.ln_parts(residuals), [], np.arange(self.count)
        ln_cover = ln_sum_exp(ln_parts)
        for move in range(1, MOST_MOVES + 1):
            component = (np.exp(ln_parts - ln_cover)[:-1].cumsum(axis=0) < self.rng.random(self.count)).sum(axis=0)
            # Some particles jump anywhere in the cover, which lets the modes trade them.
            jumps = (columns + move) % JUMP_EVERY == 0
            component[jumps], step = cover.components(jumps.sum(), self.rng), np.where(jumps, 1.0, self.step)
            means = cover.means[component].T
            kick = cover.draw(component, self.rng) - means
            trial = means + np.sqrt(1 - step**2) * (residuals - means) + step * kick
            points, trial_parts = cover.warp.bend(trial), cover.ln_parts(trial)
            ln_likelihood, trial_cover = self.target(points), ln_sum_exp(trial_parts)
            ln_odds = self.temperature * (ln_likelihood - self.ln_likelihood) + ln_cover - trial_cover
            accepted = -self.rng.standard_exponential(self.count) < ln_odds + _ln_prior(points) - _ln_prior(self.points)
            residuals, self.points = np.where(accepted, trial, residuals), np.where(accepted, points, self.points)
            ln_parts, ln_cover = np.where(accepted, trial_parts, ln_parts), np.where(accepted, trial_cover, ln_cover)
            self.ln_likelihood = np.where(accepted, ln_likelihood, self.ln_likelihood)
            self.step = min(self.step * float(np.exp(1.5 * (accepted[~jumps].mean() - ACCEPTANCE))), 1.0)
            self.calls += self.count
            visited.append(_Cloud(self.points, self.ln_likelihood, np.zeros(self.count)))
            # The last temperature trains the proposal, so its particles must be fresher.
            memory = MEMORY**3 if self.temperature == 1 else MEMORY
            if move >= FEWEST_MOVES and (start * residuals).sum() < memory * (start**2).sum():
                break
        return visited


def _pool(clouds: list[_Cloud], sizes: Array) -> _Cloud:
    """One cloud, in which each counts by its effective size. The weights sum to one."""
    ln_weights = [
        cloud.ln_weights - ln_sum_exp(cloud.ln_weights) + np.log(share)
        for cloud, share in zip(clouds, sizes / sizes.sum(), strict=True)
    ]
    points = np.concatenate([cloud.points for cloud in clouds], axis=1)
    return _Cloud(points, np.concatenate([cloud.ln_likelihood for cloud in clouds]), np.concatenate(ln_weights))


def _importance_round(target: _Target, cover: Cover, count: int, rng: np.random.Generator) -> _Cloud:
    residuals = cover.draw(cover.components(count, rng), rng)
    ln_proposal = ln_sum_exp(cover.ln_parts(residuals)) + cover.warp.ln_jacobian
    points = cover.warp.bend(residuals)
    ln_likelihood = target(points)
    return _Cloud(points, ln_likelihood, ln_likelihood + _ln_prior(points) - ln_proposal)


def _pooled_evidence(rounds: list[_Cloud], sizes: Array) -> tuple[float, float]:
    """ln Z of the rounds together and its 95% error: from the weights, or the rounds' scatter if that is greater."""
    ln_evidences, shares = np.array([cloud.ln_evidence for cloud in rounds]), sizes / sizes.sum()
    ln_evidence = float(ln_sum_exp(ln_evidences + np.log(shares)))
    counts = np.array([len(cloud.ln_weights) for cloud in rounds])
    variance = (shares**2 * (1 / sizes - 1 / counts)).sum()
    scatter = (shares * (ln_evidences - ln_evidence) ** 2).sum() / max(len(rounds) - 1, 1)
    return ln_evidence, float(2 * np.sqrt(max(variance, scatter)))


def _stages(target: _Target, dimensions: int, precision: Precision, rng: np.random.Generator) -> Iterator[Progress]:
    """A report after each temperature and each round, whose `partial` is the posterior so far."""
    particles = _Particles(target, dimensions, precision.particles or 350 + 15 * dimensions, rng)
    while particles.temperature < 1:
        particles.advance()
        last = particles.visited[-1]
        remainder = last._replace(ln_weights=(1 - particles.temperature) * last.ln_likelihood)
        ln_evidence = particles.ln_evidence + remainder.ln_evidence
        draft = Posterior(target.samples(last.points), last.ln_weights, last.ln_likelihood, ln_evidence, np.inf, False)
        # The temperature rises about geometrically, so a root of it grows more evenly.
        yield Progress("Finding the posterior", TEMPERING_SHARE * particles.temperature**0.25, draft)
        if particles.calls >= precision.most_calls:
            return
    chain = _pool(particles.visited, np.ones(len(particles.visited)))
    rounds: list[_Cloud] = []
    training, sizes, calls, count = chain, np.empty(0), particles.calls, 4 * particles.count
    while calls < precision.most_calls:
        cloud, calls = (
            _importance_round(target, Cover.fit(training.points, training.weights, 1.0, rng), count, rng),
            calls + count,
        )
        if not np.isfinite(cloud.ln_weights.max()):
            continue
        rounds, sizes = [*rounds, cloud], np.append(sizes, effective_size(cloud.weights))
        pooled, (ln_evidence, error) = _pool(rounds, sizes), _pooled_evidence(rounds, sizes)
        shortfall = max(precision.effective_samples / sizes.sum(), (error / precision.ln_evidence_err) ** 2)
        # A last round that is ruled by a few points has found something new, which the next must explore.
        is_settled = len(rounds) > 1 and sizes[-1] / count > 0.25 * sizes.sum() / len(pooled.ln_weights)
        converged = bool(shortfall <= 1 and is_settled and ln_evidence > particles.ln_evidence - LOST_MODE_LN)
        shown = pooled if converged or sizes.sum() > particles.count / 2 else chain
        posterior = Posterior(
            target.samples(shown.points), shown.ln_weights, shown.ln_likelihood, ln_evidence, error, converged
        )
        fraction = TEMPERING_SHARE + (1 - TEMPERING_SHARE) * min(1 / shortfall, 1)
        yield Progress(f"Refining the posterior: {sizes.sum():,.0f} effective samples", fraction, posterior)
        if converged:
            return
        # In training every round counts alike, so that a heavy point is learnt from rather than outvoted.
        training = _pool([chain, *rounds], np.append(particles.count, np.full(len(rounds), sizes.mean())))
        wanted = 1.15 * (shortfall - 1) * sizes.sum() * count / sizes[-1]
        count = int(np.clip(wanted, 3 * particles.count, min(2 * count, 24 * particles.count)))


def sample_posterior(
    ln_likelihood: LnLikelihood,
    priors: Mapping[str, Prior],
    seed: int = 0,
    on_progress: OnProgress = ignore_progress,
    *,
    precision: Precision = Precision(),
    from_unit: FromUnit | None = None,
) -> Posterior:
    """Sample a posterior of up to about 20 parameters, and measure its evidence.

    Parameters
    ----------
    ln_likelihood : callable
        Takes a dict with one array of shape (samples,) a parameter, and gives ln L of shape (samples,).
        A value that is not finite marks an impossible model.
    priors : mapping of str to Prior
        One independent prior a parameter.
    seed : int
        With the arguments above, it fixes the result.
    on_progress : callable
        Gets a `Progress` whose `partial` is the `Posterior` so far, at first too wide and then ever better.
        An exception raised in it cancels the run.
    precision : Precision
        When to stop.
    from_unit : callable, optional
        Another map from the unit cube to the same prior, in which the posterior is straighter.

    Returns
    -------
    Posterior
        Its `converged` is false if the precision was not reached within the calls allowed.

    Raises
    ------
    InputError
        If no model that the priors allow is possible.
    """
    target = _Target(ln_likelihood, from_unit or (lambda unit: from_unit_cube(priors, unit)))
    for report in _stages(target, len(priors), precision, np.random.default_rng(seed)):
        if not report.partial.converged:
            on_progress(report)
    return report.partial
