"""What every Jeans fit reports."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from dsph_explorer.analysis.mass.model_space import ModelSpace
from dsph_explorer.analysis.mass.near_plummer import FALLOFF
from dsph_explorer.analysis.membership.estimate import Estimate
from dsph_explorer.analysis.membership.find import Membership
from dsph_explorer.inference.posterior import Interval
from dsph_explorer.models.gravity import Halo
from dsph_explorer.models.jeans import JeansModel
from dsph_explorer.models.tracers import Tracer
from dsph_explorer.summary import Summarised

if TYPE_CHECKING:
    from dsph_explorer.analysis.mass.spec import JeansSpec

DERIVED_CAPTIONS = {
    "half_light_mass_msun": "Half-light mass (M☉)",
    "m300_msun": "M300 (M☉)",
    "dynamical_mass_to_light": "Dynamical M/L (M☉/L☉)",
    "rho150_msun_pc3": "ρ(150 pc) (M☉/pc³)",
    "half_light_slope": "Density slope at R½",
    "tidal_radius_pc": "Tidal radius (pc)",
    "log10_j": "log₁₀ J within 0.5° (GeV²/cm⁵)",
    "log10_d": "log₁₀ D within 0.5° (GeV/cm²)",
}
# The parameters that say how strong gravity is, and not what shape it has.
STRENGTHS = ("halo.mass_msun", "halo.rho_msun_pc3", "stars.mass_to_light")
# What grows with σ, and so has only an upper limit where σ has.
FOLLOWS_SIGMA = frozenset({*STRENGTHS, *DERIVED_CAPTIONS} - {"half_light_slope"})


def measured_elsewhere(space: ModelSpace) -> tuple[str, ...]:
    """The full names of a space's parameters that only carry the errors of the distance and the light."""
    return tuple(
        name
        for name in space.priors
        if name.endswith("_factor") or name == FALLOFF or space.declared[name].is_standard_normal
    )


