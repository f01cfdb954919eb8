"""The priors of a search."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dsph_explorer.analysis.substructure.stars import SearchStars
from dsph_explorer.data.frame import PACE_FIELD, Limits, PublishedField
from dsph_explorer.errors import InputError, require_between
from dsph_explorer.inference.priors import LogUniform, Uniform

PARAMETER_CAPTIONS = {
    "v_primary_kms": "Primary velocity (km/s)",
    "sigma_primary_kms": "Primary σ (km/s)",
    "v_secondary_kms": "Object velocity (km/s)",
    "sigma_secondary_kms": "Object σ (km/s)",
    "x_pc": "Object x (pc)",
    "y_pc": "Object y (pc)",
    "radius_pc": "Object radius (pc)",
    "fraction": "Object's share F",
}
PRIMARY_PARAMETERS, OBJECT_PARAMETERS = tuple(PARAMETER_CAPTIONS)[:2], tuple(PARAMETER_CAPTIONS)[2:]
# By the first word of a name: wider than any dwarf needs, and within what single precision can hold.
_ALLOWED = {"v": (-2e4, 2e4), "sigma": (0, 1e4), "radius": (1e-3, 1e6), "fraction": (1e-12, 1)}


def checked_limits(name: str, limits: Limits) -> Limits:
    """`limits` as two floats. An InputError says why they cannot be a prior on the parameter `name`."""
    if name not in PARAMETER_CAPTIONS:
        raise InputError(f"There is no prior on {name}. Choose among: {', '.join(PARAMETER_CAPTIONS)}.")
    if np.shape(limits) != (2,):
        raise InputError(f"The prior on {name} needs two limits, as in {name}=(low, high).")
    low, high = limits
    for limit in limits:
        require_between(f"A limit of the prior on {name}", limit, *_ALLOWED.get(name.split("_")[0], (-1e6, 1e6)))
    if not low < high:
        raise InputError(f"The prior on {name} is empty: its lower limit {low:g} must be below {high:g}.")
    return float(low), float(high)


@dataclass(frozen=True)
class SearchPriors:
    """Limits of the paper's eight parameters. Radius and fraction are flat in the log, the rest flat.

    Attributes
    ----------
    v_primary_kms, sigma_primary_kms : tuple of float
        The primary's velocity and dispersion. Where these vary with position, their means over the members.
    v_secondary_kms, sigma_secondary_kms : tuple of float
        The object's. A velocity gradient, if there is one, adds to its velocity as to the primary's.
    x_pc, y_pc, radius_pc : tuple of float
        Its centre in the major-axis frame, and its radius.
    fraction : tuple of float
        Its share F of all the stars.
    """

    v_primary_kms: Limits
    sigma_primary_kms: Limits
    v_secondary_kms: Limits
    sigma_secondary_kms: Limits
    x_pc: Limits
    y_pc: Limits
    radius_pc: Limits
    fraction: Limits

    def __post_init__(self) -> None:
        for name in PARAMETER_CAPTIONS:
            object.__setattr__(self, name, checked_limits(name, getattr(self, name)))

    def __getitem__(self, name: str) -> Uniform:
        return self._by_name[name]

    @cached_property
    def _by_name(self) -> dict[str, Uniform]:
        in_logs = ("radius_pc", "fraction")
        return {name: (LogUniform if name in in_logs else Uniform)(*getattr(self, name)) for name in PARAMETER_CAPTIONS}

    def changed(self, **limits: Limits) -> "SearchPriors":
        """These priors with some limits replaced, as in ``changed(radius_pc=(50, 200))``."""
        return replace(self, **{name: checked_limits(name, pair) for name, pair in limits.items()})

    @classmethod
    def preset(cls, stars: SearchStars, cut: int, field: PublishedField = PACE_FIELD) -> "SearchPriors":
        """The paper's priors for its own galaxy, and for others the same scaled by their dispersion and size.

        Parameters
        ----------
        stars : SearchStars
        cut : int
            1 looks for a cold object; 2 for one of any dispersion that may move against its host.
        field : PublishedField
            The paper's priors.
        """
        if cut not in (1, 2):
            raise InputError(f"cut must be 1 (cold objects) or 2 (velocity offsets too), not {cut!r}.")
        galaxy, paper, v_kms = stars.frame.galaxy, field.galaxy, stars.v_kms[stars.is_member]
        size = galaxy.half_light_arcmin * galaxy.distance_kpc / (paper.half_light_arcmin * paper.distance_kpc)
        (offset, sigma), drift = field.cuts[int(cut) - 1], field.primary_offset_kms[1]
        centre_kms, speed, minor_pc = field.v_sys_kms, 1.0, field.minor_pc
        if not field.covers(galaxy):
            centre_kms, speed = round(float(v_kms.mean()), 1), float(v_kms.std()) / field.sigma_kms
            # The paper leant Cut 2 towards the object that it had seen. Elsewhere no side is known.
            offset = (offset[0], -offset[0])
            minor_pc = max(field.major_pc * (1 - galaxy.ellipticity), field.minor_pc)
            # With few stars the mean itself is uncertain, and its prior must reach four standard errors.
            drift = max(drift, 4 * field.sigma_kms / np.sqrt(len(v_kms)))

        def scaled(limits: Limits, factor: float, origin: float = 0) -> Limits:
            return origin + float(f"{limits[0] * factor:.2g}"), origin + float(f"{limits[1] * factor:.2g}")

        return cls(
            v_primary_kms=scaled((-drift, drift), speed, centre_kms),
            sigma_primary_kms=scaled(field.primary_sigma_kms, speed),
            v_secondary_kms=scaled(offset, speed, centre_kms),
            sigma_secondary_kms=scaled(sigma, speed),
            x_pc=scaled((-field.major_pc, field.major_pc), size),
            y_pc=scaled((-minor_pc, minor_pc), size),
            radius_pc=scaled(field.radius_pc, size),
            fraction=field.fraction,
        )
