"""Plain estimates from stars that have been shared out between two populations: σ in rings, and a hard cut."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline

from dsph_explorer.analysis.membership.result import Membership
from dsph_explorer.analysis.populations import mixtures
from dsph_explorer.analysis.populations.metallicity import Metallicities
from dsph_explorer.analysis.populations.rings import LN_SIGMA_NODES, Rings, elliptical_radius_pc
from dsph_explorer.errors import InputError, require_between
from dsph_explorer.inference.posterior import ONE_SIGMA, Interval, resample
from dsph_explorer.summary import Summarised
from dsph_explorer.units import Array

FEWEST_A_SIDE = 10
# 60 stars give σ to 9%, and more than six points a population crowd a plot.
STARS_PER_BIN, MOST_BINS = 60, 6
DRAWS = 1000
_LN_SIGMA_FINE = np.linspace(LN_SIGMA_NODES[0], LN_SIGMA_NODES[-1], 1000)
_ONE_SIGMA_LEVELS = np.array([(1 - ONE_SIGMA) / 2, 0.5, (1 + ONE_SIGMA) / 2])


class SigmaProfile(NamedTuple):
    """A dispersion in bins of elliptical radius, between its 68% limits. Each attribute has shape (bins,)."""

    radius_pc: Array
    low_kms: Array
    sigma_kms: Array
    high_kms: Array


def _sigma_quantiles_kms(rings: Rings, weights: Array, levels: Array) -> Array:
    """Of a Gaussian dispersion under a prior that is flat in ln σ: shape (rows of `weights`, levels)."""
    ln_likelihood = CubicSpline(LN_SIGMA_NODES, rings.gaussian_ln_likelihood(weights), axis=1)(_LN_SIGMA_FINE)
    density = np.exp(ln_likelihood - ln_likelihood.max(axis=1, keepdims=True))
    below = (np.cumsum(density, axis=1) - density / 2) / density.sum(axis=1, keepdims=True)
    return rings.rms_kms * np.exp([np.interp(levels, row, _LN_SIGMA_FINE) for row in below])


def sigma_profile(members: Membership, rings: Rings, chances: Array) -> SigmaProfile:
    """The dispersion of stars that are weighted by `chances`, one a catalogue row, in bins of equal weight."""
    weight, radius_pc = chances[rings.rows], elliptical_radius_pc(members.stars)[rings.rows]
    n_bins = int(np.clip(weight.sum() // STARS_PER_BIN, 1, MOST_BINS))
    which = ((np.cumsum(weight) - weight / 2) / weight.sum() * n_bins).astype(int).clip(max=n_bins - 1)
    weights = weight * (which == np.arange(n_bins)[:, None])
    low, middle, high = _sigma_quantiles_kms(rings, weights, _ONE_SIGMA_LEVELS).T
    return SigmaProfile(weights @ radius_pc / weights.sum(axis=1), low, middle, high)


@dataclass(frozen=True, eq=False, repr=False)
class HardCut(Summarised):
    """The members on either side of one metallicity. Each pair holds the metal-rich side first.

    Errors blur stars across the cut, and the populations overlap, so the two sides differ less than the populations do.

    Attributes
    ----------
    label : str
        The catalogue's.
    metallicity : float
    weights : ndarray, shape (2, catalogue stars)
        A star's membership probability on its own side, and 0 on the other.
    half_light_pc, sigma_kms, mass_msun : pair of Interval
        As in `StellarPopulation`, but without the error of the galaxy's size.
    slope : Interval
        Γ. Its limits are huge where the two sides are about as large.
    """

    label: str
    metallicity: float
    weights: Array
    half_light_pc: tuple[Interval, ...]
    sigma_kms: tuple[Interval, ...]
    mass_msun: tuple[Interval, ...]
    slope: Interval

    def title(self) -> str:
        """The heading of the summary."""
        return f"{self.label}, cut at a metallicity of {self.metallicity:.3g}"

    def summary(self) -> list[tuple[str, str]]:
        """Rows of (quantity, value)."""
        sides = zip(("above", "below"), self.weights.sum(axis=1), self.half_light_pc, self.sigma_kms, strict=True)
        rows = [(name, f"{n:.0f} members, R = {size:.0f} pc, σ = {sigma:.1f} km/s") for name, n, size, sigma in sides]
        return [*rows, ("slope Γ", f"{self.slope:.2f}")]

    def to_dict(self) -> dict[str, Any]:
        """The figures, for JSON."""
        pairs = {
            name: [side._asdict() for side in getattr(self, name)]
            for name in ("half_light_pc", "sigma_kms", "mass_msun")
        }
        return {"metallicity": self.metallicity, "slope": self.slope._asdict(), **pairs}


def hard_cut(members: Membership, rings: Rings, metallicities: Metallicities, cut: float) -> HardCut:
    """Split the members at the metallicity `cut`. `Populations.hard_cut` is the way to call this."""
    require_between("The metallicity of the cut", cut, -1e9, 1e9)
    weights = members.probability * np.stack([metallicities.values > cut, metallicities.values <= cut])
    if weights.sum(axis=1).min() < FEWEST_A_SIDE:
        side = "above" if weights[0].sum() < FEWEST_A_SIDE else "below"
        raise InputError(
            f"Fewer than {FEWEST_A_SIDE} members lie {side} {cut:.3g}. Cut nearer to {metallicities.centre:.3g}."
        )
    rng, size_pc, ordered = np.random.default_rng(0), members.stars.galaxy.half_light_pc, weights[:, rings.rows]
    sigma_kms = rng.permuted(_sigma_quantiles_kms(rings, ordered, (np.arange(DRAWS) + 0.5) / DRAWS), axis=1)

    # The sizes follow from how the two sides' counts change with radius, as in the mixture: the radii of the observed
    # stars alone would measure the survey. The grid is searched twice, the second time round the first one's peak.
    counts = np.stack([np.bincount(rings.ring_of_star, side) for side in ordered])
    box = np.array([[0.005, 0.995], [0.1, 1.5]])
    for _ in range(2):
        share, ratio = (axis.ravel() for axis in np.meshgrid(*np.linspace(box[:, 0], box[:, 1], 40, axis=1)))
        sizes = mixtures.half_light_radii(share, ratio)
        local = mixtures.local_shares(share, sizes, rings.radius_pc / size_pc)
        ln_likelihood = np.einsum("kgr,kr->g", np.log(local), counts)
        near, step = np.stack([share, ratio])[:, ln_likelihood > ln_likelihood.max() - 10], np.diff(box)[:, 0] / 39
        box = np.stack([near.min(axis=1) - step, near.max(axis=1) + step], axis=1).clip(box[:, :1], box[:, 1:])
    chance = np.exp(ln_likelihood - ln_likelihood.max())
    sizes_pc = size_pc * sizes[:, resample(chance / chance.sum(), DRAWS)]

    def intervals(draws: Array) -> tuple[Interval, ...]:
        return tuple(Interval(*row) for row in np.quantile(draws, _ONE_SIGMA_LEVELS, axis=1).T.tolist())

    mass_msun = mixtures.masses_msun(sizes_pc, sigma_kms)
    (slope,) = intervals(mixtures.mass_slope(sizes_pc, sigma_kms)[None])
    return HardCut(
        members.stars.label, cut, weights, intervals(sizes_pc), intervals(sigma_kms), intervals(mass_msun), slope
    )
