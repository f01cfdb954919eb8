"""The two hypotheses, two populations or one, with their priors.

They share all that a smooth galaxy could also have: a dispersion that changes with radius, tails that are not Gaussian,
and a metallicity distribution made of two Gaussians. With x = asinh(R / R_h) - asinh(1),

    ln σ(R) = ln σ + slope x + curvature x²,    ln κ(R) = ln κ + slope x.

Two populations each have their own size and σ(R), so the mix of metallicities changes with radius and, at one radius,
goes with the velocity. One population has one σ(R), a metallicity distribution with a single peak, and a gradient
that moves it as a whole.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from dsph_explorer.analysis.populations.rings import Rings, TwoPopulations
from dsph_explorer.gaussian import ln_normal
from dsph_explorer.inference.posterior import Posterior
from dsph_explorer.inference.priors import LogNormal, LogUniform, Normal, Prior, Uniform
from dsph_explorer.units import Array, G

Samples = Mapping[str, Array]

# A population weighs the halo best within this many of its projected half-light radii.
MASS_RADII = 1.8

# Metallicities are in units of the members' rms, and σ in units of their dispersion.
CHEMISTRY_PRIORS: dict[str, Prior] = {
    # Of all the galaxy's stars. A smaller part is a clump or a tail, not a population.
    "rich_share": Uniform(0.1, 0.9),
    "metal_mean": Normal(0.5),
    "metal_spread": LogUniform(0.1, 1.5),
    # The gap between the two means, over the sum of the two spreads. Up to 1 the distribution has a single peak;
    # under 0.3, metallicity would hardly tell the two apart.
    "metal_gap": LogUniform(0.3, 3),
    "metal_spread_ratio": LogNormal(1.0, 0.4),
    # Quoted errors of metallicity are often off by a quarter, and a few measurements by far more.
    "metal_error_factor": LogNormal(1.0, 0.25),
    "metal_wild_share": LogUniform(0.002, 0.2),
}
# The metal-rich population is the smaller, as in every dwarf that has been studied. At a ratio of 1, Γ is undefined.
SIZE_PRIORS: dict[str, Prior] = {"size_ratio": Uniform(0.15, 0.95)}
# These widths span the profiles and kurtoses of equilibrium models, from tangential in a core to radial in a cusp.
PROFILE_PRIORS: dict[str, Prior] = {
    "sigma": LogUniform(0.5, 2),
    "sigma_slope": Normal(0.3),
    "sigma_curvature": Normal(0.15),
    "kurtosis": LogNormal(3.0, 0.15),
    "kurtosis_slope": Normal(0.2),
}
# σ_poor / σ_rich at the half-light radius, and its slope in x. In one gravity the two draw together further out.
CONTRAST_PRIORS: dict[str, Prior] = {"sigma_ratio": LogUniform(0.5, 3), "sigma_ratio_slope": Normal(0.25)}
TWO_PRIORS = CHEMISTRY_PRIORS | SIZE_PRIORS | PROFILE_PRIORS | CONTRAST_PRIORS
# For an rms of 0.45 dex, this is a gradient of 0.22 dex per half-light radius, about the steepest that dwarfs show.
GRADIENT_WIDTH = 0.7
GRADIENT_PRIORS: dict[str, Prior] = {"metal_gap": Uniform(0, 1), "metal_gradient": Normal(GRADIENT_WIDTH)}
ONE_PRIORS = CHEMISTRY_PRIORS | PROFILE_PRIORS | GRADIENT_PRIORS


class Chemistry(NamedTuple):
    """The two Gaussians of metallicity. The attributes are the last three of `TwoPopulations`."""

    mean: Array
    spread: Array
    errors: Array


def chemistry(samples: Samples) -> Chemistry:
    """The Gaussians whose mixture has the samples' overall mean and spread, which the stars fix best."""
    share, ratio = samples["rich_share"], samples["metal_spread_ratio"]
    # In units of the rich one's spread, the variance is that within the two plus that between them.
    gap = samples["metal_gap"] * (1 + ratio)
    unit = samples["metal_spread"] / np.sqrt(share + (1 - share) * ratio**2 + share * (1 - share) * gap**2)
    mean = samples["metal_mean"] + unit * gap * np.stack([1 - share, -share])
    errors = np.stack([samples["metal_error_factor"], samples["metal_wild_share"]])
    return Chemistry(mean[..., None], np.stack([unit, unit * ratio])[..., None], errors)


