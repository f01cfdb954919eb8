"""The star-by-star likelihood of Jeans models: their σ and κ at a few radii, read from the stars' tables."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np

from dsph_explorer.analysis.mass.model_space import ModelSpace
from dsph_explorer.analysis.mass.table import SIGMA_RATIOS, ShapeTable, radial_nodes
from dsph_explorer.analysis.mass.velocities import Velocities, across_the_sky, line_of_sight
from dsph_explorer.analysis.membership.find import Membership
from dsph_explorer.analysis.membership.joint.priors import JointPriors, PowerLaw
from dsph_explorer.inference.engine import Precision, sample_posterior
from dsph_explorer.inference.posterior import ln_sum_exp
from dsph_explorer.inference.priors import Normal, Prior, Uniform
from dsph_explorer.units import Array

# How many draws of the foreground, the binary fraction and the mean velocity are taken, by the fewest stars that get so
# many. They shape a faint dwarf's upper limit. In a large one they matter little, and each costs a pass over the stars.
DRAWS = {0: 32, 300: 8, 8000: 4}
# A smooth σ(R) and one κ, which any galaxy fits: see `_draw_evidences`. The level is a quantile of the prior on σ.
SMOOTH_PRIORS: dict[str, Prior] = {
    "level": Uniform(0, 1),
    "slope": Normal(0.3),
    "bend": Normal(0.2),
    "kurtosis": Uniform(2.2, 5.5),
}
# Where no joint model gave one: the same shape, with no upper limit.
OPEN_SIGMA_PRIOR = replace(JointPriors().sigma, high=np.inf)
# Above the upper limit of the prior on σ, L falls as this power: a wall that a sampler can feel its way back from.
WALL_POWER = 40
ROUGHLY = Precision(effective_samples=150, ln_evidence_err=0.3, most_calls=6000, particles=150)


def _draw_evidences(table: ShapeTable, sigma_prior: PowerLaw) -> Array:
    """How much likelier each draw makes the velocities than the mean draw does, in ln, whatever the mass model.

    The draws come from a posterior that has seen these velocities. Dividing each by its evidence takes that back out,
    so that a draw counts by how it changes the fit of a model, and the velocities are not used twice.
    """
    if len(table.constants) == 1:
        return np.zeros(1)
    place = np.linspace(-1, 1, len(table.values))
    sigma_prior = replace(sigma_prior, high=min(sigma_prior.high, table.rms_kms * SIGMA_RATIOS[-1]))

    def by_draw(samples: dict[str, Array]) -> Array:
        level, slope, bend, kurtosis = (samples[name][:, None] for name in SMOOTH_PRIORS)
        sigma_kms = sigma_prior.from_unit(level) * np.exp(slope * place + bend * place**2)
        return table(sigma_kms, kurtosis * np.ones_like(place)).T

    posterior = sample_posterior(lambda samples: ln_sum_exp(by_draw(samples)), SMOOTH_PRIORS, precision=ROUGHLY)
    ln_evidences = ln_sum_exp((by_draw(posterior.samples) - posterior.ln_likelihood + posterior.ln_weights).T)
    return ln_evidences - ln_evidences.mean()


@dataclass(frozen=True, eq=False)
class StarTables:
    """All that a fit needs from the stars of one population. It does not depend on the model.

    Attributes
    ----------
    radius_pc : ndarray, shape (nodes,)
        Where models are evaluated.
    line_of_sight : ShapeTable
    ln_draw_evidences : ndarray, shape (draws,)
    proper_motions : tuple of ShapeTable
        Away from the centre and around it; empty if they are not used.
    n_proper_motions : int
    middle_node : int
        The node nearest to the median star.
    sigma_prior : PowerLaw
        The prior on σ under which the members were found.
    """

    radius_pc: Array
    line_of_sight: ShapeTable
    ln_draw_evidences: Array
    proper_motions: tuple[ShapeTable, ...]
    n_proper_motions: int
    middle_node: int
    sigma_prior: PowerLaw

    @classmethod
    def build(
        cls,
        radius_pc: Array,
        draws: Sequence[Velocities],
        rms_kms: float,
        edge_pc: float = np.inf,
        proper_motions: tuple[Array, Sequence[Velocities]] = (np.empty(0), ()),
        check: Callable[[], None] = lambda: None,
        sigma_prior: PowerLaw = OPEN_SIGMA_PRIOR,
    ) -> "StarTables":
        """Tabulate stars.

        Parameters
        ----------
        radius_pc : ndarray, shape (stars,)
        draws : sequence of Velocities
            Their line-of-sight velocities, under one or more draws of all that is uncertain about them.
        rms_kms : float
            Roughly their dispersion.
        edge_pc : float
            Where the tracer ends. Stars beyond it do not count.
        proper_motions : tuple
            As `across_the_sky` gives them.
        check : callable
            Called between slices of work, so that it can cancel.
        sigma_prior : PowerLaw
            The prior on σ of the posterior that the draws are from.
        """
        moving_pc, components = proper_motions
        nodes_pc, shares = radial_nodes(np.concatenate([radius_pc, moving_pc]), edge_pc)
        table = ShapeTable.build(draws, shares[:, : len(radius_pc)], rms_kms, check)
        across = tuple(ShapeTable.build([each], shares[:, len(radius_pc) :], rms_kms, check) for each in components)
        middle = int(np.argmin(np.abs(nodes_pc - np.median(radius_pc))))
        return cls(nodes_pc, table, _draw_evidences(table, sigma_prior), across, len(moving_pc), middle, sigma_prior)

    def ln_tilt(self, sigma_kms: Array) -> Array:
        """ln of σ times its prior, at the median star and relative to the rms, given σ of shape (models, nodes).

        A prior that is flat in the logarithm of the mass piles its weight on masses too small to detect, which makes
        upper limits too tight. Times this factor it becomes the members' own prior on σ, so that both limits agree.
        """
        prior, rms_kms = self.sigma_prior, self.line_of_sight.rms_kms
        middle_kms = np.fmax(sigma_kms[:, self.middle_node], 1e-9)
        density = prior.power * np.log((middle_kms + prior.offset) / (rms_kms + prior.offset))
        return np.log(middle_kms / rms_kms) + density - WALL_POWER * np.log(np.maximum(middle_kms / prior.high, 1))

    def __call__(self, sigma_kms: Array, kurtosis: Array, distance_factor: Array | float = 1.0) -> Array:
        """ln L of shape (models,), given σ and κ of shape (components, models, nodes).

        A galaxy that is further by `distance_factor`, of shape (models, 1), shows smaller proper motions.
        """
        by_draw = self.line_of_sight(sigma_kms[0], kurtosis[0]) - self.ln_draw_evidences
        total = ln_sum_exp(by_draw.T) - np.log(by_draw.shape[1])
        for component, table in enumerate(self.proper_motions, 1):
            total += table(sigma_kms[component] / distance_factor, kurtosis[component])[:, 0]
        return total


_TABLES: WeakKeyDictionary[Membership, dict[tuple[float, bool], StarTables]] = WeakKeyDictionary()


def tables_of(
    members: Membership, edge_pc: float, proper_motions: bool, check: Callable[[], None] = lambda: None
) -> StarTables:
    """The members' tables, which are kept as long as the members are, so that every model and prior shares them."""
    known = _TABLES.setdefault(members, {})
    if (edge_pc, proper_motions) not in known:
        sample = members.sample
        draws = line_of_sight(members, DRAWS[max(stars for stars in DRAWS if stars <= len(sample.rows))])
        sigma_prior = members.joint.model.sigma_prior if members.joint else OPEN_SIGMA_PRIOR
        across = across_the_sky(members) if proper_motions else (np.empty(0), [])
        known[edge_pc, proper_motions] = StarTables.build(
            sample.radius_pc, draws, sample.rms_kms, edge_pc, across, check, sigma_prior
        )
    return known[edge_pc, proper_motions]


@dataclass(frozen=True, eq=False)
class StarLikelihood:
    """ln L of a space's models, at a cost that does not grow with the number of stars.

    Attributes
    ----------
    space : ModelSpace
    tables : mapping of str to StarTables
        By population; the one population of a plain fit is "".
    is_tilted : bool
        Whether `StarTables.ln_tilt` is added, which is part of the default prior on the strength of gravity.
    """

    space: ModelSpace
    tables: Mapping[str, StarTables]
    is_tilted: bool = False

    def __call__(self, samples: dict[str, Array]) -> Array:
        """ln L of shape (samples,), given one array of that shape a parameter."""
        distance_factor = samples["stars.distance_factor"][:, None] if "stars.distance_factor" in samples else 1.0
        total = np.zeros(len(next(iter(samples.values()))))
        for population, tables in self.tables.items():
            moments = self.space.moments(tables.radius_pc, samples, population, bool(tables.proper_motions))
            total += tables(moments.sigma_kms, moments.kurtosis, distance_factor)
            if self.is_tilted:
                total += tables.ln_tilt(moments.sigma_kms[0]) / len(self.tables)
        return total
