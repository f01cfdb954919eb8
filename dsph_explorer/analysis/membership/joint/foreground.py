"""The velocities of the Milky Way's stars: a few Gaussians, each too broad to hide a dwarf in."""

from dataclasses import dataclass

import numpy as np

from dsph_explorer.gaussian import ln_normal
from dsph_explorer.units import Array

# The thin disc's vertical dispersion: no part of the Milky Way is colder along any line of sight.
COLDEST_KMS = 20.0
# What each Gaussian's width is drawn towards (halo, discs), by the fewest stars that can constrain so many.
TYPICAL_WIDTHS_KMS = {0: (100.0,), 16: (110.0, 35.0), 100: (120.0, 55.0, 25.0)}
# That pull is worth this many stars.
PRIOR_STARS = 3.0
# The scatter, from field to field, of a component's mean; and the scale of a Cauchy floor for failed measurements.
MEAN_SCATTER_KMS = FLOOR_WIDTH_KMS = 150.0
# A Gaussian at the galaxy's own velocity is this many of its σ wide, up to the thick disc's width. A narrower one
# would take a large dwarf's outskirts: a tenth of Fornax.
ON_TOP_SIGMAS, ON_TOP_MOST_KMS = 4.0, 50.0
# So many cold stars this close to the galaxy's velocity are seldom chance.
FEWEST_HOST_STARS, HOST_WITHIN_KMS = 50, 5.0
CELL_KMS = 4.0


@dataclass(frozen=True, eq=False)
class Foreground:
    """A mixture of Gaussians on a broad floor.

    Attributes
    ----------
    counts : ndarray, shape (components + 1,)
        The stars in each Gaussian, and last in the floor.
    mean_kms, width_kms : ndarray, shape (components,)
    centre_kms : float
        Of the floor.
    coldest_kms : float
        The least width allowed.
    """

    counts: Array
    mean_kms: Array
    width_kms: Array
    centre_kms: float
    coldest_kms: float

    @classmethod
    def first_guess(cls, v_kms: Array, weight: Array, coldest_kms: float) -> "Foreground":
        """A start for `refitted`, with as many Gaussians as stars of these weights can constrain."""
        widths = np.array(TYPICAL_WIDTHS_KMS[max(n for n in TYPICAL_WIDTHS_KMS if n <= weight.sum())])
        median = float(np.quantile(v_kms, 0.5, weights=weight + 1e-3, method="inverted_cdf"))
        counts = np.append(np.full(len(widths), weight.sum() / len(widths)), 0)
        return cls(counts, np.full(len(widths), median), widths, median, coldest_kms)

    def _terms(self, v_kms: Array, err_kms: Array | float) -> Array:
        shares = (self.counts + 0.5) / (self.counts + 0.5).sum()
        terms = np.empty((len(shares), len(v_kms)))
        terms[:-1] = np.exp(ln_normal(v_kms, self.mean_kms[:, None], self.width_kms[:, None] ** 2 + err_kms**2))
        terms[-1] = FLOOR_WIDTH_KMS / (np.pi * (FLOOR_WIDTH_KMS**2 + (v_kms - self.centre_kms) ** 2))
        return terms * shares[:, None]

    def density_per_kms(self, v_kms: Array, err_kms: Array | float = 0.0) -> Array:
        """The probability density at these measured velocities."""
        return self._terms(v_kms, err_kms).sum(axis=0)

    def refitted(
        self, v_kms: Array, weight: Array, steps: int, galaxy_kms: tuple[float, float] = (0.0, 0.0)
    ) -> "Foreground":
        """The foreground after some steps of expectation-maximisation.

        Parameters
        ----------
        v_kms, weight : ndarray, shape (stars,)
            The velocities, and each star's chance of being foreground.
        steps : int
        galaxy_kms : tuple of float
            The galaxy's velocity and σ. A Gaussian that lies on top of it is kept broad.
        """
        on_top_kms = min(ON_TOP_SIGMAS * galaxy_kms[1], ON_TOP_MOST_KMS)
        cell = np.rint((v_kms - v_kms.min()) / CELL_KMS).astype(np.intp)
        count = np.bincount(cell, weight + 1e-12)
        filled = np.flatnonzero(count)
        count, v = count[filled], v_kms.min() + CELL_KMS * filled
        typical = np.array(next(w for w in TYPICAL_WIDTHS_KMS.values() if len(w) == len(self.mean_kms)))
        fit = self
        for _ in range(steps):
            terms = fit._terms(v, 0.0)
            terms *= count / terms.sum(axis=0)
            counts, gaussians = terms.sum(axis=1), terms[:-1]
            pull = (fit.width_kms / MEAN_SCATTER_KMS) ** 2
            mean = (gaussians @ v + pull * fit.centre_kms) / (counts[:-1] + pull)
            squares = (gaussians * (v - mean[:, None]) ** 2).sum(axis=1) + PRIOR_STARS * typical**2
            least = np.maximum(on_top_kms - np.abs(mean - galaxy_kms[0]), self.coldest_kms)
            width = np.maximum(np.sqrt(squares / (counts[:-1] + PRIOR_STARS)), least)
            fit = Foreground(counts, mean, width, self.centre_kms, self.coldest_kms)
        return fit

    def hidden_host_stars(self, v_sys_kms: float) -> int:
        """The stars of any Gaussian that is as cold as allowed and centred on the galaxy: perhaps its hotter part."""
        is_host = (self.width_kms <= self.coldest_kms) & (np.abs(self.mean_kms - v_sys_kms) < HOST_WITHIN_KMS)
        count = round(self.counts[:-1][is_host].sum())
        return count if count >= FEWEST_HOST_STARS else 0

    @property
    def ln_occam(self) -> float:
        """ln of the share of the prior that the fit leaves, for each Gaussian's mean and width."""
        counts = self.counts[:-1]
        mean_gain, width_gain = counts * (MEAN_SCATTER_KMS / self.width_kms) ** 2, counts / PRIOR_STARS
        return float(-0.5 * (np.log1p(mean_gain) + np.log1p(width_gain)).sum())
