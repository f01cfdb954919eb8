"""J and D factors: the integrals of ρ² and ρ along the lines of sight within a cone."""

import numpy as np

from dsph_explorer.models.gravity import Halo
from dsph_explorer.units import METRES_PER_PC, Array

GEV_PER_MSUN = 1.115449e57
CM_PER_PC = 100 * METRES_PER_PC
# Cusps as steep as r^-1.5 make J diverge, so the integral starts here.
INNERMOST_PC = 1e-4

_POINTS, _WEIGHTS = np.polynomial.legendre.leggauss(48)


def j_and_d_factors(
    halo: Halo, distance_pc: Array | float, edge_pc: Array | float, angle_deg: float = 0.5
) -> tuple[Array, Array]:
    """J in GeV²/cm⁵ and D in GeV/cm², for a halo that ends at `edge_pc`. The geometry is exact.

    A shell of radius r counts with the integral of dV / l² over its part inside the cone, which is
    (2πr / distance) ln l between the distances l at which that part begins and ends.
    """
    share, weights = (_POINTS + 1) / 2, _WEIGHTS / 2
    cone_pc, depth_pc = (distance_pc * np.sin(np.radians(angle_deg)), distance_pc * np.cos(np.radians(angle_deg)))
    ln_span = np.log(np.minimum(cone_pc, edge_pc) / INNERMOST_PC)
    whole = INNERMOST_PC * np.exp(ln_span * share)
    whole_weight = weights * ln_span * whole * 2 * np.arctanh(whole / distance_pc)
    # Beyond the cone's radius only two caps count. With r = cone cosh u their opening is smooth.
    span = np.arccosh(np.maximum(edge_pc / cone_pc, 1))
    capped, half_chord = cone_pc * np.cosh(span * share), cone_pc * np.sinh(span * share)
    caps = 2 * (np.arctanh(capped / distance_pc) - np.arctanh(half_chord / depth_pc))
    radius = np.concatenate([whole, capped], axis=-1)
    weight = (
        np.concatenate([whole_weight, weights * span * half_chord * caps], axis=-1) * 2 * np.pi * radius / distance_pc
    )
    density = halo.density(radius) * (GEV_PER_MSUN / CM_PER_PC**3)
    return (weight * density**2).sum(axis=-1) * CM_PER_PC, (weight * density).sum(axis=-1) * CM_PER_PC