@dataclass(frozen=True, eq=False, repr=False)
class JeansFit(Summarised):
    """Base of `PosteriorFit` and `BinnedFit`.

    Attributes
    ----------
    spec : JeansSpec
        Every choice that was made.
    members : Membership
        The stars that were fitted.
    space : ModelSpace
        The models that were tried, and their priors.
    model : JeansModel
        The one that fits best.
    intervals : mapping of str to Interval
        Each fitted and derived quantity between its limits, by full or short name. To quote one, use `estimates`.
    """

    spec: "JeansSpec"
    members: Membership
    space: ModelSpace

    if TYPE_CHECKING:

        @property
        def model(self) -> JeansModel: ...
        @property
        def intervals(self) -> Mapping[str, Interval]: ...

    @cached_property
    def digest(self) -> str:
        """The identity of these numbers."""
        return self.spec.key(self.members)

    @property
    def is_resolved(self) -> bool:
        """Whether the members' dispersion is. If not, masses, densities, J and D are only upper limits."""
        return self.members.is_resolved

    @property
    def measured_elsewhere(self) -> tuple[str, ...]:
        """The full names of the parameters that only carry the errors of the distance and the light."""
        return measured_elsewhere(self.space)

    def _upper_limit(self, name: str) -> float:
        return self.intervals[name].high

    @cached_property
    def estimates(self) -> Mapping[str, Estimate]:
        """`intervals` as they should be quoted: where σ is unresolved, what follows from it is an upper limit."""
        return self.space.named(
            {
                name: Estimate(*interval, self._upper_limit(name), not self.is_resolved and name in FOLLOWS_SIGMA)
                for name, interval in self.intervals.items()
            }
        )

    def _quoted(self, name: str) -> float:
        estimate = self.estimates[name]
        return estimate.limit if estimate.is_limit else estimate.value

    def _quoted_limits(self, name: str) -> tuple[float, float]:
        estimate = self.estimates[name]
        return (0.0, estimate.limit) if estimate.is_limit else (estimate.low, estimate.high)

    @property
    def m300_msun(self) -> float:
        """The halo's mass within 300 pc; with no halo, the mass that Newton would infer there.

        Unless `is_resolved`, it is the upper limit.
        """
        return self._quoted("m300_msun")

    @property
    def m300_interval_msun(self) -> tuple[float, float]:
        """The limits on `m300_msun`. Unless `is_resolved`, they are 0 and the upper limit."""
        return self._quoted_limits("m300_msun")

    @property
    def _mass_to_light_name(self) -> str:
        return "dynamical_mass_to_light" if isinstance(self.space.gravity, Halo) else "stars.mass_to_light"

    @property
    def mass_to_light(self) -> float | None:
        """The stars' own with no halo; the dynamical one within the half-light radius with a halo.

        It is None if the luminosity is unknown, and an upper limit unless `is_resolved`.
        """
        if self._mass_to_light_name in self.intervals:
            return self._quoted(self._mass_to_light_name)
        return self.space.value("stars.mass_to_light") if self.space.luminosity_lsun else None

    @property
    def mass_to_light_interval(self) -> tuple[float, float] | None:
        """The limits on `mass_to_light`."""
        if self._mass_to_light_name in self.intervals:
            return self._quoted_limits(self._mass_to_light_name)
        return None if (held := self.mass_to_light) is None else (held, held)

    @property
    def notes(self) -> tuple[str, ...]:
        """What a reader must know before quoting the numbers."""
        members, galaxy, notes = self.members, self.members.stars.galaxy, list(self.members.warnings)
        is_size_given = self.spec.photometry is not None or isinstance(self.spec.tracer, Tracer)
        if "half_light_arcmin" in galaxy.estimated and not is_size_given:
            notes.append("The half-light radius is estimated from the spectroscopic stars. Give a photometric one.")
        notes += self.spec.photometry.notes if self.spec.photometry else ()
        if self.space.luminosity_lsun is None:
            notes.append("The luminosity is unknown, so the stars are taken to be weightless.")
        if beyond := int((members.stars.radius_pc[members.is_member] >= self.space.tracer.edge_pc).sum()):
            notes.append(f"{beyond} members beyond the King tidal radius cannot be modelled. Try a Plummer tracer.")
        return tuple(notes)

    def caption(self, name: str) -> str:
        """The label and unit of any quantity in `intervals`."""
        return DERIVED_CAPTIONS.get(name) or self.space.caption(name)

    def text(self, name: str) -> str:
        """A quantity in `intervals` with its limits, or as an upper limit."""
        estimate = self.estimates[name]
        is_plain = "log10" in name or "slope" in name or estimate.low < 0 or name.endswith(("beta", "beta_outer"))
        if is_plain:
            return format(estimate, "z.2f")
        return format(estimate, ",.0f") if name.endswith("_pc") and estimate.low >= 10 else estimate.scientific()

    def summary(self) -> list[tuple[str, str]]:
        """Rows of (quantity, value): the members, what follows from the fit, and then its parameters."""
        names = [*(name for name in DERIVED_CAPTIONS if name in self.intervals), *self.space.priors]
        names = [name for name in names if name not in self.measured_elsewhere]
        return [("stars", self.members.description), *((self.caption(name), self.text(name)) for name in names)]

    def to_dict(self) -> dict[str, Any]:
        """Every figure as plain values, by short name. An upper limit has no central value."""
        short = self.space.short_name
        return self.members.stars.to_dict() | {
            "gravity": self.space.gravity.key,
            "members": self.members.description,
            "method": self.members.method,
            "n_members": self.members.n_members,
            "is_resolved": self.is_resolved,
            "m300_msun": self.m300_msun if self.is_resolved else None,
            "mass_to_light": self.mass_to_light if self.is_resolved else None,
            "intervals": {short(name): estimate.to_dict() for name, estimate in self.estimates.items()},
            "priors": {short(name): str(prior) for name, prior in self.space.priors.items()},
            **({"photometry": self.spec.photometry.to_dict()} if self.spec.photometry else {}),
            "as_published": self.spec.recipe is not None,
            "notes": self.notes,
            "digest": self.digest,
        }
