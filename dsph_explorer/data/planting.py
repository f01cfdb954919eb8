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
    """A round object of stars that move together, inside a galaxy.

    Attributes
    ----------
    x_pc, y_pc : float
        Its centre, along the galaxy's major and minor axes.
    radius_pc : float
        A top hat's edge, a King object's tidal radius, or a Plummer's half-light radius.
    v_offset_kms, sigma_kms : float
        Its mean velocity relative to the galaxy, and its dispersion.
    local_fraction : float
        The share of the stars at its centre that belong to it.
    shape : {"top_hat", "king", "plummer"}
    """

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
        """Eq. 7: the share of the stars at each position that belong to this object.

        Parameters
        ----------
        frame : Frame
            It gives the galaxy's own density.
        x_pc, y_pc : ndarray
            Positions in that frame.

        Returns
        -------
        ndarray
            From 0 to 1, like `x_pc`.
        """
        shape = SHAPES[self.shape]
        profile = shape(np.hypot(x_pc - self.x_pc, y_pc - self.y_pc) / self.radius_pc) / shape(np.array(0.0))
        primary = frame.primary_density(x_pc, y_pc) / frame.primary_density(np.array(self.x_pc), np.array(self.y_pc))
        secondary = self.local_fraction * profile
        return secondary / np.maximum(secondary + (1 - self.local_fraction) * primary, 1e-300)


# The three-component fit of Table 2, with velocities relative to its primary.
PACE_OBJECTS = (Secondary(260, -70, 151, -1.0, 4.25, 0.70), Secondary(-230, 220, 269, -12.75, 9.25, 0.85))


def plant(stars: Catalog, *objects: Secondary, seed: int = 0) -> Catalog:
    """Redraw the velocities of the members that fall to each object.

    Parameters
    ----------
    stars : Catalog
        Real or simulated. Real members are those with `p_member` above 0.5, or else all.
    *objects : Secondary
    seed : int

    Returns
    -------
    Catalog
        The same stars, labelled as simulated. A star's spectra move with its mean, so a binary stays one.
    """
    rng, frame = np.random.default_rng([seed, 1]), Frame.of(stars.galaxy)
    truth = stars.truth
    if truth is None:
        is_member = np.ones(len(stars), dtype=bool) if stars.p_member is None else stars.p_member > 0.5
        origin = np.where(is_member, Origin.MEMBER, Origin.FOREGROUND).astype(np.int8)
        truth = Truth(origin, float(np.median(stars.v_kms[is_member])), seed)
    origin, v_kms = truth.origin.copy(), stars.v_kms.copy()
    true_kms = None if truth.v_kms is None else truth.v_kms.copy()
    # Where the truth is known, a star keeps its own error and orbital motion.
    error_kms = rng.normal(0, stars.v_err_kms) if true_kms is None else v_kms - true_kms
    x_pc, y_pc = frame.positions_pc(stars.ra_deg, stars.dec_deg)
    for planted in objects:
        falls = truth.is_member & (rng.random(len(stars)) < planted.fraction_at(frame, x_pc, y_pc))
        drawn = rng.normal(truth.v_sys_kms + planted.v_offset_kms, planted.sigma_kms, len(stars))
        origin[falls], v_kms[falls] = Origin.SECONDARY, (drawn + error_kms)[falls]
        if true_kms is not None:
            true_kms[falls] = drawn[falls]
    spectra = stars.spectra
    if spectra is not None:
        spectra = replace(spectra, v_kms=spectra.v_kms + (v_kms - stars.v_kms)[spectra.star])
    truth = replace(truth, origin=origin, v_kms=true_kms, objects=truth.objects + objects)
    return replace(stars, v_kms=v_kms, spectra=spectra, truth=truth)
