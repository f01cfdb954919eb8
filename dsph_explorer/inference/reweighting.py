"""Drafts of a posterior whose priors have moved, from the samples that are already there."""

from collections.abc import Mapping

import numpy as np

from dsph_explorer.inference.engine import LnLikelihood
from dsph_explorer.inference.posterior import Posterior, effective_size, ln_sum_exp
from dsph_explorer.inference.priors import Prior, Uniform

# With fewer effective samples a band is too ragged to show.
FEWEST_SAMPLES = 20
# About 8 ms of likelihoods.
STRETCHED_SAMPLES = 1000


def reweight(posterior: Posterior, old: Mapping[str, Prior], new: Mapping[str, Prior]) -> Posterior | None:
    """A draft of the posterior under other priors, at no cost in likelihoods.

    It is exact where the new priors lie within the old, but has no samples where they reach further. So it is never
    marked as converged.

    Parameters
    ----------
    posterior : Posterior
        Sampled under the priors `old`.
    old, new : mapping of str to Prior

    Returns
    -------
    Posterior or None
        None if the parameters differ, or fewer than 20 effective samples are left.
    """
    if old.keys() != new.keys():
        return None
    ln_weights = posterior.ln_weights.copy()
    with np.errstate(all="ignore"):
        for name, values in posterior.samples.items():
            if name in old and old[name] != new[name]:
                ln_weights += new[name].ln_density(values) - old[name].ln_density(values)
    ln_weights[~np.isfinite(ln_weights)] = -np.inf
    if not np.isfinite(ln_weights.max()) or effective_size(np.exp(ln_weights - ln_weights.max())) < FEWEST_SAMPLES:
        return None
    ln_evidence = posterior.ln_evidence + float(ln_sum_exp(ln_weights) - ln_sum_exp(posterior.ln_weights))
    return Posterior(posterior.samples, ln_weights, posterior.ln_likelihood, ln_evidence, np.inf, converged=False)


def carry_over(
    posterior: Posterior,
    old: Mapping[str, Prior],
    new: Mapping[str, Prior],
    ln_likelihood: LnLikelihood,
    is_same_likelihood: bool = True,
) -> Posterior | None:
    """A draft of the posterior under other priors, for at most 1,000 likelihood calls.

    Narrower priors only reweight the samples. Where one reaches further than before, the samples are stretched to the
    same quantiles of the new prior, and weighted by how their likelihood changes.

    Parameters
    ----------
    posterior : Posterior
        Sampled under the priors `old`.
    old, new : mapping of str to Prior
    ln_likelihood : callable
        As for `sample_posterior`.
    is_same_likelihood : bool
        False if the data have changed a little too, so that every sample must be weighed again.

    Returns
    -------
    Posterior or None
        None if the parameters differ, or too few samples bear on the new priors.
    """
    if old.keys() != new.keys():
        return None
    widened = [name for name in old if _reaches_beyond(new[name], old[name])]
    if widened or not is_same_likelihood:
        picks = posterior.draw(STRETCHED_SAMPLES)
        samples = {name: values[picks] for name, values in posterior.samples.items()}
        samples |= {name: new[name].from_unit(old[name].to_unit(samples[name])) for name in widened}
        ln_l = np.nan_to_num(ln_likelihood(samples), nan=-np.inf)
        ln_weights = ln_l - posterior.ln_likelihood[picks]
        ln_evidence = posterior.ln_evidence + float(ln_sum_exp(ln_weights) - np.log(len(picks)))
        stretched = Posterior(samples, ln_weights, ln_l, ln_evidence, np.inf, converged=False)
        if draft := reweight(stretched, {**old, **{name: new[name] for name in widened}}, new):
            return draft
    # A parameter that the data hold tightly does not follow its prior's limits, so its samples are best left alone.
    return reweight(posterior, old, new) if is_same_likelihood else None


def _reaches_beyond(new: Prior, old: Prior) -> bool:
    if isinstance(new, Uniform) and isinstance(old, Uniform):
        return new.low < old.low or new.high > old.high
    return False
