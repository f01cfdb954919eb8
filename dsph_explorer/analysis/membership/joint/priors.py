"""The joint model's priors: one set for every galaxy."""

from dataclasses import dataclass

import numpy as np

from dsph_explorer.errors import InputError, require_between
from dsph_explorer.units import Array

# The prior on σ levels off below a typical velocity error. Flat in the log above, it does not inflate a σ from few
# stars; flat below, it does not pile up at zero.
SIGMA_OFFSET_KMS = 1.5
# Members for each foreground star at the centre, flat in the log: from a swamped dwarf to a list of members.
CENTRAL_ODDS_RANGE = (0.1, 1e5)
# The odds fall as the Plummer profile to a power γ = 1 ± this, since the profile and the targeting are not exact.
FALLOFF_SCATTER = 0.25
# Each component of the velocity gradient, across one half-light radius. Antlia II's, the steepest known, is 10.
GRADIENT_SCATTER_KMS = 6.0
# With this many members σ may vary with radius, and the tails may be heavy. Fewer cannot show either, and in a
# galaxy colder than this the tails are the binaries'.
FLEXIBLE_MEMBERS, FLEXIBLE_SIGMA_KMS = 150, 4.0
# There only repeat spectra tell variable stars from radial orbits, which would pass for them under flat priors on
# their shares. With these powers of the shares, σ is within 3% whether there are binaries or not.
FLEXIBLE_POWERS = {"binary_fraction": -0.5, "pulsating_fraction": -0.9}
# Unless this share of its members have repeats, nothing is learnt of the binary fraction there: it stays the prior's.
# Nor may more than the second share pulsate, or the far wings of radial orbits would.
LEAST_REPEATED_SHARE, MOST_UNSEEN_PULSATING = 0.1, 0.02
# A peak that the stars alone do not prove has no upper bound on σ but this: no faint dwarf is known to be hotter.
UNPROVEN_SIGMA_KMS = 10.0
# Of d ln σ / d asinh(R / R_h). Equilibrium models span about ±0.4. The tails' slope differs from it by as much.
SIGMA_SLOPE_SCATTER = 0.25
# So many stars also show whether the faint ones scatter more than their errors say, as they often do by a fifth.
ERROR_SCALE_SCATTER = 0.15
# Heavy tails are a share of the stars with a wider Gaussian. The greatest contrast gives a kurtosis of 5.7.
TAIL_SHARE_RANGE, MOST_TAIL_CONTRAST = (0.05, 0.5), 0.95


@dataclass(frozen=True)
class PowerLaw:
    """A density proportional to x + `offset` to the `power`, between two limits."""

    low: float
    high: float
    power: float
    offset: float = 0.0

    @property
    def _ends(self) -> tuple[float, float, float]:
        """The limits in x to the exponent, in which the prior is flat; and that exponent."""
        exponent = max(self.power + 1, 1e-4)  # flat in the log is the limit
        return (self.low + self.offset) ** exponent, (self.high + self.offset) ** exponent, exponent

    def from_unit(self, unit: Array) -> Array:
        """The values that have these shares of the prior below them."""
        low, high, exponent = self._ends
        return (low + (high - low) * unit) ** (1 / exponent) - self.offset

    def to_unit(self, values: Array) -> Array:
        """The share of the prior below each value."""
        low, high, exponent = self._ends
        return ((values + self.offset) ** exponent - low) / (high - low)


@dataclass(frozen=True)
class JointPriors:
    """The priors that can be moved. A range whose two ends are equal fixes its parameter.

    Attributes
    ----------
    sigma_kms : tuple of float
        The range of the dispersion.
    sigma_power : float
        Its density goes as σ + 1.5 km/s to this power, so 0 is flat. The upper limit takes one power more.
    binary_fraction, pulsating_fraction : tuple of float
        The ranges of the shares of members that are in binaries of any period, and that pulsate. The priors are
        flat, but favour low values in a dwarf that is large enough to have heavy tails of its own.
    """

    sigma_kms: tuple[float, float] = (0.01, 40.0)
    sigma_power: float = -1.0
    binary_fraction: tuple[float, float] = (0.0, 1.0)
    pulsating_fraction: tuple[float, float] = (0.0, 0.06)

    def __post_init__(self) -> None:
        allowed = {"sigma_kms": (0.001, 200), "binary_fraction": (0, 1), "pulsating_fraction": (0, 0.5)}
        for name, (least, most) in allowed.items():
            ends = np.ravel(getattr(self, name)).tolist()
            if len(ends) not in (1, 2):
                raise InputError(f"The prior on {name} must be one number, or a pair of limits.")
            require_between(f"The lower limit of {name}", ends[0], least, most)
            require_between(f"The upper limit of {name}", ends[-1], ends[0], most)
            object.__setattr__(self, name, (float(ends[0]), float(ends[-1])))
        require_between("sigma_power", self.sigma_power, -1, 1)
        if self.sigma_kms[0] == self.sigma_kms[1]:
            raise InputError("The prior on sigma_kms is empty: its lower limit must be below its upper one.")

    @property
    def sigma(self) -> PowerLaw:
        """The prior on σ."""
        return PowerLaw(*self.sigma_kms, self.sigma_power, SIGMA_OFFSET_KMS)

    @property
    def allows_variables(self) -> bool:
        """False if there may be neither binaries nor pulsating stars: then each star's spectra are just averaged."""
        return self.binary_fraction[1] > 0 or self.pulsating_fraction[1] > 0
