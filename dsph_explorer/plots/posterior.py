"""The posterior of a star-by-star fit."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dsph_explorer.analysis.dispersion import DispersionProfile
from dsph_explorer.analysis.mass.comparison import MASS_TO_LIGHT, GravityComparison
from dsph_explorer.analysis.mass.result import STRENGTHS
from dsph_explorer.analysis.mass.unbinned import PosteriorFit
from dsph_explorer.inference.priors import LogUniform
from dsph_explorer.models.gravity import Halo
from dsph_explorer.models.jeans import JeansModel
from dsph_explorer.plots.chart import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PINK,
    RED,
    SKY,
    Area,
    Axis,
    Chart,
    Labels,
    Layer,
    Line,
    Points,
    between,
    joined,
    steps,
)
from dsph_explorer.plots.extent import Extent
from dsph_explorer.plots.mass import Series, series_layers
from dsph_explorer.plots.tiles import Dimension, corner
from dsph_explorer.units import Array, G

# Profiles in space are drawn over the radii of which the stars say something, in projected half-light radii.
RADII = np.geomspace(0.1, 6, 32)
# More than this many parameters make a corner's tiles too small to read.
MOST_CORNER_PARAMETERS = 5
CORNER_NAMES = {
    "halo.mass_msun": "Dark mass in r½ (M☉)",
    "halo.radius_pc": "Halo radius (pc)",
    "halo.inner_slope": "Inner slope γ",
}
GRAVITY_COLOURS = (BLUE, ORANGE, PINK, SKY)


class Shown(NamedTuple):
    """A fit, with what is drawn over it.

    Attributes
    ----------
    fit : PosteriorFit
    extent : Extent
    check : PosteriorFit or None
        The same fit by nautilus.
    truth : JeansModel or None
        The model that simulated stars were drawn from.
    """

    fit: PosteriorFit
    extent: Extent
    check: PosteriorFit | None = None
    truth: JeansModel | None = None

    @property
    def radii_pc(self) -> Array:
        """Where profiles in space are drawn."""
        return self.fit.half_light_pc * RADII

    @property
    def true_orbits(self) -> JeansModel | None:
        """`truth`, unless the stars are of several populations, whose orbits no one model describes."""
        simulated = self.extent.stars.truth
        return None if simulated and len(simulated.populations) > 1 else self.truth

    @property
    def radius_axis(self) -> Axis:
        """Their logarithmic axis."""
        return Axis("Radius r (pc)", self.radii_pc[0], self.radii_pc[-1], log=True)


def _band_layers(
    shown: Shown, radii: Array, band_of: Callable[[PosteriorFit, Array], Array], truth: Array | None, y: Axis
) -> dict[str, Layer]:
    band = band_of(shown.fit, radii).clip(y.low / 10 if y.log else -np.inf)
    layers: dict[str, Layer] = {
        "95%": Area(*between(radii, band[0], band[4]), BLUE, "95%", 0.18),
        "68%": Area(*between(radii, band[1], band[3]), BLUE, "68%", 0.35),
        "median": Line(radii, band[2], BLUE),
    }
    if shown.check is not None:
        rows = band_of(shown.check, radii)[1:4]
        layers["check"] = Line(*joined([np.column_stack([radii, row]) for row in rows]), RED, "nautilus", 1.2)
    return layers | _truth_layer(radii, truth)


def _truth_layer(radii: Array, truth: Array | None) -> dict[str, Layer]:
    return {} if truth is None else {"truth": Line(radii, truth * np.ones_like(radii), GREEN, "truth", 2.5, "dashed")}


def _limit_layers(radii: Array, limit: Array, truth: Array | None, y: Axis) -> dict[str, Layer]:
    """All that an unresolved dispersion gives."""
    layers: dict[str, Layer] = {
        "allowed": Area(*between(radii, y.low, np.maximum(limit, y.low)), BLUE, "allowed", 0.18),
        "limit": Line(radii, limit, BLUE),
        "arrows": Points(radii[2::6], limit[2::6], BLUE, "95% upper limit", "inverted_triangle", size=9),
    }
    return layers | _truth_layer(radii, truth)


def _half_light_mark(shown: Shown, y: Axis) -> dict[str, Layer]:
    return {"half light": Line(2 * [shown.fit.half_light_pc], [y.low, y.high], GREY, "R½, on the sky", 1, "dotted")}


def _log_axis(label: str, typical: float, below: float, above: float) -> Axis:
    """It follows the catalogue and not the fit, so that it holds still while priors move."""
    return Axis(label, typical / 10**below, typical * 10**above, log=True)


def _typical_mass_msun(shown: Shown) -> float:
    """Walker's estimate, from the width of the catalogue's velocity peak."""
    return 2.5 * shown.extent.width_kms**2 * shown.fit.half_light_pc / G


def mass_band(shown: Shown) -> Chart:
    """The enclosed mass, with the estimators of Wolf and Walker."""
    fit, radii = shown.fit, shown.radii_pc
    y = _log_axis("M(<r) (M☉)", _typical_mass_msun(shown), 3.2, 1.7)
    truth = shown.truth.dynamical_mass(radii) if shown.truth else None
    if not fit.is_resolved:
        layers = _limit_layers(radii, fit.mass_limit_msun(radii), truth, y)
    else:
        layers = _band_layers(shown, radii, PosteriorFit.mass_band, truth, y)
        layers["wolf"] = Points(
            fit.space.tracer.half_light_3d_pc, fit.wolf_mass_msun, ORANGE, "Wolf", "diamond", size=9
        )
        layers["walker"] = Points(fit.half_light_pc, fit.walker_mass_msun, PINK, "Walker", "square", size=6)
    return Chart(shown.extent.titled("Enclosed mass"), shown.radius_axis, y, layers)


def _true_density(shown: Shown, radii: Array) -> Array | None:
    return shown.truth.gravity.density(radii) if shown.truth and isinstance(shown.truth.gravity, Halo) else None


def density_band(shown: Shown) -> Chart:
    """The halo's density or, with no halo, the density that Newton would infer."""
    fit, radii = shown.fit, shown.radii_pc
    y = _log_axis("ρ(r) (M☉/pc³)", _typical_mass_msun(shown) / (8 * fit.half_light_pc**3), 2.3, 1.8)
    truth = _true_density(shown, radii)
    if fit.is_resolved:
        layers = _band_layers(shown, radii, PosteriorFit.density_band, truth, y)
    else:
        layers = _limit_layers(radii, fit.density_limit(radii), truth, y)
    title = "Dark-matter density" if isinstance(fit.space.gravity, Halo) else "Density by Newton"
    return Chart(shown.extent.titled(title), shown.radius_axis, y, layers | _half_light_mark(shown, y))


