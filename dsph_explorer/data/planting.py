"""Secondary objects planted among existing stars, as in section 2.3 of Pace et al. (2014)."""

from dataclasses import dataclass, replace

import numpy as np

from dsph_explorer.data.catalog import Catalog
from dsph_explorer.data.frame import Frame
from dsph_explorer.data.truth import Origin, Truth
from dsph_explorer.errors import choose, require_between
from dsph_explorer.models.tracers import King, Plummer
from dsph_explorer.units import Array

# Surface densities of unit total against distance in units of the object's radius. A King object's radius is
# its tidal one, three times its core as in the paper's mocks; a Plummer's is its half-light radius.
SHAPES = {
    "top_hat": lambda x: (x <= 1) / np.pi,
    "king": King(1 / 3, 1).surface_density,
    "plummer": Plummer(1).surface_density,
}


@dataclass(frozen=True)
class Secondary:
    """A round object at (x, y) in the major-axis frame, which holds `local_fraction` of the stars at its centre."""

    x_pc: float
    y_pc: float
    radius_pc: float = 150.0
    v_offset_kms: float = 0.0
    sigma_kms: float = 3.0
    local_fraction: float = 0.8
    shape: str = "top_hat"

    def __post_init__(self) -> None:
        choose("shape", self.shape, SHAPES)
        require_between("x_pc", self.x_pc, -1e6, 1e6)
        require_between("y_pc", self.y_pc, -1e6, 1e6)
        require_between("radius_pc", self.radius_pc, 1e-3, 1e6)
        require_between("v_offset_kms", self.v_offset_kms, -1000, 1000)
        require_between("sigma_kms", self.sigma_kms, 0, 1000)
        require_between("local_fraction", self.local_fraction, 0, 1)

    def fraction_at(self, frame: Frame, x_pc: Array, y_pc: Array) -> Array:
        """Eq. 7: the share of the stars at each position that belong to this object."""
        shape = SHAPES[self.shape]
        profile = shape(np.hypot(x_pc - self.x_pc, y_pc - self.y_pc) / self.radius_pc) / shape(np.array(0.0))
        primary = frame.primary_density(x_pc, y_pc) / frame.primary_density(np.array(self.x_pc), np.array(self.y_pc))
        own = self.local_fraction * profile
        return own / np.maximum(own + (1 - self.local_fraction) * primary, 1e-300)


# The three-component fit of Table 2, with velocities relative to its primary.
PACE_OBJECTS = (Secondary(260, -70, 151, -1.0, 4.25, 0.70), Secondary(-230, 220, 269, -12.75, 9.25, 0.85))


def plant(stars: Catalog, *objects: Secondary, seed: int = 0) -> Catalog:
    """Redraw the velocities of the members that fall to each object. The result counts as simulated."""
    rng, frame = np.random.default_rng([seed, 1]), Frame.of(stars.galaxy)
    truth = stars.truth
    if truth is None:
        is_member = np.ones(len(stars), dtype=bool) if stars.p_member is None else stars.p_member > 0.5
        origin = np.where(is_member, Origin.MEMBER, Origin.FOREGROUND).astype(np.int8)
        truth = Truth(origin, float(np.median(stars.v_kms[is_member])), seed)
    origin, v_kms = truth.origin.copy(), stars.v_kms.copy()
    x_pc, y_pc = frame.positions_pc(stars.ra_deg, stars.dec_deg)
    for planted in objects:
        falls = truth.is_member & (rng.random(len(stars)) < planted.fraction_at(frame, x_pc, y_pc))
        drawn = rng.normal(truth.v_sys_kms + planted.v_offset_kms, np.hypot(planted.sigma_kms, stars.v_err_kms))
        origin[falls], v_kms[falls] = Origin.SECONDARY, drawn[falls]
    return replace(stars, v_kms=v_kms, truth=replace(truth, origin=origin, objects=truth.objects + objects))
