"""Distribution functions of spherical tracers in equilibrium, and stars drawn from them.

The family is Cuddeford's (1991), f = L^(-2β₀) f(Q) with Q = Φ + v²/2 + L²/2r_a². Its anisotropy is
β = (β₀ r_a² + r²) / (r_a² + r²): constant if r_a is infinite, and Osipkov-Merritt if β₀ = 0. Integrating over
velocities gives, with α = 3/2 - β₀,

    ν r^(2β₀) (1 + r²/r_a²)^(1 - β₀)  ∝  ∫_Φ^∞ f(Q) (Q - Φ)^(α - 1) dQ.                                       (1)

Eddington's inversion of (1) takes derivatives of order α, which noise defeats for tangential orbits. We make f(Q) a
staircase instead. Each step's integral is then closed, and their heights follow from non-negative least squares.
Whatever comes out is an exact equilibrium, and how far its density is from the tracer's says whether the tracer
has a positive distribution function at all. Nothing here uses the Jeans equations, so it can test them.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from dsph_explorer.errors import InputError
from dsph_explorer.models.anisotropy import AnisotropyProfile
from dsph_explorer.models.tracers import Tracer
from dsph_explorer.units import Array, G

# The radial nodes' spacing in ln r where the density is gentle. It holds the moments to 1e-3.
NODE_STEP = 0.03
# Four nodes to a step of the staircase, and two fitted densities, so that the steps cannot ring.
NODES_PER_STEP, NODES_PER_FIT = 4, 2
# The shares of all stars inside the first node, outside the last star drawn, and outside the last step.
INNER_SHARE, OUTER_SHARE, LAST_STEP_SHARE = 1e-6, 1e-6, 1e-8
# The least weight of a radius in the fit, against 1 where most stars are. The outskirts set the velocities' tails.
LEAST_WEIGHT = 0.01
# A model is refused if the nearest positive distribution function puts more than this share of the stars at other
# radii. An isotropic Plummer sphere in a cusp, whose f is negative only at the very centre, misplaces 2e-4; and
# it would take some 10,000 stars to notice even this share.
MOST_MISPLACED = 1e-3


class NoDistributionFunction(InputError):
    """No galaxy in equilibrium has this tracer and these orbits in this gravity."""


class RadialMoments(NamedTuple):
    """⟨v_r²⟩ in (km/s)² and ⟨v_r⁴⟩ in (km/s)⁴, at each radial node."""

    second: Array
    fourth: Array


@dataclass(frozen=True, eq=False)
class DistributionFunction:
    """f(Q) as a staircase, tabulated at radial nodes. Make one with `distribution_function`.

    Attributes
    ----------
    central_beta : float
        β₀.
    anisotropy_radius_pc : float
        r_a, which is infinite for constant β.
    radius_pc, potential_kms2 : ndarray, shape (nodes,)
        The nodes, and Φ there above its value at the first.
    density : ndarray, shape (nodes,)
        The share of all stars per cubic parsec that this function gives.
    edges_kms2 : ndarray, shape (steps + 1,)
        The values of Q between which f is constant.
    step_shares : ndarray, shape (nodes, steps)
        The share of the stars at each node that lie on each step.
    misplaced_share : float
        The share of the stars that lie at other radii than the tracer asked for.
    """

    central_beta: float
    anisotropy_radius_pc: float
    radius_pc: Array
    potential_kms2: Array
    density: Array
    edges_kms2: Array
    step_shares: Array
    misplaced_share: float

    def draw_positions_pc(self, count: int, rng: np.random.Generator) -> Array:
        """Draw positions about the centre.

        Parameters
        ----------
        count : int
        rng : numpy.random.Generator

        Returns
        -------
        ndarray, shape (3, count)
        """
        ln_radius = np.log(self.radius_pc)
        inside = _running_integral(self.density * self.radius_pc**3, ln_radius)
        radius_pc = np.exp(np.interp(rng.random(count) * inside[-1], inside, ln_radius))
        return radius_pc * _unit(rng.normal(size=(3, count)))

    def draw_velocities_kms(self, position_pc: Array, rng: np.random.Generator) -> Array:
        """Draw a velocity for a star at each position.

        Parameters
        ----------
        position_pc : ndarray, shape (3, stars)
        rng : numpy.random.Generator

        Returns
        -------
        ndarray, shape (3, stars)
            Along the same Cartesian axes.
        """
        radius_pc = np.linalg.norm(position_pc, axis=0)
        count, (n_nodes, n_steps), power = len(radius_pc), self.step_shares.shape, 1.5 - self.central_beta
        # Choosing between the two nearest nodes at random interpolates the whole distribution linearly.
        place = np.interp(np.log(radius_pc), np.log(self.radius_pc), np.arange(n_nodes))
        node = np.minimum((place + rng.random(count)).astype(np.intp), n_nodes - 1)
        # The running sum over all rows rises by 1 a node, so one search serves every star.
        step = np.searchsorted(np.cumsum(self.step_shares), node + rng.uniform(1e-9, 1 - 1e-9, count)) % n_steps
        # On a step, w²/2 = Q - Φ has the density (Q - Φ)^(α - 1) of equation (1).
        low, high = (np.maximum(self.edges_kms2[step + side] - self.potential_kms2[node], 0) for side in (0, 1))
        speed_kms = np.sqrt(2 * high * rng.uniform((low / high) ** power, 1) ** (1 / power))
        # L^(-2β₀) gives the angle from the radius the density (1 - μ²)^(-β₀), and w² = v_r² + v_t² (1 + r²/r_a²).
        cosine = 2 * rng.beta(1 - self.central_beta, 1 - self.central_beta, count) - 1
        tangential = np.sqrt((1 - cosine**2) / (1 + (radius_pc / self.anisotropy_radius_pc) ** 2))
        outward = position_pc / radius_pc
        sideways = _unit(np.cross(outward, rng.normal(size=(3, count)), axis=0))
        return speed_kms * (cosine * outward + tangential * sideways)

    def radial_moments(self) -> RadialMoments:
        """The second and fourth moments of the radial velocity, summed over the steps.

        Returns
        -------
        RadialMoments
            At `radius_pc`.
        """
        power = 1.5 - self.central_beta
        height = np.maximum(self.edges_kms2 - self.potential_kms2[:, None], 1e-100)
        high, ratio = height[:, 1:], np.minimum(height[:, :-1] / height[:, 1:], 1 - 1e-12)
        below = ratio**power
        # The mean of (w²/2)^n on a step is α/(α + n) times `mean`; ⟨μ²⟩ = 1/2α and ⟨μ⁴⟩ = 3/(4α(α + 1)).
        mean = [np.sum(self.step_shares * high**n * (1 - below * ratio**n) / (1 - below), axis=1) for n in (1, 2)]
        return RadialMoments(mean[0] / (power + 1), 3 * mean[1] / ((power + 1) * (power + 2)))

    def sigma_los(self, radius_pc: Array) -> Array:
        """The line-of-sight dispersion of the stars that this function gives.

        Parameters
        ----------
        radius_pc : ndarray
            Projected radii.

        Returns
        -------
        ndarray
            km/s, like `radius_pc`.
        """
        nodes, ln_nodes = self.radius_pc[:-1:NODES_PER_FIT, None], np.log(self.radius_pc)
        # With r = R cosh u the line of sight is smooth and even in u, so the midpoint rule converges fast.
        cosh = np.cosh(np.arccosh(self.radius_pc[-1] / nodes) * (np.arange(48) + 0.5) / 48)
        ln_r = np.log(nodes * cosh)
        stars = np.exp(np.interp(ln_r, ln_nodes, np.log(self.density))) * cosh
        beta = 1 - (1 - self.central_beta) / (1 + (nodes * cosh / self.anisotropy_radius_pc) ** 2)
        variance = np.interp(ln_r, ln_nodes, self.radial_moments().second) * (1 - beta / cosh**2)
        return np.interp(radius_pc, nodes[:, 0], np.sqrt((stars * variance).sum(axis=1) / stars.sum(axis=1)))


def distribution_function(
    tracer: Tracer, dynamical_mass: Callable[[Array], Array], anisotropy: AnisotropyProfile
) -> DistributionFunction:
    """Find the distribution function that gives a tracer its density and its anisotropy.

    Parameters
    ----------
    tracer : Tracer
        Only its shape and size count.
    dynamical_mass : callable
        g r² / G in solar masses at radii in pc, such as `JeansModel.dynamical_mass`.
    anisotropy : AnisotropyProfile
        Any whose β(r) is constant, Osipkov-Merritt or Cuddeford.

    Returns
    -------
    DistributionFunction

    Raises
    ------
    NoDistributionFunction
        If f would have to be negative for more than 0.1% of the stars.
    InputError
        If β(r) has another form, or there is no gravity.
    """
    radius_pc, n_drawn = _nodes_pc(tracer)
    central_beta, anisotropy_radius_pc = _cuddeford_form(anisotropy, tracer.half_light_3d_pc)
    potential = _potential_kms2(radius_pc, dynamical_mass)
    edges = potential[::NODES_PER_STEP]
    radius_pc, potential = radius_pc[:n_drawn], potential[:n_drawn]
    ln_radius = np.log(radius_pc)
    density = tracer.unit_density(radius_pc / tracer.scale_pc) / tracer.scale_pc**3
    shell = density * radius_pc**3 * np.gradient(ln_radius)
    shell /= shell.sum()

    # Equation (1): each step's integral over the left side, in logarithms since α can pass 20.
    power = 1.5 - central_beta
    ln_left = np.log(density) + 2 * central_beta * ln_radius
    ln_left += (1 - central_beta) * np.log1p((radius_pc / anisotropy_radius_pc) ** 2)
    height = np.maximum(edges - potential[:, None], 1e-300)
    with np.errstate(divide="ignore"):
        ln_height = power * np.log(height)
        ln_terms = ln_height[:, 1:] + np.log(-np.expm1(-np.diff(ln_height, axis=1))) - ln_left[:, None]
    terms = np.exp(ln_terms - ln_terms.max(axis=0))

    # Each row of `terms` should sum to 1. Weights of √stars make this the χ² of a count of stars by radius.
    weight = np.maximum(np.sqrt(shell / shell.max()), LEAST_WEIGHT)[::NODES_PER_FIT]
    heights, _ = nnls(terms[::NODES_PER_FIT] * weight[:, None], weight, maxiter=100 * len(edges))
    found = terms @ heights
    # Averaged over a step, so that the staircase's own ripple does not count.
    excess = shell * (found / (shell @ found) - 1)
    misplaced = np.abs(np.convolve(excess, np.full(NODES_PER_STEP, 1 / NODES_PER_STEP), "same")) / 2
    if not misplaced.sum() <= MOST_MISPLACED:
        raise NoDistributionFunction(_why_negative(radius_pc, density, anisotropy, misplaced))
    held = found > 0
    return DistributionFunction(
        central_beta,
        anisotropy_radius_pc,
        radius_pc[held],
        potential[held],
        (density * found)[held],
        edges,
        (terms * heights)[held] / found[held, None],
        float(misplaced.sum()),
    )


def _unit(vectors: Array) -> Array:
    return vectors / np.linalg.norm(vectors, axis=0)


def _running_integral(values: Array, x: Array) -> Array:
    return np.concatenate([[0], np.cumsum((values[1:] + values[:-1]) / 2 * np.diff(x))])


def _nodes_pc(tracer: Tracer) -> tuple[Array, int]:
    """Radii that crowd where the density falls fast, and how many of them have stars enough to be drawn."""

    def radius_at(t: Array) -> Array:  # ln r, bent so that a tracer's edge lies at infinity
        unbent = tracer.half_light_3d_pc * np.exp(t)
        return unbent / np.hypot(1, unbent / tracer.edge_pc)

    t = np.arange(-14, 14, 0.05)
    radius_pc = radius_at(t)
    density = np.maximum(tracer.unit_density(radius_pc / tracer.scale_pc), 1e-300)
    inside = _running_integral(density * radius_pc**3, np.log(radius_pc))
    first, drawn, last = np.searchsorted(inside / inside[-1], [INNER_SHARE, 1 - OUTER_SHARE, 1 - LAST_STEP_SHARE])
    # Five e-folds of density count as one of radius, which is the slope of a Plummer sphere's outskirts.
    length = np.concatenate([[0], np.cumsum(np.maximum(np.diff(t), np.abs(np.diff(np.log(density))) / 5))])
    n_steps = math.ceil((length[last] - length[first]) / (NODE_STEP * NODES_PER_STEP))
    nodes = np.interp(np.linspace(length[first], length[last], n_steps * NODES_PER_STEP + 1), length, t)
    return radius_at(nodes), min(int(np.searchsorted(nodes, t[drawn])), len(nodes) - 2 * NODES_PER_STEP)


def _potential_kms2(radius_pc: Array, dynamical_mass: Callable[[Array], Array]) -> Array:
    """Φ above its value at the first radius, by Simpson's rule in ln r. It need not be finite at infinity."""
    middle_pc = np.sqrt(radius_pc[1:] * radius_pc[:-1])
    at_nodes, between = (G * dynamical_mass(r) / r for r in (radius_pc, middle_pc))
    rise = (at_nodes[1:] + 4 * between + at_nodes[:-1]) / 6 * np.diff(np.log(radius_pc))
    if not (np.isfinite(rise) & (rise > 0)).all():
        raise InputError("Nothing holds these stars: give the halo a density, or the tracer a mass_msun.")
    return np.concatenate([[0], np.cumsum(rise)])