def slope_band(shown: Shown) -> Chart:
    """The density's logarithmic slope, against those of a core and a cusp."""
    radii, y = shown.radii_pc, Axis("d ln ρ / d ln r", -3.6, 0.6)
    density = _true_density(shown, radii)
    truth = None if density is None else np.gradient(np.log(density), np.log(radii), edge_order=2)
    guides = joined([[(radii[0], slope), (radii[-1], slope)] for slope in (0, -1)])
    layers: dict[str, Layer] = {
        "guides": Line(*guides, GREY, width=1, dash="dotted"),
        "names": Labels(2 * [radii[-2]], [0.17, -0.83], ["core", "NFW cusp"], "right"),
    }
    layers |= _band_layers(shown, radii, PosteriorFit.slope_band, truth, y)
    return Chart(
        shown.extent.titled("Slope, from the priors" if shown.fit.fixes_one_mass_only else "Slope"),
        shown.radius_axis,
        y,
        layers,
    )


def beta_band(shown: Shown) -> Chart:
    """The anisotropy."""
    radii, orbits, y = shown.radii_pc, shown.true_orbits, Axis("β", -2.5, 1.05)
    layers: dict[str, Layer] = {
        "isotropic": Line(radii[[0, -1]], [0, 0], GREY, width=1, dash="dotted"),
        "names": Labels(2 * [radii[1]], [0.8, -2.3], ["radial", "tangential"], "left"),
    }
    layers |= _band_layers(shown, radii, PosteriorFit.beta_band, orbits.anisotropy.at(radii) if orbits else None, y)
    return Chart(shown.extent.titled("Anisotropy"), shown.radius_axis, y, layers)


def sigma_band(shown: Shown, profile: DispersionProfile | None) -> Chart:
    """The line-of-sight dispersion, over the binned profile if the members are enough for one."""
    extent, radii = shown.extent, shown.extent.curve_radii_pc[1::2]
    truth = shown.true_orbits.sigma_los(radii) if shown.true_orbits else None
    if shown.fit.is_resolved:
        layers = _band_layers(shown, radii, PosteriorFit.sigma_band, truth, extent.sigma_axis)
    else:
        layers = _limit_layers(radii, shown.fit.sigma_limit_kms(radii), truth, extent.sigma_axis)
    layers |= series_layers({"binned": Series(profile)}, extent.sigma_axis.high) if profile else {}
    return Chart(extent.titled("Dispersion"), extent.radius_axis, extent.sigma_axis, layers)


