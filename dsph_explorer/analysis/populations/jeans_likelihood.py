"""From samples of a gravity, two tracers, two anisotropies and the mixture, to the likelihood of the stars."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.ndimage import map_coordinates
from scipy.special import expit, logit

from dsph_explorer.analysis.likelihood import lagrange_weights
from dsph_explorer.analysis.mass.model_space import ModelSpace, Samples
from dsph_explorer.analysis.populations import mixtures
from dsph_explorer.analysis.populations.result import NAMES, Populations
from dsph_explorer.analysis.populations.rings import TwoPopulations
from dsph_explorer.errors import InputError
from dsph_explorer.inference.priors import Uniform
from dsph_explorer.models.tracers import Tracer
from dsph_explorer.units import Array

# Moments and shares are computed at this many radii, and interpolated to the rings.
RADIAL_NODES = 10
# A tracer's surface density is tabulated at these ln(R / its half-light radius), for this many shapes.
LN_RADII, SHAPE_NODES = np.linspace(-7, 5, 241), 17
# These keep the values that `fit_populations` found. They only trade with the metallicities' spreads, which stay free,
# and that curved valley would triple the sampler's work.
HELD = ("metal_error_factor", "metal_wild_share")


class _Light:
    """One population's light profile as a table, since projecting a tracer for each sample would be slow."""

    def __init__(self, space: ModelSpace, population: str) -> None:
        namespace = f"{population}.tracer"
        tracer: Tracer = space.components[namespace]
        free = [name for name in space.priors if name.startswith(namespace)]
        if np.isfinite(tracer.edge_pc):
            raise InputError("A population's tracer cannot have an edge, as its size is fitted. Try 'exponential'.")
        if f"{namespace}.radius_pc" in free:
            raise InputError("A population's size follows from the mixture and the galaxy's size, and takes no prior.")
        if len(free) > 1 or not all(isinstance(space.priors[name], Uniform) for name in free):
            raise InputError(f"A population's tracer can vary one parameter, between limits. Fix some of {free}.")
        self.free, self.shapes, tracers = free, np.zeros(1), [tracer]
        if free:
            self.shapes = space.priors[free[0]].from_unit(np.linspace(0, 1, SHAPE_NODES))
            changes: list[dict[str, Any]] = [{free[0].rpartition(".")[2]: float(shape)} for shape in self.shapes]
            tracers = [replace(tracer, **change) for change in changes]
        self.scale_per_size = np.array([each.radius_pc / each.half_light_pc for each in tracers])
        surface = [
            each.surface_density(each.half_light_pc * np.exp(LN_RADII)) * each.half_light_pc**2 for each in tracers
        ]
        self.ln_surface = np.log(np.maximum(surface, 1e-100))

    def _shape(self, samples: Samples) -> Array:
        return samples[self.free[0]] if self.free else np.zeros(len(samples["rich_share"]))

    def scale_pc(self, samples: Samples, size_pc: Array) -> Array:
        """The scale radius that gives each sample's shape this half-light radius."""
        return size_pc * np.interp(self._shape(samples), self.shapes, self.scale_per_size)

    def ln_density(self, samples: Samples, size_pc: Array, radius_pc: Array) -> Array:
        """ln of the share of its stars per square parsec: shape (samples, radii)."""
        row = np.interp(self._shape(samples), self.shapes, np.arange(len(self.shapes)))[:, None]
        column = (np.log(radius_pc / size_pc[:, None]) - LN_RADII[0]) / (LN_RADII[1] - LN_RADII[0])
        at_unit_size = map_coordinates(self.ln_surface, np.broadcast_arrays(row, column), order=1, mode="nearest")
        return at_unit_size - 2 * np.log(size_pc)[:, None]


class JeansLikelihood:
    """The likelihood of `rings.py`, with each population's σ(R) and κ(R) from the Jeans equations.

    Parameters
    ----------
    populations : Populations
        It gives the stars, and the values of `HELD`.
    space : ModelSpace
        With the populations "rich" and "poor".
    """

    def __init__(self, populations: Populations, space: ModelSpace) -> None:
        self.rings, self.space = populations.rings, space
        self.half_light_pc = populations.members.stars.galaxy.half_light_pc
        self.held = {name: populations.posterior.interval(name).value for name in HELD}
        self.lights = [_Light(space, name) for name in NAMES]
        # The nodes are even in ln R, but for the inner third of the half-light radius.
        place = np.arcsinh(3 * self.rings.radius_pc / self.half_light_pc)
        nodes = np.linspace(place[0], place[-1] + 1e-3, RADIAL_NODES)
        self.nodes_pc = self.half_light_pc * np.sinh(nodes) / 3
        columns, weights = lagrange_weights((place - nodes[0]) / (nodes[1] - nodes[0]), RADIAL_NODES, 4)
        self.to_rings = np.zeros((RADIAL_NODES, len(place)))
        self.to_rings[columns, np.arange(len(place))[:, None]] = weights

    def _sizes_pc(self, samples: Samples) -> Array:
        """The two half-light radii. The tie to the galaxy's is Plummer's, which other shapes obey to a few per cent."""
        whole_pc = self.half_light_pc * samples.get("stars.size_factor", 1.0)
        return whole_pc * mixtures.half_light_radii(samples["rich_share"], samples["size_ratio"])

    def with_tracers(self, samples: Samples) -> dict[str, Array]:
        """The samples, and the tracers' scale radii that follow from them."""
        parts = zip(NAMES, self.lights, self._sizes_pc(samples), strict=True)
        return {**samples, **{f"{name}.tracer.radius_pc": light.scale_pc(samples, size) for name, light, size in parts}}

    def __call__(self, samples: Samples) -> Array:
        """ln L of shape (samples,), given one array of that shape a parameter."""
        parts = zip(self.lights, self._sizes_pc(samples), strict=True)
        rich, poor = (light.ln_density(samples, size_pc, self.nodes_pc) for light, size_pc in parts)
        share = expit((rich - poor) @ self.to_rings + logit(samples["rich_share"])[:, None])
        samples = self.with_tracers(samples) | {name: np.full(len(share), value) for name, value in self.held.items()}
        moments = [self.space.moments(self.nodes_pc, samples, name) for name in NAMES]
        # Models that no galaxy could have give σ = 0 or a wild κ. These bounds only keep the interpolation finite.
        ln_sigma_kms = np.log(np.fmax([each.sigma_kms[0] for each in moments], 1e-6)) @ self.to_rings
        kurtosis = np.fmin(np.fmax([each.kurtosis[0] for each in moments], 1), 10) @ self.to_rings
        models = TwoPopulations(np.stack([share, 1 - share]), ln_sigma_kms, kurtosis, *mixtures.chemistry(samples))
        return self.rings.ln_likelihood(models)
