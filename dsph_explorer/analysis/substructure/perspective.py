"""The galaxy's transverse motion, from the velocity gradient that perspective gives it (Pace et al. 3.3).

With v a speed of recession, v = v_sys + v_east E + v_north N for offsets E and N in radians. The paper's eq. 13
has the opposite signs, which would reverse the proper motion.
"""

from dataclasses import dataclass

import numpy as np

from dsph_explorer.analysis.substructure.host import TRANSVERSE_PARAMETERS, Host
from dsph_explorer.analysis.substructure.quadrature import integrate_gaussian
from dsph_explorer.analysis.substructure.recipe import search_recipe
from dsph_explorer.analysis.substructure.result import Detection
from dsph_explorer.analysis.substructure.spec import SearchSpec
from dsph_explorer.analysis.substructure.stars import Stars
from dsph_explorer.data.galaxy import Galaxy
from dsph_explorer.errors import InputError, choose
from dsph_explorer.inference.posterior import Posterior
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
    """The transverse motion that a velocity gradient implies. Pairs are east and north.

    Attributes
    ----------
    label : str
        The catalogue's.
    galaxy : Galaxy
    treatment : str
        How objects were allowed for: a key of `TREATMENTS`.
    v_kms, v_err_kms : ndarray, shape (2,)
        The transverse velocity, and its standard error.
    """

    label: str
    galaxy: Galaxy
    treatment: str
    v_kms: Array
    v_err_kms: Array

    @property
    def pm_masyr(self) -> Array:
        """The proper motion, at the galaxy's distance."""
        return self.v_kms / (KMS_PER_MASYR_KPC * self.galaxy.distance_kpc)

    @property
    def pm_err_masyr(self) -> Array:
        """Its standard error."""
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


def _transverse(fit: Posterior) -> tuple[Array, Array]:
    low, middle, high = np.transpose([fit.interval(name) for name in TRANSVERSE_PARAMETERS])
    return middle, (high - low) / 2


def fit_perspective(
    source: Stars | Detection, treatment: str | None = None, *, as_published: bool = False
) -> Perspective:
    """Fit the galaxy's transverse motion to its velocity gradient.

    Parameters
    ----------
    source : Catalog, Membership or Detection
        Given stars, one population is fitted. Given a detection, its objects are allowed for.
    treatment : {"alone", "weight", "remove", "joint"}, optional
        "weight" counts each star by its chance of belonging to the primary; "remove" drops the stars within the
        objects' radii; "joint" reads the gradient that ``detect(..., perspective=True)`` fitted with them. By
        default, the best that `source` allows.
    as_published : bool
        Take a catalogue's flagged members, not the joint model's. A detection keeps its own stars.

    Returns
    -------
    Perspective
    """
    found = source if isinstance(source, Detection) else None
    model = (
        source.model if isinstance(source, Detection) else SearchSpec(recipe=search_recipe(as_published)).model(source)
    )
    stars, has_joint_fit = model.stars, found is not None and found.search.perspective
    treatment = treatment or ("alone" if found is None else "joint" if has_joint_fit else "weight")
    choose("treatment", treatment, TREATMENTS)
    about, weight = (stars.catalog.label, stars.frame.galaxy, treatment), model.null.member_probability
    if treatment != "alone":
        if found is None or (treatment == "joint" and not has_joint_fit):
            raise InputError(
                f"{treatment!r} needs the result of detect or detect_pair, and 'joint' needs perspective=True."
            )
        if treatment == "joint":
            return Perspective(*about, *_transverse(found.posterior))
        if treatment == "weight":
            weight = np.maximum(weight - found.membership_by_object.sum(axis=0), 0)
        for k in range(len(model.objects) if treatment == "remove" else 0):
            x, y, radius = (found.interval(name, k).value for name in ("x_pc", "y_pc", "radius_pc"))
            weight = weight * (np.hypot(stars.x_pc - x, stars.y_pc - y) > radius)
    _, moments, _ = integrate_gaussian(Host.of(stars, model.objects[0], None, perspective=True), weight)
    return Perspective(*about, moments.mean[2:], np.sqrt(np.diag(moments.covariance)[2:]))
