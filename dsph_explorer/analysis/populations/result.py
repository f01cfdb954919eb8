"""What `fit_populations` gives: each population's size, dispersion and mass, and the slope between the masses."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from dsph_explorer.analysis.membership.result import Membership
from dsph_explorer.analysis.populations import mixtures
from dsph_explorer.analysis.populations.metallicity import Metallicities
from dsph_explorer.analysis.populations.rings import Rings, TwoPopulations
from dsph_explorer.analysis.populations.splitting import FEWEST_A_SIDE, HardCut, SigmaProfile, hard_cut, sigma_profile
from dsph_explorer.errors import choose
from dsph_explorer.identity import digest
from dsph_explorer.inference.posterior import ONE_SIGMA, Interval, Posterior, evidence_in_words
from dsph_explorer.models.estimators import wolf_mass_msun
from dsph_explorer.models.tracers import Plummer
from dsph_explorer.summary import Summarised
from dsph_explorer.units import Array
from dsph_explorer.wording import mass_text

if TYPE_CHECKING:
    from dsph_explorer.analysis.populations.spec import PopulationSpec

NAMES = ("rich", "poor")
# "Moderate" on the scale of Trotta (2008), as for substructure.
FOUND_LN_BAYES = 2.5
# M ∝ r² at the centre of an NFW halo, and rises more slowly everywhere else.
STEEPEST_CUSP_SLOPE = 2.0
# Equal-weight draws behind the limits, and behind each star's chances.
DRAWS, STAR_DRAWS = 2000, 100


def interval_of(draws: Array, level: float = ONE_SIGMA) -> Interval:
    """The median and equal-tailed limits of equal-weight draws."""
    return Interval(*np.quantile(draws, [(1 - level) / 2, 0.5, (1 + level) / 2]).tolist())


class StellarPopulation(NamedTuple):
    """One population's figures, each a median between its 68% limits.

    Attributes
    ----------
    share : Interval
        Of all the galaxy's stars, observed or not.
    half_light_pc : Interval
        Projected and circularised. It includes the error of the galaxy's own size.
    sigma_kms : Interval
        The rms over its observed stars.
    metallicity, metallicity_spread : Interval
        Its mean and intrinsic spread, in the catalogue's unit.
    mass_msun : Interval
        Within 1.8 times `half_light_pc`, where the estimate depends least on the halo (Errani et al. 2018).
    half_light_mass_msun : Interval
        Within the deprojected half-light radius, 1.3 times `half_light_pc` (Wolf et al. 2010). It is high in a core.
    """

    share: Interval
    half_light_pc: Interval
    sigma_kms: Interval
    metallicity: Interval
    metallicity_spread: Interval
    mass_msun: Interval
    half_light_mass_msun: Interval


@dataclass(frozen=True, eq=False, repr=False)
class Populations(Summarised):
    """Two populations, and the evidence for them.

    Attributes
    ----------
    members : Membership
        The joint model that gave the foreground.
    spec : PopulationSpec
    key : str
        `spec.key` of the members that were given.
    metallicities : Metallicities
    rings : Rings
    posterior, single : Posterior
        Of two populations and of one, in the scaled parameters of `mixtures`. `draws` has the physical figures.
    draft : int
        0 for a finished result. A draft has no `single`.
    """

    members: Membership
    spec: "PopulationSpec"
    key: str
    metallicities: Metallicities
    rings: Rings
    posterior: Posterior
    single: Posterior | None = None
    draft: int = 0

    @property
    def digest(self) -> str:
        """The identity of this result, in the keys of whatever is computed from it."""
        return digest(self.key, self.draft) if self.draft else self.key

    @cached_property
    def ln_bayes(self) -> float:
        """ln B of two populations against the best single one, with a metallicity gradient or not. NaN in a draft."""
        if self.single is None:
            return math.nan
        return self.posterior.ln_evidence - mixtures.best_single_ln_evidence(self.single)

    @property
    def ln_bayes_err(self) -> float:
        """A 95% bound on the sampler's error in `ln_bayes`."""
        return math.hypot(self.posterior.ln_evidence_err, self.single.ln_evidence_err) if self.single else math.inf

    @property
    def are_two(self) -> bool:
        """Whether `ln_bayes` is above 2.5."""
        return self.ln_bayes > FOUND_LN_BAYES

    @property
    def converged(self) -> bool:
        """Whether both fits reached their precision."""
        return self.posterior.converged and self.single is not None and self.single.converged

    def _samples(self, count: int) -> dict[str, Array]:
        picks = self.posterior.draw(count)
        return {name: values[picks] for name, values in self.posterior.samples.items()}

    def models(self, radius_pc: Array, count: int = STAR_DRAWS) -> TwoPopulations:
        """`count` models from the posterior, at elliptical radii of shape (radii,)."""
        radius = radius_pc / self.members.stars.galaxy.half_light_pc
        return mixtures.two_populations(self._samples(count), radius, self.rings.rms_kms)

    @cached_property
    def draws(self) -> Mapping[str, Array]:
        """Equal-weight draws of "slope", and of each field of `StellarPopulation` as in "rich.sigma_kms"."""
        samples, models = self._samples(DRAWS), self.models(self.rings.radius_pc, DRAWS)
        galaxy, metal = self.members.stars.galaxy, self.metallicities
        size_pc = galaxy.half_light_pc * np.random.default_rng(0).lognormal(0, galaxy.half_light_rel_err, DRAWS)
        sizes_pc = size_pc * mixtures.half_light_radii(samples["rich_share"], samples["size_ratio"])
        sigma_kms = mixtures.mean_dispersions_kms(models, self.rings)
        pairs = {
            "share": np.stack([samples["rich_share"], 1 - samples["rich_share"]]),
            "half_light_pc": sizes_pc,
            "sigma_kms": sigma_kms,
            "metallicity": metal.centre + metal.scale * models.mean[..., 0],
            "metallicity_spread": metal.scale * models.spread[..., 0],
            "mass_msun": mixtures.masses_msun(sizes_pc, sigma_kms),
            "half_light_mass_msun": wolf_mass_msun(1.0, Plummer(1.0).half_light_3d_pc) * sizes_pc * sigma_kms**2,
        }
        named = {f"{name}.{field}": pair[k] for k, name in enumerate(NAMES) for field, pair in pairs.items()}
        return named | {"slope": mixtures.mass_slope(sizes_pc, sigma_kms)}

    def _population(self, name: str) -> StellarPopulation:
        return StellarPopulation(*(interval_of(self.draws[f"{name}.{field}"]) for field in StellarPopulation._fields))

    @cached_property
    def rich(self) -> StellarPopulation:
        """The compact, metal-rich population."""
        return self._population("rich")

    @cached_property
    def poor(self) -> StellarPopulation:
        """The extended, metal-poor population."""
        return self._population("poor")

    @property
    def slope(self) -> float:
        """Γ = Δ ln M / Δ ln r between the two masses: at most 3 in a core, and under 2 in NFW."""
        return interval_of(self.draws["slope"]).value

    @property
    def slope_interval(self) -> tuple[float, float]:
        """The 68% limits of Γ."""
        return interval_of(self.draws["slope"])[::2]

    @property
    def p_steeper_than_cusp(self) -> float:
        """The posterior probability that Γ > 2, which no NFW halo can give."""
        return float(np.mean(self.draws["slope"] > STEEPEST_CUSP_SLOPE))

    @property
    def metallicity_gradient(self) -> Interval | None:
        """The single population's gradient at the half-light radius, per half-light radius. None in a draft."""
        if self.single is None:
            return None
        # x = asinh(R / R_h) rises at 1 / √2 there.
        return self.single.interval(self.single.samples["metal_gradient"] * self.metallicities.scale / math.sqrt(2))

    @cached_property
    def _chances(self) -> Array:
        chances = np.zeros((2, len(self.members.stars)))
        chances[:, self.rings.rows] = self.rings.chances(self.models(self.rings.radius_pc))
        return chances

    @property
    def p_rich(self) -> Array:
        """Each catalogue star's chance of being a metal-rich member."""
        return self._chances[0]

    @property
    def p_poor(self) -> Array:
        """The same for the metal-poor. What `p_rich` and `p_poor` leave is the chance of being foreground."""
        return self._chances[1]

    @property
    def population(self) -> np.ndarray:
        """Each catalogue star's likeliest home: "rich", "poor", or "" if it is probably no member."""
        return np.where(self._chances.sum(axis=0) > 0.5, np.array(NAMES)[self._chances.argmax(axis=0)], "")

    def sigma_profile(self, population: str) -> SigmaProfile:
        """The dispersion in rings of "rich" or "poor", with each star weighted by its chance of belonging to it."""
        chances = choose("population", population, dict(zip(NAMES, self._chances, strict=True)))
        return sigma_profile(self.members, self.rings, chances)

    @property
    def dividing_metallicity(self) -> float:
        """The metallicity that as many members exceed as the mixture counts metal-rich."""
        is_used = np.isfinite(self.metallicities.values) & (self._chances.sum(axis=0) > 0.5)
        poor_share = self.p_poor[is_used].sum() / self._chances[:, is_used].sum()
        spare = min(2 * FEWEST_A_SIDE / is_used.sum(), 0.5)  # so that both sides can be weighed
        poor_share = np.clip(poor_share, spare, 1 - spare)
        return float(np.quantile(self.metallicities.values[is_used], poor_share))

    def hard_cut(self, metallicity: float | None = None) -> HardCut:
        """The older method, for comparison: split the members at one metallicity, and weigh each side.

        Parameters
        ----------
        metallicity : float, optional
            In the unit of `metallicities.values`. By default, `dividing_metallicity`.

        Returns
        -------
        HardCut

        Raises
        ------
        InputError
            If either side has fewer than 10 members.
        """
        cut = self.dividing_metallicity if metallicity is None else metallicity
        return hard_cut(self.members, self.rings, self.metallicities, cut)

    @property
    def verdict(self) -> str:
        """The finding, in a sentence."""
        slope = f"Γ = {interval_of(self.draws['slope']):.2f}"
        if self.draft:
            return "Still weighing two populations against one. This is a first, rough split."
        if not self.are_two:
            leaning = "One population fits better" if self.ln_bayes < 0 else "Two populations are not established"
            return f"{leaning} (ln B = {self.ln_bayes:.1f} for two), so these stars give no mass slope."
        if self.p_steeper_than_cusp > 0.95:
            meaning = "more steeply than in any NFW cusp"
        else:
            meaning = (
                "which leans towards a core"
                if self.p_steeper_than_cusp > 0.8
                else "which rules out neither a core nor a cusp"
            )
        return (
            f"Two populations (ln B = {self.ln_bayes:.1f}). Between their radii the mass rises with {slope}, {meaning}."
        )

    @property
    def warnings(self) -> list[str]:
        """What a reader of these figures should know, a sentence each."""
        found = []
        if not self.draft and not self.converged:
            found.append("The sampler did not converge, so ln B and the limits are rough. Try another seed.")
        if "half_light_arcmin" in self.members.stars.galaxy.estimated:
            found.append("The galaxy's size was estimated from these stars. Give a photometric half_light_arcmin.")
        if self.metallicities.kind == "index" and self.metallicities.magnitude_slope is None:
            found.append("The line index has no magnitudes, so it is taken to be corrected for them already.")
        return found

    def title(self) -> str:
        """The heading of the summary."""
        return f"Stellar populations of {self.members.stars.label}"

    def _population_rows(self) -> list[tuple[str, str, str]]:
        """Rows of a quantity's name, and its value for the metal-rich and the metal-poor."""
        label, rich, poor = self.metallicities.label, self.rich, self.poor
        columns = (
            ("share of the stars", "share", ".2f"),
            (f"mean {label}", "metallicity", ".2f" if self.metallicities.scale > 0.2 else ".3f"),
            (f"spread of {label}", "metallicity_spread", ".2f" if self.metallicities.scale > 0.2 else ".3f"),
            ("half-light radius (pc)", "half_light_pc", ".0f"),
            ("σ (km/s)", "sigma_kms", ".1f"),
        )
        rows = [(name, format(getattr(rich, f), spec), format(getattr(poor, f), spec)) for name, f, spec in columns]
        for name, field in (("mass in 1.8 half-light radii", "mass_msun"), ("half-light mass", "half_light_mass_msun")):
            inner, outer = getattr(rich, field), getattr(poor, field)
            rows.append((name, mass_text(inner.value, inner[::2]), mass_text(outer.value, outer[::2])))
        return rows

    def summary(self) -> list[tuple[str, str]]:
        """Rows of (quantity, value). The two populations are described only if they were found."""
        label, slope = self.metallicities.label, self.metallicities.magnitude_slope
        rows = [("verdict", self.verdict), ("members", self.members.description)]
        if not self.draft:
            strength = f"{evidence_in_words(abs(self.ln_bayes))}, for {'two' if self.ln_bayes > 0 else 'one'}"
            rows.append(("ln B", f"{self.ln_bayes:.2f} ± {self.ln_bayes_err:.2f} ({strength})"))
        if self.are_two or self.draft:
            rows.append(("slope Γ", f"{interval_of(self.draws['slope']):.2f}"))
            rows.append(("P(Γ > 2)", f"{self.p_steeper_than_cusp:.3f}"))
            for side, name in enumerate(("metal-rich", "metal-poor"), start=1):
                rows += [(f"{name}: {row[0]}", row[side]) for row in self._population_rows()]
        else:
            rows.append((f"gradient of {label}", f"{self.metallicity_gradient:.3f} per half-light radius"))
        if slope is not None:
            how = "fitted" if self.spec.magnitude_slope is None else "given"
            rows.append(("index corrected by", f"{slope:+.3f} a magnitude ({how})"))
        return [*rows, *(("warning", warning) for warning in self.warnings)]

    def to_dict(self) -> dict[str, Any]:
        """The figures, for JSON."""
        gradient = self.metallicity_gradient
        names = ("ln_bayes", "ln_bayes_err", "are_two", "converged", "slope", "slope_interval", "p_steeper_than_cusp")
        return self.members.stars.to_dict() | {
            "n_members": self.members.n_members,
            **{name: getattr(self, name) for name in names},
            **{name: {k: v._asdict() for k, v in getattr(self, name)._asdict().items()} for name in NAMES},
            "metallicity_kind": self.metallicities.kind,
            "magnitude_slope": self.metallicities.magnitude_slope,
            "metallicity_gradient": gradient and gradient._asdict(),
            "warnings": self.warnings,
        }
