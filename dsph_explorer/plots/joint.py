"""The joint model: the posterior of σ, who belongs, the rival peaks, and one star's spectra."""

from collections.abc import Mapping

import numpy as np
from scipy.ndimage import gaussian_filter1d

from dsph_explorer.analysis.membership.joint.result import JointFit
from dsph_explorer.data import sky
from dsph_explorer.data.spectra import Spectra
from dsph_explorer.plots.chart import (
    BLUE,
    GREEN,
    GREY,
    INK,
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
    Stars,
    between,
    circle,
    round_up,
    steps,
    strokes,
)
from dsph_explorer.plots.extent import Extent
from dsph_explorer.units import Array

CURVE_POINTS = 120
# A star is drawn as doubtful between these chances of membership.
DOUBTFUL = (0.1, 0.9)
RIVAL_STYLES = {"ignoring binaries": ORANGE, "all stars": PINK, "without selected": RED}


def _round_axis(label: str, low: float, high: float) -> Axis:
    """Out to multiples of a round step, so that the axis seldom moves."""
    step = round_up((high - low) / 8)
    return Axis(label, float(np.floor(low / step) * step), float(np.ceil(high / step) * step))


def _density(fit: JointFit, name: str, axis: Axis) -> tuple[Array, Array]:
    """A parameter's posterior along an axis, with a peak of 1."""
    values, estimate = fit.posterior.samples[name], fit.estimate(name)
    counts, edges = np.histogram(values, CURVE_POINTS, (axis.low, axis.high), weights=fit.posterior.weights)
    # Silverman's rule, a little widened: a draft has few samples, and is smoothed the more.
    width = 0.6 * (estimate.high - estimate.low) * fit.posterior.effective_size**-0.2
    smooth = gaussian_filter1d(counts, max(width / (edges[1] - edges[0]), 0.5))
    return (edges[1:] + edges[:-1]) / 2, smooth / max(smooth.max(), 1e-300)


def sigma_posterior(fit: JointFit, others: Mapping[str, JointFit], extent: Extent, true_kms: float | None) -> Chart:
    """The posterior of σ, with its 68% range or its 95% limit, beside those of `others` by `RIVAL_STYLES`' names."""
    sigma = fit.dispersion_kms
    shown = [sigma, *(other.dispersion_kms for other in others.values())]
    low = min(max(each.value - 4 * (each.value - each.low), 0) for each in shown)
    high = max(each.limit + 1.5 * (each.limit - each.value) for each in shown)
    if true_kms:
        low, high = min(low, 0.97 * true_kms), max(high, 1.03 * true_kms)
    axis = _round_axis("Velocity dispersion σ (km/s)", low if low > high / 3 else 0, high)
    x, y = _density(fit, "sigma_kms", axis)
    inside = np.linspace(sigma.low, sigma.limit if sigma.is_limit else sigma.high, 40)
    layers: dict[str, Layer] = {
        "range": Area(*between(inside, 0, np.interp(inside, x, y)), BLUE, "95% limit" if sigma.is_limit else "68%")
    }
    for name, other in others.items():
        layers[name] = Line(*_density(other, "sigma_kms", axis), RIVAL_STYLES[name], name, dash="dashed")
    layers["posterior"] = Line(x, y, BLUE, width=3)
    if true_kms:
        layers["truth"] = Line([true_kms, true_kms], [0, 1.1], GREEN, "truth", dash="dashed")
    return Chart(extent.titled("Posterior of σ"), axis, Axis("Probability, over its peak", 0, 1.1), layers)


def _stars(fit: JointFit, extent: Extent, x: Array, y: Array, show_truth: bool) -> Stars:
    stars, truth = fit.stars, fit.stars.truth
    shade, key = np.digitize(fit.probability, DOUBTFUL).astype(np.uint8), ["foreground", "doubtful", "member", "", ""]
    if len(fit.model.groundwork.fit.stars.rows) < len(stars):
        shade[np.delete(np.arange(len(stars)), fit.model.groundwork.fit.stars.rows)], key[3] = 3, "excluded"
    if show_truth and truth:
        shade[((fit.probability > 0.5) != truth.is_member) & (shade != 3)], key[4] = 4, "mistaken"
    rows, size = extent.shown, extent.star_size
    return Stars(x[rows], y[rows], shade[rows], (GREY, ORANGE, BLUE, PINK, RED), extent.ids, tuple(key), size)


