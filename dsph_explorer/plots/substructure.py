"""The search for secondary objects (Pace et al. Figs 1 to 5). Maps use the major-axis frame."""

import re
from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter

from dsph_explorer.analysis.substructure.campaigns import KINDS, Calibration
from dsph_explorer.analysis.substructure.host import LocalKinematics
from dsph_explorer.analysis.substructure.injections import Injections
from dsph_explorer.analysis.substructure.maps import KinematicMaps
from dsph_explorer.analysis.substructure.model import named
from dsph_explorer.analysis.substructure.nature import HOSTS, ObjectNature
from dsph_explorer.analysis.substructure.result import CAPTIONS, STATISTICS, Detection
from dsph_explorer.analysis.substructure.search import SearchPriors
from dsph_explorer.analysis.substructure.stars import SearchStars
from dsph_explorer.gaussian import ln_normal
from dsph_explorer.inference.priors import LogUniform, Uniform
from dsph_explorer.plots import tiles
from dsph_explorer.plots.chart import (
    BLUE,
    DIVERGING,
    GREEN,
    GREY,
    INK,
    ORANGE,
    PINK,
    RED,
    SEQUENTIAL,
    WARM,
    Area,
    Axis,
    Chart,
    Image,
    Layer,
    Line,
    Points,
    Stars,
    Table,
    circle,
    joined,
    ramp,
    round_up,
    steps,
)
from dsph_explorer.plots.extent import Extent
from dsph_explorer.units import Array

MEMBERSHIP_SHADES = ramp(GREY, BLUE, steps=32)
MOCK_MARKS = {
    "total_membership": (0, 1, 3, 10, 30, 100),
    "d_kl": (0, 1, 3, 10, 30, 100),
    "dic": (-60, -30, -15, -8, -4, -2),
    "ln_bayes": (-1, 0, 1, 3, 10, 30),
}
# The primary's curve is its mean over about this many members.
CURVE_STARS = 100
SHORT_NAMES = ("v₀", "σ₀", "v", "σ", "x", "y", "r", "F")


def table(
    title: str,
    rows: Sequence[Sequence[str]],
    header: Sequence[str] = (),
    remarks: Sequence[str] = (),
    warnings: Sequence[str] = (),
) -> Table:
    """A `Table` whose negative numbers have true minus signs, as the axes' do."""
    return Table(
        title, [tuple(re.sub(r"-(?=\d)", "−", cell) for cell in row) for row in rows], header, remarks, warnings
    )


def _map_axes(stars: SearchStars) -> tuple[Axis, Axis]:
    field = SearchPriors.preset(stars, 2)
    x_pc, y_pc = np.multiply([field.x_pc, field.y_pc], 1.08)
    return Axis("Major axis x (pc)", *x_pc), Axis("Minor axis y (pc)", *y_pc)


def _planted(stars: SearchStars) -> dict[str, Layer]:
    objects = stars.catalog.truth.objects if stars.catalog.truth else ()
    outlines = joined([circle(o.x_pc, o.y_pc, o.radius_pc) for o in objects])
    return {"planted": Line(*outlines, GREEN, "planted", 1.5, "dashed")} if objects else {}


def kinematic_map(maps: KinematicMaps, quantity: str) -> Chart:
    """One of the `maps` (Fig. 2). `quantity` is "v_kms", "sigma_kms" or "count"."""
    v_kms = maps.stars.v_kms[maps.stars.is_member]
    mean, spread = round(float(v_kms.mean())), round_up(float(v_kms.std()))
    scales = {
        "v_kms": ("Mean velocity", DIVERGING, mean - spread, mean + spread, "km/s"),
        "sigma_kms": ("Dispersion", SEQUENTIAL, 0, 1.5 * spread, "km/s"),
        "count": ("Stars in the window", SEQUENTIAL, 0, round_up(max(maps.count.max(), 1)), "stars"),
    }
    if maps.spec.residuals:
        for name in ("v_kms", "sigma_kms"):
            scales[name] = (f"{scales[name][0]} less the null's", DIVERGING, -spread, spread, "km/s")
    title, palette, low, high, unit = scales[quantity]
    values = np.where(maps.count > 0, getattr(maps, quantity), np.nan)
    layers = {"map": Image(values, maps.x_pc, maps.y_pc, palette, low, high, unit), **_planted(maps.stars)}
    return Chart(f"{title} · {maps.stars.catalog.label}", *_map_axes(maps.stars), layers, is_map=True)


