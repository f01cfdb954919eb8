"""The shape of the orbits: β = 1 - σ_t²/σ_r²."""

from dataclasses import dataclass

from dsph_explorer.errors import require_between
from dsph_explorer.models.parameters import Model
from dsph_explorer.units import Array

MOST_TANGENTIAL = -20.0


@dataclass(frozen=True)
class Anisotropy(Model):
    """β(r) = beta0 + delta r² / (r² + radius²), the generalised Osipkov-Merritt form (Serra et al. eq. 5).

    It tends to beta0 + delta far out. `Anisotropy(0, 1, radius_pc)` is the original Osipkov-Merritt model.
    """

    beta0: float = 0.0
    delta: float = 0.0
    radius_pc: float = 300.0

    def __post_init__(self) -> None:
        require_between("The central anisotropy, beta0,", self.beta0, MOST_TANGENTIAL, 0.999)
        if self.delta != 0:
            outer = round(self.beta0 + self.delta, 12)
            require_between("The outer anisotropy, beta0 + delta,", outer, MOST_TANGENTIAL, 1)
            require_between("The anisotropy's radius_pc", self.radius_pc, 1e-3, 1e9)

    def beta(self, radius_pc: Array) -> Array:
        return self.beta0 + self.delta * radius_pc**2 / (radius_pc**2 + self.radius_pc**2)
