"""Dispersion profiles and the mass models that are fitted to them (Serra et al. Figs 8 to 14)."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from contourpy import contour_generator

from dsph_explorer.analysis.dispersion import DispersionProfile
from dsph_explorer.analysis.mass.binned import BinnedFit
from dsph_explorer.analysis.mass.kurtosis import KurtosisProfile
from dsph_explorer.inference.priors import LogUniform
from dsph_explorer.models.jeans import JeansModel
from dsph_explorer.plots.chart import (
    BLUE,
    GREY,
    INK,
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
from dsph_explorer.units import Array, G

# Wide enough for the flattest velocities that orbits give, and for most of the peaked ones.
KURTOSIS_AXIS = Axis("Kurtosis κ", 1.8, 5.2)
# Residuals beyond this are drawn at the frame.
LARGEST_RESIDUAL = 6


class Curve(NamedTuple):
    """A model, and how it is drawn. In a mapping of curves, one whose name begins with "_" stays out of the key."""

    model: JeansModel
    colour: str
    dash: Dash = "solid"
    width: float = 2.5


def _lines(radius_pc: Array, curves: Mapping[str, Curve], values: Callable[[JeansModel], Array]) -> dict[str, Layer]:
    return {
        name: Line(radius_pc, values(model), colour, "" if name.startswith("_") else name, width, dash)
        for name, (model, colour, dash, width) in curves.items()
    }


class Series(NamedTuple):
    """A dispersion profile, and how it is drawn."""

    profile: DispersionProfile
    colour: str = INK
    hollow: bool = False


def series_layers(series: Mapping[str, Series], top_kms: float) -> dict[str, Layer]:
    """Points and error bars. A bin that sets no upper limit has a bar to the top of the frame."""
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
    """σ against radius: measured profiles, and the curves of models."""
    radii = extent.curve_radii_pc
    layers = series_layers(series, extent.sigma_axis.high) | _lines(radii, curves, lambda model: model.sigma_los(radii))
    return Chart(extent.titled(title), extent.radius_axis, extent.sigma_axis, layers)


def kurtoses(extent: Extent, profile: KurtosisProfile | None, curves: Mapping[str, Curve]) -> Chart:
    """κ against radius: the measured profile if it is at hand, and the curves of models."""
    radii = extent.curve_radii_pc

    def kurtosis(model: JeansModel) -> Array:
        values = model.kurtosis(radii)
        return np.where(values > 0, np.minimum(values, 10), np.nan)

    radius_pc, middle, low, high = (
        (profile.radius_pc, profile.kurtosis, profile.low, profile.high) if profile else 4 * (np.empty(0),)
    )
    layers: dict[str, Layer] = {
        "Gaussian": Line([0, extent.galaxy_pc], [3, 3], GREY, "Gaussian", 1),
        "data bars": Line(*strokes((radius_pc, low), (radius_pc, high)), INK, width=1.2),
        "data": Points(radius_pc, middle, INK, "data", size=6),
    }
    layers |= _lines(radii, curves, kurtosis)
    return Chart(extent.titled("Shape of the velocities"), extent.radius_axis, KURTOSIS_AXIS, layers)


def residuals(extent: Extent, profile: DispersionProfile, curves: Mapping[str, Curve]) -> Chart:
    """How far each ring lies from each of one or two models, in standard deviations."""
    layers: dict[str, Layer] = {"band": Area(*between([0, extent.galaxy_pc], -1, 1), GREY, "± 1σ")}
    furthest = LARGEST_RESIDUAL - 0.2
    for (label, curve), marker in zip(curves.items(), ("circle", "triangle"), strict=False):
        misses = profile.residuals(curve.model.sigma_los(profile.radius_pc)).clip(-furthest, furthest)
        layers[label] = Points(profile.radius_pc, misses, curve.colour, label, marker, size=7)  # type: ignore[arg-type]
    axis = Axis("(data − model) / error", -LARGEST_RESIDUAL, LARGEST_RESIDUAL)
    return Chart(extent.titled("Residuals"), extent.radius_axis, axis, layers)


def log_axes(extent: Extent, label: str, typical: float, decades: tuple[int, int]) -> tuple[Axis, Axis]:
    """Axes of radius in space, and of a quantity from so many `decades` below its `typical` value to so many above."""
    radii, middle = extent.mass_radii_pc, round(np.log10(typical))
    y = Axis(label, 10.0 ** (middle - decades[0]), 10.0 ** (middle + decades[1]), log=True)
    return Axis("Radius r (pc)", radii[0], radii[-1], log=True), y


def mass_axes(extent: Extent) -> tuple[Axis, Axis]:
    """Axes of radius in space and of enclosed mass."""
    return log_axes(extent, "M(<r) (M☉)", extent.width_kms**2 * extent.galaxy_pc / G, (3, 2))


def enclosed_mass(extent: Extent, curves: Mapping[str, Curve]) -> Chart:
    """Each model's dynamical mass against radius."""
    radii = extent.mass_radii_pc
    layers = _lines(radii, curves, lambda model: np.maximum(model.dynamical_mass(radii), 1))
    return Chart(extent.titled("Enclosed mass"), *mass_axes(extent), layers)


def _parameter_axis(fit: BinnedFit, name: str, values: Array) -> tuple[Axis, Array]:
    """Logarithms are drawn on a linear axis, which lets one live plot switch between parameters."""
    if isinstance(fit.space.priors[name], LogUniform):
        return Axis(f"log₁₀ {fit.caption(name)}", *np.log10(values[[0, -1]])), np.log10(values)
    return Axis(fit.caption(name), values[0], values[-1]), values


def chi2_profile(fit: BinnedFit, name: str) -> Chart:
    """The least χ² at each value of one parameter (Figs 10 and 11)."""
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
    """Contours of the least χ² in two parameters."""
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
