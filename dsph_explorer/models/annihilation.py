"""J and D factors, the integrals of ρ² and ρ along the lines of sight within a cone, and where a halo ends."""

from collections.abc import Callable

import numpy as np

from dsph_explorer.models.gravity import Halo
from dsph_explorer.units import METRES_PER_PC, Array, G

GEV_PER_MSUN = 1.115449e57
CM_PER_PC = 100 * METRES_PER_PC
# Cusps as steep as r^-1.5 make J diverge, so the integral starts here.
INNERMOST_PC = 1e-4
# The Milky Way's circular speed among its satellites, which Serra et al. take for MOND's external field too.
HOST_SPEED_KMS = 170.0

_POINTS, _WEIGHTS = np.polynomial.legendre.leggauss(48)


def tidal_radius_pc(mass_within: Callable[[Array], Array], galactocentric_kpc: float, least_pc: float) -> Array:
    """The Jacobi radius of a satellite on a circular orbit, in a host with a flat rotation curve.

    It solves r³ = G M(<r) D² / 2v² (Binney & Tremaine 2008, section 8.3). On an eccentric orbit the true one is less.

    Parameters
    ----------
    mass_within : callable
        The satellite's mass in M☉ inside radii in pc. It may give a column, with a row for each model.
    galactocentric_kpc : float
        D.
    least_pc : float
        A model too thin to hold anything against the tide gets this.

    Returns
    -------
    ndarray of shape (models, 1)
    """
    distance_pc = 1000 * galactocentric_kpc
    radius_pc = np.array([[distance_pc / 4]])
    # From outside, each step leaves a third of d ln M / d ln r of the error in ln r.
    for _ in range(16):
        held = np.cbrt(G * mass_within(radius_pc) * distance_pc**2 / (2 * HOST_SPEED_KMS**2))
        radius_pc = np.maximum(np.minimum(held, distance_pc / 4), least_pc)
    return radius_pc


def j_and_d_factors(
    halo: Halo, distance_pc: Array | float, edge_pc: Array | float, angle_deg: float = 0.5
) -> tuple[Array, Array]:
    """J and D within a cone about the galaxy's centre. The geometry is exact.

    Parameters
    ----------
    halo : Halo
        Its parameters may be columns of shape (models, 1), and so may the next two.
    distance_pc : float or ndarray
    edge_pc : float or ndarray
        Where the halo ends. It must be less than the distance.
    angle_deg : float
        The cone's half-angle, under 90°.

    Returns
    -------
    j, d : ndarray of shape (models,), or scalars
        In GeV²/cm⁵ and GeV/cm².
    """
    # A shell of radius r counts with the integral of dV / l² over its part inside the cone, which is
    # (2πr / distance) ln l between the distances l at which that part begins and ends.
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
