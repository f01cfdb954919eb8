"""What every Jeans fit reports."""

from dataclasses import dataclass
from typing import Any

from dsph_explorer.analysis.mass.space import ModelSpace
from dsph_explorer.analysis.membership.find import Membership
from dsph_explorer.inference.posterior import Interval
from dsph_explorer.models.gravity import Halo
from dsph_explorer.models.jeans import JeansModel
from dsph_explorer.summary import Summarised

DERIVED_CAPTIONS = {
    "m300_msun": "M300 (M☉)",
    "half_light_mass_msun": "Half-light mass (M☉)",
    "dynamical_mass_to_light": "Dynamical M/L (M☉/L☉)",
    "log10_j": "log₁₀ J (GeV²/cm⁵)",
    "log10_d": "log₁₀ D (GeV/cm²)",
}


@dataclass(frozen=True, eq=False, repr=False)
class JeansFit(Summarised):
    members: Membership
    space: ModelSpace
    # The model that fits best.
    model: JeansModel
    # Each fitted and derived quantity between its limits.
    intervals: dict[str, Interval]
    notes: tuple[str, ...]

    @property
    def m300_msun(self) -> float:
        """The halo's mass within 300 pc. With no halo, the mass that Newton would infer there."""
        return self.intervals["m300_msun"].value

    @property
    def m300_interval_msun(self) -> tuple[float, float]:
        return self.intervals["m300_msun"][::2]

    @property
    def _mass_to_light(self) -> Interval | None:
        if isinstance(self.space.gravity, Halo):
            return self.intervals.get("dynamical_mass_to_light")
        return self.intervals.get("mass_to_light", Interval(*3 * [self.space.held["mass_to_light"]]))

    @property
    def mass_to_light(self) -> float | None:
        """The stars' own with no halo; the dynamical one within the half-light radius with a halo.

        None if the luminosity is unknown.
        """
        return self._mass_to_light.value if self._mass_to_light else None

    @property
    def mass_to_light_interval(self) -> tuple[float, float] | None:
        return self._mass_to_light[::2] if self._mass_to_light else None

    def caption(self, name: str) -> str:
        return DERIVED_CAPTIONS.get(name) or self.space.caption(name)

    def summary(self) -> list[tuple[str, str]]:
        rows = self.intervals.items()
        return [(self.caption(name), format(value, ".2f" if "log10" in name else ".3g")) for name, value in rows]

    def to_dict(self) -> dict[str, Any]:
        return self.members.stars.to_dict() | {
            "gravity": self.space.gravity.key,
            "n_members": self.members.n_members,
            "m300_msun": self.m300_msun,
            "mass_to_light": self.mass_to_light,
            "intervals": {name: interval._asdict() for name, interval in self.intervals.items()},
            "priors": {name: str(prior) for name, prior in self.space.priors.items()},
            "notes": self.notes,
        }
