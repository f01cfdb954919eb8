"""Constants in the package's units: parsec, km/s and solar masses."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]

G = 4.300917270e-3  # pc (km/s)^2 / Msun
METRES_PER_PC = 3.0856775814913673e16
KMS_PER_MASYR_KPC = 4.740470463
MYR_PER_PC_KMS = 0.977792222
RADIANS_PER_ARCMIN = math.pi / 10800


def strip_unit(values: Any, unit: str) -> Array:
    """Native contiguous floats in `unit`. Plain numbers are taken to be in that unit already."""
    if getattr(values, "unit", None) is not None:
        from astropy.units import Quantity

        values = Quantity(values).to_value(unit)
    return np.asarray(values, dtype=np.float64, order="C")
