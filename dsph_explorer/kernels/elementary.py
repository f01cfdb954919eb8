"""What vectorised kernels share: rows of a fixed length, and exp and log in single precision.

The C library's exp and log do not vectorise; these do, and are good to 3e-6.

Numba's cache does not notice an edit here: touch each kernel module that imports them.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import float32, int32
from numba.extending import intrinsic
from numpy.typing import NDArray

from dsph_explorer.kernels import vector_kernel

Floats = NDArray[np.float32]
# The points in a block. As a constant it lets the compiler unroll the loops over them.
POINTS = 64


@vector_kernel
def aligned_rows(count: int) -> Floats:
    """Rows of `POINTS` that start on a cache line. Vectors that straddle two lines are much slower."""
    room = np.empty(count * POINTS + 16, np.float32)
    start = np.intp(16 - room.ctypes.data // 4 % 16)
    return room[start : start + count * POINTS].reshape(count, POINTS)


@vector_kernel
def copy_rows(source: Floats, rows: Floats) -> None:
    """Copy an argument, which may start anywhere, into `aligned_rows`."""
    for k in range(len(source)):
        for p in range(POINTS):
            rows[k, p] = source[k, p]


@intrinsic
def _as_float(context: Any, bits: Any) -> Any:
    return float32(int32), lambda context, builder, signature, args: builder.bitcast(args[0], ir.FloatType())


@intrinsic
def _as_bits(context: Any, value: Any) -> Any:
    return int32(float32), lambda context, builder, signature, args: builder.bitcast(args[0], ir.IntType(32))


@vector_kernel
def exp32(x: np.float32) -> np.float32:
    """exp(x) for x below 80. Below -50 it is exp(-50), so that products of it stay clear of slow denormals."""
    # exp(x) = 2^whole exp(y), with |y| <= ln(2) / 2 and Taylor's series for exp(y).
    doublings = max(x, float32(-50)) * float32(1.4426950409)
    whole = np.floor(doublings + float32(0.5))
    y = (doublings - whole) * float32(0.6931471806)
    tail = float32(1 / 6) + y * (float32(1 / 24) + y * float32(1 / 120))
    power = _as_float(int32((int32(whole) + 127) << 23))
    return (float32(1) + y * (float32(1) + y * (float32(0.5) + y * tail))) * power


@vector_kernel
def log32(x: np.float32) -> np.float32:
    """ln(x) for a positive, finite x."""
    # x = 2^doublings mantissa, with the mantissa within √2 of 1; then ln(mantissa) = 2 artanh(z).
    doublings = int32(int32(_as_bits(x) - 0x3F3504F3) >> 23)
    mantissa = _as_float(int32(_as_bits(x) - (doublings << 23)))
    z = (mantissa - float32(1)) / (mantissa + float32(1))
    series = float32(2) + z * z * (float32(2 / 3) + z * z * (float32(2 / 5) + z * z * float32(2 / 7)))
    return float32(doublings) * float32(0.6931471806) + z * series
