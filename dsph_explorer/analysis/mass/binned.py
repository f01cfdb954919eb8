"""χ² fits to a dispersion profile, with the joint error region of Serra et al. (section 3.1)."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import chdtri

from dsph_explorer.analysis.dispersion import DispersionProfile
from dsph_explorer.analysis.mass.model_space import ModelSpace
from dsph_explorer.analysis.mass.result import JeansFit
from dsph_explorer.analysis.membership.find import Membership
from dsph_explorer.errors import InputError, choose
from dsph_explorer.inference.least_squares import minimise
from dsph_explorer.inference.posterior import ONE_SIGMA, Interval
from dsph_explorer.inference.priors import from_unit_cube
from dsph_explorer.inference.proposals import SEQUENCE_STEPS
from dsph_explorer.models.gravity import Halo
from dsph_explorer.models.jeans import JeansModel
from dsph_explorer.units import Array, Indices

if TYPE_CHECKING:
    from dsph_explorer.analysis.mass.spec import JeansSpec

# χ² can have a second minimum, so the search starts from the best few of a quasi-random survey of the cube.
SURVEYED, STARTS = 96, 4
# Where each limit is sought, in units of its distance by linear theory.
RUNGS = np.array([0.35, 0.7, 1.0, 1.35, 2.0, 3.5, 8.0])


def joint_delta_chi2(parameters: int) -> float:
    """The rise in χ² that bounds a joint 68% region: 2.3 for two parameters, 3.5 for three."""
    return round(float(chdtri(parameters, 1 - ONE_SIGMA)), 1)


@dataclass(frozen=True, eq=False)
class ChiSquared:
    """χ² over the unit cube of a model space. Points in it have shape (count, parameters).

    Parameters
    ----------
    space : ModelSpace
    profile : DispersionProfile
    """

    space: ModelSpace
    profile: DispersionProfile

    def samples(self, unit: Array) -> dict[str, Array]:
        """The parameters at these points, by name."""
        return from_unit_cube(self.space.priors, unit.T)

    def residuals(self, unit: Array, _: Indices | None = None) -> Array:
        """Of shape (count, rings). The second argument is `minimise`'s numbering of its problems."""
        return self.profile.residuals(self.space.sigma_los(self.profile.radius_pc, self.samples(unit)))

    def lowest(self, start: Array, held_axes: list[int]) -> Array:
        """The least χ² at each start's values along `held_axes`."""
        is_free = ~np.isin(np.arange(start.shape[1]), held_axes)
        return (minimise(self.residuals, start, is_free, tolerance=2e-3)[1] ** 2).sum(axis=1)