def kurtosis_band(shown: Shown) -> Chart:
    """The kurtosis of the line-of-sight velocities."""
    extent, radii, y = shown.extent, shown.extent.curve_radii_pc[1::2], Axis("Kurtosis κ", 1.5, 6.5)
    layers: dict[str, Layer] = {"gaussian": Line([0, radii[-1]], [3, 3], GREY, "Gaussian", 1, "dotted")}
    truth = shown.true_orbits.kurtosis(radii) if shown.true_orbits else None
    layers |= _band_layers(shown, radii, PosteriorFit.kurtosis_band, truth, y)
    return Chart(extent.titled("Kurtosis"), extent.radius_axis, y, layers)


def residuals(shown: Shown) -> Chart:
    """Each ring's dispersion and kurtosis less the best model's, in standard errors."""
    check, extent, reach = shown.fit.residuals, shown.extent, 4.5
    radii = np.minimum(check.radius_pc, 0.99 * extent.galaxy_pc)
    layers: dict[str, Layer] = {
        "band": Area(*between([0, extent.galaxy_pc], -2, 2), GREY, "± 2σ", 0.2),
        "sigma": Points(radii, check.sigma_residual.clip(0.2 - reach, reach - 0.2), BLUE, "σ", size=8),
        "kurtosis": Points(
            radii, check.kurtosis_residual.clip(0.2 - reach, reach - 0.2), ORANGE, "κ", "diamond", size=9
        ),
    }
    title = f"{'Residuals' if check.fits else 'Does not fit'}, p = {check.p_value:.2g}"
    return Chart(extent.titled(title), extent.radius_axis, Axis("(stars − model) / error", -reach, reach), layers)


def posterior_corner(shown: Shown) -> Chart:
    """The parameters of which the stars say most, in pairs."""
    fit, space = shown.fit, shown.fit.space
    names = [name for name in space.priors if name not in fit.measured_elsewhere]
    # By a fixed rule and not by the fit, so that tiles keep their places while priors move.
    names = [name for name in names if name not in ("halo.outer_slope", "anisotropy.beta_radius_pc")] or names
    names = sorted(names, key=lambda name: name not in STRENGTHS)[:MOST_CORNER_PARAMETERS]
    dimensions = {
        name: Dimension.around(
            CORNER_NAMES.get(name) or space.symbol(name), fit.draws[name], isinstance(space.priors[name], LogUniform)
        )
        for name in names
    }
    if len(names) < MOST_CORNER_PARAMETERS:
        dimensions["m300_msun"] = Dimension.around("M300 (M☉)", fit.draws["m300_msun"] + 1, is_log=True)
    return corner(shown.extent.titled("Posterior"), dimensions, fit.draws, shown.check.draws if shown.check else None)


def gravity_dispersions(comparison: GravityComparison, extent: Extent, profile: DispersionProfile | None) -> Chart:
    """Each gravity's dispersion between its 68% limits, and dashed, MOND's with a free M/L."""
    radii, layers = extent.curve_radii_pc[1::2], dict[str, Layer]()
    for (key, fit), colour in zip(comparison.fits.items(), GRAVITY_COLOURS, strict=False):
        band, label = fit.sigma_band(radii), fit.space.gravity.label
        layers[f"{key} band"] = Area(*between(radii, band[1], band[3]), colour, alpha=0.2)
        layers[key] = Line(radii, band[2], colour, label + ", old stars" * (key in comparison.free_fits), 2.5)
        if free := comparison.free_fits.get(key):
            layers[f"{key} free"] = Line(radii, free.sigma_band(radii)[2], colour, f"{label}, any M/L", 2, "dashed")
    layers |= series_layers({"binned": Series(profile)}, extent.sigma_axis.high) if profile else {}
    return Chart(extent.titled("Dispersion in each gravity"), extent.radius_axis, extent.sigma_axis, layers)


def needed_mass_to_light(comparison: GravityComparison, extent: Extent) -> Chart:
    """The posterior of the stars' M/L in MOND when it is free, against what old stars can have."""
    x, edges = Axis("Stellar M/L (M☉/L☉)", 0.1, 1000, log=True), np.geomspace(0.1, 1000, 121)
    layers: dict[str, Layer] = {
        "old": Area(*between(comparison.spec.old_stars, 0, 1.3), GREEN, "allowed for old stars", 0.2)
    }
    for key, fit in comparison.free_fits.items():
        counts = np.histogram(fit.draws[MASS_TO_LIGHT], edges)[0]
        colour = GRAVITY_COLOURS[list(comparison.fits).index(key)]
        layers[key] = Area(*steps(edges, counts / counts.max()), colour, f"{fit.space.gravity.label} needs", 0.7)
    return Chart(extent.titled("What MOND needs"), x, Axis("Posterior", 0, 1.3, ticks={}), layers)
