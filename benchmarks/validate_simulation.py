"""The simulator against the Jeans equations, for each of the twelve families. Prints a table of docs/validation.md."""

import numpy as np
from common import row
from mocks import FAMILIES

from dsph_explorer.models.distribution import distribution_function
from dsph_explorer.models.jeans import JeansModel

STARS = 2_000_000


def compare(family, rng):
    """At R_h: the stars' σ and κ along the line of sight, over the solver's; and at r = R_h, their β and β′."""
    size_pc, positions, velocities, misplaced = family.half_light_pc, [], [], []
    for population in family.populations:
        function = distribution_function(population.tracer, family.model.dynamical_mass, population.anisotropy)
        positions.append(function.draw_positions_pc(STARS // len(family.populations), rng))
        velocities.append(function.draw_velocities_kms(positions[-1], rng))
        misplaced.append(function.misplaced_share)

    # Moments add, star by star, so a sum of populations has the mean of theirs.
    seen, expected = [], []
    for population, position, velocity in zip(family.populations, positions, velocities, strict=True):
        radius_pc = np.hypot(*position[:2])
        ring, nodes_pc = np.abs(np.log(radius_pc / size_pc)) < 0.5, size_pc * np.geomspace(0.6, 1.7, 40)
        model = JeansModel(population.tracer, family.halo, population.anisotropy)
        sigma, kurtosis = (np.interp(radius_pc[ring], nodes_pc, f(nodes_pc)) for f in (model.sigma_los, model.kurtosis))
        seen.append(velocity[2, ring] ** np.array([[2], [4]]))
        expected.append([sigma**2, kurtosis * sigma**4])
    seen, expected = np.hstack(seen), np.hstack(expected).mean(axis=1)
    ratios, errors = seen.mean(axis=1) / expected, seen.std(axis=1) / np.sqrt(seen.shape[1]) / expected

    position, velocity = np.hstack(positions), np.hstack(velocities)
    radius_pc = np.linalg.norm(position, axis=0)
    shell = np.abs(np.log(radius_pc / size_pc)) < 0.1
    radial = ((position * velocity).sum(axis=0) / radius_pc)[shell] ** 2
    sideways = ((velocity[:, shell] ** 2).sum(axis=0) - radial) / 2
    beta, beta_prime = 1 - sideways.mean() / radial.mean(), 1 - 3 * np.mean(radial * sideways) / np.mean(radial**2)
    moments = [f"{ratio:.4f} ± {error:.4f}" for ratio, error in zip(ratios, errors, strict=True)]
    return f"{max(misplaced):.0e}", *moments, f"{beta:.2f}", f"{beta_prime:.2f}"


if __name__ == "__main__":
    row("family", "misplaced", "⟨v²⟩ / Jeans", "⟨v⁴⟩ / Jeans", "β", "β′")
    row(*["---"] * 6)
    for number, (name, family) in enumerate(FAMILIES.items()):
        row(name, *compare(family, np.random.default_rng(number)))
