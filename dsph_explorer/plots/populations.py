"""Two populations: their metallicities, places and dispersions, and the mass that they weigh."""

import numpy as np

from dsph_explorer.analysis.populations.jeans import PopulationJeansFit
from dsph_explorer.analysis.populations.mixtures import MASS_RADII, masses_msun
from dsph_explorer.analysis.populations.result import NAMES, Populations
from dsph_explorer.analysis.populations.splitting import HardCut, sigma_profile
from dsph_explorer.inference.posterior import Interval
from dsph_explorer.models.estimators import walker_mass_msun
from dsph_explorer.models.gravity import Halo
from dsph_explorer.models.halos import NFW, Cored
from dsph_explorer.models.jeans import JeansModel
from dsph_explorer.plots.chart import (
    BLUE,
    GREEN,
    GREY,
    INK,
    PINK,
    RED,
    Area,
    Axis,
    Chart,
    Layer,
    Line,
    Points,
    Stars,
    between,
    round_up,
    steps,
    strokes,
)
from dsph_explorer.plots.extent import Extent

COLOURS, LABELS = (RED, BLUE), ("metal-rich", "metal-poor")
# The halos that the two masses are compared with, and their radii in half-light radii. A smaller core lies inside both
# populations, which then cannot tell it from a cusp.
HALOS: tuple[tuple[type[Halo], tuple[float, float], str, str], ...] = (
    (NFW, (1, 30), PINK, "NFW cusps"),
    (Cored, (2.5, 30), GREEN, "wide cores"),
)


def _is_split(two: Populations) -> bool:
    """Whether the mixture is drawn. Where there is one population, only the hard cut is."""
    return two.are_two or bool(two.draft)


def metallicity_chart(two: Populations, cut: HardCut, extent: Extent) -> Chart:
    """The members' metallicities, shared out as the mixture shares them, and the cut."""
    metal = two.metallicities
    n_bins = 32 if two.members.n_members > 400 else 16
    edges = metal.centre + metal.scale * np.linspace(-3.2, 3.2, n_bins + 1)

    def counts(weights: np.ndarray) -> np.ndarray:
        is_measured = np.isfinite(metal.values)
        return np.histogram(metal.values[is_measured], edges, weights=weights[is_measured])[0]

    whole = counts(two.members.probability)
    top = round_up(1.25 * whole.max())
    layers: dict[str, Layer] = {"members": Area(*steps(edges, whole), GREY, "members")}
    if _is_split(two):
        for name, chances, colour, label in zip(NAMES, (two.p_rich, two.p_poor), COLOURS, LABELS, strict=True):
            layers[name] = Line(*steps(edges, counts(chances)), colour, label)
    layers["cut"] = Line([cut.metallicity] * 2, [0, top], INK, "hard cut", 1.5, "dashed")
    label = metal.label if metal.magnitude_slope is None else "Line index, corrected for magnitude"
    return Chart(
        extent.titled("Metallicity"), Axis(label[0].upper() + label[1:], *edges[[0, -1]]), Axis("Stars", 0, top), layers
    )


def sky_chart(two: Populations, cut: HardCut, extent: Extent) -> Chart:
    """Each star in the colour of its likelier population, or else of its side of the cut."""
    chances = np.stack([two.p_rich, two.p_poor]) if _is_split(two) else cut.weights
    shade = np.where(chances.sum(axis=0) > 0.5, 1 + chances.argmax(axis=0), 0).astype(np.uint8)
    key = ("other", *(LABELS if _is_split(two) else ("above the cut", "below it")))
    east_pc, north_pc = (offset[extent.shown] for offset in two.members.stars.offsets_pc)
    layers: dict[str, Layer] = {
        "stars": Stars(east_pc, north_pc, shade[extent.shown], (GREY, *COLOURS), extent.ids, key)
    }
    reach_pc = extent.galaxy_pc
    axes = Axis("East (pc)", reach_pc, -reach_pc), Axis("North (pc)", -reach_pc, reach_pc)
    return Chart(extent.titled("Sky" + extent.thinned), *axes, layers, is_map=True)


def sigma_chart(two: Populations, cut: HardCut, extent: Extent) -> Chart:
    """Each population's dispersion in rings, and that of each side of the cut."""
    layers: dict[str, Layer] = {}
    for side, (name, colour, label) in enumerate(zip(NAMES, COLOURS, LABELS, strict=True)):
        sharp = sigma_profile(two.members, two.rings, cut.weights[side])
        shown = two.sigma_profile(name) if _is_split(two) else sharp
        bars = strokes((shown.radius_pc, shown.low_kms), (shown.radius_pc, shown.high_kms))
        layers[f"{name} limits"] = Line(*bars, colour, width=1)
        if _is_split(two):
            layers[name] = Points(shown.radius_pc, shown.sigma_kms, colour, label, size=7)
        cut_label = ("" if side else "hard cut") if _is_split(two) else ("above the cut", "below it")[side]
        layers[f"{name} cut"] = Line(sharp.radius_pc, sharp.sigma_kms, colour, cut_label, 1.5, "dashed")
    axes = Axis("Elliptical radius (pc)", 0, extent.galaxy_pc), Axis("σ (km/s)", 0, round_up(1.9 * two.rings.rms_kms))
    return Chart(extent.titled("Dispersion"), *axes, layers)