def centre_posterior(found: Detection, extent: Extent, check: Detection | None = None) -> Chart:
    """Where the objects' centres could be, under the stars shaded by their membership.

    Parameters
    ----------
    found : Detection
    extent : Extent
        Says which stars are shown, so that selections link with other plots.
    check : Detection, optional
        The same search by nautilus.
    """
    stars, posterior, (x_axis, y_axis) = found.model.stars, found.posterior, _map_axes(found.model.stars)
    spans, count = [(y_axis.low, y_axis.high), (x_axis.low, x_axis.high)], len(found.model.objects)
    x, y = (np.concatenate([posterior.samples[named(name, k)] for k in range(count)]) for name in ("x_pc", "y_pc"))
    density, y_edges, x_edges = np.histogram2d(y, x, (48, 72), spans, weights=np.tile(posterior.weights, count))
    # The chance, in per cent, that the centre lies in each cell. The top of the scale has a floor, so that a
    # posterior with no peak looks faint; and moves in steps, so that the key seldom changes.
    percent = 100 * gaussian_filter(density, 0.9)
    x_pc, y_pc = ((edges[1:] + edges[:-1]) / 2 for edges in (x_edges, y_edges))
    top = round_up(max(0.6 * percent.max(), 0.25))
    layers: dict[str, Layer] = {"centre": Image(percent, x_pc, y_pc, WARM, 0, top, "chance of the centre (% per cell)")}
    place = np.full((2, len(stars.catalog)), np.nan)
    place[:, stars.rows[stars.is_member]] = stars.x_pc[stars.is_member], stars.y_pc[stars.is_member]
    shade = np.rint(found.membership[extent.shown].clip(0, 1) * (len(MEMBERSHIP_SHADES) - 1))
    at_x, at_y = place[:, extent.shown]
    layers["stars"] = Stars(
        at_x,
        at_y,
        shade,
        MEMBERSHIP_SHADES,
        extent.ids,
        ("chance that a star belongs", "0", "1"),
        5 if stars.n_members < 700 else 3,
    )
    boxes = [
        np.column_stack([np.take(p.x_pc, [0, 1, 1, 0, 0]), np.take(p.y_pc, [0, 0, 1, 1, 0])])
        for p in found.model.objects
    ]
    layers["prior"] = Line(*joined(boxes), GREY, "prior", 1, "dotted")
    for name, result, colour in (("median object", found, INK), ("nautilus", check, RED)):
        if result and (result.has_evidence or result.is_boxed):
            discs = [
                circle(*(result.interval(n, k).value for n in ("x_pc", "y_pc", "radius_pc"))) for k in range(count)
            ]
            layers[name] = Line(*joined(discs), colour, name, 1.5)
    return Chart(
        f"Posterior of the centre · {stars.catalog.label}", x_axis, y_axis, layers | _planted(stars), is_map=True
    )


