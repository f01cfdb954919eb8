"""Weighted samples, whichever sampler drew them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dsph_explorer.units import Array, Indices

# The share of a Gaussian within one standard deviation.
ONE_SIGMA = 0.682689492


def effective_size(weights: Array) -> float:
    """How many equal-weight samples these weights are worth (Kish's formula)."""
    return float(weights.sum() ** 2 / (weights**2).sum())


def resample(weights: Array, count: int) -> Indices:
    """Indices of `count` equal-weight samples, by systematic resampling of weights that sum to one."""
    return np.searchsorted(np.cumsum(weights), (np.arange(count) + 0.5) / count)


def ln_sum_exp(values: Array) -> Array:
    """Over the first axis. SciPy's logsumexp spends longer on its checks than these small arrays take."""
    top = values.max(axis=0)
    return top + np.log(np.exp(np.maximum(values - top, -700)).sum(axis=0))


class Interval(NamedTuple):
    """A central value between its limits."""

    low: float
    value: float
    high: float

    def __format__(self, spec: str) -> str:
        spec = spec or ".3g"
        return f"{self.value:{spec}} ({self.low:{spec}} to {self.high:{spec}})"


class Weighted:
    """Samples with `ln_weights`, which need not be normalised."""

    ln_weights: Array

    @cached_property
    def weights(self) -> Array:
        """The weights, which sum to one."""
        weights = np.exp(self.ln_weights - self.ln_weights.max())
        return weights / weights.sum()

    @cached_property
    def effective_size(self) -> float:
        """How many equal-weight samples these are worth."""
        return effective_size(self.weights)


@dataclass(frozen=True, eq=False)
class Posterior(Weighted):
    """Weighted samples of named parameters, with the evidence.

    Attributes
    ----------
    samples : dict of str to ndarray, each of shape (samples,)
    ln_weights, ln_likelihood : ndarray, shape (samples,)
        The weights are not normalised.
    ln_evidence, ln_evidence_err : float
        ln Z, and a 95% bound on its error.
    converged : bool
        False for a draft, and for a run that ended short of its goal.
    """

    samples: dict[str, Array]
    ln_weights: Array
    ln_likelihood: Array
    ln_evidence: float
    ln_evidence_err: float
    converged: bool

    def _values(self, of: str | Array) -> Array:
        return self.samples[of] if isinstance(of, str) else of

    def mean(self, of: str | Array) -> float:
        """The mean of a named parameter, or of any array with one entry a sample."""
        return float((self.weights * np.where(self.weights > 0, self._values(of), 0)).sum())

    def quantile(self, of: str | Array, levels: ArrayLike) -> Array:
        """Quantiles at `levels` from 0 to 1, of a named parameter or an array with one entry a sample."""
        return np.quantile(self._values(of), np.asarray(levels), weights=self.weights, method="inverted_cdf")

    def interval(self, of: str | Array, level: float = ONE_SIGMA) -> Interval:
        """The median and the equal-tailed credible interval."""
        return Interval(*map(float, self.quantile(of, [(1 - level) / 2, 0.5, (1 + level) / 2])))

    def draw(self, count: int) -> Indices:
        """Indices of `count` equal-weight samples."""
        return resample(self.weights, count)


def evidence_in_words(ln_bayes: float) -> str:
    """The scale of Trotta (2008), as Pace et al. use it."""
    return ("inconclusive", "weak", "moderate", "strong")[int(np.searchsorted([1, 2.5, 5], ln_bayes))]
