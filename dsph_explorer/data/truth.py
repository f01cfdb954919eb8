"""What a simulated catalogue was made from."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from dsph_explorer.units import Array, Indices, Mask

if TYPE_CHECKING:
    from dsph_explorer.data.planting import Secondary
    from dsph_explorer.data.simulation import SimulatedPopulation, SimulationSpec
    from dsph_explorer.models.jeans import JeansModel


class Origin(IntEnum):
    """What kind of star a simulated one is."""

    MEMBER = 0
    FOREGROUND = 1
    UNBOUND = 2
    SECONDARY = 3


@dataclass(frozen=True, eq=False)
class Truth:
    """The answers. Where objects were planted among real stars, only the first three and `objects` are known.

    Attributes
    ----------
    origin : ndarray of int, shape (stars,)
        Each star's `Origin`.
    v_sys_kms : float
    seed : int
    model : JeansModel
        Its masses are exact. With several populations its tracer only carries the stars' mass, and its
        dispersion profile is that of none of them.
    sigma_kms : float
        The rms of the true line-of-sight dispersion at the members' places, without binaries or a gradient.
    objects : tuple of Secondary
        The secondary objects that were planted.
    populations : tuple of SimulatedPopulation
    population : ndarray of int, shape (stars,)
        Each member's place in `populations`, and -1 for other stars.
    v_kms : ndarray, shape (stars,)
        The velocity of each star's centre of mass, without error.
    is_binary, is_pulsating : ndarray of bool, shape (stars,)
    spec : SimulationSpec
        The choices that made these stars.
    """

    origin: NDArray[np.int8]
    v_sys_kms: float
    seed: int
    model: "JeansModel | None" = None
    sigma_kms: float | None = None
    objects: "tuple[Secondary, ...]" = ()
    populations: "tuple[SimulatedPopulation, ...]" = ()
    population: NDArray[np.int8] | None = None
    v_kms: Array | None = None
    is_binary: Mask | None = None
    is_pulsating: Mask | None = None
    spec: "SimulationSpec | None" = None

    @property
    def is_member(self) -> Mask:
        """Whether each star is bound to the galaxy, in a secondary object or not."""
        return (self.origin == Origin.MEMBER) | (self.origin == Origin.SECONDARY)

    def select(self, rows: Mask | Indices) -> "Truth":
        """The truth about some of these stars."""
        columns = {name: column[rows] for name, column in vars(self).items() if isinstance(column, np.ndarray)}
        return replace(self, **columns)  # type: ignore[arg-type]
