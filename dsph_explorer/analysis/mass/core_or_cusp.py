"""The evidence for a core against a cusp, from one fit in which the inner slope is free."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from dsph_explorer.inference.posterior import Posterior, evidence_in_words
from dsph_explorer.inference.priors import Prior

INNER_SLOPE = "halo.inner_slope"
# Inner slopes γ within 0.3 of a flat centre, and of the cusp of NFW.
CORE, CUSP = (-0.3, 0.3), (0.7, 1.3)
# A range that holds fewer effective samples than this gives only a bound on the Bayes factor.
FEWEST_SAMPLES = 5


@dataclass(frozen=True)
class CoreOrCusp:
    """The Bayes factor of a core (inner slope γ from -0.3 to 0.3) over a cusp (0.7 to 1.3).

    Attributes
    ----------
    ln_bayes : float
        Positive for a core.
    is_bound : bool
        Whether the loser has too few samples to be measured, so that the evidence is at least this strong.
    """

    ln_bayes: float
    is_bound: bool = False

    @property
    def verdict(self) -> str:
        """In words, such as "weak evidence for a cusp"."""
        strength = evidence_in_words(abs(self.ln_bayes))
        return "undecided" if strength == "inconclusive" else f"{strength} evidence for a {self._winner}"

    @property
    def _winner(self) -> str:
        return "core" if self.ln_bayes > 0 else "cusp"

    @property
    def ln_bayes_text(self) -> str:
        """The number, after > or < if it is a bound."""
        return ("> " if self.ln_bayes > 0 else "< ") * self.is_bound + f"{self.ln_bayes:z.1f}"

    def __str__(self) -> str:
        return f"{self.verdict} (ln B for a core {self.ln_bayes_text})"


def core_or_cusp(posterior: Posterior, priors: Mapping[str, Prior]) -> CoreOrCusp | None:
    """The ratio of the two ranges' posterior odds to their prior odds, which is their Bayes factor.

    Parameters
    ----------
    posterior : Posterior
    priors : mapping of str to Prior
        Those that it was sampled under.

    Returns
    -------
    CoreOrCusp or None
        None if the inner slope was not fitted, if its prior leaves out either range, or if the stars reject both.
    """
    if INNER_SLOPE not in priors:
        return None
    slope, least = posterior.samples[INNER_SLOPE], FEWEST_SAMPLES / posterior.effective_size
    with np.errstate(invalid="ignore"):  # a prior in the logarithm has no quantile below 0
        before = np.ptp(np.nan_to_num(priors[INNER_SLOPE].to_unit(np.array([CORE, CUSP]))).clip(0, 1), axis=1)
    after = np.array([posterior.weights[(slope > low) & (slope < high)].sum() for low, high in (CORE, CUSP)])
    if before.min() < 1e-3 or after.max() < least:
        return None
    core, cusp = np.log(np.maximum(after, least) / before)
    return CoreOrCusp(float(core - cusp), bool(after.min() < least))