def velocity_histogram(found: Detection) -> Chart:
    """The members' velocities, with the null and with each fitted population (Figs 1 and 5)."""
    stars, host, null = found.model.stars, found.model.host, found.model.null
    v_kms = stars.v_kms[stars.is_member]
    mean, spread = round(float(v_kms.mean())), round_up(3.6 * float(v_kms.std()))
    edges, v = np.linspace(mean - spread, mean + spread, 25), np.linspace(mean - spread, mean + spread, 73)
    counts, width_kms = np.histogram(v_kms, edges)[0], edges[1] - edges[0]
    some = np.flatnonzero(stars.is_member)[:: 1 + stars.n_members // CURVE_STARS]

    def curve(count: float, local: LocalKinematics) -> Array:
        at_some = LocalKinematics(*(column[some] for column in local))
        return count * width_kms * at_some.density_per_kms(v[:, None], stars.err_kms[some]).mean(axis=1)

    held = found.membership_by_object[:, stars.is_member]
    fitted = host.local({name: found.posterior.mean(name) for name in host.priors})
    parts, noise = [curve(stars.n_members - held.sum(), fitted)], float(np.median(stars.err_kms)) ** 2
    for k, shares in enumerate(held):
        centre, sigma = (found.interval(name, k).value for name in ("v_secondary_kms", "sigma_secondary_kms"))
        centre += np.average(fitted.flow_kms[stars.is_member], weights=shares + 1e-30)
        parts.append(shares.sum() * width_kms * np.exp(ln_normal(v, centre, sigma**2 + noise)))
    layers: dict[str, Layer] = {"stars": Area(*steps(edges, counts), GREY, "members", 0.4)}
    layers["null"] = Line(v, curve(stars.n_members, null.local), GREY, "null", 1.5, "dotted")
    names = ("primary", "object") if len(held) == 1 else ("primary", "object 1", "object 2")
    layers |= {
        name: Line(v, part, colour, name)
        for name, part, colour in zip(names, parts, (BLUE, ORANGE, PINK), strict=False)
    }
    layers["sum"] = Line(v, np.sum(parts, axis=0), INK, "sum", 1.5)
    axes = Axis("Velocity (km/s)", edges[0], edges[-1]), Axis("Stars", 0, round_up(1.15 * counts.max()))
    return Chart(f"Velocities · {stars.catalog.label}", *axes, layers)


def _draws(found: Detection) -> tiles.Draws:
    picks = found.posterior.draw(3000)
    return {
        name: values[picks] for name, values in found.posterior.samples.items() if name.removesuffix("_2") in CAPTIONS
    }


def marginals(found: Detection, check: Detection | None = None) -> Chart:
    """Each of the paper's parameters against its prior, and the `check` by nautilus if there is one."""
    dimensions = {
        name: tiles.Dimension(
            CAPTIONS[name.removesuffix("_2")].replace("Object", "Object 2" if name.endswith("_2") else "Object"), prior
        )
        for name, prior in found.model.priors.items()
        if isinstance(prior, Uniform)
    }
    title = f"Marginals · {found.model.stars.catalog.label}"
    return tiles.marginals(
        title, dimensions, _draws(found), _draws(check) if check else None, 2 if len(dimensions) <= 8 else 3
    )


def posterior_corner(found: Detection, check: Detection | None = None) -> Chart:
    """Every pair of the paper's eight parameters, and the `check` by nautilus if there is one.

    The axes close in on an object that was found. Otherwise they span the prior.
    """
    draws, units, dimensions = _draws(found), (*4 * [" (km/s)"], *3 * [" (pc)"], ""), {}
    for name, short, unit in zip(CAPTIONS, SHORT_NAMES, units, strict=False):
        prior = found.model.objects[0][name]
        dimensions[name] = tiles.Dimension(short + unit, prior)
        if found.has_evidence and found.posterior.effective_size > 5:
            dimensions[name] = tiles.Dimension.around(short + unit, draws[name], isinstance(prior, LogUniform))
    title = f"Posterior · {found.model.stars.catalog.label}"
    return tiles.corner(title, dimensions, draws, _draws(check) if check else None)


def mock_histogram(label: str, calibrations: Sequence[Calibration], statistic: str, observed: float) -> Chart:
    """A `statistic` of the mocks and its `observed` value (Figs 3 and 4).

    The scale is asinh, which holds both the crowd of mocks and a strong detection.
    """
    marks = MOCK_MARKS[statistic]
    softness = 0.3 if statistic == "ln_bayes" else 1.0
    at, data = np.arcsinh(np.divide(marks, softness)), float(np.arcsinh(observed / softness))
    edges, layers = np.linspace(min(at[0], data - 0.2), max(at[-1], data + 0.2), 61), dict[str, Layer]()
    for mocks in calibrations:
        colour = BLUE if mocks.kind == "null" else ORANGE
        counts = np.histogram(np.arcsinh(getattr(mocks, statistic) / softness).clip(edges[0], edges[-1]), edges)[0]
        x, y = steps(edges, counts)
        layers[mocks.kind] = Area(x, np.maximum(y, 0.5), colour, KINDS[mocks.kind].lower(), 0.5)
    layers["data"] = Line([data, data], [0.5, 1e5], RED, "these stars")
    top = 10.0 ** np.ceil(np.log10(max([1000, *(len(mocks.ln_bayes) for mocks in calibrations)])))
    x_axis = Axis(
        STATISTICS[statistic],
        edges[0],
        edges[-1],
        ticks=dict(zip(at.round(3).tolist(), (str(mark).replace("-", "−") for mark in marks), strict=True)),
    )
    return Chart(f"{STATISTICS[statistic]} · {label}", x_axis, Axis("Simulated mocks", 0.6, top, log=True), layers)


def sensitivity(stars: SearchStars, injections: Injections | None) -> Chart:
    """Where in the field of these `stars` a planted object was found, once there are `injections`."""
    layers: dict[str, Layer] = {}
    if injections and injections.grid_pc:
        layers["found"] = Image(100 * injections.found_fraction, *injections.grid_pc, SEQUENTIAL, 0, 100, "% found")
    shown = np.flatnonzero(stars.is_member)[:: 1 + stars.n_members // 1000]
    layers["stars"] = Points(stars.x_pc[shown], stars.y_pc[shown], GREY, "members", size=2)
    return Chart(f"Simulated objects found · {stars.catalog.label}", *_map_axes(stars), layers, is_map=True)


def jacobi_radius(nature: ObjectNature) -> Chart:
    """The object's size against the radius at which each host would strip it (section 4)."""
    reach = round_up(1.5 * nature.frame.king.tidal_pc)
    distance = np.linspace(min(max(nature.projected_distance_pc, 0.01 * reach), 0.9 * reach), reach, 40)
    layers: dict[str, Layer] = {
        host: Line(distance, nature.jacobi_radius_pc(distance, host), colour, f"{HOSTS[host].label} host")
        for host, colour in zip(HOSTS, (BLUE, ORANGE), strict=True)
    }
    layers["size"] = Line([0, reach], 2 * [nature.radius_pc], GREY, "object's radius", 1.5, "dashed")
    return Chart(
        f"Jacobi radius · {nature.label}",
        Axis("True distance from the centre (pc)", 0, reach),
        Axis("Radius (pc)", 0, reach / 3),
        layers,
    )