@dataclass(frozen=True, eq=False, repr=False)
class BinnedFit(JeansFit):
    """The model with the least χ² against a dispersion profile.

    Attributes
    ----------
    model : JeansModel
    intervals : mapping of str to Interval
        Each fitted and derived quantity at the best fit, between its extremes in the region within `delta_chi2` of
        it. The priors' limits cut that region.
    profile : DispersionProfile
    chi2 : float
    delta_chi2 : float
        The rise that bounds the joint 68% region.
    """

    model: JeansModel
    intervals: Mapping[str, Interval]
    profile: DispersionProfile
    chi2: float
    delta_chi2: float
    _best_unit: Array

    @property
    def notes(self) -> tuple[str, ...]:
        """What a reader must know before quoting the numbers."""
        at_limit = [n for n, unit in zip(self.space.priors, self._best_unit, strict=True) if not 1e-3 < unit < 1 - 1e-3]
        return (*super().notes, *(f"{self.caption(name)} fits best at a limit of its prior." for name in at_limit))

    def _axis(self, name: str, count: int) -> tuple[int, Array]:
        """A parameter's place in the cube, and unit values that span its interval with room to spare."""
        name = self.space.full_name(name)
        prior = choose("fitted parameter", name, self.space.priors)
        unit = np.linspace(0, 1, 501)
        low, high = np.interp(self.intervals[name][::2], prior.from_unit(unit), unit)
        margin = 0.7 * (high - low) + 0.005
        return list(self.space.priors).index(name), np.linspace(max(low - margin, 0), min(high + margin, 1), count)

    def chi2_profile(self, name: str, count: int = 40) -> tuple[Array, Array]:
        """The least χ² when one parameter is held and the others are refitted (Serra et al. Figs 10 and 11).

        Parameters
        ----------
        name : str
            A fitted parameter's full or short name.
        count : int
            How many values to try. They span its interval, with room to spare.

        Returns
        -------
        values, chi2 : ndarray of shape (count,)
        """
        axis, unit = self._axis(name, count)
        start = np.tile(self._best_unit, (count, 1))
        start[:, axis] = unit
        return self.space.priors[name].from_unit(unit), ChiSquared(self.space, self.profile).lowest(start, [axis])

    def chi2_surface(self, x_name: str, y_name: str, count: int = 28) -> tuple[Array, Array, Array]:
        """The same as `chi2_profile`, with two parameters held.

        Returns
        -------
        x_values, y_values : ndarray of shape (count,)
        chi2 : ndarray of shape (count, count)
            With a row for each of `y_values`.
        """
        (x_axis, x), (y_axis, y) = self._axis(x_name, count), self._axis(y_name, count)
        start = np.tile(self._best_unit, (count * count, 1))
        start[:, x_axis], start[:, y_axis] = np.tile(x, count), y.repeat(count)
        chi2 = ChiSquared(self.space, self.profile).lowest(start, [x_axis, y_axis]).reshape(count, count)
        return self.space.priors[x_name].from_unit(x), self.space.priors[y_name].from_unit(y), chi2

    def title(self) -> str:
        recipe = "as published" if self.profile.as_published else "binned"
        return f"{self.space.gravity.label} fit to {self.members.stars.label}, {recipe}"

    def summary(self) -> list[tuple[str, str]]:
        chi2 = f"{self.chi2:.1f} for {len(self.profile.radius_pc)} bins; limits at Δχ² = {self.delta_chi2}"
        return [*super().summary(), ("χ²", chi2), *(("note", note) for note in self.notes)]

    def to_dict(self) -> dict[str, Any]:
        """Every figure, as plain values."""
        return super().to_dict() | {"chi2": self.chi2, "delta_chi2": self.delta_chi2, "profile": self.profile.to_dict()}


def _crossing(best: float, reached: Array, root: Array, limit: float, side: int) -> float:
    """Where √Δχ² last rises through `limit` on one side of the best value."""
    outwards = np.argsort(side * reached)
    reached, root = np.append(best, reached[outwards]), np.append(0, root[outwards])
    last = np.flatnonzero(root <= limit)[-1]
    found = float(np.interp(limit, root[last : last + 2], reached[last : last + 2]))
    return max(found, best) if side > 0 else min(found, best)