def sky_map(fit: JointFit, extent: Extent, show_truth: bool) -> Chart:
    """The stars on the sky, with the half-light ellipse."""
    galaxy = fit.stars.galaxy
    major, minor = circle(0, 0, galaxy.half_light_arcmin * galaxy.pc_per_arcmin).T
    ellipse = sky.from_major_axis(major, minor * (1 - galaxy.ellipticity), galaxy.position_angle_deg)
    layers: dict[str, Layer] = {
        "stars": _stars(fit, extent, *fit.stars.offsets_pc, show_truth),
        "half light": Line(*ellipse, INK, "half light", 1.5, "dashed"),
    }
    axes = Axis("East (pc)", extent.field_pc, -extent.field_pc), Axis("North (pc)", -extent.field_pc, extent.field_pc)
    return Chart(extent.titled("Sky" + extent.thinned), *axes, layers, is_map=True)


def _velocity_axis(fit: JointFit) -> Axis:
    simple = fit.model.groundwork.fit
    half, middle = round_up(max(6 * simple.sigma_kms, 35)), 5 * round(simple.mean_kms[0] / 5)
    return Axis("Velocity (km/s)", middle - half, middle + half)


def _sigma_band(fit: JointFit, low: float, high: float) -> Area:
    sigma, v_sys = fit.dispersion_kms, fit.estimate("v_sys_kms").value
    half, label = (sigma.limit, "± limit on σ") if sigma.is_limit else (sigma.value, "± σ")
    return Area(*between([low, high], v_sys - half, v_sys + half), SKY, label)


def velocities(fit: JointFit, extent: Extent, show_truth: bool) -> Chart:
    """Velocity against radius."""
    layers: dict[str, Layer] = {
        "sigma": _sigma_band(fit, 0, extent.field_pc),
        "stars": _stars(fit, extent, fit.stars.radius_pc, fit.v_kms, show_truth),
    }
    x = Axis("Projected radius R (pc)", 0, extent.field_pc)
    return Chart(extent.titled("Velocities"), x, _velocity_axis(fit), layers)


def _data_axis(label: str, values: Array, tail: float = 0.005) -> Axis:
    low, high = np.nanquantile(values, [tail, 1 - tail])
    margin = 0.05 * (high - low) or 1.0
    return _round_axis(label, low - margin, high + margin)


def metallicities(fit: JointFit, metallicity: Array, extent: Extent, show_truth: bool) -> Chart:
    """Velocity against the stars' `metallicity`, with the members' mean."""
    layers: dict[str, Layer] = {"stars": _stars(fit, extent, metallicity, fit.v_kms, show_truth)}
    y = _velocity_axis(fit)
    if fit.metallicity:
        layers["mean"] = Line([fit.metallicity.value] * 2, [y.low, y.high], INK, "mean", 1.5, "dashed")
    x = _data_axis("[Fe/H]" if fit.stars.metallicity_kind == "feh" else "Line index", metallicity)
    return Chart(extent.titled("Metallicity"), x, y, layers)


def proper_motions(fit: JointFit, pm_ra_masyr: Array, pm_dec_masyr: Array, extent: Extent, show_truth: bool) -> Chart:
    """The stars' proper motions, about the members' mean."""
    layers: dict[str, Layer] = {"stars": _stars(fit, extent, pm_ra_masyr, pm_dec_masyr, show_truth)}
    east, north = float(np.nanmedian(pm_ra_masyr)), float(np.nanmedian(pm_dec_masyr))
    if fit.pm_ra_masyr and fit.pm_dec_masyr:
        east, north = fit.pm_ra_masyr.value, fit.pm_dec_masyr.value
        layers["systemic"] = Points(east, north, RED, "systemic", "diamond", size=9)
    half = round_up(max(1.5 * np.nanquantile(np.hypot(pm_ra_masyr - east, pm_dec_masyr - north), 0.7), 1))
    x, y = (
        Axis(f"μ in {name} (mas/yr)", round(middle, 1) - half, round(middle, 1) + half)
        for name, middle in (("RA", east), ("Dec", north))
    )
    return Chart(extent.titled("Proper motions"), x, y, layers, is_map=True)


def colours(fit: JointFit, colour: Array, magnitude: Array, extent: Extent, show_truth: bool) -> Chart:
    """The stars' colour-magnitude diagram."""
    y = _data_axis("Magnitude", magnitude)
    layers: dict[str, Layer] = {"stars": _stars(fit, extent, colour, magnitude, show_truth)}
    return Chart(extent.titled("Colours"), _data_axis("Colour", colour), Axis(y.label, y.high, y.low), layers)


