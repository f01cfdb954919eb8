"""The star-by-star fit and its posterior."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from dsph_explorer.analysis.mass.core_or_cusp import CoreOrCusp, core_or_cusp
from dsph_explorer.analysis.mass.model_space import ModelSpace, Samples
from dsph_explorer.analysis.mass.residuals import ResidualCheck, check_residuals
from dsph_explorer.analysis.mass.result import STRENGTHS, JeansFit
from dsph_explorer.analysis.mass.star_likelihood import StarLikelihood, StarTables, tables_of
from dsph_explorer.analysis.membership.estimate import LIMIT_LEVEL, Estimate
from dsph_explorer.analysis.membership.find import Membership
from dsph_explorer.errors import InputError, choose, require_between
from dsph_explorer.identity import digest
from dsph_explorer.inference.engine import sample_posterior
from dsph_explorer.inference.nested import sample_nested
from dsph_explorer.inference.posterior import ONE_SIGMA, Interval, Posterior
from dsph_explorer.inference.reweighting import carry_over
from dsph_explorer.models.estimators import walker_mass_msun, wolf_mass_msun
from dsph_explorer.models.gravity import Halo
from dsph_explorer.models.jeans import JeansModel
from dsph_explorer.progress import OnProgress, Progress
from dsph_explorer.units import Array, strip_unit
from dsph_explorer.wording import mass_text

if TYPE_CHECKING:
    from dsph_explorer.analysis.mass.spec import JeansSpec

# Equal-weight samples for the derived quantities, and for bands. A draft has fewer, as it must be quick.
DRAWS, BAND_DRAWS, DRAFT_DRAWS = 2000, 1000, 240
BAND_LEVELS = (0.025, (1 - ONE_SIGMA) / 2, 0.5, (1 + ONE_SIGMA) / 2, 0.975)
# A parameter counts as set by its prior if the stars gave less information than this, in nats. For a Gaussian that is
# a posterior three quarters as wide as the prior.
LEAST_INFORMATION = 0.15


def _radii(radius_pc: ArrayLike) -> Array:
    radii = np.ravel(strip_unit(radius_pc, "pc"))
    if not (len(radii) and (radii > 0).all() and np.isfinite(radii).all()):
        raise InputError("radius_pc must be one or more radii, each finite and above 0.")
    return radii


def _band(curves: Array) -> Array:
    return np.quantile(curves, BAND_LEVELS, axis=0)


def _interval(draws: Array, level: float = ONE_SIGMA) -> Interval:
    return Interval(*np.quantile(draws, [(1 - level) / 2, 0.5, (1 + level) / 2]).tolist())


@dataclass(frozen=True, eq=False, repr=False)
class PosteriorFit(JeansFit):
    """A star-by-star fit. Its `intervals` are medians between 68% credible limits; see `JeansFit` for the rest.

    Each band has shape (5, radii): the lower 95% and 68% limits, the median, and the upper 68% and 95% limits.

    Attributes
    ----------
    posterior : Posterior
        Weighted samples of the fitted parameters, by full or short name.
    tables : StarTables
        The stars' likelihood.
    is_draft : bool
        Whether this is only the result so far.
    """

    posterior: Posterior
    tables: StarTables
    is_draft: bool = False

    @cached_property
    def digest(self) -> str:
        """The identity of these numbers."""
        key = self.spec.key(self.members)
        return digest(key, self.posterior.ln_likelihood, self.posterior.ln_weights) if self.is_draft else key

    @property
    def engine(self) -> str:
        """The sampler: "fast" or "nautilus"."""
        return self.spec.engine

    @property
    def converged(self) -> bool:
        """Whether the sampler reached its goal."""
        return self.posterior.converged

    @property
    def ln_evidence(self) -> float:
        """ln Z. Only its differences between fits to the same members mean anything."""
        return self.posterior.ln_evidence

    # Samples

    def _drawn(self, count: int) -> dict[str, Array]:
        picks = self.posterior.draw(min(count, DRAFT_DRAWS) if self.is_draft else count)
        return {name: values[picks] for name, values in self.posterior.samples.items()}

    @cached_property
    def _band_draws(self) -> Samples:
        return self._drawn(BAND_DRAWS)

    @cached_property
    def _best(self) -> Samples:
        best = np.argmax(np.where(self.posterior.weights > 0, self.posterior.ln_likelihood, -np.inf))
        return {name: values[best : best + 1] for name, values in self.posterior.samples.items()}

    @cached_property
    def model(self) -> JeansModel:
        """The sample that fits best, at the adopted distance and size."""
        return self.space.model({name: values.item() for name, values in self._best.items()})

    @cached_property
    def draws(self) -> Mapping[str, Array]:
        """Equal-weight samples of the fitted and derived quantities, by full or short name."""
        space, draws = self.space, self._drawn(DRAWS)
        derived = {"m300_msun": space.m300(draws), "half_light_mass_msun": space.half_light_mass(draws)}
        if isinstance(space.gravity, Halo):
            if space.luminosity_lsun:
                derived["dynamical_mass_to_light"] = space.dynamical_mass_to_light(draws)
            derived["rho150_msun_pc3"] = space.density(np.array([150.0]), draws)[:, 0]
            derived["half_light_slope"] = space.density_slope(np.array([self.half_light_pc]), draws)[:, 0]
            derived["tidal_radius_pc"] = space.tidal_radius_pc(draws)
            factors = space.j_and_d(draws, 0.5, derived["tidal_radius_pc"])
            derived["log10_j"], derived["log10_d"] = np.log10(np.maximum(factors, 1e-300))
        return space.named(draws | derived)

    @cached_property
    def intervals(self) -> Mapping[str, Interval]:
        """Each fitted and derived quantity's median between its 68% limits, by full or short name."""
        return self.space.named({name: _interval(values) for name, values in self.draws.items()})

    def interval(self, name: str, level: float = ONE_SIGMA) -> Interval:
        """The median of any quantity in `intervals`, between the equal-tailed limits that hold the share `level`."""
        require_between("level", level, 0, 1)
        return _interval(choose("quantity", name, self.draws), level)

    @cached_property
    def _limit_weights(self) -> Array | None:
        """A galaxy looks unresolved when its stars happen to agree, so a limit needs a prior that does not favour low
        values. As for the members' σ, it is one power of σ flatter than the estimate's.
        """
        if self.is_resolved:
            return None
        sigma_kms = self.space.moments(self.tables.radius_pc[[self.tables.middle_node]], self.draws).sigma_kms
        return sigma_kms.ravel() + self.tables.sigma_prior.offset

    def _limit(self, values: Array) -> Array:
        """The 95% upper limit of values whose first axis runs over `draws`."""
        return np.quantile(values, LIMIT_LEVEL, axis=0, weights=self._limit_weights, method="inverted_cdf")

    def _upper_limit(self, name: str) -> float:
        return float(self._limit(self.draws[name]))

    # Profiles

    def sigma_band(self, radius_pc: ArrayLike) -> Array:
        """The line-of-sight dispersion in km/s, at projected radii in pc."""
        return _band(self.space.moments(_radii(radius_pc), self._band_draws).sigma_kms[0])

    def kurtosis_band(self, radius_pc: ArrayLike) -> Array:
        """The kurtosis of the line-of-sight velocities, 3 for a Gaussian, at projected radii in pc."""
        return _band(self.space.moments(_radii(radius_pc), self._band_draws).kurtosis[0])

    def mass_band(self, radius_pc: ArrayLike) -> Array:
        """The dynamical mass in M☉, stars included, inside spheres of radii in pc."""
        return _band(self.space.dynamical_mass(_radii(radius_pc), self._band_draws))

    def density_band(self, radius_pc: ArrayLike) -> Array:
        """The halo's density in M☉/pc³ at radii in pc; with no halo, the density that Newton would infer."""
        return _band(self.space.density(_radii(radius_pc), self._band_draws))

    def slope_band(self, radius_pc: ArrayLike) -> Array:
        """That density's d ln ρ / d ln r at radii in pc: 0 in a core, and -1 in the cusp of NFW."""
        return _band(self.space.density_slope(_radii(radius_pc), self._band_draws))

    def beta_band(self, radius_pc: ArrayLike) -> Array:
        """The anisotropy β at radii in pc."""
        return _band(self.space.beta(_radii(radius_pc), self._band_draws))

    def mass_limit_msun(self, radius_pc: ArrayLike) -> Array:
        """The 95% upper limit on the mass of `mass_band`, which is all that can be quoted unless `is_resolved`."""
        return self._limit(self.space.dynamical_mass(_radii(radius_pc), self.draws))

    def sigma_limit_kms(self, radius_pc: ArrayLike) -> Array:
        """The same for the dispersion of `sigma_band`."""
        return self._limit(self.space.moments(_radii(radius_pc), self.draws).sigma_kms[0])

    def density_limit(self, radius_pc: ArrayLike) -> Array:
        """The same for the density of `density_band`, in M☉/pc³."""
        return self._limit(self.space.density(_radii(radius_pc), self.draws))

    def j_and_d(self, angle_deg: float = 0.5, edge_pc: float | None = None) -> tuple[Estimate, Estimate]:
        """The halo's annihilation and decay factors.

        Parameters
        ----------
        angle_deg : float
            The half-angle of the cone.
        edge_pc : float, optional
            Where the halo ends. By default at each sample's own tidal radius.

        Returns
        -------
        log10_j, log10_d : Estimate
            In GeV²/cm⁵ and GeV/cm². They are upper limits unless `is_resolved`.
        """
        factors = np.log10(np.maximum(self.space.j_and_d(self.draws, angle_deg, edge_pc), 1e-300))
        j, d = (Estimate(*_interval(x), float(self._limit(x)), not self.is_resolved) for x in factors)
        return j, d

    # Verdicts

    @cached_property
    def core_or_cusp(self) -> CoreOrCusp | None:
        """The evidence for a core against a cusp; None unless the inner slope was fitted, with room for both."""
        return core_or_cusp(self.posterior, self.space.priors)

    @cached_property
    def residuals(self) -> ResidualCheck:
        """Whether the best model fits the line-of-sight velocities."""
        return check_residuals(self.members, self.space, self._best)

    @cached_property
    def set_by_prior(self) -> tuple[str, ...]:
        """The full names of the parameters of which the stars said next to nothing."""
        names, bins = [], 8
        for name, prior in self.space.priors.items():
            if name not in self.measured_elsewhere:
                # The Kullback-Leibler divergence from the prior, which is flat in its own quantiles.
                quantiles = prior.to_unit(self.posterior.samples[name]).clip(0, 1)
                shares = np.histogram(quantiles, bins, (0, 1), weights=self.posterior.weights)[0]
                names += [name] * bool(shares @ np.log(bins * shares + 1e-300) < LEAST_INFORMATION)
        return tuple(names)

    @property
    def fixes_one_mass_only(self) -> bool:
        """Whether the priors set the whole shape of the halo, so that the stars gave only the half-light mass."""
        shape = [name for name in self.space.priors if name.startswith("halo.") and name not in STRENGTHS]
        return bool(shape) and set(shape) <= set(self.set_by_prior)

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        """Reasons not to take the numbers at face value."""
        found = list(super().notes)
        if not self.converged:
            found.append("The fit did not converge. Check it with nautilus, or narrow the priors.")
        if not self.residuals.fits:
            found.append("The model does not fit these velocities, so its limits cannot be trusted.")
        for name in (name for name in STRENGTHS if name in self.space.priors and self.is_resolved):
            if not 0.04 < self.space.priors[name].to_unit(np.array(self.intervals[name].value)) < 0.96:
                found.append(f"{self.caption(name)} is held back by a limit of its prior.")
        return tuple(found)

    @property
    def notes(self) -> tuple[str, ...]:
        """What a reader must know before quoting the numbers: the `warnings`, and what the priors set."""
        if self.is_draft:
            return (*super().notes, "This is a draft: the fit has not converged yet.")
        one_mass = (
            f"These stars fix only the mass within about {self.space.tracer.half_light_3d_pc:.0f} pc. The priors set "
            "the halo's shape, and with it masses and densities at other radii, J and D."
        )
        return (*self.warnings, *[one_mass] * self.fixes_one_mass_only)

    # Simple estimators

    @property
    def half_light_pc(self) -> float:
        """The projected half-light radius."""
        return self.space.tracer.half_light_pc

    @property
    def _quoted_sigma_kms(self) -> float:
        return self.members.sigma_kms if self.is_resolved else self.members.sigma_limit_kms

    @property
    def wolf_mass_msun(self) -> float:
        """The estimator of Wolf et al. (2010) for the half-light mass; an upper limit unless `is_resolved`."""
        return wolf_mass_msun(self._quoted_sigma_kms, self.space.tracer.half_light_3d_pc)

    @property
    def walker_mass_msun(self) -> float:
        """That of Walker et al. (2009) for the mass within `half_light_pc`; an upper limit unless `is_resolved`."""
        return walker_mass_msun(self._quoted_sigma_kms, self.half_light_pc)

    # Reporting

    def title(self) -> str:
        """One line that names the model and the stars."""
        return f"{self.space.gravity.label} fit to {self.members.stars.label}, star by star"

    def text(self, name: str) -> str:
        """A quantity in `intervals` with its limits, or as an upper limit, and whether its prior set it."""
        return super().text(name) + ", set by the prior" * (name in self.set_by_prior)

    def summary(self) -> list[tuple[str, str]]:
        """Rows of (quantity, value)."""
        under = "" if self.is_resolved else "< "
        wolf = f"{under}{mass_text(self.wolf_mass_msun)} within {self.space.tracer.half_light_3d_pc:.0f} pc"
        members, *figures = super().summary()
        return [
            members,
            *([("proper motions", f"{count:,} stars")] if (count := self.tables.n_proper_motions) else []),
            *([("core or cusp", str(self.core_or_cusp))] if self.core_or_cusp else []),
            *figures,
            ("Wolf estimate", wolf),
            ("Walker estimate", f"{under}{mass_text(self.walker_mass_msun)} within {self.half_light_pc:.0f} pc"),
            ("residuals", str(self.residuals)),
            ("ln Z", f"{self.ln_evidence:.2f} ± {self.posterior.ln_evidence_err:.2f} ({self.engine} engine)"),
            ("priors", "; ".join(f"{self.space.short_name(n)} {prior}" for n, prior in self.space.priors.items())),
            *(("note", note) for note in self.notes),
        ]

    def to_dict(self) -> dict[str, Any]:
        """Every figure as plain values, by short name. An upper limit has no central value."""
        estimators = {name: getattr(self, name) for name in ("wolf_mass_msun", "walker_mass_msun")}
        return super().to_dict() | {
            **(estimators if self.is_resolved else dict.fromkeys(estimators)),
            "ln_evidence": self.ln_evidence,
            "ln_evidence_err": self.posterior.ln_evidence_err,
            "engine": self.engine,
            "seed": self.spec.seed,
            "converged": self.converged,
            "n_proper_motions": self.tables.n_proper_motions,
            "ln_bayes_core_over_cusp": self.core_or_cusp.ln_bayes if self.core_or_cusp else None,
            "set_by_prior": [self.space.short_name(name) for name in self.set_by_prior],
            "residuals": self.residuals.to_dict(),
        }

    def draft_for(self, spec: "JeansSpec", members: Membership) -> "PosteriorFit | None":
        """A draft of a neighbouring fit, made at once from these samples.

        Parameters
        ----------
        spec : JeansSpec
            It may differ from this fit's in its priors alone.
        members : Membership
            These members, or another choice among the same stars.

        Returns
        -------
        PosteriorFit or None
            None if the fit differs in more, or if too few of these samples bear on it.
        """
        if replace(spec, priors=()) != replace(self.spec, priors=()) or members.stars is not self.members.stars:
            return None
        space = spec.space(members.stars.galaxy)
        tables = tables_of(members, space.tracer.edge_pc, spec.proper_motions)
        likelihood = likelihood_of(spec, space, tables)
        posterior = carry_over(self.posterior, self.space.priors, space.priors, likelihood, tables is self.tables)
        return _fit(spec, members, space, posterior, tables, is_draft=True) if posterior else None


