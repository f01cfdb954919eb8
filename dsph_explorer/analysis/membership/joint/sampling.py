"""The joint model's sampler: Laplace's approximation, then adaptive multiple importance sampling.

The general engine starts from the prior, and needs tens of thousands of likelihoods. Here a good start is known, and
no likelihood is thrown away (Cornuet et al. 2012), so a few thousand do. Points are in the space where each prior is a
standard normal, as columns.
"""

from collections.abc import Callable, Iterator

import numpy as np

from dsph_explorer.inference.posterior import Posterior, effective_size, ln_sum_exp, resample
from dsph_explorer.inference.proposals import Mixture
from dsph_explorer.kernels import mixtures as kernels
from dsph_explorer.units import Array

MOST_NEWTON_STEPS = 8
# These effective samples put a median within about 0.03σ, or where samples are cheap and posteriors skewed 0.02σ.
# Half of the fewer will do when the samples run out.
EFFECTIVE_SAMPLES, CHEAP_EFFECTIVE_SAMPLES, MOST_SAMPLES = 1200, 3000, 14_000
# The first round is small, since it is the draft that follows a slider.
FIRST_ROUND, LATER_ROUNDS = 256, (512, 2048)
# A proposal is its fit a little widened, and a wider copy for the tails: their shares, and factors on the width.
SHARES, WIDENINGS = np.array([0.85, 0.15]), np.array([1.05, 1.5])
MOST_COMPONENTS = 5

# Takes points of shape (parameters, samples). Gives the named parameters, their ln L, and ln of any Jacobian.
Evaluate = Callable[[Array], tuple[dict[str, Array], Array, Array]]


def laplace(evaluate: Evaluate, centre: Array, widths: Array) -> tuple[Array, Array]:
    """The posterior's mode and covariance, by Newton's method on differences about one standard deviation wide.

    Parameters
    ----------
    evaluate : callable
    centre, widths : ndarray, shape (parameters,)
        A first guess at the mode, and at the standard deviations.
    """
    size, factor = len(centre), np.diag(widths)
    first, second = np.triu_indices(size, 1)
    offsets = np.hstack([np.eye(size), (np.eye(size)[:, first] + np.eye(size)[:, second]) / 2])

    def ln_posterior(points: Array) -> Array:
        _, ln_likelihood, ln_jacobian = evaluate(points)
        return ln_likelihood + ln_jacobian - 0.5 * (points**2).sum(axis=0)

    for _ in range(MOST_NEWTON_STEPS):
        # Wide differences see the posterior's bulk, but on a curved ridge they fall off it: then they are narrowed.
        for reach in (1, 1 / 4, 1 / 16):
            values = ln_posterior(
                centre[:, None] + reach * factor @ np.hstack([offsets, -offsets, np.zeros((size, 1))])
            )
            forward, backward = (values[:-1].reshape(2, -1) - values[-1]) / reach**2
            if np.abs(forward + backward).max() * reach**2 < 4:
                break
        # Along an offset u the second difference is uᵀHu, which for u = (a + b) / 2 holds the cross term.
        bend = -(forward + backward)
        curvature = np.diag(bend[:size])
        curvature[first, second] = curvature[second, first] = 2 * bend[size:] - (bend[first] + bend[second]) / 2
        # No direction may widen more than twofold in a step, even where the surface is flat. On a saddle, go uphill.
        strengths, directions = np.linalg.eigh(curvature)
        change = directions / np.sqrt(np.maximum(np.abs(strengths), 0.25))
        step = change.T @ (forward - backward)[:size] * reach / 2
        factor = factor @ change
        move = factor @ step
        tries = centre[:, None] + move[:, None] / max(np.abs(move).max(), 1) * np.array([0, 0.1, 0.3, 0.6, 1])
        centre = tries[:, np.argmax(ln_posterior(tries))]
        if step @ step < 0.5 and strengths.max() < 4:
            break
    variances, directions = np.linalg.eigh(factor @ factor.T)
    return centre, (directions * np.clip(variances, 1e-12, 1)) @ directions.T  # never wider than the prior


def _refitted(points: Array, ln_weights: Array, rng: np.random.Generator) -> Mixture:
    """A proposal fitted to weighted points. The heaviest are cut down, until enough are left to fit a covariance."""
    size = len(points)
    for ceiling in np.sort(ln_weights)[::-1][[0, size // 2, size, 2 * size, 4 * size, 8 * size]]:
        weights = np.exp(np.minimum(ln_weights - ceiling, 0))
        if (count := effective_size(weights)) >= 8 * size:
            break
    picks, repeats = np.unique(resample(weights / weights.sum(), 1024), return_counts=True)
    picked, weight = np.ascontiguousarray(points[:, picks]), repeats * (min(count, len(picks)) / 1024)
    seeds = rng.choice(len(picks), int(np.clip(count / (12 * size), 1, MOST_COMPONENTS)), replace=False)
    shares, means, factors = kernels.fit(picked, weight, seeds, 0.1 * picked.var(axis=1) + 1e-14, 1.0, 8)
    return Mixture(
        np.outer(SHARES, shares / shares.sum()).ravel(),
        np.vstack([means, means]),
        np.vstack([widening * factors for widening in WIDENINGS]),
    )


def sample(evaluate: Evaluate, first: Mixture, seed: int, is_cheap: bool) -> Iterator[Posterior]:
    """Ever better posteriors, from a `first` proposal. The last says whether it has converged."""
    wanted = CHEAP_EFFECTIVE_SAMPLES if is_cheap else EFFECTIVE_SAMPLES
    rng, proposals = np.random.default_rng(seed), list[tuple[int, Mixture]]()
    points, samples = np.empty((first.means.shape[1], 0)), dict[str, Array]()
    ln_likelihood, ln_target, ln_drawn = np.empty((3, 0))
    proposal, count = first, FIRST_ROUND

    def ln_density(at: Array, drawn: int, mixture: Mixture) -> Array:
        return kernels.ln_density(at, drawn * mixture.weights, mixture.means, mixture.factors)

    while True:
        new = proposal.draw(rng, 1, count).normal
        named, new_ln_likelihood, ln_jacobian = evaluate(new)
        # Each point is weighed against the sum of all the proposals, as if it could have come from any of them.
        if proposals:
            ln_drawn = np.logaddexp(ln_drawn, ln_density(points, count, proposal))
        proposals.append((count, proposal))
        ln_drawn = np.append(ln_drawn, ln_sum_exp(np.array([ln_density(new, *each) for each in proposals])))
        points, ln_likelihood = np.hstack([points, new]), np.append(ln_likelihood, new_ln_likelihood)
        ln_target = np.append(ln_target, new_ln_likelihood + ln_jacobian - 0.5 * (new**2).sum(axis=0))
        samples = {name: np.append(samples.get(name, []), values) for name, values in named.items()}
        ln_weights = ln_target - ln_drawn
        size = effective_size(np.exp(ln_weights - ln_weights.max()))
        is_last = len(ln_weights) >= MOST_SAMPLES
        converged = size >= (EFFECTIVE_SAMPLES / 2 if is_last else wanted)
        yield Posterior(samples, ln_weights, ln_likelihood, float(ln_sum_exp(ln_weights)), 2 / np.sqrt(size), converged)
        if converged or is_last:
            return
        # The draft is too small to learn from, unless it shows that the first proposal is poor.
        if len(proposals) > 1 or size < FIRST_ROUND / 4:
            proposal = _refitted(points, ln_weights, rng)
        count = int(np.clip(min(len(ln_weights), 2.5 * (wanted - size)), *LATER_ROUNDS))
