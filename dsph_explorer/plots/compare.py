"""Galaxies side by side (Serra et al. Figs 9, 12 and 13)."""

from collections.abc import Sequence

import numpy as np

from dsph_explorer.analysis.mass.binned import BinnedFit
from dsph_explorer.analysis.mass.census import Weighing
from dsph_explorer.data.published import STELLAR_POPULATION_BAND
from dsph_explorer.plots.chart import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    RED,
    Area,
    Axis,
    Chart,
    Layer,
    Line,
    Points,
    between,
    strokes,
)
from dsph_explorer.plots.extent import Extent
from dsph_explorer.plots.labelling import labels_beside
from dsph_explorer.plots.mass import Curve, Series, dispersions
from dsph_explorer.wording import mass_text, scientific_text


def star_mass_spread(extent: Extent, fits: Sequence[BinnedFit]) -> Chart:
    """Fig. 13: one profile and its best fit for each of three star masses."""
    series, curves = {}, {}
    for k, (fit, colour) in enumerate(zip(fits, (GREEN, RED, BLUE), strict=True)):
        found = (
            f"M/L {fit.mass_to_light:.2f}" if "mass_to_light" in fit.intervals else f"M300 {mass_text(fit.m300_msun)}"
        )
        series[f"m = {scientific_text(fit.members.star_mass_msun or 0)}: {found}"] = Series(fit.profile, colour)
        curves[f"_{k}"] = Curve(fit.model, colour)
    return dispersions("Three star masses", extent, series, curves)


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