def _cuddeford_form(anisotropy: AnisotropyProfile, half_light_pc: float) -> tuple[float, float]:
    """β₀ and r_a, read from β(r) itself, so that a user's own class works if it has this form."""
    radius_pc = half_light_pc * np.array([1e-8, 0.1, 0.3, 1, 3, 10, 100])
    beta = anisotropy.at(radius_pc) + np.zeros_like(radius_pc)
    central, middle = float(beta[0]), float(beta[3])
    is_rising = central + 1e-12 < middle < 1
    anisotropy_radius_pc = half_light_pc * math.sqrt((1 - middle) / (middle - central)) if is_rising else math.inf
    if central >= 1 or not np.allclose(
        beta, 1 - (1 - central) / (1 + (radius_pc / anisotropy_radius_pc) ** 2), 0, 1e-4
    ):
        raise InputError(
            f"The simulator has no distribution function for a β that runs from {central:.2f} to {beta[-1]:.2f} in "
            "this way. It takes a constant β, or one that rises to 1 as (β₀ r_a² + r²) / (r_a² + r²), which is "
            "Anisotropy(β₀, 1 - β₀, r_a). For other profiles, add up several populations."
        )
    return central, anisotropy_radius_pc


def _why_negative(radius_pc: Array, density: Array, anisotropy: AnisotropyProfile, misplaced: Array) -> str:
    slope = -np.gradient(np.log(density), np.log(radius_pc))
    beta = anisotropy.at(radius_pc) + np.zeros_like(radius_pc)
    # A positive f needs a density slope of at least 2β (An & Evans 2006; Ciotti & Morganti 2010).
    is_too_radial = slope < 2 * beta - 0.01
    if is_too_radial.any():
        worst = np.argmax(misplaced * is_too_radial)
        cause = (
            f"At {radius_pc[worst]:.3g} pc the stars' density falls as r^-{max(slope[worst], 0):.2f}, but orbits with "
            f"β = {beta[worst]:.2f} pile up towards the centre at least as r^-{2 * beta[worst]:.2f}. Lower the "
            "central β, enlarge the anisotropy radius, or give the tracer a cusp"
        )
    else:
        cause = (
            f"Near {radius_pc[np.argmax(misplaced)]:.3g} pc the stars' density bends more sharply than these orbits "
            "allow in this gravity. Choose a smoother tracer, a larger anisotropy radius or orbits nearer to isotropy"
        )
    return (
        f"This model has no positive distribution function, so no galaxy in equilibrium is like it. {cause}. "
        f"(The nearest one that exists puts {misplaced.sum():.2%} of the stars at other radii.)"
    )
