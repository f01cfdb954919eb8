"""A measured figure with its limits, which may be only an upper limit."""

from dataclasses import asdict, dataclass

import numpy as np

from dsph_explorer.inference.posterior import ONE_SIGMA
from dsph_explorer.units import Array
from dsph_explorer.wording import scientific_text

LIMIT_LEVEL = 0.95
# A spread is resolved if ln L falls by this much on the way to zero, which is two standard deviations.
RESOLVING_DROP = 2.0


@dataclass(frozen=True)
class Estimate:
    """Formats as "3.10 (2.00 to 4.30)", or as "< 2.00" if it is only a limit.

    Attributes
    ----------
    low, value, high : float
        The central value between its 68% limits. For an upper limit `low` is 0.
    limit : float
        The 95% upper limit.
    is_limit : bool
        Whether the data allow zero, so that only `limit` should be quoted.
    """

    low: float
    value: float
    high: float
    limit: float
    is_limit: bool = False

    @classmethod
    def of_samples(cls, values: Array, weights: Array, is_limit: bool = False) -> "Estimate":
        """The median and quantiles of weighted samples, both of shape (samples,)."""
        order = np.argsort(values)
        below = (np.cumsum(weights[order]) - weights[order] / 2) / weights.sum()
        levels = [(1 - ONE_SIGMA) / 2, 0.5, (1 + ONE_SIGMA) / 2, LIMIT_LEVEL]
        low, value, high, limit = map(float, np.interp(levels, below, values[order]))
        return cls(0.0 if is_limit else low, value, high, limit, is_limit)

    @classmethod
    def normal(cls, value: float, error: float) -> "Estimate":
        """A value with a Gaussian error."""
        return cls(float(value - error), float(value), float(value + error), float(value + 1.645 * error))

    def __format__(self, spec: str) -> str:
        spec = spec or ".3g"
        if self.is_limit:
            return f"< {self.limit:{spec}}"
        return f"{self.value:{spec}} ({self.low:{spec}} to {self.high:{spec}})"

    def scientific(self, unit: str = "") -> str:
        """The same words with a power of ten, and the unit after it."""
        if self.is_limit:
            return "< " + scientific_text(self.limit, unit=unit)
        return scientific_text(self.value, (self.low, self.high), unit)

    def to_dict(self) -> dict[str, float | bool | None]:
        """For export. A limit has no central value, so that nobody can take it for a measurement."""
        return asdict(self) | (dict.fromkeys(("low", "value", "high")) if self.is_limit else {})
