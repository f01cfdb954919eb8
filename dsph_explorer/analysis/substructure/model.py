"""The likelihood of Pace et al. (eqs 4 to 8): a King primary and any number of secondary objects."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dsph_explorer.analysis.substructure.null import TRANSVERSE_PRIOR, NullFit, fit_null
from dsph_explorer.analysis.substructure.search import PARAMETER_CAPTIONS, SearchPriors, SearchStars
from dsph_explorer.data.planting import SHAPES
from dsph_explorer.gaussian import ln_normal
from dsph_explorer.inference.posterior import ln_sum_exp
from dsph_explorer.inference.priors import EDGE, Prior
from dsph_explorer.units import Array, Indices

PRIMARY_PARAMETERS = tuple(PARAMETER_CAPTIONS)[:2]
OBJECT_PARAMETERS = tuple(PARAMETER_CAPTIONS)[2:]
TRANSVERSE_PARAMETERS = ("v_east_kms", "v_north_kms")
VALUES_PER_BATCH = 30_000
EVERY_STAR = slice(None)

Samples = Mapping[str, Array]


def named(parameter: str, index: int) -> str:
    """The second object's parameters end in _2."""
    return f"{parameter}_{index + 1}" if index else parameter


def odds(fraction: Array | float) -> Array:
    return fraction / np.maximum(1 - fraction, EDGE)


@dataclass(frozen=True, eq=False)
class SearchModel:
    """The primary's priors are the first object's. Each fraction is that object's share of itself and the primary."""

    stars: SearchStars
    objects: tuple[SearchPriors, ...]
    shape: str = "top_hat"
    perspective: bool = False

    @cached_property
    def null(self) -> NullFit:
        return fit_null(self.stars, self.objects[0], self.perspective)

    @property
    def host_priors(self) -> dict[str, Prior]:
        motion = dict.fromkeys(TRANSVERSE_PARAMETERS if self.perspective else (), TRANSVERSE_PRIOR)
        return {**{name: self.objects[0][name] for name in PRIMARY_PARAMETERS}, **motion}

    @property
    def priors(self) -> dict[str, Prior]:
        own = {named(name, k): priors[name] for k, priors in enumerate(self.objects) for name in OBJECT_PARAMETERS}
        return self.host_priors | own

    def _batches(self, samples: Samples, values_per_batch: int = VALUES_PER_BATCH) -> Iterator[Samples]:
        size = max(1, values_per_batch // len(self.stars))
        for start in range(0, len(samples["x_pc"]), size):
            yield {name: values[start : start + size, None] for name, values in samples.items()}

    def _squared_distance(self, batch: Samples, index: int, at: Indices | slice) -> Array:
        """From an object's centre, in its radii."""
        x, y, radius = (batch[named(name, index)] for name in ("x_pc", "y_pc", "radius_pc"))
        return ((self.stars.x_pc[at] - x) ** 2 + (self.stars.y_pc[at] - y) ** 2) * (1 / radius**2)

    def _ln_terms(self, batch: Samples, at: Indices | slice = EVERY_STAR) -> tuple[Array, Array]:
        """ln of each population's share times its velocity density, along the first axis; and ln N_p.

        The samples broadcast against the stars `at`.
        """
        stars, v_kms, noise = self.stars, self.stars.v_kms[at], self.stars.err_kms[at] ** 2
        if self.perspective:
            v_kms = v_kms - batch["v_east_kms"] * stars.east_rad[at] - batch["v_north_kms"] * stars.north_rad[at]
        terms = [ln_normal(v_kms, batch["v_primary_kms"], batch["sigma_primary_kms"] ** 2 + noise)]
        total = 1.0
        for k in range(len(self.objects)):
            v, sigma, _, _, radius, fraction = (batch[named(name, k)] for name in OBJECT_PARAMETERS)
            profile = SHAPES[self.shape](np.sqrt(self._squared_distance(batch, k, at)))
            contrast = profile * (odds(fraction) / radius**2) / stars.primary_density[at]
            own = np.log(np.maximum(contrast, 1e-300)) + ln_normal(v_kms, v, sigma**2 + noise)
            terms.append(np.where(contrast > 0, own, -np.inf))
            total = total + contrast
        return np.stack(terms) - np.log(total), terms[0]

    def ln_likelihoods(self, samples: Samples) -> tuple[Array, Array]:
        """ln L of each sample, and ln L0 of its primary alone."""
        pairs = [
            (ln_sum_exp(terms).sum(axis=1), null.sum(axis=1))
            for terms, null in map(self._ln_terms, self._batches(samples))
        ]
        return np.concatenate([pair[0] for pair in pairs]), np.concatenate([pair[1] for pair in pairs])

    def mean_membership(self, samples: Samples, weights: Array) -> Array:
        """Eq. 12, averaged: of shape (objects, stars). Only the stars that an object reaches are worked out."""
        total, count = np.zeros((len(self.objects), len(self.stars))), len(self.stars)
        reach = np.inf if SHAPES[self.shape](np.array(1.01)) > 0 else 1.01
        for batch in self._batches({**samples, "weight": weights}, 4 * VALUES_PER_BATCH):
            near = [self._squared_distance(batch, k, EVERY_STAR) < reach**2 for k in range(len(self.objects))]
            sample, star = np.divmod(np.flatnonzero(np.any(near, axis=0)), count)
            pairs = {name: values.take(sample) for name, values in batch.items()}
            terms = self._ln_terms(pairs, star)[0]
            shares = pairs["weight"] * np.exp(np.maximum(terms[1:] - ln_sum_exp(terms), -100))
            total += [np.bincount(star, share, count) for share in shares]
        return total
