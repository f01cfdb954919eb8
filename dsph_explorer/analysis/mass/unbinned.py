"""The star-by-star fit and its posterior."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from dsph_explorer.analysis.likelihood import LN_SIGMA_FINE, Sample, lagrange_weights, refine
from dsph_explorer.analysis.mass.result import JeansFit
from dsph_explorer.analysis.mass.space import ModelSpace, Samples
from dsph_explorer.analysis.membership.find import Membership
from dsph_explorer.inference.importance import Goal, final, refine_plain
from dsph_explorer.inference.nested import sample_nested
from dsph_explorer.inference.posterior import ONE_SIGMA, Interval, Posterior
from dsph_explorer.inference.priors import LogUniform, from_unit_cube
from dsph_explorer.inference.proposals import Mixture
from dsph_explorer.models.annihilation import j_and_d_factors
from dsph_explorer.models.estimators import walker_mass_msun, wolf_mass_msun
from dsph_explorer.models.gravity import Halo
from dsph_explorer.progress import OnProgress
from dsph_explorer.units import Array

RADIAL_NODES = 28
GOAL = Goal(tolerance=0.03, effective_samples=2500, most_effort=24, kept_share=0.18)
POINTS_PER_REPLICATE = 96
DRAWS = 2000


class StarLikelihood:
    """The sum of every star's ln L, at a cost that does not grow with their number.

    A star's ln L varies smoothly with the model's σ, and that with radius. So each star is shared among four
    radial nodes with cubic weights, and each node's sum is tabulated against σ once.
    """

    def __init__(self, sample: Sample, space: ModelSpace) -> None:
        tracer = space.tracer
        counts = sample.radius_pc < tracer.edge_pc
        # Nodes are even in the tracer's own coordinate, which resolves a King edge.
        t = tracer.to_t(sample.radius_pc[counts] / tracer.scale_pc)
        grid = np.linspace(t.min(), t.max() + 1e-6, max(RADIAL_NODES, int(np.ptp(t) / 0.2)))
        nodes, weights = lagrange_weights((t - grid[0]) / (grid[1] - grid[0]), len(grid), 4)
        sums = [
            np.bincount(nodes.ravel(), (weights * row[counts, None]).ravel(), len(grid)) for row in sample.ln_likelihood
        ]
        self.table = refine(np.transpose(sums))
        self.radius_pc = tracer.scale_pc * tracer.from_t(grid)[0]
        self.space, self.rms_kms = space, sample.rms_kms

    def __call__(self, samples: Samples) -> Array:
        sigma = np.maximum(self.space.sigma_los(self.radius_pc, samples), 1e-30) / self.rms_kms
        position = (np.log(sigma) - LN_SIGMA_FINE[0]) / (LN_SIGMA_FINE[1] - LN_SIGMA_FINE[0])
        position = position.clip(0, len(LN_SIGMA_FINE) - 1)
        node = np.rint(position).astype(np.intp).clip(1, len(LN_SIGMA_FINE) - 2)
        offset, flat = position - node, node + len(LN_SIGMA_FINE) * np.arange(len(self.radius_pc))
        left, centre, right = (self.table.take(flat + k) for k in (-1, 0, 1))
        return (centre + offset / 2 * (right - left + offset * (right + left - 2 * centre))).sum(axis=1)


def _sample_live(likelihood: StarLikelihood, seed: int) -> Posterior:
    space = likelihood.space
    density = space.priors.get("rho_msun_pc3")
    half_light_pc = space.tracer.half_light_3d_pc

    def evaluate(unit: Array) -> tuple[dict[str, Array], Array]:
        samples = from_unit_cube(space.priors, unit)
        if isinstance(density, LogUniform) and isinstance(space.gravity, Halo):
            # The data fix the half-light mass, which is a thin curved valley in density and radius. Sliding
            # the density's axis round by the right amount straightens it, and leaves the prior as it was.
            shapes = space.gravities(samples).varied(rho_msun_pc3=1.0)
            needed = wolf_mass_msun(likelihood.rms_kms, half_light_pc) / shapes.enclosed_mass(half_light_pc)  # type: ignore[attr-defined]
            own = unit[list(space.priors).index("rho_msun_pc3")]
            samples["rho_msun_pc3"] = density.from_unit((own - 0.5 + density.to_unit(needed.ravel())) % 1)
        return samples, likelihood(samples)

    return final(refine_plain(evaluate, Mixture.prior(len(space.priors)), GOAL, seed, POINTS_PER_REPLICATE))


@dataclass(frozen=True, eq=False, repr=False)
class PosteriorFit(JeansFit):
    """`intervals` are medians between 68% credible limits."""

    posterior: Posterior
    engine: str
    # Equal-weight samples of the fitted and derived quantities.
    draws: dict[str, Array]

    @property
    def ln_evidence(self) -> float:
        return self.posterior.ln_evidence

    def interval(self, name: str, level: float = ONE_SIGMA) -> Interval:
        """A credible interval of any quantity in `intervals`, at another level."""
        return _interval(self.draws[name], level)

    @cached_property
    def _few_draws(self) -> dict[str, Array]:
        return {name: self.draws[name][::4] for name in self.space.priors}

    @staticmethod
    def _band(curves: Array) -> Array:
        return np.quantile(curves, [0.025, (1 - ONE_SIGMA) / 2, 0.5, (1 + ONE_SIGMA) / 2, 0.975], axis=0)

    def sigma_band(self, radius_pc: Array) -> Array:
        """Rows of σ_los in km/s: the lower 95% and 68% limits, the median, and the upper 68% and 95% limits."""
        return self._band(self.space.sigma_los(np.asarray(radius_pc, dtype=float), self._few_draws))

    def mass_band(self, radius_pc: Array) -> Array:
        """The same for the dynamical mass inside each radius, stars included."""
        return self._band(self.space.dynamical_mass(np.asarray(radius_pc, dtype=float), self._few_draws))

    def density_band(self, radius_pc: Array) -> Array:
        """The same for the halo's density in M☉/pc³; with no halo, for the density that Newton would infer."""
        radius_pc, gravity = np.asarray(radius_pc, dtype=float), self.space.gravities(self._few_draws)
        if isinstance(gravity, Halo):
            return self._band(np.atleast_2d(gravity.density(radius_pc)))
        inner, outer = (self.space.dynamical_mass(radius_pc * step, self._few_draws) for step in (0.98, 1.02))
        return self._band((outer - inner) / (4 / 3 * np.pi * radius_pc**3 * (1.02**3 - 0.98**3)))

    @property
    def wolf_mass_msun(self) -> float:
        return wolf_mass_msun(self.members.sigma_kms, self.space.tracer.half_light_3d_pc)

    @property
    def half_light_pc(self) -> float:
        return float(self.space.tracer.projected_quantile_pc(np.array(0.5)))

    @property
    def walker_mass_msun(self) -> float:
        return walker_mass_msun(self.members.sigma_kms, self.half_light_pc)

    def title(self) -> str:
        return f"{self.space.gravity.label} fit to {self.members.stars.label}, star by star"

    def summary(self) -> list[tuple[str, str]]:
        return [
            *super().summary(),
            ("Wolf estimate (M☉)", f"{self.wolf_mass_msun:.3g} within {self.space.tracer.half_light_3d_pc:.0f} pc"),
            ("Walker estimate (M☉)", f"{self.walker_mass_msun:.3g} within {self.half_light_pc:.0f} pc"),
            ("ln Z", f"{self.ln_evidence:.2f} ± {self.posterior.ln_evidence_err:.2f} ({self.engine} engine)"),
            ("priors", "; ".join(f"{name} {prior}" for name, prior in self.space.priors.items())),
            *(("note", note) for note in self.notes),
        ]

    def to_dict(self) -> dict[str, Any]:
        names = ("ln_evidence", "wolf_mass_msun", "walker_mass_msun", "engine")
        own = {name: getattr(self, name) for name in names} | {"converged": self.posterior.converged}
        return super().to_dict() | own | {"as_published": False}


