"""What a simulated catalogue was made from."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from dsph_explorer.units import Indices, Mask

if TYPE_CHECKING:
    from dsph_explorer.models.jeans import JeansModel


class Origin(IntEnum):
    """Which population a simulated star was drawn from."""

    MEMBER = 0
    FOREGROUND = 1
    UNBOUND = 2
    SECONDARY = 3


@dataclass(frozen=True, eq=False)
class Truth:
    """`model` and `sigma_kms` are None where only the velocities of real positions were redrawn."""

    origin: NDArray[np.int8]
    v_sys_kms: float
    seed: int
    model: "JeansModel | None" = None
    # The rms of the model's line-of-sight dispersion at the members' radii.
    sigma_kms: float | None = None
    # The secondary objects that were planted.
    objects: tuple[Any, ...] = ()

    @property
    def is_member(self) -> Mask:
        return (self.origin == Origin.MEMBER) | (self.origin == Origin.SECONDARY)

    def select(self, rows: Mask | Indices) -> "Truth":
        return replace(self, origin=self.origin[rows])
