"""nautilus, the independent and general sampler. No other module imports it."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from dsph_explorer.inference.posterior import Posterior
from dsph_explorer.inference.priors import Prior, from_unit_cube
from dsph_explorer.progress import OnProgress, Progress, ignore_progress
from dsph_explorer.units import Array

# Takes one array a parameter, by name, and gives one ln L a sample.
LnLikelihood = Callable[[dict[str, Array]], Array]

CALLS_PER_SLICE = 1000


def sample_nested(
    ln_likelihood: LnLikelihood,
    priors: Mapping[str, Prior],
    seed: int = 0,
    on_progress: OnProgress = ignore_progress,
    n_eff: int = 10_000,
    **sampler_options: Any,
) -> Posterior:
    """Run nautilus at its defaults, or with `sampler_options` such as `n_live`.

    It runs in slices of likelihood calls, which gives progress and a way to stop without changing the answer.
    """
    from nautilus import Sampler

    sampler = Sampler(
        lambda unit: unit,
        lambda unit: ln_likelihood(from_unit_cube(priors, unit.T)),
        n_dim=len(priors),
        vectorized=True,
        pass_dict=False,
        seed=seed,
        **sampler_options,
    )
    while not sampler.run(n_eff=n_eff, n_like_max=sampler.n_like + CALLS_PER_SLICE, discard_exploration=True):
        stage = "sampling" if sampler.explored else "exploring"
        fraction = min(sampler.n_eff / n_eff, 1.0) if sampler.explored else None
        on_progress(Progress(f"nautilus is {stage}: {sampler.n_like:,} likelihood calls", fraction))
    unit, ln_weights, ln_l = sampler.posterior()
    error = float(2 / np.sqrt(sampler.n_eff))
    return Posterior(from_unit_cube(priors, unit.T), ln_weights, ln_l, float(sampler.log_z), error, converged=True)