def _interval(draws: Array, level: float = ONE_SIGMA) -> Interval:
    return Interval(*np.quantile(draws, [(1 - level) / 2, 0.5, (1 + level) / 2]).tolist())


def _derive(members: Membership, space: ModelSpace, draws: Samples) -> dict[str, Array]:
    derived = {"m300_msun": space.m300(draws), "half_light_mass_msun": space.half_light_mass(draws)}
    halos = space.gravities(draws)
    if isinstance(halos, Halo):
        if space.luminosity_lsun:
            derived["dynamical_mass_to_light"] = space.dynamical_mass_to_light(draws)
        # The stars say nothing of the halo beyond the outermost of them, so it ends there.
        farther = draws.get("distance_factor", np.ones(DRAWS))[:, None]
        distance_pc, edge_pc = (
            1000 * members.stars.galaxy.distance_kpc,
            members.stars.radius_pc[members.is_member].max(),
        )
        factors = j_and_d_factors(halos, distance_pc * farther, edge_pc * farther)
        derived["log10_j"], derived["log10_d"] = np.log10(np.maximum(factors, 1e-300))
    return derived


def fit_unbinned(
    members: Membership,
    space: ModelSpace,
    engine: str,
    seed: int,
    on_progress: OnProgress,
    notes: tuple[str, ...],
    sampler_options: dict[str, Any],
) -> PosteriorFit:
    likelihood = StarLikelihood(members.sample, space)
    if engine == "nautilus":
        posterior = sample_nested(likelihood, space.priors, seed, on_progress, **sampler_options)
    else:
        posterior = _sample_live(likelihood, seed)
    if not posterior.converged:
        notes += ("The fast engine did not converge. Check this fit with nautilus.",)
    picks = posterior.draw(DRAWS)
    draws = {name: values[picks] for name, values in posterior.samples.items()}
    draws |= _derive(members, space, draws)
    best = np.argmax(posterior.ln_likelihood)
    model = space.model({name: values[best] for name, values in posterior.samples.items()})
    intervals = {name: _interval(values) for name, values in draws.items()}
    return PosteriorFit(members, space, model, intervals, notes, posterior, engine, draws)
