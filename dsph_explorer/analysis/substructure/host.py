"""The primary population: the galaxy that is there whether or not it holds an object.

In the paper it is one Gaussian. The realistic one has, at star i,

    mean velocity  v₀ + Σ g_k φ_k(i)     φ: x and y in rms radii, and the same levelling off as 1 / √(¼ + R²)
    dispersion     σ₀ exp Σ s_k ψ_k(i)   ψ: three polynomials in asinh(2R / R_median), and cos 2θ
    tails          t₀ + t₁ ψ₁(i)         see `kernels.discs.line_profile`
    wings' share   exp(w₀ + w₁ ψ₁(i))    very broad, for close binaries and unbound stars

and beside it the joint model's foreground. The functions have zero mean over the members, so
that v₀ and σ₀ keep their meaning.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import beta, ndtr

from dsph_explorer.analysis.substructure.recipe import NullPriors
from dsph_explorer.analysis.substructure.search import PRIMARY_PARAMETERS, SearchPriors
from dsph_explorer.analysis.substructure.stars import SearchStars
from dsph_explorer.analysis.threads import in_threads
from dsph_explorer.gaussian import ln_normal
from dsph_explorer.inference.priors import Normal, Prior, to_normal
from dsph_explorer.kernels import discs, rings
from dsph_explorer.kernels.elementary import POINTS, Floats
from dsph_explorer.units import Array, Indices

Samples = Mapping[str, Array]

TRANSVERSE_PARAMETERS = ("v_east_kms", "v_north_kms")
FLOW_PARAMETERS = ("gradient_major_kms", "gradient_minor_kms", "turnover_major_kms", "turnover_minor_kms")
SPREAD_PARAMETERS = ("ln_sigma_linear", "ln_sigma_quadratic", "ln_sigma_cubic", "ln_sigma_quadrupole")
TAIL_PARAMETERS, WING_PARAMETERS = ("tails", "tails_trend"), ("ln_wings", "wings_trend")
# Far wider than the Milky Way allows, as in the paper, so that rotation can show itself as a gradient.
TRANSVERSE_PRIOR = Normal(2000.0)
# The wings are Student's t, with these degrees of freedom and this scale in units of the members' rms. Close binaries
# and tidal debris reach about as far, and its slow fall leaves no velocity impossible.
WING_FREEDOM, WING_SCALE = 4, 2.2
# Stars times blocks, for about 2 ms of work.
STARS_PER_PIECE = 20_000

_KERNEL_ROWS = {
    **dict(zip(WING_PARAMETERS, (discs.LN_WINGS, discs.WINGS_TREND), strict=True)),
    **dict(zip(TAIL_PARAMETERS, (discs.TAILS, discs.TAILS_TREND), strict=True)),
    **{name: discs.FLOW_BY + k for k, name in enumerate(FLOW_PARAMETERS)},
    **{name: discs.FLOW_BY + k for k, name in enumerate(TRANSVERSE_PARAMETERS)},
    **{name: discs.SPREAD_BY + k for k, name in enumerate(SPREAD_PARAMETERS)},
}


@dataclass(frozen=True)
class MostlySmall(Normal):
    """A prior about zero with long tails: sigma × sinh(k z) / k, for a standard normal z.

    Most dwarfs have next to no velocity gradient, and a few have one as large as their dispersion. A Gaussian wide
    enough for those would let the null explain a real object off the centre at no cost.
    """

    # k. 68% of the prior lies within 1.3 sigma, 95% within 4.6 and 99% within 10.
    STRETCH = 1.25

    def from_normal(self, normal: Array) -> Array:
        """The values at these z."""
        return self.sigma / self.STRETCH * np.sinh(self.STRETCH * normal)

    def _to_normal(self, values: Array) -> Array:
        return np.arcsinh(self.STRETCH * values / self.sigma) / self.STRETCH

    def from_unit(self, unit: Array) -> Array:
        """The values below which the shares `unit` of the prior lie."""
        return self.from_normal(to_normal(unit))

    def to_unit(self, values: Array) -> Array:
        """The inverse of `from_unit`."""
        return ndtr(self._to_normal(values))

    def ln_density(self, values: Array) -> Array:
        """The logarithm of the prior's density."""
        return ln_normal(self._to_normal(values), 0, 1) - np.log(np.hypot(self.sigma, self.STRETCH * values))


def _from_normal(prior: Prior, normal: Array) -> Array:
    if isinstance(prior, MostlySmall):
        return prior.from_normal(normal)
    return prior.mean + prior.sigma * normal if isinstance(prior, Normal) else prior.from_unit(ndtr(normal))


