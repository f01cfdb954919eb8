"""Dispersion profiles and the mass models that are fitted to them (Serra et al. Figs 8 to 14)."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from contourpy import contour_generator

from dsph_explorer.analysis.dispersion import DispersionProfile
from dsph_explorer.analysis.mass.binned import BinnedFit
from dsph_explorer.analysis.mass.census import Weighing
from dsph_explorer.analysis.mass.unbinned import PosteriorFit
from dsph_explorer.data.published import STELLAR_POPULATION_BAND
from dsph_explorer.inference.priors import LogUniform
from dsph_explorer.models.jeans import JeansModel
from dsph_explorer.plots.chart import (
    BLUE,
    GREEN,
    GREY,
    INK,
    ORANGE,
    PINK,
    RED,
    Area,
    Axis,
    Chart,
    Dash,
    Layer,
    Line,
    Points,
    between,
    joined,
    strokes,
)
from dsph_explorer.plots.extent import Extent
from dsph_explorer.plots.labelling import labels_beside
from dsph_explorer.plots.tiles import Dimension, corner
from dsph_explorer.units import Array, G

SHORT_NAMES = {"rho_msun_pc3": "ρ₀ (M☉/pc³)", "radius_pc": "Radius (pc)", "beta": "β", "mass_to_light": "M/L"}


class Curve(NamedTuple):
    model: JeansModel
    colour: str
    dash: Dash = "solid"


class Series(NamedTuple):
    profile: DispersionProfile
    colour: str = INK
    hollow: bool = False


def _series_layers(series: Mapping[str, Series], top_kms: float) -> dict[str, Layer]:
    """A bin that sets no upper limit has a bar to the top of the frame."""
    layers: dict[str, Layer] = {}
    for label, (profile, colour, hollow) in series.items():
        bars = strokes(
            (profile.radius_pc, profile.low_kms), (profile.radius_pc, np.minimum(profile.high_kms, 2 * top_kms))
        )
        layers[f"{label} bars"] = Line(*bars, colour, width=1.2)
        layers[label] = Points(
            profile.radius_pc, profile.sigma_kms, colour, label, "square" if hollow else "circle", hollow, 6
        )
    return layers


def dispersions(title: str, extent: Extent, series: Mapping[str, Series], curves: Mapping[str, Curve]) -> Chart:
    """A curve whose name begins with an underscore stays out of the key."""
    radii = extent.curve_radii_pc
    layers = _series_layers(series, extent.sigma_axis.high)
    for label, (model, colour, dash) in curves.items():
        layers[label] = Line(radii, model.sigma_los(radii), colour, "" if label.startswith("_") else label, 2.5, dash)
    return Chart(extent.titled(title), extent.radius_axis, extent.sigma_axis, layers)


def star_mass_spread(extent: Extent, fits: Sequence[BinnedFit]) -> Chart:
    """Fig. 13: one profile and its best fit for each of three star masses."""
    series, curves = {}, {}
    for k, (fit, colour) in enumerate(zip(fits, (GREEN, RED, BLUE), strict=True)):
        found = f"M/L {fit.mass_to_light:.2f}" if "mass_to_light" in fit.intervals else f"M300 {fit.m300_msun:.2g}"
        series[f"m = {fit.members.star_mass_msun:.3g}: {found}"] = Series(fit.profile, colour)
        curves[f"_{k}"] = Curve(fit.model, colour)
    return dispersions("Three star masses", extent, series, curves)


def residuals(extent: Extent, profile: DispersionProfile, curves: Mapping[str, Curve]) -> Chart:
    layers: dict[str, Layer] = {"band": Area(*between([0, extent.galaxy_pc], -1, 1), GREY, "± 1σ")}
    for (label, curve), marker in zip(curves.items(), ("circle", "triangle"), strict=False):
        misses = profile.residuals(curve.model.sigma_los(profile.radius_pc)).clip(-5.8, 5.8)
        layers[label] = Points(profile.radius_pc, misses, curve.colour, label, marker, size=7)  # type: ignore[arg-type]
    return Chart(extent.titled("Residuals"), extent.radius_axis, Axis("(data − model) / error", -6, 6), layers)


def _log_axes(extent: Extent, label: str, typical: float, decades: tuple[int, int]) -> tuple[Axis, Axis]:
    radii, middle = extent.mass_radii_pc, round(np.log10(typical))
    y = Axis(label, 10.0 ** (middle - decades[0]), 10.0 ** (middle + decades[1]), log=True)
    return Axis("Radius r (pc)", radii[0], radii[-1], log=True), y


def _mass_axes(extent: Extent) -> tuple[Axis, Axis]:
    return _log_axes(extent, "M(<r) (M☉)", extent.width_kms**2 * extent.galaxy_pc / G, (3, 2))


def enclosed_mass(extent: Extent, curves: Mapping[str, Curve]) -> Chart:
    radii = extent.mass_radii_pc
    layers: dict[str, Layer] = {
        label: Line(radii, np.maximum(model.dynamical_mass(radii), 1), colour, label, 2.5, dash)
        for label, (model, colour, dash) in curves.items()
    }
    return Chart(extent.titled("Enclosed mass"), *_mass_axes(extent), layers)


def _parameter_axis(fit: BinnedFit, name: str, values: Array) -> tuple[Axis, Array]:
    """Logarithms are drawn on a linear axis, which lets one live plot switch between parameters."""
    if isinstance(fit.space.priors[name], LogUniform):
        return Axis(f"log₁₀ {fit.caption(name)}", *np.log10(values[[0, -1]])), np.log10(values)
    return Axis(fit.caption(name), values[0], values[-1]), values


def chi2_profile(fit: BinnedFit, name: str) -> Chart:
    values, chi2 = fit.chi2_profile(name)
    axis, x = _parameter_axis(fit, name, values)
    layers: dict[str, Layer] = {
        "limit": Line(x[[0, -1]], 2 * [fit.delta_chi2], GREY, f"Δχ² = {fit.delta_chi2}", 1.5, "dashed"),
        "profile": Line(x, chi2 - fit.chi2, BLUE, f"least χ² = {fit.chi2:.1f}"),
    }
    return Chart(
        f"{fit.space.gravity.label} χ² profile · {fit.members.stars.label}", axis, Axis("Δχ²", -0.5, 12), layers
    )


def chi2_surface(fit: BinnedFit, x_name: str, y_name: str) -> Chart:
    x_values, y_values, chi2 = fit.chi2_surface(x_name, y_name)
    (x_axis, x), (y_axis, y) = _parameter_axis(fit, x_name, x_values), _parameter_axis(fit, y_name, y_values)
    # A rim of hopeless fits closes the contours at the frame.
    contours = contour_generator(
        np.pad(x, 1, "edge"),
        np.pad(y, 1, "edge"),
        np.pad(np.sqrt(np.maximum(chi2 - fit.chi2, 0)), 1, constant_values=99),
    )
    layers: dict[str, Layer] = {
        name: Area(*joined(contours.lines(np.sqrt(rise))), BLUE, f"Δχ² < {rise:g}", alpha)  # type: ignore[arg-type]
        for name, rise, alpha in (("outer", round(2.5 * fit.delta_chi2), 0.2), ("inner", fit.delta_chi2, 0.5))
    }
    best = (
        np.interp(fit.intervals[n].value, values, at)
        for n, values, at in ((x_name, x_values, x), (y_name, y_values, y))
    )
    layers["best"] = Points(next(best), next(best), RED, "best fit", "diamond", size=10)
    return Chart(f"{fit.space.gravity.label} χ² surface · {fit.members.stars.label}", x_axis, y_axis, layers)


def _band_layers(radii: Array, band: Array, check: Array | None, truth: Array | None) -> dict[str, Layer]:
    band = np.maximum(band, 1e-12)
    layers: dict[str, Layer] = {
        "95%": Area(*between(radii, band[0], band[4]), BLUE, "95%", 0.18),
        "68%": Area(*between(radii, band[1], band[3]), BLUE, "68%", 0.35),
        "median": Line(radii, band[2], BLUE),
    }
    if check is not None:
        layers["check"] = Line(*joined([np.column_stack([radii, row]) for row in check[1:4]]), RED, "nautilus", 1.2)
    if truth is not None:
        layers["truth"] = Line(radii, truth, GREEN, "truth", 2, "dashed")
    return layers


def sigma_band(
    fit: PosteriorFit, extent: Extent, profile: DispersionProfile, check: PosteriorFit | None, truth: JeansModel | None
) -> Chart:
    radii = extent.curve_radii_pc[::2]
    layers = _band_layers(
        radii,
        fit.sigma_band(radii),
        check.sigma_band(radii) if check else None,
        truth.sigma_los(radii) if truth else None,
    )
    layers |= _series_layers({"binned": Series(profile)}, extent.sigma_axis.high)
    return Chart(extent.titled("Dispersion"), extent.radius_axis, extent.sigma_axis, layers)


def mass_band(fit: PosteriorFit, extent: Extent, check: PosteriorFit | None, truth: JeansModel | None) -> Chart:
    radii = extent.mass_radii_pc
    layers = _band_layers(
        radii,
        fit.mass_band(radii),
        check.mass_band(radii) if check else None,
        truth.dynamical_mass(radii) if truth else None,
    )
    layers["wolf"] = Points(fit.space.tracer.half_light_3d_pc, fit.wolf_mass_msun, ORANGE, "Wolf", "diamond", size=10)
    layers["walker"] = Points(fit.half_light_pc, fit.walker_mass_msun, PINK, "Walker", "square", size=7)
    return Chart(extent.titled("Enclosed mass"), *_mass_axes(extent), layers)


def density_band(fit: PosteriorFit, extent: Extent, check: PosteriorFit | None, truth: JeansModel | None) -> Chart:
    radii, density = extent.mass_radii_pc, getattr(truth.gravity if truth else None, "density", None)
    layers = _band_layers(
        radii, fit.density_band(radii), check.density_band(radii) if check else None, density and density(radii)
    )
    axes = _log_axes(extent, "ρ(r) (M☉/pc³)", (extent.width_kms / extent.galaxy_pc) ** 2 / G, (2, 3))
    return Chart(extent.titled("Density"), *axes, layers)


def posterior_corner(fit: PosteriorFit, check: PosteriorFit | None = None) -> Chart:
    dimensions = {
        name: Dimension.around(
            SHORT_NAMES.get(name) or fit.caption(name), fit.draws[name], isinstance(prior, LogUniform)
        )
        for name, prior in fit.space.priors.items()
        if not name.endswith("_factor")
    }
    dimensions["m300_msun"] = Dimension.around("M300 (M☉)", fit.draws["m300_msun"] + 1, is_log=True)
    return corner(f"Posterior · {fit.members.stars.label}", dimensions, fit.draws, check.draws if check else None)


def against_luminosity(weighings: Sequence[Weighing], is_mond: bool) -> Chart:
    """Figs 9 and 12. The two fits of one galaxy stand a little apart."""
    known, layers = [w for w in weighings if w.luminosity_lsun], dict[str, Layer]()
    luminosity = np.array([w.luminosity_lsun for w in known], dtype=float)
    x = Axis(
        "Luminosity (L☉)", min(1e5, luminosity.min(initial=1e6) / 2), max(5e7, 2 * luminosity.max(initial=0)), log=True
    )
    if is_mond:
        layers["band"] = Area(*between([x.low, x.high], *STELLAR_POPULATION_BAND), GREEN, "stellar populations")
    else:
        layers["common"] = Line([x.low, x.high], [1e7, 1e7], GREY, "10⁷ M☉", 1.5, "dotted")
    for label, colour, shift in (("before cleaning", ORANGE, 0.96), ("members", BLUE, 1.04)):
        fits = [w.generous if shift < 1 else w.cleaned for w in known]
        low, value, high = np.reshape([fit.mond_mass_to_light if is_mond else fit.m300_msun for fit in fits], (-1, 3)).T
        layers[f"{label} bars"] = Line(
            *strokes((shift * luminosity, low), (shift * luminosity, high)), colour, width=1.2
        )
        layers[label] = Points(shift * luminosity, value, colour, label, "square" if shift < 1 else "circle", shift < 1)
    top = max(100 if is_mond else 1e8, 2 * value.max(initial=0))
    y = (
        Axis("MOND M/L (M☉/L☉)", 0.3, top, log=True)
        if is_mond
        else Axis("M300 (M☉)", min(1e6, value.min(initial=1e7) / 2), top, log=True)
    )
    layers["names"] = labels_beside(luminosity, value, [w.name + "*" * w.is_simulated for w in known], x, y, layers)
    title = (
        ("MOND M/L" if is_mond else "M300")
        + " against luminosity"
        + " (* simulated)" * any(w.is_simulated for w in known)
    )
    return Chart(title, x, y, layers)
