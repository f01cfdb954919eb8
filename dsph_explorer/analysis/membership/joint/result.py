"""What the joint model found: the figures of a discovery paper, and each star's chances."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.ndimage import gaussian_filter1d

from dsph_explorer.analysis.likelihood import ErrorKernels, Sample
from dsph_explorer.analysis.membership.estimate import LIMIT_LEVEL, RESOLVING_DROP, Estimate
from dsph_explorer.analysis.membership.joint.binaries import BINARY, FOREGROUND_KINDS, KINDS, PULSATING, SINGLE
from dsph_explorer.analysis.membership.joint.channels import ProperMotions
from dsph_explorer.analysis.membership.joint.chemistry import Chemistry, fit_chemistry
from dsph_explorer.analysis.membership.joint.foreground import Foreground
from dsph_explorer.analysis.membership.joint.gradient import Gradient
from dsph_explorer.analysis.membership.joint.groundwork import ln_light_of
from dsph_explorer.analysis.membership.joint.model import JointModel, Samples
from dsph_explorer.analysis.membership.joint.peaks import LEAST_LN_BAYES, Peak, catalogued_velocity_kms
from dsph_explorer.analysis.membership.joint.priors import JointPriors
from dsph_explorer.data.catalog import Catalog
from dsph_explorer.inference.posterior import Posterior
from dsph_explorer.kernels.elementary import Floats
from dsph_explorer.units import Array, Indices, Mask

# A star is called variable at this probability, if half of all stars are binaries.
VARIABLE_LEVEL = 0.95
# Each star's chances are averaged over this many draws from the posterior.
STAR_DRAWS = 128
# Fits downstream get the stars that are within 60 km/s or at least this likely, so that the wings stay whole.
LEAST_PROBABILITY, WING_KMS = 1e-6, 60.0


@dataclass(frozen=True, eq=False, repr=False)
class JointFit:
    """The joint model's posterior, and what follows from it. Arrays have one entry a catalogue row.

    Attributes
    ----------
    model : JointModel
    posterior : Posterior
    priors : JointPriors
    seed : int
    """

    model: JointModel
    posterior: Posterior
    priors: JointPriors
    seed: int

    @property
    def stars(self) -> Catalog:
        """The catalogue that was fitted."""
        return self.model.groundwork.stars

    @property
    def peaks(self) -> tuple[Peak, ...]:
        """Every velocity peak that the stars favour at all, the strongest first."""
        return self.model.groundwork.peaks

    @property
    def peak(self) -> Peak:
        """The one that is taken for the galaxy."""
        return self.model.groundwork.peak

    @property
    def ln_bayes(self) -> float:
        """For a galaxy at the chosen peak against no galaxy, knowing the catalogued velocity if it is there."""
        return self.model.groundwork.ln_bayes

    @property
    def gradient(self) -> Gradient:
        """The velocity gradient, with perspective told apart."""
        return self.model.groundwork.gradient

    @property
    def foreground(self) -> Foreground:
        """The foreground's velocities: ``foreground.density_per_kms(v_kms)`` is their density."""
        return self.model.groundwork.fit.foreground

    @property
    def v_kms(self) -> Array:
        """Each star's mean velocity, less the instruments' zero points."""
        return self.model.groundwork.velocities.v_kms

    def estimate(self, name: str) -> Estimate:
        """The median and limits of one of the model's parameters, fitted or held."""
        return Estimate.of_samples(self.model.column(self.posterior.samples, name), self.posterior.weights)

    @cached_property
    def ln_drop_at_zero(self) -> float:
        """How far σ's marginal ln L falls from its peak to below a quarter of the peak's σ, which stands for zero."""
        sigma, prior = self.posterior.samples["sigma_kms"], self.model.sigma_prior
        weights = self.posterior.weights / (sigma + prior.offset) ** prior.power  # their histogram is the likelihood
        highest = min(1.5 * self.estimate("sigma_kms").limit, prior.high)
        density, edges = np.histogram(sigma, 80, (prior.low, highest), weights=weights)
        density = gaussian_filter1d(density, 2.0)
        cold = edges[1:] <= max(edges[np.argmax(density) + 1] / 4, edges[4])
        return float(np.log(density.max() / max(density[cold].mean(), 1e-30 * density.max())))

    @cached_property
    def dispersion_kms(self) -> Estimate:
        """σ, which is a limit unless the stars are against zero."""
        sigma, weights = self.posterior.samples["sigma_kms"], self.posterior.weights
        if self.ln_drop_at_zero >= RESOLVING_DROP:
            return Estimate.of_samples(sigma, weights)
        # A galaxy looks unresolved when its stars happen to agree, so among such galaxies the plain 95% quantile
        # holds too seldom (Feldman & Cousins 1998). The top of the two-sided 95% interval does hold, under a prior
        # one power flatter than the estimate's, which by default is flat.
        flatter = weights * (sigma + self.model.sigma_prior.offset)
        limit = np.quantile(sigma, (1 + LIMIT_LEVEL) / 2, weights=flatter, method="inverted_cdf")
        return replace(Estimate.of_samples(sigma, weights, is_limit=True), limit=float(limit))

    @cached_property
    def uncorrected(self) -> "JointFit":
        """The fit with each star's spectra merely averaged: no binaries, and no pulsating stars."""
        if not self.priors.allows_variables:
            return self
        priors = replace(self.priors, binary_fraction=(0, 0), pulsating_fraction=(0, 0))
        model = JointModel(self.model.groundwork, priors)
        *_, posterior = model.posteriors(self.seed)
        return JointFit(model, posterior, priors, self.seed)

    @property
    def sigma_uncorrected_kms(self) -> Estimate:
        """σ without the correction for binaries."""
        return self.uncorrected.dispersion_kms

    @property
    def binary_fraction(self) -> Estimate:
        """The share of members in binaries of any period."""
        return self.estimate("binary_fraction")

    def _draws(self, count: int) -> Samples:
        picks = self.posterior.draw(count)
        return {name: values[picks] for name, values in self.posterior.samples.items()}

    def _odds(self, kinds: Array | float = 1.0) -> Floats:
        odds = np.empty((STAR_DRAWS, len(self.model.rows)), np.float32)
        self.model.ln_likelihood(self._draws(STAR_DRAWS), odds, kinds)
        return odds

    def _by_row(self, rows: Indices, values: Array, elsewhere: float = 0.0) -> Array:
        result = np.full(len(self.stars), elsewhere)
        result[rows] = values
        return result

    @cached_property
    def probability(self) -> Array:
        """Each star's chance of being a member. It is 0 for an excluded star."""
        odds = self._odds()
        return self._by_row(self.model.rows, (odds / (1 + odds)).mean(axis=0, dtype=float))

    def _chance_of(self, kind: int) -> Array:
        if not self.priors.allows_variables:
            return np.zeros(len(self.stars))
        weight = self.model.groundwork.velocities.errors.weight
        chance = FOREGROUND_KINDS[kind] * weight[kind == KINDS].sum(axis=0)  # if the star is foreground
        as_member = self._odds(1.0 * (kind == KINDS))
        chance[self.model.rows] = ((as_member + chance[self.model.rows]) / (1 + self._odds())).mean(axis=0)
        return chance

    @cached_property
    def p_binary(self) -> Array:
        """Each star's chance of being a binary. One that its spectra say nothing of has the binary fraction."""
        return self._chance_of(BINARY)

    @cached_property
    def p_pulsating(self) -> Array:
        """Each star's chance of varying as no orbit does."""
        return self._chance_of(PULSATING)

    @property
    def is_variable(self) -> Mask:
        """Whether a star's own spectra show that it varies, whatever the binary fraction."""
        weight = self.model.groundwork.velocities.errors.weight
        return FOREGROUND_KINDS[SINGLE] * weight[KINDS == SINGLE][0] < 1 - VARIABLE_LEVEL

    def _light_odds(self, values: dict[str, float]) -> Array:
        return values["central_odds"] * np.exp(values["falloff"] * ln_light_of(self.stars))

    @cached_property
    def _medians(self) -> dict[str, float]:
        return self.model.fixed | {name: self.estimate(name).value for name in self.posterior.samples}

    def odds_without(self, *channels: str) -> Array:
        """Each star's odds of membership from its position and the further channels, but not its velocity.

        Parameters
        ----------
        *channels : {"metallicity", "proper motion", "parallax", "colour"}
            Those to leave out too.
        """
        fit = self.model.groundwork.fit
        used = (other.member - other.foreground for name, other in fit.others.items() if name not in channels)
        return self._light_odds(self._medians) * self._by_row(fit.stars.rows, np.exp(sum(used, 0 * fit.stars.v_kms)))

    @cached_property
    def member_odds(self) -> Array:
        """Each star's odds of membership from all but its velocity. They are 0 for an excluded star."""
        return self.odds_without()

    @cached_property
    def foreground_per_kms(self) -> Array:
        """The foreground's density at each star's velocity."""
        fit = self.model.groundwork.fit
        density = self.foreground.density_per_kms(self.v_kms, self.stars.v_err_kms)
        density[fit.stars.rows] = fit.foreground_per_kms  # where a variable star has its larger error
        return density

    @cached_property
    def foreground_metallicity(self) -> Array:
        """The foreground's density at each star's metallicity. NaN where that is unmeasured or unused."""
        fit = self.model.groundwork.fit
        if "metallicity" not in fit.others:
            return np.full(len(self.stars), np.nan)
        ln_density = fit.others["metallicity"].foreground
        return self._by_row(fit.stars.rows, np.where(ln_density == 0, np.nan, np.exp(ln_density)), np.nan)

    @cached_property
    def _chemistry(self) -> Chemistry | None:
        with np.errstate(invalid="ignore"):
            factor = np.nan_to_num(self.odds_without("metallicity") / self.member_odds)
        odds = factor * self.probability / np.maximum(1 - self.probability, 1e-6)
        return fit_chemistry(self.stars, odds, self.foreground_metallicity)

    @property
    def metallicity(self) -> Estimate | None:
        """The members' mean [Fe/H], or line index. None if fewer than two members have one."""
        return self._chemistry and self._chemistry.mean

    @property
    def metallicity_spread(self) -> Estimate | None:
        """Its intrinsic spread, which may be only a limit."""
        return self._chemistry and self._chemistry.spread

    @cached_property
    def _proper_motion(self) -> tuple[Estimate, Estimate] | None:
        groundwork = self.model.groundwork
        motions, probability = groundwork.channels.get("proper motion"), self.probability[groundwork.fit.stars.rows]
        if not isinstance(motions, ProperMotions) or probability[motions.measured].sum() < 1:
            return None
        mean, error = motions.systemic_masyr(probability)
        return Estimate.normal(mean[0], error[0]), Estimate.normal(mean[1], error[1])

    @property
    def pm_ra_masyr(self) -> Estimate | None:
        """The members' mean proper motion in RA, with statistical errors. None if no member has one."""
        return self._proper_motion and self._proper_motion[0]

    @property
    def pm_dec_masyr(self) -> Estimate | None:
        """The same in Dec."""
        return self._proper_motion and self._proper_motion[1]

    @cached_property
    def zero_points_kms(self) -> dict[str, Estimate]:
        """What each instrument adds to a velocity, against the one that took the most spectra."""
        found = self.model.groundwork.velocities.zero_points
        if found is None:
            return {}
        modes, samples = found.modes_kms, self.posterior.samples
        offsets = np.repeat(found.offset_kms[:, None], len(samples["sigma_kms"]), axis=1)
        for number, mode in enumerate(modes):
            offsets += mode[:, None] * samples[f"zero_point_{number}"]
        unsampled = np.diag(found.covariance_kms2) - (modes**2).sum(axis=0)
        offsets += np.sqrt(np.abs(unsampled))[:, None] * np.random.default_rng(self.seed).normal(size=offsets.shape)
        estimates = (Estimate.of_samples(row, self.posterior.weights) for row in offsets)
        return dict(zip(found.names, estimates, strict=True))

    def _sample_at(self, values: dict[str, float]) -> Sample:
        model, stars, probability = self.model, self.stars, self.probability
        v_kms = self.v_kms[model.rows]
        kept = (probability[model.rows] > LEAST_PROBABILITY) | (np.abs(v_kms - model.peak_kms) < WING_KMS)
        rows, errors = model.rows[kept], model.errors[kept]
        offset_kms = (v_kms - sum(values[name] * term for name, term in model.terms.items()))[kept]
        odds = self._light_odds(values)[rows] * np.exp(model.groundwork.fit.ln_other_odds[model.near[kept]])
        weights = model.kind_weights({name: np.array([value]) for name, value in values.items()})
        excess = (values.get("error_scale", 1) ** 2 - 1) * errors.variance_kms2[0]
        return Sample(
            rows,
            stars.radius_pc[rows],
            offset_kms,
            stars.v_err_kms[rows],
            cut_kms=np.full(len(rows), np.inf),
            interlopers_per_kms=self.foreground_per_kms[rows] / odds,
            weight=np.ones(len(rows)),
            probability=probability[rows],
            kernels=ErrorKernels(errors.weight * weights.T, errors.shift_kms, errors.variance_kms2 + excess),
            removed_kms=stars.v_kms[rows] - offset_kms - values["v_sys_kms"],
            odds=odds,
        )

    def _sample_draws(self, count: int) -> list[Sample]:
        draws = self._draws(count)
        return [self._sample_at(self.model.fixed | {name: draws[name][i] for name in draws}) for i in range(count)]

    @cached_property
    def sample(self) -> Sample:
        """The stars as fits take them, at the posterior's medians."""
        return replace(self._sample_at(self._medians), redraw=self._sample_draws)

    @property
    def warnings(self) -> list[str]:
        """What a reader of these figures should know, a sentence each."""
        found, peak, galaxy = [], self.peak, self.stars.galaxy
        catalogued_kms = catalogued_velocity_kms(galaxy)
        is_expected = peak.is_near(catalogued_kms)
        if catalogued_kms is not None and not is_expected:
            found.append(
                f"This peak is at {peak.v_kms:.0f} km/s, but {galaxy.name} is catalogued at {catalogued_kms:.0f} km/s. "
                "It may be another system, with another size and distance, or the velocities may not be heliocentric."
            )
        hottest_kms = self.model.sigma_prior.high
        if not self.model.groundwork.is_proven:
            found.append(
                f"These stars alone do not show that this peak is a galaxy (ln B = {self.ln_bayes:.1f}), and σ is held "
                f"below {hottest_kms:.0f} km/s. Metallicities or proper motions would tell members from the foreground."
            )
        elif self.dispersion_kms.limit > 0.95 * hottest_kms:
            found.append("σ presses on the upper limit of its prior.")
        if rivals := [str(other) for other in self.peaks if not other.is_chosen and other.ln_bayes >= LEAST_LN_BAYES]:
            found.append(f"There is a rival peak at {' and '.join(rivals)}. Give it as the velocity guess to fit it.")
        if host := self.foreground.hidden_host_stars(peak.v_kms):
            found.append(
                f"About {host:,} more stars share this velocity with a wider spread, and count as foreground. "
                "If they belong, this σ is only that of a cold part of the galaxy: compare the method 'clip'."
            )
        if undated := int((self.model.groundwork.velocities.is_undated & (self.probability > 0.5)).sum()):
            found.append(f"{undated} members have undated repeats, which are taken to lie 1 to 1000 days apart.")
        return found
