"""nautilus, the independent and general sampler. No other module imports it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dsph_explorer.inference.engine import LnLikelihood
from dsph_explorer.inference.posterior import Posterior
from dsph_explorer.inference.priors import Prior, from_unit_cube
from dsph_explorer.progress import OnProgress, Progress, ignore_progress

# Often enough for a progress bar, and for a cancelled run to stop promptly.
CALLS_PER_SLICE = 1000


def sample_nested(
    ln_likelihood: LnLikelihood,
    priors: Mapping[str, Prior],
    seed: int = 0,
    on_progress: OnProgress = ignore_progress,
    n_eff: int = 10_000,
    discard_exploration: bool = False,
    f_live: float = 0.01,
    **sampler_options: Any,
) -> Posterior:
    """Run nautilus, at its own defaults unless told otherwise.

    It runs in slices of likelihood calls, which gives progress and a way to stop without changing the answer.

    Parameters
    ----------
    ln_likelihood, priors, seed, on_progress
        As for `sample_posterior`, but the reports hold no draft.
    n_eff : int
        The effective sample size at which it stops.
    discard_exploration : bool
        Leave out the points that shaped its bounds. That costs more calls, and removes a small bias from ln Z.
    f_live : float
        It explores until the live points hold less than this share of the evidence.
    **sampler_options
        Arguments of `nautilus.Sampler`, such as `n_live`.

    Returns
    -------
    Posterior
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
    while not sampler.run(
        f_live=f_live, n_eff=n_eff, n_like_max=sampler.n_like + CALLS_PER_SLICE, discard_exploration=discard_exploration
    ):
        stage = "sampling" if sampler.explored else "exploring"
        fraction = min(sampler.n_eff / n_eff, 1.0) if sampler.explored else None
        on_progress(Progress(f"nautilus is {stage}: {sampler.n_like:,} likelihood calls", fraction))
    unit, ln_weights, ln_l = sampler.posterior()
    error = float(2 / np.sqrt(sampler.n_eff))
    return Posterior(from_unit_cube(priors, unit.T), ln_weights, ln_l, float(sampler.log_z), error, converged=True)