def half_light_radii(rich_share: Array, size_ratio: Array) -> Array:
    """The two sizes, of shape (2, samples), in units of the half-light radius of both together.

    Places alone cannot tell how large the two are, since the survey's targeting is unknown; the photometry does. With
    y = r_poor², a share f and a ratio q, half the light of two Plummer spheres is inside 1 if
    f / (1 + q² y) + (1 - f) / (1 + y) = 1/2, which is a quadratic in y.
    """
    squared = size_ratio**2
    middle = (rich_share - 0.5) * (1 - squared)
    poor = np.sqrt((middle + np.sqrt(middle**2 + squared)) / squared)
    return np.stack([size_ratio * poor, poor])


def local_shares(rich_share: Array, sizes: Array, radius: Array) -> Array:
    """Each Plummer population's share at each radius, in the unit of `sizes`: shape (2, samples, radii)."""
    squared = sizes[..., None] ** 2
    density = np.stack([rich_share, 1 - rich_share])[..., None] * squared / (squared + radius**2) ** 2
    return density / density.sum(axis=0)


def _outwards(radius: Array) -> Array:
    return np.arcsinh(radius) - np.arcsinh(1)


def _ln_sigma_kms(samples: Samples, radius: Array, rms_kms: float) -> Array:
    x = _outwards(radius)
    terms = np.stack([np.log(rms_kms * samples["sigma"]), samples["sigma_slope"], samples["sigma_curvature"]], axis=1)
    return terms @ np.stack([np.ones_like(x), x, x * x])


def _kurtosis(samples: Samples, radius: Array) -> Array:
    return samples["kurtosis"][:, None] * np.exp(samples["kurtosis_slope"][:, None] * _outwards(radius))


def two_populations(samples: Samples, radius: Array, rms_kms: float) -> TwoPopulations:
    """The models that samples of `TWO_PRIORS` stand for, at radii in units of the half-light radius."""
    sizes = half_light_radii(samples["rich_share"], samples["size_ratio"])
    share = local_shares(samples["rich_share"], sizes, radius)
    # "sigma" is that of the galaxy as a whole, which the stars fix better than either population's.
    ln_ratio = np.log(samples["sigma_ratio"])[:, None] + samples["sigma_ratio_slope"][:, None] * _outwards(radius)
    ln_sigma_kms = _ln_sigma_kms(samples, radius, rms_kms) + np.stack([-share[1], share[0]]) * ln_ratio
    return TwoPopulations(share, ln_sigma_kms, _kurtosis(samples, radius), *chemistry(samples))


def one_population(samples: Samples, radius: Array, rms_kms: float) -> TwoPopulations:
    """The models that samples of `ONE_PRIORS` stand for. The two parts are only those of a skewed distribution."""
    mean, spread, errors = chemistry(samples)
    return TwoPopulations(
        np.stack([samples["rich_share"], 1 - samples["rich_share"]])[..., None],
        _ln_sigma_kms(samples, radius, rms_kms)[None],
        _kurtosis(samples, radius),
        mean + samples["metal_gradient"][:, None] * _outwards(radius),
        spread,
        errors,
    )


def best_single_ln_evidence(single: Posterior) -> float:
    """ln Z of one population: with its gradient free, as in `single`, or with none, whichever is greater.

    Otherwise a galaxy without a gradient would pay for that freedom, and two all but equal populations could win. The
    ratio of the two evidences is the posterior's density at zero over the prior's (Savage & Dickey). That matters only
    where zero is well inside the posterior, which is Gaussian there.
    """
    mean = single.mean("metal_gradient")
    variance = single.mean((single.samples["metal_gradient"] - mean) ** 2)
    at_zero = ln_normal(np.zeros(1), mean, variance) - ln_normal(np.zeros(1), 0, GRADIENT_WIDTH**2)
    return single.ln_evidence + max(at_zero.item(), 0)


def mean_dispersions_kms(models: TwoPopulations, rings: Rings) -> Array:
    """Each population's rms dispersion over its observed stars: shape (2, models)."""
    stars = models.share * rings.members
    return np.sqrt((stars * np.exp(2 * models.ln_sigma_kms)).sum(axis=-1) / stars.sum(axis=-1))


def masses_msun(sizes_pc: Array, sigma_kms: Array) -> Array:
    """The mass within `MASS_RADII` half-light radii (Errani, Peñarrubia & Walker 2018).

    Estimators at smaller radii are blind to the orbits but not to the halo: in a wide core they are a third too high.
    """
    return 3.5 * MASS_RADII * sizes_pc * sigma_kms**2 / G


def mass_slope(sizes: Array, sigma_kms: Array) -> Array:
    """Γ = Δ ln M / Δ ln r between the two masses, where M ∝ r σ². Both arguments have shape (2, samples)."""
    return 1 + 2 * np.log(sigma_kms[1] / sigma_kms[0]) / np.log(sizes[1] / sizes[0])