class LocalKinematics(NamedTuple):
    """The primary at each searched star: mean velocity, the flow's part in it, dispersion, tails and wings' share."""

    mean_kms: Array
    flow_kms: Array
    sigma_kms: Array
    tails: Array
    wings: Array

    def density_per_kms(self, v_kms: Array, err_kms: Array) -> Array:
        """N_p without its wings, at velocities and errors that broadcast against the stars."""
        side_weight, apart, middle, side = discs.line_profile(self.tails)
        offset, variance, noise = v_kms - self.mean_kms, self.sigma_kms**2, err_kms**2
        apart, middle, side = np.sqrt(apart * variance), middle * variance + noise, side * variance + noise
        sides = np.exp(-0.5 * (offset - apart) ** 2 / side) + np.exp(-0.5 * (offset + apart) ** 2 / side)
        core = (1 - 2 * side_weight) * np.exp(-0.5 * offset**2 / middle) / np.sqrt(middle)
        return (1 - self.wings) * (core + side_weight * sides / np.sqrt(side)) / np.sqrt(2 * np.pi)


class Likelihoods(NamedTuple):
    """ln(L / L0) and ln L0 of each sample, and the mean membership of shape (objects, stars)."""

    ln_ratio: Array
    ln_null: Array
    membership: Array


