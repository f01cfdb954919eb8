"""The velocity dispersion against radius."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dsph_explorer.analysis.likelihood import LN_SIGMA_FINE
from dsph_explorer.analysis.membership.find import Membership
from dsph_explorer.data.recipes import Recipe, serra_recipe
from dsph_explorer.errors import InputError, require_between
from dsph_explorer.summary import Summarised
from dsph_explorer.units import Array, Indices

MOST_BINS = 60
# Where a recipe does not say how many rings it fits, it takes those that hold this many members.
FEWEST_IN_PLAIN_RING = 10


@dataclass(frozen=True, eq=False, repr=False)
class DispersionProfile(Summarised):
    """The members' dispersion in rings. Arrays have one entry a ring.

    Attributes
    ----------
    label : str
        Of the stars.
    as_published : bool
        Whether these are a paper's plain rms values.
    radius_pc, sigma_kms : ndarray
    low_kms, high_kms : ndarray
        68% limits. One that a ring's stars do not set is 0 or infinite.
    count : ndarray
        Of members.
    """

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
        """Data minus model, in standard deviations. χ² is their square sum.

        Parameters
        ----------
        model_kms : ndarray of shape (..., rings)
            The dispersions of one model or many, at `radius_pc`.

        Returns
        -------
        ndarray of the same shape
        """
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
        """The arrays, by name."""
        return {name: getattr(self, name) for name in ("radius_pc", "sigma_kms", "low_kms", "high_kms", "count")}


def recipe_profile(members: Membership, recipe: Recipe, bins: int | None = None) -> DispersionProfile:
    """The plain rms about the systemic velocity, in a paper's rings about its centre and at its distance.

    Parameters
    ----------
    members : Membership
    recipe : Recipe
    bins : int, optional
        Replaces the recipe's rings by those of the first `bins` that hold ten members.

    Returns
    -------
    DispersionProfile
        With the recipe's one error for every ring.
    """
    if bins is not None:
        _require_bins(bins)
    stars = members.stars
    ring = (recipe.radius_pc(stars)[members.is_member] / recipe.bin_pc).astype(np.intp)
    count = np.bincount(ring)
    squares = np.bincount(ring, (stars.v_kms[members.is_member] - members.v_sys_kms) ** 2)
    is_own_choice = recipe.bins is not None and bins is None
    used = np.flatnonzero(count[: recipe.bins] >= 2 if is_own_choice else count[:bins] >= FEWEST_IN_PLAIN_RING)
    if len(used) == 0:
        raise InputError(
            f"No {recipe.bin_pc:g} pc bin holds enough members for the paper's recipe. Use the default profile."
        )
    rms, error = np.sqrt(squares[used] / count[used]), recipe.sigma_err_kms
    centres = (used + 0.5) * recipe.bin_pc
    return DispersionProfile(stars.label, True, centres, rms, rms - error, rms + error, count[used])


def _require_bins(bins: int) -> None:
    require_between("bins", bins, 1, MOST_BINS)
    if not isinstance(bins, int | np.integer):
        raise InputError(f"bins must be a whole number, not {bins!r}.")


def dispersion_profile(
    members: Membership, as_published: bool = False, *, bins: int | None = None, bin_pc: float | None = None
) -> DispersionProfile:
    """σ in rings, by maximum likelihood with each star's error and the way that members were chosen accounted for.

    Parameters
    ----------
    members : Membership
    as_published : bool
        Give instead the plain rms of Serra et al., in as many 50 pc bins as they fitted.
    bins : int, optional
        The number of rings. They hold equal information, so they widen where a cut leaves little. By default it grows
        as the square root of the number of stars, up to 24.
    bin_pc : float, optional
        Rings of this width instead.

    Returns
    -------
    DispersionProfile
    """
    if not isinstance(members, Membership):
        raise InputError("A profile needs to know who is a member: pass it the result of find_members(stars).")
    if as_published:
        return recipe_profile(members, serra_recipe(members.stars.galaxy), bins)
    sample = members.sample
    outwards = np.argsort(sample.radius_pc)
    radius, information = sample.radius_pc[outwards], sample.information[outwards] + 1e-12
    if bin_pc is not None:
        require_between("bin_pc", bin_pc, radius[-1] / 1000)
        ring = (radius / bin_pc).astype(np.intp)
    else:
        bins = int(np.clip(np.sqrt(information.sum()) / 2, min(4, 1 + len(radius) // 6), 24)) if bins is None else bins
        _require_bins(bins)
        ring = (bins * (np.cumsum(information) - information / 2) / information.sum()).astype(np.intp)
    starts = np.flatnonzero(np.diff(ring, prepend=-1))
    signed_root = sample.signed_root(np.add.reduceat(sample.ln_likelihood[:, outwards], starts, axis=1).T)
    low, sigma, high = np.array([sample.interval(curve) for curve in signed_root]).T
    middle = np.add.reduceat(information * radius, starts) / np.add.reduceat(information, starts)
    count = np.rint(np.add.reduceat(sample.probability[outwards], starts)).astype(np.intp)
    ln_sigma = LN_SIGMA_FINE + np.log(sample.rms_kms)
    return DispersionProfile(members.stars.label, False, middle, sigma, low, high, count, ln_sigma, signed_root)
