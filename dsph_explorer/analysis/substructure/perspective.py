"""The galaxy's transverse motion, from the velocity gradient that perspective gives it (Pace et al. 3.3).

With v a speed of recession, v = v_sys + v_east E + v_north N for offsets E and N in radians. The paper's eq. 13
has the opposite signs, which would reverse the proper motion.
"""

from dataclasses import dataclass

import numpy as np

from dsph_explorer.analysis.substructure.detection import Detection, Stars
from dsph_explorer.analysis.substructure.model import TRANSVERSE_PARAMETERS, named
from dsph_explorer.analysis.substructure.null import fit_null
from dsph_explorer.analysis.substructure.search import SearchPriors, SearchStars
from dsph_explorer.data.galaxy import Galaxy
from dsph_explorer.errors import InputError, choose
from dsph_explorer.summary import Summarised
from dsph_explorer.units import KMS_PER_MASYR_KPC, RADIANS_PER_ARCMIN, Array

TREATMENTS = {
    "alone": "one population",
    "joint": "fitted with the objects",
    "weight": "objects' stars down-weighted",
    "remove": "objects' regions removed",
}


@dataclass(frozen=True, eq=False, repr=False)
class Perspective(Summarised):
    """Pairs are east and north."""

    label: str
    galaxy: Galaxy
    treatment: str
    v_kms: Array
    v_err_kms: Array

    @property
    def pm_masyr(self) -> Array:
        return self.v_kms / (KMS_PER_MASYR_KPC * self.galaxy.distance_kpc)

    @property
    def pm_err_masyr(self) -> Array:
        return self.v_err_kms / (KMS_PER_MASYR_KPC * self.galaxy.distance_kpc)

    @property
    def rotation_kms(self) -> float:
        """The speed at the half-light radius if the gradient were solid-body rotation instead."""
        return float(np.hypot(*self.v_kms) * self.galaxy.half_light_arcmin * RADIANS_PER_ARCMIN)

    def title(self) -> str:
        return f"Perspective motion of {self.label}: {TREATMENTS[self.treatment]}"

    def summary(self) -> list[tuple[str, str]]:
        def pair(values: Array, errors: Array, spec: str) -> str:
            return ", ".join(f"{value:{spec}} ± {error:{spec}}" for value, error in zip(values, errors, strict=True))

        return [
            ("v east, north (km/s)", pair(self.v_kms, self.v_err_kms, ".0f")),
            ("μ east, north (mas/yr)", pair(self.pm_masyr, self.pm_err_masyr, ".2f")),
            ("as rotation (km/s)", f"{self.rotation_kms:.1f}"),
        ]


def fit_perspective(source: Stars | Detection, treatment: str | None = None) -> Perspective:
    """Given stars, fit one population. Given a detection, allow for its objects by `treatment`:

    "weight" counts each star by its chance of belonging to the host; "remove" drops the stars within the objects'
    radii; "joint" reads the gradient that was fitted with them by `detect(..., perspective=True)`.
    """
    found = source if isinstance(source, Detection) else None
    stars = source.model.stars if isinstance(source, Detection) else SearchStars.of(source)
    treatment = treatment or ("alone" if found is None else "joint" if found.model.perspective else "weight")
    choose("treatment", treatment, TREATMENTS)
    about, weight = (stars.catalog.label, stars.frame.galaxy, treatment), np.ones(len(stars))
    if treatment != "alone":
        if found is None or (treatment == "joint" and not found.model.perspective):
            raise InputError(
                f"{treatment!r} needs the result of detect or detect_pair, and 'joint' needs perspective=True."
            )
        if treatment == "joint":
            low, middle, high = np.transpose([found.interval(name) for name in TRANSVERSE_PARAMETERS])
            return Perspective(*about, middle, (high - low) / 2)
        if treatment == "weight":
            weight = np.maximum(1 - found.membership_by_object.sum(axis=0), 0)
        for k in range(len(found.model.objects) if treatment == "remove" else 0):
            x, y, radius = (found.interval(named(name, k)).value for name in ("x_pc", "y_pc", "radius_pc"))
            weight[np.hypot(stars.x_pc - x, stars.y_pc - y) <= radius] = 0
    null = fit_null(stars, found.model.objects[0] if found else SearchPriors.preset(stars, 2), True, weight)
    return Perspective(*about, null.mean[2:], np.sqrt(np.diag(null.covariance)[2:]))
