"""The likelihood of Pace et al. (eqs 4 to 8): a primary and any number of secondary objects."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dsph_explorer.analysis.substructure.host import Host, Likelihoods, Samples
from dsph_explorer.analysis.substructure.null import NullFit
from dsph_explorer.analysis.substructure.search import OBJECT_PARAMETERS, SearchPriors
from dsph_explorer.analysis.substructure.stars import SearchStars
from dsph_explorer.data.planting import SHAPES
from dsph_explorer.inference.priors import EDGE, Prior
from dsph_explorer.kernels import discs
from dsph_explorer.units import Array, Indices

_KERNEL_SHAPES = {"top_hat": discs.TOP_HAT, "king": discs.KING, "plummer": discs.PLUMMER}
_CENTRAL_DENSITIES = {name: float(profile(np.array(0.0))) for name, profile in SHAPES.items()}


def named(parameter: str, index: int) -> str:
    """The name of a `parameter` of the object with this `index`: the second object's end in _2."""
    return f"{parameter}_{index + 1}" if index else parameter


def odds(fraction: Array | float) -> Array:
    """F / (1 - F), kept finite: an object's stars for each of the primary's."""
    return fraction / np.maximum(1 - fraction, EDGE)


@dataclass(frozen=True, eq=False)
class SearchModel:
    """A primary with objects.

    Attributes
    ----------
    null : NullFit
        The same primary, fitted alone.
    objects : tuple of SearchPriors
        One an object. Each fraction is that object's share of itself and the primary.
    shape : str
        Their profile: "top_hat", "king" or "plummer".
    """

    null: NullFit
    objects: tuple[SearchPriors, ...]
    shape: str = "top_hat"

    @property
    def host(self) -> Host:
        """The primary's model."""
        return self.null.host

    @property
    def stars(self) -> SearchStars:
        """The searched stars."""
        return self.host.stars

    @cached_property
    def object_priors(self) -> dict[str, Prior]:
        """The objects' parameters, by name."""
        return {named(name, k): priors[name] for k, priors in enumerate(self.objects) for name in OBJECT_PARAMETERS}

    @property
    def priors(self) -> dict[str, Prior]:
        """Every parameter by name, the primary's first."""
        return self.host.priors | self.object_priors

    def likelihoods(
        self, samples: Samples, weights: Array | None = None, between: Callable[[], None] = lambda: None
    ) -> Likelihoods:
        """ln(L / L0) and ln L0 at `samples` of every parameter. See `Host.likelihoods` for the other arguments."""
        rows = []
        for k in range(len(self.objects)):
            v, sigma, x, y, radius, fraction = (samples[named(name, k)] for name in OBJECT_PARAMETERS)
            central_density = _CENTRAL_DENSITIES[self.shape] * odds(fraction) / radius**2
            rows.append([v - self.host.origin_kms, sigma**2, central_density, x, y, radius**-2])
        return self.host.likelihoods(samples, np.array(rows), _KERNEL_SHAPES[self.shape], weights, between)

    def ln_likelihood(self, samples: Samples) -> Array:
        """ln L at `samples` of every parameter."""
        ln_ratio, ln_null, _ = self.likelihoods(samples)
        return ln_ratio + ln_null

    def beside(self, samples: Samples, picks: Indices, between: Callable[[], None]) -> Callable[[Array], Array]:
        """ln L as a function of the primary alone, with the objects held at some `picks` of the `samples`.

        The function takes points in the space where the primary's prior is N(0, 1): an equal run for each pick. It
        calls `between` first, which may raise, to stop.
        """

        def ln_likelihood(normal: Array) -> Array:
            between()
            held = {name: samples[name][picks].repeat(normal.shape[1] // len(picks)) for name in self.object_priors}
            return self.ln_likelihood(self.host.from_normal(normal) | held)

        return ln_likelihood
