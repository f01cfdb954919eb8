"""Local kinematics in a moving window (Pace et al. section 1.1)."""

from dataclasses import dataclass

import numpy as np

from dsph_explorer.analysis.substructure.detection import Stars
from dsph_explorer.analysis.substructure.search import SearchPriors, SearchStars
from dsph_explorer.errors import require_between
from dsph_explorer.kernels.windows import window_moments
from dsph_explorer.summary import Summarised
from dsph_explorer.units import Array

COLUMNS = 72


@dataclass(frozen=True, eq=False, repr=False)
class KinematicMaps(Summarised):
    """Maps have shape (y, x), and NaN where the window holds too few stars."""

    stars: SearchStars
    window_arcmin: float
    x_pc: Array
    y_pc: Array
    count: Array
    v_kms: Array
    sigma_kms: Array

    def title(self) -> str:
        return f"Local kinematics of {self.stars.catalog.label}"

    def summary(self) -> list[tuple[str, str]]:
        rows = [("window", f"{self.window_arcmin:g}′ square"), ("cells", f"{np.isfinite(self.v_kms).sum()} filled")]
        if np.isfinite(self.v_kms).any():
            for name, values in (("velocity", self.v_kms), ("dispersion", self.sigma_kms)):
                rows.append((name, f"{np.nanmin(values):.1f} to {np.nanmax(values):.1f} km/s"))
        return rows


def default_window_arcmin(stars: SearchStars) -> float:
    """A quarter of the half-light radius, which is the paper's 5′ in Ursa Minor."""
    return float(f"{stars.frame.galaxy.half_light_arcmin / 4:.2g}")


def kinematic_maps(stars: Stars, window_arcmin: float | None = None, fewest_stars: int = 7) -> KinematicMaps:
    """The members' number, mean velocity and error-corrected dispersion in a square window."""
    searched = SearchStars.of(stars)
    window_arcmin = default_window_arcmin(searched) if window_arcmin is None else window_arcmin
    require_between("window_arcmin", window_arcmin, 1e-3, 1e4)
    require_between("fewest_stars", fewest_stars, 2)
    field = SearchPriors.preset(searched, 2)
    x_pc = np.linspace(*field.x_pc, COLUMNS)
    y_pc = np.linspace(*field.y_pc, round(COLUMNS * field.y_pc[1] / field.x_pc[1]))
    rows = np.stack([searched.x_pc, searched.y_pc, searched.v_kms, searched.err_kms**2])
    half_width_pc = window_arcmin * searched.frame.galaxy.pc_per_arcmin / 2
    by_x = np.ascontiguousarray(rows[:, np.argsort(searched.x_pc)])
    return KinematicMaps(
        searched, window_arcmin, x_pc, y_pc, *window_moments(by_x, x_pc, y_pc, half_width_pc, int(fewest_stars))
    )
