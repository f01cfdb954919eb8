"""Weighted samples, whichever sampler drew them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dsph_explorer.units import Array, Indices

ONE_SIGMA = 0.682689492


class Interval(NamedTuple):
    """A central value between its limits."""

    low: float
    value: float
    high: float

    def __format__(self, spec: str) -> str:
        spec = spec or ".3g"
        return f"{self.value:{spec}} ({self.low:{spec}} to {self.high:{spec}})"


@dataclass(frozen=True, eq=False)
class Posterior:
    samples: dict[str, Array]
    ln_weights: Array
    ln_likelihood: Array
    ln_evidence: float
    ln_evidence_err: float
    converged: bool

    @cached_property
    def weights(self) -> Array:
        """They sum to one."""
        weights = np.exp(self.ln_weights - self.ln_weights.max())
        return weights / weights.sum()

    @property
    def effective_size(self) -> float:
        return float(1 / np.sum(self.weights**2))

    def _values(self, of: str | Array) -> Array:
        return self.samples[of] if isinstance(of, str) else of

    def mean(self, of: str | Array) -> float:
        """The mean of a named parameter, or of any array with one entry a sample."""
        return float(self.weights @ self._values(of))

    def quantile(self, of: str | Array, levels: ArrayLike) -> Array:
        return np.quantile(self._values(of), np.asarray(levels), weights=self.weights, method="inverted_cdf")

    def interval(self, of: str | Array, level: float = ONE_SIGMA) -> Interval:
        """The median and the equal-tailed credible interval."""
        return Interval(*map(float, self.quantile(of, [(1 - level) / 2, 0.5, (1 + level) / 2])))

    def draw(self, count: int) -> Indices:
        """Indices of `count` equal-weight samples, by systematic resampling."""
        return np.searchsorted(np.cumsum(self.weights), (np.arange(count) + 0.5) / count)