def star_spectra(fit: JointFit, spectra: Spectra, row: int, extent: Extent) -> Chart:
    """The velocities of the star in catalogue `row` against date, or in their order if some are undated."""
    mine, zero_points = spectra.star == row, fit.model.groundwork.velocities.zero_points
    v = (spectra.v_kms - (zero_points.spectrum_kms if zero_points else 0))[mine]
    err, mjd = spectra.v_err_kms[mine], spectra.mjd[mine]
    if np.isfinite(mjd).all():
        when, label = mjd - np.floor(mjd.min()), f"Days since MJD {mjd.min() // 1:.0f}"
    else:
        when, label = np.arange(1.0, len(v) + 1), "Spectrum (undated)"
    margin = max(0.08 * np.ptp(when), 1)
    x = Axis(label, when.min() - margin, when.max() + margin)
    band = _sigma_band(fit, x.low, x.high)
    reach = np.concatenate([v - 1.5 * err, v + 1.5 * err, np.asarray(band.y)])
    y = _round_axis("Velocity (km/s)", reach.min() - 1, reach.max() + 1)
    chances = f"binary {fit.p_binary[row]:.0%}, pulsating {fit.p_pulsating[row]:.0%}"
    layers: dict[str, Layer] = {
        "sigma": band,
        "errors": Line(*strokes((when, v - err), (when, v + err)), INK, width=1.5),
        "spectra": Points(when, v, RED, chances, size=5),
    }
    return Chart(extent.titled(f"Star {fit.stars.ids[row]}"), x, y, layers)


def velocity_peaks(fit: JointFit, extent: Extent) -> Chart:
    """The histogram of velocities, with the fitted foreground and every peak's ln B."""
    used = fit.model.groundwork.fit.stars
    peaks_kms = np.array([peak.v_kms for peak in fit.peaks])
    low, high = np.quantile(used.v_kms, [0.01, 0.99])
    x = _round_axis("Velocity (km/s)", min(low, peaks_kms.min() - 40), max(high, peaks_kms.max() + 40))
    counts, edges = np.histogram(used.v_kms, 100, (x.low, x.high))
    members = np.histogram(fit.v_kms, edges, weights=fit.probability)[0]
    foreground = fit.foreground.density_per_kms(edges) * (edges[1] - edges[0]) * (counts.sum() - members.sum())
    # On a square-root scale the counting noise is the same everywhere, and a faint rival shows beside a giant.
    top = 1.25 * np.sqrt(counts.max())
    heights = np.sqrt(counts[np.clip(np.digitize(peaks_kms, edges) - 1, 0, len(counts) - 1)]) + 0.08 * top
    is_chosen = np.array([peak.is_chosen for peak in fit.peaks])
    layers: dict[str, Layer] = {
        "all": Area(*steps(edges, np.sqrt(counts)), GREY, "all stars", 0.4),
        "members": Area(*steps(edges, np.sqrt(members)), BLUE, "members", 0.6),
        "foreground": Line(edges, np.sqrt(np.maximum(foreground, 0)), ORANGE, "foreground"),
        "chosen": Points(peaks_kms[is_chosen], heights[is_chosen], BLUE, "chosen", "diamond"),
        "rivals": Points(peaks_kms[~is_chosen], heights[~is_chosen], RED, "rival" * (len(peaks_kms) > 1), "diamond"),
        "evidence": Labels(peaks_kms, heights + 0.06 * top, [f"ln B {peak.ln_bayes:,.1f}" for peak in fit.peaks]),
    }
    ticks = {n**0.5: f"{n:,}" for n in (0, 1, 4, 10, 30, 100, 300, 1000, 3000, 10_000) if n == 0 or n > top**2 / 150}
    return Chart(extent.titled("Velocity peaks"), x, Axis("Stars in a bin", 0, top, ticks=ticks), layers)


def binary_fraction(fit: JointFit, extent: Extent, true_fraction: float | None) -> Chart:
    """The posterior of the binary fraction, which must be a fitted parameter."""
    axis, fraction = Axis("Share of members in binaries", 0, 1), fit.binary_fraction
    x, y = _density(fit, "binary_fraction", axis)
    inside = np.linspace(fraction.low, fraction.high, 40)
    layers: dict[str, Layer] = {
        "range": Area(*between(inside, 0, np.interp(inside, x, y)), BLUE, "68%"),
        "posterior": Line(x, y, BLUE, width=3),
    }
    if true_fraction is not None:
        layers["truth"] = Line([true_fraction] * 2, [0, 1.1], GREEN, "truth", dash="dashed")
    return Chart(extent.titled("Binary fraction"), axis, Axis("Probability, over its peak", 0, 1.1), layers)