def _fit(
    spec: "JeansSpec", members: Membership, space: ModelSpace, posterior: Posterior, tables: StarTables, is_draft: bool
) -> PosteriorFit:
    return PosteriorFit(
        spec, members, space, replace(posterior, samples=space.named(posterior.samples)), tables, is_draft
    )


def likelihood_of(spec: "JeansSpec", space: ModelSpace, tables: StarTables) -> StarLikelihood:
    """What the sampler is given for a spec: the stars' ln L, with the default prior's tilt unless the user set one."""
    given = {space.full_name(name) for name, _ in spec.priors}
    strength = next((name for name in STRENGTHS if name in space.priors), None)
    return StarLikelihood(space, {"": tables}, is_tilted=strength is not None and strength not in given)


def fit_unbinned(spec: "JeansSpec", members: Membership, space: ModelSpace, on_progress: OnProgress) -> PosteriorFit:
    """Sample the posterior of `space` given the members. `JeansSpec.run` is the way in."""
    tables = tables_of(
        members, space.tracer.edge_pc, spec.proper_motions, lambda: on_progress(Progress("Tabulating the stars", 0.0))
    )
    likelihood = likelihood_of(spec, space, tables)

    def report(progress: Progress) -> None:
        on_progress(replace(progress, partial=_fit(spec, members, space, progress.partial, tables, is_draft=True)))

    if spec.engine == "nautilus":
        posterior = sample_nested(likelihood, space.priors, spec.seed, on_progress, **dict(spec.sampler_options))
    else:
        posterior = sample_posterior(likelihood, space.priors, spec.seed, report)
    return _fit(spec, members, space, posterior, tables, is_draft=False)