def _crosses(sizes: tuple[Interval, ...], masses: tuple[Interval, ...]) -> tuple[np.ndarray, np.ndarray]:
    (left, x, right), (low, y, high) = MASS_RADII * np.transpose(sizes), np.transpose(masses)
    return strokes((np.append(left, x), np.append(y, low)), (np.append(right, x), np.append(y, high)))


def mass_chart(two: Populations, cut: HardCut, extent: Extent, truth: JeansModel | None = None) -> Chart:
    """The two masses, against the cored and the cusped halos that pass through the outer one."""
    size_pc = two.members.stars.galaxy.half_light_pc
    radius_pc = size_pc * np.geomspace(0.6, 5, 30)
    if _is_split(two):
        outer_pc, outer_msun = MASS_RADII * two.poor.half_light_pc.value, two.poor.mass_msun.value
    else:
        outer_pc, outer_msun = MASS_RADII * cut.half_light_pc[1].value, cut.mass_msun[1].value
    layers: dict[str, Layer] = {}
    for kind, halo_radii, colour, label in HALOS:
        halos = [kind(1.0, radii * size_pc) for radii in halo_radii]
        compact, wide = (outer_msun * halo.enclosed_mass(radius_pc) / halo.enclosed_mass(outer_pc) for halo in halos)
        layers[label] = Area(*between(radius_pc, compact, wide), colour, label)
    if truth:
        layers["truth"] = Line(radius_pc, truth.dynamical_mass(radius_pc), INK, "truth", 1.5, "dotted")
    cut_pc, cut_msun = [MASS_RADII * size.value for size in cut.half_light_pc], [mass.value for mass in cut.mass_msun]
    layers["cut limits"] = Line(*_crosses(cut.half_light_pc, cut.mass_msun), GREY, width=1)
    layers["cut"] = Points(cut_pc, cut_msun, INK, "hard cut", "square", hollow=True)
    if _is_split(two):
        for name, found, colour in zip(NAMES, (two.rich, two.poor), COLOURS, strict=True):
            layers[f"{name} limits"] = Line(*_crosses((found.half_light_pc,), (found.mass_msun,)), colour, width=1.5)
            layers[name] = Points(
                [MASS_RADII * found.half_light_pc.value], [found.mass_msun.value], colour, f"metal-{name}", size=10
            )
    # The axes follow the galaxy as a whole, so that they hold still while the cut moves.
    middle_msun = float(f"{masses_msun(np.array(size_pc), np.array(two.rings.rms_kms)):.1g}")
    axes = (
        Axis("Radius (pc)", radius_pc[0], radius_pc[-1], log=True),
        Axis("Mass inside (M☉)", middle_msun / 12, middle_msun * 8, log=True),
    )
    return Chart(extent.titled("Two masses" if _is_split(two) else "Only a hard cut"), *axes, layers)


def density_chart(fit: PopulationJeansFit, extent: Extent, truth: JeansModel | None = None) -> Chart:
    """The halo's density from the Jeans fit to both populations."""
    two = fit.populations
    size_pc = two.members.stars.galaxy.half_light_pc
    radius_pc = size_pc * np.geomspace(0.1, 4, 30)
    lowest, low, median, high, highest = fit.density_band(radius_pc)
    slope = fit.intervals["half_light_slope"]
    mean_density = float(f"{walker_mass_msun(two.rings.rms_kms, size_pc) / (4 / 3 * np.pi * size_pc**3):.1g}")
    axis = Axis("Dark density (M☉/pc³)", mean_density / 50, mean_density * 30, log=True)
    layers: dict[str, Layer] = {
        "95%": Area(*between(radius_pc, lowest, highest), GREY, "95%", 0.2),
        "68%": Area(*between(radius_pc, low, high), GREY, "68%", 0.45),
        "median": Line(
            radius_pc, median, INK, f"slope {slope.value:.1f} ± {(slope.high - slope.low) / 2:.1f}".replace("-", "−")
        ),
    }
    for name, found, colour in zip(NAMES, (two.rich, two.poor), COLOURS, strict=True):
        layers[name] = Line([found.half_light_pc.value] * 2, [axis.low, axis.high], colour, f"{name} R½", 1, "dashed")
    if truth and isinstance(truth.gravity, Halo):
        layers["truth"] = Line(radius_pc, truth.gravity.density(radius_pc), GREEN, "truth", 2.5, "dotted")
    return Chart(
        extent.titled("Jeans fit of both"), Axis("Radius (pc)", radius_pc[0], radius_pc[-1], log=True), axis, layers
    )
