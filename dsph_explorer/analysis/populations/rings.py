"""The likelihood of any two populations, with the stars sorted into rings.

Given a star's place, its velocity u and metallicity z have the density

    L = Σ_k w_k V(u; σ_k, κ_k) [(1 - ε) N(z; μ_k, s_k² + c² error²) + ε wild(z)] + b.

Here w_k is population k's share of the members at that place, and V is the velocity distribution of every other fit,
with the star's errors and binary motion in it. c rescales the errors of the metallicities, and a share ε of them are
wild: without those, bad measurements would pass for a population. b is the joint model's foreground at u and z, per
member. Conditioning on the place lets the survey's targeting drop out. w, σ, κ and μ are taken as constant across each
of up to 32 rings.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dsph_explorer.analysis.mass.shapes import KURTOSIS_NODES, kurtosis_index
from dsph_explorer.analysis.mass.table import star_ln_likelihoods
from dsph_explorer.analysis.mass.velocities import Velocities
from dsph_explorer.analysis.membership.result import Membership
from dsph_explorer.analysis.populations.metallicity import Metallicities
from dsph_explorer.data import sky
from dsph_explorer.data.catalog import Catalog
from dsph_explorer.errors import InputError
from dsph_explorer.kernels.populations import LANES, mixture
from dsph_explorer.units import Array, Indices

MOST_RINGS = 32
# ln(σ / rms). The nodes are 7% apart, so linear interpolation between them adds only 0.01 to the kurtosis.
LN_SIGMA_NODES = np.linspace(np.log(0.13), np.log(3.5), 48)
# A star that is less likely than this to be a member changes no ln L by more than about as much.
LEAST_PROBABILITY = 1e-4
# The table takes 3 kB a star.
MOST_STARS = 50_000
# Wild metallicities follow Student's t with two degrees of freedom and this scale, in units of the members' rms.
WILD_WIDTH = 1.5
# Keeps every star's L within single precision, whatever the model.
LEAST_DENSITY = 1e-25
# A batch of models stays in the processor's cache.
MODELS_PER_BATCH = 256


class TwoPopulations(NamedTuple):
    """A batch of models. Each attribute broadcasts to (2 populations, models, rings), the metal-rich first.

    Attributes
    ----------
    share : ndarray
        Of the members in each ring. The two add up to 1.
    ln_sigma_kms, kurtosis : ndarray
    mean, spread : ndarray
        Of the metallicity, from `Metallicities.centre` and in units of `Metallicities.scale`.
    errors : ndarray, shape (2, models)
        c and ε of the equation above.
    """

    share: Array
    ln_sigma_kms: Array
    kurtosis: Array
    mean: Array
    spread: Array
    errors: Array


def elliptical_radius_pc(stars: Catalog) -> Array:
    """The radius of the circle that has the area of the isophote through each star."""
    major, minor = sky.to_major_axis(*stars.offsets_pc, stars.galaxy.position_angle_deg)
    root = np.sqrt(1 - stars.galaxy.ellipticity)
    return np.hypot(major * root, minor / root)


@dataclass(frozen=True, eq=False)
class Rings:
    """The possible members, from the centre outwards. Make one with `Rings.of`.

    Attributes
    ----------
    rows : ndarray of int, shape (stars,)
        In the catalogue.
    radius_pc, members : ndarray, shape (rings,)
        Each ring's mean elliptical radius, and the number of members expected in it.
    rms_kms : float
        The unit of `LN_SIGMA_NODES`.
    velocity, stars : ndarray
        As `kernels.populations.mixture` takes them. The last ring is filled up with stars whose L is 1.
    """

    rows: Indices
    radius_pc: Array
    members: Array
    rms_kms: float
    velocity: np.ndarray
    stars: np.ndarray

    @classmethod
    def of(cls, members: Membership, metallicities: Metallicities) -> "Rings":
        """Tabulate the stars of a joint model's `members`."""
        sample, joint = members.sample, members.joint
        assert joint
        radius_pc = elliptical_radius_pc(members.stars)[sample.rows]
        kept = np.flatnonzero(sample.probability > LEAST_PROBABILITY)
        if len(kept) > MOST_STARS:
            raise InputError(f"Populations take up to {MOST_STARS:,} possible members, not {len(kept):,}. Select some.")
        kept = kept[np.argsort(radius_pc[kept], kind="stable")]
        rows, probability = sample.rows[kept], sample.probability[kept]
        width = LANES * -(-len(kept) // (LANES * MOST_RINGS))
        ring = np.arange(len(kept)) // width
        expected = np.bincount(ring, probability).astype(float)

        # A metallicity's density is in units of 1 / scale. One that was not measured has density 1 in every term.
        is_measured = np.isfinite(metallicities.values[rows])
        metal = np.nan_to_num((metallicities.values[rows] - metallicities.centre) / metallicities.scale).clip(-1e3, 1e3)
        variance = np.where(is_measured, (metallicities.errors[rows] / metallicities.scale) ** 2, 1)
        wild = (2 + (metal / WILD_WIDTH) ** 2) ** -1.5 / WILD_WIDTH
        foreground = np.where(is_measured, joint.foreground_metallicity[rows] * metallicities.scale, 1)
        interlopers = foreground * sample.foreground_per_kms[kept] / joint.odds_without("metallicity")[rows]

        # One ring at a time, so that the work stays in the processor's cache.
        velocity = np.zeros((len(expected), len(LN_SIGMA_NODES), KURTOSIS_NODES, width), np.float32)
        alone = replace(Velocities.of(sample), interlopers_per_kms=np.zeros(len(sample.rows)))
        for index, first in enumerate(range(0, len(kept), width)):
            here = slice(first, first + width)
            some = Velocities(**{name: column[..., kept[here]] for name, column in vars(alone).items()})
            density = np.exp(star_ln_likelihoods(some, members.sigma_kms * np.exp(LN_SIGMA_NODES)))
            # Any factor on a star's L cancels between models. This one keeps L within single precision's range.
            typical = density.max(axis=(1, 2)) + interlopers[here]
            interlopers[here] /= typical
            velocity[index, ..., : len(density)] = density.transpose(1, 2, 0) / typical.astype(np.float32)

        stars = np.ones((5, len(expected) * width), np.float32)
        stars[:, : len(kept)] = metal, variance, is_measured, wild, interlopers + LEAST_DENSITY
        mean_pc = np.maximum(np.bincount(ring, probability * radius_pc[kept]) / expected, 1e-3)
        return cls(rows, mean_pc, expected, members.sigma_kms, velocity, stars.reshape(5, len(expected), width))

    @property
    def ring_of_star(self) -> Indices:
        """The ring that holds each of `rows`."""
        return np.arange(len(self.rows)) // self.stars.shape[-1]

    def thinned(self, width: int) -> "Rings":
        """The same rings with only `width` stars each, a multiple of `LANES`, for a rough `ln_likelihood` alone."""
        kept = np.linspace(0, self.stars.shape[-1] - 1, width).astype(np.intp)
        return replace(self, velocity=self.velocity.take(kept, axis=-1), stars=self.stars.take(kept, axis=-1))

    def _run(self, models: TwoPopulations, chances: np.ndarray) -> Array:
        step, last = LN_SIGMA_NODES[1] - LN_SIGMA_NODES[0], len(LN_SIGMA_NODES) - 1
        position = (models.ln_sigma_kms - np.log(self.rms_kms) - LN_SIGMA_NODES[0]) / step
        held = np.fmin(np.fmax(position, 0), last)
        kurtosis_at = np.minimum(kurtosis_index(models.kurtosis), KURTOSIS_NODES - 1)
        columns = np.broadcast_arrays(models.share, held, kurtosis_at, models.mean, models.spread**2)
        errors, ln_likelihood = models.errors ** np.array([[2], [1]]), []
        for first in range(0, held.shape[1], MODELS_PER_BATCH):
            batch = slice(first, first + MODELS_PER_BATCH)
            packed = np.array([column[:, batch] for column in columns], np.float32)
            ln_likelihood.append(
                mixture(self.velocity, self.stars, packed, errors[:, batch].astype(np.float32), chances)
            )
        # Past the table's ends ln L goes on falling, so that a sampler is led back.
        return np.concatenate(ln_likelihood) - (np.abs(position - held) * models.share).sum(axis=(0, 2))

    def ln_likelihood(self, models: TwoPopulations) -> Array:
        """Of shape (models,), up to a constant that is the same for all models of these stars."""
        return self._run(models, np.empty((0, 0, 0), np.float32))

    def chances(self, models: TwoPopulations) -> Array:
        """Each star's chance of being in each population, averaged over the models: shape (2, stars)."""
        sums = np.zeros((2, *self.stars.shape[1:]), np.float32)
        count = len(self._run(models, sums))
        return sums.reshape(2, -1)[:, : len(self.rows)].astype(float) / count

    def gaussian_ln_likelihood(self, weights: Array) -> Array:
        """ln L of one Gaussian dispersion at each of `LN_SIGMA_NODES`, for each row of `weights` on the stars."""
        return weights @ self._gaussian_ln_densities

    @cached_property
    def _gaussian_ln_densities(self) -> Array:
        column, rest = divmod(float(kurtosis_index(np.array(3.0))), 1)
        density = (1 - rest) * self.velocity[:, :, int(column)] + rest * self.velocity[:, :, int(column) + 1]
        by_star = density.transpose(0, 2, 1).reshape(-1, len(LN_SIGMA_NODES))[: len(self.rows)]
        return np.log(np.maximum(by_star, 1e-30), dtype=float)
