"""Local kinematics in a moving window (Pace et al. section 1.1), as measured or as left by the null."""

from dataclasses import dataclass

import numpy as np

from dsph_explorer.analysis.substructure.recipe import search_recipe
from dsph_explorer.analysis.substructure.search import SearchPriors
from dsph_explorer.analysis.substructure.spec import SearchSpec
from dsph_explorer.analysis.substructure.stars import SearchStars, Stars
from dsph_explorer.errors import require_between
from dsph_explorer.identity import Spec
from dsph_explorer.kernels.windows import window_moments
from dsph_explorer.progress import OnProgress, ignore_progress
from dsph_explorer.summary import Summarised
from dsph_explorer.units import Array

# Cells along the major axis: about seven to a default window.
COLUMNS = 72
# The paper's.
FEWEST_IN_WINDOW = 7


@dataclass(frozen=True, eq=False, repr=False)
class KinematicMaps(Summarised):
    """The probable members' kinematics across the field.

    Attributes
    ----------
    spec : MapsSpec
    stars : SearchStars
    window_arcmin : float
        The side of the square window.
    x_pc, y_pc : ndarray
        The cells' centres along the major and minor axes.
    count : ndarray, shape (y, x)
    v_kms, sigma_kms : ndarray, shape (y, x)
        NaN where the window holds too few stars. In residual maps the null predicts zero for both.
    """

    spec: "MapsSpec"
    stars: SearchStars
    window_arcmin: float
    x_pc: Array
    y_pc: Array
    count: Array
    v_kms: Array
    sigma_kms: Array

    def title(self) -> str:
        return f"Local kinematics of {self.stars.catalog.label}" + ", less the null's" * self.spec.residuals

    def summary(self) -> list[tuple[str, str]]:
        rows = [("window", f"{self.window_arcmin:g}′ square"), ("cells", f"{np.isfinite(self.v_kms).sum()} filled")]
        if np.isfinite(self.v_kms).any():
            for name, values in (("velocity", self.v_kms), ("dispersion", self.sigma_kms)):
                rows.append((name, f"{np.nanmin(values):.1f} to {np.nanmax(values):.1f} km/s"))
        return rows


def default_window_arcmin(stars: SearchStars) -> float:
    """A quarter of the half-light radius, which is the paper's 5′ in Ursa Minor."""
    return float(f"{stars.frame.galaxy.half_light_arcmin / 4:.2g}")


@dataclass(frozen=True)
class MapsSpec(Spec[Stars, KinematicMaps]):
    """Maps of the stars of one `search`, whose null gives the residuals. `kinematic_maps` describes the choices."""

    search: SearchSpec = SearchSpec()
    window_arcmin: float | None = None
    fewest_stars: int = FEWEST_IN_WINDOW
    residuals: bool = False

    def run(self, data: Stars, on_progress: OnProgress = ignore_progress) -> KinematicMaps:
        """Make the maps."""
        stars = self.search.stars(data)
        window_arcmin = default_window_arcmin(stars) if self.window_arcmin is None else self.window_arcmin
        require_between("window_arcmin", window_arcmin, 1e-3, 1e4)
        require_between("fewest_stars", self.fewest_stars, 2)
        field = SearchPriors.preset(stars, 2)
        x_pc = np.linspace(*field.x_pc, COLUMNS)
        y_pc = np.linspace(*field.y_pc, round(COLUMNS * field.y_pc[1] / field.x_pc[1]))
        half_width_pc = window_arcmin * stars.frame.galaxy.pc_per_arcmin / 2
        members = np.flatnonzero(stars.is_member)
        by_x = members[np.argsort(stars.x_pc[members])]

        def in_windows(v_kms: Array, err_kms: Array) -> Array:
            rows = np.stack([stars.x_pc, stars.y_pc, v_kms, err_kms**2]).take(by_x, axis=1)
            return window_moments(rows, x_pc, y_pc, half_width_pc, int(self.fewest_stars))

        if not self.residuals:
            return KinematicMaps(self, stars, window_arcmin, x_pc, y_pc, *in_windows(stars.v_kms, stars.err_kms))
        local = self.search.rough().model(stars, on_progress).null.local
        count, v_kms, sigma_kms = in_windows(stars.v_kms - local.mean_kms, stars.err_kms)
        # With equal errors the windows' mean is a plain one, here of the null's variance.
        _, expected_variance, _ = in_windows(local.sigma_kms**2, np.ones(len(stars)))
        return KinematicMaps(
            self, stars, window_arcmin, x_pc, y_pc, count, v_kms, sigma_kms - np.sqrt(expected_variance)
        )


def kinematic_maps(
    stars: Stars,
    window_arcmin: float | None = None,
    fewest_stars: int = FEWEST_IN_WINDOW,
    *,
    residuals: bool = False,
    as_published: bool = False,
) -> KinematicMaps:
    """The members' number, mean velocity and error-corrected dispersion in a moving square window.

    Parameters
    ----------
    stars : Catalog or Membership
    window_arcmin : float, optional
        The window's side. By default a quarter of the half-light radius.
    fewest_stars : int
        A window with fewer is left blank.
    residuals : bool
        Take away the fitted null's mean velocity and dispersion, to show what is left for an object to explain.
    as_published : bool
        Use the paper's stars and null, as in `detect`.

    Returns
    -------
    KinematicMaps
    """
    return MapsSpec(SearchSpec(recipe=search_recipe(as_published)), window_arcmin, fewest_stars, residuals).run(stars)
