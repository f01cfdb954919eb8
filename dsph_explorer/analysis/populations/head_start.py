"""A start for the Jeans fit's sampler, from what `fit_populations` has already found.

Write each parameter as z, in which its prior is a standard normal. The sampler is told instead that z follows a
Gaussian q about the known answer, and the likelihood is multiplied by prior / q. The posterior and the evidence are
then exactly what they were, and no star counts twice; but the first draft is already near the end.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.special import ndtr, ndtri

from dsph_explorer.analysis.mass.model_space import Samples
from dsph_explorer.analysis.populations.result import Populations
from dsph_explorer.inference.posterior import Posterior
from dsph_explorer.inference.priors import EDGE, Prior, from_unit_cube
from dsph_explorer.models.estimators import wolf_mass_msun
from dsph_explorer.models.tracers import Plummer
from dsph_explorer.units import Array

# q is this much wider than what is known, since the Jeans fit may move each parameter by about its error.
WIDENING = 1.5
# The flexible halo's mass starts within this factor of Wolf's estimate.
MASS, MASS_FACTOR = "halo.mass_msun", 1.4
# Among the samples, ln(prior / q).
LN_RATIO = "ln_prior_over_start"


class HeadStart:
    """The map from the sampler's unit cube to samples of q.

    Parameters
    ----------
    priors : mapping of str to Prior
        Of all the parameters of the Jeans fit.
    populations : Populations
    """

    def __init__(self, priors: Mapping[str, Prior], populations: Populations) -> None:
        self.priors, known = priors, populations.posterior
        # q in z: the standard normal, but for the parameters that are known.
        self.mean, self.root = np.zeros(len(priors)), np.eye(len(priors))
        places = [k for k, name in enumerate(priors) if name in known.samples]
        z = np.array([_as_normal(priors[name], known.samples[name]) for name in priors if name in known.samples])
        self.mean[places] = z @ known.weights
        self.root[np.ix_(places, places)] = WIDENING * np.linalg.cholesky(np.cov(z, aweights=known.weights))
        if MASS in priors:
            size_pc = Plummer(populations.members.stars.galaxy.half_light_pc).half_light_3d_pc
            likely_msun = wolf_mass_msun(populations.rings.rms_kms, size_pc) * MASS_FACTOR ** np.array([-1.0, 1.0])
            low, high = _as_normal(priors[MASS], likely_msun)
            if max(abs(low), abs(high)) < 3:  # else the user's prior is elsewhere, or already narrower
                place = list(priors).index(MASS)
                self.mean[place], self.root[place, place] = (low + high) / 2, (high - low) / 2

    def from_unit(self, unit: Array) -> dict[str, Array]:
        """Named samples of q, with `LN_RATIO`, from uniform points of shape (parameters, samples)."""
        standard = ndtri(unit)
        z = self.mean[:, None] + self.root @ standard
        ln_ratio = (standard**2 - z**2).sum(axis=0) / 2 + np.log(np.diag(self.root)).sum()
        return from_unit_cube(self.priors, ndtr(z).clip(EDGE, 1 - EDGE)) | {LN_RATIO: ln_ratio}


def without_head_start(posterior: Posterior) -> Posterior:
    """The same posterior, with the stars' own ln L and only the parameters as samples."""
    samples: Samples = posterior.samples
    parameters = {name: values for name, values in samples.items() if name != LN_RATIO}
    return replace(posterior, samples=parameters, ln_likelihood=posterior.ln_likelihood - samples[LN_RATIO])


def _as_normal(prior: Prior, values: Array) -> Array:
    return ndtri(np.clip(prior.to_unit(values), EDGE, 1 - EDGE))
