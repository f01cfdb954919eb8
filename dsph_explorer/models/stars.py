"""What a fit may vary about the stars as a whole: their mass, and the galaxy's measured figures."""

from dataclasses import dataclass
from typing import ClassVar

from dsph_explorer.models.parameters import Component, parameter


def _factor(label: str) -> float:
    return parameter(label, "", (0.5, 2), default=1.0, free=False, valid=(0.01, 100))


@dataclass(frozen=True)
class Stars(Component):
    """The parameters under the namespace "stars".

    Parameters
    ----------
    mass_to_light : float
        In the V band. Fits with no halo vary it.
    distance_factor, size_factor, brightness_factor : float
        The true distance, angular size and apparent brightness over the adopted ones.
    """

    mass_to_light: float = parameter(
        "Stellar M/L", "M☉/L☉", (0.1, 1000), default=1.0, free=False, valid=(0, 1e6), symbol="M/L"
    )
    distance_factor: float = _factor("Distance factor")
    size_factor: float = _factor("Size factor")
    brightness_factor: float = _factor("Brightness factor")

    namespace: ClassVar[str] = "stars"
