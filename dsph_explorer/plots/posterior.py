"""The posterior of a star-by-star fit."""

import numpy as np

from dsph_explorer.analysis.dispersion import DispersionProfile
from dsph_explorer.analysis.mass.unbinned import PosteriorFit
from dsph_explorer.inference.priors import LogUniform
from dsph_explorer.models.jeans import JeansModel
from dsph_explorer.plots.chart import BLUE, GREEN, ORANGE, PINK, RED, Area, Chart, Layer, Line, Points, between, joined
from dsph_explorer.plots.extent import Extent
from dsph_explorer.plots.mass import Series, log_axes, mass_axes, series_layers
from dsph_explorer.plots.tiles import Dimension, corner
from dsph_explorer.units import Array, G

SHORT_NAMES = {"rho_msun_pc3": "ρ₀ (M☉/pc³)", "radius_pc": "Radius (pc)", "beta": "β", "mass_to_light": "M/L"}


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
    layers |= series_layers({"binned": Series(profile)}, extent.sigma_axis.high)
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
    return Chart(extent.titled("Enclosed mass"), *mass_axes(extent), layers)


def density_band(fit: PosteriorFit, extent: Extent, check: PosteriorFit | None, truth: JeansModel | None) -> Chart:
    radii, density = extent.mass_radii_pc, getattr(truth.gravity if truth else None, "density", None)
    layers = _band_layers(
        radii, fit.density_band(radii), check.density_band(radii) if check else None, density and density(radii)
    )
    axes = log_axes(extent, "ρ(r) (M☉/pc³)", (extent.width_kms / extent.galaxy_pc) ** 2 / G, (2, 3))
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
