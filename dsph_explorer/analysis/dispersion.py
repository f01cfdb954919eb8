"""The velocity dispersion against radius."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dsph_explorer.analysis.likelihood import LN_SIGMA_FINE
from dsph_explorer.analysis.membership.find import Membership
from dsph_explorer.data.published import SERRA_GALAXIES
from dsph_explorer.data.sky import to_tangent_plane
from dsph_explorer.errors import InputError, require_between
from dsph_explorer.summary import Summarised
from dsph_explorer.units import Array, Indices

PAPER_BIN_PC, PAPER_ERROR_KMS = 50.0, 0.75
MOST_BINS = 60


@dataclass(frozen=True, eq=False, repr=False)
class DispersionProfile(Summarised):
    """`low_kms` and `high_kms` are 68% limits. One that a bin's stars do not set is 0 or infinite."""

    label: str
    as_published: bool
    radius_pc: Array
    sigma_kms: Array
    low_kms: Array
    high_kms: Array
    count: Indices
    # Each bin's residual against ln σ, where its likelihood is not a Gaussian.
    _ln_sigma: Array | None = None
    _signed_root: Array | None = None

    def residuals(self, model_kms: Array) -> Array:
        """Data minus model in standard deviations, for models along the leading axes. χ² is their square sum."""
        if self._ln_sigma is None or self._signed_root is None:
            return (self.sigma_kms - model_kms) / (self.high_kms - self.sigma_kms)
        step = self._ln_sigma[1] - self._ln_sigma[0]
        position = (np.log(np.maximum(model_kms, 1e-30)) - self._ln_sigma[0]) / step
        node, bins = position.astype(np.intp).clip(0, len(self._ln_sigma) - 2), np.arange(len(self.radius_pc))
        lower, upper = self._signed_root[bins, node], self._signed_root[bins, node + 1]
        return -(lower + (position - node) * (upper - lower))

    def title(self) -> str:
        return f"Dispersion profile of {self.label}" + (", as published" if self.as_published else "")

    def summary(self) -> list[tuple[str, str]]:
        columns = zip(self.radius_pc, self.sigma_kms, self.low_kms, self.high_kms, self.count, strict=True)
        return [(f"{r:.0f} pc", f"{s:.2f} ({lo:.2f} to {hi:.2f}) km/s, {n} stars") for r, s, lo, hi, n in columns]

    def to_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("radius_pc", "sigma_kms", "low_kms", "high_kms", "count")}


def _published_profile(members: Membership, bins: int | None) -> DispersionProfile:
    """The rms in 50 pc bins about the systemic velocity, with the paper's centre and distance where it has them."""
    stars, paper = members.stars, SERRA_GALAXIES.get(members.stars.galaxy.key)
    radius = stars.radius_pc
    if paper:
        radius = 1000 * paper.distance_kpc * np.hypot(*to_tangent_plane(stars.ra_deg, stars.dec_deg, *paper.centre_deg))
    index = (radius[members.is_member] / PAPER_BIN_PC).astype(np.intp)
    count = np.bincount(index)
    squares = np.bincount(index, (stars.v_kms[members.is_member] - members.v_sys_kms) ** 2)
    used = np.flatnonzero(count[: paper.bins] >= 2 if paper and bins is None else count[:bins] >= 10)
    if len(used) == 0:
        raise InputError("No 50 pc bin holds enough members for the paper's recipe. Use the default profile.")
    rms, centres = np.sqrt(squares[used] / count[used]), (used + 0.5) * PAPER_BIN_PC
    return DispersionProfile(stars.label, True, centres, rms, rms - PAPER_ERROR_KMS, rms + PAPER_ERROR_KMS, count[used])


def dispersion_profile(
    members: Membership, as_published: bool = False, *, bins: int | None = None, bin_pc: float | None = None
) -> DispersionProfile:
    """σ in rings, by maximum likelihood with each star's error and the membership cut accounted for.

    By default the `bins` rings hold equal information, so they widen where the cut leaves little.
    `bin_pc` gives rings of one width instead. `as_published` gives the plain rms of Serra et al. in as many
    50 pc bins as they fitted, or in the first `bins` that hold ten stars.
    """
    if as_published:
        return _published_profile(members, bins)
    sample = members.sample
    outwards = np.argsort(sample.radius_pc)
    radius, information = sample.radius_pc[outwards], sample.information[outwards] + 1e-12
    if bin_pc is not None:
        require_between("bin_pc", bin_pc, radius[-1] / 1000)
        ring = (radius / bin_pc).astype(np.intp)
    else:
        bins = int(np.clip(np.sqrt(information.sum()) / 2, min(4, 1 + len(radius) // 6), 24)) if bins is None else bins
        require_between("bins", bins, 1, MOST_BINS)
        ring = (bins * (np.cumsum(information) - information / 2) / information.sum()).astype(np.intp)
    starts = np.flatnonzero(np.diff(ring, prepend=-1))
    signed_root = sample.signed_root(np.add.reduceat(sample.ln_likelihood[:, outwards], starts, axis=1).T)
    low, sigma, high = np.array([sample.interval(curve) for curve in signed_root]).T
    middle = np.add.reduceat(information * radius, starts) / np.add.reduceat(information, starts)
    count = np.rint(np.add.reduceat(sample.probability[outwards], starts)).astype(np.intp)
    ln_sigma = LN_SIGMA_FINE + np.log(sample.rms_kms)
    return DispersionProfile(members.stars.label, False, middle, sigma, low, high, count, ln_sigma, signed_root)
