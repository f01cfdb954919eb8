"""The kurtosis of the members' velocities against radius."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dsph_explorer.analysis.mass.shapes import KURTOSES
from dsph_explorer.analysis.mass.table import ShapeTable
from dsph_explorer.analysis.mass.velocities import line_of_sight
from dsph_explorer.analysis.membership.find import Membership
from dsph_explorer.errors import InputError, require_between
from dsph_explorer.identity import Spec
from dsph_explorer.inference.posterior import ONE_SIGMA
from dsph_explorer.progress import OnProgress, ignore_progress
from dsph_explorer.summary import Summarised
from dsph_explorer.units import Array, Indices

# The kurtosis of N Gaussian velocities scatters by √(24 / N): 0.3 for these, against the 0.5 that parts models.
MEMBERS_PER_RING, MOST_RINGS = 250, 8
# Each ring's likelihood is summed over these multiples of the sample's rms, and these kurtoses.
SIGMA_RATIOS = np.exp(np.sinh(np.linspace(-2.4, 1.6, 121)) / 3)
KURTOSIS_GRID = np.interp(np.linspace(0, len(KURTOSES) - 1, 31), np.arange(len(KURTOSES)), KURTOSES)


@dataclass(frozen=True, eq=False, repr=False)
class KurtosisProfile(Summarised):
    """⟨v⁴⟩ / σ⁴ of the members' true velocities in rings. Arrays have one entry a ring.

    Attributes
    ----------
    label : str
        Of the stars.
    radius_pc : ndarray
        The median of each ring's members.
    kurtosis, low, high : ndarray
        The median and 68% limits, under a prior from 2 to 5.9 that is flat in ln(κ - 1.7). Where the stars say
        nothing they are the prior's: 2.8, from 2.2 to 4.5.
    count : ndarray
        Of members.
    """

    label: str
    radius_pc: Array
    kurtosis: Array
    low: Array
    high: Array
    count: Indices

    def title(self) -> str:
        return f"Kurtosis profile of {self.label}"

    def summary(self) -> list[tuple[str, str]]:
        columns = zip(self.radius_pc, self.kurtosis, self.low, self.high, self.count, strict=True)
        return [(f"{r:.0f} pc", f"{k:.2f} ({low:.2f} to {high:.2f}), {n} stars") for r, k, low, high, n in columns]

    def to_dict(self) -> dict[str, Any]:
        """The arrays, by name."""
        return {name: getattr(self, name) for name in ("radius_pc", "kurtosis", "low", "high", "count")}


@dataclass(frozen=True)
class KurtosisSpec(Spec[Membership, KurtosisProfile]):
    """The choices of `kurtosis_profile`, which describes them."""

    bins: int | None = None

    def run(self, data: Membership, on_progress: OnProgress = ignore_progress) -> KurtosisProfile:
        """Measure the members' kurtosis. It is quick, and reports no progress."""
        sample = data.sample
        probability, outwards = sample.probability, np.argsort(sample.radius_pc)
        bins = self.bins
        if bins is None:
            bins = int(np.clip(round(probability.sum() / MEMBERS_PER_RING), 1, MOST_RINGS))
        require_between("bins", bins, 1, max(probability.sum() // 10, 1))
        ring = np.empty(len(outwards), dtype=int)
        ring[outwards] = np.minimum(bins * np.cumsum(probability[outwards]) / probability.sum(), int(bins) - 1)
        is_in_ring = ring == np.arange(int(bins))[:, None]
        table = ShapeTable.build(line_of_sight(data, 1), 1.0 * is_in_ring, sample.rms_kms)

        sigma_kms, kurtosis = (
            axis.reshape(-1, 1) for axis in np.meshgrid(sample.rms_kms * SIGMA_RATIOS, KURTOSIS_GRID)
        )
        rows = []
        for index, is_inside in enumerate(is_in_ring):
            ln_likelihood = table.node(index)(sigma_kms, kurtosis).reshape(len(KURTOSIS_GRID), -1)
            density = np.exp(ln_likelihood - ln_likelihood.max()) @ np.gradient(np.log(SIGMA_RATIOS))
            below = np.append(0, np.cumsum(density[1:] + density[:-1]))
            limits = np.interp([0.5, (1 - ONE_SIGMA) / 2, (1 + ONE_SIGMA) / 2], below / below[-1], KURTOSIS_GRID)
            middle_pc = np.quantile(
                sample.radius_pc[is_inside], 0.5, weights=probability[is_inside], method="inverted_cdf"
            )
            rows.append((middle_pc, *limits))
        radius_pc, median, low, high = np.transpose(rows)
        count = np.rint(is_in_ring @ probability).astype(np.intp)
        return KurtosisProfile(data.stars.label, radius_pc, median, low, high, count)


def kurtosis_profile(members: Membership, *, bins: int | None = None) -> KurtosisProfile:
    """The kurtosis in rings of equal numbers, from the same likelihood as the star-by-star fits.

    So errors, binaries, the foreground and any cut are allowed for. Each ring's σ is integrated out.

    Parameters
    ----------
    members : Membership
    bins : int, optional
        By default one for every 250 members, up to 8.

    Returns
    -------
    KurtosisProfile
    """
    if not isinstance(members, Membership):
        raise InputError("A profile needs to know who is a member: pass it the result of find_members(stars).")
    return KurtosisSpec(bins).run(members)