def in_blocks(rows: Array | Floats) -> Floats:
    """From shape (..., samples) to the kernels' (blocks, ..., POINTS). The last sample fills the last block."""
    if spare := -rows.shape[-1] % POINTS:
        rows = np.concatenate([rows, rows[..., -1:].repeat(spare, axis=-1)], axis=-1, dtype=np.float32)
    split = rows.reshape(*rows.shape[:-1], rows.shape[-1] // POINTS, POINTS)
    return np.ascontiguousarray(split.transpose(rows.ndim - 1, *range(rows.ndim - 1), rows.ndim), np.float32)


def _flow_functions(stars: SearchStars) -> Array:
    """φ, of shape (4, stars). The last two are what no linear gradient can take from a rotation curve."""
    members, place = stars.is_member, np.stack([stars.x_pc, stars.y_pc])
    place /= np.sqrt(max((place[:, members] ** 2).sum(axis=0).mean(), 1e-18))
    levelling, linear = place * np.sqrt(1.25 / (0.25 + (place**2).sum(axis=0))), np.vstack([place, np.ones(len(stars))])
    return np.vstack([place, levelling - np.linalg.lstsq(linear[:, members].T, levelling[:, members].T)[0].T @ linear])


def _spread_functions(stars: SearchStars) -> Array:
    """ψ, of shape (4, stars), orthonormal over the members."""
    # Not the search's frame, which may be a paper's: among many stars, a profile about the wrong centre leaves a spot.
    catalog, members = stars.catalog, stars.is_member
    frame = replace(stars.frame, galaxy=catalog.galaxy)
    x_pc, y_pc = frame.positions_pc(catalog.ra_deg[stars.rows], catalog.dec_deg[stars.rows])
    radius = frame.elliptical_radius_pc(x_pc, y_pc)
    radius = radius / max(np.median(radius[members]), 1e-9)
    # Linear in R at the centre and logarithmic beyond half the median, as dispersion profiles are.
    stretched = np.arcsinh(2 * np.minimum(radius, radius[members].max()))
    angle = np.arctan2(y_pc / (1 - frame.galaxy.ellipticity), x_pc)
    raw = np.stack([stretched**0, stretched, stretched**2, stretched**3, np.cos(2 * angle) * radius / (1 + radius)])
    # The Cholesky factor of their overlaps is Gram-Schmidt. The ridge drops what the positions cannot tell apart.
    overlaps = raw[:, members] @ raw[:, members].T / members.sum() + 1e-6 * np.eye(len(raw))
    return np.linalg.solve(np.linalg.cholesky(overlaps), raw)[1:]


@dataclass(frozen=True, eq=False)
class Host:
    """The primary's model on one set of stars. Make it with `Host.of`.

    Attributes
    ----------
    stars : SearchStars
    v_kms, err_kms : ndarray, shape (stars,)
        The stars' own, or a mock's.
    limits : SearchPriors
        Holds the priors on the primary's velocity and dispersion.
    priors : dict
        Of the primary's parameters, velocity and dispersion first.
    flow, spread : ndarray, shape (4, stars)
        φ and ψ.
    origin_kms, rms_kms : float
        The real members' mean and rms. Kernels work in single precision, so they take velocities from that mean.
    order : ndarray of int
        The stars in the order that the kernels need.
    surface_density : ndarray, shape (stars,)
        The share of the primary's stars per square parsec.
    """

    stars: SearchStars
    v_kms: Array
    err_kms: Array
    limits: SearchPriors
    priors: dict[str, Prior]
    flow: Array
    spread: Array
    origin_kms: float
    rms_kms: float
    order: Indices
    surface_density: Array

    @classmethod
    def of(cls, stars: SearchStars, limits: SearchPriors, departures: NullPriors | None, perspective: bool) -> "Host":
        """Set up the primary.

        Parameters
        ----------
        stars : SearchStars
        limits : SearchPriors
            Gives the priors on its velocity and dispersion.
        departures : NullPriors or None
            None makes it one Gaussian.
        perspective : bool
            Make the flow a free transverse motion: exactly linear, with the paper's wide prior.
        """
        members, (flow, spread) = stars.is_member, np.zeros((2, discs.TERMS, len(stars)))
        origin_kms, rms_kms = float(stars.v_kms[members].mean()), float(stars.v_kms[members].std())
        priors: dict[str, Prior] = {name: limits[name] for name in PRIMARY_PARAMETERS}
        if perspective:
            flow[:2] = stars.offsets_rad
            priors |= dict.fromkeys(TRANSVERSE_PARAMETERS, TRANSVERSE_PRIOR)
        elif departures:
            flow, scales = _flow_functions(stars), 2 * [departures.gradient] + 2 * [departures.rotation]
            priors |= {name: MostlySmall(scale * rms_kms) for name, scale in zip(FLOW_PARAMETERS, scales, strict=True)}
        if departures:
            flow, spread = flow - flow[:, members].mean(axis=1, keepdims=True), _spread_functions(stars)
            widths = (*departures.profile, departures.quadrupole, departures.tails, departures.tails_trend)
            priors |= dict(zip((*SPREAD_PARAMETERS, *TAIL_PARAMETERS), map(Normal, widths), strict=True))
            priors["ln_wings"] = Normal(departures.ln_wings, np.log(departures.typical_wings))
            priors["wings_trend"] = Normal(departures.wings_trend)
        return cls(
            *(stars, stars.v_kms, stars.err_kms, limits, priors, flow, spread, origin_kms, rms_kms),
            *(rings.in_strips(stars.x_pc, stars.y_pc), stars.frame.primary_density(stars.x_pc, stars.y_pc)),
        )

    @property
    def is_gaussian(self) -> bool:
        """Whether this is the paper's primary."""
        return TAIL_PARAMETERS[0] not in self.priors

    def with_velocities(self, v_kms: Array, err_kms: Array) -> "Host":
        """The same model and positions, with a mock's velocities and errors."""
        return replace(self, v_kms=v_kms, err_kms=err_kms)

    @cached_property
    def foreground_per_kms(self) -> Array:
        """b: the foreground's density at each star's velocity, times its odds against the galaxy."""
        return self.stars.foreground.density_at(self.v_kms) if self.stars.foreground else np.zeros(len(self.stars))

    @cached_property
    def wing_per_kms(self) -> Array:
        """The wings' density at each star's velocity."""
        scale_kms = WING_SCALE * self.rms_kms
        base = 1 + ((self.v_kms - self.origin_kms) / scale_kms) ** 2 / WING_FREEDOM
        return base ** (-(WING_FREEDOM + 1) / 2) / (scale_kms * np.sqrt(WING_FREEDOM) * beta(0.5, WING_FREEDOM / 2))

    @cached_property
    def table(self) -> Floats:
        """The stars as the kernels take them."""
        measured = self.stars.x_pc, self.stars.y_pc, self.v_kms - self.origin_kms, self.err_kms**2
        rows = [*measured, self.surface_density, self.foreground_per_kms, self.wing_per_kms, *self.flow, *self.spread]
        return np.array(rows, np.float32).take(self.order, axis=1)

    def from_normal(self, normal: Array) -> dict[str, Array]:
        """Named parameters for points, of shape (parameters, samples), in the space where the prior is N(0, 1)."""
        return {name: _from_normal(prior, row) for (name, prior), row in zip(self.priors.items(), normal, strict=True)}

    def blocks(self, samples: Samples) -> Floats:
        """The primary's parameters as the kernels take them."""
        rows = np.zeros((discs.PRIMARY_ROWS, len(samples["v_primary_kms"])), np.float32)
        rows[discs.MEAN] = samples["v_primary_kms"] - self.origin_kms
        rows[discs.VARIANCE] = samples["sigma_primary_kms"] ** 2
        for name in self.priors.keys() - PRIMARY_PARAMETERS:
            rows[_KERNEL_ROWS[name]] = samples[name]
        return in_blocks(rows)

    def likelihoods(
        self,
        samples: Samples,
        objects: Array | None = None,
        shape: int = discs.TOP_HAT,
        weights: Array | None = None,
        between: Callable[[], None] = lambda: None,
    ) -> Likelihoods:
        """Evaluate `kernels.discs.likelihoods`, in pieces that threads share.

        Parameters
        ----------
        samples : mapping of ndarray
            The primary's parameters.
        objects : ndarray, shape (objects, 6, samples), optional
            The kernel's rows for each object. Without them only ln L0 is worked out.
        shape : int
            The kernel's code for their profile.
        weights : ndarray, optional
            Of the samples, if the mean membership is wanted.
        between : callable
            Called between pieces. It may raise, to stop.
        """
        count, primary = len(samples["v_primary_kms"]), self.blocks(samples)
        secondaries = in_blocks(np.empty((0, 6, count)) if objects is None else objects)
        padded = np.zeros((0 if weights is None else len(primary), POINTS), np.float32)
        if weights is not None:
            padded.ravel()[:count] = weights
        size, table, is_gaussian = max(1, STARS_PER_PIECE // len(self.stars)), self.table, self.is_gaussian
        parts = in_threads(
            lambda at: discs.likelihoods(table, primary[at], secondaries[at], padded[at], shape, is_gaussian),
            [slice(start, start + size) for start in range(0, len(primary), size)],
            between,
        )
        ln_ratio, ln_null, shares = zip(*parts, strict=True)
        membership = np.empty_like(shares[0])
        membership[:, self.order] = sum(shares)
        return Likelihoods(
            np.concatenate(ln_ratio).ravel()[:count], np.concatenate(ln_null).ravel()[:count], membership
        )

    def local(self, parameters: Mapping[str, float]) -> LocalKinematics:
        """The primary at each star, for one value of each parameter."""
        rows = np.zeros(discs.PRIMARY_ROWS)
        for name in self.priors.keys() - PRIMARY_PARAMETERS:
            rows[_KERNEL_ROWS[name]] = parameters[name]
        flow_kms = rows[discs.FLOW_BY : discs.FLOW_BY + discs.TERMS] @ self.flow
        sigma_kms = parameters["sigma_primary_kms"] * np.exp(rows[discs.SPREAD_BY :] @ self.spread)
        tails = rows[discs.TAILS] + rows[discs.TAILS_TREND] * self.spread[0]
        ln_wings = np.minimum(rows[discs.LN_WINGS] + rows[discs.WINGS_TREND] * self.spread[0], np.log(discs.MOST_WINGS))
        wings = np.exp(ln_wings) * (not self.is_gaussian)
        return LocalKinematics(parameters["v_primary_kms"] + flow_kms, flow_kms, sigma_kms, tails, wings)

    def member_probability(self, local: LocalKinematics) -> Array:
        """Each star's chance of belonging to the primary's core, and not to its wings or the foreground."""
        core = local.density_per_kms(self.v_kms, self.err_kms) + 1e-300
        return core / (core + local.wings * self.wing_per_kms + self.foreground_per_kms)

    def draw(self, local: LocalKinematics, rng: np.random.Generator) -> Array:
        """A velocity in km/s for each star, drawn from the primary and its errors, or from the foreground."""
        count, foreground = len(self.stars), self.stars.foreground
        normal, (for_side, for_wings, for_foreground) = rng.standard_normal(count), rng.random((3, count))
        side_weight, apart, middle, side = discs.line_profile(local.tails)
        sign = (for_side < side_weight).astype(float) - (for_side > 1 - side_weight)
        width_kms = np.sqrt(np.where(sign, side, middle) * local.sigma_kms**2 + self.err_kms**2)
        v_kms = local.mean_kms + sign * np.sqrt(apart) * local.sigma_kms + width_kms * normal
        in_wings = for_wings < local.wings
        v_kms[in_wings] = self.origin_kms + WING_SCALE * self.rms_kms * rng.standard_t(WING_FREEDOM, in_wings.sum())
        if foreground:
            is_foreground = for_foreground < foreground.odds / (1 + foreground.odds)
            v_kms[is_foreground] = foreground.draw(rng, is_foreground.sum())
        return v_kms