def _region_limits(
    chi2: ChiSquared, best: Array, least: float, jacobian: Array, rise: float, derived: list[Callable[[Array], Array]]
) -> Array:
    """(low, high) of each unit parameter, then of each derived quantity, over the region Δχ² <= `rise`.

    Parameters are held on a ladder of values while the rest are refitted. A derived quantity is drawn to its
    ladder by one more residual; wherever it settles is an exact point of its profile.
    """
    count = len(best)

    def quantities(unit: Array) -> Array:
        return np.column_stack([unit, *(function(unit) for function in derived)])

    # Near the minimum Δχ² = δᵀ J Jᵀ δ. With C = (J Jᵀ)⁻¹, a quantity of gradient g then reaches √(rise gᵀ C g) from its
    # best value, in the direction C g. The ladders are laid out, and their searches started, by that linear theory.
    nudge = np.where(best > 0.5, -1e-5, 1e-5)
    centre, *nudged = quantities(np.vstack([best, best + np.diag(nudge)]))
    gradient = (np.array(nudged) - centre) / nudge[:, None]
    # The added curvature keeps a direction that the data leave free about as long as the cube.
    covariance = np.linalg.inv(jacobian @ jacobian.T + 10 * rise * np.eye(count))
    spread = np.sqrt(np.einsum("dq,de,eq->q", gradient, covariance, gradient)) + 1e-12
    # One least-squares problem for each quantity, side and rung.
    which = np.arange(len(centre)).repeat(2 * len(RUNGS))
    offset = np.tile(np.concatenate([-RUNGS, RUNGS]), len(centre)) * np.sqrt(rise) * spread[which]
    is_held = which[:, None] == np.arange(count)
    target = np.where(which < count, (centre[which] + offset).clip(0, 1), centre[which] + offset)
    direction = (covariance @ gradient / spread**2).T[which]
    start = np.where(is_held, target[:, None], (best + direction * (target - centre[which])[:, None]).clip(0, 1))
    # Firm enough to hold a derived quantity near its rung, and loose enough to leave the problem well conditioned.
    pull = np.where(which < count, 0, 3 / spread[which])

    def residuals(unit: Array, problem: Indices) -> Array:
        miss = quantities(unit)[np.arange(len(unit)), which[problem]] - target[problem]
        return np.column_stack([chi2.residuals(unit), pull[problem] * miss])

    found, value, _ = minimise(residuals, start, ~is_held, tolerance=0.02, most_steps=16)
    root = np.sqrt(np.maximum((value[:, :-1] ** 2).sum(axis=1) - least, 0))
    reached, limits = quantities(found), np.empty((len(centre), 2))
    for q in range(len(centre)):
        for column, side in enumerate((-1, 1)):
            # Any point inside the region bears witness, whichever ladder it came from.
            on_ladder = (which == q) & (side * (reached[:, q] - centre[q]) > 0)
            witnesses = side * reached[root**2 <= rise, q]
            crossing = _crossing(centre[q], reached[on_ladder, q], root[on_ladder], np.sqrt(rise), side)
            limits[q, column] = side * witnesses.max(initial=side * crossing)
    return limits


def fit_binned(spec: "JeansSpec", members: Membership, space: ModelSpace, profile: DispersionProfile) -> BinnedFit:
    """Find the least χ², and the joint error region. `JeansSpec.run` calls this.

    Parameters
    ----------
    spec : JeansSpec
    members : Membership
    space : ModelSpace
        The spec's models.
    profile : DispersionProfile
        The members', in the spec's rings.

    Returns
    -------
    BinnedFit
    """
    count = len(space.priors)
    if len(profile.radius_pc) < count:
        raise InputError(
            f"Too few bins ({len(profile.radius_pc)}) to fix {count} parameters. Fit star by star instead."
        )
    chi2 = ChiSquared(space, profile)
    survey = (0.5 + np.arange(SURVEYED)[:, None] * SEQUENCE_STEPS[:count]) % 1
    starts = survey[np.argsort((chi2.residuals(survey) ** 2).sum(axis=1))[:STARTS]]
    found, value, jacobian = minimise(chi2.residuals, starts, np.array(True), tolerance=1e-8, most_steps=100)
    winner = np.argmin((value**2).sum(axis=1))
    best, least, rise = found[winner], float((value[winner] ** 2).sum()), joint_delta_chi2(count)

    derived = {"m300_msun": space.m300, "half_light_mass_msun": space.half_light_mass}
    logarithms = [lambda unit, f=f: np.log(f(chi2.samples(unit)) + 1e-30) for f in derived.values()]
    limits = _region_limits(chi2, best, least, jacobian[winner], rise, logarithms)  # type: ignore[arg-type]
    ends = chi2.samples(np.stack([limits[:count, 0], best, limits[:count, 1]]))
    intervals = {name: Interval(*values.tolist()) for name, values in ends.items()}
    for (name, function), (low, high) in zip(derived.items(), np.exp(limits[count:]).tolist(), strict=True):
        intervals[name] = Interval(low, float(function(ends)[1]), high)
    if isinstance(space.gravity, Halo) and space.luminosity_lsun:
        half_light = np.array(intervals["half_light_mass_msun"])
        intervals["dynamical_mass_to_light"] = Interval(*(2 * half_light / space.luminosity_lsun).tolist())
    model = space.model({name: intervals[name].value for name in space.priors})
    return BinnedFit(spec, members, space, model, space.named(intervals), profile, least, rise, best)
